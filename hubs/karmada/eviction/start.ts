// The write that starts a move.
import type { MemberPass } from '../../../reconcile/adapter/contract.js';
import { includes, isDivided, type Share } from '../api/binding.js';
import type { Copy, HubSnapshot } from '../api/snapshot.js';
import { divisionWithout, endangeredBy } from './bystanders.js';
import { evictionPatch, holdOn } from './hold.js';
import { baselineFor } from './move.js';
import { mustFreeze } from './old-copy.js';

/** The other clusters of the batch, which are all cordoned by now. */
function peersOf({ summary }: MemberPass, snapshot: HubSnapshot): string[] {
  return (summary.request.batch?.leaving ?? []).filter((name) => name !== snapshot.name && snapshot.leaving.has(name));
}

/** The leaving clusters on which nothing but its workloads keeps a dependency. */
export function exposedOn(pass: MemberPass, snapshot: HubSnapshot, { binding }: Copy): string[] {
  const { requiredBy, clusters } = binding.spec;
  const isExposed = (name: string): boolean =>
    requiredBy.some((parent) => includes(parent.clusters, name)) && !includes(clusters, name) && !holdOn(binding, name);
  return requiredBy.length === 0 ? [] : [snapshot.name, ...peersOf(pass, snapshot)].filter(isExposed);
}

/** A copy that is retained needs its dependencies to be. */
function neededByRetained(snapshot: HubSnapshot, { binding }: Copy): Share[] {
  return binding.spec.requiredBy.flatMap((address) => {
    const parent = snapshot.binding(address);
    return parent && includes(parent.spec.clusters, snapshot.name)
      ? endangeredBy(parent, snapshot).map(({ name }) => ({ name }))
      : [];
  });
}

export function holdDependency(pass: MemberPass, snapshot: HubSnapshot, copy: Copy): void {
  const { binding } = copy;
  const retain = neededByRetained(snapshot, copy);
  pass.patch(binding, evictionPatch(binding, exposedOn(pass, snapshot, copy), pass.summary.id, { retain }));
}

export function startMove(pass: MemberPass, snapshot: HubSnapshot, copy: Copy): void {
  const { binding, template } = copy;
  // A cordon does not stop a share from growing, so divided replicas leave all of a batch's clusters at once.
  const together = isDivided(binding) && template.kind !== 'Job' && template.kind !== 'Pod';
  const peers = together ? peersOf(pass, snapshot).filter((name) => includes(binding.spec.clusters, name)) : [];
  evictFrom(pass, snapshot, copy, [snapshot.name, ...peers]);
}

export function evictFrom(pass: MemberPass, snapshot: HubSnapshot, copy: Copy, leaving: string[]): void {
  const { binding, stopping } = copy;
  const freeze = !stopping && mustFreeze(copy, snapshot);
  const division = freeze ? undefined : divisionWithout(binding, snapshot, leaving);
  const isFinal = freeze || (division && isDivided(binding));
  const retain = [...neededByRetained(snapshot, copy), ...(isFinal ? [] : endangeredBy(binding, snapshot))];
  const baselineOf = (cluster: string): ReturnType<typeof baselineFor> => baselineFor(copy, snapshot, cluster, leaving);
  pass.patch(binding, evictionPatch(binding, leaving, pass.summary.id, { freeze, division, retain, baselineOf }));
}
