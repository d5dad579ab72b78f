import { isDeleting, keyOf, ownedBy } from '../runtime/objects.js';
import { WorkQueue } from '../runtime/work-queue.js';
import type { Hub } from './hub.js';
import type { Resource } from './kinds.js';
import { SKIP_AUTO_PROPAGATION } from './marks.js';
import { isReservedNamespace } from './names.js';
import { writeWork } from './works.js';

/**
 * Stands in for the namespace controller: a Work per hub namespace and cluster. It writes them all again when the
 * namespace changes or any cluster joins, and only then.
 */
export function startNamespaceSync(hub: Hub): void {
  const queue = new WorkQueue('namespace-sync', async (key) => {
    const namespace = hub.namespaces.get(key);
    if (!namespace || !isSynced(namespace)) return;
    const options = { ownerReferences: ownedBy(namespace) };
    await Promise.all(hub.clusters.all().map(({ metadata }) => writeWork(hub, metadata.name, namespace, options)));
  });
  hub.namespaces.onChange((namespace) => queue.add(keyOf(namespace.metadata)));
  hub.clusters.onChange((_, { previous }) => {
    if (!previous) for (const namespace of hub.namespaces.all()) queue.add(keyOf(namespace.metadata));
  });
}

function isSynced(namespace: Resource): boolean {
  const { name, labels } = namespace.metadata;
  const skipped =
    name === 'default' || isReservedNamespace(name) || labels[SKIP_AUTO_PROPAGATION]?.toLowerCase() === 'true';
  return !skipped && !isDeleting(namespace);
}
