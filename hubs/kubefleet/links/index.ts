import { z } from 'zod';
import { listOf, NAMESPACE, type PartialObject } from '../../../kube/objects.js';
import type { Node } from '../../../model/cascade/graph.js';
import { addressOf, groupKind, groupOf, type Kind, toReference } from '../../../model/reference.js';
import type { HubLinks, TreeScan } from '../../../reconcile/tree/scan.js';
import { marks, placedBy, recognises } from '../api/applied-works.js';
import { Heartbeats, parseRecord } from '../api/cluster.js';
import * as names from '../api/names.js';
import { appliedResourceSchema, parseWork } from '../api/objects.js';
import { remedyFor } from '../membership/access.js';

const { BINDINGS, PLACEMENTS, PREFIX, WORK, memberNamespaceOf } = names;
/** A Work, and so its AppliedWork, has its placement's name and one of these. */
const WORK_SUFFIX = /^(work|\d+|(configmap|envelope)-.+)$/;
const selectionSchema = z.object({ selectedResources: listOf(appliedResourceSchema) }).prefault({});
const isAmong = (kinds: Kind[], kind: Kind): boolean => kinds.some((it) => groupKind(it) === groupKind(kind));
const copiesFinalizersOf = (kind: Kind): boolean => groupOf(kind) !== groupOf(WORK);

export const hubLinks: HubLinks = {
  workKind: WORK,
  clusterKind: names.MEMBER_CLUSTER,
  systemNamespaces: ['fleet-system'],
  // No series of KubeFleet's names a member, but a scrape may add such a label.
  seriesLabels: ['member_cluster', 'cluster_name', 'cluster'],
  namespaceOf: memberNamespaceOf,
  marksFor: () => marks,
  isBookkeeping: (kind) =>
    isAmong([...BINDINGS, WORK, names.APPLIED_WORK], kind) ||
    (!copiesFinalizersOf(kind) && kind.kind.endsWith('Snapshot')),
  copiesFinalizersOf,
  remedyFor,
  wasPlacedBy({ namespace, name, ...kind }, { metadata }) {
    const prefix = `${namespace ? `${namespace}.` : ''}${name}-`;
    const isItsWork = (work: string): boolean => work.startsWith(prefix) && WORK_SUFFIX.test(work.slice(prefix.length));
    return isAmong(PLACEMENTS, kind) && metadata.ownerReferences.some((it) => marks.isOwner(it) && isItsWork(it.name));
  },
  async members(hub) {
    const read = async (kind: Kind): Promise<ReturnType<typeof parseRecord>[]> =>
      (await hub.whole(await hub.list(kind))).map(parseRecord);
    return new Heartbeats().clustersOf(await read(names.MEMBER_CLUSTER), await read(names.INTERNAL_MEMBER_CLUSTER));
  },
  recognises,
  async link(scan, nodes) {
    const onHub = nodes.filter(({ object }) => !object.cluster);
    if (onHub.some(({ object }) => !copiesFinalizersOf(object))) await linkRecords(scan, onHub);
    await noteSelected(
      scan,
      onHub.filter(({ object, state }) => copiesFinalizersOf(object) && state !== 'gone'),
    );
  },
};

/** The cluster-scoped kind comes first in both lists. */
function recordAt(kinds: Kind[], namespace?: string, name?: string): ReturnType<typeof toReference> | undefined {
  const kind = kinds[namespace ? 1 : 0];
  return kind && name ? toReference({ ...kind, namespace, name }) : undefined;
}

async function linkRecords(scan: TreeScan, nodes: Node[]): Promise<void> {
  const wanted = new Set(nodes.map(({ object }) => addressOf(object)));
  const label = ({ metadata }: PartialObject, name: string): string | undefined => metadata.labels[PREFIX + name];
  // Works before bindings: a Work that is listed then has its binding listed too, or is truly an orphan.
  const works = await scan.hub.list(WORK);
  for (const binding of (await Promise.all(BINDINGS.map((kind) => scan.hub.list(kind)))).flat()) {
    const node = scan.add(binding);
    const placement = recordAt(PLACEMENTS, binding.metadata.namespace, label(binding, 'parent-CRP'));
    const parent = placement && wanted.has(addressOf(placement)) && (await scan.resolve(placement, node));
    if (parent) scan.graph.link(parent, node, 'places');
  }

  const linked: PartialObject[] = [];
  for (const work of works.filter((it) => !scan.isRead(it))) {
    const node = scan.add(work);
    const namespace = label(work, 'parent-placement-namespace');
    const binding = recordAt(BINDINGS, namespace, label(work, 'parent-resource-binding'));
    const placement = recordAt(PLACEMENTS, namespace, label(work, 'parent-CRP'));
    if (![node.object, binding, placement].some((it) => it && wanted.has(addressOf(it)))) continue;
    const parent =
      (binding && (await scan.resolve(binding, node))) ?? (placement && (await scan.resolve(placement, node)));
    if (parent) scan.graph.link(parent, node, 'places');
    linked.push(work);
  }
  for (const work of (await scan.hub.whole(linked)).map(parseWork)) {
    const cluster = work.metadata.namespace?.slice(memberNamespaceOf('').length) ?? '';
    const objects = work.manifests.map(({ object }) => object);
    scan.notePlaces(scan.add(work), placedBy(cluster, work.metadata.name, objects));
  }
}

/** KubeFleet copies what a placement selects with its finalizers, and may yet select anything in a namespace that it covers. */
async function noteSelected(scan: TreeScan, nodes: Node[]): Promise<void> {
  if (nodes.length === 0) return;
  const [selected, covered] = [new Map<string, Node>(), new Map<string | undefined, Node>()];
  for (const kind of PLACEMENTS) {
    for (const object of await scan.hub.whole(await scan.hub.list(kind))) {
      const placement = scan.add(object);
      if (object.metadata.namespace) covered.set(object.metadata.namespace, placement);
      for (const resource of selectionSchema.parse(object.status).selectedResources) {
        selected.set(addressOf(resource), placement);
        if (resource.kind === NAMESPACE.kind) covered.set(resource.name, placement);
      }
    }
  }
  for (const node of nodes) {
    const placement = selected.get(addressOf(node.object));
    if (placement) scan.selectedBy.set(node, placement);
    if (placement ?? covered.get(node.object.namespace)) scan.unholdable.add(node);
  }
}
