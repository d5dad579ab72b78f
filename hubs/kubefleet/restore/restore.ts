import { referenceTo } from '../../../kube/objects.js';
// Puts placements and bindings back as their owners and the scheduler wrote them.
import { TIMINGS } from '../../../model/timings.js';
import type { MemberPass } from '../../../reconcile/adapter/contract.js';
import { staysDrained } from '../../../reconcile/cluster/drained.js';
import { clockOf } from '../../../reconcile/evidence/verdicts.js';
import { type Binding, isLive, type Placement } from '../api/objects.js';
import { type HubSnapshot, isAvailable, type Move } from '../api/snapshot.js';
import { assess } from '../eviction/assessment.js';
import { isWithinBudget } from '../eviction/budgets.js';
import { dependentsOf, isNeeded } from '../eviction/dependents.js';
import {
  editsOf,
  endAvoidPatch,
  endMovePatch,
  isRaised,
  lowerPatch,
  moversIn,
  takesNothingOver,
} from '../eviction/edits.js';
import { type Case, casesOf, isNotTakenOver, itemsOf } from '../eviction/facts.js';
import { takenOverBy } from '../eviction/ownership.js';
import { expectRelease } from '../eviction/releases.js';
import { deleteDropped, policyEditOf } from '../eviction/removal.js';
import { isBrief, isDemoted, rank } from '../eviction/scores.js';
import {
  addedSince,
  clusterOf,
  dropOld,
  oldestFirst,
  outlastsScheduler,
  protectServing,
  replacementOf,
  surgeOf,
} from '../eviction/surge.js';
import {
  acceptsAll,
  type Ask,
  confirm,
  foreseen,
  outlasts,
  signAll,
  waitingSince,
  weigh,
} from '../eviction/verdicts.js';

const SCHEDULER_ANSWERS_WITHIN_MS = 15_000;

const standing = (snapshot: HubSnapshot, placement: Placement): Binding[] =>
  snapshot.bindingsOf(placement).filter(({ metadata }) => !metadata.deletionTimestamp);

/** Takes one step toward the placement's bearing no trace of this cluster's surge. True if it bears none. */
export async function settle(pass: MemberPass, snapshot: HubSnapshot, placement: Placement): Promise<boolean> {
  const { surges, lowered } = editsOf(placement);
  if (snapshot.name in surges) await endSurge(pass, snapshot, placement);
  else if (snapshot.name in lowered) await endMove(pass, snapshot, placement);
  else return true;
  return false;
}

export async function endSurges(pass: MemberPass, snapshot: HubSnapshot): Promise<boolean> {
  let done = true;
  for (const placement of snapshot.contents.placements) done = (await settle(pass, snapshot, placement)) && done;
  return done;
}

/** Putting the count back drops a copy, so it is a move like any other. */
async function endSurge(pass: MemberPass, snapshot: HubSnapshot, placement: Placement): Promise<void> {
  const count = placement.spec.policy.numberOfClusters;
  const counted = snapshot.counted(placement);
  const old = snapshot.moves.find(({ binding }) => counted.includes(binding));
  const since = waitingSince(pass, `surge ${placement.metadata.uid} ${count}`);
  const dropping = counted.filter((binding) => binding !== old?.binding && isDemoted(binding));
  const extra = isRaised(placement) && counted.length >= count ? extraOf(snapshot, placement, dropping) : undefined;
  if (extra) {
    if (!(await mayDrop(pass, snapshot, placement, { extra, old, since }))) return;
    if (![!old || protectServing(pass, snapshot, placement), rank(pass, [extra], 'demoted')].every(Boolean)) return;
  } else if (isRaised(placement) && counted.length < count && mayAddCopy(snapshot, placement)) {
    const wait = {
      object: referenceTo(placement),
      reason: 'SurgeEnding',
      remedy: 'Wait: its count is put back shortly.',
    } as const;
    if (pass.now - Date.parse(since) < SCHEDULER_ANSWERS_WITHIN_MS)
      return pass.wait({ ...wait, message: 'the scheduler may add one more copy', imminent: true });
  }
  if (old && isDemoted(old.binding)) return void rank(pass, [old.binding], 'own');
  const kept = old ? undefined : replacementOf(placement, snapshot);
  if (pass.isFresh()) pass.patch(placement, lowerPatch(placement, snapshot.name, kept && clusterOf(kept)));
}

/** The scheduler does not notice that a cluster is being deleted until something else wakes it. */
function mayAddCopy(snapshot: HubSnapshot, placement: Placement): boolean {
  const isUnnoticed = snapshot
    .bindingsOf(placement)
    .some((it) => isLive(it) && !snapshot.counted(placement).includes(it));
  return !isUnnoticed && snapshot.candidatesFor(placement).length > 0;
}

/** The copy to drop. Undefined if enough of another teardown's are demoted already. */
function extraOf(snapshot: HubSnapshot, placement: Placement, dropping: Binding[]): Binding | undefined {
  const counted = snapshot.counted(placement);
  const others = counted.filter((binding) => clusterOf(binding) !== snapshot.name);
  const replacement = replacementOf(placement, snapshot);
  if (others.length < counted.length && replacement) return replacement;
  if (dropping.length > counted.length - placement.spec.policy.numberOfClusters) return undefined;
  const surge = surgeOf(placement, snapshot);
  const added = surge ? addedSince(surge, snapshot.name, snapshot, placement) : [];
  const choice = oldestFirst((added.length > 0 ? added : others).filter((binding) => !isDemoted(binding)));
  return choice.findLast((binding) => !isAvailable(binding)) ?? choice.at(-1);
}

async function mayDrop(
  pass: MemberPass,
  snapshot: HubSnapshot,
  placement: Placement,
  { extra, old, since }: { extra: Binding; old?: Move; since: string },
): Promise<boolean> {
  const going = await snapshot.copyOf(extra);
  const others = old ? [old.binding] : snapshot.elsewhere(placement).filter((it) => it !== extra && !isDemoted(it));
  const staying = await Promise.all(others.map((binding) => snapshot.copyOf(binding)));
  const cases = await casesOf(pass, snapshot, { going, staying, everywhere: true, restores: old !== undefined });
  const dependents = await dependentsOf(snapshot, going);
  // Which of their copies stay is not settled yet.
  if (dependents.some((it) => surgeOf(it, snapshot) && isInside(it, placement))) return false;
  const staysHere = (binding: Binding): boolean => clusterOf(binding) === snapshot.name && !isDemoted(binding);
  const moved = dependents.filter((it) => !snapshot.counted(it).some(staysHere));
  const isTooLate = moved.length > 0 || hasFailed(pass, cases, since);
  if (old && isTooLate && (await finishes(pass, snapshot, placement, old, since))) return false;
  const weighing = weigh(pass, cases, since);
  const accepted = acceptsAll(pass, [
    ...moved.map((it) => lostWith(it, placement, going.cluster)),
    ...(takesNothingOver(placement) ? [] : await takenOverBy(pass, snapshot, going)),
  ]);
  if (accepted && confirm(pass, snapshot, weighing)) return true;
  if (old && isDemoted(extra) && !(accepted && weighing.proofs && isBrief(pass, extra))) rank(pass, [extra], 'own');
  return false;
}

/** In one direction only, so that no two wait for each other. */
const isInside = (inner: Placement, outer: Placement): boolean =>
  !!inner.metadata.namespace && !outer.metadata.namespace;

const lostWith = (dependent: Placement, provider: Placement, cluster: string): Ask => ({
  object: referenceTo(dependent),
  reason: 'Collateral',
  message: `its copy in ${cluster} relies on the extra copy of ${provider.metadata.name} there, which is dropped`,
  remedy: 'Move it to another cluster first',
});

/** The old copy no longer runs what its replacement does. */
function hasFailed(pass: MemberPass, cases: Case[], since: string): boolean {
  const isDown = cases.some(({ facts }) => facts.staying.some(({ life }) => life === 'down'));
  return foreseen(cases).length > 0 && (isDown || clockOf(pass, since).waitedMs >= TIMINGS.settleMs);
}

/** Then the replacement is the copy that serves, and the way back is forward. False if that cannot be proven either. */
async function finishes(
  pass: MemberPass,
  snapshot: HubSnapshot,
  placement: Placement,
  old: Move,
  since: string,
): Promise<boolean> {
  const { cases, beforeStart, beforeRelease, isReplaced } = await assess(pass, snapshot, old, placement);
  if (!isReplaced || snapshot.stays(old) || isNeeded(snapshot, old) || foreseen(cases).length > 0) return false;
  const asks = [...beforeStart, ...beforeRelease];
  const weighing = weigh(pass, cases, since);
  const allowed = acceptsAll(pass, asks) && (await isWithinBudget(pass, snapshot, old, placement));
  const proofs = allowed ? confirm(pass, snapshot, weighing) : undefined;
  const demoted = snapshot
    .elsewhere(placement)
    .filter((it) => it === replacementOf(placement, snapshot) && isDemoted(it));
  if (proofs && rank(pass, demoted, 'own')) {
    expectRelease(pass, snapshot, old, cases, signAll(pass, proofs, cases, asks, placement));
    dropOld(pass, snapshot, placement, old.binding);
  }
  return true;
}

/** Sees the dropped copy go, and only then lets the placement's copies take objects over again. */
async function endMove(pass: MemberPass, snapshot: HubSnapshot, placement: Placement): Promise<void> {
  const { placementType, numberOfClusters } = placement.spec.policy;
  const isDeleted = placement.metadata.deletionTimestamp !== undefined;
  if (!isDeleted && placementType === 'PickN' && snapshot.counted(placement).length > numberOfClusters) {
    if (!outlastsScheduler(pass, placement) || !pass.isFresh()) return;
    const demoted = snapshot.counted(placement).filter(isDemoted);
    for (const binding of demoted) pass.delete(binding);
    if (demoted.length > 0) return;
  }
  const dropped = standing(snapshot, placement).filter((binding) => !isLive(binding));
  const own = dropped.filter(isDemoted);
  for (const binding of own) deleteDropped(pass, binding);
  if (own.length > 0) return;
  if (moversIn(editsOf(placement)).length === 1) {
    for (const binding of editsOf(placement).takeover === undefined ? [] : dropped)
      if (!(await isHarmless(pass, snapshot, binding))) return;
    if (!rank(pass, standing(snapshot, placement), 'own')) return;
  }
  if (pass.isFresh()) pass.patch(placement, endMovePatch(placement, snapshot.name));
}

/** For a copy that someone else has dropped, and that would take along whatever it took over before it went. */
async function isHarmless(pass: MemberPass, snapshot: HubSnapshot, binding: Binding): Promise<boolean> {
  const items = [...itemsOf(await snapshot.copyOf(binding)).values()];
  if (items.every(({ report }) => report && !isNotTakenOver(report))) return true;
  const ask = {
    object: referenceTo(binding),
    reason: 'Takeover',
    message: `it is dropped but not removed, and may take over objects of ${clusterOf(binding)} and delete them`,
    remedy: 'Delete that binding',
  } as const;
  return outlasts(pass, ask, binding.metadata.uid);
}

/** Returns whether all are as they were. */
export async function undoEdits(pass: MemberPass, snapshot: HubSnapshot): Promise<boolean> {
  if (!(await endSurges(pass, snapshot))) return false;
  const cluster = snapshot.cluster(snapshot.name);
  const avoiding =
    pass.holdsReturns || staysDrained(pass, cluster)
      ? []
      : snapshot.contents.placements.filter((placement) => editsOf(placement).avoided.includes(snapshot.name));
  for (const placement of avoiding) {
    const preferred = placement.spec.policy.affinity?.clusterAffinity?.preferredDuringSchedulingIgnoredDuringExecution;
    // On a tie a cluster that has a copy keeps it, so only a preference can bring one back to the member.
    const mayReturn = preferred !== undefined && cluster !== undefined && !cluster.metadata.deletionTimestamp;
    if (acceptsAll(pass, policyEditOf(snapshot, placement, mayReturn)))
      pass.patch(placement, endAvoidPatch(placement, snapshot.name));
  }
  return [
    avoiding.length === 0,
    ...snapshot.moves.map(({ placement }) => !placement || unrank(pass, snapshot, placement)),
  ].every(Boolean);
}

/** For scores that were raised for a surge that never came. */
export function unrank(pass: MemberPass, snapshot: HubSnapshot, placement: Placement): boolean {
  return moversIn(editsOf(placement)).length > 0 || rank(pass, standing(snapshot, placement).filter(isLive), 'own');
}
