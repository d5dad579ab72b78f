import { type PartialObject, referenceTo } from '../../kube/objects.js';
import type { Blocker, JsonPatch } from '../../model/lists.js';
import type { Intent } from '../../model/report.js';
import { revertedEditOf } from '../../model/stored-sentences.js';
import { TIMINGS } from '../../model/timings.js';
import type { MemberPass } from '../adapter/contract.js';
import type { Contest } from '../wait-tracker.js';
import { managerOf } from './managers.js';

/** A change to an object's spec that has to last while the teardown runs. */
export interface Edit {
  /** It is stored in its blocker. */
  code: string;
  /** As a message names it. */
  name: string;
  /** The top-level field of the spec that it is in. */
  field: string;
}

const REVERTED = 'Reverted';

/** For an edit that is missing: whether it has been reverted, and is not to be made again yet. */
export function isContested(pass: MemberPass, object: PartialObject, edit: Edit): boolean {
  const contest = contestOver(pass, object, edit);
  const { generation = 0 } = object.metadata;
  if (generation >= contest.revertedFrom) {
    contest.retryAt =
      pass.now + (TIMINGS.retryRevertedMs[Math.min(contest.reverts, TIMINGS.retryRevertedMs.length - 1)] ?? 0);
    contest.reverts += 1;
    contest.message = `${edit.name} was reverted by ${reverterOf(object, edit)}`;
    Object.assign(contest, { revertedFrom: Infinity, standsSince: undefined, amendments: pass.summary.amendments });
  }
  // Whoever repeats the command may have stopped the reverter.
  if (pass.now >= contest.retryAt || contest.amendments !== pass.summary.amendments) return false;
  block(pass, object, edit, contest);
  return true;
}

export function makeEdit(
  pass: MemberPass,
  object: PartialObject,
  edit: Edit,
  patch: NonNullable<Intent['patch']> | JsonPatch,
): void {
  const contest = contestOver(pass, object, edit);
  // A quick reverter leaves nothing to see but the generation: one for this write, and one for its own.
  contest.revertedFrom = (object.metadata.generation ?? Infinity) + 2;
  if (contest.reverts > 0) block(pass, object, edit, contest);
  pass.patch(object, patch);
}

/** For an edit that is in place: whether it can be relied on. */
export function hasHeld(pass: MemberPass, object: PartialObject, edit: Edit): boolean {
  const contest = contestOver(pass, object, edit);
  contest.revertedFrom = (object.metadata.generation ?? Infinity) + 1;
  if (contest.reverts === 0) return true;
  contest.standsSince ??= pass.now;
  if (pass.now - contest.standsSince >= TIMINGS.probationMs) return true;
  block(pass, object, edit, contest);
  return false;
}

function contestOver({ session, ledger }: MemberPass, object: PartialObject, edit: Edit): Contest {
  const key = `${object.metadata.uid} ${edit.code}`;
  const known = session.waitTracker.contests.get(key);
  if (known) return known;
  // What an earlier worker saw is known only by its blocker.
  const shown = ledger.find('blockers', { object: referenceTo(object), reason: REVERTED } as Blocker);
  const message = shown && revertedEditOf(shown) === edit.code ? shown.message : '';
  const contest = { reverts: message ? 1 : 0, message, revertedFrom: Infinity, retryAt: 0 };
  session.waitTracker.contests.set(key, contest);
  return contest;
}

function block(pass: MemberPass, object: PartialObject, { code }: Edit, { message }: Contest): void {
  const manager = managerOf(object);
  const stop = manager ? `${manager.name} manages it: ${manager.suspend}.` : 'Stop that writer.';
  const remedy = `${stop} The edit is made again within a minute, and this clears once it has stood for ${TIMINGS.probationMs / 1000} s.`;
  pass.wait({ object: referenceTo(object), reason: REVERTED, code, message, remedy, atOnce: true });
}

/** Whoever owns the field now. A write that only removes a field is not recorded, so there may be nobody. */
function reverterOf({ metadata }: PartialObject, { field }: Edit): string {
  const [owner] = (metadata.managedFields ?? [])
    .filter(({ manager, specFields }) => manager !== 'unmoor' && specFields?.includes(field))
    .reverse()
    .sort((a, b) => (b.time ?? '').localeCompare(a.time ?? ''));
  return owner?.manager ? `the field manager ${owner.manager}` : 'a writer that left no trace in its managedFields';
}
