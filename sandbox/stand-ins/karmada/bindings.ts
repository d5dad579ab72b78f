import { randomUUID } from 'node:crypto';
import { addFinalizer, isDeleting, keyOf, ownedBy } from '../runtime/objects.js';
import type { Hub } from './hub.js';
import type { Binding, EvictionTask, Resource, Target } from './kinds.js';
import { BINDING_FINALIZER, BINDING_ID, CLUSTER_BINDING_FINALIZER, CLUSTER_BINDING_ID } from './marks.js';
import { bindingName } from './names.js';

export function bindingKeyOf({ kind, metadata: { namespace, name } }: Resource): string {
  return keyOf({ namespace, name: bindingName(kind, name) });
}

export function bindingMarks({ metadata }: Binding): { idLabel: string; finalizer: string } {
  return metadata.namespace
    ? { idLabel: BINDING_ID, finalizer: BINDING_FINALIZER }
    : { idLabel: CLUSTER_BINDING_ID, finalizer: CLUSTER_BINDING_FINALIZER };
}

export async function upsertBinding(hub: Hub, template: Resource, edit: (draft: Binding) => void): Promise<void> {
  const { apiVersion, kind } = template;
  const { namespace, name, uid, resourceVersion } = template.metadata;
  if (isInTerminatingNamespace(hub, namespace)) return;
  await hub.bindings.in(namespace).upsert({ namespace, name: bindingName(kind, name) }, (draft) => {
    if (isDeleting(draft) || draft.metadata.ownerReferences.some((owner) => owner.uid !== uid)) {
      throw new Error('an earlier binding of this name has yet to go');
    }
    const { idLabel, finalizer } = bindingMarks(draft);
    draft.metadata.labels[idLabel] ??= randomUUID();
    draft.metadata.ownerReferences = ownedBy(template);
    addFinalizer(draft, finalizer);
    draft.spec.resource = { apiVersion, kind, namespace, name, uid, resourceVersion };
    edit(draft);
  });
}

function isInTerminatingNamespace(hub: Hub, name: string | undefined): boolean {
  const namespace = name && hub.namespaces.get(keyOf({ name }));
  return !!namespace && isDeleting(namespace);
}

/** Where the binding's Works are kept up to date. */
export function targetsOf({ spec }: Binding): Target[] {
  const all = [...(spec.clusters ?? []), ...(spec.requiredBy ?? []).flatMap((parent) => parent.clusters ?? [])];
  return all.filter((target, index) => all.findIndex(({ name }) => name === target.name) === index);
}

export const isPurgedDirectly = ({ purgeMode }: EvictionTask): boolean =>
  purgeMode === 'Directly' || purgeMode === 'Immediately';

/** Where its Works may exist: the targets, and the clusters that an eviction task holds. */
export function occupiedClusters(binding: Binding): Set<string> {
  const holds = (binding.spec.gracefulEvictionTasks ?? []).filter((task) => !isPurgedDirectly(task));
  return new Set([...targetsOf(binding).map(({ name }) => name), ...holds.map(({ fromCluster }) => fromCluster)]);
}
