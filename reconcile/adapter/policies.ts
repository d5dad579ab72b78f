import type { KubeClient } from '../../kube/client.js';
import { hasCode } from '../../kube/errors.js';
import type { KubeObject } from '../../kube/objects.js';
import type { Kind } from '../../model/reference.js';

/** Keeps only what `parse` finds. A hub that does not serve a kind has none of it. */
export async function readPolicies<T>(
  api: KubeClient,
  kinds: Kind[],
  parse: (object: KubeObject) => T[],
): Promise<T[]> {
  const read = async (kind: Kind): Promise<T[]> => {
    try {
      return (await api.snapshot(kind, {}, parse)).items.flat();
    } catch (error) {
      if (!hasCode(error, 404)) throw error;
      return [];
    }
  };
  return (await Promise.all(kinds.map(read))).flat();
}
