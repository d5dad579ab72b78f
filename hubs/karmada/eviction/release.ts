import type { Proof } from '../../../model/evidence/proof.js';
import { addressOf } from '../../../model/reference.js';
import { type Occupancy, type Role, roleOf, ROLES } from '../../../model/roles.js';
import type { MemberPass } from '../../../reconcile/adapter/contract.js';
import { clear } from '../../../reconcile/evidence/verdicts.js';
import { lingeringAfter } from '../../../reconcile/member/clean.js';
import { POD_KINDS } from '../../../reconcile/member/dependents.js';
import { findLeftovers } from '../../../reconcile/member/evidence.js';
import type { MemberView } from '../../../reconcile/member/view.js';
import { awaitAllGone } from '../../../reconcile/stuck.js';
import type { Copy, HubSnapshot } from '../api/snapshot.js';
import { mustDetach, mustOutlive, mustSpare, removeWork } from '../membership/remove-work.js';
import { Budgets } from './budgets.js';
import { awaitTakenDown, entrancesIn, noteTakenDown } from './entrances.js';
import { expectRelease, noteFrozen } from './fate.js';
import { releasePatch, retaining } from './hold.js';
import { startOf } from './move.js';
import { judgeEvicted, type Verdicts } from './verdicts.js';

/** Why the old copy may go, if it may. Otherwise it notes the wait, or asks. */
export function proofFor(pass: MemberPass, snapshot: HubSnapshot, copy: Copy, verdicts: Verdicts): Proof | undefined {
  const verdict = verdicts.get(copy);
  return verdict && clear(pass, copy.template, verdict, startOf(copy, snapshot, pass.now).asks, copy.hold?.since);
}

/** Lets go of those held copies that are replaced, needed by nothing, and within budget. Returns those, and the ones that only wait for their entrance. */
export async function release(
  pass: MemberPass,
  snapshot: HubSnapshot,
  held: Copy[],
  occupancy: Occupancy,
): Promise<Set<Copy>> {
  const released = new Set<Copy>();
  const entrances = entrancesIn(pass, snapshot);
  const present = new Set(snapshot.works.map((work) => snapshot.bindingOf(work)).filter(Boolean));
  const isNeeded = ({ role, template, binding }: Copy): boolean =>
    occupancy.needs(role, template.namespace) ||
    binding.spec.requiredBy.some((parent) => present.has(snapshot.binding(parent)) && !leavesAfter(parent, role));
  // A parent that itself waits for this role could otherwise never go.
  const roles = new Map(snapshot.copies.map((copy) => [copy.binding, copy.role]));
  const leavesAfter = (parent: { namespace?: string; name: string }, role: Role): boolean => {
    const binding = snapshot.binding(parent);
    return ROLES.indexOf((binding && roles.get(binding)) ?? role) > ROLES.indexOf(role);
  };
  const verdicts = await judgeEvicted(
    pass,
    snapshot,
    held.filter((copy) => !(copy.required && isNeeded(copy))),
  );
  // What workloads still need is not asked about ahead of them, unless a hook waits for all to be ready to go.
  for (const [copy, verdict] of pass.awaitsHook ? [] : verdicts)
    if (verdict.answer === 'ask' && copy.role !== 'custom' && !entrances.has(copy) && isNeeded(copy))
      verdicts.set(copy, { ...verdict, answer: 'wait' });
  const proofs = new Map(held.map((copy) => [copy, proofFor(pass, snapshot, copy, verdicts)]));
  const behind = new Set([...entrances.values()].flat());
  const isFree = (copy: Copy): boolean =>
    entrances.get(copy)?.every((it) => proofs.get(it) && !pass.holds(it.template)) ??
    (!behind.has(copy) && !isNeeded(copy));
  // They take no place in the wave, which the other backends may need.
  for (const copy of pass.awaitsHook ? held : behind) if (proofs.get(copy)) released.add(copy);
  const replaced = held.filter((copy) => proofs.get(copy) && isFree(copy) && !pass.holds(copy.template));
  pass.countReady(held.filter((copy) => proofs.get(copy)).length - replaced.length);
  if (replaced.length === 0) return released;

  if (pass.health.down) {
    // Nothing can be detached or counted there now, and a plain release takes effect if the member comes back.
    for (const copy of replaced.filter(
      ({ work, returns }) => pass.isMemberLost && !returns && !(work && mustOutlive(work, snapshot)),
    )) {
      released.add(copy);
      await letGo(pass, snapshot, copy, proofs.get(copy));
    }
    return released;
  }

  let member: MemberView | undefined;
  let addressed: Set<string>;
  try {
    member = await pass.member();
    addressed = await awaitTakenDown(pass, snapshot, member);
    if (member && replaced.some(({ role }) => role !== 'workload')) await addLingering(pass, member, occupancy);
  } catch (error) {
    pass.waitForAccess(error);
    return released;
  }

  const budgets = new Budgets(pass, member, snapshot);
  for (const copy of replaced) {
    if (addressed.has(addressOf(copy.template)) || !isFree(copy)) continue;
    if (!(copy.keep || (await isWithinBudget(pass, budgets, copy)))) continue;
    const backends = entrances.get(copy) ?? [];
    if (backends.length > 0 && !(await mayAllGo(pass, new Budgets(pass, member, snapshot), backends))) continue;
    noteTakenDown(pass, copy, backends);
    budgets.noteReleased(copy);
    released.add(copy);
    await letGo(pass, snapshot, copy, proofs.get(copy));
  }
  return released;
}

/** An address stays for as long as a budget keeps a Pod behind it. */
async function mayAllGo(pass: MemberPass, budgets: Budgets, backends: Copy[]): Promise<boolean> {
  for (const backend of backends) {
    if (!(await isWithinBudget(pass, budgets, backend))) return false;
    budgets.noteReleased(backend);
  }
  return true;
}

/** Karmada does not wait for a copy to go: a finalizer can keep it running, and its Pods take time to stop. */
async function addLingering(pass: MemberPass, member: MemberView, occupancy: Occupancy): Promise<void> {
  const running = pass.ledger.items('inventory').filter((placed) => ['workload', 'custom'].includes(roleOf(placed)));
  const scan = await member.scanKinds([...running, ...POD_KINDS]);
  const terminating = (await findLeftovers(pass, scan)).doomed.filter(({ metadata }) => metadata.deletionTimestamp);
  for (const object of awaitAllGone(pass, [...terminating, ...lingeringAfter(pass, scan, terminating)], member.name))
    occupancy.add(roleOf(object), object.metadata.namespace);
}

export async function isWithinBudget(pass: MemberPass, budgets: Budgets, copy: Copy): Promise<boolean> {
  const breach = await budgets.breachBy(copy);
  if (!breach) return true;
  const risk = { object: copy.template, reason: 'DisruptionBudget', message: breach.message } as const;
  if (breach.onlyShrinks) return pass.acceptsOutage([risk], 'Add a cluster for it or relax the budget');
  pass.wait({ ...risk, remedy: 'Add replicas elsewhere, or relax the budget. No gate overrides it.', atOnce: true });
  return false;
}

export async function letGo(pass: MemberPass, snapshot: HubSnapshot, copy: Copy, proof?: Proof): Promise<void> {
  const { binding, work, returns } = copy;
  // Its hold outlasts its Work, so the retained copies go by a write of their own.
  if (returns && binding.retained.length > 0) return pass.patch(binding, { spec: retaining(binding, []) });
  expectRelease(pass, copy, snapshot, proof);
  // Karmada leaves a held Work alone, so it can be flagged and deleted here while the hold stands.
  if (work && (returns || mustDetach(work, snapshot) || mustSpare(pass, work))) await removeWork(pass, snapshot, work);
  else dropHold(pass, snapshot, copy);
}

/** No Cluster takes a drained member's copy along, so it is let go now, and goes if the member comes back. */
export async function letGoUnseen(pass: MemberPass, snapshot: HubSnapshot, copy: Copy, proof?: Proof): Promise<void> {
  const { hold, work, returns } = copy;
  if (!hold || pass.holdsReleases || (work && mustOutlive(work, snapshot))) return;
  if (work && !work.metadata.deletionTimestamp) await letGo(pass, snapshot, copy, proof);
  else if (!returns) dropHold(pass, snapshot, copy);
}

export function dropHold(pass: MemberPass, snapshot: HubSnapshot, copy: Copy): void {
  noteFrozen(pass, copy);
  pass.patch(copy.binding, releasePatch(copy.binding, snapshot.name));
}
