// Which copies have to run what the leaving member's does.
import type { Cause } from '../../../model/evidence/facts.js';
import type { MemberPass } from '../../../reconcile/adapter/contract.js';
import { isWorkload } from '../../../reconcile/eviction/choice.js';
import type { Placement } from '../api/objects.js';
import { type Copy, forbidsSurge, type HubSnapshot, isAvailable, type Move } from '../api/snapshot.js';
import { type Comparison, itemsOf } from './facts.js';
import { hasWayInto } from './life.js';
import { clusterOf, moveOf, replacementOf } from './surge.js';
import { lossOf, movesByStopping, shortfallOf } from './ways.js';

/** One full copy elsewhere is proof. A few more are read, so that it does not hang on one cluster. */
const WITNESSES = 3;

export const UNSCHEDULED: Cause = {
  reason: 'ReplacementNotReady',
  message: 'the scheduler has added no copy',
  remedy: "Look at the placement's status",
};

/** With `unreplaced`, no new copy is counted on. */
export async function comparisonOf(
  pass: MemberPass,
  snapshot: HubSnapshot,
  move: Move,
  placement: Placement,
  unreplaced = false,
): Promise<Comparison> {
  const going = await snapshot.copyOf(move.binding);
  const successor = snapshot.successorIn(placement);
  if (successor) {
    const binding = snapshot.bindingIn(placement, successor);
    if (binding) return { going, staying: [await snapshot.copyOf(binding)] };
    return { going, staying: [], candidates: [successor], pending: UNSCHEDULED };
  }
  const isPicked = placement.spec.policy.placementType === 'PickN' && move.binding.spec.state === 'Bound';
  if (unreplaced || !isPicked || shortfallOf(placement, snapshot, pass.now))
    return { going, ...(await amongOthers(pass, snapshot, going, placement)) };

  const [ran, replacement] = [moveOf(placement, snapshot)?.ran, replacementOf(placement, snapshot)];
  if (replacement) return { going, ran, staying: [await snapshot.copyOf(replacement)] };
  return {
    going,
    ran,
    staying: [],
    candidates: snapshot.candidatesFor(placement).map(({ metadata }) => metadata.name),
    pending: UNSCHEDULED,
    neverTwice:
      forbidsSurge(placement) && !moveOf(placement, snapshot)
        ? { why: "its placement's maxSurge is 0", stoppable: movesByStopping(snapshot, move) }
        : undefined,
  };
}

/** For a copy that nothing replaces: one of those that are left has to run as much. */
export async function amongOthers(
  pass: MemberPass,
  snapshot: HubSnapshot,
  going: Copy,
  placement: Placement,
): Promise<Pick<Comparison, 'staying' | 'everywhere' | 'nowhere'>> {
  const others = await Promise.all(
    snapshot.elsewhere(placement).map(async (binding) => {
      const order = [!isAvailable(binding), !(await hasWayInto(pass, clusterOf(binding))), clusterOf(binding)].join();
      return { binding, order };
    }),
  );
  const [full, partial]: [Copy[], Copy[]] = [[], []];
  for (const { binding } of others.sort((a, b) => (a.order < b.order ? -1 : 1))) {
    if (full.length === WITNESSES) break;
    const copy = await snapshot.copyOf(binding);
    (isGivenAsMuch(copy, going) ? full : partial).push(copy);
  }
  const nowhere = others.length === 0 ? lossOf(snapshot, placement, 'no other ready cluster has it') : undefined;
  return { staying: full.length === WITNESSES ? full : [...full, ...partial], everywhere: true, nowhere };
}

function isGivenAsMuch(copy: Copy, old: Copy): boolean {
  const given = itemsOf(copy);
  return [...itemsOf(old)].every(([address, { manifest }]) => {
    const other = given.get(address)?.manifest;
    if (!other || (other.suspended && !manifest.suspended)) return false;
    return !isWorkload(other.object) || (other.replicas ?? 1) >= (manifest.replicas ?? 1);
  });
}
