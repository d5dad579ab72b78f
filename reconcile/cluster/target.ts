import type { KubeClient } from '../../kube/client.js';
import { NAMESPACE, type PartialObject } from '../../kube/objects.js';
import { kindOf } from '../../model/kinds.js';
import type { Reference } from '../../model/reference.js';
import type { MemberPass } from '../adapter/contract.js';
import type { Fleet, MemberCluster } from '../adapter/facts.js';
import { TeardownFailure } from '../endings.js';
import { Recent } from '../memo.js';
import { isCordoned } from './claim.js';

const NAMESPACE_AGE_MS = 1000;
const ownNamespace = new Recent<PartialObject | undefined>();

/** The very cluster that the teardown began with, if the hub still has it. */
export async function findTarget({ hub, target }: MemberPass): Promise<MemberCluster | undefined> {
  const cluster = await hub.cluster();
  return cluster?.metadata.uid === target.uid ? cluster : undefined;
}

/** A new cluster under the target's name. Nothing of it may be touched. */
export async function findNamesake({ hub, target }: MemberPass): Promise<MemberCluster | undefined> {
  const cluster = await hub.cluster();
  return cluster?.metadata.uid === target.uid ? undefined : cluster;
}

/** Nobody has begun to delete it. */
export function isIntact(cluster?: MemberCluster): boolean {
  return cluster !== undefined && !cluster.metadata.deletionTimestamp;
}

/** The namespace of the target's Works, unless it is gone or is a namesake's by now. */
export async function findOwnNamespace(pass: MemberPass): Promise<PartialObject | undefined> {
  const { hub, facts, target } = pass;
  // While the target has its name, no other cluster's Works can be there, so news of the namespace's going may wait.
  const mayWait = !pass.fresh && facts.hubNamespaceUid && (await findTarget(pass));
  const namespace = await ownNamespace.read(pass, mayWait ? NAMESPACE_AGE_MS : 0, () =>
    hub.api.get({ ...NAMESPACE, name: hub.namespace, uid: facts.hubNamespaceUid }),
  );
  // Both hubs give a new cluster the namespace that they find, unless it is on its way out.
  if (!namespace?.metadata.deletionTimestamp && (await findNamesake(pass))) return undefined;
  if (!namespace || facts.hubNamespaceUid) return namespace;
  const { uid, ownerReferences } = namespace.metadata;
  const owner = ownerReferences[0]?.uid;
  if (uid !== target.uid && (owner ? owner !== target.uid : !(await findTarget(pass)))) return undefined;
  facts.hubNamespaceUid = uid;
  return namespace;
}

/** Whether the Works now in the namespace bear on this teardown. For a verification, those of a member that rejoined do. */
export async function hasOwnWorks(pass: MemberPass): Promise<boolean> {
  if (kindOf(pass.summary).followsRemoval) return mayHaveRejoined(pass);
  if (pass.facts.hubNamespaceUid && isIntact(await findTarget(pass))) return true;
  return (await findOwnNamespace(pass)) !== undefined;
}

export async function mayHaveRejoined(pass: MemberPass): Promise<boolean> {
  const namesake = await findNamesake(pass);
  return namesake !== undefined && (!namesake.memberId || namesake.memberId === pass.facts.memberId);
}

/** Fails the teardown if nothing of the target is left, and either another has its name or nothing was done yet. */
export async function confirmTarget(pass: MemberPass): Promise<void> {
  const isLeft = async (): Promise<boolean> => !!((await findTarget(pass)) ?? (await findOwnNamespace(pass)));
  const begun = pass.summary.steps[0]?.state === 'done';
  if ((await isLeft()) || (begun && !(await findNamesake(pass)))) return;
  await pass.session.refresh();
  if (await isLeft()) return;
  const what = (await findNamesake(pass)) ? 'replaced by another cluster of that name' : 'deleted';
  throw new TeardownFailure(
    'TargetGone',
    `${pass.target.name} was ${what}, but not by this teardown. The member was not verified.`,
  );
}

/** The clusters that nothing may move to, as they are leaving too. Before a batch has cordoned its own, it goes by their names. */
export function leavingAmong({ summary }: MemberPass, clusters: MemberCluster[]): Set<string> {
  const cordoned = clusters.filter(isCordoned);
  const planned = summary.steps[0]?.state === 'done' ? [] : (summary.request.batch?.leaving ?? []);
  const own = kindOf(summary).returnsMember ? [] : [summary.request.target.name];
  return new Set([...cordoned.map(({ metadata }) => metadata.name), ...planned, ...own]);
}

/** What a removal has left of an earlier cluster of that name: its namespace, which no cluster of now can be using. */
export async function findRemains(
  api: KubeClient,
  hub: Fleet,
  name: string,
  current?: MemberCluster,
): Promise<(Reference & { uid: string }) | undefined> {
  const namespace = await api.get({ ...NAMESPACE, name: hub.namespaceOf(name) });
  if (!namespace) return undefined;
  const { uid, ownerReferences, deletionTimestamp } = namespace.metadata;
  const owner = ownerReferences[0]?.uid;
  const predates = ({ metadata }: MemberCluster, deleted: string): boolean =>
    owner ? owner !== metadata.uid : deleted <= (metadata.creationTimestamp ?? '');
  const isLeftOver = !current || (deletionTimestamp !== undefined && predates(current, deletionTimestamp));
  return isLeftOver ? { ...hub.clusterKind, name, uid: owner ?? uid } : undefined;
}
