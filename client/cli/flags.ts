import { InvalidArgumentError, Option } from 'commander';
import { millisecondsOf } from '../../model/duration.js';
import type { LogFormat } from '../../worker/log.js';

/** The flags that the CLI itself heeds. Those of a verb's input are in its schema. */
export interface Flags {
  output?: 'text' | 'json' | 'markdown';
  stateDir?: string;
  kubeconfig?: string;
  context?: string;
  config?: string;
  hub?: string;
  server?: string;
  full?: boolean;
  timeout?: number;
  detach?: boolean;
  worker?: boolean;
  strict?: boolean;
  roll?: boolean;
  console?: boolean;
  browser?: boolean;
  requireSafe?: boolean;
  dryRun?: boolean;
  ignoreNotFound?: boolean;
  delete?: boolean;
  reason?: string;
  listen?: string;
  logFormat?: LogFormat;
  metricsUrl?: string[];
  prometheus?: string;
}

/** Node's timers overflow beyond this. */
const LONGEST_MS = 2 ** 31 - 1;

/** As kubectl writes them: 90s, 10m, 1h30m. */
export function parseDuration(text: string): number {
  const ms = millisecondsOf(text);
  if (ms === undefined || ms > LONGEST_MS) {
    throw new InvalidArgumentError('Expected a duration with a unit, such as 90s, 10m or 1h30m, of at most 24d.');
  }
  return ms;
}

/** An unset shell variable gives an empty value, which must not fall back to a default cluster or folder. */
export function nonEmpty(text: string): string {
  if (text.trim() === '') throw new InvalidArgumentError('It is empty.');
  return text;
}

export function repeatable(value: string, earlier: string[] = []): string[] {
  return [...earlier, nonEmpty(value)];
}

export const GLOBAL_OPTIONS = [
  new Option(
    '-o, --output <format>',
    'json: one document on stdout, on every exit; markdown: a receipt for a ticket',
  ).choices(['text', 'json', 'markdown']),
  ...[
    new Option('--state-dir <folder>', 'where the embedded Temporal keeps its state (UNMOOR_STATE_DIR)'),
    new Option('--kubeconfig <file>', 'the hub, found as kubectl would find it'),
    new Option('--context <name>', "the hub's context in that file"),
    new Option('--config <file>', 'a file of named hubs (UNMOOR_CONFIG)'),
    new Option('--hub <name>', 'the hub of that name in the config file'),
    new Option('--server <url>', 'use only the HTTP API there, with the token in UNMOOR_TOKEN'),
  ].map((option) => option.argParser(nonEmpty)),
  new Option('--full', 'show lists in full'),
];

export const NO_WORKER = new Option('--no-worker', 'leave the teardowns to other workers');
export const WORKER_OPTIONS = [
  new Option('--worker', 'run a worker in this process, also with TEMPORAL_ADDRESS'),
  NO_WORKER,
];
export const DRY_RUN = new Option('--dry-run', 'print the plan and write nothing');
export const FOLLOW_OPTIONS = [
  new Option('--timeout <duration>', 'how long to follow; the teardown stays open after it').argParser(parseDuration),
  new Option('--detach', 'return at once instead of following'),
  ...WORKER_OPTIONS,
  new Option('--strict', 'exit 4 if something was abandoned, unverified or recreated'),
  new Option('--require-safe', 'exit 4 unless the member is safe to destroy'),
];
