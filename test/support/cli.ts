import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { fileURLToPath } from 'node:url';
import { CLI } from '../../io/package-root.js';
import { shellWord } from '../../model/shell.js';

const { runOn, warmCliSocket } = await (globalThis as any).importOnce('./warm-cli.mjs');

/** These processes are short-lived, so optimising their code and collecting often would cost a third of their time. */
const SHORT_LIVED = ['--no-opt', '--min-semi-space-size=16', '--initial-old-space-size=256'];

/** With extra certificates, Node parses all of its own at each start. No command of a test leaves the machine. */
export const CLI_ENV = { NODE_EXTRA_CA_CERTS: '', TEMPORAL_ADDRESS: '' };

/** The flags with which Node runs the CLI in a test. */
const NODE_FLAGS = [...SHORT_LIVED, '--import', new URL('timings.mjs', import.meta.url).href];

/** The commands that start a worker. Beside a scenario's, theirs would only load and read everything a second time. */
export const WORKING = [
  ...['unjoin', 'drain', 'uncordon', 'roll', 'replace', 'verify', 'delete', 'sweep'],
  ...['resume', 'approve', 'reject', 'cancel', 'leave', 'skip', 'override', 'pause', 'unpause'],
];

const envWith = (env: NodeJS.ProcessEnv = {}) => ({ ...process.env, KUBECONFIG: '', ...CLI_ENV, ...env });
const withJson = (result: { code: number; stdout: string; stderr: string }) => ({
  ...result,
  get json() {
    return JSON.parse(result.stdout);
  },
});

/** The built CLI, as a process of its own with no terminal. */
export function startCli(args: string[], env?: NodeJS.ProcessEnv) {
  const child = spawn(process.execPath, [...NODE_FLAGS, CLI, ...args], {
    env: envWith(env),
    stdio: ['ignore', 'pipe', 'pipe'],
  });
  const output = { stdout: '', stderr: '' };
  child.stdout.on('data', (data) => (output.stdout += data));
  child.stderr.on('data', (data) => (output.stderr += data));
  const ended = once(child, 'close').then(([code]) => withJson({ code, ...output }));
  return { child, output, ended };
}

export const runCli = (args: string[], env?: NodeJS.ProcessEnv) => startCli(args, env).ended;

/** The same in a process that has the CLI loaded already. Only for a test in which the process itself plays no part. */
export async function runWarmCli(args: string[], env?: NodeJS.ProcessEnv) {
  return withJson(await runOn(await warmCliSocket(NODE_FLAGS), args, envWith(env)));
}

/** A script's line that passes its arguments on to this command. */
export const execLine = (...command: string[]) => `exec ${command.map(shellWord).join(' ')} "$@"`;

/** The body of a script that is `unmoor` to a shell. Warm, it passes on no input. */
export async function cliScript({ warm }: { warm: boolean }) {
  const own = execLine(process.execPath, ...NODE_FLAGS, CLI);
  if (!warm) return own;
  const client = fileURLToPath(new URL('warm-cli-shell.mjs', import.meta.url));
  // The program that `exec` runs writes to the command's own stdout.
  return `[ "$1" = exec ] && ${own}\n${execLine(process.execPath, client, await warmCliSocket(NODE_FLAGS))}`;
}
