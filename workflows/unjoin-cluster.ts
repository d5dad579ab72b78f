import { ApplicationFailure, workflowInfo } from '@temporalio/workflow';
import { z } from 'zod';
import { UNJOIN_STEPS, unjoinRequestSchema } from '../model/request.js';
import { newSummary, type Summary } from '../model/summary.js';
import type { Teardown } from '../model/teardown.js';
import { readers } from './activities.js';
import { now } from './signals.js';
import { TeardownRun } from './teardown-run.js';

/** Takes a member out of its hub. `resumed` is set when the workflow continues as new. */
export async function unjoinCluster(input: unknown, resumed?: Summary): Promise<Teardown> {
  const { data: request, error } = unjoinRequestSchema.safeParse(input);
  if (error) throw ApplicationFailure.nonRetryable(z.prettifyError(error), 'BadRequest');
  const teardown = new TeardownRun(resumed ?? newSummary(workflowInfo().workflowId, request, UNJOIN_STEPS, now()));
  const finalGate = request.options.requireApproval.includes('final') ? readers.confirmFinal : undefined;

  return teardown.drive(async () => {
    await teardown.step('plan', readers.plan);
    await teardown.step('cordon', readers.cordon);
    await teardown.step('evict-bindings', readers.evictBindings);
    await teardown.step('await-work-finalization', readers.awaitWorkFinalization);
    await teardown.step('verify-member-cleanup', readers.verifyMemberCleanup);
    await teardown.passPointOfNoReturn(finalGate);
    await teardown.step('delete-cluster', readers.deleteCluster);
    await teardown.step('clear-metrics', readers.clearMetrics);
  }, readers.rollBack);
}
