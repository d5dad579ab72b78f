// What an eviction from member1 would cost member2, while member3 takes the replicas.
import { watchCapacity } from '../../sandbox/capacity.js';
import * as make from '../../sandbox/manifests.js';
import { openFleetOfThree } from '../support/fleet-of-three.js';
import { causes, drain, editCluster, proofs, sharesOf } from '../support/moves.js';
import { CONFIG_MAP, eventually, Scenario } from '../support/scenario.js';
import { podsOf, podUidsOf } from '../support/singleton.js';

const s = new Scenario({ open: openFleetOfThree });

test('a cluster that stays loses nothing to drifted weights, and to a policy that it no longer matches only once replaced', async () => {
  const { member1, member2, member3 } = s.fleet;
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
