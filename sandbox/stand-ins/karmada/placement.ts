import { isDeleting, matchesLabels } from '../runtime/objects.js';
import { objectionOfPeers } from './affinity-groups.js';
import type { Binding, Cluster, ClusterAffinity, Placement, Taint, Target } from './kinds.js';
import { shortHash } from './names.js';

export type Decision =
  { targets: Target[]; affinityName?: string } | { failure: 'NoClusterFit' | 'SchedulerError'; message: string };

export const isDivided = ({ spec }: Binding): boolean =>
  spec.placement?.replicaScheduling?.replicaSchedulingType === 'Divided';

export const isWorkload = ({ spec }: Binding): boolean => !!spec.replicas || !!spec.replicaRequirements;

export const totalReplicas = (targets: Target[] = []): number =>
  targets.reduce((sum, it) => sum + (it.replicas ?? 0), 0);

export function matchesAffinity({ metadata: { name, labels } }: Cluster, affinity: ClusterAffinity = {}): boolean {
  const { clusterNames = [], exclude = [], labelSelector = {} } = affinity;
  const named = clusterNames.length === 0 || clusterNames.includes(name);
  return named && !exclude.includes(name) && matchesLabels(labelSelector, labels);
}

/** Where a binding should run. Of several affinities, the one in use and those after it are tried in turn. */
export function place(binding: Binding, clusters: Cluster[], peers: Binding[] = []): Decision {
  const { clusterAffinity, clusterAffinities = [] } = binding.spec.placement ?? {};
  const inUse = clusterAffinities.findIndex((it) => it.affinityName === binding.status?.schedulerObservingAffinityName);
  const decisions = clusterAffinities
    .slice(Math.max(inUse, 0))
    .map((affinity) => ({ ...placeWithin(binding, clusters, peers, affinity), affinityName: affinity.affinityName }));
  return (
    decisions.find((it) => 'targets' in it) ?? decisions[0] ?? placeWithin(binding, clusters, peers, clusterAffinity)
  );
}

function placeWithin(binding: Binding, clusters: Cluster[], peers: Binding[], affinity?: ClusterAffinity): Decision {
  const live = clusters.filter((cluster) => !isDeleting(cluster));
  const objections = live.map((cluster) => objectionTo(cluster, binding, peers, affinity));
  let fitting = live.filter((_, index) => !objections[index]);
  if (fitting.length === 0) {
    const counted = [...new Set(objections)].map((text) => `${objections.filter((it) => it === text).length} ${text}`);
    const reasons = counted.sort().join(', ') || 'no cluster exists';
    return { failure: 'NoClusterFit', message: `0/${clusters.length} clusters are available: ${reasons}.` };
  }

  const current = (cluster: Cluster): number => Number(isTarget(binding, cluster));
  fitting.sort((a, b) => current(b) - current(a) || a.metadata.name.localeCompare(b.metadata.name));
  const spread = binding.spec.placement?.spreadConstraints?.find(({ spreadByField }) => spreadByField === 'cluster');
  if (spread && !hasStaticWeights(binding)) {
    if (fitting.length < (spread.minGroups ?? 1)) {
      const message =
        'failed to select clusters: the number of feasible clusters is less than spreadConstraint.MinGroups';
      return { failure: 'SchedulerError', message };
    }
    fitting = fitting.slice(0, spread.maxGroups || undefined);
  }
  return { targets: assignReplicas(binding, fitting).sort((a, b) => a.name.localeCompare(b.name)) };
}

const isTarget = ({ spec }: Binding, cluster: Cluster): boolean =>
  !!spec.clusters?.some(({ name }) => name === cluster.metadata.name);

function objectionTo(
  cluster: Cluster,
  binding: Binding,
  peers: Binding[],
  affinity?: ClusterAffinity,
): string | undefined {
  const { resource, placement = {}, gracefulEvictionTasks = [] } = binding.spec;
  // This exemption is why a cordon moves nothing.
  if (!isTarget(binding, cluster)) {
    const group = cluster.status?.apiEnablements?.find(({ groupVersion }) => groupVersion === resource.apiVersion);
    if (!group?.resources.some(({ kind }) => kind === resource.kind)) return 'cluster(s) did not have the API resource';
    const taint = cluster.spec.taints?.find((it) => it.effect !== 'PreferNoSchedule' && !tolerates(placement, it));
    if (taint)
      return `cluster(s) had untolerated taint {${taint.key}${taint.value ? `=${taint.value}` : ''}:${taint.effect}}`;
    const ofPeers = objectionOfPeers(binding, cluster.metadata.name, peers);
    if (ofPeers) return ofPeers;
  }
  if (!matchesAffinity(cluster, affinity)) return 'cluster(s) did not match the placement cluster affinity constraint';
  const evicted = gracefulEvictionTasks.some(({ fromCluster }) => fromCluster === cluster.metadata.name);
  return evicted ? 'cluster(s) is in the process of eviction' : undefined;
}

function tolerates({ clusterTolerations = [] }: Placement, taint: Taint): boolean {
  return clusterTolerations.some(
    ({ key, operator, value = '', effect }) =>
      (!effect || effect === taint.effect) &&
      (!key || key === taint.key) &&
      (operator === 'Exists' || value === (taint.value ?? '')),
  );
}

function hasStaticWeights(binding: Binding): boolean {
  const { replicaDivisionPreference, weightPreference } = binding.spec.placement?.replicaScheduling ?? {};
  return isDivided(binding) && replicaDivisionPreference === 'Weighted' && !weightPreference?.dynamicWeight;
}

function assignReplicas(binding: Binding, clusters: Cluster[]): Target[] {
  const { replicas, placement, resource } = binding.spec;
  const names = clusters.map(({ metadata }) => metadata.name);
  // A workload's clusters with no replicas are left out, so at zero it is placed nowhere.
  if (!replicas && isWorkload(binding)) return [];
  if (!replicas || !isDivided(binding)) return names.map((name) => ({ name, replicas }));

  if (hasStaticWeights(binding)) {
    const rules = placement?.replicaScheduling?.weightPreference?.staticWeightList ?? [];
    const weights = clusters.map((cluster) => ({
      name: cluster.metadata.name,
      replicas: Math.max(
        0,
        ...rules.filter((rule) => matchesAffinity(cluster, rule.targetCluster)).map((rule) => rule.weight),
      ),
    }));
    return apportion(replicas, totalReplicas(weights) > 0 ? weights : evenly(names), resource.name);
  }

  // The dynamic strategies leave placed replicas where they are. Every sandbox member has room for all the others.
  const placed = (binding.spec.clusters ?? []).filter(({ name }) => names.includes(name));
  const missing = replicas - totalReplicas(placed);
  if (missing <= 0) return apportion(replicas, placed, resource.name);
  const packed = placement?.replicaScheduling?.replicaDivisionPreference === 'Aggregated';
  const added = apportion(missing, evenly(packed ? names.slice(0, 1) : names), resource.name);
  return names
    .map((name) => ({ name, replicas: totalReplicas([...placed, ...added].filter((it) => it.name === name)) }))
    .filter((target) => target.replicas > 0);
}

const evenly = (names: string[]): Target[] => names.map((name) => ({ name, replicas: 1 }));

/**
 * Webster's method, with `replicas` as the weights. Upstream breaks a tie by the template's UID. Here its
 * name does, so that a test is placed the same in every run.
 */
export function apportion(total: number, weights: Target[], template: string): Target[] {
  const shares = weights.map(({ name, replicas = 0 }) => ({
    name,
    weight: replicas,
    seats: 0,
    lot: shortHash(template + name),
  }));
  const claim = ({ weight, seats }: (typeof shares)[number]): number => weight / (2 * seats + 1);
  for (let seat = 0; seat < total; seat++) {
    const [winner] = shares.toSorted((a, b) => claim(b) - claim(a) || a.seats - b.seats || a.lot.localeCompare(b.lot));
    if (winner) winner.seats++;
  }
  return shares.filter(({ seats }) => seats > 0).map(({ name, seats }) => ({ name, replicas: seats }));
}
