import { fork } from 'node:child_process';
import { inDist } from '../../io/package-root.js';
import type { HookAnswer } from '../../model/hooks.js';
import { codeOf } from '../audit/setback.js';

export interface Reply {
  outcome: HookAnswer['outcome'];
  /** How it failed, as in "exited with 1". */
  why?: string;
  output: string;
  retryAfterMs?: number;
}

/** What the supervisor tells of the command's end. */
export interface Ending {
  code?: number | null;
  signal?: string | null;
  error?: string;
}

const SUPERVISOR = inDist('activities', 'hooks', 'supervisor.js');
const OWN_VARIABLES = /^(UNMOOR_|TEMPORAL_|KUBECONFIG$|NODE_OPTIONS$)/;
/** EX_TEMPFAIL of sysexits.h. */
const NOT_YET = 75;
export const OUTPUT_READ = 16_384;
/** For what a process that has left its group still writes. */
const LAST_OUTPUT_MS = 1000;

/** Resolves once the command, and all that it has started, have ended. The signal has them stopped. */
export function runCommand(words: string[], cwd: string, payload: object, signal: AbortSignal): Promise<Reply> {
  const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => !OWN_VARIABLES.test(name)));
  const child = fork(SUPERVISOR, words, { cwd, env, execArgv: [], detached: true, silent: true });
  let [output, ending]: [string, Ending] = ['', {}];
  const streams = [child.stdout, child.stderr];
  for (const stream of streams)
    stream?.setEncoding('utf8').on('data', (text: string) => (output = (output + text).slice(-OUTPUT_READ)));
  // It need not read its input.
  child.stdin?.on('error', () => undefined).end(`${JSON.stringify(payload)}\n`);
  const stop = (): void => void (child.connected && child.send('stop', () => undefined));
  signal.addEventListener('abort', stop);
  if (signal.aborted) stop();

  child.on('message', (told) => (ending = told as Ending));
  child.on('exit', () => setTimeout(() => streams.forEach((stream) => stream?.destroy()), LAST_OUTPUT_MS).unref());
  return new Promise<Reply>((resolve) => {
    child.on('error', (error) => resolve(replyOf({ error: codeOf(error) }, output)));
    child.on('close', () => resolve(replyOf(ending, output)));
  }).finally(() => signal.removeEventListener('abort', stop));
}

function replyOf({ code, signal, error }: Ending, output: string): Reply {
  if (code === 0 || code === NOT_YET) return { outcome: code === 0 ? 'done' : 'not-yet', output };
  const why = error
    ? `could not be started (${error})`
    : code
      ? `exited with ${code}`
      : `was ended by ${signal ?? 'a signal'}`;
  return { outcome: 'failed', why, output };
}
