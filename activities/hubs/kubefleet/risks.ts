import type { Risk } from '../../../model/lists.js';
import { groupKind } from '../../../model/reference.js';
import { isContainer, isCustom } from '../../../model/roles.js';
import { STUCK_MS } from '../../../model/waves.js';
import { referenceTo } from '../../kube/objects.js';
import { reasonToKeep } from '../../member/containers.js';
import { goingWithHub } from '../../member/forecast.js';
import type { MemberView } from '../../member/view.js';
import type { Look } from '../../survey/look.js';
import { dataLossOf, type Manifest } from '../manifest.js';
import { editsOf, isRaised } from './edits.js';
import type { Placement } from './objects.js';
import { appliesNothing, ignoresCordon, type Move, type Site } from './site.js';

export function surgeOf(placement: Placement, site: Site): { need: number; since: string } | undefined {
  return isRaised(placement) ? editsOf(placement).surges[site.name] : undefined;
}

/** Why the placement would be left short, if it would. */
export function shortfallOf(placement: Placement, site: Site, now: number): Risk | undefined {
  const { placementType } = placement.spec.policy;
  const others = site.elsewhere(placement).length;
  const surge = surgeOf(placement, site);
  const noCandidate = site.candidatesFor(placement).length === 0;
  const short = {
    PickAll: others === 0,
    // The forecast may be wrong, so the scheduler gets only so long.
    PickN: surge ? others < surge.need && (noCandidate || now - Date.parse(surge.since) >= STUCK_MS) : noCandidate,
    PickFixed: true,
  }[placementType];
  const cause = placementType === 'PickFixed' ? 'its clusters are fixed by name' : 'no other ready cluster fits';
  const message = `${cause}, so it would run ${others === 0 ? 'nowhere' : 'on one cluster fewer'}`;
  // Approving the one does not approve the other.
  const reason = others === 0 ? 'NoPlacement' : 'OneCopyFewer';
  return short ? { object: referenceTo(placement), reason, message } : undefined;
}

/** What needs approval before a replacement may even start. */
export function lossesIn(manifests: Manifest[]): Risk[] {
  return manifests.flatMap((manifest) => {
    const { object } = manifest;
    const job = groupKind(object) === 'batch/Job' && {
      reason: 'JobRunning',
      message: 'it is stopped if it runs, and any replacement runs it again',
    };
    return [dataLossOf(object, manifest), job].flatMap((cause) => (cause ? [{ object, ...cause }] : []));
  });
}

/** KubeFleet deletes a Namespace or CRD that it placed, with whatever else is in it. */
export async function collateralOf(look: Look, member: MemberView | undefined, manifests: Manifest[]): Promise<Risk[]> {
  const risks: Risk[] = [];
  for (const { object } of manifests.filter((manifest) => isContainer(manifest.object))) {
    const content = member ? await foreignContentOf(look, member, object) : 'it cannot be seen to be empty';
    if (content)
      risks.push({
        object: look.inMember(object),
        reason: 'Collateral',
        message: `it is deleted with all that is in it, and ${content}`,
      });
  }
  return risks;
}

async function foreignContentOf(
  look: Look,
  member: MemberView,
  object: Manifest['object'],
): Promise<string | undefined> {
  const [container, placed] = [await member.find(object), look.ledger.find('inventory', look.inMember(object))];
  if (!container || !placed || !container.metadata.ownerReferences.some((owner) => look.hub.marks.isOwner(owner)))
    return undefined;
  const scan = await member.scan();
  return reasonToKeep(container, member, scan, await goingWithHub(look, member, scan));
}

/** What needs approval before the old copy goes. */
export async function outagesOf(
  look: Look,
  member: MemberView | undefined,
  site: Site,
  { placement, manifests }: Move,
): Promise<Risk[]> {
  if (!placement || appliesNothing(placement)) return [];
  const { placementType } = placement.spec.policy;
  const hasBudget = !placement.metadata.namespace && site.contents.budgets.includes(placement.metadata.name);
  const reconsiders =
    placementType !== 'PickFixed' &&
    ignoresCordon(placement) &&
    (placementType === 'PickN' || hasBudget || site.wouldDropOthers(placement));
  const message =
    'it tolerates the cordon, so its policy is edited: that reconsiders every cluster, and asks no budget';
  const shortfall = shortfallOf(placement, site, look.now);
  return [
    ...(shortfall ? [shortfall] : []),
    ...(reconsiders ? [{ object: referenceTo(placement), reason: 'PolicyEdit', message }] : []),
    ...lossesIn(manifests),
    ...(look.isMemberLost ? [] : await collateralOf(look, member, manifests)),
  ];
}

/** What is worth knowing beforehand, but opens no gate. */
export function cautionsOf(site: Site, { placement, manifests }: Move, now: number): Risk[] {
  if (!placement) return [];
  const { policy, strategy } = placement.spec;
  const { placementType, numberOfClusters } = policy;
  const replaced = !shortfallOf(placement, site, now);
  const edit =
    placementType === 'PickFixed'
      ? `${site.name} is taken out of its clusterNames`
      : `its affinity is made to exclude ${site.name}`;
  const causes = [
    placementType === 'PickN' &&
      replaced && {
        reason: 'PlacementEdit',
        message: `its numberOfClusters is raised from ${numberOfClusters} to ${numberOfClusters + 1}, and put back afterwards`,
      },
    ignoresCordon(placement) && { reason: 'ToleratesCordon', message: `${edit}, and that is undone afterwards` },
    placementType === 'PickAll' &&
      replaced && {
        reason: 'FewerCopies',
        message: 'it already runs on every cluster that fits, so one copy fewer will run',
      },
    strategy.type === 'External' && {
      reason: 'ExternalRollout',
      message: 'no replacement starts until someone runs a staged update',
    },
    manifests.some(({ object }) => isCustom(object)) && {
      reason: 'ReadinessUnknown',
      message: `KubeFleet cannot check its custom resources, so they count as ready after ${strategy.rollingUpdate.unavailablePeriodSeconds} s`,
    },
  ];
  return causes.flatMap((cause) => (cause ? [{ object: referenceTo(placement), ...cause }] : []));
}
