import { randomUUID } from 'node:crypto';
import { addFinalizer, isDeleting, keyOf, type OwnerReference, type StringMap, without } from '../runtime/objects.js';
import type { Hub } from './hub.js';
import type { Manifest, Resource, Work } from './kinds.js';
import * as marks from './marks.js';
import { executionNamespace, workName } from './names.js';

export interface WorkOptions {
  labels?: StringMap;
  annotations?: StringMap;
  /** Unlike `annotations`, these do not reach the copy. */
  ownAnnotations?: StringMap;
  ownerReferences?: OwnerReference[];
  /** Nothing holds it back once it is deleted. */
  unguarded?: boolean;
  spec?: Omit<Work['spec'], 'workload'>;
}

/** Creates the Work that carries `template` to a cluster, or rewrites its whole spec, flags set by others included. */
export async function writeWork(hub: Hub, cluster: string, template: Resource, options: WorkOptions): Promise<void> {
  const namespace = executionNamespace(cluster);
  const name = workName(template.kind, template.metadata.name, template.metadata.namespace);
  const space = hub.namespaces.get(keyOf({ name: namespace }));
  if (!space || isDeleting(space)) {
    // Either the cluster is joining and this is worth another try, or it is leaving and takes no more Works.
    const owner = hub.cluster(cluster);
    if (owner && !isDeleting(owner)) throw new Error(`namespace ${namespace} is not there yet`);
    return;
  }
  await hub.works.upsert({ namespace, name }, (draft) => {
    if (isDeleting(draft)) throw new Error(`work ${namespace}/${name} is being deleted`);
    const { metadata } = draft;
    const id = metadata.labels[marks.WORK_ID] ?? randomUUID();
    Object.assign(metadata.labels, options.labels, { [marks.WORK_ID]: id });
    Object.assign(metadata.annotations, options.annotations, options.ownAnnotations);
    metadata.ownerReferences = options.ownerReferences ?? [];
    if (!options.unguarded) addFinalizer(draft, marks.EXECUTION_FINALIZER);

    const manifest = toManifest(template);
    manifest.metadata.labels = {
      ...template.metadata.labels,
      ...options.labels,
      [marks.MANAGED]: 'true',
      [marks.WORK_ID]: id,
    };
    manifest.metadata.annotations = {
      ...without(template.metadata.annotations, ['deployment.kubernetes.io/revision']),
      ...options.annotations,
      [marks.TEMPLATE_UID]: template.metadata.uid,
      [marks.WORK_NAME]: name,
      [marks.WORK_NAMESPACE]: namespace,
    };
    draft.spec = { ...options.spec, workload: { manifests: [recordManagedKeys(manifest)] } };
  });
}

/** Lists the hub's labels and annotations on the copy, so that a later update can tell them from the member's. */
export function recordManagedKeys(manifest: Manifest): Manifest {
  const { labels = {}, annotations = {} } = manifest.metadata;
  const recorded = {
    ...annotations,
    [marks.MANAGED_ANNOTATIONS]: '',
    [marks.MANAGED_LABELS]: Object.keys(labels).sort().join(),
  };
  recorded[marks.MANAGED_ANNOTATIONS] = Object.keys(recorded).sort().join();
  return { ...manifest, metadata: { ...manifest.metadata, annotations: recorded } };
}

const JOB_LABELS = ['controller-uid', 'job-name'].flatMap((name) => [name, `batch.kubernetes.io/${name}`]);

/** The template without what the hub's API server generated, since a member generates its own. */
function toManifest(template: Resource): Manifest {
  const { name, namespace } = template.metadata;
  const manifest = structuredClone({ ...template, metadata: { name, namespace }, status: undefined });
  const { kind, spec = {} } = manifest;
  if (kind === 'Service' && spec.clusterIP !== 'None') manifest.spec = without(spec, ['clusterIP', 'clusterIPs']);
  if (kind === 'Job' && !spec.manualSelector) {
    const { metadata } = spec.template as { metadata: { labels: StringMap } };
    metadata.labels = without(metadata.labels, JOB_LABELS);
    manifest.spec = without(spec, ['selector', 'ttlSecondsAfterFinished']);
  }
  return manifest;
}
