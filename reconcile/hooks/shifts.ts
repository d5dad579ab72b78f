// A replace's drain has ended by the time of a cancel, so whatever empties the successor sends the traffic back.
import type { HookCall } from '../../model/hooks.js';
import { addressOf, addressOnHub, type Reference } from '../../model/reference.js';
import { isStopping } from '../../model/summary.js';
import type { MemberPass } from '../adapter/contract.js';
import { SERVES_TRAFFIC, standingManifests } from '../member/traffic.js';
import { undoCall } from './calls.js';

/** The `before-release` calls that its drain has made, the last first. */
function shiftsOf({ ledger, summary }: MemberPass): HookCall[] {
  const isWayBack = summary.request.successor && (isStopping(summary) || summary.request.options.restore);
  return (isWayBack ? ledger.items('receipt.hooks') : [])
    .filter(({ at, undo, result }) => at === 'before-release' && !undo && result !== 'skipped')
    .sort((a, b) => b.order - a.order);
}

const undoOf = ({ ledger }: MemberPass, call: HookCall): HookCall | undefined =>
  ledger.find('receipt.hooks', { ...call, key: `${call.key}-undo` });

export function awaitsShiftBack(pass: MemberPass): boolean {
  return shiftsOf(pass).some((call) => !['done', 'passed'].includes(undoOf(pass, call)?.result ?? ''));
}

/** A hook that answered for its traffic has been told to send that back. Until the hook's turn, nothing is let go. */
export function isShiftedByHook(pass: MemberPass, entrance: Reference): boolean {
  return shiftsOf(pass).some((call) => {
    const told = undoOf(pass, call)?.objects ?? call.objects;
    const answered = call.result === 'done' && call.covers?.includes(SERVES_TRAFFIC);
    return answered && told.some((it) => addressOnHub(it) === addressOnHub(entrance));
  });
}

export function hasShiftedBack(pass: MemberPass): boolean {
  return shiftsOf(pass).some((call) => undoOf(pass, call)?.teardown === pass.summary.id);
}

/** Has them undone once `isReady`: the member runs again all that is coming back. True once they are. */
export async function shiftBack(pass: MemberPass, isReady: boolean): Promise<boolean> {
  if (!awaitsShiftBack(pass)) return true;
  const standing = await standingAddresses(pass);
  return shiftsOf(pass).every((call) => undoCall(pass, call, standing, () => isReady && pass.isFresh()));
}

/** Whether an address is still in the member, with all its backends. */
export async function standingAddresses(pass: MemberPass): Promise<(needs?: string[]) => boolean> {
  const standing = new Set((await standingManifests(pass)).map(({ object }) => addressOf(pass.inMember(object))));
  for (const { object, reason } of pass.ledger.items('receipt.warnings'))
    if (reason === 'ReplacementNotReady' && pass.summary.request.successor)
      standing.delete(addressOf(pass.inMember(object)));
  return (needs = []) => needs.length > 0 && needs.every((it) => standing.has(it));
}
