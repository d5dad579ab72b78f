import * as kinds from '../../kube/objects.js';
import * as make from '../../sandbox/manifests.js';
import { CLUSTER, MULTI_CLUSTER_SERVICE } from '../../sandbox/stand-ins/karmada/kinds.js';
import { MISSING_IMAGE } from '../../sandbox/stand-ins/kubelet.js';
import { blockedOnlyOn, causes, drain, readyPods, reported, sharesOf } from '../support/moves.js';
import { slowMetrics } from '../support/obstacles.js';
import { startReverter } from '../support/reverter.js';
import { CONFIG_MAP, eventually, names, NEVER_MS, Scenario } from '../support/scenario.js';
import { podsOf } from '../support/singleton.js';

const s = new Scenario();
const MEMBER1 = { ...CLUSTER, name: 'member1' };
const everywhere = { placement: make.duplicated() };
const held = async () =>
  (await s.bindings()).filter(({ spec }) => spec.gracefulEvictionTasks?.length).map(({ spec }) => spec.resource.name);
const budget = (name: string, spec: object = {}) => ({
  ...kinds.DISRUPTION_BUDGET,
  metadata: { namespace: s.ns, name },
  spec: { selector: { matchExpressions: [{ key: 'app', operator: 'In', values: name.split('-') }] }, ...spec },
});

test('a copy that cannot go yet stays with what it needs, whatever is approved, and holds up nothing else', async () => {
  await s.hurry({ blockerAfterMs: 2000 });
  const other = `${s.ns}-other`;
  const stuck = s.app('stuck', { configMap: 'followed' });
  await s.create(
    make.configMap(s.ns, 'followed'),
    make.namespace(other),
    make.configMap(other, 'settings'),
    make.overridePolicy(
      stuck,
      { clusterNames: ['member2'] },
      { '/spec/template/spec/containers/0/image': MISSING_IMAGE },
    ),
    budget('quorum', { minAvailable: 3 }),
    budget('one-two', { minAvailable: 4 }),
    budget('strict', { maxUnavailable: 0 }),
  );
  const [policy] = await Promise.all([
    s.propagate([s.app('paused')]),
    s.propagate(['one', 'two', 'strict', 'theirs'].map((name) => s.app(name))),
    s.propagate([s.app('quorum'), s.app('local'), make.configMap(s.ns, 'placed')], everywhere),
    s.propagateMovable(stuck, { propagateDeps: true }),
    s.propagate([make.deployment(other, 'free', { configMap: 'settings' })], { propagateDeps: true }),
  ]);
  await s.member1.api.create(budget('local', { minAvailable: 3 }));
  const shortfalls = await s.capacity({
    quorum: 4,
    local: 4,
    one: 2,
    two: 2,
    strict: 2,
    stuck: 2,
    paused: 2,
    theirs: 2,
  });
  await eventually('the hub to see them ready', async () =>
    (await s.bindings()).every(({ status }) => status.aggregatedStatus.every(({ health }) => health === 'Healthy')),
  );
  await s.patch(s.hub, policy, { spec: { suspension: { dispatchingOnClusters: { clusterNames: ['member2'] } } } });
  await eventually('the suspension', async () => (await s.binding(s.app('paused'))).spec.suspension);
  const task = { fromCluster: 'member1', producer: 'someone', reason: 'Theirs', suppressDeletion: true };
  const theirs = await s.binding(s.app('theirs'));
  await s.patch(s.hub, theirs, {
    spec: { clusters: [{ name: 'member2', replicas: 1 }], gracefulEvictionTasks: [task] },
  });

  const id = await drain(s, { approve: ['plan', 'outage'], wave: '100%' });
  const { blockers, receipt } = await blockedOnlyOn(
    s,
    id,
    [
      'local DisruptionBudget',
      'paused DispatchSuspended',
      'quorum DisruptionBudget',
      'stuck ReplacementNotReady',
      'theirs ForeignEviction',
    ],
    ({ receipt }) => receipt.moved.length === 5,
  );

  expect(blockers.filter(({ reason }) => reason === 'DisruptionBudget').map(({ message }) => message)).toEqual([
    `PodDisruptionBudget ${s.ns}/local in member1 needs 3 ready Pods, and 2 would be left`,
    `PodDisruptionBudget ${s.ns}/quorum needs 3 ready Pods, and 2 would be left`,
  ]);
  expect(names(receipt.moved)).toEqual([
    'ConfigMap/settings',
    ...['free', 'one', 'strict', 'two'].map((name) => `Deployment/${name}`),
  ]);
  expect((await s.binding(s.app('theirs'))).spec.gracefulEvictionTasks).toMatchObject([task]);
  expect([(await podsOf(s, s.member1, 'quorum')).length, (await podsOf(s, s.member1, 'local')).length]).toEqual([2, 2]);

  // Each blocker clears by itself once its cause has gone.
  await readyPods(s, s.member2, 'theirs', 2);
  await s.patch(s.hub, theirs, { spec: { gracefulEvictionTasks: null } });
  await s.patch(s.hub, policy, { spec: { suspension: null } });
  await s.patch(s.hub, budget('quorum'), { spec: { minAvailable: 2 } });
  await s.remove(s.member1, budget('local'));
  await blockedOnlyOn(
    s,
    id,
    ['stuck ReplacementNotReady'],
    ({ state, receipt }) => state === 'waiting' && receipt.moved.length >= 8,
  );

  const { code, json } = await s.cli('resume', id, '--timeout', '1s');
  expect([code, json.blockers]).toMatchObject([
    3,
    [{ message: 'on member2: 0 of 2 replicas are ready', remedy: expect.any(String) }],
  ]);
  for (const name of ['followed', 'placed']) expect(await s.has(s.member1, CONFIG_MAP, name)).toBe(true);
  expect(await podsOf(s, s.member1, 'stuck')).toHaveLength(2);
  // The budgets allowed the two that run everywhere to lose a copy.
  for (const name of ['local', 'quorum']) await readyPods(s, s.member1, name, 0);
  expect(await shortfalls()).toEqual(['local', 'quorum'].map((workload) => ({ workload, desired: 4, lowest: 2 })));
});

test('no more than a wave is in flight, and a stuck binding gives up its place', async () => {
  const stuckMs = 3000;
  await s.hurry({ stuckMs, blockerAfterMs: 1000 });
  const apps = ['a', 'b', 'c', 'd', 'e'];
  await s.propagate(apps.map((name) => s.app(name)));
  const shortfalls = await s.capacity(Object.fromEntries(apps.map((name) => [name, 2])));
  await s.fleet.setReadyDelay(s.member2, Infinity);

  const id = await drain(s, { wave: '2' });
  await s.when(id, 'the first wave to be blockers', ({ blockers }) =>
    ['a', 'b'].every((name) => blockers.some(({ object }) => object.name === name)),
  );
  await eventually('the next wave', async () => (await held()).length >= 4);
  expect(await held()).toEqual(['a', 'b', 'c', 'd']);
  const [a, b, c, d] = (await s.bindings()).map(({ spec }) =>
    Date.parse(spec.gracefulEvictionTasks?.[0].creationTimestamp),
  );
  expect(Math.min(c, d) - Math.min(a, b)).toBeGreaterThanOrEqual(stuckMs);
  expect(Math.max(c, d) - Math.max(a, b)).toBeGreaterThanOrEqual(stuckMs);
  await s.fleet.setReadyDelay(s.member2, undefined);

  const { receipt, blockers } = await s.ended(id);
  expect([receipt.moved.length, blockers]).toEqual([5, []]);
  expect(await shortfalls()).toEqual([]);
});

test('what has nowhere to go, or would be interrupted, is left alone until the outage gate is approved', async () => {
  const pinned = { placement: make.divided('member1') };
  const [widened] = await Promise.all([
    s.propagate([s.app('widened')], pinned),
    s.propagate([s.app('pinned')], pinned),
    s.propagate([s.app('free'), s.app('suspended')]),
    s.propagateMovable(s.job('running')),
  ]);
  await s.patch(s.hub, await s.binding(s.app('suspended')), { spec: { suspension: { scheduling: true } } });
  const shortfalls = await s.capacity({ free: 2, pinned: 2, suspended: 2, widened: 2 });

  const { code, json, stderr } = await s.cli('unjoin', 'member1', '--yes', '--require-approval', 'final');

  expect([code, json.state, json.gate.name]).toEqual([3, 'waiting', 'outage']);
  expect(stderr).toContain(`unmoor approve ${json.id} --digest ${json.gate.digest}`);
  expect(json.gate.objects.map(({ name, reason }) => `${name} ${reason}`)).toEqual([
    'running JobRunning',
    'pinned NoPlacement',
    'widened NoPlacement',
    'suspended SchedulingSuspended',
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

test("a Divided Job, and a service whose providers leave out its Pods' next cluster, are named and asked about", async () => {
  await s.hurry({ blockerAfterMs: 1000 });
  const job = s.job('render');
  await s.propagate([{ ...job, spec: { ...(job.spec as object), parallelism: 2, completions: 6 } }]);
  const ports = [{ port: 80 }];
  for (const [name, providers] of Object.entries({ narrow: ['member1'], wide: ['member1', 'member2'] })) {
    const metadata = { namespace: s.ns, name };
    const service = { apiVersion: 'v1', kind: 'Service', metadata, spec: { selector: { app: name }, ports } };
    await Promise.all([s.propagateMovable(s.app(name)), s.propagate([service], everywhere)]);
    const spec = { types: ['CrossCluster'], ports, providerClusters: providers.map((name) => ({ name })) };
    await s.create({ ...MULTI_CLUSTER_SERVICE, metadata, spec });
  }
  const shortfalls = await s.capacity({ narrow: 2, render: 2 });
  const expected = ['narrow ServiceProvider', 'render DividedJob', 'render JobRunning'];

  const { gate, plan } = await s.atGate(await drain(s), 'outage');

  expect([causes(plan.risks), causes(gate.objects)]).toEqual([expected, expected]);
  expect([await sharesOf(s, job), await s.has(s.member1, s.app('narrow'))]).toEqual([{ member1: 1, member2: 1 }, true]);
  expect(await shortfalls()).toEqual([]);
});

test('a reverted cordon stops the eviction until its reverter is stopped, and a cluster that comes back is listed', async () => {
  // The second wait is long enough to stop the reverter in. The repeated command cuts it short.
  await s.hurry({ retryRevertedMs: [2000, 30_000], probationMs: NEVER_MS });
  await s.propagate([s.app('web')]);
  const shortfalls = await s.capacity({ web: 2 });
  const labels = {
    'kustomize.toolkit.fluxcd.io/name': 'fleet',
    'kustomize.toolkit.fluxcd.io/namespace': 'flux-system',
  };
  await s.hub.api.patch(MEMBER1, { metadata: { labels } });
  const metrics = await slowMetrics(s, 'up 1\n');
  const declared = [{ key: 'test.unmoor.io/declared', effect: 'PreferNoSchedule' }];
  await s.fleet.setReadyDelay(s.member2, Infinity);
  const id = await s.unjoin({ metricsUrls: [metrics.url] });
  await eventually('the replacement to start', async () => (await s.pods(s.member2)).length === 2);

  const reverter = startReverter(s, MEMBER1, 'kustomize-controller', ({ taints = [] }) =>
    taints.some(({ key }) => key === 'unmoor.io/leaving') ? { taints: declared } : undefined,
  );
  const blocked = await s.blockedOn(id, 'Reverted');
  await s.fleet.setReadyDelay(s.member2, undefined);
  await eventually('the cordon to be tried again', () => reverter.reverts >= 2);
  await reported(s, s.member2, s.app('web'), ({ availableReplicas }) => availableReplicas === 2);

  expect(blocked.plan.risks.filter(({ reason }) => reason === 'OtherWriter')).toMatchObject([
    {
      object: { name: 'member1' },
      message: expect.stringMatching(/^Flux Kustomization flux-system\/fleet manages it.*flux suspend/),
    },
  ]);
  expect(blocked.blockers).toMatchObject([
    {
      message: 'the cordon was reverted by the field manager kustomize-controller',
      remedy: expect.stringContaining('flux suspend kustomization'),
    },
  ]);
  expect((await s.pods(s.member1)).length).toBe(1);
  await reverter.stop();
  expect(reverter.reverts).toBe(2);
  await s.hurry({ probationMs: 2000 });

  const rerun = s.cli('unjoin', 'member1', '--yes', '--strict', '--metrics-url', metrics.url);
  await eventually('the last step', () => metrics.scrapes > 0);
  await s.fleet.join(s.member1);
  metrics.open();
  const { code, json, stderr } = await rerun;

  expect([code, json.state, json.blockers, names(json.receipt.moved)]).toEqual([
    4,
    'completed',
    [],
    ['Deployment/web'],
  ]);
  expect(json.receipt.recreated).toEqual([{ ...MEMBER1, uid: (await s.cluster()).metadata.uid }]);
  expect(stderr).toContain('Cluster member1 has been made again');
  expect(await shortfalls()).toEqual([]);
});
