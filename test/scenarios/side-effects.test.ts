import * as kinds from '../../kube/objects.js';
import * as make from '../../sandbox/manifests.js';
import { CLUSTER } from '../../sandbox/stand-ins/karmada/kinds.js';
import { runWarmCli } from '../support/cli.js';
import {
  causesOf,
  claim,
  database,
  giveAddress,
  loadBalancer,
  provision,
  reasonsOf,
} from '../support/infrastructure.js';
import { CONFIG_MAP, eventually, names, Scenario } from '../support/scenario.js';

const s = new Scenario();
const everywhere = { placement: make.duplicated() };
const seen = () => ({ memberKubeconfig: s.member1.kubeconfig });
const bind = (kind, metadata, role, subjects) => ({
  ...kind,
  metadata,
  roleRef: { apiGroup: 'rbac.authorization.k8s.io', kind: role.kind, name: role.metadata.name },
  subjects,
});
const uidsIn = (cluster, objects) => Promise.all(objects.map(async (it) => (await s.read(cluster, it)).metadata.uid));

test('what serves from the member opens the outage gate first, and volumes that stay make it unsafe to destroy', async () => {
  const { member1, member2 } = s;
  const front = loadBalancer(s.ns, 'front', 'web');
  await s.propagate(
    [s.app('web'), database(s.ns, 'db'), front, claim(s.ns, 'retained'), claim(s.ns, 'scratch')],
    everywhere,
  );
  await giveAddress(s, member1, front, '203.0.113.1');
  await giveAddress(s, member2, front, '203.0.113.2');
  const ingress = {
    apiVersion: 'networking.k8s.io/v1',
    kind: 'Ingress',
    metadata: { namespace: s.ns, name: 'door' },
    spec: { defaultBackend: { service: { name: 'front', port: { number: 80 } } } },
  };
  // The claim of the member's own StatefulSet ends like that of the hub's.
  for (const object of [ingress, loadBalancer(s.ns, 'mine'), database(s.ns, 'my-db')]) await member1.api.create(object);
  await Promise.all(['data-db-0', 'retained', 'data-my-db-0'].map((name) => provision(s, name, 'Retain')));
  const scratch = await provision(s, 'scratch', 'Delete');

  const id = await s.unjoin(seen());
  const { gate, plan, receipt: soFar } = await s.atGate(id, 'outage');

  const serving = ['ServesTraffic Ingress/door', 'ServesTraffic Service/front'];
  expect(causesOf(plan.risks)).toEqual(expect.arrayContaining(serving));
  expect(gate.objects.filter(({ reason }) => reason === 'ServesTraffic')).toMatchObject([
    { name: 'front', message: expect.stringContaining('203.0.113.1') },
    { name: 'door', message: expect.stringContaining(`Service ${s.ns}/front leaves`) },
  ]);
  expect([soFar.moved, await s.has(member1, s.app('web'))]).toEqual([[], true]);
  expect(names(plan.keep)).toContain('PersistentVolumeClaim/data-db-0');

  await s.unjoin({ ...seen(), approve: ['outage'] });
  expect(causesOf((await s.blockedOn(id, 'VolumeNotReleased')).blockers)).toEqual([
    `VolumeNotReleased PersistentVolume/${s.ns}-scratch`,
  ]);
  await s.remove(member1, scratch);
  const { code, json, stderr } = await s.cli('unjoin', 'member1', '--require-safe');

  expect([code, json.state, json.receipt.verification, json.receipt.safeToDestroy]).toEqual([
    4,
    'completed',
    'verified',
    false,
  ]);
  expect(reasonsOf(json.receipt.held)).toEqual({
    'PersistentVolumeClaim/data-db-0': `the StatefulSet ${s.ns}/db made it, and does not delete it`,
    [`PersistentVolume/${s.ns}-data-db-0`]: `it is bound to the claim ${s.ns}/data-db-0`,
    [`PersistentVolume/${s.ns}-retained`]: `its claim ${s.ns}/retained is gone, but its reclaim policy is Retain`,
    'Ingress/door': expect.stringContaining('never managed'),
    'Service/mine': expect.stringContaining('never managed'),
    'PersistentVolumeClaim/data-my-db-0': expect.stringContaining('never managed'),
    [`PersistentVolume/${s.ns}-data-my-db-0`]: expect.stringContaining('never managed'),
  });
  expect(causesOf(json.receipt.warnings)).toEqual([
    'UnmanagedLoadBalancer Ingress/door',
    'UnmanagedLoadBalancer Service/mine',
    `UnmanagedVolume PersistentVolume/${s.ns}-data-my-db-0`,
    'UnmanagedVolume PersistentVolumeClaim/data-my-db-0',
  ]);
  expect(stderr).toContain('the receipt lists 7 under "Against destroying it"');
  const { stdout } = await runWarmCli(['status', id, '-o', 'markdown'], { UNMOOR_STATE_DIR: s.stateDir });
  expect(stdout).toMatch(/not established \(7 against\)[^]*### Against destroying it \(7\)/);

  // The unjoin is over, so a waiver counts for the command's answer, and the stored receipt stays.
  const waive = 'HeldVolume,UnmanagedLoadBalancer,UnmanagedVolume';
  expect(stderr).toContain('--waive UnmanagedLoadBalancer,UnmanagedVolume,HeldVolume');
  const waived = await s.cli('unjoin', 'member1', '--require-safe', '--waive', waive);
  expect([waived.code, waived.json.receipt.waived.length]).toEqual([0, 3]);
  expect((await s.unmoor.status(id)).receipt.safeToDestroy).toBe(false);
}, 500_000);

test("what the member's own workloads, another hub or another Cluster need stays, and the plan says so", async () => {
  const { hub, member1 } = s;
  await s.fleet.join(member1, { mode: 'Pull' });
  const named = (kind, name, namespace = s.ns) => ({ ...kind, metadata: { namespace, name } });
  const account = named(kinds.SERVICE_ACCOUNT, 'runner');
  const role = named(kinds.ROLE, 'runner');
  const rights = bind(kinds.ROLE_BINDING, role.metadata, role, [{ kind: 'ServiceAccount', ...account.metadata }]);
  const borrowed = [make.configMap(s.ns, 'settings'), account, role, rights];
  const both = make.configMap(s.ns, 'both');
  await s.propagate(
    [s.app('web', { configMap: 'private' }), make.configMap(s.ns, 'private'), both, ...borrowed],
    everywhere,
  );
  const appliedWork = {
    apiVersion: 'placement.kubernetes-fleet.io/v1beta1',
    kind: 'AppliedWork',
    name: 'it',
    uid: 'it',
  };
  await s.patch(member1, both, { metadata: { ownerReferences: [appliedWork] } });
  const otherJoin = { ...kinds.CLUSTER_ROLE, metadata: { name: 'karmada-controller-manager:karmada-t-other' } };
  const host = make.namespace(`${s.ns}-system`);
  const backup = make.deployment('karmada-cluster', 'backup', {
    replicas: 0,
    podSpec: { serviceAccountName: 'karmada-member1' },
  });
  const otherBinding = bind(kinds.CLUSTER_ROLE_BINDING, otherJoin.metadata, otherJoin, [
    { kind: 'ServiceAccount', namespace: 'karmada-cluster', name: 'karmada-t-other' },
  ]);
  const mine = s.app('mine', { configMap: 'settings', podSpec: { serviceAccountName: 'runner' } });
  for (const object of [mine, otherBinding, backup, host, make.deployment(host.metadata.name, 'karmada-apiserver')])
    await member1.api.create(object);
  s.afterTest(() => Promise.all([otherBinding, backup].map((object) => s.remove(member1, object))));

  const secret = named(kinds.SECRET, 'member1-impersonator', 'karmada-cluster');
  const agentRole = { ...kinds.CLUSTER_ROLE, metadata: { name: 'system:karmada:member1:agent' } };
  const stranger = make.configMap('karmada-es-member1', 'notes');
  await s.create(
    {
      ...CLUSTER,
      metadata: { name: `${s.ns}-peer` },
      spec: { syncMode: 'Pull', impersonatorSecretRef: secret.metadata },
    },
    agentRole,
    bind(kinds.CLUSTER_ROLE_BINDING, { name: s.ns }, agentRole, [{ kind: 'User', name: 'auditor' }]),
    stranger,
  );
  s.afterTest(async () => {
    for (const object of [agentRole, stranger]) if (await s.has(hub, object)) await s.remove(hub, object);
  });
  const impersonator = [kinds.CLUSTER_ROLE, kinds.CLUSTER_ROLE_BINDING].map((kind) => ({
    ...kind,
    metadata: { name: 'karmada-impersonator' },
  }));
  const inMember = [
    both,
    ...borrowed,
    ...impersonator,
    named(kinds.SERVICE_ACCOUNT, 'karmada-member1', 'karmada-cluster'),
  ];
  const uids = async () => [...(await uidsIn(member1, inMember)), ...(await uidsIn(hub, [secret, agentRole]))];
  const before = await uids();

  const roles: any[] = await hub.api.list(kinds.ROLE, { namespace: 'karmada-cluster' });
  const granted = roles.find(({ metadata }) => metadata.name.includes('by-default'));
  s.afterTest(() => s.patch(hub, granted, { rules: granted.rules }));
  const rules = granted.rules.map((rule) => ({ ...rule, verbs: rule.verbs.filter((verb) => verb !== 'patch') }));
  await s.patch(hub, granted, { rules });
  const resourceAttributes = { verb: 'patch', resource: 'secrets', ...secret.metadata };
  const review = {
    method: 'POST',
    path: '/apis/authorization.k8s.io/v1/subjectaccessreviews',
    body: { spec: { user: 'system:serviceaccount:unmoor:by-default', resourceAttributes } },
  } as const;
  await eventually('the right to go', async () => !((await hub.api.transport.json(review)) as any).status.allowed);
  await expect(s.unjoin(seen())).rejects.toMatchObject({
    code: 'MissingPermission',
    message: expect.stringContaining('member1-impersonator'),
  });
  const id = await s.unjoin({ ...seen(), kubeconfig: hub.kubeconfig });
  const asked = ({ gate }) => (gate?.objects ?? []).map(({ reason, name }) => `${reason} ${name}`).sort();
  expect(asked(await s.atGate(id, 'outage'))).toEqual(['Collateral notes', 'MayBeShared member1']);
  await s.remove(hub, stranger);
  await s.when(id, 'the other hub alone to be asked about', (it) => `${asked(it)}` === 'MayBeShared member1');
  expect(await s.has(member1, CONFIG_MAP, 'private')).toBe(true);
  await s.unmoor.approve(id);
  const { state, plan, receipt } = await s.ended(id);

  expect([state, receipt.safeToDestroy]).toEqual(['completed', false]);
  expect(receipt.held.map(({ cause }) => cause).sort()).toEqual(['HostsHub', 'OtherHub']);
  expect(await uids()).toEqual(before);
  const reasons = {
    'ConfigMap/both': 'a KubeFleet hub places it too',
    'ConfigMap/settings': `Deployment ${s.ns}/mine stays, and uses it`,
    'ServiceAccount/runner': `Deployment ${s.ns}/mine stays, and uses it`,
    'RoleBinding/runner': `Deployment ${s.ns}/mine stays, and uses it`,
    'Role/runner': `RoleBinding ${s.ns}/runner stays, and uses it`,
    'ClusterRole/karmada-impersonator': 'the member has also been joined as t-other, which uses it too',
    'ServiceAccount/karmada-member1': 'Deployment karmada-cluster/backup uses it',
    'Secret/member1-impersonator': `the Cluster ${s.ns}-peer uses it too`,
    'ClusterRole/system:karmada:member1:agent': `ClusterRoleBinding ${s.ns} uses it`,
  };
  expect(reasonsOf(plan.keep)).toMatchObject(reasons);
  expect(reasonsOf(receipt.kept)).toMatchObject(reasons);
  expect(names([...plan.delete, ...receipt.deleted]).filter((name) => name in reasons)).toEqual([]);
  expect(names(receipt.deleted)).toContain('Secret/karmada-member1');
  expect(causesOf(receipt.warnings)).toEqual(['HostsHub Cluster/member1', 'OtherHub Cluster/member1']);
  expect(await s.has(member1, CONFIG_MAP, 'private')).toBe(false);
  expect((await s.read(member1, CONFIG_MAP, 'settings')).metadata.labels).toEqual({});
}, 500_000);

test('a member that the hub has under two names keeps what the other name needs', async () => {
  const { hub, member1 } = s;
  const { spec } = await s.cluster();
  const twin = `${s.ns}-twin`;
  await s.create({
    ...CLUSTER,
    metadata: { name: twin },
    spec: { syncMode: 'Push', apiEndpoint: spec.apiEndpoint, secretRef: spec.secretRef },
  });
  const both = make.configMap(s.ns, 'both');
  await s.propagate([both], { placement: make.duplicated('member1', twin) });
  await eventually(
    'the twin to have it',
    async () => (await s.binding(both)).status.aggregatedStatus.filter((it) => it.applied).length === 2,
  );
  await s.propagate([make.configMap(s.ns, 'own')], { placement: make.duplicated('member1', 'member2') });
  const needed = [
    both,
    make.namespace(s.ns),
    { ...kinds.SECRET, metadata: { namespace: 'karmada-cluster', name: 'karmada-member1' } },
  ];
  const before = await uidsIn(member1, needed);

  const { state, receipt } = await s.ended(await s.unjoin({ kubeconfig: hub.kubeconfig }));

  expect([state, await uidsIn(member1, needed), await s.has(member1, CONFIG_MAP, 'own')]).toEqual([
    'completed',
    before,
    false,
  ]);
  expect((await s.read(member1, both)).metadata.labels['karmada.io/managed']).toBe('true');
  expect(await s.has(hub, { ...kinds.SECRET, ...spec.secretRef })).toBe(true);
  expect(reasonsOf(receipt.held)).toEqual({ 'Cluster/member1': `the same cluster stays in this hub as ${twin}` });
}, 500_000);

test('the plan keeps the account that a hub of the same name shares, and knows a member that is the hub', async () => {
  const { hub, member1 } = s;
  const role = { ...kinds.CLUSTER_ROLE, metadata: { name: 'karmada-impersonator' } };
  const account = 'ServiceAccount/karmada-member1';
  expect(names((await s.plan()).plan.delete)).toContain(account);
  // Otherwise this hub writes its own id back at once.
  const work = await s.work(role);
  await s.patch(hub, work, { spec: { suspendDispatching: true } });
  s.afterTest(() => s.patch(hub, work, { spec: { suspendDispatching: null } }));
  await eventually('the hub to let the role be', async () =>
    (await s.read(hub, work)).status.conditions.some((it) => it.type === 'Dispatching' && it.status === 'False'),
  );
  await s.patch(member1, role, { metadata: { labels: { 'work.karmada.io/permanent-id': 'of-another-hub' } } });

  const { plan } = await s.plan();

  expect(reasonsOf(plan.keep)[account]).toContain('under the same name');
  expect(names(plan.delete.filter(({ cluster }) => cluster)).filter((name) => name.includes('karmada'))).toEqual([]);

  const itself = `${s.ns}-itself`;
  await s.create({ ...CLUSTER, metadata: { name: itself }, spec: { syncMode: 'Pull', id: await hub.api.identity() } });
  const own = await s.plan({ cluster: itself, memberKubeconfig: hub.kubeconfig });
  expect(causesOf(own.plan.risks)).toContain(`MemberIsHub Cluster/${itself}`);
});
