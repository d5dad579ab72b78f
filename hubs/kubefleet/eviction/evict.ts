import { referenceTo } from '../../../kube/objects.js';
import { isStuck } from '../../../model/evidence/judge.js';
import { kindOf } from '../../../model/kinds.js';
import { isContainer } from '../../../model/roles.js';
import { freeSlots, waveSize } from '../../../model/waves.js';
import type { MemberPass } from '../../../reconcile/adapter/contract.js';
import { STOP_FINALIZER } from '../../../reconcile/cluster/claim.js';
import { findNamesake, findTarget, isIntact } from '../../../reconcile/cluster/target.js';
import { awaitResolution, awaitsLabels } from '../../../reconcile/eviction/choice.js';
import { noteRunning } from '../../../reconcile/eviction/stop-first.js';
import { clockOf } from '../../../reconcile/evidence/verdicts.js';
import { makeEdit } from '../../../reconcile/writers/reverts.js';
import { acceptsUnreplaced } from '../api/applied-works.js';
import { type Binding, isLive, type Placement, type Work } from '../api/objects.js';
import { type HubSnapshot, isNeededBy, type Move } from '../api/snapshot.js';
import { awaitWork } from '../membership/works.js';
import { settle, unrank } from '../restore/restore.js';
import { assess, type Assessment, readAhead } from './assessment.js';
import { isWithinBudget } from './budgets.js';
import { isNeeded, providersOf } from './dependents.js';
import { allowTakeoverPatch, editsOf } from './edits.js';
import { removeEvictions } from './evictions.js';
import { baselinesOf, type Case } from './facts.js';
import { conflictOf, onlyStays } from './keep.js';
import { isLeft } from './left.js';
import { expectRelease, releasedBindings, settleReleases } from './releases.js';
import { deleteDropped, remove } from './removal.js';
import { isDisputed, SURGE } from './reverts.js';
import { isBrief, isDemoted, rank } from './scores.js';
import { awaitReplacements, canStop, isInterrupted, isStopBegun, stop, stopsUnderWay } from './stop.js';
import { dropOld, hasCopyTooMany, moveOf, outlastsScheduler, protectServing, raisePatch, surgeOf } from './surge.js';
import { takeoverOf } from './takeovers.js';
import { runInTheWay } from './update-runs.js';
import { acceptsAll, type Ask, confirm, confirmForHook, outlasts, signAll, waitingSince, weigh } from './verdicts.js';
import { isHandedOver, movesByStopping, movesBySurge } from './ways.js';

/** What the moves of one pass share. */
interface Evicting {
  pass: MemberPass;
  snapshot: HubSnapshot;
  /** Takes a place in the wave, if one is free. */
  takeSlot: () => boolean;
  released: Set<string | undefined>;
  /** Those that could go, but for other moves. */
  proven: Set<Move>;
  /** Of those, the ones whose old copies others still need. */
  needed: Set<Move>;
  awaitedProviders: Set<Move>;
}

/** Replacement first wherever KubeFleet allows it, and the outage gate where it does not. */
export async function evict(pass: MemberPass, snapshot: HubSnapshot): Promise<boolean> {
  if (await findNamesake(pass)) return pass.skip();
  // A leave cleans nothing up, which is just what keeping the workloads takes.
  if (pass.options.keepWorkloads) return true;
  if (!isIntact(await findTarget(pass))) return (await acceptsUnreplaced(pass, snapshot, true)) && pass.skip();
  const restarting = await awaitReplacements(pass, snapshot);
  // A stopped copy has moved only once it runs elsewhere.
  if (restarting === 0) settleReleases(pass, snapshot);

  const released = releasedBindings(pass);
  const untouched = snapshot.moves.filter((move) => isLeft(pass, snapshot, move));
  const standing = snapshot.moves.filter(
    (move) => !move.binding.metadata.deletionTimestamp && !untouched.includes(move),
  );
  // The count of one that awaits the leave stays raised, but it no longer takes a place in the wave.
  const awaitsLeave = (move: Move): boolean => snapshot.stays(move) && released.has(move.binding.metadata.uid);
  const busy = standing.filter((move) => !onlyStays(snapshot, move) && !awaitsLeave(move));
  const { total } = pass.countDown(busy.length + restarting);
  const [proven, stops] = [new Set<Move>(), stopsUnderWay(snapshot)];
  const surging = busy.flatMap((move) => {
    const surge = move.placement && surgeOf(move.placement, snapshot);
    return surge ? [{ move, since: surge.since }] : [];
  });
  let started = 0;
  const takeSlot = (): boolean => {
    const surges = surging.filter(({ move }) => !proven.has(move)).map(({ since }) => since);
    const ages = [...surges, ...stops].map((since) => pass.now - Date.parse(since));
    const isFree = pass.mayBegin(freeSlots(waveSize(pass.options.wave, total), ages) > started);
    if (isFree) started += 1;
    return isFree;
  };
  const evicting = {
    pass,
    snapshot,
    released,
    takeSlot,
    proven,
    needed: new Set<Move>(),
    awaitedProviders: new Set<Move>(),
  };

  await readAhead(pass, snapshot, standing);
  const left: Move[] = [];
  // Those that only wait for a hook give their places up before the rest ask for one.
  const first = pass.awaitsHook ? surging.map(({ move }) => move) : [];
  for (const move of new Set([...first, ...standing])) if (!(await advance(evicting, move))) left.push(move);
  rankProviders(evicting);
  if (left.length > 0 && !pass.health.down) {
    // What carries a Namespace may be waiting on these.
    for (const work of snapshot.contents.works) if (isBeingCleaned(work)) await awaitWork(pass, snapshot, work);
  }

  // A copy that has been dropped needs the raised count no more.
  const staying = new Set(
    standing.filter(({ binding }) => isLive(binding) || isDemoted(binding)).map((it) => it.placement),
  );
  let settled = true;
  for (const placement of snapshot.contents.placements)
    if (!staying.has(placement)) settled = (await settle(pass, snapshot, placement)) && settled;
  for (const { placement } of untouched) if (placement) settled = unrank(pass, snapshot, placement) && settled;
  const tidy = removeEvictions(
    pass,
    snapshot,
    standing.map(({ binding }) => binding),
  );
  return left.length + restarting === 0 && settled && tidy && acceptsUnreplaced(pass, snapshot, false);
}

function isHeldBack(pass: MemberPass, { manifests }: Move, placement: Placement): boolean {
  return pass.holds(referenceTo(placement), ...manifests.map(({ object }) => object));
}

function isBeingCleaned({ metadata: { deletionTimestamp, finalizers } }: Work): boolean {
  return deletionTimestamp !== undefined && finalizers.some((finalizer) => finalizer !== STOP_FINALIZER);
}

const notRemoved = (binding: Binding): Ask => ({
  object: referenceTo(binding),
  reason: 'BindingNotRemoved',
  message: 'it is no longer scheduled, but the hub has not removed it',
  remedy: "Check KubeFleet's hub agent, and the placement's rollout: an External one needs a staged update run",
});

/** Takes one step toward the binding's being gone. True if it is left to go with the cluster. */
async function advance(evicting: Evicting, move: Move): Promise<boolean> {
  const { pass, snapshot } = evicting;
  const { binding, placement } = move;
  const { abandoned } = pass.health;
  if (!placement || placement.metadata.deletionTimestamp) {
    // Its owner has asked for it to go.
    if (!abandoned && outlasts(pass, notRemoved(binding), binding.metadata.uid) && pass.isFresh()) pass.delete(binding);
    return abandoned;
  }
  if (!isLive(binding)) {
    const isOwnDoing =
      isDemoted(binding) ||
      editsOf(placement).avoided.includes(snapshot.name) ||
      (isHandedOver(snapshot, placement) && evicting.released.has(binding.metadata.uid));
    if (isDemoted(binding)) deleteDropped(pass, binding);
    else if (isOwnDoing) pass.delete(binding);
    if (isOwnDoing || abandoned) return abandoned && !isDemoted(binding);
    // Dropped by someone else's edit, it is their rollout's to time.
    if (!outlasts(pass, notRemoved(binding), binding.metadata.uid)) return false;
  } else if (!surgeOf(placement, snapshot) && moveOf(placement, snapshot) && hasCopyTooMany(placement, snapshot)) {
    if (outlastsScheduler(pass, placement) && pass.isFresh()) pass.delete(binding);
    return false;
  }

  const disputed = isLive(binding) && isDisputed(pass, snapshot, placement);
  const forgone = disputed ? surgeForgone(evicting, move, placement) : [];
  if (disputed && (forgone.length === 0 || !acceptsAll(pass, forgone))) return false;
  if (binding.spec.state === 'Bound' && move.works.length === 0 && awaitsLabels(pass, binding)) return false;
  const conflict = conflictOf(snapshot, move);
  if (conflict) {
    awaitResolution(pass, conflict);
    return false;
  }
  if (onlyStays(snapshot, move) && !isInterrupted(move)) return true;

  const assessment = await assess(pass, snapshot, move, placement, disputed);
  if (isInterrupted(move)) {
    await stop(pass, snapshot, move, placement, assessment.cases);
    return false;
  }
  const run = await runInTheWay(pass, placement);
  const mayStart = [
    acceptsAll(pass, assessment.beforeStart),
    !run || outlasts(pass, run, `${placement.metadata.uid} ${run.message}`),
  ].every(Boolean);
  const accepted = acceptsAll(pass, assessment.beforeRelease) && mayStart;

  if (movesByStopping(snapshot, move)) await beginStop(evicting, move, placement, assessment.cases, accepted);
  else if (!disputed && movesBySurge(snapshot, move, placement, pass.now) && !moveOf(placement, snapshot)) {
    if (mayStart) beginSurge(evicting, move, placement, assessment.cases);
  } else if (moveOf(placement, snapshot) || evicting.released.has(binding.metadata.uid) || pass.mayBegin(true)) {
    const asks = [...assessment.beforeStart, ...assessment.beforeRelease, ...forgone, ...(run ? [run] : [])];
    return release(evicting, move, placement, assessment, accepted ? asks : undefined);
  }
  return false;
}

/** Where another writer keeps putting the count back, the only way left is to break before making. */
function surgeForgone({ pass, snapshot }: Evicting, move: Move, placement: Placement): Ask[] {
  if (surgeOf(placement, snapshot) || !movesBySurge(snapshot, move, placement, pass.now)) return [];
  const clock = clockOf(pass, waitingSince(pass, `disputed ${placement.metadata.uid}`));
  const message = 'another writer keeps putting its count back, so its copy would go before a replacement starts';
  const ask = {
    object: referenceTo(placement),
    reason: 'NoReplacementFirst',
    message,
    remedy: 'Stop that writer',
  } as const;
  return isStuck(clock) ? [ask] : [];
}

async function beginStop(
  evicting: Evicting,
  move: Move,
  placement: Placement,
  cases: Case[],
  accepted: boolean,
): Promise<void> {
  const { pass, snapshot } = evicting;
  const { abandoned } = pass.health;
  noteRunning(
    pass,
    move.manifests.map(({ object }) => object),
  );
  const followable = await canStop(pass, snapshot, move);
  if (!accepted || !followable || isHeldBack(pass, move, placement) || (isNeeded(snapshot, move) && !abandoned)) return;
  const allowed = abandoned || (await isWithinBudget(pass, snapshot, move, placement));
  if (allowed && (isStopBegun(move) || evicting.takeSlot())) await stop(pass, snapshot, move, placement, cases);
}

function beginSurge(evicting: Evicting, move: Move, placement: Placement, cases: Case[]): void {
  const { pass, snapshot } = evicting;
  // A copy that is about to be dropped would pass for one that serves.
  if (hasCopyTooMany(placement, snapshot) && !outlastsScheduler(pass, placement)) return;
  // What others need must reach the new cluster before them, so it takes no place in the wave.
  if ((isNeeded(snapshot, move) || evicting.takeSlot()) && protectServing(pass, snapshot, placement) && pass.isFresh())
    makeEdit(pass, placement, SURGE, raisePatch(pass, snapshot, placement, baselinesOf(cases)));
}

/** `approved` is unset while something is not. True if it is left to go with the cluster. */
async function release(
  evicting: Evicting,
  move: Move,
  placement: Placement,
  { cases }: Assessment,
  approved?: Ask[],
): Promise<boolean> {
  const { pass, snapshot } = evicting;
  const { binding, manifests } = move;
  const { abandoned, down } = pass.health;
  const [stays, surge] = [snapshot.stays(move), surgeOf(placement, snapshot)];
  const hold = (): false => {
    if (surge) protectServing(pass, snapshot, placement);
    return false;
  };
  if (!allowsTakeover(pass, placement, cases)) return hold();
  const weighing = weigh(
    pass,
    cases,
    moveOf(placement, snapshot)?.since ?? waitingSince(pass, `ready ${placement.metadata.uid}`),
  );
  if (!approved || !weighing.proofs) return hold();
  if (pass.awaitsHook) {
    evicting.proven.add(move);
    confirmForHook(pass, snapshot, binding, weighing);
  }
  if (isHeldBack(pass, move, placement)) {
    pass.countReady(1);
    return hold();
  }
  const isAwaited = isNeeded(snapshot, move) || (down && manifests.some(({ object }) => isContainer(object)));
  if (!stays && !abandoned && isAwaited) {
    evicting.proven.add(move);
    evicting.needed.add(move);
    pass.countReady(1);
    return false;
  }
  // After a drain no leave takes it along.
  const goesWithCluster = stays || (abandoned && kindOf(pass.summary).removesMember && !moveOf(placement, snapshot));
  const mayIgnoreBudget = abandoned && (stays || kindOf(pass.summary).removesMember);
  if (
    !mayIgnoreBudget &&
    !(await isWithinBudget(pass, snapshot, move, placement, stays ? undefined : 'EvictionBlocked'))
  )
    return hold();
  // Were a provider's count put back now, its new copy would be dropped and take this one's along.
  const targets = cases.flatMap(({ facts }) => facts.staying.map(({ cluster }) => cluster));
  const providers = stays || abandoned || down ? [] : providersOf(snapshot, move, targets);
  for (const provider of providers) evicting.awaitedProviders.add(provider);
  if (providers.length > 0) evicting.proven.add(move);
  if (providers.some((provider) => !isDemoted(provider.binding))) return hold();

  // What goes with the cluster needs its next sign of life only when that is deleted.
  const isDeleting = pass.summary.steps.some(({ name, state }) => name === 'delete-cluster' && state === 'running');
  const isEarly = goesWithCluster && evicting.released.has(binding.metadata.uid) && !isDeleting;
  const proofs = isEarly ? weighing.proofs : confirm(pass, snapshot, weighing);
  // The sign that allowed its demotion may lapse before the count is put back, and the next is about to come.
  if (!proofs) return isDemoted(binding) && isBrief(pass, binding) ? false : hold();
  expectRelease(pass, snapshot, move, cases, signAll(pass, proofs, cases, approved, placement));
  if (goesWithCluster) return true;
  if (surge && isLive(binding)) dropOld(pass, snapshot, placement, binding);
  else if (unrank(pass, snapshot, placement)) remove(pass, snapshot, binding, placement);
  return false;
}

/** Once all that needs a provider is proven, its new copy is the one to keep, though its count stays raised until they have gone. */
function rankProviders({ pass, snapshot, proven, needed, awaitedProviders }: Evicting): void {
  const unproven = snapshot.moves
    .filter((move) => !proven.has(move) && isLive(move.binding) && !isDemoted(move.binding))
    .flatMap(({ works }) => works);
  for (const move of needed) {
    const { binding, placement } = move;
    if (!placement || !surgeOf(placement, snapshot)) continue;
    const isProvider = awaitedProviders.has(move) || isDemoted(binding);
    if (isProvider && !isNeededBy(unproven, snapshot, move)) rank(pass, [binding], 'demoted');
    else protectServing(pass, snapshot, placement);
  }
}

/** A replacement that has found objects of its own names in its cluster gets them only by an approval. */
function allowsTakeover(pass: MemberPass, placement: Placement, cases: Case[]): boolean {
  const asks = cases.flatMap(({ object, clashesIn }) => (clashesIn ? [takeoverOf(object, clashesIn)] : []));
  if (asks.length === 0 || editsOf(placement).takeover === undefined) return true;
  if (acceptsAll(pass, asks)) pass.patch(placement, allowTakeoverPatch(placement));
  return false;
}
