import { CancellationScope, workflowInfo } from '@temporalio/workflow';
import { dueCalls, takeHookAnswer } from '../../model/hook-transitions.js';
import type { HookCall } from '../../model/hooks.js';
import { callHook } from './activities.js';
import { now } from './clock.js';
import type { RunStore } from './run-store.js';

/** Each answer is kept in the summary for a moment. */
const AT_ONCE = 10;
/** Well below the 51,200 at which Temporal ends a run. */
const MOST_EVENTS = 20_000;

/** Calls the hooks that the lists have as running, beside the reconciles, which go on meanwhile. */
export class HookCaller {
  private readonly underWay = new Map<string, CancellationScope>();

  constructor(
    private readonly store: RunStore,
    private readonly onEnd: () => void,
  ) {}

  /** Continuing as new would stop a command in the middle of its work. */
  get isQuiet(): boolean {
    return this.underWay.size === 0;
  }

  update(): void {
    const { summary, ledger, isFull } = this.store;
    const due = new Map(dueCalls(summary, ledger).map((call) => [`${call.key}/${call.attempt}`, call]));
    const unwanted = [...this.underWay].filter(([id]) => !due.has(id));
    for (const [, scope] of unwanted) scope.cancel();
    // An undo begins only once what it undoes has stopped.
    if (unwanted.length > 0) return;
    // A full run waits for its calls to end, which must not keep other stopped workloads down.
    if (isFull && (this.isQuiet || workflowInfo().historyLength > MOST_EVENTS)) return;
    for (const [id, call] of due) if (!this.underWay.has(id) && this.underWay.size < AT_ONCE) void this.call(id, call);
  }

  private async call(id: string, call: HookCall): Promise<void> {
    const { summary, ledger } = this.store;
    const scope = new CancellationScope();
    this.underWay.set(id, scope);
    // With no answer it is still due, unless it was cancelled.
    const answer = await scope.run(() => callHook(summary, call)).catch(() => undefined);
    this.underWay.delete(id);
    if (summary.ended) return;
    if (answer) takeHookAnswer(summary, ledger, call, answer, now());
    this.store.publish();
    this.onEnd();
  }
}
