import type { StringMap } from '../runtime/objects.js';
import type { Hub } from './hub.js';
import type { OverridePolicy, PlaintextOverrider, Resource } from './kinds.js';
import { APPLIED_CLUSTER_OVERRIDES, APPLIED_OVERRIDES } from './marks.js';
import { matchesAffinity } from './placement.js';
import { specificity } from './selectors.js';

/** 0 for a policy that does not select the template. One without selectors selects all that is in its reach. */
export function overrideFit({ metadata: { namespace }, spec }: OverridePolicy, template: Resource): number {
  if (spec.resourceSelectors?.length) return specificity(spec.resourceSelectors, template, namespace);
  return Number(!namespace || namespace === template.metadata.namespace);
}

/**
 * Stands in for the override manager: edits a cluster's copy, and returns the Work's annotations that record it.
 * Cluster-wide policies go first and the most specific last, so that one has the last word.
 */
export function applyOverrides(hub: Hub, copy: Resource, clusterName: string): StringMap {
  const cluster = hub.cluster(clusterName);
  const stores = [
    [APPLIED_CLUSTER_OVERRIDES, hub.overrides.clusterScoped],
    [APPLIED_OVERRIDES, hub.overrides.namespaced],
  ] as const;
  const annotations: StringMap = {};
  for (const [annotation, store] of stores) {
    const applied = store
      .all()
      .filter((policy) => overrideFit(policy, copy))
      .sort((a, b) => overrideFit(a, copy) - overrideFit(b, copy) || a.metadata.name.localeCompare(b.metadata.name))
      .flatMap(({ metadata, spec }) =>
        (spec.overrideRules?.length ? spec.overrideRules : [spec])
          .filter(({ targetCluster }) => cluster && matchesAffinity(cluster, targetCluster))
          .map(({ overriders = {} }) => ({ policyName: metadata.name, overriders })),
      );
    for (const overrider of applied.flatMap(({ overriders }) => overriders.plaintext ?? [])) patch(copy, overrider);
    if (applied.length > 0) annotations[annotation] = JSON.stringify(applied);
  }
  return annotations;
}

/** One operation of a JSON patch. It fails on a path that is not there, and then the cluster gets no Work. */
function patch(object: object, { path, operator, value }: PlaintextOverrider): void {
  const steps = path
    .split('/')
    .slice(1)
    .map((step) => step.replaceAll('~1', '/').replaceAll('~0', '~'));
  const last = steps.pop() ?? '';
  const parent = steps.reduce<unknown>((at, step) => (at as Record<string, unknown> | undefined)?.[step], object);
  if (typeof parent !== 'object' || parent === null || (operator !== 'add' && !(last in parent)))
    throw new Error(`an override cannot ${operator} ${path}, which is missing`);

  const values = operator === 'remove' ? [] : [structuredClone(value)];
  if (Array.isArray(parent))
    parent.splice(last === '-' ? parent.length : Number(last), Number(operator !== 'add'), ...values);
  else if (operator === 'remove') Reflect.deleteProperty(parent, last);
  else Reflect.set(parent, last, values[0]);
}
