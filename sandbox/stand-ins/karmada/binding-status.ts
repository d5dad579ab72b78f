import { findCondition, generationChanged, isDeleting, isTrue, keyOf, setCondition } from '../runtime/objects.js';
import { WorkQueue } from '../runtime/work-queue.js';
import { occupiedClusters } from './bindings.js';
import type { Hub } from './hub.js';
import type { Binding, ClusterReport, Work } from './kinds.js';
import { BINDING_NAME, BINDING_NAMESPACE, CLUSTER_BINDING_NAME } from './marks.js';
import { clusterOfNamespace } from './names.js';

/** Stands in for the binding status controllers: one entry per Work, held ones included. */
export function startBindingStatus(hub: Hub): void {
  const reconcile = async (key: string): Promise<void> => {
    const binding = hub.bindings.get(key);
    if (!binding || isDeleting(binding)) return;
    const reports = hub
      .worksOf(binding)
      .filter((work) => !isDeleting(work))
      .map(reportOf);
    reports.sort((a, b) => a.clusterName.localeCompare(b.clusterName));
    await hub.bindings.update(binding, (draft) => aggregate(draft, reports), 'status');
  };
  const queue = new WorkQueue('binding-status', reconcile, { delayMs: 200 });
  hub.bindings.onChange((binding, { previous }) => {
    if (previous && generationChanged(binding, previous)) queue.add(keyOf(binding.metadata));
  });
  hub.works.onChange(({ metadata: { annotations } }) => {
    const name = annotations[BINDING_NAME] ?? annotations[CLUSTER_BINDING_NAME];
    if (name) queue.add(keyOf({ namespace: annotations[BINDING_NAMESPACE], name }));
  });
}

function reportOf(work: Work): ClusterReport {
  const clusterName = clusterOfNamespace(work.metadata.namespace);
  if (!isTrue(work, 'Applied'))
    return { clusterName, appliedMessage: findCondition(work, 'Applied')?.message, health: 'Unknown' };
  const { health = 'Unknown', status } = work.status?.manifestStatuses?.[0] ?? {};
  return { clusterName, applied: true, health, status };
}

function aggregate(binding: Binding, reports: ClusterReport[]): void {
  binding.status = { ...binding.status, aggregatedStatus: reports.length > 0 ? reports : undefined };
  const expected = occupiedClusters(binding);
  const complete = reports.length > 0 && reports.length === expected.size;
  if (complete && reports.every(({ clusterName, applied }) => applied && expected.has(clusterName))) {
    setCondition(binding, 'FullyApplied', true, 'FullyAppliedSuccess', 'All works have been successfully applied');
  } else {
    setCondition(
      binding,
      'FullyApplied',
      false,
      'FullyAppliedFailed',
      'Failed to apply all works, see status.aggregatedStatus for details',
    );
  }
}
