import * as place from '../../../sandbox/manifests-kubefleet.js';
import { database } from '../../support/infrastructure.js';
import { KubeFleetScenario } from '../../support/kubefleet-scenario.js';
import { eventually } from '../../support/scenario.js';

const s = new KubeFleetScenario();
const uidsIn = async (...spaces: string[]) =>
  (await Promise.all(spaces.map((name) => s.podsIn(s.member1, name)))).flat().map(({ metadata }) => metadata.uid);

test('a placement is left as a whole, also in mid-move, a part of the gate is approved, and --movable-only needs no answer', async () => {
  await s.keepAlive();
  await s.hurry({ blockerAfterMs: 1000 });
  for (const name of ['plain', 'slow', 'fixed']) await s.fill(s.hub, name, s.webIn(name));
  await s.fill(s.hub, 'data', database(s.space('data'), 'pg'), s.webIn('data'));
  const [plain, slow, data] = ['plain', 'slow', 'data'].map((name) => s.placementOf(name));
  const fixed = s.placementOf('fixed', place.pickFixed('member1'));
  await s.onMember1([plain, slow, data, fixed]);
  const [pods, written] = [await uidsIn('slow', 'data'), await s.asWritten(slow)];
  await Promise.all([s.member2, s.member3].map((member) => s.fleet.setReadyDelay(member, Infinity)));

  const id = await s.drain();
  const { gate, plan } = await s.atGate(id, 'outage');
  expect(s.asked(gate)).toEqual([
    'data Namespace: Collateral',
    'data/pg: DataLoss',
    'fixed ClusterResourcePlacement: NoPlacement',
  ]);
  expect(plan.move.find((it) => s.short(it) === 'plain/web')).toMatchObject({
    to: [],
    candidates: ['member2', 'member3'],
  });
  expect(plan.edits.find(({ object }) => object.name === plain.metadata.name).patch).toContainEqual({
    op: 'add',
    path: '/spec/policy/numberOfClusters',
    value: 2,
  });

  await eventually('slow to be in mid-move', async () => (await s.targetsOf(slow)).length === 2);
  await expect(s.unmoor.leave(id, { object: 'deployment/web' })).rejects.toThrow('Give its namespace');
  await s.unmoor.leave(id, { object: 'deployment/web', namespace: s.space('slow') });
  await eventually('slow to be back', async () => `${await s.targetsOf(slow)}` === 'member1');
  await Promise.all([s.member2, s.member3].map((member) => s.fleet.setReadyDelay(member, undefined)));
  await s.unmoor.approve(id, { only: [{ reason: 'NoPlacement' }, { reason: 'Collateral' }] });
  await eventually('the approved part to go', async () => (await uidsIn('fixed', 'plain')).length === 0);
  expect(s.asked((await s.unmoor.status(id)).gate)).toEqual(['data/pg: DataLoss']);
  await s.unmoor.leave(id, { object: { apiVersion: data.apiVersion, kind: data.kind, name: data.metadata.name } });

  const { state, receipt } = await s.ended(id);
  expect([state, receipt.safeToDestroy, await uidsIn('slow', 'data'), await s.asWritten(slow)]).toEqual([
    'completed',
    false,
    pods,
    written,
  ]);
  expect(receipt.kept.map((it) => s.short(it))).toEqual(expect.arrayContaining(['data/pg', 'data/web', 'slow/web']));
  expect(receipt.moved.find((it) => s.short(it) === 'plain/web').to).toEqual([
    { cluster: (await s.targetsOf(plain))[0] },
  ]);

  const again = await s.ended(await s.drain({ movableOnly: true }));
  expect([again.state, await uidsIn('slow', 'data')]).toEqual(['completed', pods.slice(2)]);
});
