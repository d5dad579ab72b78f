import pLimit from 'p-limit';
import type { KubeClient } from '../../kube/client.js';
import { NAMESPACE } from '../../kube/objects.js';
import { missingPermissions, type Permission } from '../../kube/permissions.js';
import { isStored } from '../../kube/reader.js';
import type { MemberCluster } from '../../reconcile/adapter/facts.js';
import type { Hub } from '../../reconcile/adapter/hub.js';
import { type Check, checked } from './check.js';
import { askOperations, someOf } from './permissions.js';

interface OptIn {
  name: Check['name'];
  needs: Permission[];
  allowed: string;
  otherwise: string;
  /** What grants it in the chart. */
  value: string;
}

const EVENT = { apiVersion: 'v1', kind: 'Event' };

/** The rights that a drain and an unjoin can do without, and that the chart grants only when asked to. */
export async function checkOptIns(api: KubeClient, hub: Hub, clusters: MemberCluster[]): Promise<Check[]> {
  const { resources } = await api.discovery.catalogue();
  const readAll = [
    ...resources.filter(isStored).map(({ apiVersion, kind }) => ({ apiVersion, kind, verbs: ['list'] })),
    ...hub.orphans.onHub.map(({ source }) => ({ ...source.kind, verbs: ['get'] })),
  ];
  const policies = resources.filter(({ kind }) => kind.startsWith('ValidatingAdmissionPolicy'));
  const agents = clusters.filter(({ hasAgent }) => hasAgent);
  const agentRights = await pLimit(8).map(agents, (cluster) =>
    askOperations(hub, cluster, async (operations) => (await operations.agentRights?.()) ?? []),
  );
  const optIns: OptIn[] = [
    {
      name: 'read-all',
      needs: readAll,
      allowed: 'may list every kind',
      otherwise: "why, and an unjoin's look into the member's namespace on the hub, have blind spots",
      value: 'rbac.readAll=true',
    },
    {
      name: 'sweep',
      needs: [{ ...NAMESPACE, verbs: ['patch', 'delete'] }, ...readAll],
      allowed: 'may find orphans, and delete a namespace that has lost its cluster',
      otherwise: 'sweep cannot do its work',
      value: 'rbac.sweep=true',
    },
    {
      name: 'delete',
      needs: [{ ...EVENT, verbs: ['create'] }, ...readAll],
      allowed: 'may trace a tree; `unmoor delete --dry-run` checks the rights on its kinds',
      otherwise: 'delete and guard cannot do their work',
      value: 'rbac.delete, with the kinds to delete',
    },
    {
      name: 'guard',
      needs: policies.map(({ apiVersion, kind }) => ({ apiVersion, kind, verbs: ['create', 'patch', 'delete'] })),
      allowed: 'may write the admission policy of a guard',
      otherwise: 'a guard keeps no order under foreground deletion',
      value: 'rbac.guardPolicy=true',
    },
    {
      name: 'agents',
      needs: agentRights.flat().map((object) => ({ ...object, verbs: ['delete'] })),
      allowed: "may delete the roles of the members' agents",
      otherwise: "an unjoin leaves a member's agent its roles on the hub",
      value: `${hub.chartValues?.agents}={${agents.map(({ metadata }) => metadata.name).join(',')}}`,
    },
  ];
  const due = optIns.filter(({ needs }) => needs.length > 0);
  return Promise.all(
    due.map(async ({ name, needs, allowed, otherwise, value }) => {
      const missing = await missingPermissions(api, needs);
      if (missing.length === 0) return checked(name, 'ok', allowed);
      return checked(name, 'warn', `${otherwise}: may not ${someOf(missing)}. In the chart: ${value}`);
    }),
  );
}
