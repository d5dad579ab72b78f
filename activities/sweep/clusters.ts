import { NAMESPACE } from '../../kube/objects.js';
import { kept } from '../../model/sweep-orphans.js';
import type { MemberCluster } from '../../reconcile/adapter/facts.js';
import { CLAIM, CORDON_KEY, CREDENTIALS_FINALIZER, isCordoned } from '../../reconcile/cluster/claim.js';
import { isDrained } from '../../reconcile/cluster/drained.js';
import { found, spared, type Verdict } from '../../reconcile/orphans/rules.js';
import type { OrphanScan, Rule } from '../../reconcile/orphans/scan.js';

export async function judgeCluster(cluster: MemberCluster, scan: OrphanScan): Promise<Verdict[]> {
  const { annotations, finalizers } = cluster.metadata;
  const marks = [
    CLAIM in annotations && `the annotation ${CLAIM}`,
    isCordoned(cluster) && `the taint ${CORDON_KEY}`,
    finalizers.includes(CREDENTIALS_FINALIZER) && `the finalizer ${CREDENTIALS_FINALIZER}`,
  ].filter(Boolean);
  const marked = marks.length > 0 ? await scan.judgeMark(cluster, cluster.metadata.name, marks.join(' and ')) : [];
  return [...marked, ...(await judgeDeath(cluster, scan))];
}

/** For how long the hub has surely been unable to reach it. */
export function deadSince(cluster: MemberCluster, scan: OrphanScan, forMs: number): string | undefined {
  const { since, unsure } = scan.context.hub.orphans.downtimeOf(cluster) ?? {};
  return since && !unsure && scan.isOlder(since, forMs) ? since : undefined;
}

async function judgeDeath(cluster: MemberCluster, scan: OrphanScan): Promise<Verdict[]> {
  const { hub, limits } = scan.context;
  const since = deadSince(cluster, scan, limits.deadAfterMs);
  if (!since || !scan.isSettled(cluster)) return [];
  const holder = CLAIM in cluster.metadata.annotations ? await scan.holderOf(cluster.metadata.name) : undefined;
  if (holder?.is === 'active') return [];

  const message = `dead since ${since}: ${hub.orphans.downtimeOf(cluster)?.why}`;
  const { orphan } = found(cluster, { reason: 'ClusterDead', message, action: 'unjoin' });
  const protection = hub.layout.marksFor(cluster.metadata.name).protectionOf(cluster);
  if (isDrained(cluster)) return [{ orphan: kept(orphan, 'it was drained, so it may be down on purpose') }];
  if (holder?.is === 'foreign') return [{ orphan: kept(orphan, `it is claimed by ${holder.who}`) }];
  return [{ orphan: protection ? kept(orphan, `it is protected by ${protection}`) : orphan }];
}

export const memberNamespaces: Rule = {
  source: { kind: NAMESPACE },
  async judge(namespace, scan) {
    const { layout, orphans } = scan.context.hub;
    const name = await orphans.clusterOf(namespace, scan);
    if (!name || !scan.isSettled(namespace)) return [];
    // Only a namespace that is being deleted can be an earlier cluster's: a new cluster adopts any other.
    if ((await scan.cluster(name)) && !(namespace.metadata.deletionTimestamp && (await scan.remainsOf(name))))
      return [];
    const protection = layout.marksFor(name).protectionOf(namespace);
    if (protection) return spared(namespace, `it is protected by ${protection}`);
    const message = `its cluster ${name} is gone`;
    return scan.withRemains(name, found(namespace, { reason: 'NamespaceWithoutCluster', message, action: 'delete' }));
  },
};
