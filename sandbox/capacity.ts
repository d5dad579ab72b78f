import type { KubeClient } from '../kube/client.js';
import { POD } from '../kube/objects.js';
import type { Pod } from './stand-ins/kubelet.js';
import { isDeleting, isTrue } from './stand-ins/runtime/objects.js';
import { Store } from './stand-ins/runtime/store.js';
import { until } from './until.js';

export interface Shortfall {
  workload: string;
  desired: number;
  /** The fewest replicas that were ready at one time. */
  lowest: number;
}

export interface CapacityWatch {
  /** Ready replicas now, summed over the members. */
  ready(workload: string): number;
  /** The workloads that have been short so far, by name. */
  shortfalls(): Shortfall[];
  /** Catches up with the members, ends the watch, and returns the shortfalls. */
  stop(): Promise<Shortfall[]>;
}

/**
 * Waits until every workload has its desired ready replicas, summed over the members, and from then on records each
 * one that falls short, however briefly. It judges by the Pods alone, not by what a hub reports.
 */
export async function watchCapacity(
  members: KubeClient[],
  namespace: string,
  desiredByWorkload: Record<string, number>,
  { shareEtcd = true } = {},
): Promise<CapacityWatch> {
  const stores = members.map((api) => new Store<Pod>(api, POD, namespace));
  const readyCounts = new Map<string, number>();
  const changes: { workload: string; by: number; revision: number }[] = [];
  let latest = 0;
  const desired = Object.entries(desiredByWorkload).sort(([a], [b]) => a.localeCompare(b));
  const ready = (workload: string): number => readyCounts.get(workload) ?? 0;
  const close = (): void => stores.forEach((store) => store.stop());

  for (const store of stores) {
    store.onChange((pod, { previous, gone }) => {
      const workload = workloadOf(pod);
      const by = Number(!gone && isServing(pod)) - Number(!!previous && isServing(previous));
      readyCounts.set(workload, ready(workload) + by);
      const revision = Number(pod.metadata.resourceVersion);
      latest = Math.max(latest, revision);
      // A Pod that a new list lacks has no revision for its going.
      if (by !== 0) changes.push({ workload, by, revision: pod === previous || !shareEtcd ? latest : revision });
    });
  }
  try {
    await until('every workload to be ready', () =>
      desired.every(([workload, replicas]) => ready(workload) >= replicas),
    );
  } catch (error) {
    close();
    throw error;
  }
  const atStart = new Map(readyCounts);
  changes.length = 0;

  function shortfalls(): Shortfall[] {
    const [counts, lowest] = [new Map(atStart), new Map(atStart)];
    // The members' watches do not arrive in step. Where they share one etcd, its revisions give the true order.
    for (const { workload, by } of changes.toSorted((a, b) => a.revision - b.revision)) {
      const count = (counts.get(workload) ?? 0) + by;
      counts.set(workload, count);
      lowest.set(workload, Math.min(lowest.get(workload) ?? 0, count));
    }
    return desired
      .map(([workload, replicas]) => ({ workload, desired: replicas, lowest: lowest.get(workload) ?? 0 }))
      .filter((it) => it.lowest < it.desired);
  }
  return {
    ready,
    shortfalls,
    async stop() {
      await Promise.all(
        stores.map((store) => until('the watch on Pods to catch up', () => isCurrent(store, namespace))),
      ).finally(close);
      return shortfalls();
    },
  };
}

const isServing = (pod: Pod): boolean => isTrue(pod, 'Ready') && !isDeleting(pod);

/** The Pod's owner, or that owner's Deployment. */
function workloadOf({ metadata: { name, labels, ownerReferences } }: Pod): string {
  const owner = ownerReferences[0]?.name ?? name;
  const hash = labels['pod-template-hash'];
  return hash ? owner.replace(`-${hash}`, '') : owner;
}

async function isCurrent(store: Store<Pod>, namespace: string): Promise<boolean> {
  const versions = (pods: Pod[]): string =>
    pods
      .map(({ metadata }) => metadata.resourceVersion)
      .sort()
      .join();
  return versions(await store.api.list(POD, { namespace, metadataOnly: true })) === versions(store.all());
}
