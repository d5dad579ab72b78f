import type { Summary } from '../model/summary.js';
import type { Teardown } from '../model/teardown.js';
import { empty } from './empty.js';
import { reconcilers } from './engine/activities.js';
import { TeardownRun } from './engine/teardown-run.js';

/** Empties a member, and leaves it joined and cordoned. */
export async function drainCluster(input: unknown, resumed?: Summary): Promise<Teardown> {
  const teardown = new TeardownRun('drain', input, resumed);

  return teardown.drive(async () => {
    await empty(teardown);
    await teardown.step('verify-member-cleanup', reconcilers.verifyDrain);
    await teardown.passPointOfNoReturn(reconcilers.confirmDrain, { onlyToAsk: true });
    await teardown.finish(reconcilers.markDrained);
  }, reconcilers.rollBack);
}
