import { writeReadyDelay } from '../../sandbox/ready-delay.js';
import { hasJoined, type JoinOptions } from '../../sandbox/stand-ins/karmada/join.js';
import { CLUSTER } from '../../sandbox/stand-ins/karmada/kinds.js';
import { until } from '../../sandbox/until.js';
import type { Backend, TestCluster } from './fleet-backend.js';
import { clearMarks, forgetMember, forgetTestClusters, isPushMember } from './fleet-membership.js';
import { openRealBackend } from './fleet-real.js';
import { openSandboxBackend } from './fleet-sandbox.js';
import { sweepTestObjects } from './fleet-sweep.js';

export interface Fleet extends Omit<Backend, 'readyDelayDirectory' | 'register' | 'stopAgent'> {
  /** Resolves when the member is Ready and its impersonator Works are applied. One that is joined is removed first. */
  join(member: TestCluster, options?: { mode?: 'Push' | 'Pull'; reportSecrets?: boolean }): Promise<void>;
  /** Infinity is never; undefined is the default. */
  setReadyDelay(member: TestCluster, seconds: number | undefined): Promise<void>;
  /**
   * Back to both members alive, joined in Push mode, Ready and unmarked, with default delays and nothing of earlier tests.
   * Those must name their namespaces and cluster-scoped objects `t-...`.
   */
  reset(): Promise<void>;
  stop(): Promise<void>;
}

/** The real Karmada that the environment names, or else this jest worker's sandbox. */
export async function openFleet(): Promise<Fleet> {
  return fleetOn(process.env.UNMOOR_TEST_HUB_KUBECONFIG ? openRealBackend() : await openSandboxBackend());
}

export function fleetOn(backend: Backend): Fleet {
  const { real, hub, member1, member2, metricsUrl, readyDelayDirectory, kill, revive } = backend;
  const members = [member1, member2];

  async function remove(member: TestCluster) {
    await backend.stopAgent(member);
    await forgetMember(hub, member);
  }

  async function join(member: TestCluster, options: JoinOptions = {}) {
    if (await hub.api.get({ ...CLUSTER, name: member.name })) await remove(member);
    await backend.stopAgent(member);
    await backend.register(member, options);
    await until(`${member.name} to join`, () => hasJoined(hub.api, member.name));
  }

  async function setReadyDelay(member: TestCluster, seconds: number | undefined) {
    if (readyDelayDirectory) await writeReadyDelay(readyDelayDirectory, member.name, seconds);
    else if (seconds !== undefined) throw new Error('This test needs UNMOOR_TEST_READY_DELAY_DIR.');
  }

  async function restore(member: TestCluster) {
    await setReadyDelay(member, undefined);
    // One that was dead a moment ago is not Ready yet, and is joined again like any other that is not intact.
    if (await isPushMember(hub, member)) return clearMarks(hub, member);
    await remove(member);
    await join(member);
  }

  return {
    real,
    hub,
    member1,
    member2,
    metricsUrl,
    join,
    kill,
    revive,
    setReadyDelay,
    async reset() {
      await Promise.all(members.map(revive));
      await forgetTestClusters(hub);
      await sweepTestObjects(hub, members);
      await Promise.all(members.map(restore));
    },
    async stop() {
      await Promise.all(members.map(revive));
      await Promise.all(members.map((member) => backend.stopAgent(member)));
      for (const { api } of [hub, ...members]) api.close();
    },
  };
}
