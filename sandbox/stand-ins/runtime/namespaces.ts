import type { KubeClient } from '../../../kube/client.js';
import { hasCode } from '../../../kube/errors.js';
import { type KubeObject, referenceTo } from '../../../kube/objects.js';

/** Ends a Terminating namespace that is known to be empty. Its controller would wait 5 s, and then go through every kind. */
export async function finalize(api: KubeClient, namespace: KubeObject): Promise<void> {
  const path = `${await api.pathOf(referenceTo(namespace))}/finalize`;
  await api.transport
    .json({ method: 'PUT', path, body: { ...namespace, spec: { finalizers: [] } } })
    .catch((error: unknown) => {
      if (!hasCode(error, 404)) throw error;
    });
}
