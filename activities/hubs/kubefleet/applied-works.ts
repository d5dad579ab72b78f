import { z } from 'zod';
import type { Placed, Risk } from '../../../model/lists.js';
import { groupKind, type Kind, toReference } from '../../../model/reference.js';
import { isVolume, roleOf } from '../../../model/roles.js';
import type { KubeClient } from '../../kube/client.js';
import { hasCode } from '../../kube/errors.js';
import { headerSchema, listOf } from '../../kube/objects.js';
import { KEPT_BY_REQUEST } from '../../member/leftovers.js';
import type { MemberView } from '../../member/view.js';
import type { Look } from '../../survey/look.js';
import type { Marks } from '../hub.js';
import { APPLIED_WORK, memberNamespaceOf, PREFIX, WORK_FINALIZER } from './names.js';
import type { Work } from './objects.js';
import type { Site } from './site.js';

const text = z.string().default('');
/** How KubeFleet's statuses name an object. */
export const appliedResourceSchema = z
  .object({ group: text, version: text, kind: text, namespace: text, name: text })
  .transform(({ group, version, ...rest }) => ({ ...rest, apiVersion: group ? `${group}/${version}` : version }));
const appliedWorkSchema = headerSchema.extend({
  spec: z.object({ workNamespace: z.string() }),
  status: z
    .object({
      appliedResources: listOf(appliedResourceSchema),
    })
    .prefault({}),
});
type AppliedWork = z.infer<typeof appliedWorkSchema>;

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

export function placedBy(cluster: string, work: string, objects: Placed[], keepWorkloads: boolean): Placed[] {
  const keep = keepWorkloads ? KEPT_BY_REQUEST : undefined;
  return [
    ...objects.map((object) => ({ ...toReference({ ...object, cluster }), placedBy: work, keep })),
    { ...APPLIED_WORK, name: work, cluster, bookkeeping: true },
  ];
}

async function listAppliedWorks(member: KubeClient): Promise<AppliedWork[]> {
  return (await member.snapshot(APPLIED_WORK, {}, (object) => appliedWorkSchema.parse(object))).items;
}

/** The hub records no id for a member, but the member records which namespace of the hub each of its Works came from. */
export async function showsWorks(member: KubeClient, cluster: string, works: Work[]): Promise<boolean | undefined> {
  const applied = await listAppliedWorks(member).catch((error: unknown) => {
    if (!hasCode(error, 404)) throw error;
  });
  if (!applied) return false;
  if (applied.some(({ spec }) => spec.workNamespace === memberNamespaceOf(cluster))) return true;
  return applied.length > 0 || works.some(({ metadata }) => metadata.finalizers.includes(WORK_FINALIZER))
    ? false
    : undefined;
}

/**
 * Adds to the inventory what an earlier leave left running, and returns the outages that removing it means.
 * With `all`, the same for what a leave under way is leaving behind.
 */
export async function findUnreplaced(look: Look, member: MemberView, site: Site, all: boolean): Promise<Risk[]> {
  const tended = new Set(all ? [] : site.contents.works.map(({ metadata }) => metadata.name));
  const left = (await listAppliedWorks(member.api)).filter(
    ({ spec, metadata }) =>
      spec.workNamespace === memberNamespaceOf(site.name) && !tended.has(metadata.name) && !metadata.deletionTimestamp,
  );
  const placed = left.flatMap(({ metadata, status }) =>
    placedBy(site.name, metadata.name, status.appliedResources, look.options.keepWorkloads),
  );
  for (const object of placed) look.ledger.put('inventory', object);
  const serving = placed.filter(
    (it) => !it.keep && !it.bookkeeping && (isVolume(it) || ['workload', 'custom'].includes(roleOf(it))),
  );
  return serving.map((object) => ({
    object: toReference(object),
    reason: 'NoPlacement',
    message: 'a leave left it running, and no replacement is known',
  }));
}

export async function acceptsUnreplaced(look: Look, site: Site, all: boolean): Promise<boolean> {
  const member = look.standing.unseen ? undefined : await look.member();
  const outages = member ? await findUnreplaced(look, member, site, all) : [];
  return look.acceptsOutage(outages, 'Cancel, and unjoin with --keep-workloads');
}
