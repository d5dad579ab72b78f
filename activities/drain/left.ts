import { kindOf } from '../../model/kinds.js';
import { matcherOf } from '../../model/label-selector.js';
import type { Left } from '../../model/lists.js';
import { addressOf, type Reference, toReference } from '../../model/reference.js';
import { isContainer } from '../../model/roles.js';
import { needsAnswer } from '../../model/severity.js';
import type { MemberPass } from '../../reconcile/adapter/contract.js';
import { isWorkload, leftBy, unmatched } from '../../reconcile/eviction/choice.js';
import { withNeeds } from '../../reconcile/eviction/left.js';
import { standingManifests, trafficRisks } from '../../reconcile/member/traffic.js';
import type { MemberView } from '../../reconcile/member/view.js';

const BUDGETS = ['DisruptionBudget', 'EvictionBlocked'];

/** Brings the list of what a drain leaves up to date. Every step goes by that list. */
export async function chooseLeft(pass: MemberPass): Promise<void> {
  const { ledger, options, summary, hub } = pass;
  if (!kindOf(summary).drainsMember || (options.leave === undefined && !summary.left && ledger.size('left') === 0))
    return;
  const manifests = await standingManifests(pass);
  const matches = matcherOf(options.leave === undefined ? [] : [options.leave]);
  const matching = manifests
    .filter(({ object, marks }) => !isContainer(object) && matches(marks))
    .map((it) => it.object);
  if (options.leave !== undefined && summary.steps[0]?.state !== 'done' && !matching.some(isWorkload))
    ledger.put('plan.risks', unmatched(pass.target, `--leave ${options.leave}`, 'LeaveMatchesNothing'));
  const choose = (object: Reference, reason: string): Left => ({ ...pass.inMember(object), reason, chosen: true });
  const chosen = [
    ...matching.map((object) => choose(object, `left, as --leave ${options.leave} matches it`)),
    ...(summary.left ?? []).map((request) => choose(request.object, leftBy(request))),
    ...ledger.items('left').filter((it) => it.chosen),
  ];
  const left = withNeeds(chosen, manifests, await hub.companions(pass));
  ledger.clear('left');
  for (const item of left) ledger.put('left', item);
}

/** For --movable-only: leaves what the plan so far has a risk for. Says whether that was anything. */
export async function leaveRisky(pass: MemberPass, member?: MemberView): Promise<boolean> {
  if (!pass.options.movableOnly) return false;
  const traffic = await trafficRisks(pass, 0, () => Promise.resolve(member));
  const risks = pass.ledger.items('plan.risks').filter((risk) => needsAnswer(risk) || BUDGETS.includes(risk.reason));
  return [
    ...traffic.map(({ risk, served }) => pass.leavesInstead(risk, served)),
    ...risks.map((risk) => pass.leavesInstead(risk)),
  ].includes(true);
}

/** Lists what is left. Returns what of it would be lost with the cluster. */
export async function noteLeft(pass: MemberPass, where: 'plan' | 'receipt'): Promise<Left[]> {
  const { ledger, summary, target } = pass;
  const placed = new Set((await pass.hub.placed(pass)).map(addressOf));
  const left = ledger.items('left').filter((it) => placed.has(addressOf(it)));
  for (const item of left)
    ledger.put(where === 'plan' ? 'plan.keep' : 'receipt.kept', { ...toReference(item), reason: item.reason });
  const missed =
    where === 'receipt'
      ? (summary.left ?? []).filter(({ object }) => !placed.has(addressOf(pass.inMember(object))))
      : [];
  for (const { object, by } of missed)
    ledger.put('receipt.warnings', {
      object,
      reason: 'LeftTooLate',
      message: `${by} asked to leave it, but it has gone from ${target.name}`,
    });
  return left.filter((item) => item.chosen ?? isWorkload(item));
}
