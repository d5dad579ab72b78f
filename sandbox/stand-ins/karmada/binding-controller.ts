import { generationChanged, isDeleting, keyOf, removeFinalizer, type StringMap } from '../runtime/objects.js';
import { WorkQueue } from '../runtime/work-queue.js';
import { bindingMarks, occupiedClusters, targetsOf } from './bindings.js';
import { bindingIdOf, type Hub } from './hub.js';
import type { Binding, Resource, Target } from './kinds.js';
import {
  BINDING_NAME,
  BINDING_NAMESPACE,
  CLUSTER_BINDING_NAME,
  CONFLICT_RESOLUTION,
  TEMPLATE_GENERATION,
} from './marks.js';
import { clusterOfNamespace } from './names.js';
import { apportion, isDivided } from './placement.js';
import { writeWork } from './works.js';

/**
 * Stands in for the binding controllers: one Work per target. It acts only when a binding's spec changes, so a Work
 * that someone deletes stays deleted until then, and one whose binding is gone is never swept.
 */
export function startBindingController(hub: Hub): void {
  const queue = new WorkQueue('binding', async (key) => {
    const binding = hub.bindings.get(key);
    if (binding) await (isDeleting(binding) ? finalize(hub, binding) : syncWorks(hub, binding));
  });
  hub.bindings.onChange((binding, { previous }) => {
    if (generationChanged(binding, previous)) queue.add(keyOf(binding.metadata));
  });
}

/** The binding goes once the deletion of its Works is requested, not finished. */
async function finalize(hub: Hub, binding: Binding): Promise<void> {
  await Promise.all(hub.worksOf(binding).map((work) => hub.works.delete(work)));
  await hub.bindings.update(binding, (draft) => removeFinalizer(draft, bindingMarks(draft).finalizer));
}

async function syncWorks(hub: Hub, binding: Binding): Promise<void> {
  const occupied = occupiedClusters(binding);
  const surplus = hub.worksOf(binding).filter((work) => !occupied.has(clusterOfNamespace(work.metadata.namespace)));
  await Promise.all(surplus.map((work) => hub.works.delete(work)));

  const template = hub.templateOf(binding);
  if (!template) return;
  const { namespace, name } = binding.metadata;
  const { suspension, preserveResourcesOnDeletion = false, conflictResolution = 'Abort' } = binding.spec;
  const link: StringMap = namespace
    ? { [BINDING_NAMESPACE]: namespace, [BINDING_NAME]: name }
    : { [CLUSTER_BINDING_NAME]: name };
  const onConflict = template.metadata.annotations[CONFLICT_RESOLUTION] ?? conflictResolution.toLowerCase();

  // A held cluster is no target, so its copy gets no updates.
  const writes = targetsOf(binding).map((target) =>
    writeWork(hub, target.name, shareOf(template, binding, target), {
      labels: { [bindingMarks(binding).idLabel]: bindingIdOf(binding) ?? '' },
      annotations: { ...link, [CONFLICT_RESOLUTION]: onConflict },
      spec: {
        preserveResourcesOnDeletion,
        suspendDispatching: !!(
          suspension?.dispatching || suspension?.dispatchingOnClusters?.clusterNames?.includes(target.name)
        ),
      },
    }),
  );
  await Promise.allSettled(writes);
  await Promise.all(writes);
}

function shareOf(template: Resource, binding: Binding, target: Target): Resource {
  const copy = structuredClone(template);
  const { kind, spec, metadata } = copy;
  if (metadata.generation) metadata.annotations[TEMPLATE_GENERATION] = String(metadata.generation);
  if (!spec || !binding.spec.replicas || kind === 'Pod') return copy;
  spec[kind === 'Job' ? 'parallelism' : 'replicas'] = target.replicas ?? 0;
  if (typeof spec.completions === 'number' && isDivided(binding)) {
    const shares = apportion(spec.completions, targetsOf(binding), metadata.uid);
    spec.completions = shares.find(({ name }) => name === target.name)?.replicas ?? 0;
  }
  return copy;
}
