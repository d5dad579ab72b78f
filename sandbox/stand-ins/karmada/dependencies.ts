import type { Kind } from '../../../model/reference.js';
import { addFinalizer, generationChanged, isDeleting, keyOf, removeFinalizer, without } from '../runtime/objects.js';
import { WorkQueue } from '../runtime/work-queue.js';
import { bindingKeyOf, upsertBinding } from './bindings.js';
import { contentChanged } from './detector.js';
import { bindingIdOf, type Hub } from './hub.js';
import type { Binding, Resource } from './kinds.js';
import { DEPENDED_BY, DEPENDENCIES, DEPENDENCIES_FINALIZER } from './marks.js';
import { shortHash } from './names.js';

type Dependency = Kind & { namespace?: string; name: string };

/** Stands in for the dependencies distributor: what a workload's Pods use follows its `spec.clusters`. */
export function startDependenciesDistributor(hub: Hub): void {
  const queue = new WorkQueue('dependencies', (key) => distribute(hub, key));
  hub.bindings.namespaced.onChange((binding, { previous, gone }) => {
    const concerned = binding.spec.propagateDeps || previous?.spec.propagateDeps;
    if (concerned && (gone || generationChanged(binding, previous))) queue.add(keyOf(binding.metadata));
  });
  hub.templates.onChange((template, { previous }) => {
    if (template.apiVersion !== 'v1' || !contentChanged(template, previous)) return;
    for (const { metadata, spec } of hub.bindings.namespaced.all()) {
      if (spec.propagateDeps && metadata.namespace === template.metadata.namespace) queue.add(keyOf(metadata));
    }
  });
}

async function distribute(hub: Hub, parentKey: string): Promise<void> {
  const parent = hub.bindings.get(parentKey);
  if (!parent?.spec.propagateDeps || isDeleting(parent)) {
    await detach(hub, parentKey, []);
    if (parent) await hub.bindings.update(parent, (draft) => removeFinalizer(draft, DEPENDENCIES_FINALIZER));
    return;
  }
  const workload = hub.templateOf(parent);
  if (!workload) return;
  const dependencies = dependenciesOf(workload);
  await hub.bindings.update(parent, (draft) => {
    addFinalizer(draft, DEPENDENCIES_FINALIZER);
    draft.metadata.annotations[DEPENDENCIES] = JSON.stringify(dependencies);
  });

  const templates = dependencies.flatMap((dependency) => hub.templates.of(dependency).get(keyOf(dependency)) ?? []);
  await detach(hub, parentKey, templates.map(bindingKeyOf));
  for (const template of templates) {
    await upsertBinding(hub, template, (draft) => {
      const { namespace, name } = parent.metadata;
      const entries = draft.spec.requiredBy ?? [];
      const own = { namespace, name, clusters: parent.spec.clusters };
      const at = entries.findIndex((entry) => keyOf(entry) === parentKey);
      draft.metadata.labels[DEPENDED_BY + shortHash(parentKey)] = bindingIdOf(parent) ?? '';
      setParents(hub, draft, at < 0 ? [...entries, own] : entries.with(at, own));
    });
  }
}

/** A dependency's binding outlives its last parent. */
async function detach(hub: Hub, parentKey: string, keep: string[]): Promise<void> {
  const label = DEPENDED_BY + shortHash(parentKey);
  for (const binding of hub.bindings.namespaced.all()) {
    if (!(label in binding.metadata.labels) || keep.includes(keyOf(binding.metadata))) continue;
    await hub.bindings.update(binding, (draft) => {
      draft.metadata.labels = without(draft.metadata.labels, [label]);
      setParents(hub, draft, draft.spec.requiredBy?.filter((entry) => keyOf(entry) !== parentKey) ?? []);
    });
  }
}

function setParents(hub: Hub, { spec }: Binding, entries: NonNullable<Binding['spec']['requiredBy']>): void {
  spec.requiredBy = entries.length > 0 ? entries : undefined;
  // A dependency with a policy of its own keeps that policy's settings.
  if (spec.placement) return;
  const parents = entries.map((entry) => {
    // As upstream, an entry that names no binding stops every update of this one.
    const parent = hub.bindings.get(keyOf(entry));
    if (!parent) throw new Error(`ResourceBinding "${entry.name}" not found`);
    return parent.spec;
  });
  spec.conflictResolution = parents.some((it) => it.conflictResolution === 'Overwrite') ? 'Overwrite' : 'Abort';
  spec.preserveResourcesOnDeletion = spec.requiredBy && parents.some((it) => it.preserveResourcesOnDeletion);
}

/** For each kind, the fields anywhere in a Pod's spec that name such an object, as `parent.field`. */
const REFERENCES = {
  ConfigMap: ['configMap.name', 'configMapRef.name', 'configMapKeyRef.name'],
  Secret: ['secret.secretName', 'secret.name', 'secretRef.name', 'secretKeyRef.name', 'imagePullSecrets.name'],
  ServiceAccount: ['spec.serviceAccountName'],
  PersistentVolumeClaim: ['persistentVolumeClaim.claimName'],
};

function dependenciesOf({ apiVersion, spec, metadata: { namespace } }: Resource): Dependency[] {
  if (!['v1', 'apps/v1', 'batch/v1'].includes(apiVersion)) return [];
  const fields = stringFields(spec, '', 'spec');
  return Object.entries(REFERENCES).flatMap(([kind, paths]) => {
    const names = new Set(fields.filter(([path]) => paths.includes(path)).map(([, name]) => name));
    if (kind === 'ServiceAccount') names.delete('default');
    return [...names].sort().map((name) => ({ apiVersion: 'v1', kind, namespace, name }));
  });
}

function stringFields(value: unknown, parent: string, field: string): [path: string, value: string][] {
  if (typeof value === 'string') return [[`${parent}.${field}`, value]];
  if (Array.isArray(value)) return value.flatMap((item) => stringFields(item, parent, field));
  return Object.entries(value ?? {}).flatMap(([key, child]) => stringFields(child, field, key));
}
