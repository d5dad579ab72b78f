import { isDeleting, matchesLabels } from '../runtime/objects.js';
import { agentOf, conditionIn } from './conditions.js';
import type { Amount, Binding, MemberCluster, Placement, Policy } from './kinds.js';
import { hashOf } from './names.js';

const GRACE_MS = 5 * 60_000;

export const typeOf = ({ spec }: Placement): NonNullable<Policy['placementType']> =>
  spec.policy?.placementType ?? 'PickAll';

/** Names the policy that a binding was made under. The count is no part of it, so changing that moves nothing. */
export const policySnapshotName = ({ metadata, spec }: Placement): string =>
  `${metadata.name}-${hashOf({ ...spec.policy, numberOfClusters: undefined })}`;

export const isTargeted = (binding: Binding): boolean => binding.spec.state !== 'Unscheduled' && !isDeleting(binding);

export function wantedCount(placement: Placement, bindings: Binding[]): number {
  const { numberOfClusters = 0, clusterNames = [] } = placement.spec.policy ?? {};
  const counts = {
    PickN: numberOfClusters,
    PickFixed: clusterNames.length,
    PickAll: bindings.filter(isTargeted).length,
  };
  return counts[typeOf(placement)];
}

/** Percentages round up. */
export const scaled = (amount: Amount, total: number): number =>
  typeof amount === 'number' ? amount : Math.ceil((Number.parseInt(amount) * total) / 100);

/** A dead member stays eligible for five minutes. */
export function isEligible(member: MemberCluster): boolean {
  const agent = agentOf(member);
  const isRecent = (time?: string | null): boolean => Date.now() - Date.parse(time ?? '') <= GRACE_MS;
  const healthy = conditionIn(agent, 'Healthy');
  return (
    !isDeleting(member) &&
    isRecent(agent?.lastReceivedHeartbeat) &&
    conditionIn(agent, 'Joined')?.status === 'True' &&
    (healthy?.status === 'True' || isRecent(healthy?.lastTransitionTime))
  );
}

export function fits(member: MemberCluster, placement: Placement): boolean {
  const { clusterNames = [], tolerations = [], affinity } = placement.spec.policy ?? {};
  if (!isEligible(member)) return false;
  if (typeOf(placement) === 'PickFixed') return clusterNames.includes(member.metadata.name);

  const terms = affinity?.clusterAffinity?.requiredDuringSchedulingIgnoredDuringExecution?.clusterSelectorTerms ?? [];
  if (terms.length > 0 && !terms.some(({ labelSelector = {} }) => matchesLabels(labelSelector, member.metadata.labels)))
    return false;
  return (member.spec.taints ?? []).every((taint) =>
    tolerations.some(({ key, operator, value = '', effect }) => {
      if (effect && effect !== taint.effect) return false;
      return operator === 'Exists' ? !key || key === taint.key : key === taint.key && value === (taint.value ?? '');
    }),
  );
}
