import { type PartialObject, referenceTo } from '../../kube/objects.js';
import type { Risk } from '../../model/lists.js';
import { groupKind, type Reference, toReference } from '../../model/reference.js';
import { isCustom } from '../../model/roles.js';
import type { MemberPass } from '../adapter/contract.js';
import { callHooks, callOffHooks, isCalling } from '../hooks/calls.js';
import { acceptsSkippedHooks, outdateCalls, stopOf } from '../hooks/stopped.js';
import { dependentsOf, POD_KINDS } from '../member/dependents.js';
import type { MemberView } from '../member/view.js';
import { awaitAllGone, mayAbandon } from '../stuck.js';
import { awaitResolution, conflictOver } from './choice.js';

const UNSEEN = 'it cannot be seen to stop, so starting it elsewhere may run it twice';

export function interruptionOf(object: Reference, cluster: string): Risk {
  const message = `--stop-first: it is stopped in ${cluster}, and is down until it is ready elsewhere`;
  return { object, reason: 'StopFirst', message };
}

export function alreadyElsewhere(object: Reference, clusters: string[]): Risk[] {
  const message = `it matches --stop-first, but already runs on ${clusters.join(', ').slice(0, 200)} too, and goes on there`;
  return clusters.length > 0 ? [{ object, reason: 'AlreadyRunsElsewhere', message }] : [];
}

/** For the plan, where there is no way into the member. */
export function unseenStopOf(object: Reference): Risk {
  return { object, reason: 'StopUnseen', message: `${UNSEEN}: it waits for the abandon gate, or --member-kubeconfig` };
}

/** The member, `unseen` if it cannot be looked into, or undefined while it fails to answer. */
async function sight(pass: MemberPass): Promise<MemberView | 'unseen' | undefined> {
  try {
    return (pass.health.unseen ? undefined : await pass.member()) ?? 'unseen';
  } catch (error) {
    pass.waitForAccess(error);
    return undefined;
  }
}

/**
 * Whether a stop could be followed to its end, by sight or by an approval in its place.
 * It is asked before anything is stopped, so that no outage lasts as long as a gate.
 */
export async function canFollowStop(pass: MemberPass, workloads: Reference[]): Promise<boolean> {
  const { down, dead, abandoned } = pass.health;
  const shared = workloads.flatMap((workload) => pass.ledger.find('shared', pass.inMember(workload)) ?? []);
  for (const { reason, ...object } of shared)
    awaitResolution(pass, conflictOver(toReference(object), `it matches --stop-first, but has to stay: ${reason}`));
  if (shared.length > 0) return false;
  const member = await sight(pass);
  if (member !== 'unseen') return member !== undefined && (!down || abandoned);
  if (down && !dead) return false;
  const entries = workloads.map((it) => ({ ...pass.inMember({ ...it, uid: undefined }), reason: UNSEEN }));
  const withoutHooks = acceptsSkippedHooks(pass, workloads);
  if (mayAbandon(pass, entries)) return withoutHooks && (!down || abandoned);
  const remedy = 'Repeat the command with --member-kubeconfig, or approve the abandon gate.';
  for (const object of workloads) pass.wait({ object, reason: 'StopUnseen', message: UNSEEN, remedy, atOnce: true });
  return false;
}

/** For workloads that are to be stopped, and still run. */
export function noteRunning(pass: MemberPass, workloads: Reference[]): void {
  pass.toStop.push(...workloads);
  outdateCalls(pass, workloads);
}

/** What is left of a workload in the member: itself, its Pods, and all between. */
export async function remainsOf(member: MemberView, workloads: Reference[]): Promise<PartialObject[]> {
  const known = await member.scanKinds([...POD_KINDS, ...workloads]);
  // A custom kind may own its Pods through any other.
  const scan = workloads.some(isCustom) ? await member.scan() : known;
  const roots = (await Promise.all(workloads.map((workload) => member.find(workload)))).filter((it) => !!it);
  // An owner of a kind that cannot be listed is traced by name, like one that has gone.
  const owners = scan.gaps.length > 0 ? scan.objects.flatMap(({ metadata }) => metadata.ownerReferences) : [];
  const kinds = new Set([...scan.kinds, ...owners.map(groupKind)]);
  return [...roots, ...dependentsOf({ ...scan, kinds }, roots, workloads)];
}

/**
 * Whether workloads that the hub has been told to remove may start elsewhere. `withdrawn`: the hub says that it has
 * removed them, which is no proof, but until then it could still apply them.
 */
export async function hasStopped(pass: MemberPass, workloads: Reference[], withdrawn: boolean): Promise<boolean> {
  const stops = workloads.map((it) => stopOf(pass, it));
  const hooksHaveEnded = (isDue: () => boolean): boolean =>
    stops.map((stop) => callHooks(pass, stop, stop.object ? [stop.object] : [], isDue)).every(Boolean);
  // A hook may take hours, and the member is looked at again after it.
  if (stops.some((stop) => isCalling(pass, stop)) && !hooksHaveEnded(() => false)) return false;
  if (!(await canFollowStop(pass, workloads))) return false;
  const member = await sight(pass);
  const settled = withdrawn || pass.health.abandoned;
  if (member === undefined || !settled) return false;
  if (member === 'unseen') {
    const message = withdrawn
      ? "it was started elsewhere on its agent's word that it had stopped"
      : 'it was started elsewhere, though it may still run in the member';
    for (const object of workloads) pass.ledger.put('receipt.warnings', { object, reason: 'StopUnseen', message });
    for (const stop of stops) callOffHooks(pass, stop, 'the workload was not seen to stop');
    return hooksHaveEnded(() => false) && pass.isFresh();
  }

  const remains = await remainsOf(member, workloads);
  for (const object of remains) if (isLeftRunning(pass, object, workloads)) pass.delete(object, member.name);
  if (awaitAllGone(pass, remains, member.name).length === 0)
    return hooksHaveEnded(() => pass.isFresh()) && pass.isFresh();
  outdateCalls(pass, workloads);
  return false;
}

/** The hub is done with it or cannot reach it, so nobody else will stop it. */
function isLeftRunning(pass: MemberPass, object: PartialObject, workloads: Reference[]): boolean {
  const { name, namespace, deletionTimestamp } = object.metadata;
  const isRoot = workloads.some(
    (it) => groupKind(it) === groupKind(object) && it.name === name && it.namespace === namespace,
  );
  const placed = pass.ledger.find('inventory', referenceTo(object, pass.target.name));
  return isRoot && !deletionTimestamp && placed !== undefined && pass.hub.marks.prove(object, placed);
}

export function noteRestart(pass: MemberPass, object: Reference): void {
  const message = `it had been stopped, and the hub starts it again in ${pass.target.name}`;
  pass.ledger.put('receipt.warnings', { object, reason: 'Restarted', message });
}

export function noteUnready(pass: MemberPass, object: Reference): void {
  const message = `it was stopped in ${pass.target.name}, and was not seen ready elsewhere`;
  pass.ledger.put('receipt.warnings', { object, reason: 'ReplacementNotReady', message });
}
