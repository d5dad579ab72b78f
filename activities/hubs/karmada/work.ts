import { z } from 'zod';
import { groupKind, type Reference, toReference } from '../../../model/reference.js';
import {
  conditionOf,
  conditionSchema,
  type Header,
  headerSchema,
  type KubeObject,
  listOf,
  stringMap,
} from '../../kube/objects.js';
import { bindingIdOf, keyOf } from './binding.js';
import { linkOf } from './marks.js';
import { CLUSTER, PROTECTED, WORK_ID } from './names.js';

const volumes = listOf(z.object({ persistentVolumeClaim: z.object({ claimName: z.string() }).nullish() }));
const podTemplate = z.object({
  metadata: z.object({ labels: stringMap }).prefault({}),
  spec: z.object({ volumes }).prefault({}),
});
const manifestSchema = z.object({
  apiVersion: z.string(),
  kind: z.string(),
  metadata: z.object({ name: z.string(), namespace: z.string().optional(), labels: stringMap, annotations: stringMap }),
  // A custom kind may use these names for something else.
  spec: z
    .object({
      volumes: volumes.catch([]),
      template: podTemplate.optional().catch(undefined),
      jobTemplate: z
        .object({ spec: z.object({ template: podTemplate }) })
        .optional()
        .catch(undefined),
      volumeClaimTemplates: listOf(z.object({ metadata: z.object({ name: z.string() }) })).catch([]),
    })
    .optional()
    .catch(undefined),
});
const workSchema = headerSchema.extend({
  spec: z.object({
    preserveResourcesOnDeletion: z.boolean().nullish(),
    workload: z.object({ manifests: listOf(manifestSchema) }).prefault({}),
  }),
  status: z.object({ conditions: listOf(conditionSchema) }).prefault({}),
});

/** What unmoor keeps of a manifest. Never its data: it may be a Secret. */
export interface Manifest {
  object: Reference;
  podLabels?: Record<string, string>;
  claims: string[];
  templateGeneration: number;
  isProtected: boolean;
}

export interface Work extends Header {
  /**
   * `binding`: scheduled here. `namespace`: synced to every member. `plumbing`: the hub's own machinery.
   * `unscheduled`: a federated quota, or made by hand.
   */
  origin: 'binding' | 'namespace' | 'plumbing' | 'unscheduled';
  id?: string;
  bindingId?: string;
  bindingKey?: string;
  preserves: boolean;
  /** Karmada found somebody else's object in its place, and left it alone. */
  foundUnmanaged: boolean;
  manifests: Manifest[];
}

export function parseWork(object: KubeObject): Work {
  const { spec, status, ...header } = workSchema.parse(object);
  const name =
    linkOf(header, 'resourcebinding.karmada.io/name') ?? linkOf(header, 'clusterresourcebinding.karmada.io/name');
  const bindingKey = name && keyOf({ namespace: linkOf(header, 'resourcebinding.karmada.io/namespace'), name });
  const bindingId = bindingIdOf(header);
  const applied = conditionOf(status.conditions, 'Applied');
  return {
    ...header,
    origin: bindingKey || bindingId ? 'binding' : originOf(header),
    id: header.metadata.labels[WORK_ID],
    bindingId,
    bindingKey,
    preserves: spec.preserveResourcesOnDeletion === true,
    foundUnmanaged: applied?.status === 'False' && /will not manage this resource/.test(applied.message ?? ''),
    manifests: spec.workload.manifests.map(reduceManifest),
  };
}

function originOf({ metadata }: Header): Work['origin'] {
  const owners = metadata.ownerReferences.map(groupKind);
  if (owners.includes('/Namespace')) return 'namespace';
  const forServices = Object.keys(metadata.labels).some((key) =>
    /^(endpointslice|multiclusterservice)\.karmada\.io\//.test(key),
  );
  return forServices || owners.includes(groupKind(CLUSTER)) ? 'plumbing' : 'unscheduled';
}

function reduceManifest({ apiVersion, kind, metadata, spec }: z.infer<typeof manifestSchema>): Manifest {
  const pod = spec?.template ?? spec?.jobTemplate?.spec.template;
  const mounted = [...(pod?.spec.volumes ?? []), ...(spec?.volumes ?? [])];
  return {
    object: toReference({ apiVersion, kind, namespace: metadata.namespace, name: metadata.name }),
    podLabels: kind === 'Pod' ? metadata.labels : pod?.metadata.labels,
    claims: [
      ...mounted.flatMap(({ persistentVolumeClaim }) => persistentVolumeClaim?.claimName ?? []),
      ...(spec?.volumeClaimTemplates ?? []).map((template) => template.metadata.name),
    ],
    templateGeneration: Number(metadata.annotations['resourcetemplate.karmada.io/generation']) || 0,
    isProtected: metadata.labels[PROTECTED] === 'Always',
  };
}
