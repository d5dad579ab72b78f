import { type PartialObject, referenceTo } from '../../kube/objects.js';
import { kindOf } from '../../model/kinds.js';
import type { ItemOf, Placed, Risk } from '../../model/lists.js';
import { deletionMarkOf } from '../../model/protection.js';
import { addressOf, describe, groupKind, type Kind, type Reference } from '../../model/reference.js';
import { isContainer } from '../../model/roles.js';
import type { MemberPass } from '../adapter/contract.js';
import { dependentsOf } from './dependents.js';
import { isStrayKept } from './leftovers.js';
import { placedByOtherKind } from './other-hubs.js';
import { departingManifests } from './traffic.js';
import { readUsers, scanPermitted, type User, userKindsOf, WORKLOAD_KINDS } from './uses.js';
import type { MemberView, Scan } from './view.js';

export type Shared = ItemOf<'shared'>;

export const USES_UNSEEN = 'UsesUnseen';

/** What the hub placed in the member, and someone else needs. Without a `scan`, only the kinds that it placed are read. */
export async function findShared(pass: MemberPass, member: MemberView | undefined, scan?: Scan): Promise<Shared[]> {
  const { ledger, hub } = pass;
  const inventory = ledger.items('inventory');
  if (!member) return hub.sharing.claimedByOthers(pass, undefined, []);
  const seen = scan ?? (await scanPermitted(member, inventory));
  const placedAs = (object: PartialObject): Placed | undefined =>
    ledger.find('inventory', referenceTo(object, member.name));
  const isStray = (object: PartialObject): boolean => {
    const claim = object.metadata.ownerReferences.length === 0 ? hub.marks.claim(object) : undefined;
    return claim !== undefined && !claim.doubt;
  };
  const present = seen.objects.filter((object) => placedAs(object) ?? isStray(object));
  const theirs = [
    ...(await placedByOtherKind(pass, member, present)),
    ...(await hub.sharing.claimedByOthers(pass, member, present)),
  ];

  const taken = new Set(theirs.map(addressOf));
  const leaves = (object: PartialObject): boolean => {
    const reference = referenceTo(object, member.name);
    if (taken.has(addressOf(reference)) || pass.isLeft(reference)) return false;
    const placed = placedAs(object);
    // No Work takes a leftover away, and unmoor does not either.
    if ((!placed || kindOf(pass.summary).followsRemoval) && deletionMarkOf(object.metadata)) return false;
    // Once it has been handed over, only its UID shows that it was the hub's.
    if (placed)
      return (
        !placed.keep &&
        !placed.bookkeeping &&
        (hub.marks.prove(object, placed) || ledger.find('shared', reference)?.uid === reference.uid)
      );
    return !isStrayKept(object, pass.options);
  };
  const leaving = present.filter((object) => leaves(object) && !isContainer(object));
  const usable = leaving.filter(
    (object) =>
      !object.metadata.deletionTimestamp && userKindsOf(object).length > 0 && !hub.sharing.isMachinery(object),
  );
  const departed = inventory.filter((placed) => !placed.keep && !placed.bookkeeping && !isContainer(placed));
  const used = usable.length > 0 ? await findUsed(member, usable, leaving, departed) : [];
  return [...theirs.map((entry) => ({ ...entry, theirs: true })), ...used];
}

/** The kinds that could use what leaves, and that cannot be listed. */
export async function unseenUses(pass: MemberPass, member: MemberView): Promise<Risk[]> {
  const userKinds = (await departingManifests(pass))
    .filter(({ object }) => !pass.hub.sharing.isMachinery({ ...object, metadata: object }))
    .flatMap(({ object }) => userKindsOf(object));
  const { kinds: read } = await scanPermitted(member, userKinds);
  const unread = userKinds.filter((kind) => !read.has(groupKind(kind)));
  const kinds = [...new Set(unread.map(({ kind }) => kind))].sort().join(', ');
  const message = `these kinds cannot be listed in it, so something that they need may be deleted: ${kinds}`;
  return kinds ? [{ object: pass.target, reason: USES_UNSEEN, message }] : [];
}

/** Those of `usable` that something needs which stays, or which is itself needed. */
async function findUsed(
  member: MemberView,
  usable: PartialObject[],
  leaving: PartialObject[],
  departed: Reference[],
): Promise<Shared[]> {
  const userKinds = [...new Map(usable.flatMap(userKindsOf).map((kind) => [groupKind(kind), kind])).values()];
  const isOf = (wanted: Kind[], object: Kind): boolean => wanted.some((it) => groupKind(it) === groupKind(object));
  const namespaces = new Set(usable.map((it) => (it.kind === 'RoleBinding' ? undefined : it.metadata.namespace)));
  const mayUse = ({ metadata, ...kind }: PartialObject): boolean =>
    isOf(userKinds, kind) &&
    !metadata.deletionTimestamp &&
    (namespaces.has(undefined) || namespaces.has(metadata.namespace));
  const stayingIn = (scan: Scan): PartialObject[] => {
    const going = new Set([...leaving, ...dependentsOf(scan, leaving, departed)].map(({ metadata }) => metadata.uid));
    return scan.objects.filter((object) => !going.has(object.metadata.uid) && mayUse(object));
  };
  const someKinds = await scanPermitted(member, [...userKinds, ...WORKLOAD_KINDS, ...leaving]);
  let staying = stayingIn(someKinds);
  // An owner of another kind may lead back to the hub.
  const hasUnreadOwner = ({ metadata }: PartialObject): boolean =>
    metadata.ownerReferences.some((owner) => !someKinds.kinds.has(groupKind(owner)));
  if (staying.some(hasUnreadOwner)) staying = stayingIn(await member.scan());
  if (staying.length === 0) return [];

  const stayingKinds = new Set([...staying, ...usable].map(groupKind));
  const users = await readUsers(
    member,
    userKinds.filter((kind) => stayingKinds.has(groupKind(kind))),
    namespaces.size === 1 ? [...namespaces][0] : undefined,
  );
  return followUses(users, new Set(staying.map(({ metadata }) => metadata.uid)), usable, member.name);
}

function followUses(users: User[], staying: Set<string>, usable: PartialObject[], cluster: string): Shared[] {
  const byAddress = new Map(usable.map((object) => [addressOf(referenceTo(object)), object]));
  const usersByUid = new Map(users.map((user) => [user.metadata.uid, user]));
  const bindingsByAccount = new Map<string, string[]>();
  for (const binding of users) {
    for (const account of binding.accounts.map(addressOf))
      bindingsByAccount.set(account, [...(bindingsByAccount.get(account) ?? []), addressOf(referenceTo(binding))]);
  }
  const used: Shared[] = [];
  const queue = users.filter(({ metadata }) => staying.has(metadata.uid));
  for (const user of queue) {
    const named = user.uses.map(addressOf);
    for (const address of [...named, ...named.flatMap((it) => bindingsByAccount.get(it) ?? [])]) {
      const object = byAddress.get(address);
      if (!object) continue;
      byAddress.delete(address);
      used.push({ ...referenceTo(object, cluster), reason: `${describe(referenceTo(user))} stays, and uses it` });
      const next = usersByUid.get(object.metadata.uid);
      if (next) queue.push(next);
    }
  }
  return used;
}

/**
 * Records what stays. Returns the rest: a hub that cannot withdraw an object without deleting it takes along
 * whatever it still places.
 */
export async function recordShared(pass: MemberPass, found: Shared[]): Promise<Shared[]> {
  const { ledger, hub } = pass;
  const placed = hub.sparesContainers || found.length === 0 ? [] : await hub.placed(pass);
  const stillPlaced = new Map(placed.map((object) => [addressOf(object), object]));
  ledger.clear('shared');
  for (const entry of found) if (!stillPlaced.has(addressOf(entry))) ledger.put('shared', entry);
  return found.filter((entry) => {
    const object = stillPlaced.get(addressOf(entry));
    return object !== undefined && !object.keep && !object.bookkeeping;
  });
}

/** The lines of a plan or receipt for what stays. */
export function sharedEntries({ ledger }: MemberPass): ItemOf<'plan.keep'>[] {
  return ledger.items('shared').map(({ theirs: _theirs, unsure: _unsure, ...entry }) => entry);
}
