import * as kinds from '../../kube/objects.js';
import { TIMINGS } from '../../model/timings.js';
import * as make from '../../sandbox/manifests.js';
import { CLUSTER } from '../../sandbox/stand-ins/karmada/kinds.js';
import { starveMember2 } from '../support/obstacles.js';
import { CONFIG_MAP, eventually, names, Scenario } from '../support/scenario.js';

const s = new Scenario();
const held = async () =>
  (await s.bindings()).filter(({ spec }) => spec.gracefulEvictionTasks?.length).map(({ spec }) => spec.resource.name);

test('a replacement that never becomes ready keeps its old copy and what it needs, and holds up nothing else', async () => {
  const other = `${s.ns}-other`;
  const stuck = s.app('stuck', { configMap: 'followed' });
  await s.create(make.configMap(s.ns, 'followed'), make.namespace(other), make.configMap(other, 'settings'));
  await s.propagate([stuck], { propagateDeps: true });
  await s.propagate([make.configMap(s.ns, 'placed')], { placement: make.duplicated() });
  await s.propagate([make.deployment(other, 'free', { configMap: 'settings' })], { propagateDeps: true });
  const shortfalls = await s.capacity({ stuck: 2 });
  await starveMember2(s);

  const id = await s.empty({ approve: ['plan', 'outage'] });
  const teardown = await s.when(
    id,
    'only the stuck one left',
    ({ state, blockers, receipt }) => state === 'waiting' && blockers.length === 1 && receipt.moved.length === 2,
  );

  expect(teardown.blockers).toMatchObject([
    {
      object: { name: 'stuck' },
      reason: 'ReplacementNotReady',
      message: 'on member2: 1 of 2 replicas are ready',
      remedy: expect.any(String),
    },
  ]);
  expect(names(teardown.receipt.moved)).toEqual(['ConfigMap/settings', 'Deployment/free']);
  for (const name of ['followed', 'placed']) expect(await s.has(s.member1, CONFIG_MAP, name)).toBe(true);
  expect(await s.pods(s.member1)).toHaveLength(1);
  expect(await shortfalls()).toEqual([]);

  const { code, json } = await s.cli('resume', id, '--timeout', '1s');
  expect([code, json.blockers.length]).toEqual([3, 1]);
});

test('no more than a wave is in flight, and a stuck binding gives up its place', async () => {
  const apps = ['a', 'b', 'c', 'd', 'e'];
  await s.propagate(apps.map((name) => s.app(name)));
  const shortfalls = await s.capacity(Object.fromEntries(apps.map((name) => [name, 2])));
  await s.fleet.setReadyDelay(s.member2, Infinity);

  const id = await s.empty({ wave: '2' });
  await s.when(id, 'the first wave to be blockers', ({ blockers }) =>
    ['a', 'b'].every((name) => blockers.some(({ object }) => object.name === name)),
  );
  await eventually('the next wave', async () => (await held()).length >= 4);
  expect(await held()).toEqual(['a', 'b', 'c', 'd']);
  const [a, b, c, d] = (await s.bindings()).map(({ spec }) =>
    Date.parse(spec.gracefulEvictionTasks?.[0].creationTimestamp),
  );
  expect(Math.min(c, d) - Math.min(a, b)).toBeGreaterThanOrEqual(TIMINGS.stuckMs);
  expect(Math.max(c, d) - Math.max(a, b)).toBeGreaterThanOrEqual(TIMINGS.stuckMs);
  await s.fleet.setReadyDelay(s.member2, undefined);

  const { receipt, blockers } = await s.atGate(id, 'final');
  expect([receipt.moved.length, blockers]).toEqual([5, []]);
  expect(await shortfalls()).toEqual([]);
});

test('what has nowhere to go, or would be interrupted, is left alone until the outage gate is approved', async () => {
  const pinned = { placement: make.divided('member1') };
  const widened = await s.propagate([s.app('widened')], pinned);
  await s.propagate([s.app('pinned')], pinned);
  await s.propagate([s.app('free'), s.app('suspended')]);
  await s.propagateMovable(s.job('running'));
  await s.patch(s.hub, await s.binding(s.app('suspended')), { spec: { suspension: { scheduling: true } } });
  const shortfalls = await s.capacity({ free: 2, pinned: 2, suspended: 2, widened: 2 });

  const { code, json, stderr } = await s.cli('unjoin', 'member1', '--yes', '--require-approval', 'final');

  expect([code, json.state, json.gate.name]).toEqual([3, 'waiting', 'outage']);
  expect(stderr).toContain(`unmoor approve ${json.id} --digest ${json.gate.digest}`);
  expect(json.gate.objects.map(({ name, reason }) => `${name} ${reason}`)).toEqual([
    'pinned NoPlacement',
    'suspended SchedulingSuspended',
    'widened NoPlacement',
    'running JobRunning',
  ]);
  expect(names((await s.movedByGate(json, ['Deployment/free'])).receipt.moved)).toEqual(['Deployment/free']);
  expect(await held()).toEqual([]);
  expect(await s.has(s.member2, s.job('running'))).toBe(false);

  const clusterAffinities = ['member1', 'member2'].map((name) => ({ affinityName: name, clusterNames: [name] }));
  await s.patch(s.hub, widened, { spec: { placement: { clusterAffinity: null, clusterAffinities } } });
  await s.when(json.id, 'the widened one to move', ({ receipt }) => receipt.moved.length === 2);
  // Less damage than was shown, so the digest that was shown still holds.
  await s.unmoor.approve(json.id, { digest: json.gate.digest });

  const { receipt } = await s.atGate(json.id, 'final');
  expect(names(receipt.moved)).toEqual(['Deployment/free', 'Deployment/widened', 'Job/running']);
  expect(names(receipt.deleted)).toEqual(['Deployment/pinned', 'Deployment/suspended']);
  expect(names(receipt.approvals[1].objects)).toEqual(['Deployment/pinned', 'Deployment/suspended', 'Job/running']);
  expect((await shortfalls()).map(({ workload }) => workload)).toEqual(['pinned', 'suspended']);
});

test('a disruption budget holds a copy, whatever is approved, until it is relaxed', async () => {
  const budget = (name: string, spec: object) => ({
    ...kinds.DISRUPTION_BUDGET,
    metadata: { namespace: s.ns, name },
    spec: { selector: { matchExpressions: [{ key: 'app', operator: 'In', values: name.split('-') }] }, ...spec },
  });
  await s.propagate([s.app('quorum'), s.app('local')], { placement: make.duplicated() });
  await s.propagate([s.app('one'), s.app('two'), s.app('strict')]);
  await s.create(
    budget('quorum', { minAvailable: 3 }),
    budget('one-two', { minAvailable: 4 }),
    budget('strict', { maxUnavailable: 0 }),
  );
  await s.member1.api.create(budget('local', { minAvailable: 3 }));
  const shortfalls = await s.capacity({ quorum: 4, local: 4, one: 2, two: 2, strict: 2 });
  await eventually('the hub to see them ready', async () =>
    (await s.bindings()).every(({ status }) => status.aggregatedStatus.every(({ health }) => health === 'Healthy')),
  );

  const id = await s.empty({ approve: ['plan', 'outage'] });
  const { blockers } = await s.when(
    id,
    'the others to move',
    ({ state, receipt }) => state === 'waiting' && receipt.moved.length === 3,
  );

  expect(blockers.map(({ message }) => message)).toEqual([
    `PodDisruptionBudget ${s.ns}/local in member1 needs 3 ready Pods, and 2 would be left`,
    `PodDisruptionBudget ${s.ns}/quorum needs 3 ready Pods, and 2 would be left`,
  ]);
  expect(await shortfalls()).toEqual([]);
  await s.patch(s.hub, budget('quorum', {}), { spec: { minAvailable: 2 } });
  await s.remove(s.member1, budget('local', {}));
  expect((await s.atGate(id, 'final')).receipt.moved).toHaveLength(5);
});

test("suspended dispatch and another's eviction are blockers that clear by themselves", async () => {
  const policy = await s.propagate([s.app('paused')]);
  await s.propagate([s.app('theirs')]);
  const shortfalls = await s.capacity({ paused: 2, theirs: 2 });
  await s.patch(s.hub, policy, { spec: { suspension: { dispatchingOnClusters: { clusterNames: ['member2'] } } } });
  await eventually('the suspension', async () => (await s.binding(s.app('paused'))).spec.suspension);
  const task = { fromCluster: 'member1', producer: 'someone', reason: 'Theirs', suppressDeletion: true };
  const theirs = await s.binding(s.app('theirs'));
  await s.patch(s.hub, theirs, {
    spec: { clusters: [{ name: 'member2', replicas: 1 }], gracefulEvictionTasks: [task] },
  });

  const id = await s.empty();
  await s.blockedOn(id, 'DispatchSuspended');
  const { blockers } = await s.blockedOn(id, 'ForeignEviction');

  expect(blockers.map(({ reason }) => reason)).toEqual(['DispatchSuspended', 'ForeignEviction']);
  expect((await s.binding(s.app('theirs'))).spec.gracefulEvictionTasks).toMatchObject([task]);
  await s.patch(s.hub, policy, { spec: { suspension: null } });
  await s.patch(s.hub, theirs, { spec: { gracefulEvictionTasks: null } });
  await s.atGate(id, 'final');
  expect(await shortfalls()).toEqual([]);
});

test('a copy on a dead cluster is no replacement, though the hub still calls it healthy', async () => {
  await s.propagate([s.app('web')], { placement: make.duplicated() });
  await s.capacity({ web: 4 });
  const member2 = await s.read(s.hub, CLUSTER, 'member2');
  const isReady = async () =>
    (await s.read(s.hub, member2)).status.conditions.find(({ type }) => type === 'Ready').status === 'True';
  await eventually('both to report', async () =>
    (await s.binding(s.app('web'))).status.aggregatedStatus.every(({ health }) => health === 'Healthy'),
  );
  // The hub's own server, which does not know the member's token.
  await s.patch(s.hub, member2, { spec: { apiEndpoint: `${s.hub.api.transport.server}/dead` } });
  s.afterTest(async () => {
    await s.patch(s.hub, member2, { spec: { apiEndpoint: member2.spec.apiEndpoint } });
    await eventually('member2 to be back', isReady);
  });
  await eventually('member2 to count as dead', async () => !(await isReady()));

  const { gate } = await s.atGate(await s.empty(), 'outage');

  expect(gate.objects).toMatchObject([{ name: 'web', reason: 'NoPlacement' }]);
  expect(await s.pods(s.member1)).toHaveLength(2);
});
