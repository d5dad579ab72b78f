import { CLUSTER_ROLE } from '../../../kube/objects.js';
import * as place from '../../../sandbox/manifests-kubefleet.js';
import * as make from '../../../sandbox/manifests.js';
import { APPLIED_WORK } from '../../../sandbox/stand-ins/kubefleet/kinds.js';
import { KubeFleetScenario } from '../../support/kubefleet-scenario.js';
import { findOrphans, writeConfig } from '../../support/orphans.js';
import { eventually, HOLD, names, NEVER_MS } from '../../support/scenario.js';
import { podUidsOf, slowToStop, watchPlaces } from '../../support/singleton.js';

const s = new KubeFleetScenario();
const causes = (entries) => entries.map(({ object, name = object.name, reason }) => `${name}: ${reason}`).sort();

beforeEach(() => s.keepAlive());

test('--keep parts a placement that holds both kinds, and a sweep leaves what stays alone', async () => {
  const [db, settings] = [s.app('db', { replicas: 1, configMap: 'settings' }), make.configMap(s.ns, 'settings')];
  const unrelated = make.configMap(s.ns, 'unrelated');
  await s.create(db, settings, unrelated);
  const placement = await s.placeWeb(place.pickN(1), 1);
  const shortfalls = await s.capacity({ db: 1, web: 2 });
  const before = await podUidsOf(s, s.member1, 'db');

  await expect(s.unjoin({ keep: 'app=db' })).rejects.toMatchObject({ code: 'NoMemberAccess' });
  for (const stopFirst of ['app=db', 'app=web'])
    await expect(s.unjoin({ ...s.seen, keep: 'app=db', stopFirst })).rejects.toMatchObject({
      code: 'ConflictingChoice',
    });

  const id = await s.empty({ ...s.seen, keep: 'app=db' });
  await s.atGate(id, 'final');
  // Until here a cancel would find it all in place.
  expect([(await s.pods(s.member1)).length, (await s.targetsOf(placement)).length]).toEqual([3, 2]);
  await s.unmoor.approve(id);
  const { state, plan, receipt } = await s.ended(id);

  const kept = ['ConfigMap/settings', 'Deployment/db', `Namespace/${s.ns}`];
  const moved = ['ConfigMap/unrelated', 'Deployment/web', `Namespace/${s.ns}`];
  const inMember = (entries) => names(entries.filter(({ cluster }) => cluster));
  expect([state, receipt.verification, receipt.safeToDestroy]).toEqual(['completed', 'verified', false]);
  expect([inMember(plan.keep), inMember(receipt.kept)]).toEqual([kept, kept]);
  expect([names(plan.move), names(receipt.moved)]).toEqual([moved, moved]);
  expect(causes(plan.risks)).toEqual(expect.arrayContaining(['db: KeptAndReplaced', `${s.ns}: DeletedAfterLeave`]));
  expect([await s.has(s.member1, s.app('web')), await s.has(s.member1, unrelated)]).toEqual([false, false]);
  expect([await shortfalls(), await s.member1.api.list(APPLIED_WORK)]).toEqual([[], []]);
  expect((await s.read(s.hub, placement)).spec.policy.numberOfClusters).toBe(1);

  await s.fleet.join(s.member1);
  const config = await writeConfig(s, { members: { member1: s.member1.kubeconfig } });
  const { orphans } = await findOrphans(s, { kubeconfig: undefined, config });
  expect(orphans.filter(({ object }) => [object.namespace, object.name].includes(s.ns))).toEqual([]);
  for (const object of [db, settings, make.namespace(s.ns)]) {
    const { ownerReferences, annotations } = (await s.read(s.member1, object)).metadata;
    expect([ownerReferences, Object.keys(annotations).filter((key) => key.includes('fleet'))]).toEqual([[], []]);
  }
  expect((await s.pods(s.member1)).map(({ metadata }) => metadata.uid)).toEqual(before);
});

test('--keep-workloads leaves the same Pods, free of KubeFleet', async () => {
  await s.placeWeb(place.pickFixed('member1'), 1);
  const uids = async () => (await s.pods(s.member1)).map(({ metadata }) => metadata.uid);
  const before = await uids();

  const { state, receipt } = await s.ended(await s.unjoin({ ...s.seen, keepWorkloads: true }));

  expect([state, names(receipt.kept.filter(({ cluster }) => cluster))]).toEqual([
    'completed',
    ['Deployment/web', `Namespace/${s.ns}`],
  ]);
  expect([await uids(), await s.member1.api.list(APPLIED_WORK)]).toEqual([before, []]);
  const { ownerReferences, annotations } = (await s.read(s.member1, s.app('web'))).metadata;
  expect([ownerReferences, Object.keys(annotations).filter((key) => key.includes('fleet'))]).toEqual([[], []]);
});

test('--keep-workloads needs no way into the member, and asks for nothing more', async () => {
  await s.placeWeb(place.pickFixed('member1'), 1);

  const { state, receipt } = await s.ended(await s.unjoin({ keepWorkloads: true }));

  expect([state, receipt.verification, receipt.approvals.length]).toEqual(['completed', 'attested', 1]);
  expect(names(receipt.kept)).toEqual(expect.arrayContaining(['Deployment/web', `AppliedWork/${s.ns}-work`]));
  expect(await s.pods(s.member1)).toHaveLength(2);
});

test('--stop-first waits for abandon until it can see, and never has Pods in two members, through a cancel', async () => {
  await s.hurry({ blockerAfterMs: 3000 });
  await s.create(s.app('db', { replicas: 1 }));
  const placement = await s.placeWeb(place.pickN(1), 1);
  const places = await watchPlaces(s, 'db');
  const options = { stopFirst: 'app=db', stuckAfterMs: NEVER_MS };
  const terminating = async () => (await s.pods(s.member1)).some(({ metadata }) => metadata.deletionTimestamp);

  let free = await slowToStop(s, 'db');
  const cancelled = await s.empty(options);
  const { gate } = await s.atGate(cancelled, 'outage');
  expect(causes(gate.objects)).toEqual(
    expect.arrayContaining(['db: StopFirst', 'web: StopFirst', `${s.ns}: TakeoverUnknown`]),
  );
  await s.unmoor.approve(cancelled);
  expect((await s.atGate(cancelled, 'abandon')).gate.objects).toMatchObject([{ name: 'db', cluster: 'member1' }]);
  expect([await terminating(), await s.targetsOf(placement)]).toEqual([false, ['member1']]);
  await s.empty({ ...options, ...s.seen });
  await eventually('it to be told to stop', terminating);
  await s.unmoor.cancel(cancelled);
  expect(causes((await s.ended(cancelled)).receipt.warnings)).toEqual(['db: Restarted']);
  await free();
  await eventually('it to be back', () => places.length === 3);
  expect(await s.targetsOf(placement)).toEqual(['member1']);

  free = await slowToStop(s, 'db');
  const id = await s.empty({ ...options, ...s.seen, approve: ['plan', 'outage'] });
  await s.when(id, 'the wait for the Pod', ({ blockers }) =>
    blockers.some(({ reason, message }) => reason === 'FinalizerPending' && message.includes(HOLD)),
  );
  expect(await s.targetsOf(placement)).toEqual(['member1']);
  await free();

  const { receipt } = await s.atGate(id, 'final');
  const [target, ...others] = await s.targetsOf(placement);
  await eventually('it to run elsewhere', () => places.at(-1) === target);
  expect([places, others]).toEqual([['member1', 'nowhere', 'member1', 'nowhere', target], []]);
  expect(names(receipt.moved)).toEqual(['Deployment/db', 'Deployment/web', `Namespace/${s.ns}`]);
  expect([receipt.verification, await s.works()]).toEqual(['verified', []]);
});

// Last, as the state folder remembers the config's ways into the members.
test('what a copy that is stopped first would take over is asked before the stop, unless it is seen to be nothing', async () => {
  const { member2, member3 } = s;
  await s.placeWeb(place.pickN(1), 1);
  // A member is known by the Works that it has applied.
  const role = { ...CLUSTER_ROLE, metadata: { name: s.space('all') } };
  await s.create(role);
  await s.steered(false, place.clusterPlacement(s.space('all'), [place.select(role)]), 3);
  const config = await writeConfig(s, { members: { member2: member2.kubeconfig, member3: member3.kubeconfig } });
  const input = { ...s.seen, kubeconfig: undefined, config, stopFirst: 'app=web' };

  expect((await s.plan(input)).plan.risks.filter(({ reason }) => reason.startsWith('Takeover'))).toEqual([]);
  for (const object of [make.namespace(s.ns), s.app('web', { replicas: 1 })]) await member3.api.create(object);
  const { gate } = await s.atGate(await s.empty(input), 'outage');
  expect(gate.objects).toContainEqual(expect.objectContaining({ reason: 'Takeover', name: 'web', cluster: 'member3' }));
  expect([(await s.pods(s.member1)).length, (await s.read(member3, s.app('web'))).spec.replicas]).toEqual([2, 1]);
});
