import { readFile, writeFile } from 'node:fs/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import { DefaultLogger, makeTelemetryFilterString, Runtime, Worker } from '@temporalio/worker';
import { createActivities } from '../activities/index.js';
import type { KnownClusters } from '../config/known-clusters.js';
import { ADAPTERS } from '../hubs/registry.js';
import type { Log, LogLevel } from '../io/log.js';
import { inDist } from '../io/package-root.js';
import { messageOf } from '../model/refusal.js';
import { taskQueueOf } from '../model/request.js';
import { activityLog } from './activity-log.js';
import { withConfiguredMembers } from './configured-members.js';
import type { TemporalServer } from './server.js';
import { activitySigning, bundleWithKey } from './signing.js';
import { WorkerConnection } from './worker-connection.js';

export interface WorkerOptions {
  server: TemporalServer;
  serverId: string;
  stateDir: string;
  known: KnownClusters;
  log: Log;
}

export interface RunningWorker {
  /** Rejects if the worker fails. */
  stopped: Promise<void>;
  stop(): Promise<void>;
}

const LEVELS: Record<string, LogLevel> = { WARN: 'warn', ERROR: 'error' };
const NEW_HUBS_MS = 1000;
/**
 * The SDK cuts workflow code off after 5 s, which a starved machine can reach, and Node then aborts the whole process.
 * It reads this option, but leaves it out of its public type.
 */
const PATIENT_ISOLATE = { isolateExecutionTimeout: '2m' };

/** Works on the teardowns of every hub that the state folder knows, now or later. */
export async function startWorker({ server, serverId, stateDir, known, log }: WorkerOptions): Promise<RunningWorker> {
  installRuntime(log);
  const code = bundleWithKey(await readFile(inDist('workflows', 'bundle.js'), 'utf8'), server.key);
  const connection = await WorkerConnection.open(server, log);
  // A task's signature is checked before its input is so much as logged.
  const activity = [...(server.key ? [activitySigning(server.key, stateDir)] : []), activityLog()];
  const work = createActivities(ADAPTERS, { kubeconfigs: withConfiguredMembers(known), serverId });
  const stopping = new AbortController();
  const workers = new Map<string, { worker: Worker; running: Promise<void> }>();

  async function serveNewHubs(): Promise<void> {
    for (const hubId of (await known.hubIds()).filter((id) => !workers.has(id))) {
      const worker = await Worker.create({
        connection: connection.current,
        namespace: server.namespace,
        taskQueue: taskQueueOf(hubId),
        workflowBundle: { code },
        activities: work.activities,
        interceptors: { activity },
        // A dead worker's workflows go to another after this long.
        stickyQueueScheduleToStartTimeout: '1s',
        // A cancel reaches an activity with the answer to a heartbeat.
        maxHeartbeatThrottleInterval: '750ms',
        maxCachedWorkflows: 200,
        maxConcurrentActivityTaskExecutions: 500,
        ...PATIENT_ISOLATE,
      });
      const running = worker.run();
      running.catch(() => stopping.abort());
      workers.set(hubId, { worker, running });
    }
  }

  async function serveUntilStopped(): Promise<void> {
    try {
      do {
        await serveNewHubs();
        await connection.renew([...workers.values()].map(({ worker }) => worker));
        await showLife();
      } while (await sleep(NEW_HUBS_MS, true, { signal: stopping.signal }).catch(() => false));
    } finally {
      for (const { worker } of workers.values()) if (worker.getState() === 'RUNNING') worker.shutdown();
      await Promise.allSettled([...workers.values()].map(({ running }) => running));
      work.close();
      await connection.close();
    }
    await Promise.all([...workers.values()].map(({ running }) => running));
  }

  const stopped = serveUntilStopped();
  stopped.catch((error: unknown) => log(`The worker has stopped: ${messageOf(error)}`, 'error'));
  return {
    stopped,
    stop: () => {
      stopping.abort();
      return stopped.catch(() => undefined);
    },
  };
}

/** For a container's health check, which looks at the file's age. */
async function showLife(): Promise<void> {
  if (process.env.UNMOOR_ALIVE_FILE) await writeFile(process.env.UNMOOR_ALIVE_FILE, `${process.pid}\n`);
}

function installRuntime(log: Log): void {
  const verbose = Boolean(process.env.UNMOOR_DEBUG);
  const logger = new DefaultLogger(verbose ? 'DEBUG' : 'ERROR', ({ level, message, meta }) =>
    log(`Temporal ${level}: ${message}${meta?.error ? `: ${messageOf(meta.error)}` : ''}`, LEVELS[level] ?? 'info'),
  );
  try {
    Runtime.install({
      logger,
      shutdownSignals: [],
      telemetryOptions: {
        logging: { filter: makeTelemetryFilterString({ core: verbose ? 'INFO' : 'ERROR' }), forward: {} },
      },
    });
  } catch {
    // The program that embeds unmoor, or an earlier worker, has installed one.
  }
}
