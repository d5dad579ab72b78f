import type { Destination, Entry } from '../../../model/lists.js';
import type { Placement } from '../api/objects.js';
import type { HubSnapshot, Move } from '../api/snapshot.js';
import { clusterOf, replacementOf } from './surge.js';

const CANDIDATES_SHOWN = 20;

const destinationsOf = (clusters: string[]): Destination[] => clusters.sort().map((cluster) => ({ cluster }));

/** Where it is scheduled now, the leaving clusters aside. */
export function placesOf(snapshot: HubSnapshot, placement?: Placement): Destination[] {
  return destinationsOf(placement ? snapshot.elsewhere(placement).map(clusterOf) : []);
}

/** Only a PickN gets a new copy, and the scheduler picks its cluster by scores that it alone knows. */
export function forecastOf(snapshot: HubSnapshot, { placement }: Move): Pick<Entry, 'to' | 'candidates'> {
  const to = placesOf(snapshot, placement);
  const successor = placement && snapshot.successorIn(placement);
  if (successor) return { to: destinationsOf([...new Set([...to.map(({ cluster }) => cluster), successor])]) };
  if (placement?.spec.policy.placementType !== 'PickN' || replacementOf(placement, snapshot)) return { to };
  const candidates = snapshot.candidatesFor(placement).map(({ metadata }) => metadata.name);
  if (candidates.length > 1) return { to, candidates: candidates.sort().slice(0, CANDIDATES_SHOWN) };
  return { to: destinationsOf([...to.map(({ cluster }) => cluster), ...candidates]) };
}
