import { existsSync } from 'node:fs';
import path from 'node:path';
import { CLUSTER_ROLE, ROLE, SERVICE_ACCOUNT } from '../../kube/objects.js';
import { finalizerOf } from '../../model/holds.js';
import * as make from '../../sandbox/manifests.js';
import { BINDING, CLUSTER, WORK } from '../../sandbox/stand-ins/karmada/kinds.js';
import { actingAs, ownedBy } from '../support/cascade.js';
import { runWarmCli } from '../support/cli.js';
import { slowMetrics, starveMember2, strand } from '../support/obstacles.js';
import { deadCluster, findOrphans, listed, NO_MINIMUM, serverIdOf, startSweep } from '../support/orphans.js';
import { policy } from '../support/remedies.js';
import { CONFIG_MAP, eventually, names, Scenario } from '../support/scenario.js';

const s = new Scenario();
const SPACE = 'karmada-es-member1';
const onMember1 = { placement: make.duplicated('member1') };
const map = (name: string) => make.configMap(s.ns, name);
const marked = (object, metadata: object) => ({ ...object, metadata: { ...object.metadata, ...metadata } });

function work(name: string, metadata: object = {}, spec: object = {}, manifest = map(name)) {
  const finalizers = ['karmada.io/execution-controller'];
  const managed = marked(manifest, {
    labels: { 'karmada.io/managed': 'true' },
    annotations: { 'work.karmada.io/namespace': SPACE, 'work.karmada.io/name': `t-${name}` },
  });
  return {
    ...WORK,
    metadata: { namespace: SPACE, name: `t-${name}`, finalizers, ...metadata },
    spec: { workload: { manifests: [managed] }, ...spec },
  };
}
const oldLabels = (binding: string) => ({
  labels: { 'resourcebinding.karmada.io/namespace': s.ns, 'resourcebinding.karmada.io/name': binding },
});
const namespaceSynced = () => eventually('the namespace', () => s.has(s.member1, make.namespace(s.ns)));

/** Leaves what `kubectl delete --cascade=orphan` does, which itself races with the garbage collector for a new binding. */
async function dropTemplate(object) {
  const records = [await s.binding(object), await s.work(object)];
  await s.remove(s.hub, object);
  await eventually('its records to go', async () => !(await s.binding(object)) && !(await s.work(object)));
  for (const { apiVersion, kind, metadata, spec } of records) {
    const { namespace, name, labels, annotations, finalizers } = metadata;
    await s.create({ apiVersion, kind, metadata: { namespace, name, labels, annotations, finalizers } as any, spec });
  }
}

test('orphans of every kind are found and removed, in the member too, and their look-alikes stay', async () => {
  // As a guard that was pointed at another cluster: it is open, but not on this hub's task queue.
  const guard = await s.temporal.workflow.start('guardObjects', { workflowId: `guard-${s.ns}`, taskQueue: s.ns });
  s.afterTest(() => guard.terminate());
  const [lost, stray, freed, live, preserved] = [
    s.app('lost', { replicas: 1 }),
    ...['stray', 'freed', 'live', 'preserved'].map(map),
  ];
  await s.propagate([lost, stray, freed, live], onMember1);
  await s.propagate([preserved], { ...onMember1, preserveResourcesOnDeletion: true });
  const lostWork = (await s.work(lost)).metadata.name;
  const [, manifest] = await Promise.all([
    strand(s, lost, { keepWork: true }),
    strand(s, stray, { keepWork: false }),
    dropTemplate(freed),
    dropTemplate(preserved),
  ]);
  const server = await serverIdOf(s);
  const held = marked(map('held'), { finalizers: [finalizerOf('guard', server, 'guard-lost')] });
  const theirs = marked(map('theirs'), { finalizers: [finalizerOf('hold', 'another server', 'delete-theirs')] });
  const guarded = marked(map('guarded'), { finalizers: [finalizerOf('guard', server, guard.workflowId)] });
  const shielded = marked(make.namespace(`karmada-es-${s.ns}-ghost`), { labels: { 'unmoor.io/protected': 'true' } });
  await s.create(shielded);
  s.afterTest(() => s.remove(s.hub, shielded));
  const unplaced = {
    ...BINDING,
    metadata: { namespace: s.ns, name: 'held-configmap' },
    spec: { resource: { ...CONFIG_MAP, namespace: s.ns, name: 'held' }, clusters: [{ name: 'departed' }] },
  };
  await s.create(
    work('old', oldLabels('old-configmap')),
    marked(
      { ...CLUSTER_ROLE, metadata: { name: s.ns } },
      ownedBy({ ...CONFIG_MAP, metadata: { name: 'x', uid: 'x' } }),
    ),
    marked(
      map('unserved'),
      ownedBy({ apiVersion: 'gone.example.com/v1', kind: 'Gone', metadata: { name: 'x', uid: 'x' } }),
    ),
    held,
    theirs,
    guarded,
    work('shielded', { ...oldLabels('shielded-configmap'), namespace: shielded.metadata.name }),
    unplaced,
    deadCluster(`${s.ns}-dead`),
    work('by-hand'),
    work('old-and-bound', oldLabels('live-configmap')),
    work('shortened', oldLabels('live-config'), {}, live),
    work('kept', oldLabels('kept-configmap'), { preserveResourcesOnDeletion: true }),
  );
  const lookAlike = (name: string, labels: object, annotations: object) =>
    marked(map(name), {
      labels: { ...manifest.metadata.labels, ...labels },
      annotations: { 'work.karmada.io/namespace': SPACE, 'work.karmada.io/name': `${name}-6b7c8d9f`, ...annotations },
    });
  const foreignIds = {
    'resourcebinding.karmada.io/permanent-id': 'x',
    'propagationpolicy.karmada.io/permanent-id': 'y',
  };
  await s.member1.api.create(lookAlike('other-hub', foreignIds, {}));
  await s.member1.api.create(lookAlike('other-name', {}, { 'work.karmada.io/namespace': 'karmada-es-member10' }));
  await s.member1.api.create(marked(manifest, { name: 'copied' }));
  await s.member1.api.create(marked(lookAlike('untraced', {}, {}), { labels: { 'karmada.io/managed': 'true' } }));
  const staying = [
    'untraced',
    'live',
    'preserved',
    'by-hand',
    'old-and-bound',
    'kept',
    'other-hub',
    'other-name',
    'copied',
  ];
  for (const name of ['old', 'freed', ...staying]) await eventually(name, () => s.has(s.member1, CONFIG_MAP, name));
  const metrics = await slowMetrics(
    s,
    'cluster_node_number{cluster_name="member10"} 3\nup{cluster_name="member1"} 1\n',
  );
  metrics.open();
  const flags = [...NO_MINIMUM, '--dead-after', '0s', '--metrics-url', metrics.url];

  const young = await findOrphans(s, { minAgeMs: 3_600_000 });
  const report = await findOrphans(s, { deadAfterMs: 0, metricsUrls: [metrics.url] });

  expect(young.orphans).toEqual([]);
  const staysReported = [
    `ClusterDead Cluster/${s.ns}-dead`,
    'BindingGone Work/t-shielded',
    `NamespaceWithoutCluster Namespace/${shielded.metadata.name}`,
    'ForeignMark ConfigMap/theirs',
    `InvalidOwner ClusterRole/${s.ns}`,
    'InvalidOwner ConfigMap/unserved',
    'StaleSeries Cluster/member10',
  ];
  const removable = [
    `BindingGone Work/${lostWork}`,
    'BindingGone Work/t-old',
    'ClusterGone ResourceBinding/held-configmap',
    'StaleMark ConfigMap/held',
    'TemplateGone ResourceBinding/freed-configmap',
    'WorkGone ConfigMap/stray',
  ];
  expect(listed(report.orphans)).toEqual([...removable, ...staysReported].sort());
  expect(names(report.spared)).toEqual([
    'ConfigMap/copied',
    'ConfigMap/other-hub',
    'ConfigMap/untraced',
    'ResourceBinding/preserved-configmap',
    'Work/t-kept',
  ]);

  const { code, json } = await s.cli('sweep', '--delete', '--yes', '--strict', ...flags);

  expect([code, json.state, json.receipt.verification, json.brake]).toEqual([0, 'completed', 'verified', null]);
  expect(listed(json.orphans.filter(({ state }) => state === 'removed'))).toEqual(removable.sort());
  expect(names(json.receipt.deleted.filter(({ cluster }) => cluster))).toEqual(
    expect.arrayContaining(['ConfigMap/freed', 'ConfigMap/old', 'ConfigMap/stray', 'Deployment/lost']),
  );
  expect(names(json.receipt.repaired)).toEqual(['ConfigMap/held', 'ResourceBinding/held-configmap']);
  expect(json.receipt.staleSeries).toEqual([{ source: metrics.url, metric: 'cluster_node_number', count: 1 }]);
  const left = await s.member1.api.list(CONFIG_MAP, { namespace: s.ns });
  expect(left.map(({ metadata }) => metadata.name).filter((name) => name !== 'kube-root-ca.crt')).toEqual(
    staying.sort(),
  );
  expect([await s.has(s.member1, lost), await s.pods(s.member1)]).toEqual([false, []]);
  expect([(await s.read(s.hub, held)).metadata.finalizers, (await s.read(s.hub, theirs)).metadata.finalizers]).toEqual([
    [],
    theirs.metadata.finalizers,
  ]);
  expect((await s.read(s.hub, unplaced)).spec.clusters ?? []).toEqual([]);
  for (const object of [deadCluster(`${s.ns}-dead`), { ...CLUSTER_ROLE, metadata: { name: s.ns } }, map('unserved')])
    expect(await s.has(s.hub, object)).toBe(true);
});

test("above --max-deletes even --yes waits for a person; then the chart's permissions remove a namespace, but not what has found its binding", async () => {
  await namespaceSynced();
  const ghost = `karmada-es-${s.ns}-ghost`;
  await s.create(make.namespace(ghost), work('b', oldLabels('b-configmap')));
  const account = { ...SERVICE_ACCOUNT, metadata: { namespace: ghost, name: 'default' } };
  for (const object of [
    account,
    make.configMap(ghost, 'kube-root-ca.crt'),
    { ...ROLE, metadata: { namespace: ghost, name: 'agent' } },
  ])
    await eventually(object.kind, async () => (await s.has(s.hub, object)) || s.hub.api.create(object));
  const kubeconfig = await s.account('sweeps', { sweep: true });
  const cli = (...args: string[]) =>
    runWarmCli([...args, '--kubeconfig', kubeconfig, ...s.workerFlags(args)], { UNMOOR_STATE_DIR: s.stateDir });
  const stateDir = path.join(s.stateDir, 'unused');
  const command = ['sweep', ...NO_MINIMUM, '--max-deletes', '1'];
  const logged = s.workerLog.length;
  const looked = await cli(...command, '--state-dir', stateDir);
  const braked = await cli(...command, '--delete', '--yes', '-o', 'json');

  expect([looked.code, existsSync(stateDir)]).toEqual([0, false]);
  expect(looked.stdout).toMatch(
    /Work karmada-es-member1\/t-b: its binding b-configmap is gone[^]*a person must approve/,
  );
  const { id, gate, items } = braked.json;
  expect([braked.code, gate.name, items]).toEqual([3, 'plan', []]);
  const again = await cli(...command, '--delete', '--approve', 'plan', '-o', 'json');
  expect([again.code, again.json.id, again.json.receipt.approvals]).toEqual([3, id, []]);

  await s.create({
    ...BINDING,
    metadata: { namespace: s.ns, name: 'b-configmap' },
    spec: { resource: { ...CONFIG_MAP, namespace: s.ns, name: 'b' }, clusters: [{ name: 'member1' }] },
  });
  const { code, json, stderr } = await cli('approve', id, '--digest', gate.digest, '-o', 'json');

  expect([code, json.receipt.verification]).toEqual([0, 'verified']);
  expect(stderr + s.workerLog.slice(logged)).not.toContain('forbidden');
  expect(json.orphans.map(({ reason, state }) => `${reason} ${state}`).sort()).toEqual([
    'BindingGone left',
    'NamespaceWithoutCluster removed',
  ]);
  expect(json.items.map(({ calledOff }) => calledOff?.code).sort()).toEqual(['NotAnOrphan', undefined]);
  expect([await s.has(s.hub, make.namespace(ghost)), await s.has(s.member1, CONFIG_MAP, 'b')]).toEqual([false, true]);
  expect((await s.read(s.hub, work('b'))).metadata.finalizers).toEqual(['karmada.io/execution-controller']);
});

/** Leaves a lost guard's policy, and a lost hold on an object that is being deleted and whose child is slow to go. */
async function loseHoldAndPolicy() {
  const server = await serverIdOf(s);
  const name = finalizerOf('guard', server, 'guard-lost').replace('.io/', '-');
  const admitters = policy(name, { resources: ['configmaps'], operations: ['DELETE'] }, 'true', s.ns);
  await s.create(...admitters);
  const finalizers = [finalizerOf('hold', server, 'delete-lost')];
  const parent = await s.hub.api.create(marked(map('parent'), { finalizers }));
  await s.create(marked(map('child'), ownedBy(parent)));
  const release = await s.hold(s.hub, map('child'));
  await s.remove(s.hub, parent);
  return { admitters, release };
}

test("an open unjoin's marks are no orphans; a lost one's are rolled back with no replica short, a lost hold's deletion is finished and a lost guard's policy removed; another server's stay", async () => {
  const web = s.app('web');
  await s.propagateMovable(web);
  await starveMember2(s);
  const shortfalls = await s.capacity({ web: 2 });
  const unjoin = await s.unjoin();
  await eventually('the eviction', async () => (await s.binding(web)).spec.gracefulEvictionTasks?.length);
  const claim = JSON.stringify({
    teardown: 'unjoin-member2-0',
    server: 'another',
    by: 'ci',
    since: '2020-01-01T00:00:00Z',
  });
  const member2 = { ...CLUSTER, name: 'member2' };
  expect((await findOrphans(s)).orphans).toEqual([]);
  await s.temporal.workflow.getHandle(unjoin).terminate();
  await s.hub.api.patch(member2, { metadata: { annotations: { 'unmoor.io/claim': claim } } });
  const { admitters, release } = await loseHoldAndPolicy();

  const id = await startSweep(s, { approve: ['plan'] });
  await eventually(
    'the child to be deleted',
    async () => (await s.read(s.hub, map('child'))).metadata.deletionTimestamp,
  );
  expect(await s.has(s.hub, map('parent'))).toBe(true);
  await release();
  const { state, orphans, items, receipt } = await s.ended(id);

  expect([state, listed(orphans.filter(({ state }) => state === 'removed'))]).toEqual([
    'completed',
    [
      'StaleMark Cluster/member1',
      'StaleMark ConfigMap/parent',
      'StaleMark ResourceBinding/web-deployment',
      ...admitters.map(({ kind, metadata }) => `StaleMark ${kind}/${metadata.name}`),
    ],
  ]);
  const others = orphans.filter(({ state }) => state !== 'removed');
  expect(others.map(({ reason, object, state }) => [reason, object.name, state])).toEqual([
    ['ForeignMark', 'member2', undefined],
  ]);
  expect(names(receipt.deleted)).toEqual(expect.arrayContaining(['ConfigMap/child', 'ConfigMap/parent']));
  for (const object of [map('parent'), ...admitters]) expect(await s.has(s.hub, object)).toBe(false);
  const rollbacks = items.filter(({ kind }) => kind !== 'delete');
  expect(rollbacks.map(({ id, calledOff }) => [id, calledOff.code])).toEqual([[unjoin, 'MarksReleased']]);
  expect([await s.marksOfUnmoor(), (await s.binding(web)).spec.clusters]).toEqual([
    [],
    [{ name: 'member1', replicas: 2 }],
  ]);
  expect((await s.hub.api.get(member2)).metadata.annotations['unmoor.io/claim']).toBe(claim);
  expect(await shortfalls()).toEqual([]);
});

test('a template that may not be read is unchecked, not gone', async () => {
  await s.propagate([map('live')], onMember1);
  const verbs = ['get', 'list'];
  const rules = [
    { apiGroups: ['cluster.karmada.io', 'work.karmada.io'], resources: ['*'], verbs },
    { apiGroups: [''], resources: ['namespaces'], verbs },
  ];

  const { orphans, unchecked } = await findOrphans(s, { kubeconfig: await actingAs(s, s.hub, rules) });

  expect(orphans).toEqual([]);
  expect(unchecked.map(({ object, reason }) => `${reason} ${object.name}`).sort()).toEqual([
    'Forbidden live-configmap',
    'Forbidden member1',
    'Forbidden member2',
    'KindsUnread kube-system',
  ]);
});

test('bad requests are refused with their cause', async () => {
  const { schedules } = s.unmoor;
  const create = (input: object) => schedules.create({ kubeconfig: s.hub.kubeconfig, name: 'x', ...input });
  const cases: [() => Promise<unknown>, string][] = [
    [() => startSweep(s, { maxDeletes: -1 }), 'Bad `maxDeletes`'],
    [() => startSweep(s, { selector: ' ' }), 'it is empty'],
    [() => startSweep(s, { selector: 'env in (' }), 'unable to parse'],
    [() => create({}), '`everyMs` or `cron`'],
    [() => create({ cron: '61 * * * *' }), 'Bad schedule'],
    [() => create({ cron: '@daily', timeZone: 'Mars/Olympus' }), 'Bad schedule'],
    [() => create({ everyMs: 3_600_000, name: 'X y' }), 'Bad name'],
    [() => create({ everyMs: 3_600_000, approve: ['plan'] }), 'nothing to approve'],
    [() => schedules.pause('x'), 'no schedule "x"'],
  ];
  for (const [request, message] of cases)
    await expect(request()).rejects.toMatchObject({ name: 'Refusal', message: expect.stringContaining(message) });
});
