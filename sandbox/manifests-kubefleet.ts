import type { NewObject } from './manifests.js';
import {
  CLUSTER_PLACEMENT,
  PLACEMENT,
  type Policy,
  type ResourceSelector,
  type Strategy,
} from './stand-ins/kubefleet/kinds.js';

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

export const pickAll = (): Policy => ({ placementType: 'PickAll' });
export const pickN = (numberOfClusters: number): Policy => ({ placementType: 'PickN', numberOfClusters });
export const pickFixed = (...clusterNames: string[]): Policy => ({ placementType: 'PickFixed', clusterNames });
