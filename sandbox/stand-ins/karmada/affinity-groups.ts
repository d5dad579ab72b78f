import type { Binding, Placement, Resource } from './kinds.js';

type Groups = Binding['spec']['workloadAffinityGroups'];

/** A group is named by the label that the policy groups by, as `key=value`. */
export function groupsOf({ metadata: { labels } }: Resource, { workloadAffinity = {} }: Placement): Groups {
  const [affinityGroup, antiAffinityGroup] = [workloadAffinity.affinity, workloadAffinity.antiAffinity].map((term) => {
    const value = term && labels[term.groupByLabelKey];
    return value === undefined ? undefined : `${term?.groupByLabelKey}=${value}`;
  });
  return (affinityGroup ?? antiAffinityGroup) ? { affinityGroup, antiAffinityGroup } : undefined;
}

/** Why the binding's peers keep it from a cluster. A peer that is placed nowhere has no say. */
export function objectionOfPeers(binding: Binding, cluster: string, bindings: Binding[]): string | undefined {
  const peersBy = (group: keyof NonNullable<Groups>): Binding[] => {
    const own = binding.spec.workloadAffinityGroups?.[group];
    if (!own) return [];
    return bindings.filter(
      ({ metadata, spec }) =>
        metadata.namespace === binding.metadata.namespace &&
        metadata.name !== binding.metadata.name &&
        spec.workloadAffinityGroups?.[group] === own &&
        spec.clusters?.length,
    );
  };
  const isThere = ({ spec }: Binding): boolean => !!spec.clusters?.some(({ name }) => name === cluster);
  if (!peersBy('affinityGroup').every(isThere)) return 'cluster(s) lacked a workload of the same affinity group';
  return peersBy('antiAffinityGroup').some(isThere)
    ? 'cluster(s) had a workload of the same anti-affinity group'
    : undefined;
}
