import { type PartialObject, referenceTo } from '../kube/objects.js';
import type { Entry } from '../model/lists.js';
import type { Reason } from '../model/reasons.js';
import { groupKind, type Reference } from '../model/reference.js';
import { askingWhy, remedyOf } from '../model/remedy.js';
import { CREDENTIALS_FINALIZER, STOP_FINALIZER } from './cluster/claim.js';
import type { Pass } from './pass.js';

/** Each of these waits for some other object, which is the one to deal with. */
const NEVER_FORCED = [
  'foregroundDeletion',
  'orphan',
  'kubernetes.io/pvc-protection',
  'kubernetes.io/pv-protection',
  'customresourcecleanup.apiextensions.k8s.io',
  CREDENTIALS_FINALIZER,
  STOP_FINALIZER,
];

export interface Awaited {
  cluster?: string;
  reason?: Reason;
  remedy?: string;
  /** What may run on unseen if the finalizers are removed. */
  alsoAbandons?: Reference[];
  /** Waiting longer is known not to help. */
  hopeless?: boolean;
  /** What an approval brings about before the finalizers are removed, and whether that has happened. */
  first?: { what: string; isDone(): boolean };
}

export function isForcible(finalizer: string): boolean {
  return !NEVER_FORCED.includes(finalizer);
}

function forcibleFinalizers(pass: Pass, { metadata }: PartialObject): string[] {
  return metadata.finalizers.filter((name) => isForcible(name) && !pass.isOwnHold(name) && pass.mayForce(name));
}

export function finalizerEntries(pass: Pass, object: PartialObject, cluster?: string): Entry[] {
  const reference = referenceTo(object, cluster);
  return forcibleFinalizers(pass, object).map((finalizer) => ({
    ...reference,
    finalizer,
    reason: `the finalizer ${finalizer} is removed by force, so its cleanup may never run`,
  }));
}

/** Puts each entry before the abandon gate, and says whether all are approved. */
export function mayAbandon(pass: Pass, entries: Entry[]): boolean {
  const approvals = entries.map(({ reason = '', ...object }) =>
    pass.damage.isApproved('abandon', {
      ...object,
      reason: object.finalizer ? 'Finalizer' : 'Unseen',
      message: reason,
    }),
  );
  return approvals.every(Boolean);
}

/** Removes the finalizers that the gate named, and no other. */
export function forceFinalizers(pass: Pass, object: PartialObject, cluster?: string): void {
  const entries = finalizerEntries(pass, object, cluster);
  if (entries.length === 0) return;
  for (const entry of entries) pass.ledger.put('receipt.abandoned', entry);
  const finalizers = object.metadata.finalizers.filter((name) => !entries.some(({ finalizer }) => finalizer === name));
  pass.patch(object, { metadata: { finalizers } }, cluster);
}

/**
 * Waits for an object to go: as a blocker, and after --stuck-after at the abandon gate.
 * False once it has been given up on, which is all that can be done for a Pod whose node does not answer.
 */
export function awaitGone(
  pass: Pass,
  object: PartialObject,
  { cluster, reason, remedy, alsoAbandons = [], hopeless, first }: Awaited = {},
): boolean {
  const since = object.metadata.deletionTimestamp;
  const finalizers = object.metadata.finalizers.filter((name) => !pass.isOwnHold(name));
  const reference = referenceTo(object, cluster);
  const overdue =
    since !== undefined && (hopeless === true || pass.now - Date.parse(since) >= pass.options.stuckAfterMs);
  const forcible = overdue ? finalizerEntries(pass, object, cluster) : [];

  if (overdue && finalizers.length === 0 && groupKind(object) === '/Pod') {
    const entry = { ...reference, reason: 'its node has not stopped it, so it may still run' };
    if (mayAbandon(pass, [entry])) {
      pass.ledger.put('receipt.abandoned', entry);
      return false;
    }
  }
  const unseen = alsoAbandons.map((it) => ({ ...it, reason: 'it may still run' }));
  const shown = first ? forcible.map((it) => ({ ...it, reason: `${first.what}, and then ${it.reason}` })) : forcible;
  if (forcible.length > 0 && mayAbandon(pass, [...shown, ...unseen]) && (first?.isDone() ?? true)) {
    for (const entry of unseen) pass.ledger.put('receipt.abandoned', entry);
    forceFinalizers(pass, object, cluster);
  }

  const held = since !== undefined && finalizers.length > 0;
  const finalizing = `Check the controller that owns the finalizer.${first ? ' What it may need stays until it is done.' : ''}`;
  const usual = remedyOf(held ? `${finalizing} For more` : 'See what blocks it', askingWhy(reference));
  pass.wait({
    object: reference,
    reason: reason ?? (held ? 'FinalizerPending' : 'StillPresent'),
    message: held ? `blocked by the finalizer ${finalizers.join(', ')}` : 'it has not gone yet',
    ...(remedy ? { remedy } : usual),
    since,
    atOnce: overdue,
  });
  return true;
}

/** Waits for objects in a member to go, and returns those that have not been given up on. */
export function awaitAllGone(pass: Pass, objects: PartialObject[], cluster: string): PartialObject[] {
  const queued = behindHeldOwners(objects);
  return [...new Set(objects)].filter((object) => queued.has(object) || awaitGone(pass, object, { cluster }));
}

/** The garbage collector starts on these only once an owner's finalizer is off, so that owner is the one to name. */
export function behindHeldOwners(objects: PartialObject[]): Set<PartialObject> {
  const dependents = new Map<string, PartialObject[]>();
  for (const object of objects.filter(({ metadata }) => !metadata.deletionTimestamp)) {
    for (const { uid } of object.metadata.ownerReferences)
      dependents.set(uid, [...(dependents.get(uid) ?? []), object]);
  }
  const below = ({ metadata }: PartialObject): PartialObject[] => dependents.get(metadata.uid) ?? [];
  const isHeld = ({ metadata: { deletionTimestamp, finalizers } }: PartialObject): boolean =>
    deletionTimestamp !== undefined && finalizers.length > 0 && !finalizers.includes('foregroundDeletion');
  const queued = new Set(objects.filter(isHeld).flatMap(below));
  for (const object of queued) for (const dependent of below(object)) queued.add(dependent);
  return queued;
}
