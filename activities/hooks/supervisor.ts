// Runs one hook's command, as the leader of a process group of its own. It ends that group when the command has ended,
// when the worker says so, and when the worker has gone, which a worker that was killed could not see to itself.
import { spawn } from 'node:child_process';
import type { Ending } from './command.js';

const GRACE_MS = 10_000;

const signalGroup = (signal: NodeJS.Signals): void => void process.kill(-process.pid, signal);
let isStopping = false;

function stop(): void {
  isStopping = true;
  signalGroup('SIGTERM');
  setTimeout(signalGroup, GRACE_MS, 'SIGKILL');
}

/** A command that exits with 0 when told to stop has not done its work. */
function end(ending: Ending): void {
  process.send?.(isStopping ? { signal: 'SIGTERM' } : ending, () => signalGroup('SIGKILL'));
}

const [command = '', ...words] = process.argv.slice(2);
process
  .on('SIGTERM', () => undefined)
  .on('message', stop)
  .on('disconnect', stop);
if (!process.connected) signalGroup('SIGKILL');
spawn(command, words, { stdio: 'inherit' })
  .on('error', ({ code }: NodeJS.ErrnoException) => end({ error: code }))
  .on('exit', (code, signal) => end({ code, signal }));
