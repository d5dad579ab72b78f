// What Karmada does to shares and copies when left to itself. These hold for the stand-ins and for upstream alike.
import * as make from '../../sandbox/manifests.js';
import { BINDING, CLUSTER, WORK } from '../../sandbox/stand-ins/karmada/kinds.js';
import { RETAIN_REPLICAS } from '../../sandbox/stand-ins/karmada/marks.js';
import { findCondition } from '../../sandbox/stand-ins/runtime/objects.js';
import { until } from '../../sandbox/until.js';
import type { TestCluster } from '../support/fleet-backend.js';
import { type Fleet, openFleet } from '../support/fleet.js';

const HOLD = { fromCluster: 'member1', producer: 'test', reason: 'Test', suppressDeletion: true };
const clusterAffinities = ['member1', 'member2'].map((name) => ({ affinityName: name, clusterNames: [name] }));
const MOVABLE = { ...make.divided(), clusterAffinities };

let fleet: Fleet;
let ns: string;

beforeAll(async () => {
  fleet = await openFleet();
});
afterAll(() => fleet?.stop());
beforeEach(async () => {
  await fleet.reset();
  ns = `t-${Math.random().toString(36).slice(2, 10)}`;
  await fleet.hub.api.create(make.namespace(ns));
});

const read = (cluster: TestCluster, object): Promise<any> => cluster.api.get({ ...object, ...object.metadata });
const patch = (cluster: TestCluster, object, body) => cluster.api.patch({ ...object, ...object.metadata }, body);
const bindingOf = ({ kind, metadata }) => ({
  ...BINDING,
  metadata: { namespace: ns, name: `${metadata.name}-${kind.toLowerCase()}` },
});
const editBinding = (object, spec) => patch(fleet.hub, bindingOf(object), { spec });
const editCluster = (name: string, body) => fleet.hub.api.patch({ ...CLUSTER, name }, body);
const sharesIn = ({ spec }) => Object.fromEntries((spec.clusters ?? []).map(({ name, replicas }) => [name, replicas]));
const labelled = (object, labels) => ({ ...object, metadata: { ...object.metadata, labels } });

function where(cluster: TestCluster, object, holds: (found) => unknown = () => true): Promise<any> {
  return until(`${object.metadata.name} in ${cluster.name}`, async () => {
    const found = await read(cluster, object);
    return !!found && !!holds(found) && found;
  });
}
const bindingWhere = (object, holds) => where(fleet.hub, bindingOf(object), holds);
const observed = (object) =>
  bindingWhere(object, (it) => it.status?.schedulerObservedGeneration === it.metadata.generation);
const leaves = (cluster: TestCluster, object) =>
  until(`${object.metadata.name} to leave ${cluster.name}`, async () => !(await read(cluster, object)));

async function propagate(objects: make.NewObject[], spec = {}) {
  const policy = make.propagationPolicy(ns, objects[0].metadata.name, objects, spec);
  for (const object of [policy, ...objects]) await fleet.hub.api.create(object);
  for (const object of objects)
    await bindingWhere(object, (it) => findCondition(it, 'FullyApplied')?.status === 'True');
}

test('a share is not what runs: an override replaces it, and a member that retains its replicas ignores it', async () => {
  const { hub, member1, member2 } = fleet;
  const overridden = make.deployment(ns, 'overridden');
  const retained = labelled(make.deployment(ns, 'retained'), { [RETAIN_REPLICAS]: 'true' });
  await propagate([overridden, retained]);

  await hub.api.create(make.overridePolicy(overridden, { clusterNames: ['member1'] }, { '/spec/replicas': 3 }));
  await where(member1, overridden, ({ spec }) => spec.replicas === 3);
  const works: any[] = await hub.api.list(WORK);
  const manifests = works.map(({ spec }) => spec.workload.manifests[0]);
  const sent = manifests.filter(({ metadata }) => metadata.namespace === ns && metadata.name === 'overridden');
  expect(sent.map(({ spec }) => spec.replicas)).toEqual([3, 1]);
  expect(sharesIn(await observed(overridden))).toEqual({ member1: 1, member2: 1 });

  await patch(member1, retained, { spec: { replicas: 2 } });
  await patch(hub, retained, { spec: { replicas: 8 } });
  await bindingWhere(retained, (it) => sharesIn(it).member1 === 4);
  await patch(hub, retained, { spec: { minReadySeconds: 1 } });
  const copies = [member1, member2].map((it) => where(it, retained, ({ spec }) => spec.minReadySeconds === 1));
  expect((await Promise.all(copies)).map(({ spec }) => spec.replicas)).toEqual([2, 1]);
});

test('Divided shares that add up are left alone, and the next change divides them from scratch', async () => {
  const { hub, member2 } = fleet;
  const [weighted, pooled] = [make.deployment(ns, 'weighted', { replicas: 4 }), make.deployment(ns, 'pooled')];
  for (const name of ['member1', 'member2']) await editCluster(name, { metadata: { labels: { 't-pool': 'a' } } });
  const clusterAffinity = { labelSelector: { matchLabels: { 't-pool': 'a' } } };
  await propagate([weighted], { placement: make.weighted({ member1: 3, member2: 1 }) });
  await propagate([pooled], { placement: { ...make.divided(), clusterAffinity } });

  await editCluster('member2', { metadata: { labels: { 't-pool': 'b' } } });
  await editBinding(weighted, { clusters: [{ name: 'member2', replicas: 4 }] });
  await editBinding(pooled, { conflictResolution: 'Overwrite' });
  expect(sharesIn(await observed(weighted))).toEqual({ member2: 4 });
  expect(sharesIn(await observed(pooled))).toEqual({ member1: 1, member2: 1 });

  await patch(hub, weighted, { spec: { replicas: 8 } });
  await patch(hub, pooled, { spec: { replicas: 3 } });
  expect(sharesIn(await bindingWhere(weighted, (it) => sharesIn(it).member1))).toEqual({ member1: 6, member2: 2 });
  await leaves(member2, pooled);
});

test("requiredBy keeps a copy on any binding, and another scheduler's name lasts until the owner's next edit", async () => {
  const { hub, member2 } = fleet;
  const [web, settings] = [make.deployment(ns, 'web', { configMap: 'settings' }), make.configMap(ns, 'settings')];
  await hub.api.create(settings);
  await propagate([web], { placement: make.divided('member1'), propagateDeps: true });
  const ownEntry = (object, share) => ({ ...bindingOf(object).metadata, clusters: [{ name: 'member2', ...share }] });
  const { requiredBy } = (await bindingWhere(settings, (it) => it.spec.requiredBy?.[0].clusters)).spec;

  await editBinding(settings, { requiredBy: [...requiredBy, ownEntry(settings, {})] });
  await editBinding(web, { requiredBy: [ownEntry(web, { replicas: 3 })], schedulerName: 'nobody' });
  await editBinding(web, { clusters: [{ name: 'member1', replicas: 1 }] });
  expect((await where(member2, web)).spec.replicas).toBe(3);
  await bindingWhere(settings, (it) => it.spec.requiredBy[0].clusters[0].replicas === 1);
  await where(member2, settings);
  const untended = await bindingWhere(web, (it) => it.status.aggregatedStatus[1]?.status?.readyReplicas === 3);
  expect([untended.spec.schedulerName, sharesIn(untended)]).toEqual(['nobody', { member1: 1 }]);

  await patch(hub, web, { spec: { replicas: 4 } });
  const tended = await bindingWhere(web, (it) => sharesIn(it).member1 === 4);
  expect([tended.spec.schedulerName, tended.spec.requiredBy.length]).toEqual(['default-scheduler', 1]);
  const dependency = await bindingWhere(settings, (it) => it.spec.requiredBy[0].clusters[0].replicas === 4);
  expect(dependency.spec.requiredBy[1]).toEqual(ownEntry(settings, {}));
});

test('zero replicas are placed nowhere if they request resources, and everywhere if not', async () => {
  const containers = [{ name: 'app', image: 'app', resources: { requests: { cpu: '1m' } } }];
  const requesting = make.deployment(ns, 'requesting', { podSpec: { containers } });
  const modest = make.deployment(ns, 'modest');
  await propagate([requesting, modest]);

  for (const it of [requesting, modest]) await patch(fleet.hub, it, { spec: { replicas: 0 } });

  await bindingWhere(requesting, (it) => !it.spec.clusters);
  expect(findCondition(await observed(requesting), 'Scheduled').status).toBe('True');
  await leaves(fleet.member1, requesting);
  await where(fleet.member1, modest, ({ spec }) => spec.replicas === 0);
  expect(Object.keys(sharesIn(await observed(modest))).sort()).toEqual(['member1', 'member2']);
});

test('a direct purge removes the old copy whatever the task suppresses, and a Divided Job cannot be divided anew', async () => {
  const { member1, member2 } = fleet;
  const [single, failover] = [make.deployment(ns, 'single'), { cluster: { purgeMode: 'Directly' } }];
  const template = { spec: { restartPolicy: 'Never', containers: [{ name: 'job', image: 'job' }] } };
  const spec = { parallelism: 2, completions: 4, template };
  const job = { apiVersion: 'batch/v1', kind: 'Job', metadata: { namespace: ns, name: 'batch' }, spec };
  await propagate([single], { placement: MOVABLE, failover });
  await propagate([job]);
  expect((await observed(single)).spec.failover).toEqual(failover);

  await editBinding(single, { clusters: null, gracefulEvictionTasks: [{ ...HOLD, purgeMode: 'Directly' }] });
  await where(member2, single);
  expect(await read(member1, single)).toBeUndefined();

  await editBinding(job, { clusters: [{ name: 'member2', replicas: 1 }], gracefulEvictionTasks: [HOLD] });
  const { status } = await bindingWhere(job, (it) => it.status.aggregatedStatus[1].appliedMessage);
  expect(status.aggregatedStatus[1]).toEqual({
    clusterName: 'member2',
    appliedMessage: expect.stringContaining('immutable'),
    health: 'Unknown',
  });
  expect((await read(member2, job)).spec.completions).toBe(2);
});

// Upstream needs its gate WorkloadAffinity, which its manifest turns on and its default flags do not.
(process.env.UNMOOR_TEST_HUB_KUBECONFIG ? test.skip : test)(
  'the first of an affinity group to be evicted fits nowhere, and is not tried again when the next one follows',
  async () => {
    const group = ['first', 'next'].map((name) => labelled(make.deployment(ns, name), { suite: 'a' }));
    const [first, next] = group;
    await propagate(group, { placement: { ...MOVABLE, workloadAffinity: { affinity: { groupByLabelKey: 'suite' } } } });
    const task = { ...HOLD, creationTimestamp: '2020-01-01T00:00:00Z' };
    const evict = (object) => editBinding(object, { clusters: null, gracefulEvictionTasks: [task] });

    await evict(first);
    await bindingWhere(first, (it) => findCondition(it, 'Scheduled').reason === 'NoClusterFit');
    await evict(next);
    await where(fleet.member2, next, ({ status }) => status.readyReplicas === 2);

    const { spec } = await read(fleet.hub, bindingOf(first));
    expect([spec.clusters, spec.workloadAffinityGroups]).toEqual([undefined, { affinityGroup: 'suite=a' }]);
    await editBinding(first, { gracefulEvictionTasks: [{ ...task, message: 'again' }] });
    await where(fleet.member2, first);
  },
);
