import { NAMESPACE, type PartialObject, referenceTo, STATEFUL_SET } from '../../kube/objects.js';
import type { Placed } from '../../model/lists.js';
import { addressOf, groupKind, groupOf } from '../../model/reference.js';
import { isContainer, isVolume } from '../../model/roles.js';
import type { MemberPass } from '../adapter/contract.js';
import { awaitAllGone, awaitGone } from '../stuck.js';
import { reasonToKeep, stuckInside } from './containers.js';
import { dependentsOf, POD_KINDS } from './dependents.js';
import { findLeftovers } from './evidence.js';
import { checkKept } from './kept.js';
import { findShared, recordShared } from './shared.js';
import type { MemberView, Scan } from './view.js';

/** The stage of outcomes that are seen in the member. */
export const IN_MEMBER = 'member';
/** Kubernetes leaves a deleted namespace alone for this long, so to scan the member again any sooner is in vain. */
const NAMESPACE_GRACE_MS = 5000;

/** Removes what is provably the hub's and that the hub no longer looks after. Done when none of it is left. */
export async function cleanMember(
  pass: MemberPass,
  member: MemberView,
  { withContainers = false } = {},
): Promise<boolean> {
  const scan = await member.scan();
  if (!isThorough(pass, scan)) return false;
  await recordShared(pass, await findShared(pass, member, scan));
  let leftovers = await findLeftovers(pass, scan);
  if (leftovers.doomed.some(({ metadata }) => !metadata.deletionTimestamp)) {
    // Read after the member: something that arrived meanwhile has its record on the hub by now, and is no leftover.
    await pass.session.refresh();
    leftovers = await findLeftovers(pass, scan);
  }
  const { doomed, containers, handedOver, spared, strays } = leftovers;
  const inMember = (object: PartialObject): Placed => referenceTo(object, member.name);

  for (const entry of spared) pass.ledger.put('receipt.kept', entry);
  for (const { object, ...why } of handedOver) pass.ledger.put('receipt.kept', { ...inMember(object), ...why });
  // The hub let go of it, which is all that its release shows.
  for (const entry of pass.ledger.items('shared')) pass.ledger.drop('receipt.deleted', entry);
  const staying = handedOver.map(({ object }) => object);
  const outside = staying.filter((object) => !isContainer(object));
  for (const object of new Set([...staying, ...dependentsOf(scan, outside, [])])) removeMarks(pass, object);

  const terminating = doomed.filter(({ metadata }) => metadata.deletionTimestamp);
  // Its Pods outlive it, and are traced to it by the inventory.
  for (const object of terminating.filter((it) => strays.has(it))) pass.ledger.put('inventory', inMember(object));
  const standing = doomed.filter(({ metadata }) => !metadata.deletionTimestamp);
  for (const object of standing.filter((it) => !strays.has(it) || acceptsLossOf(pass, scan, it))) {
    const reference = inMember(object);
    if (strays.has(object)) pass.ledger.put('inventory', reference);
    pass.expect(IN_MEMBER, reference, { ...reference, reason: 'the hub left it behind' });
    pass.delete(object, member.name);
  }
  const awaited = awaitAllGone(pass, [...terminating, ...lingeringAfter(pass, scan, doomed)], member.name);
  checkKept(pass, scan, await pass.hub.placed(pass));
  settleDeletions(pass, scan);
  if (standing.length + awaited.length > 0) return false;
  return !withContainers || removeContainers(pass, member, scan, containers);
}

/** The Pods and other dependents of what the hub has taken away. */
export function lingeringAfter(pass: MemberPass, scan: Scan, doomed: PartialObject[]): PartialObject[] {
  const departed = pass.ledger
    .items('inventory')
    .filter((placed) => !placed.keep && !placed.bookkeeping && !isContainer(placed) && !pass.isLeft(placed));
  const addresses = new Set(departed.map(addressOf));
  const present = new Set(scan.objects.map((object) => addressOf(referenceTo(object, pass.target.name))));
  // A Service's Endpoints have no owner reference, but go with it all the same.
  const endpoints = scan.objects.filter((object) => {
    const service = addressOf({ ...referenceTo(object, pass.target.name), kind: 'Service' });
    const controlled = Object.keys(object.metadata.labels).some((key) => pass.hub.marks.isMark(key));
    return groupKind(object) === '/Endpoints' && controlled && addresses.has(service) && !present.has(service);
  });
  return [...dependentsOf(scan, doomed, departed), ...endpoints];
}

/** A gap where the hub placed something is a blocker. Any other is a warning, and keeps every namespace. */
function isThorough(pass: MemberPass, { gaps }: Scan): boolean {
  const needed = [...pass.ledger.items('inventory'), ...POD_KINDS, NAMESPACE];
  const blocking = gaps.filter(({ group, kind }) =>
    needed.some((it) => groupOf(it) === group && (!kind || it.kind === kind)),
  );
  const risk = { object: pass.target, reason: 'MemberUnreadable' } as const;
  const [first] = blocking;
  if (first) {
    const remedy = 'Restore that API in the member, or grant the right to list it.';
    pass.wait({ ...risk, message: first.message, remedy, atOnce: true });
  } else if (gaps.length > 0) {
    const names = [...new Set(gaps.map(({ group, kind }) => [kind, group].filter(Boolean).join('.')))];
    const message = `Not searched, though the hub placed nothing there: ${names.join(', ').slice(0, 2000)}`;
    pass.ledger.put('receipt.warnings', { ...risk, message });
  }
  return !first;
}

function acceptsLossOf(pass: MemberPass, scan: Scan, stray: PartialObject): boolean {
  const risk = {
    object: referenceTo(stray, pass.target.name),
    reason: 'DataLoss',
    message: 'deleting it may destroy its data',
  } as const;
  const holdsData = stray.kind === STATEFUL_SET.kind || [stray, ...dependentsOf(scan, [stray], [])].some(isVolume);
  return !holdsData || pass.acceptsOutage([risk], "Remove the hub's labels from it to keep it");
}

function removeMarks(pass: MemberPass, object: PartialObject): void {
  const marksIn = (map: Record<string, string>): Record<string, null> =>
    Object.fromEntries(Object.keys(map).flatMap((key) => (pass.hub.marks.isMark(key) ? [[key, null]] : [])));
  const { ownerReferences } = object.metadata;
  const owners = ownerReferences.filter((owner) => !pass.hub.marks.isOwner(owner));
  // A dependent's labels may be what its owner selects it by, and its controller keeps them in step.
  const labels = owners.length === 0 ? marksIn(object.metadata.labels) : {};
  const annotations = marksIn(object.metadata.annotations);
  const disowned = owners.length < ownerReferences.length && { ownerReferences: owners };
  if (!disowned && Object.keys({ ...labels, ...annotations }).length === 0) return;
  pass.patch(object, { metadata: { labels, annotations, ...disowned } }, pass.target.name);
}

function settleDeletions(pass: MemberPass, scan: Scan): void {
  const present = new Map(scan.objects.map((o) => [addressOf(referenceTo(o, pass.target.name)), o.metadata.uid]));
  for (const outcome of pass.expected(IN_MEMBER)) {
    const uid = present.get(addressOf(outcome.object));
    if (uid === undefined || (outcome.object.uid && outcome.object.uid !== uid)) pass.settle(outcome);
    else if (pass.ledger.find('receipt.kept', outcome.object)) pass.forget(outcome);
  }
}

async function removeContainers(
  pass: MemberPass,
  member: MemberView,
  scan: Scan,
  containers: PartialObject[],
): Promise<boolean> {
  let done = true;
  for (const container of containers) {
    const reference = referenceTo(container, member.name);
    if (container.metadata.deletionTimestamp) {
      for (const object of [container, ...stuckInside(scan, container)])
        awaitGone(pass, object, { cluster: member.name });
      if (groupKind(container) === groupKind(NAMESPACE)) {
        const waited = pass.session.waitTracker.ageOf(`terminating ${container.metadata.uid}`);
        pass.pauseMs = Math.max(pass.pauseMs, NAMESPACE_GRACE_MS - waited);
      }
      done = false;
      continue;
    }
    const reason = await reasonToKeep(container, member, scan, new Set());
    if (reason) {
      pass.ledger.put('receipt.kept', { ...reference, reason });
      removeMarks(pass, container);
    } else {
      pass.ledger.drop('receipt.kept', reference);
      pass.expect(IN_MEMBER, reference);
      pass.delete(container, member.name);
    }
  }
  return done && pass.intents.length === 0;
}
