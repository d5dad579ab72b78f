import { usedToday } from '../../activities/sweep/standing.js';
import { keyFrom, useKey } from '../../history/keys.js';
import { Records } from '../../history/records.js';
import { teardownsOn } from '../../history/teardowns.js';
import { SIGNATURE } from '../../model/key.js';
import { requestSchema } from '../../model/request.js';
import { SUMMARY_MEMO } from '../../model/summary.js';
import { newSummary } from '../../model/transitions.js';

const key = keyFrom({ secret: 'secret', since: Date.parse('2030-01-01') });
const standing = { selector: 'env=dev', deadForMs: 1000, owner: 'platform' };

/** An unjoin under a standing approval that has abandoned something, as Temporal lists it. */
function run(name: string, startedAt: string, signer?: typeof key) {
  const target = { apiVersion: 'v1', kind: 'Cluster', name, uid: name };
  const orphan = { object: target, reason: 'ClusterDead', message: '', action: 'unjoin', standing };
  const swept = { by: 'sweep', startedAt, orphan };
  const request = requestSchema.parse({ by: 'a', hub: { id: 'hub', name: 'hub' }, target, swept });
  const summary = { ...newSummary(name, 'unjoin', request, startedAt), counts: { 'receipt.abandoned': 1 } };
  const memo = { [SUMMARY_MEMO]: summary, [SIGNATURE]: signer?.sign('summary', { id: name }, summary) };
  return { workflowId: name, runId: name, startTime: new Date(startedAt), status: { name: 'FAILED' }, memo };
}

function clientWith(given?: typeof key): any {
  const runs = [
    run('signed', '2030-02-04', key),
    run('unsigned', '2030-02-03'),
    run('other-key', '2030-02-02', keyFrom({ secret: 'other', since: 0 })),
    run('before-the-key', '2029-02-01'),
  ];
  const client: any = {
    options: {},
    workflow: { list: () => runs },
    workflowService: { getWorkflowExecutionHistory: async () => ({ nextPageToken: new Uint8Array() }) },
  };
  useKey(client, given);
  return client;
}

const LISTINGS = {
  usedToday: async (client) => [...(await usedToday(client, 'hub', standing))],
  thatAbandoned: async (client) =>
    (await teardownsOn(() => client).thatAbandoned(['hub'], () => true)).map(({ summary }) => summary.id),
  ids: (client) => new Records(client).ids(),
};

describe.each(Object.entries(LISTINGS))('%s', (_, list) => {
  test('leaves out a run that was started without the key', async () => {
    expect(await list(clientWith(key))).toEqual(['signed', 'before-the-key']);
  });

  test('has every run where there is no key', async () => {
    expect(await list(clientWith())).toEqual(['signed', 'unsigned', 'other-key', 'before-the-key']);
  });
});

test('the index asks only for what is open or has closed of late, and forgets no run', async () => {
  const closed = (name: string, at: string) => ({ ...run(name, at), closeTime: new Date(at) });
  const answers = [
    [run('open', '2030-02-03'), closed('old', '2030-02-01'), closed('recent', '2030-02-02')],
    [closed('open', '2030-02-03'), closed('recent', '2030-02-02')],
  ];
  const queries = [];
  const { index } = new Records({ workflow: { list: ({ query }) => (queries.push(query), answers.shift()) } } as any);
  const states = async () => (await index.all()).map(({ id, summary }) => `${id} ${summary.ended?.as ?? 'open'}`);
  expect(await states()).toEqual(['open open', 'recent failed', 'old failed']);
  expect(await states()).toEqual(['open failed', 'recent failed', 'old failed']);
  expect(queries.map((query) => /CloseTime >= '(.*)'/.exec(query)?.[1])).toEqual([
    undefined,
    '2030-02-01T23:50:00.000Z',
  ]);
});
