import * as kinds from '../../kube/objects.js';
import * as make from '../../sandbox/manifests.js';
import { rememberAll } from '../support/census.js';
import { forgetMember } from '../support/fleet-membership.js';
import { joinObjectsIn } from '../support/join-objects.js';
import { finishJob } from '../support/obstacles.js';
import { CONFIG_MAP, eventually, names, Scenario } from '../support/scenario.js';

const s = new Scenario();
const inJoinNamespace = (kind) => ({ ...kind, namespace: 'karmada-cluster' });
const everywhere = { placement: make.duplicated() };
const SECRET_TEXT = 'planted-secret-7f3a';

async function joinByAgent() {
  await s.fleet.join(s.member1, { mode: 'Pull', reportSecrets: false });
  await s.propagate([s.app('web')]);
  await s.member1.api.create(make.configMap(s.ns, 'mine'));
  return s.capacity({ web: 2 });
}

test('joining and unjoining, in Push mode and then in Pull mode, leaves hub and member as they were', async () => {
  const { hub, member1, member2 } = s;
  await eventually('the namespace to be synced', () => s.has(member1, make.namespace(s.ns)));
  await forgetMember(hub, member1);
  for (const name of [s.ns, 'karmada-cluster']) await s.remove(member1, make.namespace(name));
  const own = make.namespace(`${s.ns}-own`);
  for (const object of [own, make.deployment(own.metadata.name, 'mine')]) await member1.api.create(object);
  const service = {
    apiVersion: 'v1',
    kind: 'Service',
    metadata: { namespace: s.ns, name: 'web' },
    spec: { selector: { app: 'web' }, ports: [{ port: 80 }] },
  };
  const role = { ...kinds.CLUSTER_ROLE, metadata: { name: s.ns } };
  const web = s.app('web', { configMap: 'settings' });
  const withNeeds = { ...everywhere, propagateDeps: true };
  await s.create(own, make.configMap(s.ns, 'settings'), web, service, role);
  await s.create(
    make.propagationPolicy(s.ns, 'web', [web, service], withNeeds),
    make.clusterPropagationPolicy(s.ns, [role], withNeeds),
  );
  const hasAll = async (member) =>
    (await Promise.all([web, service, role, make.configMap(s.ns, 'settings')].map((it) => s.has(member, it)))).every(
      Boolean,
    );
  await eventually('member2 to have it all', () => hasAll(member2));
  // A census is dear, so it does not begin while namespaces are still going.
  await eventually('the deleted namespaces to go', async () => {
    const all = await Promise.all([hub, member1].map(({ api }) => api.list(kinds.NAMESPACE, { metadataOnly: true })));
    return all.flat().every(({ metadata }) => !metadata.deletionTimestamp);
  });
  const expectSameAgain = await rememberAll(hub, member1);

  for (const mode of ['Push', 'Pull'] as const) {
    await s.fleet.join(member1, { mode });
    await eventually('member1 to have it all', () => hasAll(member1));
    const policy = await s.propagate([s.app('divided')]);
    const { state, receipt } = await s.ended(await s.unjoin());
    for (const object of [s.app('divided'), policy]) await s.remove(hub, object);

    expect([mode, state, receipt.safeToDestroy, receipt.held]).toEqual([mode, 'completed', true, undefined]);
    expect(names(receipt.kept)).toEqual(['Namespace/karmada-cluster', `Namespace/${own.metadata.name}`]);
    await expectSameAgain(receipt.kept);
  }
}, 600_000);

test('a member leaves with no workload short, no finished Job run again, nothing of the hub left, and its own objects intact', async () => {
  const { hub, member1, member2 } = s;
  const secret = { ...kinds.SECRET, metadata: { namespace: s.ns, name: 'key' }, stringData: { key: SECRET_TEXT } };
  const role = { ...kinds.CLUSTER_ROLE, metadata: { name: s.ns } };
  const service = {
    apiVersion: 'v1',
    kind: 'Service',
    metadata: { namespace: s.ns, name: 'web' },
    spec: { selector: { app: 'web' }, ports: [{ port: 80 }] },
  };
  const emptied = make.namespace(`${s.ns}-emptied`);
  await s.create(make.configMap(s.ns, 'settings'), emptied);
  const tolerant = { placement: { ...make.duplicated(), clusterTolerations: [{ operator: 'Exists' }] } };
  await Promise.all([
    s.propagate([s.app('web', { configMap: 'settings' }), s.app('api', { replicas: 4 })], { propagateDeps: true }),
    s.propagate([s.app('cache', { replicas: 1 }), secret, service], everywhere),
    s.propagate([s.app('tolerant', { replicas: 1 })], tolerant),
    s.propagate([make.deployment(emptied.metadata.name, 'batch')]),
    s.propagate([role], everywhere),
    s.propagate([{ ...s.app('db'), kind: 'StatefulSet' }]),
    s.propagateMovable(s.job('migrate')).then(() => finishJob(s, 'migrate')),
  ]);
  await member1.api.create(make.configMap(s.ns, 'mine'));
  const shortfalls = await s.capacity({ web: 2, api: 4, cache: 1, tolerant: 1, db: 2 });
  const { token } = (await s.read(hub, inJoinNamespace(kinds.SECRET), 'member1')).data;
  expect(await joinObjectsIn(member1)).toHaveLength(8);

  const metrics = s.fleet.metricsUrl ? ['--metrics-url', s.fleet.metricsUrl] : [];
  const { code, json, stderr } = await s.cli('unjoin', 'member1', '--yes', '--reason', 'retired', ...metrics);

  expect([code, json.state, json.reason, json.blockers]).toEqual([0, 'completed', 'retired', []]);
  expect(json.steps.map(({ name, state }) => `${name} ${state}`)).toEqual(
    [
      'plan',
      'cordon',
      'evict-bindings',
      'await-work-finalization',
      'verify-member-cleanup',
      'delete-cluster',
      'clear-metrics',
    ].map((name) => `${name} done`),
  );
  expect(await shortfalls()).toEqual([]);
  const { receipt } = json;
  expect(names(receipt.moved)).toEqual([
    `ClusterRole/${s.ns}`,
    'ConfigMap/settings',
    ...['api', 'batch', 'cache', 'tolerant', 'web'].map((name) => `Deployment/${name}`),
    'Secret/key',
    'Service/web',
    'StatefulSet/db',
  ]);
  expect(names(json.plan.move)).toEqual(names(receipt.moved));
  const ours = (entries) => names(entries).filter((name) => !name.includes('/t-') || name.includes(s.ns));
  expect(ours(json.plan.delete)).toEqual(ours(receipt.deleted));
  expect(ours(receipt.kept)).toEqual(['Namespace/karmada-cluster', `Namespace/${s.ns}`, 'ResourceBinding/migrate-job']);
  expect(names(receipt.deleted)).toContain('Job/migrate');
  expect(receipt).toMatchObject({
    verification: 'verified',
    safeToDestroy: true,
    abandoned: [],
    approvals: [{ gate: 'plan', inAdvance: true }],
  });
  if (metrics.length > 0)
    expect(receipt.staleSeries.map(({ metric }) => metric)).toContain('delete_resource_from_cluster');

  expect(await joinObjectsIn(member1)).toEqual([]);
  expect(await s.pods(member1)).toEqual([]);
  for (const object of [secret, role, service, emptied]) expect(await s.has(member1, object)).toBe(false);
  expect(await s.has(member1, CONFIG_MAP, 'mine')).toBe(true);
  expect((await s.read(member1, make.namespace(s.ns))).metadata.labels).not.toHaveProperty(['karmada.io/managed']);
  expect(await s.has(member2, CONFIG_MAP, 'settings')).toBe(true);
  expect(await s.has(member2, s.job('migrate'))).toBe(false);
  expect((await s.binding(s.job('migrate'))).spec.suspension).toEqual({ scheduling: true });
  expect(await s.cluster()).toBeUndefined();
  expect(await s.has(hub, kinds.NAMESPACE, 'karmada-es-member1')).toBe(false);
  for (const name of ['member1', 'member1-impersonator'])
    expect(await s.has(hub, inJoinNamespace(kinds.SECRET), name)).toBe(false);
  // The Job's own placement names member1.
  for (const { spec } of await s.bindings())
    expect(JSON.stringify({ ...spec, placement: undefined })).not.toContain('member1');

  const { events } = await s.temporal.workflow.getHandle(json.id).fetchHistory();
  const payloads = events.flatMap((event) => [
    ...(event.activityTaskScheduledEventAttributes?.input?.payloads ?? []),
    ...(event.activityTaskCompletedEventAttributes?.result?.payloads ?? []),
  ]);
  const recorded = payloads.map(({ data }) => Buffer.from(data).toString()).join() + stderr + JSON.stringify(json);
  expect(recorded).toContain('gracefulEvictionTasks');
  for (const planted of [SECRET_TEXT, btoa(SECRET_TEXT), token, atob(token)]) expect(recorded).not.toContain(planted);

  const again = await s.cli('unjoin', 'member1');
  expect([again.code, again.json]).toEqual([0, json]);
  await s.fleet.join(member1);
  expect((await s.plan()).id).not.toBe(json.id);
});

test('with no way into a Pull member, the cleanup is attested, and every namespace stays', async () => {
  const shortfalls = await joinByAgent();

  const { code, json, stderr } = await s.cli('unjoin', 'member1', '--yes', '--require-safe');

  expect([code, json.state]).toEqual([4, 'completed']);
  expect(json.plan.risks.map(({ reason }) => reason)).toEqual(['MemberNotVisible']);
  expect(json.receipt).toMatchObject({ verification: 'attested', safeToDestroy: false });
  expect(names(json.receipt.kept)).toEqual(expect.arrayContaining(['Deployment/karmada-agent', `Namespace/${s.ns}`]));
  expect(stderr).toContain('member1 was not seen');
  expect(await shortfalls()).toEqual([]);
  expect(await s.has(s.member1, s.app('web'))).toBe(false);
  expect(await s.has(s.member1, CONFIG_MAP, 'mine')).toBe(true);
  expect(await s.cluster()).toBeUndefined();
});

test("with its kubeconfig it is verified, and its agent goes, but not another hub's", async () => {
  const shortfalls = await joinByAgent();
  const namespace = `${s.ns}-system`;
  const agentOf = (cluster: string) => {
    const name = `${s.ns}-${cluster}`;
    const command = ['/bin/karmada-agent', '--karmada-kubeconfig=/etc/hub/config', `--cluster-name=${cluster}`];
    const podSpec = {
      serviceAccountName: name,
      containers: [{ name: 'agent', image: 'agent', command, volumeMounts: [{ name: 'hub', mountPath: '/etc/hub' }] }],
      volumes: [{ name: 'hub', secret: { secretName: name } }],
    };
    const roleRef = { apiGroup: 'rbac.authorization.k8s.io', kind: 'ClusterRole', name };
    return [
      { ...kinds.SERVICE_ACCOUNT, metadata: { namespace, name } },
      { ...kinds.SECRET, metadata: { namespace, name } },
      { ...kinds.CLUSTER_ROLE, metadata: { name } },
      {
        ...kinds.CLUSTER_ROLE_BINDING,
        metadata: { name },
        roleRef,
        subjects: [{ kind: 'ServiceAccount', namespace, name }],
      },
      make.deployment(namespace, name, { replicas: 1, podSpec }),
    ];
  };
  const [own, other] = [agentOf('member1'), agentOf('elsewhere')];
  for (const object of [make.namespace(namespace), ...own, ...other]) await s.member1.api.create(object);
  const agentPods = async () =>
    (await s.member1.api.list(kinds.POD, { namespace })).map(({ metadata }) => metadata.labels.app);
  await eventually('both agents to run', async () => (await agentPods()).length === 2);
  const rightsOnHub = { ...kinds.CLUSTER_ROLE, metadata: { name: 'system:karmada:member1:agent' } };
  if (!(await s.has(s.hub, rightsOnHub))) await s.create(rightsOnHub);
  const kubeconfig = await s.account('with-agents', { karmada: { pullMembers: ['member1'] } });

  const id = await s.unjoin({ kubeconfig, memberKubeconfig: s.member1.kubeconfig });
  const { gate } = await s.atGate(id, 'outage');
  expect(gate.objects.map(({ reason }) => reason)).toEqual(['MayBeShared']);
  await s.unmoor.approve(id);
  const { state, receipt } = await s.ended(id);

  expect([state, receipt.verification]).toEqual(['completed', 'verified']);
  expect(await shortfalls()).toEqual([]);
  expect(await Promise.all(own.map((object) => s.has(s.member1, object)))).toEqual(own.map(() => false));
  expect(await Promise.all(other.map((object) => s.has(s.member1, object)))).toEqual(other.map(() => true));
  expect(await agentPods()).toEqual([`${s.ns}-elsewhere`]);
  expect(await s.has(s.hub, rightsOnHub)).toBe(false);
  expect(await s.has(s.member1, CONFIG_MAP, 'mine')).toBe(true);
});
