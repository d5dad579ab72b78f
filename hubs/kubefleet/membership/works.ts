import { type PartialObject, referenceTo } from '../../../kube/objects.js';
import type { Placed } from '../../../model/lists.js';
import { toReference } from '../../../model/reference.js';
import { askingWhy, remedyOf } from '../../../model/remedy.js';
import { TIMINGS } from '../../../model/timings.js';
import type { MemberPass } from '../../../reconcile/adapter/contract.js';
import { IN_MEMBER, lingeringAfter } from '../../../reconcile/member/clean.js';
import { stuckInside } from '../../../reconcile/member/containers.js';
import type { MemberView } from '../../../reconcile/member/view.js';
import { awaitGone } from '../../../reconcile/stuck.js';
import { placedBy } from '../api/applied-works.js';
import { keyOf, type Work } from '../api/objects.js';
import type { HubSnapshot } from '../api/snapshot.js';
import { casesOf } from '../eviction/facts.js';
import { isLeft } from '../eviction/left.js';
import { collateralOf } from '../eviction/ownership.js';
import { acceptsAll, type Ask, asksBeforeStart } from '../eviction/verdicts.js';

const ORPHAN = 'orphan-work';
export const ORPHAN_REASON = 'its binding is gone';

export function placedIn(snapshot: HubSnapshot): Placed[] {
  return snapshot.contents.works.flatMap(({ metadata, manifests }) =>
    placedBy(
      snapshot.name,
      metadata.name,
      manifests.map(({ object }) => object),
      snapshot.choice,
    ),
  );
}

export function orphansOf(snapshot: HubSnapshot): Work[] {
  const bound = new Set(snapshot.moves.map(({ binding }) => keyOf(binding.metadata)));
  return snapshot.contents.works.filter(
    ({ bindingKey, metadata }) => !bound.has(bindingKey) && !metadata.deletionTimestamp,
  );
}

/** No placement will replace what it runs. */
export async function outagesOfOrphan(pass: MemberPass, snapshot: HubSnapshot, work: Work): Promise<Ask[]> {
  const nowhere = {
    reason: 'NoPlacement',
    message: `${ORPHAN_REASON}, so nothing replaces it`,
    remedy: 'Move it by hand',
  } as const;
  const cases = await casesOf(pass, snapshot, {
    going: { cluster: snapshot.name, works: [work] },
    staying: [],
    nowhere,
  });
  const runsPods = new Set(cases.filter(({ facts }) => facts.going[0].runsPods).map(({ object }) => object));
  const asks = asksBeforeStart(cases).filter(({ object, reason }) => reason !== nowhere.reason || runsPods.has(object));
  return snapshot.stays(work) ? asks : [...asks, ...(await collateralOf(pass, snapshot, work.manifests))];
}

/** A binding goes as soon as its Works are Terminating, so only the Works say when the member has been cleaned. */
export async function finalizeWorks(pass: MemberPass, snapshot: HubSnapshot): Promise<boolean> {
  if (pass.options.keepWorkloads) return true;
  const { works } = snapshot.contents;
  const orphans = orphansOf(snapshot);
  const left = new Set(snapshot.moves.filter((move) => isLeft(pass, snapshot, move)).flatMap((move) => move.works));
  for (const work of orphans) if (work.manifests.some(({ object }) => pass.isLeft(object))) left.add(work);
  const leaving = works.filter((work) => !(snapshot.stays(work) || left.has(work)) || work.metadata.deletionTimestamp);
  let accepted = true;
  for (const work of orphans.filter((it) => snapshot.stays(it)))
    accepted = acceptsAll(pass, await outagesOfOrphan(pass, snapshot, work)) && accepted;
  for (const work of leaving) {
    if (!orphans.includes(work)) await awaitWork(pass, snapshot, work);
    else if (acceptsAll(pass, await outagesOfOrphan(pass, snapshot, work)) && !pass.holdsReleases && pass.isFresh()) {
      pass.expect(ORPHAN, referenceTo(work), { ...referenceTo(work), reason: ORPHAN_REASON });
      for (const { object } of work.manifests)
        pass.expect(IN_MEMBER, pass.inMember(object), { ...pass.inMember(object), reason: ORPHAN_REASON });
      pass.delete(work);
    }
  }
  for (const outcome of pass.expected(ORPHAN)) {
    if (!works.some(({ metadata }) => metadata.uid === outcome.object.uid)) pass.settle(outcome);
  }
  return leaving.length === 0 && accepted;
}

/** The agent keeps a Work until its objects are gone, so where the member can be seen, the one that hangs is named. */
export async function awaitWork(pass: MemberPass, snapshot: HubSnapshot, work: Work): Promise<void> {
  const waited = pass.now - Date.parse(work.metadata.deletionTimestamp ?? '');
  const slow = waited >= Math.min(TIMINGS.blockerAfterMs, pass.options.stuckAfterMs);
  const member = slow ? await pass.member() : undefined;
  const causes = member ? await holdersOf(pass, member, work) : [];
  for (const object of causes) awaitGone(pass, object, { cluster: snapshot.name });
  if (causes.some(({ metadata }) => metadata.finalizers.length > 0)) return;
  awaitGone(pass, work, {
    reason: 'WorkNotFinalized',
    ...remedyOf(
      `Check the member agent's log in ${snapshot.name}${member ? '' : ', or pass --member-kubeconfig'}. To see what blocks it`,
      askingWhy(referenceTo(work)),
    ),
    alsoAbandons: member ? [] : work.manifests.map(({ object }) => pass.inMember(toReference(object))),
  });
}

async function holdersOf(pass: MemberPass, member: MemberView, { metadata }: Work): Promise<PartialObject[]> {
  const scan = await member.scan();
  const own = scan.objects.filter((object) =>
    object.metadata.ownerReferences.some((owner) => pass.hub.marks.isOwner(owner) && owner.name === metadata.name),
  );
  const below = [...lingeringAfter(pass, scan, own), ...own.flatMap((object) => stuckInside(scan, object))];
  // An owner in the foreground only waits for these.
  const isCause = ({ metadata: { deletionTimestamp, finalizers }, kind }: PartialObject): boolean =>
    deletionTimestamp !== undefined && (kind === 'Pod' || finalizers.some((name) => name !== 'foregroundDeletion'));
  return [...new Set([...own, ...below])].filter(isCause);
}
