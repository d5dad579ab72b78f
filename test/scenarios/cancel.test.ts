import * as make from '../../sandbox/manifests.js';
import { CLUSTER } from '../../sandbox/stand-ins/karmada/kinds.js';
import { causes, drain, pause, readyPods, reported, sharesOf } from '../support/moves.js';
import { refuseCordon, slowMetrics } from '../support/obstacles.js';
import { CONFIG_MAP, eventually, names, Scenario, stepOf } from '../support/scenario.js';
import { podUidsOf } from '../support/singleton.js';

const s = new Scenario();
const THEIR_TAINT = { key: 'test.unmoor.io/theirs', effect: 'NoSchedule' };
const inStep = (id: string, step: string) => s.when(id, step, (teardown) => stepOf(teardown) === step);
const taintIt = async () => s.patch(s.hub, await s.cluster(), { spec: { taints: [THEIR_TAINT] } });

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
  return { ...teardown, states: teardown.steps.map(({ state }) => state).join(' ') };
}

test('in plan, cordon or evict-bindings: every placement is as before, with the same Pods and their dependencies', async () => {
  const clusterAffinities = ['member1', 'member2'].map((name) => ({ affinityName: name, clusterNames: [name] }));
  await s.create(make.configMap(s.ns, 'settings'));
  await Promise.all([
    s.propagate([s.app('web')]),
    s.propagateMovable(s.app('reader', { configMap: 'settings' }), { propagateDeps: true }),
    s.propagate([make.configMap(s.ns, 'placed')], { placement: make.duplicated() }),
    // It fails over to its second affinity, and has to be put back under its first.
    s.propagate([s.app('primary')], { placement: { ...make.duplicated(), clusterAffinities } }),
  ]);
  const shortfalls = await s.capacity({ web: 2, reader: 2, primary: 2 });
  await eventually('the dependency', () => s.has(s.member1, CONFIG_MAP, 'settings'));
  await taintIt();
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

  const id = await s.unjoin({ approve: [] });
  await s.atGate(id, 'plan');
  expect((await cancel(id)).states).toBe('done skipped skipped skipped skipped skipped skipped');
  expect((await s.temporal.workflow.getHandle(id).describe()).status.name).toBe('CANCELLED');

  // Karmada's aggregated API server applies none of the hub's admission policies.
  if (!s.fleet.real) {
    const lift = await refuseCordon(s);
    expect((await s.blockedOn(await s.unjoin(), 'WriteRefused')).blockers[0].message).toContain('no cordons today');
    expect((await cancel(id)).states).toBe('done undone skipped skipped skipped skipped skipped');
    await lift();
  }

  await s.unjoin({ wave: '100%' });
  await eventually('the replacements to start', async () => (await s.pods(s.member2)).length === 6);
  const { states, receipt } = await cancel(id);

  expect([states, receipt.moved]).toEqual(['done undone undone skipped skipped skipped skipped', []]);
  await eventually('the replacements to go', async () => (await s.pods(s.member2)).length === 1);
  expect(await state()).toEqual(before);
  expect([await s.has(s.member2, s.app('primary')), await shortfalls()]).toEqual([false, []]);
});

test("in a later step or at the final gate: what has moved stays moved, a later batch's cancel does not count, and the same command starts anew", async () => {
  const web = s.app('web');
  await s.propagate([web]);
  const shortfalls = await s.capacity({ web: 2 });
  await taintIt();
  const [freeWork, freeCopy] = [await s.hold(s.hub, await s.work(web)), await s.hold(s.member1, web)];

  const id = await s.unjoin();
  await inStep(id, 'await-work-finalization');
  const first = await cancel(id);
  expect([first.states, names(first.receipt.moved)]).toEqual([
    'done undone done undone skipped skipped skipped',
    ['Deployment/web'],
  ]);
  expect((await s.binding(web)).spec.clusters).toEqual([{ name: 'member2', replicas: 2 }]);

  await freeWork();
  await inStep(await s.unjoin(), 'verify-member-cleanup');
  const { states, receipt } = await cancel(id);
  expect([states, receipt.verification]).toEqual(['done undone done done undone skipped skipped', 'unverified']);

  await freeCopy();
  const { startedAt } = await s.atGate(await s.empty(), 'final');
  const batch = await s.unjoin({ cluster: undefined, clusters: ['member1', 'member2'], approve: [] });
  await s.atGate(batch, 'plan');
  await s.unmoor.cancel(batch);
  expect((await s.ended(batch)).items.map(({ state }) => state)).toEqual(['waiting', 'cancelled']);

  const { code, json } = await s.cli('cancel', id);
  expect([code, json.state, json.receipt.safeToDestroy]).toEqual([0, 'cancelled', false]);
  expect([await s.marksOfUnmoor(), await shortfalls()]).toEqual([[], []]);

  expect(await s.unjoin({ approve: [] })).toBe(id);
  const again = await s.atGate(id, 'plan');
  await eventually('both runs to be listed', async () => {
    const listed = (await s.unmoor.list())
      .filter((it) => it.id === id)
      .slice(0, 2)
      .map((it) => it.startedAt);
    return `${listed}` === `${[again.startedAt, startedAt]}`;
  });
});

test("a cancel keeps the owner's scale-up, and puts nothing where its policy now forbids", async () => {
  const apps = [s.app('larger', { replicas: 1 }), s.app('sent-away'), s.app('called-back')];
  const [larger, sentAway, calledBack] = apps;
  const [, ...policies] = await Promise.all(apps.map((it) => s.propagateMovable(it)));
  const sinceStart = await s.capacity({ larger: 1, 'sent-away': 2, 'called-back': 2 });
  const pods = await podUidsOf(s, s.member1, 'called-back');
  await s.fleet.setReadyDelay(s.member2, Infinity);
  const id = await drain(s);
  for (const app of apps) await eventually('its replacement', () => s.has(s.member2, app));
  await pause(s, id);

  await s.patch(s.hub, larger, { spec: { replicas: 4 } });
  for (const [at, name] of ['member2', 'member1'].entries()) {
    const placement = { clusterAffinities: null, clusterAffinity: { clusterNames: [name] } };
    await s.patch(s.hub, policies[at], { spec: { placement } });
  }
  await eventually('one replacement to be withdrawn', async () => !(await s.has(s.member2, calledBack)));
  await eventually('the other edit to arrive', async () => (await s.binding(sentAway)).spec.placement.clusterAffinity);
  await s.fleet.setReadyDelay(s.member2, undefined);
  await reported(s, s.member2, larger, ({ availableReplicas }) => availableReplicas === 4);
  const sinceScaleUp = await s.capacity({ larger: 4 });
  // Whatever is started there would never make up for what is stopped elsewhere.
  await s.fleet.setReadyDelay(s.member1, Infinity);

  await s.unmoor.cancel(id);
  const { state, gate } = await s.when(id, 'the end', ({ state, gate }) => gate || state === 'cancelled');

  expect([state, causes(gate?.objects)]).toEqual(['cancelled', []]);
  expect(await Promise.all(apps.map((it) => sharesOf(s, it)))).toEqual([
    { member2: 4 },
    { member2: 2 },
    { member1: 2 },
  ]);
  await Promise.all(['larger', 'sent-away'].map((name) => readyPods(s, s.member1, name, 0)));
  expect(await podUidsOf(s, s.member1, 'called-back')).toEqual(pods);
  expect([await sinceStart(), await sinceScaleUp(), await s.marksOfUnmoor()]).toEqual([[], [], []]);
});

test('removing the last clusters that can host a workload opens one outage gate, and a rejection undoes both', async () => {
  const both = { cluster: undefined, clusters: ['member1', 'member2'] };
  const taints = async () =>
    (await s.hub.api.list(CLUSTER)).map(({ spec }: any) => (spec.taints ?? []).map(({ key }) => key));
  await s.propagate([s.app('web')]);
  await s.propagate([s.app('everywhere')], { placement: make.duplicated() });
  const shortfalls = await s.capacity({ web: 2, everywhere: 4 });
  const planned = await s.plan(both);
  expect([planned.kind, planned.items.length, planned.plan.risks.map(({ reason }) => reason)]).toEqual([
    'batch',
    2,
    ['NoPlacement', 'NoPlacement'],
  ]);

  const id = await s.unjoin({ ...both, approve: [] });
  expect((await s.atGate(id, 'plan')).plan.digest).toBe(planned.plan.digest);
  expect(await taints()).toEqual([[], []]);
  await s.unmoor.approve(id);
  const { gate } = await s.atGate(id, 'outage');

  expect(names(gate.objects)).toEqual(['Deployment/everywhere', 'Deployment/web']);
  expect(await taints()).toEqual([['unmoor.io/leaving'], ['unmoor.io/leaving']]);
  await s.unmoor.reject(id);
  const { state, items } = await s.ended(id);
  expect([state, items.map((it) => it.state)]).toEqual(['cancelled', ['cancelled', 'cancelled']]);
  expect(await taints()).toEqual([[], []]);
  expect(await shortfalls()).toEqual([]);
});

test('in delete-cluster and clear-metrics it is too late for a cancel or a final gate: refused, recorded or ignored, and the teardown goes on', async () => {
  const metrics = await slowMetrics(s, 'up{cluster="member1"} 1\nup{cluster="member10"} 1\n');
  const free = await s.hold(s.hub, await s.cluster());
  const id = await s.unjoin({ metricsUrls: [metrics.url], memberKubeconfig: s.member1.kubeconfig });
  await s.when(id, 'the point of no return', (it) => stepOf(it) === 'delete-cluster' && it.pastPointOfNoReturn);

  const late = s.start('unjoin', 'member1', '--require-approval', 'final', '--no-worker');
  s.afterTest(() => late.child.kill());
  await eventually('a warning', () =>
    late.output.stderr.includes('past the point of no return, so --require-approval final is ignored'),
  );
  await expect(s.unmoor.cancel(id)).rejects.toMatchObject({ code: 'TooLate' });
  await s.temporal.workflow.getHandle(id).cancel();
  await free();
  await inStep(id, 'clear-metrics');
  await expect(s.unmoor.cancel(id)).rejects.toMatchObject({ code: 'TooLate' });
  metrics.open();

  const { state, cancel: recorded, receipt } = await s.ended(id);
  expect([state, recorded.tooLate]).toEqual(['completed', true]);
  expect(receipt.staleSeries).toEqual([{ source: metrics.url, metric: 'up', count: 1 }]);
  expect([(await late.ended).code, await s.cluster()]).toEqual([0, undefined]);
});
