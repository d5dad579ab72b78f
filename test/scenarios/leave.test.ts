import { DISRUPTION_BUDGET } from '../../kube/objects.js';
import * as make from '../../sandbox/manifests.js';
import { CLAIM, causesOf, database, giveAddress, loadBalancer } from '../support/infrastructure.js';
import { causes, drain, readyPods, reported, sharesOf } from '../support/moves.js';
import { CONFIG_MAP, eventually, names, Scenario } from '../support/scenario.js';
import { podsOf } from '../support/singleton.js';

const s = new Scenario();
const PINNED = { placement: make.divided('member1') };
const uidsOf = async (...apps: string[]) =>
  (await Promise.all(apps.map((app) => podsOf(s, s.member1, app)))).flat().map(({ metadata }) => metadata.uid);
const placesIn = (entries: any[]) => Object.fromEntries(entries.map(({ kind, name, to }) => [`${kind}/${name}`, to]));
const showing = (id: string, expected: string[]) =>
  s.when(id, `the gate to show ${expected}`, ({ gate }) => `${causes(gate?.objects)}` === `${expected}`);

test('--movable-only moves all that can, leaves the rest with what it needs, and a restore gives the first placement back', async () => {
  // Only web has Karmada carry the ConfigMap that both read.
  const [web, pinned] = ['web', 'pinned'].map((name) => s.app(name, { configMap: 'common' }));
  const [lb, pg, flags] = [loadBalancer(s.ns, 'lb', 'web'), database(s.ns, 'pg'), make.configMap(s.ns, 'flags')];
  await s.create(make.configMap(s.ns, 'common'));
  await Promise.all([
    s.propagate([web, lb], { propagateDeps: true }),
    s.propagate([pinned], PINNED),
    s.propagateMovable(pg),
    s.propagateMovable(flags),
  ]);
  const shortfalls = await s.capacity({ web: 2, pinned: 2 });
  await readyPods(s, s.member1, 'pg', 1);
  const [pods, shares] = [
    await uidsOf('pinned', 'pg'),
    await Promise.all([web, pinned, pg, flags].map((it) => sharesOf(s, it))),
  ];

  const unanswered = await s.unmoor.planDrain({ cluster: 'member1', kubeconfig: s.kubeconfig, movableOnly: true });
  expect([unanswered.plan.move, unanswered.plan.summary.needAnswer]).toEqual([[], 0]);
  const { code, json } = await s.cli('drain', 'member1', '--movable-only', '--approve', 'plan,outage:ServesTraffic');
  expect([code, json.receipt.verification, json.receipt.safeToDestroy]).toEqual([0, 'verified', false]);
  expect(placesIn(json.receipt.moved)).toEqual({
    'Deployment/web': [{ cluster: 'member2', replicas: 2 }],
    'Service/lb': [{ cluster: 'member2' }],
  });
  expect(placesIn(json.plan.move)).toMatchObject(placesIn(json.receipt.moved));
  expect(names(json.receipt.kept)).toEqual(
    expect.arrayContaining(['ConfigMap/common', 'ConfigMap/flags', 'Deployment/pinned', 'StatefulSet/pg']),
  );
  expect([await uidsOf('pinned', 'pg'), await uidsOf('web'), await s.has(s.member1, lb)]).toEqual([pods, [], false]);
  for (const member of [s.member1, s.member2])
    for (const name of ['common', 'flags'])
      await eventually(`${name} in ${member.name}`, () => s.has(member, CONFIG_MAP, name));
  await s.patch(s.hub, pinned, { metadata: { annotations: { still: 'managed' } } });
  await eventually('the edit to arrive', async () => (await s.read(s.member1, pinned)).metadata.annotations.still);

  const { id } = await s.unmoor.uncordon({
    cluster: 'member1',
    kubeconfig: s.kubeconfig,
    approve: ['plan'],
    restore: true,
  });
  expect((await s.ended(id)).state).toBe('completed');
  expect(await Promise.all([web, pinned, pg].map((it) => sharesOf(s, it)))).toEqual(shares.slice(0, 3));
  expect([await uidsOf('pinned', 'pg'), await s.marksOfUnmoor(), await shortfalls()]).toEqual([pods, [], []]);
  expect(await s.has(s.member1, flags)).toBe(true);
});

test('by hand: a reason, a workload left in mid-move, and an object, each on the record, and an address goes before its Pods', async () => {
  await s.hurry({ blockerAfterMs: 1000 });
  const [web, slow, pinned, late] = ['web', 'slow', 'pinned', 'late'].map((name) => s.app(name));
  const [lb, pg] = [loadBalancer(s.ns, 'lb', 'web'), database(s.ns, 'pg')];
  await Promise.all([s.propagate([web, lb, slow]), s.propagate([pinned], PINNED), s.propagateMovable(pg)]);
  await Promise.all([giveAddress(s, s.member1, lb, '203.0.113.1'), giveAddress(s, s.member2, lb, '203.0.113.2')]);
  const shortfalls = await s.capacity({ web: 2, slow: 2 });
  await reported(s, s.member1, pinned, ({ readyReplicas }) => readyReplicas === 2);
  const [pods, release] = [await uidsOf('slow'), await s.hold(s.member1, lb)];

  const id = await drain(s);
  const { gate, plan } = await showing(id, ['lb ServesTraffic', 'pg DataLoss', 'pinned NoPlacement']);
  expect(causesOf(plan.risks.slice(0, 1))).toEqual(['DataLoss StatefulSet/pg']);
  expect(gate.objects).toMatchObject([
    { message: expect.stringContaining('1Gi stays behind') },
    { ready: 2, readyAfter: 0 },
    {},
  ]);
  await s.when(id, 'the new address', ({ gate }) =>
    /at 203.0.113.1,.*New: 203.0.113.2 in member2, ready with 2 Pods/.test(gate?.objects[2].message),
  );

  await eventually('slow to be in mid-move', async () => (await sharesOf(s, slow)).member2 === 2);
  await expect(s.unmoor.leave(id, { object: 'deploy/slo' })).rejects.toMatchObject({ code: 'UnknownTarget' });
  await s.unmoor.leave(id, { object: 'deploy/slow', by: 'ann' });
  await eventually('slow to be back', async () => (await sharesOf(s, slow)).member1 === 1);
  await s.unmoor.approve(id, { only: [{ reason: 'ServesTraffic' }], by: 'bob' });
  await s.when(id, 'the address to linger', ({ blockers }) => causes(blockers).includes('lb FinalizerPending'));
  expect(await uidsOf('web')).toHaveLength(1);
  await release();
  await readyPods(s, s.member1, 'web', 0);

  expect((await s.cli('approve', id, '--only', 'deployment/pinned', '-n', s.ns, '--detach')).code).toBe(0);
  await readyPods(s, s.member1, 'pinned', 0);
  await s.propagate([late], { placement: { ...PINNED.placement, clusterTolerations: [{ operator: 'Exists' }] } });
  await showing(id, ['late NoPlacement', 'pg DataLoss']);
  await s.unmoor.leave(id, { object: 'deployment/late' });
  await showing(id, ['pg DataLoss']);
  await s.unmoor.approve(id, { only: [{ object: 'sts/pg' }], by: 'cat' });

  const { state, receipt, run } = await s.ended(id);
  expect([state, await uidsOf('slow'), await shortfalls()]).toEqual(['completed', pods, []]);
  expect(receipt.approvals.slice(1).map(({ objects }) => causes(objects))).toEqual([
    ['lb ServesTraffic'],
    ['pinned NoPlacement'],
    ['pg DataLoss'],
  ]);
  expect(receipt.kept).toContainEqual(expect.objectContaining({ name: 'slow', reason: 'left by ann' }));
  expect(receipt.moved.find(({ name }) => name === 'pg').proof.approvedBy).toBe('cat');

  // A later drain works on from there, and hides nothing of this one.
  const again = await s.ended(await drain(s, { leave: 'app=late' }));
  expect([again.id, names(again.receipt.moved)]).toEqual([id, ['Deployment/slow']]);
  await eventually(
    'both to be listed',
    async () => `${(await s.unmoor.list()).slice(0, 2).map((it) => it.run)}` === `${[again.run, run]}`,
  );
  expect((await s.unmoor.status(run)).receipt).toEqual(receipt);
  expect((await s.unmoor.history(run)).map(({ message }) => message)).toContain(
    `ann asked to leave Deployment ${s.ns}/slow in member1`,
  );
});

test('a StatefulSet does not come back onto its old claim unasked, and a repeated drain changes its waits', async () => {
  await s.hurry({ blockerAfterMs: 1000, settleMs: 1000 });
  const [pg, web] = [database(s.ns, 'pg'), s.app('web')];
  await Promise.all([s.propagate([pg], { placement: make.duplicated() }), s.propagate([web])]);
  await s.create(
    make.overridePolicy(web, { clusterNames: ['member1'] }, { '/spec/template/spec/containers/0/image': 'mirror' }),
  );
  await s.capacity({ pg: 2, web: 2 }).then((stop) => stop());
  await reported(s, s.member1, web, ({ readyReplicas }) => readyReplicas > 0);
  await s.fleet.setReadyDelay(s.member2, Infinity);

  const approve = ['plan', 'outage:DataLoss'];
  const id = await drain(s, { approve });
  const { plan } = await s.blockedOn(id, 'ReplacementNotReady');
  expect(causesOf(plan.risks)).toContain('OverrideLost Deployment/web');
  await drain(s, { approve, stuckAfterMs: 0 });
  expect((await showing(id, ['web ReplacementNotReady'])).changes).toMatchObject([{ option: 'stuckAfterMs', to: 0 }]);
  await s.fleet.setReadyDelay(s.member2, undefined);
  await s.ended(id);

  const uncordon = await s.unmoor.uncordon({ cluster: 'member1', kubeconfig: s.kubeconfig, approve: ['plan'] });
  expect(causesOf((await showing(uncordon.id, ['pg StaleData'])).plan.risks)).toContain('StaleData StatefulSet/pg');
  expect(await s.has(s.member1, pg)).toBe(false);
  const old = await s.read(s.member1, CLAIM, 'data-pg-0');
  await s.remove(s.member1, old);
  expect((await s.ended(uncordon.id)).receipt.approvals.map(({ gate }) => gate)).toEqual(['plan']);
});

test('an unjoin keeps what is left, and the member is safe to destroy once that and its volume are dealt with', async () => {
  await s.hurry({ blockerAfterMs: 1000 });
  const pg = database(s.ns, 'pg');
  await s.propagate([pg], PINNED);
  await readyPods(s, s.member1, 'pg', 1);
  const pods = await uidsOf('pg');

  const id = await s.unjoin();
  const { plan } = await s.atGate(id, 'outage');
  expect(causesOf(plan.risks)).toContain('NamesRemovedCluster PropagationPolicy/pg-statefulset');
  await s.unmoor.leave(id, { object: 'statefulset/pg' });
  expect([(await s.ended(id)).receipt.safeToDestroy, await uidsOf('pg')]).toEqual([false, pods]);

  const verify = async () =>
    (await s.ended((await s.unmoor.verify(id, { memberKubeconfig: s.member1.kubeconfig })).id)).receipt;
  expect(names((await verify()).held)).toEqual(['PersistentVolumeClaim/data-pg-0', 'StatefulSet/pg']);
  await s.remove(s.member1, pg);
  await s.remove(s.member1, await s.read(s.member1, CLAIM, 'data-pg-0'));
  await eventually('the claim to go', async () => !(await s.has(s.member1, CLAIM, 'data-pg-0')));
  expect(await verify()).toMatchObject({ verification: 'verified', safeToDestroy: true });
});

test('a terminated drain, once repeated, still leaves what it was asked to, and an address stays while a budget keeps its Pods, until both are left', async () => {
  await s.hurry({ blockerAfterMs: 1000 });
  const [web, lb] = [s.app('web'), loadBalancer(s.ns, 'lb', 'web')];
  const pinned = ['named', 'labelled', 'other'].map((name) => s.app(name, { replicas: 1 }));
  await Promise.all([s.propagate([web, lb]), s.propagate(pinned, PINNED)]);
  await s.capacity({ web: 2, named: 1, labelled: 1, other: 1 }).then((stop) => stop());
  await reported(s, s.member1, web, ({ readyReplicas }) => readyReplicas === 1);
  await s.member1.api.create({
    ...DISRUPTION_BUDGET,
    metadata: { namespace: s.ns, name: 'web' },
    spec: { selector: { matchLabels: { app: 'web' } }, minAvailable: 3 },
  });
  const pods = await uidsOf('web', 'named', 'labelled');

  const id = await drain(s, { leave: 'app=labelled' });
  await s.atGate(id, 'outage');
  await s.unmoor.leave(id, { object: 'deployment/named' });
  await showing(id, ['lb ServesTraffic', 'other NoPlacement']);
  await s.terminate(id);

  await drain(s, { approve: ['plan', 'outage'] });
  // The budget may be a blocker before the approval has taken effect.
  await readyPods(s, s.member1, 'other', 0);
  await eventually('the address to be held', async () => (await s.binding(lb)).spec.gracefulEvictionTasks?.length);
  await s.blockedOn(id, 'DisruptionBudget');
  expect((await s.binding(lb)).spec.gracefulEvictionTasks).toHaveLength(1);
  await s.unmoor.leave(id, { object: 'deployment/web' });
  await s.ended(id);
  expect([await uidsOf('web', 'named', 'labelled'), await uidsOf('other')]).toEqual([pods, []]);
  expect(await s.has(s.member1, lb)).toBe(true);
});
