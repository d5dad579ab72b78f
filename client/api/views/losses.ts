import { addTo } from '../../../model/cascade/graph.js';
import { advanceFor } from '../../../model/gates.js';
import { kindOf } from '../../../model/kinds.js';
import type { Damage, Risk } from '../../../model/lists.js';
import { costOf, titleOfLoss } from '../../../model/losses.js';
import { type Reason, REASONS } from '../../../model/reasons.js';
import { addressOnHub, type Reference, toReference } from '../../../model/reference.js';
import { isPermanent, isSerious, needsAnswer } from '../../../model/severity.js';
import type { Summary } from '../../../model/summary.js';
import { isDeletion, type Teardown } from '../../../model/teardown.js';
import { sentenceFor } from '../../../model/wording.js';
import { isWorkload } from '../../../reconcile/eviction/choice.js';
import type { Listing, Loss, Row } from '../schemas/views.js';
import { removesForGood } from './consequences.js';
import type { Listings } from './listings.js';

export type Found = Risk & { round?: number; leavable?: boolean };

export const foundIn = (damage: Damage): Found => ({ ...damage, object: toReference(damage) });

export function rowOf(found: Found): Row {
  return {
    object: found.object,
    text: found.message,
    cost: costOf([found]),
    round: found.round,
    leavable: found.leavable,
  };
}

/** One for each reason, in the order in which the reasons come. */
export function lossesOf(prefix: string, found: Found[], listings: Listings): Loss[] {
  const byReason = new Map<Reason, Found[]>();
  for (const it of found) addTo(byReason, it.reason, it);
  return [...byReason].flatMap(([reason, own]) => {
    const worstFirst = own.toSorted(
      (a, b) => Number(b.readyAfter === 0) - Number(a.readyAfter === 0) || (b.bytes ?? 0) - (a.bytes ?? 0),
    );
    // A stored reason may have been retired.
    const { meaning, remedy } = REASONS[reason] ?? {};
    const advice = remedy && sentenceFor({ wording: 'cli' }, remedy);
    const about = { reason, meaning, advice, cost: costOf(own), permanent: isPermanent({ reason }) };
    return listings
      .add(`${prefix}.${reason}`, titleOfLoss(reason), worstFirst, rowOf)
      .map((it) => ({ ...it, ...about }));
  });
}

/** The plan's risks: those that ask, block or are likely to stop a move, and the others. */
export function risksOf(teardown: Teardown, listings: Listings, summary?: Summary): [Loss[], Listing[]] {
  const { plan } = teardown;
  const { returnsMember, scope } = kindOf(teardown);
  const fateOf = ({ reason }: Loss): Loss['fate'] => {
    const own = plan.risks.filter((risk) => risk.reason === reason);
    if (!own.some(needsAnswer)) return 'caution';
    if (own.some((risk) => isAnswered(risk, summary))) return 'answered';
    return plan.hooks?.some(({ covers }) => covers?.some((it) => it === reason)) ? 'hook' : 'asked';
  };
  const serious = lossesOf('plan.risks', plan.risks.filter(isSerious), listings).map((loss): Loss => {
    // These give nothing up for it. They only say so.
    const isWarning = loss.reason === 'MemberDown' && (returnsMember || scope === 'orphans');
    const warning = { title: 'A cluster is down', advice: undefined, fate: 'caution' } as const;
    return { ...loss, ...(isWarning ? warning : { fate: fateOf(loss) }) };
  });
  return [
    serious,
    lossesOf(
      'plan.risks',
      plan.risks.filter((risk) => !isSerious(risk)),
      listings,
    ),
  ];
}

export function isAnswered(risk: Risk, summary?: Summary): boolean {
  return (['outage', 'abandon'] as const).some(
    (gate) => summary && advanceFor(summary, gate, { ...risk.object, ...risk }),
  );
}

/** A plan lists a copy with nowhere to go twice: as deleted, and as a risk that a later gate asks about. */
export function foreseenAmong(teardown: Teardown): (deleted: Reference) => boolean {
  const risks = isDeletion(teardown) ? [] : teardown.plan.risks.filter(needsAnswer);
  const addresses = new Set(risks.map(({ object }) => addressOnHub(object)));
  return (deleted) => deleted.cluster !== undefined && addresses.has(addressOnHub(deleted));
}

/** The workloads that a plan leaves in a cluster which it then has maintained. No gate asks about them again. */
export function downWithMaintenance(teardown: Teardown): Found[] {
  const { plan } = teardown;
  const isMaintained = kindOf(teardown).takesTurns || plan.hooks?.some(({ at }) => at === 'drained');
  const staying = isMaintained ? plan.keep.filter((it) => it.cluster && isWorkload(it)) : [];
  return staying.map((it) => ({ object: toReference(it), reason: 'NotDrained', message: it.reason ?? 'it stays' }));
}

/** What the plan itself loses, whatever later gates ask. */
export function certainOf(teardown: Teardown, listings: Listings): Loss[] {
  const { plan, orphans = [], brake } = teardown;
  const isForeseen = foreseenAmong(teardown);
  const standing = orphans.flatMap(({ object, message, standing }): Found[] =>
    standing && !brake
      ? [{ object, reason: 'ClusterDead', message: `${message}; ${standing.owner}'s standing approval covers it` }]
      : [],
  );
  const deleted = (removesForGood(teardown) ? plan.delete : [])
    .filter((entry) => !isForeseen(entry))
    .map((entry): Found => ({ object: toReference(entry), reason: 'Deleted', message: entry.reason ?? '' }));
  return [
    ...lossesOf('plan.standing', standing, listings).map((it): Loss => ({ ...it, permanent: true, fate: 'answered' })),
    ...lossesOf('plan.deleted', deleted, listings).map((it) => ({ ...it, permanent: true })),
    ...lossesOf('plan.staying', downWithMaintenance(teardown), listings).map((it) => ({
      ...it,
      title: 'Stays, and goes down with the maintenance',
    })),
  ];
}
