// What counts as a replacement for a copy, and what does not.
import path from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { order } from '../../sandbox/control.js';
import * as make from '../../sandbox/manifests.js';
import { CLUSTER } from '../../sandbox/stand-ins/karmada/kinds.js';
import { RETAIN_REPLICAS } from '../../sandbox/stand-ins/karmada/marks.js';
import { MISSING_IMAGE } from '../../sandbox/stand-ins/kubelet.js';
import { isTrue } from '../../sandbox/stand-ins/runtime/objects.js';
import { claim } from '../support/infrastructure.js';
import {
  blockedOnlyOn,
  causes,
  drain,
  editCluster,
  pause,
  proofs,
  readyPods,
  reported,
  sharesOf,
} from '../support/moves.js';
import { customKind, own, say, watchArrivals } from '../support/operators.js';
import { eventually, Scenario } from '../support/scenario.js';
import { podUidsOf } from '../support/singleton.js';

const s = new Scenario();
const IMAGE = '/spec/template/spec/containers/0/image';
const READY = { conditions: [{ type: 'Ready', status: 'True' }] };
const costs = (entries: any[]) =>
  Object.fromEntries(entries.map((it) => [(it.object ?? it).name, [it.reason, it.ready, it.readyAfter]]));

function autoscaled(name: string, replicas: number) {
  const app = s.app(name, { replicas });
  return { ...app, metadata: { ...app.metadata, labels: { [RETAIN_REPLICAS]: 'true' } } };
}

test('a copy that runs more than its share stays until the loss, with its numbers, is approved', async () => {
  await s.hurry({ settleMs: 2000, blockerAfterMs: 2000 });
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

  const id = await drain(s, { stuckAfterMs: 0 });
  // The larger share changes nothing in a member that retains its own count.
  const losses = { scaled: ['FewerReady', 5, 1], sized: ['FewerReady', 4, 1], split: ['ReplacementNotReady', 4, 1] };
  const { gate, plan } = await s.when(
    id,
    'a gate for the three, with their replacements ready',
    ({ gate, receipt }) => receipt.moved.length > 0 && gate && isDeepStrictEqual(costs(gate.objects), losses),
  );

  expect(causes(plan.risks.slice(3))).toEqual(['sized OverrideLost']);
  expect(costs(plan.risks.slice(0, 3))).toEqual({
    scaled: ['FewerReady', 4, 1],
    sized: ['FewerReady', 3, 1],
    split: ['FewerReady', 4, expect.any(Number)],
  });
  expect([gate.name, await shortfalls()]).toEqual(['outage', []]);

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

test('an affinity group, a paused rollout, a broken workload and one scaled to zero in mid-move all pass a wave of one', async () => {
  await s.hurry({ settleMs: 1000 });
  const suite = ['api', 'cache', 'queue'];
  const group = suite.map((name) => {
    const app = s.app(name, { replicas: 1 });
    return { ...app, metadata: { ...app.metadata, labels: { suite: 'shop' } } };
  });
  const clusterAffinities = ['member1', 'member2'].map((name) => ({ affinityName: name, clusterNames: [name] }));
  const workloadAffinity = { affinity: { groupByLabelKey: 'suite' } };
  const [paused, broken] = [s.app('paused'), s.app('broken', { image: MISSING_IMAGE })];
  // With requests, zero replicas are scheduled to no cluster.
  const containers = [{ name: 'app', image: 'app', resources: { requests: { memory: '1Mi' } } }];
  const retired = s.app('retired', { podSpec: { containers } });
  await s.create(make.overridePolicy(retired, { clusterNames: ['member2'] }, { [IMAGE]: MISSING_IMAGE }));
  await Promise.all([
    s.propagate([paused, broken]),
    s.propagateMovable(retired),
    s.propagate(group, { placement: { ...make.divided(), clusterAffinities, workloadAffinity } }),
  ]);
  const shortfalls = await s.capacity({ paused: 2, api: 1, cache: 1, queue: 1 });
  await readyPods(s, s.member1, 'retired', 2);
  await s.patch(s.hub, paused, { spec: { ...(s.app('paused', { image: 'newer' }).spec as object), paused: true } });
  await eventually('the hub to call it unhealthy everywhere', async () =>
    (await s.binding(paused)).status.aggregatedStatus.every(
      ({ health, status }) => health === 'Unhealthy' && status.readyReplicas === 1 && !status.updatedReplicas,
    ),
  );

  const id = await drain(s, { wave: '1' });
  await eventually('the replacement that cannot start', () => s.has(s.member2, retired));
  await s.patch(s.hub, retired, { spec: { replicas: 0 } });
  const { state, gate, plan, receipt } = await s.when(
    id,
    'the end',
    ({ state, gate }) => gate || state === 'completed',
  );

  expect([state, causes(gate?.objects)]).toEqual(['completed', []]);
  expect(proofs([...receipt.moved, ...receipt.deleted])).toEqual({
    ...Object.fromEntries(suite.map((name) => [name, 'ReadyReplicas'])),
    paused: 'ReadyReplicas',
    broken: 'NothingRan',
    retired: 'NothingRan',
  });
  expect(causes(plan.risks.filter(({ object }) => suite.includes(object.name)))).toEqual(
    suite.map((name) => `${name} AffinityGroup`),
  );
  for (const app of group) expect(await sharesOf(s, app)).toEqual({ member2: 1 });
  // The Cluster keeps a drain's cordon.
  expect([await s.pods(s.member1), await shortfalls(), await s.marksOfUnmoor()]).toEqual([[], [], ['member1']]);
});

test("a custom resource goes by its Pods, counts or conditions, never by the hub's word, and the rest is asked about first", async () => {
  await s.hurry({ blockerAfterMs: 2000 });
  const [gadget, importJob] = await Promise.all([
    customKind(s, 'Gadget', 'example.com'),
    customKind(s, 'ImportJob', 'k8s.io'),
  ]);
  const counted = ['by-pods', 'by-counts', 'by-condition'].map(gadget);
  const [byPods, byCounts, byCondition] = counted;
  const asked = ['owner', 'mounter', 'vague', 'ended'].map(gadget);
  const [owner, mounter, vague, ended] = asked;
  const [settings, finished] = [gadget('settings'), importJob('finished')];
  await Promise.all([...counted, ...asked, settings, finished].map((it) => s.propagateMovable(it)));
  const volumes = [{ name: 'data', persistentVolumeClaim: { claimName: 'mounted' } }];
  await s.member1.api.create(claim(s.ns, 'mounted'));
  await Promise.all([
    own(s, s.member1, byPods, s.app('server')),
    own(s, s.member1, owner, make.configMap(s.ns, 'shard'), claim(s.ns, 'owned')),
    own(s, s.member1, mounter, s.app('store', { replicas: 1, podSpec: { volumes } })),
    readyPods(s, s.member1, 'server', 2),
    readyPods(s, s.member1, 'store', 1),
    ...[byPods, byCondition, owner, mounter].map((it) => say(s, s.member1, it, READY)),
    say(s, s.member1, byCounts, { instances: 4, readyInstances: 4 }),
    say(s, s.member1, vague, { state: 'Running' }),
    say(s, s.member1, ended, { phase: 'Succeeded' }),
    say(s, s.member1, finished, { conditions: [{ type: 'Complete', status: 'True' }] }),
  ]);
  const [gadgets, importJobs] = await Promise.all([settings, finished].map((it) => watchArrivals(s, s.member2, it)));

  const id = await drain(s, { wave: '100%' });
  await Promise.all([
    own(s, s.member2, byPods, s.app('server', { image: MISSING_IMAGE })),
    say(s, s.member2, byPods, READY),
    say(s, s.member2, byCounts, { instances: 4, readyInstances: 3 }),
    say(s, s.member2, byCondition, { conditions: [{ type: 'Ready', status: 'False' }] }),
  ]);
  const waits = ['0 of 2 Pods are ready', '3 of 4 replicas are ready', 'it is not Ready'];
  const { gate, receipt: soFar } = await s.when(
    id,
    'three blockers, and the two that cost nothing to go',
    ({ gate, blockers, receipt }) =>
      gate &&
      receipt.moved.length + receipt.deleted.length >= 2 &&
      waits.every((wait) => blockers.some(({ message }) => message === `on member2: ${wait}`)),
  );

  expect([gate.name, causes(gate.objects)]).toEqual([
    'outage',
    ['ended MayHaveRun', 'mounter DataLoss', 'owner DataLoss', 'vague ReadinessUnknown'],
  ]);
  const messageOn = (name: string) => gate.objects.find((it) => it.name === name).message;
  expect([messageOn('owner'), messageOn('mounter')]).toEqual([
    expect.stringMatching(/: owned$/),
    expect.stringMatching(/: mounted$/),
  ]);
  expect([proofs(soFar.moved), proofs(soFar.deleted)]).toEqual([{ settings: 'Applied' }, { finished: 'Finished' }]);
  expect((await s.binding(finished)).spec.suspension).toEqual({ scheduling: true });
  for (const object of counted) {
    const reports = (await s.binding(object)).status.aggregatedStatus;
    expect([reports.map(({ health }) => health), await s.has(s.member1, object)]).toEqual([
      ['Healthy', 'Healthy'],
      true,
    ]);
  }

  await s.patch(s.member2, s.app('server'), { spec: s.app('server').spec });
  await s.patch(s.member2, byCounts, { status: { readyInstances: 4 } }, 'status');
  await s.patch(s.member2, byCondition, { status: READY }, 'status');
  const { receipt } = await s.when(id, 'all three to move', ({ receipt }) => receipt.moved.length === 4);
  expect(proofs(receipt.moved)).toEqual({
    'by-pods': 'ReadyPods',
    'by-counts': 'ReadyReplicas',
    'by-condition': 'ReadyCondition',
    settings: 'Applied',
  });
  expect([gadgets(), importJobs()]).toEqual([['by-condition', 'by-counts', 'by-pods', 'settings'], []]);
  for (const object of [...asked, claim(s.ns, 'owned')])
    expect((await s.read(s.member1, object)).metadata.deletionTimestamp).toBeUndefined();
});

// A real hub cannot be made to keep its word.
(process.env.UNMOOR_TEST_HUB_KUBECONFIG ? test.skip : test).each([
  ['asked itself', undefined],
  ["known only by its agent's lease", { mode: 'Pull' as const, reportSecrets: false }],
])('a target that is %s, and dies after it reported ready, replaces nothing until it is back', async (_, joining) => {
  await s.hurry({ blockerAfterMs: 3000 });
  if (joining) await s.fleet.join(s.member2, joining);
  const web = s.app('web', { replicas: 3 });
  await s.propagateMovable(web);
  await reported(s, s.member1, web, ({ availableReplicas }) => availableReplicas === 3);
  const pods = await podUidsOf(s, s.member1, 'web');
  await s.fleet.setReadyDelay(s.member2, Infinity);

  const id = await drain(s);
  await eventually('the replacement', () => s.has(s.member2, web));
  await pause(s, id);
  // One that outlasts the pause could see member2 ready and alive, and be acted on after it.
  await eventually(
    'the last reconcile to end',
    async () => !(await s.temporal.workflow.getHandle(id).describe()).raw.pendingActivities?.length,
  );
  await s.fleet.setReadyDelay(s.member2, undefined);
  await reported(s, s.member2, web, ({ availableReplicas }) => availableReplicas === 3);
  await order(path.dirname(s.hub.kubeconfig), 'freezeStatus', 'member2');
  await s.fleet.kill(s.member2);
  await s.unmoor.unpause(id);

  const { receipt } = await blockedOnlyOn(s, id, ['web TargetUnconfirmed']);
  expect(receipt.moved).toEqual([]);
  expect(isTrue(await s.read(s.hub, CLUSTER, 'member2'), 'Ready')).toBe(true);
  expect(await podUidsOf(s, s.member1, 'web')).toEqual(pods);

  await s.fleet.revive(s.member2);
  const ended = await s.ended(id);
  expect([ended.state, proofs(ended.receipt.moved)]).toEqual(['completed', { web: 'ReadyReplicas' }]);
});
