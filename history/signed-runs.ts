import type { Client, WorkflowExecutionInfo } from '@temporalio/client';
import { SIGNATURE } from '../model/key.js';
import { stampOf } from '../model/runs.js';
import { type Summary, SUMMARY_MEMO, summarySchema } from '../model/summary.js';
import { keyOf } from './keys.js';
import { ifMissing, readRun } from './read.js';

/** Anyone who reaches Temporal can start a workflow under a teardown's id, with a memo of their choosing. */
export async function isSignedRun(client: Client, run: Omit<WorkflowExecutionInfo, 'raw'>): Promise<boolean> {
  const { workflowId: id, runId, startTime, memo } = run;
  const key = keyOf(client);
  if (!key || key.isNewerThan(startTime)) return true;
  const signature = key.verify(memo?.[SIGNATURE], 'summary', { id }, memo?.[SUMMARY_MEMO]);
  if (!signature) return false;
  const named = signature.run ?? signature.previousRun;
  // Only the history says which run this one continues, or is a reset of.
  if (named === undefined || named === runId) return true;
  return ((await readRun(client, id, runId).catch(ifMissing))?.summaries.length ?? 0) > 0;
}

/** The runs that a visibility query finds and that are unmoor's own, each with the summary in its memo. */
export async function* listRuns(
  client: Client,
  query: string,
): AsyncGenerator<{ info: WorkflowExecutionInfo; summary: Summary }> {
  for await (const info of client.workflow.list({ query })) {
    const summary = summarySchema.safeParse(info.memo?.[SUMMARY_MEMO]).data;
    if (summary && (await isSignedRun(client, info))) yield { info, summary };
  }
}

/** The latest run of that id that is unmoor's. */
export async function lastSignedRun(client: Client, id: string): Promise<string | undefined> {
  if (!/^[\w.-]+$/.test(id)) return undefined;
  const runs: WorkflowExecutionInfo[] = [];
  for await (const run of client.workflow.list({ query: `WorkflowId = '${id}'` })) runs.push(run);
  for (const run of runs.sort((a, b) => Number(b.startTime) - Number(a.startTime)))
    if (await isSignedRun(client, run)) return run.runId;
  return undefined;
}

/** The last Temporal run of the teardown that began under that id at that time. */
export async function lastRunSince(client: Client, id: string, stamp: string): Promise<string | undefined> {
  if (!/^[\w.-]+$/.test(id)) return undefined;
  let last: WorkflowExecutionInfo | undefined;
  for await (const { info, summary } of listRuns(client, `WorkflowId = '${id}'`))
    if (stampOf(summary.startedAt) === stamp && (!last || info.startTime > last.startTime)) last = info;
  return last?.runId;
}
