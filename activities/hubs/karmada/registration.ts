import { createHash } from 'node:crypto';
import { z } from 'zod';
import type { Reference } from '../../../model/reference.js';
import type { KubeClient } from '../../kube/client.js';
import { connect } from '../../kube/connect.js';
import * as kinds from '../../kube/objects.js';
import type { Permission } from '../../kube/permissions.js';
import type { Look } from '../../survey/look.js';
import { findOwnNamespace, findSuccessor } from '../../target.js';
import type { Registration } from '../hub.js';
import type { Cluster } from './cluster.js';
import {
  CLUSTER,
  CLUSTER_RESOURCE_BINDING,
  CREDENTIALS_NAMESPACE,
  executionNamespaceOf,
  RESOURCE_BINDING,
  WORK,
} from './names.js';

const credentialsSchema = z.object({ token: z.string().optional(), caBundle: z.string().optional() }).prefault({});

export function credentialsNamespaceOf({ spec }: Cluster): string {
  return spec.secretRef?.namespace ?? spec.impersonatorSecretRef?.namespace ?? CREDENTIALS_NAMESPACE;
}

function secretsOf({ spec }: Cluster): Reference[] {
  return [spec.secretRef, spec.impersonatorSecretRef].flatMap((secret) =>
    secret ? [{ ...kinds.SECRET, ...secret }] : [],
  );
}

/** What `karmadactl register` grants an agent on the hub, outside the execution namespace. */
function agentRightsOf(cluster: Cluster): Reference[] {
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
    ...agentRightsOf(cluster).map((object) => ({ ...object, verbs: ['get', 'delete'] })),
  ];
}

export async function findAll(api: KubeClient, references: Reference[]): Promise<kinds.KubeObject[]> {
  return (await Promise.all(references.map((reference) => api.get(reference)))).filter(
    (object) => object !== undefined,
  );
}

export async function readRegistration(look: Look, cluster: Cluster): Promise<Registration> {
  const { api } = look.hub;
  const { uid } = look.target;
  const namespace = await findOwnNamespace(look);
  if (await findSuccessor(look)) return { owned: namespace ? [namespace] : [], extra: [], kept: [] };
  const secrets = await findAll(api, secretsOf(cluster));
  const goesWithCluster = ({ metadata: { ownerReferences } }: kinds.Header): boolean =>
    ownerReferences.length > 0 && ownerReferences.every((owner) => owner.uid === uid);
  const reason = 'the Cluster does not own it, so others may use it';
  return {
    owned: [...(namespace ? [namespace] : []), ...secrets.filter(goesWithCluster)],
    extra: await findAll(api, agentRightsOf(cluster)),
    kept: secrets
      .filter((secret) => !goesWithCluster(secret))
      .map((secret) => ({ ...kinds.referenceTo(secret), reason })),
  };
}

export async function connectToMember(
  hub: KubeClient,
  { spec, metadata }: Cluster,
): Promise<{ api: KubeClient; fingerprint: string } | undefined> {
  const secret = spec.secretRef && (await hub.get({ ...kinds.SECRET, ...spec.secretRef }));
  const { token, caBundle } = credentialsSchema.parse(secret?.data ?? {});
  if (!spec.apiEndpoint || !token) return undefined;
  const credentials = {
    context: metadata.name,
    cluster: {
      server: spec.apiEndpoint,
      'certificate-authority-data': caBundle,
      'insecure-skip-tls-verify': spec.insecureSkipTLSVerification,
      'proxy-url': spec.proxyURL,
    },
    user: { token: Buffer.from(token, 'base64').toString().trim() },
  };
  const fingerprint = createHash('sha256')
    .update(JSON.stringify([credentials, spec.proxyHeader]))
    .digest('hex');
  return { api: connect(credentials, { proxyHeaders: spec.proxyHeader }), fingerprint };
}
