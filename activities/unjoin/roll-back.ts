import { kindOf } from '../../model/kinds.js';
import { addressOf, toReference } from '../../model/reference.js';
import { Refusal } from '../../model/refusal.js';
import { isContainer } from '../../model/roles.js';
import type { MemberPass } from '../../reconcile/adapter/contract.js';
import {
  CLAIM,
  cordonPatch,
  CREDENTIALS_FINALIZER,
  isCordoned,
  rivalClaim,
  takeClaim,
} from '../../reconcile/cluster/claim.js';
import { isDrained } from '../../reconcile/cluster/drained.js';
import { acceptsReruns } from '../../reconcile/cluster/reruns.js';
import { findTarget } from '../../reconcile/cluster/target.js';
import { interruptHooks } from '../../reconcile/hooks/calls.js';
import { IN_MEMBER } from '../../reconcile/member/clean.js';
import { undoOwnHooks } from '../hooks/points.js';

/** Removes unmoor's marks and nobody else's. What has moved stays moved. */
export async function rollBack(pass: MemberPass): Promise<boolean> {
  const cluster = await findTarget(pass);
  const { undoes, swept } = pass.summary.request;
  if (cluster && (undoes ?? swept) && CLAIM in cluster.metadata.annotations) {
    const claimed = await takeClaim(pass, cluster);
    if (claimed !== true) return claimed instanceof Refusal;
  }
  interruptHooks(pass, pass.target.name);
  // Whoever has the claim now has adopted the marks.
  if (cluster && rivalClaim(pass, cluster)) return true;
  // An uncordon that has claimed nothing has nothing to undo, and must not lift what it was refused.
  if (kindOf(pass.summary).returnsMember && cluster && !(CLAIM in cluster.metadata.annotations) && isCordoned(cluster))
    return true;
  // Traffic goes back while the replacements still run.
  if (!(await undoOwnHooks(pass))) return false;
  pass.holdsReturns = !(await acceptsReruns(pass, cluster));
  if (!(await pass.hub.rollBack(pass)) || pass.holdsReturns) return false;
  await closeAccounts(pass);
  if (!cluster) return true;

  // A drain that had finished before this teardown began still stands. If the claim is gone, someone has lifted it.
  const claimed = CLAIM in cluster.metadata.annotations;
  const cordoned = isDrained(cluster) && (claimed || isCordoned(cluster));
  const finalizers = cluster.metadata.finalizers.filter((finalizer) => finalizer !== CREDENTIALS_FINALIZER);
  const held = finalizers.length < cluster.metadata.finalizers.length;
  if (!held && !claimed && cordoned === isCordoned(cluster)) return true;
  pass.patch(cluster, {
    metadata: { annotations: { [CLAIM]: null }, ...(held && { finalizers }) },
    ...cordonPatch(pass, cluster, cordoned),
  });
  return false;
}

/** Puts on the receipt what was done in the member and cannot be undone. */
async function closeAccounts(pass: MemberPass): Promise<void> {
  const stillPlaced = new Set((await pass.hub.placed(pass)).map(addressOf));
  for (const placed of pass.ledger.items('inventory')) {
    if (stillPlaced.has(addressOf(placed)) || !(placed.keep ?? (isContainer(placed) && placed.uid))) continue;
    pass.ledger.put('receipt.kept', { ...toReference(placed), reason: 'the hub no longer manages it' });
  }
  for (const outcome of pass.expected(IN_MEMBER)) {
    pass.forget(outcome);
    if (stillPlaced.has(addressOf(outcome.object))) continue;
    const message = 'its deletion may have begun, and was not followed to its end';
    pass.ledger.put('receipt.warnings', { object: outcome.object, reason: 'DeletionUnconfirmed', message });
  }
}
