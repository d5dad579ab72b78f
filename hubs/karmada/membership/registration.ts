import { z } from 'zod';
import type { KubeClient } from '../../../kube/client.js';
import * as kinds from '../../../kube/objects.js';
import { missingPermissions, type Permission } from '../../../kube/permissions.js';
import { describe, type Reference } from '../../../model/reference.js';
import type { MemberPass } from '../../../reconcile/adapter/contract.js';
import type { Registration } from '../../../reconcile/adapter/facts.js';
import { findOwnNamespace, findNamesake } from '../../../reconcile/cluster/target.js';
import { BINDING_KINDS, unlessForbidden } from '../../../reconcile/member/uses.js';
import type { Cluster } from '../api/cluster.js';
import {
  CLUSTER,
  CLUSTER_RESOURCE_BINDING,
  CREDENTIALS_NAMESPACE,
  executionNamespaceOf,
  RESOURCE_BINDING,
  WORK,
} from '../api/names.js';

export const roleBindingSchema = kinds.partialObjectSchema.extend({
  roleRef: z.object({ kind: z.string(), name: z.string() }),
  subjects: kinds.listOf(z.object({ kind: z.string(), namespace: z.string().optional(), name: z.string() })),
});

export function credentialsNamespaceOf({ spec }: Cluster): string {
  return spec.secretRef?.namespace ?? spec.impersonatorSecretRef?.namespace ?? CREDENTIALS_NAMESPACE;
}

export function secretsOf({ spec }: Cluster): Reference[] {
  return [spec.secretRef, spec.impersonatorSecretRef].flatMap((secret) =>
    secret ? [{ ...kinds.SECRET, ...secret }] : [],
  );
}

/** The other Clusters that name the Secret. */
export function usersOfSecret(
  secret: { namespace?: string; name: string },
  cluster: Cluster,
  clusters: Cluster[],
): Cluster[] {
  const names = (other: Cluster): boolean =>
    secretsOf(other).some(({ namespace, name }) => namespace === secret.namespace && name === secret.name);
  return clusters.filter((other) => other.metadata.name !== cluster.metadata.name && names(other));
}

/** The Secrets that would go with the Cluster, each with the other Clusters that name it but do not own it yet. */
async function findBequests(
  api: KubeClient,
  cluster: Cluster,
  clusters: Cluster[],
): Promise<[kinds.PartialObject, Cluster[]][]> {
  const shared = secretsOf(cluster).filter((secret) => usersOfSecret(secret, cluster, clusters).length > 0);
  return (await findAll(api, shared)).flatMap((secret): [kinds.PartialObject, Cluster[]][] => {
    const isOwner = ({ metadata }: Cluster): boolean =>
      secret.metadata.ownerReferences.some(({ uid }) => uid === metadata.uid);
    const heirs = usersOfSecret(secret.metadata, cluster, clusters).filter((other) => !isOwner(other));
    return isOwner(cluster) && heirs.length > 0 ? [[secret, heirs]] : [];
  });
}

/** Makes its other users owners of a Secret too, so that the garbage collector takes it with the last of them. */
export async function handOverSecrets(pass: MemberPass, cluster: Cluster, clusters: Cluster[]): Promise<boolean> {
  const bequests = await findBequests(pass.hub.api, cluster, clusters);
  for (const [secret, heirs] of bequests) {
    const added = heirs.map(({ metadata: { name, uid } }) => ({ ...CLUSTER, name, uid }));
    pass.patch(secret, { metadata: { ownerReferences: [...secret.metadata.ownerReferences, ...added] } });
  }
  return bequests.length === 0;
}

export async function handOverPermissions(
  api: KubeClient,
  cluster: Cluster,
  clusters: Cluster[],
): Promise<Permission[]> {
  const bequests = await findBequests(api, cluster, clusters);
  return bequests.map(([secret]) => ({ ...kinds.referenceTo(secret), verbs: ['patch'] }));
}

/** What `karmadactl register` grants an agent on the hub, outside the execution namespace. */
export function agentRightsOf(cluster: Cluster): Reference[] {
  if (!cluster.hasAgent) return [];
  const name = `system:karmada:${cluster.metadata.name}:agent`;
  const forSecrets = { namespace: credentialsNamespaceOf(cluster), name: `${name}-secret` };
  return [
    { ...kinds.CLUSTER_ROLE_BINDING, name },
    { ...kinds.CLUSTER_ROLE, name },
    { ...kinds.ROLE_BINDING, ...forSecrets },
    { ...kinds.ROLE, ...forSecrets },
  ];
}

export function hubPermissions(cluster: Cluster): Permission[] {
  const { name } = cluster.metadata;
  const read = ['list', 'watch'];
  return [
    { ...CLUSTER, verbs: read },
    { ...CLUSTER, name, verbs: ['get', 'patch', 'delete'] },
    { ...RESOURCE_BINDING, verbs: [...read, 'patch'] },
    { ...CLUSTER_RESOURCE_BINDING, verbs: [...read, 'patch'] },
    { ...WORK, namespace: executionNamespaceOf(name), verbs: [...read, 'patch', 'delete'] },
    { ...kinds.NAMESPACE, verbs: ['get'] },
    { ...kinds.DISRUPTION_BUDGET, verbs: ['list'] },
    ...secretsOf(cluster).map((secret) => ({ ...secret, verbs: ['get'] })),
    ...agentRightsOf(cluster).map((object) => ({ ...object, verbs: ['get'] })),
  ];
}

export async function findAll(api: KubeClient, references: Reference[]): Promise<kinds.KubeObject[]> {
  return (await Promise.all(references.map((reference) => api.get(reference)))).filter(
    (object) => object !== undefined,
  );
}

export async function readRegistration(pass: MemberPass, cluster: Cluster, clusters: Cluster[]): Promise<Registration> {
  const { api } = pass.hub;
  const namespace = await findOwnNamespace(pass);
  const registration: Registration = { owned: namespace ? [namespace] : [], extra: [], kept: [] };
  if (await findNamesake(pass)) return registration;
  const sort = (object: kinds.PartialObject, goesIn: kinds.PartialObject[], reason?: string): void =>
    void (reason ? registration.kept.push({ ...kinds.referenceTo(object), reason }) : goesIn.push(object));

  for (const secret of await findAll(api, secretsOf(cluster))) {
    const { ownerReferences: owners } = secret.metadata;
    const [user] = usersOfSecret(secret.metadata, cluster, clusters);
    const isOwned = owners.length > 0 && owners.every(({ uid }) => uid === pass.target.uid);
    const unowned = isOwned ? undefined : 'the Cluster does not own it, so others may use it';
    sort(secret, registration.owned, user ? `the Cluster ${user.metadata.name} uses it too` : unowned);
  }
  const rights = await findAll(api, agentRightsOf(cluster));
  const denied = await missingPermissions(
    api,
    rights.map((object) => ({ ...kinds.referenceTo(object), verbs: ['delete'] })),
  );
  const mustStay =
    denied.length > 0 &&
    "the agent keeps this right until you delete it, as unmoor may not; the chart's rbac.karmada.pullMembers allows that";
  for (const object of rights)
    sort(object, registration.extra, mustStay || (await whoElseHas(api, object, rights, cluster)));

  const home = credentialsNamespaceOf(cluster);
  const isLast = clusters.every((it) => it.metadata.uid === pass.target.uid || credentialsNamespaceOf(it) !== home);
  for (const object of await findAll(api, isLast ? [{ ...kinds.NAMESPACE, name: home }] : []))
    if (object.metadata.name !== pass.hub.namespace) sort(object, [], "the hub keeps every member's credentials in it");
  return registration;
}

/** Why an agent's role or binding on the hub is not provably that agent's alone. */
async function whoElseHas(
  api: KubeClient,
  object: kinds.KubeObject,
  rights: kinds.KubeObject[],
  cluster: Cluster,
): Promise<string | undefined> {
  const agent = `system:karmada:agent:${cluster.metadata.name}`;
  const bindsOthers = (binding: kinds.KubeObject): boolean =>
    roleBindingSchema.parse(binding).subjects.some(({ kind, name }) => kind !== 'User' || name !== agent);
  if (object.kind.endsWith('Binding')) return bindsOthers(object) ? 'it also binds others' : undefined;

  const { name, namespace } = object.metadata;
  const going = rights.filter((it) => it.kind.endsWith('Binding') && !bindsOthers(it)).map((it) => it.metadata.uid);
  for (const kind of namespace ? [kinds.ROLE_BINDING] : BINDING_KINDS) {
    const bindings = await api.list(kind, { namespace }).catch(unlessForbidden);
    if (!bindings) return `it cannot be seen to be unused, as ${kind.kind}s may not be listed`;
    const user = bindings
      .map((binding) => roleBindingSchema.parse(binding))
      .find(
        ({ roleRef, metadata }) =>
          roleRef.kind === object.kind && roleRef.name === name && !going.includes(metadata.uid),
      );
    if (user) return `${describe(kinds.referenceTo(user))} uses it`;
  }
  return undefined;
}
