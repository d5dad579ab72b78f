import { isTrue } from '../runtime/objects.js';
import type { Resource } from './kinds.js';

const DATA_KINDS = [
  ...['Namespace', 'Secret', 'ConfigMap', 'ServiceAccount', 'ResourceQuota', 'LimitRange', 'NetworkPolicy'],
  ...['Role', 'ClusterRole', 'RoleBinding', 'ClusterRoleBinding', 'PriorityClass', 'StorageClass', 'IngressClass'],
];

export function availabilityOf(copy: Resource): 'available' | 'unavailable' | 'untrackable' {
  const available = DATA_KINDS.includes(copy.kind) || check(copy);
  if (available === undefined) return 'untrackable';
  return available ? 'available' : 'unavailable';
}

function check(copy: Resource): boolean | undefined {
  const { spec = {}, status = {} } = copy;
  const count = (field: string): number => Number(status[field] ?? 0);
  const allAre = (wanted: number, ...fields: string[]): boolean =>
    count('observedGeneration') === copy.metadata.generation && fields.every((field) => count(field) === wanted);
  switch (copy.kind) {
    case 'Deployment':
    case 'StatefulSet':
      return allAre(Number(spec.replicas ?? 1), 'availableReplicas', 'updatedReplicas');
    case 'DaemonSet':
      return allAre(count('desiredNumberScheduled'), 'numberAvailable', 'updatedNumberScheduled');
    case 'Service':
      if (spec.type === 'ExternalName') return undefined;
      return (
        spec.type !== 'LoadBalancer' || !!(status.loadBalancer as { ingress?: unknown[] } | undefined)?.ingress?.length
      );
    case 'CustomResourceDefinition':
      return isTrue(copy, 'Established');
    case 'PodDisruptionBudget':
      return allAre(0) && isTrue(copy, 'DisruptionAllowed');
    default:
      return undefined;
  }
}
