import path from 'node:path';
import { DEPLOYMENT, POD } from '../../../kube/objects.js';
import * as place from '../../../sandbox/manifests-kubefleet.js';
import * as make from '../../../sandbox/manifests.js';
import { BUDGET, EVICTION } from '../../../sandbox/stand-ins/kubefleet/kinds.js';
import { KubeFleetScenario, MEMBER1, MEMBER1_SPACE } from '../../support/kubefleet-scenario.js';
import { openShell, recipesIn, TOO_MUCH } from '../../support/recipes.js';
import { CONFIG_MAP, eventually, HOLD } from '../../support/scenario.js';
import { scratchFolders } from '../../worker/support.js';

const s = new KubeFleetScenario();
const newFolder = scratchFolders();
const RERUNS = ['RunsAgain all member1', 'RunsAgain fixed member1'];
const causes = (entries) =>
  entries.map(({ reason, object, ...it }) => `${reason} ${(object ?? it).name} ${(object ?? it).cluster}`).sort();
const arrived = (jobs) => Promise.all(jobs.map((job) => s.has(s.member1, job)));
const arrival = (jobs) => eventually('them to be in member1', async () => (await arrived(jobs)).every(Boolean));

/** A Job in a namespace of its own, with its placement. */
async function placeJob(name: string, policy) {
  const job = s.jobIn(s.space(name), name);
  await s.fill(s.hub, name, job, s.placementOf(name, policy));
  await eventually('it to be placed', () => s.has(s.member2, job));
  return job;
}

beforeEach(() => s.keepAlive());

test('an unjoin under the shipped ServiceAccount replaces first, asks only about what is lost, and puts each placement back', async () => {
  const carrier = place.clusterPlacement(s.ns, [place.selectNamespace(s.ns, 'NamespaceOnly')], place.pickAll());
  await s.steered(false, carrier, 3);
  await s.create(s.app('web'));
  await s.member1.api.create(make.configMap(s.ns, 'mine'));
  for (const name of ['picked', 'fixed', 'tolerant']) await s.fill(s.hub, name, s.webIn(name));
  const picked = s.placementOf('picked');
  const placements = [
    picked,
    place.placement(s.ns, 'web', [place.select(s.app('web'))], place.pickN(1)),
    s.placementOf('fixed', place.pickFixed('member1', 'member2')),
    s.placementOf('tolerant', { ...place.pickAll(), tolerations: [{ operator: 'Exists' }] }),
  ];
  await s.onMember1(placements);
  const written = () => Promise.all(placements.map((it) => s.asWritten(it)));
  const before = await written();
  const shortfalls = await s.capacity({ web: 2 });
  await expect(s.unjoin({ memberKubeconfig: s.member2.kubeconfig })).rejects.toMatchObject({ code: 'WrongMember' });

  const id = await s.unjoin({ ...s.seen, kubeconfig: await s.shippedKubeconfig() });
  const {
    gate,
    plan,
    receipt: early,
  } = await s.when(
    id,
    'all that is replaced to have moved',
    ({ gate, receipt }) => gate?.objects.length === 2 && receipt.moved.length === 5,
  );

  expect(plan.risks.filter(({ object }) => object.name === picked.metadata.name)).toMatchObject([
    { reason: 'PlacementEdit', message: expect.stringContaining('from 1 to 2') },
  ]);
  // The namespaced placement has moved before the one that carries its namespace.
  expect(early.moved.map((it) => s.short(it)).sort()).toEqual([
    'main/web',
    'picked Namespace',
    'picked/web',
    'tolerant Namespace',
    'tolerant/web',
  ]);
  expect([gate.name, s.asked(gate)]).toEqual([
    'outage',
    ['fixed ClusterResourcePlacement: OneCopyFewer', 'main Namespace: Collateral'],
  ]);
  expect(gate.objects).toContainEqual(
    expect.objectContaining({ name: s.ns, cluster: 'member1', message: expect.stringContaining('ConfigMap') }),
  );
  expect(await s.has(s.member1, CONFIG_MAP, 'mine')).toBe(true);
  await s.unmoor.approve(id);
  const { state, receipt, startedAt, endedAt } = await s.ended(id);

  if (process.env.UNMOOR_TEST_TIMINGS)
    console.log('Live member, seconds:', (Date.parse(endedAt) - Date.parse(startedAt)) / 1000);
  expect([state, receipt.verification, receipt.approvals.length]).toEqual(['completed', 'verified', 2]);
  await eventually('one copy to be left', async () => (await s.targetsOf(picked)).length === 1);
  expect([await written(), await shortfalls(), await s.hub.api.list(EVICTION)]).toEqual([before, [], []]);
  expect(await s.targetsOf(carrier)).toEqual(['member2', 'member3']);
  for (const name of ['fixed', 'tolerant'])
    expect([await s.podsIn(s.member1, name), await s.readyIn(s.member2, s.webIn(name))]).toEqual([[], 2]);
  expect([
    await s.has(s.hub, MEMBER1),
    await s.has(s.hub, MEMBER1_SPACE),
    await s.has(s.member1, make.namespace(s.ns)),
    await s.has(s.member1, make.namespace(s.space('picked'))),
  ]).toEqual([false, false, false, false]);
});

test('a drain empties a member that stays joined, and an uncordon puts it all back but starts no Job again unasked', async () => {
  const picked = await s.placeWeb(place.pickN(1), 1);
  const jobs = [await placeJob('all', place.pickAll()), await placeJob('fixed', place.pickFixed('member1', 'member2'))];
  await arrival(jobs);
  const state = () =>
    Promise.all(
      [picked, s.placementOf('fixed'), { ...MEMBER1, metadata: { name: 'member1' } }].map(async (object) => {
        const { spec, metadata } = await s.read(s.hub, object);
        const marks = JSON.stringify(metadata.annotations).match(/unmoor/);
        return { spec: { ...spec, taints: spec.taints ?? [] }, marks };
      }),
    );
  const before = await state();
  const shortfalls = await s.capacity({ web: 2 });

  const access = ['--kubeconfig', await s.shippedKubeconfig(), '--member-kubeconfig', s.member1.kubeconfig];
  const { code, json } = await s.cli('drain', 'member1', ...access, '--approve', 'plan,outage');
  expect([code, json.receipt.verification, await s.pods(s.member1)]).toEqual([0, 'verified', []]);
  expect(json.receipt.moved.map((it) => s.short(it))).toContain('main/web');
  expect([await s.targetsOf(s.placementOf('fixed')), await s.works()]).toEqual([['member2'], []]);
  // The member shows no trace of the hub now, and is still told from another.
  await expect(s.drain({ memberKubeconfig: s.member2.kubeconfig })).rejects.toMatchObject({ code: 'WrongMember' });
  const restoring = s.unmoor.uncordon({ cluster: 'member1', kubeconfig: s.kubeconfig, restore: true });
  await expect(restoring).rejects.toThrow('does not work on this hub');

  // A first run is not asked about.
  jobs.push(await placeJob('later', place.pickAll()));
  const uncordon = await s.cli('uncordon', 'member1', '--yes');
  const { id, gate, plan } = uncordon.json;
  expect([uncordon.code, gate.name, causes(gate.objects), causes(plan.risks)]).toEqual([3, 'outage', RERUNS, RERUNS]);
  expect([await arrived(jobs), await s.works()]).toEqual([[false, false, false], []]);
  await s.unmoor.approve(id);
  expect([(await s.ended(id)).state, await state(), await shortfalls()]).toEqual(['completed', before, []]);
  await arrival(jobs);
}, 600_000);

test('only the finalizer of the object that holds a Work is asked about, and a late cancel starts no Job again unasked', async () => {
  const jobs = [s.jobIn(s.ns, 'all'), await placeJob('fixed', place.pickFixed('member1', 'member2'))];
  await s.create(jobs[0]);
  await s.placeWeb(place.pickAll(), 3);
  await arrival(jobs);
  await s.hold(s.member1, s.app('web'));

  const id = await s.empty({ ...s.seen, stuckAfterMs: 8000 });
  await s.when(id, 'both Jobs at the gate', ({ gate }) =>
    ['main/all: JobRunning', 'fixed/fixed: JobRunning'].every((it) => s.asked(gate).includes(it)),
  );
  await s.unmoor.approve(id);
  // On a busy machine, what is merely slow may pass through the gate too.
  await eventually('only the held object to be left', async () => {
    const { deletionTimestamp, finalizers } = (await s.read(s.member1, s.app('web'))).metadata;
    return deletionTimestamp && finalizers.length === 1 && (await s.works()).length === 1;
  });
  const { gate } = await s.when(id, 'it alone at the gate', ({ gate }) => {
    return gate?.name === 'abandon' && gate.objects.every(({ finalizer }) => finalizer === HOLD);
  });
  expect(gate.objects).toMatchObject([{ kind: 'Deployment', name: 'web', cluster: 'member1' }]);
  await s.unmoor.approve(id);
  expect((await s.atGate(id, 'final')).receipt.verification).toBe('verified');

  await s.unmoor.cancel(id);
  expect(causes((await s.atGate(id, 'outage')).gate.objects)).toEqual(RERUNS);
  expect([await arrived(jobs), await s.works()]).toEqual([[false, false], []]);
  await s.unmoor.approve(id);
  expect((await s.ended(id)).state).toBe('cancelled');
  await arrival(jobs);
});

test('in a batch, nothing moves onto a cluster that is leaving too', async () => {
  const placement = await s.placeWeb(place.pickN(1), 1);
  const shortfalls = await s.capacity({ web: 2 });

  // Left to itself, the scheduler would pick member3.
  const id = await s.empty({ cluster: undefined, clusters: ['member1', 'member3'], approve: ['plan', 'outage'] });
  const { gate } = await s.when(id, 'both to be empty', (teardown) => teardown.gate?.objects.length === 2);

  expect([gate.name, await s.targetsOf(placement), await shortfalls()]).toEqual(['final', ['member2'], []]);
  expect(await s.has(s.fleet.members[2], make.namespace(s.ns))).toBe(false);
});

/** What KubeFleet's Pod webhook decides. The sandbox has no stand-in for that. */
function podPolicy(name: string) {
  const apiVersion = 'admissionregistration.k8s.io/v1';
  const resourceRules = [{ operations: ['CREATE'], apiGroups: [''], apiVersions: ['v1'], resources: ['pods'] }];
  const validations = [{ expression: 'request.namespace.matches("^(fleet|kube)-")', message: 'disallowed in the hub' }];
  return Object.entries({
    ValidatingAdmissionPolicy: { matchConstraints: { resourceRules }, validations },
    ValidatingAdmissionPolicyBinding: { policyName: name, validationActions: ['Deny'] },
  }).map(([kind, spec]) => ({ apiVersion, kind, metadata: { name }, spec }));
}

test("the hub admits the Pods of the chart's documented install", async () => {
  const shell = await openShell(newFolder(), s.hub.kubeconfig);
  await shell.run('kubectl delete clusterrole,clusterrolebinding unmoor --ignore-not-found');
  for (const object of podPolicy(s.ns)) {
    await s.create(object);
    s.afterTest(() => s.remove(s.hub, object));
  }
  s.afterTest(() =>
    shell.run(`helm -n fleet-unmoor uninstall unmoor --ignore-not-found
      kubectl delete namespace fleet-unmoor --ignore-not-found --wait=false`),
  );

  await shell.run(recipesIn('operate/deploy.md', 'On KubeFleet').join('\n'));

  const deployments: any[] = await s.hub.api.list(DEPLOYMENT, { namespace: 'fleet-unmoor' });
  const start = ({ metadata: { name }, spec }, namespace: string) =>
    s.hub.api.create({ ...POD, metadata: { namespace, generateName: name }, spec: spec.template.spec });
  await s.create({ apiVersion: 'v1', kind: 'ServiceAccount', metadata: { namespace: s.ns, name: 'unmoor' } });
  await eventually('the policy to apply', () =>
    start(deployments[0], s.ns).then(
      () => false,
      ({ message }) => message.includes('disallowed in the hub'),
    ),
  );
  const pods = await Promise.all(deployments.map((deployment) => start(deployment, 'fleet-unmoor')));
  expect(pods.map(({ spec }: any) => spec.containers[0].name)).toEqual(['api', 'worker']);
});

test('the documented kubeconfig can do little but unjoin, which a budget blocks, and whose cleanup is only attested', async () => {
  const folder = newFolder();
  const shell = await openShell(folder, s.hub.kubeconfig, { UNMOOR_STATE_DIR: s.stateDir });
  await s.placeWeb(place.pickAll(), 3);
  const budget = { ...BUDGET, metadata: { name: s.ns }, spec: { minAvailable: 3 } };
  await s.create(budget);

  // With nobody to ask, the unjoin of its last line stays at the plan.
  expect(
    await shell.run(`${recipesIn('reference/kubefleet.md', 'The guard rail')[0].trim()} > /dev/null || echo $?`),
  ).toMatch(/^3$/m);

  shell.expectLeastPrivilege('unmoor.kubeconfig');
  const questions = TOO_MUCH.map((what) => `kubectl --kubeconfig unmoor.kubeconfig auth can-i ${what} || true`);
  expect((await shell.run(questions.join('\n'))).split('\n')).toEqual(TOO_MUCH.map(() => 'no'));

  const id = await s.unjoin({ kubeconfig: path.join(folder, 'unmoor.kubeconfig'), approve: ['plan', 'outage'] });
  const { blockers, receipt } = await s.blockedOn(id, 'EvictionBlocked');

  expect([blockers[0].object.name, receipt.moved]).toEqual([s.ns, []]);
  expect(await s.pods(s.member1)).toHaveLength(2);
  await s.patch(s.hub, budget, { spec: { minAvailable: 2 } });
  const ended = await s.ended(id);
  const keptInMember = ended.receipt.kept.filter(({ cluster }) => cluster);
  expect([ended.state, ended.receipt.verification, keptInMember]).toEqual(['completed', 'attested', []]);
  expect([await s.pods(s.member1), await s.hub.api.list(EVICTION), await s.has(s.hub, MEMBER1)]).toEqual([
    [],
    [],
    false,
  ]);
});
