import { NAMESPACE, type PartialObject, referenceTo } from '../../kube/objects.js';
import { protectedBy } from '../../model/kept.js';
import { kindOf } from '../../model/kinds.js';
import type { Entry } from '../../model/lists.js';
import { deletionMarkOf } from '../../model/protection.js';
import { groupKind } from '../../model/reference.js';
import { isContainer } from '../../model/roles.js';
import type { MemberPass } from '../adapter/contract.js';
import { lingeringAfter } from './clean.js';
import { reasonToKeep } from './containers.js';
import { dependentsOf } from './dependents.js';
import { findLeftovers } from './evidence.js';
import { findShared, recordShared } from './shared.js';
import type { MemberView, Scan } from './view.js';
import { readVolumes, traceVolumes } from './volumes.js';

interface Present {
  /** Provably the hub's, and meant to go. */
  own: PartialObject[];
  /** Somebody else's, where the hub placed something. */
  foreign: PartialObject[];
}

async function findInventory(pass: MemberPass, member: MemberView, scan: Scan): Promise<Present> {
  const { ledger, hub } = pass;
  const present: Present = { own: [], foreign: [] };
  for (const placed of ledger
    .items('inventory')
    .filter((it) => !it.keep && !pass.isLeft(it) && !ledger.find('shared', it))) {
    const object = scan.kinds.has(groupKind(placed)) ? await member.find(placed) : undefined;
    if (object) (hub.marks.prove(object, placed) ? present.own : present.foreign).push(object);
  }
  return present;
}

/** The UIDs of all that leaves the member with the hub's objects. */
export async function goingWithHub(
  pass: MemberPass,
  member: MemberView,
  scan: Scan,
  also: PartialObject[] = [],
): Promise<Set<string>> {
  const roots = [...(await findInventory(pass, member, scan)).own, ...also].filter((object) => !isContainer(object));
  // Endpoints go with their Service, though it does not own them.
  const services = new Set(
    roots.filter(({ kind }) => kind === 'Service').map(({ metadata }) => `${metadata.namespace}/${metadata.name}`),
  );
  const endpoints = scan.objects.filter(
    ({ kind, metadata }) => kind === 'Endpoints' && services.has(`${metadata.namespace}/${metadata.name}`),
  );
  return new Set([...roots, ...endpoints, ...lingeringAfter(pass, scan, roots)].map(({ metadata }) => metadata.uid));
}

/** Adds to the plan what the member itself shows: leftovers, objects that are not the hub's, and each container's fate. */
export async function forecastMember(pass: MemberPass, member: MemberView): Promise<void> {
  const { ledger, hub } = pass;
  const scan = await member.scan();
  if (kindOf(pass.summary).followsRemoval) await recordShared(pass, await findShared(pass, member, scan));
  const { doomed, containers, handedOver, spared } = await findLeftovers(pass, scan);
  const { own, foreign } = await findInventory(pass, member, scan);
  const entryOf = (object: PartialObject, reason: string): Entry => ({ ...referenceTo(object, member.name), reason });

  for (const object of doomed) ledger.put('plan.delete', entryOf(object, "it has the hub's marks, but no Work"));
  const staying = handedOver.map(({ object, reason, code }) => ({ ...entryOf(object, reason), code }));
  for (const entry of [
    ...staying,
    ...spared,
    ...foreign.map((object) => entryOf(object, 'the hub does not manage it')),
  ]) {
    ledger.drop('plan.delete', entry);
    ledger.put('plan.keep', entry);
  }

  const going = await goingWithHub(pass, member, scan, doomed);
  if (!kindOf(pass.summary).followsRemoval) await forecastVolumes(pass, member, scan, going);
  const stillPlaced = hub.sparesContainers && kindOf(pass.summary).removesMember ? own.filter(isContainer) : [];
  for (const container of new Set([...containers, ...stillPlaced])) {
    const protection = deletionMarkOf(container.metadata) ?? hub.marks.protectionOf(container);
    // The hub's own record goes once what it holds has gone or been handed over.
    const kept = isContainer(container) ? await reasonToKeep(container, member, scan, going) : undefined;
    const reason = protection ? protectedBy(protection).reason : kept;
    ledger.put(
      reason ? 'plan.keep' : 'plan.delete',
      entryOf(container, reason ?? "it contains only the hub's objects"),
    );
  }
  const [gap] = scan.gaps;
  if (gap) ledger.put('plan.risks', { object: pass.target, reason: 'MemberUnreadable', message: gap.message });
}

async function forecastVolumes(pass: MemberPass, member: MemberView, scan: Scan, going: Set<string>): Promise<void> {
  const { ledger } = pass;
  const inMember = (object: PartialObject): Entry => referenceTo(object, member.name);
  const kept: PartialObject[] = [];
  for (const placed of ledger.items('inventory').filter(({ keep }) => keep)) {
    const object = scan.kinds.has(groupKind(placed)) ? await member.find(placed) : undefined;
    if (object) kept.push(object);
  }
  const leaving = scan.objects.filter(({ metadata }) => going.has(metadata.uid));
  traceVolumes(pass, [...leaving, ...dependentsOf(scan, kept, [])].map(inMember));
  // A kind that cannot be read is a risk of the plan already.
  if (scan.gaps.some(({ kind }) => /^(PersistentVolume|StatefulSet)/.test(kind ?? ''))) return;
  for (const { object, held } of await readVolumes(pass, member)) {
    const stays = held && object.metadata.namespace && !going.has(object.metadata.uid);
    if (!stays || ledger.find('plan.keep', inMember(object))) continue;
    // A hub that cannot spare a namespace takes the claim along, once that is approved.
    const home = ledger.find('inventory', pass.inMember({ ...NAMESPACE, name: object.metadata.namespace ?? '' }));
    if (pass.hub.sparesContainers || !home || home.keep) ledger.put('plan.keep', { ...inMember(object), reason: held });
  }
}
