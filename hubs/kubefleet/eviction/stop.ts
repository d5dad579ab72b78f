import { referenceTo } from '../../../kube/objects.js';
import { addressOf, type Reference } from '../../../model/reference.js';
import { TIMINGS } from '../../../model/timings.js';
import type { MemberPass } from '../../../reconcile/adapter/contract.js';
import { STOP_FINALIZER } from '../../../reconcile/cluster/claim.js';
import { isWorkload } from '../../../reconcile/eviction/choice.js';
import { canFollowStop, hasStopped, noteRestart, noteUnready } from '../../../reconcile/eviction/stop-first.js';
import { signed } from '../../../reconcile/evidence/verdicts.js';
import { PREFIX, WORK_FINALIZER } from '../api/names.js';
import { isLive, keyOf, type Placement, type Work } from '../api/objects.js';
import { type HubSnapshot, ignoresCordon, type Move } from '../api/snapshot.js';
import { awaitWork } from '../membership/works.js';
import { amongOthers, UNSCHEDULED } from './comparison.js';
import { placesOf } from './destinations.js';
import { type Baselines, baselinesSchema, editsOf } from './edits.js';
import { baselinesOf, type Case, casesOf, type Comparison } from './facts.js';
import { addProofs, expectRelease } from './releases.js';
import { avoid } from './removal.js';
import { about, acceptsAll, confirm, foreseen, type Proofs, waitingSince, weigh } from './verdicts.js';
import { isHeld, lossOf } from './ways.js';

/*
 * Break before make. The scheduler replaces a binding the moment that its deletion begins, so the binding stays until
 * the copy is seen gone. Its Works are deleted instead, and a finalizer keeps the hub from making them again:
 *
 *   hold the Works → delete them → seen gone → remove the binding → ready elsewhere → let the Works go
 */

/** On a held Work: what was ready before the stop. */
const RAN = 'unmoor.io/ran';

const isTerminating = ({ metadata }: Work): boolean => metadata.deletionTimestamp !== undefined;

/** It has been told to stop. */
export function isInterrupted({ works }: Move): boolean {
  return works.some((work) => isHeld(work) && isTerminating(work));
}

/** When each stop under way began. */
export function stopsUnderWay(snapshot: HubSnapshot): string[] {
  const held = snapshot.contents.works.filter(isHeld);
  const since = held.map(({ bindingKey, metadata }) => [bindingKey, metadata.deletionTimestamp] as const);
  return [...new Map(since).values()].map((time) => time ?? new Date().toISOString());
}

/** A teardown that took over may not have been given the selector. */
function singletonsOf(snapshot: HubSnapshot, { manifests }: Pick<Move, 'manifests'>): Reference[] {
  const matching = manifests.filter((manifest) => snapshot.choice.stopsFirst(manifest));
  return (matching.length > 0 ? matching : manifests).map(({ object }) => object).filter(isWorkload);
}

export function canStop(pass: MemberPass, snapshot: HubSnapshot, move: Move): Promise<boolean> {
  return canFollowStop(pass, singletonsOf(snapshot, move));
}

export function isStopBegun({ works }: Move): boolean {
  return works.some(isHeld);
}

/** Takes one step toward the binding's being gone. */
export async function stop(
  pass: MemberPass,
  snapshot: HubSnapshot,
  move: Move,
  placement: Placement,
  cases: Case[],
): Promise<void> {
  const { binding, works } = move;
  const standing = works.filter((work) => !isTerminating(work));
  const unheld = standing.filter((work) => !isHeld(work));
  for (const work of unheld) {
    const annotations = { [RAN]: JSON.stringify(baselinesOf(cases)) };
    pass.patch(work, { metadata: { annotations, finalizers: [...work.metadata.finalizers, STOP_FINALIZER] } });
  }
  if (unheld.length === 0) for (const work of standing) pass.delete(work);
  if (standing.length > 0) return;

  const pending = works.filter(({ metadata }) => metadata.finalizers.includes(WORK_FINALIZER));
  for (const work of pass.health.down ? [] : pending) await awaitWork(pass, snapshot, work);
  if (!(await hasStopped(pass, singletonsOf(snapshot, move), pending.length === 0))) return;
  expectRelease(pass, snapshot, move, cases, approvalsOf(pass, placement, cases));
  if (ignoresCordon(placement) && isLive(binding)) avoid(pass, snapshot, placement);
  else pass.delete(binding);
}

/** What the outage gate was asked before the stop. The copy that gave cause for it can no longer be seen. */
function approvalsOf(pass: MemberPass, placement: Placement, cases: Case[]): Proofs {
  const damage = pass.ledger.items(pass.isMemberLost ? 'damage.abandon' : 'damage.outage');
  const asks = damage.map(({ reason, ...object }) => ({ object, reason }));
  return new Map(
    cases.map(({ object }) => [addressOf(object), signed(pass, { code: 'Approved' }, about(asks, object, placement))]),
  );
}

/** The held Works whose binding has gone, each with its placement if that still stands. */
function stoppedIn(snapshot: HubSnapshot): { work: Work; placement?: Placement }[] {
  const standing = snapshot.moves.filter(({ binding }) => !binding.metadata.deletionTimestamp);
  const bound = new Set(standing.flatMap(({ works }) => works));
  return snapshot.contents.works
    .filter((work) => isHeld(work) && !bound.has(work))
    .map((work) => {
      const label = (name: string): string | undefined => work.metadata.labels[PREFIX + name];
      const key = keyOf({ namespace: label('parent-placement-namespace'), name: label('parent-CRP') });
      const placement = snapshot.contents.placements.find(({ metadata }) => keyOf(metadata) === key);
      return { work, placement: placement?.metadata.deletionTimestamp ? undefined : placement };
    });
}

/** The copies that have to run what the stopped one did. Only a PickN gets a new one. */
async function comparisonOf(
  pass: MemberPass,
  snapshot: HubSnapshot,
  work: Work,
  placement: Placement,
): Promise<Comparison> {
  const going = { cluster: snapshot.name, works: [work] };
  const stopped = { going, ran: ranIn(work), stopped: true };
  if (placement.spec.policy.placementType === 'PickN') {
    const stoppedAt = work.metadata.deletionTimestamp ?? '';
    const added = snapshot.counted(placement).filter(({ metadata }) => (metadata.creationTimestamp ?? '') >= stoppedAt);
    // Where two members stop at once, neither of the new copies is more this one's than the other.
    const staying = await Promise.all(added.map((binding) => snapshot.copyOf(binding)));
    if (staying.length > 0) return { ...stopped, staying, everywhere: true };
  }
  return { ...stopped, ...(await amongOthers(pass, snapshot, going, placement)) };
}

function ranIn({ metadata }: Work): Baselines | undefined {
  try {
    return baselinesSchema.parse(JSON.parse(metadata.annotations[RAN] ?? '{}'));
  } catch {
    return undefined;
  }
}

/** Lets go of each held Work once its workloads run elsewhere. Returns how many there still are. */
export async function awaitReplacements(pass: MemberPass, snapshot: HubSnapshot): Promise<number> {
  const stopped = stoppedIn(snapshot);
  for (const { work, placement } of stopped)
    if (!placement || (await isRunning(pass, snapshot, work, placement))) letGo(pass, work);
  return stopped.length;
}

async function isRunning(pass: MemberPass, snapshot: HubSnapshot, work: Work, placement: Placement): Promise<boolean> {
  const since = waitingSince(pass, `restart ${work.metadata.uid}`);
  const { placementType, numberOfClusters } = placement.spec.policy;
  if (
    placementType === 'PickN' &&
    snapshot.counted(placement).length < numberOfClusters &&
    snapshot.candidatesFor(placement).length > 0
  ) {
    const object = referenceTo(placement);
    // The forecast may be wrong, so the scheduler gets only so long.
    if (pass.now - Date.parse(since) < TIMINGS.stuckMs) {
      pass.wait({ ...UNSCHEDULED, object, remedy: `${UNSCHEDULED.remedy}. It is down meanwhile.` });
      return false;
    }
    if (!acceptsAll(pass, [{ object, ...lossOf(snapshot, placement, UNSCHEDULED.message) }])) return false;
  }
  const cases = await casesOf(pass, snapshot, await comparisonOf(pass, snapshot, work, placement));
  const proofs = confirm(pass, snapshot, weigh(pass, cases, since));
  if (proofs) addProofs(pass, proofs, placesOf(snapshot, placement));
  return proofs !== undefined;
}

function letGo(pass: MemberPass, work: Work): void {
  const finalizers = work.metadata.finalizers.filter((finalizer) => finalizer !== STOP_FINALIZER);
  pass.patch(work, { metadata: { annotations: { [RAN]: null }, finalizers } });
}

/**
 * Lets go of every held Work, and says whether none is left. Under a binding that stands, the hub makes the Work again
 * once the agent has cleaned up, so the copy starts where it was and nowhere else.
 */
export async function undoStops(pass: MemberPass, snapshot: HubSnapshot): Promise<boolean> {
  for (const move of snapshot.moves.filter((it) => isStopBegun(it) && !it.binding.metadata.deletionTimestamp)) {
    const { binding, placement, works } = move;
    // The scheduler may have placed it elsewhere by now, and undoing the edit would revive this binding beside that.
    if (placement && editsOf(placement).avoided.includes(snapshot.name)) pass.delete(binding);
    else {
      if (isInterrupted(move)) for (const object of singletonsOf(snapshot, move)) noteRestart(pass, object);
      for (const work of works.filter(isHeld)) letGo(pass, work);
    }
  }
  for (const { work, placement } of stoppedIn(snapshot)) {
    const cases = placement ? await casesOf(pass, snapshot, await comparisonOf(pass, snapshot, work, placement)) : [];
    if (placement && (snapshot.elsewhere(placement).length === 0 || foreseen(cases).length > 0))
      noteUnready(pass, referenceTo(placement));
    letGo(pass, work);
  }
  return !snapshot.contents.works.some(isHeld);
}
