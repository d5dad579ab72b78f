import { refusalFor } from '../activities/preview/draft.js';
import { findConfig, hubIn } from '../config/config-file.js';
import { configuredMember, sourceOf } from '../config/configured-clusters.js';
import { type HubSource, KnownClusters } from '../config/known-clusters.js';
import { locateStateFolder } from '../config/state-folder.js';
import { ADAPTERS } from '../hubs/registry.js';
import type { KubeClient } from '../kube/client.js';
import { connect } from '../kube/connect.js';
import { type KubeconfigSource, locateKubeconfig, readCredentials } from '../kube/kubeconfig.js';
import { type HubConfig, hubSettingsSchema } from '../model/config.js';
import { Refusal } from '../model/refusal.js';
import type { Hub } from '../reconcile/adapter/hub.js';
import { type ClientFiles, configsFor, protectionOf } from './protected-by.js';
import type { hubFiles, hubName, memberFiles } from './verbs/fields.js';
import type { Fields } from './verbs/index.js';

export type HubLocation = Fields<typeof hubFiles & { hub: typeof hubName }>;
export type MemberLocation = Fields<typeof memberFiles>;

export interface ReachedHub {
  id: string;
  name: string;
  source: HubSource;
  /** Set if it is a hub of the config file. */
  config?: HubConfig;
  configFile?: string;
}

/** The context is pinned, so that a later `kubectl config use-context` changes nothing. */
function pin(source: KubeconfigSource): KubeconfigSource & { context: string } {
  return { ...source, context: readCredentials(source).context };
}

export function namesHub({ kubeconfig, context, hub }: HubLocation): boolean {
  return (kubeconfig ?? context ?? hub) !== undefined;
}

/** Reads files only. */
export function locateHub({ kubeconfig, context, config: file, hub }: HubLocation): Omit<ReachedHub, 'id'> {
  const byKubeconfig = (kubeconfig ?? context) !== undefined;
  const all = byKubeconfig && (file ?? hub) === undefined ? undefined : findConfig(file);
  if (hub !== undefined && !all) throw new Refusal('BadUsage', '--hub needs a config file: pass --config.');
  // A config that has lost its hubs must not fall back to whatever kubectl's current context is.
  if (!all || (byKubeconfig && hub === undefined && Object.keys(all.hubs).length === 0)) {
    const source = pin(locateKubeconfig(kubeconfig, context));
    const settings = all?.receipts && hubSettingsSchema.parse({ metrics: {}, receipts: all.receipts });
    return { name: source.context, source: { ...source, ...(settings && { settings }) } };
  }
  if (byKubeconfig)
    throw new Refusal('BadUsage', 'Choose the hub by --config and --hub, or by --kubeconfig and --context, not both.');
  const { name, config } = hubIn(all, hub);
  const { members, metrics, webhook, approvals, hooks, proceed } = config;
  const settings = {
    members,
    metrics,
    webhook,
    expireAfter: approvals.expireAfter,
    receipts: all.receipts,
    publicUrl: all.api.publicUrl,
    hooks,
    proceed,
  };
  return { name, source: { ...pin(sourceOf(config)), settings }, config, configFile: all.file };
}

/** For a process that serves many: the one hub that is named, else all of the config's, else KUBECONFIG's. */
export function hubsAt(where: HubLocation): HubLocation[] {
  if (namesHub(where)) return [where];
  const all = findConfig(where.config);
  if (all) return Object.keys(all.hubs).map((name) => ({ config: all.file, hub: name }));
  return process.env.KUBECONFIG ? [where] : [];
}

export async function storedSettings({ stateDir }: ClientFiles, hubId: string): Promise<HubSource['settings']> {
  return (await new KnownClusters(locateStateFolder(stateDir)).find('hubs', hubId).catch(() => undefined))?.settings;
}

/**
 * Connects for one piece of work to a cluster that need not be a hub. The client's own config and state folder protect it
 * too, however the request names it.
 */
export async function withCluster<T>(
  files: ClientFiles,
  where: HubLocation,
  work: (reached: ReachedHub, api: KubeClient) => T | Promise<T>,
): Promise<T> {
  const [located, configs] = [locateHub(where), configsFor(where.config, files)];
  const api = connect(located.source);
  try {
    const id = await api.identity();
    const protectedBy = await protectionOf({ ...located, id }, configs, files);
    const own = located.source.settings;
    // A config that has only `receipts` says nothing of the hub's hooks or windows.
    const stored = own && !located.config ? await storedSettings(files, id) : undefined;
    const settings = stored ? { ...stored, receipts: own?.receipts } : own;
    return await work(
      { ...located, id, source: { ...located.source, protectedBy, ...(settings && { settings }) } },
      api,
    );
  } catch (error) {
    throw refusalFor(error);
  } finally {
    api.close();
  }
}

export function withHub<T>(
  files: ClientFiles,
  where: HubLocation,
  work: (reached: ReachedHub, hub: Hub, api: KubeClient) => T | Promise<T>,
): Promise<T> {
  return withCluster(files, where, async (reached, api) => work(reached, await ADAPTERS.open(api), api));
}

export function reachHub(files: ClientFiles, where: HubLocation): Promise<ReachedHub> {
  return withCluster(files, where, (reached) => reached);
}

/** The member's kubeconfig, if one was given, else the config's for that cluster. A context alone is looked up in the hub's. */
export function locateMember(
  { memberKubeconfig, memberContext }: MemberLocation,
  hub: KubeconfigSource,
  cluster?: string,
): KubeconfigSource | undefined {
  if (memberKubeconfig === undefined && memberContext === undefined) {
    const configured = cluster === undefined ? undefined : configuredMember(hub, cluster);
    return configured && pin(configured);
  }
  if (memberKubeconfig === undefined && hub.inCluster)
    throw new Refusal('BadUsage', '--member-context needs --member-kubeconfig, as the hub has no kubeconfig.');
  return pin({
    files: memberKubeconfig === undefined ? hub.files : locateKubeconfig(memberKubeconfig).files,
    context: memberContext,
  });
}
