import { type PartialObject, referenceTo } from '../../../kube/objects.js';
import { deletionMarkOf } from '../../../model/protection.js';
import { askingWhy, remedyOf } from '../../../model/remedy.js';
import { isContainer, isVolume } from '../../../model/roles.js';
import type { MemberPass } from '../../../reconcile/adapter/contract.js';
import type { Manifest } from '../../../reconcile/adapter/manifest.js';
import { awaitGone } from '../../../reconcile/stuck.js';
import { isManaged } from '../api/marks.js';
import type { HubSnapshot } from '../api/snapshot.js';
import type { Work } from '../api/work.js';

/** On a Work whose preserve flag unmoor set, so that a rollback clears only those. */
export const PRESERVED_BY = 'unmoor.io/preserved-by';
/** Time for Karmada's cache to see an object lose its marks. Until then it would still delete it. */
const CACHE_LAG_MS = 5000;

/** Whether Karmada must leave the Work's objects in the member. It would delete a container with all that is in it. */
export function mustDetach(work: Work, snapshot: HubSnapshot): boolean {
  return snapshot.reasonToKeep(work) !== undefined || work.manifests.some(({ object }) => isContainer(object));
}

/** Whether someone else needs one of the Work's objects, or it has been emptied for that reason. */
export function mustSpare(pass: MemberPass, { manifests }: Work): boolean {
  return manifests.length === 0 || manifests.some(({ object }) => pass.ledger.find('shared', pass.inMember(object)));
}

/** Takes one step toward the Work's being gone. */
export async function removeWork(pass: MemberPass, snapshot: HubSnapshot, work: Work): Promise<void> {
  if (mustSpare(pass, work) && work.manifests.length > 0 && !work.metadata.deletionTimestamp) empty(pass, work);
  else if (mustDetach(work, snapshot)) await detach(pass, snapshot, work);
  else if (work.metadata.deletionTimestamp) awaitWork(pass, snapshot, work);
  else pass.delete(work);
}

/** In a member that cannot be looked into, only its template can show that a volume is protected. */
export function mustOutlive(work: Work, snapshot: HubSnapshot): boolean {
  const isProtectedVolume = ({ object, marks }: Manifest): boolean =>
    isVolume(object) && deletionMarkOf({ labels: marks, annotations: {} }) !== undefined;
  return mustDetach(work, snapshot) || work.manifests.some(isProtectedVolume);
}

/**
 * For a member that is given up on. Should it come back before its Works are released, Karmada would delete what they
 * hold, so each whose objects must stay is emptied or flagged. True while there is something to write.
 */
export function disarm(pass: MemberPass, snapshot: HubSnapshot, work: Work): boolean {
  const { manifests, metadata, preserves } = work;
  const isShared = mustSpare(pass, work);
  if (!isShared && !mustOutlive(work, snapshot)) return false;
  if (manifests.length === 0 || preserves) {
    // Karmada writes such a Work anew whenever its source changes, but not once it is being deleted.
    if (metadata.deletionTimestamp || snapshot.bindingOf(work)) return false;
    pass.delete(work);
  } else if (isShared || manifests.some(({ object }) => isContainer(object))) empty(pass, work);
  else preserve(pass, work);
  return true;
}

/** An empty Work deletes nothing. The preserve flag would rewrite the object, and take off marks that are another's too. */
function empty(pass: MemberPass, work: Work): void {
  pass.patch(work, { spec: { workload: { manifests: null } } });
}

function preserve(pass: MemberPass, work: Work): void {
  const annotations = { [PRESERVED_BY]: pass.summary.id };
  pass.patch(work, { metadata: { annotations }, spec: { preserveResourcesOnDeletion: true } });
}

/** Karmada rewrites the flag at will, so the deletion holds only for the version of the Work that has it. */
async function detach(pass: MemberPass, snapshot: HubSnapshot, work: Work): Promise<void> {
  const { deletionTimestamp } = work.metadata;
  const endangered = await hasManagedObjects(pass, work);
  if (deletionTimestamp) {
    awaitWork(pass, snapshot, work);
    // With the flag on, Karmada never finishes a Work whose object is missing or not its own.
    const hangs = work.preserves && !endangered && pass.now - Date.parse(deletionTimestamp) > CACHE_LAG_MS;
    if (hangs && !pass.intents.some(({ object }) => object.uid === work.metadata.uid))
      pass.patch(work, { spec: { preserveResourcesOnDeletion: false } });
  } else if (work.preserves || !endangered) pass.delete(work);
  else preserve(pass, work);
}

async function hasManagedObjects(pass: MemberPass, work: Work): Promise<boolean> {
  const member = await pass.member();
  if (!member) return !work.foundUnmanaged;
  const found: PartialObject[] = [];
  for (const manifest of work.manifests) {
    const object = await member.find(manifest.object);
    const placed = pass.ledger.find('inventory', pass.inMember(manifest.object));
    if (object) found.push(object);
    // Once its marks are gone, only this UID shows that the container was the hub's.
    if (object && placed && isContainer(object) && pass.hub.marks.prove(object, placed)) {
      pass.ledger.put('inventory', { ...placed, uid: object.metadata.uid });
    }
  }
  return found.some(isManaged);
}

export function awaitWork(pass: MemberPass, snapshot: HubSnapshot, work: Work): void {
  const { deletionTimestamp } = work.metadata;
  const controller =
    deletionTimestamp && snapshot.cluster(snapshot.name)?.hasAgent
      ? `the agent in ${snapshot.name}`
      : "Karmada's controller manager";
  const unseen = pass.facts.memberVisible === false && !pass.summary.request.memberKubeconfig;
  const hint = unseen && work.preserves ? ' If its object is missing in the member, pass --member-kubeconfig.' : '';
  awaitGone(pass, work, {
    reason: 'WorkNotFinalized',
    ...remedyOf(
      `Check the log of ${controller}, or the owner of any other finalizer.${hint} To see what blocks it`,
      askingWhy(referenceTo(work)),
    ),
    alsoAbandons: unseen ? work.manifests.map(({ object }) => pass.inMember(object)) : [],
  });
}
