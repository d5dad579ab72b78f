import { causes, drain, readyPods, reported, requestFor, sharesOf } from '../support/moves.js';
import { eventually, Scenario } from '../support/scenario.js';
import { podUidsOf } from '../support/singleton.js';

const s = new Scenario();

async function pause(id: string) {
  await s.unmoor.pause(id);
  await s.blockedOn(id, 'Paused');
}

test("a cancel keeps the owner's scale-up, and puts nothing where its policy now forbids", async () => {
  const apps = [s.app('larger', { replicas: 1 }), s.app('sent-away'), s.app('called-back')];
  const [larger, sentAway, calledBack] = apps;
  const [, ...policies] = await Promise.all(apps.map((it) => s.propagateMovable(it)));
  const sinceStart = await s.capacity({ larger: 1, 'sent-away': 2, 'called-back': 2 });
  const pods = await podUidsOf(s, s.member1, 'called-back');
  await s.fleet.setReadyDelay(s.member2, Infinity);
  const id = await drain(s);
  for (const app of apps) await eventually('its replacement', () => s.has(s.member2, app));
  await pause(id);

  await s.patch(s.hub, larger, { spec: { replicas: 4 } });
  for (const [at, name] of ['member2', 'member1'].entries()) {
    const placement = { clusterAffinities: null, clusterAffinity: { clusterNames: [name] } };
    await s.patch(s.hub, policies[at], { spec: { placement } });
  }
  await eventually('one replacement to be withdrawn', async () => !(await s.has(s.member2, calledBack)));
  await eventually('the other edit to arrive', async () => (await s.binding(sentAway)).spec.placement.clusterAffinity);
  await s.fleet.setReadyDelay(s.member2, undefined);
  await reported(s, s.member2, larger, ({ availableReplicas }) => availableReplicas === 4);
  const sinceScaleUp = await s.capacity({ larger: 4 });
  // Whatever is started there would never make up for what is stopped elsewhere.
  await s.fleet.setReadyDelay(s.member1, Infinity);

  await s.unmoor.cancel(id);
  const { state, gate } = await s.when(id, 'the end', ({ state, gate }) => gate || state === 'cancelled');

  expect([state, causes(gate?.objects)]).toEqual(['cancelled', []]);
  expect(await Promise.all(apps.map((it) => sharesOf(s, it)))).toEqual([
    { member2: 4 },
    { member2: 2 },
    { member1: 2 },
  ]);
  await Promise.all(['larger', 'sent-away'].map((name) => readyPods(s, s.member1, name, 0)));
  expect(await podUidsOf(s, s.member1, 'called-back')).toEqual(pods);
  expect([await sinceStart(), await sinceScaleUp(), await s.marksOfUnmoor()]).toEqual([[], [], []]);
});

test("a restore that is paused with a workload in both places does not hold up its owner's scale-up", async () => {
  const web = s.app('web');
  await s.propagate([web]);
  const shortfalls = await s.capacity({ web: 2 });
  await s.ended(await drain(s));
  await s.fleet.setReadyDelay(s.member1, Infinity);
  const { id } = await s.unmoor.uncordon(requestFor(s, { restore: true }));
  await eventually('its copy in member1', () => s.has(s.member1, web));
  await pause(id);
  expect(await sharesOf(s, web)).toEqual({ member1: 1, member2: 2 });

  await s.patch(s.hub, web, { spec: { replicas: 5 } });

  await readyPods(s, s.member2, 'web', 5);
  const sinceScaleUp = await s.capacity({ web: 5 });
  await s.unmoor.unpause(id);
  const { state, receipt } = await s.ended(id);
  expect([state, receipt.kept]).toMatchObject([
    'completed',
    [{ name: 'web', reason: expect.stringContaining('owner') }],
  ]);
  expect([await sharesOf(s, web), (await s.binding(web)).spec.schedulerName]).toEqual([
    { member2: 5 },
    'default-scheduler',
  ]);
  expect([await shortfalls(), await sinceScaleUp(), await s.marksOfUnmoor()]).toEqual([[], [], []]);
});
