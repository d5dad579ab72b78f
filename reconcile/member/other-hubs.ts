import { type PartialObject, referenceTo } from '../../kube/objects.js';
import type { Entry, Risk } from '../../model/lists.js';
import { addressOf, groupOf } from '../../model/reference.js';
import { isContainer } from '../../model/roles.js';
import type { MemberPass } from '../adapter/contract.js';
import { departingManifests } from './traffic.js';
import type { MemberView } from './view.js';

export const MAY_BE_SHARED = 'MayBeShared';

/** A hub of another kind has marks of its own, which this one leaves on the object. */
export async function placedByOtherKind(
  pass: MemberPass,
  member: MemberView,
  present: PartialObject[],
): Promise<Entry[]> {
  const kinds = pass.session.signs.filter(({ clusterKind }) => !pass.hub.sharing.groups.test(groupOf(clusterKind)));
  const manifests = (await pass.hub.works(pass)).flatMap((work) => work.manifests);
  const sent = new Map(manifests.map(({ object, marks }) => [addressOf(object), marks]));
  return present.flatMap((object) => {
    const other = kinds.find((signs) => signs.hasPlaced(object, sent.get(addressOf(referenceTo(object)))));
    return other ? [{ ...referenceTo(object, member.name), reason: `a ${other.name} hub places it too` }] : [];
  });
}

/** Two hubs of one kind write the same marks on an object, so nothing shows that the one that wrote last is not alone. */
export async function mayBeShared(pass: MemberPass, member: MemberView): Promise<Risk[]> {
  const { sharing, sparesContainers } = pass.hub;
  const isDeleted = (await departingManifests(pass)).some(
    ({ object }) => !sharing.isMachinery({ ...object, metadata: object }) && !(sparesContainers && isContainer(object)),
  );
  const memberships = isDeleted ? await sharing.otherMemberships(pass, member) : [];
  const other = memberships.find(({ reason }) => sharing.unreadMemberships.includes(reason));
  if (!other) return [];
  const message = `${other.message}. An object that both place is deleted, and is missing until the other places it again`;
  return [{ object: pass.target, reason: MAY_BE_SHARED, message }];
}
