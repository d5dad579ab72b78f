// Undoing an eviction is a move too: it takes away the replacements that have started since.
import { isAccessError } from '../../../kube/errors.js';
import type { Cause, Life } from '../../../model/evidence/facts.js';
import { isReturnProven } from '../../../model/evidence/judge.js';
import type { MemberPass } from '../../../reconcile/adapter/contract.js';
import { accepts } from '../../../reconcile/evidence/verdicts.js';
import { includes, isDivided, type Share } from '../api/binding.js';
import { admits, isWeighted, staticWeightsOf } from '../api/placement.js';
import type { Copy, HubSnapshot } from '../api/snapshot.js';
import { Budgets } from '../eviction/budgets.js';
import { hasLostEntrance } from '../eviction/entrances.js';
import { type Hold, restorePatch } from '../eviction/hold.js';
import { signOf } from '../eviction/life.js';
import { moveOf, replicasAtEviction, startOf } from '../eviction/move.js';
import { letGo, proofFor } from '../eviction/release.js';
import { judgeEvicted } from '../eviction/verdicts.js';

/** Puts the old copy back if that costs nothing and its owner still allows it. Otherwise the move is finished. */
export async function putBack(pass: MemberPass, snapshot: HubSnapshot, copy: Copy, hold: Hold): Promise<void> {
  const shares = sharesToRestore(copy, hold, snapshot);
  const isAllowed = allows(copy, snapshot, hold, snapshot.name);
  const [isKept, isLeft] = [copy.keep !== undefined, pass.isLeft(copy.template)];
  if (isAllowed && (hold.frozen ?? (isKept && !isEdited(copy, hold)))) return restore(pass, snapshot, copy, shares);
  const verdicts = await judgeEvicted(pass, snapshot, [copy]);
  const move = moveOf(copy, snapshot, pass.now);
  const { asks } = startOf(copy, snapshot, pass.now);
  const life = snapshot.isLiving(snapshot.name) ? (await signOf(pass, snapshot, snapshot.name)).life : 'down';
  const isFreeIf = (it: Life): boolean => isReturnProven(move, { old: { ...move.going[0], life: it }, shares });

  if (isAllowed) {
    const isWanted =
      !isKept &&
      !isLeft &&
      asks.length === 0 &&
      verdicts.get(copy)?.answer === 'proven' &&
      (isEdited(copy, hold) || (hasLostEntrance(pass, snapshot, copy) && (await isSpare(pass, snapshot, copy))));
    // What a member that is down holds, such as data, is not given up for a cancel.
    if (isFreeIf(life) ? !isWanted : life === 'down' && asks.length > 0) return restore(pass, snapshot, copy, shares);
    if (life === 'awaited' && isFreeIf('alive') && !isWanted) {
      const message = `${snapshot.name} has yet to show a fresh sign of life`;
      return pass.wait({
        object: copy.template,
        reason: 'TargetUnconfirmed',
        message,
        remedy: 'Wait.',
        imminent: true,
      });
    }
  }

  // The cancel has taken back whatever was approved for the move.
  const cost = asks[0]?.message ?? (isLeft ? 'it was to be left, and its Pods there would go' : undefined);
  const again = (cost ? [cost] : []).map((message): Cause => ({
    reason: 'CannotPutBack',
    message: `its policy now excludes ${snapshot.name}, or fewer would run there, and finishing the move has a cost: ${message}`,
    remedy: 'Undo the edit of it or its policy',
  }));
  if (!accepts(pass, copy.template, again)) return;
  const proof = proofFor(pass, snapshot, copy, verdicts);
  if (proof ?? life === 'down') await letGo(pass, snapshot, copy, proof);
}

/** Whether no disruption budget needs its Pods. */
async function isSpare(pass: MemberPass, snapshot: HubSnapshot, copy: Copy): Promise<boolean> {
  try {
    return !(await new Budgets(pass, await pass.member(), snapshot).breachBy(copy));
  } catch (error) {
    if (!isAccessError(error)) throw error;
    return false;
  }
}

function isEdited(copy: Copy, { wish }: Hold): boolean {
  return wish === undefined ? replicasAtEviction(copy) !== copy.binding.spec.replicas : wish !== copy.binding.wish;
}

/** Only an edit can forbid a cluster: one that had stopped fitting before the move goes back as it was. */
function allows({ binding }: Copy, snapshot: HubSnapshot, { wish, affinity }: Hold, name: string): boolean {
  const cluster = snapshot.cluster(name);
  if (wish === binding.wish) return true;
  const fitting = snapshot.clusters.filter((it) => admits(binding, it, affinity));
  const weighed = !isWeighted(binding) || staticWeightsOf(binding, fitting).has(name);
  return admits(binding, cluster, affinity) && weighed;
}

function sharesToRestore(copy: Copy, hold: Hold, snapshot: HubSnapshot): Share[] {
  const { binding } = copy;
  const { shares, task } = hold;
  const evicted = binding.spec.gracefulEvictionTasks.map(({ fromCluster }) => fromCluster);
  const usable = ({ name }: Share): boolean =>
    name === snapshot.name || (snapshot.isLiving(name) && !evicted.includes(name));
  // If they no longer add up, the scheduler divides the difference.
  if (shares?.every(usable)) return shares.filter(({ name }) => allows(copy, snapshot, hold, name));
  // Something that workloads may need at its new place too, or the fleet has changed.
  const dropped = binding.retained.filter(({ name }) => !includes(binding.spec.clusters, name));
  const [others, own] = [[...binding.spec.clusters, ...dropped], { name: snapshot.name, replicas: task.replicas }];
  return [...(isDivided(binding) ? trimmed(others, binding.spec.replicas - (own.replicas ?? 0), shares) : others), own];
}

/** Left to the scheduler, the excess could come off any cluster. It is taken from what they have gained since. */
function trimmed(shares: Share[], total: number, former: Share[] = []): Share[] {
  let excess = shares.reduce((sum, { replicas = 0 }) => sum + replicas, 0) - total;
  return shares.flatMap(({ replicas = 0, ...share }) => {
    const gained = replicas - (former.find(({ name }) => name === share.name)?.replicas ?? 0);
    const cut = Math.max(0, Math.min(excess, gained));
    excess -= cut;
    return replicas > cut ? [{ ...share, replicas: replicas - cut }] : [];
  });
}

function restore(pass: MemberPass, snapshot: HubSnapshot, { binding, hold }: Copy, shares: Share[]): void {
  const { clusterAffinities = [] } = binding.spec.placement ?? {};
  const affinity = clusterAffinities.find(({ affinityName }) => affinityName === hold?.affinity)?.affinityName;
  // The scheduler never goes back to an earlier affinity, so it would drop the cluster again, with no hold left.
  if (affinity && affinity !== binding.status.schedulerObservingAffinityName) {
    pass.patch(binding, { status: { schedulerObservingAffinityName: affinity } });
  } else pass.patch(binding, restorePatch(binding, snapshot.name, shares));
}
