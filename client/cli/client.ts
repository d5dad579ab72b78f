import type { Log } from '../../io/log.js';
import { Refusal } from '../../model/refusal.js';
import type { UnmoorClient } from '../remote/unmoor.js';
import type { Flags } from './flags.js';

const LOCAL_COMMANDS = ['worker', 'serve', 'ui', 'doctor', 'demo', 'exec'];

/** The library itself, or with --server its HTTP client. Only that one is loaded. */
export async function clientFor(command: string, flags: Flags, log: Log): Promise<UnmoorClient> {
  const { server, stateDir, config, worker } = flags;
  if (server === undefined) {
    const { Unmoor } = await import('../unmoor.js');
    return new Unmoor({ stateDir, config, worker, logWithLevel: log, locateCommands: true });
  }
  const local = LOCAL_COMMANDS.includes(command) ? command : (stateDir && '--state-dir') || (worker && '--worker');
  if (local) throw new Refusal('BadUsage', `${local} does not go with --server, which uses only the HTTP API.`);
  // A delete's files are read on this side.
  (await import('../remote/bodies.js')).refuseServersOwn({ ...flags, files: undefined, recursive: undefined });
  const { RemoteUnmoor } = await import('../remote/unmoor.js');
  return new RemoteUnmoor({ server, log, locateCommands: true });
}
