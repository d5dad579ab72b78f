import { z } from 'zod';
import type { KubeClient } from '../../../kube/client.js';
import { hasCode } from '../../../kube/errors.js';
import { type KubeObject, listOf, partialObjectSchema } from '../../../kube/objects.js';
import type { Placed, Risk } from '../../../model/lists.js';
import { addressOf, groupKind, type Kind, toReference } from '../../../model/reference.js';
import { isVolume, roleOf } from '../../../model/roles.js';
import type { MemberPass } from '../../../reconcile/adapter/contract.js';
import type { Marks } from '../../../reconcile/adapter/facts.js';
import type { Candidate } from '../../../reconcile/adapter/links.js';
import { type Manifest, manifestSchema } from '../../../reconcile/adapter/manifest.js';
import { Choice } from '../../../reconcile/eviction/choice.js';
import type { MemberView } from '../../../reconcile/member/view.js';
import { APPLIED_WORK, memberNamespaceOf, PREFIX, WORK, WORK_FINALIZER } from './names.js';
import { appliedResourceSchema } from './objects.js';
import type { HubSnapshot } from './snapshot.js';

const text = z.string().default('');
const appliedWorkSchema = partialObjectSchema.extend({
  spec: z.object({ workName: text, workNamespace: text }),
  status: z
    .object({
      appliedResources: listOf(appliedResourceSchema),
    })
    .prefault({}),
});
export type AppliedWork = z.infer<typeof appliedWorkSchema>;
export const parseAppliedWork = (object: KubeObject): AppliedWork => appliedWorkSchema.parse(object);

const isAppliedWork = (kind: Kind): boolean => groupKind(kind) === groupKind(APPLIED_WORK);

/** An object is KubeFleet's by its owner: the AppliedWork that has its Work's name. */
export const marks: Marks = {
  prove: ({ metadata: { ownerReferences: owners }, ...kind }, { placedBy }) =>
    isAppliedWork(kind) || (owners.every(isAppliedWork) && owners.some(({ name }) => name === placedBy)),
  claim: () => undefined,
  isMark: (key) => key.startsWith(PREFIX),
  isOwner: isAppliedWork,
  protectionOf: () => undefined,
};

export function placedBy(cluster: string, work: string, objects: Placed[], choice?: Choice): Placed[] {
  return [
    ...objects.map((object) => ({
      ...toReference({ ...object, cluster }),
      placedBy: work,
      keep: choice?.reasonToKeep(object),
      code: choice?.codeToKeep(object),
    })),
    { ...APPLIED_WORK, name: work, cluster, bookkeeping: true },
  ];
}

async function readAppliedWorks(member: KubeClient): Promise<AppliedWork[]> {
  return (await member.snapshot(APPLIED_WORK, {}, parseAppliedWork)).items;
}

/** A cluster that does not serve the kind has none. */
export async function listAppliedWorks(api: KubeClient): Promise<AppliedWork[]> {
  try {
    return await readAppliedWorks(api);
  } catch (error) {
    if (!hasCode(error, 404)) throw error;
    return [];
  }
}

/** The hub records no id for a member, but the member records which namespace of the hub each of its Works came from. */
export async function recognises({ hub, member, name, scope }: Candidate): Promise<boolean | undefined> {
  const namespace = memberNamespaceOf(name);
  const applied = await readAppliedWorks(member).catch((error: unknown) => {
    if (!hasCode(error, 404)) throw error;
  });
  if (!applied) return false;
  const named = applied.filter(({ spec }) => spec.workNamespace === namespace);
  if (scope !== 'orphans' && applied.length > 0) return named.length > 0;
  const works = await hub.list(WORK, { namespace, metadataOnly: true });
  if (scope !== 'orphans')
    return works.some(({ metadata }) => metadata.finalizers.includes(WORK_FINALIZER)) ? false : undefined;
  // In another hub's member of the same name, every AppliedWork would look like an orphan.
  const ours = new Set(works.map(({ metadata }) => metadata.name));
  return named.length === 0 ? ours.size === 0 : named.some(({ metadata }) => ours.has(metadata.name));
}

/** No Work has the manifests of what a leave left, so --keep goes by the objects themselves. */
async function choiceAmong(member: MemberView, snapshot: HubSnapshot, left: AppliedWork[]): Promise<Choice> {
  const objects = left.flatMap(({ status }) => status.appliedResources.map(toReference));
  if (snapshot.choice.wishes.keep === undefined || objects.length === 0) return snapshot.choice;
  const addresses = new Set(objects.map(addressOf));
  const manifests: Manifest[] = [];
  for (const { apiVersion, kind } of new Map(objects.map((object) => [groupKind(object), object])).values()) {
    const options = { metadataOnly: ['Secret', 'ConfigMap'].includes(kind) };
    const { items } = await member.api.snapshot({ apiVersion, kind }, options, (it) => manifestSchema.parse(it));
    manifests.push(...items.filter(({ object }) => addresses.has(addressOf(object))));
  }
  return new Choice(snapshot.choice.wishes, [
    ...snapshot.contents.works.flatMap((work) => work.manifests),
    ...manifests,
  ]);
}

/**
 * Adds to the inventory what an earlier leave left running, and returns the outages that removing it means.
 * With `all`, the same for what a leave under way is leaving behind.
 */
export async function findUnreplaced(
  pass: MemberPass,
  member: MemberView,
  snapshot: HubSnapshot,
  all: boolean,
): Promise<Risk[]> {
  const tended = new Set(all ? [] : snapshot.contents.works.map(({ metadata }) => metadata.name));
  const left = (await readAppliedWorks(member.api)).filter(
    ({ spec, metadata }) =>
      spec.workNamespace === memberNamespaceOf(snapshot.name) &&
      !tended.has(metadata.name) &&
      !metadata.deletionTimestamp,
  );
  const choice = await choiceAmong(member, snapshot, left);
  const placed = left.flatMap(({ metadata, status }) =>
    placedBy(snapshot.name, metadata.name, status.appliedResources, choice),
  );
  for (const object of placed) pass.ledger.put('inventory', object);
  const serving = placed.filter(
    (it) => !it.keep && !it.bookkeeping && (isVolume(it) || ['workload', 'custom'].includes(roleOf(it))),
  );
  return serving.map((object) => ({
    object: toReference(object),
    reason: 'NoPlacement',
    message: 'it kept running when the member left the fleet, and no replacement is known',
  }));
}

export async function acceptsUnreplaced(pass: MemberPass, snapshot: HubSnapshot, all: boolean): Promise<boolean> {
  const member = pass.health.unseen ? undefined : await pass.member();
  const outages = member ? await findUnreplaced(pass, member, snapshot, all) : [];
  return pass.acceptsOutage(outages, 'Cancel, and unjoin with --keep-workloads');
}
