import { hostname, userInfo } from 'node:os';
import { detectHub } from '../activities/hubs/detect.js';
import type { Hub } from '../activities/hubs/hub.js';
import type { KubeClient } from '../activities/kube/client.js';
import { connect } from '../activities/kube/connect.js';
import { hasCode, KubeError } from '../activities/kube/errors.js';
import { type KubeconfigSource, locateKubeconfig, readCredentials } from '../activities/kube/kubeconfig.js';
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

export function refusalFor(error: unknown): unknown {
  if (!(error instanceof KubeError)) return error;
  if (hasCode(error, 403)) return new Refusal('MissingPermission', `Missing permission on the hub: ${error.message}`);
  if (hasCode(error, 400) || error.reason === 'BadName') return new Refusal('BadUsage', error.message);
  return new Refusal('HubUnreachable', `Cannot reach the hub: ${error.message}`);
}

/** Connects to the hub for one piece of work. */
export async function withHub<T>(
  where: HubLocation,
  work: (reached: ReachedHub, hub: Hub, api: KubeClient) => T | Promise<T>,
): Promise<T> {
  const source = pin(locateKubeconfig(where.kubeconfig, where.context));
  const api = connect(source);
  try {
    const hub = await detectHub(api);
    return await work({ id: await api.identity(), name: source.context, source }, hub, api);
  } catch (error) {
    throw refusalFor(error);
  } finally {
    api.close();
  }
}

export function reachHub(where: HubLocation): Promise<ReachedHub> {
  return withHub(where, (reached) => reached);
}

/** The member's kubeconfig, if one was given. A context alone is looked up in the hub's. */
export function locateMember(
  { memberKubeconfig, memberContext }: MemberLocation,
  hub: KubeconfigSource,
): KubeconfigSource | undefined {
  if (memberKubeconfig === undefined && memberContext === undefined) return undefined;
  return pin({
    files: memberKubeconfig === undefined ? hub.files : locateKubeconfig(memberKubeconfig).files,
    context: memberContext,
  });
}
