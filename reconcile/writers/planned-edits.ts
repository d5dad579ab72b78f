import { type PartialObject, referenceTo } from '../../kube/objects.js';
import { isRecord } from '../../model/evidence/traits.js';
import type { JsonPatch } from '../../model/lists.js';
import type { Pass } from '../pass.js';

/** Puts into the plan what a merge patch will do to the spec of a user's object. unmoor's own marks are left out. */
export function planEdit(pass: Pass, object: PartialObject, { spec }: { spec?: object }, reason: string): void {
  const patch = asJsonPatch('/spec', ('spec' in object && object.spec) || {}, spec);
  if (patch.length > 0) pass.ledger.put('plan.edits', { object: referenceTo(object), patch, reason });
}

const isMap = (value: unknown): value is Record<string, unknown> => isRecord(value) && !Array.isArray(value);

/** The keys are those of a Kubernetes type, so none needs escaping. */
function asJsonPatch(path: string, before: unknown, merge: unknown): JsonPatch {
  if (merge === undefined) return [];
  if (merge === null) return before === undefined ? [] : [{ op: 'remove', path }];
  if (!isMap(merge) || !isMap(before)) return [{ op: 'add', path, value: merge }];
  return Object.entries(merge).flatMap(([key, value]) => asJsonPatch(`${path}/${key}`, before[key], value));
}
