import { homedir } from 'node:os';
import path from 'node:path';
import type { z } from 'zod';
import { MOST_MIB } from '../io/bounded.js';
import { isExecutable, searchPath } from '../io/search-path.js';
import { readTextFile } from '../io/text-file.js';
import { lineOf } from '../io/yaml-line.js';
import { parseYaml } from '../io/yaml.js';
import { type ConfigContent, configSchemaFor, type HubConfig } from '../model/config.js';
import { Refusal } from '../model/refusal.js';

/** A config file's content, with every path absolute. */
export interface Config extends ConfigContent {
  file: string;
}

const MISTAKES_SHOWN = 5;
const TYPES: Record<string, string> = {
  string: 'text',
  object: 'keys and values',
  record: 'keys and values',
  array: 'a list',
  boolean: 'true or false',
  number: 'a number',
  int: 'a whole number',
};

/** The file given, else the one that UNMOOR_CONFIG names, else none. */
export function findConfig(file?: string, env: NodeJS.ProcessEnv = process.env): Config | undefined {
  const chosen = file ?? (env.UNMOOR_CONFIG || undefined);
  return chosen === undefined ? undefined : readConfig(chosen);
}

export function readConfig(given: string): Config {
  const file = path.resolve(given);
  const text = readTextFile(file, 'BadConfig', MOST_MIB.settings);
  const documents = parseYaml(text, file, { code: 'BadConfig' });
  if (documents.length !== 1)
    throw new Refusal('BadConfig', `${file} holds ${documents.length} documents; a config is one.`);
  const locate = (named: string): string =>
    named.startsWith('~/') ? path.join(homedir(), named.slice(2)) : path.resolve(path.dirname(file), named);
  const { data, error } = configSchemaFor(locate).safeParse(documents[0], { error: expectation });
  const issues = data ? missingCommands(data) : error.issues;
  if (data && issues.length === 0) return { ...data, file };
  const mistakes = issues.slice(0, MISTAKES_SHOWN).map((issue) => describeMistake(issue, text));
  const more = issues.length - mistakes.length;
  throw new Refusal('BadConfig', `${file}: ${mistakes.join('. ')}.${more > 0 ? ` And ${more} more.` : ''}`);
}

/** The hub of that name. Without a name, the config's only hub. */
export function hubIn({ file, hubs }: Config, wanted?: string): { name: string; config: HubConfig } {
  const names = Object.keys(hubs);
  const name = wanted ?? (names.length === 1 ? names[0] : undefined);
  if (name !== undefined && names.includes(name)) return { name, config: hubs[name] as HubConfig };
  const known = `Its hubs: ${names.join(', ') || 'none'}.`;
  throw wanted === undefined
    ? new Refusal('BadUsage', `Choose one of the hubs in ${file} with --hub. ${known}`)
    : new Refusal('UnknownHub', `${file} has no hub "${wanted}". ${known}`);
}

/** Never quotes the value: someone may have pasted a token where its file's name belongs. */
function expectation(issue: z.core.$ZodRawIssue): string | undefined {
  if (issue.code === 'invalid_value') return `expected one of ${issue.values.join(', ')}`;
  if (issue.code === 'invalid_key') return issue.issues[0]?.message;
  if (issue.code !== 'invalid_type') return undefined;
  const found = issue.input === undefined ? ', but it is missing' : issue.input === null ? ', but it is empty' : '';
  return `expected ${TYPES[issue.expected] ?? issue.expected}${found}`;
}

function missingCommands({ hubs }: ConfigContent): z.core.$ZodIssue[] {
  const message = 'its command is missing, or is not executable. It runs without a shell, as in [./shift.sh, --slowly]';
  return Object.entries(hubs).flatMap(([name, { hooks = [] }]) =>
    hooks.flatMap(({ run: [command] = [] }, index): z.core.$ZodIssue[] => {
      const isThere =
        command === undefined || (path.isAbsolute(command) ? isExecutable(command) : searchPath(command, process.env));
      return isThere ? [] : [{ code: 'custom', path: ['hubs', name, 'hooks', index, 'run'], message }];
    }),
  );
}

function describeMistake(issue: z.core.$ZodIssue, text: string): string {
  const where = issue.path.map((key) => (typeof key === 'number' ? `[${key}]` : `.${String(key)}`)).join('');
  const line = lineOf(text, [...issue.path, ...(issue.code === 'unrecognized_keys' ? issue.keys.slice(0, 1) : [])]);
  return `${line ? `line ${line}, ` : ''}${where.slice(1) || 'at the top'}: ${issue.message}`;
}
