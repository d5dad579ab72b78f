import { execFile } from 'node:child_process';
import { mkdtemp, readdir, readFile, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { promisify } from 'node:util';
import * as kinds from '../../kube/objects.js';
import { findProgram } from '../../worker/programs/index.js';
import { runCli, startCli } from '../support/cli.js';
import { joinObjectsIn } from '../support/join-objects.js';
import { drain } from '../support/moves.js';
import { eventually, names, Scenario } from '../support/scenario.js';

const s = new Scenario();

/** As the Temporal UI's button does. */
async function reset(id: string, type: 'FirstWorkflowTask' | 'LastWorkflowTask') {
  const { address, namespace } = await s.unmoor.location();
  const options = [
    '--workflow-id',
    id,
    '--type',
    type,
    '--reason',
    'test',
    '--address',
    address,
    '--namespace',
    namespace,
  ];
  await promisify(execFile)(await findProgram('temporal'), ['workflow', 'reset', ...options]);
}

test('terminated and reset in mid-eviction, an unjoin is adopted by the same command, to undo it or to finish it', async () => {
  await s.propagate([s.app('web')]);
  const shortfalls = await s.capacity({ web: 2 });
  await s.fleet.setReadyDelay(s.member2, Infinity);
  const config = path.join(s.stateDir, 'unmoor.yaml');
  await writeFile(
    config,
    JSON.stringify({ hubs: { lab: { kubeconfig: s.kubeconfig } }, receipts: { folder: 'receipts' } }),
  );
  const request = { config, kubeconfig: undefined };
  const isEvicting = async () => (await s.marksOfUnmoor()).includes('web-deployment');
  const evicting = async () => {
    const id = await s.unjoin(request);
    await s.when(id, 'the eviction', ({ steps }) => steps[2].state === 'running');
    await eventually('the eviction', isEvicting);
    return id;
  };

  const id = await evicting();
  await s.terminate(id);
  expect(await s.unmoor.status(id)).toMatchObject({ state: 'failed', failure: { code: 'Interrupted' } });
  expect(await s.marksOfUnmoor()).toEqual(['member1', 'web-deployment']);

  await s.atGate(await s.unjoin({ ...request, approve: [] }), 'plan');
  await s.unmoor.reject(id);
  expect([(await s.ended(id)).state, await s.marksOfUnmoor()]).toEqual(['cancelled', []]);

  await s.terminate(await evicting());
  await evicting();
  for (const type of ['FirstWorkflowTask', 'LastWorkflowTask'] as const) {
    await reset(id, type);
    expect(await evicting()).toBe(id);
  }
  await s.fleet.setReadyDelay(s.member2, undefined);
  const { state, receipt, startedAt } = await s.ended(id);

  expect([state, receipt.verification, names(receipt.moved)]).toEqual(['completed', 'verified', ['Deployment/web']]);
  expect([await shortfalls(), await s.cluster()]).toEqual([[], undefined]);
  const folder = path.join(s.stateDir, 'receipts');
  const exported = await eventually('a receipt of each of the four', async () => {
    const files = (await readdir(folder)).filter((name) => name.endsWith('.json')).sort();
    const receipts = await Promise.all(files.map((name) => readFile(path.join(folder, name), 'utf8').then(JSON.parse)));
    expect(receipts.map((it) => it.state)).toEqual(['failed', 'cancelled', 'failed', 'completed']);
    return receipts;
  });
  expect(exported[3].startedAt).toBe(startedAt);
});

test('from the marks of a lost state folder, another is told whose the cluster is, and can cancel, or go on with the same terms; terminated after its point of no return, that is adopted, and revokes the credentials', async () => {
  await s.propagate([s.app('a'), s.app('b')]);
  const shortfalls = await s.capacity({ a: 2, b: 2 });
  await s.fleet.setReadyDelay(s.member2, Infinity);
  const env = { UNMOOR_STATE_DIR: await mkdtemp(path.join(tmpdir(), 'unmoor-test-')) };
  const terms = ['--wave', '1', '--require-approval', 'final'];
  const laptop = startCli(['unjoin', 'member1', '--kubeconfig', s.kubeconfig, '--yes', ...terms], env);
  s.afterTest(() => laptop.child.kill());
  await eventually('an eviction', async () => (await s.binding(s.app('a'))).spec.gracefulEvictionTasks?.length > 0);
  laptop.child.kill('SIGKILL');
  await laptop.ended;
  // The last user of a state folder stops its server.
  const [{ id, requestedBy }] = (await runCli(['list', '-o', 'json'], env)).json.items;
  await rm(env.UNMOOR_STATE_DIR, { recursive: true, force: true, maxRetries: 5 });
  const [cluster, binding] = [await s.cluster(), await s.binding(s.app('a'))];

  await expect(drain(s)).rejects.toMatchObject({
    code: 'Claimed',
    message: expect.stringContaining(`${id}, which ${requestedBy} started`),
  });
  await expect(s.unmoor.cancel(id)).rejects.toMatchObject({ code: 'UnknownTeardown' });
  const { code, json } = await s.cli('cancel', id, '--take-over');
  expect([code, json.state]).toEqual([0, 'cancelled']);
  expect([await s.marksOfUnmoor(), (await s.pods(s.member1)).length]).toEqual([[], 2]);

  // The marks are all that is left of a lost folder, so with them it is lost once more.
  const { annotations } = cluster.metadata;
  await s.patch(s.hub, cluster, { metadata: { annotations }, spec: { taints: cluster.spec.taints } });
  const { clusters, gracefulEvictionTasks } = binding.spec;
  await s.patch(s.hub, binding, { spec: { clusters, gracefulEvictionTasks } });
  await s.fleet.setReadyDelay(s.member2, undefined);
  await s.unmoor.resume(id, { kubeconfig: s.kubeconfig, takeOver: true, approve: ['plan'] });
  const { options, receipt: soFar } = await s.atGate(id, 'final');
  expect([options.wave, soFar.verification, soFar.moved.length]).toEqual(['1', 'verified', 2]);

  const free = await s.hold(s.hub, await s.read(s.hub, kinds.NAMESPACE, 'karmada-es-member1'));
  await s.unmoor.approve(id);
  await eventually('the Cluster to be deleted', async () => (await s.cluster()).metadata.deletionTimestamp);
  await s.terminate(id);
  await free();
  const { state, receipt } = await s.ended(await s.unjoin());

  expect([state, receipt.verification, await joinObjectsIn(s.member1)]).toEqual(['completed', 'verified', []]);
  expect(JSON.stringify((await s.bindings()).map(({ spec }) => spec))).not.toMatch(/unmoor|member1/);
  expect([await s.cluster(), await s.pods(s.member1), await shortfalls()]).toEqual([undefined, [], []]);
}, 600_000);
