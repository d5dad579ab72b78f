import type { Destination, Entry, Outcome } from '../../../model/lists.js';
import { addressOf, addressOnHub, toReference } from '../../../model/reference.js';
import type { MemberPass } from '../../../reconcile/adapter/contract.js';
import { expectProven, signed } from '../../../reconcile/evidence/verdicts.js';
import { isLive } from '../api/objects.js';
import { type HubSnapshot, type Move, onlyCompares } from '../api/snapshot.js';
import { placesOf } from './destinations.js';
import type { Case } from './facts.js';
import { surgeOf } from './surge.js';
import type { Proofs } from './verdicts.js';

const RELEASE = 'release';

/** The lines of a plan or receipt for the objects that a binding's going affects. */
export function entriesOf(
  snapshot: HubSnapshot,
  move: Move,
  cases: Pick<Case, 'object' | 'leftOut'>[],
): { moved: Entry[]; deleted: Entry[] } {
  const { placement } = move;
  const moves =
    placement !== undefined &&
    !onlyCompares(move) &&
    (snapshot.elsewhere(placement).length > 0 ||
      snapshot.successorIn(placement) !== undefined ||
      (placement.spec.policy.placementType === 'PickN' && snapshot.candidatesFor(placement).length > 0));
  const reason = onlyCompares(move) ? 'the placement that audited it had taken it over' : 'it runs nowhere else';
  // What is kept has its line when it is seen in the member. It also moves if something that moves needs it.
  return {
    moved: cases.filter(({ leftOut }) => moves && !leftOut).map(({ object }) => object),
    deleted: cases
      .filter(({ object, leftOut }) => (!moves || leftOut) && !snapshot.choice.reasonToKeep(object))
      .map(({ object }) => ({ ...object, cluster: snapshot.name, reason })),
  };
}

/** Each outcome is told by the UID of the binding that has to go for it. */
export function expectRelease(
  pass: MemberPass,
  snapshot: HubSnapshot,
  move: Move,
  cases: Case[],
  proofs: Proofs,
): void {
  const { moved, deleted } = entriesOf(snapshot, move, cases);
  // Under a raised count nothing has let it go yet, so what is missing has been lost in another way.
  const isHeld = isLive(move.binding) && move.placement && surgeOf(move.placement, snapshot);
  const going = new Set(cases.filter(({ isGoing }) => isGoing && !isHeld).map(({ object }) => addressOnHub(object)));
  const expect = (entry: Entry, list: Outcome['list']): void => {
    const object = toReference({ ...entry, cluster: undefined, uid: move.binding.metadata.uid });
    expectProven(pass, { stage: RELEASE, object, list, entry }, going.has(addressOnHub(entry)));
  };
  for (const entry of deleted) {
    const proof = proofs.get(addressOnHub(entry));
    expect(proof?.code === 'Finished' ? { ...entry, proof } : entry, 'receipt.deleted');
  }
  const to = placesOf(snapshot, move.placement);
  for (const entry of moved) expect({ ...entry, proof: proofs.get(addressOf(entry)), to }, 'receipt.moved');
}

/** The UIDs of the bindings whose going has been allowed. */
export function releasedBindings(pass: MemberPass): Set<string | undefined> {
  return new Set(pass.expected(RELEASE).map(({ object }) => object.uid));
}

/** For copies that were stopped first, and whose proof came after their binding had gone. */
export function addProofs(pass: MemberPass, proofs: Proofs, to: Destination[]): void {
  for (const { object, entry, list } of pass.expected(RELEASE)) {
    const proof = list === 'receipt.moved' && entry && proofs.get(addressOf(entry));
    if (!proof) continue;
    const approved = [...(entry.proof?.approved ?? []), ...(proof.approved ?? [])].map((reason) => ({ reason }));
    pass.expect(RELEASE, object, { ...entry, proof: signed(pass, proof, approved, entry), to }, list);
  }
}

export function settleReleases(pass: MemberPass, snapshot: HubSnapshot, { final = false } = {}): void {
  const standing = new Set(
    snapshot.moves
      .filter(({ binding }) => !binding.metadata.deletionTimestamp)
      .map(({ binding }) => binding.metadata.uid),
  );
  const live = new Set(
    snapshot.moves.filter(({ binding }) => isLive(binding)).map(({ binding }) => binding.metadata.uid),
  );
  for (const outcome of pass.expected(RELEASE)) {
    const uid = outcome.object.uid ?? '';
    if (!standing.has(uid)) pass.settle(outcome);
    else if (final && live.has(uid)) pass.forget(outcome);
  }
}
