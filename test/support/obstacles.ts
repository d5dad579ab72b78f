import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { duplicated } from '../../sandbox/manifests.js';
import { CLUSTER } from '../../sandbox/stand-ins/karmada/kinds.js';
import type { TestCluster } from './fleet-backend.js';
import { eventually, type Scenario } from './scenario.js';

/** Has a cluster refuse what fails the validation, until the function returned is called. `probe` is such a request. */
async function refuse(s: Scenario, cluster: TestCluster, rule: object, validation, probe: () => Promise<unknown>) {
  const common = { apiVersion: 'admissionregistration.k8s.io/v1', metadata: { name: s.ns } };
  const policy = {
    ...common,
    kind: 'ValidatingAdmissionPolicy',
    spec: { matchConstraints: { resourceRules: [{ apiVersions: ['*'], ...rule }] }, validations: [validation] },
  };
  const binding = {
    ...common,
    kind: 'ValidatingAdmissionPolicyBinding',
    spec: { policyName: s.ns, validationActions: ['Deny'] },
  };
  for (const object of [policy, binding]) await cluster.api.create(object);

  const refuses = () =>
    probe().then(
      () => false,
      (error) => error.message.includes(validation.message),
    );
  await eventually('the policy to apply', refuses);
  const lift = async () => {
    for (const object of [binding, policy]) if (await s.has(cluster, object)) await s.remove(cluster, object);
    await eventually('the policy to be lifted', async () => !(await refuses()));
  };
  s.afterTest(lift);
  return lift;
}

export async function refuseCordon(s: Scenario) {
  const rule = { apiGroups: ['cluster.karmada.io'], operations: ['UPDATE'], resources: ['clusters'] };
  const expression = "!has(object.spec.taints) || object.spec.taints.all(taint, !taint.key.startsWith('unmoor.io/'))";
  const path = `${await s.hub.api.pathOf({ ...CLUSTER, name: 'member1' })}?dryRun=All`;
  const body = { spec: { taints: [{ key: 'unmoor.io/probe', effect: 'NoSchedule' }] } };
  const headers = { 'content-type': 'application/merge-patch+json' };
  return refuse(s, s.hub, rule, { expression, message: 'no cordons today' }, () =>
    s.hub.api.transport.json({ method: 'PATCH', path, body, headers }),
  );
}

export async function refuseDeletionInMember(s: Scenario, deployment) {
  const { api } = s.member1;
  const rule = { apiGroups: ['apps'], operations: ['DELETE'], resources: ['deployments'] };
  const expression = `oldObject.metadata.name != '${deployment.metadata.name}'`;
  const path = `${await api.pathOf({ ...deployment, ...deployment.metadata })}?dryRun=All`;
  return refuse(s, s.member1, rule, { expression, message: 'no deletions today' }, () =>
    api.transport.json({ method: 'DELETE', path }),
  );
}

/** Nobody can take the last finalizer off one of member1's Works. */
export async function refuseReleaseOfWorks(s: Scenario) {
  const rule = { apiGroups: ['work.karmada.io'], operations: ['UPDATE'], resources: ['works'] };
  const expression = "request.namespace != 'karmada-es-member1' || has(object.metadata.finalizers)";
  const probe = { apiVersion: 'work.karmada.io/v1alpha1', kind: 'Work', namespace: 'karmada-es-member1' };
  const headers = { 'content-type': 'application/merge-patch+json' };
  return refuse(s, s.hub, rule, { expression, message: 'no releases today' }, async () => {
    const [work] = await s.hub.api.list(probe, { namespace: probe.namespace });
    const path = `${await s.hub.api.pathOf({ ...probe, name: work.metadata.name })}?dryRun=All`;
    return s.hub.api.transport.json({ method: 'PATCH', path, body: { metadata: { finalizers: null } }, headers });
  });
}

/** A metrics endpoint that keeps its callers waiting until it is opened. */
export async function slowMetrics(s: Scenario, body: string) {
  let open;
  const opened = new Promise((resolve) => (open = resolve));
  const endpoint = { url: '', scrapes: 0, open };
  const server = createServer(async (_request, response) => {
    endpoint.scrapes += 1;
    await opened;
    response.setHeader('content-type', 'text/plain').end(body);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  s.afterTest(() => server.close().closeAllConnections());
  endpoint.url = `http://127.0.0.1:${(server.address() as AddressInfo).port}/metrics`;
  return endpoint;
}

/** No further Pod of the namespace starts in member2. */
export async function starveMember2(s: Scenario, namespace = s.ns) {
  const quota = {
    apiVersion: 'v1',
    kind: 'ResourceQuota',
    metadata: { namespace, name: 'none' },
    spec: { hard: { pods: '0' } },
  };
  await eventually('the namespace in member2', () => s.member2.api.create(quota).catch(() => false));
  await eventually('the quota to apply', async () => (await s.read(s.member2, quota)).status?.used);
}

export async function finishJob(s: Scenario, name: string) {
  const pod = await eventually('its Pod to run', async () =>
    (await s.pods(s.member1)).find(
      ({ metadata, status }) => metadata.name.startsWith(`${name}-`) && status.phase === 'Running',
    ),
  );
  await s.patch(s.member1, pod, { status: { phase: 'Succeeded', conditions: [] } }, 'status');
  await eventually('the hub to hear of it', async () =>
    (await s.binding(s.job(name))).status.aggregatedStatus[0].status?.conditions?.some(
      ({ type }) => type === 'Complete',
    ),
  );
}

/** Leaves the copy in the member with no template or binding, and with or without its Work. */
export async function strand(s: Scenario, object, { keepWork }: { keepWork: boolean }) {
  const { apiVersion, kind, metadata, spec } = await s.work(object);
  await s.remove(s.hub, object);
  await eventually('its binding to go', async () => !(await s.binding(object)));
  await eventually('its Work and copy to go', async () => !(await s.work(object)) && !(await s.has(s.member1, object)));
  const { namespace, name, labels, annotations, finalizers } = metadata;
  if (keepWork)
    await s.create({ apiVersion, kind, metadata: { namespace, name, labels, annotations, finalizers } as any, spec });
  else await s.member1.api.create(spec.workload.manifests[0]);
  await eventually('the copy to be back', () => s.has(s.member1, object));
  return spec.workload.manifests[0];
}

/** A kind that the hub and both members serve. Its CRD reaches the members through the hub. */
export async function widgetKind(s: Scenario) {
  const group = `${s.ns}.example.com`;
  const plural = `${s.ns}-widgets`;
  const schema = { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } };
  const crd = {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: `${plural}.${group}` },
    spec: {
      group,
      names: { kind: 'Widget', plural },
      scope: 'Namespaced',
      versions: [{ name: 'v1', served: true, storage: true, schema }],
    },
  };
  await s.propagate([crd], { placement: duplicated() });
  await eventually('the hub to learn of the kind', async () => {
    const clusters: any[] = await s.hub.api.list(CLUSTER);
    return clusters.every(({ status }) => status.apiEnablements.some((it) => it.groupVersion === `${group}/v1`));
  });
  return {
    crd,
    widget: (name: string) => ({ apiVersion: `${group}/v1`, kind: 'Widget', metadata: { namespace: s.ns, name } }),
  };
}
