import type { Summary } from '../model/summary.js';
import type { Teardown } from '../model/teardown.js';
import { empty } from './empty.js';
import { reconcilers } from './engine/activities.js';
import { TeardownRun } from './engine/teardown-run.js';

/** Takes a member out of its hub. */
export async function unjoinCluster(input: unknown, resumed?: Summary): Promise<Teardown> {
  const teardown = new TeardownRun('unjoin', input, resumed);

  return teardown.drive(async () => {
    await empty(teardown);
    await teardown.step('verify-member-cleanup', reconcilers.verifyMemberCleanup);
    await teardown.passPointOfNoReturn(reconcilers.confirmFinal, { onlyToAsk: true });
    await teardown.step('delete-cluster', reconcilers.deleteCluster);
    await teardown.step('clear-metrics', reconcilers.clearMetrics);
  }, reconcilers.rollBack);
}
