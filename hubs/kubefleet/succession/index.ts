// KubeFleet acts on an edit at once, so what that would start or drop is weighed beforehand.
import { judgeStart } from '../../../model/evidence/judge.js';
import { isStopping } from '../../../model/summary.js';
import type { MemberPass } from '../../../reconcile/adapter/contract.js';
import type { Revision, Succession } from '../../../reconcile/adapter/succession.js';
import { riskOf } from '../../../reconcile/evidence/verdicts.js';
import { withLabels } from '../../../reconcile/succession/foresight.js';
import type { Cluster } from '../api/cluster.js';
import { NAME_LISTS, OVERRIDES, PLACEMENTS } from '../api/names.js';
import { type Binding, parsePlacement, type Placement } from '../api/objects.js';
import { type HubSnapshot, picks } from '../api/snapshot.js';
import { UNSCHEDULED } from '../eviction/comparison.js';
import { dependentsOf } from '../eviction/dependents.js';
import { casesOf, itemsOf } from '../eviction/facts.js';
import { policyEditOf } from '../eviction/removal.js';
import { takeoversIn } from '../eviction/takeovers.js';
import { type Ask, asksBeforeStart } from '../eviction/verdicts.js';
import { dropUnwanted, isPicked, mayDropAll, otherOf } from './drops.js';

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
      const drops = changesOf(snapshot, revision).flatMap(({ before, loses }) =>
        loses.map((binding) => ({ placement: before, binding })),
      );
      return mayDropAll(pass, snapshot, drops);
    },
    settle: async (pass) =>
      !isStopping(pass.summary) || !!pass.summary.wayBackRejectedBy || dropUnwanted(pass, await snapshotOf(pass)),
    async movesByEdit(pass, { metadata }) {
      const snapshot = await snapshotOf(pass);
      const placement = snapshot.contents.placements.find((it) => it.metadata.uid === metadata.uid);
      const binding = placement && snapshot.bindingIn(placement, snapshot.successor);
      // What the scheduler has picked the successor for stays there, with all that it relies on.
      const dependents = binding ? await dependentsOf(snapshot, await snapshot.copyOf(binding)) : [];
      return placement !== undefined && ![placement, ...dependents].some(isPicked);
    },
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
    // On the way back, the other costs are asked about when the successor's copy is to go.
    const rerunning = asksBeforeStart(cases)
      .filter(({ reason }) => reason === 'JobRunning' || reason === 'MayHaveRun')
      .map((ask) => ({ ...ask, object: { ...ask.object, cluster: going.cluster } }));
    asks.push(
      ...(isStopping(pass.summary) ? rerunning : asksBeforeStart(cases)),
      ...twice.map(([{ object }, why]): Ask => ({
        object: { ...object, cluster: name },
        reason: 'StartsAtOnce',
        message: `the edit starts it there at once, and ${why}`,
        remedy: 'Take it out of its placement',
      })),
      ...(isStopping(pass.summary) ? [] : await takeoversIn(pass, [cluster], manifests, before)),
    );
  }
  return asks;
}
