// What follows from an answer, beyond the objects that a gate lists.
import { kindOf, KINDS, verbOf } from '../../../model/kinds.js';
import { titleOfLoss } from '../../../model/losses.js';
import type { Reason } from '../../../model/reasons.js';
import type { GateName } from '../../../model/request.js';
import { isPermanent } from '../../../model/severity.js';
import { asksAtTheEnd, isStopping, requiresFinal, type Signer, type Summary } from '../../../model/summary.js';
import { isDeletion, type Teardown } from '../../../model/teardown.js';

/** It deletes a cluster or objects, which nothing brings back. A replace's drain leads to its unjoin. */
export function removesForGood(teardown: Teardown): boolean {
  const { removesMember, followsRemoval, returnsMember, handsOver, scope } = KINDS[verbOf(teardown)];
  const replaces = (handsOver || teardown.successor !== undefined) && !returnsMember && !teardown.options.keepOld;
  return removesMember || replaces || followsRemoval || scope === 'orphans' || isDeletion(teardown);
}

/** Whether a person is sure to be asked before all that it removes. */
function asksFirst(summary: Summary): boolean {
  const { scope, handsOver } = kindOf(summary);
  // One protected cluster gives a batch a final gate, but only for that cluster.
  const hasGate = scope === 'roster' || scope === 'orphans' ? requiresFinal(summary) : asksAtTheEnd(summary);
  const isOwn = handsOver || !summary.request.successor;
  return (
    hasGate && isOwn && !summary.pastPointOfNoReturn && !summary.approvedInAdvance.some((it) => it.gate === 'final')
  );
}

function describeAdvance({ gate, only, by }: Signer): string {
  const reason = only?.[0]?.reason as Reason | undefined;
  const what = reason ? `"${titleOfLoss(reason)}" at the ${gate} gate` : `the ${gate} gate`;
  return `${by} has approved ${what} in advance. That also covers what is found later, and nobody is asked.`;
}

export function consequencesOf(
  teardown: Teardown,
  summary: Summary,
  gate: GateName,
  reasons: string[],
): { consequences: string[]; irreversible: boolean } {
  const advances =
    gate === 'plan' ? summary.approvedInAdvance.filter((it) => it.gate === 'outage' || it.gate === 'abandon') : [];
  const isForGood = ({ gate, only }: Signer): boolean =>
    gate === 'abandon' || (only?.some(({ reason }) => isPermanent({ reason: reason as Reason })) ?? true);
  const removes = removesForGood(teardown) && !isStopping(summary) && (gate === 'final' || !asksFirst(summary));
  return {
    consequences: [
      ...advances.map(describeAdvance),
      ...(removes && gate !== 'final' ? ['No later gate is sure to ask before something is removed for good.'] : []),
      ...(reasons.includes('Maintenance') ? ['An approval puts the cluster back in service, with its workloads.'] : []),
    ],
    irreversible: gate === 'abandon' || removes || advances.some(isForGood),
  };
}

/** What a cancel, or a rejection, would do now. */
export function onCancel(teardown: Teardown, summary?: Summary): string {
  const { takesTurns, handsOver, scope } = kindOf(teardown);
  if (takesTurns)
    return 'The roll ends, and each drained cluster is put back in service with its workloads, whether or not its maintenance is done.';
  if (handsOver && summary && isStopping(summary))
    return 'The way back ends here. What has not returned stays in the new cluster.';
  if (handsOver) return 'The replace is rolled back. What has moved goes back, as far as it can.';
  if (scope === 'orphans') return 'The sweep ends. What it has removed stays removed.';
  return isDeletion(teardown)
    ? 'Nothing is deleted, and its holds are removed.'
    : "The run ends, and unmoor's marks are removed. What has already moved stays moved.";
}
