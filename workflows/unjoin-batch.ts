import { z } from 'zod';
import { rosterSchema } from '../model/lists.js';
import type { Report, ReconcileInput } from '../model/report.js';
import { unjoinOptionsSchema } from '../model/request.js';
import type { Summary } from '../model/summary.js';
import type { Teardown } from '../model/teardown.js';
import { readers, reconcilers } from './engine/activities.js';
import { parseInput } from './engine/input.js';
import { launch } from './engine/orders.js';
import { TeardownRun } from './engine/teardown-run.js';

const batchRosterSchema = rosterSchema.extend({
  /** The teardowns for whose member the config gives a kubeconfig. */
  withKubeconfig: z.array(z.string()).default([]),
  /** Of those that take over from a teardown which had other options. */
  ownOptions: z.record(z.string(), unjoinOptionsSchema).default({}),
});
type Roster = z.infer<typeof batchRosterSchema>;

/** Unjoins or drains several members, with one plan and one gate. Each has a teardown of its own, which outlives any run of this. */
export async function unjoinBatch(input: unknown, resumed?: Summary | null, rosterInput?: unknown): Promise<Teardown> {
  const batch = new TeardownRun('batch', input, resumed);
  const { summary } = batch;
  const roster = resumed ? undefined : parseInput(batchRosterSchema, rosterInput);

  return batch.drive(async () => {
    if (roster) {
      await startTeardowns(summary, roster);
      batch.record(await readers.enlist(roster));
    }
    await batch.step('plan', reconcilers.planBatch);
    await batch.step('cordon', reconcilers.cordonBatch);
    await batch.step(summary.request.each ?? 'unjoin', reconcilers.unjoinBatch);
    if (summary.request.options.restartController) await batch.step('clear-metrics', clearMetrics);
  }, reconcilers.rollBackBatch);
}

/** A reconcile lists the hub's namespace for its target, and a batch's target, such as a selector, is no valid name. */
function clearMetrics({ summary, refused }: ReconcileInput): Promise<Report> {
  const request = { ...summary.request, target: { ...summary.request.target, name: 'batch' } };
  return reconcilers.clearMetrics({ summary: { ...summary, request }, refused });
}

async function startTeardowns(
  { id: batchId, request: { each: kind, ...common } }: Summary,
  { items, withKubeconfig, ownOptions }: Roster,
): Promise<void> {
  // The dead are no place to move to anyway, and one that turns out to be alive stays.
  const leaving = common.options.onlyDead ? [] : items.map(({ target }) => target.name);
  for (const { id, target } of items) {
    const memberKubeconfig = withKubeconfig.includes(id);
    const options = ownOptions[id] ?? common.options;
    const batch = { id: batchId, leaving, ...(options.movableOnly && { approve: common.approve }) };
    const request = { ...common, options, target, memberKubeconfig, approve: [], batch };
    await launch(id, { kind: kind ?? 'unjoin', request });
  }
}
