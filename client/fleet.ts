import { z } from 'zod';
import { refusalFor } from '../activities/preview/draft.js';
import { selectorsIn } from '../config/known-clusters.js';
import { ADAPTERS } from '../hubs/registry.js';
import type { KubeClient } from '../kube/client.js';
import { listOf } from '../kube/objects.js';
import { matcherOf } from '../model/label-selector.js';
import type { Reference } from '../model/reference.js';
import { Refusal } from '../model/refusal.js';
import { unjoinOptionsSchema } from '../model/request.js';
import { roleOf, ROLES } from '../model/roles.js';
import type { MemberCluster } from '../reconcile/adapter/facts.js';
import type { Hub } from '../reconcile/adapter/hub.js';
import { manifestSchema } from '../reconcile/adapter/manifest.js';
import { isCordoned } from '../reconcile/cluster/claim.js';
import { isDrained, readDrained } from '../reconcile/cluster/drained.js';
import { type HubLease, HubPool, versionOf } from '../reconcile/hub-pool.js';
import { type HubLocation, locateHub, type ReachedHub, reachHub } from './hub-access.js';
import type { ClientFiles } from './protected-by.js';
import { claimOn } from './take-over.js';

const WORKS_PER_PAGE = 50;
/** After this a hub's watch ends, and the next request begins another. */
const WATCHED_FOR_MS = 600_000;
const BY_NAME = new Intl.Collator('en', { numeric: true });
const DEAD_AFTER_MS = unjoinOptionsSchema.shape.deadAfterMs.parse(undefined);
/** Every hub's Work has its manifests where the Work API has them. */
const workSchema = z.object({ workload: z.object({ manifests: listOf(manifestSchema.optional().catch(undefined)) }) });

export interface ClusterStanding {
  name: string;
  uid: string;
  labels: Record<string, string>;
  health: 'ready' | 'down' | 'dead';
  why?: string;
  since?: string;
  cordoned: boolean;
  drained?: { by?: string; since?: string };
  /** The mark, or the config's selector. */
  protectedBy?: string;
  /** The id of the teardown whose claim it has. */
  claimedBy?: string;
}

type PlacedObject = Reference & { replicas?: number; leaving: boolean };

interface Watched {
  version: string;
  lease: HubLease;
  reached: Promise<ReachedHub>;
  timer: NodeJS.Timeout;
}

/** Shows hubs to people who ask every few seconds. A large hub's clusters are megabytes, so they are watched, and not listed. */
export class FleetReader {
  private readonly pool = new HubPool(ADAPTERS);
  private readonly watched = new Map<string, Watched>();

  constructor(private readonly files: ClientFiles) {}

  /** By name. */
  clusters(where: HubLocation): Promise<{ hubId: string; clusters: ClusterStanding[] }> {
    return this.on(where, async ({ id: hubId, source }, hub) => {
      const selectorOf = matcherOf(selectorsIn(source));
      const clusters = (await hub.watchedClusters()).map((cluster) => standingOf(cluster, hub, selectorOf));
      return { hubId, clusters: clusters.sort((a, b) => BY_NAME.compare(a.name, b.name)) };
    });
  }

  /** A page of what the hub places in a cluster, its workloads first. It names objects, and never has their content. */
  placed(
    where: HubLocation,
    cluster: string,
    cursor?: string,
  ): Promise<{ items: PlacedObject[]; next: string | null }> {
    return this.on(where, async (_, hub, api) => {
      const page = await api.page(hub.layout.workKind, { namespace: hub.namespaceOf(cluster) }, WORKS_PER_PAGE, cursor);
      const items = page.items.flatMap(({ metadata, spec }) =>
        (workSchema.safeParse(spec).data?.workload.manifests ?? []).flatMap((manifest) =>
          manifest ? [{ ...manifest.object, replicas: manifest.replicas, leaving: !!metadata.deletionTimestamp }] : [],
        ),
      );
      const rankOf = (object: Reference): number => ROLES.indexOf(roleOf(object));
      return { items: items.sort((a, b) => rankOf(a) - rankOf(b)), next: page.next ?? null };
    });
  }

  close(): void {
    for (const name of this.watched.keys()) this.drop(name);
  }

  private async on<T>(
    where: HubLocation,
    work: (reached: ReachedHub, hub: Hub, api: KubeClient) => Promise<T>,
  ): Promise<T> {
    const { name, source, config } = locateHub(where);
    const version = JSON.stringify([await versionOf(source), config?.protect]);
    if (this.watched.get(name)?.version !== version) this.drop(name);
    const watched = this.watched.get(name) ?? {
      version,
      lease: this.pool.lease(source, version),
      reached: reachHub(this.files, where),
      timer: setTimeout(() => this.drop(name), WATCHED_FOR_MS).unref(),
    };
    this.watched.set(name, watched);
    // Its own, so that a watch which ends meanwhile does not cut this request off.
    const lease = this.pool.lease(source, version);
    try {
      // A watch says nothing when its hub falls silent.
      const [reached, id] = await Promise.all([watched.reached, lease.api.identity()]);
      if (id !== reached.id) throw new Refusal('HubUnreachable', `The hub ${name} has become another cluster.`);
      return await work(reached, await lease.hub(), lease.api);
    } catch (error) {
      if (this.watched.get(name) === watched) this.drop(name);
      throw refusalFor(error);
    } finally {
      lease.release();
    }
  }

  private drop(name: string): void {
    const { lease, timer } = this.watched.get(name) ?? {};
    this.watched.delete(name);
    clearTimeout(timer);
    lease?.release();
  }
}

function standingOf(cluster: MemberCluster, hub: Hub, selectorOf: ReturnType<typeof matcherOf>): ClusterStanding {
  const { name, uid, labels } = cluster.metadata;
  const { why, since, unsure } = hub.orphans.downtimeOf(cluster) ?? {};
  const isDead = since !== undefined && !unsure && Date.parse(since) < Date.now() - DEAD_AFTER_MS;
  const drain = isDrained(cluster) ? (readDrained(cluster) ?? { by: undefined, since: undefined }) : undefined;
  return {
    ...{ name, uid, labels, why, since },
    health: isDead ? 'dead' : cluster.ready && !why ? 'ready' : 'down',
    cordoned: isCordoned(cluster),
    drained: drain && { by: drain.by, since: drain.since },
    protectedBy: hub.layout.marksFor(name).protectionOf(cluster) ?? selectorOf(labels),
    claimedBy: claimOn(cluster)?.teardown,
  };
}
