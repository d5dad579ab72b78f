import { isDeleting, isTrue, keyOf } from '../runtime/objects.js';
import { WorkQueue } from '../runtime/work-queue.js';
import type { Hub } from './hub.js';
import { reflectedFields } from './interpreter.js';
import type { Resource, Status } from './kinds.js';

/** Stands in for Karmada's status aggregation: a template's counts are the sums of its copies'. */
export function startTemplateStatus(hub: Hub): void {
  const reconcile = async (key: string): Promise<void> => {
    const binding = hub.bindings.get(key);
    const template = binding && hub.templateOf(binding);
    if (!binding || !template || isDeleting(binding) || !reflectedFields(template)) return;
    const statuses = (binding.status?.aggregatedStatus ?? []).map(({ status = {} }) => status);
    await hub.templates.of(template).update(template, (draft) => aggregate(draft, statuses), 'status');
  };
  const queue = new WorkQueue('template-status', reconcile, { delayMs: 1000 });
  hub.bindings.onChange((binding) => queue.add(keyOf(binding.metadata)));
}

function aggregate(template: Resource, statuses: Status[]): void {
  const status = (template.status ??= {});
  const isJob = template.kind === 'Job';
  // The API server lets nothing undo a finished Job.
  if (isJob && (isTrue(template, 'Complete') || isTrue(template, 'Failed'))) return;

  for (const field of reflectedFields(template) ?? []) {
    const values = [status, ...statuses].map((it) => it[field]);
    if (field === 'observedGeneration' || !values.some((value) => typeof value === 'number')) continue;
    status[field] =
      statuses.reduce((sum, it) => sum + Number(it[field] ?? 0), 0) || (status[field] === 0 ? 0 : undefined);
  }
  const { generation } = template.metadata;
  const current = statuses.every(
    (it) => it.resourceTemplateGeneration === generation && it.observedGeneration === it.generation,
  );
  if (template.apiVersion === 'apps/v1' && current) status.observedGeneration = generation;
  if (!isJob) return;

  const failed = statuses.find((it) => isTrue({ status: it }, 'Failed'));
  const outcome = failed ?? (statuses.every((it) => isTrue({ status: it }, 'Complete')) ? statuses.at(-1) : undefined);
  status.startTime ??= statuses.find((it) => it.startTime)?.startTime;
  if (outcome && !status.active)
    Object.assign(status, { conditions: outcome.conditions, completionTime: outcome.completionTime });
}
