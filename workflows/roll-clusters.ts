import { rosterSchema } from '../model/lists.js';
import type { Summary } from '../model/summary.js';
import type { Teardown } from '../model/teardown.js';
import { readers, reconcilers } from './engine/activities.js';
import { parseInput } from './engine/input.js';
import { TeardownRun } from './engine/teardown-run.js';

/** Takes members through their maintenance in turn. activities/roll/phases.ts has each one's way. */
export async function rollClusters(input: unknown, resumed?: Summary | null, rosterInput?: unknown): Promise<Teardown> {
  const roll = new TeardownRun('roll', input, resumed);
  const roster = resumed ? undefined : parseInput(rosterSchema, rosterInput);

  return roll.drive(async () => {
    if (roster) roll.record(await readers.enlist(roster));
    await roll.step('plan', reconcilers.planRoll);
    await roll.step('roll', reconcilers.roll);
  }, reconcilers.rollBackRoll);
}
