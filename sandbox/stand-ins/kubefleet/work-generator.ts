import { addFinalizer, isDeleting, keyOf, removeFinalizer } from '../runtime/objects.js';
import { WorkQueue } from '../runtime/work-queue.js';
import { current, observe } from './conditions.js';
import { type Hub, placementKeyOf } from './hub.js';
import type { Binding, Placement, Work } from './kinds.js';
import { PARENT_BINDING, PARENT_NAMESPACE, PARENT_PLACEMENT, SPEC_HASH, WORK_FINALIZER } from './marks.js';
import { hashOf, memberNamespace } from './names.js';
import { overridden } from './overrides.js';
import type { Selection } from './selection.js';

const bindingKeyOf = ({ metadata: { labels } }: Work): string =>
  keyOf({ namespace: labels[PARENT_NAMESPACE], name: labels[PARENT_BINDING] ?? '' });

/** Stands in for the work generator: one Work for each bound binding, and the binding's conditions from it. */
export function startWorkGenerator(hub: Hub, selection: Selection): void {
  const queue = new WorkQueue('work-generator', async (key) => {
    const binding = hub.bindings.get(key);
    if (!binding) return;
    if (isDeleting(binding)) return release(hub, binding);
    const placement = hub.placements.get(placementKeyOf(binding));
    if (!placement || !binding.spec.resourceSnapshotName || !hub.member(binding.spec.targetCluster)) return;
    // The trap: only an update run renews this, so any other change to the binding holds up its Works.
    const isExternal = placement.spec.strategy?.type === 'External';
    if (isExternal && binding.spec.state === 'Bound' && !current(binding, 'RolloutStarted')) return;
    const held = await hub.bindings.update(binding, (draft) => addFinalizer(draft, WORK_FINALIZER));
    const work = await syncWork(hub, selection, placement, held).catch(async (error: unknown) => {
      if (!hub.worksFor(held.spec.targetCluster).some((it) => bindingKeyOf(it) === key && !isDeleting(it)))
        await hub.bindings.update(held, (draft) => report(draft), 'status');
      throw error;
    });
    await hub.bindings.update(held, (draft) => report(draft, work), 'status');
  });
  const addAll = (): void => hub.bindings.all().forEach(({ metadata }) => queue.add(keyOf(metadata)));

  hub.bindings.onChange(({ metadata }) => queue.add(keyOf(metadata)));
  hub.works.onChange((work) => queue.add(bindingKeyOf(work)));
  hub.placements.onChange((placement, { previous }) => {
    if (previous && previous.metadata.generation !== placement.metadata.generation) addAll();
  });
  selection.onChange(addAll);
  hub.overrides.onChange(addAll);
}

/** The trap: a Work that is merely Terminating counts as gone. */
async function release(hub: Hub, binding: Binding): Promise<void> {
  const works = hub
    .worksFor(binding.spec.targetCluster)
    .filter((work) => bindingKeyOf(work) === keyOf(binding.metadata));
  await Promise.all(works.map((work) => hub.works.delete(work)));
  await hub.bindings.update(binding, (draft) => removeFinalizer(draft, WORK_FINALIZER));
}

async function syncWork(hub: Hub, selection: Selection, placement: Placement, binding: Binding): Promise<Work> {
  const { namespace, name } = placement.metadata;
  const identity = {
    namespace: memberNamespace(binding.spec.targetCluster),
    name: `${namespace ? `${namespace}.` : ''}${name}-work`,
  };
  const manifests = overridden(hub, await selection.manifestsOf(placement), placement, binding.spec.targetCluster);
  const spec = { workload: { manifests }, applyStrategy: placement.spec.strategy?.applyStrategy };
  const existing = hub.works.get(keyOf(identity));
  if (existing && (isDeleting(existing) || bindingKeyOf(existing) !== keyOf(binding.metadata)))
    throw new Error('an earlier Work of the same name is still there');
  if (existing?.metadata.annotations[SPEC_HASH] === hashOf(spec)) return existing;
  return hub.works.upsert(identity, (draft) => {
    draft.metadata.labels = {
      [PARENT_PLACEMENT]: name,
      [PARENT_BINDING]: binding.metadata.name,
      ...(namespace && { [PARENT_NAMESPACE]: namespace }),
    };
    draft.metadata.annotations[SPEC_HASH] = hashOf(spec);
    draft.spec = spec;
  });
}

function report(binding: Binding, work?: Work): void {
  const status = (binding.status ??= {});
  const note = (type: string, holds: boolean, reason: string): void => observe(status, binding, type, holds, reason);
  const drop = (...types: string[]): void =>
    void (status.conditions = status.conditions?.filter(({ type }) => !types.includes(type)));

  note('RolloutStarted', true, 'RolloutStarted');
  note('Overridden', true, 'NoOverrideSpecified');
  note('WorkSynchronized', !!work, work ? 'AllWorkSynced' : 'SyncWorkFailed');
  if (!work) return drop('Applied', 'Available', 'DiffReported');
  if (work.spec.applyStrategy?.type === 'ReportDiff') {
    const reported = current(work, 'DiffReported')?.status === 'True';
    note('DiffReported', reported, reported ? 'AllWorkHaveDiffReported' : 'NotAllWorkHaveDiffReported');
    return drop('Applied', 'Available');
  }
  drop('DiffReported');
  const applied = current(work, 'Applied')?.status === 'True';
  note('Applied', applied, applied ? 'AllWorkHaveBeenApplied' : 'NotAllWorkHaveBeenApplied');
  if (!applied) return drop('Available');
  const available = current(work, 'Available');
  if (available?.status !== 'True') return note('Available', false, 'NotAllWorkAreAvailable');
  const tracked = available.reason === 'AllManifestsAvailable';
  note('Available', true, tracked ? 'AllWorkAreAvailable' : 'NotAllWorkAreAvailabilityTrackable');
}
