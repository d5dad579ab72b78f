import { z } from 'zod';
import { hasCode } from '../../kube/errors.js';
import * as kinds from '../../kube/objects.js';
import { groupKind, type Kind, type Reference } from '../../model/reference.js';
import { POD_KINDS } from './dependents.js';
import { INGRESS } from './entrances.js';
import type { MemberView, Scan } from './view.js';
import { CLAIM, VOLUME } from './volumes.js';

const { CLUSTER_ROLE, CLUSTER_ROLE_BINDING, listOf, ROLE, ROLE_BINDING, SECRET, SERVICE_ACCOUNT } = kinds;
const CONFIG_MAP: Kind = { apiVersion: 'v1', kind: 'ConfigMap' };
const PRIORITY_CLASS: Kind = { apiVersion: 'scheduling.k8s.io/v1', kind: 'PriorityClass' };
const RUNTIME_CLASS: Kind = { apiVersion: 'node.k8s.io/v1', kind: 'RuntimeClass' };
const STORAGE_CLASS: Kind = { apiVersion: 'storage.k8s.io/v1', kind: 'StorageClass' };
const INGRESS_CLASS: Kind = { apiVersion: INGRESS.apiVersion, kind: 'IngressClass' };

export const WORKLOAD_KINDS: Kind[] = [
  ...POD_KINDS,
  kinds.DEPLOYMENT,
  kinds.STATEFUL_SET,
  { apiVersion: 'apps/v1', kind: 'DaemonSet' },
  { apiVersion: 'batch/v1', kind: 'CronJob' },
];
export const BINDING_KINDS: Kind[] = [ROLE_BINDING, CLUSTER_ROLE_BINDING];

/** The kinds whose objects name others, each with the kinds that they name. A binding is needed by whatever runs as its subjects. */
const USES: [users: Kind[], used: Kind[]][] = [
  [WORKLOAD_KINDS, [CONFIG_MAP, SECRET, SERVICE_ACCOUNT, CLAIM, PRIORITY_CLASS, RUNTIME_CLASS, ...BINDING_KINDS]],
  [[SERVICE_ACCOUNT], [SECRET]],
  [BINDING_KINDS, [ROLE, CLUSTER_ROLE]],
  [[CLAIM], [VOLUME, STORAGE_CLASS]],
  [[INGRESS], [SECRET, INGRESS_CLASS]],
];

export function userKindsOf(kind: Kind): Kind[] {
  return USES.flatMap(([users, used]) => (used.map(groupKind).includes(groupKind(kind)) ? users : []));
}

const text = z.string().nullish();
const named = z.object({ name: text }).nullish();
const containers = listOf(
  z.object({
    env: listOf(z.object({ valueFrom: z.object({ configMapKeyRef: named, secretKeyRef: named }).nullish() })),
    envFrom: listOf(z.object({ configMapRef: named, secretRef: named })),
  }),
);
const volumeSchema = z.object({
  configMap: named,
  secret: z.object({ secretName: text }).nullish(),
  persistentVolumeClaim: z.object({ claimName: text }).nullish(),
  projected: z.object({ sources: listOf(z.object({ configMap: named, secret: named })) }).nullish(),
  csi: z.object({ nodePublishSecretRef: named }).nullish(),
});
const podSchema = z.object({
  containers,
  initContainers: containers,
  volumes: listOf(volumeSchema),
  imagePullSecrets: listOf(named),
  serviceAccountName: text,
  priorityClassName: text,
  runtimeClassName: text,
});
const template = z.object({ spec: podSchema }).optional();
const userSchema = z.object({
  spec: podSchema
    .extend({
      template,
      jobTemplate: z.object({ spec: z.object({ template }) }).optional(),
      volumeName: text,
      storageClassName: text,
      ingressClassName: text,
      tls: listOf(z.object({ secretName: text })),
    })
    .prefault({}),
  imagePullSecrets: listOf(named),
  roleRef: z.object({ kind: z.string(), name: z.string() }).optional(),
  subjects: listOf(z.object({ kind: z.string(), namespace: text, name: z.string() })),
});

/** An object, with those that it names and so needs. */
export interface User extends kinds.PartialObject {
  uses: Reference[];
  /** For a role binding: the accounts that get their rights from it. */
  accounts: Reference[];
}

function parseUser(object: kinds.KubeObject): User {
  const { spec, imagePullSecrets, roleRef, subjects } = userSchema.parse(object);
  const { namespace } = object.metadata;
  type Name = string | null | undefined;
  const anywhere = (kind: Kind, ...names: Name[]): Reference[] =>
    names.flatMap((name) => (name ? [{ ...kind, name }] : []));
  const here = (kind: Kind, ...names: Name[]): Reference[] =>
    anywhere(kind, ...names).map((it) => ({ ...it, namespace }));

  const pod = spec.template?.spec ?? spec.jobTemplate?.spec.template?.spec ?? spec;
  const all = [...pod.containers, ...pod.initContainers];
  const [values, sources] = [all.flatMap(({ env }) => env), all.flatMap(({ envFrom }) => envFrom)];
  const projected = pod.volumes.flatMap((volume) => volume.projected?.sources ?? []);
  const configMaps = [
    ...values.map(({ valueFrom }) => valueFrom?.configMapKeyRef),
    ...sources.map(({ configMapRef }) => configMapRef),
    ...[...pod.volumes, ...projected].map(({ configMap }) => configMap),
  ];
  const secrets = [
    ...values.map(({ valueFrom }) => valueFrom?.secretKeyRef),
    ...sources.map(({ secretRef }) => secretRef),
    ...projected.map(({ secret }) => secret),
    ...pod.volumes.map(({ csi }) => csi?.nodePublishSecretRef),
    ...pod.imagePullSecrets,
    ...imagePullSecrets,
  ];
  const uses = [
    ...here(CONFIG_MAP, ...configMaps.map((it) => it?.name)),
    ...here(SECRET, ...secrets.map((it) => it?.name)),
    ...here(SECRET, ...[...pod.volumes.map(({ secret }) => secret), ...spec.tls].map((it) => it?.secretName)),
    ...here(CLAIM, ...pod.volumes.map(({ persistentVolumeClaim }) => persistentVolumeClaim?.claimName)),
    ...here(SERVICE_ACCOUNT, all.length > 0 ? pod.serviceAccountName || 'default' : undefined),
    ...anywhere(PRIORITY_CLASS, pod.priorityClassName),
    ...anywhere(RUNTIME_CLASS, pod.runtimeClassName),
    ...anywhere(VOLUME, spec.volumeName),
    ...anywhere(STORAGE_CLASS, spec.storageClassName),
    ...anywhere(INGRESS_CLASS, spec.ingressClassName),
    ...(roleRef?.kind === ROLE.kind ? here(ROLE, roleRef.name) : anywhere(CLUSTER_ROLE, roleRef?.name)),
  ];
  const accounts = subjects
    .filter(({ kind }) => kind === SERVICE_ACCOUNT.kind)
    .map((subject) => ({ ...SERVICE_ACCOUNT, namespace: subject.namespace || namespace, name: subject.name }));
  return { ...kinds.partialObjectSchema.parse(object), uses, accounts };
}

export function unlessForbidden(error: unknown): undefined {
  if (!hasCode(error, 403)) throw error;
  return undefined;
}

/** Those of the kinds that may be listed. Pods always may, so that never hides a user that runs. */
export async function scanPermitted(member: MemberView, wanted: Kind[]): Promise<Scan> {
  const permitted: Kind[] = [];
  for (const kind of new Map(wanted.map((it) => [groupKind(it), it])).values()) {
    if (await member.scanKinds([kind]).catch(unlessForbidden)) permitted.push(kind);
  }
  return member.scanKinds(permitted);
}

/** In one namespace, or in all. Workloads come before their Pods, which makes for the better name in a reason. */
export async function readUsers(member: MemberView, userKinds: Kind[], namespace?: string): Promise<User[]> {
  const users: User[] = [];
  for (const kind of userKinds) {
    const list = await member.api.snapshot(kind, { namespace }, parseUser).catch(unlessForbidden);
    for (const user of list?.items ?? []) if (!user.metadata.deletionTimestamp) users.push(user);
  }
  return users.sort((a, b) => a.metadata.ownerReferences.length - b.metadata.ownerReferences.length);
}
