import { execFile } from 'node:child_process';
import { mkdtemp, readFile, rm } from 'node:fs/promises';
import { loadavg, tmpdir } from 'node:os';
import path from 'node:path';
import { promisify } from 'node:util';
import { Backend } from '../client/backend.js';
import type { Teardown } from '../client/index.js';
import { CLI, inDist } from '../io/package-root.js';
import { watchCapacity } from '../sandbox/capacity.js';
import { type Arena, type Fleet, karmadactlArguments, WORKLOADS_NAMESPACE } from './arena.js';
import { type HistorySize, historySizeOf } from './history-size.js';
import type { Reading } from './meter.js';
import { countRequests, type Requests } from './requests.js';

export const CONTENDERS = ['unmoor', 'floor', 'karmadactl'] as const;
export type Contender = (typeof CONTENDERS)[number];

export interface Settings {
  wave: string;
  karmadactl?: string;
  /** Where to leave a CPU profile and the list of requests of each run. */
  profiles?: string;
}

export interface Figures extends Partial<Requests> {
  seconds: number;
  cpuSeconds?: number;
  mebibytes?: number;
  history?: HistorySize;
  statusSeconds?: number;
}

export interface Result extends Figures {
  fleet: Fleet;
  bindings: number;
  contender: Contender;
  wave: string;
  lostCapacity?: number;
  /** The machine's load average over the run's last minute. */
  load: number;
}

const STATUS_RUNS = 5;

/** Has the contender remove the arena's full member. */
export async function contend(arena: Arena, contender: Contender, settings: Settings): Promise<Result> {
  const { fleet, full, empty, workloads, desired } = arena;
  const directory = await mkdtemp(path.join(tmpdir(), 'unmoor-bench-'));
  const capacity =
    fleet === 'lean'
      ? undefined
      : await watchCapacity([full.api, empty.api], WORKLOADS_NAMESPACE, desired, { shareEtcd: fleet !== 'real' });
  try {
    const figures = await { unmoor, floor, karmadactl }[contender](arena, settings, directory);
    const load = +(loadavg()[0] ?? 0).toFixed(1);
    await arena.confirmRemoval();
    const lostCapacity = (await capacity?.stop())?.length;
    return { fleet, bindings: workloads.length, contender, wave: settings.wave, lostCapacity, load, ...figures };
  } finally {
    await rm(directory, { recursive: true, force: true });
  }
}

async function unmoor(arena: Arena, settings: Settings, directory: string): Promise<Figures> {
  const stateDir = path.join(directory, 'state');
  const common = ['--state-dir', stateDir, '-o', 'json'];
  const unjoin = ['unjoin', arena.full.name, '--kubeconfig', arena.hub.kubeconfig, '--yes', '--wave', settings.wave];
  const { stdout, ...figures } = await metered(arena, settings, directory, [CLI, ...unjoin, '--strict', ...common]);
  const { id } = JSON.parse(stdout) as Teardown;

  // It keeps the embedded server up, whose start would hide how long `status` reads.
  const backend = await Backend.open(stateDir, console.error);
  try {
    const { receipt } = JSON.parse(
      (await timed(process.execPath, [CLI, 'status', id, '--full', ...common])).stdout,
    ) as Teardown;
    const moved = new Set(receipt.moved.map(({ name }) => name));
    const missing = arena.workloads.filter((name) => !moved.has(name));
    if (missing.length > 0) throw new Error(`The receipt lacks ${missing.length} workloads, such as ${missing[0]}.`);
    const times: number[] = [];
    while (times.length < STATUS_RUNS)
      times.push((await timed(process.execPath, [CLI, 'status', id, ...common])).seconds);
    const statusSeconds = times.sort((a, b) => a - b)[Math.floor(STATUS_RUNS / 2)];
    return { ...figures, statusSeconds, history: await historySizeOf(backend.client, id) };
  } finally {
    await backend.close();
  }
}

async function floor(arena: Arena, settings: Settings, directory: string): Promise<Figures> {
  const { hub, full } = arena;
  const args = [
    inDist('bench', 'floor.js'),
    hub.kubeconfig,
    full.name,
    full.kubeconfig,
    WORKLOADS_NAMESPACE,
    settings.wave,
  ];
  const { stdout: _stdout, ...figures } = await metered(arena, settings, directory, args);
  return figures;
}

async function karmadactl({ hub, full }: Arena, settings: Settings): Promise<Figures> {
  const args = ['unjoin', ...karmadactlArguments(hub, full), '--wait=1h'];
  return { seconds: (await timed(settings.karmadactl ?? 'karmadactl', args)).seconds };
}

/** Runs a Node program under the meter. */
async function metered(
  { fleet, hub, workloads }: Arena,
  { profiles }: Settings,
  directory: string,
  args: string[],
): Promise<Figures & { stdout: string }> {
  const name = `${fleet}-${workloads.length}-${path.parse(args[0] ?? '').name}`;
  const file = path.join(profiles ?? directory, `${name}.json`);
  const profiling = profiles ? ['--cpu-prof', `--cpu-prof-dir=${path.join(profiles, name)}`] : [];
  const run = await timed(process.execPath, [...profiling, '--import', inDist('bench', 'meter.js'), ...args], {
    BENCH_READING: file,
  });
  const reading = JSON.parse(await readFile(file, 'utf8')) as Reading;
  const { mebibytes, cpuSeconds } = reading;
  return { ...run, mebibytes, cpuSeconds: +cpuSeconds.toFixed(1), ...countRequests(reading, hub.api.transport.server) };
}

async function timed(program: string, args: string[], env = {}): Promise<{ stdout: string; seconds: number }> {
  const began = performance.now();
  const { stdout } = await promisify(execFile)(program, args, { env: { ...process.env, ...env }, maxBuffer: 2 ** 28 });
  return { stdout, seconds: +((performance.now() - began) / 1000).toFixed(2) };
}
