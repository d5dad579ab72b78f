import { isStuck, judgeRelease, whyNotRunning } from '../../../model/evidence/judge.js';
import type { Proof } from '../../../model/evidence/proof.js';
import type { Risk } from '../../../model/lists.js';
import { addressOf, describe, toReference } from '../../../model/reference.js';
import { kubectl, remedyOf } from '../../../model/remedy.js';
import { Occupancy, ROLES } from '../../../model/roles.js';
import { freeSlots, waveSize } from '../../../model/waves.js';
import type { MemberPass } from '../../../reconcile/adapter/contract.js';
import { accepts, clear, clockOf, expectProven } from '../../../reconcile/evidence/verdicts.js';
import { awaitsShiftBack, isShiftedByHook, shiftBack } from '../../../reconcile/hooks/shifts.js';
import { SERVES_TRAFFIC } from '../../../reconcile/member/traffic.js';
import { type Binding, includes, reportFrom, templateOf } from '../api/binding.js';
import { isLiving } from '../api/cluster.js';
import type { HubSnapshot } from '../api/snapshot.js';
import { factsIn, targetIn } from '../eviction/copy-facts.js';
import { asDestinations } from '../eviction/destinations.js';
import { confirmLife } from '../eviction/life.js';
import { type RestoreItem, restoreItemsOf, routeOf, strandedBy } from './items.js';
import { baselineAlong, moveAlong, sightRoutes } from './return-move.js';
import { isSurging, returningOf, settleIn, surge, turnBack } from './returning.js';

/** The stage of outcomes for which the new place has been seen ready, and the old one is being given up. */
const RETURN = 'return';
/** An autoscaler in the member may keep a copy above its share for good. */
const SHRINKING_MS = 60_000;
const DOWN_TAINTS = ['cluster.karmada.io/not-ready', 'cluster.karmada.io/unreachable'];

export async function planRestore(pass: MemberPass, snapshot: HubSnapshot): Promise<void> {
  const all = await restoreItemsOf(pass, snapshot);
  for (const risk of all.flatMap(trafficRiskOf)) pass.ledger.put('plan.risks', risk);
  for (const { place, stays } of all) {
    if (stays) pass.ledger.put('plan.keep', { ...place.template, reason: stays });
    else pass.ledger.put('plan.move', { ...place.template, to: asDestinations(place.shares) });
  }
}

/** Moves back what a drain moved: it runs in both places until the former one is seen ready. */
export async function restore(pass: MemberPass, snapshot: HubSnapshot): Promise<boolean> {
  const { ledger } = pass;
  settleReturns(pass, snapshot);
  if (ledger.size('formerPlaces') > 0 && !isBack(pass, snapshot)) return false;
  const all = await restoreItemsOf(pass, snapshot);
  const open = all.filter(({ place, mark, stays }) => {
    if (stays && !ledger.find('receipt.moved', place.template))
      ledger.put('receipt.kept', { ...place.template, reason: stays });
    return mark ?? !(ledger.find('receipt.moved', place.template) ?? ledger.find('receipt.kept', place.template));
  });
  const occupancy = new Occupancy();
  for (const { role, place } of open) occupancy.add(role, place.template.namespace);
  // What workloads need arrives before them and leaves after them, so it takes no place in the wave.
  const isNeeded = ({ role, place }: RestoreItem): boolean => occupancy.needs(role, place.template.namespace);
  const ages = open.flatMap((it) => (it.mark && !isNeeded(it) ? [pass.now - Date.parse(it.mark.since)] : []));
  const traffic = open.flatMap(trafficRiskOf).filter(({ object }) => !isShiftedByHook(pass, object));
  // A hook sends all traffic back at once, so everything runs in both places until then.
  const awaitsHook = awaitsShiftBack(pass);
  const mayRelease = pass.acceptsOutage(traffic, 'Send its traffic to its former place') && !awaitsHook;
  let slots = awaitsHook ? Infinity : freeSlots(waveSize(pass.options.wave, all.length), ages);
  let trials = awaitsHook ? Infinity : trialsLeft(pass, all);

  for (const item of open.sort((a, b) => ROLES.indexOf(b.role) - ROLES.indexOf(a.role))) {
    const { place, binding, mark } = item;
    if (!binding) continue;
    if (mark && ledger.find('receipt.kept', place.template)) await turnBack(pass, snapshot, binding, mark);
    else if (item.isHome) {
      const proof = await proofOf(pass, snapshot, item, binding);
      if (proof) ledger.put('receipt.moved', { ...place.template, proof, to: asDestinations(binding.spec.clusters) });
    } else if (!accepts(pass, place.template, item.asks ?? [])) continue;
    else if (!mark) {
      if (item.role === 'workload' && trials-- <= 0) continue;
      if (isNeeded(item) || pass.mayBegin(slots-- > 0)) begin(pass, snapshot, item, binding);
    } else if (!isSurging(binding, mark)) surge(pass, binding, mark);
    else {
      const proof = await proofOf(pass, snapshot, item, binding);
      if (!proof || !mayRelease || isNeeded(item) || !mayLeave(pass, snapshot, item, all)) continue;
      const entry = { ...place.template, proof, to: asDestinations(mark.to) };
      expectProven(pass, { stage: RETURN, object: place.binding, list: 'receipt.moved', entry });
      settleIn(pass, binding, mark, mark.to, place.affinity);
    }
  }
  pass.progress = { done: all.length - open.length, total: all.length };
  const isShifted = await shiftBack(pass, pass.intents.length + pass.waits.length === 0);
  return isShifted && open.length === 0 && hasShrunk(pass, all);
}

/** A roll's next drain would count the Pods that are being given up, and wait for as many elsewhere. */
function hasShrunk(pass: MemberPass, all: RestoreItem[]): boolean {
  const isAboveShare = (binding: Binding): boolean =>
    binding.spec.clusters.some(
      ({ name, replicas }) => !!replicas && (reportFrom(binding, name)?.reading?.replicas?.ready ?? 0) > replicas,
    );
  const isShrinking =
    pass.summary.request.batch?.turn !== undefined && all.some(({ binding }) => binding && isAboveShare(binding));
  if (!isShrinking || pass.session.waitTracker.ageOf('shrinking') > SHRINKING_MS) return true;
  pass.isBusy = true;
  return false;
}

/** After its maintenance, a member may say Ready and still run nothing, so a roll sends one workload ahead of the rest. */
function trialsLeft({ summary, ledger }: MemberPass, all: RestoreItem[]): number {
  if (summary.request.batch?.turn === undefined) return Infinity;
  const workloads = all.filter(({ role }) => role === 'workload');
  // One that the hub has brought back by itself is as good a trial, if it has turned ready.
  const unready = new Set(ledger.items('receipt.warnings').map(({ object }) => addressOf(object)));
  const hasRun = ({ place: { template } }: RestoreItem): boolean =>
    !!ledger.find('receipt.moved', template) && !unready.has(addressOf(template));
  return workloads.some(hasRun) ? Infinity : 1 - workloads.filter(({ mark }) => mark).length;
}

/** Ready lags after an upgrade. Going on would leave every workload where it is, and spend the drain's record. */
function isBack(pass: MemberPass, snapshot: HubSnapshot): boolean {
  const cluster = snapshot.cluster(snapshot.name);
  if (isLiving(cluster) && !cluster.taints.some(({ key }) => DOWN_TAINTS.includes(key))) return true;
  const [message, remedy] = ['the hub does not see it ready', 'Bring it back, or cancel.'];
  pass.wait({ object: pass.target, reason: 'MemberDown', message, remedy, atOnce: true });
  return false;
}

export function settleReturns(pass: MemberPass, snapshot: HubSnapshot): void {
  for (const outcome of pass.expected(RETURN)) {
    const binding = snapshot.binding(outcome.object);
    if (binding && returningOf(binding, snapshot.name)) continue;
    const arrived =
      binding?.metadata.uid === outcome.object.uid && includes(binding?.spec.clusters ?? [], snapshot.name);
    if (arrived) pass.settle(outcome);
    else if (pass.isFresh()) {
      pass.ledger.put('receipt.kept', {
        ...toReference(outcome.entry ?? outcome.object),
        reason: `it was to move back, but is not scheduled on ${snapshot.name}`,
      });
      pass.forget(outcome);
    }
  }
}

function begin(pass: MemberPass, snapshot: HubSnapshot, item: RestoreItem, binding: Binding): void {
  const route = routeOf(item, binding);
  surge(pass, binding, {
    ...route,
    cluster: snapshot.name,
    since: new Date(pass.now).toISOString(),
    affinity: binding.status.schedulerObservingAffinityName,
    toAffinity: item.place.affinity,
    scheduler: binding.spec.schedulerName ?? '',
    ran: baselineAlong(snapshot, binding, route),
  });
}

/** Why it may give up its present place, if it may. */
async function proofOf(
  pass: MemberPass,
  snapshot: HubSnapshot,
  item: RestoreItem,
  binding: Binding,
): Promise<Proof | undefined> {
  const [route, since] = [routeOf(item, binding), item.mark?.since];
  const move = moveAlong(snapshot, binding, route);
  if (!move) return awaitRunning(pass, snapshot, item, binding);
  const clock = clockOf(pass, since ?? '');
  let verdict = judgeRelease(move, clock);
  if (verdict.answer === 'proven') {
    await sightRoutes(pass, snapshot, [[binding, route]], true);
    verdict = judgeRelease(await confirmLife(pass, snapshot, moveAlong(snapshot, binding, route) ?? move), clock);
  }
  return clear(pass, item.place.template, verdict, [], since);
}

/** It takes nothing from any cluster, so there is nothing to ask. One that does not come up is only warned of. */
function awaitRunning(
  pass: MemberPass,
  snapshot: HubSnapshot,
  { place, mark }: RestoreItem,
  binding: Binding,
): Proof | undefined {
  const share = place.shares.find(({ name }) => name === snapshot.name) ?? { name: snapshot.name };
  const target = targetIn(snapshot, binding, share, { oldCluster: snapshot.name });
  const problem = whyNotRunning({
    ...target,
    share: snapshot.seen(snapshot.name, place.template).sighting ? undefined : target.share,
  });
  if (!problem) return { code: 'NothingRemoved' };

  const risk = {
    object: place.template,
    reason: 'ReplacementNotReady',
    message: `on ${snapshot.name}: ${problem}`,
  } as const;
  const waitedMs = pass.session.waitTracker.ageOf(`home ${binding.metadata.uid}`);
  const others = place.shares.filter((it) => it !== share).map((it) => factsIn(snapshot, binding, it).replicas);
  const isBroken = others.length > 0 && others.every((count) => count?.ready === 0);
  if (isStuck({ waitedMs, stuckAfterMs: isBroken ? 0 : pass.options.stuckAfterMs })) {
    pass.ledger.put('receipt.warnings', risk);
    return { code: 'NothingRemoved' };
  }
  pass.wait({
    ...risk,
    ...remedyOf('Wait for --stuck-after, or look at it and its Pods', kubectl('describe', pass.inMember(risk.object))),
    since: mark?.since,
  });
  return undefined;
}

function mayLeave(pass: MemberPass, snapshot: HubSnapshot, item: RestoreItem, all: RestoreItem[]): boolean {
  const stranded = strandedBy(item, all, snapshot);
  if (!stranded) return true;
  const message = `${describe(templateOf(stranded))} stays on a cluster that it leaves, and may need it`;
  return pass.acceptsOutage([{ object: item.place.template, reason: 'StillNeeded', message }], 'Move that first');
}

function trafficRiskOf({ place, binding, mark, stays }: RestoreItem): Risk[] {
  const left = (mark?.from ?? binding?.spec.clusters ?? []).find(({ name }) => !includes(place.shares, name));
  if (!place.serves || stays || !left) return [];
  return [
    { object: place.template, reason: SERVES_TRAFFIC, message: `it may serve from ${left.name}, which it leaves` },
  ];
}
