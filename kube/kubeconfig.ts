import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import path from 'node:path';
import { z } from 'zod';
import { MOST_MIB } from '../io/bounded.js';
import { readTextFile } from '../io/text-file.js';
import { readYamlDocuments } from '../io/yaml-file.js';
import { hubSettingsSchema } from '../model/config.js';
import { Refusal } from '../model/refusal.js';
import { listOf } from './objects.js';

/** Where credentials are, never what they are. */
export const kubeconfigSourceSchema = z.object({
  files: z.array(z.string()),
  context: z.string().optional(),
  /** The service account of the Pod that unmoor runs in, instead of files. */
  inCluster: z.boolean().optional(),
  /** For a hub of the config file: the ways to its members and metrics. */
  settings: hubSettingsSchema.optional(),
});
export type KubeconfigSource = z.infer<typeof kubeconfigSourceSchema>;

export const IN_CLUSTER: KubeconfigSource = { files: [], inCluster: true };
const SERVICE_ACCOUNT_FOLDER = '/var/run/secrets/kubernetes.io/serviceaccount';

// YAML reads a name such as 2024 as a number.
const name = z.union([z.string(), z.number()]).transform(String);
const clusterSchema = z.looseObject({
  server: z.string().optional(),
  'certificate-authority': z.string().nullish(),
  'certificate-authority-data': z.string().nullish(),
  'tls-server-name': z.string().nullish(),
  'proxy-url': z.string().nullish(),
});
const execSchema = z.looseObject({
  command: z.string(),
  apiVersion: z.string().nullish(),
  args: z.array(z.coerce.string()).nullish(),
  env: z.array(z.object({ name, value: z.coerce.string().nullish() })).nullish(),
  installHint: z.string().nullish(),
  interactiveMode: z.enum(['Never', 'IfAvailable', 'Always', '']).nullish(),
  provideClusterInfo: z.boolean().nullish(),
});
const providerSchema = z.object({
  name: z.string().nullish(),
  config: z.record(z.string(), z.unknown()).nullish(),
  /** The kubeconfig that has this user. */
  file: z.string().optional(),
});
const userSchema = z.looseObject({
  token: z.string().nullish(),
  tokenFile: z.string().nullish(),
  'client-certificate': z.string().nullish(),
  'client-certificate-data': z.string().nullish(),
  'client-key': z.string().nullish(),
  'client-key-data': z.string().nullish(),
  username: name.nullish(),
  password: name.nullish(),
  as: name.nullish(),
  'as-groups': z.array(z.string()).nullish(),
  exec: execSchema.nullish(),
  'auth-provider': providerSchema.nullish(),
});
const fileSchema = z.object({
  'current-context': name.nullish(),
  clusters: listOf(z.object({ name, cluster: clusterSchema.nullish() })),
  users: listOf(z.object({ name, user: userSchema.nullish() })),
  contexts: listOf(
    z.object({
      name,
      context: z.object({ cluster: name.nullish(), user: name.nullish(), namespace: name.nullish() }).nullish(),
    }),
  ),
});
type KubeconfigFile = z.infer<typeof fileSchema>;

/** One context's cluster and user, in the kubeconfig's own field names. */
export interface Credentials {
  context: string;
  /** The context's default namespace. */
  namespace?: string;
  cluster: z.infer<typeof clusterSchema> & { server: string };
  user: z.infer<typeof userSchema>;
}

const refuse = (message: string): Refusal => new Refusal('BadKubeconfig', message);
const readText = (file: string): string => readTextFile(file, 'BadKubeconfig');

/** The files kubectl would read. */
export function locateKubeconfig(file?: string, context?: string, env = process.env): KubeconfigSource {
  if (file !== undefined) return { files: [path.resolve(file)], context };
  const listed = env.KUBECONFIG?.split(path.delimiter).filter(Boolean) ?? [];
  const candidates = listed.length > 0 ? listed : [path.join(homedir(), '.kube', 'config')];
  const files = candidates.filter((candidate) => existsSync(candidate)).map((found) => path.resolve(found));
  if (files.length === 0) throw refuse(`No kubeconfig at ${candidates.join(' or ')}. Pass --kubeconfig.`);
  return { files, context };
}

/** Merges as kubectl does: the first file to define a name, or the current context, wins. */
export function readCredentials({ files, context: wanted, inCluster }: KubeconfigSource): Credentials {
  if (inCluster) return inClusterCredentials();
  const configs = files.map(readFile);
  const where = files.join(', ');
  const contexts = configs.flatMap((config) => config.contexts);
  const known = `Its contexts: ${contexts.map((entry) => entry.name).join(', ') || 'none'}.`;
  const context = wanted ?? configs.map((config) => config['current-context']).find(Boolean);
  if (!context) throw refuse(`${where} has no current-context. ${known}`);
  const chosen = contexts.find((entry) => entry.name === context);
  if (!chosen) throw refuse(`${where} has no context "${context}". ${known}`);
  const names = { cluster: chosen.context?.cluster ?? '', user: chosen.context?.user };

  const cluster = configs.flatMap((config) => config.clusters).find((entry) => entry.name === names.cluster)?.cluster;
  if (!cluster?.server) throw refuse(`${where} has no server for cluster "${names.cluster}" of context "${context}".`);
  const user = configs.flatMap((config) => config.users).find((entry) => entry.name === names.user);
  if (names.user && !user) throw refuse(`${where} has no user "${names.user}", which context "${context}" names.`);
  const { tokenFile, token } = user?.user ?? {};
  return {
    context,
    namespace: chosen.context?.namespace || undefined,
    cluster: { ...cluster, server: cluster.server.trim() },
    user: { ...user?.user, token: (tokenFile ? readText(tokenFile) : token)?.trim() },
  };
}

export function contextsIn(file: string): string[] {
  return readFile(file).contexts.map((entry) => entry.name);
}

/** The token is read on every call, as the kubelet replaces it. */
export function inClusterCredentials(env = process.env, folder = SERVICE_ACCOUNT_FOLDER): Credentials {
  const { KUBERNETES_SERVICE_HOST: host, KUBERNETES_SERVICE_PORT: port } = env;
  if (!host || !port) {
    throw refuse('No kubeconfig is configured, and unmoor does not run in a Pod: KUBERNETES_SERVICE_HOST is not set.');
  }
  const server = `https://${host.includes(':') ? `[${host}]` : host}:${port}`;
  return {
    context: 'in-cluster',
    cluster: { server, 'certificate-authority': path.join(folder, 'ca.crt') },
    user: { token: readText(path.join(folder, 'token')).trim() },
  };
}

function readFile(file: string): KubeconfigFile {
  const contents = readYamlDocuments(file, {
    code: 'BadKubeconfig',
    allowDuplicateKeys: true,
    mebibytes: MOST_MIB.kubeconfig,
  });
  if (contents.length > 1) throw refuse(`${file} holds ${contents.length} documents; a kubeconfig is one.`);
  const parsed = fileSchema.safeParse(contents[0] ?? {});
  if (!parsed.success)
    throw refuse(`${file} is not a kubeconfig: ${z.prettifyError(parsed.error).replace(/\s+/g, ' ')}`);
  anchorPaths(parsed.data, file);
  return parsed.data;
}

function anchorPaths(config: KubeconfigFile, source: string): void {
  const folder = path.dirname(source);
  const anchor = (file?: string | null): string | undefined => (file ? path.resolve(folder, file) : undefined);
  for (const { cluster } of config.clusters) {
    if (cluster) cluster['certificate-authority'] = anchor(cluster['certificate-authority']);
  }
  for (const { user } of config.users) {
    if (!user) continue;
    for (const key of ['tokenFile', 'client-certificate', 'client-key'] as const) user[key] = anchor(user[key]);
    if (user['auth-provider']) user['auth-provider'].file = source;
    if (user.exec?.command.includes('/')) user.exec.command = path.resolve(folder, user.exec.command);
  }
}
