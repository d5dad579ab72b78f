/*
 * An eviction has the scheduler place the whole binding anew, so the clusters that stay can pay for it:
 * static weights are divided from scratch, and a cluster that no longer fits is dropped. Both take effect at once.
 * Against the first, unmoor divides the replicas itself. Against the second, it retains their copies.
 */
import type { Cause } from '../../../model/evidence/facts.js';
import { type Binding, includes, isDivided, type Share } from '../api/binding.js';
import { admits, candidatesFor, isWeighted, staticWeightsOf, whyUnscheduled } from '../api/placement.js';
import type { HubSnapshot } from '../api/snapshot.js';

const total = (shares: Share[]): number => shares.reduce((sum, { replicas = 0 }) => sum + replicas, 0);

export function bystandersOf({ spec }: Binding, leaving: string[]): Share[] {
  return spec.clusters.filter(({ name }) => !leaving.includes(name));
}

/**
 * The shares to write, if the scheduler might shrink one, or a successor takes this cluster's. They add up, so it leaves them alone.
 * `leaving` are the clusters that are evicted together.
 */
export function divisionWithout(binding: Binding, snapshot: HubSnapshot, leaving: string[]): Share[] | undefined {
  const [bystanders, handing] = [bystandersOf(binding, leaving), snapshot.handingOf(binding)];
  if (handing) return handing.shares;
  if (!isWeighted(binding) || bystanders.length === 0 || whyUnscheduled(binding)) return undefined;
  const candidates = snapshot.candidatesFor(binding);
  const weights = staticWeightsOf(binding, candidates);
  // The scheduler also gives shares to clusters that are down or leaving, unless a taint keeps it away.
  const open = snapshot.clusters.filter(({ metadata }) => !leaving.includes(metadata.name));
  const asScheduler = candidatesFor(binding, open, snapshot.name, { evenIfDown: true });
  const { replicas, workloadAffinityGroups } = binding.spec;
  const isSafe = (share: Share): boolean => keepsShare(share, weights, replicas);
  if (weights.size === 0 || (asScheduler.length === candidates.length && bystanders.every(isSafe))) return undefined;

  // Only the scheduler knows where the other workloads of a group allow it.
  const growing = [...weights].filter(([name]) => !workloadAffinityGroups || includes(bystanders, name));
  return growing.length > 0 ? fill(bystanders, new Map(growing), replicas) : undefined;
}

/** Under Webster's method with every tie lost, and under the largest remainders of older versions. */
export function keepsShare(
  { name, replicas: share = 0 }: Share,
  weights: Map<string, number>,
  replicas: number,
): boolean {
  const own = weights.get(name);
  if (!own) return share === 0;
  const others = [...weights].filter(([other]) => other !== name).map(([, weight]) => weight);
  const ahead = others.reduce((sum, weight) => sum + Math.floor((weight * (2 * share - 1) + own) / (2 * own)), 0);
  const allWeights = others.reduce((sum, weight) => sum + weight, own);
  return share + ahead <= replicas && share <= (replicas * own) / allWeights;
}

/** Gives each missing replica to the cluster that is furthest below its weight. */
export function fill(shares: Share[], weights: Map<string, number>, replicas: number): Share[] {
  const filled = new Map(shares.map((share) => [share.name, { ...share }]));
  const claim = ([name, weight]: [string, number]): number => weight / (2 * (filled.get(name)?.replicas ?? 0) + 1);
  const entries = [...weights];
  for (let missing = replicas - total(shares); missing > 0; missing--) {
    const [name] = entries.reduce((best, entry) => (claim(entry) > claim(best) ? entry : best));
    filled.set(name, { name, ...filled.get(name), replicas: (filled.get(name)?.replicas ?? 0) + 1 });
  }
  return [...filled.values()];
}

/** The bystanders that no longer fit, as far as that can be foreseen. */
export function droppedFrom(binding: Binding, snapshot: HubSnapshot): Share[] {
  if (whyUnscheduled(binding) || (isDivided(binding) && snapshot.handingOf(binding))) return [];
  const candidates = snapshot.candidatesFor(binding);
  if (isWeighted(binding) && candidates.length > 0) return [];
  const fits = (name: string): boolean =>
    candidates.length > 0
      ? candidates.some(({ metadata }) => metadata.name === name)
      : admits(binding, snapshot.cluster(name), binding.status.schedulerObservingAffinityName);
  return binding.spec.clusters.filter(({ name }) => snapshot.isHost(name) && !fits(name));
}

/** The bystanders to retain. Where the scheduler chooses among clusters, it may drop any of them. */
export function endangeredBy(binding: Binding, snapshot: HubSnapshot): Share[] {
  const { placement, schedulerName = 'default-scheduler' } = binding.spec;
  const chooses =
    schedulerName !== 'default-scheduler' ||
    (!isWeighted(binding) && (!!placement?.spreadConstraints.length || (placement?.clusterAffinities.length ?? 0) > 1));
  const living = binding.spec.clusters.filter(({ name }) => snapshot.isLiving(name));
  if (chooses) return living;
  // One that is leaving too is no candidate, but the scheduler keeps it for as long as it fits.
  const unfit = living.filter(({ name }) => !snapshot.isHost(name) && !admits(binding, snapshot.cluster(name)));
  return [...droppedFrom(binding, snapshot), ...unfit];
}

/** Overflow clusters give back their replicas as soon as the scheduler finds room in the first ones. */
export function overflowAtStake(binding: Binding, snapshot: HubSnapshot): Cause | undefined {
  const { placement, clusters } = binding.spec;
  const term = placement?.clusterAffinities.find(
    ({ affinityName }) => affinityName === binding.status.schedulerObservingAffinityName,
  );
  if (!term?.overflowAffinities.length || !isDivided(binding)) return undefined;
  const isFirst = (name: string): boolean =>
    admits(binding, snapshot.cluster(name), term.affinityName, { overflow: false });
  const overflowing = clusters.find(({ name }) => snapshot.isHost(name) && !isFirst(name));
  return (
    overflowing && {
      reason: 'OthersMayShrink',
      message: `the scheduler divides it anew, and may take replicas from ${overflowing.name} before others are ready`,
      remedy: 'Move it by hand',
    }
  );
}
