import { TIMINGS } from './timings.js';

export function waveSize(wave: string, total: number): number {
  return wave.endsWith('%') ? Math.max(1, Math.ceil((Number.parseInt(wave) * total) / 100)) : Number(wave);
}

/**
 * How many more moves may start, given how long each one in flight has taken so far.
 * Stuck moves give up their places, but only one wave's worth: more than that points at the targets.
 */
export function freeSlots(size: number, agesMs: readonly number[]): number {
  const stuck = agesMs.filter((age) => age >= TIMINGS.stuckMs).length;
  return Math.max(0, size - agesMs.length + Math.min(stuck, size));
}

const LONGEST_REST_MS = 3000;
const REST_MS_PER_COPY = 6;

/**
 * How long to leave between passes while moves of these ages are in flight, and others begin. A pass costs more the more copies remain,
 * and a tenth of the middle age delays a move by a fortieth of its time.
 */
export function restBetweenPasses(remaining: number, agesMs: readonly number[], begun: number): number {
  const ages = [...agesMs, ...Array<number>(begun).fill(0)].sort((a, b) => a - b);
  const middle = ages[(ages.length - 1) >> 1] ?? 0;
  return Math.max(0, Math.min(LONGEST_REST_MS, REST_MS_PER_COPY * remaining, middle / 10));
}
