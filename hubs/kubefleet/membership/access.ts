import { isDeepStrictEqual } from 'node:util';
import { hasCode } from '../../../kube/errors.js';
import { NAMESPACE, referenceTo } from '../../../kube/objects.js';
import type { Permission } from '../../../kube/permissions.js';
import { kindOf } from '../../../model/kinds.js';
import type { Risk } from '../../../model/lists.js';
import { messageOf } from '../../../model/refusal.js';
import type { MemberPass } from '../../../reconcile/adapter/contract.js';
import type { Registration } from '../../../reconcile/adapter/facts.js';
import { findOwnNamespace, findTarget, isIntact } from '../../../reconcile/cluster/target.js';
import type { Cluster } from '../api/cluster.js';
import {
  BINDINGS,
  BUDGET,
  EVICTION,
  INTERNAL_MEMBER_CLUSTER,
  MEMBER_CLUSTER,
  memberNamespaceOf,
  PLACEMENTS,
  WORK,
} from '../api/names.js';

/** Those that only abandoning a member takes are not asked for ahead: a refusal then is a blocker. */
export function hubPermissions(name: string): Permission[] {
  const read = ['list', 'watch'];
  return [
    ...[MEMBER_CLUSTER, INTERNAL_MEMBER_CLUSTER, BUDGET].map((kind) => ({ ...kind, verbs: read })),
    { ...MEMBER_CLUSTER, name, verbs: ['get', 'patch', 'delete'] },
    ...PLACEMENTS.map((kind) => ({ ...kind, verbs: [...read, 'patch'] })),
    ...BINDINGS.map((kind) => ({ ...kind, verbs: [...read, 'patch', 'delete'] })),
    { ...EVICTION, verbs: [...read, 'create', 'delete'] },
    { ...WORK, verbs: read },
    { ...NAMESPACE, verbs: ['get'] },
  ];
}

/** The guard rail judges the caller, not the change, and RBAC does not show that. */
export function remedyFor(refusal: string): string | undefined {
  if (!/admission webhook "[^"]*guardrail[^"]*" denied/.test(refusal)) return undefined;
  const user = /user: '([^']*)'/.exec(refusal)?.[1] ?? 'this identity';
  return (
    `KubeFleet's guard rail refuses ${user}, whatever its roles. It admits any ServiceAccount, system:masters and ` +
    'kubeadm:cluster-admins. Apply deploy/kubefleet-rbac.yaml, and repeat the command as that ServiceAccount, with --kubeconfig.'
  );
}

/** What admission would say to the last step, found out while the member is still whole. */
export async function deletionConflicts(pass: MemberPass): Promise<Risk[]> {
  const cluster = kindOf(pass.summary).removesMember ? await findTarget(pass) : undefined;
  if (!cluster || !isIntact(cluster)) return [];
  const object = referenceTo(cluster);
  try {
    await pass.hub.api.rehearseDelete(object, { uid: cluster.metadata.uid });
    return [];
  } catch (error) {
    if (!hasCode(error, 400, 403, 422)) throw error;
    const refusal = messageOf(error);
    const remedy =
      remedyFor(refusal) ?? 'Remove the cause. If it is something that the hub placed there, drain the member first.';
    return [
      {
        object,
        reason: 'DeletionDenied',
        message: `the hub would refuse to delete it: ${refusal}. ${remedy.slice(0, -1)}`,
      },
    ];
  }
}

export async function readRegistration(pass: MemberPass, clusters: Cluster[]): Promise<Registration> {
  const namespace = await findOwnNamespace(pass);
  const own = clusters.find(({ metadata }) => metadata.uid === pass.target.uid);
  const identity = own?.spec.identity;
  const user = clusters.find((other) => other !== own && isDeepStrictEqual(other.spec.identity, identity));
  const apiVersion = identity?.kind === 'ServiceAccount' ? 'v1' : 'rbac.authorization.k8s.io/v1';
  const reason = user
    ? `it is the identity of ${user.metadata.name} too`
    : "the member's identity on the hub is not KubeFleet's; revoke it if nothing else uses it";
  const outlives = identity && identity.namespace !== memberNamespaceOf(pass.target.name);
  return {
    owned: namespace ? [namespace] : [],
    extra: [],
    kept: outlives ? [{ apiVersion, ...identity, reason }] : [],
  };
}
