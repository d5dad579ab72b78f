import * as make from '../../sandbox/manifests.js';
import { RETAIN_REPLICAS } from '../../sandbox/stand-ins/karmada/marks.js';
import { MISSING_IMAGE } from '../../sandbox/stand-ins/kubelet.js';
import { causes, drain, editCluster, proofs, readyPods, reported, requestFor } from '../support/moves.js';
import { eventually, Scenario } from '../support/scenario.js';

const s = new Scenario();
const IMAGE = '/spec/template/spec/containers/0/image';
const costs = (entries: any[]) =>
  Object.fromEntries(entries.map((it) => [(it.object ?? it).name, [it.reason, it.ready, it.readyAfter]]));

function autoscaled(name: string, replicas: number) {
  const app = s.app(name, { replicas });
  return { ...app, metadata: { ...app.metadata, labels: { [RETAIN_REPLICAS]: 'true' } } };
}

test('a copy that runs more than its share stays until the loss, with its numbers, is approved', async () => {
  const [plain, scaled, split] = [s.app('plain'), autoscaled('scaled', 1), autoscaled('split', 2)];
  const sized = { ...s.app('sized', { replicas: 1 }), kind: 'StatefulSet' };
  await editCluster(s, s.member1, { metadata: { labels: { 't-size': 'large' } } });
  const onLarge = { labelSelector: { matchLabels: { 't-size': 'large' } } };
  await s.create(make.overridePolicy(sized, onLarge, { '/spec/replicas': 3 }));
  await Promise.all([s.propagate([plain, split]), s.propagateMovable(scaled), s.propagateMovable(sized)]);
  await s.patch(s.member1, scaled, { spec: { replicas: 4 } });
  await s.patch(s.member1, split, { spec: { replicas: 3 } });
  const shortfalls = await s.capacity({ plain: 2, scaled: 4, sized: 3, split: 4 });
  await Promise.all([
    reported(s, s.member1, scaled, ({ availableReplicas }) => availableReplicas === 4),
    ...[sized, split].map((it) => reported(s, s.member1, it, ({ availableReplicas }) => availableReplicas === 3)),
    reported(s, s.member2, split, ({ availableReplicas }) => availableReplicas === 1),
  ]);

  const { plan } = await s.unmoor.planDrain(requestFor(s));
  expect(costs(plan.risks)).toEqual({
    scaled: ['FewerReady', 4, 1],
    sized: ['FewerReady', 3, 1],
    split: ['FewerReady', 4, expect.any(Number)],
  });

  const id = await drain(s, { stuckAfterMs: 0 });
  const { gate } = await s.when(
    id,
    'a gate for the three, with their replacements ready',
    ({ gate, receipt }) => receipt.moved.length > 0 && gate?.objects.filter((it) => it.readyAfter > 0).length === 3,
  );
  // The larger share changes nothing in a member that retains its own count.
  expect([gate.name, costs(gate.objects)]).toEqual([
    'outage',
    { scaled: ['FewerReady', 5, 1], sized: ['FewerReady', 4, 1], split: ['ReplacementNotReady', 4, 1] },
  ]);
  expect(await shortfalls()).toEqual([]);

  await s.unmoor.approve(id, { digest: gate.digest, by: 'on-call' });
  const { state, receipt } = await s.ended(id);
  const approved = (reason: string) => ({ code: 'Approved', approved: [reason], approvedBy: 'on-call', readyAfter: 1 });
  expect(state).toBe('completed');
  expect(Object.fromEntries(receipt.moved.map(({ name, proof }) => [name, proof]))).toMatchObject({
    scaled: approved('FewerReady'),
    sized: approved('FewerReady'),
    split: approved('ReplacementNotReady'),
  });
  expect(receipt.moved.find(({ name }) => name === 'plain').proof).toEqual({
    code: 'ReadyReplicas',
    ran: 2,
    readyAfter: 2,
  });
});

test('a paused rollout, a workload that was broken, and one scaled to zero in mid-move hold nothing up', async () => {
  const [paused, broken] = [s.app('paused'), s.app('broken', { image: MISSING_IMAGE })];
  // With requests, zero replicas are scheduled to no cluster.
  const containers = [{ name: 'app', image: 'app', resources: { requests: { memory: '1Mi' } } }];
  const retired = s.app('retired', { podSpec: { containers } });
  await s.create(make.overridePolicy(retired, { clusterNames: ['member2'] }, { [IMAGE]: MISSING_IMAGE }));
  await Promise.all([s.propagate([paused, broken]), s.propagateMovable(retired)]);
  const shortfalls = await s.capacity({ paused: 2 });
  await readyPods(s, s.member1, 'retired', 2);
  await s.patch(s.hub, paused, { spec: { ...(s.app('paused', { image: 'newer' }).spec as object), paused: true } });
  await eventually('the hub to call it unhealthy everywhere', async () =>
    (await s.binding(paused)).status.aggregatedStatus.every(
      ({ health, status }) => health === 'Unhealthy' && status.readyReplicas === 1 && !status.updatedReplicas,
    ),
  );

  const id = await drain(s);
  await eventually('the replacement that cannot start', () => s.has(s.member2, retired));
  await s.patch(s.hub, retired, { spec: { replicas: 0 } });
  const { state, gate, receipt } = await s.when(id, 'the end', ({ state, gate }) => gate || state === 'completed');

  expect([state, causes(gate?.objects)]).toEqual(['completed', []]);
  expect(proofs([...receipt.moved, ...receipt.deleted])).toEqual({
    paused: 'ReadyReplicas',
    broken: 'NothingRan',
    retired: 'NothingRan',
  });
  expect([await s.pods(s.member1), await shortfalls()]).toEqual([[], []]);
});
