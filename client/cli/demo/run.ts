import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { text } from 'node:stream/consumers';
import { CLI } from '../../../io/package-root.js';
import type { Teardown } from '../../../model/teardown.js';
import type { Sandbox } from '../../../sandbox/index.js';
import type { Invocation } from '../invocation.js';

export const NAMESPACE = 'shop';

export interface Demo extends Invocation {
  sandbox: Sandbox;
  stateDir: string;
}

/** Shows a command and its progress. `unshown` are the flags that only point it at the sandbox. */
export function run(
  { terminal, signal, stateDir }: Demo,
  command: string[],
  unshown: string[] = [],
  onLine?: (line: string) => void,
): ChildProcess {
  terminal.note('', `$ unmoor ${command.join(' ')}`);
  const child = spawn(process.execPath, [CLI, ...command, ...unshown, '--state-dir', stateDir, '-o', 'json'], {
    stdio: ['ignore', 'pipe', 'pipe'],
    signal,
  });
  createInterface({ input: child.stderr }).on('line', (line) => (terminal.note(line), onLine?.(line)));
  return child.on('error', () => undefined);
}

export async function resultOf(child: ChildProcess, exitCode: number): Promise<Teardown> {
  const [output] = await Promise.all([child.stdout ? text(child.stdout) : '', once(child, 'close')]);
  if (child.exitCode !== exitCode) throw new Error(`The command ended with exit code ${child.exitCode}.`);
  return JSON.parse(output) as Teardown;
}
