// The verbs that empty no member: sweep, delete and why.
import * as place from '../../../sandbox/manifests-kubefleet.js';
import * as make from '../../../sandbox/manifests.js';
import { APPLIED_WORK, CLUSTER_BINDING, WORK } from '../../../sandbox/stand-ins/kubefleet/kinds.js';
import { Deleter, holdsOn } from '../../support/cascade.js';
import { runWarmCli } from '../../support/cli.js';
import { KubeFleetScenario, MEMBER1_SPACE } from '../../support/kubefleet-scenario.js';
import { findOrphans, listed, NO_MINIMUM, startSweep, writeConfig } from '../../support/orphans.js';
import { chain, explained, runRemedy } from '../../support/remedies.js';
import { CONFIG_MAP, eventually, names, stepOf } from '../../support/scenario.js';

const s = new KubeFleetScenario();
const d = new Deleter(s, 'hub');
const work = (name: string, labels = {}, manifest = make.configMap(s.ns, name)) => ({
  ...WORK,
  metadata: { namespace: MEMBER1_SPACE.name, name: `t-${name}`, labels },
  spec: { workload: { manifests: [manifest] } },
});
const ofBinding = (name: string) => ({
  'kubernetes-fleet.io/parent-resource-binding': name,
  'kubernetes-fleet.io/parent-CRP': name,
});
const binding = (name: string, targetCluster: string, labels = {}) => ({
  ...CLUSTER_BINDING,
  metadata: { name: `t-${name}`, labels },
  spec: {
    state: 'Scheduled',
    targetCluster,
    resourceSnapshotName: '',
    schedulingPolicySnapshotName: 'none',
    clusterDecision: { clusterName: targetCluster, selected: true, reason: 'by hand' },
  },
});

beforeEach(() => s.keepAlive());

// First, as the state folder remembers the ways into the members that the sweep's config gives.
test("a placement outlives its Works and the member's objects, and nothing that it copies is ever held", async () => {
  const placement = await s.placeWeb(place.pickFixed('member1', 'member2'), 2);
  const web = s.app('web');
  expect((await d.plan('deploy/web')).plan.risks.map(({ reason }) => reason)).toEqual([
    'CannotBeHeld',
    'CopiesNotFollowed',
  ]);
  await expect(s.unmoor.guard({ type: 'deploy', ...d.where })).rejects.toMatchObject({ code: 'CannotGuard' });
  const target = `clusterresourceplacement/${s.ns}`;
  await expect(d.plan(target, { memberKubeconfig: s.hub.kubeconfig })).rejects.toMatchObject({ code: 'WrongMember' });

  const release = await s.hold(s.member1, web);
  const id = await d.start(target, { memberKubeconfig: s.member1.kubeconfig });
  const { gate, plan } = await s.atGate(id, 'outage');
  expect(gate.objects).toMatchObject([{ kind: 'Namespace', cluster: 'member2', reason: 'UnmanagedContent' }]);
  expect(plan.risks.filter(({ reason }) => reason === 'MemberNotVisible')).toMatchObject([
    { object: { name: 'member2' } },
  ]);
  await s.unmoor.approve(id);
  await eventually('the copy to be asked', async () => (await s.read(s.member1, web)).metadata.deletionTimestamp);
  await s.when(id, 'the wait for the copy', (teardown) => stepOf(teardown) === 'await-finalization');
  expect(holdsOn(await d.read(placement))).toHaveLength(1);

  await release();
  const { state, receipt } = await s.ended(id);
  expect([state, receipt.verification]).toEqual(['completed', 'attested']);
  expect([await d.has(placement), await s.works(), await s.member1.api.list(APPLIED_WORK)]).toEqual([false, [], []]);
  expect([await s.has(s.member1, make.namespace(s.ns)), await s.has(s.member2, web), await d.has(web)]).toEqual([
    false,
    false,
    true,
  ]);
});

test('orphans of every kind are found and removed, in the member too, what is wanted stays, and a namespace with other things in it is asked about', async () => {
  await s.placeWeb(place.pickFixed('member1'), 1);
  const config = await writeConfig(s, { members: { member1: s.member1.kubeconfig, member2: s.member2.kubeconfig } });
  const healthy = await findOrphans(s, { kubeconfig: undefined, config });
  expect([healthy.orphans, healthy.unchecked.map(({ object, reason }) => [object.name, reason])]).toEqual([
    [],
    [['member3', 'NoMemberAccess']],
  ]);

  const ghost = { ...make.namespace(`fleet-member-${s.ns}`) };
  const applied = (name: string, workNamespace: string) => ({
    ...APPLIED_WORK,
    metadata: { name },
    spec: { workName: name, workNamespace },
  });
  const { metadata } = await s.member1.api.create(applied('t-stray', MEMBER1_SPACE.name));
  const ownerReferences = [{ ...APPLIED_WORK, name: 't-stray', uid: metadata.uid }];
  await s.member1.api.create({ ...CONFIG_MAP, metadata: { namespace: s.ns, name: 'stray', ownerReferences } });
  await s.member1.api.create(applied('t-other-hub', 'fleet-member-member10'));
  await s.create(
    work('lost', ofBinding('t-lost')),
    work('by-hand'),
    work('space', ofBinding('t-space'), make.namespace(s.space('shared'))),
    binding('unplaced', 'member2', { 'kubernetes-fleet.io/parent-CRP': 't-gone' }),
    binding('departed', 'departed'),
    { ...ghost, metadata: { ...ghost.metadata, labels: { 'kubernetes-fleet.io/is-fleet-resource': 'true' } } },
  );
  for (const name of ['lost', 'by-hand']) await eventually(name, () => s.has(s.member1, CONFIG_MAP, name));
  const mine = make.configMap(s.space('shared'), 'mine');
  await eventually('the namespace', () => s.member1.api.create(mine));

  const command = ['sweep', '--config', config, '--delete', '--approve', 'plan', ...NO_MINIMUM];
  const { code, json } = await runWarmCli([...command, '--state-dir', s.stateDir, '--no-worker', '-o', 'json']);
  expect([code, json.gate.name, names(json.gate.objects)]).toEqual([3, 'outage', ['ConfigMap/mine']]);
  expect((await s.read(s.hub, work('space'))).metadata.deletionTimestamp).toBeUndefined();
  expect(await s.has(s.member1, mine)).toBe(true);
  await s.unmoor.approve(json.id);
  const { state, orphans, receipt } = await s.ended(json.id);

  expect([state, receipt.verification, listed(orphans.filter((orphan) => orphan.state === 'removed'))]).toEqual([
    'completed',
    'verified',
    [
      'BindingGone Work/t-lost',
      'BindingGone Work/t-space',
      'ClusterGone ClusterResourceBinding/t-departed',
      `NamespaceWithoutCluster Namespace/${ghost.metadata.name}`,
      'TemplateGone ClusterResourceBinding/t-unplaced',
      'WorkGone AppliedWork/t-stray',
    ],
  ]);
  expect(orphans).toHaveLength(6);
  const left = await s.member1.api.list(CONFIG_MAP, { namespace: s.ns });
  expect(left.map((it) => it.metadata.name).sort()).toEqual(['by-hand', 'kube-root-ca.crt']);
  expect([await s.has(s.member1, s.app('web')), await s.has(s.member1, applied('t-other-hub', ''))]).toEqual([
    true,
    true,
  ]);
});

test("a lost unjoin's edit of a placement is put back, its old copy stays, and a dead member goes only by a selector", async () => {
  const placement = await s.placeWeb(place.pickN(1), 1);
  for (const member of s.fleet.members.slice(1)) await s.fleet.setReadyDelay(member, Infinity);
  const unjoin = await s.unjoin();
  await eventually('the extra copy', async () => (await s.targetsOf(placement)).length === 2);
  await s.temporal.workflow.getHandle(unjoin).terminate();
  await s.fleet.join(s.member2, { name: 't-dev', labels: { env: 'dev' } });
  await s.fleet.stopAgent('t-dev');
  await s.untilMissed('t-dev');
  const dead = (await findOrphans(s, { deadAfterMs: 0 })).orphans.find(({ object }) => object.name === 't-dev');
  expect([dead.reason, dead.action]).toEqual(['ClusterDead', 'none']);

  const id = await startSweep(s, { selector: 'env=dev', deadAfterMs: 0, approve: ['plan', 'abandon'] });
  const { orphans, receipt } = await s.ended(id);

  expect(listed(orphans.filter(({ state }) => state === 'removed'))).toEqual([
    'ClusterDead MemberCluster/t-dev',
    `StaleMark ClusterResourcePlacement/${s.ns}`,
    'StaleMark MemberCluster/member1',
  ]);
  expect(names(receipt.deleted)).toContain('MemberCluster/t-dev');
  const { metadata, spec } = await s.read(s.hub, placement);
  expect([spec.policy.numberOfClusters, metadata.annotations['unmoor.io/edits']]).toEqual([1, undefined]);
  await eventually('only the old copy to be left', async () => (await s.targetsOf(placement)).join() === 'member1');
});

test('a namespace that has gone from the hub is followed into a member, even one that has no AppliedWork left', async () => {
  const placement = await s.placeWeb(place.pickFixed('member1'), 1);
  const local = await s.member1.api.create(make.configMap(s.ns, 'local'));
  await s.hold(s.member1, local);
  await s.remove(s.hub, make.namespace(s.ns));
  await eventually('it to leave the hub', async () => !(await s.has(s.hub, make.namespace(s.ns))));
  // Asking why is too dear to wait with.
  await eventually('only the held object to be left', async () => {
    const { status } = await s.read(s.member1, make.namespace(s.ns));
    const isHeld = status.conditions?.some((it) => it.type === 'NamespaceFinalizersRemaining' && it.status === 'True');
    return isHeld && (await s.pods(s.member1)).length === 0;
  });
  const [object, cause] = [`ns/${s.ns}`, 'ConfigMap/local@member1 FinalizerPending'];
  const expected = [`Namespace/${s.ns} LeftBehind`, `Namespace/${s.ns}@member1 WaitingForDependents`, cause];
  const given = { object, kubeconfig: s.hub.kubeconfig, memberKubeconfig: s.member1.kubeconfig };

  const answer = await eventually(cause, async () => {
    const links = chain(await s.unmoor.why(given));
    return links.at(-1) === cause && links;
  });
  expect(answer).toEqual(expected);
  await expect(s.unmoor.why({ object, kubeconfig: s.hub.kubeconfig })).rejects.toThrow(
    /member1.* could not be searched/,
  );

  // As the agent does when it has waited for five minutes.
  const owners = (await s.read(s.member1, make.namespace(s.ns))).metadata.ownerReferences;
  const ownerReferences = owners.map((owner) => ({ ...owner, blockOwnerDeletion: false }));
  await s.patch(s.member1, make.namespace(s.ns), { metadata: { ownerReferences } });
  await s.remove(s.hub, placement);
  await eventually('the AppliedWork to go', async () => (await s.member1.api.list(APPLIED_WORK)).length === 0);
  expect(chain(await s.unmoor.why(given))).toEqual(expected);
  const ofPlacement = await s.unmoor.why({ ...given, object: `clusterresourceplacement/${s.ns}` });
  expect(chain(ofPlacement).slice(-2)).toEqual(expected.slice(-2));
  const config = await writeConfig(s, { members: { member1: s.member1.kubeconfig } });
  await runRemedy(s, (await explained(s, cause, { object, config })).blockers.at(-1));
  expect(await s.has(s.member1, local)).toBe(false);
});
