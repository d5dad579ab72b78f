import type { Snapshot } from '../history/records.js';
import { kindOf, KINDS } from '../model/kinds.js';
import { objectionToPause, pauseSchema, unpauseSchema } from '../model/pause.js';
import { Refusal } from '../model/refusal.js';
import { isOpen, type Teardown } from '../model/teardown.js';
import { parseInput, personOf } from './inputs.js';
import type { PauseInput, UnpauseInput } from './verbs/index.js';

export function pausePayload({ summary }: Snapshot, input: PauseInput): object {
  const objection = objectionToPause(summary);
  if (objection)
    throw new Refusal(
      kindOf(summary).standsGuard ? 'BadUsage' : 'TooLate',
      `Cannot pause ${summary.id}: ${objection}.`,
    );
  return parseInput(pauseSchema, { reason: input.reason, ...personOf(input) });
}

export function unpausePayload(input: UnpauseInput): object {
  const payload = parseInput(unpauseSchema, { ...input, ...personOf(input) });
  if (payload.notAfter && Date.parse(payload.notAfter) <= Date.now())
    throw new Refusal('BadUsage', `Bad --not-after: ${payload.notAfter} has passed, so it would pause again at once.`);
  return payload;
}

/** Neither it nor any of its teardowns has a write under way, or will begin one. */
export function hasStopped(teardown: Teardown): boolean {
  const { paused, cancel, pastPointOfNoReturn, kind, items = [] } = teardown;
  const goesOn =
    !isOpen(teardown) || (cancel && !cancel.tooLate) || (pastPointOfNoReturn && KINDS[kind].scope !== 'tree');
  return (goesOn || (paused !== undefined && !paused.pending)) && items.every(hasStopped);
}
