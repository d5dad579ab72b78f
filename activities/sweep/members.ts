import pLimit from 'p-limit';
import type { KubeClient } from '../../kube/client.js';
import { connect } from '../../kube/connect.js';
import { hasCode, KubeError } from '../../kube/errors.js';
import type { PartialObject } from '../../kube/objects.js';
import { isStored } from '../../kube/reader.js';
import { groupKind, type Kind } from '../../model/reference.js';
import { Refusal } from '../../model/refusal.js';
import type { MemberCluster } from '../../reconcile/adapter/facts.js';
import { isTheMember } from '../../reconcile/member/identity.js';
import type { Member, OrphanScan } from '../../reconcile/orphans/scan.js';

/** Connects to a member, which must prove to be the one that the hub means. The caller closes its client. */
export async function enterMember(cluster: MemberCluster, scan: OrphanScan): Promise<Member> {
  const { name } = cluster.metadata;
  const { hub, api: hubApi } = scan.context;
  const source = await scan.context.kubeconfigOf(cluster);
  const api = source ? connect(source) : (await cluster.connect?.(hubApi))?.api;
  if (!api) throw new Refusal('NoMemberAccess', "there is no way into it; name its kubeconfig in the config's members");
  try {
    const proved = await isTheMember(cluster.memberId && (await api.identity()), {
      memberId: cluster.memberId,
      byHubCredentials: !source,
      showsTraces: () => hub.layout.recognises({ hub: hubApi, member: api, name, scope: 'orphans' }),
    });
    if (!proved) throw new Refusal('WrongMember', `the cluster that answers cannot be shown to be ${name}`);
    return { cluster, api };
  } catch (error) {
    api.close();
    throw error;
  }
}

export async function inMember<T>(
  cluster: MemberCluster,
  scan: OrphanScan,
  pass: (member: Member) => Promise<T>,
): Promise<T> {
  const member = await enterMember(cluster, scan);
  return pass(member).finally(() => member.api.close());
}

/** Visits the metadata of every object that a server stores, page by page, and keeps none. Returns what it cannot list. */
export async function visitAllKinds(
  api: KubeClient,
  { except = [], ...options }: { labelSelector?: string; signal?: AbortSignal; except?: Kind[] },
  visit: (object: PartialObject) => Promise<void> | undefined,
): Promise<string[]> {
  const { resources, undiscoverable } = await api.discovery.catalogue();
  const unread = undiscoverable.map(({ apiVersion }) => apiVersion);
  const skipped = new Set(except.map(groupKind));
  const stored = resources.filter((resource) => isStored(resource) && !skipped.has(groupKind(resource)));
  const failures: unknown[] = [];
  const begin = (object: PartialObject): Promise<unknown> | undefined =>
    visit(object)?.catch((error) => failures.push(error));
  await pLimit(4).map(stored, async (resource) => {
    try {
      for (const visited of (await api.snapshot(resource, { ...options, metadataOnly: true }, begin)).items)
        await visited;
    } catch (error) {
      // No answer at all says nothing about this kind in particular.
      if (!(error instanceof KubeError) || hasCode(error, 0, 401)) throw error;
      unread.push(resource.name);
    }
  });
  if (failures.length > 0) throw failures[0];
  return unread.sort();
}
