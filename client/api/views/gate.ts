import { showsPlan } from '../../../model/choices.js';
import { digestOf } from '../../../model/digest.js';
import { shownDamage } from '../../../model/gates.js';
import { kindOf, KINDS, verbOf } from '../../../model/kinds.js';
import type { Ledger } from '../../../model/ledger.js';
import { titleOfLoss } from '../../../model/losses.js';
import { isParted } from '../../../model/parts.js';
import type { Reason } from '../../../model/reasons.js';
import { addressOf, addressOnHub, type Reference } from '../../../model/reference.js';
import type { GateName } from '../../../model/request.js';
import { isContainer } from '../../../model/roles.js';
import { needsAnswer } from '../../../model/severity.js';
import type { Summary } from '../../../model/summary.js';
import type { Teardown } from '../../../model/teardown.js';
import type { GateView, Loss, PlanView } from '../schemas/views.js';
import { consequencesOf, removesForGood } from './consequences.js';
import type { Listings } from './listings.js';
import { downWithMaintenance, foreseenAmong, type Found, foundIn, isAnswered, lossesOf, rowOf } from './losses.js';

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

/** A selector, or a list of names, is nothing that a person can be asked to type. */
function nameToType({ target, hub, kind }: Teardown): string {
  const { scope } = kindOf({ kind });
  return scope === 'member' || (scope === 'tree' && target.kind !== 'List') ? target.name : hub;
}

/** The losses among what a gate shows, and the rest. */
function sortOut(teardown: Teardown, gate: GateName, found: Found[], listings: Listings): [Loss[], Loss[]] {
  const isAskedLater = foreseenAmong(teardown);
  const isForeseen = ({ reason, object }: Found): boolean =>
    reason === 'Deleted' && showsPlan(teardown) && isAskedLater(object);
  const isHarmless = ({ reason }: Found): boolean => gate === 'plan' && HARMLESS.includes(reason);
  const isLast = gate === 'abandon' || (gate === 'final' && removesForGood(teardown));
  const losses = lossesOf(
    'gate',
    found.filter((it) => !isHarmless(it) && !isForeseen(it)),
    listings,
  ).map((loss) => {
    if (!loss.reason.startsWith('Deleted')) return { ...loss, permanent: loss.permanent || isLast };
    return removesForGood(teardown) ? { ...loss, permanent: true } : { ...loss, title: 'Taken out, and not replaced' };
  });
  return [losses, lossesOf('gate', found.filter(isHarmless), listings)];
}

/** A drain also takes what places a workload. A batch has no inventory, so its teardowns decide. */
function leavableIn(teardown: Teardown, ledger: Ledger): (object: Reference) => boolean {
  const { drainsMember } = KINDS[verbOf(teardown)];
  const placed = new Set(teardown.gate?.name === 'outage' ? ledger.items('inventory').map(addressOnHub) : []);
  return (object) =>
    teardown.gate?.name === 'outage' &&
    !isContainer(object) &&
    object.uid !== teardown.target.uid &&
    (placed.size === 0 || placed.has(addressOnHub(object)) || (drainsMember && !object.cluster));
}

export function gateViewOf(
  teardown: Teardown,
  { summary, ledger }: { summary: Summary; ledger: Ledger },
  plan: PlanView,
  listings: Listings,
): GateView | undefined {
  if (!summary.gate) return undefined;
  const { name, digest, accepts, through, openedAt } = summary.gate;
  const shown = shownDamage(summary, ledger);
  const isLeavable = leavableIn(teardown, ledger);
  const found = shown.map((damage) => ({ ...foundIn(damage), leavable: isLeavable(damage) || undefined }));
  const [listed, harmless] = sortOut(teardown, name, found, listings);
  const losses = [...listed, ...(showsPlan(teardown) ? plan.certain.filter(({ reason }) => reason !== 'Deleted') : [])];
  const answered = teardown.plan.risks.filter((risk) => needsAnswer(risk) && isAnswered(risk, summary));
  const implied = showsPlan(teardown) ? [...answered, ...downWithMaintenance(teardown)] : [];
  const reasons = losses.map(({ reason }) => reason);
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
    question: reasons.includes('Maintenance') ? 'Is the maintenance done?' : QUESTIONS[name],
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
    ...consequencesOf(teardown, summary, name, reasons),
    implied: digestOf(implied.map(({ object, reason }) => `${addressOf(object)} ${reason}`)),
    nameToType: nameToType(teardown),
  };
}
