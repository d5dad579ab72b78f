import { addressOf, toReference } from '../model/reference.js';
import { isContainer } from '../model/roles.js';
import { awaitWorkFinalization } from './await-work-finalization.js';
import { cleanMember, IN_MEMBER } from './member/clean.js';
import type { Look } from './survey/look.js';
import { findTarget } from './target.js';

/** A Work that is gone proves nothing, so look in the member itself. */
export async function verifyMemberCleanup(look: Look): Promise<boolean> {
  const finalized = await awaitWorkFinalization(look);
  look.progress = undefined;
  return finalized && verify(look);
}

/** The gate stands on a member that is still clean when it is answered, however late that is. */
export async function confirmFinal(look: Look): Promise<boolean> {
  if (!(await verifyMemberCleanup(look))) return false;
  look.pauseMs = 20_000;
  const message = 'deleting it cannot be undone';
  return look.isApproved('final', { object: look.target, reason: 'PointOfNoReturn', message });
}

export async function verify(look: Look, options?: { withContainers: boolean }): Promise<boolean> {
  if (!look.isFresh()) return false;
  const member = await look.member();
  const clean = member ? await cleanMember(look, member, options) : await takeAgentsWord(look);
  if (!clean || look.intents.length > 0) return false;
  look.facts.verification = member ? 'verified' : 'attested';
  return true;
}

async function takeAgentsWord(look: Look): Promise<boolean> {
  const cluster = await findTarget(look);
  if (!look.summary.facts.verification && !cluster?.ready) {
    const remedy = 'Bring its agent back, or repeat the command with --member-kubeconfig.';
    look.wait({
      object: look.target,
      reason: 'MemberNotReady',
      message: 'its agent does not report',
      remedy,
      atOnce: true,
    });
    return false;
  }
  const stillPlaced = new Set((await look.hub.placed(look)).map(addressOf));
  for (const placed of look.ledger.items('inventory')) {
    const reason = placed.keep ?? (isContainer(placed) ? 'it cannot be seen to be empty' : undefined);
    if (reason && !stillPlaced.has(addressOf(placed)))
      look.ledger.put('receipt.kept', { ...toReference(placed), reason });
  }
  for (const outcome of look.expected(IN_MEMBER)) {
    if (!stillPlaced.has(addressOf(outcome.object))) look.settle(outcome);
  }
  return true;
}
