// member3 takes the place of member1, beside member2.
import { watchCapacity } from '../../sandbox/capacity.js';
import * as make from '../../sandbox/manifests.js';
import { CLUSTER } from '../../sandbox/stand-ins/karmada/kinds.js';
import { isTrue } from '../../sandbox/stand-ins/runtime/objects.js';
import { openFleetOfThree } from '../support/fleet-of-three.js';
import { configWithHooks } from '../support/hooks.js';
import { causes, editCluster, readyPods, sharesOf } from '../support/moves.js';
import { eventually, NEVER_MS, Scenario, stepOf } from '../support/scenario.js';
import { podUidsOf } from '../support/singleton.js';

const s = new Scenario({ open: openFleetOfThree });
let kubeconfig: string;
beforeAll(async () => (kubeconfig = await s.account('replacer', { replace: true })));

const requestFor = (input = {}) => ({
  cluster: 'member1',
  successor: 'member3',
  kubeconfig,
  approve: ['plan' as const],
  stuckAfterMs: NEVER_MS,
  ...input,
});
const replace = async (input = {}) => (await s.unmoor.replace(requestFor(input))).id;
const specOf = async (policy) => (await s.read(s.hub, policy)).spec;
const member3 = (): Promise<any> => s.hub.api.get({ ...CLUSTER, name: 'member3' });
const soaking = (id: string) => s.when(id, 'the soak', (it) => stepOf(it) === 'soak');
async function capacityOf(desired: Record<string, number>) {
  const apis = [s.member1, s.member2, s.fleet.member3].map(({ api }) => api);
  const watch = await watchCapacity(apis, s.ns, desired);
  let result;
  const stop = () => (result ??= watch.stop());
  s.afterTest(stop);
  return stop;
}

test('pins, weights, overrides and labels pass to the new cluster, a cancel in the soak gives all back, and the end names the old one nowhere', async () => {
  for (const member of [s.member1, s.member2])
    await editCluster(s, member, { metadata: { labels: { 't-env': 'prod' } } });
  const apps = [s.app('weighted', { replicas: 4 }), s.app('pinned', { configMap: 'settings' }), s.app('labelled')];
  const [weighted, pinned, labelled] = apps;
  const override = make.overridePolicy(
    pinned,
    { clusterNames: ['member1'] },
    {
      '/spec/template/spec/containers/0/image': 'mirror.example/hush-hush',
    },
  );
  await s.create(make.configMap(s.ns, 'settings'), override);
  // Its shares have drifted from its weights, so to divide them anew would take two replicas from member2 at once.
  const drifted = await s.propagate([weighted], { placement: make.weighted({ member1: 3, member2: 1 }) });
  const clusters = [
    { name: 'member1', replicas: 1 },
    { name: 'member2', replicas: 3 },
  ];
  await s.patch(s.hub, await s.binding(weighted), { spec: { clusters } });
  const byLabel = { ...make.duplicated(), clusterAffinity: { labelSelector: { matchLabels: { 't-env': 'prod' } } } };
  const policies = [
    override,
    drifted,
    await s.propagate([pinned], { placement: make.duplicated('member1'), propagateDeps: true }),
    await s.propagate([labelled], { placement: byLabel }),
  ];
  await readyPods(s, s.member2, 'weighted', 3);
  await eventually('the drift', async () => (await podUidsOf(s, s.member1, 'weighted')).length === 1);
  const shortfalls = await capacityOf({ weighted: 4, pinned: 2, labelled: 4 });
  const state = async () => ({
    specs: await Promise.all(policies.map(specOf)),
    shares: await Promise.all(apps.map((app) => sharesOf(s, app))),
    bystanders: (await s.pods(s.member2)).map(({ metadata }) => metadata.uid).sort(),
    successor: [(await member3()).metadata.labels, (await member3()).spec.taints ?? []],
  });
  const first = await state();

  const { plan } = await s.unmoor.planReplace(requestFor());
  expect([causes(plan.risks), plan.summary.to]).toEqual([[], { member2: 2, member3: 4 }]);
  const path = '/spec/placement/clusterAffinity/clusterNames';
  expect(plan.edits.filter(({ object }) => object.name === 'pinned-deployment').map(({ patch }) => patch)).toEqual([
    [
      { op: 'test', path, value: ['member1'] },
      { op: 'add', path, value: ['member1', 'member3'] },
    ],
    [
      { op: 'test', path, value: ['member1', 'member3'] },
      { op: 'add', path, value: ['member3'] },
    ],
  ]);
  expect(await state()).toEqual(first);

  const handedOver = [{ member2: 3, member3: 1 }, { member3: 2 }, { member2: 2, member3: 2 }];
  const cancelled = await replace({ soakMs: NEVER_MS });
  await soaking(cancelled);
  expect(await state()).toMatchObject({ shares: handedOver, bystanders: first.bystanders });
  const image = (await s.read(s.fleet.member3, pinned)).spec.template.spec.containers[0].image;
  expect([image, await s.pods(s.member1)]).toEqual(['mirror.example/hush-hush', []]);
  await s.unmoor.cancel(cancelled);
  const undone = await s.ended(cancelled);
  expect([undone.state, undone.receipt.warnings, await state(), await s.marksOfUnmoor()]).toEqual([
    'cancelled',
    [],
    first,
    [],
  ]);

  const hooks = await configWithHooks(s, { 'before-release': {}, drained: {}, 'after-unjoin': {} }, { kubeconfig });
  const seenByHook = [];
  hooks.handlers['after-unjoin'] = async () => void seenByHook.push(await s.cluster());
  const id = await replace({ config: hooks.config, kubeconfig: undefined, approve: [] });
  // A gate that is added later is the replace's own too, and is asked once.
  await replace({ config: hooks.config, kubeconfig: undefined, requireApproval: ['final'] });
  expect(stepOf(await s.atGate(id, 'final'))).toBeUndefined();
  await s.unmoor.approve(id);
  const { state: end, receipt, items } = await s.ended(id);
  expect([end, receipt.verification, receipt.safeToDestroy, items.map(({ kind }) => kind), hooks.made()]).toEqual([
    'completed',
    'verified',
    true,
    ['drain', 'unjoin'],
    ['before-release member1', 'after-unjoin member1'],
  ]);
  expect([items[1].receipt.hooks, seenByHook]).toMatchObject([[{ name: 'after-unjoin', result: 'done' }], [undefined]]);
  const last = await state();
  expect(last).toMatchObject({
    shares: handedOver,
    bystanders: first.bystanders,
    successor: [{ 't-env': 'prod' }, []],
  });
  expect(JSON.stringify(last.specs)).toBe(JSON.stringify(first.specs).replaceAll('member1', 'member3'));
  expect([await s.cluster(), await shortfalls(), await replace()]).toEqual([undefined, [], id]);
  const { events } = await s.temporal.workflow.getHandle(id).fetchHistory();
  const payloads = events.flatMap((it) => it.activityTaskScheduledEventAttributes?.input.payloads ?? []);
  const sent = payloads.map(({ data }) => Buffer.from(data).toString()).join();
  expect([sent.includes('/spec/overrideRules/0/targetCluster'), sent.includes('hush-hush')]).toEqual([true, false]);
});

test('a policy that a GitOps tool manages is never written, nothing starts before its loss is approved, and going back is asked too', async () => {
  const volumes = [{ name: 'data', persistentVolumeClaim: { claimName: 'data' } }];
  const [db, web] = [s.app('db', { podSpec: { volumes } }), s.app('web')];
  const dbPolicy = await s.propagate([db], { placement: make.duplicated('member1') });
  const managed = await s.propagate([web], { placement: make.divided('member1') });
  await s.patch(s.hub, managed, { metadata: { labels: { 'argocd.argoproj.io/instance': 'shop' } } });
  const commit = async (id: string, names: string[]) => {
    const { blockers } = await s.when(id, `a patch to ${names}`, (it) =>
      it.blockers.some(({ patch }) => `${patch?.at(-1).value}` === `${names}`),
    );
    const { object, patch, message } = blockers.find((it) => it.patch);
    expect([message, (await specOf(managed)).placement.clusterAffinity.clusterNames]).toEqual([
      'Argo CD application shop manages it, so unmoor does not edit it',
      patch[0].value,
    ]);
    await s.hub.api.patch(object, patch);
  };

  const id = await replace({ soakMs: NEVER_MS, keepOld: true });
  await commit(id, ['member1', 'member3']);
  expect(causes((await s.atGate(id, 'outage')).gate.objects)).toEqual(['db DataLoss']);
  expect(await s.has(s.fleet.member3, db)).toBe(false);
  await expect(replace({ successor: 'member2' })).rejects.toThrow(
    'gives the place of member1 to member3, not to member2',
  );
  await s.unmoor.resume(id, { approve: ['outage:DataLoss'] });
  await soaking(id);
  await s.unmoor.cancel(id);
  expect(causes((await s.atGate(id, 'outage')).gate.objects)).toEqual(['db DataLoss']);

  // Whoever will not lose the new data rejects that, and the policies go on allowing both.
  await eventually('web to be back', async () => !(await sharesOf(s, web)).member3);
  await s.atGate(id, 'outage');
  await s.unmoor.reject(id);
  const kept = await s.ended(id);
  expect([causes(kept.receipt.warnings), await sharesOf(s, db)]).toEqual([['member3 EditsKept'], { member3: 2 }]);

  const again = await replace({ keepOld: true });
  await commit(again, ['member3']);
  expect([(await s.ended(again)).state, (await specOf(dbPolicy)).placement]).toEqual([
    'completed',
    make.duplicated('member3'),
  ]);
  expect([(await s.cluster()).spec.taints.length, (await member3()).spec.taints ?? []]).toEqual([1, []]);
});

test('a cancel in mid-drain moves back what had moved already', async () => {
  const apps = ['a', 'b'].map((name) => s.app(name));
  const policy = await s.propagate(apps, { placement: make.duplicated('member1') });
  const shortfalls = await capacityOf({ a: 2, b: 2 });
  const free = await s.hold(s.member1, apps[0]);
  const id = await replace();
  await eventually('b to move', async () => !(await s.has(s.member1, apps[1])));
  await s.unmoor.cancel(id);
  await free();

  expect([(await s.ended(id)).state, (await specOf(policy)).placement]).toEqual([
    'cancelled',
    make.duplicated('member1'),
  ]);
  for (const app of apps) expect(await sharesOf(s, app)).toEqual({ member1: 2 });
  expect([await shortfalls(), await s.marksOfUnmoor()]).toEqual([[], []]);
});

test('a cluster that cannot take over is refused, and one without the room is asked about, before any change', async () => {
  const slow = { apiVersion: 'storage.k8s.io/v1', kind: 'StorageClass', metadata: { name: s.ns }, provisioner: 'none' };
  const spec = { storageClassName: s.ns, accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } };
  const claim = { apiVersion: 'v1', kind: 'PersistentVolumeClaim', metadata: { namespace: s.ns, name: 'data' }, spec };
  const containers = [{ name: 'app', image: 'app', resources: { requests: { cpu: '100000' } } }];
  await s.member1.api.create(slow);
  s.afterTest(() => s.remove(s.member1, slow));
  const policy = await s.propagate([s.app('huge', { podSpec: { containers } }), claim], {
    placement: make.duplicated('member1'),
  });

  await expect(replace({ successor: 'member1' })).rejects.toThrow('member1 cannot replace itself');
  await expect(replace({ successor: 'member4' })).rejects.toThrow('has no cluster "member4". Join it first');
  await expect(replace()).rejects.toThrow(
    `member3 cannot take over: it has no storage class ${s.ns}, which PersistentVolumeClaim`,
  );
  await s.fleet.member3.api.create(slow);
  s.afterTest(() => s.remove(s.fleet.member3, slow));
  await expect(replace({ kubeconfig: s.kubeconfig })).rejects.toThrow(/Missing permissions? on the hub/);
  await editCluster(s, s.member2, { spec: { taints: [{ key: 'unmoor.io/leaving', effect: 'NoSchedule' }] } });
  await expect(replace({ successor: 'member2' })).rejects.toThrow('member2 cannot take over: a teardown has cordoned');

  const id = await replace();
  expect(causes((await s.atGate(id, 'outage')).gate.objects)).toEqual(['huge CapacityShort']);
  await s.unmoor.reject(id);
  expect([(await s.ended(id)).state, (await s.read(s.hub, policy)).metadata.generation]).toEqual(['cancelled', 1]);
});

test('the place of a dead cluster is filled at once, and it goes by the abandon gate', async () => {
  const web = s.app('web');
  const policy = await s.propagate([web], { placement: make.divided('member1') });
  await s.fleet.kill(s.member1);
  await eventually('the hub to notice', async () => !isTrue(await s.cluster(), 'Ready'));

  const id = await replace({ deadAfterMs: NEVER_MS });
  await eventually('the replacement', async () => (await s.read(s.fleet.member3, web))?.status?.readyReplicas === 2);
  await replace({ deadAfterMs: 0 });
  await s.atGate(id, 'abandon');
  await replace({ approve: ['abandon'] });

  const { state, receipt } = await s.ended(id);
  expect([state, receipt.verification, receipt.safeToDestroy, await s.cluster()]).toEqual([
    'completed',
    'unverified',
    false,
    undefined,
  ]);
  expect((await specOf(policy)).placement).toEqual(make.divided('member3'));
});
