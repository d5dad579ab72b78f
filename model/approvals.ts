import {
  advanceFor,
  approvalOf,
  approvedThrough,
  damageApprovedBy,
  digestOfDamage,
  shownDamage,
  unapprovedDamage,
} from './gates.js';
import type { Ledger } from './ledger.js';
import type { Damage } from './lists.js';
import { isAmong } from './parts.js';
import { isInPerson } from './protection.js';
import { type Amendment, type Answer, type GateName, GATES, splitAdvance } from './request.js';
import type { Signer, Summary } from './summary.js';

// The changes to a summary that approvals make. What transitions.ts says of stored histories holds here too.

const ACCEPTED_DIGESTS = 20;

const isSameAdvance = (a: Pick<Signer, 'gate' | 'only'>, b: Pick<Signer, 'gate' | 'only'>): boolean =>
  a.gate === b.gate && a.only?.[0]?.reason === b.only?.[0]?.reason;
const lastRoundOf = (damage: Damage[]): number => damage.reduce((latest, { round }) => Math.max(latest, round), 0);

export function approveInAdvance(
  summary: Summary,
  { approve, by, authenticatedBy, reason, standing }: Amendment,
): void {
  for (const { gate, only } of approve.map(splitAdvance)) {
    if (isInPerson(summary, gate) || summary.approvedInAdvance.some((it) => isSameAdvance(it, { gate, only })))
      continue;
    summary.approvedInAdvance.push({ gate, by, authenticatedBy, reason: reason ?? null, standing, only });
  }
}

/**
 * Applies approvals given in advance, then opens, updates or closes the gate.
 * A gate opens only once nothing else moves, so that it never holds up work that needs no approval.
 */
export function reviewGates(summary: Summary, ledger: Ledger, now: string): void {
  const shown = summary.gate;
  summary.gate = null;
  for (const name of GATES) {
    const damage = applyAdvances(summary, ledger, name, now);
    if (damage.length === 0 || summary.gate || !(summary.idle || shown?.name === name)) continue;
    const [digest, through] = [digestOfDamage(name, damage), lastRoundOf(damage)];
    const stillCovering = shown?.name === name && through <= shown.through ? shown.accepts : [];
    // The first is the likeliest to have been printed.
    const all = [...new Set([...stillCovering, digest])];
    const accepts = all.filter((_, index) => index === 0 || index > all.length - ACCEPTED_DIGESTS);
    summary.gate = { name, digest, through, accepts, openedAt: (shown?.name === name && shown.openedAt) || now };
  }
}

/** Returns what is left to ask about. */
function applyAdvances(summary: Summary, ledger: Ledger, gate: GateName, now: string): Damage[] {
  const open = unapprovedDamage(summary, ledger, gate);
  for (const advance of summary.approvedInAdvance) {
    const own = open.filter((damage) => advanceFor(summary, gate, damage) === advance);
    if (own.length === 0) continue;
    // One record for all openings since the last answer in person keeps the summary small.
    const since = summary.approvals.findLastIndex((it) => it.gate === gate && !it.inAdvance);
    let record = summary.approvals.slice(since + 1).find((it) => it.by === advance.by && isSameAdvance(it, advance));
    const [after, through] = [approvedThrough(summary, gate), lastRoundOf(own)];
    if (record) record.through = Math.max(record.through, through);
    else summary.approvals.push((record = { ...advance, at: now, digest: '', inAdvance: true, after, through }));
    record.digest = digestOfDamage(gate, damageApprovedBy(summary, ledger, record));
  }
  return open.filter((damage) => !approvalOf(summary, gate, damage));
}

/** Records an answer to which there is no objection. What it does not cover stays open. */
export function approve(summary: Summary, ledger: Ledger, answer: Answer, now: string): void {
  const { gate, by, authenticatedBy, reason, only } = answer;
  const after = approvedThrough(summary, gate);
  const through = summary.gate?.through ?? after;
  const part = only && shownDamage(summary, ledger).filter((damage) => isAmong(only, damage));
  const digest = part ? digestOfDamage(gate, part) : answer.digest;
  const signer = { gate, by, authenticatedBy, at: now, reason: reason ?? null };
  summary.approvals.push({ ...signer, digest, inAdvance: false, after, through, only });
  summary.idle = false;
  if (only) reviewGates(summary, ledger, now);
  else summary.gate = null;
}
