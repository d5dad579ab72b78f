import { type PartialObject, referenceTo } from '../../kube/objects.js';
import { type Keeping, protectedBy } from '../../model/kept.js';
import { matcherOf } from '../../model/label-selector.js';
import type { Kept, Placed } from '../../model/lists.js';
import { deletionMarkOf } from '../../model/protection.js';
import { addressOf, describe, type Reference } from '../../model/reference.js';
import { isContainer } from '../../model/roles.js';
import { keptCodeOf } from '../../model/stored-sentences.js';
import type { Marks } from '../adapter/facts.js';
import type { Scan } from './view.js';

export interface Evidence {
  cluster: string;
  marks: Marks;
  /** All that the hub is known to have placed. */
  inventory: Placed[];
  /** The part of it that the hub still looks after. */
  stillPlaced: Reference[];
  keepWorkloads: boolean;
  keep?: string;
  /** What someone else needs. It loses the hub's marks only if they are not `theirs` too. */
  shared?: (Kept & { theirs?: boolean })[];
}

export interface Leftovers {
  /** Provably the hub's, and meant to go. */
  doomed: PartialObject[];
  /** The same, but they go only if they are empty. */
  containers: PartialObject[];
  /** The hub's, and meant to stay without its marks. */
  handedOver: (Keeping & { object: PartialObject })[];
  /** They look like the hub's, or stand where it placed something, but are not provably its own. */
  spared: Kept[];
  /** Those of the hub's that are not in the inventory. */
  strays: Set<PartialObject>;
}

/** No Work has a manifest for it, so `--keep` goes by its own labels. */
export function isStrayKept(
  stray: PartialObject,
  { keepWorkloads, keep }: Pick<Evidence, 'keepWorkloads' | 'keep'>,
): boolean {
  return keepWorkloads || (keep !== undefined && matcherOf([keep])(stray.metadata.labels) !== undefined);
}

/** Decides whose each object in the member is. */
export function sortLeftovers({ objects }: Scan, evidence: Evidence): Leftovers {
  const { cluster, marks } = evidence;
  const inventory = new Map(evidence.inventory.map((placed) => [addressOf(placed), placed]));
  const stillPlaced = new Set(evidence.stillPlaced.map(addressOf));
  const shared = new Map(evidence.shared?.map((entry) => [addressOf(entry), entry]));
  const leftovers: Leftovers = { doomed: [], containers: [], handedOver: [], spared: [], strays: new Set() };
  const shielded = shieldedAmong(objects);

  for (const object of objects) {
    const reference = referenceTo(object, cluster);
    if (stillPlaced.has(addressOf(reference))) continue;
    const placed = inventory.get(addressOf(reference));
    const spare = (reason: string): void => void leftovers.spared.push({ ...reference, reason });

    const need = shared.get(addressOf(reference));
    if (need) {
      const { reason = 'someone else needs it', code, theirs } = need;
      if (theirs) leftovers.spared.push({ ...reference, reason, code });
      else leftovers.handedOver.push({ object, reason, code });
      continue;
    }
    if (!placed) {
      // Controllers copy marks to what they own, and that goes with its owner.
      const claim = object.metadata.ownerReferences.length === 0 ? marks.claim(object) : undefined;
      if (claim?.doubt) spare(claim.doubt);
      if (!claim || claim.doubt) continue;
      leftovers.strays.add(object);
    } else if (!placed.keep && placed.uid !== object.metadata.uid && !marks.prove(object, placed)) {
      spare('the hub does not manage it');
      continue;
    }

    const protection =
      (placed?.bookkeeping ? undefined : shielded.get(object.metadata.uid)) ??
      (!placed || isContainer(object) ? marks.protectionOf(object) : undefined);
    const request: Keeping = evidence.keepWorkloads
      ? { reason: '--keep-workloads', code: 'KeepWorkloads' }
      : { reason: `--keep ${evidence.keep} matches it`, code: 'KeepSelector' };
    const recorded = placed?.keep ? { reason: placed.keep, code: keptCodeOf(placed) } : undefined;
    const wish = !placed && isStrayKept(object, evidence) ? request : recorded;
    const keeping = wish ?? (protection ? protectedBy(protection) : undefined);
    if (keeping) leftovers.handedOver.push({ object, ...keeping });
    else (isContainer(object) || placed?.bookkeeping ? leftovers.containers : leftovers.doomed).push(object);
  }
  return leftovers;
}

/** By UID, what has unmoor's mark against deletion, or owns something that has. */
function shieldedAmong(objects: PartialObject[]): Map<string, string> {
  const standing = objects.filter(({ metadata }) => !metadata.deletionTimestamp);
  const marked = standing.filter(({ metadata }) => deletionMarkOf(metadata));
  const byUid = new Map(marked.length > 0 ? standing.map((object) => [object.metadata.uid, object]) : []);
  const shielded = new Map(marked.map(({ metadata }) => [metadata.uid, `${deletionMarkOf(metadata)}`]));
  for (const object of marked) {
    const line = new Set([object]);
    for (const { metadata } of line) {
      if (!shielded.has(metadata.uid))
        shielded.set(metadata.uid, `${deletionMarkOf(object.metadata)} on ${describe(referenceTo(object))}`);
      for (const owner of metadata.ownerReferences.flatMap(({ uid }) => byUid.get(uid) ?? [])) line.add(owner);
    }
  }
  return shielded;
}
