import type { Ledger } from '../../model/ledger.js';
import { messageOf } from '../../model/refusal.js';
import { configuredMember } from '../configured.js';
import { lineageOf } from '../hubs/detect.js';
import type { KnownMember, Lineage, MemberCredentials } from '../hubs/lineage.js';
import type { KubeClient } from '../kube/client.js';
import { connect } from '../kube/connect.js';
import type { KubeconfigSource } from '../kube/kubeconfig.js';
import { ClusterReader } from '../kube/reader.js';
import type { Vantage } from '../survey/vantage.js';

/** Whether a member can be looked into. */
export type Sight =
  | { reader: ClusterReader; byRequest: boolean }
  | {
      reader?: undefined;
      why: string;
      /** Its agent is alive and does the hub's work, so a Work that ends says that its objects have. */
      attests: boolean;
    };

/** Spares every look the wait for a member that has just failed to answer. */
const REMEMBER_FAILURE_MS = 3000;

/** Finds the ways into members: the request's kubeconfig, the config's, or the hub's credentials. */
export class MemberWays {
  private readonly open = new Map<string, KubeClient>();
  private readonly proven = new Map<string, KubeClient>();
  private readonly failures = new Map<string, { why: string; until: number }>();

  constructor(private readonly session: Vantage) {}

  /** The identity is checked for every look: a member rebuilt at the same address would look clean. */
  async sight(lineage: Lineage, name: string, member: KnownMember | undefined, ledger?: Ledger): Promise<Sight> {
    const seenAs = ledger?.find('members', { name, id: '' })?.id;
    const expected = seenAs ?? member?.memberId;
    let why = member ? 'the hub holds no credentials for it' : 'the hub has no such cluster';
    for await (const { byRequest, ...way } of this.waysInto(name, member)) {
      const failure = this.failures.get(way.fingerprint);
      try {
        if (failure && Date.now() < failure.until) throw new Error(failure.why);
        const api = this.open.get(way.fingerprint) ?? way.api;
        this.open.set(way.fingerprint, api);
        const id = await api.identity();
        if (expected ? id === expected : way.isHubs || (await lineage.recognises(api, name))) {
          const reader = await ClusterReader.open(api);
          ledger?.put('members', { name, id });
          this.proven.set(name, api);
          return { reader, byRequest };
        }
        // The one kubeconfig of a request may well be another member's.
        if (!byRequest) why = 'the credentials for it reach a cluster that is not that member';
      } catch (error) {
        why = messageOf(error).slice(0, 500);
        if (!failure || Date.now() >= failure.until)
          this.failures.set(way.fingerprint, { why, until: Date.now() + REMEMBER_FAILURE_MS });
      }
    }
    this.proven.delete(name);
    const isAlive = member?.ready === true && !member.metadata.deletionTimestamp;
    const attests = isAlive && member.hasAgent && !seenAs;
    return { why: member && !isAlive ? `the hub does not see it ready, and ${why}` : why, attests };
  }

  /** For a write, which may come to a worker that has made no look. */
  async client(hub: KubeClient, name: string): Promise<KubeClient> {
    if (!this.proven.has(name)) {
      const reader = await ClusterReader.open(hub);
      const lineage = lineageOf(reader);
      const member = (await lineage?.members(reader))?.find(({ metadata }) => metadata.name === name);
      if (lineage) await this.sight(lineage, name, member);
    }
    const api = this.proven.get(name);
    if (!api) throw new Error(`There is no way into ${name}`);
    return api;
  }

  close(): void {
    for (const api of this.open.values()) api.close();
    this.open.clear();
    this.proven.clear();
  }

  private async *waysInto(
    name: string,
    member?: KnownMember,
  ): AsyncGenerator<MemberCredentials & { byRequest: boolean; isHubs?: boolean }> {
    const { summary, surroundings } = this.session;
    const through = (source: KubeconfigSource): MemberCredentials => ({
      api: connect(source),
      fingerprint: JSON.stringify(source),
    });
    const { memberKubeconfig, target } = summary.request;
    const given = memberKubeconfig ? await surroundings.kubeconfigs.find('members', target.uid) : undefined;
    if (given) yield { ...through(given), byRequest: true };
    const configured = configuredMember(await this.session.source(), name);
    if (configured) yield { ...through(configured), byRequest: false };
    const held = await member?.connect();
    if (held) yield { ...held, byRequest: false, isHubs: true };
  }
}
