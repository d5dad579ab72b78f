import { ROLE, ROLE_BINDING } from '../../../kube/objects.js';
import { addFinalizer, isDeleting, keyOf, ownedBy, type OwnerReference, removeFinalizer } from '../runtime/objects.js';
import { WorkQueue } from '../runtime/work-queue.js';
import { agentOf, conditionIn, observe } from './conditions.js';
import type { Hub } from './hub.js';
import type { InternalMemberCluster, MemberCluster } from './kinds.js';
import { FLEET_RESOURCE, MEMBER_FINALIZER, MEMBER_NAME } from './marks.js';
import { memberNamespace, memberOfNamespace, memberRole, memberRoleBinding } from './names.js';
import { hastenTermination } from './namespaces.js';
import { Rechecks } from './rechecks.js';

const FORCE_DELETE_WAIT_MS = 15 * 60_000;
const AGENT_RULES = [
  { apiGroups: ['cluster.kubernetes-fleet.io', 'placement.kubernetes-fleet.io'], resources: ['*'], verbs: ['*'] },
  { apiGroups: [''], resources: ['events'], verbs: ['get', 'list', 'watch', 'create', 'update', 'patch'] },
];

/** Stands in for the member cluster controller: the join, the status and the leave. */
export function startMemberController(hub: Hub): void {
  const queue: WorkQueue = new WorkQueue('member-cluster', async (name) => {
    const member = hub.member(name);
    if (!member) return;
    if (!isDeleting(member)) return join(hub, member);
    if (!member.metadata.finalizers.includes(MEMBER_FINALIZER)) return;
    if ((await leave(hub, member)) === 'waiting for the agent') queue.addAfter(name, FORCE_DELETE_WAIT_MS);
  });
  const rechecks = new Rechecks();
  const terminations: WorkQueue = new WorkQueue('member-namespace', async (name) => {
    if (await hastenTermination(hub.api, name)) rechecks.forget(name);
    else terminations.addAfter(name, rechecks.delayOf(name));
  });

  hub.members.onChange(({ metadata }) => queue.add(metadata.name));
  hub.internalMembers.onChange(({ metadata }) => queue.add(metadata.name));
  hub.namespaces.onChange((namespace) => {
    const member = memberOfNamespace(namespace.metadata.name);
    if (!member) return;
    queue.add(member);
    if (isDeleting(namespace)) terminations.add(namespace.metadata.name);
  });
  // Kubernetes may still be emptying a namespace whose end was hastened, and so hits the next one of that name.
  for (const kind of [ROLE, ROLE_BINDING]) {
    hub.resources.of(kind).onChange(({ metadata }, { gone }) => {
      const member = memberOfNamespace(metadata.namespace ?? '');
      if (gone && member) queue.add(member);
    });
  }
}

const internalOf = (hub: Hub, { metadata: { name } }: MemberCluster): InternalMemberCluster | undefined =>
  hub.internalMembers.get(keyOf({ namespace: memberNamespace(name), name }));

async function join(hub: Hub, stale: MemberCluster): Promise<void> {
  const { name } = stale.metadata;
  const member = await hub.members.update(stale, (draft) => {
    addFinalizer(draft, MEMBER_FINALIZER);
    draft.metadata.labels[MEMBER_NAME] = name;
  });
  const namespace = memberNamespace(name);
  const owners = ownedBy(member).map((owner) => ({ ...owner, blockOwnerDeletion: undefined }));
  // What exists is reused with no check of its owner or phase, as upstream does.
  const own = ({ metadata }: { metadata: { uid?: string; ownerReferences: OwnerReference[] } }): void => {
    if (!metadata.uid) metadata.ownerReferences = owners;
  };

  await hub.namespaces.upsert({ name: namespace }, (draft) => {
    own(draft);
    draft.metadata.labels[FLEET_RESOURCE] = 'true';
  });
  await hub.resources.of(ROLE).upsert({ namespace, name: memberRole(name) }, (draft) => {
    own(draft);
    draft.rules = AGENT_RULES;
  });
  await hub.resources.of(ROLE_BINDING).upsert({ namespace, name: memberRoleBinding(name) }, (draft) => {
    own(draft);
    draft.roleRef = { apiGroup: 'rbac.authorization.k8s.io', kind: 'Role', name: memberRole(name) };
    draft.subjects ??= [member.spec.identity];
  });
  const internal = await hub.internalMembers.upsert({ namespace, name }, (draft) => {
    own(draft);
    draft.spec = { state: 'Join', heartbeatPeriodSeconds: member.spec.heartbeatPeriodSeconds ?? 60 };
  });
  await reportStatus(hub, member, internal);
}

async function reportStatus(hub: Hub, member: MemberCluster, internal: InternalMemberCluster): Promise<void> {
  const joined = conditionIn(agentOf(internal), 'Joined')?.status;
  const report = (draft: MemberCluster): void => {
    const status = (draft.status ??= {});
    status.agentStatus = internal.status?.agentStatus;
    if (joined === 'False') observe(status, draft, 'ReadyToJoin', false, 'MemberClusterNotReadyToJoin');
    else observe(status, draft, 'ReadyToJoin', true, 'MemberClusterReadyToJoin');
    if (joined === 'True') observe(status, draft, 'Joined', true, 'MemberClusterJoined');
    else if (joined === 'False') observe(status, draft, 'Joined', false, 'MemberClusterLeft');
    else observe(status, draft, 'Joined', 'Unknown', 'MemberClusterJoinStateUnknown');
  };
  await hub.members.amend(member, report, 'status');
}

async function leave(hub: Hub, member: MemberCluster): Promise<'waiting for the agent' | undefined> {
  const { name, deletionTimestamp = '' } = member.metadata;
  const namespace = hub.namespaces.get(keyOf({ name: memberNamespace(name) }));
  if (!namespace) return void (await hub.members.amend(member, (draft) => removeFinalizer(draft, MEMBER_FINALIZER)));
  // The trap: the forced cleanup below never reaches a namespace that is already Terminating.
  if (isDeleting(namespace)) return;

  const internal = internalOf(hub, member);
  if (internal) {
    await reportStatus(hub, member, internal);
    const hasLeft = conditionIn(agentOf(internal), 'Joined')?.status === 'False';
    const isOverdue = Date.now() - Date.parse(deletionTimestamp) >= FORCE_DELETE_WAIT_MS;
    if (!hasLeft && !(internal.spec.state === 'Leave' && isOverdue)) {
      await hub.internalMembers.amend(internal, (draft) => (draft.spec.state = 'Leave'));
      return 'waiting for the agent';
    }
  }
  await Promise.all(
    hub.worksFor(name).map((work) => hub.works.amend(work, (draft) => (draft.metadata.finalizers = []))),
  );
  await hub.namespaces.delete(namespace);
}
