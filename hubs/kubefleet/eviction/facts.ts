// What the Works and the members say of each object of a copy, as the judge takes it.
import { NAMESPACE } from '../../../kube/objects.js';
import { digestOf } from '../../../model/digest.js';
import { baselineOf } from '../../../model/evidence/capacity.js';
import { factsOf, lagOf } from '../../../model/evidence/copy.js';
import type { Baseline, CopyFacts, Count, MoveFacts, TargetFacts } from '../../../model/evidence/facts.js';
import { isPerNode, isReplicated, type Status } from '../../../model/evidence/status.js';
import { addressOf, groupKind, type Reference } from '../../../model/reference.js';
import { isVolume } from '../../../model/roles.js';
import type { MemberPass } from '../../../reconcile/adapter/contract.js';
import type { Manifest } from '../../../reconcile/adapter/manifest.js';
import { isWorkload } from '../../../reconcile/eviction/choice.js';
import { type Seen, Sightings } from '../../../reconcile/evidence/sightings.js';
import { currentCondition, type Report, type Work } from '../api/objects.js';
import type { Copy, HubSnapshot } from '../api/snapshot.js';
import type { Baselines } from './edits.js';
import { hasWayInto, lifeOf } from './life.js';

/** A copy that is to go, and those that have to run what it does. */
export interface Comparison extends Pick<MoveFacts, 'everywhere' | 'nowhere' | 'pending' | 'neverTwice'> {
  going: Copy;
  staying: Copy[];
  /** Where a replacement may land, while there is none. */
  candidates?: string[];
  ran?: Baselines;
  /** The copy has been stopped, so only `ran` says what it ran. */
  stopped?: boolean;
  /** The one copy that stays is the original, which need run no more than it is set to. */
  restores?: boolean;
}

/** One object of a comparison. */
export interface Case {
  object: Reference;
  facts: MoveFacts;
  /** It runs nothing, and an override keeps it from the copies that stay. */
  leftOut?: boolean;
  /** Its member no longer has it, or is deleting it. */
  isGoing?: boolean;
  /** A copy that stays found an object of that name in its cluster, and has left it alone. */
  clashesIn?: string;
  /** Its key in `Baselines`, if it was counted in its member. */
  countedAs?: string;
}

interface Item {
  manifest: Manifest;
  work: Work;
  report?: Report;
}

/** For these, the agent reports a manifest available only once all its replicas are. */
const TRACKED = new Set(['apps/Deployment', 'apps/StatefulSet', 'apps/DaemonSet']);
const AUTOSCALERS = new Set(['autoscaling/HorizontalPodAutoscaler', 'keda.sh/ScaledObject']);
/** They are kept in an annotation. */
const MOST_BASELINES = 200;

const countOf = (count: number): Count => ({ ready: count, available: count, wanted: count });
export const isNotTakenOver = (report?: Report): boolean => report?.reason === 'NotTakenOver';

export function itemsOf({ works }: Pick<Copy, 'works'>): Map<string, Item> {
  const items = works.flatMap((work) =>
    work.manifests.map((manifest): [string, Item] => {
      const address = addressOf(manifest.object);
      return [address, { manifest, work, report: work.reports.get(address) }];
    }),
  );
  return new Map(items);
}

/** Reads in their members the objects of which a Work does not say enough. */
export async function sight(pass: MemberPass, snapshot: HubSnapshot, copies: Copy[]): Promise<void> {
  for (const name of new Set(copies.map(({ cluster }) => cluster))) {
    const cluster = snapshot.cluster(name);
    const items = copies.filter((copy) => copy.cluster === name).flatMap((copy) => [...itemsOf(copy).values()]);
    const objects = items
      .filter(({ manifest, report }) => isWorkload(manifest.object) || (name === snapshot.name && !report?.applied))
      .map(({ manifest }) => manifest.object);
    if (cluster) await pass.session.cache(Sightings).read(pass, cluster, objects, false);
  }
}

export async function casesOf(pass: MemberPass, snapshot: HubSnapshot, comparison: Comparison): Promise<Case[]> {
  const { going, staying, candidates = [], everywhere, nowhere, stopped } = comparison;
  await sight(pass, snapshot, stopped ? staying : [going, ...staying]);
  const targets = await Promise.all(
    staying.map(async (copy) => ({ copy, items: itemsOf(copy), life: await lifeOf(pass, snapshot, copy) })),
  );
  const ways = await Promise.all(
    [...staying.map(({ cluster }) => cluster), ...candidates].map((it) => hasWayInto(pass, it)),
  );
  const canCount = ways.every(Boolean) || (everywhere === true && ways.includes(true));
  const isUp = !snapshot.cluster(snapshot.name)?.downtime;
  const mustBeSeen = !stopped && going.cluster === snapshot.name && isUp && (await hasWayInto(pass, snapshot.name));
  const items = [...itemsOf(going).values()];
  const isScaled = items.some(({ manifest }) => AUTOSCALERS.has(groupKind(manifest.object)));

  const caseOf = async (item: Item): Promise<Case> => {
    const { object, replicas } = item.manifest;
    const seen =
      stopped || (item.report?.applied && !isWorkload(object))
        ? {}
        : pass.session.cache(Sightings).of(going.cluster, object);
    // Once its owner has scaled it, what ran before is no longer what has to.
    const key = digestOf([addressOf(object), String(replicas)]).slice(0, 8);
    const baseline = comparison.ran?.[key];
    let old = stopped ? stoppedFacts(item, going.cluster, baseline) : oldFacts(item, going.cluster, seen);
    if (!TRACKED.has(groupKind(object)) && !canCount) old = uncounted(old);
    // Its manifest leaves the count to the autoscaler, so nothing on the hub says what it is.
    if (isScaled && isReplicated(object) && replicas === undefined && !seen.sighting && !baseline) old = uncounted(old);

    const found = targets.map((target) => target.items.get(addressOf(object)));
    const given = found.flatMap((it) => it?.manifest ?? []);
    if (!canCount && (given.length > 0 ? given : [item.manifest]).every(mayMatchNoNode)) old = uncounted(old);
    const copies = await Promise.all(
      targets.map(async ({ copy, life }, index) => ({
        ...(await targetFacts(pass, snapshot, copy, found[index], item)),
        ...life,
      })),
    );
    const isMissing = targets.length > 0 && !found.some(Boolean) && staying.every(isGenerated);
    const leftOut = isMissing && !isWorkload(object) && !isVolume(object) && object.kind !== 'Service';
    const unseen = mustBeSeen && isWorkload(object) && !seen.sighting ? seen.whyUnseen : undefined;
    const unreachable =
      unseen &&
      ({
        reason: 'MemberUnreachable',
        message: unseen,
        remedy: `Restore access to ${snapshot.name}`,
      } as const);
    return {
      object,
      facts: {
        going: [old],
        // Pods that cannot be seen are none that count.
        staying: copies.map((copy) => (old.pods ? { ...copy, pods: copy.pods ?? countOf(0) } : copy)),
        baseline,
        everywhere,
        nowhere,
        perNode: isPerNode(object),
        rescaledTo: (comparison.restores && copies[0]?.replicas?.wanted) || undefined,
        pending: unreachable || comparison.pending,
        neverTwice: isWorkload(object) ? comparison.neverTwice : undefined,
      },
      leftOut,
      isGoing: seen.sighting?.absent ? true : seen.sighting?.isBeingDeleted,
      clashesIn: copies.find(({ hindrance }) => hindrance?.reason === CLASH.reason)?.cluster,
      countedAs: seen.sighting && isWorkload(object) ? key : undefined,
    };
  };
  return Promise.all(items.filter(({ manifest }) => !snapshot.choice.onlyStays(manifest.object)).map(caseOf));
}

export function baselinesOf(cases: Case[]): Baselines {
  const counted = cases.flatMap(({ countedAs, facts: { going, perNode } }) =>
    countedAs ? [[countedAs, baselineOf(going[0], [], perNode)] as const] : [],
  );
  return Object.fromEntries(counted.slice(0, MOST_BASELINES));
}

function oldFacts({ manifest, report }: Item, cluster: string, seen: Seen): CopyFacts {
  // What stands there is the cluster's own, and stays.
  if (isNotTakenOver(report)) return { cluster, absent: true };
  return factsOf(manifest.object, cluster, { traits: manifest, ...seen });
}

function stoppedFacts(item: Item, cluster: string, { pods, replicas }: Baseline = {}): CopyFacts {
  const facts = oldFacts(item, cluster, {});
  return { ...facts, ...(pods && { pods: countOf(pods[1]) }), ...(replicas && { replicas: countOf(replicas[1]) }) };
}

/** Without what only a member could show of its replacement. */
function uncounted({ pods, replicas, conditions: _conditions, signs: _signs, ...facts }: CopyFacts): CopyFacts {
  if (replicas?.wanted === 0 && !pods?.wanted) return { ...facts, replicas };
  return { ...facts, runsPods: facts.runsPods === true || replicas !== undefined };
}

/** All its Works are there, so what none of them has will not come. */
function isGenerated({ binding, works }: Copy): boolean {
  return works.length > 0 && !!binding && currentCondition(binding, 'WorkSynchronized')?.status === 'True';
}

const LEFT_OUT = { reason: 'LeftOut', remedy: 'Change the override that deletes it there' } as const;
const NOT_ROLLED_OUT = {
  reason: 'NotRolledOut',
  remedy: "Look at the placement's rollout: an External one needs a staged update run",
} as const;
const CLASH = {
  reason: 'NotTakenOver',
  remedy: "Remove that cluster's own object, or let the placement take it over",
} as const;

async function targetFacts(
  pass: MemberPass,
  snapshot: HubSnapshot,
  copy: Copy,
  item: Item | undefined,
  old: Item,
): Promise<Omit<TargetFacts, 'life'>> {
  const { cluster, binding } = copy;
  const lacking = (lag: string, hindrance?: TargetFacts['hindrance']): Omit<TargetFacts, 'life'> => ({
    cluster,
    absent: true,
    lag,
    hindrance,
  });
  if (binding?.spec.state === 'Scheduled') return lacking('it is scheduled, but not rolled out', NOT_ROLLED_OUT);
  if (!item) return isGenerated(copy) ? lacking('its Works leave it out', LEFT_OUT) : lacking('not applied yet');
  const { manifest, work, report } = item;
  const { object } = manifest;
  if (work.metadata.deletionTimestamp) return lacking('it is being deleted');
  if (work.onlyCompares) return lacking('its placement only reports differences');
  if (!work.isReported || !report) return lacking('not applied yet');

  const seen = isWorkload(object) ? pass.session.cache(Sightings).of(cluster, object) : {};
  const isShared =
    isNotTakenOver(report) && (object.kind === NAMESPACE.kind || (await isPlacedByAnother(snapshot, cluster, item)));
  if (isNotTakenOver(report) && !isShared) return lacking('that cluster has its own object of this name', CLASH);
  // One that has drifted is no longer applied, and goes on running.
  const hasDrifted = report.reason?.startsWith('FoundDrifts') === true;
  if (!report.applied && !isShared && !hasDrifted) return lacking(`not applied: ${report.reason}`);
  const isLate = !isWorkload(object) && report.applied && !report.available && old.report?.available !== false;
  return {
    ...factsOf(object, cluster, { traits: manifest, reported: statusOf(item), ...seen }),
    lag: isLate ? 'not available yet' : lagOf(seen.sighting),
  };
}

async function isPlacedByAnother(snapshot: HubSnapshot, cluster: string, { manifest, work }: Item): Promise<boolean> {
  const works =
    cluster === snapshot.name
      ? snapshot.contents.works
      : [...(await snapshot.contents.worksIn(cluster)).values()].flat();
  return works.some((other) => other !== work && other.reports.get(addressOf(manifest.object))?.applied);
}

/** The agent calls a DaemonSet available that has no node to run on. */
const mayMatchNoNode = ({ object, picksNodes }: Manifest): boolean => isPerNode(object) && picksNodes === true;

function statusOf({ manifest, report }: Item): Status | undefined {
  const { object, replicas = 1 } = manifest;
  if (!TRACKED.has(groupKind(object)) || !report?.available || mayMatchNoNode(manifest)) return undefined;
  return { replicas: countOf(isPerNode(object) ? 1 : replicas), isEmpty: false };
}
