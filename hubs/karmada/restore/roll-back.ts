import { TIMINGS } from '../../../model/timings.js';
import type { MemberPass } from '../../../reconcile/adapter/contract.js';
import { includes } from '../api/binding.js';
import { whyUnscheduled } from '../api/placement.js';
import { type Copy, type HubSnapshot, isDependency } from '../api/snapshot.js';
import { KEPT_FOR } from '../api/work.js';
import { settleReleases } from '../eviction/fate.js';
import type { Hold } from '../eviction/hold.js';
import { dropHold, letGo } from '../eviction/release.js';
import { hasBeenScheduled, schedulerRefusal } from '../eviction/scheduling.js';
import { sightCopies } from '../eviction/sight.js';
import { undoStop } from '../eviction/stop.js';
import { PRESERVED_BY, removeWork } from '../membership/remove-work.js';
import { settleOrphans } from '../membership/works.js';
import { putBack } from './put-back.js';

/** Puts back every copy that is still held and can be, and removes every hold. */
export async function rollBack(pass: MemberPass, snapshot: HubSnapshot): Promise<boolean> {
  settleReleases(pass, snapshot);
  settleOrphans(pass, snapshot);
  const held = snapshot.copies.filter(({ hold, stopping }) => hold ?? stopping);
  if (held.length === 0) return unflagWorks(pass, snapshot);
  await putAllBack(pass, snapshot, held);
  return false;
}

/** Takes each of these one step toward having no hold. */
export async function putAllBack(pass: MemberPass, snapshot: HubSnapshot, held: Copy[]): Promise<void> {
  // Whether a Work still exists decides whether its copy can be put back.
  if (held.length === 0 || !pass.isFresh()) return;
  const cluster = snapshot.cluster(snapshot.name);
  const standing = cluster?.metadata.uid === pass.target.uid && !cluster?.metadata.deletionTimestamp;
  await sightCopies(
    pass,
    snapshot,
    held.filter((copy) => !isDependency(copy)),
  );

  for (const copy of held) {
    const { hold, work } = copy;
    if (copy.stopping || hold?.stopped) await undoStop(pass, snapshot, copy);
    else if (!hold || !standing || !work || copy.scheduled) dropHold(pass, snapshot, copy);
    else if (work.metadata.deletionTimestamp && (!work.preserves || !cluster?.ready)) dropHold(pass, snapshot, copy);
    else if (work.metadata.deletionTimestamp) await removeWork(pass, snapshot, work);
    else if (isDependency(copy)) await rollBackDependency(pass, snapshot, copy);
    else if (isSchedulerDone(pass, copy, hold)) await putBack(pass, snapshot, copy, hold);
    else {
      const message = 'the scheduler has yet to answer its eviction';
      pass.wait({ object: copy.template, reason: 'NotScheduled', message, remedy: "Check Karmada's scheduler." });
    }
  }
}

/** The scheduler writes without a precondition. A result still on its way would undo the restore, with no hold left. */
function isSchedulerDone({ now }: MemberPass, { binding }: Copy, hold: Hold): boolean {
  const answered = hasBeenScheduled(binding) || schedulerRefusal(binding) !== undefined;
  return answered || whyUnscheduled(binding) !== undefined || now - Date.parse(hold.since) >= TIMINGS.blockerAfterMs;
}

/** Its hold goes last, once Karmada has noticed which of the workloads that need it are back. */
async function rollBackDependency(pass: MemberPass, snapshot: HubSnapshot, copy: Copy): Promise<void> {
  const unsettled = copy.binding.spec.requiredBy.some((parent) => {
    const binding = snapshot.binding(parent);
    const held = snapshot.copies.some((other) => other.binding === binding && other.hold);
    return (
      held || (binding && includes(binding.spec.clusters, snapshot.name) && !includes(parent.clusters, snapshot.name))
    );
  });
  if (unsettled) {
    const message = 'its old copy is kept until the workloads that need it are back';
    pass.wait({
      object: copy.template,
      reason: 'StillRequired',
      message,
      remedy: "Check Karmada's controller manager.",
    });
  } else if (copy.required) dropHold(pass, snapshot, copy);
  else await letGo(pass, snapshot, copy);
}

function unflagWorks(pass: MemberPass, snapshot: HubSnapshot): boolean {
  const flagged = snapshot.works.filter(
    ({ metadata: { annotations, deletionTimestamp } }) =>
      (PRESERVED_BY in annotations || KEPT_FOR in annotations) && !deletionTimestamp,
  );
  for (const work of flagged) {
    const preserveResourcesOnDeletion = snapshot.bindingOf(work)?.spec.preserveResourcesOnDeletion ?? false;
    pass.patch(work, {
      metadata: { annotations: { [PRESERVED_BY]: null, [KEPT_FOR]: null } },
      ...(PRESERVED_BY in work.metadata.annotations && { spec: { preserveResourcesOnDeletion } }),
    });
  }
  return flagged.length === 0;
}
