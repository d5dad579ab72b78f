import { type Client, type WorkflowExecutionDescription, WorkflowNotFoundError } from '@temporalio/client';
import { defaultPayloadConverter, type Payload, tsToDate } from '@temporalio/common';
import { Ledger } from '../model/ledger.js';
import { type Page, pageSchema } from '../model/report.js';
import { type Summary, SUMMARY_MEMO, summarySchema } from '../model/summary.js';

/** One run of a teardown, folded from its history. It needs no worker, and none of the code that wrote it. */
export interface RunRecord {
  /** Every state it has been in, oldest first. */
  summaries: { at: string; summary: Summary }[];
  /** The lists as of the last summary. */
  ledger: Ledger;
  previousRunId?: string;
  /** A signal or cancel request has come that the workflow has yet to see. */
  hasUnseenRequest: boolean;
  cancelRequest?: { by?: string; reason?: string };
}

const decode = (payload?: Payload | null): unknown =>
  payload ? defaultPayloadConverter.fromPayload(payload) : undefined;

export async function readRun(client: Client, id: string, runId?: string): Promise<RunRecord> {
  const { events } = await client.workflow.getHandle(id, runId).fetchHistory();
  const record: RunRecord = { summaries: [], ledger: new Ledger(), hasUnseenRequest: false };
  let unconfirmed: Page | undefined;

  for (const event of events ?? []) {
    const started = event.workflowExecutionStartedEventAttributes;
    record.previousRunId ??= started?.continuedExecutionRunId || undefined;
    const cancel = event.workflowExecutionCancelRequestedEventAttributes;
    if (cancel) record.cancelRequest = { by: cancel.identity || undefined, reason: cancel.cause || undefined };
    if (cancel ?? event.workflowExecutionSignaledEventAttributes) record.hasUnseenRequest = true;
    if (event.workflowTaskCompletedEventAttributes) record.hasUnseenRequest = false;

    const page = pageSchema.safeParse(decode(event.activityTaskCompletedEventAttributes?.result?.payloads?.[0])).data;
    if (page?.changes.length) unconfirmed = page;

    const memo = started?.memo ?? event.workflowPropertiesModifiedEventAttributes?.upsertedMemo;
    const published = decode(memo?.fields?.[SUMMARY_MEMO]);
    if (published === undefined || !event.eventTime) continue;
    const summary = summarySchema.parse(published);
    record.summaries.push({ at: tsToDate(event.eventTime).toISOString(), summary });
    // A page counts once the workflow has taken it in.
    if (unconfirmed?.revision === summary.revision) {
      record.ledger.apply(unconfirmed.changes);
      unconfirmed = undefined;
    }
  }
  return record;
}

/** A teardown as one of its runs has it. */
export interface TeardownRecord extends RunRecord {
  summary: Summary;
  runId: string;
  /** The run's length when it was described. */
  events: number;
}

export async function readTeardown(client: Client, description: WorkflowExecutionDescription): Promise<TeardownRecord> {
  const { workflowId, runId, status, closeTime, historyLength } = description;
  const run = await readRun(client, workflowId, runId);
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
  const holder = summary.listsIn ? await readRun(client, workflowId, summary.listsIn).catch(ifMissing) : undefined;
  return { ...run, ledger: (holder ?? run).ledger, summary, runId, events: historyLength };
}

export function ifMissing(error: unknown): undefined {
  if (error instanceof WorkflowNotFoundError) return undefined;
  throw error;
}
