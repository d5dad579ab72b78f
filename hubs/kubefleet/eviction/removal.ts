// The writes that take a binding off the cluster, other than putting a count back.
import { referenceTo } from '../../../kube/objects.js';
import type { Risk } from '../../../model/lists.js';
import { type Command, kubectl, remedyOf, shellLine } from '../../../model/remedy.js';
import type { MemberPass } from '../../../reconcile/adapter/contract.js';
import { editOrAwait, patchOf } from '../../../reconcile/succession/edit.js';
import { makeEdit } from '../../../reconcile/writers/reverts.js';
import { MEMBER_CLUSTER, MEMBER_NAME } from '../api/names.js';
import { type Binding, isLive, type Placement } from '../api/objects.js';
import { type HubSnapshot, ignoresCordon } from '../api/snapshot.js';
import { avoidPatch } from './edits.js';
import { requestEviction } from './evictions.js';
import { AVOIDANCE, avoids } from './reverts.js';
import { acceptsAll, type Ask, outlasts } from './verdicts.js';
import { isHandedOver, needsAvoidance } from './ways.js';

/** How long the rollout gets to delete a binding that unmoor had dropped. It may take a minute, or never do so. */
const ROLLOUT_ANSWERS_WITHIN_MS = 2000;

export function remove(pass: MemberPass, snapshot: HubSnapshot, binding: Binding, placement: Placement): void {
  if (isLive(binding) && ignoresCordon(placement)) {
    if (acceptsAll(pass, policyEditOf(snapshot, placement)) && pass.isFresh()) avoid(pass, snapshot, placement);
  } else if (placement.metadata.namespace || binding.spec.state !== 'Bound') {
    // KubeFleet has no eviction for these, and deleting the binding is all that one would do.
    if (pass.isFresh()) pass.delete(binding);
  } else requestEviction(pass, snapshot, binding, placement);
}

export function deleteDropped(pass: MemberPass, binding: Binding): void {
  if (pass.session.waitTracker.ageOf(`dropped ${binding.metadata.uid}`) >= ROLLOUT_ANSWERS_WITHIN_MS)
    return pass.delete(binding);
  const message = 'it is no longer scheduled, and is about to be deleted';
  pass.wait({ object: referenceTo(binding), reason: 'BindingNotRemoved', message, remedy: 'Wait.', imminent: true });
}

export function avoid(pass: MemberPass, snapshot: HubSnapshot, placement: Placement): void {
  const unlabelled = unlabelledOf(snapshot, placement);
  if (unlabelled)
    return pass.wait({ ...unlabelled, ...remedyOf('Cancel, or add that label', labelling(snapshot)), atOnce: true });
  const { clusterNames } = placement.spec.policy;
  if (isHandedOver(snapshot, placement)) {
    const site = { path: '/spec/policy/clusterNames', value: clusterNames.filter((name) => name !== snapshot.name) };
    if (clusterNames.includes(snapshot.name)) return editOrAwait(pass, placement, patchOf(placement, [site]));
  } else if (!avoids(placement, snapshot.name))
    return makeEdit(pass, placement, AVOIDANCE, avoidPatch(placement, snapshot.name));
  const ask = {
    object: referenceTo(placement),
    reason: 'NotScheduled',
    message: `it is still scheduled on ${snapshot.name}`,
    remedy: "Check KubeFleet's hub agent, and whether something reverts the placement",
  } as const;
  if (!outlasts(pass, ask, placement.metadata.uid) || !pass.isFresh()) return;
  for (const move of snapshot.moves)
    if (move.placement === placement && isLive(move.binding)) pass.delete(move.binding);
}

/** Any edit of a policy has the scheduler reconsider every cluster. */
export function policyEditOf(snapshot: HubSnapshot, placement: Placement, mayPickOthers = true): Ask[] {
  const { placementType } = placement.spec.policy;
  if (placementType === 'PickFixed') return [];
  if (!(placementType === 'PickN' && mayPickOthers) && !snapshot.wouldDropOthers(placement)) return [];
  const message = 'it tolerates the cordon, so its policy is edited, which may drop its copies in other clusters';
  return [{ object: referenceTo(placement), reason: 'PolicyEdit', message, remedy: 'Move it by hand' }];
}

function labelling({ name }: HubSnapshot): Command {
  return kubectl('label', { ...MEMBER_CLUSTER, name }, `${MEMBER_NAME}=${name}`, '--overwrite');
}

/** Before v0.3.1 the hub does not set the label, and an affinity that goes by it excludes nobody. */
function unlabelledOf(snapshot: HubSnapshot, placement: Placement): Risk | undefined {
  const cluster = snapshot.cluster(snapshot.name);
  if (placement.spec.policy.placementType === 'PickFixed' || !cluster) return undefined;
  if (cluster.metadata.labels[MEMBER_NAME] === snapshot.name) return undefined;
  const message = `it tolerates the cordon, and ${snapshot.name} lacks the label by which an affinity can exclude it. Run on the hub: ${shellLine(labelling(snapshot))}`;
  return { object: referenceTo(placement), reason: 'NoMemberNameLabel', message };
}

export function labelConflicts(snapshot: HubSnapshot, now: number): Risk[] {
  if (snapshot.cluster(snapshot.name)?.metadata.deletionTimestamp) return [];
  return snapshot.moves.flatMap((move) => {
    const { placement } = move;
    return (
      (placement && needsAvoidance(snapshot, move, placement, now) ? unlabelledOf(snapshot, placement) : undefined) ??
      []
    );
  });
}
