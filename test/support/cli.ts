import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { CLI } from '../../io/package-root.js';

/** These processes are short-lived, so optimising their code and collecting often would cost a third of their time. */
const SHORT_LIVED = ['--no-opt', '--min-semi-space-size=16', '--initial-old-space-size=256'];

/** With extra certificates, Node parses all of its own at each start. No command of a test leaves the machine. */
export const CLI_ENV = { NODE_EXTRA_CA_CERTS: '', TEMPORAL_ADDRESS: '' };

/** The arguments with which Node runs the CLI in a test. */
export const CLI_ARGUMENTS = [...SHORT_LIVED, '--import', new URL('timings.mjs', import.meta.url).href, CLI];

/** The commands that start a worker. Beside a scenario's, theirs would only load and read everything a second time. */
export const WORKING = [
  ...['unjoin', 'drain', 'uncordon', 'roll', 'replace', 'verify', 'delete', 'sweep'],
  ...['resume', 'approve', 'reject', 'cancel', 'leave', 'skip', 'override', 'pause', 'unpause'],
];

/** The built CLI, as a process of its own with no terminal. */
export function startCli(args: string[], env: NodeJS.ProcessEnv = {}) {
  const child = spawn(process.execPath, [...CLI_ARGUMENTS, ...args], {
    env: { ...process.env, KUBECONFIG: '', ...CLI_ENV, ...env },
    stdio: ['ignore', 'pipe', 'pipe'],
  });
  const output = { stdout: '', stderr: '' };
  child.stdout.on('data', (data) => (output.stdout += data));
  child.stderr.on('data', (data) => (output.stderr += data));
  const ended = once(child, 'close').then(([code]) => ({
    code,
    ...output,
    get json() {
      return JSON.parse(output.stdout);
    },
  }));
  return { child, output, ended };
}

export const runCli = (args: string[], env?: NodeJS.ProcessEnv) => startCli(args, env).ended;
