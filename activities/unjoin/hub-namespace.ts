import pLimit from 'p-limit';
import { hasCode } from '../../kube/errors.js';
import { NAMESPACE, type PartialObject, referenceTo, SECRET } from '../../kube/objects.js';
import { missingPermissions } from '../../kube/permissions.js';
import { isStored } from '../../kube/reader.js';
import type { Risk } from '../../model/lists.js';
import { DELETION_PROTECTED, deletionMarkOf } from '../../model/protection.js';
import { addressOf, groupOf, toReference } from '../../model/reference.js';
import type { MemberPass } from '../../reconcile/adapter/contract.js';
import { isFurniture } from '../../reconcile/member/containers.js';

export const COLLATERAL = 'Collateral';

/** Both hubs delete their namespace for a member with all that is in it. This is what of it is not the member's. */
export async function collateralOnHub(pass: MemberPass): Promise<Risk[]> {
  const { api, namespace, sharing } = pass.hub;
  const { resources } = await api.discovery.catalogue();
  const kinds = resources.filter((it) => it.namespaced && isStored(it) && !sharing.groups.test(groupOf(it)));
  const lists = await pLimit(4).map(kinds, (kind) => api.list(kind, { namespace, metadataOnly: true }).catch(skipKind));
  const [strangers, marked]: [PartialObject[], Risk[]] = [[], []];
  for (const object of lists.flatMap((list) => list ?? [])) {
    const { deletionTimestamp, ownerReferences } = object.metadata;
    const isHubs = ownerReferences.some((owner) => sharing.groups.test(groupOf(owner)));
    const mark = !deletionTimestamp && deletionMarkOf(object.metadata);
    if (mark) {
      const message = `the hub would delete it with the namespace ${namespace}, but it is protected from deletion by ${mark}`;
      marked.push({ object: referenceTo(object), reason: DELETION_PROTECTED, message });
    } else if (!deletionTimestamp && !isHubs && !isFurniture(object) && !(await sharing.isFromJoining(pass, object)))
      strangers.push(object);
  }
  const entries = [
    ...strangers.map((object) => ({ ...referenceTo(object), reason: 'joining did not put it there' })),
    ...(await sharing.neededInNamespace(pass)),
  ];
  const collateral = [...new Map(entries.map((entry) => [addressOf(entry), entry])).values()].map((entry): Risk => ({
    object: toReference(entry),
    reason: COLLATERAL,
    message: `the hub deletes it with the namespace ${namespace}, but ${entry.reason}`,
  }));
  return [...marked, ...collateral];
}

/** Tells whoever approves the plan that the namespace may hold more than `collateralOnHub` could see. */
export async function noteUnlistedOnHub({ hub: { api, namespace }, ledger }: MemberPass): Promise<void> {
  const planned = ledger.find('plan.delete', { ...NAMESPACE, name: namespace });
  if (!planned || (await missingPermissions(api, [{ ...SECRET, namespace, verbs: ['list'] }])).length === 0) return;
  const reason =
    "any Secret or custom resource in it goes too. unmoor may not list those without the chart's rbac.readAll";
  ledger.put('plan.delete', { ...planned, reason });
}

/** An unjoin does not need the right to list every kind, and a kind may have gone since discovery. */
function skipKind(error: unknown): undefined {
  if (!hasCode(error, 403, 404)) throw error;
  return undefined;
}
