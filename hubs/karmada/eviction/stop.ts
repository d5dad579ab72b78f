import { referenceTo } from '../../../kube/objects.js';
import { kubectl, remedyOf } from '../../../model/remedy.js';
import type { MemberPass } from '../../../reconcile/adapter/contract.js';
import {
  canFollowStop,
  hasStopped,
  noteRestart,
  noteRunning,
  noteUnready,
  remainsOf,
} from '../../../reconcile/eviction/stop-first.js';
import { accepts, signed } from '../../../reconcile/evidence/verdicts.js';
import { isLiving } from '../api/cluster.js';
import type { Copy, HubSnapshot } from '../api/snapshot.js';
import { awaitWork } from '../membership/remove-work.js';
import type { Budgets } from './budgets.js';
import { expectRelease } from './fate.js';
import { replacedPatch, resumePatch, stoppingFrom, suspendPatch } from './hold.js';
import { baselineFor, startOf } from './move.js';
import { mustFreeze } from './old-copy.js';
import { dropHold, isWithinBudget, proofFor } from './release.js';
import { evictFrom } from './start.js';
import { judgeEvicted } from './verdicts.js';

/*
 * Break before make. Karmada's scheduler does not check a suspension once a binding is in its queue, so the cluster
 * stays in the schedule until the copy is seen gone, and the scheduler has nothing to make up for:
 *
 *   suspend scheduling → delete the Work → seen gone → evict → still gone → resume scheduling → ready → drop the hold
 *
 * Until the eviction, Karmada may write the Work again. That starts the copy only where it was.
 */

/** Whether these steps move it, rather than make before break. */
export function movesByStopping(copy: Copy, snapshot: HubSnapshot, now: number): boolean {
  const { binding, stopping, scheduled, hold } = copy;
  if (stopping || hold) return stopping || hold?.stopped === true;
  // Under somebody else's suspension nothing starts elsewhere anyway.
  const suspended = binding.spec.suspension?.scheduling && !stoppingFrom(binding);
  return scheduled && !suspended && startOf(copy, snapshot, now).way === 'stop-first';
}

/** It has been told to stop, and is not replaced yet. */
export function isInterrupted({ stopping, hold, work }: Copy): boolean {
  return stopping ? !work || !!work.metadata.deletionTimestamp : hold?.stopped === true;
}

/** Takes a copy that still runs one step toward its stop. `accepted`: its outages are. True if it is ready for that. */
export async function prepareStop(
  pass: MemberPass,
  snapshot: HubSnapshot,
  copy: Copy,
  { accepted, budgets }: { accepted: boolean; budgets: () => Promise<Budgets> },
): Promise<boolean> {
  const { binding, template, stopping } = copy;
  const other = stoppingFrom(binding);
  noteRunning(pass, [template]);
  const followable = await canFollowStop(pass, [template]);
  if (stopping && mustFreeze(copy, snapshot)) pass.patch(binding, resumePatch(binding));
  else if (stopping) {
    if (!accepted || !followable || pass.holds(template)) return false;
    return pass.health.down || isWithinBudget(pass, await budgets(), copy);
  } else if (other) {
    const message = `it is being stopped in ${other} first`;
    // The other may wait in the same way for this cluster's hook.
    if (!pass.awaitsHook)
      pass.wait({ object: template, reason: 'StoppingElsewhere', message, remedy: `See the teardown of ${other}.` });
  } else if (copy.stopFirst || (accepted && followable && !pass.holds(template))) {
    // Under --stop-first this needs no approval, and keeps a failover from starting it elsewhere while one is awaited.
    // Under a purgeMode the failover itself stops it first, so its owner can go on scaling it until then.
    pass.patch(binding, suspendPatch(snapshot.name, baselineFor(copy, snapshot, snapshot.name, [snapshot.name])));
  }
  return false;
}

/** Takes a copy that has been told to stop one step toward running elsewhere. */
export async function followStop(pass: MemberPass, snapshot: HubSnapshot, copy: Copy): Promise<void> {
  const { binding, template, work, scheduled, stopping, hold } = copy;
  if (!stopping) return awaitReplacement(pass, snapshot, copy);
  if (work && !pass.health.down) awaitWork(pass, snapshot, work);
  if (!(await hasStopped(pass, [template], !work))) return;
  if (hold && !scheduled) pass.patch(binding, resumePatch(binding));
  else evictFrom(pass, snapshot, copy, [snapshot.name]);
}

async function awaitReplacement(pass: MemberPass, snapshot: HubSnapshot, copy: Copy): Promise<void> {
  const { binding, template, returns } = copy;
  // The stop itself is over, and a teardown that took over need not ask for it again.
  const asks = startOf(copy, snapshot, pass.now).asks.filter(({ reason }) => reason !== 'StopFirst');
  if (!accepts(pass, template, asks)) return;
  const proof = proofFor(pass, snapshot, copy, await judgeEvicted(pass, snapshot, [copy]));
  if (!proof) return;
  expectRelease(pass, copy, snapshot, proof);
  if (returns) pass.patch(binding, replacedPatch(binding, snapshot.name));
  else dropHold(pass, snapshot, copy);
}

/** One step of a cancel. What is still scheduled starts again where it was, and the rest goes on elsewhere. */
export async function undoStop(pass: MemberPass, snapshot: HubSnapshot, copy: Copy): Promise<void> {
  const { binding, template, stopping, scheduled, hold } = copy;
  if (!stopping) {
    const verdict = (await judgeEvicted(pass, snapshot, [copy])).get(copy);
    if (verdict?.answer !== 'proven') noteUnready(pass, template);
    else
      expectRelease(
        pass,
        copy,
        snapshot,
        signed(pass, verdict.proof, startOf(copy, snapshot, pass.now).asks, template),
      );
    return dropHold(pass, snapshot, copy);
  }

  const interrupted = isInterrupted(copy);
  const lingers = interrupted ? await mayLinger(pass, copy) : true;
  // After a failover, only the suspension keeps it from starting elsewhere.
  const failedOver = !scheduled && !hold;
  const waited = pass.session.waitTracker.ageOf(`undo ${binding.metadata.uid}`);
  if (
    interrupted &&
    lingers === true &&
    isLiving(snapshot.cluster(snapshot.name)) &&
    waited < pass.options.stuckAfterMs
  ) {
    const message = 'it starts again once its old Pods have gone';
    const remedy = remedyOf('Look at it and its Pods', kubectl('describe', pass.inMember(template)));
    pass.wait({ object: template, reason: 'StillStopping', message, ...remedy });
  } else if (lingers !== false && (failedOver || (hold && !interrupted))) {
    const reason = `its scheduling stays suspended, as it may still run in ${snapshot.name}`;
    if (interrupted || failedOver) {
      pass.ledger.put('receipt.kept', { ...referenceTo(binding), reason });
      pass.patch(binding, { metadata: resumePatch(binding).metadata });
    } else if (copy.work) pass.delete(copy.work);
  } else {
    if (interrupted && scheduled) noteRestart(pass, template);
    pass.patch(binding, resumePatch(binding));
  }
}

/** Undefined if the member cannot be seen. */
async function mayLinger(pass: MemberPass, { template, work }: Copy): Promise<boolean | undefined> {
  const member = await pass.member().catch(() => undefined);
  const remains = member && (await remainsOf(member, [template]).catch(() => undefined));
  return remains && (remains.length > 0 || work !== undefined);
}
