import { ApplicationFailure, CancellationScope, CancelledFailure, condition, setHandler } from '@temporalio/workflow';
import { kindOf, type StepOf, type TeardownKind } from '../../model/kinds.js';
import type { Ledger } from '../../model/ledger.js';
import type { Page } from '../../model/report.js';
import { asksAtTheEnd, isStopping, onlyUndoes, requiresFinal, type Summary } from '../../model/summary.js';
import { present, type Teardown } from '../../model/teardown.js';
import * as transitions from '../../model/transitions.js';
import type { Reconcile } from './activities.js';
import { now } from './clock.js';
import { summaryFor } from './input.js';
import { statusQuery } from './messages.js';
import { ReconcileLoop, Stopped } from './reconcile-loop.js';
import { RunStore } from './run-store.js';
import { listen } from './signals.js';

/** The query and the result are single payloads. Clients read whole lists from the history. */
const ITEMS_PER_PAYLOAD = 50;

/** What a workflow is written with: its steps, its point of no return, and its rollback. */
export class TeardownRun<Kind extends TeardownKind> {
  readonly summary: Summary;
  private readonly store: RunStore;
  private readonly loop: ReconcileLoop;

  /** `resumed` is set when the workflow continues as new. */
  constructor(kind: Kind, input: unknown, resumed?: Summary | null) {
    const summary = (this.summary = resumed ?? summaryFor(kind, input));
    this.store = new RunStore(summary, () => {
      const due = [transitions.expireIfDue(summary, now()), transitions.pauseIfDue(summary, now())];
      if (due.includes(true)) this.loop.interrupt();
      this.store.publish();
    });
    this.loop = new ReconcileLoop(this.store);
    transitions.callOffIfOnlyUndoing(summary);
  }

  async drive(steps: () => Promise<void>, rollBack?: Reconcile): Promise<Teardown> {
    const { summary, store } = this;
    const workflowScope = CancellationScope.current();
    setHandler(statusQuery, () => present(summary, store.ledger, ITEMS_PER_PAYLOAD));
    listen(summary, store.ledger, () => this.loop.heedSignal());
    store.publish();

    const completed = await CancellationScope.nonCancellable(async () => {
      await store.copyLists();
      try {
        await steps();
        return true;
      } catch (error) {
        if (!(error instanceof Stopped)) throw error;
        await this.undo(rollBack);
        return false;
      }
    });
    await CancellationScope.nonCancellable(() => store.notifier.handOver());
    transitions.end(summary, completed, now());
    store.publish();
    if (summary.failure) throw ApplicationFailure.nonRetryable(summary.failure.message, summary.failure.code);
    if (!completed && workflowScope.consideredCancelled) throw new CancelledFailure('Cancelled and rolled back');
    return present(summary, store.ledger, ITEMS_PER_PAYLOAD);
  }

  /** With a `lastCheck`, the step begins with the point of no return. One that an earlier run finished is passed over. */
  async step(name: StepOf<Kind>, reconcile: Reconcile, { lastCheck }: { lastCheck?: Reconcile } = {}): Promise<void> {
    const step = this.summary.steps.find((candidate) => candidate.name === name);
    if (!step) throw new Error(`This ${this.summary.kind} has no step ${name}.`);
    if (step.state === 'done' || step.state === 'skipped') return;
    this.loop.stopIfAsked();
    transitions.beginStep(this.summary, step);
    this.store.publish();
    if (lastCheck) await this.passPointOfNoReturn(lastCheck);
    transitions.endStep(step, await this.loop.untilDone(reconcile));
  }

  /** A last write, past the point of no return, that is no step of its own. */
  async finish(reconcile: Reconcile): Promise<void> {
    await this.loop.untilDone(reconcile);
  }

  /** For an ending that only the lists show. */
  endAs(decide: (ledger: Ledger) => Pick<Summary, 'failure' | 'calledOff'>): void {
    transitions.stop(this.summary, decide(this.store.ledger));
    this.loop.stopIfAsked();
  }

  record(page: Page): void {
    transitions.absorb(this.summary, this.store.ledger, page);
    this.store.publish();
  }

  /** A batch holds its teardowns here until all are cordoned, and lets only so many go on at once. */
  async awaitTurn(): Promise<void> {
    this.store.publish();
    await condition(() => this.summary.hasTurn || isStopping(this.summary));
  }

  /** With `onlyToAsk`, the check is made only if there is a final gate. */
  async passPointOfNoReturn(lastCheck?: Reconcile, { onlyToAsk = false } = {}): Promise<void> {
    const { summary } = this;
    if (summary.pastPointOfNoReturn) return;
    let required: boolean;
    // What was checked before a pause may no longer be so after it, and the gate may be added up to the last moment.
    do {
      required = requiresFinal(summary);
      if (lastCheck && (!onlyToAsk || asksAtTheEnd(summary))) await this.loop.untilDone(lastCheck);
    } while ((await this.loop.sitOutPause()) || required !== requiresFinal(summary));
    this.loop.stopIfAsked();
    transitions.passPointOfNoReturn(summary);
  }

  private async undo(rollBack?: Reconcile): Promise<void> {
    const { summary } = this;
    this.loop.rollingBack = true;
    transitions.beginRollBack(summary);
    this.store.publish();
    // A batch that ran to its end keeps its steps, whatever became of its teardowns.
    const ranToEnd = kindOf(summary).scope === 'roster' && !summary.cancel;
    if (rollBack && mayHaveWritten(summary)) await this.loop.untilDone(rollBack);
    transitions.endRollBack(summary, ranToEnd);
  }
}

/** Planning writes nothing, so a teardown that got no further ends even if the hub is away. */
function mayHaveWritten(summary: Summary): boolean {
  const [first, ...later] = summary.steps;
  return (
    kindOf(summary).supervises ||
    onlyUndoes(summary) ||
    summary.facts.inheritsMarks === true ||
    first?.name !== 'plan' ||
    later.some(({ state }) => state !== 'pending')
  );
}
