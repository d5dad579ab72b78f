import { ActivityCancellationType, type ActivityOptions, proxyActivities } from '@temporalio/workflow';
import type { Activities, ReconcileReport } from '../../activities/index.js';
import { ACTIVITIES, type ActivityName, type ReconcileName, RECONCILES } from '../../model/activity-names.js';
import { type HookAnswer, type HookCall, POLL_FOR_MS } from '../../model/hooks.js';
import { describe } from '../../model/reference.js';
import { type Intent, type ReconcileInput, type RefusedWrite, RESTING, verbOfWrite } from '../../model/report.js';
import type { Summary } from '../../model/summary.js';
import { literal, shortened } from '../../model/text.js';

/** A `resting` reconcile is for a long wait: it sends few heartbeats, and seldom returns without news. */
export type Reconcile = (input: ReconcileInput, resting?: boolean) => Promise<ReconcileReport>;

/** Short, so that another worker takes over within seconds of a crash. */
const heartbeatTimeout = '3s';
const retry = { initialInterval: '200ms', maximumInterval: '3s' } as const;

const READING: ActivityOptions = {
  heartbeatTimeout,
  startToCloseTimeout: '15m',
  retry,
  // A result that reaches the history must reach the workflow too: clients fold the lists from there.
  cancellationType: ActivityCancellationType.WAIT_CANCELLATION_COMPLETED,
};

const AT_REST: ActivityOptions = {
  heartbeatTimeout: RESTING.heartbeatTimeoutMs,
  startToCloseTimeout: 2 * RESTING.quietMs,
  retry,
  // A cancel reaches it only with a heartbeat, and an answer does not wait for that.
  cancellationType: ActivityCancellationType.TRY_CANCEL,
};

function activity<Name extends ActivityName>(name: Name, options: ActivityOptions): Activities[Name] {
  const all: Activities = proxyActivities<Activities>({ summary: ACTIVITIES[name], ...options });
  return all[name];
}

export const reconcilers = Object.fromEntries(
  (Object.keys(RECONCILES) as ReconcileName[]).map((name): [ReconcileName, Reconcile] => [
    name,
    (input, resting) => activity(name, resting ? AT_REST : READING)(input),
  ]),
) as Record<ReconcileName, Reconcile>;

export const readers = {
  enlist: activity('enlist', READING),
  takeBrief: activity('takeBrief', READING),
  copyLists: activity('copyLists', READING),
  checkSchedule: activity('checkSchedule', READING),
  awaitRest: activity('awaitRest', READING),
};

/** A batch is tried once, and only while it is recent. Its retry is a new reconcile, which decides from what is true then. */
export function write(summary: Summary, intents: Intent[]): Promise<RefusedWrite[]> {
  return activity('write', {
    heartbeatTimeout,
    scheduleToStartTimeout: '5s',
    startToCloseTimeout: '2m',
    retry: { maximumAttempts: 1 },
    summary: summaryOfWrites(intents),
  })({ summary, intents });
}

function summaryOfWrites([first, ...others]: Intent[]): string | undefined {
  if (!first) return undefined;
  // Temporal limits a summary's bytes.
  const object = shortened(describe(first.object).replace(/[^ -~]|`/g, '?'), 150);
  return `${verbOfWrite(first)} ${literal(object)}${others.length > 0 ? `, and ${others.length} more` : ''}`;
}

/** A repeat has the same key. A worker that stalls for a few seconds must not cost a command its work. */
export function callHook({ request: { hub } }: Summary, call: HookCall): Promise<HookAnswer> {
  return activity('callHook', {
    heartbeatTimeout: '15s',
    startToCloseTimeout: call.timeoutMs + 2 * POLL_FOR_MS,
    retry,
    cancellationType: ActivityCancellationType.WAIT_CANCELLATION_COMPLETED,
    summary: `${call.undo ? 'Undo' : 'Call'} the ${call.at} hook ${literal(call.name)}`,
  })({ hub, call });
}

const patiently = { initialInterval: '1s', maximumInterval: '1m' } as const;
/** About a day of attempts. Counting them, and not the time, keeps a notice while no worker runs. */
const forADay = { ...patiently, maximumAttempts: 1440 };
const readingHistory = { heartbeatTimeout: '30s', startToCloseTimeout: '30m' } as const;

export const audit = {
  readPolicy: activity('readPolicy', { startToCloseTimeout: '10s', retry: { maximumAttempts: 3 } }),
  announce: activity('announce', { startToCloseTimeout: '15s', retry: forADay }),
  announceEnd: activity('announceEnd', { ...readingHistory, retry: forADay }),
  exportReceipt: activity('exportReceipt', { ...readingHistory, retry: patiently }),
};
