import { hostname, userInfo } from 'node:os';
import { detectHub } from '../activities/hubs/detect.js';
import type { MemberCluster } from '../activities/hubs/hub.js';
import type { KubeClient } from '../activities/kube/client.js';
import { connect } from '../activities/kube/connect.js';
import { hasCode, KubeError } from '../activities/kube/errors.js';
import { type KubeconfigSource, locateKubeconfig, readCredentials } from '../activities/kube/kubeconfig.js';
import { confirmMember } from '../activities/member/access.js';
import { Refusal } from '../model/refusal.js';

/** A kubeconfig, found as kubectl would find it. */
export interface HubLocation {
  kubeconfig?: string;
  context?: string;
}

export interface MemberLocation {
  memberKubeconfig?: string;
  memberContext?: string;
}

export interface ReachedHub {
  id: string;
  name: string;
  source: KubeconfigSource;
  clusters: MemberCluster[];
}

export function localUser(): string {
  try {
    return `${userInfo().username}@${hostname()}`;
  } catch {
    // A container may run under a user id that has no name.
    return `${process.getuid?.() ?? 'unknown'}@${hostname()}`;
  }
}

/** The context is pinned, so that a later `kubectl config use-context` changes nothing. */
function pin(source: KubeconfigSource): Required<KubeconfigSource> {
  return { files: source.files, context: readCredentials(source).context };
}

export function refusalFor(error: unknown, what: 'Hub' | 'Member'): unknown {
  if (!(error instanceof KubeError)) return error;
  if (hasCode(error, 403))
    return new Refusal('MissingPermission', `Missing permission on the ${what.toLowerCase()}: ${error.message}`);
  return new Refusal(`${what}Unreachable`, `Cannot reach the ${what.toLowerCase()}: ${error.message}`);
}

async function using<T>(
  source: KubeconfigSource,
  what: 'Hub' | 'Member',
  work: (api: KubeClient) => Promise<T>,
): Promise<T> {
  const api = connect(source);
  try {
    return await work(api);
  } catch (error) {
    throw refusalFor(error, what);
  } finally {
    api.close();
  }
}

export async function reachHub(where: HubLocation | KubeconfigSource = {}): Promise<ReachedHub> {
  const source = pin('files' in where ? where : locateKubeconfig(where.kubeconfig, where.context));
  return using(source, 'Hub', async (api) => {
    const clusters = await (await detectHub(api)).clusters();
    return { id: await api.identity(), name: source.context, source, clusters };
  });
}

/** The member's kubeconfig, if one was given, checked to reach that very member. */
export async function reachMember(
  { memberKubeconfig, memberContext }: MemberLocation,
  hubSource: KubeconfigSource,
  cluster?: MemberCluster,
): Promise<KubeconfigSource | undefined> {
  if (memberKubeconfig === undefined && memberContext === undefined) return undefined;
  const files = memberKubeconfig === undefined ? hubSource.files : locateKubeconfig(memberKubeconfig).files;
  const source = pin({ files, context: memberContext });
  if (cluster) await using(source, 'Member', (api) => confirmMember(api, cluster, false));
  return source;
}
