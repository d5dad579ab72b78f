import pLimit from 'p-limit';
import type { KubeClient } from '../kube/client.js';
import { hasCode, KubeError } from '../kube/errors.js';
import { essenceOf } from '../kube/essence.js';
import { refusersIn } from '../model/cascade/admission.js';
import { POLICY_PREFIX } from '../model/cascade/guard-policy.js';
import { messageOf } from '../model/refusal.js';
import type { Intent, RefusedWrite } from '../model/report.js';
import type { Session } from '../reconcile/session.js';
import { writeToHost } from './metrics/restart.js';
import { metricsSourcesOf } from './metrics/sources.js';

const CONCURRENT_WRITES = 8;

/** The only place where unmoor changes a cluster. Each write holds only for the very version that was read. */
export async function write(
  session: Session,
  intents: Intent[],
  confirmAttempt: () => Promise<void>,
): Promise<RefusedWrite[]> {
  const refused: RefusedWrite[] = [];
  await pLimit(CONCURRENT_WRITES).map(intents, async (intent) => {
    const { object } = intent;
    const { uid } = object;
    const refuse = (error: unknown): undefined => {
      const changedMeanwhile = hasCode(error, 409) || (error instanceof KubeError && error.objectAbsent);
      const reason = error instanceof KubeError ? error.reason : 'WriteFailed';
      if (!changedMeanwhile) refused.push({ uid, reason, message: messageOf(error) });
    };
    if (intent.inHost) {
      const { hub, options } = session.summary.request;
      const sources = await metricsSourcesOf(session.deps.kubeconfigs, hub.id, options);
      await confirmAttempt();
      return void (await writeToHost(sources, intent).catch(refuse));
    }
    const api = await session.clientFor(object).catch(refuse);
    if (!api) return;
    await confirmAttempt();
    try {
      await send(api, intent);
    } catch (error) {
      const current = intent.essence && hasCode(error, 409) ? await api.get(object).catch(refuse) : refuse(error);
      if (!current || essenceOf(current) !== intent.essence) return;
      await confirmAttempt();
      await send(api, { ...intent, resourceVersion: current.metadata.resourceVersion }).catch(refuse);
    }
  });
  // All are reported, or their objects would not count as blocked. The causes are alike, so the later ones are cut short.
  return refused.map((refusal, index) =>
    index < 100 ? refusal : { ...refusal, message: refusal.message.slice(-200) },
  );
}

function send(api: KubeClient, { object, resourceVersion, patch, jsonPatch, create }: Intent): Promise<unknown> {
  const { apiVersion, kind, namespace, name, uid } = object;
  if (create) return api.create({ ...create, apiVersion, kind, metadata: { namespace, name } });
  if (jsonPatch) {
    // A failed test would read as a refusal, and the version says as much.
    const changes = jsonPatch.filter(({ op }) => op !== 'test');
    return api.patch(object, [...changes, { op: 'add', path: '/metadata/resourceVersion', value: resourceVersion }]);
  }
  if (!patch) {
    return api.delete(object, { uid, resourceVersion }).catch((error: unknown) => {
      if (!resourceVersion || !refusersIn(messageOf(error))[0]?.policy?.startsWith(POLICY_PREFIX)) throw error;
      return deleteVersion(api, object, resourceVersion);
    });
  }
  return api.patch(
    object,
    { ...patch, metadata: { ...patch.metadata, uid, resourceVersion } },
    patch.status && 'status',
  );
}

/**
 * Where unmoor and the garbage collector are one user, a guard's policy tells them apart by the collector's condition on
 * the UID. No other object ever has this version, so that condition alone is as strict.
 */
async function deleteVersion(api: KubeClient, object: Intent['object'], resourceVersion: string): Promise<unknown> {
  const body = { propagationPolicy: 'Background', preconditions: { resourceVersion } };
  return api.transport.json({ method: 'DELETE', path: await api.pathOf(object), body });
}
