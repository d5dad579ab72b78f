import { groupOf } from '../model/reference.js';
import type { NewObject } from './manifests.js';
import {
  CLUSTER_PLACEMENT,
  OVERRIDE,
  type OverrideRule,
  PLACEMENT,
  type Policy,
  type ResourceSelector,
  type Strategy,
} from './stand-ins/kubefleet/kinds.js';
import { MEMBER_NAME } from './stand-ins/kubefleet/marks.js';

export function clusterPlacement(
  name: string,
  resourceSelectors: ResourceSelector[],
  policy?: Policy,
  strategy?: Strategy,
): NewObject {
  return { ...CLUSTER_PLACEMENT, metadata: { name }, spec: { resourceSelectors, policy, strategy } };
}

export function placement(
  namespace: string,
  name: string,
  resourceSelectors: ResourceSelector[],
  policy?: Policy,
  strategy?: Strategy,
): NewObject {
  return { ...PLACEMENT, metadata: { namespace, name }, spec: { resourceSelectors, policy, strategy } };
}

/** With everything in it, unless the scope is `NamespaceOnly`. */
export function selectNamespace(name: string, scope?: ResourceSelector['selectionScope']): ResourceSelector {
  return { group: '', version: 'v1', kind: 'Namespace', name, selectionScope: scope };
}

export function select({ apiVersion, kind, metadata }: NewObject): ResourceSelector {
  return { group: groupOf({ apiVersion }), version: apiVersion.split('/').pop() ?? '', kind, name: metadata.name };
}

/** Changes what a cluster-scoped placement puts into every member but one. */
export function overrideOutside(
  member: string,
  placementName: string,
  object: NewObject,
  rule: OverrideRule,
): NewObject {
  const labelSelector = { matchExpressions: [{ key: MEMBER_NAME, operator: 'NotIn', values: [member] }] };
  const overrideRules = [{ ...rule, clusterSelector: { clusterSelectorTerms: [{ labelSelector }] } }];
  return {
    ...OVERRIDE,
    metadata: { namespace: object.metadata.namespace, name: object.metadata.name },
    spec: { placement: { name: placementName }, resourceSelectors: [select(object)], policy: { overrideRules } },
  };
}

export const pickAll = (): Policy => ({ placementType: 'PickAll' });
export const pickN = (numberOfClusters: number): Policy => ({ placementType: 'PickN', numberOfClusters });
export const pickFixed = (...clusterNames: string[]): Policy => ({ placementType: 'PickFixed', clusterNames });
