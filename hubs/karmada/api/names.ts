import type { Kind } from '../../../model/reference.js';
import { CORDON_KEY } from '../../../reconcile/cluster/claim.js';

export const CLUSTER: Kind = { apiVersion: 'cluster.karmada.io/v1alpha1', kind: 'Cluster' };
export const RESOURCE_BINDING: Kind = { apiVersion: 'work.karmada.io/v1alpha2', kind: 'ResourceBinding' };
export const CLUSTER_RESOURCE_BINDING: Kind = { ...RESOURCE_BINDING, kind: 'ClusterResourceBinding' };
export const WORK: Kind = { apiVersion: 'work.karmada.io/v1alpha1', kind: 'Work' };
export const LEASE: Kind = { apiVersion: 'coordination.k8s.io/v1', kind: 'Lease' };
export const MULTI_CLUSTER_SERVICE: Kind = {
  apiVersion: 'networking.karmada.io/v1alpha1',
  kind: 'MultiClusterService',
};

export const MANAGED = 'karmada.io/managed';
export const WORK_ID = 'work.karmada.io/permanent-id';
export const BINDING_IDS = [
  'resourcebinding.karmada.io/permanent-id',
  'clusterresourcebinding.karmada.io/permanent-id',
];
export const POLICY_IDS = [
  'propagationpolicy.karmada.io/permanent-id',
  'clusterpropagationpolicy.karmada.io/permanent-id',
];
export const PROTECTED = 'resourcetemplate.karmada.io/deletion-protected';
export const TEMPLATE_GENERATION = 'resourcetemplate.karmada.io/generation';
/** With this label, the number of replicas is the member's to set. */
export const RETAIN_REPLICAS = 'resourcetemplate.karmada.io/retain-replicas';
/** As a binding's schedulerName, it keeps the scheduler away until the binding's owner changes something. */
export const NO_SCHEDULER = 'unmoor';
/** Where `karmadactl join` puts credentials unless told otherwise, on the hub and in the member. */
export const CREDENTIALS_NAMESPACE = 'karmada-cluster';

export function executionNamespaceOf(cluster: string): string {
  return `karmada-es-${cluster}`;
}

export function clusterOfNamespace(namespace = ''): string | undefined {
  const prefix = executionNamespaceOf('');
  return namespace.startsWith(prefix) ? namespace.slice(prefix.length) : undefined;
}

export const CLUSTER_FINALIZER = 'karmada.io/cluster-controller';
export const WORK_FINALIZER = 'karmada.io/execution-controller';

export const CORDON = { key: CORDON_KEY, effect: 'NoSchedule' };
