import path from 'node:path';
import { configMap, duplicated, namespace, propagationPolicy } from '../../sandbox/manifests.js';
import { WORK } from '../../sandbox/stand-ins/karmada/kinds.js';
import { claimIn, Deleter, holdsOn, kubectl, reasons } from '../support/cascade.js';
import { strand } from '../support/obstacles.js';
import { findOrphans, listed, startSweep } from '../support/orphans.js';
import { asCli, chain, explained, runRemedy } from '../support/remedies.js';
import { CONFIG_MAP, eventually, HOLD, names, Scenario, stepOf } from '../support/scenario.js';

const s = new Scenario();
const d = new Deleter(s, 'hub');
const onMember1 = { placement: duplicated('member1') };
const map = (name: string) => configMap(s.ns, name);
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

test('a Work that Karmada loses outlives a plain delete, but neither a cascade nor a guarded kubectl delete', async () => {
  const [lost, deleted, guarded, stray] = ['lost', 'deleted', 'guarded', 'stray'].map(map);
  await Promise.all([
    ...[lost, deleted, guarded].map((it) => s.propagate([it], onMember1).then(() => giveOlderLabels(it))),
    // This copy has no record at all on the hub, and is found by its vanished template's name.
    s.propagate([stray], onMember1).then(() => strand(s, stray, { keepWork: false })),
  ]);

  const workInMember2 = { ...WORK, namespace: 'karmada-es-member2', name: (await s.work(lost)).metadata.name };
  await s.remove(s.hub, lost);
  await eventually('the hub to forget it', async () => !(await s.binding(lost)) && !(await s.has(s.member2, lost)));
  await eventually('its other Work to go', async () => !(await s.has(s.hub, workInMember2)));
  expect([(await s.work(lost)).metadata.deletionTimestamp, await s.has(s.member1, lost)]).toEqual([undefined, true]);
  const { blockers } = await d.why('cm/lost');
  expect(blockers.map(({ object, reason }) => `${object.kind} ${reason}`)).toEqual([
    'ConfigMap LeftBehind',
    'Work NeverDeleted',
  ]);

  const watch = await d.watch(CONFIG_MAP);
  async function expectToOutliveItsCopies(object, begin: () => Promise<string>) {
    const name = `ConfigMap/${object.metadata.name}`;
    expect(holdsOn(await s.read(s.member1, object))).toEqual([]);
    const release = await s.hold(s.member1, object);
    const id = await begin();
    await eventually('its Work to go', async () => !(await s.work(object)));
    await s.when(id, 'the wait for the copy', (teardown) => stepOf(teardown) === 'await-finalization');
    expect(watch.seen.has(name)).toBe(false);

    await release();
    const { state, receipt } = await s.ended(id);
    expect([state, receipt.verification, inMembers(receipt.deleted, 'member2')]).toEqual([
      'completed',
      'verified',
      [name],
    ]);
    await watch.gone(name);
    expect([await s.binding(object), await s.has(s.member1, object), await s.has(s.member2, object)]).toEqual([
      undefined,
      false,
      false,
    ]);
    return receipt.deleted;
  }

  const objects = ['cm/deleted', 'cm/lost', 'cm/stray'];
  const all = await expectToOutliveItsCopies(deleted, () => d.start(undefined, { objects }));
  expect(inMembers(all)).toEqual(['ConfigMap/deleted', 'ConfigMap/lost', 'ConfigMap/stray']);
  expect(names(all).filter((it) => it.startsWith('Work/lost-'))).toHaveLength(1);
  expect([await s.work(lost), await s.has(s.member1, lost), await s.has(s.member1, stray)]).toEqual([
    undefined,
    false,
    false,
  ]);

  await s.unmoor.guard({ type: 'cm/guarded', ...d.where });
  const underGuard = await expectToOutliveItsCopies(guarded, async () => {
    const root = await d.read(guarded);
    await kubectl(s.hub, 'delete', 'cm/guarded', '-n', s.ns, '--wait=false');
    return d.cascadeOf(root);
  });
  expect(inMembers(underGuard)).toEqual(['ConfigMap/guarded']);
  await s.unmoor.unguard({ type: 'cm', ...d.where });
});

test('a template outlives its Pods and dependencies in a member, and why names what hangs there as status does', async () => {
  const [settings, data] = [map('settings'), claimIn(s.ns, 'data')];
  const podSpec = { volumes: [{ name: 'data', persistentVolumeClaim: { claimName: 'data' } }] };
  const web = s.app('web', { replicas: 1, configMap: 'settings', podSpec });
  await s.create(settings, data);
  await s.propagate([web], { ...onMember1, propagateDeps: true });
  const pod = await eventually('a Pod', async () => (await s.pods(s.member1))[0]);
  await eventually('the dependencies', async () => (await s.has(s.member1, settings)) && s.has(s.member1, data));
  expect((await d.plan('cm/settings')).blockers).toMatchObject([
    { object: { name: 'web-deployment' }, reason: 'InUse' },
  ]);

  // In a member the hub does the deleting, so what these would have ordered or prepared is asked about.
  await s.member1.api.create({
    apiVersion: 'v1',
    kind: 'Secret',
    metadata: { namespace: s.ns, name: 'local', labels: { for: 'web' } },
  });
  const rules = [
    { kind: 'Secret', uses: [{ kind: 'Deployment.apps', label: 'for' }] },
    { kind: 'Pod', beforeDelete: { expect: { condition: 'Drained' } } },
  ];
  for (const object of [pod, settings]) await s.hold(s.member1, object);
  await s.hurry({ blockerAfterMs: 0 });
  const id = await d.start('deploy/web', { rules });
  expect(reasons((await s.atGate(id, 'outage')).gate.objects.filter(({ cluster }) => cluster === 'member1'))).toEqual([
    'PersistentVolumeClaim/data DataLoss',
    `Pod/${pod.metadata.name} NotPrepared`,
    'Secret/local LosesDependency',
  ]);
  await s.unmoor.approve(id);

  const isPods = ({ object, reason }) => object.kind === 'Pod' && reason === 'FinalizerPending';
  await s.when(id, 'the Pod to hang', (it) => stepOf(it) === 'await-finalization' && it.blockers.some(isPods));
  const where = { object: 'deploy/web', ...d.where };
  const causes = ['ConfigMap/settings@member1 FinalizerPending', `Pod/${pod.metadata.name}@member1 FinalizerPending`];
  const { blockers } = await explained(s, (links) => causes.every((cause) => links.includes(cause)), where);
  const elsewhere = await d.cli('why', 'deploy/web', '-n', s.ns, '--state-dir', path.join(s.stateDir, 'none'));
  const shown = (await asCli(s, (unmoor) => unmoor.status(id))).blockers.find(isPods);
  const holds = holdsOn(await d.read(web));
  expect([holds.length, chain({ blockers })[0]]).toEqual([1, 'Deployment/web WaitingForDependents']);
  expect(blockers.find(isPods)).toMatchObject({ object: shown.object, message: shown.message });
  expect(elsewhere.stdout).toContain(`${pod.metadata.name} in member1: blocked by the finalizer ${HOLD}`);
  expect(elsewhere.stdout + JSON.stringify(blockers)).not.toContain(holds[0]);
  expect(await runRemedy(s, shown)).toContain(pod.metadata.name);
  await runRemedy(s, blockers.find(isPods));

  const { kubeconfig } = s.member1;
  const cause = (await explained(s, causes[0], { ...where, memberKubeconfig: kubeconfig })).blockers.at(-1);
  expect(cause.remedy).toContain(`kubectl patch configmap/settings --kubeconfig ${kubeconfig} --context member1`);
  await runRemedy(s, cause);
  const { state, receipt } = await s.ended(id);
  expect(inMembers(receipt.deleted)).toEqual(
    expect.arrayContaining([`Pod/${pod.metadata.name}`, 'ConfigMap/settings', 'PersistentVolumeClaim/data']),
  );
  expect(names(receipt.deleted)).toContain('ResourceBinding/settings-configmap');
  expect([state, await s.bindings(), await s.pods(s.member1)]).toEqual(['completed', [], []]);
  expect([await d.has(web), await d.has(settings), await d.has(data), await s.has(s.member1, data)]).toEqual([
    false,
    true,
    true,
    false,
  ]);
});

test("what is preserved or still required stays, and an unschedulable workload's dependency leaves no binding behind, by a cascade or a sweep", async () => {
  const [seen, missed, swept, own, shared, kept] = ['seen', 'missed', 'swept', 'own', 'shared', 'kept'].map(map);
  const apps = [seen, missed, swept, own].map(({ metadata: { name } }) => s.app(name, { configMap: name }));
  const sharing = ['web', 'api'].map((name) => s.app(name, { replicas: 0, configMap: 'shared' }));
  const nowhere = { placement: duplicated('nowhere'), propagateDeps: true };
  await s.create(seen, missed, swept, shared);
  await Promise.all([
    s.propagate([own], onMember1),
    s.propagate([kept], { ...onMember1, preserveResourcesOnDeletion: true }),
    s.propagate(sharing, { ...onMember1, propagateDeps: true }),
  ]);
  await s.create(propagationPolicy(s.ns, 'nowhere', apps, nowhere), ...apps);
  for (const app of apps) {
    // Karmada looks at an unscheduled binding only when it changes.
    await eventually('its binding', () => s.binding(app));
    await s.patch(s.hub, app, { spec: { replicas: 3 } });
    await eventually(
      'the dependency',
      async () => (await s.binding(map(app.metadata.name))).spec.requiredBy.length > 0,
    );
  }
  await eventually('both to require it', async () => (await s.binding(shared)).spec.requiredBy.length === 2);
  await eventually('its copy', () => s.has(s.member1, shared));
  expect((await findOrphans(s)).orphans).toEqual([]);

  // As if it had been made and emptied between two passes.
  await s.patch(s.hub, await s.binding(missed), { spec: { requiredBy: null } });
  await s.remove(s.hub, apps[2]);
  await eventually('its binding to go', async () => !(await s.binding(apps[2])));
  const objects = ['deploy/seen', 'deploy/missed', 'deploy/own', 'deploy/api', 'cm/kept'];
  const { receipt } = await s.ended(await d.start(undefined, { objects }));
  expect([receipt.verification, inMembers(receipt.deleted)]).toEqual([
    'verified',
    expect.not.arrayContaining(['ConfigMap/kept']),
  ]);
  expect(inMembers(receipt.kept)).toEqual(['ConfigMap/kept']);
  expect(names(receipt.kept)).toContain('ResourceBinding/shared-configmap');
  const left = async () => (await s.bindings()).map(({ metadata }) => metadata.name).sort();
  const staying = ['own-configmap', 'shared-configmap', 'web-deployment'];
  expect(await left()).toEqual([...staying, 'swept-configmap'].sort());

  const { state, orphans } = await s.ended(await startSweep(s, { approve: ['plan'] }));
  expect([state, listed(orphans)]).toEqual(['completed', ['DependencyUnused ResourceBinding/swept-configmap']]);
  expect([await left(), await d.has(swept)]).toEqual([staying, true]);
  for (const object of [own, shared, kept]) expect(await s.has(s.member1, object)).toBe(true);
});

test("a namespace asks before it takes a member's own objects, and one that is deleted without unmoor is followed into the member", async () => {
  const [asked, unasked] = [namespace(s.ns), namespace(`${s.ns}-own`)];
  const stuck = configMap(unasked.metadata.name, 'stuck');
  await s.create(unasked);
  await eventually('the namespaces', async () => (await s.has(s.member1, asked)) && s.has(s.member1, unasked));
  for (const object of [map('local'), stuck]) await s.member1.api.create(object);
  await s.hold(s.member1, stuck);
  await s.remove(s.hub, unasked);

  const id = await d.start(`ns/${s.ns}`);
  expect((await s.atGate(id, 'outage')).gate.objects).toMatchObject([
    { name: 'local', cluster: 'member1', reason: 'UnmanagedContent' },
  ]);
  await s.unmoor.approve(id);
  expect((await s.ended(id)).receipt.verification).toBe('verified');
  for (const cluster of [s.hub, s.member1, s.member2]) expect(await s.has(cluster, asked)).toBe(false);

  await eventually('it to go elsewhere', async () => !(await d.has(unasked)) && !(await s.has(s.member2, unasked)));
  const where = { object: `ns/${s.ns}-own`, kubeconfig: s.hub.kubeconfig };
  const { state, blockers } = await explained(s, 'ConfigMap/stuck@member1 FinalizerPending', where);
  expect([state, ...chain({ blockers })]).toEqual([
    'gone',
    `Namespace/${s.ns}-own LeftBehind`,
    `Namespace/${s.ns}-own@member1 WaitingForDependents`,
    'ConfigMap/stuck@member1 FinalizerPending',
  ]);
  await runRemedy(s, blockers.at(-1));
  await eventually('it to go', async () => !(await s.has(s.member1, unasked)));
  await expect(s.unmoor.why(where)).rejects.toMatchObject({ code: 'UnknownTarget' });

  for (const object of ['cluster/member1', 'ns/karmada-es-member1']) {
    await expect(d.start(object)).rejects.toMatchObject({
      code: 'Protected',
      message: expect.stringContaining('unjoin()'),
    });
  }
});

test("why's commands for an open cascade and a dead member run as printed, and the member's copy is given up only by approval", async () => {
  await s.propagate([map('map')], onMember1);
  const where = { object: 'cm/map', ...d.where };
  const id = await d.start('cm/map', { requireApproval: ['final'], deadAfterMs: 0 });
  await s.atGate(id, 'final');
  const [held] = (await explained(s, 'ConfigMap/map HeldByUnmoor', where)).blockers;
  expect(held.message).toBe(`${id} is deleting it, and waits at the final gate`);
  await s.fleet.kill(s.member1);
  await runRemedy(s, held, ' --approve final --detach');

  const { gate } = await s.when(id, 'the gate', (it) => it.gate?.objects.length === 2);
  expect([gate.name, gate.objects]).toMatchObject([
    'abandon',
    [
      { kind: WORK.kind, finalizer: 'karmada.io/execution-controller' },
      { name: 'map', cluster: 'member1' },
    ],
  ]);
  const { blockers } = await explained(s, 'Cluster/member1 MemberUnreachable', where);
  expect(await runRemedy(s, blockers.at(-1), ' --dry-run')).toContain('Plan: unjoin member1');

  await s.unmoor.approve(id);
  const { state, receipt } = await s.ended(id);
  expect([state, receipt.verification, inMembers(receipt.abandoned), inMembers(receipt.deleted)]).toEqual([
    'completed',
    'unverified',
    ['ConfigMap/map'],
    [],
  ]);
  expect(await d.has(map('map'))).toBe(false);
});
