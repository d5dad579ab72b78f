import { mkdtemp, readFile, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { DefaultLogger, NativeConnection, Runtime, Worker } from '@temporalio/worker';
import { Reporter } from '../../activities/reporter.js';
import { historySizeOf } from '../../bench/history-size.js';
import { Backend } from '../../client/backend.js';
import { Unmoor } from '../../client/index.js';
import { requestSchema } from '../../model/request.js';
import { SUMMARY_MEMO } from '../../model/summary.js';
import { newSummary } from '../../model/transitions.js';
import { WaitTracker } from '../../reconcile/wait-tracker.js';
import { activitySigning, bundleWithKey } from '../../worker/signing.js';

/** A waiting teardown's reconcile returns once a minute. These return at once: five hours, or a whole run and more. */
const QUIET_RECONCILES = 300;
const ENTRIES = 2500;

test('however long a teardown waits, its runs stay short, its payloads small and its lists whole', async () => {
  Runtime.install({ logger: new DefaultLogger('ERROR') });
  const stateDir = await mkdtemp(path.join(tmpdir(), 'unmoor-test-'));
  const backend = await Backend.open(stateDir, () => undefined);
  const unmoor = new Unmoor({ stateDir, worker: false });
  const { address, namespace, key } = backend.server;
  const connection = await NativeConnection.connect({ address });

  const reporter = new Reporter({ waitTracker: new WaitTracker() } as any);
  const moved = Array.from({ length: ENTRIES }, (_, index) => `${1000 + index}`.padEnd(253, 'x'));
  let [reconciles, isRecorded] = [0, false];
  const plan = (input) =>
    reporter.reconcile('plan', input, async (known) => {
      const ledger = known.copy();
      // The report of an attempt that times out is lost. Once the workflow has them all, it must keep them by itself.
      isRecorded ||= known.size('receipt.moved') === ENTRIES;
      if (!isRecorded) for (const name of moved) ledger.put('receipt.moved', { apiVersion: 'v1', kind: 'Pod', name });
      const calledOff = ++reconciles > QUIET_RECONCILES ? { code: 'Over', message: 'The wait is over.' } : undefined;
      return { ledger, findings: { done: false, idle: true, intents: [], facts: {}, calledOff } };
    });
  const worker = await Worker.create({
    connection,
    namespace,
    taskQueue: 'quiet',
    workflowBundle: { code: bundleWithKey(await readFile('dist/workflows/bundle.js', 'utf8'), key) },
    interceptors: { activity: [activitySigning(key, stateDir)] },
    activities: { plan, copyLists: (input) => reporter.copyLists(input), readPolicy: async () => undefined },
    // As in unmoor's worker: a starved machine can reach the default of 5 s, which aborts the process.
    ...{ isolateExecutionTimeout: '2m' },
  });
  const target = { apiVersion: 'v1', kind: 'Cluster', name: 'member1', uid: 'uid' };
  const request = requestSchema.parse({ by: 'test', hub: { id: 'hub', name: 'hub' }, target });
  const memo = { [SUMMARY_MEMO]: newSummary('waiting', 'unjoin', request, new Date().toISOString()) };

  try {
    await backend.client.workflow.start('unjoinCluster', {
      workflowId: 'waiting',
      taskQueue: 'quiet',
      args: [request],
      memo,
    });
    const last = await worker.runUntil(async () => {
      let followed;
      for await (const { teardown } of unmoor.watch('waiting', { full: true })) followed = teardown;
      return followed;
    });
    const { runs, events, payloadKibibytes } = await historySizeOf(backend.client, 'waiting');

    expect(runs).toBeGreaterThan(1);
    expect(events).toBeLessThan(2000);
    expect(payloadKibibytes).toBeGreaterThan(200);
    expect(payloadKibibytes).toBeLessThanOrEqual(512);
    expect(last.receipt.moved.map(({ name }) => name)).toEqual(moved);
    expect(last).toEqual(await unmoor.status('waiting', { full: true }));
  } finally {
    await connection.close();
    await unmoor.close();
    await backend.close();
    await rm(stateDir, { recursive: true, force: true });
  }
});
