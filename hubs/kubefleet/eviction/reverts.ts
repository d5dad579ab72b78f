import type { MemberPass } from '../../../reconcile/adapter/contract.js';
import { type Edit, hasHeld, isContested } from '../../../reconcile/writers/reverts.js';
import { MEMBER_NAME } from '../api/names.js';
import { type Placement, type Term, termsOf } from '../api/objects.js';
import type { HubSnapshot } from '../api/snapshot.js';
import { editsOf } from './edits.js';
import { surgeOf } from './surge.js';

export const SURGE: Edit = { code: 'Surge', name: 'the raised numberOfClusters', field: 'policy' };
export const AVOIDANCE: Edit = { code: 'Avoidance', name: 'the exclusion of the cluster', field: 'policy' };

/** By its policy too: a tool that reverts the policy leaves the annotation. */
export function avoids(placement: Placement, cluster: string): boolean {
  const { placementType, clusterNames } = placement.spec.policy;
  const excludes = ({ labelSelector }: Term): boolean =>
    labelSelector?.matchExpressions?.some(
      ({ key, operator, values }) => key === MEMBER_NAME && operator === 'NotIn' && values?.includes(cluster),
    ) === true;
  if (!editsOf(placement).avoided.includes(cluster)) return false;
  const terms = termsOf(placement);
  return placementType === 'PickFixed' ? !clusterNames.includes(cluster) : terms.length > 0 && terms.every(excludes);
}

/** Another writer has reverted an edit of unmoor's, so nothing is done about the placement for now. */
export function isDisputed(pass: MemberPass, snapshot: HubSnapshot, placement: Placement): boolean {
  const disputed = (edit: Edit, stands: boolean): boolean =>
    stands ? !hasHeld(pass, placement, edit) : isContested(pass, placement, edit);
  const lowered = snapshot.name in editsOf(placement).lowered;
  return [
    !lowered && disputed(SURGE, !!surgeOf(placement, snapshot)),
    disputed(AVOIDANCE, avoids(placement, snapshot.name)),
  ].includes(true);
}
