import { isDeleting, keyOf } from '../runtime/objects.js';
import { WorkQueue } from '../runtime/work-queue.js';
import { conditionIn, current, isAvailable, observe } from './conditions.js';
import type { Hub } from './hub.js';
import type { UpdateRun } from './kinds.js';
import { isTargeted, policySnapshotName, wantedCount } from './policy.js';

/** Stands in for the update run controller, with all clusters in one stage. */
export function startUpdateRuns(hub: Hub): void {
  const queue = new WorkQueue('update-run', async (key) => {
    const run = hub.updateRuns.get(key);
    if (run && !conditionIn(run.status, 'Succeeded')) await advance(hub, run);
  });
  const addAll = (): void => hub.updateRuns.all().forEach(({ metadata }) => queue.add(keyOf(metadata)));
  for (const store of [hub.updateRuns, hub.placements, hub.bindings]) store.onChange(addAll);
}

async function advance(hub: Hub, run: UpdateRun): Promise<unknown> {
  const key = keyOf({ namespace: run.metadata.namespace, name: run.spec.placementName });
  const [placement, bindings] = [hub.placements.get(key), hub.bindingsOf(key).filter((it) => !isDeleting(it))];
  if (!placement || bindings.length === 0) return;
  const note = (type: string, holds: boolean, reason: string, fields?: UpdateRun['status']): Promise<UpdateRun> =>
    hub.updateRuns.update(
      run,
      (draft) => observe((draft.status = { ...draft.status, ...fields }), draft, type, holds, reason),
      'status',
    );

  const [policy, count] = [policySnapshotName(placement), wantedCount(placement, bindings)];
  if (!conditionIn(run.status, 'Initialized'))
    return note('Initialized', true, 'UpdateRunInitializedSuccessfully', {
      policySnapshotIndexUsed: policy,
      policyObservedClusterCount: count,
    });
  // The trap: any change to the count or the policy ends it.
  if (run.status?.policySnapshotIndexUsed !== policy || run.status.policyObservedClusterCount !== count)
    return note('Succeeded', false, 'UpdateRunFailed');
  if (run.spec.state !== 'Run') return;

  const targeted = bindings.filter(isTargeted);
  for (const binding of targeted.filter((it) => !current(it, 'RolloutStarted'))) {
    const bound = await hub.bindings.update(binding, ({ spec }) => {
      spec.state = 'Bound';
      spec.resourceSnapshotName = `${placement.metadata.name}-0-snapshot`;
    });
    await hub.bindings.update(
      bound,
      (draft) => observe((draft.status ??= {}), draft, 'RolloutStarted', true, 'RolloutStarted'),
      'status',
    );
  }
  if (targeted.length < count || !targeted.every(isAvailable)) return;
  for (const binding of bindings.filter((it) => !isTargeted(it)))
    await hub.bindings.in(binding.metadata.namespace).delete(binding);
  return note('Succeeded', true, 'UpdateRunSucceeded');
}
