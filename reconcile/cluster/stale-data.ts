import { z } from 'zod';
import { isAccessError } from '../../kube/errors.js';
import { type PartialObject, referenceTo, STATEFUL_SET } from '../../kube/objects.js';
import { kindOf } from '../../model/kinds.js';
import type { Risk } from '../../model/lists.js';
import { addressOf, groupKind } from '../../model/reference.js';
import type { MemberPass } from '../adapter/contract.js';
import type { Arrival } from '../adapter/facts.js';
import { unlessForbidden } from '../member/uses.js';
import { CLAIM } from '../member/volumes.js';

const withClaims = z.object({ volumeClaimTemplates: z.array(z.unknown()).min(1) });

/** A StatefulSet's claims outlive it, and one of the same name takes them up again. */
export async function staleDataAmong(pass: MemberPass, arrivals: Arrival[]): Promise<Risk[]> {
  const sets = arrivals.filter(
    ({ object, traits }) => groupKind(object) === groupKind(STATEFUL_SET) && traits?.claims.length !== 0,
  );
  const claims = sets.length > 0 ? await claimsIn(pass) : [];
  const suspects = claims ? sets : await mayHaveClaims(pass, sets);
  return suspects.flatMap(({ object }): Risk[] => {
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
          .slice(0, 200)}, without the data that it has written since it left`
      : 'where its old volume claims may remain, with stale data';
    const message = `the hub may start it in ${pass.target.name} again, ${onto}`;
    return [{ object: pass.inMember({ ...object, uid: undefined }), reason: 'StaleData', message }];
  });
}

/** Of a member that cannot be seen: leaves out what makes no claims, and in a rollback what was never there. */
async function mayHaveClaims(pass: MemberPass, sets: Arrival[]): Promise<Arrival[]> {
  const { ledger, summary, facts } = pass;
  const knowsAll = !kindOf(summary).returnsMember && !summary.request.undoes && !facts.inheritsMarks;
  const ran = sets.filter(({ object }) => !knowsAll || ledger.find('inventory', pass.inMember(object)));
  const templates = ran.length > 0 ? await pass.hub.api.list(STATEFUL_SET).catch(unlessForbidden) : [];
  const stateless = new Set(
    (templates ?? []).filter(({ spec }) => !withClaims.safeParse(spec).success).map((it) => addressOf(referenceTo(it))),
  );
  return ran.filter(({ object }) => !stateless.has(addressOf(object)));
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
