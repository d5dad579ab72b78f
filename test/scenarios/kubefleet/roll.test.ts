import { configWithHooks } from '../../support/hooks.js';
import { KubeFleetScenario, MEMBER1 } from '../../support/kubefleet-scenario.js';

const s = new KubeFleetScenario();

test('a roll calls its hook once all replacements run, however small the wave, and says that it can only uncordon', async () => {
  await s.keepAlive();
  const spaces = ['one', 'two'];
  for (const name of spaces) await s.fill(s.hub, name, s.webIn(name));
  const placements = spaces.map((name) => s.placementOf(name));
  await s.onMember1(placements);
  const written = await Promise.all(placements.map((it) => s.asWritten(it)));
  const hooks = await configWithHooks(s, { 'before-release': {}, drained: {}, restored: {} });
  const readyIn = (member) => Promise.all(spaces.map((name) => s.readyIn(member, s.webIn(name))));
  const seen = {};
  for (const name of ['before-release', 'drained'])
    hooks.handlers[name] = async () => {
      const [old, two, three] = await Promise.all(s.fleet.members.map(readyIn));
      seen[name] = { old, others: two.map((count, index) => count + three[index]) };
    };

  const { id } = await s.unmoor.roll({
    config: hooks.config,
    cluster: 'member1',
    ...s.seen,
    approve: ['plan'],
    wave: 1,
  });

  const { state, plan, receipt } = await s.ended(id);
  expect([state, receipt.verification, hooks.made()]).toEqual([
    'completed',
    'verified',
    ['before-release member1', 'drained member1'],
  ]);
  expect(seen).toEqual({ 'before-release': { old: [2, 2], others: [2, 2] }, drained: { old: [0, 0], others: [2, 2] } });
  expect(plan.risks.map(({ reason }) => reason)).toContain('NotRestored');
  expect(await Promise.all(placements.map((it) => s.asWritten(it)))).toEqual(written);
  expect(JSON.stringify((await s.read(s.hub, { ...MEMBER1, metadata: MEMBER1 })).spec)).not.toContain('unmoor');
});
