import type { Abandonment } from '../../history/teardowns.js';
import { kindOf } from '../../model/kinds.js';
import type { Entry } from '../../model/lists.js';
import { toReference } from '../../model/reference.js';
import type { Summary } from '../../model/summary.js';
import type { MemberPass } from '../adapter/contract.js';
import { Recent } from '../memo.js';

const MAX_AGE_MS = 60_000;
const abandonments = new Recent<Abandonment[]>();

/** The finalizers that other runs have released for this member. Their objects are gone, so only the histories tell. */
export async function abandonedEarlier(pass: MemberPass, memberId: string): Promise<Entry[]> {
  const { summary: own, target, session } = pass;
  const isOther = ({ id, startedAt }: Summary): boolean => id !== own.id || startedAt !== own.startedAt;
  const mayConcern = (run: Summary): boolean =>
    isOther(run) &&
    (kindOf(run).scope === 'tree' || run.request.target.uid === target.uid || run.facts.memberId === memberId);
  const runs = await abandonments.read(
    pass,
    MAX_AGE_MS,
    async () => (await session.deps.teardowns?.thatAbandoned([own.request.hub.id, memberId], mayConcern)) ?? [],
  );

  return runs.flatMap(({ summary: { id, kind, request }, ledger }) => {
    const isInMember = ({ cluster }: Entry): boolean => {
      if (cluster === undefined) return request.hub.id === memberId;
      return (
        kindOf({ kind }).scope !== 'tree' ||
        ledger.items('members').some((it) => it.name === cluster && it.id === memberId)
      );
    };
    return ledger
      .items('receipt.abandoned')
      .filter((entry) => entry.finalizer && (isInMember(entry) || request.target.uid === target.uid))
      .map((entry) => ({
        ...(isInMember(entry) ? pass.inMember(entry) : toReference(entry)),
        finalizer: entry.finalizer,
        reason: `${id} released its finalizer ${entry.finalizer}, so what that was to clean up may still exist`,
      }));
  });
}
