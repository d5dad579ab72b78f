import * as place from '../../sandbox/manifests-kubefleet.js';
import type { KubeFleetScenario } from '../support/kubefleet-scenario.js';
import { amendMember } from '../support/kubefleet.js';
import { names } from '../support/scenario.js';
import type { Case, Rig } from './rig.js';

const CORDON = /memberclusters\/member1 .*spec\.taints\[1/;
const SURGE = /numberOfClusters=2/;
const SHRINK = /numberOfClusters=1/;
const FAVOUR = /member1-HASH .*priorityScore=1000000/;
const DEMOTE = /member1-HASH .*priorityScore=-1000000/;
const DELETE_CLUSTER = /DELETE memberclusters\/member1/;

/** On member1 alone, and with only member2 to go to. */
async function placeWeb(s: KubeFleetScenario, alive: string[]) {
  await s.keepAlive(alive);
  await s.placeWeb(place.pickN(1), 1);
  await amendMember(s.hub, 'member3', { taints: [{ key: 'test.example.com/closed', effect: 'NoSchedule' }] });
}

async function placeWatchedWeb(s: KubeFleetScenario) {
  await placeWeb(s, ['member1', 'member2', 'member3']);
  return s.capacity({ web: 2 });
}

const seen = ({ request, proxy }: Rig<KubeFleetScenario>) => ({
  ...request,
  cluster: 'member1',
  memberKubeconfig: proxy.kubeconfigs.member1,
});

export const live: Case<KubeFleetScenario> = {
  name: 'kubefleet unjoin live',
  arrange: placeWatchedWeb,
  act: async (rig) => [await rig.ended(rig.s.unmoor.unjoin(seen(rig)))],
  expect([{ state, receipt }]) {
    expect([state, receipt.verification]).toEqual(['completed', 'verified']);
    expect(names(receipt.moved)).toContain('Deployment/web');
  },
  orders: [[CORDON, FAVOUR, SURGE, DEMOTE, SHRINK, DELETE_CLUSTER]],
};

export const dead: Case<KubeFleetScenario> = {
  name: 'kubefleet unjoin dead',
  async arrange(s) {
    await placeWeb(s, ['member2', 'member3']);
    await s.fleet.kill(s.member1);
    await s.untilMissed('member1');
  },
  async act(rig) {
    const input = { ...rig.request, cluster: 'member1', deadAfterMs: 0 };
    return [await rig.ended(rig.s.unmoor.unjoin({ ...input, approve: ['plan', 'abandon'] }))];
  },
  expect([{ state, receipt }]) {
    expect([state, receipt.verification]).toEqual(['completed', 'unverified']);
    expect(names(receipt.abandoned)).toContain('Deployment/web');
  },
  orders: [[CORDON, SURGE, SHRINK, DELETE_CLUSTER]],
};

export const drain: Case<KubeFleetScenario> = {
  name: 'kubefleet drain and uncordon',
  arrange: placeWatchedWeb,
  act: async (rig) => [
    await rig.ended(rig.s.unmoor.drain(seen(rig))),
    await rig.ended(rig.s.unmoor.uncordon({ ...rig.request, cluster: 'member1' })),
  ],
  expect([drained, uncordoned]) {
    live.expect([drained]);
    expect(uncordoned.state).toBe('completed');
  },
  orders: [[CORDON, FAVOUR, SURGE, DEMOTE, SHRINK]],
};

export const cancel: Case<KubeFleetScenario> = {
  name: 'kubefleet cancel',
  async arrange(s) {
    const shortfalls = await placeWatchedWeb(s);
    await s.fleet.setReadyDelay(s.member2, Infinity);
    return shortfalls;
  },
  async act(rig) {
    const { s } = rig;
    const { id } = await s.unmoor.unjoin(seen(rig));
    await rig.until('a replacement that never gets ready', async () => (await s.pods(s.member2)).length === 2);
    return [await rig.ended(s.unmoor.cancel(id))];
  },
  expect: ([{ state, receipt }]) => expect([state, receipt.moved]).toEqual(['cancelled', []]),
  orders: [[CORDON, FAVOUR, SURGE, SHRINK]],
};

export const leave: Case<KubeFleetScenario> = {
  name: 'kubefleet leave',
  async arrange(s) {
    await s.fill(s.hub, 'fixed', s.webIn('fixed'));
    await s.onMember1([s.placementOf('fixed', place.pickFixed('member1'))]);
    const shortfalls = await placeWatchedWeb(s);
    await s.fleet.setReadyDelay(s.member2, Infinity);
    return shortfalls;
  },
  async act(rig) {
    const { s } = rig;
    const { id } = await s.unmoor.drain(seen(rig));
    const copies = async () => (await s.targetsOf({ metadata: { name: s.ns } })).length;
    await rig.until('the gate', async () => (await copies()) === 2 && (await s.unmoor.status(id)).gate !== null);
    await s.unmoor.leave(id, { object: 'deployment/web', namespace: s.ns, kubeconfig: s.kubeconfig });
    await rig.until('it to be back', async () => (await copies()) === 1);
    return [await rig.ended(s.unmoor.approve(id, { only: [{ reason: 'NoPlacement' }] }))];
  },
  expect([{ state, receipt }]) {
    expect([state, receipt.moved]).toEqual(['completed', []]);
    expect([names(receipt.kept), names(receipt.deleted)]).toEqual(
      Array(2).fill(expect.arrayContaining(['Deployment/web'])),
    );
  },
  orders: [[CORDON, SURGE, SHRINK]],
};
