import { z } from 'zod';
import { baselineSchema, type MoveFacts } from '../../../model/evidence/facts.js';
import { isReturnProven, judgeRelease } from '../../../model/evidence/judge.js';
import type { MemberPass } from '../../../reconcile/adapter/contract.js';
import { clear, clockOf } from '../../../reconcile/evidence/verdicts.js';
import { hasShiftedBack } from '../../../reconcile/hooks/shifts.js';
import {
  type Binding,
  includes,
  readMark,
  RETURNING,
  roleOfBinding,
  runs,
  type Share,
  shareSchema,
  type Task,
  templateOf,
} from '../api/binding.js';
import { isLiving } from '../api/cluster.js';
import { NO_SCHEDULER } from '../api/names.js';
import type { HubSnapshot } from '../api/snapshot.js';
import { resumePatch } from '../eviction/hold.js';
import { confirmLife, signOf } from '../eviction/life.js';
import { moveAlong, sightRoutes } from './return-move.js';

const RESTORER = 'unmoor-restore';

const returningSchema = z.object({
  cluster: z.string(),
  since: z.string(),
  from: z.array(shareSchema),
  to: z.array(shareSchema),
  /** The scheduler's affinity under `from`, and under `to`. */
  affinity: z.string().optional(),
  toAffinity: z.string().optional(),
  /** Its own schedulerName, and what was ready. */
  scheduler: z.string().optional(),
  ran: baselineSchema.optional(),
});
/** The mark of a binding that runs in both its places, with the scheduler kept off it, while it moves back. */
export type Returning = z.infer<typeof returningSchema>;

export function returningOf({ metadata }: Binding, cluster: string): Returning | undefined {
  const mark = readMark(returningSchema, metadata.annotations[RETURNING]);
  return mark?.cluster === cluster ? mark : undefined;
}

export function isSamePlace(a: Share[], b: Share[]): boolean {
  const isIn = (share: Share): boolean =>
    b.some(({ name, replicas = 0 }) => name === share.name && replicas === (share.replicas ?? 0));
  return a.length === b.length && a.every(isIn);
}

/** In each cluster, the larger of the two shares. */
export function bothPlaces({ from, to }: Returning): Share[] {
  const largestLast = [...from, ...to].sort((a, b) => (a.replicas ?? 0) - (b.replicas ?? 0));
  return [...new Map(largestLast.map((share) => [share.name, share])).values()];
}

/**
 * The scheduler is kept off by a name that no scheduler has. Karmada resets that name at its owner's next edit, and the
 * task then keeps the scheduler from the returning cluster. So a scale-up takes effect at once, with unmoor or without.
 */
export function surge(pass: MemberPass, binding: Binding, mark: Returning): void {
  const creationTimestamp = mark.since.replace(/\.\d+/, '');
  const task = {
    fromCluster: mark.cluster,
    producer: RESTORER,
    reason: 'Restore',
    suppressDeletion: true,
    creationTimestamp,
  } as const;
  pass.patch(binding, {
    metadata: { annotations: { [RETURNING]: JSON.stringify(mark) } },
    spec: {
      clusters: bothPlaces(mark),
      schedulerName: NO_SCHEDULER,
      gracefulEvictionTasks: [...othersTasks(binding), task],
    },
  });
}

export function isSurging(binding: Binding, mark: Returning): boolean {
  return isKeptOff(binding, mark) && isSamePlace(binding.spec.clusters, bothPlaces(mark));
}

/** A mark of format 1 names no scheduler, and goes with a suspension. */
const isKeptOff = ({ spec }: Binding, { scheduler }: Returning): boolean =>
  scheduler === undefined || spec.schedulerName === NO_SCHEDULER;

export function othersTasks({ spec }: Binding): Task[] {
  return spec.gracefulEvictionTasks.filter(({ producer }) => producer !== RESTORER);
}

/** Takes one step toward the binding's being the scheduler's again, in one of its two places. */
export function settleIn(
  pass: MemberPass,
  binding: Binding,
  mark: Returning,
  clusters: Share[],
  affinity?: string,
): void {
  // The scheduler goes by this, and would move the workload away again.
  if (affinity && affinity !== binding.status.schedulerObservingAffinityName)
    return pass.patch(binding, { status: { schedulerObservingAffinityName: affinity } });
  const tasks = othersTasks(binding);
  const spec = {
    clusters,
    gracefulEvictionTasks: tasks.length > 0 ? tasks : null,
    ...(binding.spec.schedulerName === NO_SCHEDULER && { schedulerName: mark.scheduler || null }),
    ...(mark.scheduler === undefined && resumePatch(binding).spec),
  };
  pass.patch(binding, { metadata: { annotations: { [RETURNING]: null } }, spec });
}

export function isWithin({ metadata }: Binding, { metadata: { namespace } }: Binding): boolean {
  return !namespace || metadata.namespace === namespace;
}

/** Whether a workload that may need this object has settled on a cluster that only the move back has brought it to. */
function isNeededThere(snapshot: HubSnapshot, binding: Binding, { from, to }: Returning): boolean {
  const added = to.filter(({ name }) => !includes(from, name));
  const hasArrived = (other: Binding): boolean =>
    isWithin(other, binding) &&
    runs(roleOfBinding(other)) &&
    added.some(({ name }) => includes(other.spec.clusters, name)) &&
    !returningOf(other, snapshot.name);
  return !runs(roleOfBinding(binding)) && snapshot.bindings.some(hasArrived);
}

/** Calling a move back off is a move too. If the clusters that it came from no longer run enough, it is finished instead. */
export async function turnBack(
  pass: MemberPass,
  snapshot: HubSnapshot,
  binding: Binding,
  mark: Returning,
): Promise<void> {
  const { from, to, affinity, since } = mark;
  if (isNeededThere(snapshot, binding, mark)) return settleIn(pass, binding, mark, bothPlaces(mark), affinity);
  // The scheduler has had it again, and has placed it by its owner's latest word.
  if (!isKeptOff(binding, mark) && !includes(binding.spec.clusters, mark.cluster))
    return settleIn(pass, binding, mark, binding.spec.clusters);
  // If a cluster that it came from has died, the copies that it has started since are all it has.
  if (!from.every(({ name }) => isLiving(snapshot.cluster(name)))) return settleIn(pass, binding, mark, to);

  await sightRoutes(pass, snapshot, [[binding, mark]], true);
  const forward = moveAlong(snapshot, binding, mark);
  const move = forward && (await confirmLife(pass, snapshot, forward));
  // Traffic that a hook has sent back stays there.
  if (!move || (!hasShiftedBack(pass) && (await canTurnBack(pass, snapshot, move, mark))))
    return settleIn(pass, binding, mark, from, affinity);
  if (clear(pass, templateOf(binding), judgeRelease(move, clockOf(pass, since)), [], since))
    settleIn(pass, binding, mark, to, mark.toAffinity);
}

async function canTurnBack(
  pass: MemberPass,
  snapshot: HubSnapshot,
  move: MoveFacts,
  { from }: Returning,
): Promise<boolean> {
  const [old] = move.going;
  const { life } = await signOf(pass, snapshot, old.cluster);
  return isReturnProven(move, { old: { ...old, life }, shares: from });
}

/** Calls off every move back to this cluster. Returns whether none is left. */
export async function turnAllBack(pass: MemberPass, snapshot: HubSnapshot): Promise<boolean> {
  let none = true;
  for (const binding of snapshot.bindings) {
    const mark = returningOf(binding, snapshot.name);
    if (mark) await turnBack(pass, snapshot, binding, mark);
    none &&= !mark;
  }
  return none;
}
