import { referenceTo } from '../../../kube/objects.js';
import type { MemberPass } from '../../../reconcile/adapter/contract.js';
import type { Downtime } from '../../../reconcile/adapter/facts.js';
import { findOwnNamespace, findNamesake, findTarget, isIntact } from '../../../reconcile/cluster/target.js';
import { awaitGone, forceFinalizers } from '../../../reconcile/stuck.js';
import { hasLeft, type Heartbeats } from '../api/cluster.js';
import { CLUSTER_FINALIZER } from '../api/names.js';
import type { HubSnapshot } from '../api/snapshot.js';
import { removeEvictions } from '../eviction/evictions.js';
import { settleReleases } from '../eviction/releases.js';
import { isInterrupted, undoStops } from '../eviction/stop.js';
import { endSurges, undoEdits } from '../restore/restore.js';

export async function downtime(
  pass: MemberPass,
  snapshot: HubSnapshot,
  heartbeats: Heartbeats,
): Promise<Downtime | undefined> {
  const cluster = await findTarget(pass);
  if (isIntact(cluster)) return snapshot.cluster(snapshot.name)?.downtime;

  const { works, internal } = snapshot.contents;
  const namespace = await findOwnNamespace(pass);
  const since = namespace?.metadata.deletionTimestamp;
  if (!namespace) return undefined;
  // The hub's own cleanup never reaches a namespace that is already Terminating.
  if (since ?? !cluster?.metadata.finalizers.includes(CLUSTER_FINALIZER)) {
    const held = works.some(({ metadata }) => metadata.finalizers.length > 0);
    return held
      ? { why: `nothing is left to release the Works in ${namespace.metadata.name}`, since, stuck: true }
      : undefined;
  }
  // An agent stops its heartbeats once it has been told to leave, and then has to say that it left.
  return !internal || hasLeft(internal) ? undefined : heartbeats.downtimeOf(internal, pass.now);
}

/** Follows the hub's leave to its end, and puts back what unmoor edited. */
export async function forget(pass: MemberPass, snapshot: HubSnapshot): Promise<boolean> {
  const [cluster, namespace] = [await findTarget(pass), await findOwnNamespace(pass)];
  const { works, internal } = snapshot.contents;
  if (!(await undoStops(pass, snapshot))) return false;
  if (namespace) {
    const forcing = pass.health.down && pass.health.abandoned;
    if (namespace.metadata.deletionTimestamp) {
      for (const work of forcing ? works : []) forceFinalizers(pass, work);
    } else if (!cluster?.metadata.finalizers.includes(CLUSTER_FINALIZER)) {
      if (pass.isFresh()) pass.delete(namespace);
    } else if (forcing && internal) {
      // The hub's own way: with this gone, it releases every Work and deletes the namespace at once.
      pass.delete(internal);
    }
    awaitGone(pass, namespace, { remedy: "Check KubeFleet's hub agent, and the namespace's conditions." });
    return false;
  }
  // Whatever names a new cluster of that name is not ours.
  if (await findNamesake(pass)) return true;

  // The scheduler lets go of a cluster only once it is gone, and may leave its bindings behind.
  settleReleases(pass, snapshot);
  // While a count is raised, it would answer a deleted binding with one more copy.
  if (!(await endSurges(pass, snapshot))) return false;
  for (const { binding } of snapshot.moves) {
    if (!binding.metadata.deletionTimestamp) pass.delete(binding);
    else
      pass.wait({
        object: referenceTo(binding),
        reason: 'StillBound',
        message: `it still names ${snapshot.name}`,
        remedy: "Check KubeFleet's hub agent.",
      });
  }
  return snapshot.moves.length === 0 && removeEvictions(pass, snapshot, []) && undoEdits(pass, snapshot);
}

export async function rollBack(pass: MemberPass, snapshot: HubSnapshot): Promise<boolean> {
  // An eviction that is still pending could be carried out at any moment, so those go first.
  if (!removeEvictions(pass, snapshot, [])) return false;
  const awaitsRestart = pass.holdsReturns && snapshot.moves.some(isInterrupted);
  if (awaitsRestart || !(await undoStops(pass, snapshot))) return false;
  const done = await undoEdits(pass, snapshot);
  settleReleases(pass, snapshot, { final: done });
  return done;
}
