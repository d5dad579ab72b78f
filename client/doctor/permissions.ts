import pLimit from 'p-limit';
import type { KubeClient } from '../../kube/client.js';
import { hasCode } from '../../kube/errors.js';
import { missingPermissions, type Permission } from '../../kube/permissions.js';
import { groupKind, groupOf } from '../../model/reference.js';
import type { MemberOperations } from '../../reconcile/adapter/contract.js';
import type { MemberCluster } from '../../reconcile/adapter/facts.js';
import type { Hub } from '../../reconcile/adapter/hub.js';
import { type Check, checked } from './check.js';

const NAMED = 3;
/** For a hub that has no member yet. */
const ANY_CLUSTER = { metadata: { name: 'any-cluster', uid: '' } };

export function someOf(names: string[]): string {
  return names.slice(0, NAMED).join('; ') + (names.length > NAMED ? `; and ${names.length - NAMED} more` : '');
}

export async function askOperations<T>(
  hub: Hub,
  { metadata: { name, uid } }: { metadata: { name: string; uid: string } },
  ask: (operations: MemberOperations) => Promise<T>,
): Promise<T> {
  const operations = hub.operationsFor({ ...hub.clusterKind, name, uid }, () => undefined);
  return ask(operations).finally(() => operations.close());
}

/** What an unjoin of any of the clusters would demand, as the hub's adapter lists it. */
export async function checkUnjoinRights(api: KubeClient, hub: Hub, clusters: MemberCluster[]): Promise<Check[]> {
  const needs = await pLimit(8).map(clusters.length > 0 ? clusters : [ANY_CLUSTER], (cluster) =>
    askOperations(hub, cluster, (operations) => operations.permissions()),
  );
  const unread = await missingPermissions(api, hub.quotaKind ? [{ ...hub.quotaKind, verbs: ['list'] }] : []);
  return [
    ...(await checkEach(api, hub, needs.flat())),
    ...unread.map((what) => checked('permission', 'warn', `plans will call the hub's quotas unknown: may not ${what}`)),
  ];
}

/** One check for each verb and kind. A right that holds everywhere spares asking for each cluster. */
export function checkEach(api: KubeClient, hub: Hub, permissions: Permission[]): Promise<Check[]> {
  const groups = new Map<string, Permission[]>();
  for (const permission of permissions) {
    for (const verb of permission.verbs) {
      const key = `${groupKind(permission)} ${verb}`;
      groups.set(key, [...(groups.get(key) ?? []), { ...permission, verbs: [verb] }]);
    }
  }
  return pLimit(4).map([...groups.values()], async (group) => {
    const { apiVersion, kind, verbs } = group[0] as Permission;
    const resource = await api.discovery.resourceOf({ apiVersion, kind }).catch((error: unknown) => {
      if (!hasCode(error, 404)) throw error;
    });
    if (!resource) return checked('permission', 'fail', `${apiVersion} ${kind} is not served`);
    const everywhere = (await missingPermissions(api, [{ apiVersion, kind, verbs }])).length === 0;
    const missing = everywhere ? [] : [...new Set(await missingPermissions(api, group))];
    const value = group.map((it) => hub.chartValues?.granting(it)).find(Boolean) ?? 'rbac.hub';
    if (missing.length > 0) return checked('permission', 'fail', `may not ${someOf(missing)}. In the chart: ${value}`);
    return checked(
      'permission',
      'ok',
      `may ${verbs[0]} ${[resource.name, groupOf(resource)].filter(Boolean).join('.')}`,
    );
  });
}
