import type { Summary } from '../model/summary.js';
import type { Teardown } from '../model/teardown.js';
import { reconcilers } from './engine/activities.js';
import { TeardownRun } from './engine/teardown-run.js';

/** Gives a member's place to another that has joined. */
export async function replaceCluster(input: unknown, resumed?: Summary): Promise<Teardown> {
  const replace = new TeardownRun('replace', input, resumed);

  return replace.drive(async () => {
    await replace.step('plan', reconcilers.planReplace);
    await replace.step('widen', reconcilers.widen);
    await replace.step('drain', reconcilers.drainOld);
    await replace.step('soak', reconcilers.soak);
    await replace.passPointOfNoReturn(reconcilers.confirmReplace);
    if (!replace.summary.request.options.keepOld) await replace.step('unjoin', reconcilers.unjoinOld);
    await replace.step('narrow', reconcilers.narrow);
  }, reconcilers.rollBackReplace);
}
