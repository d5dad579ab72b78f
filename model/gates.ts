import { digestOf } from './digest.js';
import { HOOK_FAILED } from './hooks.js';
import type { Ledger } from './ledger.js';
import { type Damage, LISTS } from './lists.js';
import { describeParts, isAmong, isParted, type Part } from './parts.js';
import type { Answer, GateName } from './request.js';
import { worstFirst } from './severity.js';
import { type Approval, type Signer, speaksForItself, type Summary } from './summary.js';

/** The last round whose damage at this gate has been approved as a whole. */
export function approvedThrough({ approvals }: Summary, gate: GateName): number {
  return Math.max(0, ...approvals.filter((it) => it.gate === gate && !it.only).map(({ through }) => through));
}

/** Whoever accepts every outage in advance has not said that a hook may fail. */
const isForeseenBy = (only: Part[] | undefined, damage: Omit<Damage, 'round'>): boolean =>
  isAmong(only, damage) && (only !== undefined || damage.reason !== HOOK_FAILED);

/** What is found later has a later round, so no answer covers more than was there to be shown. */
const covers = ({ through, only, inAdvance }: Approval, damage: Damage): boolean =>
  damage.round <= through && (inAdvance ? isForeseenBy : isAmong)(only, damage);

/** The first answer that covers it, if any does. */
export function approvalOf(summary: Summary, gate: GateName, damage: Damage): Approval | undefined {
  return summary.approvals.find((it) => it.gate === gate && covers(it, damage));
}

/** The answer in advance that will cover it, if any will. */
export function advanceFor(summary: Summary, gate: GateName, damage: Omit<Damage, 'round'>): Signer | undefined {
  return summary.approvedInAdvance.find((it) => it.gate === gate && isForeseenBy(it.only, damage));
}

export function unapprovedDamage(summary: Summary, ledger: Ledger, gate: GateName): Damage[] {
  return ledger.sorted(`damage.${gate}`).filter((damage) => !approvalOf(summary, gate, damage));
}

/** What the open gate shows, the worst first. */
export function shownDamage(summary: Summary, ledger: Ledger): Damage[] {
  const { gate } = summary;
  return gate
    ? worstFirst(unapprovedDamage(summary, ledger, gate.name).filter(({ round }) => round <= gate.through))
    : [];
}

export function damageApprovedBy(summary: Summary, ledger: Ledger, approval: Approval): Damage[] {
  return ledger.sorted(`damage.${approval.gate}`).filter((it) => approvalOf(summary, approval.gate, it) === approval);
}

/** One reason at a gate. Its digest stays good whatever happens to the others. */
export interface GatePart {
  reason: string;
  digest: string;
  count: number;
}

export function partsOf(gate: GateName, shown: Damage[]): GatePart[] {
  return [...new Set(shown.map(({ reason }) => reason))].map((reason) => {
    const own = shown.filter((damage) => damage.reason === reason);
    return { reason, digest: digestOfDamage(gate, own), count: own.length };
  });
}

export function digestOfDamage(gate: GateName, damage: Damage[]): string {
  return digestOf([gate, ...damage.map(LISTS[`damage.${gate}`].keyOf)]);
}

/** Why this answer does not fit the open gate, if it does not. */
export function objectionTo({ gate, cancel }: Summary, answer: Pick<Answer, 'gate' | 'digest'>): string | undefined {
  if (!gate) return cancel?.expired ? `the ${cancel.rejection?.gate} gate has expired` : 'no gate is open';
  if (gate.name !== answer.gate) return `the open gate is ${gate.name}, not ${answer.gate}`;
  if (!gate.accepts.includes(answer.digest)) return `the ${gate.name} gate's digest is now ${gate.digest}`;
  return undefined;
}

/** As `objectionTo`, for an approval. That of a part may name the gate's digest, or the part's own. */
export function objectionToApproval(
  summary: Summary,
  ledger: Ledger,
  { gate, digest, only }: Pick<Answer, 'gate' | 'digest' | 'only'>,
): string | undefined {
  if (!only || summary.gate?.name !== gate) return objectionTo(summary, { gate, digest });
  if (!isParted(gate)) return `the ${gate} gate is answered as a whole`;
  const shown = shownDamage(summary, ledger);
  const within = (parts: Part[]): Damage[] => shown.filter((damage) => isAmong(parts, damage));
  const unshown = only.filter((part) => within([part]).length === 0);
  if (unshown.length > 0) return `the ${gate} gate does not show ${describeParts(unshown).slice(0, 300)}`;
  return digest === digestOfDamage(gate, within(only)) ? undefined : objectionTo(summary, { gate, digest });
}

/** Past the point of no return, or after a cancel, there is no rollback to start, so a gate waits for as long as it takes. */
export function expiryOf(summary: Summary): string | undefined {
  const [openedAt, after] = [summary.gate?.openedAt, summary.policy?.expireAfterMs];
  if (!openedAt || after === undefined || summary.pastPointOfNoReturn || !speaksForItself(summary)) return undefined;
  // A rollback would restore a cluster that somebody may still be working on.
  if (summary.cancel || summary.gate?.name === 'maintenance') return undefined;
  return new Date(Date.parse(openedAt) + after).toISOString();
}
