// A workload of an affinity group fits only where the others are, and the scheduler does not try "no fit" again.
import type { MemberPass } from '../../../reconcile/adapter/contract.js';
import type { Copy, HubSnapshot } from '../api/snapshot.js';
import { retryPatch } from './hold.js';
import { schedulerRefusal } from './scheduling.js';

const [RETRIES, RETRY_AFTER_MS] = [3, 1500];

export function affinityGroupOf({ binding: { metadata, spec } }: Copy): string | undefined {
  const group = spec.workloadAffinityGroups?.affinityGroup;
  return group ? `${metadata.namespace ?? ''}/${group}` : undefined;
}

/** The groups of which one is still in the leaving cluster's schedule, other than these. */
export function groupsLeftBehind(snapshot: HubSnapshot, but: Copy[] = []): Set<string | undefined> {
  const excepted = new Set(but);
  const groups = snapshot.copies.filter((copy) => copy.scheduled && !excepted.has(copy)).map(affinityGroupOf);
  return new Set(groups.filter(Boolean));
}

/** The evictions of a group do not land at one instant, so the scheduler is asked again for the first of them. */
export function retryGroups(pass: MemberPass, snapshot: HubSnapshot, evicted: Copy[]): void {
  const refused = evicted.filter((copy) => affinityGroupOf(copy) && schedulerRefusal(copy.binding));
  const behind = refused.length > 0 ? groupsLeftBehind(snapshot) : undefined;
  for (const { binding, hold } of refused.filter((copy) => !behind?.has(affinityGroupOf(copy)))) {
    const tries = hold?.retries ?? 0;
    const waited = pass.session.waitTracker.ageOf(`retry ${binding.metadata.uid} ${tries}`);
    if (tries < RETRIES && waited >= RETRY_AFTER_MS)
      pass.patch(binding, retryPatch(binding, snapshot.name, snapshot.handingOf(binding)?.shares));
  }
}
