import { z } from 'zod';
import { type Baseline, baselineSchema } from '../../../model/evidence/facts.js';
import type { Intent } from '../../../model/report.js';
import {
  BEFORE_STOP,
  type Binding,
  includes,
  readMark,
  roleOfBinding,
  runs,
  type Share,
  shareSchema,
  type Task,
} from '../api/binding.js';

type Patch = NonNullable<Intent['patch']>;

const PRODUCER = 'unmoor';
/** On a binding whose scheduling unmoor has suspended until its copy in the cluster named has stopped. */
const STOPPING = 'unmoor.io/stopping';
const LONGEST_MESSAGE = 1024;

const undoSchema = z.object({
  teardown: z.string().optional(),
  /** On how many clusters it was scheduled. Unset for a dependency, which is only held. */
  copies: z.number().optional(),
  /** Where it was scheduled, if that fits, and under which of its affinities. */
  shares: z.array(shareSchema).optional(),
  affinity: z.string().optional(),
  /** unmoor suspended its scheduling. */
  frozen: z.boolean().optional(),
  /** The copy was stopped first, and its replacement has yet to be seen ready. */
  stopped: z.boolean().optional(),
  /** What was ready, and what its owner had asked for. */
  ran: baselineSchema.optional(),
  replicas: z.number().optional(),
  wish: z.string().optional(),
  /** How often the scheduler has been asked again. */
  retries: z.number().optional(),
});

/** An eviction task of unmoor's. It keeps the old copy with no time-out, and keeps the scheduler away from the cluster. */
export interface Hold extends z.infer<typeof undoSchema> {
  task: Task;
  since: string;
}

export function holdOn({ spec }: Binding, cluster: string): Hold | undefined {
  const task = spec.gracefulEvictionTasks.find((it) => it.fromCluster === cluster && it.producer === PRODUCER);
  if (!task) return undefined;
  const undo = readMark(undoSchema, task.message) ?? { copies: task.replicas === undefined ? undefined : 1 };
  return { task, since: task.creationTimestamp ?? new Date(0).toISOString(), ...undo };
}

export interface Eviction {
  freeze?: boolean;
  /** What is ready now, as seen from each of the clusters. */
  baselineOf?: (cluster: string) => Baseline;
  /** Set if the replicas are not left to the scheduler to divide. */
  division?: Share[];
  /** The other clusters whose copies must outlast whatever the scheduler decides. */
  retain?: Share[];
}

/** Holds the copies on these clusters and takes them out of the schedule, in one write. */
export function evictionPatch(binding: Binding, from: string[], teardown: string, eviction: Eviction = {}): Patch {
  const { freeze, baselineOf, division, retain = [] } = eviction;
  const { clusters, suspension, gracefulEvictionTasks } = binding.spec;
  const earlier = from.map((cluster) => holdOn(binding, cluster));
  const frozen = earlier[0]?.frozen ?? (freeze && !suspension?.scheduling ? true : undefined);
  const affinity = earlier[0]?.affinity ?? binding.status.schedulerObservingAffinityName;
  const tasks = from.map((cluster): Task => {
    const stopped = stoppingFrom(binding) === cluster || undefined;
    // A failover may have taken a stopped copy out of the schedule already.
    const copies = includes(clusters, cluster) ? clusters.length : stopped && clusters.length + 1;
    const asked = copies && { ran: baselineOf?.(cluster), replicas: binding.spec.replicas, wish: binding.wish };
    // What workloads need may be needed at its new place too, so a rollback does not take it from there.
    const shares = copies && runs(roleOfBinding(binding)) ? clusters : undefined;
    return {
      fromCluster: cluster,
      replicas: clusters.find(({ name }) => name === cluster)?.replicas,
      producer: PRODUCER,
      reason: 'ClusterRemoval',
      message: messageOf({ teardown, copies: copies || undefined, frozen, affinity, stopped, ...asked, shares }),
      suppressDeletion: true,
      // Otherwise Karmada rewrites the list to fill it in.
      creationTimestamp: new Date().toISOString().replace(/\.\d+/, ''),
    };
  });
  const staying = clusters.filter(({ name }) => !from.includes(name));
  return {
    spec: {
      ...(staying.length < clusters.length && { clusters: division ?? staying }),
      ...retaining(
        binding,
        [...binding.retained, ...retain].filter(({ name }) => !from.includes(name)),
      ),
      gracefulEvictionTasks: [
        ...gracefulEvictionTasks.filter((task) => !earlier.some((hold) => hold?.task === task)),
        ...tasks,
      ],
      ...(frozen && { suspension: { scheduling: true } }),
    },
  };
}

/** Karmada keeps a Work, with these replicas, for each cluster of `requiredBy` that is not in the schedule. */
export function retaining({ metadata: { namespace, name }, spec, retained }: Binding, shares: Share[]): object {
  if (shares.length + retained.length === 0) return {};
  const clusters = [...new Map(shares.map((share) => [share.name, share])).values()];
  const requiredBy = [...spec.requiredBy, ...(clusters.length > 0 ? [{ namespace, name, clusters }] : [])];
  return { requiredBy: requiredBy.length > 0 ? requiredBy : null };
}

/** Karmada then deletes the Work, unless the cluster is a target again. */
export function releasePatch(binding: Binding, cluster: string): Patch {
  const tasks = otherTasks(binding, cluster);
  // Another teardown's move may rest on the retained copies too.
  const isLast = !tasks.some((task) => task.producer === PRODUCER);
  return { spec: { gracefulEvictionTasks: tasks.length > 0 ? tasks : null, ...(isLast && retaining(binding, [])) } };
}

export function restorePatch(binding: Binding, cluster: string, clusters: Share[]): Patch {
  const thaw = holdOn(binding, cluster)?.frozen && { suspension: { scheduling: null } };
  return { spec: { ...releasePatch(binding, cluster).spec, clusters, ...thaw } };
}

export function stoppingFrom({ metadata }: Binding): string | undefined {
  return metadata.labels[STOPPING];
}

export function suspendPatch(cluster: string, baseline: Baseline): Patch {
  return {
    metadata: { labels: { [STOPPING]: cluster }, annotations: { [BEFORE_STOP]: JSON.stringify(baseline) } },
    spec: { suspension: { scheduling: true } },
  };
}

export function resumePatch({ spec }: Binding): Patch {
  const { dispatching, dispatchingOnClusters } = spec.suspension ?? {};
  const suspension = (dispatching ?? dispatchingOnClusters) ? { scheduling: null } : null;
  return { metadata: { labels: { [STOPPING]: null }, annotations: { [BEFORE_STOP]: null } }, spec: { suspension } };
}

/** Makes an ordinary hold of a stopped copy's, for one that has to outlast the cluster. */
export function replacedPatch(binding: Binding, cluster: string): Patch {
  return { spec: { ...amendHold(binding, cluster, { stopped: undefined }), ...retaining(binding, []) } };
}

/** Any change of a binding's spec has the scheduler look at it again. */
export function retryPatch(binding: Binding, cluster: string, clusters?: Share[]): Patch {
  const retries = (holdOn(binding, cluster)?.retries ?? 0) + 1;
  return { spec: { ...amendHold(binding, cluster, { retries }), ...(clusters && { clusters }) } };
}

function amendHold(binding: Binding, cluster: string, change: Partial<Hold>): object {
  const hold = holdOn(binding, cluster);
  const undo = { ...undoSchema.parse(hold ?? {}), ...change };
  const message = messageOf(undo);
  const tasks = binding.spec.gracefulEvictionTasks.map((task) => (task === hold?.task ? { ...task, message } : task));
  return { gracefulEvictionTasks: tasks };
}

function messageOf(undo: z.infer<typeof undoSchema>): string {
  const full = JSON.stringify(undo);
  return full.length <= LONGEST_MESSAGE ? full : JSON.stringify({ ...undo, shares: undefined });
}

function otherTasks(binding: Binding, cluster: string): Task[] {
  const own = holdOn(binding, cluster)?.task;
  return binding.spec.gracefulEvictionTasks.filter((task) => task !== own);
}
