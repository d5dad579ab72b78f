import { addressOf, toReference } from '../../model/reference.js';
import { isContainer } from '../../model/roles.js';
import type { MemberPass } from '../../reconcile/adapter/contract.js';
import { cleanMember, IN_MEMBER } from '../../reconcile/member/clean.js';
import { traceVolumes } from '../../reconcile/member/volumes.js';
import { awaitWorkFinalization } from './await-work-finalization.js';

/** A Work that is gone proves nothing, so look in the member itself. */
export async function verifyMemberCleanup(pass: MemberPass): Promise<boolean> {
  const finalized = await awaitWorkFinalization(pass);
  pass.progress = undefined;
  return finalized && (pass.skipped || verify(pass));
}

/** The gate stands on a member that is still clean when it is answered, however late that is. */
export async function confirmFinal(pass: MemberPass): Promise<boolean> {
  if (!(await verifyMemberCleanup(pass))) return false;
  pass.pauseMs = 20_000;
  return pass.mayPassPointOfNoReturn('deleting it cannot be undone');
}

export async function verify(pass: MemberPass, options?: { withContainers: boolean }): Promise<boolean> {
  if (!pass.isFresh()) return false;
  const { ledger, hub } = pass;
  const member = await pass.member();
  if (member && !(await cleanMember(pass, member, options))) return false;
  if (pass.intents.length > 0) return false;

  const stillPlaced = new Set((await hub.placed(pass)).map(addressOf));
  if (!member) takeAgentsWord(pass, stillPlaced);
  traceVolumes(pass, ledger.items('inventory').map(toReference));
  // What is known to be gone cannot be lost with the member later on.
  for (const placed of ledger.items('inventory')) {
    const settled =
      !placed.keep && !(isContainer(placed) && hub.sparesContainers) && !stillPlaced.has(addressOf(placed));
    if (settled && !ledger.find('receipt.kept', placed)) ledger.drop('inventory', placed);
  }
  const givenUp = ledger.items('receipt.abandoned').some(({ cluster, finalizer }) => cluster && !finalizer);
  pass.facts.verification = givenUp ? 'unverified' : member ? 'verified' : 'attested';
  return true;
}

function takeAgentsWord(pass: MemberPass, stillPlaced: Set<string>): void {
  const owning = new Set(pass.ledger.items('inventory').map(({ keep, placedBy }) => keep && placedBy));
  for (const placed of pass.ledger.items('inventory')) {
    const spared =
      (isContainer(placed) && pass.hub.sparesContainers) || (placed.bookkeeping && owning.has(placed.name));
    const shared = pass.ledger.find('shared', placed);
    const reason = shared?.reason ?? placed.keep ?? (spared ? 'it cannot be seen to be empty' : undefined);
    if (reason && !stillPlaced.has(addressOf(placed)))
      pass.ledger.put('receipt.kept', { ...toReference(placed), reason, code: (shared ?? placed).code });
  }
  for (const outcome of pass.expected(IN_MEMBER)) {
    if (pass.ledger.find('receipt.abandoned', outcome.object)) pass.forget(outcome);
    else if (!stillPlaced.has(addressOf(outcome.object))) pass.settle(outcome);
  }
}
