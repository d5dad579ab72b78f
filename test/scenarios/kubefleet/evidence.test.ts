// Each test builds its situations side by side, in a namespace and a placement each, and empties member1 once.
import * as place from '../../../sandbox/manifests-kubefleet.js';
import * as make from '../../../sandbox/manifests.js';
import * as kinds from '../../../sandbox/stand-ins/kubefleet/kinds.js';
import { KubeFleetScenario, MEMBER1 } from '../../support/kubefleet-scenario.js';
import { isOpen } from '../../support/library.js';
import { requesting, startReverter } from '../../support/reverter.js';
import { eventually, NEVER_MS } from '../../support/scenario.js';

const s = new KubeFleetScenario();
const MANAGED = { annotations: { 'meta.helm.sh/release-name': 'shop' } };
const own = (name: string) => make.configMap(s.space(name), 'own');
const delaySpares = (seconds?: number) =>
  Promise.all([s.member2, s.member3].map((member) => s.fleet.setReadyDelay(member, seconds)));

async function pause(id: string) {
  await s.unmoor.pause(id);
  await s.when(id, 'the pause', ({ paused }) => paused && !paused.pending);
}

beforeEach(() => s.keepAlive());

test('what is proven moves unasked and costs no other cluster anything, and all else is at the gate', async () => {
  await s.hurry({ settleMs: 4000 });
  const job = s.jobIn(s.space('done'), 'once');
  await s.fill(s.member1, 'audit', s.webIn('audit'));
  await s.fill(s.member1, 'glance', s.webIn('glance'));
  // Of the clusters that fit, the scheduler picks member3.
  await s.fill(s.member3, 'plain', own('plain'));
  await s.fill(s.member3, 'clash', s.webIn('clash', { replicas: 1 }));
  for (const name of ['plain', 'begun', 'clash', 'audit', 'glance', 'switched', 'scaled'])
    await s.fill(s.hub, name, s.webIn(name));
  await s.fill(s.hub, 'done', job);
  const auditing = (whenToTakeOver?: 'Never') => ({ applyStrategy: { type: 'ReportDiff' as const, whenToTakeOver } });
  const [plain, begun] = [s.placementOf('plain'), s.placementOf('begun')];
  await s.onMember1([
    plain,
    begun,
    ...['clash', 'switched', 'done'].map((name) => s.placementOf(name)),
    // Real agents put a scaled Deployment back, unless it is told to stay as it has drifted.
    s.placementOf('scaled', place.pickN(1), { applyStrategy: { whenToApply: 'IfNotDrifted' } }),
    s.placementOf('audit', place.pickFixed('member1'), auditing()),
    s.placementOf('glance', place.pickFixed('member1'), auditing('Never')),
  ]);
  await s.patch(s.hub, s.placementOf('switched'), { spec: { strategy: auditing('Never') } });
  const [pod] = await eventually('the Job to start', async () => {
    const pods = await s.podsIn(s.member1, 'done');
    return pods.some(({ status }) => status.phase === 'Running') && pods;
  });
  await s.patch(s.member1, pod, { status: { phase: 'Succeeded', conditions: [] } }, 'status');
  await eventually('it to finish', async () => (await s.read(s.member1, job)).status.completionTime);
  await eventually('member1 to run 3', async () => {
    await s.patch(s.member1, s.webIn('scaled'), { spec: { replicas: 3 } });
    return (await s.readyIn(s.member1, s.webIn('scaled'))) === 3;
  });
  const before = await Promise.all([plain, begun].map((it) => s.asWritten(it)));
  const hosts = await Promise.all([plain, begun].map((it) => s.followBindings(it)));
  // A surge in the form that 0.1.0 left.
  const edits = { base: 1, surges: { member1: { need: 1, since: new Date().toISOString() } }, avoided: [] };
  await s.patch(s.hub, begun, {
    metadata: { annotations: { 'unmoor.io/edits': JSON.stringify(edits) } },
    spec: { policy: { numberOfClusters: 2 } },
  });

  const id = await s.drain({ stuckAfterMs: 4000 });
  const expected = [
    'audit Namespace: AuditedObject',
    'audit/web: AuditedObject',
    'clash/web: Takeover',
    'done/once: RunsAgain',
    'scaled/web: FewerReady',
    'switched Namespace: AuditedObject',
    'switched/web: AuditedObject',
  ];
  const { gate, plan, receipt } = await s.when(
    id,
    'all that is provable to have moved',
    ({ gate, receipt }) => `${s.asked(gate)}` === `${expected}` && receipt.moved.length === 4,
  );

  expect(plan.risks.map(({ object, reason }) => `${s.short(object)}: ${reason}`)).toEqual(
    expect.arrayContaining(['done/once: RunsAgain', 'audit/web: AuditedObject']),
  );
  expect(gate.objects.find((it) => s.short(it) === 'scaled/web')).toMatchObject({ ready: 5, readyAfter: 2 });
  const proof = { code: 'ReadyReplicas', ran: 2, readyAfter: 2 };
  const proofs = receipt.moved.filter((it) => it.namespace).map((it) => [s.short(it), it.proof]);
  expect([Object.fromEntries(proofs), receipt.deleted]).toEqual([{ 'plain/web': proof, 'begun/web': proof }, []]);
  for (const name of ['audit', 'glance', 'switched', 'clash'])
    expect([name, await s.readyIn(s.member1, s.webIn(name))]).toEqual([name, 2]);
  expect(await s.targetsOf(s.placementOf('done'))).toEqual(['member1']);
  for (const [index, placement] of [plain, begun].entries()) {
    await eventually('the moved placement to be settled', async () => !(await s.asWritten(placement)).edits);
    expect([await s.asWritten(placement), hosts[index]()]).toEqual([before[index], ['member1', 'member3']]);
  }
  await eventually('the old copy to go', async () => !(await s.has(s.member1, s.webIn('begun'))));
  expect(await s.readyIn(s.member3, s.webIn('begun'))).toBe(2);

  // The cancel drops the replacements, one of them in a namespace that its cluster had already.
  await s.unmoor.cancel(id);
  expect((await s.ended(id)).state).toBe('cancelled');
  await eventually('the replacements to go', async () => (await s.targetsOf(s.placementOf('clash'))).length === 1);
  const { spec, metadata } = await s.read(s.member3, s.webIn('clash'));
  expect([spec.replicas, metadata.ownerReferences, await s.has(s.member3, own('plain'))]).toEqual([1, [], true]);
});

/** An External placement on member1, with an update run that is open. The function returned lets that run succeed. */
async function stage(staged) {
  const stages = [{ name: 'all', labelSelector: {} }];
  await s.create({ ...kinds.CLUSTER_UPDATE_STRATEGY, metadata: { name: s.ns }, spec: { stages } });
  const run = (name: string, state = '') => ({
    ...kinds.CLUSTER_UPDATE_RUN,
    metadata: { name: s.space(name) },
    spec: { placementName: staged.metadata.name, stagedRolloutStrategyName: s.ns, state },
  });
  const outcomeOf = async (name: string, type = 'Succeeded') =>
    (await s.read(s.hub, run(name))).status?.conditions?.find((it) => it.type === type)?.status;
  await s.onMember1([staged], undefined, async () => {
    await eventually('it to be scheduled', async () => (await s.targetsOf(staged)).length === 1);
    await s.create(run('first', 'Run'));
  });
  await eventually('the first run to end', () => outcomeOf('first'));
  await s.create(run('open', 'Initialize'));
  await eventually('the next to be open', () => outcomeOf('open', 'Initialized'));
  return async () => {
    await s.patch(s.hub, run('open'), { spec: { state: 'Run' } });
    expect(await eventually('it to end', () => outcomeOf('open'))).toBe('True');
  };
}

test('owners keep their say while replacements are awaited, and a cancel drops only the copies that never served', async () => {
  await s.hurry({ blockerAfterMs: 1000 });
  const managed = await s.placeWeb(place.pickN(1), 1);
  await s.patch(s.hub, managed, { metadata: MANAGED });
  const [pair, staged] = [
    s.placementOf('pair', place.pickN(2)),
    s.placementOf('staged', place.pickN(1), { type: 'External' }),
  ];
  for (const name of ['pair', 'staged']) await s.fill(s.hub, name, s.webIn(name));
  await s.fill(s.member3, 'pair', own('pair'));
  await s.onMember1([pair], ['member3']);
  const endRun = await stage(staged);
  const written = () => Promise.all([managed, staged, pair].map((it) => s.asWritten(it)));
  const stagedBindings = async () =>
    (await s.bindingsOf(staged)).map(({ metadata }) => [metadata.uid, metadata.generation]);
  const [before, bindings] = [await written(), await stagedBindings()];
  const shortfalls = await s.capacity({ web: 2 });
  await delaySpares(Infinity);

  // An update run that is open is not aborted.
  const id = await s.unjoin({ ...s.seen, stuckAfterMs: NEVER_MS });
  const { plan } = await s.blockedOn(id, 'UpdateRunAborted');
  const risks = plan.risks.filter(({ object }) => object.name === staged.metadata.name).map(({ reason }) => reason);
  expect(risks.sort()).toEqual(['ExternalRollout', 'PlacementEdit', 'UpdateRunAborted']);
  await endRun();
  for (const placement of [staged, managed])
    await eventually('a replacement to be scheduled', async () => (await s.targetsOf(placement)).length === 2);
  expect((await s.asWritten(managed)).shifted).toEqual([1_000_000]);

  // A count that is put back drops the new copy. By name, the scheduler would drop member1 first and member2 next.
  await eventually('the replacement to start', () => s.has(s.member3, s.webIn('pair')));
  await pause(id);
  await s.patch(s.hub, pair, { spec: { policy: { numberOfClusters: 2 } } });
  await eventually('a copy to be dropped', async () => (await s.targetsOf(pair)).length === 2);
  expect(await s.targetsOf(pair)).toEqual(['member1', 'member2']);
  await eventually('it to be cleaned up', async () => !(await s.has(s.member3, s.webIn('pair'))));
  expect((await s.read(s.member3, own('pair'))).metadata.deletionTimestamp).toBeUndefined();

  // Its owner's later word on the count stands.
  await s.patch(s.hub, pair, { spec: { policy: { numberOfClusters: 4 } } });
  before[2].spec.policy = place.pickN(4);
  await s.unmoor.cancel(id);
  const { state, receipt } = await s.ended(id);

  for (const placement of [staged, managed])
    await eventually('the replacement to go', async () => (await s.targetsOf(placement)).length === 1);
  expect([state, receipt.moved, await s.targetsOf(managed), await shortfalls()]).toEqual([
    'cancelled',
    [],
    ['member1'],
    [],
  ]);
  // Any change to the binding of an External placement would leave it stale.
  expect([await written(), await stagedBindings()]).toEqual([before, bindings]);
  expect((await s.read(s.hub, MEMBER1)).spec.taints ?? []).toEqual([]);
});

test('an old copy stays for a target that has died since it was ready, and a cancel keeps a replacement that alone serves', async () => {
  await s.hurry({ blockerAfterMs: 1000, settleMs: 3000 });
  await s.fill(s.hub, 'late', s.webIn('late'));
  await s.fill(s.hub, 'failing', s.webIn('failing'));
  const placements = [s.placementOf('late'), s.placementOf('failing')];
  const budgets = placements.map(({ metadata }) => ({ ...kinds.BUDGET, metadata, spec: { minAvailable: 2 } }));
  await s.onMember1(placements);
  await s.create(...budgets);
  const id = await s.drain({ stuckAfterMs: NEVER_MS });
  await s.when(
    id,
    'both to wait for their budgets',
    ({ blockers }) => blockers.filter(({ reason }) => reason === 'EvictionBlocked').length === 2,
  );

  await pause(id);
  await s.fleet.stopAgent('member3');
  for (const budget of budgets) await s.remove(s.hub, budget);
  await s.unmoor.unpause(id);
  await s.blockedOn(id, 'TargetUnconfirmed');
  expect([await s.readyIn(s.member1, s.webIn('late')), await s.readyIn(s.member1, s.webIn('failing'))]).toEqual([2, 2]);

  await pause(id);
  await s.fleet.startAgent('member3');
  await s.fleet.setReadyDelay(s.member1, Infinity);
  for (const pod of await s.podsIn(s.member1, 'failing')) await s.remove(s.member1, pod);
  await eventually('the old copy to fail', async () => (await s.readyIn(s.member1, s.webIn('failing'))) === 0);
  await s.unmoor.cancel(id);

  const { state, receipt } = await s.ended(id);
  expect([state, receipt.moved.map((it) => s.short(it)).sort()]).toEqual([
    'cancelled',
    ['failing Namespace', 'failing/web'],
  ]);
  await eventually(
    'one copy of each to be left',
    async () => `${await Promise.all(placements.map((it) => s.targetsOf(it)))}` === 'member1,member3',
  );
});

test('placements in a Namespace that is itself moving go together, and a cancel does not drop it from under them', async () => {
  const apps = ['a', 'b'].map((name) => make.deployment(s.space('nest'), name));
  const inner = apps.map((app) =>
    place.placement(s.space('nest'), app.metadata.name, [place.select(app)], place.pickN(1)),
  );
  const carrier = place.clusterPlacement(
    s.space('nest'),
    [place.selectNamespace(s.space('nest'), 'NamespaceOnly')],
    place.pickN(1),
  );
  const target = s.member3;
  const readyOn = (member) => Promise.all(apps.map((app) => s.readyIn(member, app)));
  await s.fill(s.hub, 'nest', ...apps);
  await s.onMember1([carrier]);
  await s.onMember1(inner);
  const budget = { ...kinds.BUDGET, metadata: carrier.metadata, spec: { minAvailable: 2 } };
  await s.create(budget);
  await s.member1.api.create(own('nest'));

  const id = await s.drain({ stuckAfterMs: NEVER_MS, wave: '1' });
  await eventually('both replacements to be ready', async () => `${await readyOn(target)}` === '2,2');
  await s.when(
    id,
    'the gate',
    ({ gate, state }) => s.asked(gate).includes('nest Namespace: Collateral') && state === 'waiting',
  );
  expect(await Promise.all(inner.map((it) => s.targetsOf(it)))).toEqual(inner.map(() => ['member1', 'member3']));

  await s.unmoor.approve(id);
  await s.blockedOn(id, 'EvictionBlocked');
  expect(await readyOn(s.member1)).toEqual([0, 0]);
  await s.unmoor.cancel(id);
  await s.remove(s.hub, budget);
  const isAsked = ({ gate }) => s.asked(gate).join() === 'nest Namespace: Collateral';
  if (isOpen(await s.when(id, 'the end or the gate', (it) => !isOpen(it) || isAsked(it)))) await s.unmoor.approve(id);
  expect((await s.ended(id)).state).toBe('cancelled');
  await eventually('one copy of the Namespace to be left', async () => (await s.targetsOf(carrier)).length === 1);
  expect([await s.targetsOf(carrier), await readyOn(target)]).toEqual([['member3'], [2, 2]]);
});

test('the plan names a shortfall, the unknown and a manager; reverted edits block until the reverter is stopped', async () => {
  await s.hurry({ probationMs: 3000 });
  const resources = { requests: { cpu: '1M', 'ephemeral-storage': '1Gi' } };
  await s.create(s.app('huge', { replicas: 1, podSpec: { containers: [{ name: 'app', image: 'app', resources }] } }));
  await s.fill(s.hub, 'fixed', s.webIn('fixed', requesting('1')));
  const counted = place.clusterPlacement(s.ns, [place.selectNamespace(s.ns)], place.pickN(1));
  const fixed = s.placementOf('fixed', place.pickFixed('member1', 'member2'));
  Object.assign(counted.metadata, MANAGED);
  await s.onMember1([counted, fixed]);
  await delaySpares(Infinity);
  const revert = (placement, manager: string, fix: (policy) => unknown) =>
    startReverter(s, { ...placement, ...placement.metadata }, manager, ({ policy }) => fix(policy));
  const reverted = (message: string) =>
    s.when(id, message, ({ blockers }) => blockers.some((it) => it.reason === 'Reverted' && it.message === message));

  const renaming = revert(fixed, 'kustomize-controller', ({ clusterNames }) =>
    clusterNames.includes('member1') ? undefined : { policy: { clusterNames: ['member1', 'member2'] } },
  );
  const id = await s.empty({ ...s.seen, approve: ['plan', 'outage'], stuckAfterMs: NEVER_MS });
  const { plan } = await reverted(
    'the exclusion of the cluster was reverted by the field manager kustomize-controller',
  );
  await renaming.stop();

  const about = (reason: string) =>
    plan.risks.filter((risk) => risk.reason === reason).map(({ object, message }) => `${object.name}: ${message}`);
  expect(about('OtherWriter')).toEqual([
    expect.stringContaining(`${s.ns}: Helm release shop manages it, and may revert`),
  ]);
  expect(about('CapacityShort')).toEqual([
    expect.stringContaining(`${s.ns}: no room for its replacement: cpu 1000000`),
  ]);
  expect(about('CapacityUnknown')).toEqual(
    ['member2', 'member3'].map((name) =>
      expect.stringContaining(`${name}: the hub does not report its free ephemeral-storage,`),
    ),
  );
  expect(about('QuotaUnknown')).toHaveLength(2);

  // The worst moment for a revert: the replacement is bound but not ready, and the scheduler has to drop one of the two.
  const bound = async () =>
    (await s.bindingsOf(counted)).filter(({ spec }) => spec.state === 'Bound').map(({ spec }) => spec.targetCluster);
  await eventually('the replacement to be bound', async () => (await bound()).length === 2);
  const lowering = revert(counted, 'argocd-controller', ({ numberOfClusters }) =>
    numberOfClusters === 1 ? undefined : { policy: { numberOfClusters: 1 } },
  );
  const { blockers } = await reverted(
    'the raised numberOfClusters was reverted by the field manager argocd-controller',
  );

  expect(blockers.find(({ message }) => message.includes('argocd')).object.name).toBe(s.ns);
  // Each retry of the edit binds a second copy for a moment.
  const left = await eventually('one copy to be dropped', () => bound().then((it) => it.length === 1 && it));
  expect(left).toEqual(['member1']);
  await lowering.stop();
  expect(lowering.reverts).toBeLessThanOrEqual(2);
  await delaySpares(undefined);

  expect((await s.atGate(id, 'final')).blockers).toEqual([]);
  await eventually('one copy to be left', async () => (await s.targetsOf(counted)).length === 1);
  expect([await s.targetsOf(fixed), await s.works()]).toEqual([['member2'], []]);
});
