import { showsPlan } from '../../../model/choices.js';
import { kindOf, KINDS, verbOf } from '../../../model/kinds.js';
import type { Damage } from '../../../model/lists.js';
import { titleOfLoss } from '../../../model/losses.js';
import { isParted } from '../../../model/parts.js';
import type { Reason } from '../../../model/reasons.js';
import { addressOnHub } from '../../../model/reference.js';
import type { GateName } from '../../../model/request.js';
import { needsAnswer } from '../../../model/severity.js';
import { asksAtTheEnd, type Summary } from '../../../model/summary.js';
import { isDeletion, type Teardown } from '../../../model/teardown.js';
import type { GateView, Loss, PlanView } from '../schemas/views.js';
import type { Listings } from './listings.js';
import { type Found, foundIn, lossesOf, rowOf } from './losses.js';

const NEWEST_SHOWN = 20;
const QUESTIONS: Record<GateName, string> = {
  plan: 'Carry out this plan?',
  outage: 'Accept these losses?',
  abandon: 'Give up on these?',
  final: 'Go past the point of no return?',
  maintenance: 'Let the roll go on?',
};
/** What a plan gate lists though nothing is lost by it. Any other reason counts as a loss. */
const HARMLESS: Reason[] = ['Drained', 'Uncordoned', 'Restored', 'Hook', 'Edited', 'ControllerRestart'];

/** It deletes a cluster or objects, which nothing brings back. */
function removesForGood(teardown: Teardown): boolean {
  const { removesMember, handsOver, followsRemoval, scope } = KINDS[verbOf(teardown)];
  const deletes = isDeletion(teardown) || followsRemoval || scope === 'orphans';
  return removesMember || deletes || (handsOver && !teardown.options.keepOld);
}

function isIrreversible(teardown: Teardown, summary: Summary, gate: GateName, foreseen: Loss[]): boolean {
  if (gate === 'abandon' || foreseen.some(({ permanent, fate }) => permanent && fate === 'answered')) return true;
  const asksAgain = asksAtTheEnd(summary) && !summary.approvedInAdvance.some((it) => it.gate === 'final');
  return removesForGood(teardown) && (gate === 'final' || !asksAgain || summary.pastPointOfNoReturn);
}

/** A selector, or a list of names, is nothing that a person can be asked to type. */
function nameToType({ target, hub, kind }: Teardown): string {
  const { scope } = kindOf({ kind });
  return scope === 'member' || (scope === 'tree' && target.kind !== 'List') ? target.name : hub;
}

/** The losses among what a gate shows, and the rest. */
function sortOut(teardown: Teardown, gate: GateName, found: Found[], listings: Listings): [Loss[], Loss[]] {
  // A plan lists a copy with nowhere to go twice: as deleted, and as a risk that a later gate asks about.
  const risks = showsPlan(teardown) && !isDeletion(teardown) ? teardown.plan.risks.filter(needsAnswer) : [];
  const foreseen = new Set(risks.map(({ object }) => addressOnHub(object)));
  const isForeseen = ({ reason, object }: Found): boolean =>
    reason === 'Deleted' && object.cluster !== undefined && foreseen.has(addressOnHub(object));
  const isHarmless = ({ reason }: Found): boolean => gate === 'plan' && HARMLESS.includes(reason);
  const losses = lossesOf(
    'gate',
    found.filter((it) => !isHarmless(it) && !isForeseen(it)),
    listings,
  ).map((loss) => {
    if (!loss.reason.startsWith('Deleted')) return { ...loss, permanent: loss.permanent || gate === 'abandon' };
    return removesForGood(teardown) ? { ...loss, permanent: true } : { ...loss, title: 'Taken out, and not replaced' };
  });
  return [losses, lossesOf('gate', found.filter(isHarmless), listings)];
}

export function gateViewOf(
  teardown: Teardown,
  summary: Summary,
  shown: Damage[],
  plan: PlanView,
  listings: Listings,
): GateView | undefined {
  if (!summary.gate) return undefined;
  const { name, digest, accepts, through, openedAt } = summary.gate;
  const found = shown.map(foundIn);
  const [losses, harmless] = sortOut(teardown, name, found, listings);
  const isListed = ({ reason, count }: Loss): boolean => losses.some((it) => it.reason === reason && it.count >= count);
  const foreseen = showsPlan(teardown) ? plan.foreseen.filter((it) => !isListed(it)) : [];
  const rounds: Record<string, number> = {};
  for (const { round } of shown) rounds[round] = (rounds[round] ?? 0) + 1;
  return {
    name,
    digest,
    accepts,
    through,
    openedAt,
    expiresAt: teardown.gate?.expiresAt,
    question: QUESTIONS[name],
    losses,
    foreseen,
    rest: [
      ...harmless,
      ...plan.listings.filter(({ title }) => ![...losses, ...harmless].some((it) => it.title === title)),
    ],
    newest: found
      .toSorted((a, b) => (b.round ?? 0) - (a.round ?? 0))
      .slice(0, NEWEST_SHOWN)
      .map((it) => ({ ...rowOf(it), text: `${titleOfLoss(it.reason)}: ${it.message}` })),
    rounds,
    parted: isParted(name),
    irreversible: isIrreversible(teardown, summary, name, foreseen),
    nameToType: nameToType(teardown),
  };
}
