import { digestOf } from './digest.js';
import type { Ledger } from './ledger.js';
import { type Damage, LISTS } from './lists.js';
import { type Answer, type GateName, GATES } from './request.js';
import type { Summary } from './summary.js';

const ACCEPTED_DIGESTS = 20;

/** The last round whose damage at this gate has been approved. */
export function approvedThrough({ approvals }: Summary, gate: GateName): number {
  return approvals.findLast((approval) => approval.gate === gate)?.through ?? 0;
}

export function damageBetween(ledger: Ledger, gate: GateName, after: number, through = Infinity): Damage[] {
  return ledger.sorted(`damage.${gate}`).filter(({ round }) => round > after && round <= through);
}

export function unapprovedDamage(summary: Summary, ledger: Ledger, gate: GateName): Damage[] {
  return damageBetween(ledger, gate, approvedThrough(summary, gate));
}

export function digestOfDamage(gate: GateName, damage: Damage[]): string {
  return digestOf([gate, ...damage.map(LISTS[`damage.${gate}`].keyOf)]);
}

/**
 * Applies approvals given in advance, then opens, updates or closes the gate.
 * A gate opens only once nothing else moves, so that it never holds up work that needs no approval.
 */
export function reviewGates(summary: Summary, ledger: Ledger, now: string): void {
  const shown = summary.gate;
  summary.gate = null;
  for (const name of GATES) {
    const damage = unapprovedDamage(summary, ledger, name);
    if (damage.length === 0) continue;
    const through = damage.reduce((latest, { round }) => Math.max(latest, round), 0);
    const advance = summary.approvedInAdvance.find(({ gate }) => gate === name);
    if (advance) {
      // One record for all openings keeps the summary small.
      const earlier = summary.approvals.find(({ gate, inAdvance }) => gate === name && inAdvance);
      const after = earlier?.after ?? approvedThrough(summary, name);
      const digest = digestOfDamage(name, damageBetween(ledger, name, after));
      if (earlier) Object.assign(earlier, { through, digest });
      else summary.approvals.push({ ...advance, at: now, digest, inAdvance: true, after, through });
    } else if (!summary.gate && (summary.idle || shown?.name === name)) {
      const digest = digestOfDamage(name, damage);
      const stillCovering = shown?.name === name && through <= shown.through ? shown.accepts : [];
      // The first is the likeliest to have been printed.
      const all = [...new Set([...stillCovering, digest])];
      const accepts = all.filter((_, index) => index === 0 || index > all.length - ACCEPTED_DIGESTS);
      summary.gate = { name, digest, through, accepts, openedAt: (shown?.name === name && shown.openedAt) || now };
    }
  }
}

/** Why this answer does not fit the open gate, if it does not. */
export function objectionTo({ gate, cancel }: Summary, answer: Pick<Answer, 'gate' | 'digest'>): string | undefined {
  if (!gate) return cancel?.expired ? `the ${cancel.rejection?.gate} gate has expired` : 'no gate is open';
  if (gate.name !== answer.gate) return `the open gate is ${gate.name}, not ${answer.gate}`;
  if (!gate.accepts.includes(answer.digest)) return `the ${gate.name} gate's digest is now ${gate.digest}`;
  return undefined;
}

/** Records an answer to which there is no objection. */
export function approve(summary: Summary, { gate, digest, by, authenticatedBy, reason }: Answer, now: string): void {
  const after = approvedThrough(summary, gate);
  const through = summary.gate?.through ?? after;
  summary.approvals.push({
    gate,
    by,
    authenticatedBy,
    at: now,
    reason: reason ?? null,
    digest,
    inAdvance: false,
    after,
    through,
  });
  summary.gate = null;
  summary.idle = false;
}
