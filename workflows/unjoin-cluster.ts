import type { Summary } from '../model/summary.js';
import type { Teardown } from '../model/teardown.js';
import { readers } from './activities.js';
import { summaryFor } from './input.js';
import { TeardownRun } from './teardown-run.js';

/** Takes a member out of its hub. `resumed` is set when the workflow continues as new. */
export async function unjoinCluster(input: unknown, resumed?: Summary): Promise<Teardown> {
  const summary = resumed ?? summaryFor('unjoin', input);
  const teardown = new TeardownRun(summary);

  return teardown.drive(async () => {
    await teardown.step('plan', readers.plan);
    await teardown.step('cordon', readers.cordon);
    await teardown.awaitTurn();
    await teardown.step('evict-bindings', readers.evictBindings);
    await teardown.step('await-work-finalization', readers.awaitWorkFinalization);
    await teardown.step('verify-member-cleanup', readers.verifyMemberCleanup);
    const asks = summary.protected || summary.request.options.requireApproval.includes('final');
    await teardown.passPointOfNoReturn(asks ? readers.confirmFinal : undefined);
    await teardown.step('delete-cluster', readers.deleteCluster);
    await teardown.step('clear-metrics', readers.clearMetrics);
  }, readers.rollBack);
}
