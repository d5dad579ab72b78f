import { z } from 'zod';
import { kindOf } from './kinds.js';
import type { Blocker } from './lists.js';
import { authenticationSchema } from './person.js';
import { shellLine, unmoor } from './remedy.js';
import { personSchema, reasonSchema, unjoinOptionsSchema } from './request.js';
import { isStopping, type Summary } from './summary.js';

/** The payloads of the signals `pause` and `unpause`. Either may be sent without one. */
export const pauseSchema = z.object({
  by: personSchema.default('someone'),
  authenticatedBy: authenticationSchema.optional(),
  reason: reasonSchema.nullish(),
});
export const unpauseSchema = pauseSchema.extend({
  wave: z.union([unjoinOptionsSchema.shape.wave.unwrap(), z.int().positive().transform(String)]).optional(),
  notAfter: unjoinOptionsSchema.shape.notAfter,
});
export type PauseRequest = z.infer<typeof pauseSchema>;
export type UnpauseRequest = z.infer<typeof unpauseSchema>;

/** Why it cannot be paused, if it cannot. A cascade can stop between any two deletions; a half-deleted cluster should not. */
export function objectionToPause(summary: Summary): string | undefined {
  if (summary.ended) return `it is ${summary.ended.as}`;
  if (kindOf(summary).standsGuard) return 'a guard moves nothing; pause the deletes that it starts';
  if (isStopping(summary)) return 'it is being rolled back';
  return summary.pastPointOfNoReturn && kindOf(summary).scope !== 'tree'
    ? 'it is past the point of no return'
    : undefined;
}

export function isPaused(summary: Summary): boolean {
  return summary.pause !== undefined && !objectionToPause(summary);
}

/** When it will pause by itself. */
export function windowEndOf(summary: Summary): string | undefined {
  return summary.pause || objectionToPause(summary) ? undefined : summary.request.options.notAfter;
}

export function pauseBlockers(summary: Summary): Blocker[] {
  if (!summary.pause || !isPaused(summary)) return [];
  const { at, by, reason } = summary.pause;
  const message = `paused by ${by}${reason ? `: ${reason}` : ''}`;
  const command = unmoor('unpause', summary.id);
  const remedy = `Run ${shellLine(command)}. The cordon and the holds stay meanwhile.`;
  return [{ object: summary.request.target, reason: 'Paused', message, remedy, command, since: at }];
}
