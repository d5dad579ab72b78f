import { randomBytes } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import { addFinalizer, generationChanged, isDeleting, keyOf, removeFinalizer } from '../runtime/objects.js';
import { WorkQueue } from '../runtime/work-queue.js';
import { type Hub, placementKeyOf } from './hub.js';
import type { Binding, BindingState, MemberCluster, Placement } from './kinds.js';
import { PARENT_PLACEMENT, PLACEMENT_FINALIZERS, PREVIOUS_STATE, SCHEDULER_BINDING_FINALIZER } from './marks.js';
import { fits, isEligible, isTargeted, policySnapshotName, typeOf } from './policy.js';

/** Stands in for the scheduler, for cluster-scoped and namespaced placements alike. */
export function startScheduler(hub: Hub): void {
  const queue = new WorkQueue('scheduler', async (key) => {
    const placement = hub.placements.get(key);
    const isLive = placement && !isDeleting(placement);
    for (const binding of hub.bindingsOf(key)) {
      if (!isLive) await hub.bindings.in(binding.metadata.namespace).delete(binding);
      if (isDeleting(binding))
        await hub.bindings.update(binding, (draft) => removeFinalizer(draft, SCHEDULER_BINDING_FINALIZER));
    }
    if (!placement || (!isLive && hub.bindingsOf(key).some((binding) => !isDeleting(binding)))) return;
    const held = await hub.placements.update(placement, (draft) => {
      // Upstream writes the whole object to add its finalizer, which fills this in and so raises the generation.
      draft.spec.strategy ??= { type: 'RollingUpdate' };
      for (const finalizer of PLACEMENT_FINALIZERS) (isLive ? addFinalizer : removeFinalizer)(draft, finalizer);
    });
    if (isLive) await schedule(hub, held);
  });

  hub.placements.onChange((placement, { previous }) => {
    if (generationChanged(placement, previous)) queue.add(keyOf(placement.metadata));
  });
  hub.bindings.onChange((binding, { gone }) => {
    if (gone || isDeleting(binding)) queue.add(placementKeyOf(binding));
  });
  hub.members.onChange((member, { previous, gone }) => {
    // The start of a leave goes unnoticed, and so does a new taint.
    if (!gone && (!isEligible(member) || (previous && !mayFitMore(member, previous)))) return;
    for (const placement of hub.placements.all()) queue.add(keyOf(placement.metadata));
  });
}

function mayFitMore(member: MemberCluster, previous: MemberCluster): boolean {
  const lostTaint = previous.spec.taints?.some((old) => !member.spec.taints?.some((it) => isDeepStrictEqual(it, old)));
  return lostTaint || !isEligible(previous) || !isDeepStrictEqual(member.metadata.labels, previous.metadata.labels);
}

async function schedule(hub: Hub, placement: Placement): Promise<void> {
  const { numberOfClusters = 0, clusterNames = [] } = placement.spec.policy ?? {};
  if (typeOf(placement) === 'PickFixed' && clusterNames.length === 0) return;
  const bindings = hub.bindingsOf(keyOf(placement.metadata)).filter((binding) => !isDeleting(binding));
  const bindingFor = (name: string): Binding | undefined => bindings.find(({ spec }) => spec.targetCluster === name);
  const isCurrent = (binding: Binding): boolean => {
    const member = hub.member(binding.spec.targetCluster);
    const samePolicy = binding.spec.schedulingPolicySnapshotName === policySnapshotName(placement);
    return isTargeted(binding) && samePolicy && !!member && !isDeleting(member);
  };

  const scoreOf = ({ clusterDecision }: Binding['spec']): number => clusterDecision.clusterScore?.priorityScore ?? 0;
  // In the order in which a lower count drops them: blind to taints and readiness.
  const standing = bindings
    .filter(isCurrent)
    .sort(
      ({ spec: a }, { spec: b }) =>
        Number(a.state === 'Bound') - Number(b.state === 'Bound') ||
        scoreOf(a) - scoreOf(b) ||
        a.targetCluster.localeCompare(b.targetCluster),
    )
    .map(({ spec }) => spec.targetCluster);
  const hasCopy = (name: string): number => Number(bindings.some((it) => it === bindingFor(name) && isTargeted(it)));
  const candidates = hub.members
    .all()
    .filter((member) => fits(member, placement) && !standing.includes(member.metadata.name))
    .map(({ metadata }) => metadata.name)
    .sort((a, b) => hasCopy(b) - hasCopy(a) || b.localeCompare(a));

  const room = typeOf(placement) === 'PickN' ? numberOfClusters - standing.length : Infinity;
  const picked = candidates.slice(0, Math.max(room, 0));
  const kept = [...standing.slice(Math.max(-room, 0)), ...picked];
  for (const name of picked) await bind(hub, placement, name, bindingFor(name));
  for (const binding of bindings.filter((it) => isTargeted(it) && !kept.includes(it.spec.targetCluster))) {
    await hub.bindings.update(binding, (draft) => {
      draft.metadata.annotations[PREVIOUS_STATE] = draft.spec.state;
      draft.spec.state = 'Unscheduled';
    });
  }
}

async function bind(hub: Hub, placement: Placement, member: string, existing?: Binding): Promise<void> {
  const schedulingPolicySnapshotName = policySnapshotName(placement);
  if (existing) {
    await hub.bindings.update(existing, ({ metadata, spec }) => {
      if (spec.state === 'Unscheduled')
        spec.state = (metadata.annotations[PREVIOUS_STATE] ?? 'Scheduled') as BindingState;
      delete metadata.annotations[PREVIOUS_STATE];
      spec.schedulingPolicySnapshotName = schedulingPolicySnapshotName;
    });
    return;
  }
  const { namespace, name } = placement.metadata;
  const identity = { namespace, name: `${name}-${member}-${randomBytes(4).toString('hex')}` };
  await hub.bindings.in(namespace).upsert(identity, (draft) => {
    draft.metadata.labels[PARENT_PLACEMENT] = name;
    addFinalizer(draft, SCHEDULER_BINDING_FINALIZER);
    draft.spec = {
      state: 'Scheduled',
      targetCluster: member,
      resourceSnapshotName: '',
      schedulingPolicySnapshotName,
      clusterDecision: { clusterName: member, selected: true, reason: 'picked by the scheduling policy' },
    };
  });
}
