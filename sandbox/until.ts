import { setTimeout as sleep } from 'node:timers/promises';

type Pending = false | null | undefined;

/** Polls until `check` returns a value. An error counts as "not yet", and the last one explains a time-out. */
export async function until<T>(
  what: string,
  check: () => Promise<T | Pending> | T | Pending,
  { timeoutSeconds = 120, intervalMs = 100 } = {},
): Promise<T> {
  const began = Date.now();
  const deadline = began + timeoutSeconds * 1000;
  for (;;) {
    let cause: unknown;
    try {
      const result = await check();
      if (result !== false && result !== null && result !== undefined) return result;
    } catch (error) {
      cause = error;
    }
    if (Date.now() > deadline) {
      const detail = cause instanceof Error ? `: ${cause.message}` : '';
      throw new Error(`Waited ${timeoutSeconds} s for ${what}${detail}`, { cause });
    }
    // A long wait is polled less often, as polling competes for the cores with what is waited for.
    await sleep(Math.max(intervalMs, Math.min(5 * intervalMs, (Date.now() - began) / 20)));
  }
}
