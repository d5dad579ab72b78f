import { referenceTo } from '../../../kube/objects.js';
import type { Cause } from '../../../model/evidence/facts.js';
import type { FormerPlace } from '../../../model/former-place.js';
import type { Placed } from '../../../model/lists.js';
import type { MemberPass } from '../../../reconcile/adapter/contract.js';
import { SERVES_TRAFFIC } from '../../../reconcile/member/traffic.js';
import { type Binding, isDivided } from '../api/binding.js';
import { TEMPLATE_GENERATION } from '../api/names.js';
import { type Copy, hasLeft, type HubSnapshot, isDependency } from '../api/snapshot.js';
import type { Work } from '../api/work.js';
import { placedBy } from '../membership/works.js';
import { startOf } from './move.js';
import { mustFreeze } from './old-copy.js';

/** The same snapshot of the hub, with some of it replaced. */
export function viewOf(snapshot: HubSnapshot, parts: Partial<Pick<HubSnapshot, 'copies' | 'works'>>): HubSnapshot {
  return Object.assign(Object.create(snapshot) as HubSnapshot, parts);
}

/**
 * What a drain leaves in place. Nothing would bring back a Work that has no binding. A Namespace or CRD that was let
 * go would lose the hub's marks, and Karmada would then refuse to manage it again.
 */
function fixturesIn(snapshot: HubSnapshot): Set<Work | undefined> {
  const containers = snapshot.copies.filter(({ role }) => role === 'container').map(({ work }) => work);
  return new Set([...containers, ...snapshot.works.filter(({ origin }) => origin !== 'binding')]);
}

export function withoutFixtures(snapshot: HubSnapshot): HubSnapshot {
  const fixtures = fixturesIn(snapshot);
  const copies = snapshot.copies.filter(({ role, hold }) => role !== 'container' || hold);
  return viewOf(snapshot, { copies, works: snapshot.works.filter((work) => !fixtures.has(work)) });
}

export function fixturesOf(snapshot: HubSnapshot): Placed[] {
  const fixtures = fixturesIn(snapshot);
  return placedBy(viewOf(snapshot, { works: snapshot.works.filter((work) => fixtures.has(work)) }));
}

/** The latest generation of the template that any member has reported. */
export function reportedGeneration({ status }: Binding): number {
  return Math.max(0, ...status.aggregatedStatus.map((report) => report.status?.resourceTemplateGeneration ?? 0));
}

/** Called before any eviction, so that the history has each place before it is left. */
export function noteFormerPlaces(pass: MemberPass, snapshot: HubSnapshot): void {
  for (const copy of snapshot.copies.filter((it) => !isDependency(it) && !hasLeft(it))) {
    const { binding, template, hold, work } = copy;
    const place: FormerPlace = {
      binding: referenceTo(binding),
      template,
      shares: [],
      wish: binding.wish ?? '',
      notedAt: pass.summary.startedAt,
    };
    if (hold && pass.ledger.find('formerPlaces', place)) continue;
    // Another teardown's hold may be all that is left to go by.
    const shares = hold ? (hold.shares ?? [...binding.spec.clusters, { name: snapshot.name }]) : binding.spec.clusters;
    const unknown = hold && !hold.shares && (isDivided(binding) || binding.spec.clusters.length >= (hold.copies ?? 0));
    const sent = Number(work?.manifests[0]?.marks[TEMPLATE_GENERATION] ?? 0);
    pass.ledger.put('formerPlaces', {
      ...place,
      shares: shares.map(({ name, replicas }) => ({ name, replicas })),
      affinity: hold ? hold.affinity : binding.status.schedulerObservingAffinityName,
      generation: Math.max(sent, reportedGeneration(binding)) || undefined,
      serves:
        pass.ledger.find('plan.risks', { object: pass.inMember(template), reason: SERVES_TRAFFIC, message: '' }) &&
        true,
      stays: unknown ? 'its place before the drain is not on record' : harmOfReturn(pass, snapshot, copy),
    });
  }
}

/** What the move away needed an approval for, the move back would cost again. */
function harmOfReturn({ now }: MemberPass, snapshot: HubSnapshot, copy: Copy): string | undefined {
  if (copy.keep) return 'its old copy was left running, outside the hub';
  if (mustFreeze(copy, snapshot)) return HAS_RUN;
  const harm = startOf(copy, snapshot, now).asks.find(
    (ask) => ask.reason !== 'NoPlacement' && barsReturn(ask, snapshot),
  );
  return harm && harmOf(harm);
}

/** A replace that is cancelled has to empty the successor, so it asks about all but what cannot be stopped first. */
export function barsReturn({ reason }: Cause, { successor }: HubSnapshot): boolean {
  return successor === undefined || reason === 'StopFirst' || reason === 'RunsTwice';
}

export const HAS_RUN = 'it has run, and is not run again';
export const harmOf = ({ reason, message }: Cause): string => `moving it back is not harmless (${reason}): ${message}`;
