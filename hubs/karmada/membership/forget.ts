import { referenceTo } from '../../../kube/objects.js';
import type { MemberPass } from '../../../reconcile/adapter/contract.js';
import type { Downtime } from '../../../reconcile/adapter/facts.js';
import { findOwnNamespace, findNamesake, findTarget } from '../../../reconcile/cluster/target.js';
import { awaitGone, forceFinalizers } from '../../../reconcile/stuck.js';
import type { Cluster } from '../api/cluster.js';
import { CLUSTER_FINALIZER, WORK_FINALIZER } from '../api/names.js';
import type { HubSnapshot } from '../api/snapshot.js';
import type { Work } from '../api/work.js';
import { settleReleases } from '../eviction/fate.js';
import { evictionPatch } from '../eviction/hold.js';
import { mustFreeze } from '../eviction/old-copy.js';
import { dropHold } from '../eviction/release.js';
import { followStop } from '../eviction/stop.js';
import { awaitWork, disarm, removeWork } from './remove-work.js';

/** How long Karmada's own way of forcing gets. It looks at a deleted Cluster every 10 s. */
const HUB_FORCES_WITHIN_MS = 15_000;

/** The Cluster, for as long as Karmada still works on it. */
async function findTended(pass: MemberPass, snapshot: HubSnapshot): Promise<Cluster | undefined> {
  const { deletionTimestamp, finalizers = [] } = (await findTarget(pass))?.metadata ?? { deletionTimestamp: 'gone' };
  return !deletionTimestamp || finalizers.includes(CLUSTER_FINALIZER) ? snapshot.cluster(snapshot.name) : undefined;
}

export async function downtime(pass: MemberPass, snapshot: HubSnapshot): Promise<Downtime | undefined> {
  const cluster = await findTended(pass, snapshot);
  if (snapshot.works.length === 0 && (!cluster || cluster.metadata.deletionTimestamp)) return undefined;
  if (!cluster) {
    const since = (await findOwnNamespace(pass))?.metadata.deletionTimestamp;
    return { why: 'its Cluster is gone, so nothing finishes its Works', since, stuck: true };
  }
  if (cluster.ready) return undefined;
  const { status = 'Unknown', reason = 'never reported', lastTransitionTime } = cluster.readiness ?? {};
  return {
    why: `the hub says Ready=${status} (${reason})`,
    since: lastTransitionTime ?? cluster.metadata.creationTimestamp ?? undefined,
  };
}

/** The scheduler skips a Cluster that is being deleted, so the holds that kept it away can go. */
export async function forget(pass: MemberPass, snapshot: HubSnapshot): Promise<boolean> {
  const cluster = await findTended(pass, snapshot);
  const namespace = await findOwnNamespace(pass);
  if (namespace) {
    if (!cluster && !namespace.metadata.deletionTimestamp && pass.isFresh()) pass.delete(namespace);
    for (const work of snapshot.works) {
      // A flagged Work can hang for good in a member that has come back.
      if (!pass.health.down && work.preserves && work.metadata.deletionTimestamp)
        await removeWork(pass, snapshot, work);
      else if (!pass.health.down || !pass.health.abandoned) awaitWork(pass, snapshot, work);
      else if (!disarm(pass, snapshot, work)) force(pass, work, cluster);
    }
    if (snapshot.works.length === 0) awaitGone(pass, namespace);
    return false;
  }
  // Whatever names a new cluster of that name is not ours.
  if (await findNamesake(pass)) return true;

  settleReleases(pass, snapshot);
  for (const copy of snapshot.copies) {
    const { binding, scheduled, hold } = copy;
    // The scheduler moves bindings off a Cluster that is being deleted, but not off one that is gone.
    if (copy.stopping) await followStop(pass, snapshot, copy);
    else if (scheduled)
      pass.patch(
        binding,
        evictionPatch(binding, [snapshot.name], pass.summary.id, { freeze: mustFreeze(copy, snapshot) }),
      );
    else if (hold) dropHold(pass, snapshot, copy);
    else {
      const remedy = `Check Karmada's controller manager, or remove ${snapshot.name} from the binding.`;
      pass.wait({
        object: referenceTo(binding),
        reason: 'StillBound',
        message: `it still names ${snapshot.name}`,
        remedy,
      });
    }
  }
  return snapshot.copies.length === 0;
}

/** Karmada drops its own finalizer once a Cluster that is not ready is deleted. Only what that leaves is edited. */
function force(pass: MemberPass, work: Work, cluster?: Cluster): void {
  const { deletionTimestamp, finalizers } = work.metadata;
  const began = cluster?.metadata.deletionTimestamp ?? '';
  const waited = pass.now - Math.max(Date.parse(deletionTimestamp ?? ''), Date.parse(began));
  const leftToHub = cluster && finalizers.includes(WORK_FINALIZER) && !work.preserves && waited < HUB_FORCES_WITHIN_MS;
  if (deletionTimestamp && !leftToHub) return forceFinalizers(pass, work);
  // A Work that failed before is retried up to 1,000 s later, but at once if its spec changes.
  if (deletionTimestamp && deletionTimestamp <= began && !work.suspended)
    pass.patch(work, { spec: { suspendDispatching: true } });
  pass.wait({
    object: referenceTo(work),
    reason: 'WorkNotFinalized',
    message: 'Karmada has yet to release it',
    remedy: "Check Karmada's controller manager.",
    imminent: true,
  });
}
