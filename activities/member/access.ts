import { Refusal } from '../../model/refusal.js';
import type { Summary } from '../../model/summary.js';
import type { Departure, MemberCluster } from '../hubs/hub.js';
import type { KubeconfigLookup } from '../known-clusters.js';
import type { KubeClient } from '../kube/client.js';
import { connect } from '../kube/connect.js';
import { MemberView } from './view.js';

interface Way {
  api: KubeClient;
  fingerprint: string;
  usesHubCredentials: boolean;
}

/** Spares every look the wait for a member that has just failed to answer. */
const REMEMBER_FAILURE_MS = 3000;

export async function confirmMember(
  api: KubeClient,
  cluster: MemberCluster,
  usesHubCredentials: boolean,
): Promise<void> {
  const { name } = cluster.metadata;
  const reached = await api.identity();
  if (reached === cluster.memberId || (!cluster.memberId && usesHubCredentials)) return;
  const credentials = usesHubCredentials ? `The hub's credentials for ${name} reach` : 'The member kubeconfig reaches';
  const expected = cluster.memberId
    ? `the hub knows ${name} as ${cluster.memberId}`
    : `the hub records no id for ${name}`;
  throw new Refusal('WrongMember', `${credentials} a cluster whose kube-system UID is ${reached}, but ${expected}.`);
}

/** Finds the way into the member: the user's kubeconfig, else the hub's credentials. */
export class MemberAccess {
  private way?: Way;
  private failure?: { error: unknown; at: number };

  constructor(private readonly kubeconfigs: KubeconfigLookup) {}

  async view(hub: Departure, summary: Summary): Promise<MemberView | undefined> {
    const way = await this.open(hub, summary);
    return way && new MemberView(way.api, summary.request.target.name, way.usesHubCredentials);
  }

  async client(hub: Departure, summary: Summary): Promise<KubeClient> {
    const way = this.way ?? (await this.open(hub, summary));
    if (!way) throw new Error(`There is no way into ${summary.request.target.name}`);
    return way.api;
  }

  close(): void {
    this.way?.api.close();
    this.way = undefined;
  }

  private async open(hub: Departure, { request, facts }: Summary): Promise<Way | undefined> {
    const { name, uid } = request.target;
    const cluster = await hub.cluster();
    if (cluster?.metadata.uid !== uid) throw new Refusal('TargetGone', `${name} is no longer on the hub.`);
    const source = request.memberKubeconfig ? await this.kubeconfigs.find('members', uid) : undefined;
    if (source) {
      const way = { api: connect(source), fingerprint: JSON.stringify(source), usesHubCredentials: false };
      return this.confirm(way, cluster);
    }
    // Only a member that has an agent, and was never seen, can be taken at that agent's word.
    const optional = cluster.hasAgent && !request.memberKubeconfig && facts.memberVisible !== true;
    if (optional && facts.memberVisible === false) return undefined;

    const held = await hub.connectToMember();
    if (!held && !optional) {
      throw new Refusal('NoMemberAccess', `This worker has no credentials for ${name}. Pass --member-kubeconfig.`);
    }
    try {
      return held && (await this.confirm({ ...held, usesHubCredentials: true }, cluster));
    } catch (error) {
      if (optional && !(error instanceof Refusal)) return undefined;
      throw error;
    }
  }

  /** The identity is checked for every look: a member rebuilt at the same address would look clean. */
  private async confirm(found: Way, cluster: MemberCluster): Promise<Way> {
    if (this.failure && Date.now() - this.failure.at < REMEMBER_FAILURE_MS) throw this.failure.error;
    const way = this.way?.fingerprint === found.fingerprint ? this.way : found;
    try {
      await confirmMember(way.api, cluster, way.usesHubCredentials);
    } catch (error) {
      way.api.close();
      this.close();
      this.failure = { error, at: Date.now() };
      throw error;
    }
    if (way !== this.way) this.close();
    return (this.way = way);
  }
}
