import { referenceTo } from '../../../kube/objects.js';
import type { MemberPass } from '../../../reconcile/adapter/contract.js';
import { findTarget, isIntact } from '../../../reconcile/cluster/target.js';
import { unseenStopOf } from '../../../reconcile/eviction/stop-first.js';
import { MOST_MEMBERS_ASKED } from '../../../reconcile/fit/plan.js';
import type { MemberView } from '../../../reconcile/member/view.js';
import { isDivided } from '../api/binding.js';
import { type Copy, hasLeft, type HubSnapshot, isDependency } from '../api/snapshot.js';
import { deletedWith, isOrphan, outagesOfWork, placedBy } from '../membership/works.js';
import { Budgets } from './budgets.js';
import { forecastOf } from './destinations.js';
import { fateOf } from './fate.js';
import { signOf } from './life.js';
import { cautionsOf, outagesOf } from './risks.js';
import { movesByStopping } from './stop.js';

/** Forecasts with the same decisions that the eviction makes. */
export async function plan(pass: MemberPass, snapshot: HubSnapshot, member?: MemberView): Promise<void> {
  const { ledger, now } = pass;
  if (!isIntact(await findTarget(pass))) return;
  for (const risk of snapshot.choice.cautions(pass.target)) ledger.put('plan.risks', risk);
  const budgets = new Budgets(pass, member, snapshot);
  const copies = snapshot.copies.filter((copy) => !hasLeft(copy));
  const stranded = new Set(copies.filter((copy) => !fateOf(copy, snapshot, now).moves).map(({ binding }) => binding));

  for (const copy of copies) {
    const { template, binding, keep } = copy;
    const fate = fateOf(copy, snapshot, now);
    const parents = binding.spec.requiredBy.map((parent) => snapshot.binding(parent));
    if (
      fate.moves &&
      isDependency(copy) &&
      parents.length > 0 &&
      parents.every((parent) => parent && stranded.has(parent))
    ) {
      Object.assign(fate, {
        moves: false,
        entry: { ...template, uid: undefined, cluster: snapshot.name, reason: 'nothing needs it elsewhere' },
      });
    }
    if (fate.moves && !copy.onlyStays) ledger.put('plan.move', { ...fate.entry, ...forecastOf(binding, snapshot) });
    if (!fate.moves && !keep && copy.role !== 'container') ledger.put('plan.delete', fate.entry);

    for (const risk of [...cautionsOf(copy, snapshot), ...outagesOf(copy, snapshot, now)])
      ledger.put('plan.risks', risk);
    const stops = movesByStopping(copy, snapshot, now);
    if (stops && !member) ledger.put('plan.risks', unseenStopOf(template));
    // When a copy is stopped first, only what runs now counts.
    const forecast = stops ? undefined : fate.moves ? copiesElsewhere(copy, snapshot) : 0;
    const breach = keep ? undefined : await budgets.breachBy(copy, forecast);
    if (breach) ledger.put('plan.risks', { object: template, reason: 'DisruptionBudget', message: breach.message });
  }

  await planSignsOfLife(pass, snapshot, copies);

  for (const work of snapshot.works.filter((candidate) => !snapshot.bindingOf(candidate))) {
    if (isOrphan(work, snapshot)) ledger.put('plan.delete', { ...referenceTo(work), reason: 'its binding is gone' });
    for (const entry of deletedWith(work, snapshot)) ledger.put('plan.delete', entry);
    for (const risk of outagesOfWork(work, snapshot)) ledger.put('plan.risks', risk);
  }
  for (const { placedBy: _id, keep, ...object } of placedBy(snapshot))
    if (keep) ledger.put('plan.keep', { ...object, reason: keep });
}

/** A Push member has no lease to go by, so one that cannot be asked would hold every move up. */
async function planSignsOfLife(pass: MemberPass, snapshot: HubSnapshot, copies: Copy[]): Promise<void> {
  const targets = new Set(
    copies.flatMap(({ binding, scheduled }) => (scheduled ? snapshot.candidatesFor(binding) : [])),
  );
  const asked = [...targets].filter(({ hasAgent }) => !hasAgent).slice(0, MOST_MEMBERS_ASKED);
  const signs = await Promise.all(asked.map(({ metadata }) => signOf(pass, snapshot, metadata.name)));
  for (const [index, cluster] of asked.entries()) {
    if (signs[index]?.life === 'alive') continue;
    const remedy = "grant get on clusters/proxy, or name its kubeconfig under the config's members";
    const message = `it shows no sign of life (${signs[index]?.whyNotAlive}), so what moves there would end at the outage gate: ${remedy}`;
    pass.ledger.put('plan.risks', { object: referenceTo(cluster), reason: 'TargetUnconfirmed', message });
  }
}

function copiesElsewhere({ binding }: Copy, snapshot: HubSnapshot): number {
  if (isDivided(binding)) return 1;
  const most = binding.spec.placement?.spreadConstraints.find(
    ({ spreadByField }) => spreadByField === 'cluster',
  )?.maxGroups;
  return Math.min(snapshot.candidatesFor(binding).length, most || Infinity);
}
