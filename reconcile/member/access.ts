import { configuredMember } from '../../config/configured-clusters.js';
import type { KubeconfigLookup } from '../../config/known-clusters.js';
import type { KubeClient } from '../../kube/client.js';
import { connect } from '../../kube/connect.js';
import type { KubeconfigSource } from '../../kube/kubeconfig.js';
import { kindOf } from '../../model/kinds.js';
import { Refusal } from '../../model/refusal.js';
import type { Summary } from '../../model/summary.js';
import type { MemberOperations } from '../adapter/contract.js';
import { readDrained } from '../cluster/drained.js';
import { isTheMember } from './identity.js';
import { MemberView } from './view.js';

interface Way {
  api: KubeClient;
  fingerprint: string;
  usesHubCredentials: boolean;
}

/** Spares every pass the wait for a member that has just failed to answer. */
const REMEMBER_FAILURE_MS = 2000;

/** Finds the way into the member: the user's kubeconfig, else the hub's credentials. */
export class MemberAccess {
  private way?: Way;
  private failure?: { error: unknown; until: number };

  constructor(private readonly kubeconfigs: KubeconfigLookup) {}

  async view(hub: MemberOperations, summary: Summary, fresh = true): Promise<MemberView | undefined> {
    const { request, facts, kind } = summary;
    const { name, uid } = request.target;
    const current = await hub.cluster();
    const cluster = current?.metadata.uid === uid ? current : undefined;
    // The member may be the very one that has joined again, and then all that is in it is the new cluster's.
    if (current && !cluster && !kindOf({ kind }).followsRemoval) return undefined;
    const memberId = cluster?.memberId ?? facts.memberId ?? readDrained(cluster)?.memberId;

    const source = request.memberKubeconfig ? await this.kubeconfigFor(summary) : undefined;
    if (source) {
      const way = { api: connect(source), fingerprint: JSON.stringify(source), usesHubCredentials: false };
      if (!kindOf({ kind }).removesMember || !hub.isCutByUnjoin?.(way.api.transport.server))
        return this.enter(way, hub, summary, memberId);
      // For a member that is down it leads nowhere anyway.
      if (cluster?.ready) throw viaProxy(name);
    }
    // Only a member that has an agent, and was never seen, can be taken at that agent's word.
    const optional = !cluster || (cluster.hasAgent && !request.memberKubeconfig && facts.memberVisible !== true);
    if (optional && facts.memberVisible === false) return undefined;

    // After someone else's removal, the credentials may live on only here. While they work, they are not read again.
    const works = !fresh && this.way?.usesHubCredentials && !this.failure;
    const held = cluster && !works ? await cluster.connect?.(hub.api) : this.way;
    if (!held && !optional) {
      throw new Refusal('NoMemberAccess', `This worker has no credentials for ${name}. Pass --member-kubeconfig.`);
    }
    try {
      return held && (await this.enter({ ...held, usesHubCredentials: true }, hub, summary, memberId));
    } catch (error) {
      if (optional && cluster && !(error instanceof Refusal)) return undefined;
      throw error;
    }
  }

  async client(hub: MemberOperations, summary: Summary): Promise<KubeClient> {
    const api = this.way?.api ?? (await this.view(hub, summary))?.api;
    if (!api) throw new Refusal('NoMemberAccess', `There is no way into ${summary.request.target.name}`);
    return api;
  }

  close(): void {
    this.way?.api.close();
    this.way = undefined;
  }

  /** A worker that takes over after the hub has forgotten the cluster can find it only by its name in the config. */
  private async kubeconfigFor({ request: { hub, target } }: Summary): Promise<KubeconfigSource | undefined> {
    const given = await this.kubeconfigs.find('members', target.uid);
    const hubSource = given ? undefined : await this.kubeconfigs.find('hubs', hub.id);
    return given ?? (hubSource && configuredMember(hubSource, target.name));
  }

  /** The identity is checked for every pass: a member rebuilt at the same address would look clean. */
  private async enter(found: Way, hub: MemberOperations, summary: Summary, memberId?: string): Promise<MemberView> {
    if (this.failure && Date.now() < this.failure.until) throw this.failure.error;
    const way = this.way?.fingerprint === found.fingerprint ? this.way : found;
    const began = Date.now();
    try {
      const reached = await way.api.identity();
      await confirmIdentity(way, reached, hub, summary, memberId);
      if (way !== this.way) this.close();
      [this.way, this.failure] = [way, undefined];
      return new MemberView(way.api, summary.request.target.name, way.usesHubCredentials, reached);
    } catch (error) {
      way.api.close();
      if (way !== this.way || error instanceof Refusal) this.close();
      this.failure = { error, until: Date.now() + Math.max(REMEMBER_FAILURE_MS, 2 * (Date.now() - began)) };
      throw error;
    }
  }
}

function viaProxy(name: string): Refusal {
  const why = `The member kubeconfig goes through the hub's cluster proxy, which the unjoin cuts before it has verified ${name}`;
  return new Refusal('MemberViaProxy', `${why}. Give one that reaches ${name} directly, or none.`);
}

async function confirmIdentity(
  way: Way,
  reached: string,
  hub: MemberOperations,
  summary: Summary,
  memberId?: string,
): Promise<void> {
  const { name } = summary.request.target;
  const credentials = way.usesHubCredentials
    ? `The hub's credentials for ${name} reach`
    : 'The member kubeconfig reaches';
  // Where no trace is due, any cluster would look clean. That is true of the member only if it was never given anything.
  const untouched = !kindOf(summary).followsRemoval && !summary.counts.inventory && !summary.counts['receipt.moved'];
  const showsTraces = async (): Promise<boolean> =>
    (await hub.layout.recognises({ hub: hub.api, member: way.api, name })) ??
    (untouched && reached !== summary.request.hub.id);
  if (await isTheMember(reached, { memberId, byHubCredentials: way.usesHubCredentials, showsTraces })) return;
  const what = memberId
    ? `whose kube-system UID is ${reached}, but ${name}'s is ${memberId}`
    : `that shows no trace of being ${name}`;
  throw new Refusal('WrongMember', `${credentials} a cluster ${what}.`);
}
