/** How long unmoor waits before it draws a conclusion. Read at each use, so that a test can shorten one. */
export const TIMINGS = {
  /** Until a wait is shown as a blocker. */
  blockerAfterMs: 10_000,
  /** How long a move may wait for its replacement before it stops holding up the queue. */
  stuckMs: 30_000,
  /** What a copy that was short of ready Pods gets to turn out to be just starting, and the least time before a gate. */
  settleMs: 10_000,
  /** How long a contested edit must stand before anything relies on it. */
  probationMs: 10_000,
  /** Between tries of a reverted edit. Only making it again shows whether its reverter has been stopped. */
  retryRevertedMs: [5_000, 15_000, 30_000, 60_000],
  /** How long an excused finalizer has to notice that what it may have waited for has gone. */
  lastChanceMs: 10_000,
};
