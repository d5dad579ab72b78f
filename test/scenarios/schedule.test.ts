import path from 'node:path';
import { TALLY } from '../../activities/sweep/tally.js';
import { ownMetrics } from '../../client/api/own-metrics/registry.js';
import { Tally } from '../../client/api/own-metrics/tally.js';
import { NAMESPACE } from '../../kube/objects.js';
import { SUMMARY_MEMO, summarySchema } from '../../model/summary.js';
import { CLUSTER } from '../../sandbox/stand-ins/karmada/kinds.js';
import { startCli } from '../support/cli.js';
import { deadCluster, NO_MINIMUM, takeTurn, writeConfig } from '../support/orphans.js';
import { policy } from '../support/remedies.js';
import { eventually, Scenario } from '../support/scenario.js';

const s = new Scenario();
const SYSTEM = { ...NAMESPACE, name: 'kube-system' };
const DEV = { 't-env': 'dev' };
const standing = (more: object = {}) => ({
  approvals: { standing: [{ selector: 't-env=dev', deadFor: '1s', owner: 'platform-team', ...more }] },
});
const clusters = async () => (await s.hub.api.list(CLUSTER)).map(({ metadata }) => metadata.name);

/** It takes a turn only when a test says so. */
async function schedule(name: string, config: string, more: object = {}) {
  await s.unmoor.schedules.create({
    name,
    config,
    cron: '0 0 29 2 *',
    delete: true,
    minAgeMs: 0,
    deadAfterMs: 0,
    ...more,
  });
  s.afterTest(() => s.unmoor.schedules.delete(name));
  // A turn ends at a slow deletion too, so its sweep is followed to its gate or its end.
  return async (gate?: string) => {
    const id = await takeTurn(s.temporal, name);
    await (gate ? s.atGate(id, gate) : s.ended(id));
    return s.unmoor.status(id);
  };
}
const summaryOf = async (id: string) =>
  summarySchema.parse((await s.temporal.workflow.getHandle(id).describe()).memo[SUMMARY_MEMO]);
const untally = () => s.hub.api.patch(SYSTEM, { metadata: { annotations: { [TALLY]: null } } });
/** For longer than the standing approval asks, by the hub's own record. */
const untilDead = (name: string) =>
  eventually(`${name} to be dead`, async () => {
    const { status }: any = await s.hub.api.get({ ...CLUSTER, name });
    const ready = status?.conditions?.find(({ type }) => type === 'Ready');
    return ready && ready.status !== 'True' && Date.now() - Date.parse(ready.lastTransitionTime) > 2000;
  });

test('a schedule and a standing approval alone remove a destroyed dev cluster, and its name joins again', async () => {
  await s.propagate([s.app('web')]);
  await s.patch(s.hub, await s.cluster(), { metadata: { labels: DEV } });
  await s.patch(s.hub, { ...CLUSTER, metadata: { name: 'member2' } }, { metadata: { labels: DEV } });
  s.afterTest(untally);
  const members = { member1: s.member1.kubeconfig };
  const turn = await schedule('dev', await writeConfig(s, { ...standing({ maxPerDay: 1 }), members }));
  await s.fleet.kill(s.member1);
  await untilDead('member1');

  const { id, state, receipt, items } = await turn();

  expect([state, items.map(({ kind, state }) => [kind, state])]).toEqual(['completed', [['unjoin', 'completed']]]);
  for (const { approvals } of [receipt, items[0].receipt]) {
    expect(approvals.map(({ gate, by, reason }) => [gate, by, reason])).toEqual(
      ['plan', 'abandon'].map((gate) => [gate, 'platform-team', 'standing approval for t-env=dev, dead for 1s']),
    );
  }
  expect([receipt.verification, await clusters()]).toEqual(['unverified', ['member2']]);
  // Without it, the unjoin cannot see that a member which the hub has lost still answers.
  expect((await summaryOf(items[0].id)).request.memberKubeconfig).toBe(true);
  const ended = new Tally();
  ended.add(await summaryOf(id));
  const page = await ownMetrics({ open: [], ended, hasDurations: false }, new Map()).metrics();
  expect(page).toContain('unmoor_orphans_found{hub="lab"} 1\n');
  await s.fleet.revive(s.member1);
  await s.fleet.join(s.member1);

  await s.create(deadCluster(`${s.ns}-next`, DEV), deadCluster(`${s.ns}-prod`));
  for (const name of ['next', 'prod']) await untilDead(`${s.ns}-${name}`);
  const kept = (await turn()).orphans.map(({ keptBecause }) => keptBecause);
  expect(kept).toEqual([
    "platform-team's standing approval has had its 1 for the day",
    'no selector or standing approval covers it',
  ]);
});

test('when most clusters look dead a turn ends at the brake, and no later turn approves what it holds', async () => {
  const [a, b, c] = ['a', 'b', 'c'].map((name) => deadCluster(`${s.ns}-${name}`, DEV));
  await s.create(a, b, c);
  const config = await writeConfig(s, standing({ deadFor: '0' }));
  const turn = await schedule('braked', config, { approve: ['plan'] });

  const first = await turn('plan');
  expect([first.state, first.gate.name, first.brake]).toEqual(['waiting', 'plan', expect.stringContaining('3 of 5')]);

  // The brake's cause is gone, and a new cluster dies, which needs nobody.
  for (const cluster of [b, c]) await s.remove(s.hub, cluster);
  await eventually('them to go', async () => (await clusters()).length === 3);
  await s.create(deadCluster(`${s.ns}-d`, DEV));
  const second = await turn();
  expect([second.state, second.orphans.map(({ state, keptBecause }) => state ?? keptBecause)]).toEqual([
    'completed',
    [`${first.id} is waiting for approval to remove it`, 'removed'],
  ]);
  expect(await clusters()).toEqual(['member1', 'member2', a.metadata.name]);

  // The config is read anew, so its approval no longer answers the abandon gate.
  await writeConfig(s, {});
  await s.unmoor.approve(first.id);
  const { orphans } = await s.ended(first.id);
  expect([orphans.map(({ state }) => state), await s.has(s.hub, a)]).toEqual([['left', 'left', 'left'], true]);
});

test('a teardown that waits at a gate holds up no later turn, and is answered through its sweep', async () => {
  const dead = deadCluster(`${s.ns}-a`, DEV);
  await s.create(dead);
  const turn = await schedule('gated', await writeConfig(s, {}), { approve: ['plan'], selector: 't-env=dev' });

  await writeConfig(s, { approvals: 'mistyped' });
  expect((await turn()).orphans.map(({ keptBecause }) => keptBecause)).toEqual([
    'the standing approvals cannot be read',
  ]);
  await writeConfig(s, {});

  const first = await turn('abandon');
  expect([first.gate.name, first.items[0].gate.name]).toEqual(['abandon', 'abandon']);
  const second = await turn();
  expect([second.state, second.items]).toEqual(['completed', []]);

  await s.unmoor.approve(first.id, { by: 'on-call' });
  const { items } = await s.ended(first.id);
  expect([items[0].receipt.approvals.at(-1).by, await s.has(s.hub, dead)]).toEqual(['on-call', false]);
});

test('two sweeps on two Temporal servers that have both found the last slot free remove one cluster, despite a crash', async () => {
  const clusters = ['a', 'b'].map((half) => deadCluster(`${s.ns}-${half}`, { 't-env': 'dev', 't-half': half }));
  const config = await writeConfig(s, standing({ deadFor: '0', maxPerDay: 1, owner: s.ns }));
  // Neither can write to the tally until both have tried to.
  const barrier = policy(s.ns, { resources: ['namespaces'], operations: ['UPDATE'] }, 'false', SYSTEM.name);
  await s.create(...clusters, ...barrier);
  s.afterTest(async () => {
    for (const object of barrier) if (await s.has(s.hub, object)) await s.remove(s.hub, object);
    await eventually('the tally to go', untally);
  });
  await eventually('the barrier', () => untally().then(() => false, Boolean));

  const id = (await s.unmoor.sweep({ config, selector: 't-half=a', minAgeMs: 0, deadAfterMs: 0 })).id;
  const flags = ['--config', config, '-l', 't-half=b', ...NO_MINIMUM, '--dead-after', '0s', '-o', 'json'];
  const other = startCli(['sweep', '--delete', ...flags], { UNMOOR_STATE_DIR: path.join(s.stateDir, 'other') });
  s.afterTest(() => other.child.kill() && other.ended);
  const refused = await s.blockedOn(id, 'WriteRefused');
  await eventually('the other to be refused', () => other.output.stderr.includes('denied request'));
  expect(refused.counts.items ?? 0).toBe(0);
  await s.withoutWorker(async () => undefined);
  await s.remove(s.hub, barrier[1]);

  const orphans = [...(await s.ended(id)).orphans, ...(await other.ended).json.orphans].filter(({ state }) => state);
  expect(orphans.map(({ state }) => state).sort()).toEqual(['left', 'removed']);
  expect((await Promise.all(clusters.map((it) => s.has(s.hub, it)))).sort()).toEqual([false, true]);
  expect(JSON.parse((await s.hub.api.get(SYSTEM)).metadata.annotations[TALLY])).toMatchObject([{ gone: true }]);
});
