import { defineSearchAttributeKey, WorkflowExecutionAlreadyStartedError } from '@temporalio/common';
import {
  CancellationScope,
  ChildWorkflowCancellationType,
  condition,
  getExternalWorkflowHandle,
  ParentClosePolicy,
  patched,
  setCurrentDetails,
  sleep,
  startChild,
  upsertSearchAttributes,
  workflowInfo,
} from '@temporalio/workflow';
import { currentDetailsOf } from '../../model/details.js';
import { expiryOf } from '../../model/gates.js';
import type { Ledger } from '../../model/ledger.js';
import { ITEMS_PER_NOTICE, type Notice, noticeOf } from '../../model/notice.js';
import { windowEndOf } from '../../model/pause.js';
import { epilogueIdOf, SEARCH_ATTRIBUTES, type SearchAttribute } from '../../model/policy.js';
import { speaksForItself, type Summary } from '../../model/summary.js';
import { present } from '../../model/teardown.js';
import { shortened } from '../../model/text.js';
import { adoptPolicy, announceBlockers, announceEndings, announceGate } from '../../model/transitions.js';
import type { epilogue } from '../epilogue.js';
import { audit } from './activities.js';
import { now } from './clock.js';
import { key } from './key.js';

/** What SQL visibility stores of a keyword. */
const KEYWORD_LENGTH = 255;

/** Tells the Temporal UI and the webhook how a teardown stands. Nothing here makes a step wait. */
export class Notifier {
  private indexed: Partial<Record<SearchAttribute, string>> = {};
  private epilogue?: Promise<unknown>;
  private alarmAt = Infinity;
  private readonly undelivered = new Set<{ event: Notice['event'] }>();

  constructor(
    private readonly summary: Summary,
    private readonly ledger: Ledger,
    private readonly onAlarm: () => void,
  ) {}

  /** Call whenever the summary may have changed. It notes there what has been announced. */
  update(): void {
    const { summary, ledger } = this;
    const { policy, ended, listsIn } = summary;
    setCurrentDetails(
      currentDetailsOf(summary, ledger, { namespace: workflowInfo().namespace, needsCode: key !== undefined }),
    );
    if (policy?.searchable) this.index();
    this.startEpilogue();
    for (const due of [expiryOf(summary), windowEndOf(summary)]) if (due) this.wakeAt(Date.parse(due));
    if (!policy?.webhook || ended || listsIn || !speaksForItself(summary)) return;
    for (const news of announceEndings(summary, ledger)) this.announce('progress', news);
    if (announceGate(summary, now())) this.announce('gate');
    const due = announceBlockers(summary, policy.webhook.blockedAfterMs, now());
    if (due === undefined) return;
    if (Date.now() < due) this.wakeAt(due);
    else this.announce('blocked');
  }

  /** Call before the run closes. */
  async handOver(): Promise<void> {
    const { summary } = this;
    // It was stopped before its first reconcile, which brings the policy.
    if (!summary.policy && patched('policy'))
      adoptPolicy(summary, await audit.readPolicy(summary.request.hub.id).catch(() => undefined));
    this.startEpilogue();
    await this.epilogue;
    // Deliveries end with their run, and a roll ends as its last cluster does.
    const isTold = (): boolean => [...this.undelivered].every(({ event }) => event !== 'progress');
    if (!isTold()) await condition(isTold, '10s');
  }

  /** What the next run has to announce again, as deliveries end with their run. */
  get announced(): Summary['announced'] {
    const lost = [...this.undelivered].map(({ event }) => event);
    const { gate, blocked, blockedSince, ended } = this.summary.announced ?? {};
    return {
      gate: lost.includes('gate') ? undefined : gate,
      blocked: blocked && !lost.includes('blocked'),
      blockedSince,
      ended: ended && Math.max(0, ended - lost.filter((event) => event === 'progress').length),
    };
  }

  private index(): void {
    const { request, steps, gate, ended } = this.summary;
    const { namespace, name } = request.target;
    const values: Notifier['indexed'] = {
      UnmoorHub: shortened(request.hub.name, KEYWORD_LENGTH),
      UnmoorTarget: shortened(namespace ? `${namespace}/${name}` : name, KEYWORD_LENGTH),
      UnmoorStep: ended ? undefined : steps.find(({ state }) => state === 'running')?.name,
      UnmoorGate: gate?.name,
    };
    // A run inherits the attributes of the one before it, so the first time all are set.
    const changed = SEARCH_ATTRIBUTES.filter((name) => !(name in this.indexed) || values[name] !== this.indexed[name]);
    this.indexed = values;
    if (changed.length === 0) return;
    upsertSearchAttributes(
      changed.map((name) => ({ key: defineSearchAttributeKey(name, 'KEYWORD'), value: values[name] ?? null })),
    );
  }

  private startEpilogue(): void {
    const { id, request, policy } = this.summary;
    const announces = policy?.webhook !== undefined && speaksForItself(this.summary);
    if (this.epilogue || !(policy?.exportsReceipt || announces)) return;
    // A reset replays this under another run id.
    const runId = workflowInfo()[patched('epilogue-after-reset') ? 'originalExecutionRunId' : 'runId'];
    const run = { hubId: request.hub.id, id, runId };
    const start = (): Promise<unknown> =>
      startChild<typeof epilogue>('epilogue', {
        workflowId: epilogueIdOf(run),
        args: [run],
        staticSummary: 'Stores the receipt and announces the end, once the teardown has ended',
        parentClosePolicy: ParentClosePolicy.REQUEST_CANCEL,
        cancellationType: ChildWorkflowCancellationType.ABANDON,
      });
    // A reset to before its start leaves the old one waiting for a cue that never comes. Once cued, it follows the reset.
    const cueOldOne = (error: unknown): unknown =>
      error instanceof WorkflowExecutionAlreadyStartedError && getExternalWorkflowHandle(epilogueIdOf(run)).cancel();
    this.epilogue = CancellationScope.nonCancellable(() => start().catch(cueOldOne)).catch(() => undefined);
  }

  private announce(event: Notice['event'], news?: string): void {
    const notice = noticeOf(event, present(this.summary, this.ledger, ITEMS_PER_NOTICE), now(), news);
    this.undelivered.add(notice);
    void CancellationScope.nonCancellable(() => audit.announce(this.summary.request.hub.id, notice))
      .catch(() => undefined)
      .then(() => this.undelivered.delete(notice));
  }

  /** A timer that is no longer needed is left to fire, which takes no more events than cancelling it. */
  private wakeAt(time: number): void {
    if (time >= this.alarmAt) return;
    this.alarmAt = time;
    const wait = (): Promise<void> => sleep(Math.max(1, time - Date.now()), { summary: 'Gate expiry or reminder' });
    void CancellationScope.nonCancellable(wait).then(() => {
      if (this.alarmAt === time) this.alarmAt = Infinity;
      this.onAlarm();
    });
  }
}
