// In a replace, a move names its target. The scheduler keeps a cluster that a binding has, whatever its taints.
import { RESERVATION_KEY } from '../../../reconcile/adapter/succession.js';
import { holdOn } from '../eviction/hold.js';
import { type Binding, includes, isDivided, type Share } from './binding.js';
import type { Cluster } from './cluster.js';
import { admits, candidatesFor, isWeighted, staticWeightsOf, valuesOf, whyUnscheduled } from './placement.js';

export interface Handing {
  /** The hosts that pass the scheduler's filters, the successor among them. */
  candidates: Cluster[];
  /** Its shares, with the old cluster's given to the successor. */
  shares: Share[];
}

/** Undefined if its placement does not let the successor take the old cluster's place. */
export function handingOf(
  binding: Binding,
  clusters: Cluster[],
  hosts: Cluster[],
  old: string,
  name: string,
): Handing | undefined {
  const found = hosts.find(({ metadata }) => metadata.name === name);
  const former = includes(binding.spec.clusters, old) ? binding.spec.clusters : holdOn(binding, old)?.shares;
  if (!found || !former || whyUnscheduled(binding)) return undefined;
  // Its CRDs may be on their way. One that never comes leaves the replacement unapplied, and the old copy running.
  const successor = { ...found, taints: found.taints.filter(({ key }) => key !== RESERVATION_KEY), kinds: undefined };
  const candidates = candidatesFor(
    binding,
    hosts.map((it) => (it === found ? successor : it)),
    old,
  );
  const fits =
    candidates.includes(successor) &&
    admits(binding, successor, binding.status.schedulerObservingAffinityName) &&
    (!isWeighted(binding) || staticWeightsOf(binding, candidates).has(name));
  const shares = renamed(binding, former, old, name);
  const groupsOf = (among: Share[], field?: string): number =>
    new Set(clusters.filter((it) => includes(among, it.metadata.name)).flatMap((it) => valuesOf(it, field))).size;
  const staysSpread = (isWeighted(binding) ? [] : (binding.spec.placement?.spreadConstraints ?? [])).every(
    ({ spreadByField, minGroups = 1, maxGroups }) => {
      const [before, after] = [groupsOf(former, spreadByField), groupsOf(shares, spreadByField)];
      return after >= Math.min(before, minGroups) && after <= Math.max(before, maxGroups || Infinity);
    },
  );
  // A copy that it has already replaces nothing, so the scheduler is left to find another.
  const isNew = isDivided(binding) || !includes(former, name);
  return fits && staysSpread && isNew ? { candidates, shares } : undefined;
}

function renamed(binding: Binding, shares: Share[], old: string, name: string): Share[] {
  const own = shares.filter((it) => it.name === old || it.name === name);
  const replicas = isDivided(binding) ? own.reduce((sum, it) => sum + (it.replicas ?? 0), 0) : own[0]?.replicas;
  return [...shares.filter((it) => !own.includes(it)), { name, replicas }];
}
