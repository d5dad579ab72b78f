import { execFile } from 'node:child_process';
import { mkdir, readFile, rm, writeFile } from 'node:fs/promises';
import path from 'node:path';
import { promisify } from 'node:util';
import { Client } from '@temporalio/client';
import { Backend } from '../../client/backend.js';
import { configMap } from '../../sandbox/manifests.js';
import { layoutOf } from '../../worker/embedded/layout.js';
import { runWarmCli, startCli } from '../support/cli.js';
import { Unmoor } from '../support/library.js';
import { eventually, names, Scenario } from '../support/scenario.js';
import { copyEmptyDatabaseInto } from '../support/state-folder.js';
import { sharedWorker } from '../support/workers.js';

const s = new Scenario({ detached: true });
/** A built checkout of an earlier release. */
const EARLIER = process.env.UNMOOR_TEST_EARLIER_BUILD;
const CORDON = { key: 'unmoor.io/leaving', effect: 'NoSchedule' };

/** One for each test, as an earlier release may refuse a folder that today's has opened. */
const stateDir = () => path.join(s.stateDir, s.ns);
const flags = () => ['--kubeconfig', s.kubeconfig, '--state-dir', stateDir(), '-o', 'json'];
const today = (...args: string[]) => runWarmCli([...args, ...flags(), '--no-worker']);
async function startTodaysWorker() {
  await sharedWorker.start(stateDir());
  s.afterTest(() => sharedWorker.stop());
}

beforeEach(async () => {
  if (EARLIER) return;
  await mkdir(stateDir(), { mode: 0o700 });
  await copyEmptyDatabaseInto(stateDir());
});

const earlier = (...args: string[]) => earlierWith([...args, ...flags()]);
function earlierWith(args: string[]) {
  const cli = path.join(EARLIER, 'dist', 'client', 'cli', 'main.js');
  const env = { ...process.env, TEMPORAL_ADDRESS: '' };
  const run = promisify(execFile)(process.execPath, [cli, ...args], { env });
  s.afterTest(() => run.child.kill());
  return { child: run.child, ended: run.catch((error) => error) };
}

/**
 * A database cannot be kept in a repository, so this writes what 0.1.0 stores, with its request and summary as recorded.
 * No worker runs yet.
 */
async function startAsRecorded(recording: string) {
  const file = new URL(`../replay/histories/${recording}.json`, import.meta.url);
  const { events, type } = JSON.parse(await readFile(file, 'utf8'));
  const summary = events[0].workflowExecutionStartedEventAttributes.memo.fields.unmoor.$json;
  const { request } = summary;
  request.hub.id = await s.hub.api.identity();
  request.target.uid = (await s.cluster()).metadata.uid;
  const hubs = path.join(stateDir(), 'clusters', 'hubs');
  await mkdir(hubs, { recursive: true, mode: 0o700 });
  await writeFile(path.join(stateDir(), 'format.json'), '{"version":1}');
  await writeFile(path.join(hubs, `${request.hub.id}.json`), JSON.stringify({ files: [s.kubeconfig] }));
  const backend = await Backend.open(stateDir(), () => undefined);
  const options = { workflowId: summary.id, taskQueue: `unmoor-${request.hub.id}`, memo: { unmoor: summary } };
  await new Client({ connection: backend.client.connection, namespace: 'unmoor' }).workflow.start(type, {
    ...options,
    args: [request],
  });
  const { namespaceInfo } = await backend.client.workflowService.describeNamespace({
    namespace: backend.server.namespace,
  });
  await backend.close();
  await rm(layoutOf(stateDir()).keyFile);
  return { id: summary.id as string, server: namespaceInfo.id };
}

async function leaveOpenWithEarlierBuild(): Promise<string> {
  const { code, stdout } = await earlier('unjoin', 'member1', '--yes', '--require-approval', 'final').ended;
  expect([code, JSON.parse(stdout).gate.name]).toEqual([3, 'final']);
  return JSON.parse(stdout).id;
}

async function leaveOpenInReleasedFormat(): Promise<string> {
  const { id } = await startAsRecorded('0.1.0/unjoin-at-plan-gate');
  await startTodaysWorker();
  const { code, json } = await today('resume', id);
  expect([code, json.gate.name]).toEqual([3, 'plan']);
  // So that the answer meets a worker that has to replay it.
  await sharedWorker.stop();
  return id;
}

test('a teardown that an earlier release left at a gate is answered and finished', async () => {
  await s.propagate([s.app('web')]);
  const shortfalls = await s.capacity({ web: 2 });
  const id = await (EARLIER ? leaveOpenWithEarlierBuild() : leaveOpenInReleasedFormat());

  await startTodaysWorker();
  const { code, json } = await today('approve', id);

  expect([code, json.state, json.receipt.verification]).toEqual([0, 'completed', 'verified']);
  expect([names(json.receipt.moved), await shortfalls(), await s.cluster()]).toEqual([
    ['Deployment/web'],
    [],
    undefined,
  ]);
}, 400_000);

/** Runs commands that sign nothing: the earlier build's, or else today's with the folder's server as an external one. */
async function beforeTheKey<T>(work: (cli: (...args: string[]) => Promise<any>) => Promise<T>): Promise<T> {
  const asAdmin = ['--kubeconfig', s.hub.kubeconfig];
  if (EARLIER)
    return work(async (...args) => JSON.parse((await earlierWith([...args, ...flags(), ...asAdmin]).ended).stdout));
  const holder = new Unmoor({ stateDir: stateDir(), worker: false });
  try {
    const env = { TEMPORAL_ADDRESS: (await holder.location()).address, TEMPORAL_NAMESPACE: 'unmoor' };
    return await work(
      async (...args) =>
        (
          await runWarmCli(
            [...args, ...flags(), ...asAdmin, ...(['delete', 'guard'].includes(args[0]) ? ['--worker'] : [])],
            env,
          )
        ).json,
    );
  } finally {
    await holder.close();
    await rm(layoutOf(stateDir()).keyFile);
  }
}

test('a gate, a guard, a schedule and a receipt from before the key all go on', async () => {
  const [gone, gated, guarded] = ['gone', 'gated', 'guarded'].map((name) => configMap(s.ns, name));
  await s.create(gone, gated, guarded);
  const before = await beforeTheKey(async (cli) => ({
    receipt: await cli('status', (await cli('delete', 'cm/gone', '-n', s.ns, '--yes')).id),
    open: await cli('delete', 'cm/gated', '-n', s.ns),
    guard: await cli('guard', 'cm/guarded', '-n', s.ns),
    schedule: await cli('schedule', 'create', 'often', '--every', '5s', '--paused'),
  }));
  expect([before.receipt.state, before.open.gate.name, before.schedule.runs]).toEqual(['completed', 'plan', 0]);
  expect((await s.read(s.hub, guarded)).metadata.finalizers).toHaveLength(1);

  await startTodaysWorker();
  const unmoor = new Unmoor({ stateDir: stateDir(), worker: false });
  s.afterTest(() => unmoor.close());
  expect(JSON.parse(JSON.stringify(await unmoor.status(before.receipt.id)))).toMatchObject(before.receipt);
  await unmoor.approve(before.open.id);
  await s.remove(s.hub, guarded);
  await unmoor.schedules.resume('often');

  // Each listing reads every history, so the cheap sign comes first.
  await eventually('both to go', async () => !(await s.has(s.hub, gated)) && !(await s.has(s.hub, guarded)));
  const completed = async () => (await unmoor.list()).filter(({ state }) => state === 'completed');
  await eventually('both deletes and a sweep', async () => {
    const ended = (await completed()).map(({ kind, target }) => (kind === 'sweep' ? kind : target.name));
    return ['gated', 'guarded', 'sweep'].every((name) => ended.includes(name));
  });
});

describe('a drain that an earlier release left in mid-move', () => {
  const share = (name: string, replicas: number) => ({ name, replicas });
  /** What 0.1.0 writes to each binding, and keeps in its hold's message. */
  const MOVES = {
    split: {
      replicas: 1,
      staying: [share('member2', 1)],
      undo: { copies: 2, shares: [share('member1', 1), share('member2', 1)] },
    },
    whole: { replicas: 2, staying: [], undo: { copies: 1, affinity: 'member1', shares: [share('member1', 2)] } },
  };
  const apps = Object.keys(MOVES);
  const holdOf = (name: string, teardown: string) => ({
    fromCluster: 'member1',
    replicas: MOVES[name].replicas,
    producer: 'unmoor',
    reason: 'ClusterRemoval',
    message: JSON.stringify({ teardown, ...MOVES[name].undo }),
    suppressDeletion: true,
  });
  const claimOf = (teardown: string) => ({
    teardown,
    kind: 'drain',
    terms: { wave: '100', keepWorkloads: false, requireApproval: [] },
  });
  const specs = () => Promise.all(apps.map(async (name) => (await s.binding(s.app(name))).spec));
  const holds = async () => (await specs()).map(({ gracefulEvictionTasks }) => gracefulEvictionTasks);
  const places = async () =>
    (await specs()).map(({ clusters }) => clusters.map((it) => `${it.name} ${it.replicas}`).sort());
  const replacementsStarted = () =>
    eventually('the replacements to start', async () => (await s.pods(s.member2)).length === 4);

  async function leaveWithEarlierBuild(): Promise<string> {
    const { child, ended } = earlier('drain', 'member1', '--yes');
    await replacementsStarted();
    child.kill();
    return JSON.parse((await ended).stdout).id;
  }

  async function leaveInReleasedFormat(): Promise<string> {
    const { id, server } = await startAsRecorded('0.1.0-3ced566/drain-paused');
    const since = new Date().toISOString().replace(/\.\d+/, '');
    const annotations = { 'unmoor.io/claim': JSON.stringify({ ...claimOf(id), server, by: 'recorder', since }) };
    await s.patch(s.hub, await s.cluster(), { metadata: { annotations }, spec: { taints: [CORDON] } });
    for (const name of apps) {
      const gracefulEvictionTasks = [{ ...holdOf(name, id), creationTimestamp: since }];
      const spec = { clusters: MOVES[name].staying, gracefulEvictionTasks };
      await s.patch(s.hub, await s.binding(s.app(name)), { spec });
    }
    await replacementsStarted();
    return id;
  }

  test('is finished, and then restored, with no workload ever short', async () => {
    await s.propagate([s.app('split')]);
    await s.propagateMovable(s.app('whole'));
    const shortfalls = await s.capacity({ split: 2, whole: 2 });
    const before = await places();
    await s.fleet.setReadyDelay(s.member2, Infinity);

    const id = await (EARLIER ? leaveWithEarlierBuild() : leaveInReleasedFormat());

    // With an earlier build, this shows that the literals are what it writes.
    const { metadata, spec } = await s.cluster();
    expect([JSON.parse(metadata.annotations['unmoor.io/claim']), spec.taints]).toMatchObject([claimOf(id), [CORDON]]);
    const held = await holds();
    expect(held).toMatchObject(apps.map((name) => [holdOf(name, id)]));

    const resumed = startCli(['resume', id, ...flags()]);
    s.afterTest(() => resumed.child.kill());
    const observer = new Unmoor({ stateDir: stateDir(), worker: false });
    s.afterTest(() => observer.close());
    await eventually('it to wait for both', async () => (await observer.status(id)).blockers.length === apps.length);
    expect([await holds(), (await s.pods(s.member1)).length]).toEqual([held, 3]);
    await s.fleet.setReadyDelay(s.member2, undefined);
    const drained = await resumed.ended;

    const all = ['Deployment/split', 'Deployment/whole'];
    expect([drained.code, drained.json.state, drained.json.receipt.verification]).toEqual([0, 'completed', 'verified']);
    expect([names(drained.json.receipt.moved), await s.pods(s.member1)]).toEqual([all, []]);
    expect(await places()).toEqual([['member2 2'], ['member2 2']]);

    await startTodaysWorker();
    const restored = await today('uncordon', 'member1', '--restore', '--yes');

    expect([restored.code, names(restored.json.receipt.moved), restored.json.receipt.kept]).toEqual([0, all, []]);
    expect([await places(), await s.marksOfUnmoor(), await shortfalls()]).toEqual([before, [], []]);
  }, 600_000);
});
