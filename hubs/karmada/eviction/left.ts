/*
 * What a drain leaves keeps its place in its binding, and the eviction does not see it. Two kinds need a hold, which
 * lasts until the uncordon: what Karmada would take away with a workload that moves, and what that needs elsewhere too.
 */
import { referenceTo } from '../../../kube/objects.js';
import type { Left } from '../../../model/lists.js';
import { addressOf, addressOnHub, type Reference } from '../../../model/reference.js';
import { isVolume } from '../../../model/roles.js';
import type { MemberPass } from '../../../reconcile/adapter/contract.js';
import type { Companions } from '../../../reconcile/adapter/facts.js';
import { isUntied } from '../../../reconcile/eviction/left.js';
import { dependenciesAmong, includes, runs, templateOf } from '../api/binding.js';
import { whyUnscheduled } from '../api/placement.js';
import { type Copy, type HubSnapshot, isDependency } from '../api/snapshot.js';
import { putAllBack } from '../restore/roll-back.js';
import { affinityGroupOf } from './affinity-groups.js';
import { viewOf } from './drain.js';
import { forgetReleases } from './fate.js';
import { dropHold } from './release.js';
import { hasBeenScheduled } from './scheduling.js';
import { exposedOn } from './start.js';
import { isInterrupted } from './stop.js';

/** Its old copy has been stopped or let go, so its move goes on. */
function isTooLate(copy: Copy): boolean {
  const { scheduled, work } = copy;
  return isInterrupted(copy) || (!scheduled && (!work || !!work.metadata.deletionTimestamp));
}

export function companionsIn(snapshot: HubSnapshot): Companions {
  const copies = snapshot.copies.filter((copy) => !isTooLate(copy));
  const byAddress = new Map(copies.map((copy) => [addressOf(copy.template), copy]));
  const dependencies = dependenciesAmong(snapshot.bindings);
  const untied = copies.filter((copy) => !isDependency(copy) && copy.work?.manifests.some(isUntied));
  const searched = new Set<string | undefined>([undefined]);
  return (object: Reference) => {
    const address = addressOnHub(object);
    const copy = byAddress.get(address);
    if (!copy) return [];
    const [group, { namespace }] = [affinityGroupOf(copy), object];
    const isFirstThere =
      (runs(copy.role) || copy.role === 'operator') && !searched.has(namespace) && searched.add(namespace);
    return [
      ...(dependencies.get(address) ?? []).flatMap((it) => byAddress.get(it) ?? []),
      ...(group ? copies.filter((other) => affinityGroupOf(other) === group) : []),
      ...(isFirstThere ? untied.filter(({ template }) => template.namespace === namespace) : []),
    ].map(({ template }) => template);
  };
}

function leftAs(pass: MemberPass, copy: Copy): Left | undefined {
  return isTooLate(copy) ? undefined : pass.ledger.find('left', { ...pass.inMember(copy.template), reason: '' });
}

/** Karmada itself keeps it in the member, for a workload that is left there. */
function followsLeft(pass: MemberPass, snapshot: HubSnapshot, { binding }: Copy): boolean {
  return binding.spec.requiredBy.some((entry) => {
    const parent = snapshot.binding(entry);
    const isThere = parent && includes(parent.spec.clusters, snapshot.name) && includes(entry.clusters, snapshot.name);
    // One that is about to be evicted would take it along.
    return (
      isThere &&
      pass.isLeft(templateOf(parent)) &&
      !pass.ledger.find('left', { ...pass.inMember(templateOf(parent)), reason: '' })?.shared
    );
  });
}

function awaitsHold(pass: MemberPass, snapshot: HubSnapshot, copy: Copy, { shared }: Left): boolean {
  const { binding, template, scheduled } = copy;
  if (!scheduled) return exposedOn(pass, snapshot, copy).includes(snapshot.name) && !followsLeft(pass, snapshot, copy);
  if (!shared || isVolume(template) || whyUnscheduled(binding)) return false;
  return snapshot.candidatesFor(binding).some(({ metadata }) => !includes(binding.spec.clusters, metadata.name));
}

export function withoutLeft(pass: MemberPass, snapshot: HubSnapshot): HubSnapshot {
  if (pass.ledger.size('left') === 0) return snapshot;
  const copies = snapshot.copies.filter((copy) => {
    const left = leftAs(pass, copy);
    return !left || awaitsHold(pass, snapshot, copy, left);
  });
  const seen = new Set(copies.map(({ work }) => work));
  const works = snapshot.works.filter(
    (work) =>
      seen.has(work) || work.metadata.deletionTimestamp || !work.manifests.some(({ object }) => pass.isLeft(object)),
  );
  return viewOf(snapshot, { copies, works });
}

/** Undoes the moves that had begun. Done when none is under way. */
export async function settleLeft(pass: MemberPass, snapshot: HubSnapshot): Promise<boolean> {
  if (pass.ledger.size('left') === 0) return true;
  const [all, returning, spare]: [Copy[], Copy[], Copy[]] = [[], [], []];
  for (const copy of snapshot.copies) {
    const [left, { binding, template, hold, role }] = [leftAs(pass, copy), copy];
    if (!left) continue;
    all.push(copy);
    if (copy.stopping) returning.push(copy);
    else if (!hold) {
      if (!awaitsHold(pass, snapshot, copy, left))
        pass.ledger.drop('formerPlaces', {
          binding: referenceTo(binding),
          template,
          shares: [],
          wish: '',
          notedAt: '',
        });
    } else if (isDependency(copy)) {
      if (followsLeft(pass, snapshot, copy)) spare.push(copy);
    }
    // What has gained a cluster may be needed there by now, and the scheduler would not leave it both.
    else if (
      left.chosen ??
      (runs(role) || (hasBeenScheduled(binding) && binding.spec.clusters.length < (hold.copies ?? 0)))
    )
      returning.push(copy);
  }
  forgetReleases(pass, all);
  for (const copy of spare) dropHold(pass, snapshot, copy);
  await putAllBack(pass, snapshot, returning);
  return returning.length + spare.length === 0;
}
