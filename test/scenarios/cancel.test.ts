import * as make from '../../sandbox/manifests.js';
import { refuseCordon, slowMetrics } from '../support/obstacles.js';
import { CONFIG_MAP, eventually, names, Scenario, stepOf } from '../support/scenario.js';

const s = new Scenario();
const THEIR_TAINT = { key: 'test.unmoor.io/theirs', effect: 'NoSchedule' };
const inStep = (id: string, step: string) => s.when(id, step, (teardown) => stepOf(teardown) === step);
let web: make.NewObject;
let shortfalls;

beforeEach(async () => {
  web = s.app('web');
  await s.propagate([web]);
  shortfalls = await s.capacity({ web: 2 });
  await s.patch(s.hub, await s.cluster(), { spec: { taints: [THEIR_TAINT] } });
});

async function cancel(id: string) {
  await s.unmoor.cancel(id, { by: 'tester', reason: 'changed my mind' });
  const teardown = await s.ended(id);
  expect(teardown).toMatchObject({
    state: 'cancelled',
    gate: null,
    blockers: [],
    cancel: { by: 'tester', reason: 'changed my mind' },
  });
  expect(await s.marksOfUnmoor()).toEqual([]);
  expect((await s.cluster()).spec.taints).toMatchObject([THEIR_TAINT]);
  expect((await s.read(s.member1, make.namespace(s.ns))).metadata.labels['karmada.io/managed']).toBe('true');
  expect(await shortfalls()).toEqual([]);
  return { ...teardown, states: teardown.steps.map(({ state }) => state).join(' ') };
}

test('in plan', async () => {
  const id = await s.unjoin({ approve: [] });
  await s.atGate(id, 'plan');
  expect((await cancel(id)).states).toBe('done skipped skipped skipped skipped skipped skipped');
  expect((await s.temporal.workflow.getHandle(id).describe()).status.name).toBe('CANCELLED');
});

// Karmada's aggregated API server applies none of the hub's admission policies.
(process.env.UNMOOR_TEST_HUB_KUBECONFIG ? test.skip : test)(
  'in cordon, where a refused write is a blocker',
  async () => {
    await refuseCordon(s);
    const id = await s.unjoin();
    expect((await s.blockedOn(id, 'WriteRefused')).blockers[0].message).toContain('no cordons today');
    expect((await cancel(id)).states).toBe('done undone skipped skipped skipped skipped skipped');
  },
);

test('in evict-bindings: the placement is as before, with the same Pods and their dependencies', async () => {
  await s.patch(s.hub, await s.cluster(), { spec: { taints: null } });
  await s.create(make.configMap(s.ns, 'settings'));
  await s.propagateMovable(s.app('reader', { configMap: 'settings' }), { propagateDeps: true });
  await s.propagate([make.configMap(s.ns, 'placed')], { placement: make.duplicated() });
  await s.capacity({ reader: 2 });
  await s.patch(s.hub, await s.cluster(), { spec: { taints: [THEIR_TAINT] } });
  const state = async () => ({
    placements: (await s.bindings()).map(({ spec }) =>
      (spec.clusters ?? []).map(({ name, replicas }) => `${name} ${replicas}`).sort(),
    ),
    pods: (await Promise.all([s.pods(s.member1), s.pods(s.member2)])).flat().map(({ metadata }) => metadata.uid),
    settings: (await s.read(s.member1, CONFIG_MAP, 'settings')).metadata.uid,
    placed: (await s.read(s.member1, CONFIG_MAP, 'placed')).metadata.uid,
  });
  const before = await state();
  await s.fleet.setReadyDelay(s.member2, Infinity);

  const id = await s.unjoin();
  await eventually('the replacements to start', async () => (await s.pods(s.member2)).length === 4);
  const { states, receipt } = await cancel(id);

  expect([states, receipt.moved]).toEqual(['done undone undone skipped skipped skipped skipped', []]);
  await eventually('the replacements to go', async () => (await s.pods(s.member2)).length === 1);
  expect(await state()).toEqual(before);
});

test('in await-work-finalization: what has moved stays moved', async () => {
  await s.hold(s.hub, await s.work(web));
  const id = await s.unjoin();
  await inStep(id, 'await-work-finalization');
  const { states, receipt } = await cancel(id);
  expect([states, names(receipt.moved)]).toEqual([
    'done undone done undone skipped skipped skipped',
    ['Deployment/web'],
  ]);
  expect((await s.binding(web)).spec.clusters).toEqual([{ name: 'member2', replicas: 2 }]);
});

test('in verify-member-cleanup', async () => {
  await s.hold(s.member1, web);
  const id = await s.unjoin();
  await inStep(id, 'verify-member-cleanup');
  const { states, receipt } = await cancel(id);
  expect([states, receipt.verification]).toEqual(['done undone done done undone skipped skipped', 'unverified']);
});

test('at the final gate, by the CLI, after which the same command starts anew', async () => {
  const id = await s.empty();
  const first = await s.atGate(id, 'final');
  const { code, json } = await s.cli('cancel', id);
  expect([code, json.state, json.receipt.safeToDestroy]).toEqual([0, 'cancelled', false]);
  expect(await s.marksOfUnmoor()).toEqual([]);

  expect(await s.unjoin({ approve: [] })).toBe(id);
  const second = await s.atGate(id, 'plan');
  expect(second.startedAt > first.startedAt).toBe(true);
  expect(await s.unmoor.list()).toHaveLength(1);
});

test('in delete-cluster and clear-metrics it is too late: refused, or recorded, and the teardown goes on', async () => {
  const metrics = await slowMetrics(s, 'up{cluster="member1"} 1\nup{cluster="member10"} 1\n');
  const free = await s.hold(s.hub, await s.cluster());
  const id = await s.unjoin({ metricsUrls: [metrics.url], memberKubeconfig: s.member1.kubeconfig });
  await inStep(id, 'delete-cluster');

  const { code, json } = await s.cli('cancel', id);
  expect([code, json.error.code]).toEqual([2, 'TooLate']);
  await s.temporal.workflow.getHandle(id).cancel();
  await free();
  await inStep(id, 'clear-metrics');
  await expect(s.unmoor.cancel(id)).rejects.toMatchObject({ code: 'TooLate' });
  metrics.open();

  const { state, cancel: recorded, receipt } = await s.ended(id);
  expect([state, recorded.tooLate]).toEqual(['completed', true]);
  expect(receipt.staleSeries).toEqual([{ source: metrics.url, metric: 'up', count: 1 }]);
  expect(await s.cluster()).toBeUndefined();
});

test('a copy that had failed over to its second affinity is put back under its first', async () => {
  await s.patch(s.hub, await s.cluster(), { spec: { taints: null } });
  const clusterAffinities = ['member1', 'member2'].map((name) => ({ affinityName: name, clusterNames: [name] }));
  await s.propagate([s.app('primary')], { placement: { ...make.duplicated(), clusterAffinities } });
  const primaryShortfalls = await s.capacity({ primary: 2 });
  await s.patch(s.hub, await s.cluster(), { spec: { taints: [THEIR_TAINT] } });
  await s.fleet.setReadyDelay(s.member2, Infinity);

  const id = await s.unjoin();
  await eventually('the replacement to start', () => s.has(s.member2, s.app('primary')));
  await cancel(id);

  await eventually('the replacement to go', async () => !(await s.has(s.member2, s.app('primary'))));
  expect((await s.binding(s.app('primary'))).spec.clusters).toEqual([{ name: 'member1', replicas: 2 }]);
  expect(await primaryShortfalls()).toEqual([]);
});
