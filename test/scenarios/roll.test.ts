import * as make from '../../sandbox/manifests.js';
import { CLUSTER } from '../../sandbox/stand-ins/karmada/kinds.js';
import { isTrue } from '../../sandbox/stand-ins/runtime/objects.js';
import { startEndpoint } from '../support/endpoint.js';
import { configWithHooks } from '../support/hooks.js';
import { causes, editCluster, sharesOf } from '../support/moves.js';
import { startPrometheus } from '../support/prometheus.js';
import { eventually, NEVER_MS, Scenario } from '../support/scenario.js';

const s = new Scenario();
const BOTH = { clusters: ['member1', 'member2'], stuckAfterMs: NEVER_MS };
const phasesOf = ({ clusters }: any) => clusters.map(({ target, phase }) => `${target.name} ${phase}`).join(', ');
const inPhases = (id: string, expected: string) => s.when(id, expected, (it) => phasesOf(it) === expected);
const clusterOf = (name: string): Promise<any> => s.hub.api.get({ ...CLUSTER, name });
const isCordoned = async (name: string) =>
  !!(await clusterOf(name)).spec.taints?.some(({ key }) => key === 'unmoor.io/leaving');

test('a roll takes each member down empty, tries one workload first, waits for a bad query, and gives the first placement back', async () => {
  await s.hurry({ blockerAfterMs: 1000 });
  const apps = ['api', 'web'].map((name) => s.app(name));
  await s.propagate(apps);
  await Promise.all(
    [s.member1, s.member2].map((it, index) =>
      editCluster(s, it, { metadata: { labels: { 't-ring': ['late', 'early'][index] } } }),
    ),
  );
  const shortfalls = await s.capacity({ api: 2, web: 2 });
  const errors = await startEndpoint('errors 0\n');
  const prometheus = await startPrometheus([{ name: 'shop', url: errors.url }]);
  s.afterTest(() => (errors.stop(), prometheus.stop()));
  const proceed = { health: [{ name: 'errors', query: 'errors < bool 1', for: '2s' }] };
  const hooks = await configWithHooks(
    s,
    { drained: {}, restored: {} },
    { proceed, metrics: { prometheus: prometheus.url } },
  );
  const [pods, state] = [{}, { isOver: false }];
  hooks.handlers.drained = async ({ cluster }) => {
    pods[cluster] ??= await s.pods(s[cluster]);
    return state.isOver ? 200 : 202;
  };
  const input = { ...BOTH, config: hooks.config, orderBy: 't-ring=early', deadAfterMs: 0, soakMs: 1000 };

  const planned = await s.unmoor.planRoll(input);
  expect(planned.clusters).toMatchObject([
    { target: { name: 'member2' }, stage: 'early', forecast: { move: 2, needAnswer: 0 } },
    { stage: 'late' },
  ]);
  const { id } = await s.unmoor.roll({ ...input, approve: ['plan'] });
  await eventually('the hook to look into member2', () => pods['member2']);
  await s.fleet.kill(s.member2);
  await eventually('the hub to notice', async () => !isTrue(await clusterOf('member2'), 'Ready'));
  state.isOver = true;
  await s.blockedOn(id, 'MemberDown');
  await s.fleet.setReadyDelay(s.member2, Infinity);
  await s.withoutWorker(() => s.fleet.revive(s.member2));
  await s.blockedOn(id, 'ReplacementNotReady');
  expect((await Promise.all(apps.map((app) => sharesOf(s, app)))).filter((it) => it.member2)).toHaveLength(1);

  hooks.handlers.restored = async ({ cluster }) => {
    if (cluster === 'member1') return;
    errors.answer = 'errors 5\n';
    await eventually('Prometheus to see it', async () => (await prometheus.query('errors offset 2s > 1')).length > 0);
  };
  await s.fleet.setReadyDelay(s.member2, undefined);
  const held = await s.when(
    id,
    'the query to stop it',
    (it) => it.clusters[0].phase === 'done' && it.blockers[0]?.message.includes('it was false'),
  );
  expect([held.blockers[0].message, await isCordoned('member1')]).toEqual([
    'the health query errors: it was false at some time in the last 2s',
    false,
  ]);
  errors.answer = 'errors 0\n';

  const { state: end, items, receipt } = await s.ended(id);
  expect([end, items.map(({ kind, phase }) => `${kind} ${phase}`), receipt.abandoned]).toEqual([
    'completed',
    ['uncordon done', 'uncordon done'],
    [],
  ]);
  expect([hooks.made(), pods]).toEqual([
    ['drained member2', 'restored member2', 'drained member1', 'restored member1'],
    { member1: [], member2: [] },
  ]);
  for (const app of apps) expect(await sharesOf(s, app)).toEqual({ member1: 1, member2: 1 });
  expect([await s.marksOfUnmoor(), await isCordoned('member2'), await shortfalls()]).toEqual([[], false, []]);
  await eventually('the notices', () =>
    hooks.notices.some(({ text }) => text.includes('member2 is done (1 of 2), which ends the stage early')),
  );
});

test('one approval covers the losses that the plan shows, a new one asks again, and a cancel puts the drained cluster back', async () => {
  const [web, pinned, late] = ['web', 'pinned', 'late'].map((name) => s.app(name));
  await Promise.all([s.propagate([web]), s.propagate([pinned], { placement: make.divided('member1') })]);
  await s.capacity({ web: 2, pinned: 2 }).then((stop) => stop());
  const { config } = await configWithHooks(s, {});
  const showing = (expected: string) => s.when(id, expected, ({ gate }) => `${causes(gate?.objects)}` === expected);

  const { id } = await s.unmoor.roll({ ...BOTH, config, maxUnavailable: 2 });
  expect(causes((await s.atGate(id, 'plan')).gate.objects)).toContain('pinned NoPlacement');
  await s.unmoor.pause(id);
  await s.unmoor.approve(id, { by: 'ann' });
  await s.when(id, 'the plan to be done', ({ steps }) => steps[1].state === 'running');
  await s.propagate([late], { placement: make.divided('member1') });
  await s.unmoor.unpause(id);
  await showing('late Deleted');
  await s.unmoor.approve(id, { by: 'ann' });
  await showing('late NoPlacement');
  await s.unmoor.leave(id, { object: 'deployment/late' });

  // The two members are web's only places, so the second waits though two may be out.
  const atGate = await s.when(
    id,
    'the maintenance gate',
    ({ gate, blockers }) => gate?.name === 'maintenance' && blockers.length > 0,
  );
  expect([phasesOf(atGate), causes(atGate.blockers)]).toEqual([
    'member1 maintenance, member2 pending',
    ['member2 AwaitsOthers'],
  ]);
  const [drain] = (await s.unmoor.status(id)).items;
  expect(drain.receipt.approvals.at(-1)).toMatchObject({ gate: 'outage', by: 'ann', objects: [{ name: 'pinned' }] });
  await s.unmoor.cancel(id);

  expect(phasesOf(await s.ended(id))).toBe('member1 cancelled, member2 pending');
  expect(await Promise.all([web, pinned].map((it) => sharesOf(s, it)))).toEqual([
    { member1: 1, member2: 1 },
    { member1: 2 },
  ]);
  expect(await s.marksOfUnmoor()).toEqual([]);
});

test('a higher --max-unavailable asks again, and --movable-only leaves no workload in its last place', async () => {
  await s.propagate([s.app('web')]);
  await s.capacity({ web: 2 }).then((stop) => stop());
  const hooks = await configWithHooks(s, { drained: {} });
  hooks.handlers.drained = ({ undo }) => (undo ? 200 : 202);
  const input = { ...BOTH, config: hooks.config, movableOnly: true };
  const { id } = await s.unmoor.roll(input);
  await s.atGate(id, 'plan');
  await s.unmoor.approve(id);
  await hooks.called('drained');

  await s.unmoor.roll({ ...input, maxUnavailable: 2 });
  expect((await s.atGate(id, 'plan')).gate.objects).toMatchObject([{ reason: 'OutAtOnce' }]);
  await s.unmoor.approve(id);
  const { blockers } = await s.blockedOn(id, 'AwaitsOthers');
  expect(blockers.map(({ message }) => message).join()).toMatch(/web.* would stay, and go down with it/);
  await s.unmoor.cancel(id);
  expect(phasesOf(await s.ended(id))).toBe('member1 cancelled, member2 pending');
});

test('a roll stops at a failure until a person has it tried again or skipped, and what stays drained counts as out', async () => {
  const hooks = await configWithHooks(s, { 'before-release': {}, drained: {} });
  hooks.handlers['before-release'] = ({ undo }) => (undo ? 200 : 202);
  hooks.handlers.drained = ({ cluster }) => (cluster === 'member1' ? 500 : 200);
  const input = { ...BOTH, config: hooks.config, approve: ['plan' as const], approveAfter: 1 };

  const { id } = await s.unmoor.roll(input);
  await hooks.called('before-release');
  await s.unmoor.cancel((await s.unmoor.status(id)).items[0].id);
  expect(phasesOf(await s.blockedOn(id, 'RollStopped'))).toBe('member1 failed, member2 pending');
  delete hooks.handlers['before-release'];
  await s.unmoor.resume(id);
  await s.blockedOn(id, 'HookFailed');
  await expect(s.unmoor.skip(id, { cluster: 'member9' })).rejects.toMatchObject({ code: 'BadUsage' });
  expect((await s.cli('skip', id, 'member1', '--detach')).code).toBe(0);

  await s.atGate(id, 'maintenance');
  await s.unmoor.approve(id);
  expect((await s.blockedOn(id, 'TooManyOut')).blockers[0].message).toContain('member1 is down or drained');
  expect(await isCordoned('member2')).toBe(false);
  await s.unmoor.roll({ ...input, maxUnavailable: 2 });
  const { receipt } = await inPhases(id, 'member1 skipped, member2 done');
  expect([causes(receipt.warnings), await isCordoned('member1')]).toEqual([['member1 StaysDrained'], true]);
  await s.ended(id);

  const again = await s.unmoor.roll({ ...input, clusters: ['member1'], approve: ['plan', 'outage:HookFailed'] });
  expect([(await s.ended(again.id)).clusters, await isCordoned('member1')]).toMatchObject([
    [{ phase: 'done', wasCordoned: true }],
    true,
  ]);
});
