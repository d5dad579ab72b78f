import { z } from 'zod';
import { digestOf } from '../../../model/digest.js';
import type { Intent } from '../../../model/report.js';
import { MEMBER_NAME } from './names.js';
import { type Placement, type Term, termsOf } from './objects.js';

type Patch = NonNullable<Intent['patch']>;

const EDITS = 'unmoor.io/edits';

const editsSchema = z.object({
  /** The numberOfClusters that the user set. */
  base: z.number().optional(),
  /** By leaving cluster: how many available copies it waits for elsewhere. Each has raised the count by one. */
  surges: z.record(z.string(), z.object({ need: z.number(), since: z.string() })).default({}),
  /** The clusters that the policy has been made to avoid. */
  avoided: z.array(z.string()).default([]),
});
/** What unmoor has changed in a user's placement, and so what an undo needs. */
export type Edits = z.infer<typeof editsSchema>;

export function editsOf({ metadata }: Placement): Edits {
  try {
    return editsSchema.parse(JSON.parse(metadata.annotations[EDITS] ?? '{}'));
  } catch {
    return editsSchema.parse({});
  }
}

function patchOf(edits: Edits, policy: object): Patch {
  const surging = Object.keys(edits.surges).length > 0;
  const record =
    surging || edits.avoided.length > 0 ? JSON.stringify({ ...edits, base: surging ? edits.base : undefined }) : null;
  return { metadata: { annotations: { [EDITS]: record } }, spec: { policy } };
}

/** False once someone else has set the count: it is then theirs, and is not lowered. */
export function isRaised(placement: Placement): boolean {
  const { base, surges } = editsOf(placement);
  return base !== undefined && placement.spec.policy.numberOfClusters === base + Object.keys(surges).length;
}

/** The count is not part of the policy's hash, so raising it moves nothing else. */
export function surgePatch(placement: Placement, cluster: string, copiesElsewhere: number): Patch {
  const edits = editsOf(placement);
  const { numberOfClusters } = placement.spec.policy;
  const [base = numberOfClusters, others] = isRaised(placement) ? [edits.base, edits.surges] : [undefined, {}];
  const need = Math.min(base, Math.max(copiesElsewhere, ...Object.values(others).map((surge) => surge.need)) + 1);
  const surges = { ...others, [cluster]: { need, since: new Date().toISOString() } };
  return patchOf({ ...edits, base, surges }, { numberOfClusters: numberOfClusters + 1 });
}

export function endSurgePatch(placement: Placement, cluster: string): Patch {
  const edits = editsOf(placement);
  const { [cluster]: _own, ...surges } = edits.surges;
  const lowered = isRaised(placement) ? { numberOfClusters: placement.spec.policy.numberOfClusters - 1 } : {};
  return patchOf({ ...edits, surges }, lowered);
}

/** The scheduler skips a placement with no names, so a name is swapped for one that no cluster has. */
const nowhere = (cluster: string): string => `unmoor-nowhere-${digestOf([cluster]).slice(0, 8)}`;
const affinityOf = (terms: Term[]): object => ({
  clusterAffinity: {
    requiredDuringSchedulingIgnoredDuringExecution: terms.length > 0 ? { clusterSelectorTerms: terms } : null,
  },
});

/** For a placement that ignores the cordon, and would put an evicted binding straight back. */
export function avoidPatch(placement: Placement, cluster: string): Patch {
  const edits = editsOf(placement);
  const { placementType, clusterNames } = placement.spec.policy;
  const recorded = { ...edits, avoided: [...new Set([...edits.avoided, cluster])] };
  if (placementType === 'PickFixed') {
    return patchOf(recorded, {
      clusterNames: clusterNames.map((name) => (name === cluster ? nowhere(cluster) : name)),
    });
  }
  const excluding = (term: Term): Term => {
    const matchExpressions = [
      ...(term.labelSelector?.matchExpressions ?? []),
      { key: MEMBER_NAME, operator: 'NotIn', values: [cluster, nowhere(cluster)] },
    ];
    return { ...term, labelSelector: { ...term.labelSelector, matchExpressions } };
  };
  const terms = termsOf(placement);
  return patchOf(recorded, { affinity: affinityOf((terms.length > 0 ? terms : [{}]).map(excluding)) });
}

export function endAvoidPatch(placement: Placement, cluster: string): Patch {
  const edits = editsOf(placement);
  const { placementType, clusterNames } = placement.spec.policy;
  const recorded = { ...edits, avoided: edits.avoided.filter((name) => name !== cluster) };
  if (placementType === 'PickFixed') {
    return patchOf(recorded, {
      clusterNames: [...new Set(clusterNames.map((name) => (name === nowhere(cluster) ? cluster : name)))],
    });
  }
  const terms = termsOf(placement).map(
    ({ labelSelector: { matchExpressions = [], ...selector } = {}, ...term }): Term => {
      const own = matchExpressions.filter(({ values }) => !values?.includes(nowhere(cluster)));
      const labelSelector = { ...selector, ...(own.length > 0 && { matchExpressions: own }) };
      return { ...term, ...(Object.keys(labelSelector).length > 0 && { labelSelector }) };
    },
  );
  const wereNone = terms.length === 1 && Object.keys(terms[0] ?? {}).length === 0;
  const hadOtherAffinity =
    placement.spec.policy.affinity?.clusterAffinity?.preferredDuringSchedulingIgnoredDuringExecution !== undefined;
  return patchOf(recorded, { affinity: wereNone && !hadOtherAffinity ? null : affinityOf(wereNone ? [] : terms) });
}
