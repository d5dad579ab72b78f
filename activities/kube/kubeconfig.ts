import { existsSync, readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import path from 'node:path';
import { type Document, parseAllDocuments } from 'yaml';
import { z } from 'zod';
import { messageOf, Refusal } from '../../model/refusal.js';
import { listOf } from './objects.js';

/** Where credentials are, never what they are. */
export const kubeconfigSourceSchema = z.object({ files: z.array(z.string()), context: z.string().optional() });
export type KubeconfigSource = z.infer<typeof kubeconfigSourceSchema>;

// YAML reads a name such as 2024 as a number.
const name = z.union([z.string(), z.number()]).transform(String);
const clusterSchema = z.looseObject({ server: z.string().optional(), 'certificate-authority': z.string().nullish() });
const userSchema = z.looseObject({
  token: z.string().nullish(),
  tokenFile: z.string().nullish(),
  'client-certificate': z.string().nullish(),
  'client-key': z.string().nullish(),
  'as-groups': z.array(z.string()).nullish(),
  exec: z.looseObject({ command: z.string() }).nullish(),
});
const fileSchema = z.object({
  'current-context': name.nullish(),
  clusters: listOf(z.object({ name, cluster: clusterSchema.nullish() })),
  users: listOf(z.object({ name, user: userSchema.nullish() })),
  contexts: listOf(z.object({ name, context: z.object({ cluster: name.nullish(), user: name.nullish() }).nullish() })),
});
type KubeconfigFile = z.infer<typeof fileSchema>;

/** One context's cluster and user, in the kubeconfig's own field names. */
export interface Credentials {
  context: string;
  cluster: z.infer<typeof clusterSchema> & { server: string };
  user: z.infer<typeof userSchema>;
}

const refuse = (message: string): Refusal => new Refusal('BadKubeconfig', message);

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
export function readCredentials({ files, context: wanted }: KubeconfigSource): Credentials {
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
    cluster: { ...cluster, server: cluster.server.trim() },
    user: { ...user?.user, token: (tokenFile ? readText(tokenFile) : token)?.trim() },
  };
}

function readFile(file: string): KubeconfigFile {
  // The parser's own messages and warnings quote the line, which may hold a token.
  const documents = parseAllDocuments(readText(file), { merge: true, uniqueKeys: false, logLevel: 'error' });
  const error = documents.flatMap((document) => document.errors)[0];
  if (error) throw refuse(`${file} is not valid YAML: ${error.code} at line ${error.linePos?.[0].line ?? 1}.`);
  const contents = documents.map((document) => contentOf(document, file)).filter((content) => content !== null);
  if (contents.length > 1) throw refuse(`${file} holds ${contents.length} documents; a kubeconfig is one.`);
  const parsed = fileSchema.safeParse(contents[0] ?? {});
  if (!parsed.success)
    throw refuse(`${file} is not a kubeconfig: ${z.prettifyError(parsed.error).replace(/\s+/g, ' ')}`);
  anchorPaths(parsed.data, path.dirname(file));
  return parsed.data;
}

function contentOf(document: Document, file: string): unknown {
  try {
    return document.toJS();
  } catch {
    throw refuse(`${file} is not valid YAML: an alias cannot be resolved. Quote any value that starts with "*".`);
  }
}

function readText(file: string): string {
  let bytes: Buffer;
  try {
    bytes = readFileSync(file);
  } catch (error) {
    throw refuse(`Cannot read ${file}: ${messageOf(error)}`);
  }
  // PowerShell's ">" writes UTF-16.
  const encoding = { fffe: 'utf-16le', feff: 'utf-16be' }[bytes.toString('hex', 0, 2)] ?? 'utf-8';
  return new TextDecoder(encoding).decode(bytes).replace(/\r\n?/g, '\n');
}

function anchorPaths(config: KubeconfigFile, folder: string): void {
  const anchor = (file?: string | null): string | undefined => (file ? path.resolve(folder, file) : undefined);
  for (const { cluster } of config.clusters) {
    if (cluster) cluster['certificate-authority'] = anchor(cluster['certificate-authority']);
  }
  for (const { user } of config.users) {
    if (!user) continue;
    for (const key of ['tokenFile', 'client-certificate', 'client-key'] as const) user[key] = anchor(user[key]);
    if (user.exec?.command.includes('/')) user.exec.command = path.resolve(folder, user.exec.command);
  }
}
