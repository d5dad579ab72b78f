import * as make from '../../sandbox/manifests.js';
import { reported, sharesOf } from '../support/moves.js';
import { joinObjectsIn } from '../support/join-objects.js';
import { findOrphans } from '../support/orphans.js';
import { eventually, names, NEVER_MS, Scenario } from '../support/scenario.js';
import { podUidsOf, slowToStop, watchPlaces } from '../support/singleton.js';

const s = new Scenario();
const core = (kind: string, name: string, rest = {}) => ({
  apiVersion: 'v1',
  kind,
  metadata: { namespace: s.ns, name },
  ...rest,
});
const causes = (entries) => entries.map(({ object, name = object.name, reason }) => `${name}: ${reason}`).sort();

test('--keep-workloads leaves everything running, with the same Pods and none of the marks', async () => {
  const web = s.app('web', { configMap: 'settings' });
  await s.create(make.configMap(s.ns, 'settings'));
  await Promise.all([
    s.propagate([web], { propagateDeps: true }),
    s.propagate([s.app('pinned')], { placement: make.divided('member1') }),
    s.propagateMovable(s.job('running')),
  ]);
  await s.capacity({ web: 2, pinned: 2, running: 1 });
  const uids = async () => (await s.pods(s.member1)).map(({ metadata }) => metadata.uid).sort();
  const before = await uids();

  const { state, plan, receipt } = await s.ended(
    await s.unjoin({ keepWorkloads: true, memberKubeconfig: s.member1.kubeconfig }),
  );

  expect(state).toBe('completed');
  const kept = ['ConfigMap/settings', 'Deployment/pinned', 'Deployment/web', 'Job/running', `Namespace/${s.ns}`];
  expect(names(plan.keep)).toEqual(expect.arrayContaining(kept));
  expect(names(receipt.kept)).toEqual(expect.arrayContaining(kept));
  expect(receipt).toMatchObject({
    moved: [],
    verification: 'verified',
    safeToDestroy: false,
    approvals: [{ gate: 'plan' }],
  });
  expect(await uids()).toEqual(before);
  for (const object of [
    web,
    s.app('pinned'),
    s.job('running'),
    make.configMap(s.ns, 'settings'),
    make.namespace(s.ns),
  ]) {
    const { labels, annotations } = (await s.read(s.member1, object)).metadata;
    expect(Object.keys({ ...labels, ...annotations }).filter((key) => key.includes('karmada'))).toEqual([]);
  }
  expect(await s.has(s.member2, s.job('running'))).toBe(false);
  expect(await joinObjectsIn(s.member1)).toEqual([]);
  await eventually('the hub to make up for its lost replica', async () => (await s.pods(s.member2)).length === 2);
});

test('--keep leaves a workload and its needs running, moves the rest, and a sweep leaves them alone', async () => {
  const volumes = [
    { name: 'key', projected: { sources: [{ secret: { name: 'key' } }] } },
    { name: 'data', persistentVolumeClaim: { claimName: 'data' } },
  ];
  const db = s.app('db', { replicas: 1, configMap: 'shared', podSpec: { serviceAccountName: 'db', volumes } });
  const web = s.app('web', { configMap: 'shared' });
  const claim = { spec: { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } } };
  const needs = [core('Secret', 'key'), core('ServiceAccount', 'db'), core('PersistentVolumeClaim', 'data', claim)];
  const [shared, unrelated] = [make.configMap(s.ns, 'shared'), make.configMap(s.ns, 'unrelated')];
  await s.create(shared);
  await Promise.all([
    s.propagate([...needs, db], { placement: make.duplicated('member1') }),
    s.propagateMovable(web, { propagateDeps: true }),
    s.propagateMovable(unrelated),
  ]);
  const shortfalls = await s.capacity({ db: 1, web: 2 });
  const before = await podUidsOf(s, s.member1, 'db');

  const misspelt = await s.plan({ keep: 'app=bd', stopFirst: 'app=bd' });
  expect(causes(misspelt.plan.risks)).toEqual(
    expect.arrayContaining(['member1: KeepMatchesNothing', 'member1: StopFirstMatchesNothing']),
  );
  await expect(s.unjoin({ keep: 'app=db', stopFirst: 'app' })).rejects.toMatchObject({ code: 'ConflictingChoice' });
  await expect(s.unjoin({ keep: 'app=db', keepWorkloads: true })).rejects.toMatchObject({ code: 'BadUsage' });

  // While a workload that moves is not ready elsewhere, nothing is handed over, so a cancel undoes all.
  await s.fleet.setReadyDelay(s.member2, Infinity);
  const cancelled = await s.unjoin({ keep: 'app=db' });
  await eventually('db to be held', async () => (await s.binding(db)).spec.gracefulEvictionTasks);
  await eventually('the replacement of web', () => s.has(s.member2, web));
  await s.unmoor.cancel(cancelled);
  expect((await s.ended(cancelled)).receipt.kept).toEqual([]);
  expect(await s.marksOfUnmoor()).toEqual([]);
  expect((await s.read(s.member1, db)).metadata.labels['karmada.io/managed']).toBe('true');
  await s.fleet.setReadyDelay(s.member2, undefined);

  const { state, plan, receipt } = await s.ended(await s.unjoin({ keep: 'app=db' }));

  const kept = [db, shared, ...needs, make.namespace(s.ns)];
  const keptNames = names(kept.map(({ kind, metadata }) => ({ kind, name: metadata.name })));
  const byKeep = (entries) => names(entries.filter(({ reason }) => reason.startsWith('--keep')));
  const moved = ['ConfigMap/shared', 'ConfigMap/unrelated', 'Deployment/web'];
  expect([state, receipt.verification, receipt.safeToDestroy]).toEqual(['completed', 'verified', false]);
  expect([byKeep(plan.keep), byKeep(receipt.kept)]).toEqual([keptNames, keptNames]);
  expect([names(plan.move), names(receipt.moved)]).toEqual([moved, moved]);
  expect(plan.keep.find(({ name }) => name === 'key').reason).toBe(
    `--keep keeps Deployment ${s.ns}/db, which needs it`,
  );
  expect(receipt.approvals.map(({ gate }) => gate)).toEqual(['plan']);
  expect([await s.has(s.member1, web), await s.has(s.member1, unrelated), await s.has(s.member2, shared)]).toEqual([
    false,
    false,
    true,
  ]);
  expect(await shortfalls()).toEqual([]);

  await s.fleet.join(s.member1);
  const { orphans } = await findOrphans(s);
  expect(orphans.filter(({ object }) => [object.namespace, object.name].includes(s.ns))).toEqual([]);
  for (const object of kept) {
    const { labels, annotations } = (await s.read(s.member1, object)).metadata;
    expect(Object.keys({ ...labels, ...annotations }).filter((key) => /karmada|unmoor/.test(key))).toEqual([]);
  }
  expect(await podUidsOf(s, s.member1, 'db')).toEqual(before);
});

test('what is stopped first, by the flag or by its policy, never has Pods in two members, through a cancel, a crash and a slow shutdown', async () => {
  const apps = ['db', 'ledger'];
  const [db, ledger] = apps.map((name) => s.app(name, { replicas: 1 }));
  const application = { purgeMode: 'Directly', decisionConditions: { tolerationSeconds: 3600 } };
  await Promise.all([s.propagateMovable(db), s.propagateMovable(ledger, { failover: { application } })]);
  await reported(s, s.member1, ledger, ({ readyReplicas }) => readyReplicas === 1);
  const places = await Promise.all(apps.map((app) => watchPlaces(s, app)));
  const options = { stopFirst: 'app=db', stuckAfterMs: NEVER_MS, wave: '2' };
  const terminating = async () => (await s.pods(s.member1)).filter(({ metadata }) => metadata.deletionTimestamp).length;
  const slowBoth = () => Promise.all(apps.map((app) => slowToStop(s, app)));

  let frees = await slowBoth();
  const cancelled = await s.empty(options);
  const { gate, plan } = await s.atGate(cancelled, 'outage');
  const asked = ['db: StopFirst', 'ledger: StopFirst'];
  expect([causes(gate.objects), causes(plan.risks.slice(0, 2))]).toEqual([asked, asked]);
  expect([await terminating(), await sharesOf(s, ledger)]).toEqual([0, { member1: 1 }]);
  await s.unmoor.approve(cancelled);
  await eventually('them to be told to stop', async () => (await terminating()) === 2);
  await s.unmoor.cancel(cancelled);
  for (const free of frees) await free();
  expect(causes((await s.ended(cancelled)).receipt.warnings)).toEqual(['db: Restarted', 'ledger: Restarted']);
  await eventually('them to be back', () => places.every(({ length }) => length === 3));
  expect([await s.marksOfUnmoor(), (await s.binding(db)).spec.suspension?.scheduling]).toEqual([[], undefined]);
  await reported(s, s.member1, ledger, ({ readyReplicas }) => readyReplicas === 1);

  frees = await slowBoth();
  const id = await s.empty({ ...options, approve: ['plan', 'outage'] });
  await eventually('them to be told to stop', async () => (await terminating()) === 2);
  await s.withoutWorker(async () => {
    // As a failover does. It also wakes the scheduler.
    await s.patch(s.hub, await s.binding(db), { spec: { clusters: null } });
  });
  // Karmada's own purge would start the replacement now, as the Work has gone.
  await s.hurry({ blockerAfterMs: 2000 });
  await s.blockedOn(id, 'FinalizerPending');
  expect([await s.has(s.member2, db), await s.has(s.member2, ledger)]).toEqual([false, false]);
  for (const free of frees) await free();

  const { receipt } = await s.atGate(id, 'final');
  await eventually('them to run elsewhere', () => places.every((it) => it.at(-1) === 'member2'));
  expect(places).toEqual(apps.map(() => ['member1', 'nowhere', 'member1', 'nowhere', 'member2']));
  expect([names(receipt.moved), receipt.verification]).toEqual([['Deployment/db', 'Deployment/ledger'], 'verified']);
  expect(receipt.moved.find(({ name }) => name === 'ledger').proof.approved).toEqual(['StopFirst']);
  expect((await s.binding(db)).metadata.labels).not.toHaveProperty(['unmoor.io/stopping']);
});

test('in a member that cannot be seen, --stop-first waits for abandon while the rest moves', async () => {
  await s.fleet.join(s.member1, { mode: 'Pull', reportSecrets: false });
  const db = s.app('db', { replicas: 1 });
  await Promise.all([db, s.app('web')].map((it) => s.propagateMovable(it)));
  const places = await watchPlaces(s, 'db');

  const id = await s.empty({ stopFirst: 'app=db', approve: ['plan', 'outage'] });
  const waiting = await s.when(id, 'web to move', ({ gate, receipt }) => gate && receipt.moved.length > 0);

  expect(waiting.gate).toMatchObject({ name: 'abandon', objects: [{ name: 'db', cluster: 'member1' }] });
  expect([names(waiting.receipt.moved), places, await s.has(s.member2, db)]).toEqual([
    ['Deployment/web'],
    ['member1'],
    false,
  ]);
  await s.unmoor.approve(id);
  const { receipt } = await s.atGate(id, 'final');
  expect(names(receipt.moved)).toEqual(['Deployment/db', 'Deployment/web']);
  expect(causes(receipt.warnings)).toContain('db: StopUnseen');
  expect((await s.binding(db)).spec).toMatchObject({ clusters: [{ name: 'member2' }] });
});
