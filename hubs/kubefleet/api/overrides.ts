import { z } from 'zod';
import type { KubeClient } from '../../../kube/client.js';
import { type KubeObject, listOf, NAMESPACE, referenceTo } from '../../../kube/objects.js';
import { groupOf, type Reference } from '../../../model/reference.js';
import { selectorSchema, selects } from '../../../model/selector.js';
import type { Override } from '../../../reconcile/adapter/facts.js';
import { readPolicies } from '../../../reconcile/adapter/policies.js';
import type { Cluster } from './cluster.js';
import { OVERRIDES } from './names.js';

const selectorsSchema = listOf(
  z.object({ group: z.string().default(''), kind: z.string(), name: z.string().default('') }),
);
const ruleSchema = z.object({
  clusterSelector: z
    .object({ clusterSelectorTerms: listOf(z.object({ labelSelector: selectorSchema.nullish() })) })
    .nullish(),
  jsonPatchOverrides: listOf(z.object({ path: z.string() })),
});
const specSchema = z.object({
  clusterResourceSelectors: selectorsSchema,
  resourceSelectors: selectorsSchema,
  policy: z.object({ overrideRules: listOf(ruleSchema) }).prefault({}),
});

export function parseOverrides(object: KubeObject, clusters: Cluster[]): Override[] {
  const [policy, spec] = [referenceTo(object), specSchema.parse(object.spec)];
  const isSelected = (it: Reference): boolean =>
    [...spec.clusterResourceSelectors, ...spec.resourceSelectors].some(
      ({ group, kind, name }) =>
        (group === groupOf(it) && kind === it.kind && name === it.name && policy.namespace === it.namespace) ||
        // One that selects a Namespace changes all that is in it.
        (!policy.namespace && kind === NAMESPACE.kind && name === it.namespace),
    );
  return spec.policy.overrideRules.map(({ clusterSelector, jsonPatchOverrides }) => {
    const terms = clusterSelector?.clusterSelectorTerms;
    const matching = clusters.filter(
      ({ metadata }) =>
        terms?.length === 0 ||
        terms?.some(({ labelSelector }) => labelSelector && selects(labelSelector, metadata.labels)),
    );
    const names = new Set(matching.map(({ metadata }) => metadata.name));
    return {
      policy,
      selects: isSelected,
      appliesIn: (cluster) => names.has(cluster),
      fields: jsonPatchOverrides.map(({ path }) => path),
    };
  });
}

export function readOverrides(api: KubeClient, clusters: Cluster[]): Promise<Override[]> {
  return readPolicies(api, OVERRIDES, (object) => parseOverrides(object, clusters));
}
