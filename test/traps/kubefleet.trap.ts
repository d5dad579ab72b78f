// What KubeFleet does when left to itself. These run without unmoor, and hold for the stand-ins and for upstream alike.
import { setTimeout as sleep } from 'node:timers/promises';
import { DEPLOYMENT, NAMESPACE } from '../../kube/objects.js';
import { openCluster } from '../../sandbox/clients.js';
import * as place from '../../sandbox/manifests-kubefleet.js';
import * as make from '../../sandbox/manifests.js';
import * as kinds from '../../sandbox/stand-ins/kubefleet/kinds.js';
import { until } from '../../sandbox/until.js';
import type { TestCluster } from '../support/fleet-backend.js';
import { amendMember, type KubeFleet, openKubeFleet } from '../support/kubefleet.js';

const { APPLIED_WORK, BINDING, BUDGET, CLUSTER_BINDING, CLUSTER_PLACEMENT, EVICTION, MEMBER_CLUSTER, WORK } = kinds;
const WORK_CLEANUP = 'kubernetes-fleet.io/work-cleanup';
const MEMBER1 = { ...MEMBER_CLUSTER, name: 'member1' };
const MEMBER1_SPACE = { ...NAMESPACE, name: 'fleet-member-member1' };

let fleet: KubeFleet;
let ns: string;

beforeAll(async () => {
  fleet = await openKubeFleet();
});
afterAll(() => fleet?.stop());
beforeEach(async () => {
  await fleet.reset();
  ns = `t-${Math.random().toString(36).slice(2, 10)}`;
});

const eventually = <T>(what: string, check: () => Promise<T | false | undefined>) => until(what, check);
const condition = (object, type: string) => object.status?.conditions?.find((it) => it.type === type);
const read = (reference): Promise<any> => fleet.hub.api.get(reference);
const gone = (reference) => eventually(`${reference.name} to go`, async () => !(await read(reference)));
const remove = async (reference) => fleet.hub.api.delete(reference, { uid: (await read(reference)).metadata.uid });
const bindings = (kind = CLUSTER_BINDING): Promise<any[]> => fleet.hub.api.list(kind);
const works = (): Promise<any[]> => fleet.hub.api.list(WORK, { namespace: MEMBER1_SPACE.name });
const webIn = (member: TestCluster): Promise<any> => member.api.get({ ...DEPLOYMENT, namespace: ns, name: 'web' });
const cordon = (name: string) => amendMember(fleet.hub, name, { taints: [{ key: 't-cordon', effect: 'NoSchedule' }] });

/** Waits for exactly `count` bindings, all available, and returns their members. */
const available = (count: number, kind = CLUSTER_BINDING) =>
  eventually(`${count} available bindings`, async () => {
    const all = await bindings(kind);
    const isReady = (it) =>
      condition(it, 'Available')?.status === 'True' &&
      condition(it, 'Available').observedGeneration === it.metadata.generation;
    return all.length === count && all.every(isReady) && all.map((it) => it.spec.targetCluster).sort();
  });

async function placeWeb(policy, count: number, scope?) {
  await fleet.hub.api.create(make.namespace(ns));
  await fleet.hub.api.create(make.deployment(ns, 'web', { replicas: 1 }));
  await fleet.hub.api.create(place.clusterPlacement(ns, [place.selectNamespace(ns, scope)], policy));
  return available(count);
}

async function evict(clusterName: string) {
  const name = `${ns}-${Date.now()}`;
  await fleet.hub.api.create({ ...EVICTION, metadata: { name }, spec: { placementName: ns, clusterName } });
  return eventually('a verdict', async () => {
    const eviction = await read({ ...EVICTION, name });
    const valid = condition(eviction, 'Valid');
    return valid?.status === 'False' ? valid : condition(eviction, 'Executed');
  });
}

test('an eviction breaks before it makes', async () => {
  const [member1, member2, member3] = fleet.members;
  expect(await placeWeb(place.pickN(1), 1)).toEqual(['member3']);
  for (const member of [member1, member2]) await fleet.setReadyDelay(member, Infinity);
  await cordon('member3');

  expect(await evict('member3')).toMatchObject({ type: 'Executed', status: 'True' });

  await eventually('the old copy to go', async () => !(await webIn(member3)));
  const replacement = await eventually('the replacement', () => webIn(member2));
  expect(replacement.status.readyReplicas).toBeUndefined();
});

test('a budget blocks an eviction until there is a spare, and lowering the count is blind to taints', async () => {
  await placeWeb(place.pickN(1), 1);
  await fleet.hub.api.create({ ...BUDGET, metadata: { name: ns }, spec: { minAvailable: 1 } });
  await cordon('member3');
  const pick = (numberOfClusters: number) =>
    fleet.hub.api.patch({ ...CLUSTER_PLACEMENT, name: ns }, { spec: { policy: { numberOfClusters } } });

  expect(await evict('member3')).toMatchObject({
    type: 'Executed',
    status: 'False',
    message: expect.stringContaining('availablePlacements: 1, totalPlacements: 1'),
  });

  await pick(2);
  expect(await available(2)).toEqual(['member2', 'member3']);
  await pick(1);
  expect(await available(1)).toEqual(['member3']);

  await pick(3);
  await available(3);
  expect(await evict('member3')).toMatchObject({ type: 'Executed', status: 'True' });
  const scheduled = await eventually('the placement to fall short', async () => {
    const found = condition(await read({ ...CLUSTER_PLACEMENT, name: ns }), 'ClusterResourcePlacementScheduled');
    return found.status === 'False' && found;
  });
  expect(scheduled.reason).toBe('SchedulingPolicyUnfulfilled');
});

test('a placement that only reports differences deletes what it audited, unless it may take nothing over', async () => {
  const [member1, member2] = fleet.members;
  const objects = [make.namespace(ns), make.deployment(ns, 'web', { replicas: 1 })];
  for (const { api } of [fleet.hub, member1, member2]) for (const object of objects) await api.create(object);
  const placements = (
    [
      ['member1', 'Always'],
      ['member2', 'Never'],
    ] as const
  ).map(([name, whenToTakeOver]) =>
    place.clusterPlacement(`${ns}-${name}`, [place.selectNamespace(ns)], place.pickFixed(name), {
      applyStrategy: { type: 'ReportDiff', whenToTakeOver },
    }),
  );
  for (const placement of placements) await fleet.hub.api.create(placement);
  await eventually(
    'both to report',
    async () => (await bindings()).filter((it) => condition(it, 'DiffReported')?.status === 'True').length === 2,
  );

  for (const { metadata } of placements) await remove({ ...CLUSTER_PLACEMENT, ...metadata });

  await eventually('the Works to go', async () => (await fleet.hub.api.list(WORK)).length === 0);
  expect([await webIn(member1), (await webIn(member2)).metadata.ownerReferences]).toEqual([undefined, []]);
});

test('a copy is available with its only workload overridden away', async () => {
  const web = make.deployment(ns, 'web', { replicas: 1 });
  const override = place.overrideOutside('member1', ns, web, { overrideType: 'Delete' });
  for (const object of [make.namespace(ns), web, override]) await fleet.hub.api.create(object);
  await fleet.hub.api.create(place.clusterPlacement(ns, [place.selectNamespace(ns)], place.pickAll()));

  await available(3);

  expect((await Promise.all(fleet.members.map(webIn))).map(Boolean)).toEqual([true, false, false]);
});

test("a change to an InternalMemberCluster's spec brings a heartbeat, and the hub undoes it", async () => {
  const internal = { ...kinds.INTERNAL_MEMBER_CLUSTER, namespace: MEMBER1_SPACE.name, name: 'member1' };
  const reported = () =>
    eventually('the agent to report on the spec that the hub wants', async () => {
      const { metadata, spec, status } = await read(internal);
      const isCurrent = status.agentStatus[0].conditions.some((it) => it.observedGeneration === metadata.generation);
      return (
        spec.heartbeatPeriodSeconds === 200 && isCurrent && Date.parse(status.agentStatus[0].lastReceivedHeartbeat)
      );
    });
  await amendMember(fleet.hub, 'member1', { heartbeatPeriodSeconds: 200 });
  await reported();
  // A heartbeat is in whole seconds, and the last of the quick ones may still be due.
  await sleep(2500);
  const before = await reported();

  await fleet.hub.api.patch(internal, { spec: { heartbeatPeriodSeconds: 199 } });

  expect(await reported()).toBeGreaterThan(before);
});

test('PickFixed cannot be evicted, and a namespaced placement moves when its binding is deleted', async () => {
  await placeWeb(place.pickFixed('member1', 'member2'), 2, 'NamespaceOnly');
  expect(await webIn(fleet.members[1])).toBeUndefined();
  expect(await evict('member1')).toMatchObject({ type: 'Valid', status: 'False' });

  await cordon('member3');
  const web = { group: 'apps', version: 'v1', kind: 'Deployment', name: 'web' };
  await fleet.hub.api.create(place.placement(ns, 'web', [web], place.pickN(1)));
  expect(await available(1, BINDING)).toEqual(['member2']);
  await cordon('member2');
  const [binding] = await bindings(BINDING);
  await remove({ ...BINDING, ...binding.metadata });
  await gone({ ...BINDING, ...binding.metadata });

  expect(await available(1, BINDING)).toEqual(['member1']);
  expect((await works()).find((it) => it.metadata.name === `${ns}.web-work`).metadata.labels).toMatchObject({
    'kubernetes-fleet.io/parent-CRP': 'web',
    'kubernetes-fleet.io/parent-placement-namespace': ns,
  });

  await fleet.hub.api.patch({ ...CLUSTER_PLACEMENT, name: ns }, { spec: { policy: { clusterNames: ['member1'] } } });
  expect(await available(1)).toEqual(['member1']);
});

test('a leave leaves the workloads in the member', async () => {
  const [member1] = fleet.members;
  await placeWeb(place.pickFixed('member1'), 1);

  await remove(MEMBER1);
  await gone(MEMBER1);

  expect(await read(MEMBER1_SPACE)).toBeUndefined();
  const web = await webIn(member1);
  const [applied]: any[] = await member1.api.list(APPLIED_WORK);
  expect(web.metadata.ownerReferences).toMatchObject([{ kind: 'AppliedWork', uid: applied.metadata.uid }]);
  expect(applied.status.appliedResources).toContainEqual(expect.objectContaining({ uid: web.metadata.uid }));
});

test('a dead member holds its Work but not its binding, and goes with its InternalMemberCluster', async () => {
  await placeWeb(place.pickAll(), 3);
  await fleet.stopAgent('member1');
  await cordon('member1');
  await evict('member1');
  await available(2);
  expect(await works()).toMatchObject([{ metadata: { deletionTimestamp: expect.any(String) } }]);

  const internal = { ...kinds.INTERNAL_MEMBER_CLUSTER, namespace: MEMBER1_SPACE.name, name: 'member1' };
  await remove(MEMBER1);
  await eventually('the leave to start', async () => (await read(internal)).spec.state === 'Leave');
  expect(condition(await read(MEMBER1), 'Joined').status).not.toBe('False');
  await remove(internal);
  await gone(MEMBER1);
});

test('a stuck namespace waits for a finalizer that the guard rail keeps people from removing', async () => {
  await placeWeb(place.pickFixed('member1'), 1);
  await fleet.stopAgent('member1');
  await remove(MEMBER1_SPACE);
  await remove(MEMBER1);
  await eventually('the Work to terminate', async () => (await works())[0].metadata.deletionTimestamp);
  await sleep(1000);
  const [{ metadata }] = await works();
  expect(metadata.finalizers).toEqual([WORK_CLEANUP]);
  await expect(fleet.join(fleet.members[0])).rejects.toMatchObject({ code: 409 });

  const release = ({ api }: TestCluster) => api.patch({ ...WORK, ...metadata }, { metadata: { finalizers: null } });
  const person = openCluster('hub', fleet.personKubeconfig);
  await expect(release(person).finally(() => person.api.close())).rejects.toMatchObject({
    code: 403,
    message: expect.stringMatching(/fleetmembernamespacedresources\.guardrail.*'person'.*people system:authenticated/),
  });

  await release(fleet.hub);
  await gone(MEMBER1);
  await fleet.join(fleet.members[0]);
});
