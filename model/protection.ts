import { ignore } from './ignored.js';
import type { Ledger } from './ledger.js';
import type { Risk } from './lists.js';
import { describe, type Reference } from './reference.js';
import { Refusal } from './refusal.js';
import type { TeardownRequest } from './request.js';
import type { Summary } from './summary.js';

/** The reason of a plan's risk, and the code of a refusal. */
export const PROTECTED = 'Protected';
/** The code of `calledOff` where a selector or a sweep came upon something protected. */
export const PASSED_OVER = 'PassedOver';
export const NEVER_IN_ADVANCE = 'it is protected, so its final gate cannot be approved in advance';

/** An object that a teardown would remove, and the selector under the config's `protect` that matches it. */
export interface Protected {
  object: Reference;
  selector: string;
  /** It was named, or belongs to something that was. */
  named: boolean;
}

export function onlyByName(selector: string): string {
  return `it is protected by ${selector}, and is taken only by name`;
}

export function riskOf({ object, selector }: Protected): Risk {
  const message = `it is protected by ${selector}, so it takes a reason, and an answer at the final gate`;
  return { object, reason: PROTECTED, message };
}

/** Why this request may not remove these objects, if it may not. */
export function objectionToTaking(found: Protected[], request: TeardownRequest): Refusal | undefined {
  const chosen = request.swept !== undefined || request.bySelector === true;
  const unnamed = found.find(({ named }) => chosen || !named);
  if (unnamed)
    return new Refusal(
      chosen ? PASSED_OVER : PROTECTED,
      `${describe(unnamed.object)}: ${onlyByName(unnamed.selector)}.`,
    );
  const [first] = found;
  if (!first || request.reason?.trim()) return undefined;
  return new Refusal(PROTECTED, `${describe(first.object)} is protected by ${first.selector}: say why, with --reason.`);
}

export function showsProtection(ledger: Ledger): boolean {
  return ledger.items('plan.risks').some(({ reason }) => reason === PROTECTED);
}

/** Once the plan has shown something protected, the teardown stays so. True at that moment. */
export function becomesProtected(summary: Summary, ledger: Ledger, now: string): boolean {
  if (summary.protected || !showsProtection(ledger)) return false;
  Object.assign(summary, { protected: true, idle: false });
  const others = summary.approvedInAdvance.filter(({ gate }) => gate !== 'final');
  if (others.length < summary.approvedInAdvance.length) ignore(summary, 'amend', NEVER_IN_ADVANCE, now);
  summary.approvedInAdvance = others;
  // What was let through in advance, but has not begun, is asked about after all. A batch's earlier clusters have gone.
  if (summary.kind !== 'batch')
    summary.approvals = summary.approvals.filter(({ gate, inAdvance }) => gate !== 'final' || !inAdvance);
  return true;
}
