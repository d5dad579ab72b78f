import { z } from 'zod';
import type { KubeClient } from '../../../kube/client.js';
import { type KubeObject, listOf, referenceTo } from '../../../kube/objects.js';
import type { Kind, Reference } from '../../../model/reference.js';
import { selectorSchema, selects } from '../../../model/selector.js';
import type { NameLists } from '../../../model/succession/sites.js';
import type { Naming, Override } from '../../../reconcile/adapter/facts.js';
import { namingIn } from '../../../reconcile/adapter/naming.js';
import { readPolicies } from '../../../reconcile/adapter/policies.js';
import { affinitySchema } from './binding.js';
import type { Cluster } from './cluster.js';
import { matches } from './placement.js';

export const policyKinds = (...names: string[]): Kind[] =>
  names.map((kind) => ({ apiVersion: 'policy.karmada.io/v1alpha1', kind }));
export const OVERRIDES = policyKinds('OverridePolicy', 'ClusterOverridePolicy');
const POLICIES = [...policyKinds('PropagationPolicy', 'ClusterPropagationPolicy'), ...OVERRIDES];

export const NAME_LISTS: NameLists = {
  all: /\/(clusterNames|exclude|(provider|consumer|serviceProvision|serviceConsumption)Clusters|staticAssignments)$/,
  // A quota's assignments may not exceed its total, and nothing would start where dispatch is suspended.
  exclusive: /\/(staticAssignments|dispatchingOnClusters\/clusterNames)$/,
};

const keyed = listOf(z.object({ value: z.record(z.string(), z.unknown()).nullish() }));
const ofContainers = listOf(z.object({ containerName: z.string() }));
const ruleSchema = z.object({
  targetCluster: affinitySchema.nullish(),
  overriders: z
    .object({
      plaintext: listOf(z.object({ path: z.string() })),
      imageOverrider: listOf(z.object({ component: z.string() })),
      commandOverrider: ofContainers,
      argsOverrider: ofContainers,
      labelsOverrider: keyed,
      annotationsOverrider: keyed,
      fieldOverrider: listOf(z.object({ fieldPath: z.string() })),
    })
    .prefault({}),
});
const selectorsSchema = listOf(
  z.object({
    apiVersion: z.string(),
    kind: z.string(),
    namespace: z.string().optional(),
    name: z.string().optional(),
    labelSelector: selectorSchema.nullish(),
  }),
);
const specSchema = ruleSchema.extend({ resourceSelectors: selectorsSchema, overrideRules: listOf(ruleSchema) });

function fieldsOf({ overriders: it }: z.infer<typeof ruleSchema>): string[] {
  const keysOf = (entries: z.infer<typeof keyed>): string[] => entries.flatMap(({ value }) => Object.keys(value ?? {}));
  return [
    ...it.plaintext.map(({ path }) => path),
    ...it.fieldOverrider.map(({ fieldPath }) => fieldPath),
    ...it.imageOverrider.map(({ component }) => `the image's ${component.toLowerCase()}`),
    ...it.commandOverrider.map(({ containerName }) => `the command of ${containerName}`),
    ...it.argsOverrider.map(({ containerName }) => `the arguments of ${containerName}`),
    ...keysOf(it.labelsOverrider).map((key) => `the label ${key}`),
    ...keysOf(it.annotationsOverrider).map((key) => `the annotation ${key}`),
  ];
}

export function parseOverrides(object: KubeObject, clusters: Cluster[]): Override[] {
  const policy = referenceTo(object);
  const { resourceSelectors, overrideRules, ...single } = specSchema.parse(object.spec);
  const isSelected = (it: Reference, labels: Record<string, string>): boolean =>
    (!policy.namespace || policy.namespace === it.namespace) &&
    (resourceSelectors.length === 0 ||
      resourceSelectors.some(
        ({ apiVersion, kind, namespace, name, labelSelector }) =>
          apiVersion === it.apiVersion &&
          kind === it.kind &&
          (!namespace || namespace === it.namespace) &&
          (name ? name === it.name : selects(labelSelector ?? {}, labels)),
      ));
  return (overrideRules.length > 0 ? overrideRules : [single]).map((rule) => {
    const matching = clusters.filter((cluster) => !rule.targetCluster || matches(cluster, rule.targetCluster));
    const names = new Set(matching.map(({ metadata }) => metadata.name));
    return { policy, selects: isSelected, appliesIn: (cluster) => names.has(cluster), fields: fieldsOf(rule) };
  });
}

export function readOverrides(api: KubeClient, clusters: Cluster[]): Promise<Override[]> {
  return readPolicies(api, OVERRIDES, (object) => parseOverrides(object, clusters));
}

export function policiesNaming(api: KubeClient, cluster: string): Promise<Naming[]> {
  return readPolicies(api, POLICIES, (object) => namingIn(referenceTo(object), object.spec, cluster));
}
