import { stringify } from 'yaml';
import { CLUSTER_ROLE, DEPLOYMENT, POD } from '../../kube/objects.js';
import { POLICY, POLICY_BINDING } from '../../model/cascade/guard-policy.js';
import { groupOf } from '../../model/reference.js';
import { actingAs, claimIn, Deleter, holdsOn, kubectl, ownedBy, reasons } from '../support/cascade.js';
import { runWarmCli } from '../support/cli.js';
import { apiService, chain, explained, runRemedy } from '../support/remedies.js';
import { CONFIG_MAP, eventually, HOLD, names, Scenario } from '../support/scenario.js';

const s = new Scenario();
const d = new Deleter(s, 'member2');
const labels = { guarded: 'yes' };
const isHeld = async (object) => holdsOn(await d.read(object)).length > 0;
const remove = (object: string, cascade = 'background') =>
  kubectl(d.cluster, 'delete', object, '-n', s.ns, '--wait=false', `--cascade=${cascade}`);
const policies = async () => [...(await d.cluster.api.list(POLICY)), ...(await d.cluster.api.list(POLICY_BINDING))];
const secret = (name: string) => ({ apiVersion: 'v1', kind: 'Secret', metadata: { namespace: s.ns, name } });
const blocking = (owner) => ({ ownerReferences: [{ ...ownedBy(owner).ownerReferences[0], blockOwnerDeletion: true }] });

test('a guard holds new objects, catches each kind of delete made while no worker ran, reports in Events, and is lifted whole', async () => {
  const [first, foreground, orphaning, plain] = [
    await d.map('first', { labels }),
    await d.map('foreground', { labels }),
    await d.map('orphaning', { labels }),
    await d.map('plain'),
  ];
  const child = await d.map('child', { ...ownedBy(first), finalizers: [HOLD] });
  const orphan = await d.map('orphan', ownedBy(orphaning));
  const dependents = [
    await d.create(claimIn(s.ns, 'data'), blocking(foreground)),
    await d.create(s.app('web', { replicas: 1 }), blocking(foreground)),
  ];
  const collected = await d.map('collected', blocking(plain));
  // The garbage collector's own user, whom the guard's policy must still tell from unmoor.
  const kubeconfig = await actingAs(
    s,
    d.cluster,
    [{ apiGroups: ['*'], resources: ['*'], verbs: ['*'] }],
    'system:admin',
  );
  const cli = (...args: string[]) =>
    runWarmCli([...args, '-n', s.ns, '--kubeconfig', kubeconfig, '-o', 'json'], { UNMOOR_STATE_DIR: s.stateDir });
  const policiesBefore = (await policies()).length;
  const watch = await d.watch(CONFIG_MAP, DEPLOYMENT);

  const guarded = await cli('guard', 'cm', '-l', 'guarded=yes', '--stuck-after', '0');
  expect([guarded.code, await isHeld(first), await isHeld(plain)]).toEqual([0, true, false]);
  const [second, leaving] = [await d.map('second', { labels }), await d.map('leaving', { labels })];
  await eventually('the new objects to be held', async () => (await isHeld(second)) && isHeld(leaving));
  await s.patch(d.cluster, leaving, { metadata: { labels: null } });
  await eventually('the one that left to be released', async () => !(await isHeld(leaving)));

  await s.withoutWorker(async () => {
    await remove('cm/first');
    await remove('cm/orphaning', 'orphan');
    for (const object of ['cm/foreground', 'cm/plain']) await remove(object, 'foreground');
    await eventually('the garbage collector to do its work', async () => !(await d.has(collected)));
    const scope = { type: 'cm', selector: 'guarded=yes', ...d.where, kubeconfig };
    await expect(s.unmoor.unguard(scope)).rejects.toMatchObject({ code: 'Unfinished' });
    expect(chain(await d.why('cm/first'))).toEqual(['ConfigMap/first HeldByUnmoor']);
  });
  const id = await d.cascadeOf(first);
  expect((await s.atGate(id, 'abandon')).receipt.approvals).toMatchObject([{ gate: 'plan', by: guarded.json.id }]);
  const events = await eventually('the Events', async () => {
    const all: any[] = await d.cluster.api.list({ apiVersion: 'v1', kind: 'Event' }, { namespace: s.ns });
    const own = all.filter(({ involvedObject }) => involvedObject.uid === first.metadata.uid);
    return own.length >= 2 && own;
  });
  expect(events.map(({ reason }) => reason).sort()).toEqual(['ApprovalNeeded', 'FinalizerPending']);
  await s.free(d.cluster, child);

  const gated = await d.cascadeOf(foreground);
  expect(reasons((await s.atGate(gated, 'outage')).gate.objects)).toEqual(['PersistentVolumeClaim/data DataLoss']);
  expect(await d.areStanding(...dependents)).toEqual([true, true]);
  await s.unmoor.approve(gated);
  await d.expectDeletedWhole(gated, [foreground, ...dependents], ['plan', 'outage']);
  expect(await watch.gone('Deployment/web')).toBeLessThan(await watch.gone('ConfigMap/foreground'));
  expect(names((await s.ended(id)).receipt.deleted)).toEqual(['ConfigMap/child', 'ConfigMap/first']);
  await s.ended(await d.cascadeOf(orphaning));
  expect([await d.has(orphaning), await d.has(orphan)]).toEqual([false, true]);

  await expect(s.unmoor.unguard({ type: 'cm/second', ...d.where })).rejects.toMatchObject({ code: 'GuardedByAnother' });
  const lost = await d.map('lost', { finalizers: ['unmoor.io/guard.00000000.00000000'] });
  expect((await s.unmoor.guards()).map((guard) => guard.id)).toEqual([guarded.json.id]);
  const { code, json } = await cli('unguard', 'cm');
  expect([code, json.guards, names(json.released)]).toEqual([
    0,
    [guarded.json.id],
    ['ConfigMap/lost', 'ConfigMap/second'],
  ]);
  expect([await isHeld(second), await isHeld(lost), await s.unmoor.guards()]).toEqual([false, false, []]);
  expect(await policies()).toHaveLength(policiesBefore);
});

test("a rule's children cannot be orphaned under a guard, and go only once what it expects of their owner is accepted", async () => {
  const root = await d.map('root');
  const child = await d.create(secret('child'), { labels: { map: 'root' } });
  const rules = [
    { kind: 'Secret', ownedBy: [{ kind: 'ConfigMap', label: 'map' }] },
    { kind: 'ConfigMap', beforeDelete: { expect: { field: 'data.drained', equals: 'yes' } } },
  ];
  await s.unmoor.guard({ type: 'cm/root', ...d.where, rules });

  await expect(remove('cm/root', 'orphan')).rejects.toThrow('unmoor unguard');
  await remove('cm/root');

  expect(reasons((await s.atGate(await d.cascadeOf(root), 'outage')).gate.objects)).toEqual([
    'ConfigMap/root DataLoss',
  ]);
  expect(await d.areStanding(child)).toEqual([true]);
});

test("why's commands for a user, a protection and a lost hold run as printed, and an invalid owner reference keeps its object", async () => {
  await d.create(claimIn(s.ns, 'data'));
  const volumes = [{ name: 'data', persistentVolumeClaim: { claimName: 'data' } }];
  const spec = { containers: [{ name: 'app', image: 'app' }], volumes };
  await eventually('its account', () => d.create({ ...POD, metadata: { namespace: s.ns, name: 'user' }, spec }));
  const shielded = await d.map('shielded', { labels: { 'unmoor.io/protected': 'true' } });
  const parent = await d.map('parent', { finalizers: ['unmoor.io/hold.00000000.00000000'] });
  const role = await d.create({ ...CLUSTER_ROLE, metadata: { name: s.ns } }, ownedBy(parent));
  await s.remove(d.cluster, parent);
  const first = async (object: string, cause: string) =>
    (await explained(s, cause, { object, ...d.where })).blockers[0];

  expect(await runRemedy(s, await first('pvc/data', 'Pod/user InUse'), ' --dry-run')).toContain(`Pod ${s.ns}/user`);
  await runRemedy(s, await first('cm/shielded', 'ConfigMap/shielded DeletionProtected'));
  expect((await d.read(shielded)).metadata.labels).toEqual({});

  const { plan } = await d.plan('cm/parent');
  expect([names(plan.keep), plan.risks.map(({ reason }) => reason)]).toEqual([
    [`ClusterRole/${s.ns}`],
    ['InvalidOwnerReference'],
  ]);
  const hold = await first('cm/parent', 'ConfigMap/parent HeldByUnmoor');
  expect(hold.remedy).not.toContain('patch');
  const receipt = await runRemedy(s, hold, ' --yes');
  expect(receipt).toContain(
    `Kept (1)\n  ClusterRole ${s.ns}: its owner reference to ConfigMap ${s.ns}/parent is invalid`,
  );
  expect(receipt).not.toContain('nothing is left');
  expect([await d.has(parent), await d.has(role)]).toEqual([false, true]);
});

test('an API group that does not answer, and a list that is forbidden, are named blockers and never "no children"', async () => {
  const root = await d.map('root');
  const child = await d.create(secret('child'), ownedBy(root));
  const mend = await breakApiGroup();
  const id = await d.start('cm/root', { requireApproval: ['final'] });
  expect((await s.blockedOn(id, 'APIUnavailable')).blockers).toMatchObject([
    { object: { kind: 'APIService', name: `v1.${s.ns}.example.com` } },
  ]);
  expect((await d.read(root)).metadata).toEqual(root.metadata);
  await mend();
  await s.atGate(id, 'final');

  // From here on the worker is an account that may do everything but list Secrets.
  const { resources } = await d.cluster.api.discovery.catalogue();
  const rules = resources
    .filter(({ kind }) => kind !== 'Secret')
    .map((it) => ({ apiGroups: [groupOf(it)], resources: [it.name], verbs: ['*'] }));
  const kubeconfig = await actingAs(s, d.cluster, rules);
  await s.unmoor.resume(id, { kubeconfig, approve: ['final'] });

  const { blockers, pastPointOfNoReturn, receipt } = await s.blockedOn(id, 'ListForbidden');
  expect([blockers, pastPointOfNoReturn, receipt.deleted]).toMatchObject([
    [{ object: { kind: 'Secret', namespace: s.ns } }],
    false,
    [],
  ]);
  await s.unmoor.resume(id, { kubeconfig: d.cluster.kubeconfig });
  expect(names((await s.ended(id)).receipt.deleted)).toEqual(['ConfigMap/root', 'Secret/child']);
  expect(await d.has(child)).toBe(false);
});

// Last, as the state folder keeps the config's protection.
test('without the right to an admission policy a guard warns and still holds, and a protected child waits for an answer in person', async () => {
  const root = await d.map('root');
  const child = await d.map('child', { ...ownedBy(root), labels: { env: 'prod' } });
  const kubeconfig = await actingAs(s, d.cluster, [
    { apiGroups: ['*'], resources: ['*'], verbs: ['get', 'list', 'watch'] },
    { apiGroups: [''], resources: ['configmaps', 'events'], verbs: ['*'] },
  ]);
  const hubs = { prod: { kubeconfig, protect: ['env=prod'] } };
  const where = { ...d.where, kubeconfig: undefined, config: await d.file('unmoor.yaml', stringify({ hubs })) };
  expect((await d.plan('cm/root', where)).plan.risks).toMatchObject([
    { object: { name: 'child' }, reason: 'Protected' },
  ]);
  const scope = { type: 'cm/root', ...where };
  const guard = await s.unmoor.guard(scope);
  const { receipt } = await s.when(guard.id, 'the watch', ({ steps }) => steps[0].state === 'done');
  expect(receipt.warnings).toMatchObject([{ reason: 'NoAdmissionPolicy' }]);

  await remove('cm/root');

  const id = await d.cascadeOf(root);
  expect(reasons((await s.atGate(id, 'final')).gate.objects)).toEqual(['ConfigMap/child Protected']);
  await s.unmoor.resume(id, { approve: ['final', 'outage', 'abandon'] });
  await s.when(id, 'the answer to be ignored', ({ ignoredSignals, gate }) => ignoredSignals.length > 0 && gate);
  await expect(s.unmoor.unguard(scope)).rejects.toMatchObject({ code: 'GateOpen' });
  expect(await d.areStanding(child)).toEqual([true]);
  await s.unmoor.approve(id);
  await d.expectDeletedWhole(id, [root, child], ['plan', 'final']);
});

async function breakApiGroup() {
  const service = await d.create(apiService(`${s.ns}.example.com`, { namespace: 'default', name: 'absent' }));
  const isBroken = async () => (await d.cluster.api.discovery.catalogue()).undiscoverable.length > 0;
  await eventually('the group to be registered', isBroken);
  const mend = async () => {
    if (await d.has(service)) await s.remove(d.cluster, service);
    await eventually('the group to go', async () => !(await isBroken()));
  };
  s.afterTest(mend);
  return mend;
}
