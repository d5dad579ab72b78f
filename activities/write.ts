import pLimit from 'p-limit';
import { messageOf } from '../model/refusal.js';
import type { Intent, RefusedWrite } from '../model/report.js';
import { hasCode, KubeError } from './kube/errors.js';
import { writeToHost } from './metrics/restart.js';
import { metricsSourcesOf } from './metrics/sources.js';
import type { Vantage } from './survey/vantage.js';

const CONCURRENT_WRITES = 8;

/** The only place where unmoor changes a cluster. Each write holds only for the very version that was surveyed. */
export async function write(
  session: Vantage,
  intents: Intent[],
  confirmAttempt: () => Promise<void>,
): Promise<RefusedWrite[]> {
  const refused: RefusedWrite[] = [];
  await pLimit(CONCURRENT_WRITES).map(intents, async (intent) => {
    const { object, resourceVersion, patch, create } = intent;
    const { uid } = object;
    const refuse = (error: unknown): undefined => {
      const changedMeanwhile = hasCode(error, 409) || (error instanceof KubeError && error.objectAbsent);
      const reason = error instanceof KubeError ? error.reason : 'WriteFailed';
      if (!changedMeanwhile) refused.push({ uid, reason, message: messageOf(error) });
    };
    if (intent.inHost) {
      const { hub, options } = session.summary.request;
      const sources = await metricsSourcesOf(session.surroundings.kubeconfigs, hub.id, options);
      await confirmAttempt();
      return void (await writeToHost(sources, intent).catch(refuse));
    }
    const api = await session.clientFor(object).catch(refuse);
    if (!api) return;
    await confirmAttempt();
    const { apiVersion, kind, namespace, name } = object;
    const metadata = { ...patch?.metadata, uid, resourceVersion };
    if (create) await api.create({ ...create, apiVersion, kind, metadata: { namespace, name } }).catch(refuse);
    else if (patch) await api.patch(object, { ...patch, metadata }, patch.status && 'status').catch(refuse);
    else await api.delete(object, { uid, resourceVersion }).catch(refuse);
  });
  return refused.slice(0, 100);
}
