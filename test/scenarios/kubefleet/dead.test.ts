import * as place from '../../../sandbox/manifests-kubefleet.js';
import * as make from '../../../sandbox/manifests.js';
import { APPLIED_WORK, MEMBER_CLUSTER, WORK } from '../../../sandbox/stand-ins/kubefleet/kinds.js';
import { KubeFleetScenario, MEMBER1, MEMBER1_SPACE } from '../../support/kubefleet-scenario.js';
import { CONFIG_MAP, eventually, names } from '../../support/scenario.js';

const s = new KubeFleetScenario();
const WORK_CLEANUP = 'kubernetes-fleet.io/work-cleanup';
const finalizersOf = (entries) => entries.flatMap(({ finalizer }) => finalizer ?? []);
const report = (what: string, began: number) =>
  process.env.UNMOOR_TEST_TIMINGS && console.log(`${what}, seconds:`, (Date.now() - began) / 1000);

beforeEach(() => s.keepAlive(['member2', 'member3']));

async function rebuildStuckNamespace() {
  await s.placeWeb(place.pickFixed('member1'), 1);
  await s.fleet.stopAgent('member1');
  await s.remove(s.hub, MEMBER1_SPACE);
  await s.remove(s.hub, MEMBER1);
  await eventually('the Work to hang', async () => (await s.works())[0].metadata.deletionTimestamp);
}

test("a killed member's workload moves, the hub's own way frees its name, and verify cleans it later", async () => {
  const placement = await s.placeWeb(place.pickN(1), 1);
  await s.member1.api.create(make.configMap(s.ns, 'mine'));
  await s.fleet.kill(s.member1);
  await s.untilMissed('member1');

  const id = await s.unjoin({ deadAfterMs: 1000 });
  const { gate } = await s.atGate(id, 'abandon');

  expect(finalizersOf(gate.objects)).toEqual([WORK_CLEANUP]);
  expect(names(gate.objects)).toContain('Deployment/web');
  expect(await s.targetsOf(placement)).toHaveLength(2);
  const began = Date.now();
  await s.unmoor.approve(id);
  const { state, receipt } = await s.ended(id);
  report('Dead member, from approval', began);
  expect([state, receipt.verification, receipt.approvals.length]).toEqual(['completed', 'unverified', 2]);
  expect([await s.has(s.hub, MEMBER1), await s.has(s.hub, MEMBER1_SPACE)]).toEqual([false, false]);
  expect((await s.read(s.hub, placement)).spec.policy.numberOfClusters).toBe(1);

  await s.fleet.revive(s.member1);
  await s.fleet.stopAgent('member1');
  const input = { memberKubeconfig: s.member1.kubeconfig, approve: ['plan' as const] };
  const cleaned = await s.ended((await s.unmoor.verify(id, { ...input, delete: true })).id);
  expect([cleaned.receipt.verification, names(cleaned.receipt.kept)]).toEqual(['verified', [`Namespace/${s.ns}`]]);
  expect([
    await s.pods(s.member1),
    await s.member1.api.list(APPLIED_WORK),
    await s.has(s.member1, CONFIG_MAP, 'mine'),
  ]).toEqual([[], [], true]);
  expect((await s.ended((await s.unmoor.verify(id, input)).id)).receipt).toMatchObject({
    verification: 'verified',
    abandoned: [],
  });
  await s.fleet.join(s.member1);
});

test('a member that is drained while it is down loses its binding, once its unseen Namespace is given up', async () => {
  const placement = await s.placeWeb(place.pickN(1), 1);
  await s.fleet.kill(s.member1);
  await s.untilMissed('member1');

  const request = { cluster: 'member1', kubeconfig: s.kubeconfig, deadAfterMs: 0 };
  const { id } = await s.unmoor.drain({ ...request, approve: ['plan'] });
  await s.when(id, 'the Namespace at the gate', ({ gate }) => gate?.objects.some((it) => it.reason === 'Collateral'));
  expect((await s.unmoor.status(id)).gate.name).toBe('abandon');
  await s.unmoor.approve(id);

  expect(await s.ended(id)).toMatchObject({ state: 'completed', receipt: { verification: 'unverified' } });
  // A binding that has been let go of lingers for a while.
  const standing = (await s.bindingsOf(placement)).filter(
    ({ metadata, spec }) => !metadata.deletionTimestamp && spec.state !== 'Unscheduled',
  );
  expect(standing.map(({ spec }) => spec.targetCluster)).toEqual([expect.stringMatching(/member[23]/)]);
  await eventually('the others to go', async () => (await s.targetsOf(placement)).length === 1);
  expect((await s.read(s.hub, placement)).spec.policy.numberOfClusters).toBe(1);
});

test('verify --delete spares what runs in a member that has joined again, and asks where it cannot tell', async () => {
  await s.placeWeb(place.pickAll(), 3);
  await s.fleet.stopAgent('member1');
  const id = await s.unjoin({ deadAfterMs: 0, approve: ['plan', 'abandon'] });
  expect((await s.ended(id)).state).toBe('completed');
  const { uid } = (await s.read(s.member1, s.app('web'))).metadata;
  const input = { memberKubeconfig: s.member1.kubeconfig, delete: true };

  // An agent that may report to any hub by now.
  const agent = s.app('member-agent', { replicas: 0 });
  await s.member1.api.create(agent);
  const asking = (await s.unmoor.verify(id, { ...input, approve: ['plan'] })).id;
  expect((await s.atGate(asking, 'outage')).gate.objects).toMatchObject([{ name: 'web', reason: 'MayHaveRejoined' }]);

  await s.fleet.join(s.member1, { name: 't-again' });
  await s.keepAlive(['t-again']);
  await eventually('its new name to have a Work', async () => {
    return (await s.hub.api.list(WORK, { namespace: 'fleet-member-t-again' })).length > 0;
  });
  await s.unmoor.resume(asking, { approve: ['outage'] });
  const { receipt } = await s.ended(asking);

  expect([receipt.verification, receipt.deleted]).toEqual(['unverified', []]);
  expect(receipt.kept).toContainEqual(
    expect.objectContaining({ name: 'web', reason: expect.stringContaining('t-again') }),
  );
  const again = await s.ended((await s.unmoor.verify(id, { ...input, approve: ['plan'] })).id);
  expect([again.plan.delete, again.receipt.deleted]).toEqual([[], []]);
  const { metadata } = await s.read(s.member1, s.app('web'));
  expect([metadata.uid, metadata.deletionTimestamp, metadata.ownerReferences.length]).toEqual([uid, undefined, 1]);
});

test('a stuck namespace: the guard rail’s denial is explained, and the shipped ServiceAccount finishes', async () => {
  await rebuildStuckNamespace();

  const id = await s.unjoin({ kubeconfig: s.fleet.personKubeconfig, approve: ['plan', 'abandon'], deadAfterMs: 0 });
  const { blockers } = await s.blockedOn(id, 'WriteRefused');

  const { remedy, object } = blockers.find(({ reason }) => reason === 'WriteRefused');
  expect(object.kind).toBe('Work');
  expect(remedy).toMatch(/refuses person.*any ServiceAccount.*deploy\/kubefleet-rbac\.yaml/);
  expect((await s.works())[0].metadata.finalizers).toEqual([WORK_CLEANUP]);

  const command = ['unjoin', 'member1', '--approve', 'plan,abandon', '--dead-after', '0s'];
  const { code, json } = await s.cli(...command, '--kubeconfig', await s.shippedKubeconfig());

  expect([code, json.id, json.receipt.verification, finalizersOf(json.receipt.abandoned)]).toEqual([
    0,
    id,
    'unverified',
    [WORK_CLEANUP],
  ]);
  await s.fleet.join(s.member1);
});

test('what an old cluster left is removed without touching the new one of its name', async () => {
  await rebuildStuckNamespace();
  const { spec } = await s.read(s.hub, MEMBER1);
  await s.patch(s.hub, MEMBER1, { metadata: { finalizers: null } });
  await s.create({ ...MEMBER_CLUSTER, metadata: { name: 'member1' }, spec });
  const successor = (await s.read(s.hub, MEMBER1)).metadata;

  const { state, target } = await s.ended(await s.unjoin({ approve: ['plan', 'abandon'], deadAfterMs: 0 }));

  expect([state, target.uid === successor.uid]).toEqual(['completed', false]);
  const { metadata, spec: now } = await s.read(s.hub, MEMBER1);
  expect([metadata.uid, metadata.deletionTimestamp, metadata.annotations, now.taints]).toEqual([
    successor.uid,
    undefined,
    {},
    undefined,
  ]);
});

// More than move at once. The full size takes a minute or two, so it runs against the real agents.
const [DEAD, LIVE, AT_ONCE] = process.env.UNMOOR_TEST_KUBEFLEET_HUB_AGENT ? [50, 5, 10] : [2, 1, 1];

test(`of ${DEAD} dead and ${LIVE} live dev clusters, one command and one approval remove exactly the dead`, async () => {
  const labels = { env: 'dev' };
  const [dead, live] = [DEAD, LIVE].map((length, kind) =>
    Array.from({ length }, (_, index) => `t-${kind ? 'live' : 'dead'}-${index}`),
  );
  for (const name of live) await s.fleet.join(s.member2, { name, labels });
  await s.keepAlive(live);
  for (const name of dead) {
    await s.fleet.join(s.member1, { name, labels });
    await s.fleet.stopAgent(name);
  }
  await s.untilMissed(dead.at(-1));

  const began = Date.now();
  const flags = ['--only-dead', '--yes', '--dead-after', '5s', '--concurrency', `${AT_ONCE}`];
  const { code, json } = await s.cli('unjoin', '-l', 'env=dev', ...flags);
  report('Batch, to the gate', began);
  expect([code, json.gate.name]).toEqual([3, 'abandon']);
  const approved = await s.cli('approve', json.id, '--digest', json.gate.digest);
  report('Batch, to the end', began);

  expect([approved.code, approved.json.receipt.approvals.map(({ gate }) => gate)]).toEqual([0, ['plan', 'abandon']]);
  expect(
    approved.json.items
      .filter(({ state }) => state === 'completed')
      .map(({ target }) => target.name)
      .sort(),
  ).toEqual(dead.sort());
  const left = await s.hub.api.list(MEMBER_CLUSTER, { labelSelector: 'env=dev' });
  expect(left.map(({ metadata, spec }: any) => [metadata.name, spec.taints ?? []])).toEqual(
    live.map((name) => [name, []]),
  );
}, 900_000);
