import type { Risk } from '../../../model/lists.js';
import { isContainer, roleOf } from '../../../model/roles.js';
import { freeSlots, waveSize } from '../../../model/waves.js';
import { conditionOf, NAMESPACE, referenceTo } from '../../kube/objects.js';
import type { Look } from '../../survey/look.js';
import { findSuccessor, findTarget, isIntact } from '../../target.js';
import { acceptsUnreplaced } from './applied-works.js';
import { avoidPatch, editsOf, surgePatch } from './edits.js';
import { removeEvictions, requestEviction } from './evictions.js';
import { type Binding, isLive, keyOf, type Placement } from './objects.js';
import { expectRelease, settleReleases } from './releases.js';
import { endSurge } from './restore.js';
import { lossesIn, outagesOf, shortfallOf, surgeOf } from './risks.js';
import { appliesNothing, ignoresCordon, isAvailable, type Move, type Site } from './site.js';
import { awaitWork, orphansOf } from './works.js';

const REMEDIES: Record<string, string> = {
  NoPlacement: 'Give its placement another cluster',
  OneCopyFewer: 'Give its placement another cluster',
  DataLoss: 'Copy its data first',
  Collateral: 'Move what else is in it, or pass --member-kubeconfig if it was not seen',
};

/** Replacement first wherever KubeFleet allows it, and the outage gate where it does not. */
export async function evict(look: Look, site: Site): Promise<boolean> {
  if (await findSuccessor(look)) return look.skip();
  // A leave cleans nothing up, which is just what keeping the workloads takes.
  if (look.options.keepWorkloads) return true;
  if (!isIntact(await findTarget(look))) return (await acceptsUnreplaced(look, site, true)) && look.skip();
  settleReleases(look, site);

  const standing = site.moves.filter(({ binding }) => !binding.metadata.deletionTimestamp);
  const { total } = look.countDown(standing.length);
  const ages = standing
    .flatMap(({ placement }) => (placement && surgeOf(placement, site)) ?? [])
    .map(({ since }) => look.now - Date.parse(since));
  const wave = { slots: freeSlots(waveSize(look.options.wave, total), ages) };

  const left: Move[] = [];
  for (const move of standing) if (!(await advance(look, site, move, wave))) left.push(move);
  if (left.length > 0 && !look.standing.down) {
    // What carries a Namespace may be waiting on these.
    for (const work of site.contents.works) if (work.metadata.deletionTimestamp) await awaitWork(look, site, work);
  }

  const isThere = (placement: Placement): boolean => standing.some((move) => move.placement === placement);
  const surging = site.contents.placements.filter(
    (placement) => site.name in editsOf(placement).surges && !isThere(placement),
  );
  for (const placement of surging) endSurge(look, site, placement, { awaitExtra: true });
  const tidy = removeEvictions(
    look,
    site,
    standing.map(({ binding }) => binding),
  );
  return left.length + surging.length === 0 && tidy && acceptsUnreplaced(look, site, false);
}

function awaitHub(look: Look, binding: Binding): void {
  const message = 'it is no longer scheduled, but the rollout has not removed it';
  const remedy = "Check KubeFleet's hub agent, and the placement's rollout: an External one needs a staged update run.";
  look.wait({
    object: referenceTo(binding),
    reason: 'BindingNotRemoved',
    message,
    remedy,
  });
}

/** Takes one step toward the binding's being gone. True if it is left to go with an abandoned cluster. */
async function advance(look: Look, site: Site, move: Move, wave: { slots: number }): Promise<boolean> {
  const { binding, placement, manifests } = move;
  const { abandoned } = look.standing;
  if (!placement || placement.metadata.deletionTimestamp || !isLive(binding)) {
    // Dropped by unmoor's own edit, it may go. Dropped by someone else's, it is their rollout's to time.
    if (placement && editsOf(placement).avoided.includes(site.name)) look.delete(binding);
    else if (!abandoned) awaitHub(look, binding);
    return abandoned;
  }

  const applies = !appliesNothing(placement) && binding.spec.state === 'Bound';
  const member =
    look.standing.unseen || !manifests.some(({ object }) => isContainer(object)) ? undefined : await look.member();
  const outages = applies ? await outagesOf(look, member, site, move) : [];
  const accepted = accepts(look, outages);
  const shortfall = shortfallOf(placement, site, look.now);
  const needed = isNeeded(site, move);

  if (applies && placement.spec.policy.placementType === 'PickN' && !shortfall && !surgeOf(placement, site)) {
    // What others need must reach the new cluster before them, so it takes no place in the wave.
    if (accepts(look, lossesIn(manifests)) && (needed || wave.slots-- > 0)) {
      look.patch(placement, surgePatch(placement, site.name, site.elsewhere(placement).length));
    }
    return false;
  }
  const replaced = !applies || isReplaced(look, site, placement, shortfall !== undefined);
  if (!accepted || !replaced) return false;
  if (!abandoned && (needed || (look.standing.down && manifests.some(({ object }) => isContainer(object)))))
    return false;

  expectRelease(look, site, move);
  if (abandoned) return true;
  if (ignoresCordon(placement)) {
    if (!editsOf(placement).avoided.includes(site.name)) look.patch(placement, avoidPatch(placement, site.name));
    else
      look.wait({
        object: referenceTo(placement),
        reason: 'NotScheduled',
        message: `it is still scheduled on ${site.name}`,
        remedy: "Check KubeFleet's hub agent, and whether something reverts the placement.",
      });
  } else if (placement.metadata.namespace || binding.spec.state !== 'Bound') {
    // KubeFleet has no eviction for these, and deleting the binding is all that one would do.
    look.delete(binding);
  } else requestEviction(look, site, binding, placement);
  return false;
}

function accepts(look: Look, risks: Risk[]): boolean {
  return risks.map((risk) => look.acceptsOutage([risk], REMEDIES[risk.reason] ?? 'Move it by hand')).every(Boolean);
}

function isReplaced(look: Look, site: Site, placement: Placement, short: boolean): boolean {
  const surge = surgeOf(placement, site);
  const others = site.elsewhere(placement);
  const need = short ? Math.min(others.length, surge?.need ?? 1) : (surge?.need ?? 1);
  const available = site.availableElsewhere(placement, look.now);
  if (available >= need) return true;

  const waited = surge
    ? look.now - Date.parse(surge.since)
    : look.session.patience.ageOf(`ready ${placement.metadata.uid}`);
  if (look.givesUpWaiting(waited)) {
    look.ledger.put('receipt.warnings', {
      object: referenceTo(placement),
      reason: 'ReplacementNotReady',
      message: 'its replacement was not seen ready',
    });
    return true;
  }
  const late = others.find((binding) => !isAvailable(binding, placement, look.now));
  const why = late && (conditionOf(late.status.conditions, 'Available')?.reason ?? late.spec.state);
  look.wait({
    object: referenceTo(placement),
    reason: 'ReplacementNotReady',
    message: `${available} of ${need} copies are available elsewhere${late ? ` (on ${late.spec.targetCluster}: ${why})` : ''}`,
    remedy: "Look at the placement's status, or cancel. The old copy stays meanwhile.",
    since: surge?.since,
  });
  return false;
}

/** Whether another binding's objects, still in the member, may need this one's. */
function isNeeded(site: Site, { binding, manifests }: Move): boolean {
  const own = manifests.map(({ object }) => object);
  const namespaces = new Set(own.filter(({ kind }) => kind === NAMESPACE.kind).map(({ name }) => name));
  const runs = (object: (typeof own)[number]): boolean => ['workload', 'custom'].includes(roleOf(object));
  const orphans = new Set(orphansOf(site));
  const others = site.contents.works
    .filter((work) => work.bindingKey !== keyOf(binding.metadata) && !orphans.has(work))
    .map((work) => work.manifests.map(({ object }) => object));
  return others.some((objects) => {
    // Two that both carry containers would wait for each other.
    const plain = !objects.some(isContainer);
    if (plain && objects.some(({ namespace }) => namespace && namespaces.has(namespace))) return true;
    if (namespaces.size > 0 || own.some(runs)) return false;
    const scope = binding.metadata.namespace;
    return objects.some((object) => runs(object) && (scope ? object.namespace === scope && plain : true));
  });
}
