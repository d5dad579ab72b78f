import type { Client, WorkflowExecutionDescription, WorkflowExecutionInfo } from '@temporalio/client';
import { SIGNATURE } from '../model/key.js';
import { stampOf } from '../model/runs.js';
import { type Summary, SUMMARY_MEMO, summaryIn, summarySchema } from '../model/summary.js';
import { keyOf } from './keys.js';
import { decode, ifMissing, isMissing, readRun } from './read.js';

/** Each takes a request. */
const MOST_SEARCHED = 100;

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
    const summary = summaryIn(info.memo);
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

/** Until a worker begins a teardown, it has its starter's time, and the `run` of that time has to stay good. */
export async function runRequestedAt(
  client: Client,
  latest: WorkflowExecutionDescription,
  stamp: string,
): Promise<string | undefined> {
  const { workflowId } = latest;
  if (!/^[\w.-]+$/.test(workflowId)) return undefined;
  const runs = [{ runId: latest.runId, first: latest.raw.workflowExecutionInfo?.firstRunId, at: Infinity }];
  for await (const { info } of listRuns(client, `WorkflowId = '${workflowId}'`))
    runs.push({ runId: info.runId, first: info.raw.firstRunId, at: Number(info.startTime) });
  for (const { runId, first } of runs.sort((a, b) => b.at - a.at).slice(0, MOST_SEARCHED)) {
    const execution = { workflowId, runId: first || runId };
    const request = { namespace: client.options.namespace, execution, maximumPageSize: 1 };
    // Retention may have deleted it.
    const { history } = await client.workflowService.getWorkflowExecutionHistory(request).catch((error: unknown) => {
      if (isMissing(error)) return { history: undefined };
      throw error;
    });
    const memo = history?.events?.[0]?.workflowExecutionStartedEventAttributes?.memo?.fields?.[SUMMARY_MEMO];
    const startedAt = summarySchema.safeParse(decode(memo)).data?.startedAt;
    if (startedAt && stampOf(startedAt) === stamp) return runId;
  }
  return undefined;
}
