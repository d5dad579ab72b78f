import type { Fleet } from './arena.js';
import type { Contender, Result } from './contenders.js';

export interface Verdict {
  measure: string;
  target: string;
  measured: string;
  /** Undefined if the runs that it takes are missing. */
  met?: boolean;
}

const worst = (values: (number | undefined)[]): number =>
  values.length === 0 ? NaN : Math.max(...values.map((value) => value ?? NaN));
const fixed = (value: number | undefined, digits = 0): string => value?.toFixed(digits) ?? '';

/** The targets, judged by the last result of each kind. */
export function judge(results: Result[]): Verdict[] {
  const latest = [...new Map(results.map((it) => [`${it.fleet} ${it.bindings} ${it.contender}`, it])).values()];
  const find = (fleet: Fleet, bindings: number, contender: Contender = 'unmoor'): Result | undefined =>
    latest.find((it) => it.fleet === fleet && it.bindings === bindings && it.contender === contender);
  const ratio = (figure: 'seconds' | 'cpuSeconds' | 'statusSeconds', a?: Result, b?: Result): number =>
    a?.wave === b?.wave ? (a?.[figure] ?? NaN) / (b?.[figure] ?? NaN) : NaN;
  const againstFloor = (figure: 'seconds' | 'cpuSeconds', size: number): number =>
    ratio(figure, find('real', size), find('real', size, 'floor'));
  const all = latest.filter(({ contender }) => contender === 'unmoor');
  const perBinding = (figure: 'hubWrites' | 'hubReads', runs: Result[]): number =>
    worst(runs.map((run) => (run[figure] ?? NaN) / run.bindings));
  const sized = (size: number): Result[] => all.filter(({ bindings }) => bindings === size);

  const rows: [measure: string, value: number, digits: number, limit: number, strictly?: true][] = [
    [
      'Workloads that lose capacity, 100 and 1,000 bindings, real Karmada',
      worst([find('real', 100)?.lostCapacity, find('real', 1000)?.lostCapacity]),
      0,
      0,
    ],
    ['Wall time against the floor, 100 bindings, real Karmada', againstFloor('seconds', 100), 2, 1.1],
    ['Wall time against the floor, 1,000 bindings, real Karmada', againstFloor('seconds', 1000), 2, 1.03],
    ['CPU against the floor, 1,000 bindings, real Karmada', againstFloor('cpuSeconds', 1000), 1, 3],
    ['Writes to the hub per binding', perBinding('hubWrites', all), 2, 2.2],
    ['Reads of the hub per binding, 1,000 bindings', perBinding('hubReads', sized(1000)), 3, 0.2, true],
    ['Reads of the hub per binding, 10,000 bindings', perBinding('hubReads', sized(10_000)), 3, 0.2, true],
    [
      'Time of 10,000 bindings against 1,000, lean sandbox',
      ratio('seconds', find('lean', 10_000), find('lean', 1000)),
      1,
      11,
    ],
    ["The worker's MiB at 10,000 bindings", find('lean', 10_000)?.mebibytes ?? NaN, 0, 400],
    ['Events in the longest run', worst(all.map(({ history }) => history?.events)), 0, 5000, true],
    ['KiB in the largest payload', worst(all.map(({ history }) => history?.payloadKibibytes)), 0, 512],
    ['`status` on 10,000 bindings against 100', ratio('statusSeconds', find('lean', 10_000), find('lean', 100)), 2, 2],
  ];
  return rows.map(([measure, value, digits, limit, strictly]) => ({
    measure,
    target: limit === 0 ? '0' : `${strictly ? 'under' : 'at most'} ${limit}`,
    measured: Number.isNaN(value) ? '' : fixed(value, digits),
    met: Number.isNaN(value) ? undefined : strictly ? value < limit : value <= limit,
  }));
}

export function renderVerdicts(verdicts: Verdict[]): string {
  const word = (met?: boolean): string => (met === undefined ? 'not measured' : met ? 'met' : 'MISSED');
  return markdown(
    ['Measure', 'Target', 'Measured', 'Verdict'],
    verdicts.map(({ measure, target, measured, met }) => [measure, target, measured, word(met)]),
  );
}

export function renderResults(results: Result[]): string {
  const columns: Record<string, (result: Result) => string> = {
    Fleet: (it) => it.fleet,
    Bindings: (it) => fixed(it.bindings),
    Contender: (it) => it.contender,
    Seconds: (it) => fixed(it.seconds, 1),
    'Lost capacity': (it) => fixed(it.lostCapacity),
    'Hub writes': (it) => fixed(it.hubWrites),
    'Hub reads': (it) => fixed(it.hubReads),
    'Member reads': (it) => fixed(it.memberReads),
    Events: (it) => fixed(it.history?.events),
    'Payload KiB': (it) => fixed(it.history?.payloadKibibytes),
    'Peak MiB': (it) => fixed(it.mebibytes),
    'CPU s': (it) => fixed(it.cpuSeconds, 1),
    '`status` s': (it) => fixed(it.statusSeconds, 2),
    Load: (it) => fixed(it.load, 1),
  };
  return markdown(
    Object.keys(columns),
    results.map((result) => Object.values(columns).map((cell) => cell(result))),
  );
}

function markdown(head: string[], rows: string[][]): string {
  const widths = head.map((title, column) => Math.max(title.length, ...rows.map((row) => row[column]?.length ?? 0)));
  const line = (cells: string[]): string => `| ${cells.map((cell, at) => cell.padEnd(widths[at] ?? 0)).join(' | ')} |`;
  return [head, widths.map((width) => '-'.repeat(width)), ...rows].map(line).join('\n');
}
