import { isDeepStrictEqual } from 'node:util';
import { generationChanged, isDeleting, isTrue, keyOf, now, setCondition } from '../runtime/objects.js';
import { WorkQueue } from '../runtime/work-queue.js';
import type { Hub } from './hub.js';
import type { Binding, Cluster } from './kinds.js';
import { APPLIED_PLACEMENT, CLUSTER_POLICY_ID, POLICY_ID } from './marks.js';
import { isDivided, matchesAffinity, place, totalReplicas } from './placement.js';

/** Stands in for karmada-scheduler. */
export function startScheduler(hub: Hub): void {
  const queue = new WorkQueue('scheduler', async (key) => {
    const binding = hub.bindings.get(key);
    if (binding && isSchedulable(binding)) await schedule(hub, binding);
  });

  hub.bindings.onChange((binding, { previous }) => {
    const noticed = generationChanged(binding, previous) || (previous && !hasPolicy(previous));
    if (noticed && hasPolicy(binding)) queue.add(keyOf(binding.metadata));
  });

  // Upstream does not ask for a policy label here: a change of cluster reschedules even a binding without one.
  hub.clusters.onChange((cluster, { previous, gone }) => {
    if (!previous || gone || !mattersToPlacement(cluster, previous)) return;
    for (const { metadata, spec } of hub.bindings.all()) {
      const concerned = [cluster, previous].some((it) => matchesAffinity(it, spec.placement?.clusterAffinity));
      if (concerned) queue.add(keyOf(metadata));
    }
  });
}

const hasPolicy = ({ metadata: { labels } }: Binding): boolean => POLICY_ID in labels || CLUSTER_POLICY_ID in labels;

function isSchedulable(binding: Binding): boolean {
  const { placement, suspension, schedulerName = 'default-scheduler' } = binding.spec;
  return !!placement && !suspension?.scheduling && schedulerName === 'default-scheduler' && !isDeleting(binding);
}

function mattersToPlacement(cluster: Cluster, previous: Cluster): boolean {
  const firstReport = !previous.status?.apiEnablements && !!cluster.status?.apiEnablements;
  return (
    firstReport ||
    generationChanged(cluster, previous) ||
    !isDeepStrictEqual(cluster.metadata.labels, previous.metadata.labels)
  );
}

/** Only a Divided workload is ever left alone. The status plays no part, so a finished Job moves like any other. */
function isSettled(hub: Hub, binding: Binding): boolean {
  const { placement, replicas, clusters = [] } = binding.spec;
  const leaving = hub.clusters
    .all()
    .filter(isDeleting)
    .map(({ metadata }) => metadata.name);
  return (
    binding.metadata.annotations[APPLIED_PLACEMENT] === JSON.stringify(placement) &&
    isTrue(binding, 'Scheduled') &&
    isDivided(binding) &&
    totalReplicas(clusters) === replicas &&
    !clusters.some(({ name }) => leaving.includes(name))
  );
}

async function schedule(hub: Hub, binding: Binding): Promise<void> {
  const observe = (draft: Binding): void => {
    draft.status = { ...draft.status, schedulerObservedGeneration: draft.metadata.generation };
  };
  if (isSettled(hub, binding)) return void (await hub.bindings.update(binding, observe, 'status'));

  const decision = place(binding, hub.clusters.all());
  const placed = await hub.bindings.update(binding, (draft) => {
    if ('failure' in decision && decision.failure !== 'NoClusterFit') return;
    draft.metadata.annotations[APPLIED_PLACEMENT] = JSON.stringify(draft.spec.placement);
    draft.spec.clusters = 'targets' in decision ? decision.targets : undefined;
  });
  const report = (draft: Binding): void => {
    // A failure leaves the observed generation behind.
    if ('failure' in decision) return setCondition(draft, 'Scheduled', false, decision.failure, decision.message);
    setCondition(draft, 'Scheduled', true, 'Success', 'Binding has been scheduled successfully.');
    draft.status = { ...draft.status, lastScheduledTime: now(), schedulerObservingAffinityName: decision.affinityName };
    observe(draft);
  };
  await hub.bindings.update(placed, report, 'status');
  if ('failure' in decision && decision.failure === 'SchedulerError') throw new Error(decision.message);
}
