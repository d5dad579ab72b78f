import { isRecord } from '../../model/evidence/traits.js';
import type { JsonPatch } from '../../model/lists.js';
import type { Reference } from '../../model/reference.js';
import type { Naming } from './facts.js';

/** Cannot be mended by taking something out. */
const EMPTIED = 'emptied';

/**
 * Finds a cluster's name in a policy's `clusterNames` and `exclude`, at any depth.
 * No `clusterNames` means every cluster, so where it is the only name, the rule that has it goes as a whole.
 */
export function namingIn(policy: Reference, spec: unknown, cluster: string): Naming[] {
  const patch = without(cluster, '/spec', spec);
  if (patch === EMPTIED) return [{ policy }];
  return patch.length > 0 ? [{ policy, patch }] : [];
}

function without(cluster: string, path: string, value: unknown): JsonPatch | typeof EMPTIED {
  if (!isRecord(value) || path.endsWith('/overriders')) return [];
  if (!Array.isArray(value)) {
    const parts = Object.entries(value).map(([key, inner]) => without(cluster, `${path}/${key}`, inner));
    return parts.includes(EMPTIED) ? EMPTIED : (parts as JsonPatch[]).flat();
  }
  const hasNames = /\/(clusterNames|exclude)$/.test(path);
  const parts = value.map((item, index) =>
    hasNames && item === cluster ? EMPTIED : without(cluster, `${path}/${index}`, item),
  );
  if (parts.length > 0 && parts.every((part) => part === EMPTIED) && !path.endsWith('/exclude')) return EMPTIED;
  const removal = (index: number): JsonPatch => [
    { op: 'test', path: `${path}/${index}`, value: value[index] as unknown },
    { op: 'remove', path: `${path}/${index}` },
  ];
  // From the end, so that the indexes hold.
  return parts
    .map((part, index) => (part === EMPTIED ? removal(index) : part))
    .reverse()
    .flat();
}
