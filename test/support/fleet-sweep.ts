import pLimit from 'p-limit';
import type { KubeClient } from '../../kube/client.js';
import { hasCode } from '../../kube/errors.js';
import { type KubeObject, NAMESPACE, referenceTo } from '../../kube/objects.js';
import { POLICY_PREFIX } from '../../model/cascade/guard-policy.js';
import { groupKind, type Kind } from '../../model/reference.js';
import { BINDING, CLUSTER_BINDING, CRD, WORK, type Work } from '../../sandbox/stand-ins/karmada/kinds.js';
import { DELETION_PROTECTED } from '../../sandbox/stand-ins/karmada/marks.js';
import { finalize } from '../../sandbox/stand-ins/runtime/namespaces.js';
import { until } from '../../sandbox/until.js';
import type { TestCluster } from './fleet-backend.js';
import { forgetWritten, writtenSinceLastAsked } from './written-kinds.js';

const HOLD = 'test.unmoor.io/hold';
const NOT_WORTH_LISTING = [
  'Event',
  'ComponentStatus',
  'Lease',
  'FlowSchema',
  'PriorityLevelConfiguration',
  'APIService',
];

/** A CRD's name ends in its group, so there either part may carry the prefix. */
const isTestName = ({ namespace, name }: { namespace?: string; name: string }) =>
  namespace ? namespace.startsWith('t-') : /(^|\.)t-/.test(name);

function isTestObject(object: KubeObject): boolean {
  // A guard that a test ends by termination leaves its policy.
  if (object.metadata.name.startsWith(POLICY_PREFIX)) return true;
  if (object.kind !== WORK.kind) return isTestName(object.metadata);
  const manifests = (object as unknown as Work).spec.workload?.manifests ?? [];
  return object.metadata.name.startsWith('t-') || manifests.some(({ metadata }) => isTestName(metadata));
}

export function ignoreGone(error: unknown): void {
  if (!hasCode(error, 404)) throw error;
}

/** Deletes an object whatever holds it. */
export async function forceDelete(api: KubeClient, object: KubeObject): Promise<void> {
  const { uid, labels, finalizers, deletionTimestamp } = object.metadata;
  const patch = (metadata: object) =>
    api.patch(referenceTo(object), { metadata: { uid, ...metadata } }).catch(ignoreGone);
  if (DELETION_PROTECTED in labels) await patch({ labels: { [DELETION_PROTECTED]: null } });
  if (!deletionTimestamp) await api.delete(referenceTo(object), { uid });
  // A CRD's own finalizer is what deletes its objects.
  const kept = finalizers.filter((name) => object.kind === CRD.kind && name !== HOLD);
  if (kept.length < finalizers.length) await patch({ finalizers: kept });
}

const isEmptying = ({ kind, metadata }: KubeObject) =>
  kind === NAMESPACE.kind && !!metadata.deletionTimestamp && metadata.finalizers.length === 0;

/** One pass over `kinds`. Returns those in which it found something. */
async function sweepOnce(api: KubeClient, kinds: Kind[]): Promise<Kind[]> {
  const sweepKind = async (kind: Kind) => {
    const objects = (await api.list(kind, { metadataOnly: kind.kind !== WORK.kind }).catch(ignoreGone)) ?? [];
    const doomed = objects.filter((object) => isTestObject(object) && !isEmptying(object));
    const held = objects.filter((object) => !isTestObject(object) && object.metadata.finalizers.includes(HOLD));
    await Promise.all([
      ...doomed.map((object) => forceDelete(api, object)),
      ...held.map((object) => {
        const { resourceVersion, finalizers } = object.metadata;
        return api.patch(referenceTo(object), {
          metadata: { resourceVersion, finalizers: finalizers.filter((it) => it !== HOLD) },
        });
      }),
    ]);
    return doomed.length + held.length > 0 ? [kind] : [];
  };
  // Namespaces first: nothing new can be created in one that is terminating.
  const namespaces = await Promise.all(kinds.filter(({ kind }) => kind === 'Namespace').map(sweepKind));
  const others = kinds.filter(({ kind }) => kind !== 'Namespace');
  return [...namespaces, ...(await pLimit(4).map(others, sweepKind))].flat();
}

/** Removes what tests made on one server. Kinds in `recheck` are those that controllers may put back meanwhile. */
export async function sweep(cluster: TestCluster, recheck: Kind[] = []): Promise<void> {
  const { api } = cluster;
  const listable = (await api.discovery.catalogue()).resources.filter(
    ({ kind, verbs }) => verbs.includes('list') && !NOT_WORTH_LISTING.includes(kind),
  );
  // What a real fleet logs is not known.
  const isReal = !!process.env.UNMOOR_TEST_HUB_KUBECONFIG;
  let unswept: Kind[] = isReal ? listable : [];
  const swept = async () => {
    const written = isReal ? [] : await writtenSinceLastAsked(cluster, listable);
    unswept = [...new Map([...unswept, ...recheck, ...written].map((kind) => [groupKind(kind), kind])).values()];
    unswept = await sweepOnce(api, unswept);
    if (unswept.length > 0) return false;
    const namespaces = (await api.list(NAMESPACE)).filter(isTestObject);
    await Promise.all(namespaces.filter(isEmptying).map((it) => finalize(api, it)));
    unswept = [NAMESPACE];
    return namespaces.every(isEmptying);
  };
  await until(`the earlier tests' objects to leave ${cluster.name}`, swept, { intervalMs: 20 }).catch((error) => {
    forgetWritten(cluster);
    throw error;
  });
}

/** Removes what tests made, and their holds on anything else. The hub goes first, or it would put the copies back. */
export async function sweepTestObjects(hub: TestCluster, members: TestCluster[]): Promise<void> {
  await sweep(hub, [BINDING, CLUSTER_BINDING, WORK]);
  await Promise.all(members.map((member) => sweep(member)));
}
