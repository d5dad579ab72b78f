// What Karmada does when left to itself. These run without unmoor, and hold for the stand-ins and for upstream alike.
import { setTimeout as sleep } from 'node:timers/promises';
import {
  CLUSTER_ROLE,
  CLUSTER_ROLE_BINDING,
  DEPLOYMENT,
  NAMESPACE,
  POD,
  SECRET,
  SERVICE_ACCOUNT,
} from '../../kube/objects.js';
import { watchCapacity } from '../../sandbox/capacity.js';
import * as make from '../../sandbox/manifests.js';
import { BINDING, CLUSTER, CLUSTER_BINDING, CRD, POLICY, WORK } from '../../sandbox/stand-ins/karmada/kinds.js';
import { until } from '../../sandbox/until.js';
import type { TestCluster } from '../support/fleet-backend.js';
import { type Fleet, openFleet } from '../support/fleet.js';

const CONFIG_MAP = { apiVersion: 'v1', kind: 'ConfigMap' };
const JOB = { apiVersion: 'batch/v1', kind: 'Job' };
const MEMBER1 = { ...CLUSTER, name: 'member1' };
const HOLD = { fromCluster: 'member1', producer: 'test', reason: 'Test', suppressDeletion: true };

let fleet: Fleet;
let ns: string;

beforeAll(async () => {
  fleet = await openFleet();
});
afterAll(() => fleet?.stop());
beforeEach(async () => {
  await fleet.reset();
  ns = `t-${Math.random().toString(36).slice(2, 10)}`;
});

const read = (cluster: TestCluster, kind, name: string): Promise<any> =>
  cluster.api.get({ ...kind, namespace: ns, name });
const eventually = <T>(what: string, check: () => Promise<T | false | undefined>) => until(what, check);
const appears = (cluster: TestCluster, kind, name: string) =>
  eventually(`${name} in ${cluster.name}`, () => read(cluster, kind, name));
const leaves = (cluster: TestCluster, kind, name: string) =>
  eventually(`${name} to leave ${cluster.name}`, async () => !(await read(cluster, kind, name)));
const condition = (object, type: string) => object.status?.conditions?.find((it) => it.type === type);
const targets = (binding) => (binding.spec.clusters ?? []).map(({ name }) => name).sort();
const cordon = () =>
  fleet.hub.api.patch(MEMBER1, { spec: { taints: [{ key: 'test.unmoor.io/cordon', effect: 'NoSchedule' }] } });
const remove = (cluster: TestCluster, object) =>
  cluster.api.delete({ ...object, ...object.metadata }, { uid: object.metadata.uid });
const patchBinding = (name: string, spec: object) => fleet.hub.api.patch({ ...BINDING, namespace: ns, name }, { spec });

function bindingWhere(name: string, holds: (binding) => unknown, kind = BINDING): Promise<any> {
  return eventually(`binding ${name}`, async () => {
    const binding = await read(fleet.hub, kind, name);
    return !!binding && !!holds(binding) && binding;
  });
}

function workWhere(name: string, holds: (work) => unknown = () => true): Promise<any> {
  return eventually(`the Work for ${name}`, async () => {
    const works: any[] = await fleet.hub.api.list(WORK, { namespace: 'karmada-es-member1' });
    return works.find((work) => work.spec.workload.manifests[0].metadata.name === name && holds(work));
  });
}

async function createOnHub(...objects: make.NewObject[]) {
  for (const object of [make.namespace(ns), ...objects]) await fleet.hub.api.create(object);
}

async function evict(name: string) {
  const binding = await bindingWhere(name, (it) => condition(it, 'FullyApplied')?.status === 'True');
  const clusters = binding.spec.clusters.filter((target) => target.name !== 'member1');
  await patchBinding(name, { clusters, gracefulEvictionTasks: [HOLD] });
}

test('deleting a Cluster costs capacity, destroys unmanaged objects, reruns a finished Job and leaks metrics', async () => {
  const { hub, member1, member2 } = fleet;
  const pod = { restartPolicy: 'Never', containers: [{ name: 'app', image: 'app' }] };
  const job = { ...JOB, metadata: { namespace: ns, name: 'once' }, spec: { template: { spec: pod } } };
  const clusterAffinities = ['member1', 'member2'].map((name) => ({ affinityName: name, clusterNames: [name] }));
  await createOnHub(
    make.deployment(ns, 'web'),
    make.deployment(ns, 'elsewhere'),
    job,
    make.propagationPolicy(ns, 'web', [{ ...DEPLOYMENT, name: 'web' }]),
    make.propagationPolicy(ns, 'elsewhere', [{ ...DEPLOYMENT, name: 'elsewhere' }], {
      placement: make.divided('member2'),
    }),
    make.propagationPolicy(ns, 'once', [job], { placement: { ...make.divided(), clusterAffinities } }),
  );
  const capacity = await watchCapacity([member1.api, member2.api], ns, { web: 2, elsewhere: 2, once: 0 });
  await member1.api.create(make.configMap(ns, 'local'));
  await eventually('the Job to run', async () => capacity.ready('once') === 1);
  const [jobPod] = await member1.api.list(POD, { namespace: ns, labelSelector: 'job-name=once' });
  await member1.api.patch(
    { ...POD, namespace: ns, name: jobPod.metadata.name },
    { status: { phase: 'Succeeded' } },
    'status',
  );
  await bindingWhere('once-job', (it) => condition(it.status?.aggregatedStatus?.[0] ?? {}, 'Complete'));
  await fleet.setReadyDelay(member2, Infinity);

  await remove(hub, await read(hub, CLUSTER, 'member1'));
  await leaves(hub, CLUSTER, 'member1');
  await leaves(member1, CONFIG_MAP, 'local');

  expect(await capacity.stop()).toEqual([{ workload: 'web', desired: 2, lowest: 1 }]);
  expect((await appears(member2, JOB, 'once')).status.succeeded).toBeUndefined();
  if (!fleet.metricsUrl) return;
  const metrics = await (await fetch(fleet.metricsUrl)).text();
  expect(metrics).toMatch(/^delete_resource_from_cluster\{.*member_cluster="member1"/m);
});

test('a held copy keeps capacity and gets no updates, but its dependency leaves unless it is held too', async () => {
  const { hub, member1, member2 } = fleet;
  await createOnHub(
    ...['loose', 'held'].flatMap((name) => [make.configMap(ns, name), make.deployment(ns, name, { configMap: name })]),
    make.propagationPolicy(ns, 'all', [DEPLOYMENT], { propagateDeps: true }),
  );
  const capacity = await watchCapacity([member1.api, member2.api], ns, { loose: 2, held: 2 });
  await Promise.all(['loose', 'held'].map((name) => appears(member1, CONFIG_MAP, name)));
  await cordon();
  await patchBinding('held-configmap', { gracefulEvictionTasks: [HOLD] });
  await evict('held-deployment');
  await evict('loose-deployment');

  await leaves(member1, CONFIG_MAP, 'loose');
  await hub.api.patch({ ...CONFIG_MAP, namespace: ns, name: 'held' }, { data: { key: 'new' } });
  await eventually('the update', async () => (await read(member2, CONFIG_MAP, 'held')).data.key === 'new');
  expect((await read(member1, CONFIG_MAP, 'held')).data.key).toBe('value');

  const moved = await bindingWhere(
    'loose-deployment',
    (it) => it.status.aggregatedStatus[1]?.status?.readyReplicas === 2,
  );
  expect(moved.spec.clusters).toEqual([{ name: 'member2', replicas: 2 }]);
  expect(moved.status.aggregatedStatus[0]).toEqual({
    clusterName: 'member1',
    applied: true,
    health: 'Healthy',
    status: {
      replicas: 1,
      readyReplicas: 1,
      availableReplicas: 1,
      updatedReplicas: 1,
      generation: 1,
      observedGeneration: 1,
      resourceTemplateGeneration: 2,
    },
  });
  await patchBinding('loose-deployment', {
    gracefulEvictionTasks: [{ ...moved.spec.gracefulEvictionTasks[0], suppressDeletion: false }],
  });
  await leaves(member1, DEPLOYMENT, 'loose');
  expect(await capacity.stop()).toEqual([]);
});

test('a Duplicated binding that tolerates the cordon returns once its task is gone', async () => {
  const tolerant = { ...make.duplicated(), clusterTolerations: [{ operator: 'Exists' }] };
  await createOnHub(
    ...['tolerant', 'plain'].map((name) => make.deployment(ns, name)),
    make.propagationPolicy(ns, 'tolerant', [{ ...DEPLOYMENT, name: 'tolerant' }], { placement: tolerant }),
    make.propagationPolicy(ns, 'plain', [{ ...DEPLOYMENT, name: 'plain' }], { placement: make.duplicated() }),
  );
  await Promise.all(['tolerant', 'plain'].map((name) => appears(fleet.member1, DEPLOYMENT, name)));
  await cordon();
  const scheduled = (name: string) =>
    bindingWhere(name, (it) => it.status.schedulerObservedGeneration === it.metadata.generation);

  for (const [name, expected] of [
    ['tolerant-deployment', ['member1', 'member2']],
    ['plain-deployment', ['member2']],
  ] as const) {
    await evict(name);
    await bindingWhere(name, (it) => it.spec.gracefulEvictionTasks[0].creationTimestamp);
    expect(targets(await scheduled(name))).toEqual(['member2']);
    await patchBinding(name, { gracefulEvictionTasks: null });
    expect(targets(await scheduled(name))).toEqual(expected);
  }
});

test('no replacement comes for a binding that is pinned, suspended or without a policy', async () => {
  const names = ['pinned', 'suspended', 'unclaimed'];
  const placementOf = (name: string) => (name === 'pinned' ? make.divided('member1') : make.divided());
  await createOnHub(
    ...names.flatMap((name) => [
      make.deployment(ns, name),
      make.propagationPolicy(ns, name, [{ ...DEPLOYMENT, name }], { placement: placementOf(name) }),
    ]),
  );
  await Promise.all(names.map((name) => appears(fleet.member1, DEPLOYMENT, name)));
  for (const name of names) await bindingWhere(`${name}-deployment`, (it) => condition(it, 'Scheduled'));
  await cordon();
  await patchBinding('suspended-deployment', { suspension: { scheduling: true } });
  await remove(fleet.hub, await read(fleet.hub, POLICY, 'unclaimed'));
  await bindingWhere('unclaimed-deployment', (it) => !it.metadata.labels['propagationpolicy.karmada.io/permanent-id']);
  for (const name of names.toReversed()) await evict(`${name}-deployment`);

  const pinned = await bindingWhere('pinned-deployment', (it) => condition(it, 'Scheduled')?.status === 'False');
  expect(condition(pinned, 'Scheduled').reason).toBe('NoClusterFit');
  expect(targets(pinned)).toEqual([]);
  expect(pinned.status.schedulerObservedGeneration).toBeLessThan(pinned.metadata.generation);
  for (const name of ['suspended', 'unclaimed']) {
    const binding = await read(fleet.hub, BINDING, `${name}-deployment`);
    expect(binding.spec.clusters).toEqual([{ name: 'member2', replicas: 1 }]);
    expect(condition(binding, 'Scheduled').status).toBe('True');
  }
});

test('preserving a Work strips the marks from a managed copy, and hangs on an unmanaged one', async () => {
  const { hub, member1 } = fleet;
  const foreign = `${ns}-foreign`;
  await member1.api.create(make.namespace(foreign));
  await createOnHub(make.namespace(foreign));
  const refused = await workWhere(foreign, (it) => condition(it, 'Applied'));
  expect(condition(refused, 'Applied')).toMatchObject({
    status: 'False',
    message: expect.stringContaining('Karmada will not manage this resource'),
  });
  const applied = await workWhere(ns, (it) => condition(it, 'Applied')?.status === 'True');
  const reference = (work) => ({ ...WORK, namespace: work.metadata.namespace, name: work.metadata.name });
  const preserve = (work, flag: boolean) =>
    hub.api.patch(reference(work), { spec: { preserveResourcesOnDeletion: flag } });

  await preserve(applied, true);
  await hub.api.patch({ ...NAMESPACE, name: ns }, { metadata: { labels: { touched: 'yes' } } });
  await workWhere(ns, (it) => !it.spec.preserveResourcesOnDeletion);
  await eventually('the label', async () => (await read(member1, NAMESPACE, ns)).metadata.labels.touched);

  for (const work of [refused, applied]) await remove(hub, await preserve(work, true));
  await eventually('the Work to go', async () => !(await hub.api.get(reference(applied))));
  const kept = await read(member1, NAMESPACE, ns);
  expect(kept.metadata.annotations).toEqual({});
  expect([kept.metadata.labels, kept.status.phase]).toEqual([
    { 'kubernetes.io/metadata.name': ns, touched: 'yes' },
    'Active',
  ]);

  await sleep(1500);
  expect((await hub.api.get(reference(refused)))?.metadata.finalizers).toEqual(['karmada.io/execution-controller']);
  await preserve(refused, false);
  await eventually('the Work to go', async () => !(await hub.api.get(reference(refused))));
  expect((await read(member1, NAMESPACE, foreign)).status.phase).toBe('Active');
});

test('a Pull member without reported secrets runs Works, and reset undoes a half-finished removal', async () => {
  const { hub, member1 } = fleet;
  await fleet.join(member1, { mode: 'Pull', reportSecrets: false });
  expect((await read(hub, CLUSTER, 'member1')).spec.secretRef).toBeUndefined();
  const role = {
    ...CLUSTER_ROLE,
    metadata: { name: ns, labels: { 'resourcetemplate.karmada.io/deletion-protected': 'Always' } },
  };
  await createOnHub(role, make.clusterPropagationPolicy(ns, [role], { placement: make.duplicated() }));
  await bindingWhere(
    `${ns}-clusterrole`,
    (it) => it.status?.aggregatedStatus?.[0]?.health === 'Healthy' && targets(it).length === 2,
    CLUSTER_BINDING,
  );
  await expect(remove(hub, await read(hub, CLUSTER_ROLE, ns))).rejects.toThrow('This resource is protected');
  await member1.api.patch({ ...CLUSTER_ROLE, name: ns }, { metadata: { finalizers: ['test.unmoor.io/hold'] } });
  await remove(
    hub,
    await hub.api.patch(MEMBER1, { metadata: { finalizers: ['karmada.io/cluster-controller', 'unmoor.io/teardown'] } }),
  );

  await fleet.reset();

  const cluster = await read(hub, CLUSTER, 'member1');
  expect([cluster.spec.syncMode, cluster.metadata.finalizers]).toEqual(['Push', ['karmada.io/cluster-controller']]);
  expect(await Promise.all([hub, member1, fleet.member2].map((it) => read(it, CLUSTER_ROLE, ns)))).toEqual([
    undefined,
    undefined,
    undefined,
  ]);
  const works = await hub.api.list(WORK);
  expect(works.filter(({ metadata }) => metadata.name.startsWith('t-'))).toEqual([]);
});

test('every kind that a policy selects reaches the member, and reports its own health and status', async () => {
  const { hub, member1 } = fleet;
  const group = `${ns}.example.com`;
  const schema = { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } };
  const versions = [{ name: 'v1', served: true, storage: true, schema, subresources: { status: {} } }];
  const names = { kind: 'Widget', plural: 'widgets' };
  const crd = { ...CRD, metadata: { name: `widgets.${group}` }, spec: { group, names, scope: 'Namespaced', versions } };
  const pods = (app: string, spec = {}) => ({
    selector: { matchLabels: { app } },
    template: { metadata: { labels: { app } }, spec: { containers: [{ name: 'app', image: 'app' }], ...spec } },
  });
  const object = (apiVersion: string, kind: string, spec?: object) => ({
    apiVersion,
    kind,
    metadata: { namespace: ns, name: 'it' },
    spec,
  });
  const widget = object(`${group}/v1`, 'Widget', { size: 1 });
  const volumes = [
    { name: 'a', secret: { secretName: 'it' } },
    { name: 'b', persistentVolumeClaim: { claimName: 'it' } },
  ];
  const selected = [
    object('apps/v1', 'StatefulSet', { replicas: 1, ...pods('db', { serviceAccountName: 'it', volumes }) }),
    object('apps/v1', 'DaemonSet', pods('daemon')),
    object('batch/v1', 'CronJob', {
      schedule: '0 0 1 1 *',
      jobTemplate: { spec: { template: pods('cron', { restartPolicy: 'Never' }).template } },
    }),
    object('v1', 'Service', { selector: { app: 'db' }, ports: [{ port: 80 }] }),
    object('policy/v1', 'PodDisruptionBudget', { minAvailable: 1, selector: { matchLabels: { app: 'db' } } }),
  ];
  const claim = object('v1', 'PersistentVolumeClaim', {
    accessModes: ['ReadWriteOnce'],
    resources: { requests: { storage: '1Gi' } },
  });
  const placement = make.duplicated('member1');
  await createOnHub(
    ...[crd, claim, object('v1', 'Secret'), object('v1', 'ServiceAccount'), ...selected],
    make.clusterPropagationPolicy(ns, [crd], { placement }),
    make.propagationPolicy(ns, 'all', [...selected, widget], { placement, propagateDeps: true }),
  );
  const report = async (kind: string, health = 'Healthy') =>
    (await bindingWhere(`it-${kind}`, (it) => it.status?.aggregatedStatus?.[0]?.health === health)).status
      .aggregatedStatus[0].status;

  expect(await report('statefulset')).toEqual({
    replicas: 1,
    readyReplicas: 1,
    availableReplicas: 1,
    currentReplicas: 1,
    updatedReplicas: 1,
    generation: 1,
    resourceTemplateGeneration: 1,
  });
  expect(await report('daemonset')).toMatchObject({ observedGeneration: 1, numberMisscheduled: 0 });
  expect(await report('persistentvolumeclaim', 'Unhealthy')).toEqual({ phase: 'Pending' });
  expect(await report('cronjob')).toEqual({});
  for (const kind of ['service', 'secret', 'serviceaccount']) expect(await report(kind)).toBeUndefined();
  await eventually(
    'the budget on the hub',
    async () => (await read(hub, selected[4], 'it')).status.currentHealthy === 1,
  );

  await eventually('the hub to learn of the kind', async () =>
    (await read(hub, CLUSTER, 'member1')).status.apiEnablements.some((it) => it.groupVersion === widget.apiVersion),
  );
  await hub.api.create(widget);
  await appears(member1, widget, 'it');
  await member1.api.patch({ ...widget, ...widget.metadata }, { status: { phase: 'Broken' } }, 'status');
  await bindingWhere('it-widget', (it) => it.status?.aggregatedStatus?.[0]?.status);
  expect(await report('widget')).toEqual({ phase: 'Broken' });
});

test('a finalizer on the Cluster keeps its Secrets, and the join binding takes what it owns with it', async () => {
  const { hub, member1 } = fleet;
  const inJoinNamespace = (kind, name: string) => ({ ...kind, namespace: 'karmada-cluster', name });
  await remove(
    hub,
    await hub.api.patch(MEMBER1, { metadata: { finalizers: ['karmada.io/cluster-controller', 'unmoor.io/teardown'] } }),
  );
  await eventually(
    'Karmada to let go',
    async () => (await read(hub, CLUSTER, 'member1')).metadata.finalizers.length === 1,
  );
  expect(await read(hub, NAMESPACE, 'karmada-es-member1')).toBeUndefined();
  expect(await read(member1, CLUSTER_ROLE, 'karmada-impersonator')).toBeUndefined();
  expect(await hub.api.get(inJoinNamespace(SECRET, 'member1'))).toBeDefined();

  const binding = await read(member1, CLUSTER_ROLE_BINDING, 'karmada-controller-manager:karmada-member1');
  const ownerReferences = [{ ...CLUSTER_ROLE_BINDING, name: binding.metadata.name, uid: binding.metadata.uid }];
  await member1.api.patch(inJoinNamespace(SERVICE_ACCOUNT, 'karmada-member1'), { metadata: { ownerReferences } });
  await remove(member1, binding);
  await eventually('the token to go', async () => !(await member1.api.get(inJoinNamespace(SECRET, 'karmada-member1'))));
  await hub.api.patch(MEMBER1, { metadata: { finalizers: null } });
  await eventually('the Secret to go', async () => !(await hub.api.get(inJoinNamespace(SECRET, 'member1'))));

  await fleet.join(member1);
  expect((await read(hub, CLUSTER, 'member1')).spec.id).toBe(await member1.api.identity());
});
