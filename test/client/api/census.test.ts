import { Census } from '../../../client/api/own-metrics/census.js';
import { requestSchema } from '../../../model/request.js';
import { SUMMARY_MEMO } from '../../../model/summary.js';
import { newSummary } from '../../../model/transitions.js';

const target = { apiVersion: 'v1', kind: 'Cluster', name: 'edge', uid: 'uid' };
const request = requestSchema.parse({ by: 'me', hub: { id: 'id', name: 'prod' }, target });

/** As Temporal lists it. Its starter dates the first memo, and the workflow those that follow. */
function run(runId: string, second: number, status = 'RUNNING') {
  const startedAt = new Date(second * 1000).toISOString();
  const memo = { [SUMMARY_MEMO]: newSummary('unjoin-edge', 'unjoin', request, startedAt) };
  return { workflowId: 'unjoin-edge', runId, status: { name: status }, closeTime: new Date(9000), memo };
}

test.each([
  ['it first runs, and ends, between the listings', [run('a', 1)], [run('a', 2, 'COMPLETED')], [0, 1]],
  ['it continues as new, and ends, between them', [run('a', 2)], [run('b', 2, 'COMPLETED')], [0, 1]],
  ['a run is still listed as it was started', [run('b', 2), run('a', 1)], [], [1, 0]],
  ['it has been asked for anew', [run('b', 5)], [run('a', 2, 'CANCELLED')], [1, 1]],
])('a teardown counts once if %s', async (_, running, closed, expected) => {
  const client: any = {
    options: {},
    workflow: { list: ({ query }) => (query.includes("= 'Running'") && !query.includes('!=') ? running : closed) },
    workflowService: { getWorkflowExecutionHistory: async () => ({ nextPageToken: new Uint8Array() }) },
  };
  const { open, ended } = await new Census(client, () => undefined).take();
  expect([open.length, [...ended.states.values()][0]?.count ?? 0]).toEqual(expected);
});
