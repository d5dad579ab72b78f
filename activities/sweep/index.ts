import { setTimeout as sleep } from 'node:timers/promises';
import { Context } from '@temporalio/activity';
import { ifMissing } from '../../history/read.js';
import { summaryIn } from '../../model/summary.js';
import { stateOf } from '../../model/teardown.js';
import { heartbeating } from '../attempt.js';
import { clearSeries } from './clear-series.js';
import { rollBackSweep } from './follow.js';
import { planSweep } from './plan.js';
import { tearDown } from './tear-down.js';

export const SWEEP_STEPS = { planSweep, tearDown, clearSeries, rollBackSweep };

/** Resolves once the sweep has ended or been deleted, or only waits for a person or on a blocker. */
export function awaitRest(id: string): Promise<void> {
  return heartbeating(async (signal) => {
    for (; ; await sleep(500, undefined, { signal })) {
      const { status, memo } =
        (await Context.current().client.workflow.getHandle(id).describe().catch(ifMissing)) ?? {};
      const summary = summaryIn(memo);
      if (status?.name !== 'RUNNING' || (summary?.idle && stateOf(summary) === 'waiting')) return;
    }
  });
}
