import { CORDON } from '../../hubs/karmada/api/names.js';
import * as make from '../../sandbox/manifests.js';
import { joinObjectsIn } from '../support/join-objects.js';
import { pause, readyPods, sharesOf } from '../support/moves.js';
import { findOrphans } from '../support/orphans.js';
import { CONFIG_MAP, eventually, names, Scenario } from '../support/scenario.js';

const s = new Scenario();
const THEIR_TAINT = { key: 'test.unmoor.io/theirs', effect: 'PreferNoSchedule' };
const TOLERANT = { placement: { ...make.divided(), clusterTolerations: [{ operator: 'Exists' }] } };
const request = (input = {}) => ({
  cluster: 'member1',
  kubeconfig: s.kubeconfig,
  approve: ['plan' as const],
  ...input,
});
const drain = async (input?) => (await s.unmoor.drain(request(input))).id;
const uncordon = async (input?) => (await s.unmoor.uncordon(request(input))).id;
const taints = async () => ((await s.cluster()).spec.taints ?? []).map(({ key }) => key);
const placeOf = async (object) =>
  ((await s.binding(object)).spec.clusters ?? [])
    .map(({ name, replicas }) => `${name} ${replicas ?? ''}`.trim())
    .sort();

test('drain, then uncordon --restore, gives back all but what its owner changed, and leaves no mark', async () => {
  const [web, changed, reader] = [s.app('web'), s.app('changed'), s.app('reader', { configMap: 'settings' })];
  const [everywhere, tolerant] = [make.configMap(s.ns, 'everywhere'), s.app('tolerant')];
  await s.create(make.configMap(s.ns, 'settings'));
  await Promise.all([
    s.propagate([web, changed]),
    s.propagateMovable(reader, { propagateDeps: true }),
    s.propagate([everywhere], { placement: make.duplicated() }),
    s.propagate([tolerant], TOLERANT),
  ]);
  const restored = [web, reader, everywhere, tolerant];
  const before = await Promise.all(restored.map(placeOf));
  const shortfalls = await s.capacity({ web: 2, changed: 2, reader: 2, tolerant: 2 });

  const drained = await s.cli('drain', 'member1', '--yes', '--require-safe');
  expect([drained.code, drained.json.kind, drained.json.receipt.verification]).toEqual([0, 'drain', 'verified']);
  expect(drained.json.plan.delete).toEqual([]);
  expect(names(drained.json.receipt.kept)).toContain(`Namespace/${s.ns}`);
  expect([await s.pods(s.member1), await taints()]).toEqual([[], ['unmoor.io/leaving']]);
  await expect(s.unmoor.cancel(drained.json.id)).rejects.toMatchObject({ code: 'TooLate' });

  // Neither a sweep, nor an unjoin that is called off, nor a second drain undoes or forgets it.
  expect((await findOrphans(s)).orphans.filter(({ reason }) => /Mark/.test(reason))).toEqual([]);
  const unjoin = await s.empty();
  expect((await s.atGate(unjoin, 'final')).receipt.moved).toEqual([]);
  await expect(uncordon({ takeOver: true })).rejects.toMatchObject({ code: 'Claimed' });
  await s.unmoor.cancel(unjoin);
  await s.ended(unjoin);
  expect([await taints(), await placeOf(tolerant)]).toEqual([['unmoor.io/leaving'], ['member2 2']]);
  expect((await s.ended(await drain())).state).toBe('completed');

  await s.patch(s.hub, changed, { spec: { replicas: 3 } });
  await eventually('the change to be scheduled', async () => (await placeOf(changed))[0] === 'member2 3');
  await s.patch(s.hub, await s.cluster(), { spec: { taints: [...(await s.cluster()).spec.taints, THEIR_TAINT] } });
  const planned = await s.unmoor.planUncordon(request({ restore: true }));
  expect(planned.plan).toMatchObject({ keep: [{ name: 'changed' }], risks: [{ reason: 'ForeignCordon' }] });

  const { code, json } = await s.cli('uncordon', 'member1', '--restore', '--yes', '--wave', '2');
  expect([code, json.receipt.kept]).toMatchObject([0, [{ name: 'changed', reason: expect.stringContaining('owner') }]]);
  expect(json.receipt.moved.map(({ name }) => name).sort()).toEqual(['everywhere', 'reader', 'tolerant', 'web']);
  expect(await Promise.all(restored.map(placeOf))).toEqual(before);
  expect([await placeOf(changed), await taints()]).toEqual([['member2 3'], [THEIR_TAINT.key]]);
  expect((await s.bindings()).filter(({ spec }) => spec.suspension)).toEqual([]);
  expect(await s.has(s.member1, CONFIG_MAP, 'settings')).toBe(true);
  expect([await s.marksOfUnmoor(), await shortfalls()]).toEqual([[], []]);
}, 600_000);

test("a restore that is cancelled keeps the copies that run and the cordon, and one that is paused with a workload in both places does not hold up its owner's scale-up", async () => {
  const web = s.app('web');
  await s.propagate([web]);
  const shortfalls = await s.capacity({ web: 2 });
  await s.ended(await drain());
  await s.fleet.setReadyDelay(s.member1, Infinity);

  const cancelled = await uncordon({ restore: true });
  await eventually('the copy to start', async () => (await s.pods(s.member1)).length === 1);
  expect(await placeOf(web)).toEqual(['member1 1', 'member2 2']);
  await expect(drain()).rejects.toMatchObject({ code: 'Claimed', message: expect.stringContaining(cancelled) });
  await s.unmoor.cancel(cancelled);
  expect((await s.ended(cancelled)).state).toBe('cancelled');
  expect([await placeOf(web), await taints()]).toEqual([['member2 2'], ['unmoor.io/leaving']]);
  await eventually('the copy to go', async () => !(await s.has(s.member1, web)));

  const id = await uncordon({ restore: true });
  await eventually('its copy in member1', () => s.has(s.member1, web));
  await pause(s, id);
  expect(await sharesOf(s, web)).toEqual({ member1: 1, member2: 2 });

  await s.patch(s.hub, web, { spec: { replicas: 5 } });

  await readyPods(s, s.member2, 'web', 5);
  const sinceScaleUp = await s.capacity({ web: 5 });
  await s.unmoor.unpause(id);
  const { state, receipt } = await s.ended(id);
  expect([state, receipt.kept]).toMatchObject([
    'completed',
    [{ name: 'web', reason: expect.stringContaining('owner') }],
  ]);
  expect([await sharesOf(s, web), (await s.binding(web)).spec.schedulerName]).toEqual([
    { member2: 5 },
    'default-scheduler',
  ]);
  expect([await shortfalls(), await sinceScaleUp(), await s.marksOfUnmoor()]).toEqual([[], [], []]);
});

test('a pause, or the end of the window, keeps a blocker that clears from restarting evictions, and an unjoin goes on from the drain, late bindings included', async () => {
  const apps = [s.app('a'), s.app('b')];
  await s.propagate(apps);
  const shortfalls = await s.capacity({ a: 2, b: 2 });
  await s.fleet.setReadyDelay(s.member2, Infinity);

  const id = await drain({ wave: '1', notAfter: new Date().toISOString() });
  const late = await s.when(id, 'the cordon step', ({ steps, paused }) => paused && steps[1].state === 'running');
  expect(late).toMatchObject({ state: 'waiting', blockers: [{ reason: 'Paused' }] });
  expect(await s.marksOfUnmoor()).toEqual([]);
  await expect(s.unmoor.unpause(id, { notAfter: '2020-01-01T00:00:00Z' })).rejects.toMatchObject({ code: 'BadUsage' });
  await s.temporal.workflow.getHandle(id).signal('unpause');
  await eventually('a replacement to start', async () => (await s.pods(s.member2)).length > 2);

  expect((await s.unmoor.pause(id, { reason: 'peak' })).paused.reason).toBe('peak');
  const holds = async () => (await s.bindings()).map(({ spec }) => spec.gracefulEvictionTasks?.length ?? 0);
  const held = await holds();
  await s.fleet.setReadyDelay(s.member2, undefined);
  await eventually('the hub to see it ready', async () =>
    (await s.binding(apps[0])).status.aggregatedStatus.some(({ status }) => status?.readyReplicas === 2),
  );
  // A repeated request has it look again, and must not unpause it.
  expect((await s.cli('drain', 'member1', '--wave', '1', '--timeout', '3s')).code).toBe(3);
  expect([await holds(), (await s.pods(s.member1)).length, await taints()]).toEqual([held, 2, ['unmoor.io/leaving']]);

  await s.unmoor.unpause(id, { wave: '5' });
  const drained = await s.ended(id);
  expect([drained.state, drained.options.wave, drained.receipt.moved.length]).toEqual(['completed', '5', 2]);
  const events = (await s.unmoor.history(id)).map(({ type }) => type).filter((type) => /paused/.test(type));
  expect(events).toEqual(['paused', 'unpaused', 'paused', 'unpaused']);

  const unjoin = await s.empty({ memberKubeconfig: s.member1.kubeconfig });
  await s.atGate(unjoin, 'final');
  // At the gate it keeps looking, and would move it as it arrives.
  await pause(s, unjoin);
  await s.propagate([s.app('late')], TOLERANT);
  const lateShortfalls = await s.capacity({ late: 2 });
  await s.unmoor.resume(unjoin, { approve: ['final'] });
  await s.unmoor.unpause(unjoin);
  const { state, receipt } = await s.ended(unjoin);
  expect([state, receipt.verification, names(receipt.moved)]).toEqual(['completed', 'verified', ['Deployment/late']]);
  expect([await s.cluster(), await joinObjectsIn(s.member1)]).toEqual([undefined, []]);
  for (const { spec } of await s.bindings()) expect(JSON.stringify(spec)).not.toContain('member1');
  expect([await shortfalls(), await lateShortfalls()]).toEqual([[], []]);
}, 600_000);

test('a member that is drained while it is down keeps no hold, and a restore waits for it', async () => {
  const web = s.app('web');
  await s.propagate([web]);
  const before = await placeOf(web);
  await s.fleet.kill(s.member1);

  const { state, receipt } = await s.ended(await drain({ deadAfterMs: 0, approve: ['plan', 'abandon'] }));
  expect([state, receipt.verification, names(receipt.moved)]).toEqual(['completed', 'unverified', ['Deployment/web']]);
  expect((await s.binding(web)).spec.gracefulEvictionTasks).toBeUndefined();

  const id = await uncordon({ restore: true });
  await s.blockedOn(id, 'MemberDown');
  await s.fleet.revive(s.member1);
  expect(names((await s.ended(id)).receipt.moved)).toEqual(['Deployment/web']);
  expect([await placeOf(web), await s.marksOfUnmoor()]).toEqual([before, []]);
}, 600_000);

test('without --restore nothing moves back, a Job that a drain stopped is not started there again unasked, and a second uncordon has nothing to do', async () => {
  const [job, web] = [s.job('once'), s.app('web')];
  await Promise.all([s.propagate([job], { placement: make.duplicated() }), s.propagate([web])]);
  expect((await s.ended(await drain({ approve: ['plan', 'outage'] }))).state).toBe('completed');

  const id = await uncordon();
  expect((await s.atGate(id, 'outage')).gate.objects).toMatchObject([{ name: 'once', reason: 'RunsAgain' }]);
  expect([await taints(), await s.has(s.member1, job)]).toEqual([[CORDON.key], false]);
  await s.unmoor.approve(id);
  expect((await s.ended(id)).state).toBe('completed');
  await eventually('it to come back', () => s.has(s.member1, job));
  expect([await placeOf(web), await taints(), await s.marksOfUnmoor()]).toEqual([['member2 2'], [], []]);

  const again = await s.ended(await uncordon({ approve: [] }));
  expect([again.state, again.receipt.warnings]).toMatchObject(['completed', [{ reason: 'NotCordoned' }]]);
});
