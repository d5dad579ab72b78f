import { Context } from '@temporalio/activity';
import { readRun } from '../../history/read.js';
import { kindOf } from '../../model/kinds.js';
import type { Risk } from '../../model/lists.js';
import { addressOf, toReference } from '../../model/reference.js';
import { Refusal } from '../../model/refusal.js';
import { keptCodeOf } from '../../model/stored-sentences.js';
import type { MemberPass } from '../../reconcile/adapter/contract.js';
import { JOINED_TWICE } from '../../reconcile/adapter/facts.js';
import { mayHaveRejoined } from '../../reconcile/cluster/target.js';
import { forecastMember } from '../../reconcile/member/forecast.js';
import { expectRevoked, revoke } from '../../reconcile/member/revoke.js';
import { assessSafety, keptOnPurpose, stillIn } from '../../reconcile/member/safety.js';
import { findShared, recordShared } from '../../reconcile/member/shared.js';
import type { MemberView } from '../../reconcile/member/view.js';
import { isPlanApproved, planGrant, refusing, startPlan } from './plan.js';
import { verify } from './verify-member-cleanup.js';

export async function requireMember(pass: MemberPass): Promise<MemberView> {
  const member = await pass.member();
  if (!member) throw new Refusal('NoMemberAccess', 'This worker has no kubeconfig for the member.');
  return member;
}

/** What of a finished teardown's is still in its member. */
export async function planVerification(pass: MemberPass): Promise<boolean> {
  if (!pass.isFresh()) return false;
  const { ledger, summary } = pass;
  const { verifies } = summary.request;
  const member = await refusing(pass, requireMember(pass));
  if (verifies && (ledger.size('inventory') === 0 || !pass.facts.downSince)) {
    const earlier = await readRun(Context.current().client, verifies.id, verifies.runId);
    for (const placed of earlier.ledger.items('inventory')) ledger.put('inventory', placed);
    for (const source of earlier.ledger.items('volumeSources')) ledger.put('volumeSources', source);
    // What was handed over has lost the marks by which it would be found.
    for (const kept of await stillIn(member, keptOnPurpose(earlier.ledger))) ledger.put('receipt.kept', kept);
    const unjoin = earlier.summaries.at(-1)?.summary;
    pass.facts.downSince = unjoin?.facts.downSince ?? unjoin?.startedAt;
    if (verifies.delete && unjoin?.protected) pass.facts.inPerson = [...kindOf(unjoin).gatesInPerson];
  }
  // The plan must not rely on an answer that the workflow is about to withdraw.
  if (pass.facts.inPerson && !summary.facts.inPerson) return false;
  startPlan(pass);
  await forecastMember(pass, member);
  if (await mayHaveRejoined(pass)) await keepSuccessors(pass, member);
  else await planGrant(pass, member);
  if (!verifies?.delete) return true;
  for (const risk of await mayBeTended(pass, member)) ledger.put('plan.risks', risk);
  return isPlanApproved(pass);
}

async function mayBeTended(pass: MemberPass, member: MemberView): Promise<Risk[]> {
  return (await pass.hub.sharing.mayBeTended?.(pass, member)) ?? [];
}

/** The member may have joined again since the plan was made. */
async function acceptsDoubts(pass: MemberPass): Promise<boolean> {
  if (!pass.isFresh()) return false;
  const member = await requireMember(pass);
  await recordShared(pass, await findShared(pass, member));
  const remedy = "Remove the member's agent, or name the other member's kubeconfig under the config's members";
  return pass.acceptsOutage(await mayBeTended(pass, member), remedy);
}

async function keepSuccessors(pass: MemberPass, member: MemberView): Promise<void> {
  const stillPlaced = new Set((await pass.hub.placed(pass)).map(addressOf));
  for (const placed of pass.ledger.items('inventory')) {
    if (!stillPlaced.has(addressOf(placed)) || !(await member.find(placed))) continue;
    const reason = 'a new cluster of that name, which may be this member, has it placed';
    pass.ledger.put('plan.keep', { ...toReference(placed), reason, code: 'Successor' });
  }
}

/** Reports it, or with --delete removes it. */
export async function verifyAbandoned(pass: MemberPass): Promise<boolean> {
  const { ledger, facts, summary } = pass;
  for (const entry of ledger.items('plan.keep')) ledger.put('receipt.kept', entry);
  if (!summary.request.verifies?.delete) {
    for (const entry of ledger.items('plan.delete'))
      ledger.put('receipt.abandoned', { ...entry, reason: 'it is still there' });
  } else {
    if (!facts.memberClean) {
      if (!(await acceptsDoubts(pass)) || !(await verify(pass, { withContainers: true }))) return false;
      if (!(await mayHaveRejoined(pass))) expectRevoked(pass, await pass.hub.grant(await requireMember(pass)));
      facts.memberClean = true;
      return false;
    }
    if (!(await revoke(pass))) return false;
  }
  const unread = ledger.items('plan.risks').length > 0 && !summary.request.verifies?.delete;
  const undecided =
    ledger.items('shared').some(({ unsure }) => unsure) ||
    (!(await pass.hub.cluster())?.memberId &&
      ledger.items('plan.keep').some((kept) => keptCodeOf(kept) === 'Successor'));
  facts.verification = ledger.size('receipt.abandoned') > 0 || unread || undecided ? 'unverified' : 'verified';
  if (!(await assessSafety(pass))) return false;
  if (await mayHaveRejoined(pass)) {
    ledger.put('receipt.held', { ...pass.target, cause: JOINED_TWICE, reason: 'it may have joined the hub again' });
    facts.safeToDestroy = false;
  }
  return true;
}
