import * as kinds from '../../kube/objects.js';
import * as make from '../../sandbox/manifests.js';
import { blockedOnlyOn, causes } from '../support/moves.js';
import { refuseDeletionInMember, strand, widgetKind } from '../support/obstacles.js';
import { CONFIG_MAP, eventually, HOLD, names, NEVER_MS, Scenario, stepOf } from '../support/scenario.js';

const s = new Scenario();
const everywhere = { placement: make.duplicated() };

test('orphans and leftovers go with their Pods, once the member allows it; what is not provably the hub’s stays', async () => {
  const { member1 } = s;
  await s.hurry({ blockerAfterMs: 2000 });
  await Promise.all([
    s.propagate(['orphan', 'leftover', 'refused', 'web'].map((name) => s.app(name))),
    s.propagate([s.app('preserved')], { preserveResourcesOnDeletion: true }),
  ]);
  const [{ metadata: marks }] = await Promise.all([
    strand(s, s.app('leftover'), { keepWork: false }),
    strand(s, s.app('refused'), { keepWork: false }),
    strand(s, s.app('orphan'), { keepWork: true }),
  ]);
  const lift = await refuseDeletionInMember(s, s.app('refused'));
  const elsewhere = `${s.ns}-elsewhere`;
  const theirs = (cluster: string, ids = {}) => ({
    labels: { 'karmada.io/managed': 'true', ...ids },
    annotations: { 'work.karmada.io/namespace': `karmada-es-${cluster}` },
  });
  const bystanders = [
    { ...CONFIG_MAP, metadata: { ...marks, name: 'copied' } },
    { ...CONFIG_MAP, metadata: { ...theirs('other'), namespace: s.ns, name: 'other-name' } },
    {
      ...CONFIG_MAP,
      metadata: {
        ...theirs('member1', { 'propagationpolicy.karmada.io/permanent-id': 'of-another-hub' }),
        namespace: s.ns,
        name: 'same-namespace',
      },
    },
    make.namespace(elsewhere),
    { ...CONFIG_MAP, metadata: { ...theirs('member1'), namespace: elsewhere, name: 'same-name' } },
  ];
  for (const object of bystanders) await member1.api.create(object);
  const podOf = (app: string) =>
    eventually(`a Pod of ${app}`, async () =>
      (await s.pods(member1)).find(({ metadata }) => metadata.labels.app === app),
    );
  const slowPod = await podOf('leftover');
  const freePod = await s.hold(member1, slowPod);
  const preserved = await podOf('preserved');

  const id = await s.empty();
  const refused = await s.blockedOn(id, 'WriteRefused');
  expect(refused.blockers).toContainEqual(
    expect.objectContaining({ reason: 'WriteRefused', message: expect.stringContaining('no deletions today') }),
  );
  await lift();
  const blocked = await blockedOnlyOn(s, id, [`${slowPod.metadata.name} FinalizerPending`]);

  expect(stepOf(blocked)).toBe('verify-member-cleanup');
  expect(blocked.blockers).toMatchObject([
    { object: { kind: 'Pod', cluster: 'member1' }, message: `blocked by the finalizer ${HOLD}` },
  ]);
  expect([refused.receipt.verification, blocked.receipt.verification]).toEqual(['unverified', 'unverified']);
  await freePod();

  const { plan, receipt } = await s.atGate(id, 'final');
  const removed = [
    'Deployment/leftover',
    'Deployment/orphan',
    'Deployment/refused',
    expect.stringMatching(/^Work\/orphan-/),
  ];
  expect([receipt.verification, names(receipt.deleted)]).toEqual(['verified', removed]);
  expect(names(plan.delete)).toEqual(expect.arrayContaining(removed));
  expect(names(receipt.kept)).toEqual([
    'ConfigMap/copied',
    'ConfigMap/same-name',
    'ConfigMap/same-namespace',
    'Deployment/preserved',
  ]);
  expect((await s.pods(member1)).map(({ metadata }) => metadata.uid)).toEqual([preserved.metadata.uid]);
  for (const object of bystanders) expect(await s.has(member1, object)).toBe(true);
});

test('nothing goes from under what needs it: not the dependency of a copy that outlives its Work, the operator that finalizes a custom resource, or a Namespace or CRD, however it reached the member', async () => {
  await s.hurry({ blockerAfterMs: 2000 });
  const { crd, widget } = await widgetKind(s);
  const metadata = { namespace: s.ns, name: 'operator' };
  const role = {
    ...kinds.ROLE,
    metadata,
    rules: [{ apiGroups: [crd.spec.group], resources: ['*'], verbs: ['update'] }],
  };
  const roleRef = { apiGroup: 'rbac.authorization.k8s.io', kind: 'Role', name: 'operator' };
  const binding = { ...kinds.ROLE_BINDING, metadata, roleRef, subjects: [{ kind: 'ServiceAccount', ...metadata }] };
  const operator = s.app('operator', { podSpec: { serviceAccountName: 'operator' } });
  // In a namespace of its own, where nothing else keeps its dependency.
  const shop = `${s.ns}-shop`;
  const [web, settings] = [make.deployment(shop, 'web', { configMap: 'settings' }), make.configMap(shop, 'settings')];
  await s.create(make.namespace(shop), settings);
  await Promise.all([
    s.propagate([{ ...kinds.SERVICE_ACCOUNT, metadata }, role, binding, operator, widget('operated')], everywhere),
    s.propagate([web], { propagateDeps: true }),
  ]);
  await eventually('the dependency', () => s.has(s.member1, settings));
  const [free, finalize] = [await s.hold(s.member1, web), await s.hold(s.member1, widget('operated'))];

  const [own, bound] = [make.namespace(`${s.ns}-own`), make.namespace(`${s.ns}-bound`)];
  bound.metadata.labels = { 'namespace.karmada.io/skip-auto-propagation': 'true' };
  await s.member1.api.create(own);
  await s.create(own);
  await s.propagate([bound], everywhere);
  const mine = [widget('mine'), make.configMap(bound.metadata.name, 'mine')];
  for (const object of mine) await s.member1.api.create(object);
  // With this flag, Karmada never finishes a Work whose object is not its own.
  await s.patch(s.hub, await s.work(own), { spec: { preserveResourcesOnDeletion: true } });

  const id = await s.empty({ memberKubeconfig: s.member1.kubeconfig });
  const { gate } = await blockedOnlyOn(s, id, ['operated FinalizerPending', 'web FinalizerPending']);

  expect([gate, await s.work(web), await s.has(s.member1, settings)]).toEqual([null, undefined, true]);
  await free();
  await eventually('the dependency to go', async () => !(await s.has(s.member1, settings)));
  await blockedOnlyOn(s, id, ['operated FinalizerPending'], ({ state }) => state === 'waiting');
  for (const object of [operator, role]) expect(await s.has(s.member1, object)).toBe(true);
  await finalize();
  await s.atGate(id, 'final');
  expect(await s.has(s.member1, operator)).toBe(false);

  await s.unmoor.approve(id);
  const { state, plan, receipt } = await s.ended(id);
  expect(state).toBe('completed');
  for (const object of [own, bound, crd, make.namespace(s.ns), ...mine]) {
    expect((await s.read(s.member1, object)).metadata.deletionTimestamp).toBeUndefined();
  }
  expect(await s.has(s.member1, widget('operated'))).toBe(false);
  const reasons = (entries) =>
    Object.fromEntries(entries.filter(({ name }) => name.includes(s.ns)).map(({ name, reason }) => [name, reason]));
  expect(reasons(receipt.kept)).toEqual({
    [s.ns]: `it contains Widget ${s.ns}/mine`,
    [crd.metadata.name]: `it contains Widget ${s.ns}/mine`,
    [own.metadata.name]: 'the hub does not manage it',
    [bound.metadata.name]: `it contains ConfigMap ${s.ns}-bound/mine`,
  });
  expect(reasons(plan.keep)).toEqual(reasons(receipt.kept));
});

test('an object stuck in a living member is a blocker, and then its one finalizer is asked about', async () => {
  await s.hurry({ blockerAfterMs: 2000 });
  const web = s.app('web');
  await s.propagate([web]);
  await s.hold(s.member1, web);

  const blocked = await s.when(
    await s.empty({ stuckAfterMs: NEVER_MS }),
    'it to hold up the cleanup',
    (it) => stepOf(it) === 'verify-member-cleanup' && `${causes(it.blockers)}` === 'web FinalizerPending',
  );
  expect(blocked.gate).toBeNull();
  await s.terminate(blocked.id);

  // As long as it takes to become a blocker, so it is overdue already.
  const id = await s.empty({ stuckAfterMs: 2000 });
  const { gate } = await s.atGate(id, 'abandon');
  expect(gate.objects).toMatchObject([{ kind: 'Deployment', name: 'web', cluster: 'member1', finalizer: HOLD }]);
  await s.unmoor.approve(id);
  expect((await s.atGate(id, 'final')).receipt.abandoned).toMatchObject([{ name: 'web', finalizer: HOLD }]);
  expect(await s.pods(s.member1)).toEqual([]);
});

test('a namespace that cannot be seen to be empty stays, and the receipt says what was not searched', async () => {
  const { member1 } = s;
  await s.propagate([s.app('web')]);
  const group = `${s.ns}.example.com`;
  const service = { namespace: 'default', name: 'nothing-here' };
  const broken = {
    apiVersion: 'apiregistration.k8s.io/v1',
    kind: 'APIService',
    metadata: { name: `v1.${group}` },
    spec: {
      group,
      version: 'v1',
      service,
      insecureSkipTLSVerify: true,
      groupPriorityMinimum: 100,
      versionPriority: 100,
    },
  };
  await member1.api.create(broken);
  s.afterTest(() => s.remove(member1, broken));
  await eventually(
    'discovery to fail',
    async () => (await member1.api.discovery.catalogue()).undiscoverable.length > 0,
  );

  const { state, receipt } = await s.ended(await s.unjoin({ memberKubeconfig: member1.kubeconfig }));

  expect(state).toBe('completed');
  expect(receipt.warnings).toMatchObject([{ reason: 'MemberUnreadable', message: expect.stringContaining(group) }]);
  expect(receipt.kept.find(({ name }) => name === s.ns).reason).toContain('cannot be seen to be empty');
  expect((await s.read(member1, kinds.NAMESPACE, s.ns)).metadata.deletionTimestamp).toBeUndefined();
});
