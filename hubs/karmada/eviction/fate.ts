import { referenceTo } from '../../../kube/objects.js';
import type { Proof } from '../../../model/evidence/proof.js';
import type { Entry } from '../../../model/lists.js';
import type { MemberPass } from '../../../reconcile/adapter/contract.js';
import { expectProven } from '../../../reconcile/evidence/verdicts.js';
import { targetsOf } from '../api/binding.js';
import { type Copy, hasLeft, type HubSnapshot, isDependency } from '../api/snapshot.js';
import { placesOf } from './destinations.js';
import { mustFreeze, oldFacts } from './old-copy.js';
import { whyNowhere } from './scheduling.js';

// Stages of the outcomes that are seen on a binding. Only the first reaches the receipt.
const RELEASE = 'release';
const DETACH = 'detach';

export interface Fate {
  moves: boolean;
  entry: Entry;
}

/** Whether something replaces the copy, and its line in a plan or receipt. */
export function fateOf(copy: Copy, snapshot: HubSnapshot, now: number): Fate {
  const { template, binding } = copy;
  const unwanted = isDependency(copy) && !copy.required && targetsOf(binding).length === 0;
  const reason = mustFreeze(copy, snapshot)
    ? 'it has run, and is not run again'
    : (whyNowhere(copy, snapshot, now)?.message ?? (unwanted ? 'nothing needs it elsewhere' : undefined));
  // The UID is the template's, so it does not name the copy.
  return reason
    ? { moves: false, entry: { ...template, uid: undefined, cluster: snapshot.name, reason } }
    : { moves: true, entry: template };
}

/** A copy that stays in the member gets its line when it is seen there. */
export function expectRelease(pass: MemberPass, copy: Copy, snapshot: HubSnapshot, proof?: Proof): void {
  const { moves, entry } = fateOf(copy, snapshot, pass.now);
  const binding = referenceTo(copy.binding);
  const stays = copy.keep !== undefined || copy.role === 'container';
  const unchecked = copy.onlyStays || (stays && !moves);
  const to = moves ? placesOf(copy.binding, snapshot) : undefined;
  const [stage, list] = [unchecked ? DETACH : RELEASE, moves ? 'receipt.moved' : 'receipt.deleted'] as const;
  // A hold may outlast the Work that was deleted under it.
  const isGoing = (!copy.work || !!copy.work.metadata.deletionTimestamp) && oldFacts(copy, snapshot).absent;
  expectProven(pass, { stage, object: binding, list, entry: { ...entry, proof, to } }, isGoing);
}

export function releasesUnderWay(pass: MemberPass): Set<string | undefined> {
  return new Set(pass.expected(RELEASE, DETACH).map(({ object }) => object.uid));
}

/** For copies that stay after all. */
export function forgetReleases(pass: MemberPass, copies: Copy[]): void {
  const uids = new Set<string | undefined>(copies.map(({ binding }) => binding.metadata.uid));
  for (const outcome of pass.expected(RELEASE, DETACH)) if (uids.has(outcome.object.uid)) pass.forget(outcome);
}

export function settleReleases(pass: MemberPass, snapshot: HubSnapshot): void {
  const staying = new Map(
    snapshot.copies.filter((copy) => !hasLeft(copy)).map((copy) => [copy.binding.metadata.uid, copy]),
  );
  for (const outcome of pass.expected(RELEASE, DETACH)) {
    const { object } = outcome;
    const binding = snapshot.binding(object);
    const copy = staying.get(object.uid ?? '');
    if (copy?.hold ?? copy?.foreignTask) continue;
    const isOff = copy !== undefined || binding?.metadata.uid !== object.uid;
    // A cache may show the binding as it was before its hold, and nothing would record the release again.
    if (isOff && !pass.isFresh()) continue;
    if (isOff || outcome.stage === DETACH) pass.forget(outcome);
    else pass.settle(outcome);
  }
}

export function noteFrozen(pass: MemberPass, { binding, hold }: Copy): void {
  if (!hold?.frozen) return;
  pass.ledger.put('receipt.kept', {
    ...referenceTo(binding),
    reason: 'its scheduling is suspended, so that it does not run again',
  });
}
