import { z } from 'zod';
import { conditionSchema, type KubeObject, listOf, partialObjectSchema } from '../../../kube/objects.js';
import { digestOf } from '../../../model/digest.js';
import { type Baseline, baselineSchema } from '../../../model/evidence/facts.js';
import { readStatus, type Status } from '../../../model/evidence/status.js';
import { addressOf, type Reference, referenceSchema, toReference } from '../../../model/reference.js';
import { isCustom, type Role, roleOf } from '../../../model/roles.js';
import { requirementSchema, selectorSchema } from '../../../model/selector.js';
import { BINDING_IDS, CLUSTER_RESOURCE_BINDING, RESOURCE_BINDING } from './names.js';

export const affinitySchema = z.object({
  affinityName: z.string().optional(),
  labelSelector: selectorSchema.nullish(),
  fieldSelector: z.object({ matchExpressions: listOf(requirementSchema) }).nullish(),
  clusterNames: listOf(z.string()),
  exclude: listOf(z.string()),
});
export type Affinity = z.infer<typeof affinitySchema>;

const optional = z.string().optional();
const tolerationSchema = z.object({ key: optional, operator: optional, value: optional, effect: optional });

export const placementSchema = z.object({
  clusterAffinity: affinitySchema.nullish(),
  clusterAffinities: listOf(affinitySchema.extend({ overflowAffinities: listOf(affinitySchema) })),
  clusterTolerations: listOf(tolerationSchema),
  spreadConstraints: listOf(
    z.object({ spreadByField: optional, minGroups: z.number().optional(), maxGroups: z.number().optional() }),
  ),
  replicaScheduling: z
    .object({
      replicaSchedulingType: optional,
      replicaDivisionPreference: optional,
      weightPreference: z
        .object({
          dynamicWeight: optional,
          staticWeightList: listOf(z.object({ targetCluster: affinitySchema, weight: z.number() })),
        })
        .nullish(),
    })
    .nullish(),
});

// Loose where a list is written back whole.
export const shareSchema = z.looseObject({ name: z.string(), replicas: z.number().optional() });
export type Share = z.infer<typeof shareSchema>;
const taskSchema = z.looseObject({
  fromCluster: z.string(),
  producer: z.string(),
  replicas: z.number().optional(),
  message: optional,
  creationTimestamp: z.string().nullish(),
  suppressDeletion: z.boolean().optional(),
});
export type Task = z.infer<typeof taskSchema>;

// A custom kind's status is its own, so a field of another type counts as absent.
const count = z.number().optional().catch(undefined);
const resourceList = z.record(z.string(), z.unknown()).optional().catch(undefined);
const reportSchema = z.object({
  clusterName: z.string(),
  applied: z.boolean().default(false),
  appliedMessage: optional,
  health: optional,
  status: z.record(z.string(), z.unknown()).optional().catch(undefined),
});
const reportedSchema = z.object({
  generation: count,
  resourceTemplateGeneration: count,
  hard: resourceList,
  used: resourceList,
});

/** What a member has reported about its copy. */
export interface CopyReport extends Omit<z.infer<typeof reportSchema>, 'status'> {
  status?: z.infer<typeof reportedSchema>;
  /** Unset while nothing is known of its status. */
  reading?: Status;
}

function reportOf(template: Reference, { status, ...report }: z.infer<typeof reportSchema>): CopyReport {
  // These always have a status, so one that is missing has yet to be reported.
  const isKnown = report.applied && (status !== undefined || isCustom(template) || roleOf(template) !== 'workload');
  return {
    ...report,
    status: status && reportedSchema.parse(status),
    reading: isKnown ? readStatus(template, status) : undefined,
  };
}

const purgeSchema = z.object({ purgeMode: optional }).nullish();

const requirementsSchema = z.object({ resourceRequest: z.record(z.string(), z.coerce.string()).nullish() }).nullish();

const bindingSchema = partialObjectSchema.extend({
  spec: z.object({
    resource: referenceSchema,
    replicas: z.number().default(0),
    replicaRequirements: requirementsSchema,
    components: listOf(z.object({ replicas: z.number().default(0), replicaRequirements: requirementsSchema })),
    clusters: listOf(shareSchema),
    placement: placementSchema.nullish(),
    gracefulEvictionTasks: listOf(taskSchema),
    requiredBy: listOf(z.object({ namespace: optional, name: z.string(), clusters: listOf(shareSchema) })),
    preserveResourcesOnDeletion: z.boolean().nullish(),
    schedulerName: optional,
    failover: z.object({ cluster: purgeSchema, application: purgeSchema }).nullish(),
    workloadAffinityGroups: z.object({ affinityGroup: optional }).nullish(),
    suspension: z
      .object({
        scheduling: z.boolean().nullish(),
        dispatching: z.boolean().nullish(),
        dispatchingOnClusters: z.object({ clusterNames: listOf(z.string()) }).nullish(),
      })
      .nullish(),
  }),
  status: z
    .object({
      schedulerObservedGeneration: z.number().optional(),
      schedulerObservingAffinityName: optional,
      conditions: listOf(conditionSchema),
      aggregatedStatus: listOf(reportSchema),
    })
    .prefault({}),
});

/** A ResourceBinding or ClusterResourceBinding. */
export interface Binding extends Omit<z.infer<typeof bindingSchema>, 'status'> {
  status: Omit<z.infer<typeof bindingSchema>['status'], 'aggregatedStatus'> & { aggregatedStatus: CopyReport[] };
  /** A digest of all that its owner has asked of the scheduler. */
  wish?: string;
  /**
   * The clusters that unmoor has it keep its copy in, should the scheduler drop them. They are an entry of
   * `spec.requiredBy` that names the binding itself, which Karmada never writes, and are left out of that list here.
   */
  retained: Share[];
  /** What was ready before it was stopped first. */
  beforeStop?: Baseline;
}

export const RETURNING = 'unmoor.io/returning';
export const BEFORE_STOP = 'unmoor.io/before-stop';

export function parseBinding(object: KubeObject): Binding {
  const { status, ...binding } = bindingSchema.parse(object);
  const { [RETURNING]: returning, [BEFORE_STOP]: beforeStop } = binding.metadata.annotations;
  binding.metadata.annotations = returning === undefined ? {} : { [RETURNING]: returning };
  const { replicas, placement, rescheduleTriggeredAt } = object.spec as Record<string, unknown>;
  const wish = JSON.stringify([binding.spec.resource.uid, replicas, placement, rescheduleTriggeredAt]);
  const own = binding.spec.requiredBy.find((parent) => keyOf(parent) === keyOf(binding.metadata));
  if (own) binding.spec.requiredBy = binding.spec.requiredBy.filter((parent) => parent !== own);
  const aggregatedStatus = status.aggregatedStatus.map((report) => reportOf(binding.spec.resource, report));
  return {
    ...binding,
    status: { ...status, aggregatedStatus },
    wish: digestOf([wish]),
    retained: own?.clusters ?? [],
    beforeStop: readMark(baselineSchema, beforeStop),
  };
}

/** The JSON of one of unmoor's marks, unless it is missing or someone has spoilt it. */
export function readMark<T>(schema: z.ZodType<T>, text?: string): T | undefined {
  try {
    return text === undefined ? undefined : schema.parse(JSON.parse(text));
  } catch {
    return undefined;
  }
}

export function keyOf({ namespace, name }: { namespace?: string; name: string }): string {
  return `${namespace ?? ''}/${name}`;
}

export function bindingIdOf({ metadata }: { metadata: { labels: Record<string, string> } }): string | undefined {
  return BINDING_IDS.map((label) => metadata.labels[label]).find(Boolean);
}

export function templateOf({ spec }: Binding): Reference {
  return spec.resource;
}

export const roleOfBinding = (binding: Binding): Role => roleOf(templateOf(binding), binding.spec.replicas > 0);
export const runs = (role: Role): boolean => role === 'workload' || role === 'custom';

export function isDivided({ spec }: Binding): boolean {
  return spec.replicas > 0 && spec.placement?.replicaScheduling?.replicaSchedulingType === 'Divided';
}

export function reportFrom({ status }: Binding, cluster: string): CopyReport | undefined {
  return status.aggregatedStatus.find(({ clusterName }) => clusterName === cluster);
}

export function includes(shares: Share[], cluster: string): boolean {
  return shares.some(({ name }) => name === cluster);
}

/** Where it is meant to run, by its own placement or for the workloads that need it. */
export function targetsOf({ spec }: Binding): Share[] {
  const required = spec.requiredBy.flatMap(({ clusters }) => clusters.map(({ name }) => name));
  const extra = [...new Set(required)].filter((name) => !includes(spec.clusters, name));
  return [...spec.clusters, ...extra.map((name) => ({ name }))];
}

export function isDispatchSuspended({ spec: { suspension } }: Binding, cluster: string): boolean {
  return suspension?.dispatching === true || suspension?.dispatchingOnClusters?.clusterNames.includes(cluster) === true;
}

export function bindingAt({ namespace, name }: { namespace?: string; name: string }): Reference {
  return toReference({ ...(namespace ? RESOURCE_BINDING : CLUSTER_RESOURCE_BINDING), namespace, name });
}

/** The dependencies that Karmada propagates with each workload, by address. */
export function dependenciesAmong(bindings: Binding[]): Map<string, string[]> {
  const addresses = new Map(bindings.map((it) => [keyOf(it.metadata), addressOf(templateOf(it))]));
  const needs = new Map<string, string[]>();
  for (const binding of bindings) {
    for (const parent of binding.spec.requiredBy.flatMap((it) => addresses.get(keyOf(it)) ?? []))
      needs.set(parent, [...(needs.get(parent) ?? []), addressOf(templateOf(binding))]);
  }
  return needs;
}
