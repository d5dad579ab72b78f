import { z } from 'zod';
import { selectorsIn } from '../config/known-clusters.js';
import { listOf } from '../kube/objects.js';
import { matcherOf } from '../model/label-selector.js';
import type { Reference } from '../model/reference.js';
import { unjoinOptionsSchema } from '../model/request.js';
import { roleOf, ROLES } from '../model/roles.js';
import { manifestSchema } from '../reconcile/adapter/manifest.js';
import { isCordoned } from '../reconcile/cluster/claim.js';
import { isDrained, readDrained } from '../reconcile/cluster/drained.js';
import { type HubLocation, withHub } from './hub-access.js';
import type { ClientFiles } from './protected-by.js';
import { claimOn } from './take-over.js';

const WORKS_PER_PAGE = 50;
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

/** A hub's clusters as they stand, by name. */
export function readFleet(
  files: ClientFiles,
  where: HubLocation,
): Promise<{ hubId: string; clusters: ClusterStanding[] }> {
  return withHub(files, where, async ({ id: hubId, source }, hub) => {
    const selectorOf = matcherOf(selectorsIn(source));
    const clusters = (await hub.clusters()).map((cluster): ClusterStanding => {
      const { name, uid, labels } = cluster.metadata;
      const { why, since, unsure } = hub.orphans.downtimeOf(cluster) ?? {};
      const isDead = since !== undefined && !unsure && Date.parse(since) < Date.now() - DEAD_AFTER_MS;
      const drain = readDrained(cluster);
      return {
        ...{ name, uid, labels, why, since },
        health: isDead ? 'dead' : cluster.ready && !why ? 'ready' : 'down',
        cordoned: isCordoned(cluster),
        drained: isDrained(cluster) ? { by: drain?.by, since: drain?.since } : undefined,
        protectedBy: hub.layout.marksFor(name).protectionOf(cluster) ?? selectorOf(labels),
        claimedBy: claimOn(cluster)?.teardown,
      };
    });
    return { hubId, clusters };
  });
}

/** A page of what the hub places in a cluster, its workloads first. It names objects, and never has their content. */
export function readPlaced(
  files: ClientFiles,
  where: HubLocation,
  cluster: string,
  cursor?: string,
): Promise<{ items: (Reference & { replicas?: number; leaving: boolean })[]; next: string | null }> {
  return withHub(files, where, async (_, hub, api) => {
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
