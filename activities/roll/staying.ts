// What a drain has left in a cluster, and so goes down with its maintenance.
import type { TeardownRecord } from '../../history/read.js';
import type { Left } from '../../model/lists.js';
import { describe, toReference } from '../../model/reference.js';
import type { RollCluster } from '../../model/roll/clusters.js';
import { shortened } from '../../model/text.js';
import { isWorkload } from '../../reconcile/eviction/choice.js';
import type { RollPass } from './pass.js';

export const serves = (left: Left): boolean => left.chosen ?? isWorkload(left);
export const isForeseen = ({ ledger }: RollPass, left: Left): boolean => !!ledger.find('plan.keep', left);

export function stayingIn({ ledger }: RollPass, { target }: RollCluster): Left[] {
  return ledger.items('left').filter((it) => it.cluster === target.name);
}

export function noteStaying(pass: RollPass, cluster: RollCluster, drain: TeardownRecord): void {
  const { ledger } = pass;
  for (const earlier of stayingIn(pass, cluster)) ledger.drop('left', earlier);
  for (const { object, reason, message } of drain.ledger.items('receipt.warnings'))
    if (reason === 'NotDrained') ledger.put('left', { ...object, reason: message });
  for (const left of drain.ledger.items('left')) ledger.put('left', left);
}

/** For the person at the maintenance gate. */
export function exceptionsOf(pass: RollPass, cluster: RollCluster): string {
  const names = stayingIn(pass, cluster)
    .filter(serves)
    .map((it) => describe({ ...it, cluster: undefined }));
  return names.length > 0 ? `, but for ${names.length} that stay there (${shortened(names.join(', '), 500)})` : '';
}

/** A hook has nobody to read that, so what the plan did not show as staying is asked about. */
export function acceptsStaying(pass: RollPass, cluster: RollCluster): boolean {
  const message = 'it is still there, and goes down with the maintenance';
  const unforeseen = stayingIn(pass, cluster).filter((it) => serves(it) && !isForeseen(pass, it));
  const risks = unforeseen.map((it) => ({ object: toReference(it), reason: 'NotDrained', message }) as const);
  return pass.acceptsOutage(risks, 'Cancel the roll');
}
