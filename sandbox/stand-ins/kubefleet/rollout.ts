import { isDeleting, keyOf } from '../runtime/objects.js';
import { WorkQueue } from '../runtime/work-queue.js';
import { current, hasFailed, hasReportedDiff, isAvailable } from './conditions.js';
import { type Hub, placementKeyOf } from './hub.js';
import type { Binding } from './kinds.js';
import { isTargeted, scaled, wantedCount } from './policy.js';

const RECHECK_MS = 1000;

/** Stands in for the rollout controller: binds scheduled bindings and deletes dropped ones, within the strategy. */
export function startRollout(hub: Hub): void {
  const queue: WorkQueue = new WorkQueue('rollout', async (key) => {
    const placement = hub.placements.get(key);
    if (!placement || isDeleting(placement) || placement.spec.strategy?.type === 'External') return;
    const rollingUpdate = placement.spec.strategy?.rollingUpdate ?? {};
    const { maxUnavailable = '25%', maxSurge = '25%', unavailablePeriodSeconds = 60 } = rollingUpdate;
    const bindings = hub.bindingsOf(key);
    const wanted = wantedCount(placement, bindings);
    const running = bindings.filter(({ spec }) => spec.state !== 'Scheduled');

    const ready = running.filter((binding) => !isDeleting(binding) && isReady(binding, unavailablePeriodSeconds));
    const removable = ready.length - (wanted - scaled(maxUnavailable, wanted));
    const dropped = running.filter((binding) => !isTargeted(binding) && !isDeleting(binding));
    for (const binding of dropped.slice(0, Math.max(removable, 0)))
      await hub.bindings.in(binding.metadata.namespace).delete(binding);

    const addable = wanted + scaled(maxSurge, wanted) - running.filter((binding) => !hasFailed(binding)).length;
    const waiting = bindings.filter((binding) => binding.spec.state === 'Scheduled' && !isDeleting(binding));
    for (const binding of waiting.slice(0, Math.max(addable, 0))) {
      await hub.bindings.update(binding, ({ spec }) => {
        spec.state = 'Bound';
        spec.resourceSnapshotName = `${placement.metadata.name}-0-snapshot`;
      });
    }
    if (dropped.length > 0) queue.addAfter(key, RECHECK_MS);
  });
  hub.placements.onChange(({ metadata }) => queue.add(keyOf(metadata)));
  hub.bindings.onChange((binding) => queue.add(placementKeyOf(binding)));
}

function isReady(binding: Binding, unavailablePeriodSeconds: number): boolean {
  const { reason, lastTransitionTime } = current(binding, 'Available') ?? {};
  const waited = Date.now() - Date.parse(lastTransitionTime ?? '') >= unavailablePeriodSeconds * 1000;
  if (hasReportedDiff(binding)) return true;
  return isAvailable(binding) && (reason !== 'NotAllWorkAreAvailabilityTrackable' || waited);
}
