// KubeFleet takes a binding's objects away all at once, so a drain leaves a placement as a whole.
import { referenceTo } from '../../../kube/objects.js';
import { addressOf, addressOnHub, type Reference } from '../../../model/reference.js';
import type { MemberPass } from '../../../reconcile/adapter/contract.js';
import type { Companions } from '../../../reconcile/adapter/facts.js';
import { isLive } from '../api/objects.js';
import { type HubSnapshot, isNeededBy, type Move } from '../api/snapshot.js';
import { editsOf } from './edits.js';
import { isDemoted } from './scores.js';
import { isHeld } from './ways.js';

/** The write that takes its copy away has been made, so its move goes on. */
function isTooLate(snapshot: HubSnapshot, { binding, placement, works }: Move): boolean {
  if (!placement || placement.metadata.deletionTimestamp || !isLive(binding) || works.some(isHeld)) return true;
  const { avoided, lowered } = editsOf(placement);
  return avoided.includes(snapshot.name) || (snapshot.name in lowered && isDemoted(binding));
}

export function companionsIn(snapshot: HubSnapshot): Companions {
  const moves = snapshot.moves.filter((move) => !isTooLate(snapshot, move));
  const byAddress = new Map<string, Move[]>();
  for (const move of moves)
    for (const address of namesOf(move).map(addressOf))
      byAddress.set(address, [...(byAddress.get(address) ?? []), move]);
  const searched = new Set<Move>();
  return (object) =>
    (byAddress.get(addressOnHub(object)) ?? [])
      .filter((move) => !searched.has(move) && searched.add(move))
      .flatMap((move) => [move, ...moves.filter((other) => isNeededBy(move.works, snapshot, other))])
      .flatMap(namesOf);
}

const namesOf = ({ placement, manifests }: Move): Reference[] => [
  ...(placement ? [referenceTo(placement)] : []),
  ...manifests.map(({ object }) => object),
];

export function isLeft(pass: MemberPass, snapshot: HubSnapshot, move: Move): boolean {
  return !!move.placement && pass.isLeft(referenceTo(move.placement)) && !isTooLate(snapshot, move);
}
