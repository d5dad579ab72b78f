import { groupKind, groupOf, type Kind } from './reference.js';

/** In the order in which they leave a cluster: each may be needed by those before it. */
export const ROLES = ['workload', 'custom', 'operator', 'support', 'container'] as const;
export type Role = (typeof ROLES)[number];

const WORKLOADS = new Set([
  '/Pod',
  '/ReplicationController',
  'apps/Deployment',
  'apps/ReplicaSet',
  'apps/StatefulSet',
  'apps/DaemonSet',
  'batch/Job',
  'batch/CronJob',
]);

/** Deleting one deletes everything in it, whoever put it there. */
export function isContainer(kind: Kind): boolean {
  return ['/Namespace', 'apiextensions.k8s.io/CustomResourceDefinition'].includes(groupKind(kind));
}

export function isVolume(kind: Kind): boolean {
  return ['/PersistentVolumeClaim', '/PersistentVolume'].includes(groupKind(kind));
}

/** Other groups under k8s.io, such as sparkoperator.k8s.io, are a CRD's. */
const BUILT_IN_GROUP =
  /^(admissionregistration|apiextensions|apiregistration|authentication|authorization|certificates|coordination|discovery|events|(flowcontrol|internal)\.apiserver|networking|node|rbac\.authorization|resource|scheduling|storage|storagemigration)\.k8s\.io$/;

export function isCustom(kind: Kind): boolean {
  const group = groupOf(kind);
  return group.includes('.') && !BUILT_IN_GROUP.test(group);
}

export function runsPods(role: Role): boolean {
  return role === 'workload' || role === 'operator';
}

export function roleOf(kind: Kind, hasReplicas = false): Role {
  if (isContainer(kind)) return 'container';
  if (hasReplicas || WORKLOADS.has(groupKind(kind))) return 'workload';
  // A webhook that outlives its server can refuse the remaining deletions.
  return isCustom(kind) || kind.kind.endsWith('WebhookConfiguration') ? 'custom' : 'support';
}

/** What is still in the member, and so what else has to stay. */
export class Occupancy {
  private readonly firstByNamespace = new Map<string, number>();
  private first = Infinity;

  add(role: Role, namespace = ''): void {
    const rank = ROLES.indexOf(role);
    this.first = Math.min(this.first, rank);
    this.firstByNamespace.set(namespace, Math.min(this.firstByNamespace.get(namespace) ?? Infinity, rank));
  }

  /** A program can read any object of its namespace without naming it, so the namespace is the unit. */
  needs(role: Role, namespace?: string): boolean {
    const first = namespace && role !== 'operator' ? (this.firstByNamespace.get(namespace) ?? Infinity) : this.first;
    return first < ROLES.indexOf(role);
  }
}
