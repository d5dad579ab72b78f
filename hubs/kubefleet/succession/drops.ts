// What has to be proven before an edit takes a copy from the old cluster, or on the way back from its successor.
import { referenceTo } from '../../../kube/objects.js';
import { isStopping } from '../../../model/summary.js';
import type { MemberPass } from '../../../reconcile/adapter/contract.js';
import { isEntrance } from '../../../reconcile/eviction/backends.js';
import { awaitsShiftBack, isShiftedByHook, shiftBack } from '../../../reconcile/hooks/shifts.js';
import { SERVES_TRAFFIC } from '../../../reconcile/member/traffic.js';
import { type Binding, isLive, type Placement } from '../api/objects.js';
import { type HubSnapshot, picks } from '../api/snapshot.js';
import { UNSCHEDULED } from '../eviction/comparison.js';
import { dependentsOf } from '../eviction/dependents.js';
import { casesOf, itemsOf } from '../eviction/facts.js';
import { takenOverBy } from '../eviction/ownership.js';
import { clusterOf } from '../eviction/surge.js';
import { acceptsAll, type Ask, asksBeforeStart, confirm, waitingSince, weigh } from '../eviction/verdicts.js';

export interface Drop {
  placement: Placement;
  binding: Binding;
}

export const isPicked = ({ spec }: Placement): boolean => spec.policy.placementType === 'PickN';

export const otherOf = ({ name, successor }: HubSnapshot, cluster: string): string | undefined =>
  cluster === name ? successor : name;

/** The successor's copies that have come with the replace, by no choice of the scheduler's. */
function arrivalsIn({ summary }: MemberPass, snapshot: HubSnapshot): Drop[] {
  // To the second, as Kubernetes has it.
  const began = summary.startedAt.replace(/\.\d+/, '');
  return snapshot.contents.placements.flatMap((placement) => {
    const binding = snapshot.bindingsOf(placement).find((it) => clusterOf(it) === snapshot.successor);
    const isNew = binding && !isPicked(placement) && (binding.metadata.creationTimestamp ?? '') >= began;
    return isNew ? [{ placement, binding }] : [];
  });
}

export async function mayDropAll(pass: MemberPass, snapshot: HubSnapshot, drops: Drop[]): Promise<boolean> {
  if (drops.length === 0) return true;
  const all = new Map(drops.map((drop) => [drop.binding, drop]));
  // A hook moves all traffic at once, and a Namespace takes along what other placements have put into it.
  const goesBack = ({ placement, binding }: Drop): boolean =>
    isLive(binding) && picks(placement, snapshot.cluster(snapshot.name));
  const alike = isStopping(pass.summary) ? arrivalsIn(pass, snapshot).filter(goesBack) : [];
  for (const drop of awaitsShiftBack(pass) ? alike : []) all.set(drop.binding, drop);
  let isProven = true;
  for (const drop of all.values()) {
    const dependents = await dependentsOf(snapshot, await snapshot.copyOf(drop.binding));
    for (const it of alike) if (dependents.includes(it.placement)) all.set(it.binding, it);
    const lost = dependents.filter((placement) => ![...all.values()].some((it) => it.placement === placement));
    isProven = (await mayDrop(pass, snapshot, drop, lost)) && isProven;
  }
  return (await shiftBack(pass, isProven)) && isProven;
}

/** True once the other of the two clusters is proven to run what this copy does. */
async function mayDrop(
  pass: MemberPass,
  snapshot: HubSnapshot,
  { placement, binding }: Drop,
  lost: Placement[],
): Promise<boolean> {
  const going = await snapshot.copyOf(binding);
  const { cluster } = going;
  const other = snapshot.bindingIn(placement, otherOf(snapshot, cluster));
  const rest = snapshot.elsewhere(placement).filter((it) => it !== binding);
  const isAwaited = !other && picks(placement, snapshot.cluster(otherOf(snapshot, cluster) ?? ''));
  const staying = await Promise.all((other ? [other] : isAwaited ? [] : rest).map((it) => snapshot.copyOf(it)));
  const pending = isAwaited ? UNSCHEDULED : undefined;
  const found = await casesOf(pass, snapshot, { going, staying, everywhere: true, restores: !!other, pending });
  // What was approved for the way there is no answer for the way back.
  const cases = found.map((it) => ({ ...it, object: { ...it.object, cluster } }));
  const weighing = weigh(pass, cases, waitingSince(pass, `drop ${binding.metadata.uid}`));
  if (!weighing.proofs) return false;

  const entrances = [...itemsOf(going).values()].filter(
    ({ manifest }) => isEntrance(manifest) && !isShiftedByHook(pass, manifest.object),
  );
  const asks = [
    ...asksBeforeStart(cases),
    ...entrances.map(({ manifest }): Ask => ({
      object: { ...manifest.object, cluster },
      reason: SERVES_TRAFFIC,
      message: 'it may serve from there, which it leaves',
      remedy: 'Send its traffic elsewhere',
    })),
    ...lost.map((dependent): Ask => ({
      object: referenceTo(dependent, cluster),
      reason: 'Collateral',
      message: `its copy there relies on that of ${placement.metadata.name}, which is dropped`,
      remedy: 'Move it to another cluster first',
    })),
    ...(await takenOverBy(pass, snapshot, going)),
  ];
  return acceptsAll(pass, asks) && confirm(pass, snapshot, weighing) !== undefined;
}

/** After a cancel: sees the successor's copies go that nothing picks it for any more. A change of labels drops none. */
export async function dropUnwanted(pass: MemberPass, snapshot: HubSnapshot): Promise<boolean> {
  const successor = snapshot.cluster(snapshot.successor ?? '');
  if (!successor) return true;
  // A taint keeps new copies away, and is no wish to lose one.
  const unwanted = arrivalsIn(pass, snapshot).filter(
    ({ placement }) => !picks(placement, { ...successor, taints: [] }),
  );
  const standing = unwanted.filter(({ binding }) => !binding.metadata.deletionTimestamp);
  const due = standing.filter(({ placement, binding }) =>
    isLive(binding) ? placement.spec.policy.placementType === 'PickAll' : snapshot.bindingIn(placement, snapshot.name),
  );
  if (due.length > 0 && (await mayDropAll(pass, snapshot, due)) && pass.isFresh())
    for (const { binding } of due) pass.delete(binding);
  // What is being deleted in a cluster that is down goes when that is back.
  const awaited = successor.ready ? unwanted : standing;
  for (const { placement } of awaited) {
    const [message, remedy] = [`its copy in ${snapshot.successor} has yet to go`, "Check KubeFleet's hub agent."];
    pass.wait({ object: referenceTo(placement), reason: 'EditPending', message, remedy });
  }
  return awaited.length === 0;
}
