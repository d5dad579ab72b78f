// A replace plans its moves before it has edited anything, so its rehearsal sees the hub as it will be.
import { type NameLists, widening, withSites } from '../../model/succession/sites.js';
import type { MemberPass } from '../adapter/contract.js';
import type { MemberCluster } from '../adapter/facts.js';

/** `objects` are the hub's own, in which a policy's sites have the same form. */
export function asWidened<T extends object>({ session }: MemberPass, objects: T[], lists: NameLists): T[] {
  const { foreseen } = session.deps;
  return foreseen ? objects.map((object) => withSites(object, widening(object, lists, foreseen))) : objects;
}

export function withLabels<C extends MemberCluster>(cluster: C, labels: Record<string, string>): C {
  return { ...cluster, metadata: { ...cluster.metadata, labels } };
}

export function asLabelled<C extends MemberCluster>({ session }: MemberPass, clusters: C[]): C[] {
  const { foreseen } = session.deps;
  return clusters.map((it) =>
    it.metadata.name === foreseen?.successor ? withLabels(it, { ...foreseen.labels, ...it.metadata.labels }) : it,
  );
}
