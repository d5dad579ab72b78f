import { groupOf } from '../../../model/reference.js';
import { isDeleting, keyOf } from '../runtime/objects.js';
import { WorkQueue } from '../runtime/work-queue.js';
import { current, observe } from './conditions.js';
import { type Hub, placementKeyOf } from './hub.js';
import type { Binding, Placement } from './kinds.js';
import { isTargeted, policySnapshotName, wantedCount } from './policy.js';
import type { Selection } from './selection.js';

const REASONS = {
  Applied: ['ApplySucceeded', 'ApplyFailed'],
  Available: ['ResourceAvailable', 'ResourceNotAvailableYet'],
} as const;

/** Stands in for the placement controller's report: what is selected, where it is scheduled, and how it fares. */
export function startPlacementStatus(hub: Hub, selection: Selection): void {
  const reconcile = async (key: string): Promise<void> => {
    const placement = hub.placements.get(key);
    if (!placement || isDeleting(placement)) return;
    const selectedResources = (await selection.manifestsOf(placement)).map((it) => ({
      group: groupOf(it) || undefined,
      version: it.apiVersion.split('/').pop(),
      kind: it.kind,
      namespace: it.metadata.namespace,
      name: it.metadata.name,
    }));
    const bindings = hub
      .bindingsOf(key)
      .filter((it) => isTargeted(it) && it.spec.schedulingPolicySnapshotName === policySnapshotName(placement));
    await hub.placements.update(placement, (draft) => report(draft, bindings, selectedResources), 'status');
  };
  const queue = new WorkQueue('placement-status', reconcile, { delayMs: 500 });
  hub.placements.onChange(({ metadata }) => queue.add(keyOf(metadata)));
  hub.bindings.onChange((binding) => queue.add(placementKeyOf(binding)));
  selection.onChange(() => hub.placements.all().forEach(({ metadata }) => queue.add(keyOf(metadata))));
}

function report(placement: Placement, bindings: Binding[], selectedResources: object[]): void {
  const status = (placement.status ??= {});
  status.selectedResources = selectedResources;
  status.placementStatuses = bindings.map(({ spec, status }) => ({
    clusterName: spec.targetCluster,
    conditions: status?.conditions,
  }));
  const fulfilled = bindings.length >= wantedCount(placement, bindings);
  const reason = fulfilled ? 'SchedulingPolicyFulfilled' : 'SchedulingPolicyUnfulfilled';
  const message = `${fulfilled ? 'found' : 'could not find'} all clusters needed, found ${bindings.length} cluster(s)`;
  observe(status, placement, `${placement.kind}Scheduled`, fulfilled, reason, message);
  for (const [type, [success, failure]] of Object.entries(REASONS)) {
    const holds = bindings.length > 0 && bindings.every((binding) => current(binding, type)?.status === 'True');
    observe(status, placement, `${placement.kind}${type}`, holds, holds ? success : failure);
  }
}
