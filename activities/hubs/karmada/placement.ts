import { isCustom } from '../../../model/roles.js';
import { meets, selects } from '../../../model/selector.js';
import { type Affinity, type Binding, includes, type Toleration } from './binding.js';
import { type Cluster, isLiving } from './cluster.js';

const POLICY_LABELS = [
  'propagationpolicy.karmada.io/permanent-id',
  'clusterpropagationpolicy.karmada.io/permanent-id',
  'propagationpolicy.karmada.io/name',
  'clusterpropagationpolicy.karmada.io/name',
  'binding.karmada.io/managed-by',
];

/** Why the scheduler will not look at a binding, if it will not. */
export function whyUnscheduled({ spec, metadata }: Binding): 'SchedulingSuspended' | 'NoPolicy' | undefined {
  if (spec.suspension?.scheduling) return 'SchedulingSuspended';
  return POLICY_LABELS.some((label) => metadata.labels[label]) ? undefined : 'NoPolicy';
}

export function tolerates({ spec }: Binding, taint: Cluster['taints'][number]): boolean {
  const covers = ({ key, operator, value, effect }: Toleration): boolean =>
    (!effect || effect === taint.effect) &&
    (!key || key === taint.key) &&
    (operator === 'Exists' || (value ?? '') === (taint.value ?? ''));
  return spec.placement?.clusterTolerations.some(covers) === true;
}

/**
 * The other clusters that pass the scheduler's filters. It is a forecast, which knows nothing of free capacity:
 * once a binding is evicted, what the scheduler did counts.
 */
export function candidatesFor(binding: Binding, clusters: Cluster[], leaving: string): Cluster[] {
  const { spec } = binding;
  const { apiVersion, kind } = spec.resource;
  const admits = (cluster: Cluster): boolean =>
    includes(spec.clusters, cluster.metadata.name) ||
    (cluster.taints.every((taint) => taint.effect === 'PreferNoSchedule' || tolerates(binding, taint)) &&
      !spec.gracefulEvictionTasks.some(({ fromCluster }) => fromCluster === cluster.metadata.name) &&
      (!isCustom(spec.resource) || cluster.kinds?.has(`${apiVersion}/${kind}`) !== false));
  const open = clusters.filter((cluster) => cluster.metadata.name !== leaving && isLiving(cluster) && admits(cluster));
  const fewest =
    spec.placement?.spreadConstraints.find(({ spreadByField }) => spreadByField === 'cluster')?.minGroups ?? 1;

  for (const affinities of affinityTerms(binding)) {
    const matching = open.filter((cluster) => affinities.some((affinity) => matches(cluster, affinity)));
    if (matching.length >= Math.max(1, fewest)) return matching;
  }
  return [];
}

/** Whether its placement names this cluster and no other. */
export function isPinned(binding: Binding, cluster: string): boolean {
  const namesOnlyIt = ({ clusterNames }: Affinity): boolean =>
    clusterNames.length > 0 && clusterNames.every((name) => name === cluster);
  return affinityTerms(binding).flat().every(namesOnlyIt);
}

/** The scheduler tries these in order, from the one it last used. */
function affinityTerms({ spec: { placement }, status }: Binding): Affinity[][] {
  const terms = placement?.clusterAffinities ?? [];
  if (terms.length === 0) return [[placement?.clusterAffinity ?? { clusterNames: [], exclude: [] }]];
  const current = terms.findIndex(({ affinityName }) => affinityName === status.schedulerObservingAffinityName);
  return terms.slice(Math.max(0, current)).map((term) => [term, ...term.overflowAffinities]);
}

function matches(
  { metadata, spec }: Cluster,
  { exclude, clusterNames, labelSelector, fieldSelector }: Affinity,
): boolean {
  const fields: Record<string, (string | undefined)[]> = {
    provider: [spec.provider],
    region: [spec.region],
    zone: [spec.zone, ...spec.zones],
  };
  const valuesOf = (field: string): string[] => (fields[field] ?? []).filter((value): value is string => !!value);
  return (
    !exclude.includes(metadata.name) &&
    (clusterNames.length === 0 || clusterNames.includes(metadata.name)) &&
    selects(labelSelector ?? {}, metadata.labels) &&
    (fieldSelector?.matchExpressions ?? []).every((requirement) => meets(requirement, valuesOf(requirement.key)))
  );
}
