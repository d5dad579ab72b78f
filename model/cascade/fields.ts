import type { Check, RuleLink } from './rules.js';

type Fields = Record<string, unknown>;
const isFields = (value: unknown): value is Fields =>
  typeof value === 'object' && value !== null && !Array.isArray(value);
const childOf = (value: unknown, key: string): unknown =>
  isFields(value) && Object.hasOwn(value, key) ? value[key] : undefined;

/** The values at a dotted path. A list on the way stands for each of its items. */
export function valuesAt(object: unknown, path: string | string[]): unknown[] {
  const keys = typeof path === 'string' ? path.split('.') : path;
  return keys.reduce<unknown[]>((values, key) => values.flatMap((value) => childOf(value, key) ?? []), [object]);
}

export function textsAt(object: unknown, path: string | string[], fallback?: string): string[] {
  const texts = valuesAt(object, path).flatMap((value) =>
    (typeof value === 'string' && value !== '') || typeof value === 'number' ? [String(value)] : [],
  );
  return texts.length === 0 && fallback !== undefined ? [fallback] : texts;
}

/** The names that an object gives through a rule's link. */
export function namesIn(object: unknown, { field, label, annotation = '', default: fallback }: RuleLink): string[] {
  return textsAt(
    object,
    field ?? (label ? ['metadata', 'labels', label] : ['metadata', 'annotations', annotation]),
    fallback,
  );
}

/** A status that is older than the spec passes nothing. */
export function passes(object: unknown, checks: Check[] = []): boolean {
  const [observed] = valuesAt(object, 'status.observedGeneration');
  if (checks.length > 0 && observed !== undefined && observed !== valuesAt(object, 'metadata.generation')[0])
    return false;
  const isTrue = (condition: unknown, types: unknown[]): boolean =>
    types.includes(childOf(condition, 'type')) && childOf(condition, 'status') === 'True';
  return checks.every(({ field = '', equals = [], condition: types }) =>
    types
      ? valuesAt(object, 'status.conditions').some((condition) => isTrue(condition, types))
      : valuesAt(object, field).some((value) => (equals as unknown[]).includes(value)),
  );
}

export function describeChecks(checks: Check[] = []): string {
  return checks
    .map(({ field, equals, condition }) =>
      condition ? `the condition ${condition.join(' or ')}` : `${field} to be ${equals?.join(' or ')}`,
    )
    .join(' and ');
}

/** Whether a merge patch would change nothing. A server may add defaults to the items of a list. */
export function isApplied(current: unknown, patch: unknown): boolean {
  if (isFields(patch)) return Object.entries(patch).every(([key, value]) => isApplied(childOf(current, key), value));
  if (!Array.isArray(patch)) return (current ?? null) === patch;
  return Array.isArray(current) && current.length === patch.length && patch.every((it, i) => isApplied(current[i], it));
}

/** What a merge patch is about to overwrite, with null for what is absent. */
export function overwrittenBy(current: unknown, patch: unknown): unknown {
  if (!isFields(patch) || !isFields(current)) return current ?? null;
  return Object.fromEntries(Object.entries(patch).map(([key, it]) => [key, overwrittenBy(childOf(current, key), it)]));
}

/** The merge patch that takes another back, but for the fields that someone has changed since. Undefined if none is due. */
export function undoing(current: unknown, patch: unknown, overwritten: unknown): unknown {
  if (!isFields(patch)) return isApplied(current, patch) && !isApplied(current, overwritten) ? overwritten : undefined;
  if (!isFields(current)) return undefined;
  if (overwritten !== null && !isFields(overwritten)) return isApplied(current, patch) ? overwritten : undefined;
  const entries = Object.entries(patch)
    .map(([key, it]) => [key, undoing(childOf(current, key), it, childOf(overwritten, key) ?? null)] as const)
    .filter(([, undo]) => undo !== undefined);
  if (entries.length === 0) return undefined;
  const undo = Object.fromEntries(entries);
  return overwritten === null && Object.keys(current).every((key) => undo[key] === null) ? null : undo;
}
