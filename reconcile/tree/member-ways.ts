import { configuredMember } from '../../config/configured-clusters.js';
import type { KubeconfigLookup } from '../../config/known-clusters.js';
import type { KubeClient } from '../../kube/client.js';
import { connect } from '../../kube/connect.js';
import { isAccessError } from '../../kube/errors.js';
import type { Credentials, KubeconfigSource } from '../../kube/kubeconfig.js';
import { ClusterReader } from '../../kube/reader.js';
import type { Ledger } from '../../model/ledger.js';
import { messageOf } from '../../model/refusal.js';
import type { MemberCluster, MemberCredentials } from '../adapter/facts.js';
import type { HubLayout } from '../adapter/links.js';
import { isTheMember } from '../member/identity.js';

/** Whether a member can be looked into. */
export type Sight =
  | { reader: ClusterReader; byRequest: boolean }
  | {
      reader?: undefined;
      why: string;
      /** Its agent is alive and does the hub's work, so a Work that ends says that its objects have. */
      attests: boolean;
    };

/** Whoever asks: a teardown's session, or a command that has none. */
interface Requester {
  summary: { request: { memberKubeconfig: boolean; target: { uid: string } } };
  deps: { kubeconfigs: KubeconfigLookup };
  source(): Promise<KubeconfigSource>;
}

type Way = MemberCredentials & { byRequest: boolean; source?: KubeconfigSource };

/** Spares every pass the wait for a member that has just failed to answer. */
const REMEMBER_FAILURE_MS = 3000;

/** Finds the ways into members: the request's kubeconfig, the config's, or the hub's credentials. */
export class MemberWays {
  private readonly open = new Map<string, KubeClient>();
  private readonly proven = new Map<string, Way>();
  private readonly failures = new Map<string, { why: string; until: number }>();

  constructor(private readonly session: Requester) {}

  /** The identity is checked for every pass: a member rebuilt at the same address would look clean. */
  async sight(
    hub: KubeClient,
    layout: HubLayout,
    name: string,
    member: MemberCluster | undefined,
    ledger?: Ledger,
  ): Promise<Sight> {
    const seenAs = ledger?.find('members', { name, id: '' })?.id;
    const memberId = seenAs ?? member?.memberId;
    let why = member ? 'the hub has no credentials for it' : 'the hub has no such cluster';
    for await (const { byRequest, ...way } of this.waysInto(hub, name, member)) {
      const failure = this.failures.get(way.fingerprint);
      try {
        if (failure && Date.now() < failure.until) throw new Error(failure.why);
        const api = this.open.get(way.fingerprint) ?? way.api;
        this.open.set(way.fingerprint, api);
        const id = await api.identity();
        // For a member with no agent, the hub's own credentials come next, and are the surer way.
        const showsTraces = async (): Promise<boolean | undefined> =>
          member?.hasAgent !== false && layout.recognises({ hub, member: api, name, scope: 'tree' });
        if (await isTheMember(id, { memberId, byHubCredentials: !way.source, showsTraces })) {
          const reader = await ClusterReader.open(api);
          ledger?.put('members', { name, id });
          this.proven.set(name, { ...way, api, byRequest });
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

  /** The kubeconfig, or the hub's credentials, by which the last pass got in. */
  wayInto(name: string): KubeconfigSource | Credentials | undefined {
    const way = this.proven.get(name);
    return way?.source ?? way?.credentials;
  }

  /**
   * For a pass that concludes nothing from absence. A member whose id the hub does not record is known by what the hub
   * has placed there, and so not at all once that has gone. Its kubeconfig is then taken at the user's word.
   */
  async takeOnTrust(
    hub: KubeClient,
    layout: HubLayout,
    unseen: MemberCluster[],
    ledger: Ledger,
  ): Promise<Map<string, ClusterReader>> {
    const nameless = unseen.flatMap(({ memberId, metadata }) => (memberId ? [] : [metadata.name]));
    const hubSource = await this.session.source();
    const sources = new Map(nameless.map((name) => [name, configuredMember(hubSource, name)]));
    const given = [...this.proven.values()].some(({ byRequest }) => byRequest) ? undefined : await this.given();
    if (given?.context && nameless.length > 0 && !this.proven.has(given.context)) sources.set(given.context, given);

    const readers = new Map<string, ClusterReader>();
    for (const [name, source] of sources) {
      const api = source && connect(source);
      const id = await api
        ?.identity()
        .catch((error: unknown) => {
          if (!isAccessError(error)) throw error;
        })
        .finally(() => api.close());
      if (!id) continue;
      ledger.put('members', { name, id });
      const { reader } = await this.sight(hub, layout, name, undefined, ledger);
      if (reader) readers.set(name, reader);
    }
    return readers;
  }

  /** For a write, which may come to a worker that has made no pass. */
  async client(
    hub: KubeClient,
    name: string,
    layoutOf: (hub: ClusterReader) => HubLayout | undefined,
  ): Promise<KubeClient> {
    if (!this.proven.has(name)) {
      const reader = await ClusterReader.open(hub);
      const layout = layoutOf(reader);
      const member = (await layout?.members(reader))?.find(({ metadata }) => metadata.name === name);
      if (layout) await this.sight(hub, layout, name, member);
    }
    const api = this.proven.get(name)?.api;
    if (!api) throw new Error(`There is no way into ${name}`);
    return api;
  }

  close(): void {
    for (const api of this.open.values()) api.close();
    this.open.clear();
    this.proven.clear();
  }

  private async given(): Promise<KubeconfigSource | undefined> {
    const { summary, deps } = this.session;
    const { memberKubeconfig, target } = summary.request;
    return memberKubeconfig ? deps.kubeconfigs.find('members', target.uid) : undefined;
  }

  private async *waysInto(hub: KubeClient, name: string, member?: MemberCluster): AsyncGenerator<Way> {
    const through = (source: KubeconfigSource, byRequest: boolean): Way => ({
      api: connect(source),
      fingerprint: JSON.stringify(source),
      source,
      byRequest,
    });
    const given = await this.given();
    if (given) yield through(given, true);
    const configured = configuredMember(await this.session.source(), name);
    if (configured) yield through(configured, false);
    const held = await member?.connect?.(hub);
    if (held) yield { ...held, byRequest: false };
  }
}
