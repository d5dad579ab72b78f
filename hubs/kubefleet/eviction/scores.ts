// When a PickN count falls, the scheduler drops the binding with the lowest score, blind to readiness.
import type { MemberPass } from '../../../reconcile/adapter/contract.js';
import type { Binding } from '../api/objects.js';

/** Far beyond any score that the scheduler gives, so the score itself shows what was done to it. */
const SHIFT = 1_000_000;
const SHIFTS = { demoted: -SHIFT, own: 0, favoured: SHIFT };
type Rank = keyof typeof SHIFTS;

const scoresOf = ({ spec }: Binding): { affinityScore?: number; priorityScore?: number } =>
  spec.clusterDecision?.clusterScore ?? {};

function rankOf(binding: Binding): Rank {
  const { priorityScore = 0 } = scoresOf(binding);
  return priorityScore > SHIFT / 2 ? 'favoured' : priorityScore < -SHIFT / 2 ? 'demoted' : 'own';
}

export const isDemoted = (binding: Binding): boolean => rankOf(binding) === 'demoted';

const BRIEF_MS = 15_000;

/** Whether the binding has had its present rank for only a short while. */
export function isBrief({ session }: MemberPass, { metadata }: Binding): boolean {
  return session.waitTracker.ageOf(`rank ${metadata.uid} ${metadata.generation}`) < BRIEF_MS;
}

/** Gives the bindings that rank, and says whether they all had it already. */
export function rank(pass: MemberPass, bindings: Binding[], to: Rank): boolean {
  const due = bindings.filter((binding) => rankOf(binding) !== to);
  // A rank follows from the placement, for which the binding's resourceVersion does not vouch.
  if (due.length > 0 && !pass.isFresh()) return false;
  for (const binding of due) {
    // The scheduler needs both scores or neither.
    const { affinityScore = 0, priorityScore = 0 } = scoresOf(binding);
    const clusterScore = { affinityScore, priorityScore: priorityScore - SHIFTS[rankOf(binding)] + SHIFTS[to] };
    pass.patch(binding, { spec: { clusterDecision: { clusterScore } } });
  }
  return due.length === 0;
}
