// Where a copy goes. The forecast follows the scheduler of v1.18, and stops where that goes by free capacity.
import type { Destination, Entry } from '../../../model/lists.js';
import { type Binding, includes, isDivided, type Share, targetsOf } from '../api/binding.js';
import { hasStaticWeights, staticWeightsOf, whyUnscheduled } from '../api/placement.js';
import type { HubSnapshot } from '../api/snapshot.js';
import { divisionWithout, fill, keepsShare } from './bystanders.js';

type Forecast = Pick<Entry, 'to' | 'candidates'>;
/** The clusters that it is sure to have, and those that it may have too. */
interface Selection {
  sure: Share[];
  open: string[];
}

const CANDIDATES_SHOWN = 20;

export function asDestinations(shares: Share[]): Destination[] {
  const destinations = shares.map(({ name, replicas }) => ({ cluster: name, replicas: replicas || undefined }));
  return destinations.sort((a, b) => (a.cluster < b.cluster ? -1 : 1));
}

/** Where it is scheduled now, the leaving clusters aside. */
export function placesOf(binding: Binding, { leaving }: HubSnapshot): Destination[] {
  return asDestinations(targetsOf(binding).filter(({ name }) => !leaving.has(name)));
}

export function forecastOf(binding: Binding, snapshot: HubSnapshot): Forecast {
  const own = selectionOf(binding, snapshot);
  const followed = binding.spec.requiredBy
    .flatMap((it) => snapshot.binding(it) ?? [])
    .map((it) => selectionOf(it, snapshot));
  const sure = new Map(
    [...followed.flatMap((it) => it.sure.map(({ name }) => ({ name }))), ...own.sure].map((it) => [it.name, it]),
  );
  const open = new Set([own, ...followed].flatMap((it) => it.open).filter((name) => !sure.has(name)));
  const candidates = open.size > 0 ? [...open].sort().slice(0, CANDIDATES_SHOWN) : undefined;
  return { to: asDestinations([...sure.values()]), candidates };
}

function selectionOf(binding: Binding, snapshot: HubSnapshot): Selection {
  const { clusters, replicas } = binding.spec;
  const leaving = clusters.filter(({ name }) => snapshot.leaving.has(name)).map(({ name }) => name);
  const staying = clusters.filter(({ name }) => !leaving.includes(name));
  if (!includes(clusters, snapshot.name) || whyUnscheduled(binding) || snapshot.candidatesFor(binding).length === 0)
    return { sure: staying, open: [] };
  const division = divisionWithout(binding, snapshot, leaving);
  if (division) return { sure: division, open: [] };
  const { sure, open } = spreadOf(binding, snapshot);
  if (!isDivided(binding)) return { sure: sure.map((name) => ({ name, replicas })), open };
  if (sure.length === 1 && open.length === 0) return { sure: sure.map((name) => ({ name, replicas })), open };
  if (hasStaticWeights(binding) && open.length === 0) return byWeight(binding, snapshot);
  // Those that have replicas keep them, and the missing ones go by free capacity.
  const has = (name: string): boolean => includes(staying, name);
  return { sure: sure.filter(has).map((name) => ({ name })), open: [...sure.filter((name) => !has(name)), ...open] };
}

/** The clusters that pass its spread constraints. */
function spreadOf(binding: Binding, snapshot: HubSnapshot): { sure: string[]; open: string[] } {
  const {
    placement,
    clusters,
    replicas,
    components,
    workloadAffinityGroups,
    schedulerName = 'default-scheduler',
  } = binding.spec;
  const names = snapshot
    .candidatesFor(binding)
    .map(({ metadata }) => metadata.name)
    .sort();
  const spreads = hasStaticWeights(binding) ? [] : (placement?.spreadConstraints ?? []);
  const overflows = placement?.clusterAffinities.some((it) => it.overflowAffinities.length > 0);
  if (
    schedulerName !== 'default-scheduler' ||
    workloadAffinityGroups ||
    overflows ||
    spreads.some((it) => it.spreadByField !== 'cluster')
  )
    return names.length === 1 ? { sure: names, open: [] } : { sure: [], open: names };
  const most = spreads[0]?.maxGroups || Infinity;
  if (names.length <= most) return { sure: names, open: [] };
  // A cluster that has it scores highest. Then comes room for its replicas, and then the name.
  const [having, others] = [
    names.filter((name) => includes(clusters, name)),
    names.filter((name) => !includes(clusters, name)),
  ];
  const needsRoom = replicas > 0 || components.length > 0;
  return needsRoom && having.length < most
    ? { sure: having, open: others }
    : { sure: [...having, ...others].slice(0, most), open: [] };
}

/** A tie is broken by a hash, so a share counts only if it stands however ties fall. */
function byWeight(binding: Binding, snapshot: HubSnapshot): Selection {
  const { replicas } = binding.spec;
  const weights = staticWeightsOf(binding, snapshot.candidatesFor(binding));
  const shares = fill([], weights, replicas);
  if (shares.every((share) => keepsShare(share, weights, replicas))) return { sure: shares, open: [] };
  const getsOne = (name: string): boolean => keepsShare({ name, replicas: 1 }, weights, replicas);
  const names = [...weights.keys()];
  return { sure: names.filter(getsOne).map((name) => ({ name })), open: names.filter((name) => !getsOne(name)) };
}
