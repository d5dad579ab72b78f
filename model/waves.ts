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
