import { type KubeObject, referenceTo } from '../../../kube/objects.js';
import type { Risk } from '../../../model/lists.js';
import { isStopping } from '../../../model/summary.js';
import type { MemberPass } from '../../../reconcile/adapter/contract.js';
import { RESERVATION_KEY, type Revision, type Succession } from '../../../reconcile/adapter/succession.js';
import { type Binding, includes, isDivided, roleOfBinding, runs, templateOf } from '../api/binding.js';
import { MULTI_CLUSTER_SERVICE } from '../api/names.js';
import { admits, tolerates, whyUnscheduled } from '../api/placement.js';
import { NAME_LISTS, OVERRIDES, policyKinds } from '../api/policies.js';
import type { Copy, HubSnapshot } from '../api/snapshot.js';
import { startOf } from '../eviction/move.js';
import { awaitBindings, resumeAll, suspendAll } from './bindings.js';
import { Revised } from './revised.js';

const OTHERS = [
  ...policyKinds('PropagationPolicy', 'ClusterPropagationPolicy', 'FederatedResourceQuota', 'ClusterTaintPolicy'),
  MULTI_CLUSTER_SERVICE,
  { apiVersion: 'remedy.karmada.io/v1alpha1', kind: 'Remedy' },
];

export function successionOf(snapshotOf: (pass: MemberPass) => Promise<HubSnapshot>): Succession<MemberPass> {
  return {
    kinds: { overrides: OVERRIDES, others: OTHERS },
    lists: NAME_LISTS,
    reserves: true,
    risksOf: async (pass, revision) => risksOf(pass, await snapshotOf(pass), revision),
    prepare: async (pass, revision) => suspendAll(pass, new Revised(await snapshotOf(pass), revision)),
    settle: async (pass, policies) => settle(pass, await snapshotOf(pass), policies),
    async onlyInSuccessor(pass) {
      const { bindings, name, successor = '' } = await snapshotOf(pass);
      return bindings
        .filter(({ spec }) => includes(spec.clusters, successor) && !includes(spec.clusters, name))
        .map(templateOf);
    },
  };
}

function risksOf(pass: MemberPass, snapshot: HubSnapshot, revision: Revision): Risk[] {
  const revised = new Revised(snapshot, revision);
  const drops = snapshot.bindings.flatMap((binding) =>
    (whyUnscheduled(binding) && !revised.isSuspended(binding) ? [] : revised.dropsOf(binding)).map((cluster): Risk => {
      const object = { ...templateOf(binding), uid: undefined, cluster };
      return roleOfBinding(binding) === 'container'
        ? { object, reason: 'Collateral', message: 'the edit has the hub delete it there, with all that is in it' }
        : { object, reason: 'PolicyEdit', message: 'the edit has the hub take it from there at once' };
    }),
  );
  return [...drops, ...snapshot.copies.flatMap((copy) => earlyStartOf(pass, revised, copy)), ...strangersIn(revised)];
}

/** An inherited label and one of the successor's own may together match what never ran in the old cluster. */
function strangersIn(revised: Revised): Risk[] {
  const { snapshot, successor } = revised;
  const [old, before] = [snapshot.cluster(snapshot.name), snapshot.cluster(snapshot.successor ?? '')];
  const starts = (binding: Binding): boolean => {
    const affinity = binding.status.schedulerObservingAffinityName;
    const isOpen = runs(roleOfBinding(binding)) && !isDivided(binding) && !whyUnscheduled(binding);
    const wasAdmitted = [old, before].some((cluster) => admits(binding, cluster, affinity));
    return isOpen && !wasAdmitted && admits(revised.bindingOf(binding), successor, affinity);
  };
  const message = `it has no place in ${snapshot.name}, but the new labels of ${snapshot.successor} may have it start there`;
  return old
    ? snapshot.bindings.filter(starts).map((it) => ({ object: templateOf(it), reason: 'StartsAtOnce', message }))
    : [];
}

/** What tolerates every taint does not wait for its move. */
function earlyStartOf({ now }: MemberPass, revised: Revised, copy: Copy): Risk[] {
  const { binding, template, scheduled } = copy;
  const { snapshot, successor } = revised;
  const { name, successor: target = '' } = snapshot;
  const affinity = binding.status.schedulerObservingAffinityName;
  const starts =
    scheduled &&
    runs(roleOfBinding(binding)) &&
    !isDivided(binding) &&
    !includes(binding.spec.clusters, target) &&
    tolerates(binding, { key: RESERVATION_KEY, value: name, effect: 'NoSchedule' }) &&
    admits(revised.bindingOf(binding), successor, affinity);
  const { way, asks = [] } = starts ? startOf(copy, snapshot, now) : {};
  const cost = asks.find(({ reason }) => reason !== 'NoPlacement')?.message;
  const why = way === 'never-again' ? 'it has run already' : cost;
  const message = `it tolerates every taint, so the edit starts it in ${target} at once, and ${why}`;
  return why ? [{ object: template, reason: 'StartsAtOnce', message }] : [];
}

async function settle(pass: MemberPass, snapshot: HubSnapshot, policies: KubeObject[]): Promise<boolean> {
  const behind = awaitBindings(pass, snapshot, policies);
  const resumed = await resumeAll(pass, snapshot, policies, behind);
  return resumed && behind.size === 0 && (isStopping(pass.summary) || addContainers(pass, snapshot));
}

/** A drain leaves CRDs and Namespaces where they are, and what it moves needs them in the successor. */
function addContainers(pass: MemberPass, snapshot: HubSnapshot): boolean {
  const due = snapshot.copies.filter(
    ({ role, scheduled, binding }) =>
      role === 'container' &&
      scheduled &&
      snapshot.handingOf(binding) &&
      !binding.spec.placement?.spreadConstraints.some(({ maxGroups }) => maxGroups),
  );
  for (const { binding } of due) {
    pass.patch(binding, { spec: { clusters: [...binding.spec.clusters, { name: snapshot.successor }] } });
    const message = `it is being placed in ${snapshot.successor}`;
    pass.wait({ object: referenceTo(binding), reason: 'EditPending', message, remedy: 'Wait.' });
  }
  return due.length === 0;
}
