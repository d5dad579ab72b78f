import { readdir, stat } from 'node:fs/promises';
import path from 'node:path';
import { buffer } from 'node:stream/consumers';
import { z } from 'zod';
import { parseYamlDocuments, readTextFile } from '../activities/yaml-file.js';
import { addressOf, type Reference, toReference } from '../model/reference.js';
import { messageOf, Refusal } from '../model/refusal.js';

const CODE = 'BadManifest';
const STDIN = '-';
const MANIFEST_FILE = /\.(ya?ml|json)$/i;

// These messages name no value: a manifest may be a Secret.
const text = z.string({ error: ({ input }) => (input == null ? 'is missing' : 'must be text: put it in quotes') });
const required = text.min(1, 'is empty');
const manifestSchema = z.object(
  {
    apiVersion: required,
    kind: required,
    metadata: z.object(
      { name: required, namespace: text.nullish(), uid: text.nullish() },
      { error: ({ input }) => (input == null ? 'is missing' : 'must be a mapping') },
    ),
  },
  'is not a Kubernetes object',
);
const listSchema = z
  .object({
    apiVersion: z.unknown().optional(),
    kind: z.string().endsWith('List'),
    metadata: z.object({ name: z.unknown().optional() }).nullish(),
    items: z.array(z.unknown()).nullish(),
  })
  // A kind such as AllowList is an object like any other.
  .refine(({ kind, metadata, items }) => kind === 'List' || items || !metadata?.name);

const refuse = (message: string): Refusal => new Refusal(CODE, message);

/** The objects that files, folders or stdin (`-`) name, each once, in the order written. */
export async function readManifests(paths: string[], options: { recursive?: boolean } = {}): Promise<Reference[]> {
  const found = new Map<string, Reference>();
  for (const given of new Set(paths)) {
    for (const file of given === STDIN ? [given] : await filesAt(given, options.recursive ?? false)) {
      const documents = await documentsIn(file);
      const objects = documents.flatMap((document, index) =>
        referencesIn(document, `${nameOf(file)}, document ${index + 1}`),
      );
      for (const object of objects) found.set(`${addressOf(object)}/${object.uid ?? ''}`, object);
    }
  }
  if (found.size > 0) return [...found.values()];
  throw new Refusal('NoObjects', `There are no objects in ${paths.map(nameOf).join(', ')}.`);
}

function nameOf(file: string): string {
  return file === STDIN ? 'stdin' : file;
}

function unreadable(file: string): (error: unknown) => never {
  return (error) => {
    throw refuse(`Cannot read ${nameOf(file)}: ${messageOf(error)}`);
  };
}

async function filesAt(given: string, recursive: boolean): Promise<string[]> {
  if (!(await stat(given).catch(unreadable(given))).isDirectory()) return [given];
  const files = await filesInFolder(given, recursive);
  if (files.length > 0) return files;
  const hint = recursive ? '' : ' Subfolders are read only with --recursive.';
  throw new Refusal('NoObjects', `${given} has no .yaml, .yml or .json file.${hint}`);
}

/** Follows no link to a folder, which could lead out of the tree. */
async function filesInFolder(folder: string, recursive: boolean): Promise<string[]> {
  const entries = await readdir(folder, { withFileTypes: true }).catch(unreadable(folder));
  const files: string[] = [];
  for (const entry of entries.sort((a, b) => (a.name < b.name ? -1 : 1))) {
    const file = path.join(folder, entry.name);
    if (entry.isDirectory()) files.push(...(recursive ? await filesInFolder(file, true) : []));
    else if (MANIFEST_FILE.test(entry.name)) files.push(file);
  }
  return files;
}

/** Empty documents are left out, and not counted. */
async function documentsIn(file: string): Promise<unknown[]> {
  const bytes =
    file === STDIN ? await buffer(process.stdin).catch(unreadable(file)) : Buffer.from(readTextFile(file, CODE));
  return jsonStream(new TextDecoder().decode(bytes)) ?? parseYamlDocuments(bytes, nameOf(file), { code: CODE });
}

/** JSON objects one after another, as jq prints them, which is not YAML. Undefined for anything else. */
function jsonStream(content: string): unknown[] | undefined {
  if (!content.trimStart().startsWith('{')) return undefined;
  const values: unknown[] = [];
  let [start, depth, quoted] = [0, 0, false];
  for (let at = 0; at < content.length; at++) {
    const character = content[at];
    if (character === '"') quoted = !quoted;
    else if (quoted) at += character === '\\' ? 1 : 0;
    else if (character === '{') depth++;
    else if (character === '}' && --depth === 0) {
      try {
        values.push(JSON.parse(content.slice(start, at + 1)));
      } catch {
        return undefined;
      }
      start = at + 1;
    }
  }
  return content.slice(start).trim() === '' ? values : undefined;
}

function referencesIn(document: unknown, where: string): Reference[] {
  const list = listSchema.safeParse(document).data;
  if (list) {
    // The API server leaves the kind out of a typed list's items.
    const implied = list.kind === 'List' ? {} : { apiVersion: list.apiVersion, kind: list.kind.replace(/List$/, '') };
    return (list.items ?? []).flatMap((item, index) =>
      referencesIn(item && typeof item === 'object' ? { ...implied, ...item } : item, `${where}, item ${index + 1}`),
    );
  }
  const parsed = manifestSchema.safeParse(document);
  if (!parsed.success) {
    const causes = parsed.error.issues.map((issue) => `${issue.path.join('.') || 'it'} ${issue.message}`);
    throw refuse(`${where}: ${causes.join('; ')}.`);
  }
  const { apiVersion, kind, metadata } = parsed.data;
  const { name, namespace, uid } = metadata;
  return [toReference({ apiVersion, kind, name, namespace: namespace ?? undefined, uid: uid ?? undefined })];
}
