import { openCluster } from '../../sandbox/clients.js';
import { order } from '../../sandbox/control.js';
import type { SandboxOptions } from '../../sandbox/launch.js';
import { HUB, kubeconfigFile, PERSON } from '../../sandbox/layout.js';
import { writeReadyDelay } from '../../sandbox/ready-delay.js';
import { register, untilJoined } from '../../sandbox/stand-ins/kubefleet/join.js';
import { MEMBER_CLUSTER } from '../../sandbox/stand-ins/kubefleet/kinds.js';
import { until } from '../../sandbox/until.js';
import type { TestCluster } from './fleet-backend.js';
import { sandboxOfThisWorker } from './fleet-sandbox.js';
import { clearMarks, forgetMember, isIntact, otherMemberships, sweepHub, sweepMember } from './kubefleet-reset.js';

export interface KubeFleet {
  real: boolean;
  /** Its kubeconfig is in system:masters. */
  hub: TestCluster;
  /** member1, member2 and member3. */
  members: TestCluster[];
  /** A kubeconfig for the hub as a person: bound to cluster-admin, but not admitted by the guard rail. */
  personKubeconfig: string;
  /**
   * Creates the MemberCluster (heartbeatPeriodSeconds 1), starts its agent, resolves when Joined. `name` defaults to
   * the member's, so that several MemberClusters `t-*` can have live agents on one API server. One that is joined
   * already only gets the labels; remains of an earlier one make it fail.
   */
  join(member: TestCluster, options?: { name?: string; labels?: Record<string, string> }): Promise<void>;
  stopAgent(name: string): Promise<void>;
  startAgent(name: string): Promise<void>;
  /** Makes the member's API server unreachable, and stops the agents on it. */
  kill(member: TestCluster): Promise<void>;
  revive(member: TestCluster): Promise<void>;
  /** Infinity is never; undefined is the default. */
  setReadyDelay(member: TestCluster, seconds: number | undefined): Promise<void>;
  /**
   * All members alive, joined, heartbeating and unmarked, with nothing of earlier tests. Those must name their
   * namespaces and cluster-scoped objects `t-...`.
   */
  reset(): Promise<void>;
  stop(): Promise<void>;
}

function realAgentOptions(): SandboxOptions | undefined {
  const variables = ['HUB_AGENT', 'MEMBER_AGENT', 'CRDS'].map((name) => `UNMOOR_TEST_KUBEFLEET_${name}`);
  const [hubAgent, memberAgent, upstreamCrds] = variables.map((name) => process.env[name]);
  if (hubAgent && memberAgent && upstreamCrds) return { kubeFleetAgents: { hubAgent, memberAgent }, upstreamCrds };
  if (hubAgent || memberAgent || upstreamCrds) throw new Error(`Set all or none of ${variables.join(', ')}.`);
}

/** Changes a MemberCluster's spec, and resolves once the hub's controllers have seen the change. */
export async function amendMember(hub: TestCluster, name: string, spec: object): Promise<void> {
  const member = { ...MEMBER_CLUSTER, name };
  const { generation } = (await hub.api.patch(member, { spec })).metadata;
  await until(`the hub to see the change to ${name}`, async () => {
    const { status }: any = await hub.api.get(member);
    return status.conditions.some((it) => it.observedGeneration >= generation);
  });
}

/** This jest worker's KubeFleet sandbox: with the real agents if the environment names them, else with stand-ins. */
export async function openKubeFleet(): Promise<KubeFleet> {
  const realAgents = realAgentOptions();
  const { directory, members: names } = await sandboxOfThisWorker({ hub: 'kubefleet', members: 3, ...realAgents });
  const open = (name: string) => openCluster(name, kubeconfigFile(directory, name));
  const hub = open(HUB);
  const members = names.map(open);
  const homes = new Map<string, string>();

  const stopAgent = (name: string) => order(directory, 'stopAgent', name);
  const startAgent = (name: string) => order(directory, 'startAgent', name, homes.get(name) ?? name);
  const revive = ({ name }: TestCluster) => order(directory, 'revive', name);
  const setReadyDelay = ({ name }: TestCluster, seconds?: number) => writeReadyDelay(directory, name, seconds);

  const join: KubeFleet['join'] = async (member, { name = member.name, labels = {} } = {}) => {
    if (await isIntact(hub.api, name)) {
      await hub.api.patch({ ...MEMBER_CLUSTER, name }, { metadata: { labels } });
    } else {
      await stopAgent(name);
      await register(hub.api, name, labels);
    }
    homes.set(name, member.name);
    await startAgent(name);
    await untilJoined(hub.api, name);
  };

  async function restore(member: TestCluster) {
    await setReadyDelay(member, undefined);
    const forget = () => stopAgent(member.name).then(() => forgetMember(hub.api, member.name));
    if (await isIntact(hub.api, member.name)) await clearMarks(hub.api, member.name);
    else await forget();
    // A membership that only looks intact would fail every later test on this sandbox.
    await Promise.all([sweepMember(member), join(member).catch(() => forget().then(() => join(member)))]);
  }

  return {
    real: !!realAgents,
    hub,
    members,
    personKubeconfig: kubeconfigFile(directory, HUB, PERSON),
    join,
    stopAgent,
    startAgent,
    kill: ({ name }) => order(directory, 'kill', name),
    revive,
    setReadyDelay,
    async reset() {
      await Promise.all(members.map(revive));
      await order(directory, 'stopOtherAgents', ...names);
      await sweepHub(hub);
      await Promise.all((await otherMemberships(hub.api, names)).map((name) => forgetMember(hub.api, name)));
      await Promise.all(members.map(restore));
    },
    async stop() {
      await order(directory, 'stopOtherAgents', ...names);
      for (const { api } of [hub, ...members]) api.close();
    },
  };
}
