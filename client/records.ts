import { type Client, type WorkflowExecutionDescription, WorkflowNotFoundError } from '@temporalio/client';
import { readRun, type RunRecord } from '../activities/history.js';
import type { Ledger } from '../model/ledger.js';
import { type Summary, SUMMARY_MEMO, summarySchema } from '../model/summary.js';
import { present, type Teardown } from '../model/teardown.js';
import { eventsBetween, type TeardownEvent } from '../model/timeline.js';

export const WORKFLOW_TYPE = 'unjoinCluster';
const ITEMS_UNLESS_FULL = 1000;

export interface Snapshot {
  teardown: Teardown;
  /** A gate is open, nothing else moves, and the workflow has seen every request made so far. */
  awaitsAnswer: boolean;
  hasUnseenRequest: boolean;
  summary: Summary;
}

export function listLimit(full?: boolean): number {
  return full ? Infinity : ITEMS_UNLESS_FULL;
}

/** Reads teardowns from Temporal's history, the only record. */
export class Records {
  constructor(private readonly client: Client) {}

  async describe(id: string): Promise<WorkflowExecutionDescription | undefined> {
    const description = await this.client.workflow.getHandle(id).describe().catch(ifMissing);
    return description?.type === WORKFLOW_TYPE ? description : undefined;
  }

  async read(description: WorkflowExecutionDescription, full?: boolean): Promise<Snapshot> {
    const { workflowId, runId, status, closeTime } = description;
    const run = await readRun(this.client, workflowId, runId);
    const summary = run.summaries.at(-1)?.summary;
    if (!summary) throw new Error(`The workflow ${workflowId} has recorded no state. See it in the Temporal UI.`);
    if (!summary.ended && closeTime && status.name !== 'CONTINUED_AS_NEW') {
      const message = `The workflow ended as ${status.name} without a rollback. Repeat the command to adopt what it left.`;
      Object.assign(summary, {
        ended: { as: 'failed', at: closeTime.toISOString() },
        failure: { code: 'Interrupted', message },
        gate: null,
      });
    }
    const teardown = present(summary, await this.listsOf(summary, run), listLimit(full));
    if (teardown.cancel && !teardown.cancel.by)
      Object.assign(teardown.cancel, await this.cancelRequestOf(workflowId, run));
    const { hasUnseenRequest } = run;
    return { teardown, summary, hasUnseenRequest, awaitsAnswer: !!summary.gate && summary.idle && !hasUnseenRequest };
  }

  /** Ids, the latest to start first. */
  async ids(prefix = ''): Promise<string[]> {
    const byPrefix = /^[\w.-]+$/.test(prefix) ? ` AND WorkflowId STARTS_WITH '${prefix}'` : '';
    const started = new Map<string, string>();
    for await (const { workflowId, memo } of this.client.workflow.list({
      query: `WorkflowType = '${WORKFLOW_TYPE}'${byPrefix}`,
    })) {
      const at = summarySchema.safeParse(memo?.[SUMMARY_MEMO]).data?.startedAt ?? '';
      if (at > (started.get(workflowId) ?? '')) started.set(workflowId, at);
    }
    return [...started].sort(([, a], [, b]) => b.localeCompare(a)).map(([id]) => id);
  }

  async events({ workflowId, runId }: WorkflowExecutionDescription): Promise<TeardownEvent[]> {
    const states: RunRecord['summaries'] = [];
    for await (const run of this.runsBack(workflowId, await readRun(this.client, workflowId, runId))) {
      states.unshift(...run.summaries);
    }
    return states.flatMap(({ at, summary }, index) => eventsBetween(states[index - 1]?.summary, summary, at));
  }

  private async listsOf({ id, listsIn }: Summary, run: RunRecord): Promise<Ledger> {
    return ((listsIn ? await readRun(this.client, id, listsIn).catch(ifMissing) : undefined) ?? run).ledger;
  }

  private async cancelRequestOf(id: string, last: RunRecord): Promise<RunRecord['cancelRequest']> {
    for await (const { cancelRequest } of this.runsBack(id, last)) if (cancelRequest) return cancelRequest;
    return undefined;
  }

  /** As far as retention has left them. */
  private async *runsBack(id: string, last: RunRecord): AsyncGenerator<RunRecord> {
    for (let run: RunRecord | undefined = last; run;) {
      yield run;
      run = run.previousRunId ? await readRun(this.client, id, run.previousRunId).catch(ifMissing) : undefined;
    }
  }
}

function ifMissing(error: unknown): undefined {
  if (error instanceof WorkflowNotFoundError) return undefined;
  throw error;
}
