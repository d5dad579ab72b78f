import { NAMESPACE } from '../../../kube/objects.js';
import * as place from '../../../sandbox/manifests-kubefleet.js';
import * as make from '../../../sandbox/manifests.js';
import { APPLIED_WORK } from '../../../sandbox/stand-ins/kubefleet/kinds.js';
import { rememberAll } from '../../support/census.js';
import { causesOf, database, giveAddress, loadBalancer, provision, reasonsOf } from '../../support/infrastructure.js';
import { forgetMember } from '../../support/kubefleet-reset.js';
import { KubeFleetScenario, MEMBER1 } from '../../support/kubefleet-scenario.js';
import { eventually, names } from '../../support/scenario.js';

const s = new KubeFleetScenario();

test('joining and unjoining leaves hub and member as they were', async () => {
  const { hub, member1 } = s;
  await s.fleet.stopAgent('member1');
  await forgetMember(hub.api, 'member1');
  await s.keepAlive(['member2', 'member3']);
  const own = make.namespace(`${s.ns}-own`);
  const mine = make.deployment(own.metadata.name, 'mine');
  for (const object of [own, mine]) await member1.api.create(object);
  await s.create(make.configMap(s.ns, 'settings'));
  await s.placeWeb(place.pickAll(), 2);
  await eventually("the member's own Pods to run", async () => (await s.readyIn(member1, mine)) === 2);
  // A census is too dear to wait with.
  for (const { api } of [hub, member1])
    await eventually("earlier tests' namespaces to go", async () =>
      (await api.list(NAMESPACE)).every(({ metadata }) => !metadata.deletionTimestamp),
    );
  const expectSameAgain = await rememberAll(hub, member1);

  await s.fleet.join(member1);
  await s.keepAlive(['member1']);
  await eventually('member1 to run it', async () => (await s.read(member1, s.app('web')))?.status?.readyReplicas);
  const { state, receipt } = await s.ended(await s.unjoin(s.seen));

  expect([state, receipt.safeToDestroy, receipt.held]).toEqual(['completed', true, undefined]);
  expect(receipt.kept).toMatchObject([{ kind: 'ServiceAccount', namespace: 'fleet-system' }]);
  await expectSameAgain(receipt.kept);
});

test('load balancers and what others need open the outage gate first, and a retained volume is held', async () => {
  const { member1 } = s;
  await s.keepAlive();
  const front = loadBalancer(s.ns, 'front', 'web');
  await s.create(front, database(s.ns, 'db'), make.configMap(s.ns, 'settings'), make.configMap(s.ns, 'both'));
  const placing = s.placeWeb(place.pickAll(), 3);
  for (const [index, member] of s.fleet.members.entries())
    await giveAddress(s, member, front, `203.0.113.${index + 1}`);
  await placing;
  await provision(s, 'data-db-0', 'Retain');
  await s.patch(member1, make.configMap(s.ns, 'both'), { metadata: { labels: { 'karmada.io/managed': 'true' } } });
  const others = {
    ...APPLIED_WORK,
    metadata: { name: s.ns },
    spec: { workName: s.ns, workNamespace: 'fleet-member-t-other' },
  };
  for (const object of [s.app('mine', { configMap: 'settings' }), others]) await member1.api.create(object);
  await s.create(make.configMap('fleet-member-member1', 'notes'));

  // The hub's own records show its load balancer.
  const { risks } = (await s.plan()).plan;
  expect(causesOf(risks)).toContain('ServesTraffic Service/front');
  expect(risks.map(({ reason }) => reason)).not.toContain('DeletionDenied');
  const id = await s.unjoin(s.seen);
  const { gate } = await s.atGate(id, 'outage');

  expect(causesOf(gate.objects.map((object) => ({ object, reason: object.reason })))).toEqual([
    'Collateral ConfigMap/both',
    'Collateral ConfigMap/notes',
    'Collateral ConfigMap/settings',
    `Collateral Namespace/${s.ns}`,
    'DataLoss StatefulSet/db',
    'MayBeShared MemberCluster/member1',
    'ServesTraffic Service/front',
  ]);
  expect(await s.has(member1, front)).toBe(true);
  await s.unmoor.approve(id, { digest: gate.digest });
  const { state, receipt } = await s.ended(id);

  expect([state, receipt.verification, receipt.safeToDestroy]).toEqual(['completed', 'verified', false]);
  expect(reasonsOf(receipt.held)).toEqual({
    [`PersistentVolume/${s.ns}-data-db-0`]: `its claim ${s.ns}/data-db-0 is gone, but its reclaim policy is Retain`,
    'MemberCluster/member1': expect.stringContaining('fleet-member-t-other'),
  });
  expect(causesOf(receipt.warnings)).toEqual(['OtherHub MemberCluster/member1']);
  expect(
    names(
      await s.member1.api.list(APPLIED_WORK).then((all) => all.map(({ kind, metadata }) => ({ kind, ...metadata }))),
    ),
  ).toEqual([`AppliedWork/${s.ns}`]);
});

test('no approval lets the hub delete a namespace that holds a protected object of the member', async () => {
  await s.keepAlive();
  await s.placeWeb(place.pickAll(), 3);
  const mine = make.configMap(s.ns, 'mine');
  await s.member1.api.create({ ...mine, metadata: { ...mine.metadata, labels: { 'unmoor.io/protected': 'true' } } });

  const id = await s.empty({ ...s.seen, approve: ['plan', 'outage', 'abandon'] });
  const { blockers } = await s.when(id, 'a standstill', ({ state }) => state === 'waiting');

  expect(causesOf(blockers)).toContain('DeletionProtected ConfigMap/mine');
  expect([await s.has(s.member1, mine), await s.has(s.member1, s.app('web'))]).toEqual([true, true]);
});

/** Has admission deny the deletion of a MemberCluster. The function returned ends that. */
async function denyDeletion(uid: string) {
  const group = 'admissionregistration.k8s.io/v1';
  const metadata = { name: s.ns };
  const resourceRules = [
    {
      apiGroups: ['cluster.kubernetes-fleet.io'],
      apiVersions: ['*'],
      operations: ['DELETE'],
      resources: ['memberclusters'],
    },
  ];
  const validations = [{ expression: 'false', message: 'a service is still exported' }];
  const policy = {
    apiVersion: group,
    kind: 'ValidatingAdmissionPolicy',
    metadata,
    spec: { matchConstraints: { resourceRules }, validations },
  };
  const binding = {
    apiVersion: group,
    kind: 'ValidatingAdmissionPolicyBinding',
    metadata,
    spec: { policyName: s.ns, validationActions: ['Deny'] },
  };
  const isAllowed = () =>
    s.hub.api.rehearseDelete(MEMBER1, { uid }).then(
      () => true,
      () => false,
    );
  const allow = async () => {
    if (await s.has(s.hub, binding)) await s.remove(s.hub, binding);
    await eventually('the policy to lapse', isAllowed);
  };
  await s.create(policy, binding);
  s.afterTest(allow);
  await eventually('the policy to apply', async () => !(await isAllowed()));
  return allow;
}

/** A hub that has its own Works' AppliedWorks is its own member. */
async function makeHubItsOwnMember() {
  const name = `appliedworks.${APPLIED_WORK.apiVersion.split('/')[0]}`;
  const crd = { apiVersion: 'apiextensions.k8s.io/v1', kind: 'CustomResourceDefinition', metadata: { name } };
  await s.create({ ...crd, spec: (await s.read(s.member1, crd)).spec });
  s.afterTest(() => s.remove(s.hub, crd));
  const [{ metadata, spec }]: any[] = await s.member1.api.list(APPLIED_WORK);
  await eventually('the hub to serve the kind', () =>
    s.hub.api.create({ ...APPLIED_WORK, metadata: { name: metadata.name }, spec }),
  );
}

test('an unjoin is refused before anything moves if admission would deny its last step, or if it would empty the hub', async () => {
  await s.keepAlive();
  await s.placeWeb(place.pickAll(), 3);
  const before = (await s.read(s.hub, MEMBER1)).metadata;

  const allow = await denyDeletion(before.uid);
  await expect(s.plan()).rejects.toMatchObject({ code: 'DeletionDenied' });
  await expect(s.unjoin()).rejects.toMatchObject({
    code: 'DeletionDenied',
    message: expect.stringContaining('a service is still exported'),
  });
  await allow();

  await makeHubItsOwnMember();
  await expect(s.unjoin()).rejects.toMatchObject({ code: 'MemberIsHub' });
  expect(names((await s.plan({ keepWorkloads: true })).plan.keep)).toContain('Deployment/web');

  const { uid, generation, deletionTimestamp } = (await s.read(s.hub, MEMBER1)).metadata;
  expect([uid, generation, deletionTimestamp]).toEqual([before.uid, before.generation, undefined]);
});
