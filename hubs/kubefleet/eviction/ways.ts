import type { Cause } from '../../../model/evidence/facts.js';
// Which way a binding leaves by.
import type { Reason } from '../../../model/reasons.js';
import { TIMINGS } from '../../../model/timings.js';
import { STOP_FINALIZER } from '../../../reconcile/cluster/claim.js';
import { isWorkload } from '../../../reconcile/eviction/choice.js';
import { isLive, type Placement, type Work } from '../api/objects.js';
import { forbidsSurge, type HubSnapshot, ignoresCordon, type Move, onlyCompares } from '../api/snapshot.js';
import { moveOf, replacementOf } from './surge.js';

export const isHeld = ({ metadata }: Work): boolean => metadata.finalizers.includes(STOP_FINALIZER);

/** What it costs to go without a replacement. */
export function lossOf(snapshot: HubSnapshot, placement: Placement, why: string): Cause {
  // Approving the one does not approve the other.
  const [reason, where]: [Reason, string] =
    snapshot.elsewhere(placement).length === 0 ? ['NoPlacement', 'nowhere'] : ['OneCopyFewer', 'on one cluster fewer'];
  return { reason, message: `${why}, so it would run ${where}`, remedy: 'Give its placement another cluster' };
}

/** Why the placement would be left short, if it would. */
export function shortfallOf(placement: Placement, snapshot: HubSnapshot, now: number): Cause | undefined {
  const { placementType } = placement.spec.policy;
  if (snapshot.successorIn(placement)) return undefined;
  if (placementType === 'PickFixed') return lossOf(snapshot, placement, 'its clusters are fixed by name');
  const surge = moveOf(placement, snapshot);
  // The forecast may be wrong, so the scheduler gets only so long.
  const isOverdue = surge !== undefined && now - Date.parse(surge.since) >= TIMINGS.stuckMs;
  const short =
    placementType === 'PickAll'
      ? snapshot.elsewhere(placement).length === 0
      : !replacementOf(placement, snapshot) && (isOverdue || snapshot.candidatesFor(placement).length === 0);
  return short ? lossOf(snapshot, placement, 'no other ready cluster fits') : undefined;
}

/** Break before make. */
export function movesByStopping(snapshot: HubSnapshot, move: Move): boolean {
  const { binding, placement, manifests, works } = move;
  if (works.some(isHeld)) return true;
  if (!placement || onlyCompares(move) || moveOf(placement, snapshot) || !isLive(binding)) return false;
  if (manifests.some((manifest) => snapshot.choice.stopsFirst(manifest))) return true;
  const isReplaced = !snapshot.stays(move) && snapshot.candidatesFor(placement).length > 0;
  return forbidsSurge(placement) && isReplaced && manifests.some(({ object }) => isWorkload(object));
}

/** Make before break. */
export function movesBySurge(snapshot: HubSnapshot, move: Move, placement: Placement, now: number): boolean {
  const runs = move.binding.spec.state === 'Bound' && !onlyCompares(move);
  const isPicked = placement.spec.policy.placementType === 'PickN';
  return runs && isPicked && !movesByStopping(snapshot, move) && !shortfallOf(placement, snapshot, now);
}

/** Its policy has to be edited, as a binding that was only deleted would come straight back. */
export function needsAvoidance(snapshot: HubSnapshot, move: Move, placement: Placement, now: number): boolean {
  return (
    ignoresCordon(placement) &&
    isLive(move.binding) &&
    !snapshot.stays(move) &&
    !movesBySurge(snapshot, move, placement, now)
  );
}

/** The leaving cluster's name is taken out of it for good. */
export function isHandedOver(snapshot: HubSnapshot, placement: Placement): boolean {
  return placement.spec.policy.placementType === 'PickFixed' && snapshot.successorIn(placement) !== undefined;
}
