import { conditionOf } from '../../../kube/objects.js';
// What the scheduler has done about an eviction, or will not do.
import type { Cause } from '../../../model/evidence/facts.js';
import { isReplicated } from '../../../model/evidence/status.js';
import { TIMINGS } from '../../../model/timings.js';
import { type Binding, isDivided, targetsOf } from '../api/binding.js';
import { isPinned, whyUnscheduled } from '../api/placement.js';
import { type Copy, isDependency, type HubSnapshot } from '../api/snapshot.js';
import { mustFreeze } from './old-copy.js';

const WIDEN = 'Widen its placement or make room for it';

export function hasBeenScheduled({ metadata, status }: Binding): boolean {
  return status.schedulerObservedGeneration === metadata.generation;
}

/** The scheduler's reason, if it has turned the binding down. */
export function schedulerRefusal(binding: Binding): string | undefined {
  const condition = conditionOf(binding.status.conditions, 'Scheduled');
  return !hasBeenScheduled(binding) && condition?.status === 'False'
    ? (condition.message ?? 'no cluster fits')
    : undefined;
}

/** Whether the living targets, the leaving cluster aside, are given all that should run. */
function isCovered(binding: Binding, snapshot: HubSnapshot): boolean {
  const targets = targetsOf(binding).filter(({ name }) => snapshot.isHost(name));
  const replicas = targets.reduce((sum, share) => sum + (share.replicas ?? 0), 0);
  return targets.length > 0 && (!isDivided(binding) || replicas >= binding.spec.replicas);
}

/** Why no replacement will come, if none will. */
export function whyNowhere(copy: Copy, snapshot: HubSnapshot, now: number): Cause | undefined {
  const { binding, hold, scheduled } = copy;
  if (isDependency(copy) || mustFreeze(copy, snapshot)) return undefined;
  const unscheduled = whyUnscheduled(binding);
  if (unscheduled) {
    const [cause, remedy] =
      unscheduled === 'NoPolicy'
        ? ['its policy is gone', 'Give it a policy again']
        : ['its scheduling is suspended', 'Resume its scheduling'];
    return isCovered(binding, snapshot)
      ? undefined
      : { reason: unscheduled, message: `${cause}, so no replacement will come`, remedy };
  }
  const evicted = hold && !scheduled;
  if (snapshot.candidatesFor(binding).length === 0) {
    const followsOthers = binding.spec.requiredBy.length > 0;
    if (isCovered(binding, snapshot) && (followsOthers || (evicted && hasBeenScheduled(binding)))) return undefined;
    const message = isPinned(binding, snapshot.name)
      ? `it is pinned to ${snapshot.name}`
      : 'no other ready cluster fits its placement';
    return { reason: 'NoPlacement', message, remedy: WIDEN };
  }
  // The condition may be older than the eviction, so the scheduler gets time to answer anew.
  const refusal = evicted && now - Date.parse(hold.since) >= TIMINGS.blockerAfterMs && schedulerRefusal(binding);
  return refusal
    ? { reason: 'NoPlacement', message: `the scheduler says: ${refusal.slice(0, 300)}`, remedy: WIDEN }
    : undefined;
}

/** What Karmada has yet to do before an evicted binding's targets are final. */
export function whyPending(copy: Copy, snapshot: HubSnapshot, now: number, nowhere: boolean): Cause | undefined {
  const { binding, template, hold, required } = copy;
  if (required) {
    const message = `its binding still says that a workload in ${snapshot.name} needs it`;
    return { reason: 'StillRequired', message, remedy: "Check Karmada's controller manager" };
  }
  if (isDependency(copy) || mustFreeze(copy, snapshot)) return undefined;

  const refusal = schedulerRefusal(binding);
  const message = refusal?.slice(0, 300) ?? 'the scheduler has not placed a replacement yet';
  const notScheduled = { reason: 'NotScheduled', message, remedy: "Check Karmada's scheduler" } as const;
  if (!whyUnscheduled(binding) && !hasBeenScheduled(binding)) {
    // Even with an outage approved, the scheduler has its say first.
    const answered = refusal !== undefined || now - Date.parse(hold?.since ?? '') >= TIMINGS.blockerAfterMs;
    if (!nowhere || !answered) return notScheduled;
  }
  // Zero replicas are scheduled to no cluster.
  if (nowhere || (binding.spec.replicas === 0 && (isReplicated(template) || hold?.replicas))) return undefined;
  const targets = targetsOf(binding);
  const placed = targets.reduce((sum, { replicas }) => sum + (replicas ?? 0), 0);
  return targets.length === 0 || (isDivided(binding) && placed < binding.spec.replicas) ? notScheduled : undefined;
}
