import pLimit from 'p-limit';
import { KINDS } from '../../model/kinds.js';
import { summarisePlan } from '../../model/plan-summary.js';
import { deletionMarkOf } from '../../model/protection.js';
import { toReference } from '../../model/reference.js';
import { idOf } from '../../model/roll/items.js';
import { isPassing } from '../../model/severity.js';
import { hookRisks, planHooks } from '../../reconcile/hooks/plan.js';
import { Recent } from '../../reconcile/memo.js';
import { planObstacles } from '../proceed.js';
import { REHEARSAL_AGE_MS } from '../rehearsal.js';
import { refusing, startPlan } from '../unjoin/plan.js';
import { isLimitApproved, limitOf, tooManyOut } from './availability.js';
import { shownInRoll } from './children.js';
import type { RollPass } from './pass.js';
import { type Rehearsal, rehearse } from './rehearsal.js';

const AT_ONCE = 4;
const rehearsals = new Recent<Rehearsal[]>();

/** Each cluster is planned as if it were the only one out. */
export async function planRoll(pass: RollPass): Promise<boolean> {
  const { ledger, clusters } = pass;
  const all = await rehearsals.read(pass, REHEARSAL_AGE_MS, () =>
    refusing(
      pass,
      pLimit(AT_ONCE).map(clusters, (cluster) => rehearse(pass, cluster)),
    ),
  );
  startPlan(pass);
  const approvals: boolean[] = [];
  for (const rehearsal of all) approvals.push(...(await planCluster(pass, rehearsal)));
  for (const entry of ledger.items('passedOver'))
    for (const list of ['plan.keep', 'receipt.kept'] as const) ledger.put(list, entry);
  const crowded = (await Promise.all(clusters.map((cluster) => tooManyOut(pass, cluster)))).find(Boolean);
  for (const risk of [crowded, limitOf(pass)]) if (risk) ledger.put('plan.risks', risk);
  await planObstacles(pass);
  return isLimitApproved(pass) && approvals.every(Boolean);
}

async function planCluster(pass: RollPass, { cluster, lists, risks, restores }: Rehearsal): Promise<boolean[]> {
  const { ledger, summary, facts } = pass;
  const { target } = cluster;
  const has = (...reasons: string[]): boolean => risks.some(({ reason }) => reasons.includes(reason));
  const { move, needAnswer } = summarisePlan(lists, pass.options.wave);
  const fits = has('CapacityShort', 'QuotaShort') ? false : has('CapacityUnknown', 'QuotaUnknown') ? undefined : true;
  const stay = lists.items('left').filter(({ chosen }) => chosen).length;
  ledger.put('roll', { ...cluster, restores, forecast: { move, stay, needAnswer, fits } });

  for (const risk of risks) ledger.put('plan.risks', risk);
  for (const entry of lists.items('plan.delete')) ledger.put('plan.delete', entry);
  for (const entry of lists.items('left')) ledger.put('plan.keep', { ...toReference(entry), reason: entry.reason });
  if (!restores) {
    const message = 'this hub cannot move copies back, so it is only uncordoned after its maintenance';
    ledger.put('plan.risks', { object: target, reason: 'NotRestored', message });
  }

  const member = await pass.memberOf(cluster);
  if (member) await planHooks(pass, 'roll', restores ? ['drained', 'restored'] : ['drained'], member);
  const ownHooks = hookRisks(ledger.items('plan.hooks').filter((hook) => hook.cluster === target.name));
  for (const hook of lists.items('plan.hooks')) ledger.put('plan.hooks', hook);
  if (has('Protected') || (member && deletionMarkOf(member.metadata))) facts.inPerson = [...KINDS.drain.gatesInPerson];

  const losses = [...ownHooks, ...risks.filter(isPassing)].map(({ object, reason, message, ready, readyAfter }) => ({
    ...object,
    reason,
    message,
    ready,
    readyAfter,
  }));
  const drain = idOf(summary, 'drain', cluster);
  return [...lists.items('damage.plan').map(({ round: _round, ...damage }) => damage), ...losses].map((damage) =>
    pass.damage.isApproved('plan', shownInRoll(cluster, drain, damage)),
  );
}
