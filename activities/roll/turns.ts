// When the next cluster of a roll may begin.
import { shellLine, unmoor } from '../../model/remedy.js';
import { hasEnded, isActive, type RollCluster } from '../../model/roll/clusters.js';
import { checkpointBefore, letsNextBegin } from '../../model/roll/order.js';
import { CLAIM, isCordoned } from '../../reconcile/cluster/claim.js';
import type { Wait } from '../../reconcile/pass.js';
import { mayProceed } from '../proceed.js';
import { isLimitApproved, tooManyOut, whyNotNow } from './availability.js';
import type { RollPass } from './pass.js';
import { advanceAll, enter } from './phases.js';

/** For when no drain or uncordon is open. */
const POLL_MS = 1000;

export async function roll(pass: RollPass): Promise<boolean> {
  pass.pauseMs = POLL_MS;
  await advanceAll(pass);
  const { clusters } = pass;
  const next = clusters.find(({ phase }) => phase === 'pending');
  if (next && (await mayBegin(pass, next))) {
    const member = await pass.memberOf(next);
    pass.ledger.put('roll', enter(pass, { ...next, wasCordoned: member && isCordoned(member) }, 'draining'));
    pass.isBusy = true;
  }
  pass.progress = { done: clusters.filter(hasEnded).length, total: clusters.length };
  return clusters.every(hasEnded);
}

/** The clusters that have not begun are left alone. */
export async function rollBackRoll(pass: RollPass): Promise<boolean> {
  pass.pauseMs = POLL_MS;
  await advanceAll(pass);
  return pass.clusters.every((cluster) => hasEnded(cluster) || cluster.phase === 'pending');
}

async function mayBegin(pass: RollPass, next: RollCluster): Promise<boolean> {
  const { clusters, options } = pass;
  const active = clusters.filter(isActive);
  if (pass.stuck.size > 0 || !letsNextBegin(clusters, next, options.approveAfter)) return false;
  const crowded = await tooManyOut(pass, next);
  // The roll's own clusters come back by themselves.
  if (crowded && active.length > 0) return false;
  const checkpoint = checkpointBefore(clusters, next, options.approveAfter);
  const message = `${checkpoint} ${checkpoint?.endsWith('clusters') ? 'have' : 'has'} ended. Approve to go on`;
  if (
    checkpoint &&
    !pass.isApproved('maintenance', { object: { ...pass.target, uid: checkpoint }, reason: 'Checkpoint', message })
  )
    return false;

  if (!isLimitApproved(pass)) return false;
  const obstacle = (crowded ? undefined : await whyNotItself(pass, next)) ?? (await whyNotNow(pass, next));
  if (obstacle) pass.wait({ ...obstacle, atOnce: true });
  return (await mayProceed(pass)) && !obstacle;
}

async function whyNotItself(pass: RollPass, next: RollCluster): Promise<Wait | undefined> {
  const [member, object] = [await pass.memberOf(next), next.target];
  const skip = `or go on without it: ${shellLine(unmoor('skip', pass.summary.id, object.name))}`;
  if (!member) return { object, reason: 'TargetGone', message: 'the hub no longer has it', remedy: `Cancel, ${skip}` };
  if (!member.ready)
    return { object, reason: 'MemberDown', message: 'the hub does not see it ready', remedy: `Bring it back, ${skip}` };
  if (!(CLAIM in member.metadata.annotations)) return undefined;
  return { object, reason: 'Claimed', message: 'another teardown has claimed it', remedy: `Let that end, ${skip}` };
}
