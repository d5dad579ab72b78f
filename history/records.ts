import type { Client, WorkflowExecutionDescription } from '@temporalio/client';
import pLimit from 'p-limit';
import { presentBatch } from '../model/cascade/batch.js';
import { kindOf, KINDS, workflowTypes } from '../model/kinds.js';
import type { Ledger } from '../model/ledger.js';
import { type Person, personIn } from '../model/person.js';
import { itemsOfRoll } from '../model/roll/items.js';
import { splitRun, stampOf } from '../model/runs.js';
import { type Summary, summaryIn } from '../model/summary.js';
import { present, type Teardown } from '../model/teardown.js';
import { eventsBetween, type TeardownEvent } from '../model/timeline.js';
import { Index, type Listed, listTeardowns, RUNNING } from './listing.js';
import { Follower, ifMissing, readRun, readTeardown, type RunOutline, type RunRecord } from './read.js';
import { isSignedRun, lastRunSince, lastSignedRun, listRuns, runRequestedAt } from './signed-runs.js';

const TYPES: string[] = workflowTypes();
const ITEMS_UNLESS_FULL = 1000;

export interface Snapshot {
  teardown: Teardown;
  /** A gate is open, nothing else moves, and the workflow has seen every request made so far. */
  awaitsAnswer: boolean;
  hasUnseenRequest: boolean;
  mayHideRequest?: boolean;
  summary: Summary;
  ledger: Ledger;
  runId: string;
}

interface ReadOptions {
  full?: boolean;
  withItems?: boolean;
  follower?: Follower;
}

export function listLimit(full?: boolean): number {
  return full ? Infinity : ITEMS_UNLESS_FULL;
}

/** A standing approval answers the gates of a sweep's teardowns, and the sweep's receipt names it too. */
function addStandingApprovals({ receipt, counts }: Teardown, children: Snapshot[]): void {
  for (const { teardown, summary } of children)
    receipt.approvals.push(...teardown.receipt.approvals.filter((_, index) => summary.approvals[index]?.standing));
  counts['receipt.approvals'] = receipt.approvals.length;
}

/** Reads teardowns from Temporal's history, the only record. */
export class Records {
  readonly index: Index;

  constructor(private readonly client: Client) {
    this.index = new Index(client);
  }

  /** `id` may also be a teardown's `run`. */
  async describe(id: string, runId?: string): Promise<WorkflowExecutionDescription | undefined> {
    if (id.length === 0 || id.length > 255) return undefined;
    const { id: workflowId, stamp } = splitRun(id);
    if (stamp) return this.describeRun(workflowId, stamp);
    const description = await this.client.workflow.getHandle(id, runId).describe().catch(ifMissing);
    if (!description) return undefined;
    if (await isSignedRun(this.client, description)) return TYPES.includes(description.type) ? description : undefined;
    // Somebody else's workflow must not hide the teardown that had the id before.
    const earlier = runId === undefined ? await lastSignedRun(this.client, id) : undefined;
    return earlier === undefined ? undefined : this.describe(id, earlier);
  }

  private async describeRun(id: string, stamp: string): Promise<WorkflowExecutionDescription | undefined> {
    // Temporal's listing lags, so the latest is asked for directly.
    const latest = await this.describe(id);
    const startedAt = summaryIn(latest?.memo)?.startedAt;
    if (startedAt && stampOf(startedAt) === stamp) return latest;
    const runId =
      (await lastRunSince(this.client, id, stamp)) ?? (latest && (await runRequestedAt(this.client, latest, stamp)));
    return runId === undefined ? undefined : this.describe(id, runId);
  }

  async find(id: string): Promise<Snapshot | undefined> {
    const description = await this.describe(id);
    return description && this.read(description);
  }

  /** A batch's teardowns are many histories to read, so by default they come only once it has ended. */
  async read(
    description: WorkflowExecutionDescription,
    { full = false, withItems, follower }: ReadOptions = {},
  ): Promise<Snapshot> {
    const run = await readTeardown(this.client, description, follower);
    const { summary, ledger, runId, hasUnseenRequest, mayHideRequest } = run;
    const teardown = presentBatch(present(summary, ledger, listLimit(full)), ledger, listLimit(full));
    if (teardown.cancel && !teardown.cancel.by)
      Object.assign(teardown.cancel, await this.cancelRequestOf(summary.id, run, follower));
    if (kindOf(summary).supervises && (withItems ?? summary.ended)) {
      const found = await pLimit(4).map(ledger.sorted('items'), async (item) => {
        const child = await this.describe(item.id, item.runId);
        return child ? [await this.read(child, { full })] : [];
      });
      const children = found.flat();
      teardown.items = children.map((child) => child.teardown);
      if (kindOf(summary).takesTurns) teardown.items = itemsOfRoll(summary, ledger, teardown.items, listLimit(full));
      if (kindOf(summary).scope === 'orphans') addStandingApprovals(teardown, children);
    }
    return {
      teardown,
      summary,
      ledger,
      runId,
      hasUnseenRequest,
      mayHideRequest,
      awaitsAnswer: !!summary.gate && summary.idle && !hasUnseenRequest && !mayHideRequest,
    };
  }

  /** The guards that have not been lifted. */
  async openGuards(): Promise<Summary[]> {
    const guards: Summary[] = [];
    const query = `WorkflowType = '${KINDS.guard.workflowType}' AND ${RUNNING}`;
    for await (const { info } of listRuns(this.client, query)) {
      const guard = (await this.find(info.workflowId))?.summary;
      if (guard && !guard.ended && !guards.some(({ id }) => id === guard.id)) guards.push(guard);
    }
    return guards;
  }

  /** Ids of teardowns, the latest to start first. */
  async ids(prefix = ''): Promise<string[]> {
    return [...new Set((await this.runs(prefix)).map(({ id }) => id))];
  }

  runs(prefix = ''): Promise<Listed[]> {
    return listTeardowns(this.client, ...(/^[\w.-]+$/.test(prefix) ? [`WorkflowId STARTS_WITH '${prefix}'`] : []));
  }

  openRuns(): Promise<Listed[]> {
    return listTeardowns(this.client, RUNNING);
  }

  /** With the follower that has just read that run, nothing is read twice. */
  async events(
    { workflowId, runId }: Pick<WorkflowExecutionDescription, 'workflowId' | 'runId'>,
    follower?: Follower,
  ): Promise<TeardownEvent[]> {
    const states: RunRecord['summaries'] = [];
    const last = await (follower?.readRun(this.client, workflowId, runId, 0) ??
      readRun(this.client, workflowId, runId));
    for await (const run of this.runsBack(workflowId, last, follower)) states.unshift(...run.summaries);
    return states.flatMap(({ at, summary }, index) => eventsBetween(states[index - 1]?.summary, summary, at));
  }

  private async cancelRequestOf(
    id: string,
    last: RunRecord,
    follower?: Follower,
  ): Promise<Partial<Person> | undefined> {
    for await (const { cancelRequest: request } of this.runsBack(id, last, follower))
      if (request) return { ...request, ...(request.by && personIn(request.by)) };
    return undefined;
  }

  /** As far as retention has left them. */
  private async *runsBack(id: string, last: RunRecord, follower = new Follower()): AsyncGenerator<RunOutline> {
    for (let run: RunOutline | undefined = last; run;) {
      yield run;
      run = run.previousRunId ? await follower.outlineOf(this.client, id, run.previousRunId) : undefined;
    }
  }
}
