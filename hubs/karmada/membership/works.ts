import { referenceTo } from '../../../kube/objects.js';
import type { Entry, Placed, Risk } from '../../../model/lists.js';
import { toReference } from '../../../model/reference.js';
import { roleOf } from '../../../model/roles.js';
import type { MemberPass } from '../../../reconcile/adapter/contract.js';
import { dataLossOf } from '../../../reconcile/adapter/manifest.js';
import { IN_MEMBER } from '../../../reconcile/member/clean.js';
import { Memo } from '../../../reconcile/memo.js';
import type { HubSnapshot } from '../api/snapshot.js';
import type { Work } from '../api/work.js';
import { awaitWork, disarm, mustDetach, mustSpare, removeWork } from './remove-work.js';

const ORPHAN = 'orphan-work';
const PLUMBING = 'plumbing-work';
const ORPHAN_REASON = 'its binding is gone';

/** One pass asks several times. */
const placedAt = new Memo<Placed[]>();

export function placedBy(snapshot: HubSnapshot): Placed[] {
  return placedAt.get(snapshot, placedBy, () =>
    snapshot.works.flatMap((work) => {
      const keep = snapshot.reasonToKeep(work);
      const codes = keep ? work.manifests.map(({ object }) => snapshot.choice.codeToKeep(object)) : [];
      const placing = { cluster: snapshot.name, placedBy: work.id, keep, code: codes.find(Boolean) };
      return work.manifests.map(({ object }) => Object.assign(toReference(object), placing));
    }),
  );
}

/** Karmada sweeps Works only from a living binding, so nothing else removes these. */
export function isOrphan(work: Work, snapshot: HubSnapshot): boolean {
  return work.origin === 'binding' && !snapshot.bindingOf(work);
}

/** What removing a Work that has no binding deletes in the member. */
export function deletedWith(work: Work, snapshot: HubSnapshot): Entry[] {
  const reason = isOrphan(work, snapshot) ? ORPHAN_REASON : 'no binding moves it';
  return mustDetach(work, snapshot)
    ? []
    : work.manifests.map(({ object }) => ({ ...object, cluster: snapshot.name, reason }));
}

/** An orphan's owner has already deleted it. A Work made by hand is still wanted, and nothing replaces it. */
export function outagesOfWork(work: Work, snapshot: HubSnapshot): Risk[] {
  if (work.origin === 'plumbing' || snapshot.bindingOf(work) || mustDetach(work, snapshot)) return [];
  return work.manifests.flatMap((manifest) => {
    const object = { ...manifest.object, cluster: snapshot.name };
    const wanted = work.origin === 'unscheduled' && ['workload', 'custom'].includes(roleOf(object));
    const causes: (Omit<Risk, 'object'> | false | undefined)[] = [
      dataLossOf(object, manifest),
      wanted
        ? { reason: 'NoPlacement', message: `the Work ${work.metadata.name} has no binding that could move it` }
        : undefined,
    ];
    return causes.flatMap((cause) => (cause ? [{ object, ...cause }] : []));
  });
}

export function acceptsRemovalOf(pass: MemberPass, work: Work, snapshot: HubSnapshot): boolean {
  return pass.acceptsOutage(outagesOfWork(work, snapshot), 'Move it by hand and delete its Work');
}

export async function finalizeWorks(pass: MemberPass, snapshot: HubSnapshot): Promise<boolean> {
  const remaining = snapshot.works.filter(({ origin }) => origin === 'binding');
  for (const work of remaining) {
    const { deletionTimestamp } = work.metadata;
    if (!isOrphan(work, snapshot)) {
      if (deletionTimestamp) await removeWork(pass, snapshot, work);
      else awaitWork(pass, snapshot, work);
    } else if (deletionTimestamp || (acceptsRemovalOf(pass, work, snapshot) && !pass.holdsReleases && pass.isFresh())) {
      pass.expect(ORPHAN, referenceTo(work), { ...referenceTo(work), reason: ORPHAN_REASON });
      await removeWithReceipt(pass, snapshot, work);
    }
  }
  settleOrphans(pass, snapshot);
  pass.countDown(remaining.length);
  return remaining.length === 0;
}

export function settleOrphans(pass: MemberPass, snapshot: HubSnapshot): void {
  const uids = new Set(snapshot.works.map(({ metadata }) => metadata.uid));
  for (const outcome of pass.expected(ORPHAN)) if (!uids.has(outcome.object.uid ?? '')) pass.settle(outcome);
}

/**
 * These go before the Cluster, not with it: that way would delete synced namespaces with all that is in them,
 * and takes from an agent the rights that it needs to finish its Works.
 */
export async function withdraw(pass: MemberPass, snapshot: HubSnapshot): Promise<boolean> {
  if (pass.health.abandoned) return snapshot.works.filter((work) => disarm(pass, snapshot, work)).length === 0;
  // Karmada may make its plumbing again. Unless it is shared, that is harmless, and goes with the execution namespace.
  const remade = (work: Work): boolean => {
    const recorded = pass.expected(PLUMBING).find(({ object }) => object.name === work.metadata.name);
    return recorded !== undefined && recorded.object.uid !== work.metadata.uid;
  };
  const remaining = snapshot.works.filter((work) => !remade(work) || mustSpare(pass, work));
  if (pass.holdsReleases) return false;
  for (const work of remaining) {
    if (work.origin === 'plumbing') pass.expect(PLUMBING, referenceTo(work));
    await removeWithReceipt(pass, snapshot, work);
  }
  return remaining.length === 0;
}

async function removeWithReceipt(pass: MemberPass, snapshot: HubSnapshot, work: Work): Promise<void> {
  const deleted = deletedWith(work, snapshot).filter((entry) => !pass.ledger.find('shared', entry));
  for (const entry of deleted) pass.expect(IN_MEMBER, toReference(entry), entry);
  await removeWork(pass, snapshot, work);
}
