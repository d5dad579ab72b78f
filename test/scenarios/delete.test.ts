import { stringify } from 'yaml';
import { DEPLOYMENT, POD, STATEFUL_SET } from '../../kube/objects.js';
import { claimIn, Deleter, holdsOn, ownedBy } from '../support/cascade.js';
import { policy } from '../support/remedies.js';
import { eventually, HOLD, names, Scenario } from '../support/scenario.js';

const s = new Scenario();
const d = new Deleter(s, 'member2');
const REPLICA_SET = { apiVersion: 'apps/v1', kind: 'ReplicaSet' };
const held = { finalizers: [HOLD] };
const lostHold = { finalizers: ['unmoor.io/hold.00000000.00000000'] };
const free = (object) => s.free(d.cluster, object);
const claim = (name: string) => claimIn(s.ns, name);

test('each owner is asked first and goes last, and the same command then gives the same receipt', async () => {
  const web = await d.create(s.app('web'));
  await d.create(s.app('other'));
  await eventually('the Pods', async () => (await s.pods(d.cluster)).length === 4);
  const watch = await d.watch(DEPLOYMENT, REPLICA_SET, POD);
  const command = ['delete', 'deploy/web', '-n', s.ns];

  const { stdout: tree } = await d.cli(...command, '--dry-run');
  expect(tree).toMatch(/Deployment \S+\/web\n +└─ ReplicaSet .*\n +├─ Pod .*\n +└─ Pod /);
  expect((await d.read(web)).metadata.finalizers).toEqual([]);

  const { code, json } = await d.cli(...command, '--yes', '--strict', '-o', 'json');
  expect([code, json.kind, json.receipt.verification]).toEqual([0, 'delete', 'verified']);
  expect(json.steps.map(({ name, state }) => `${name} ${state}`)).toEqual(
    ['plan', 'hold', 'delete-dependents', 'await-finalization', 'verify', 'release'].map((name) => `${name} done`),
  );
  const [root, pod1, pod2, set] = names(json.receipt.deleted);
  expect(names(json.receipt.deleted)).toEqual(names(json.plan.delete));
  expect(await watch.asked(root)).toBeLessThan(await watch.asked(set));
  expect(Math.max(await watch.gone(pod1), await watch.gone(pod2))).toBeLessThan(await watch.gone(set));
  expect(await watch.gone(set)).toBeLessThan(await watch.gone(root));
  expect(watch.seen.size).toBe(4);

  const again = await d.cli(...command, '-o', 'json');
  expect([again.code, again.json.id, again.json.endedAt]).toEqual([0, json.id, json.endedAt]);
});

test('shared and adopted children stay; late, busy and circular ones go, as does a StatefulSet, and its volume only by approval', async () => {
  const [root, other] = [await d.map('root'), await d.map('other')];
  const shared = await d.map('shared', ownedBy(root, other));
  const belowShared = await d.map('below-shared', ownedBy(shared));
  const a = await d.map('a', ownedBy(root));
  const b = await d.map('b', ownedBy(a));
  await s.patch(d.cluster, a, { metadata: ownedBy(root, b) });
  const slow = await d.map('slow', { ...ownedBy(root), ...held });
  const [adopted, busy] = [await d.map('adopted', ownedBy(root)), await d.map('busy', ownedBy(root))];
  await d.map('below-adopted', ownedBy(adopted));
  // Its controller remakes its revision, which must not end in a fight.
  const { spec, metadata } = s.app('db', { replicas: 1 });
  const volumeClaimTemplates = [{ ...claim('data'), metadata: { name: 'data' } }];
  const persistentVolumeClaimRetentionPolicy = { whenDeleted: 'Delete' };
  await d.create(
    {
      ...STATEFUL_SET,
      metadata,
      spec: { ...(spec as object), volumeClaimTemplates, persistentVolumeClaimRetentionPolicy },
    },
    ownedBy(root),
  );
  const volume = claim('data-db-0');
  await eventually('its claim to be owned', async () => (await d.read(volume)).metadata.ownerReferences.length > 0);

  const id = await d.start('cm/root');
  const { gate, pastPointOfNoReturn } = await s.atGate(id, 'outage');
  await d.start('cm/root', { requireApproval: ['final'] });
  expect([names(gate.objects), pastPointOfNoReturn]).toEqual([['PersistentVolumeClaim/data-db-0'], false]);
  await s.unmoor.approve(id);
  await s.atGate(id, 'final');
  expect(holdsOn(await d.read(adopted))).toHaveLength(1);
  await s.patch(d.cluster, adopted, { metadata: ownedBy(other) });
  await s.unmoor.approve(id);
  await d.untilAsked(slow);
  await d.create({ apiVersion: 'v1', kind: 'Secret', metadata: { namespace: s.ns, name: 'late' } }, ownedBy(root));
  expect((await d.read(root)).metadata.deletionTimestamp).toBeDefined();
  await expect(s.unmoor.cancel(id)).rejects.toMatchObject({ code: 'TooLate' });

  // The finalizer has kept all else, so this is edited for as long as it is due.
  const churn = eventually('the busy one to go', () =>
    s.patch(d.cluster, busy, { data: { at: `${Date.now()}` } }).then(
      () => false,
      ({ objectAbsent }) => objectAbsent,
    ),
  );
  await free(slow);
  await churn;
  const { state, receipt } = await s.ended(id);
  expect([state, receipt.verification, receipt.abandoned]).toEqual(['completed', 'verified', []]);
  expect(names(receipt.deleted).filter((it) => /^(ConfigMap|Secret)/.test(it))).toEqual([
    ...['a', 'b', 'busy', 'root', 'slow'].map((name) => `ConfigMap/${name}`),
    'Secret/late',
  ]);
  expect([await s.pods(d.cluster), await d.has(volume)]).toEqual([[], false]);
  expect(receipt.kept).toMatchObject([{ name: 'shared', reason: `ConfigMap ${s.ns}/other owns it too` }]);
  for (const object of [shared, belowShared, adopted])
    expect((await d.read(object)).metadata).toMatchObject({ finalizers: [] });
});

test('a root that is already Terminating is followed to the end, and a stuck finalizer and a refused deletion are given up only by approval', async () => {
  const root = await d.map('root', held);
  const child = await d.map('child', { ...ownedBy(root), finalizers: [HOLD, 'test.unmoor.io/second'] });
  const refused = await d.map('refused', ownedBy(root));
  const rule = { resources: ['configmaps'], operations: ['DELETE'] };
  for (const object of policy(s.ns, rule, "oldObject.metadata.name != 'refused'")) await d.create(object);
  await d.untilDenied(refused);
  await s.remove(d.cluster, root);

  const id = await d.start('cm/root', { stuckAfterMs: 0 });
  expect((await s.atGate(id, 'abandon')).plan.risks).toMatchObject([{ reason: 'AlreadyTerminating' }]);
  await free(root);
  await free(child);
  const successor = await d.map('root');
  const { gate, blockers } = await s.when(
    id,
    "the child's finalizer",
    ({ gate }) => names(gate?.objects ?? []).join() === 'ConfigMap/child',
  );
  expect(gate.objects).toMatchObject([{ name: 'child', finalizer: 'test.unmoor.io/second' }]);
  expect(blockers).toMatchObject([{ object: { name: 'child' }, reason: 'FinalizerPending' }]);

  await s.unmoor.approve(id);
  const next = await s.when(id, 'the refusal', ({ gate }) => names(gate?.objects ?? []).join() === 'ConfigMap/refused');
  expect([next.gate.name, next.blockers]).toMatchObject([
    'abandon',
    [{ reason: 'WriteRefused', message: expect.stringContaining("!= 'refused'") }],
  ]);

  const { code, json } = await d.cli('approve', id, '--strict', '-o', 'json');
  expect([code, json.state, json.receipt.verification]).toEqual([4, 'completed', 'unverified']);
  expect(json.receipt).toMatchObject({
    abandoned: [{ name: 'child' }, { name: 'refused' }],
    recreated: [{ uid: successor.metadata.uid }],
  });
  expect([await d.has(child), (await d.read(successor)).metadata]).toEqual([false, successor.metadata]);
});

test('a controller that keeps remaking a child is not fought without bound, in a tree that is taken over', async () => {
  const root = await d.map('root', lostHold);
  let [made, running] = [0, true];
  // It is made again before it has gone, so that no pass can find the root without it.
  let current = await d.map('child-0', { ...ownedBy(root), ...held });
  const controller = (async () => {
    while (running) {
      const going = await eventually(
        'its child to be deleted',
        async () => !running || (await d.read(current)).metadata.deletionTimestamp,
      );
      if (going === true) return;
      const next = await d.map(`child-${++made % 2}`, { ...ownedBy(root), ...held });
      await free(current);
      current = next;
    }
  })();

  const id = await d.start('cm/root', { takeOver: true });
  const { gate, blockers } = await s.atGate(id, 'abandon');
  expect([names(gate.objects), blockers.map(({ reason }) => reason)]).toEqual([
    [`ConfigMap/child-${made % 2}`],
    ['Recreated'],
  ]);
  expect(made).toBeLessThan(10);

  running = false;
  await controller;
  await free(current);
  await s.unmoor.resume(id);
  expect(await s.ended(id)).toMatchObject({ state: 'completed', receipt: { verification: 'verified' } });
  expect(await d.has(root)).toBe(false);
});

test("a user's rules add an operator: users block or go first, prepared, and a rejection takes everything back", async () => {
  const [store, app] = [await d.kind('Store'), await d.kind('App')];
  const main = await store('main');
  const release = await d.map('release');
  const shop = await app('shop', ownedBy(release), { size: 1 });
  const bystander = await app('bystander', {}, { store: 'another' });
  const labelled = await d.map('labelled', { labels: { store: 'main' } });
  const beforeDelete = {
    patch: { spec: { life: { paused: true } } },
    await: { field: 'status.phase', equals: 'Paused' },
    expect: { field: 'status.drained', equals: true },
    otherwise: 'not drained',
  };
  const text = stringify({
    rules: [
      { kind: app.qualified, uses: [{ kind: store.qualified, field: 'spec.store', default: 'main' }], beforeDelete },
      { kind: 'ConfigMap', ownedBy: [{ kind: store.qualified, label: 'store' }] },
    ],
  });
  const rules = [await d.file('rules.yaml', `\ufeff# ours\n---\n${text}---\n`.replaceAll('\n', '\r\n'))];
  const target = `${store.qualified}/main`;

  const misspelt = [await d.file('misspelt.yaml', text.replaceAll('App.', 'APP.'))];
  expect((await d.plan(target, { rules: misspelt })).plan.risks).toMatchObject([{ reason: 'UnknownKind' }]);
  expect((await d.plan(target, { rules })).blockers).toMatchObject([{ object: { name: 'shop' }, reason: 'InUse' }]);

  const pause = async () => {
    await eventually('the patch', async () => (await d.read(shop)).spec.life?.paused);
    await s.patch(d.cluster, shop, { status: { phase: 'Paused' } }, 'status');
  };
  const rejected = await d.start(target, { rules, includeUsers: true });
  await pause();
  expect((await s.atGate(rejected, 'outage')).gate.objects).toMatchObject([{ name: 'shop', message: 'not drained' }]);
  await s.unmoor.reject(rejected);
  await s.ended(rejected);
  expect((await d.read(shop)).spec).toEqual({ size: 1 });
  for (const object of [main, release, shop]) expect((await d.read(object)).metadata).toMatchObject({ finalizers: [] });

  const watch = await d.watch(store.type, app.type);
  await s.patch(d.cluster, shop, { status: { drained: true } }, 'status');
  const { receipt } = await s.ended(await d.start(target, { rules, includeUsers: true }));
  expect(names(receipt.deleted)).toEqual(['App/shop', 'ConfigMap/labelled', 'ConfigMap/release', 'Store/main']);
  expect(await watch.gone('App/shop')).toBeLessThan(await watch.asked('Store/main'));
  expect([await d.has(bystander), await d.has(labelled)]).toEqual([true, false]);
});

test('what must not be deleted, or is not meant, is refused before anything changes', async () => {
  const root = await d.map('root');
  await d.map('precious', { ...ownedBy(root), labels: { 'unmoor.io/protected': 'true' } });
  await d.map('claimed', lostHold);
  const badRules = await d.file('bad.yaml', 'rules:\n  - kind: App.example.com\n    use: []\n');
  const before = (await s.unmoor.list()).length;

  const cases: [string, object, string, RegExp][] = [
    ['ns/kube-system', {}, 'Protected', /system namespace/],
    ['cm/root', {}, 'Protected', /precious.*unmoor.io\/protected/],
    ['cm/claimed', {}, 'Claimed', /`takeOver`/],
    ['cm/rooot', {}, 'UnknownTarget', /Did you mean root/],
    ['cm/root', { uid: 'another' }, 'UnknownTarget', /UID another/],
    ['crd/deployments.apps', {}, 'UnknownTarget', /deployments.apps/],
    ['cm', {}, 'BadUsage', /TYPE\/NAME/],
    ['cm/..', {}, 'BadUsage', /not a name/],
    ['cm/root', { namespace: '' }, 'BadUsage', /namespace/],
    ['cm/root', { rules: [badRules] }, 'BadRules', /bad.yaml: rules.0: .*"use"/],
    ['cm/claimed', { objects: ['cm/absent'] }, 'UnknownTarget', /absent/],
  ];
  for (const [object, input, code, message] of cases) {
    await expect(d.start(object, input)).rejects.toMatchObject({ code, message: expect.stringMatching(message) });
  }
  expect([(await s.unmoor.list()).length, (await d.read(root)).metadata]).toEqual([before, root.metadata]);
  expect((await d.cli('delete', 'cm/absent', '-n', s.ns, '--ignore-not-found')).code).toBe(0);
});
