import { isTrue } from '../runtime/objects.js';
import type { Resource, Status } from './kinds.js';
import { TEMPLATE_GENERATION } from './marks.js';

/** The status fields that reach the hub. A StatefulSet's leave out `observedGeneration`, as upstream's do. */
const REFLECTED: Record<string, string[]> = {
  'apps/v1 Deployment': [
    'replicas',
    'updatedReplicas',
    'readyReplicas',
    'availableReplicas',
    'unavailableReplicas',
    'observedGeneration',
  ],
  'apps/v1 ReplicaSet': ['replicas', 'readyReplicas', 'availableReplicas', 'observedGeneration'],
  'apps/v1 StatefulSet': ['replicas', 'updatedReplicas', 'readyReplicas', 'availableReplicas', 'currentReplicas'],
  'apps/v1 DaemonSet': [
    'currentNumberScheduled',
    'desiredNumberScheduled',
    'updatedNumberScheduled',
    'numberAvailable',
    'numberMisscheduled',
    'numberReady',
    'numberUnavailable',
    'observedGeneration',
  ],
  'batch/v1 Job': ['active', 'succeeded', 'failed', 'conditions', 'startTime', 'completionTime'],
  'policy/v1 PodDisruptionBudget': [
    'disruptionsAllowed',
    'expectedPods',
    'desiredHealthy',
    'currentHealthy',
    'disruptedPods',
  ],
};

const typeOf = ({ apiVersion, kind }: Resource): string => `${apiVersion} ${kind}`;

export const reflectedFields = (object: Resource): string[] | undefined => REFLECTED[typeOf(object)];

/** What the hub learns of a copy's status: chosen fields for the kinds that Karmada knows, else all of it. */
export function reflectStatus(copy: Resource): Status | undefined {
  const { status, metadata } = copy;
  if (typeOf(copy) === 'v1 Service')
    return copy.spec?.type === 'LoadBalancer' ? { loadBalancer: status?.loadBalancer } : undefined;
  const fields = reflectedFields(copy);
  if (!status || !fields) return status;
  const chosen = Object.fromEntries(Object.entries(status).filter(([field]) => fields.includes(field)));
  if (copy.apiVersion !== 'apps/v1') return chosen;
  const resourceTemplateGeneration = Number(metadata.annotations[TEMPLATE_GENERATION]) || undefined;
  return { ...chosen, generation: metadata.generation, resourceTemplateGeneration };
}

export function isHealthy(copy: Resource): boolean {
  const { spec = {}, status = {} } = copy;
  const count = (field: string): number => Number(status[field] ?? 0);
  const observed = count('observedGeneration') === copy.metadata.generation;
  const hasAddress = !!(status.loadBalancer as { ingress?: unknown[] } | undefined)?.ingress?.length;
  switch (typeOf(copy)) {
    case 'apps/v1 Deployment':
    case 'apps/v1 StatefulSet':
      return (
        observed &&
        count('updatedReplicas') >= Number(spec.replicas) &&
        count('availableReplicas') >= count('updatedReplicas')
      );
    case 'apps/v1 ReplicaSet':
      return observed && count('availableReplicas') >= Number(spec.replicas);
    case 'apps/v1 DaemonSet':
      return (
        observed &&
        count('updatedNumberScheduled') >= count('desiredNumberScheduled') &&
        count('numberAvailable') >= count('updatedNumberScheduled')
      );
    case 'v1 Pod':
      return status.phase === 'Succeeded' || (status.phase === 'Running' && isTrue(copy, 'Ready'));
    case 'v1 Service':
      return spec.type !== 'LoadBalancer' || hasAddress;
    case 'networking.k8s.io/v1 Ingress':
      return hasAddress;
    case 'v1 PersistentVolumeClaim':
      return status.phase === 'Bound';
    case 'policy/v1 PodDisruptionBudget':
      return count('currentHealthy') >= count('desiredHealthy');
    default:
      return true;
  }
}
