import { isDeleting, isTrue, keyOf } from '../runtime/objects.js';
import { WorkQueue } from '../runtime/work-queue.js';
import { manifestsOf, workKeyOf } from './execution.js';
import type { Hub } from './hub.js';
import { isHealthy, reflectStatus } from './interpreter.js';
import type { Work } from './kinds.js';
import { WORK_NAME } from './marks.js';
import type { Members } from './members.js';

type ManifestStatuses = NonNullable<NonNullable<Work['status']>['manifestStatuses']>;

/** Stands in for the work status controller. A member that stops answering keeps its last report. */
export function startWorkStatus(hub: Hub, members: Members): void {
  const reconcile = async (key: string): Promise<void> => {
    const work = hub.works.get(key);
    const cluster = work && hub.clusterOf(work);
    if (!work || !cluster || isDeleting(work) || !isTrue(work, 'Applied')) return;
    const { copies } = members.reach(cluster);
    const manifestStatuses = manifestsOf(work).flatMap((manifest, ordinal): ManifestStatuses => {
      const copy = copies.of(manifest).get(keyOf(manifest.metadata));
      if (!copy?.metadata.annotations[WORK_NAME]) return [];
      const { name, namespace } = copy.metadata;
      const [version, group] = copy.apiVersion.split('/').reverse();
      const identifier = { group, version, kind: copy.kind, namespace, name, ordinal, resource: '' };
      return [{ identifier, health: isHealthy(copy) ? 'Healthy' : 'Unhealthy', status: reflectStatus(copy) }];
    });
    if (manifestStatuses.length === 0) return;
    await hub.works.update(work, (draft) => (draft.status = { ...draft.status, manifestStatuses }), 'status');
  };
  const queue = new WorkQueue('work-status', reconcile, { delayMs: 200 });
  hub.works.onChange((work) => queue.add(keyOf(work.metadata)));
  members.onCopyChange((cluster) => (copy) => queue.add(workKeyOf(cluster, copy)));
}
