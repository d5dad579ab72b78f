import { optionalTsToMs } from '@temporalio/common';
import { taskQueueOf } from '../../model/request.js';
import { retentionDays, SHORT_RETENTION_DAYS } from '../../worker/external/index.js';
import type { Backend } from '../backend.js';
import { type Check, checked } from './check.js';

const ANSWER_WITHIN_MS = 5000;
const TASK_QUEUE_TYPES = { workflow: 1, activity: 2 };
/** Temporal lists a poller for five minutes after its last poll, and a living one polls at least once a minute. */
const POLLED_WITHIN_MS = 90_000;

export async function checkTemporal({ server }: Backend): Promise<Check[]> {
  const { embedded, address, namespace } = server;
  const days = await retentionDays(server);
  const kept = `ended teardowns are kept for ${days === Infinity ? 'ever' : `${Number(days.toFixed(2))}d`}`;
  const remedy = `temporal operator namespace update --namespace ${namespace} --retention ${SHORT_RETENTION_DAYS}d`;
  return [
    checked('temporal', 'ok', `${embedded ? 'the embedded server' : address} answers for the namespace ${namespace}`),
    days < SHORT_RETENTION_DAYS
      ? checked('retention', 'warn', `${kept}. To keep them longer: ${remedy}`)
      : checked('retention', 'ok', kept),
  ];
}

/** Those that have polled for the hub of late. */
export async function workersOf({ client, server }: Backend, hubId: string): Promise<string[]> {
  const taskQueue = { name: taskQueueOf(hubId) };
  const [workflows = [], activities = []] = await Promise.all(
    Object.values(TASK_QUEUE_TYPES).map(async (taskQueueType) => {
      const { pollers } = await client.withDeadline(Date.now() + ANSWER_WITHIN_MS, () =>
        client.workflowService.describeTaskQueue({ namespace: server.namespace, taskQueue, taskQueueType }),
      );
      return pollers
        .filter(({ lastAccessTime }) => Date.now() - (optionalTsToMs(lastAccessTime) ?? 0) < POLLED_WITHIN_MS)
        .map(({ identity }) => identity ?? '');
    }),
  );
  return workflows.filter((identity) => activities.includes(identity));
}

export async function checkWorkers(backend: Backend, hubId: string): Promise<Check[]> {
  const workers = await workersOf(backend, hubId);
  if (workers.length > 0) return [checked('worker', 'ok', `polled in the last 90 s by ${workers.sort().join(', ')}`)];
  return [
    backend.server.embedded
      ? checked('worker', 'ok', 'none polls now; with the embedded server each command runs its own')
      : checked('worker', 'fail', 'no worker polls for this hub. Run `unmoor worker` with a config that names it'),
  ];
}
