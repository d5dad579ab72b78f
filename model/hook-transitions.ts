import { approvedThrough, digestOfDamage, unapprovedDamage } from './gates.js';
import { answerTo, type HookAnswer, type HookCall } from './hooks.js';
import type { Ledger } from './ledger.js';
import { isAmong } from './parts.js';
import { isInPerson } from './protection.js';
import { isStopping, type Summary } from './summary.js';

// The changes to a summary that hooks make. What transitions.ts says of stored histories holds here too.

const runningCalls = (summary: Summary, ledger: Ledger): HookCall[] =>
  ledger.items('receipt.hooks').filter(({ teardown, result }) => teardown === summary.id && result === 'running');

/** The calls that the workflow is to have under way. */
export function dueCalls(summary: Summary, ledger: Ledger): HookCall[] {
  return runningCalls(summary, ledger).filter(
    (call) => !answerTo(call, summary.hookAnswers) && (call.undo ?? !isStopping(summary)),
  );
}

export function takeHookAnswer(summary: Summary, ledger: Ledger, call: HookCall, answer: HookAnswer, at: string): void {
  summary.hookAnswers = [...(summary.hookAnswers ?? []), answer];
  summary.idle = false;
  if (answer.outcome !== 'done' || !call.covers || isInPerson(summary, 'outage')) return;
  const [gate, only] = ['outage' as const, call.covers.map((reason) => ({ reason }))];
  const covered = unapprovedDamage(summary, ledger, gate).filter((it) => it.round <= call.round && isAmong(only, it));
  if (covered.length === 0) return;
  summary.approvals.push({
    gate,
    by: `the hook ${call.name}`,
    authenticatedBy: 'hooks in the config',
    at,
    reason: null,
    digest: digestOfDamage(gate, covered),
    inAdvance: false,
    after: approvedThrough(summary, gate),
    through: call.round,
    only,
  });
}

/** Forgets the answers that the lists have taken in. */
export function dropTakenAnswers(summary: Summary, ledger: Ledger): void {
  if (!summary.hookAnswers) return;
  const open = runningCalls(summary, ledger).flatMap((call) => answerTo(call, summary.hookAnswers) ?? []);
  summary.hookAnswers = open.length > 0 ? open : undefined;
}
