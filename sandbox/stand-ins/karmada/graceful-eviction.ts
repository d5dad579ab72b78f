import { isDeleting, keyOf, now } from '../runtime/objects.js';
import { WorkQueue } from '../runtime/work-queue.js';
import type { Hub } from './hub.js';
import type { Binding, EvictionTask } from './kinds.js';

const DEFAULT_GRACE_SECONDS = 600;

/** Stands in for the graceful eviction controllers: drops the eviction tasks that are due. */
export function startGracefulEviction(hub: Hub): void {
  const queue: WorkQueue = new WorkQueue('eviction', async (key) => {
    const binding = hub.bindings.get(key);
    if (!binding?.spec.gracefulEvictionTasks?.length || isDeleting(binding)) return;
    const kept = binding.spec.gracefulEvictionTasks.flatMap((task) => {
      if (!task.creationTimestamp) return [{ ...task, creationTimestamp: now() }];
      return isDue(task, binding) ? [] : [task];
    });
    await hub.bindings.update(
      binding,
      (draft) => (draft.spec.gracefulEvictionTasks = kept.length > 0 ? kept : undefined),
    );
    const timed = kept.filter((task) => task.suppressDeletion === undefined);
    if (timed.length > 0) queue.addAfter(key, Math.min(...timed.map(deadlineOf)) - Date.now());
  });
  hub.bindings.onChange((binding) => queue.add(keyOf(binding.metadata)));
}

function deadlineOf({ creationTimestamp = '', gracePeriodSeconds = DEFAULT_GRACE_SECONDS }: EvictionTask): number {
  return Date.parse(creationTimestamp) + gracePeriodSeconds * 1000;
}

/** Trusts the health last reported, which may predate the scale-up, and which no target at all also satisfies. */
function isDue(task: EvictionTask, { metadata, spec, status }: Binding): boolean {
  if (task.suppressDeletion !== undefined) return !task.suppressDeletion;
  if (Date.now() >= deadlineOf(task)) return true;
  const healthy = (name: string): boolean =>
    !!status?.aggregatedStatus?.some((it) => it.clusterName === name && it.health === 'Healthy');
  return (
    status?.schedulerObservedGeneration === metadata.generation &&
    (spec.clusters ?? []).every(({ name }) => healthy(name))
  );
}
