import { referenceTo } from '../../../kube/objects.js';
import type { Risk } from '../../../model/lists.js';
import { isWorkload, startsElsewhereToo } from '../../../reconcile/eviction/choice.js';
import { alreadyElsewhere } from '../../../reconcile/eviction/stop-first.js';
import { going, type HubSnapshot, isExternal, type Move } from '../api/snapshot.js';
import { takesNothingOver } from './edits.js';
import { onlyStays } from './keep.js';
import { isHandedOver, movesBySurge, needsAvoidance, shortfallOf } from './ways.js';

/** What is worth knowing beforehand, but opens no gate. */
export function cautionsOf(snapshot: HubSnapshot, move: Move, now: number): Risk[] {
  const { placement, manifests } = move;
  if (!placement) return [];
  const { placementType, numberOfClusters } = placement.spec.policy;
  const replaced = !shortfallOf(placement, snapshot, now);
  const workloads = manifests.filter(({ object }) => isWorkload(object));
  const singletons = workloads.filter((manifest) => snapshot.choice.stopsFirst(manifest));
  const others = snapshot.elsewhere(placement).map(({ spec }) => spec.targetCluster);
  const kept = workloads.filter(({ object }) => snapshot.choice.reasonToKeep(object));
  const ofWorkloads = [
    ...singletons.flatMap(({ object }) => alreadyElsewhere(object, others)),
    ...(placementType === 'PickN' && replaced ? kept.map(({ object }) => startsElsewhereToo(object)) : []),
  ];
  if (onlyStays(snapshot, move)) return ofWorkloads;
  const stays = snapshot.stays(move);
  const edit =
    placementType === 'PickFixed'
      ? `${snapshot.name} is taken out of its clusterNames`
      : `its affinity is made to exclude ${snapshot.name}`;
  const surges = movesBySurge(snapshot, move, placement, now);
  const guard = takesNothingOver(placement) || isExternal(placement) ? '' : ', with whenToTakeOver set to Never';
  const causes: (Omit<Risk, 'object'> | false | undefined)[] = [
    stays &&
      going(snapshot, manifests).length > 0 && {
        reason: 'DeletedAfterLeave',
        message: `it has to stay for --keep, so what moves of it is deleted in ${snapshot.name} only in the step delete-cluster, past the point of no return`,
      },
    surges && {
      reason: 'PlacementEdit',
      message: `its numberOfClusters is raised from ${numberOfClusters} to ${numberOfClusters + 1}${guard}, and put back afterwards`,
    },
    needsAvoidance(snapshot, move, placement, now) &&
      !isHandedOver(snapshot, placement) && {
        reason: 'ToleratesCordon',
        message: `${edit}, and that is undone afterwards`,
      },
    placementType === 'PickAll' &&
      replaced &&
      !snapshot.successorIn(placement) && {
        reason: 'FewerCopies',
        message: 'it already runs on every cluster that fits, so one copy fewer will run',
      },
    surges &&
      isExternal(placement) && {
        reason: 'ExternalRollout',
        message:
          'no replacement starts until someone runs a staged update, which may also drop the old copy if the count is put back first',
      },
  ];
  return [...ofWorkloads, ...causes.flatMap((cause) => (cause ? [{ object: referenceTo(placement), ...cause }] : []))];
}
