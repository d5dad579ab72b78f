import type { PartialObject } from '../../../kube/objects.js';
import type { Node } from '../../../model/cascade/graph.js';
import { hasVanished } from '../../../model/cascade/records.js';
import { addressOf, groupKind, groupOf, type Reference } from '../../../model/reference.js';
import type { HubLinks, TreeScan } from '../../../reconcile/tree/scan.js';
import { bindingAt, bindingIdOf, keyOf, parseBinding } from '../api/binding.js';
import { parseCluster } from '../api/cluster.js';
import { linkOf, marksFor } from '../api/marks.js';
import {
  CLUSTER,
  CLUSTER_RESOURCE_BINDING,
  clusterOfNamespace,
  CREDENTIALS_NAMESPACE,
  executionNamespaceOf,
  RESOURCE_BINDING,
  WORK,
} from '../api/names.js';
import { bindingNamedBy, parseWork, type Work } from '../api/work.js';
import { doubtAbout, recognises } from '../membership/strays.js';
import { linkDependencies } from './dependencies.js';
import { linkAttached } from './dependency-bindings.js';

const BINDINGS = [RESOURCE_BINDING, CLUSTER_RESOURCE_BINDING];
const isBookkeeping: HubLinks['isBookkeeping'] = (kind) => groupOf(kind) === groupOf(WORK);
/** Their Works name them by labels. */
const UNBOUND = [
  { apiVersion: 'policy.karmada.io/v1alpha1', kind: 'FederatedResourceQuota' },
  { apiVersion: 'networking.karmada.io/v1alpha1', kind: 'MultiClusterService' },
];

export const hubLinks: HubLinks = {
  workKind: WORK,
  clusterKind: CLUSTER,
  systemNamespaces: ['karmada-system', CREDENTIALS_NAMESPACE],
  seriesLabels: ['member_cluster', 'cluster_name', 'cluster'],
  namespaceOf: executionNamespaceOf,
  marksFor,
  isBookkeeping,
  copiesFinalizersOf: () => false,
  members: async (hub) => (await hub.whole(await hub.list(CLUSTER))).map(parseCluster),
  recognises,
  async link(scan, nodes) {
    const onHub = nodes.filter(({ object }) => !object.cluster);
    if (onHub.length === 0) return;
    // Works before bindings: a Work that is listed then has its binding listed too, or is truly an orphan.
    const works = await scan.hub.list(WORK);
    const bindings = (await Promise.all(BINDINGS.map((kind) => scan.hub.list(kind)))).flat();
    const wanted = new Set(onHub.map(({ object }) => bindingKeyOf(object)));
    await linkBindings(
      scan,
      bindings.filter(({ metadata }) => wanted.has(keyOf(metadata))),
    );
    const unbound = await linkUnbound(scan, onHub, works);
    const dependencies = await linkDependencies(scan, onHub, works, bindings);
    await linkAttached(scan, onHub, bindings);
    await notePlaces(scan, [...unbound, ...dependencies]);
    await linkWorks(scan, works, bindings, new Set(onHub), wanted);
    for (const node of onHub) {
      if (hasVanished(node.object) && !node.bookkeeping) await linkStrays(scan, node, bindings);
    }
  },
};

/** A binding's own key, or that of the binding which a template would have. */
function bindingKeyOf({ namespace, name, ...kind }: Reference): string {
  if (BINDINGS.some((binding) => groupKind(binding) === groupKind(kind))) return keyOf({ namespace, name });
  return keyOf({ namespace, name: `${name.replaceAll(':', '.')}-${kind.kind}`.toLowerCase() });
}

async function linkBindings(scan: TreeScan, partials: PartialObject[]): Promise<void> {
  for (const binding of (await scan.hub.whole(partials)).map(parseBinding)) {
    const node = scan.add(binding);
    const template = await scan.resolve(binding.spec.resource, node);
    // Once its template is going, a binding with no owner is one that `--cascade=orphan` has set free.
    const freed = binding.metadata.ownerReferences.length === 0 && !scan.wasRecorded(node);
    if (template && freed && template.state !== 'standing' && !hasVanished(template.object))
      node.keep = 'it has been orphaned';
    if (template) scan.graph.link(template, node, 'owns');
    for (const parent of binding.spec.requiredBy) {
      const user = await scan.find(bindingAt(parent));
      if (user) scan.graph.use(user, node);
    }
  }
}

async function linkWorks(
  scan: TreeScan,
  works: PartialObject[],
  bindings: PartialObject[],
  nodes: Set<Node>,
  wanted: Set<string>,
): Promise<void> {
  const byId = new Map(bindings.map((binding) => [bindingIdOf(binding), binding]));
  const byKey = new Map(bindings.map((binding) => [keyOf(binding.metadata), binding]));
  const bindingOf = (work: PartialObject): PartialObject | undefined => {
    const [id, named] = [bindingIdOf(work), bindingNamedBy(work)];
    return (id ? byId.get(id) : undefined) ?? (named && byKey.get(keyOf(named)));
  };
  const uids = new Set([...nodes].map(({ object }) => object.uid));
  const isCandidate = (work: PartialObject): boolean => {
    const link = bindingOf(work)?.metadata ?? bindingNamedBy(work);
    // With only the id of a binding that is gone, nothing but its manifest says whose it is.
    return uids.has(work.metadata.uid) || (link ? wanted.has(keyOf(link)) : bindingIdOf(work) !== undefined);
  };

  // A dependency's Work may have been read for its workloads' sake, before its own binding joined the tree.
  for (const work of works.filter((it) => scan.isRead(it))) {
    const binding = bindingOf(work);
    if (binding && wanted.has(keyOf(binding.metadata))) scan.graph.link(scan.add(binding), scan.add(work), 'places');
  }
  for (const work of await notePlaces(scan, works.filter(isCandidate))) {
    const node = scan.add(work);
    if (work.origin !== 'binding') continue;

    const [binding, named, template] = [bindingOf(work), bindingNamedBy(work), work.manifests[0]?.object];
    const parent = binding
      ? scan.add(binding)
      : ((named && (await scan.resolve(bindingAt(named), node))) ?? (template && (await scan.resolve(template, node))));
    if (parent) scan.graph.link(parent, node, 'places');
  }
}

/** Reads those that this pass has not, and returns them. */
async function notePlaces(scan: TreeScan, partials: PartialObject[]): Promise<Work[]> {
  const works = (await scan.hub.whole(partials.filter((work) => !scan.isRead(work)))).map(parseWork);
  for (const work of works) {
    const [node, cluster] = [scan.add(work), clusterOfNamespace(work.metadata.namespace)];
    if (work.preserves) node.keepsChildren = 'its Work has preserveResourcesOnDeletion';
    scan.notePlaces(
      node,
      cluster ? work.manifests.map(({ object }) => ({ ...object, cluster, placedBy: work.id })) : [],
    );
  }
  return works;
}

async function linkUnbound(scan: TreeScan, nodes: Node[], works: PartialObject[]): Promise<PartialObject[]> {
  const linked: PartialObject[] = [];
  for (const kind of UNBOUND) {
    const addresses = new Set(
      nodes.filter(({ object }) => object.kind === kind.kind).map(({ object }) => addressOf(object)),
    );
    for (const work of addresses.size > 0 ? works : []) {
      const [namespace, name = ''] = ['namespace', 'name'].map((field) =>
        linkOf(work, `${kind.kind.toLowerCase()}.karmada.io/${field}`),
      );
      const parent =
        addresses.has(addressOf({ ...kind, namespace, name })) &&
        (await scan.resolve({ ...kind, namespace, name }, scan.add(work)));
      if (!parent) continue;
      scan.graph.link(parent, scan.add(work), 'places');
      linked.push(work);
    }
  }
  return linked;
}

/** A template's copies may outlive every record on the hub. */
async function linkStrays(scan: TreeScan, template: Node, bindings: PartialObject[]): Promise<void> {
  for (const [cluster, member] of await scan.searchableMembers()) {
    const copy = await member.get({ ...template.object, uid: undefined });
    const claim = copy && marksFor(cluster).claim(copy);
    if (!copy || !claim) continue;
    const node = scan.add(copy, cluster);
    const name = linkOf(copy, 'work.karmada.io/name');
    const work = name && (await scan.resolve({ ...WORK, namespace: executionNamespaceOf(cluster), name }, node));
    if (work) scan.graph.link(work, node, 'places');
    else node.keep ??= claim.doubt ?? (await doubtAbout(scan.hub.api, { bindings }, copy));
    const parent = await scan.resolve({ ...template.object, uid: undefined }, node);
    if (parent && !work) scan.graph.link(parent, node, 'places');
  }
}
