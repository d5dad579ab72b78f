import { isAccessError } from '../../kube/errors.js';
import { type PartialObject, STATEFUL_SET } from '../../kube/objects.js';
import type { Risk } from '../../model/lists.js';
import { groupKind } from '../../model/reference.js';
import type { MemberPass } from '../adapter/contract.js';
import type { Arrival } from '../adapter/facts.js';
import { CLAIM } from '../member/volumes.js';

/** A StatefulSet's claims outlive it, and one of the same name takes them up again. */
export async function staleDataAmong(pass: MemberPass, arrivals: Arrival[]): Promise<Risk[]> {
  const sets = arrivals.filter(
    ({ object, traits }) => groupKind(object) === groupKind(STATEFUL_SET) && traits?.claims.length !== 0,
  );
  const claims = sets.length > 0 ? await claimsIn(pass) : [];
  return sets.flatMap(({ object }): Risk[] => {
    const own = claims
      ?.map(({ metadata }) => metadata)
      .filter(
        ({ namespace, name, deletionTimestamp }) =>
          namespace === object.namespace &&
          !deletionTimestamp &&
          name.replace(/-\d+$/, '/').endsWith(`-${object.name}/`),
      );
    if (own?.length === 0) return [];
    const onto = own
      ? `onto ${own
          .map(({ name }) => name)
          .join(', ')
          .slice(0, 200)}, which has nothing that it has written since it left`
      : 'which cannot be seen to have no claim of its from before';
    const message = `the hub may start it in ${pass.target.name} again, ${onto}`;
    return [{ object: pass.inMember({ ...object, uid: undefined }), reason: 'StaleData', message }];
  });
}

/** Undefined if they cannot be seen. */
async function claimsIn(pass: MemberPass): Promise<PartialObject[] | undefined> {
  try {
    return (await (await pass.member())?.scanKinds([CLAIM]))?.objects;
  } catch (error) {
    if (!isAccessError(error)) throw error;
    return undefined;
  }
}
