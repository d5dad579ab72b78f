import { ActivityCancellationType, proxyActivities } from '@temporalio/workflow';
import type { Readers, Writers } from '../activities/index.js';

/** Short, so that another worker takes over within seconds of a crash. */
const heartbeatTimeout = '3s';

export const readers = proxyActivities<Readers>({
  heartbeatTimeout,
  startToCloseTimeout: '15m',
  retry: { initialInterval: '200ms', maximumInterval: '3s' },
  // A result that reaches the history must reach the workflow too: clients fold the lists from there.
  cancellationType: ActivityCancellationType.WAIT_CANCELLATION_COMPLETED,
});

/** A batch is tried once, and only while it is recent. Its retry is a new survey, which decides from what is true then. */
export const writers = proxyActivities<Writers>({
  heartbeatTimeout,
  scheduleToStartTimeout: '5s',
  startToCloseTimeout: '2m',
  retry: { maximumAttempts: 1 },
});
