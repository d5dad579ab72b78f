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
