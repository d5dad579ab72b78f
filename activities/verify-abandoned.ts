import { Context } from '@temporalio/activity';
import { addressOf, toReference } from '../model/reference.js';
import { Refusal } from '../model/refusal.js';
import { readRun } from './history.js';
import { forecastMember } from './member/forecast.js';
import { expectRevoked, revoke } from './member/revoke.js';
import type { MemberView } from './member/view.js';
import { isPlanApproved, planGrant, refusing, startPlan } from './plan.js';
import type { Look } from './survey/look.js';
import { mayHaveRejoined } from './target.js';
import { verify } from './verify-member-cleanup.js';

const SUCCESSORS = 'a new cluster of that name, which may be this member, has it placed';

export async function requireMember(look: Look): Promise<MemberView> {
  const member = await look.member();
  if (!member) throw new Refusal('NoMemberAccess', 'This worker has no kubeconfig for the member.');
  return member;
}

/** What of a finished teardown's is still in its member. */
export async function planVerification(look: Look): Promise<boolean> {
  if (!look.isFresh()) return false;
  const { ledger, summary } = look;
  const { verifies } = summary.request;
  const member = await refusing(look, requireMember(look));
  if (verifies && ledger.size('inventory') === 0) {
    const earlier = await readRun(Context.current().client, verifies.id, verifies.runId);
    for (const placed of earlier.ledger.items('inventory')) ledger.put('inventory', placed);
  }
  startPlan(look);
  await forecastMember(look, member);
  if (await mayHaveRejoined(look)) await keepSuccessors(look, member);
  else await planGrant(look, member);
  return !verifies?.delete || isPlanApproved(look);
}

async function keepSuccessors(look: Look, member: MemberView): Promise<void> {
  const stillPlaced = new Set((await look.hub.placed(look)).map(addressOf));
  for (const placed of look.ledger.items('inventory')) {
    if (!stillPlaced.has(addressOf(placed)) || !(await member.find(placed))) continue;
    look.ledger.put('plan.keep', { ...toReference(placed), reason: SUCCESSORS });
  }
}

/** Reports it, or with --delete removes it. */
export async function verifyAbandoned(look: Look): Promise<boolean> {
  const { ledger, facts, summary } = look;
  for (const entry of ledger.items('plan.keep')) ledger.put('receipt.kept', entry);
  if (!summary.request.verifies?.delete) {
    for (const entry of ledger.items('plan.delete'))
      ledger.put('receipt.abandoned', { ...entry, reason: 'it is still there' });
  } else {
    if (!facts.memberClean) {
      if (!(await verify(look, { withContainers: true }))) return false;
      if (!(await mayHaveRejoined(look))) expectRevoked(look, await look.hub.grant(await requireMember(look)));
      facts.memberClean = true;
      return false;
    }
    if (!(await revoke(look))) return false;
  }
  const unread = ledger.items('plan.risks').length > 0 && !summary.request.verifies?.delete;
  const undecided =
    !(await look.hub.cluster())?.memberId && ledger.items('plan.keep').some(({ reason }) => reason === SUCCESSORS);
  facts.verification = ledger.size('receipt.abandoned') > 0 || unread || undecided ? 'unverified' : 'verified';
  return true;
}
