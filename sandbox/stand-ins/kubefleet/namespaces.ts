import type { KubeClient } from '../../../kube/client.js';
import { NAMESPACE, referenceTo, ROLE, ROLE_BINDING, SECRET } from '../../../kube/objects.js';
import { finalize } from '../runtime/namespaces.js';
import { isDeleting } from '../runtime/objects.js';
import { INTERNAL_MEMBER_CLUSTER, WORK } from './kinds.js';

export const KINDS_IN_MEMBER_NAMESPACE = [
  WORK,
  INTERNAL_MEMBER_CLUSTER,
  ROLE,
  ROLE_BINDING,
  SECRET,
  { apiVersion: 'v1', kind: 'ConfigMap' },
];

/**
 * One step of what Kubernetes does to a member's Terminating namespace, without its pauses of 5 s and more. Finalizers
 * hold as usual. True once there is nothing more to do.
 */
export async function hastenTermination(api: KubeClient, name: string): Promise<boolean> {
  const namespace = await api.get({ ...NAMESPACE, name });
  if (!namespace || !isDeleting(namespace)) return true;
  const lists = await Promise.all(KINDS_IN_MEMBER_NAMESPACE.map((kind) => api.list(kind, { namespace: name })));
  const contents = lists.flat();
  for (const object of contents.filter((it) => !isDeleting(it)))
    await api.delete(referenceTo(object), { uid: object.metadata.uid });
  if (contents.length > 0) return false;
  await finalize(api, namespace);
  return true;
}
