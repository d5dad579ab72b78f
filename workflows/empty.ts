import { reconcilers } from './engine/activities.js';
import type { TeardownRun } from './engine/teardown-run.js';

/** The steps with which both an unjoin and a drain begin. */
export async function empty(teardown: TeardownRun<'unjoin'> | TeardownRun<'drain'>): Promise<void> {
  await teardown.step('plan', reconcilers.plan);
  await teardown.step('cordon', reconcilers.cordon);
  await teardown.awaitTurn();
  await teardown.step('evict-bindings', reconcilers.evictBindings);
  await teardown.step('await-work-finalization', reconcilers.awaitWorkFinalization);
}
