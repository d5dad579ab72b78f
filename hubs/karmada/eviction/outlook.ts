import { z } from 'zod';
import { KubeError } from '../../../kube/errors.js';
import { listOf, partialObjectSchema, referenceTo } from '../../../kube/objects.js';
import { type Amounts, ONE_POD, parseAmounts, sumOf, times } from '../../../model/amounts.js';
import { type Demand, freeUnderQuota, type Quota } from '../../../model/fit.js';
import { groupKind, type Kind, toReference } from '../../../model/reference.js';
import type { MemberPass } from '../../../reconcile/adapter/contract.js';
import type { Outlook } from '../../../reconcile/adapter/facts.js';
import { RESOURCE_QUOTA } from '../../../reconcile/fit/quotas.js';
import { amountsSchema } from '../../../reconcile/fit/requests.js';
import { type Binding, includes, isDivided, templateOf } from '../api/binding.js';
import type { Cluster } from '../api/cluster.js';
import { hasStaticWeights, staticWeightsOf } from '../api/placement.js';
import type { HubSnapshot } from '../api/snapshot.js';

export const FEDERATED_QUOTA: Kind = { apiVersion: 'policy.karmada.io/v1alpha1', kind: 'FederatedResourceQuota' };

const share = z.object({ clusterName: z.string(), hard: amountsSchema, used: amountsSchema });
const federatedSchema = partialObjectSchema.extend({
  spec: z.object({ overall: amountsSchema, staticAssignments: listOf(share) }),
  status: z.object({ overallUsed: amountsSchema, aggregatedStatus: listOf(share) }).prefault({}),
});

export async function outlookOf({ ledger, hub }: MemberPass, snapshot: HubSnapshot): Promise<Outlook> {
  const demands: Demand[] = [];
  const freed = new Map<string, Amounts>();
  const { hosts } = snapshot;
  for (const binding of snapshot.bindings) {
    const { spec } = binding;
    const leaving = spec.clusters.filter(({ name }) => snapshot.leaving.has(name));
    const [template, own] = [templateOf(binding), includes(leaving, snapshot.name)];
    if (leaving.length === 0 || (own && !ledger.find('plan.move', template))) continue;
    const [namespace = '', unit] = [template.namespace, unitOf(binding)];
    if (!unit) continue;
    const whole = spec.replicas || 1;
    const units = leaving.reduce((sum, { replicas }) => sum + (isDivided(binding) ? (replicas ?? 0) : whole), 0);
    freed.set(namespace, sumOf([freed.get(namespace) ?? {}, times(unit, units)]));
    const candidates = snapshot
      .candidatesFor(binding)
      .filter(({ metadata }) => !snapshot.handingOf(binding) || metadata.name === snapshot.successor);
    const arrivals = isDivided(binding) ? divide(binding, candidates, units) : duplicate(binding, candidates);
    for (const { size = 1, ...arrival } of arrivals)
      demands.push({ ...arrival, object: own ? template : undefined, requests: { [namespace]: times(unit, size) } });
  }

  const outlook: Outlook = {
    edited: snapshot.copies.map(({ binding }) => binding),
    clusters: hosts,
    demands,
    quotas: snapshot.bindings.flatMap(reportedQuotas),
  };
  try {
    for (const object of demands.length > 0 ? await hub.api.list(FEDERATED_QUOTA) : [])
      outlook.quotas.push(...federatedQuotas(federatedSchema.parse(object), freed));
  } catch (error) {
    if (!(error instanceof KubeError)) throw error;
    outlook.quotasUnread = error.message;
  }
  return outlook;
}

/** One replica, or all the components of a workload that has several. */
function unitOf({ spec }: Binding): Amounts | undefined {
  const podOf = ({ replicaRequirements }: Pick<Binding['spec'], 'replicaRequirements'>): Amounts =>
    sumOf([parseAmounts(replicaRequirements?.resourceRequest ?? {}), ONE_POD]);
  if (spec.replicas > 0) return podOf(spec);
  return spec.components.length > 0 ? sumOf(spec.components.map((it) => times(podOf(it), it.replicas))) : undefined;
}

/** `size` is the number of replicas in a unit. */
type Arrival = Pick<Demand, 'units' | 'eligible'> & { size?: number };

const namesOf = (clusters: Cluster[]): string[] => clusters.map(({ metadata }) => metadata.name);

/** Under static weights the scheduler gives each cluster its share, whether or not it has the room. */
function divide(binding: Binding, candidates: Cluster[], units: number): Arrival[] {
  const { replicas, clusters } = binding.spec;
  if (!hasStaticWeights(binding)) return [{ units, eligible: namesOf(candidates) }];

  const weights = staticWeightsOf(binding, candidates);
  const total = [...weights.values()].reduce((sum, weight) => sum + weight, 0);
  const gaps = [...weights].map(([name, weight]) => ({
    name,
    gap: (replicas * weight) / total - (clusters.find((it) => it.name === name)?.replicas ?? 0),
  }));
  let left = units;
  return gaps
    .sort((a, b) => b.gap - a.gap)
    .flatMap(({ name, gap }) => {
      const taken = Math.min(left, Math.ceil(gap));
      if (!(taken > 0)) return [];
      left -= taken;
      return [{ units: taken, eligible: [name] }];
    });
}

/** A whole copy on each cluster that lacks one, or on any one of them if their number is bounded. */
function duplicate({ spec }: Binding, candidates: Cluster[]): Arrival[] {
  const lacking = namesOf(candidates).filter((name) => !includes(spec.clusters, name));
  const bounded = spec.placement?.spreadConstraints.some(({ maxGroups }) => maxGroups);
  const choices = bounded ? [lacking] : lacking.map((name) => [name]);
  return choices.map((eligible) => ({ units: 1, eligible, size: spec.replicas || 1 }));
}

/** The members report on a ResourceQuota that the hub has placed. */
function reportedQuotas(binding: Binding): Quota[] {
  const template = templateOf(binding);
  if (groupKind(template) !== groupKind(RESOURCE_QUOTA)) return [];
  return binding.status.aggregatedStatus.map(({ clusterName, status }) => ({
    object: toReference({ ...template, uid: undefined, cluster: clusterName }),
    free: freeUnderQuota(parseAmounts(status?.hard ?? {}), parseAmounts(status?.used ?? {})),
  }));
}

/** An eviction gives its share of the overall quota back before the scheduler asks for it again. */
function federatedQuotas(quota: z.infer<typeof federatedSchema>, freed: Map<string, Amounts>): Quota[] {
  const { spec, status, metadata } = quota;
  const overall = freeUnderQuota(spec.overall, status.overallUsed);
  const returned = Object.entries(freed.get(metadata.namespace ?? '') ?? {}).filter(
    ([resource]) => resource in overall,
  );
  return [
    { object: referenceTo(quota), free: sumOf([overall, Object.fromEntries(returned)]) },
    ...spec.staticAssignments.map(({ clusterName, hard }) => ({
      object: referenceTo(quota, clusterName),
      free: freeUnderQuota(hard, status.aggregatedStatus.find((it) => it.clusterName === clusterName)?.used ?? {}),
    })),
  ];
}
