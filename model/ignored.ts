import type { Summary } from './summary.js';

const IGNORED_SIGNALS_KEPT = 10;

/** The summary keeps the latest. The teardown's events have them all. */
export function ignore(summary: Summary, signal: string, why: string, at: string): void {
  summary.ignoredSignals = [...summary.ignoredSignals, { signal, at, why }].slice(-IGNORED_SIGNALS_KEPT);
}
