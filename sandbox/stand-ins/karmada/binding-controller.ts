import { generationChanged, isDeleting, keyOf, removeFinalizer, type StringMap } from '../runtime/objects.js';
import { WorkQueue } from '../runtime/work-queue.js';
import { bindingMarks, isPurgedDirectly, occupiedClusters, targetsOf } from './bindings.js';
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
import { applyOverrides, overrideFit } from './overrides.js';
import { apportion, isDivided, isWorkload } from './placement.js';
import { writeWork } from './works.js';

const PURGE_CHECK_MS = 200;

/**
 * Stands in for the binding controllers: one Work per target. It acts only when a binding's spec or an override changes,
 * so a Work that someone deletes stays deleted until then, and one whose binding is gone is never swept.
 */
export function startBindingController(hub: Hub): void {
  const queue: WorkQueue = new WorkQueue('binding', async (key) => {
    const binding = hub.bindings.get(key);
    if (!binding) return;
    if (isDeleting(binding)) return finalize(hub, binding);
    await removeSurplus(hub, binding);
    if (awaitsPurge(hub, binding)) return queue.addAfter(key, PURGE_CHECK_MS);
    await syncWorks(hub, binding);
  });
  hub.bindings.onChange((binding, { previous }) => {
    if (generationChanged(binding, previous)) queue.add(keyOf(binding.metadata));
  });
  hub.overrides.onChange((policy, { previous, gone }) => {
    if (!gone && !generationChanged(policy, previous)) return;
    for (const binding of hub.bindings.all()) {
      const template = hub.templateOf(binding);
      if (template && [policy, previous].some((it) => it && overrideFit(it, template)))
        queue.add(keyOf(binding.metadata));
    }
  });
}

/** The binding goes once the deletion of its Works is requested, not finished. */
async function finalize(hub: Hub, binding: Binding): Promise<void> {
  await Promise.all(hub.worksOf(binding).map((work) => hub.works.delete(work)));
  await hub.bindings.update(binding, (draft) => removeFinalizer(draft, bindingMarks(draft).finalizer));
}

async function removeSurplus(hub: Hub, binding: Binding): Promise<void> {
  const occupied = occupiedClusters(binding);
  const surplus = hub.worksOf(binding).filter((work) => !occupied.has(clusterOfNamespace(work.metadata.namespace)));
  await Promise.all(surplus.map((work) => hub.works.delete(work)));
}

/** No Work is written while one that is to be purged directly exists. Its Pods may outlive it. */
function awaitsPurge(hub: Hub, binding: Binding): boolean {
  const purged = (binding.spec.gracefulEvictionTasks ?? []).filter(isPurgedDirectly).map((task) => task.fromCluster);
  return hub.worksOf(binding).some((work) => purged.includes(clusterOfNamespace(work.metadata.namespace)));
}

async function syncWorks(hub: Hub, binding: Binding): Promise<void> {
  const template = hub.templateOf(binding);
  if (!template) return;
  const { namespace, name } = binding.metadata;
  const { suspension, preserveResourcesOnDeletion = false, conflictResolution = 'Abort' } = binding.spec;
  const link: StringMap = namespace
    ? { [BINDING_NAMESPACE]: namespace, [BINDING_NAME]: name }
    : { [CLUSTER_BINDING_NAME]: name };
  const onConflict = template.metadata.annotations[CONFLICT_RESOLUTION] ?? conflictResolution.toLowerCase();

  // A held cluster is no target, so its copy gets no updates.
  const writes = targetsOf(binding).map(async (target) => {
    const copy = shareOf(template, binding, target);
    const ownAnnotations = applyOverrides(hub, copy, target.name);
    await writeWork(hub, target.name, copy, {
      ownAnnotations,
      labels: { [bindingMarks(binding).idLabel]: bindingIdOf(binding) ?? '' },
      annotations: { ...link, [CONFLICT_RESOLUTION]: onConflict },
      spec: {
        preserveResourcesOnDeletion,
        suspendDispatching: !!(
          suspension?.dispatching || suspension?.dispatchingOnClusters?.clusterNames?.includes(target.name)
        ),
      },
    });
  });
  await Promise.allSettled(writes);
  await Promise.all(writes);
}

function shareOf(template: Resource, binding: Binding, target: Target): Resource {
  const copy = structuredClone(template);
  const { kind, spec, metadata } = copy;
  if (metadata.generation) metadata.annotations[TEMPLATE_GENERATION] = String(metadata.generation);
  if (!spec || !isWorkload(binding) || kind === 'Pod') return copy;
  spec[kind === 'Job' ? 'parallelism' : 'replicas'] = target.replicas ?? 0;
  // A member refuses this for a Job that it has already: the field is immutable.
  if (typeof spec.completions === 'number' && binding.spec.replicas && isDivided(binding)) {
    const shares = apportion(spec.completions, targetsOf(binding), metadata.name);
    spec.completions = shares.find(({ name }) => name === target.name)?.replicas ?? 0;
  }
  return copy;
}
