import type { Cause } from '../../../model/evidence/facts.js';
import { judgeStart } from '../../../model/evidence/judge.js';
import type { FormerPlace } from '../../../model/former-place.js';
import { describe } from '../../../model/reference.js';
import type { Role } from '../../../model/roles.js';
import type { MemberPass } from '../../../reconcile/adapter/contract.js';
import { RESERVATION_KEY } from '../../../reconcile/adapter/succession.js';
import { type Binding, includes, isDivided, RETURNING, roleOfBinding, runs, templateOf } from '../api/binding.js';
import { isLiving } from '../api/cluster.js';
import { CORDON } from '../api/names.js';
import { allowedBy, tolerates, whyUnscheduled } from '../api/placement.js';
import type { HubSnapshot } from '../api/snapshot.js';
import { barsReturn, harmOf, HAS_RUN, reportedGeneration } from '../eviction/drain.js';
import { moveAlong, type Route, sightRoutes } from './return-move.js';
import { isSamePlace, isWithin, othersTasks, type Returning, returningOf } from './returning.js';

/** A workload that a drain moved, as it stands now. */
export interface RestoreItem {
  place: FormerPlace;
  role: Role;
  /** Unset if it is gone. */
  binding?: Binding;
  mark?: Returning;
  /** Its binding says what it said before the drain. */
  isHome: boolean;
  /** Why it is left where it is, if it is. */
  stays?: string;
  /** What moving it back costs. */
  asks?: Cause[];
}

export async function restoreItemsOf(pass: MemberPass, snapshot: HubSnapshot): Promise<RestoreItem[]> {
  const all = pass.ledger.sorted('formerPlaces').map((noted): RestoreItem => {
    const found = snapshot.binding(noted.binding);
    const binding = found?.metadata.uid === noted.binding.uid && !found?.metadata.deletionTimestamp ? found : undefined;
    if (!binding) return { place: noted, role: 'support', isHome: false, stays: 'it has been deleted since the drain' };
    const mark = returningOf(binding, snapshot.name);
    const place = asRescaled(withNewcomers(noted, binding, snapshot, mark), binding, snapshot, mark);
    const isHome = !mark && isSamePlace(binding.spec.clusters, place.shares);
    const stays = isHome
      ? undefined
      : (whyChanged(place, binding) ?? place.stays ?? whyBarred(place, binding, snapshot));
    return { place, role: roleOfBinding(binding), binding, mark, isHome, stays };
  });
  await weighHarm(pass, snapshot, all);
  keepTogether(all, snapshot);
  return all;
}

export function routeOf({ place, mark }: RestoreItem, binding: Binding): Route {
  return mark ?? { from: binding.spec.clusters, to: place.shares };
}

/** What it has come to hold or to run since the drain counts as much as what it did before. */
async function weighHarm(pass: MemberPass, snapshot: HubSnapshot, all: RestoreItem[]): Promise<void> {
  const due = all.flatMap((item) => {
    const { binding, stays, place } = item;
    const isOver = pass.ledger.find('receipt.moved', place.template) !== undefined;
    return binding && !stays && !isOver ? [{ item, binding, route: routeOf(item, binding) }] : [];
  });
  await sightRoutes(
    pass,
    snapshot,
    due.map(({ binding, route }) => [binding, route]),
  );
  for (const { item, binding, route } of due) {
    const move = moveAlong(snapshot, binding, route);
    const { way, asks } = move ? judgeStart(move) : { way: undefined, asks: [] };
    const harm = asks.find((ask) => barsReturn(ask, snapshot));
    if (way === 'never-again') item.stays = HAS_RUN;
    else if (harm) item.stays = harmOf(harm);
    else item.asks = asks;
  }
}

/** What runs on every cluster that fits keeps its copies on those that have joined, or come back, since the drain. */
function withNewcomers(
  place: FormerPlace,
  binding: Binding,
  { successor }: HubSnapshot,
  mark?: Returning,
): FormerPlace {
  const affinity = mark ? mark.affinity : binding.status.schedulerObservingAffinityName;
  if (isDivided(binding) || binding.spec.placement?.spreadConstraints.length || affinity !== place.affinity)
    return place;
  const newcomers = (mark?.from ?? binding.spec.clusters).filter(
    ({ name }) => name !== successor && !includes(place.shares, name),
  );
  return { ...place, shares: [...place.shares, ...newcomers] };
}

/** A replace that is cancelled has to empty the successor, also of what has been scaled or rolled out anew there. */
function asRescaled(place: FormerPlace, binding: Binding, snapshot: HubSnapshot, mark?: Returning): FormerPlace {
  const { name, successor, clusters } = snapshot;
  if (!successor) return place;
  const current = { ...place, generation: undefined };
  if (binding.wish === place.wish || !allowedBy(binding, clusters).has(name)) return current;
  const now = mark?.to ?? binding.spec.clusters;
  const [had, has] = [place.shares, now].map((shares) => shares.find((it) => it.name === successor));
  const sizes = now.map(({ replicas = 0 }) => replicas);
  // One that is scaled on its way back is the scheduler's again.
  if (mark && (isDivided(binding) ? sizes.reduce((sum, it) => sum + it, 0) : sizes[0]) !== binding.spec.replicas)
    return current;
  if (includes(now, name)) return { ...current, wish: binding.wish ?? '', shares: now };
  if (!has) return current;
  // What the successor had before is its own.
  const own = had && (isDivided(binding) ? Math.min(had.replicas ?? 0, has.replicas ?? 0) : has.replicas);
  const back = { name, replicas: isDivided(binding) ? (has.replicas ?? 0) - (own ?? 0) : has.replicas };
  const shares = [...now.filter((it) => it !== has), ...(had ? [{ ...has, replicas: own }] : []), back];
  return { ...current, wish: binding.wish ?? '', shares: shares.filter(({ replicas }) => replicas !== 0) };
}

function whyChanged({ wish, generation = Infinity }: FormerPlace, binding: Binding): string | undefined {
  const changed = binding.wish !== wish || reportedGeneration(binding) > generation;
  return changed ? 'its owner has changed it since the drain' : undefined;
}

/** What would stop the scheduler too, or take the binding out of its hands. */
function whyBarred({ shares }: FormerPlace, binding: Binding, snapshot: HubSnapshot): string | undefined {
  const isOwn = returningOf(binding, snapshot.name) !== undefined;
  if (!isOwn && RETURNING in binding.metadata.annotations) return 'another uncordon is moving it';
  if (!isOwn && whyUnscheduled(binding)) return 'the scheduler is not in charge of it';
  const eviction = othersTasks(binding).find(
    ({ fromCluster, producer }) => fromCluster !== snapshot.name || producer !== 'unmoor',
  );
  if (eviction) return `${eviction.producer} is evicting it from ${eviction.fromCluster}`;
  for (const { name } of shares) {
    const cluster = snapshot.cluster(name);
    if (!isLiving(cluster)) return `it also ran on ${name}, which is not ready`;
    const taint = cluster.taints.find(
      (it) =>
        it.effect !== 'PreferNoSchedule' &&
        !tolerates(binding, it) &&
        !(name === snapshot.name && it.key === CORDON.key) &&
        !(snapshot.successor && it.key === RESERVATION_KEY),
    );
    const isNew = !includes(returningOf(binding, snapshot.name)?.from ?? binding.spec.clusters, name);
    if (taint && (isNew || taint.key === CORDON.key)) return `it ran on ${name}, which has the taint ${taint.key}`;
  }
  return undefined;
}

/** A workload that would be left on a cluster which this ConfigMap, Secret or the like leaves. */
export function strandedBy(support: RestoreItem, all: RestoreItem[], snapshot: HubSnapshot): Binding | undefined {
  const { binding, mark, place } = support;
  if (!binding || runs(support.role)) return undefined;
  const left = (mark?.from ?? binding.spec.clusters).filter(({ name }) => !includes(place.shares, name));
  if (left.length === 0) return undefined;
  const byBinding = new Map(all.map((it) => [it.binding, it]));
  // What was there before the drain did without it then.
  const mayNeedIt = (other: Binding): boolean =>
    byBinding.has(other) ? !!byBinding.get(other)?.stays : (other.metadata.creationTimestamp ?? '') > place.notedAt;
  return snapshot.bindings.find(
    (other) =>
      isWithin(other, binding) &&
      runs(roleOfBinding(other)) &&
      left.some(({ name }) => includes(other.spec.clusters, name)) &&
      mayNeedIt(other),
  );
}

/** A program can read any object of its namespace, so where those have to stay, the namespace stays as a whole. */
function keepTogether(all: RestoreItem[], snapshot: HubSnapshot): void {
  for (const support of all) {
    const { binding, place, isHome, mark } = support;
    if (!binding || isHome || runs(support.role)) continue;
    const group = (): RestoreItem[] => all.filter((it) => it.binding && isWithin(it.binding, binding));
    const isMissing = support.stays !== undefined && !includes(mark?.from ?? binding.spec.clusters, snapshot.name);
    const stranded = support.stays ? undefined : strandedBy(support, all, snapshot);
    // Once a workload is back, it needs the object here as well. That choice is for the outage gate.
    if (stranded && group().some((it) => it.isHome && runs(it.role))) continue;
    const why = stranded
      ? `it shares ${describe(place.template)} with ${describe(templateOf(stranded))}, which stays`
      : `it may need ${describe(place.template)}, which stays`;
    if (stranded ?? isMissing) for (const other of group()) if (!other.isHome) other.stays ??= why;
  }
}
