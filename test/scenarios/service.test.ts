import { copyFile, mkdir, writeFile } from 'node:fs/promises';
import path from 'node:path';
import { Client, Connection } from '@temporalio/client';
import { layoutOf } from '../../worker/embedded/layout.js';
import { freePorts } from '../../worker/ports.js';
import type { TemporalServer } from '../../worker/server.js';
import { openTemporal } from '../../worker/temporal.js';
import { runCli, runWarmCli, startCli } from '../support/cli.js';
import { startEndpoint } from '../support/endpoint.js';
import { eventually, names, Scenario } from '../support/scenario.js';
import { installAccount } from '../support/shipped-rbac.js';
import { copyEmptyDatabaseInto } from '../support/state-folder.js';

let server: TemporalServer;
// Registered first, so that the server stops before its folder is removed.
afterAll(() => server?.release());
const s = new Scenario({ detached: true });
const STARTED = 2;

const at = (...names: string[]) => path.join(s.stateDir, ...names);
/** As on a machine of its own: it shares only the config, the key and the Temporal server with the others. */
const machine = (name: string) => ({
  TEMPORAL_ADDRESS: server.address,
  TEMPORAL_NAMESPACE: server.namespace,
  UNMOOR_KEY_FILE: layoutOf(at('server')).keyFile,
  UNMOOR_CONFIG: at('unmoor.yaml'),
  UNMOOR_STATE_DIR: at(name),
  UNMOOR_LOG_FORMAT: 'json',
});
const cli = (...args: string[]) => runWarmCli([...args, '-o', 'json'], machine('cli'));

async function configure(account: string, rbac: object, hub: object = {}) {
  const kubeconfig = await installAccount(s.hub, account, { hub: 'karmada', ...rbac }, at(account));
  const prod = { kubeconfig, members: 'members/{cluster}.kubeconfig', ...hub };
  await writeFile(at('unmoor.yaml'), JSON.stringify({ hubs: { prod } }));
}

beforeAll(async () => {
  await mkdir(at('server'), { mode: 0o700 });
  for (const stateDir of [at('server'), s.stateDir]) await copyEmptyDatabaseInto(stateDir);
  server = await openTemporal({ stateDir: at('server'), env: { ...process.env, TEMPORAL_ADDRESS: '' } });
  await mkdir(at('members'));
  await copyFile(s.member1.kubeconfig, at('members', 'member1.kubeconfig'));
});

test('doctor names each thing that is wrong, and exits 1', async () => {
  const [closed] = await freePorts(1);
  const urls = [`http://127.0.0.1:${closed}/metrics`];
  const members = { member2: s.member1.kubeconfig };
  await configure('no-secrets', { karmada: { secretNamespaces: [] } }, { members, metrics: { urls } });

  const [{ code, json }, cutOff] = await Promise.all([
    cli('doctor'),
    runCli(['doctor'], { ...machine('cli'), TEMPORAL_ADDRESS: `127.0.0.1:${closed}` }),
  ]);

  expect([code, json.ok]).toEqual([1, false]);
  expect(json.checks.filter(({ status }) => status === 'fail')).toMatchObject([
    { name: 'worker', hub: 'prod' },
    { name: 'permission', message: expect.stringContaining('may not get secrets/member1 in karmada-cluster') },
    { name: 'member', message: 'member2: its kubeconfig reaches another cluster' },
    { name: 'metrics', message: expect.stringContaining('ECONNREFUSED') },
  ]);
  expect(cutOff).toMatchObject({ code: 1, stdout: expect.stringMatching(/✗ temporal .*Cannot reach[^]*✓ permission/) });
});

test('with --no-worker, a command on the embedded server starts its teardown and does none of the work', async () => {
  const { child, output, ended } = s.start('drain', 'member1', '--yes', '--no-worker', '-o', 'json');
  s.afterTest(() => child.kill());

  await eventually('it to miss a worker', () => output.stderr.includes('No worker is polling'));
  child.kill('SIGINT');

  expect([(await ended).code, await s.marksOfUnmoor()]).toEqual([3, []]);
});

test('of three workers with only the right to unjoin, two are killed in a step, and the result is the same', async () => {
  // The config's pattern is the only way into this member.
  await s.fleet.join(s.member1, { mode: 'Pull', reportSecrets: false });
  const metrics = await startEndpoint('up 1\n');
  s.afterTest(metrics.stop);
  await configure('unjoin-only', {}, { metrics: { urls: [metrics.url] } });
  const workers = ['a', 'b', 'c'].map((name) => startCli(['worker'], machine(name)));
  s.afterTest(() => Promise.all(workers.map(({ child, ended }) => (child.kill('SIGKILL'), ended))));
  const connection = await Connection.connect(server.connectionOptions);
  s.afterTest(() => connection.close());
  const web = s.app('web');
  await s.propagate([web]);
  const shortfalls = await s.capacity({ web: 2 });
  await eventually('the workers to start', () => workers.every(({ output }) => output.stderr.includes('Working for')));
  const { json: diagnosis } = await eventually('doctor to see all three', async () => {
    const run = await cli('doctor');
    return workers.every(({ child }) => run.stdout.includes(`${child.pid}@`)) && run;
  });
  expect(diagnosis.ok).toBe(true);
  const warnings = diagnosis.checks.filter(({ status }) => status !== 'ok').map(({ name }) => name);
  expect(warnings).toEqual(['read-all', 'sweep', 'delete', 'guard', 'agents']);

  await s.fleet.setReadyDelay(s.member2, Infinity);
  const release = await s.hold(s.member1, web);
  const { id } = (await cli('unjoin', 'member1', '--yes', '--detach')).json;
  const handle = new Client({ connection, namespace: server.namespace }).workflow.getHandle(id);
  async function holderOf(activity: string) {
    const pending = (await handle.describe()).raw.pendingActivities;
    const held = pending.find(({ activityType, state }) => activityType.name === activity && state === STARTED);
    return workers.find(({ child }) => !child.signalCode && held?.lastWorkerIdentity.startsWith(`${child.pid}@`));
  }
  const killHolderOf = (activity: string) =>
    eventually(`a worker to hold ${activity}`, async () => {
      const holder = await holderOf(activity);
      // Frozen first, so that it cannot hand the step on between the pass and the kill.
      if (!holder?.child.kill('SIGSTOP')) return false;
      const stillHolds = (await holderOf(activity)) === holder;
      holder.child.kill(stillHolds ? 'SIGKILL' : 'SIGCONT');
      return stillHolds && holder.ended;
    });

  await eventually('the replacement to start', async () => (await s.pods(s.member2)).length === 2);
  await killHolderOf('evictBindings');
  await s.fleet.setReadyDelay(s.member2, undefined);
  await killHolderOf('verifyMemberCleanup');
  await release();
  const { code, json } = await cli('resume', id, '--timeout', '150s');

  expect(workers.filter(({ child }) => child.signalCode === 'SIGKILL')).toHaveLength(2);
  expect([code, json.state, json.receipt.verification]).toEqual([0, 'completed', 'verified']);
  expect(json.receipt).toMatchObject({ abandoned: [], safeToDestroy: true });
  expect(names(json.receipt.moved)).toEqual(['Deployment/web']);
  expect(await shortfalls()).toEqual([]);
  expect([await s.cluster(), await s.has(s.member1, web)]).toEqual([undefined, false]);

  const lines = workers.flatMap(({ output }) => `${output.stdout}${output.stderr}`.trim().split('\n'));
  expect(lines.map((line) => JSON.parse(line))).toContainEqual(
    expect.objectContaining({
      teardown: id,
      hub: 'prod',
      step: 'delete-cluster',
      verb: 'delete',
      object: 'Cluster member1',
    }),
  );
}, 400_000);
