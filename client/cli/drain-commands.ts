import type { Command } from 'commander';
import { hasStopped } from '../pausing.js';
import { type AddCommand, conclude, exitCode, type Handler, onClusters } from './commands.js';
import {
  withClusterFlags,
  withEvictionFlags,
  withFollowFlags,
  withJoinFlags,
  withNotAfterFlag,
  withStuckAfterFlag,
  withWaveFlag,
} from './flags.js';
import { renderAs } from './markdown.js';
import { EXIT } from './outcome.js';

const pause: Handler = async ({ unmoor, terminal, flags: { reason, output, full = false } }, id) => {
  const teardown = await unmoor.pause(id, { reason });
  terminal.result(teardown, renderAs(output, teardown, full));
  if (hasStopped(teardown)) return EXIT.ok;
  terminal.note(
    'The pause is on record, but no worker has confirmed it. Writes that were under way may still be made.',
  );
  return EXIT.open;
};

const unpause: Handler = async (invocation, id) => {
  const { wave, notAfter, reason } = invocation.flags;
  await invocation.unmoor.unpause(id, { wave, notAfter, reason });
  return exitCode(await conclude(invocation, id), invocation.flags);
};

export function addDrainCommands(command: AddCommand): void {
  withEvictionFlags(command('drain [clusters...]', 'empty clusters, and leave them cordoned', onClusters('drain')));
  const uncordon: Command = command(
    'uncordon <cluster>',
    'put a drained cluster back in service',
    onClusters('uncordon'),
  );
  withClusterFlags(withStuckAfterFlag(withJoinFlags(uncordon))).option(
    '--restore',
    'move back what the drain moved (Karmada)',
  );
  command('pause <id>', 'stop evictions and deletions; cordon and holds stay', pause)
    .option('--reason <text>', 'why, for the history')
    .option('--worker', 'run a worker in this process, also with TEMPORAL_ADDRESS');
  withNotAfterFlag(withWaveFlag(withFollowFlags(command('unpause <id>', 'go on with a paused teardown', unpause))));
}
