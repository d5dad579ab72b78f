import { isStuck } from '../../../model/evidence/judge.js';
import type { Proof } from '../../../model/evidence/proof.js';
import { kindOf } from '../../../model/kinds.js';
import { Occupancy, roleOf, ROLES } from '../../../model/roles.js';
import { freeSlots, restBetweenPasses, waveSize } from '../../../model/waves.js';
import type { MemberPass } from '../../../reconcile/adapter/contract.js';
import { findTarget, isIntact } from '../../../reconcile/cluster/target.js';
import { awaitResolution, awaitsLabels } from '../../../reconcile/eviction/choice.js';
import { accepts, clear, clockOf, signed } from '../../../reconcile/evidence/verdicts.js';
import { keyOf } from '../api/binding.js';
import { unsupportedMove } from '../api/schema.js';
import { type Copy, hasLeft, type HubSnapshot, isDependency } from '../api/snapshot.js';
import { awaitWork, removeWork } from '../membership/remove-work.js';
import { acceptsRemovalOf } from '../membership/works.js';
import { affinityGroupOf, groupsLeftBehind, retryGroups } from './affinity-groups.js';
import { Budgets } from './budgets.js';
import { expectRelease, releasesUnderWay, settleReleases } from './fate.js';
import { conflictOf, markKept } from './keep.js';
import { isEvicted, startOf } from './move.js';
import { dropHold, letGoUnseen, release } from './release.js';
import { exposedOn, holdDependency, startMove } from './start.js';
import { followStop, isInterrupted, movesByStopping, prepareStop } from './stop.js';
import { judgeEvicted } from './verdicts.js';

/**
 * Make before break, for every binding that names the cluster. One patch (`evictionPatch` of hold.ts) takes the cluster
 * out of the binding and adds a graceful eviction task that suppresses deletion: the scheduler places a replacement, and
 * the old copy runs on. Once the judge has proof, a second patch (`releasePatch`) drops the task, and Karmada deletes it.
 * start.ts decides on the first patch, and release.ts on the second.
 */
export async function evict(pass: MemberPass, snapshot: HubSnapshot): Promise<boolean> {
  // A Cluster that someone else is deleting loses its copies whatever holds them.
  if (!isIntact(await findTarget(pass))) return pass.skip();
  settleReleases(pass, snapshot);
  const present = snapshot.copies.filter((copy) => !hasLeft(copy));
  const copies = pass.health.abandoned ? await withoutAbandoned(pass, snapshot, present) : present;
  const unscheduled = snapshot.works.filter(
    (work) => work.origin === 'unscheduled' && !acceptsRemovalOf(pass, work, snapshot),
  );

  const occupancy = new Occupancy();
  for (const { role, template } of copies) occupancy.add(role, template.namespace);
  const accounted = new Set(copies.map(({ work }) => work));
  const departing = snapshot.works.filter(
    (work) => !accounted.has(work) && (snapshot.bindingOf(work) ?? work.metadata.deletionTimestamp),
  );
  for (const { object } of [...departing, ...unscheduled].flatMap(({ manifests }) => manifests)) {
    occupancy.add(roleOf(object), object.namespace);
  }

  // A hold costs nothing, so a dependency gets one even before its loss is approved.
  const unheld = copies.filter((copy) => exposedOn(pass, snapshot, copy).length > 0);
  for (const copy of unheld) holdDependency(pass, snapshot, copy);
  const awaitingHold = new Set(unheld);
  const underWay = releasesUnderWay(pass);
  const [cleared, stops]: [Copy[], Copy[]] = [[], []];
  for (const copy of copies) {
    const { hold, scheduled, required, foreignTask, work, binding } = copy;
    if (awaitingHold.has(copy)) continue;
    if (scheduled && !work && !copy.stopping && awaitsLabels(pass, binding)) continue;
    const conflict = conflictOf(copy) ?? (await unsupportedMove(pass, snapshot, copy));
    if (conflict) awaitResolution(pass, conflict);
    else if (movesByStopping(copy, snapshot, pass.now)) stops.push(copy);
    else if (!hold && !scheduled) {
      if (foreignTask) awaitForeignEviction(pass, snapshot, copy);
    } else if (hold && !scheduled && !required && (!work || work.metadata.deletionTimestamp)) {
      if (!work && (underWay.has(binding.metadata.uid) || pass.isFresh())) dropHold(pass, snapshot, copy);
    } else if (acceptsStart(pass, snapshot, copy)) cleared.push(copy);
  }

  const { total } = pass.countDown(copies.length);

  // A hand-over cannot be undone, so it waits until no workload is left whose move could lead to a cancel.
  const handsOver = markKept(pass, snapshot) && !copies.some(({ role, keep }) => role === 'workload' && !keep);
  const released = await release(
    pass,
    snapshot,
    cleared.filter(({ hold, scheduled, onlyStays }) => hold && !scheduled && (handsOver || !onlyStays)),
    occupancy,
  );
  retryGroups(
    pass,
    snapshot,
    cleared.filter((copy) => isEvicted(copy) && !released.has(copy)),
  );
  const stoppable = await advanceStops(pass, snapshot, stops);
  const waiting = [...cleared.filter((copy) => !released.has(copy)), ...stops.filter(isInterrupted)];
  admit(pass, snapshot, {
    cleared: waiting,
    stops: stops.filter(({ stopping }) => stopping),
    stoppable,
    unheld,
    occupancy,
    total,
  });
  // What still waits may be waiting on these.
  for (const work of copies.length > 0 && !pass.health.down ? snapshot.works : []) {
    if (work.metadata.deletionTimestamp) await removeWork(pass, snapshot, work);
    else if (!accounted.has(work) && snapshot.bindingOf(work)) awaitWork(pass, snapshot, work);
  }
  return copies.length + unscheduled.length === 0;
}

/** Returns the copies that only wait for a place in the wave to be stopped. */
async function advanceStops(pass: MemberPass, snapshot: HubSnapshot, stops: Copy[]): Promise<Copy[]> {
  const stoppable: Copy[] = [];
  let shared: Budgets | undefined;
  const budgets = async (): Promise<Budgets> => (shared ??= new Budgets(pass, await pass.member(), snapshot));
  for (const copy of stops) {
    if (isInterrupted(copy)) await followStop(pass, snapshot, copy);
    else {
      const accepted = acceptsStart(pass, snapshot, copy);
      if (!(await prepareStop(pass, snapshot, copy, { accepted, budgets }))) continue;
      shared?.noteReleased(copy);
      stoppable.push(copy);
    }
  }
  return stoppable;
}

function acceptsStart(pass: MemberPass, snapshot: HubSnapshot, copy: Copy): boolean {
  return accepts(pass, copy.template, startOf(copy, snapshot, pass.now).asks);
}

/** On an abandoned member no Work can finish, so a copy stays held until the Cluster takes it along. Returns the rest. */
async function withoutAbandoned(pass: MemberPass, snapshot: HubSnapshot, copies: Copy[]): Promise<Copy[]> {
  const evicted = copies.filter(({ scheduled, required, stopping }) => !scheduled && !required && !stopping);
  const gone = new Set(evicted.filter(({ hold, foreignTask }) => !hold && foreignTask));
  const accepted = evicted.filter((copy) => copy.hold && acceptsStart(pass, snapshot, copy));
  for (const [copy, verdict] of await judgeEvicted(pass, snapshot, accepted)) {
    const { asks } = startOf(copy, snapshot, pass.now);
    let proof: Proof;
    if (verdict.answer === 'proven') proof = signed(pass, verdict.proof, asks, copy.template);
    else if (pass.givesUpWaiting(pass.now - Date.parse(copy.hold?.since ?? ''))) {
      const warning = {
        object: copy.template,
        reason: verdict.cause.reason,
        message: 'its replacement was not seen ready',
      };
      pass.ledger.put('receipt.warnings', warning);
      proof = signed(pass, { code: 'Approved' }, [...asks, verdict.cause], copy.template);
    } else continue;
    gone.add(copy);
    expectRelease(pass, copy, snapshot, proof);
    if (kindOf(pass.summary).drainsMember) await letGoUnseen(pass, snapshot, copy, proof);
  }
  return copies.filter((copy) => !gone.has(copy));
}

/** Only a person can end another's hold. */
function awaitForeignEviction(pass: MemberPass, snapshot: HubSnapshot, copy: Copy): void {
  const { binding, template, foreignTask } = copy;
  const cause = {
    reason: 'ForeignEviction',
    message: `${foreignTask?.producer} is evicting it, and still keeps the old copy`,
    remedy: "Let that eviction finish, or remove its entry from the binding's spec.gracefulEvictionTasks",
  } as const;
  const since = foreignTask?.creationTimestamp ?? undefined;
  const answer = isStuck(clockOf(pass, since ?? '')) ? 'ask' : 'wait';
  const accepted = answer === 'wait' || acceptsStart(pass, snapshot, copy);
  const proof = clear(pass, template, { answer, cause }, startOf(copy, snapshot, pass.now).asks, since);
  if (!proof || !accepted || pass.holdsReleases) return;
  const tasks = binding.spec.gracefulEvictionTasks.filter((task) => task !== foreignTask);
  expectRelease(pass, copy, snapshot, proof);
  pass.patch(binding, { spec: { gracefulEvictionTasks: tasks.length > 0 ? tasks : null } });
}

interface Queue {
  cleared: Copy[];
  stops: Copy[];
  stoppable: Copy[];
  unheld: Copy[];
  occupancy: Occupancy;
  total: number;
}

/** Starts as many moves as the wave has room for. */
function admit(
  pass: MemberPass,
  snapshot: HubSnapshot,
  { cleared, stops, stoppable, unheld, occupancy, total }: Queue,
): void {
  // What workloads need must reach the targets before them and leave after them, so it takes no place in the wave.
  const takesPlace = (copy: Copy): boolean =>
    !isDependency(copy) && !occupancy.needs(copy.role, copy.template.namespace) && !waitsToStay(copy);
  const waitsToStay = ({ onlyStays, hold }: Copy): boolean => onlyStays && !!hold && !pass.options.keepWorkloads;
  const ages = cleared.flatMap((copy) => {
    if (copy.hold && (copy.stopFirst || takesPlace(copy))) return [pass.now - Date.parse(copy.hold.since)];
    return copy.stopping ? [pass.session.waitTracker.ageOf(`stop ${copy.binding.metadata.uid}`)] : [];
  });
  const free = freeSlots(waveSize(pass.options.wave, total), ages);
  let slots = free;
  for (const { work } of stoppable) if (work && pass.mayBegin(slots-- > 0)) pass.delete(work);
  // Karmada takes a dependency away the moment its workload is evicted, unless it is held by then.
  const exposed = new Set(unheld.flatMap(({ binding }) => binding.spec.requiredBy.map(keyOf)));

  const queue = cleared.filter(
    ({ scheduled, stopping, binding }) => scheduled && !stopping && !exposed.has(keyOf(binding.metadata)),
  );
  // An affinity group starts as a whole or not at all. One that is stopped first follows the rest.
  const behind = groupsLeftBehind(snapshot, [...queue, ...stops]);
  const begun = new Set<string>();
  for (const copy of queue.sort((a, b) => ROLES.indexOf(b.role) - ROLES.indexOf(a.role))) {
    const { uid, resourceVersion } = copy.binding.metadata;
    const group = affinityGroupOf(copy);
    if (behind.has(group)) continue;
    if (takesPlace(copy) && !copy.hold) {
      if (!begun.has(group ?? '') && !pass.mayBegin(slots > 0)) continue;
      if (group) begun.add(group);
      // A write that keeps being refused must not hold up the queue.
      if (!pass.session.waitTracker.refusalOf(uid, resourceVersion)) slots -= 1;
    }
    startMove(pass, snapshot, copy);
  }
  pass.restMs = restBetweenPasses(cleared.length, ages, free - slots);
}
