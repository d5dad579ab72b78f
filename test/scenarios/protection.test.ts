import { readFile, rm } from 'node:fs/promises';
import path from 'node:path';
import * as kinds from '../../kube/objects.js';
import { finalizerOf } from '../../model/holds.js';
import * as make from '../../sandbox/manifests.js';
import { CLUSTER } from '../../sandbox/stand-ins/karmada/kinds.js';
import { actingAs, Deleter, holdsOn, ownedBy } from '../support/cascade.js';
import { runWarmCli } from '../support/cli.js';
import { causesOf, claim, loadBalancer } from '../support/infrastructure.js';
import { Unmoor } from '../support/library.js';
import { readyPods } from '../support/moves.js';
import { deadCluster } from '../support/orphans.js';
import { eventually, names, Scenario } from '../support/scenario.js';

const s = new Scenario();
const d = new Deleter(s, 'member2');
const PROD = { labels: { 't-env': 'prod' } };
const MARK = { labels: { 'unmoor.io/protected': 'true' } };
const protect = ['t-env=prod'];
const ALL = ['plan' as const, 'outage' as const, 'abandon' as const, 'final' as const];

const configOf = (hubs: object, name = 'unmoor.yaml') => d.file(name, JSON.stringify({ hubs }));
const protectedHub = async () => ({
  config: await configOf({ prod: { kubeconfig: s.hub.kubeconfig, protect } }),
  kubeconfig: undefined,
  reason: 'CHG-1',
});
const markMember1 = (metadata: object) => s.hub.api.patch({ ...CLUSTER, name: 'member1' }, { metadata });
async function recordOf({ api }: typeof s.hub) {
  return path.join(s.stateDir, 'clusters', 'hubs', `${await api.identity()}.json`);
}
async function drain(input: object) {
  return (await s.unmoor.drain({ cluster: 'member1', kubeconfig: s.kubeconfig, approve: ['plan'], ...input })).id;
}

test('protection follows the cluster under every name, and only the file that set it lifts it', async () => {
  const { kubeconfig } = d.cluster;
  const vault = await d.map('vault', PROD);
  const config = await configOf({ prod: { kubeconfig, protect }, alias: { kubeconfig } });
  const lax = await configOf({ lax: { kubeconfig } }, 'lax.yaml');
  const refused = { code: 'Protected' };

  const command = ['delete', 'configmap/vault', '-n', s.ns, '--yes', '--kubeconfig', kubeconfig, '-o', 'json'];
  const { code, json } = await runWarmCli(command, { UNMOOR_STATE_DIR: s.stateDir, UNMOOR_CONFIG: config });
  expect([code, json.error.code]).toEqual([2, 'Protected']);
  const alias = { config, hub: 'alias', kubeconfig: undefined };
  await expect(d.start('configmap/vault', alias)).rejects.toMatchObject(refused);

  // The state folder keeps what it has seen, also after a config that has less.
  for (const [name, where] of Object.entries({ alias, lax: { config: lax, kubeconfig: undefined } })) {
    await d.map(name);
    await s.terminate(await d.start(`configmap/${name}`, { ...where, approve: [] }));
  }
  await expect(d.start('configmap/vault')).rejects.toMatchObject(refused);

  // Another cluster's selectors do not apply, unless it cannot be told from this one.
  await configOf({ alias: { kubeconfig }, other: { kubeconfig: 'missing.kubeconfig', protect } });
  await expect(d.start('configmap/vault', alias)).rejects.toMatchObject(refused);
  await configOf({ alias: { kubeconfig }, other: { kubeconfig: s.hub.kubeconfig, protect } });
  expect((await s.ended(await d.start('configmap/vault', alias))).state).toBe('completed');
  expect(await d.has(vault)).toBe(false);
});

test("unguard releases no deleted object whose child the client's config protects", async () => {
  const config = await configOf({ prod: { kubeconfig: d.cluster.kubeconfig, protect } });
  const root = await d.map('root', { finalizers: [finalizerOf('guard', 'a lost server', 'a lost guard')] });
  const vault = await d.map('vault', { ...PROD, ...ownedBy(root) });
  await d.cluster.api.delete({ ...root, ...root.metadata }, { uid: root.metadata.uid });
  const unmoor = new Unmoor({ stateDir: s.stateDir, config, worker: false });
  s.afterTest(() => unmoor.close());
  const scope = { type: 'cm/root', ...d.where };

  await expect(unmoor.unguard(scope)).rejects.toMatchObject({
    code: 'Unfinished',
    message: expect.stringContaining('vault'),
  });
  expect([holdsOn(await d.read(root)).length, await d.has(vault)]).toEqual([1, true]);

  await s.patch(d.cluster, vault, { metadata: { labels: null } });
  expect(names((await unmoor.unguard(scope)).released)).toEqual(['ConfigMap/root']);
});

test("a request's and a schedule's selectors hold on a worker that has none", async () => {
  const where = await protectedHub();
  const dead = deadCluster(`${s.ns}-prod`, PROD.labels);
  await s.create(dead);
  const id = await s.unjoin({ ...where, reason: undefined, approve: [] });
  await s.atGate(id, 'plan');
  const sweeping = { selector: 't-env', deadAfterMs: 0, minAgeMs: 0, delete: true, approve: ALL };
  await s.unmoor.schedules.create({ ...where, ...sweeping, name: s.ns, everyMs: 86_400_000, paused: true });
  s.afterTest(() => s.unmoor.schedules.delete(s.ns));

  const record = await recordOf(s.hub);
  const { files, context } = JSON.parse(await readFile(record, 'utf8'));
  await d.file(path.relative(s.stateDir, record), JSON.stringify({ files, context }));
  await markMember1(PROD);
  await s.unmoor.resume(id, { approve: ['plan'] });
  await s.temporal.schedule.getHandle(`unmoor-sweep-${s.ns}`).trigger();

  expect(await s.ended(id)).toMatchObject({ state: 'cancelled', calledOff: { code: 'Protected' } });
  const sweep = await eventually('the sweep', async () => (await s.unmoor.list()).find(({ kind }) => kind === 'sweep'));
  expect((await s.ended(sweep.id)).receipt.kept).toContainEqual(
    expect.objectContaining({ name: dead.metadata.name, reason: expect.stringContaining('protected') }),
  );
  expect(await s.has(s.hub, dead)).toBe(true);
});

describe('a cluster that the config protects', () => {
  beforeEach(async () => {
    await s.propagate([s.app('pinned')], { placement: make.divided('member1') });
    await readyPods(s, s.member1, 'pinned', 2);
    s.afterTest(async () => rm(await recordOf(s.hub)));
    await s.hurry({ blockerAfterMs: 1000, settleMs: 1000 });
  });

  test('only from the middle of its unjoin on waits for a person then', async () => {
    const id = await s.unjoin(await protectedHub());
    await s.atGate(id, 'outage');
    // So that it learns of both at once.
    await s.withoutWorker(async () => {
      await markMember1(PROD);
      await s.unmoor.resume(id, { approve: ['outage'] });
    }, 'stop');

    expect((await s.atGate(id, 'plan')).gate.objects).toMatchObject([{ name: 'member1', reason: 'Protected' }]);
    expect(await s.pods(s.member1)).toHaveLength(2);
  });

  test('is drained with no answer in advance but plan, in a batch too', async () => {
    await markMember1(PROD);
    const batch = { cluster: undefined, clusters: ['member1', 'no-such'], ignoreNotFound: true };
    const id = await drain({ ...(await protectedHub()), ...batch, approve: ALL });

    const { receipt } = await s.atGate(id, 'outage');
    expect(receipt.approvals).toMatchObject([{ gate: 'plan', inAdvance: true }]);
    expect(await s.pods(s.member1)).toHaveLength(2);
    await s.unmoor.approve(id);
    await s.atGate(id, 'final');
  });
});

test('a protected cluster is not touched before a person has answered, however often that is asked in advance, nor is what its unjoin abandoned', async () => {
  s.afterTest(async () => rm(await recordOf(s.hub)));
  await s.propagate([s.app('web')]);
  await markMember1(PROD);
  await s.fleet.kill(s.member1);
  await eventually('the hub to notice', async () =>
    (await s.cluster()).status.conditions.some(({ type, status }) => type === 'Ready' && status !== 'True'),
  );
  await s.hurry({ blockerAfterMs: 1000, settleMs: 1000 });
  const request = { ...(await protectedHub()), deadAfterMs: 0, approve: ALL };

  const id = await s.unjoin(request);
  await s.atGate(id, 'plan');
  await s.unjoin(request);
  const { gate, receipt } = await s.when(id, 'both to be ignored', (it) => it.ignoredSignals.length === 2 && it.gate);
  expect([gate.name, gate.inPerson, receipt.approvals, await s.marksOfUnmoor()]).toEqual(['plan', true, [], []]);
  for (const gate of ['plan', 'abandon', 'final']) await s.atGate(id, gate).then(() => s.unmoor.approve(id));
  await s.ended(id);
  await s.fleet.revive(s.member1);

  const input = { memberKubeconfig: s.member1.kubeconfig, delete: true, approve: ALL };
  const verification = (await s.unmoor.verify(id, input)).id;

  expect((await s.atGate(verification, 'plan')).gate.inPerson).toBe(true);
  expect(await s.has(s.member1, s.app('web'))).toBe(true);
  await s.unmoor.approve(verification);
  expect((await s.ended(verification)).receipt.verification).toBe('verified');
});

describe('unmoor.io/protected=true', () => {
  test('on a cluster rolls its unjoin back at the last moment, refuses the next, leaves it out of a selection, and has a drain ask in person', async () => {
    await s.hurry({ blockerAfterMs: 1000, settleMs: 1000 });
    const open = await s.empty();
    await s.atGate(open, 'final');
    await markMember1({ annotations: MARK.labels });
    // It may have seen the mark already, and closed the gate.
    await s.unmoor.approve(open).catch(({ code }) => expect(code).toBe('GateMismatch'));
    expect(await s.ended(open)).toMatchObject({ state: 'cancelled', calledOff: { code: 'Protected' } });
    expect((await s.cluster()).metadata.deletionTimestamp).toBeUndefined();

    await s.propagate([s.app('pinned', { replicas: 1 })], { placement: make.divided('member1') });
    await markMember1({ ...MARK, annotations: { 'unmoor.io/protected': null } });
    await expect(s.unjoin({ approve: ALL })).rejects.toMatchObject({ code: 'Protected' });
    await expect(s.unjoin({ clusters: ['member2'] })).rejects.toMatchObject({ code: 'Protected' });
    expect(causesOf((await s.plan()).plan.risks)).toContain('DeletionProtected Cluster/member1');
    const bySelector = await s.unmoor.unjoin({ kubeconfig: s.kubeconfig, selector: 'unmoor.io/protected' });
    expect(bySelector).toMatchObject({ items: [], receipt: { kept: [{ name: 'member1' }] } });

    const id = await drain({ approve: ALL });
    await s.atGate(id, 'outage');
    await s.unmoor.approve(id);
    expect((await s.ended(id)).state).toBe('completed');
  });

  test("holds the hub back from a member's volume or copy, but not from moving a protected template's copy", async () => {
    const [web, data, settings] = [s.app('web'), claim(s.ns, 'data'), make.configMap(s.ns, 'settings')];
    for (const { metadata } of [web, data]) Object.assign(metadata, MARK);
    await s.propagate([web, data, settings], { placement: make.duplicated() });
    await s.patch(s.member1, settings, { metadata: MARK });
    const notes = make.configMap('karmada-es-member1', 'notes');
    await s.create({ ...notes, metadata: { ...notes.metadata, ...MARK } });
    s.afterTest(() => s.remove(s.hub, notes));

    await s.hurry({ blockerAfterMs: 1000, settleMs: 1000 });
    const id = await s.empty({ kubeconfig: s.hub.kubeconfig, approve: ALL });
    const { blockers } = await s.blockedOn(id, 'DeletionProtected');

    expect(names(blockers.filter(({ reason }) => reason === 'DeletionProtected').map(({ object }) => object))).toEqual([
      'ConfigMap/notes',
      'ConfigMap/settings',
      'PersistentVolumeClaim/data',
    ]);
    await s.when(id, 'a standstill', ({ state }) => state === 'waiting');
    expect([await s.has(s.member1, data), await s.has(s.member1, settings)]).toEqual([true, true]);
  });
});

test('what may be in use by a kind that cannot be listed is asked about', async () => {
  const secret = { ...kinds.SECRET, metadata: { namespace: s.ns, name: 'tls' } };
  await s.propagate([secret], { placement: make.duplicated() });
  const apiGroups = ['', 'apps', 'batch', 'policy', 'rbac.authorization.k8s.io'];
  const memberKubeconfig = await actingAs(s, s.member1, [{ apiGroups, resources: ['*'], verbs: ['*'] }]);

  const id = await drain({ memberKubeconfig });

  expect((await s.atGate(id, 'outage')).gate.objects).toMatchObject([
    { reason: 'UsesUnseen', message: expect.stringContaining('Ingress') },
  ]);
  expect(await s.has(s.member1, secret)).toBe(true);
});

test("a member is not safe to destroy with its own volumes and load balancers, another hub's programs or a finalizer that an earlier run abandoned, until each is waived", async () => {
  const settings = make.configMap(s.ns, 'settings');
  await s.propagate([settings], { placement: make.duplicated() });
  await s.hold(s.member1, settings);
  await s.hurry({ blockerAfterMs: 1000, settleMs: 1000 });
  const first = await s.empty();
  // Any sooner, the finalizer of a Work that is seen on its way out would be abandoned too.
  await s.blockedOn(first, 'FinalizerPending');
  await s.empty({ stuckAfterMs: 0, approve: ['plan', 'abandon'] });
  await s.atGate(first, 'final');
  await s.unmoor.reject(first);
  await s.ended(first);
  await s.remove(s.hub, settings);
  const agents = ['hub-agent', 'member-agent'].map((name) => s.app(name, { replicas: 0 }));
  for (const object of [claim(s.ns, 'mine'), loadBalancer(s.ns, 'mine'), ...agents])
    await eventually('the namespace', () => s.member1.api.create(object));
  await expect(drain({ waive: ['Unverified'] })).rejects.toMatchObject({ code: 'BadUsage' });

  const { code, json } = await s.cli('drain', 'member1', '--yes', '--require-safe', '--waive', 'HostsHub');
  const { verification, safeToDestroy, abandoned, held } = json.receipt;
  expect([code, verification, safeToDestroy, abandoned]).toEqual([4, 'verified', false, []]);
  expect([...new Set(held.map(({ cause }) => cause))].sort()).toEqual([
    'AbandonedFinalizer',
    'OtherHub',
    'UnmanagedLoadBalancer',
    'UnmanagedVolume',
  ]);
  expect(held).toContainEqual(
    expect.objectContaining({ name: 'settings', cause: 'AbandonedFinalizer', reason: expect.stringContaining(first) }),
  );

  // A batch passes on those that it starts with, and those that come later.
  const batch = { cluster: undefined, clusters: ['member1', 'no-such'], ignoreNotFound: true, approve: [] };
  const id = await drain({ ...batch, waive: ['AbandonedFinalizer', 'HostsHub', 'OtherHub'], by: 'ann' });
  await s.atGate(id, 'plan');
  await s.unmoor.resume(id, { waive: ['UnmanagedVolume', 'UnmanagedLoadBalancer'], approve: ['plan'], by: 'bob' });
  await s.ended(id);
  const { state, items } = await s.unmoor.status(id);
  expect([state, items]).toMatchObject(['completed', [{ kind: 'drain', state: 'completed' }]]);
  const [{ receipt }] = items;
  expect([receipt.safeToDestroy, receipt.held]).toEqual([true, undefined]);
  expect(receipt.waived.map(({ reason, by, objects }) => `${reason} ${by} ${names(objects)}`).sort()).toEqual([
    'AbandonedFinalizer ann ConfigMap/settings',
    'HostsHub ann Cluster/member1',
    'OtherHub ann Cluster/member1',
    'UnmanagedLoadBalancer bob Service/mine',
    'UnmanagedVolume bob PersistentVolumeClaim/mine',
  ]);
});
