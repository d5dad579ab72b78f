import { advance, type Advance } from './advance.js';
import { seesEnough } from './blind-spots.js';
import { announce } from './events.js';
import { placeHolds } from './holds.js';
import { noteInvalidOwners } from './invalid-owners.js';
import { obstaclesIn } from './obstacles.js';
import type { CascadePass } from './pass.js';
import { isPlanApproved, writePlan } from './plan.js';
import { record } from './record.js';
import { removeMarks } from './roll-back.js';
import { trace } from './trace.js';

export async function hold(pass: CascadePass): Promise<boolean> {
  const cascade = await trace(pass);
  record(pass, cascade);
  const sighted = seesEnough(pass, cascade);
  const unheld = sighted ? placeHolds(pass, cascade, await obstaclesIn(pass, cascade, cascade.nodes)) : [];
  pass.countDown(unheld.length);
  announce(pass);
  return sighted && unheld.length === 0;
}

/** The last check before the first DELETE. */
export async function prepareDeletion(pass: CascadePass): Promise<boolean> {
  const { clear, cascade } = await advance(pass);
  // A blocker or a gate may have taken hours, in which a container has filled.
  if (!isPlanApproved(pass, cascade)) return writePlan(pass, cascade).then(() => false);
  if (!clear || !pass.options.requireApproval.includes('final')) return clear;
  return pass.mayPassPointOfNoReturn('its deletion begins, and cannot be cancelled from then on');
}

export async function deleteDependents(pass: CascadePass): Promise<boolean> {
  const { clear, left } = await announcing(pass);
  return clear && !left.some(({ state, object }) => state === 'standing' && !object.cluster);
}

export async function awaitFinalization(pass: CascadePass): Promise<boolean> {
  return isEmptied(await announcing(pass));
}

export async function verifyCascade(pass: CascadePass): Promise<boolean> {
  const state = await announcing(pass);
  if (isEmptied(state)) judge(pass);
  return isEmptied(state);
}

/** Some controllers make a child once more as its parent goes, so this too looks at the whole tree, and twice. */
export async function release(pass: CascadePass): Promise<boolean> {
  const state = await announcing(pass, { releasesLast: true });
  const wasEmpty = pass.facts.treeEmpty === true;
  pass.facts.treeEmpty = state.clear && state.left.length === 0;
  if (!pass.facts.treeEmpty || !wasEmpty || !(await removeMarks(pass))) return false;
  const { roots, scan } = state.cascade;
  for (const successor of roots.flatMap(({ object }) => scan.at(object) ?? [])) {
    if (!state.cascade.depths.has(successor)) pass.ledger.put('receipt.recreated', successor.object);
  }
  await noteInvalidOwners(pass, state.cascade, 'receipt');
  judge(pass);
  return true;
}

async function announcing(pass: CascadePass, options?: { releasesLast: boolean }): Promise<Advance> {
  const state = await advance(pass, options);
  announce(pass);
  return state;
}

function isEmptied({ clear, left, last }: Advance): boolean {
  return clear && (left.length === 0 || last !== undefined);
}

function judge({ ledger, facts }: CascadePass): void {
  const unfollowed = ledger.items('plan.risks').filter(({ reason }) => reason === 'CopiesNotFollowed');
  for (const warning of unfollowed) ledger.put('receipt.warnings', warning);
  const unsearched = ledger.items('receipt.warnings').filter(({ reason }) => reason === 'MemberNotSearched');
  const unseen = ledger.size('receipt.abandoned') + unfollowed.length + unsearched.length > 0;
  facts.verification = unseen ? 'unverified' : (facts.verification ?? 'verified');
  facts.safeToDestroy = facts.verification === 'verified';
}
