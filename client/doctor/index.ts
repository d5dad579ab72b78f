import { MetricsPreview, probeHealth } from '../../activities/preview/metrics.js';
import { ADAPTERS } from '../../hubs/registry.js';
import type { KubeClient } from '../../kube/client.js';
import { messageOf, Refusal } from '../../model/refusal.js';
import { Backend } from '../backend.js';
import { type HubLocation, hubsAt, locateHub, type ReachedHub, withCluster } from '../hub-access.js';
import { type MetricsInput, metricsOptionsFor } from '../inputs.js';
import type { ClientFiles } from '../protected-by.js';
import { attempt, type Check, checked } from './check.js';
import { checkMembers } from './members.js';
import { checkOptIns } from './opt-ins.js';
import { checkEach, checkUnjoinRights } from './permissions.js';
import { checkTemporal, checkWorkers } from './temporal.js';

type DoctorInput = HubLocation & MetricsInput & ClientFiles;

export interface Diagnosis {
  /** No check failed. */
  ok: boolean;
  checks: Check[];
}

/** Checks what teardowns depend on, for the hub that is named or else for all of the config's. It changes no cluster. */
export async function diagnose(input: DoctorInput): Promise<Diagnosis> {
  const hubs = hubsAt(input);
  let backend: Backend | undefined;
  const checks = await attempt('temporal', async () =>
    checkTemporal((backend = await Backend.open(input.stateDir, () => undefined))),
  );
  try {
    const perHub = (hubs.length > 0 ? hubs : [input]).map((where) => checkHub(where, input, backend));
    checks.push(...(await Promise.all(perHub)).flat());
  } finally {
    await backend?.close();
  }
  return { ok: checks.every(({ status }) => status !== 'fail'), checks };
}

async function checkHub(where: HubLocation, input: DoctorInput, backend?: Backend): Promise<Check[]> {
  let name = where.hub;
  const checks = await attempt('hub', async () => {
    const located = locateHub(where);
    name = located.name;
    const onCluster = attempt('hub', () =>
      withCluster(input, where, async (reached, api) => [
        checked('hub', 'ok', `${new URL(api.transport.server).origin} answers`),
        ...(backend ? await attempt('worker', () => checkWorkers(backend, reached.id)) : []),
        ...(await attempt('permission', () => checkRights(reached, api))),
      ]),
    );
    const endpoints = attempt('metrics', () =>
      checkMetrics(new MetricsPreview(metricsOptionsFor(located, input), located.config?.metrics)),
    );
    const health = (located.config ? await probeHealth(located.config) : []).map(({ name, why }) =>
      checked('health', why ? 'fail' : 'ok', `${name}: ${why ?? 'it is true'}`),
    );
    return [...(await onCluster), ...(await endpoints), ...health];
  });
  return checks.map((check) => ({ ...check, hub: name }));
}

async function checkMetrics(metrics: MetricsPreview): Promise<Check[]> {
  const checks = (await metrics.probe()).map(({ ok, message }) => checked('metrics', ok ? 'ok' : 'fail', message));
  return [...checks, ...(await attempt('metrics', () => metrics.checkRestart().then(() => [])))];
}

async function checkRights({ source }: ReachedHub, api: KubeClient): Promise<Check[]> {
  const hub = await ADAPTERS.open(api).catch((error: unknown) => {
    if (error instanceof Refusal && error.code === 'NotAHub') return error;
    throw error;
  });
  if (hub instanceof Refusal)
    return [checked('hub', 'warn', `only delete, guard and why work here: ${messageOf(hub)}`)];
  try {
    // What the rest asks for depends on the clusters, which the adapter follows by a watch.
    const first = await checkEach(api, hub, [{ ...hub.clusterKind, verbs: ['list', 'watch'] }]);
    if (first.some(({ status }) => status === 'fail')) return first;
    const clusters = await hub.clusters();
    return [
      ...(await checkUnjoinRights(api, hub, clusters)),
      ...(await checkOptIns(api, hub, clusters)),
      ...(await checkMembers(source, hub, clusters)),
    ];
  } finally {
    hub.close();
  }
}
