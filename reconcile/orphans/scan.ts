import type { KubeClient } from '../../kube/client.js';
import type { KubeconfigSource } from '../../kube/kubeconfig.js';
import { NAMESPACE, type PartialObject, referenceTo } from '../../kube/objects.js';
import { teardownId } from '../../model/digest.js';
import { deletionMarkOf } from '../../model/protection.js';
import { kept, type Orphan } from '../../model/sweep-orphans.js';
import type { Downtime, Fleet, MemberCluster } from '../adapter/facts.js';
import type { HubLayout } from '../adapter/links.js';
import { CLAIM, readClaim } from '../cluster/claim.js';
import { isDrained } from '../cluster/drained.js';
import { findRemains } from '../cluster/target.js';
import type { OwnServer } from './own-server.js';
import type { Reads, Source } from './reads.js';
import { found, type Verdict } from './rules.js';

export type Target = NonNullable<Orphan['target']>;

/** All that stays the same from one pass over a hub to the next. */
export interface SweepContext {
  hubId: string;
  hub: Fleet & { layout: HubLayout; orphans: OrphanRules };
  api: KubeClient;
  server: OwnServer;
  /** The user's kubeconfig for a member, if there is one. */
  kubeconfigOf(cluster: MemberCluster): Promise<KubeconfigSource | undefined>;
  /** The config's selectors for what is taken only by name. */
  protect?: string[];
  limits: { minAgeMs: number; deadAfterMs: number; stuckAfterMs: number };
  signal?: AbortSignal;
}

/** Who may still act on the marks that an unjoin made for a cluster. */
export type Holder = { is: 'active' } | { is: 'foreign'; who: string } | { is: 'lost'; target: Target };

/** One pass over the hub. Everything is read when first asked for, and so after the object that raised the question. */
export class OrphanScan {
  readonly now = Date.now();
  private readonly answers = new Map<unknown, Promise<unknown>>();

  constructor(
    readonly context: SweepContext,
    readonly reads: Reads,
  ) {}

  once<T>(question: string, ask: () => Promise<T>): Promise<T> {
    if (!this.answers.has(question)) this.answers.set(question, ask());
    return this.answers.get(question) as Promise<T>;
  }

  clusters(): Promise<Map<string, MemberCluster>> {
    return this.once('clusters', async () => {
      return new Map((await this.context.hub.clusters()).map((cluster) => [cluster.metadata.name, cluster]));
    });
  }

  async cluster(name: string): Promise<MemberCluster | undefined> {
    return (await this.clusters()).get(name);
  }

  /** A time that cannot be read counts as recent. With no minimum, a clock that is ahead of ours makes no difference. */
  isOlder(time: string | null | undefined, ms = this.context.limits.minAgeMs): boolean {
    return ms === 0 || this.now - Date.parse(time ?? '') >= ms;
  }

  /** Old enough, and not in a deletion that may still end by itself. */
  isSettled({ metadata: { creationTimestamp, deletionTimestamp } }: PartialObject): boolean {
    const { minAgeMs, stuckAfterMs } = this.context.limits;
    const stuck = (since: string): boolean => this.isOlder(since, Math.max(minAgeMs, stuckAfterMs));
    return this.isOlder(creationTimestamp) && (!deletionTimestamp || stuck(deletionTimestamp));
  }

  /** Whoever is removing a cluster decides what becomes of its objects. */
  isLeaving({ metadata }: MemberCluster): boolean {
    return metadata.deletionTimestamp !== undefined || CLAIM in metadata.annotations;
  }

  /** What an unjoin would take as its target, for a namespace that outlived its cluster. */
  remainsOf(name: string): Promise<Target | undefined> {
    const { api, hub } = this.context;
    return this.once(`remains ${name}`, async () => findRemains(api, hub, name, await this.cluster(name)));
  }

  /**
   * For an orphan that has to do with a cluster that is gone. While that cluster has Works, only an unjoin of its remains
   * can end them. Undefined while its namespace may yet go, or get a cluster, by itself.
   */
  async withRemains(name: string, verdict: Verdict): Promise<Verdict[]> {
    const { hub } = this.context;
    const namespace = await this.reads.get({ kind: NAMESPACE }, { name: hub.namespaceOf(name) });
    if (namespace && !this.isSettled(namespace)) return [];
    const target = namespace && (await hub.orphans.hasWorks(name, this)) ? await this.remainsOf(name) : undefined;
    if (!namespace || !target || !('orphan' in verdict) || verdict.orphan.action === 'none') return [verdict];
    // The unjoin would delete the namespace, whichever orphan led to it.
    const protection = deletionMarkOf(namespace.metadata) ?? hub.layout.marksFor(name).protectionOf(namespace);
    if (protection)
      return [
        { orphan: kept(verdict.orphan, `the Namespace ${namespace.metadata.name} is protected by ${protection}`) },
      ];
    return [{ orphan: { ...verdict.orphan, action: 'unjoin', target } }];
  }

  holderOf(name: string): Promise<Holder> {
    return this.once(`holder ${name}`, async (): Promise<Holder> => {
      const { hub, hubId, server } = this.context;
      const cluster = await this.cluster(name);
      const target = cluster
        ? { ...referenceTo(cluster), uid: cluster.metadata.uid }
        : ((await this.remainsOf(name)) ?? { ...hub.clusterKind, name, uid: `gone-${name}` });
      const text = cluster?.metadata.annotations[CLAIM];
      const claim = readClaim(text);
      // The marks of a finished drain are meant to stay.
      if (text === undefined && isDrained(cluster)) return { is: 'active' };
      if (claim && !this.isOlder(claim.since)) return { is: 'active' };
      if (text !== undefined && claim?.server !== (await server.id()))
        return { is: 'foreign', who: claim ? `${claim.teardown}, which ${claim.by} started` : 'an unreadable claim' };
      const ids = new Set([teardownId('unjoin', hubId, target), ...(claim ? [claim.teardown] : [])]);
      for (const id of ids) if (await server.isOpen(id)) return { is: 'active' };
      return { is: 'lost', target };
    });
  }

  /** For something that an unjoin of that cluster has put on the object. */
  async judgeMark(object: PartialObject, cluster: string, mark: string): Promise<Verdict[]> {
    const holder = await this.holderOf(cluster);
    if (holder.is === 'active' || !this.isOlder(object.metadata.creationTimestamp)) return [];
    if (holder.is === 'foreign') {
      // The cluster's own line says it all.
      if (object.metadata.uid !== (await this.cluster(cluster))?.metadata.uid) return [];
      const { orphan } = found(object, { reason: 'ForeignMark', message: `${mark}, of ${holder.who}`, action: 'none' });
      return [{ orphan: kept(orphan, 'it belongs to another state folder or Temporal server') }];
    }
    // Releasing a cluster that is being deleted would let it vanish with the member unchecked.
    const action = (await this.cluster(cluster))?.metadata.deletionTimestamp ? 'unjoin' : 'roll-back';
    const message = `${mark}, with no teardown of ${cluster} behind it`;
    return [found(object, { reason: 'StaleMark', message, action, target: holder.target })];
  }
}

/** Says what is wrong with an object. The same rule finds an orphan and checks it again, on different reads. */
export interface Rule<T extends PartialObject = PartialObject> {
  source: Source<T>;
  judge(object: T, scan: OrphanScan): Promise<Verdict[]>;
}

export interface MemberRule {
  /** The kinds to read in a member, or else the label that the hub's objects have there. */
  source: Source | { labelSelector: string };
  judge(object: PartialObject, member: Member, scan: OrphanScan): Promise<Verdict[]>;
}

export interface Member {
  cluster: MemberCluster;
  api: KubeClient;
}

/** What a hub's adapter knows about its orphans. */
export interface OrphanRules {
  onHub: Rule[];
  inMember: MemberRule;
  /** The member whose Works a namespace on the hub is for. */
  clusterOf(namespace: PartialObject, scan: OrphanScan): Promise<string | undefined>;
  hasWorks(cluster: string, scan: OrphanScan): Promise<boolean>;
  downtimeOf(cluster: MemberCluster): Downtime | undefined;
}
