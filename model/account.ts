// What a teardown's record says, in the words that the CLI and the console share.
import { KINDS, looksInMember } from './kinds.js';
import { describeChange } from './options.js';
import { describeParts } from './parts.js';
import type { Step } from './summary.js';
import { isDeletion, type Teardown } from './teardown.js';
import { utc } from './text.js';

/** The receipt's lists of objects. */
export type EntryList = 'moved' | 'deleted' | 'kept' | 'abandoned' | 'held' | 'recreated' | 'repaired';

/** The title of `receipt.held`. */
export const AGAINST_DESTROYING = 'Against destroying it';

const VERIFICATIONS = {
  verified: 'verified: seen in the member',
  attested: 'attested: its agent said so, but the member was not seen',
  unverified: 'unverified',
};

function verdictOnDeletion({ receipt, counts }: Teardown): string {
  const left = counts['receipt.kept'] ? 'only what is listed as kept is left' : 'nothing is left';
  return {
    verified: `Verified: a fresh read showed that ${left}.`,
    attested: `Attested: ${left} here, and a member's agent said the same of its copies.`,
    unverified: 'Unverified: see what was abandoned, and the warnings.',
  }[receipt.verification];
}

export function verificationOf(teardown: Teardown): string[] {
  return [
    ...(looksInMember(teardown) ? [`Member cleanup ${VERIFICATIONS[teardown.receipt.verification]}.`] : []),
    ...(isDeletion(teardown) && teardown.state === 'completed' ? [verdictOnDeletion(teardown)] : []),
  ];
}

/** Whether the member is safe to destroy, for a teardown that has emptied one. */
export function safetyOf({ kind, state, receipt, counts }: Teardown): string[] {
  if (state !== 'completed' || !looksInMember({ kind })) return [];
  const held = counts['receipt.held'];
  const waived = receipt.waived?.filter(({ objects }) => objects.length > 0).map(({ reason }) => reason);
  const yes = waived?.length ? `yes, with ${waived.join(', ')} waived` : 'yes';
  return [receipt.safeToDestroy ? yes : `not established${held ? ` (${held} against)` : ''}`];
}

export function approvalsOf({ receipt }: Teardown): string[] {
  return receipt.approvals.map(
    ({ gate, only, by, authenticatedBy, at, inAdvance, reason }) =>
      `${gate}${only ? `, only ${describeParts(only)}` : ''}: ${by}${inAdvance ? ', in advance' : ''}, ${utc(at)}${reason ? `: ${reason}` : ''} [${authenticatedBy}]`,
  );
}

/** What people changed while it was open. */
export function changesOf({ changes = [], override, skipped = [] }: Teardown): string[] {
  return [
    ...changes.map((change) => `${describeChange(change)}, ${utc(change.at)}`),
    ...skipped.map(
      ({ by, cluster, at, reason }) => `${by} skipped ${cluster}, ${utc(at)}${reason ? `: ${reason}` : ''}`,
    ),
    ...(override ? [`${override.by} overrode the config's proceed, ${utc(override.at)}: ${override.reason}`] : []),
  ];
}

/** A batch or sweep runs to its end whatever becomes of its teardowns. */
export function failedStepOf({ failure, successor, steps }: Teardown): Step | undefined {
  const hasOne = failure?.code === 'ItemsFailed' && !successor;
  return hasOne ? steps.findLast(({ name }) => name !== 'clear-metrics') : undefined;
}

function effectOfCancel(teardown: Teardown): string {
  if (isDeletion(teardown)) return 'unmoor deleted nothing.';
  if (KINDS[teardown.kind].takesTurns) return 'The clusters that it had drained are put back in service.';
  return KINDS[teardown.kind].handsOver
    ? 'What had moved goes back, as far as it can.'
    : 'What had already moved stays moved.';
}

/** Who or what stopped it, and where it was read from if Temporal no longer has it. */
export function remarksOnEnd(teardown: Teardown): string[] {
  const { cancel } = teardown;
  const verb = cancel?.rejectedGate
    ? `The ${cancel.rejectedGate} gate ${cancel.expired ? 'expired' : 'was rejected'}`
    : 'A cancel was requested';
  const effect = cancel?.tooLate ? 'It came too late.' : effectOfCancel(teardown);
  return [
    ...(cancel
      ? [
          `${verb}${cancel.by && !cancel.expired ? ` by ${cancel.by}` : ''}${cancel.reason ? ` (${cancel.reason})` : ''}. ${effect}`,
        ]
      : []),
    ...(teardown.exportedAt ? [`Temporal no longer has it. This is its receipt of ${utc(teardown.exportedAt)}.`] : []),
    ...(teardown.calledOff ? [teardown.calledOff.message] : []),
  ];
}
