import { z } from 'zod';
import { itemsCancelled, itemsFailed } from './item-endings.js';
import type { Ledger } from './ledger.js';
import type { Item } from './lists.js';
import { describe } from './reference.js';
import { type Census, type Orphan, orphanSchema } from './sweep-orphans.js';

export const SCHEDULE_PREFIX = 'unmoor-sweep-';
export const scheduleNameSchema = z
  .string()
  .regex(/^[a-z0-9]([-a-z0-9]{0,38}[a-z0-9])?$/, 'expected at most 40 lower-case letters, digits and inner "-"');

/** What a sweep is to do, besides the options that it passes on to its teardowns. */
export const sweepOptionsSchema = z.object({
  delete: z.boolean().default(false),
  /** Opts in the dead clusters with these labels. An empty one would match them all. */
  selector: z.string().trim().min(1, 'it is empty').max(1000).optional(),
  minAgeMs: z.int().nonnegative().default(600_000),
  maxDeletes: z.int().nonnegative().default(50),
  /** The schedule that started it, with nobody watching. */
  schedule: scheduleNameSchema.optional(),
});
export type SweepOptions = z.infer<typeof sweepOptionsSchema>;

/** On a teardown that a sweep started: which sweep, and for what. */
export const sweptSchema = z.object({ by: z.string(), startedAt: z.string(), orphan: orphanSchema });

/** The codes of `calledOff` for which a sweep's teardown has done what it should. */
export const NOT_AN_ORPHAN = 'NotAnOrphan';
export const MARKS_RELEASED = 'MarksReleased';

export function brakeOf(ledger: Ledger): string | undefined {
  return ledger.items('census')[0]?.brake;
}

/** A sweep ends as its worst teardown did. */
export function endingOf(ledger: Ledger): Partial<Record<'failure' | 'calledOff', { code: string; message: string }>> {
  const endedAs = (state: string): Item[] => ledger.sorted('items').filter(({ ended }) => ended === state);
  const causes = endedAs('failed').map(({ id, target, why }) => `${describe(target)}: ${why ?? `see ${id}.`}`);
  if (causes.length > 0) return { failure: itemsFailed(causes) };
  const cancelled = endedAs('cancelled').map(({ target }) => describe(target));
  return cancelled.length > 0 ? { calledOff: itemsCancelled(cancelled) } : {};
}

const VERIFICATIONS = ['verified', 'attested', 'unverified'] as const;
type Verification = (typeof VERIFICATIONS)[number];

/** A sweep's verification once another of its teardowns has ended: the weakest. A cancelled one has deleted nothing. */
export function verificationWith(
  soFar: Verification | undefined,
  endedAs: string | undefined,
  its: Verification = 'unverified',
): Verification | undefined {
  if (endedAs === 'cancelled') return soFar;
  const both = [soFar, endedAs === 'completed' ? its : 'unverified'];
  return VERIFICATIONS.findLast((level) => both.includes(level));
}

/** Why a person has to approve the plan, whatever was approved in advance. */
export function brakeFor(orphans: Orphan[], { clusters, down }: Census, maxDeletes: number): string | undefined {
  const count = orphans.filter(({ action }) => action !== 'none' && action !== 'restart').length;
  if (count > 0 && down * 2 > clusters)
    return `${down} of ${clusters} clusters look dead, so the hub may be the one that is cut off`;
  return count > maxDeletes ? `${count} orphans are more than --max-deletes ${maxDeletes}` : undefined;
}
