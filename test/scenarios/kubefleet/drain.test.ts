import * as place from '../../../sandbox/manifests-kubefleet.js';
import * as make from '../../../sandbox/manifests.js';
import { KubeFleetScenario, MEMBER1 } from '../../support/kubefleet-scenario.js';
import { eventually } from '../../support/scenario.js';

const s = new KubeFleetScenario();

test('drain empties a member that stays joined, and uncordon leaves its placements as their owners wrote them', async () => {
  await s.keepAlive();
  const picked = await s.placeWeb(place.pickN(1), 1);
  const pinnedSpace = make.namespace(`${s.ns}-pinned`);
  const selectors = [place.selectNamespace(pinnedSpace.metadata.name)];
  const pinned = place.clusterPlacement(pinnedSpace.metadata.name, selectors, place.pickFixed('member1', 'member2'));
  await s.create(pinnedSpace);
  await s.steered(false, pinned, 2);
  const state = () =>
    Promise.all(
      [picked, pinned, { ...MEMBER1, metadata: { name: 'member1' } }].map(async (object) => {
        const { spec, metadata } = await s.read(s.hub, object);
        return {
          spec: { ...spec, taints: spec.taints ?? [] },
          marks: JSON.stringify(metadata.annotations).match(/unmoor/),
        };
      }),
    );
  const before = await state();
  const shortfalls = await s.capacity({ web: 2 });
  const drain = (member) =>
    s.cli('drain', 'member1', '--member-kubeconfig', member.kubeconfig, '--approve', 'plan,outage');

  const { code, json } = await drain(s.member1);
  expect([code, json.receipt.verification, await s.pods(s.member1)]).toEqual([0, 'verified', []]);
  expect([await s.targetsOf(pinned), await s.works()]).toEqual([['member2'], []]);
  // The member shows no trace of the hub now, and is still told from another.
  expect((await drain(s.member2)).json.error.code).toBe('WrongMember');
  expect((await s.cli('uncordon', 'member1', '--restore', '--yes')).json.error.message).toContain(
    'does not work on this hub',
  );

  expect((await s.cli('uncordon', 'member1', '--yes')).code).toBe(0);
  expect(await state()).toEqual(before);
  await eventually('the pinned copy to come back', () => s.has(s.member1, pinnedSpace));
  expect(await shortfalls()).toEqual([]);
}, 600_000);

test('a member that is drained while it is down loses its binding, once its unseen Namespace is given up', async () => {
  await s.keepAlive(['member2', 'member3']);
  const placement = await s.placeWeb(place.pickN(1), 1);
  await s.fleet.kill(s.member1);
  await eventually('its heartbeats to be missed', async () =>
    (await s.plan()).plan.risks.some(({ reason }) => reason === 'MemberDown'),
  );

  const request = { cluster: 'member1', kubeconfig: s.kubeconfig, deadAfterMs: 0 };
  const { id } = await s.unmoor.drain({ ...request, approve: ['plan'] });
  await s.when(id, 'the Namespace at the gate', ({ gate }) => gate?.objects.some((it) => it.reason === 'Collateral'));
  expect((await s.unmoor.status(id)).gate.name).toBe('abandon');
  await s.unmoor.approve(id);

  expect(await s.ended(id)).toMatchObject({ state: 'completed', receipt: { verification: 'unverified' } });
  // A binding that has been let go of lingers for a while.
  const standing = (await s.bindingsOf(placement)).filter(
    ({ metadata, spec }) => !metadata.deletionTimestamp && spec.state !== 'Unscheduled',
  );
  expect(standing.map(({ spec }) => spec.targetCluster)).toEqual([expect.stringMatching(/member[23]/)]);
  await eventually('the others to go', async () => (await s.targetsOf(placement)).length === 1);
  expect((await s.read(s.hub, placement)).spec.policy.numberOfClusters).toBe(1);
}, 600_000);
