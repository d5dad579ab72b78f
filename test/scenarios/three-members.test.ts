// What a move would cost member2, while member3 takes the replicas.
import { watchCapacity } from '../../sandbox/capacity.js';
import * as make from '../../sandbox/manifests.js';
import { openFleetOfThree } from '../support/fleet-of-three.js';
import { causes, drain, editCluster, proofs, sharesOf } from '../support/moves.js';
import { CONFIG_MAP, eventually, Scenario } from '../support/scenario.js';
import { podsOf, podUidsOf } from '../support/singleton.js';

const s = new Scenario({ open: openFleetOfThree });

test('a cluster that stays loses nothing to drifted weights, and to a policy that it no longer matches only once replaced', async () => {
  const { member1, member2, member3 } = s.fleet;
  await s.hurry({ blockerAfterMs: 2000 });
  const setPool = (member, pool: string) => editCluster(s, member, { metadata: { labels: { 't-pool': pool } } });
  await Promise.all([setPool(member1, 'blue'), setPool(member2, 'blue'), setPool(member3, 'green')]);
  await editCluster(s, member3, { spec: { taints: [{ key: 'test.unmoor.io/new', effect: 'NoSchedule' }] } });
  const [drifted, relabelled] = [s.app('drifted', { replicas: 4 }), s.app('relabelled', { configMap: 'settings' })];
  const settings = make.configMap(s.ns, 'settings');
  await s.create(settings);
  await s.propagate([drifted], { placement: make.weighted({ member1: 1, member2: 1, member3: 5 }) });
  const placement = {
    clusterAffinity: { labelSelector: { matchLabels: { 't-pool': 'blue' } } },
    replicaScheduling: {
      ...make.divided().replicaScheduling,
      weightPreference: { dynamicWeight: 'AvailableReplicas' },
    },
  };
  await s.propagate([relabelled], { placement, propagateDeps: true });
  const apis = [member1, member2, member3].map(({ api }) => api);
  const capacity = await watchCapacity(apis, s.ns, { drifted: 4, relabelled: 2 });
  s.afterTest(() => capacity.stop());
  await eventually('the dependency', () => s.has(member2, settings));
  await editCluster(s, member3, { spec: { taints: null } });
  await Promise.all([setPool(member2, 'green'), setPool(member3, 'blue')]);
  const inMember2 = async () => ({
    drifted: await podUidsOf(s, member2, 'drifted'),
    relabelled: await podUidsOf(s, member2, 'relabelled'),
    settings: (await s.read(member2, settings))?.metadata.uid,
  });
  const before = await inMember2();
  expect([before.drifted.length, before.relabelled.length]).toEqual([2, 1]);
  await s.fleet.setReadyDelay(member3, Infinity);

  const id = await drain(s);
  await eventually('the replacements', async () => (await s.pods(member3)).length === 4);
  const waiting = await s.when(id, 'both to be blockers', ({ blockers }) =>
    ['drifted', 'relabelled'].every((name) => blockers.some(({ object }) => object.name === name)),
  );

  expect([waiting.gate, causes(waiting.plan.risks)]).toEqual([null, ['relabelled OthersMoveToo']]);
  expect([await sharesOf(s, drifted), await sharesOf(s, relabelled)]).toEqual([
    { member2: 2, member3: 2 },
    { member3: 2 },
  ]);
  expect(await inMember2()).toEqual(before);

  await s.fleet.setReadyDelay(member3, undefined);
  const { state, receipt } = await s.ended(id);
  expect([state, proofs(receipt.moved)]).toEqual([
    'completed',
    { drifted: 'ReadyReplicas', relabelled: 'ReadyReplicas', settings: 'Applied' },
  ]);
  await eventually(
    'member2 to lose what no longer belongs there',
    async () =>
      (await podsOf(s, member2, 'relabelled')).length === 0 && !(await s.has(member2, CONFIG_MAP, 'settings')),
  );
  expect(await podUidsOf(s, member2, 'drifted')).toEqual(before.drifted);
  const requiredBy = (await s.bindings()).flatMap(({ spec }) => spec.requiredBy ?? []).map(({ name }) => name);
  expect(requiredBy).toEqual(['relabelled-deployment']);
  expect((await s.bindings()).filter((binding) => JSON.stringify(binding.spec).includes('unmoor'))).toEqual([]);
  expect(await capacity.stop()).toEqual([]);
});

test('two living members leave together: no share grows on either, and each keeps its dependency meanwhile', async () => {
  const { member1, member2, member3 } = s.fleet;
  const members = [member1, member2, member3];
  const [web, settings] = [s.app('web', { replicas: 3, configMap: 'settings' }), make.configMap(s.ns, 'settings')];
  await s.create(settings);
  await s.propagate([web], { propagateDeps: true });
  const capacity = await watchCapacity(
    members.map(({ api }) => api),
    s.ns,
    { web: 3 },
  );
  s.afterTest(() => capacity.stop());
  const inEach = (object) => Promise.all(members.map((member) => s.read(member, object)));
  await eventually('the dependency everywhere', async () => (await inEach(settings)).every(Boolean));
  await s.fleet.setReadyDelay(member3, Infinity);

  // One at a time, so that the first has to look after the second's copies.
  const id = await s.empty({ cluster: undefined, clusters: ['member1', 'member2'], concurrency: 1 });
  await eventually(
    'the dependency to follow the schedule',
    async () => (await s.binding(settings)).spec.requiredBy[0].clusters.length === 1,
  );
  const copies = async () => (await inEach(web)).map((copy) => copy?.spec.replicas);
  await eventually('the replacement', async () => (await copies())[2] === 3);

  expect(await copies()).toEqual([1, 1, 3]);
  expect((await inEach(settings)).every(Boolean)).toBe(true);
  await s.fleet.setReadyDelay(member3, undefined);
  expect((await s.atGate(id, 'final')).gate.objects).toHaveLength(2);
  expect([await copies(), await capacity.stop()]).toEqual([[undefined, undefined, 3], []]);
});
