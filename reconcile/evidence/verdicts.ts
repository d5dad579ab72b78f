// Turns the judge's answers into blockers, gates and lines of the receipt.
import type { Cause, Clock } from '../../model/evidence/facts.js';
import type { Verdict } from '../../model/evidence/judge.js';
import type { Proof } from '../../model/evidence/proof.js';
import type { Outcome, Risk } from '../../model/lists.js';
import { names, type Part } from '../../model/parts.js';
import type { Reference } from '../../model/reference.js';
import { kubectl, remedyOf } from '../../model/remedy.js';
import type { MemberPass } from '../adapter/contract.js';

export function riskOf(object: Reference, { remedy: _remedy, lookIn: _lookIn, ...cause }: Cause): Risk {
  return { object, ...cause };
}

/** A pause is no part of a wait, and neither is what came before a cancel. */
export function clockOf({ now, options, summary }: MemberPass, since: string): Clock {
  const starts = [since, summary.unpaused?.at, summary.cancel?.at].map((time) => Date.parse(time ?? '') || 0);
  return { waitedMs: now - Math.max(...starts), stuckAfterMs: options.stuckAfterMs };
}

/** Puts each cause before the outage gate, and says whether all are approved. */
export function accepts(pass: MemberPass, object: Reference, causes: Cause[]): boolean {
  return causes.map((cause) => pass.acceptsOutage([riskOf(object, cause)], cause.remedy)).every(Boolean);
}

/**
 * Why the old copy may go, if it may. Otherwise it notes the wait, or asks.
 * `asked` is what was approved before the move began, and `since` is when it did.
 */
export function clear(
  pass: MemberPass,
  object: Reference,
  verdict: Verdict,
  asked: Cause[],
  since?: string,
): Proof | undefined {
  if (verdict.answer === 'proven') return signed(pass, verdict.proof, asked, object);
  const { cause } = verdict;
  // For a member that is lost, the abandon gate is the way out.
  if (verdict.answer === 'wait' || pass.isMemberLost) {
    const wayOut = pass.isMemberLost
      ? '--dead-after, the abandon gate opens'
      : '--stuck-after, the outage gate asks about it';
    const remedy = `${cause.remedy}, or cancel. After ${wayOut}.`;
    pass.wait({
      ...riskOf(object, cause),
      ...(cause.lookIn
        ? remedyOf(`${remedy} To look`, kubectl('describe', { ...object, cluster: cause.lookIn }))
        : { remedy }),
      since,
      imminent: verdict.answer === 'wait' ? verdict.imminent : undefined,
    });
    return undefined;
  }
  if (!accepts(pass, object, [cause])) return undefined;
  return signed(pass, { code: 'Approved', ran: cause.ready, readyAfter: cause.readyAfter }, [...asked, cause], object);
}

/** Adds who answered the gate for it. `about` are the objects under whose names it was asked. */
export function signed(pass: MemberPass, proof: Proof, approved: { reason: string }[], ...about: Reference[]): Proof {
  if (approved.length === 0) return proof;
  const { approvals, approvedInAdvance } = pass.summary;
  const gate = pass.isMemberLost ? 'abandon' : 'outage';
  const bears = ({ reason, object }: Part): boolean =>
    approved.some((it) => (reason ?? it.reason) === it.reason) && (!object || about.some((it) => names(object, it)));
  const approvers = [...approvals, ...approvedInAdvance]
    .filter((it) => it.gate === gate && (it.only?.some(bears) ?? true))
    .map(({ by }) => by);
  const approvedBy = [...new Set(approvers)].join(', ');
  return { ...proof, approved: [...new Set(approved.map(({ reason }) => reason))], approvedBy };
}

/**
 * Records what a copy is let go on. A pass that comes after the write finds less in the member than ran there, so it
 * must not rewrite that. `isGoing`: the copy is seen to go, by a write that has been made already.
 */
export function expectProven(pass: MemberPass, outcome: Outcome, isGoing = false): void {
  const known = pass.ledger.find('outcomes', outcome);
  if (isGoing && known?.stage === outcome.stage && outcome.entry?.proof?.code !== 'Approved') return;
  pass.ledger.put('outcomes', outcome);
  // A cache may not show that write yet.
  if (known && known !== pass.ledger.find('outcomes', outcome)) pass.wantsFreshRead = true;
}
