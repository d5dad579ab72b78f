import type { KubeClient } from '../../kube/client.js';
import { connect } from '../../kube/connect.js';
import { CLUSTER_ROLE, CLUSTER_ROLE_BINDING, NAMESPACE, SECRET, SERVICE_ACCOUNT } from '../../kube/objects.js';
import type { Reference } from '../../model/reference.js';
import { CLIENT_OPTIONS } from '../../sandbox/clients.js';
import { hasJoined } from '../../sandbox/stand-ins/karmada/join.js';
import { CLUSTER, type Cluster, type Resource, WORK } from '../../sandbox/stand-ins/karmada/kinds.js';
import { hubCredentials } from '../../sandbox/stand-ins/karmada/members.js';
import {
  CREDENTIALS_NAMESPACE as namespace,
  executionNamespace,
  IMPERSONATOR,
  joinAccount,
  joinRole,
} from '../../sandbox/stand-ins/karmada/names.js';
import { finalize } from '../../sandbox/stand-ins/runtime/namespaces.js';
import { until } from '../../sandbox/until.js';
import type { TestCluster } from './fleet-backend.js';
import { forceDelete, ignoreGone } from './fleet-sweep.js';

const hubSecrets = (cluster: string): Reference[] =>
  [cluster, `${cluster}-impersonator`].map((name) => ({ ...SECRET, namespace, name }));

const joinObjects = (cluster: string): Reference[] => [
  ...[joinRole(cluster), IMPERSONATOR].flatMap((name) =>
    [CLUSTER_ROLE_BINDING, CLUSTER_ROLE].map((kind) => ({ ...kind, name })),
  ),
  ...[joinAccount(cluster), IMPERSONATOR].flatMap((name) =>
    [SERVICE_ACCOUNT, SECRET].map((kind) => ({ ...kind, namespace, name })),
  ),
];

const readCluster = async (hub: TestCluster, name: string) =>
  (await hub.api.get({ ...CLUSTER, name })) as Cluster | undefined;

/** Whether all that a Push join sets up is in place and works. */
export async function isPushMember(hub: TestCluster, member: TestCluster): Promise<boolean> {
  const cluster = await readCluster(hub, member.name);
  if (cluster?.spec.syncMode !== 'Push' || cluster.metadata.deletionTimestamp || !cluster.spec.secretRef) return false;
  if (cluster.spec.apiEndpoint !== member.api.transport.server || !(await hasJoined(hub.api, member.name)))
    return false;

  const inMember = await Promise.all(joinObjects(member.name).map((object) => member.api.get(object)));
  if (!inMember.every((it) => it && !it.metadata.deletionTimestamp && it.metadata.ownerReferences.length === 0))
    return false;

  const secret: Resource | undefined = await hub.api.get({ ...SECRET, ...cluster.spec.secretRef });
  const credentials = hubCredentials(cluster, secret);
  if (!credentials) return false;
  const asHub = connect(credentials, CLIENT_OPTIONS);
  const reached = await asHub.identity().catch(() => undefined);
  asHub.close();
  return reached === cluster.spec.id && reached === (await member.api.identity());
}

/** Takes every taint off the Cluster, and the labels, annotations and finalizers of unmoor and of tests. */
export async function clearMarks(hub: TestCluster, { name }: TestCluster): Promise<void> {
  const isMark = (key: string) => /^t-|(^|\.)unmoor\.io\//.test(key);
  const unset = (map: object) =>
    Object.fromEntries(
      Object.keys(map)
        .filter(isMark)
        .map((key) => [key, null]),
    );
  await until(`${name} to lose its marks`, async () => {
    const { resourceVersion, labels, annotations, finalizers } = (await readCluster(hub, name))!.metadata;
    const metadata = {
      resourceVersion,
      labels: unset(labels),
      annotations: unset(annotations),
      finalizers: finalizers.filter((it) => !isMark(it)),
    };
    return hub.api.patch({ ...CLUSTER, name }, { metadata, spec: { taints: null } });
  });
}

/** Erases a membership on both sides by force, from whatever state it is in. No Work gets to delete its copy first. */
export async function forgetMember(hub: TestCluster, member: TestCluster): Promise<void> {
  await forgetInHub(hub, member.name);
  await until(`${member.name} to lose what joining left`, async () => {
    const credentials = await member.api.get({ ...NAMESPACE, name: namespace });
    return (await erase(member.api, joinObjects(member.name))) && !credentials?.metadata.deletionTimestamp;
  });
}

/** Erases the Clusters named `t-...`, and the execution namespaces of those that are gone already. */
export async function forgetTestClusters(hub: TestCluster): Promise<void> {
  const [clusters, namespaces] = await Promise.all([hub.api.list(CLUSTER), hub.api.list(NAMESPACE)]);
  const names = [...clusters, ...namespaces]
    .filter(({ kind, metadata }) => metadata.name.startsWith(kind === CLUSTER.kind ? 't-' : executionNamespace('t-')))
    .map(({ metadata }) => metadata.name.replace(executionNamespace(''), ''));
  await Promise.all([...new Set(names)].map((name) => forgetInHub(hub, name)));
}

async function forgetInHub(hub: TestCluster, name: string): Promise<void> {
  const space = executionNamespace(name);
  await until(`${name} to leave the hub`, async () => {
    const works = await hub.api.list(WORK, { namespace: space });
    for (const { metadata } of works) {
      await hub.api
        .patch({ ...WORK, namespace: space, name: metadata.name }, { metadata: { finalizers: null } })
        .catch(ignoreGone);
    }
    const gone = await erase(hub.api, [{ ...CLUSTER, name: name }, { ...NAMESPACE, name: space }, ...hubSecrets(name)]);
    await Promise.all(works.map((work) => forceDelete(hub.api, work)));
    if (works.length === 0) await finishTerminating(hub.api, space);
    return gone;
  });
}

/** True if they were all gone already. */
async function erase(api: KubeClient, references: Reference[]): Promise<boolean> {
  let gone = true;
  for (const reference of references) {
    const object = await api.get(reference);
    if (object) await forceDelete(api, object);
    gone &&= !object;
  }
  return gone;
}

/** Spares the wait for the namespace controller, for a namespace that is known to be empty. */
async function finishTerminating(api: KubeClient, name: string): Promise<void> {
  const object = await api.get({ ...NAMESPACE, name });
  if (!object?.metadata.deletionTimestamp || (await api.list(WORK, { namespace: name })).length > 0) return;
  await finalize(api, object);
}
