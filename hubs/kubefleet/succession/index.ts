// KubeFleet acts on an edit at once, so what that would start or drop is weighed beforehand.
import { NAMESPACE, referenceTo } from '../../../kube/objects.js';
import { judgeStart } from '../../../model/evidence/judge.js';
import { isStopping } from '../../../model/summary.js';
import type { MemberPass } from '../../../reconcile/adapter/contract.js';
import type { Revision, Succession } from '../../../reconcile/adapter/succession.js';
import { isEntrance } from '../../../reconcile/eviction/backends.js';
import { riskOf } from '../../../reconcile/evidence/verdicts.js';
import { SERVES_TRAFFIC } from '../../../reconcile/member/traffic.js';
import { withLabels } from '../../../reconcile/succession/foresight.js';
import type { Cluster } from '../api/cluster.js';
import { NAME_LISTS, OVERRIDES, PLACEMENTS } from '../api/names.js';
import { type Binding, isLive, parsePlacement, type Placement } from '../api/objects.js';
import { type HubSnapshot, picks } from '../api/snapshot.js';
import { UNSCHEDULED } from '../eviction/comparison.js';
import { takesNothingOver } from '../eviction/edits.js';
import { casesOf, itemsOf } from '../eviction/facts.js';
import { takenOverBy } from '../eviction/ownership.js';
import { policyEditOf } from '../eviction/removal.js';
import { clusterOf } from '../eviction/surge.js';
import { takeoversIn } from '../eviction/takeovers.js';
import { acceptsAll, type Ask, asksBeforeStart, confirm, waitingSince, weigh } from '../eviction/verdicts.js';

const isPicked = ({ spec }: Placement): boolean => spec.policy.placementType === 'PickN';

export function successionOf(snapshotOf: (pass: MemberPass) => Promise<HubSnapshot>): Succession<MemberPass> {
  return {
    kinds: { overrides: OVERRIDES, others: PLACEMENTS },
    lists: NAME_LISTS,
    reserves: false,
    async risksOf(pass, revision) {
      const snapshot = await snapshotOf(pass);
      const asks: Ask[] = [];
      for (const change of changesOf(snapshot, revision)) asks.push(...(await asksOf(pass, snapshot, change)));
      return asks.map((ask) => riskOf(ask.object, ask));
    },
    async prepare(pass, revision) {
      const snapshot = await snapshotOf(pass);
      let isProven = true;
      for (const { before, loses } of changesOf(snapshot, revision))
        for (const binding of loses) isProven = (await mayDrop(pass, snapshot, before, binding)) && isProven;
      return isProven;
    },
    settle: async (pass) => !isStopping(pass.summary) || dropUnwanted(pass, await snapshotOf(pass)),
    movesByEdit: (policy) => PLACEMENTS.some(({ kind }) => kind === policy.kind) && !isPicked(parsePlacement(policy)),
    async onlyInSuccessor(pass) {
      const snapshot = await snapshotOf(pass);
      const bindings = snapshot.contents.placements
        .filter((it) => isPicked(it) && !snapshot.bindingIn(it, snapshot.name))
        .flatMap((it) => snapshot.bindingIn(it, snapshot.successor) ?? []);
      const copies = await Promise.all(bindings.map((binding) => snapshot.copyOf(binding)));
      return copies.flatMap((copy) => [...itemsOf(copy).values()].map(({ manifest }) => manifest.object));
    },
  };
}

interface Change {
  before: Placement;
  isEdited: boolean;
  /** Of the two clusters, the one in which it would start, and the copies that it would lose. */
  gains: Cluster[];
  loses: Binding[];
}

function changesOf(snapshot: HubSnapshot, { policies, labels }: Revision): Change[] {
  const edited = new Map(policies.map((policy) => [policy.metadata.uid, policy]));
  const pair = [snapshot.name, snapshot.successor ?? ''].flatMap((name) => snapshot.cluster(name) ?? []);
  return snapshot.contents.placements.map((before) => {
    const policy = edited.get(before.metadata.uid);
    const after = policy ? parsePlacement(policy) : before;
    const willPick = (cluster: Cluster): boolean =>
      picks(after, cluster.metadata.name === snapshot.successor ? withLabels(cluster, labels) : cluster);
    const bindingIn = ({ metadata }: Cluster): Binding | undefined => snapshot.bindingIn(before, metadata.name);
    return {
      before,
      isEdited: policy !== undefined,
      gains: pair.filter((it) => willPick(it) && !picks(before, it) && !bindingIn(it)),
      // A copy outlasts a change of labels, and goes with the next edit.
      loses: policy && !isPicked(after) ? pair.filter((it) => !willPick(it)).flatMap((it) => bindingIn(it) ?? []) : [],
    };
  });
}

const otherOf = ({ name, successor }: HubSnapshot, cluster: string): string | undefined =>
  cluster === name ? successor : name;

async function asksOf(pass: MemberPass, snapshot: HubSnapshot, { before, isEdited, gains }: Change): Promise<Ask[]> {
  const message = 'any edit of its policy has the scheduler pick anew, which may drop its copies in other clusters';
  const asks = (isEdited ? policyEditOf(snapshot, before) : []).map((ask): Ask => ({ ...ask, message }));
  for (const cluster of gains) {
    const { name } = cluster.metadata;
    const source = snapshot.bindingIn(before, otherOf(snapshot, name));
    if (!source) continue;
    const going = await snapshot.copyOf(source);
    const manifests = [...itemsOf(going).values()].map(({ manifest }) => manifest);
    const cases = await casesOf(pass, snapshot, { going, staying: [], candidates: [name], pending: UNSCHEDULED });
    const twice = [
      ...cases
        .filter(({ facts }) => judgeStart(facts).way === 'never-again')
        .map((it) => [it, 'it has run already'] as const),
      ...manifests.filter((it) => snapshot.choice.stopsFirst(it)).map((it) => [it, 'it matches --stop-first'] as const),
    ];
    const objects = manifests.map(({ object }) => object).filter(({ kind }) => kind !== NAMESPACE.kind);
    asks.push(
      // On the way back, what the move costs is asked when the successor's copy is to go.
      ...(isStopping(pass.summary) ? [] : asksBeforeStart(cases)),
      ...twice.map(([{ object }, why]): Ask => ({
        object: { ...object, cluster: name },
        reason: 'StartsAtOnce',
        message: `the edit starts it there at once, and ${why}`,
        remedy: 'Take it out of its placement',
      })),
      ...(takesNothingOver(before) || isStopping(pass.summary)
        ? []
        : await takeoversIn(pass, [cluster], objects, before)),
    );
  }
  return asks;
}

/** True once the other of the two clusters is proven to run what this copy does. */
async function mayDrop(
  pass: MemberPass,
  snapshot: HubSnapshot,
  placement: Placement,
  binding: Binding,
): Promise<boolean> {
  const going = await snapshot.copyOf(binding);
  const other = snapshot.bindingIn(placement, otherOf(snapshot, going.cluster));
  const rest = snapshot.elsewhere(placement).filter((it) => it !== binding);
  const isAwaited = !other && picks(placement, snapshot.cluster(otherOf(snapshot, going.cluster) ?? ''));
  const staying = await Promise.all((other ? [other] : isAwaited ? [] : rest).map((it) => snapshot.copyOf(it)));
  const pending = isAwaited ? UNSCHEDULED : undefined;
  const cases = await casesOf(pass, snapshot, { going, staying, everywhere: true, restores: !!other, pending });
  const weighing = weigh(pass, cases, waitingSince(pass, `drop ${binding.metadata.uid}`));
  if (!weighing.proofs) return false;
  const entrances = [...itemsOf(going).values()].filter(({ manifest }) => isEntrance(manifest));
  const asks = [
    ...asksBeforeStart(cases),
    ...entrances.map(({ manifest }): Ask => ({
      object: manifest.object,
      reason: SERVES_TRAFFIC,
      message: 'it may serve from there, which it leaves',
      remedy: 'Send its traffic elsewhere',
    })),
  ].map((ask) => ({ ...ask, object: { ...ask.object, cluster: going.cluster } }));
  const accepted = acceptsAll(pass, [...asks, ...(await takenOverBy(pass, snapshot, going))]);
  return accepted && confirm(pass, snapshot, weighing) !== undefined;
}

/** After a cancel: sees the successor's copies go that nothing picks it for any more. */
async function dropUnwanted(pass: MemberPass, snapshot: HubSnapshot): Promise<boolean> {
  const successor = snapshot.cluster(snapshot.successor ?? '');
  if (!successor?.ready) return true;
  // To the second, as Kubernetes has it.
  const began = pass.summary.startedAt.replace(/\.\d+/, '');
  let isDone = true;
  for (const placement of snapshot.contents.placements.filter((it) => !isPicked(it) && !picks(it, successor))) {
    const binding = snapshot.bindingsOf(placement).find((it) => clusterOf(it) === snapshot.successor);
    if (!binding || (binding.metadata.creationTimestamp ?? '') < began) continue;
    if (isLive(binding) && placement.spec.policy.placementType === 'PickAll') {
      // A taint keeps new copies away, and is no wish to lose this one.
      if (picks(placement, { ...successor, taints: [] })) continue;
      if ((await mayDrop(pass, snapshot, placement, binding)) && pass.isFresh()) pass.delete(binding);
    } else if (
      !isLive(binding) &&
      !binding.metadata.deletionTimestamp &&
      snapshot.bindingIn(placement, snapshot.name)
    ) {
      if (await mayDrop(pass, snapshot, placement, binding)) pass.delete(binding);
    }
    const message = `its copy in ${snapshot.successor} has yet to go`;
    pass.wait({
      object: referenceTo(placement),
      reason: 'EditPending',
      message,
      remedy: "Check KubeFleet's hub agent.",
    });
    isDone = false;
  }
  return isDone;
}
