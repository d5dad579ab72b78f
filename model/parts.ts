import { z } from 'zod';
import { describe, groupKind, type Reference, referenceSchema } from './reference.js';

/** The gates that can be approved in part. A plan, and the point of no return, stand or fall as a whole. */
export const PARTED_GATES = ['outage', 'abandon'] as const;
/** An answer's parts are kept in the summary. */
export const MOST_PARTS = 100;

/** Some of what a gate shows: all of a reason, all of an object, or what has both. */
export const partSchema = z
  .object({ reason: z.string().min(1).max(100).optional(), object: referenceSchema.optional() })
  .refine(({ reason, object }) => reason ?? object, 'expected a reason or an object');
export type Part = z.infer<typeof partSchema>;
export const partsSchema = z.array(partSchema).min(1).max(MOST_PARTS);

export function isParted(gate: string): boolean {
  return PARTED_GATES.some((name) => name === gate);
}

/** Without a `cluster`, a name stands for the hub's object and for its copies. */
export function names(named: Reference, object: Reference): boolean {
  return (
    named.name === object.name &&
    named.namespace === object.namespace &&
    groupKind(named) === groupKind(object) &&
    (named.cluster ?? object.cluster) === object.cluster
  );
}

/** With no parts, the answer is to the whole gate. */
export function isAmong(parts: Part[] | undefined, damage: Reference & { reason: string }): boolean {
  const isWithin = ({ reason = damage.reason, object }: Part): boolean =>
    reason === damage.reason && (!object || names(object, damage));
  return parts?.some(isWithin) ?? true;
}

export function describeParts(parts: Part[]): string {
  return parts
    .map(({ reason, object }) => [reason, object && describe(object)].filter(Boolean).join(' of '))
    .join(', ');
}
