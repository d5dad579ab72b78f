import { groupOf } from '../../../model/reference.js';
import { meets, selects } from '../../../model/selector.js';
import { tolerates as toleratedBy } from '../../../reconcile/adapter/taints.js';
import { stoppingFrom } from '../eviction/hold.js';
import { type Affinity, type Binding, includes, isDivided } from './binding.js';
import { type Cluster, isLiving } from './cluster.js';
import { NO_SCHEDULER, POLICY_IDS } from './names.js';

const POLICY_LABELS = [
  ...POLICY_IDS,
  'propagationpolicy.karmada.io/name',
  'clusterpropagationpolicy.karmada.io/name',
  'binding.karmada.io/managed-by',
];

/** Why the scheduler will not look at a binding, if it will not. */
export function whyUnscheduled(binding: Binding): 'SchedulingSuspended' | 'NoPolicy' | undefined {
  const { spec, metadata } = binding;
  // The suspension for a stop is lifted once that is over.
  if (spec.suspension?.scheduling && !stoppingFrom(binding)) return 'SchedulingSuspended';
  if (spec.schedulerName === NO_SCHEDULER) return 'SchedulingSuspended';
  return POLICY_LABELS.some((label) => metadata.labels[label]) ? undefined : 'NoPolicy';
}

export function tolerates({ spec }: Binding, taint: Cluster['taints'][number]): boolean {
  return toleratedBy(spec.placement?.clusterTolerations ?? [], taint);
}

/**
 * The other clusters that pass the scheduler's filters. It is a forecast, which knows nothing of free capacity:
 * once a binding is evicted, what the scheduler did counts.
 */
export function candidatesFor(
  binding: Binding,
  clusters: Cluster[],
  leaving: string,
  { evenIfDown = false } = {},
): Cluster[] {
  const { spec } = binding;
  const { apiVersion, kind } = spec.resource;
  const passes = (cluster: Cluster): boolean =>
    includes(spec.clusters, cluster.metadata.name) ||
    (cluster.taints.every((taint) => taint.effect === 'PreferNoSchedule' || tolerates(binding, taint)) &&
      !spec.gracefulEvictionTasks.some(({ fromCluster }) => fromCluster === cluster.metadata.name) &&
      (!groupOf(spec.resource).includes('.') || cluster.kinds?.has(`${apiVersion}/${kind}`) !== false));
  const open = clusters.filter(
    (cluster) => cluster.metadata.name !== leaving && (evenIfDown || isLiving(cluster)) && passes(cluster),
  );
  const spreads = spreadsOf(binding);
  const spreadable = open.filter((cluster) =>
    spreads.every(({ spreadByField }) => valuesOf(cluster, spreadByField).length > 0),
  );

  for (const affinities of affinityTerms(binding)) {
    const matching = spreadable.filter((cluster) => affinities.some((affinity) => matches(cluster, affinity)));
    const groups = (field?: string): number => new Set(matching.flatMap((cluster) => valuesOf(cluster, field))).size;
    const spread = hasStaticWeights(binding) || spreads.every((it) => groups(it.spreadByField) >= (it.minGroups ?? 1));
    if (matching.length > 0 && spread) return matching;
  }
  return [];
}

function spreadsOf({ spec }: Binding): NonNullable<Binding['spec']['placement']>['spreadConstraints'] {
  return spec.placement?.spreadConstraints.filter(({ spreadByField }) => spreadByField) ?? [];
}

export const isWeighted = (binding: Binding): boolean => isDivided(binding) && hasStaticWeights(binding);

/** Under these, Karmada does not count groups. */
export function hasStaticWeights({ spec }: Binding): boolean {
  const { replicaSchedulingType, replicaDivisionPreference, weightPreference } =
    spec.placement?.replicaScheduling ?? {};
  return (
    replicaSchedulingType === 'Divided' && replicaDivisionPreference === 'Weighted' && !weightPreference?.dynamicWeight
  );
}

/** As Karmada has it: a cluster that no rule names gets nothing, unless none is named. */
export function staticWeightsOf({ spec }: Binding, clusters: Cluster[]): Map<string, number> {
  const rules = spec.placement?.replicaScheduling?.weightPreference?.staticWeightList ?? [];
  const weighed = clusters.map((cluster): [string, number] => {
    const weights = rules.filter(({ targetCluster }) => matches(cluster, targetCluster)).map(({ weight }) => weight);
    return [cluster.metadata.name, Math.max(0, ...weights)];
  });
  const named = weighed.filter(([, weight]) => weight > 0);
  return new Map(named.length > 0 ? named : weighed.map(([name]) => [name, 1]));
}

/** Whether its policy, as it is now, allows the cluster under that affinity. Taints play no part. */
export function admits(
  { spec: { placement } }: Binding,
  cluster?: Cluster,
  affinity?: string,
  { overflow = true } = {},
): boolean {
  const terms = placement?.clusterAffinities ?? [];
  const term = terms.find(({ affinityName }) => affinityName === affinity) ?? terms[0];
  const affinities = term ? [term, ...(overflow ? term.overflowAffinities : [])] : [placement?.clusterAffinity];
  return cluster !== undefined && affinities.some((it) => !it || matches(cluster, it));
}

/** The names of those in which its policy lets it run. */
export function allowedBy(binding: Binding, clusters: Cluster[]): Set<string> {
  const fitting = clusters.filter((it) => admits(binding, it, binding.status.schedulerObservingAffinityName));
  return new Set(
    isWeighted(binding) ? staticWeightsOf(binding, fitting).keys() : fitting.map(({ metadata }) => metadata.name),
  );
}

export function valuesOf({ metadata, spec }: Cluster, field = ''): string[] {
  const fields: Record<string, (string | undefined)[]> = {
    cluster: [metadata.name],
    provider: [spec.provider],
    region: [spec.region],
    zone: [spec.zone, ...spec.zones],
  };
  return (fields[field] ?? []).filter((value): value is string => !!value);
}

/** Whether its placement names this cluster and no other. */
export function isPinned(binding: Binding, cluster: string): boolean {
  const namesOnlyIt = ({ clusterNames }: Affinity): boolean =>
    clusterNames.length > 0 && clusterNames.every((name) => name === cluster);
  return affinityTerms(binding).flat().every(namesOnlyIt);
}

/** The scheduler tries these in order, from the one it last used. */
function affinityTerms({ spec: { placement, replicas }, status }: Binding): Affinity[][] {
  const terms = placement?.clusterAffinities ?? [];
  if (terms.length === 0) return [[placement?.clusterAffinity ?? { clusterNames: [], exclude: [] }]];
  const current = terms.findIndex(({ affinityName }) => affinityName === status.schedulerObservingAffinityName);
  return terms.slice(Math.max(0, current)).map((term) => [term, ...(replicas > 0 ? term.overflowAffinities : [])]);
}

export function matches(cluster: Cluster, { exclude, clusterNames, labelSelector, fieldSelector }: Affinity): boolean {
  const { name, labels } = cluster.metadata;
  return (
    !exclude.includes(name) &&
    (clusterNames.length === 0 || clusterNames.includes(name)) &&
    selects(labelSelector ?? {}, labels) &&
    (fieldSelector?.matchExpressions ?? []).every((requirement) =>
      meets(requirement, valuesOf(cluster, requirement.key)),
    )
  );
}
