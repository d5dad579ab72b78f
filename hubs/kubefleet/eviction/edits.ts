import { z } from 'zod';
import { digestOf } from '../../../model/digest.js';
import { baselineSchema } from '../../../model/evidence/facts.js';
import type { Intent } from '../../../model/report.js';
import { Memo } from '../../../reconcile/memo.js';
import { MEMBER_NAME } from '../api/names.js';
import { type Placement, type Term, termsOf } from '../api/objects.js';
import { isExternal } from '../api/snapshot.js';

type Patch = NonNullable<Intent['patch']>;

const EDITS = 'unmoor.io/edits';

/** What was ready in the old copy when its move began, by a key for each workload. */
export const baselinesSchema = z.record(z.string(), baselineSchema);
export type Baselines = z.infer<typeof baselinesSchema>;

const surgeSchema = z.object({
  since: z.string(),
  /** The clusters whose copies are no replacement for this one. */
  had: z.array(z.string()).optional(),
  /** What 0.1.0 wrote instead: one more than there were copies elsewhere. */
  need: z.number().optional(),
  ran: baselinesSchema.optional(),
  /** Where its replacement was when the count was put back. */
  to: z.string().optional(),
});
export type Surge = z.infer<typeof surgeSchema>;

const editsSchema = z.object({
  /** The numberOfClusters that the user set. */
  base: z.number().optional(),
  /** By leaving cluster. Each has raised the count by one. */
  surges: z.record(z.string(), surgeSchema).default({}),
  /** Those that have put the count back, and have yet to see the copy go that this drops. */
  lowered: z.record(z.string(), surgeSchema).default({}),
  /** Set while whenToTakeOver is made Never: the user's value, or '' if there was no applyStrategy. */
  takeover: z.string().optional(),
  /** The clusters that the policy has been made to avoid. */
  avoided: z.array(z.string()).default([]),
});
/** What unmoor has changed in a user's placement, and so what an undo needs. */
export type Edits = z.infer<typeof editsSchema>;

const parsed = new Memo<Edits>();

export function editsOf(placement: Placement): Edits {
  return parsed.get(placement, editsOf, () => parseEdits(placement.metadata.annotations[EDITS]));
}

function parseEdits(annotation = '{}'): Edits {
  try {
    return editsSchema.parse(JSON.parse(annotation));
  } catch {
    return editsSchema.parse({});
  }
}

/** The leaving clusters that have a move of this placement under way. */
export const moversIn = ({ surges, lowered }: Edits): string[] => Object.keys({ ...surges, ...lowered });

function patchOf(edits: Edits, policy?: object, strategy?: object): Patch {
  const base = Object.keys(edits.surges).length > 0 ? edits.base : undefined;
  const record = moversIn(edits).length + edits.avoided.length > 0 ? JSON.stringify({ ...edits, base }) : null;
  const spec = { ...(policy && { policy }), ...(strategy && { strategy }) };
  return { metadata: { annotations: { [EDITS]: record } }, ...((policy ?? strategy) && { spec }) };
}

/** False once someone else has set the count: it is then theirs, and is not lowered. */
export function isRaised(placement: Placement): boolean {
  const { base, surges } = editsOf(placement);
  return base !== undefined && placement.spec.policy.numberOfClusters === base + Object.keys(surges).length;
}

/** No copy of it becomes the owner of an object that its cluster already has. */
export function takesNothingOver({ spec }: Placement): boolean {
  return spec.strategy.applyStrategy?.whenToTakeOver === 'Never';
}

/** The count is not part of the policy's hash, so raising it moves nothing else. */
export function surgePatch(placement: Placement, cluster: string, surge: Surge): Patch {
  const edits = editsOf(placement);
  const { policy, strategy } = placement.spec;
  const [base = policy.numberOfClusters, others] = isRaised(placement) ? [edits.base, edits.surges] : [undefined, {}];
  const { [cluster]: _earlier, ...lowered } = edits.lowered;
  const raised = { ...edits, base, surges: { ...others, [cluster]: surge }, lowered };
  const count = { numberOfClusters: policy.numberOfClusters + 1 };
  // The bindings of an External placement would keep the setting until the update run after next.
  if (takesNothingOver(placement) || isExternal(placement)) return patchOf(raised, count);
  const takeover = strategy.applyStrategy ? (strategy.applyStrategy.whenToTakeOver ?? 'Always') : '';
  return patchOf({ ...raised, takeover }, count, { applyStrategy: { whenToTakeOver: 'Never' } });
}

/** `to`: where the copy is that takes the cluster's place for good. */
export function lowerPatch(placement: Placement, cluster: string, to?: string): Patch {
  const edits = editsOf(placement);
  const { [cluster]: own, ...others } = edits.surges;
  // It stands in for this cluster's copy, so it cannot stand in for another's too.
  const claimed = (surge: Surge): Surge =>
    to && surge.had?.includes(cluster) ? { ...surge, had: [...surge.had, to] } : surge;
  const surges = Object.fromEntries(Object.entries(others).map(([name, surge]) => [name, claimed(surge)]));
  const lowered = { ...edits.lowered, ...(own && { [cluster]: { ...own, to } }) };
  const count = isRaised(placement) ? { numberOfClusters: placement.spec.policy.numberOfClusters - 1 } : undefined;
  return patchOf({ ...edits, surges, lowered }, count);
}

/** What the API server fills into an applyStrategy. */
const APPLY_DEFAULTS: Record<string, unknown> = {
  type: 'ClientSideApply',
  comparisonOption: 'PartialComparison',
  whenToApply: 'Always',
  whenToTakeOver: 'Never',
};

function takeoverRestored(placement: Placement): object | undefined {
  const { takeover } = editsOf(placement);
  if (takeover === undefined || !takesNothingOver(placement)) return undefined;
  const fields = Object.entries(placement.spec.strategy.applyStrategy ?? {});
  const wasAdded = takeover === '' && fields.every(([key, value]) => APPLY_DEFAULTS[key] === value);
  return { applyStrategy: wasAdded ? null : { whenToTakeOver: takeover || null } };
}

export function allowTakeoverPatch(placement: Placement): Patch {
  return patchOf({ ...editsOf(placement), takeover: undefined }, undefined, takeoverRestored(placement));
}

/** The last move to end gives the placement its own whenToTakeOver back. */
export function endMovePatch(placement: Placement, cluster: string): Patch {
  const { [cluster]: _own, ...lowered } = editsOf(placement).lowered;
  const edits = { ...editsOf(placement), lowered };
  if (moversIn(edits).length > 0) return patchOf(edits);
  return patchOf({ ...edits, takeover: undefined }, undefined, takeoverRestored(placement));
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
