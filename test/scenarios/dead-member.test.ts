import * as kinds from '../../kube/objects.js';
import * as make from '../../sandbox/manifests.js';
import { CLUSTER, WORK } from '../../sandbox/stand-ins/karmada/kinds.js';
import { refuseReleaseOfWorks } from '../support/obstacles.js';
import { deadCluster } from '../support/orphans.js';
import { CONFIG_MAP, eventually, HOLD, names, NEVER_MS, Scenario } from '../support/scenario.js';

const s = new Scenario();
const JOIN_BINDING = { ...kinds.CLUSTER_ROLE_BINDING, name: 'karmada-controller-manager:karmada-member1' };
const isReady = async () =>
  (await s.cluster()).status.conditions.find(({ type }) => type === 'Ready').status === 'True';

async function killMember1() {
  await s.fleet.kill(s.member1);
  await eventually('the hub to notice', async () => !(await isReady()));
}

test('workloads move at once, the rest waits for the abandon gate, and verify cleans the member when it is back', async () => {
  await s.create(make.configMap(s.ns, 'settings'));
  await Promise.all([
    s.propagate([s.app('web', { configMap: 'settings' })], { propagateDeps: true }),
    s.propagate([s.app('pinned')], { placement: make.divided('member1') }),
  ]);
  await s.member1.api.create(make.configMap(s.ns, 'mine'));
  const work = await s.work(s.app('web'));
  await s.hold(s.hub, work);
  await killMember1();

  const id = await s.unjoin({ deadAfterMs: 1000 });
  const { gate, receipt: soFar } = await s.when(
    id,
    'web to move',
    ({ gate, receipt }) => gate && receipt.moved.length > 0,
  );

  expect(gate.name).toBe('abandon');
  expect(names(soFar.moved)).toEqual(['Deployment/web']);
  expect(await s.pods(s.member2)).toHaveLength(2);
  const shown = gate.objects;
  expect(shown.filter(({ uid }) => uid === work.metadata.uid).map(({ finalizer }) => finalizer)).toEqual([
    'karmada.io/execution-controller',
    HOLD,
  ]);
  expect(names(shown.filter(({ cluster }) => cluster))).toEqual(
    expect.arrayContaining([
      'Deployment/web',
      'Deployment/pinned',
      'ConfigMap/settings',
      'ServiceAccount/karmada-member1',
    ]),
  );
  expect(await s.cluster()).toBeDefined();

  const approved = await s.cli('approve', id, '--digest', gate.digest, '--strict');

  const { state, receipt } = approved.json;
  expect([approved.code, state, receipt.verification, receipt.safeToDestroy]).toEqual([
    4,
    'completed',
    'unverified',
    false,
  ]);
  expect(receipt.approvals.map(({ gate }) => gate)).toEqual(['plan', 'abandon']);
  expect(names(receipt.abandoned)).toEqual(
    expect.arrayContaining(['Deployment/web', 'Deployment/pinned', names([JOIN_BINDING])[0]]),
  );
  expect(names(receipt.deleted)).not.toContain('Deployment/pinned');
  expect([await s.cluster(), await s.read(s.hub, kinds.NAMESPACE, 'karmada-es-member1')]).toEqual([
    undefined,
    undefined,
  ]);
  for (const { spec } of await s.bindings())
    expect(JSON.stringify([spec.clusters, spec.gracefulEvictionTasks])).not.toContain('member1');

  await s.fleet.revive(s.member1);
  await expect(s.unmoor.verify(id, { memberKubeconfig: s.member2.kubeconfig })).rejects.toMatchObject({
    code: 'WrongMember',
  });
  const checked = await s.cli('verify', id, '--member-kubeconfig', s.member1.kubeconfig);
  expect([checked.code, checked.json.kind, checked.json.receipt.verification]).toEqual([0, 'verify', 'unverified']);
  expect(names(checked.json.receipt.abandoned)).toEqual(
    expect.arrayContaining(['Deployment/web', names([JOIN_BINDING])[0]]),
  );
  expect(await s.pods(s.member1)).toHaveLength(3);

  const cleaning = await s.unmoor.verify(id, {
    memberKubeconfig: s.member1.kubeconfig,
    delete: true,
    approve: ['plan'],
  });
  expect((await s.ended(cleaning.id)).receipt).toMatchObject({ verification: 'verified', abandoned: [] });
  expect(await s.pods(s.member1)).toEqual([]);
  expect([
    await s.has(s.member1, JOIN_BINDING),
    await s.has(s.member1, CONFIG_MAP, 'settings'),
    await s.has(s.member1, CONFIG_MAP, 'mine'),
  ]).toEqual([false, false, true]);
});

test('a member that comes back after its Cluster was deleted, before its Works are released, loses no namespace', async () => {
  const [mine, kept] = [make.configMap(s.ns, 'mine'), s.app('kept')];
  kept.metadata.labels = { stays: 'here' };
  await s.propagate([kept], { placement: make.divided('member1') });
  await s.member1.api.create(mine);
  await killMember1();
  const allowRelease = await refuseReleaseOfWorks(s);
  const id = await s.unjoin({ deadAfterMs: 0, keep: 'stays=here', approve: ['plan', 'abandon'] });
  const works = (): Promise<any[]> => s.hub.api.list(WORK, { namespace: 'karmada-es-member1' });
  await eventually('its Works to be deleted', async () => {
    return (
      (await s.cluster()).metadata.deletionTimestamp && (await works()).every((it) => it.metadata.deletionTimestamp)
    );
  });

  await s.fleet.revive(s.member1);
  await eventually('the hub to notice', isReady);
  await allowRelease();

  const { state } = await s.ended(id);
  const { metadata } = await s.read(s.member1, make.namespace(s.ns));
  expect([state, metadata.deletionTimestamp]).toEqual(['completed', undefined]);
  expect([await s.has(s.member1, mine), await s.has(s.member1, kept)]).toEqual([true, true]);
});

test('a member that is down for less than --dead-after is never forced, and is cleaned once it is back', async () => {
  await s.propagate([s.app('web')]);
  await killMember1();

  const id = await s.empty({ approve: ['plan', 'outage', 'abandon'], deadAfterMs: NEVER_MS });
  const waiting = await s.when(
    id,
    'the wait for the member',
    ({ state, receipt }) => state === 'waiting' && receipt.moved.length === 1,
  );

  expect([waiting.gate, waiting.blockers.map(({ reason }) => reason)]).toEqual([null, ['MemberDown']]);
  expect((await s.work(s.app('web'))).metadata.finalizers).toEqual(['karmada.io/execution-controller']);
  await s.fleet.revive(s.member1);
  const { receipt } = await s.atGate(id, 'final');
  expect(receipt).toMatchObject({ verification: 'verified', abandoned: [], approvals: [{ gate: 'plan' }] });
  expect(await s.pods(s.member1)).toEqual([]);
});

test('one that dies halfway is asked about, and one that then comes back no longer is', async () => {
  await s.propagate([s.app('web')]);
  const id = await s.empty({ deadAfterMs: 0 });
  await s.atGate(id, 'final');

  await killMember1();
  await s.unmoor.resume(id);
  const { gate } = await s.atGate(id, 'abandon');
  expect(names(gate.objects)).toContain('ServiceAccount/karmada-member1');
  expect(names(gate.objects)).not.toContain('Deployment/web');

  await s.fleet.revive(s.member1);
  expect((await s.atGate(id, 'final')).receipt.verification).toBe('verified');
});

test('with --only-dead, a member that comes back at the gate is put back in service', async () => {
  await s.propagate([s.app('pinned')], { placement: make.divided('member1') });
  await killMember1();
  const id = await s.unjoin({ onlyDead: true, deadAfterMs: 0 });
  await s.atGate(id, 'abandon');

  await s.fleet.revive(s.member1);

  expect(await s.ended(id)).toMatchObject({ state: 'cancelled', calledOff: { code: 'MemberAlive' } });
  expect([await s.marksOfUnmoor(), (await s.pods(s.member1)).length]).toEqual([[], 2]);
});

test('--only-dead removes the dead that match, and nothing else', async () => {
  const label = (name: string) => ({ [`t-${name}`]: 'dev' });
  const neverReached = (name: string, labels = {}) => deadCluster(`${s.ns}-${name}`, labels);
  await s.create(neverReached('a', label('env')), neverReached('b', label('env')), neverReached('other'));
  // Its verdict starts --dead-after anew, and each Work adds to the gate.
  for (const name of [`${s.ns}-a`, `${s.ns}-b`]) {
    await eventually(`the hub to take ${name} up`, async () => {
      const works: any[] = await s.hub.api.list(WORK, { namespace: `karmada-es-${name}` });
      const isSynced = works.some(({ spec }) => spec.workload.manifests[0].metadata.name === s.ns);
      return isSynced && (await s.read(s.hub, CLUSTER, name)).status?.conditions;
    });
  }
  await s.patch(s.hub, await s.cluster(), { metadata: { labels: label('env') } });
  const request = { cluster: undefined, selector: 't-env=dev', onlyDead: true, deadAfterMs: 2000 };

  const id = await s.unjoin(request);
  await s.when(
    id,
    'a gate for both',
    ({ gate }) =>
      gate?.name === 'abandon' && ['a', 'b'].every((name) => JSON.stringify(gate.objects).includes(`${s.ns}-${name}`)),
  );
  await s.unmoor.approve(id);
  const { state, items, receipt } = await s.ended(id);

  expect([state, ...items.map((it) => it.state)]).toEqual(['completed', 'completed', 'completed']);
  expect(receipt.kept).toContainEqual(expect.objectContaining({ name: 'member1', reason: 'it is alive' }));
  expect((await s.hub.api.list(CLUSTER)).map(({ metadata }) => metadata.name)).toEqual([
    'member1',
    'member2',
    `${s.ns}-other`,
  ]);
  expect(await s.marksOfUnmoor()).toEqual([]);
  expect((await s.cli('unjoin', '-l', 't-env=dev', '--only-dead', '--yes', '--dead-after', '2s')).code).toBe(0);

  const alive = await s.cli('unjoin', 'member1', '--only-dead', '--yes');
  expect([alive.code, alive.json.calledOff.code]).toEqual([0, 'MemberAlive']);
  await eventually('member1 to be untouched', async () => (await s.marksOfUnmoor()).length === 0);
});

test('a member whose Secret was deleted from the hub is not seen, so it waits for the abandon gate', async () => {
  await s.propagate([s.app('web')]);
  await s.remove(s.hub, { ...kinds.SECRET, metadata: (await s.cluster()).spec.secretRef });
  await eventually('the hub to notice', async () => !(await isReady()));

  const id = await s.unjoin({ deadAfterMs: 0 });
  const { gate } = await s.atGate(id, 'abandon');
  await s.unmoor.approve(id, { digest: gate.digest });

  const { state, receipt } = await s.ended(id);
  expect([state, receipt.verification, receipt.safeToDestroy]).toEqual(['completed', 'unverified', false]);
  expect(names(receipt.abandoned)).toContain('Deployment/web');
  expect(await s.has(s.member1, s.app('web'))).toBe(true);
});

test('a Cluster that was forced away with its namespace stuck is picked up', async () => {
  await s.propagate([s.app('web')]);
  await s.hold(s.hub, await s.work(s.app('web')));
  const cluster = await s.cluster();
  await s.remove(s.hub, cluster);
  await eventually('its namespace to hang', async () => (await s.work(s.app('web'))).metadata.deletionTimestamp);
  await s.patch(s.hub, cluster, { metadata: { finalizers: null } });

  const id = await s.unjoin({ deadAfterMs: 0 });
  const { gate, plan } = await s.atGate(id, 'abandon');

  expect(plan.risks.map(({ reason }) => reason)).toContain('HalfRemoved');
  expect(gate.objects.map(({ finalizer }) => finalizer)).toContain(HOLD);
  await s.unmoor.approve(id);
  const { state, receipt } = await s.ended(id);
  expect([state, names(receipt.deleted)]).toEqual(['completed', ['Namespace/karmada-es-member1']]);
  expect((await s.unmoor.unjoin({ cluster: 'member1', kubeconfig: s.hub.kubeconfig })).id).toBe(id);
});

test('a new cluster that is given the old namespace loses nothing', async () => {
  const cluster = await s.cluster();
  const leftBehind = `${s.ns}-gone`;
  await s.create(make.namespace(`karmada-es-${leftBehind}`));
  const id = await s.unjoin({ cluster: leftBehind, approve: [] });
  await s.atGate(id, 'plan');

  await s.create({
    apiVersion: cluster.apiVersion,
    kind: 'Cluster',
    metadata: { name: leftBehind },
    spec: { syncMode: 'Push', id: leftBehind },
  });
  await s.unmoor.resume(id, { approve: ['plan', 'abandon'] });

  expect((await s.ended(id)).failure.code).toBe('TargetGone');
  expect((await s.read(s.hub, kinds.NAMESPACE, `karmada-es-${leftBehind}`)).metadata.deletionTimestamp).toBeUndefined();
});
