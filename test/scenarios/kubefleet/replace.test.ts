import * as place from '../../../sandbox/manifests-kubefleet.js';
import { MEMBER_CLUSTER } from '../../../sandbox/stand-ins/kubefleet/kinds.js';
import { configWithHooks } from '../../support/hooks.js';
import { KubeFleetScenario } from '../../support/kubefleet-scenario.js';
import { amendMember } from '../../support/kubefleet.js';
import { writeConfig } from '../../support/orphans.js';
import { eventually, NEVER_MS, stepOf } from '../../support/scenario.js';

const s = new KubeFleetScenario();
const memberOf = (name: string) => ({ ...MEMBER_CLUSTER, metadata: { name } });
const REQUEST = { cluster: 'member1', successor: 'member3', approve: ['plan' as const], stuckAfterMs: NEVER_MS };
let kubeconfig: Promise<string>;
const hubSettings = async () => ({
  kubeconfig: await (kubeconfig ??= s.account('replacer', { replace: true })),
  members: Object.fromEntries(s.fleet.members.map((it) => [it.name, { kubeconfig: it.kubeconfig }])),
});

test('a fixed placement and one by label pass to the new cluster only once it runs them, and come back the same way', async () => {
  await s.keepAlive();
  await s.patch(s.hub, memberOf('member1'), { metadata: { labels: { 't-env': 'prod' } } });
  for (const { name } of s.fleet.members)
    s.afterTest(() =>
      s.patch(s.hub, memberOf(name), { metadata: { labels: { 't-env': null } } }).catch(() => undefined),
    );
  const clusterSelectorTerms = [{ labelSelector: { matchLabels: { 't-env': 'prod' } } }];
  const affinity = { clusterAffinity: { requiredDuringSchedulingIgnoredDuringExecution: { clusterSelectorTerms } } };
  const spaces = ['fixed', 'labelled'];
  for (const name of spaces) await s.fill(s.hub, name, s.webIn(name));
  const placements = [
    s.placementOf('fixed', place.pickFixed('member1', 'member2')),
    s.placementOf('labelled', { placementType: 'PickAll', affinity }),
  ];
  await s.onMember1(placements, []);
  const state = async () => ({
    written: await Promise.all(placements.map((it) => s.asWritten(it))),
    targets: await Promise.all(placements.map((it) => s.targetsOf(it))),
    labels: (await s.read(s.hub, memberOf('member3'))).metadata.labels,
  });
  const readyIn = (member) => Promise.all(spaces.map((name) => s.readyIn(member, s.webIn(name))));
  const placedIn = (member) =>
    eventually(`both in ${member.name}`, async () =>
      (await Promise.all(spaces.map((name) => s.has(member, s.webIn(name))))).every(Boolean),
    );
  const first = await state();
  const request = { ...REQUEST, config: await writeConfig(s, await hubSettings()) };

  const { plan } = await s.unmoor.planReplace(request);
  expect([plan.summary.needAnswer, plan.move.filter(({ name }) => name === 'web').map(({ to }) => to)]).toEqual([
    0,
    [[{ cluster: 'member2' }, { cluster: 'member3' }], [{ cluster: 'member3' }]],
  ]);

  await s.fleet.setReadyDelay(s.member3, Infinity);
  const { id } = await s.unmoor.replace({ ...request, soakMs: NEVER_MS });
  await placedIn(s.member3);
  await s.hurry({ blockerAfterMs: 1000 });
  await s.when(
    id,
    'both to wait',
    ({ blockers }) => blockers.filter((it) => it.reason === 'ReplacementNotReady').length === 2,
  );
  expect(await readyIn(s.member1)).toEqual([2, 2]);
  await s.fleet.setReadyDelay(s.member3, undefined);
  await s.when(id, 'the soak', (it) => stepOf(it) === 'soak');
  expect([(await state()).targets, await readyIn(s.member3)]).toEqual([
    [['member2', 'member3'], ['member3']],
    [2, 2],
  ]);

  await s.fleet.setReadyDelay(s.member1, Infinity);
  await s.unmoor.cancel(id);
  await placedIn(s.member1);
  await s.blockedOn(id, 'ReplacementNotReady');
  expect(await readyIn(s.member3)).toEqual([2, 2]);
  await s.fleet.setReadyDelay(s.member1, undefined);
  const undone = await s.ended(id);
  expect([undone.state, undone.receipt.warnings, await state(), await readyIn(s.member1)]).toEqual([
    'cancelled',
    [],
    first,
    [2, 2],
  ]);

  const { state: end, receipt } = await s.ended((await s.unmoor.replace(request)).id);
  expect([end, receipt.verification, await s.has(s.hub, memberOf('member1')), await readyIn(s.member3)]).toEqual([
    'completed',
    'verified',
    false,
    [2, 2],
  ]);
  expect(JSON.stringify((await state()).written)).toBe(JSON.stringify(first.written).replace('member1', 'member3'));
});

test('a cancel keeps the Namespace of what cannot move back, and sends the traffic back before the rest leaves', async () => {
  await s.keepAlive();
  await s.fill(s.hub, 'fixed', s.webIn('fixed'), {
    apiVersion: 'networking.k8s.io/v1',
    kind: 'Ingress',
    metadata: { namespace: s.space('fixed'), name: 'web' },
    spec: { defaultBackend: { service: { name: 'web', port: { number: 80 } } } },
  });
  await s.fill(s.hub, 'shared', s.webIn('shared'));
  const shared = s.space('shared');
  const placements = [
    s.placementOf('fixed', place.pickFixed('member1')),
    place.clusterPlacement(shared, [place.selectNamespace(shared, 'NamespaceOnly')], place.pickFixed('member1')),
    place.placement(shared, 'web', [place.select(s.webIn('shared'))], place.pickN(1)),
  ];
  await s.onMember1(placements);
  await amendMember(s.hub, 'member2', { taints: [{ key: 'test.unmoor.io/steer', effect: 'NoSchedule' }] });
  const hooks = await configWithHooks(s, { 'before-release': { covers: ['ServesTraffic'] } }, await hubSettings());
  const seen = [];
  hooks.handlers['before-release'] = async ({ undo }) =>
    void seen.push([
      !!undo,
      await s.readyIn(s.member1, s.webIn('fixed')),
      await s.readyIn(s.member3, s.webIn('fixed')),
    ]);

  const { id } = await s.unmoor.replace({ ...REQUEST, config: hooks.config, soakMs: NEVER_MS });
  await s.when(id, 'the soak', (it) => stepOf(it) === 'soak');
  await s.unmoor.cancel(id);

  const { receipt } = await s.ended(id);
  expect([
    receipt.warnings.map(({ reason }) => reason),
    await Promise.all(placements.map((it) => s.targetsOf(it))),
  ]).toEqual([['EditsKept'], [['member1'], ['member3'], ['member3']]]);
  expect([seen, await s.readyIn(s.member3, s.webIn('shared'))]).toEqual([
    [
      [false, 2, 2],
      [true, 2, 2],
    ],
    2,
  ]);
});
