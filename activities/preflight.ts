import type { Risk } from '../model/lists.js';
import { describe, groupKind } from '../model/reference.js';
import { messageOf, Refusal } from '../model/refusal.js';
import { rivalClaim } from './claim.js';
import type { MemberCluster } from './hubs/hub.js';
import type { KubeClient } from './kube/client.js';
import { hasCode, KubeError } from './kube/errors.js';
import { DISRUPTION_BUDGET, NAMESPACE, referenceTo } from './kube/objects.js';
import { missingPermissions, type Permission } from './kube/permissions.js';
import { POD_KINDS } from './member/dependents.js';
import type { MemberView } from './member/view.js';
import type { Look } from './survey/look.js';

export interface Preflight {
  member?: MemberView;
  /** Why a member that should be visible is not. */
  memberError?: string;
}

/** Refuses a teardown that could not finish, or that would act on the wrong cluster. */
export async function preflight(look: Look, cluster: MemberCluster): Promise<Preflight> {
  await demand(look.hub.api, 'the hub', look.hub.permissions(cluster));
  if (look.session.surroundings.serverId !== undefined) {
    const rival = rivalClaim(look, cluster);
    if (rival && !look.options.takeOver) throw rival;
    const [protection] = await protectionsOf(look, cluster);
    if (protection) throw new Refusal('Protected', `${describe(protection.object)}: ${protection.message}.`);
  }
  try {
    const member = await look.member();
    if (member) await demand(member.api, member.name, await memberPermissions(look, cluster, member));
    return { member };
  } catch (error) {
    if (!(error instanceof KubeError)) throw error;
    if (look.summary.request.memberKubeconfig || hasCode(error, 403)) {
      throw new Refusal('MemberUnreachable', `Cannot look into ${cluster.metadata.name}: ${error.message}`);
    }
    return { memberError: messageOf(error) };
  }
}

/** Marks that forbid deleting the cluster, or what would go with it. A dry run shows them; a teardown is refused. */
export async function protectionsOf(look: Look, cluster: MemberCluster): Promise<Risk[]> {
  const { owned, extra } = await look.hub.registration();
  return [cluster, ...owned, ...extra].flatMap((object) => {
    const mark = look.hub.marks.protectionOf(object);
    const message = `protected from deletion by ${mark}; remove that to go on`;
    return mark ? [{ object: referenceTo(object), reason: 'DeletionProtected', message }] : [];
  });
}

async function memberPermissions(look: Look, cluster: MemberCluster, { api }: MemberView): Promise<Permission[]> {
  const placed = new Map((await look.hub.placed(look)).map((object) => [groupKind(object), object]));
  const verbs = ['list', look.options.keepWorkloads ? 'patch' : 'delete'];
  const permissions: Permission[] = [...POD_KINDS, NAMESPACE, DISRUPTION_BUDGET].map((kind) => ({
    ...kind,
    verbs: ['list'],
  }));
  for (const { apiVersion, kind } of placed.values()) {
    // A kind that the member does not serve is dealt with when the member is verified.
    const served = await api.discovery.resourceOf({ apiVersion, kind }).catch(() => undefined);
    if (served) permissions.push({ apiVersion, kind, verbs });
  }
  return [...permissions, ...look.hub.memberPermissions(cluster)];
}

async function demand(api: KubeClient, where: string, permissions: Permission[]): Promise<void> {
  const missing = [...new Set(await missingPermissions(api, permissions))];
  if (missing.length > 0)
    throw new Refusal('MissingPermission', `Missing permissions on ${where}: ${missing.join('; ')}.`);
}
