import type { KubeClient } from '../../kube/client.js';
import { NAMESPACE } from '../../kube/objects.js';
import type { Kind } from '../../model/reference.js';
import * as kinds from '../../sandbox/stand-ins/kubefleet/kinds.js';
import { memberNamespace, memberOfNamespace, SYSTEM_NAMESPACE } from '../../sandbox/stand-ins/kubefleet/names.js';
import { hastenTermination, KINDS_IN_MEMBER_NAMESPACE } from '../../sandbox/stand-ins/kubefleet/namespaces.js';
import { until } from '../../sandbox/until.js';
import type { TestCluster } from './fleet-backend.js';
import { forceDelete, sweep } from './fleet-sweep.js';

const { MEMBER_CLUSTER, INTERNAL_MEMBER_CLUSTER } = kinds;

/** Whether the MemberCluster and what the hub made for it are in place, with no leave under way. */
export async function isIntact(hub: KubeClient, name: string): Promise<boolean> {
  const namespace = memberNamespace(name);
  const [cluster, ...owned] = await Promise.all([
    hub.get({ ...MEMBER_CLUSTER, name }),
    hub.get({ ...NAMESPACE, name: namespace }),
    hub.get({ ...INTERNAL_MEMBER_CLUSTER, namespace, name }),
  ]);
  if (!cluster || cluster.metadata.deletionTimestamp) return false;
  return owned.every(
    (it) => it && !it.metadata.deletionTimestamp && it.metadata.ownerReferences[0]?.uid === cluster.metadata.uid,
  );
}

/** Takes off the taints, and every label, annotation and finalizer that is not KubeFleet's own. */
export async function clearMarks(hub: KubeClient, name: string): Promise<void> {
  const isOwn = (key: string) => key.startsWith('kubernetes-fleet.io/');
  const unset = (map: object) =>
    Object.fromEntries(Object.keys(map).flatMap((key) => (isOwn(key) ? [] : [[key, null]])));
  await until(`${name} to lose its marks`, async () => {
    const { resourceVersion, labels, annotations, finalizers } = (await hub.get({ ...MEMBER_CLUSTER, name }))!.metadata;
    const metadata = {
      resourceVersion,
      labels: unset(labels),
      annotations: unset(annotations),
      finalizers: finalizers.filter(isOwn),
    };
    return hub.patch({ ...MEMBER_CLUSTER, name }, { metadata, spec: { taints: null, heartbeatPeriodSeconds: 1 } });
  });
}

/** The names, other than `members`, that have a MemberCluster or a member's namespace. */
export async function otherMemberships(hub: KubeClient, members: string[]): Promise<string[]> {
  const names = [
    ...(await hub.list(MEMBER_CLUSTER)).map(({ metadata }) => metadata.name),
    ...(await hub.list(NAMESPACE)).flatMap(({ metadata }) => memberOfNamespace(metadata.name) ?? []),
  ];
  return [...new Set(names)].filter((name) => !members.includes(name));
}

/** Erases a membership from the hub by force, from whatever state it is in. */
export async function forgetMember(hub: KubeClient, name: string): Promise<void> {
  const namespace = memberNamespace(name);
  await until(`${name} to leave the hub`, async () => {
    const found = await Promise.all([
      hub.get({ ...MEMBER_CLUSTER, name }),
      hub.get({ ...kinds.CLUSTER_PROFILE, namespace: SYSTEM_NAMESPACE, name }),
      hub.get({ ...NAMESPACE, name: namespace }),
      ...KINDS_IN_MEMBER_NAMESPACE.map((kind) => hub.list(kind, { namespace })),
    ]);
    const remains = found.flatMap((it) => it ?? []);
    for (const object of remains) await forceDelete(hub, object);
    await hastenTermination(hub, namespace);
    return remains.length === 0;
  });
}

async function eraseAll(api: KubeClient, kind: Kind): Promise<void> {
  await until(`every ${kind.kind} to go`, async () => {
    const objects = await api.list(kind, { metadataOnly: true });
    await Promise.all(objects.map((object) => forceDelete(api, object)));
    return objects.length === 0;
  });
}

export async function sweepHub(hub: TestCluster): Promise<void> {
  // unmoor names its evictions as it likes.
  await eraseAll(hub.api, kinds.EVICTION);
  await sweep(hub, [kinds.CLUSTER_BINDING, kinds.BINDING, kinds.WORK]);
}

export async function sweepMember(member: TestCluster): Promise<void> {
  await eraseAll(member.api, kinds.APPLIED_WORK);
  await sweep(member, [kinds.APPLIED_WORK]);
}
