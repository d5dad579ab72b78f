import { z } from 'zod';
import { millisecondsOf } from './duration.js';
import { parseSelector } from './label-selector.js';

/** Strict, so that a misspelt key is a mistake and not a setting that silently does nothing. */
export function keys<Shape extends z.ZodRawShape>(shape: Shape): z.ZodObject<Shape, z.core.$strict> {
  const known = Object.keys(shape).join(', ');
  return z.strictObject(shape, {
    error: (issue) =>
      issue.code === 'unrecognized_keys' ? `unknown key "${issue.keys[0]}"; expected one of ${known}` : undefined,
  });
}

/** A key with nothing under it, as when its lines are commented out, counts as left out. */
export function section<T extends z.ZodType>(schema: T, empty: unknown = {}): z.ZodType<z.output<T>> {
  return z.preprocess((given) => given ?? empty, schema);
}

export const text = z.string().trim().min(1, 'expected some text, but it is empty');
// YAML reads a name such as 2024 as a number.
export const name = z.preprocess((given) => (Number.isInteger(given) ? String(given) : given), text);
/** In milliseconds. */
export const duration = z
  .unknown()
  .transform((given) => (typeof given === 'string' ? millisecondsOf(given) : undefined))
  .pipe(z.int({ error: 'expected a duration with a unit, such as 90s, 10m or 1h30m' }));

const LONGEST_WAIT_MS = 3650 * 86_400_000;
export const wait = duration.pipe(
  z.int().min(1000, 'expected at least 1s').max(LONGEST_WAIT_MS, 'expected at most 3650d'),
);
export const selector = text.refine(
  parseSelector,
  'expected a label selector, such as env=prod or "tier in (gold,silver)"',
);

export const webhookUrlSchema = z
  .url({ protocol: /^https?$/, error: 'expected an http or https URL', abort: true })
  .refine((url) => !new URL(url).username && !new URL(url).password, 'it may not carry credentials');
