import { NAMESPACE } from '../../kube/objects.js';
import { configMap, duplicated } from '../../sandbox/manifests.js';
import { WORK } from '../../sandbox/stand-ins/karmada/kinds.js';
import { claimIn, Deleter, holdsOn, kubectl } from '../support/cascade.js';
import { strand, widgetKind } from '../support/obstacles.js';
import { eventually, names, Scenario, stepOf } from '../support/scenario.js';

const s = new Scenario();
const d = new Deleter(s, 'hub');
const inMembers = (entries, cluster = 'member1') => names(entries.filter((it) => it.cluster === cluster));

/** Karmada finds a binding's Works by the permanent id alone, so it never deletes one that has only the older labels. */
async function giveOlderLabels(object) {
  const { apiVersion, kind, metadata, spec } = await s.work(object);
  const link = ['name', 'namespace'].map((field) => `resourcebinding.karmada.io/${field}`);
  const labels = Object.fromEntries(link.map((key) => [key, metadata.annotations[key]]));
  // The binding moves away, and an older Work for the same object stays.
  await s.patch(
    s.hub,
    (
      await s.hub.api.list({ apiVersion: 'policy.karmada.io/v1alpha1', kind: 'PropagationPolicy' }, { namespace: s.ns })
    ).find((it) => it.metadata.name.startsWith(`${object.metadata.name}-`)),
    {
      spec: { placement: duplicated('member2') },
    },
  );
  await eventually('its Work and copy to go', async () => !(await s.work(object)) && !(await s.has(s.member1, object)));
  const { namespace, name, finalizers } = metadata;
  await s.create({ apiVersion, kind, metadata: { namespace, name, labels, finalizers } as any, spec });
  await eventually('both copies', async () => (await s.has(s.member1, object)) && s.has(s.member2, object));
}

test('a Work that Karmada loses outlives a foreground delete, but neither a cascade nor a guarded kubectl delete', async () => {
  const { widget } = await widgetKind(s);
  const [lost, deleted, guarded] = ['lost', 'deleted', 'guarded'].map(widget);
  const type = `widget.${s.ns}.example.com`;
  await Promise.all(
    [lost, deleted, guarded].map((it) =>
      s.propagate([it], { placement: duplicated('member1') }).then(() => giveOlderLabels(it)),
    ),
  );

  // The fault. The garbage collector may not know the new kind yet, so the binding is deleted by hand, as in the field.
  await kubectl(
    s.hub,
    'delete',
    `${type}/lost`,
    'resourcebinding/lost-widget',
    '-n',
    s.ns,
    '--wait=false',
    '--ignore-not-found',
  );
  await eventually(
    'the hub to forget it',
    async () => !(await d.has(lost)) && !(await s.binding(lost)) && !(await s.has(s.member2, lost)),
  );
  expect([(await s.work(lost)).metadata.deletionTimestamp, await s.has(s.member1, lost)]).toEqual([undefined, true]);

  const { blockers } = await d.why(`${type}/lost`);
  expect(blockers.map(({ object, reason }) => `${object.kind} ${reason}`)).toEqual([
    'Widget LeftBehind',
    'Work NeverDeleted',
  ]);
  const { receipt } = await s.ended(await d.start(`${type}/lost`));
  expect([receipt.verification, receipt.deleted.map(({ kind, cluster }) => `${kind} ${cluster}`).sort()]).toEqual([
    'verified',
    ['Widget member1', 'Work undefined'],
  ]);
  expect([await s.work(lost), await s.has(s.member1, lost)]).toEqual([undefined, false]);

  await s.unmoor.guard({ type: `${type}/guarded`, ...d.where });
  const ways = {
    deleted: () => d.start(`${type}/deleted`),
    guarded: async () => {
      const root = await d.read(guarded);
      await kubectl(s.hub, 'delete', `${type}/guarded`, '-n', s.ns, '--wait=false');
      return d.cascadeOf(root);
    },
  };
  const watch = await d.watch(deleted);
  for (const [name, begin] of Object.entries(ways)) {
    const object = widget(name);
    expect(holdsOn(await s.read(s.member1, object))).toEqual([]);
    const release = await s.hold(s.member1, object);
    const id = await begin();
    await eventually('its Work to go', async () => !(await s.work(object)));
    await s.when(id, 'the wait for the copy', (teardown) => stepOf(teardown) === 'await-finalization');
    expect(watch.seen.has(`Widget/${name}`)).toBe(false);

    await release();
    const { state, receipt } = await s.ended(id);
    expect([state, receipt.verification, inMembers(receipt.deleted), inMembers(receipt.deleted, 'member2')]).toEqual([
      'completed',
      'verified',
      [`Widget/${name}`],
      [`Widget/${name}`],
    ]);
    await watch.gone(`Widget/${name}`);
    expect([await s.binding(object), await s.has(s.member1, object), await s.has(s.member2, object)]).toEqual([
      undefined,
      false,
      false,
    ]);
  }
  await s.unmoor.unguard({ type, ...d.where });
});

test('a template outlives its Pods and its dependencies in the members, which it uses, and what is preserved stays', async () => {
  const [settings, kept] = [configMap(s.ns, 'settings'), configMap(s.ns, 'kept')];
  const web = s.app('web', {
    configMap: 'settings',
    podSpec: { volumes: [{ name: 'data', persistentVolumeClaim: { claimName: 'data' } }] },
  });
  const data = claimIn(s.ns, 'data');
  await s.create(settings, data);
  await s.propagate([web], { propagateDeps: true });
  await s.propagate([kept], { placement: duplicated('member1'), preserveResourcesOnDeletion: true });
  const pod = await eventually('a Pod', async () => (await s.pods(s.member1))[0]);
  await eventually(
    'the dependency to be bound',
    async () => (await s.has(s.member1, settings)) && (await s.has(s.member1, data)) && s.has(s.member2, data),
  );
  expect((await d.plan('cm/settings')).blockers).toMatchObject([
    { object: { name: 'web-deployment' }, reason: 'InUse' },
  ]);

  const release = await s.hold(s.member1, pod);
  const id = await d.start('deploy/web');
  expect(inMembers((await s.atGate(id, 'outage')).gate.objects)).toEqual(['PersistentVolumeClaim/data']);
  await s.unmoor.approve(id);
  await eventually('the Pod to be asked', async () => (await s.read(s.member1, pod)).metadata.deletionTimestamp);
  await s.when(id, 'the wait for the Pod', (teardown) => stepOf(teardown) === 'await-finalization');
  expect(holdsOn(await d.read(web))).toHaveLength(1);
  await release();
  expect(inMembers((await s.ended(id)).receipt.deleted)).toEqual(
    expect.arrayContaining([`Pod/${pod.metadata.name}`, 'ConfigMap/settings', 'PersistentVolumeClaim/data']),
  );
  expect([await d.has(data), await s.has(s.member1, data)]).toEqual([true, false]);
  expect([await d.has(web), await s.pods(s.member1), await s.pods(s.member2)]).toEqual([false, [], []]);

  const { receipt } = await s.ended(await d.start('cm/kept'));
  expect([inMembers(receipt.kept), inMembers(receipt.deleted), await s.has(s.member1, kept)]).toEqual([
    ['ConfigMap/kept'],
    [],
    true,
  ]);
});

test("a copy with no record on the hub is found by its vanished template's name, and a namespace asks before it takes a member's own objects", async () => {
  const stray = configMap(s.ns, 'stray');
  await s.propagate([stray], { placement: duplicated('member1') });
  await strand(s, stray, { keepWork: false });
  expect(inMembers((await s.ended(await d.start('cm/stray'))).receipt.deleted)).toEqual(['ConfigMap/stray']);
  expect(await s.has(s.member1, stray)).toBe(false);

  await s.member1.api.create(configMap(s.ns, 'local'));
  const id = await d.start(`ns/${s.ns}`);
  expect((await s.atGate(id, 'outage')).gate.objects).toMatchObject([
    { name: 'local', cluster: 'member1', reason: 'UnmanagedContent' },
  ]);
  await s.unmoor.approve(id);
  expect((await s.ended(id)).receipt.verification).toBe('verified');
  for (const cluster of [s.hub, s.member1, s.member2])
    expect(await s.has(cluster, { ...NAMESPACE, metadata: { name: s.ns } })).toBe(false);

  for (const object of ['cluster/member1', 'ns/karmada-es-member1']) {
    await expect(d.start(object)).rejects.toMatchObject({
      code: 'Protected',
      message: expect.stringContaining('unjoin()'),
    });
  }
});

test('a dead member is the root cause, and its copy is given up only by approval', async () => {
  const map = configMap(s.ns, 'map');
  await s.propagate([map], { placement: duplicated('member1') });
  await s.fleet.kill(s.member1);

  const id = await d.start('cm/map', { deadAfterMs: 0 });
  const { gate } = await s.when(id, 'the gate', (it) => it.gate?.objects.length === 2);
  expect([gate.name, gate.objects]).toMatchObject([
    'abandon',
    [
      { kind: WORK.kind, finalizer: 'karmada.io/execution-controller' },
      { name: 'map', cluster: 'member1' },
    ],
  ]);
  expect((await d.why('cm/map')).blockers.at(-1)).toMatchObject({
    object: { kind: 'Cluster', name: 'member1' },
    reason: 'MemberUnreachable',
  });

  await s.unmoor.approve(id);
  const { state, receipt } = await s.ended(id);
  expect([state, receipt.verification, inMembers(receipt.abandoned), inMembers(receipt.deleted)]).toEqual([
    'completed',
    'unverified',
    ['ConfigMap/map'],
    [],
  ]);
  expect(await d.has(map)).toBe(false);
});
