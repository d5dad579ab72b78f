import { addTo } from '../../../model/cascade/graph.js';
import { advanceFor } from '../../../model/gates.js';
import type { Damage, Risk } from '../../../model/lists.js';
import { costOf, titleOfLoss } from '../../../model/losses.js';
import { type Reason, REASONS } from '../../../model/reasons.js';
import { toReference } from '../../../model/reference.js';
import { isPermanent, isSerious, needsAnswer } from '../../../model/severity.js';
import type { Summary } from '../../../model/summary.js';
import type { Teardown } from '../../../model/teardown.js';
import { sentenceFor } from '../../../model/wording.js';
import type { Listing, Loss, Row } from '../schemas/views.js';
import type { Listings } from './listings.js';

export type Found = Risk & { round?: number };

export const foundIn = (damage: Damage): Found => ({ ...damage, object: toReference(damage) });

export function rowOf(found: Found): Row {
  return { object: found.object, text: found.message, cost: costOf([found]), round: found.round };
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
export function risksOf({ plan }: Teardown, listings: Listings, summary?: Summary): [Loss[], Listing[]] {
  const isAnswered = (risk: Risk): boolean =>
    (['outage', 'abandon'] as const).some((gate) => summary && advanceFor(summary, gate, { ...risk.object, ...risk }));
  const fateOf = ({ reason }: Loss): Loss['fate'] => {
    const own = plan.risks.filter((risk) => risk.reason === reason);
    if (!own.some(needsAnswer)) return 'caution';
    if (own.some(isAnswered)) return 'answered';
    return plan.hooks?.some(({ covers }) => covers?.some((it) => it === reason)) ? 'hook' : 'asked';
  };
  const serious = lossesOf('plan.risks', plan.risks.filter(isSerious), listings);
  const others = lossesOf(
    'plan.risks',
    plan.risks.filter((risk) => !isSerious(risk)),
    listings,
  );
  return [serious.map((loss) => ({ ...loss, fate: fateOf(loss) })), others];
}
