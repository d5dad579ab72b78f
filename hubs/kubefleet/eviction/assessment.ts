// What the plan and the run both make of one binding.
import { referenceTo } from '../../../kube/objects.js';
import type { Cause } from '../../../model/evidence/facts.js';
import { costOfLosing, judgeStart } from '../../../model/evidence/judge.js';
import { kindOf } from '../../../model/kinds.js';
import { addressOf, describe } from '../../../model/reference.js';
import type { MemberPass } from '../../../reconcile/adapter/contract.js';
import type { Manifest } from '../../../reconcile/adapter/manifest.js';
import { isWorkload } from '../../../reconcile/eviction/choice.js';
import { interruptionOf } from '../../../reconcile/eviction/stop-first.js';
import type { Placement } from '../api/objects.js';
import { type Copy, going, type HubSnapshot, isExternal, type Move, onlyCompares } from '../api/snapshot.js';
import { comparisonOf } from './comparison.js';
import { type Case, casesOf, sight } from './facts.js';
import { auditedIn, collateralOf } from './ownership.js';
import { policyEditOf } from './removal.js';
import { moveOf } from './surge.js';
import { takeoversBy } from './takeovers.js';
import { type Ask, asksBeforeStart } from './verdicts.js';
import { movesByStopping, movesBySurge, needsAvoidance, shortfallOf } from './ways.js';

export interface Assessment {
  cases: Case[];
  /** A new copy takes its place. */
  isReplaced: boolean;
  /** What needs approval before a replacement may even start, and what before the old copy goes. */
  beforeStart: Ask[];
  beforeRelease: Ask[];
}

/** Reads each member once for all these moves. */
export async function readAhead(pass: MemberPass, snapshot: HubSnapshot, moves: Move[]): Promise<void> {
  const copies: Copy[] = [];
  for (const move of moves) {
    const comparison = move.placement && (await comparisonOf(pass, snapshot, move, move.placement));
    if (comparison) copies.push(comparison.going, ...comparison.staying);
  }
  await sight(pass, snapshot, copies);
}

export async function assess(
  pass: MemberPass,
  snapshot: HubSnapshot,
  move: Move,
  placement: Placement,
  unreplaced = false,
): Promise<Assessment> {
  const edit = needsAvoidance(snapshot, move, placement, pass.now) ? policyEditOf(snapshot, placement) : [];
  if (onlyCompares(move)) return assessAudit(pass, snapshot, move, edit);

  const comparison = await comparisonOf(pass, snapshot, move, placement, unreplaced);
  const cases = await casesOf(pass, snapshot, comparison);
  const leaving = cases.filter(({ object }) => !snapshot.choice.reasonToKeep(object));
  const shortfall =
    leaving.length > 0 && move.binding.spec.state === 'Bound' && shortfallOf(placement, snapshot, pass.now);
  // After a leave it is unmoor that deletes a container, and only if it is empty.
  const sparesContainers = snapshot.stays(move) || (pass.isMemberLost && kindOf(pass.summary).removesMember);
  return {
    cases,
    isReplaced: !comparison.everywhere,
    beforeStart: [
      // That it has nowhere to go is asked once, of the placement.
      ...asksBeforeStart(leaving).filter(({ reason }) => reason !== comparison.nowhere?.reason),
      ...rerunsOf(snapshot, placement, cases),
      ...(await takeoversAhead(pass, snapshot, move, placement, unreplaced)),
    ],
    beforeRelease: [
      ...(shortfall ? [{ ...shortfall, ...costOf(shortfall, leaving), object: referenceTo(placement) }] : []),
      ...edit,
      ...interruptionsOf(snapshot, move.manifests),
      ...(sparesContainers ? [] : await collateralOf(pass, snapshot, move.manifests)),
    ],
  };
}

function costOf({ reason }: Cause, cases: Case[]): Pick<Cause, 'ready' | 'readyAfter'> {
  const ready = cases.reduce((sum, { facts }) => sum + (costOfLosing(facts).ready ?? 0), 0);
  return reason === 'NoPlacement' && ready > 0 ? { ready, readyAfter: 0 } : {};
}

/** Where no surge guards the new copy. */
async function takeoversAhead(
  pass: MemberPass,
  snapshot: HubSnapshot,
  move: Move,
  placement: Placement,
  unreplaced: boolean,
): Promise<Ask[]> {
  if (moveOf(placement, snapshot)) return [];
  if (unreplaced || movesByStopping(snapshot, move)) return takeoversBy(pass, snapshot, move, placement);
  if (!isExternal(placement) || !movesBySurge(snapshot, move, placement, pass.now)) return [];
  // Its copy is started by whoever runs the update, so only what is seen is asked.
  return (await takeoversBy(pass, snapshot, move, placement)).filter(({ reason }) => reason === 'Takeover');
}

/** Nothing replaces what it would delete, so there is nothing to wait for. */
async function assessAudit(pass: MemberPass, snapshot: HubSnapshot, move: Move, edit: Ask[]): Promise<Assessment> {
  const audited = await auditedIn(pass, snapshot, move);
  const owned = new Set(audited.map(({ object }) => addressOf(object)));
  const cases = going(snapshot, move.manifests)
    .filter(({ object }) => owned.has(addressOf(pass.inMember(object))))
    .map(({ object }): Case => ({
      object,
      facts: { going: [{ cluster: snapshot.name }], staying: [] },
      leftOut: true,
    }));
  return { cases, isReplaced: false, beforeStart: [], beforeRelease: [...audited, ...edit] };
}

/** A PickN placement is scheduled anew as a whole, at once or as soon as a cluster fits. */
function rerunsOf(snapshot: HubSnapshot, placement: Placement, cases: Case[]): Ask[] {
  // One that has finished since its replacement started was asked about as it ran.
  if (placement.spec.policy.placementType !== 'PickN' || moveOf(placement, snapshot)) return [];
  return cases
    .filter(({ facts }) => judgeStart(facts).way === 'never-again')
    .map(({ object }) => ({
      object,
      reason: 'RunsAgain',
      message: 'it has finished, and a new copy of its placement would run it again',
      remedy: 'Delete it on the hub, or take it out of its placement',
    }));
}

/** A placement stops as a whole, so its other workloads are down too. */
function interruptionsOf({ choice, name }: HubSnapshot, manifests: Manifest[]): Ask[] {
  const singleton = manifests.find((manifest) => choice.stopsFirst(manifest));
  if (!singleton) return [];
  const message = `it shares a placement with ${describe(singleton.object)}, so it is stopped and started with that`;
  const remedy = 'Wait for a time when it may be down';
  return manifests
    .filter(({ object }) => isWorkload(object))
    .map((it) => ({ ...interruptionOf(it.object, name), remedy, ...(!choice.stopsFirst(it) && { message }) }));
}
