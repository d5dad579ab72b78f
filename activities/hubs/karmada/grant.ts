import { z } from 'zod';
import type { Entry } from '../../../model/lists.js';
import type { Reference } from '../../../model/reference.js';
import * as kinds from '../../kube/objects.js';
import type { Permission } from '../../kube/permissions.js';
import type { MemberView } from '../../member/view.js';
import type { Grant } from '../hub.js';
import { type Agent, findAgents } from './agent.js';
import type { Cluster } from './cluster.js';
import { credentialsNamespaceOf, findAll } from './registration.js';

const { CLUSTER_ROLE, CLUSTER_ROLE_BINDING, DEPLOYMENT, NAMESPACE, ROLE_BINDING, SECRET, SERVICE_ACCOUNT } = kinds;
const JOIN_ROLE_PREFIX = 'karmada-controller-manager:';
const IMPERSONATOR = 'karmada-impersonator';

const roleBindingSchema = kinds.headerSchema.extend({
  roleRef: z.object({ kind: z.string(), name: z.string() }),
  subjects: kinds.listOf(z.object({ kind: z.string(), namespace: z.string().optional(), name: z.string() })),
});
type RoleBinding = z.infer<typeof roleBindingSchema>;

export function memberPermissions(cluster: Cluster): Permission[] {
  const namespace = credentialsNamespaceOf(cluster);
  const verbs = ['get', 'delete'];
  return [
    { ...kinds.DISRUPTION_BUDGET, verbs: ['list'] },
    { ...CLUSTER_ROLE_BINDING, verbs: ['list', ...verbs] },
    { ...CLUSTER_ROLE, verbs },
    { ...ROLE_BINDING, verbs: ['list'] },
    { ...SERVICE_ACCOUNT, namespace, verbs },
    { ...SECRET, namespace, verbs },
    ...(cluster.hasAgent ? [{ ...DEPLOYMENT, verbs: ['list', ...verbs] }] : []),
  ];
}

/** An account and its token Secret, which Karmada names alike. */
function accountAndToken(namespace: string, name: string): Reference[] {
  return [SERVICE_ACCOUNT, SECRET].map((kind) => ({ ...kind, namespace, name }));
}

/** What joining left in the member, less what something else there still uses. */
export async function readGrant(cluster: Cluster, member?: MemberView): Promise<Grant> {
  if (!member) return { independent: [], chain: [], kept: unseenGrant(cluster) };
  const namespace = credentialsNamespaceOf(cluster);
  const account = `karmada-${cluster.metadata.name}`;
  const reader = new GrantReader(member, [
    ...(await member.api.list(CLUSTER_ROLE_BINDING)),
    ...(await member.api.list(ROLE_BINDING)),
  ]);

  const rights = await reader.rightsOf(JOIN_ROLE_PREFIX + account, namespace, account);
  const chain = [...rights, ...(await findAll(member.api, accountAndToken(namespace, account)))];
  const agents = cluster.hasAgent ? await findAgents(member.api) : [];
  const independent = await reader.agentOf(cluster, agents);

  const impersonator = await findAll(member.api, accountAndToken(namespace, IMPERSONATOR));
  if (reader.hasOtherHub(namespace, account) || agents.length > 1) reader.keep(impersonator, 'another hub may use it');
  else independent.push(...impersonator);
  reader.keep(
    await findAll(member.api, [{ ...NAMESPACE, name: namespace }]),
    'other hubs, or a hub that runs there, may use it',
  );
  return { independent, chain, kept: reader.kept };
}

function unseenGrant(cluster: Cluster): Entry[] {
  const { name } = cluster.metadata;
  const namespace = credentialsNamespaceOf(cluster);
  const role = `${JOIN_ROLE_PREFIX}karmada-${name}`;
  const { secretRef, impersonatorSecretRef } = cluster.spec;
  const usual: Reference[] = [
    { ...NAMESPACE, name: namespace },
    ...(cluster.hasAgent ? [{ ...DEPLOYMENT, namespace: 'karmada-system', name: 'karmada-agent' }] : []),
    ...(secretRef
      ? [
          ...accountAndToken(namespace, `karmada-${name}`),
          { ...CLUSTER_ROLE, name: role },
          { ...CLUSTER_ROLE_BINDING, name: role },
        ]
      : []),
    ...(impersonatorSecretRef ? accountAndToken(namespace, IMPERSONATOR) : []),
  ];
  return usual.map((object) => ({
    ...object,
    cluster: name,
    reason: 'not seen: joining usually leaves it, so remove it by hand',
  }));
}

class GrantReader {
  readonly kept: Entry[] = [];
  private readonly bindings: RoleBinding[];

  constructor(
    private readonly member: MemberView,
    bindings: kinds.KubeObject[],
  ) {
    this.bindings = bindings.map((binding) => roleBindingSchema.parse(binding));
  }

  keep(objects: kinds.Header[], reason: string): void {
    this.kept.push(...objects.map((object) => ({ ...kinds.referenceTo(object, this.member.name), reason })));
  }

  hasOtherHub(namespace: string, account: string): boolean {
    const joins = this.bindings.filter(({ metadata }) => metadata.name.startsWith(JOIN_ROLE_PREFIX));
    return joins.some(({ subjects }) =>
      subjects.some((subject) => subject.namespace === namespace && subject.name !== account),
    );
  }

  /** The ClusterRoleBinding of that name and its ClusterRole, as far as they serve this account alone. */
  async rightsOf(name: string, namespace: string, account: string): Promise<kinds.Header[]> {
    const binding = this.bindings.find(
      ({ kind, metadata }) => kind === CLUSTER_ROLE_BINDING.kind && metadata.name === name,
    );
    const isAccount = (subject: RoleBinding['subjects'][number]): boolean =>
      subject.kind === SERVICE_ACCOUNT.kind && subject.namespace === namespace && subject.name === account;
    const own = binding?.subjects.every(isAccount) ? [binding] : [];
    if (binding && own.length === 0) this.keep([binding], 'it also binds others');

    const role = await findAll(this.member.api, [{ ...CLUSTER_ROLE, name }]);
    const user = this.bindings.find(
      (it) => !own.includes(it) && it.roleRef.kind === CLUSTER_ROLE.kind && it.roleRef.name === name,
    );
    if (user) this.keep(role, `${user.kind} ${user.metadata.name} uses it`);
    return user ? own : [...own, ...role];
  }

  /** An agent that starts again registers its cluster again, so it has to go. */
  async agentOf({ hasAgent, metadata: { name } }: Cluster, agents: Agent[]): Promise<kinds.Header[]> {
    const named = agents.filter(({ clusterName }) => clusterName === name);
    const [agent] = named;
    if (!hasAgent) return [];
    if (!agent || named.length > 1) {
      const doubtful = agents.filter(({ clusterName }) => clusterName === name || clusterName === undefined);
      this.keep(doubtful, "it cannot be told from another hub's agent; if it is this hub's, remove it by hand");
      return [];
    }
    const namespace = agent.metadata.namespace ?? '';
    const shares = (uses: (other: Agent) => boolean): boolean =>
      agent.neighbours.some((other) => other !== agent && uses(other));
    const { account, secret } = agent;
    const parts: kinds.Header[] = [agent];
    const add = async (references: Reference[], shared: boolean): Promise<void> => {
      const found = await findAll(this.member.api, references);
      if (shared) this.keep(found, 'another Deployment uses it');
      else parts.push(...found);
    };
    if (secret)
      await add(
        [{ ...SECRET, namespace, name: secret }],
        shares(({ secrets }) => secrets.includes(secret)),
      );
    if (account === 'default') return parts;
    const accountShared = shares((other) => other.account === account);
    await add([{ ...SERVICE_ACCOUNT, namespace, name: account }], accountShared);
    return accountShared ? parts : [...parts, ...(await this.rightsOf(agent.metadata.name, namespace, account))];
  }
}
