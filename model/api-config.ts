import { z } from 'zod';
import { keys, name, section } from './config-parts.js';

export const API_ROLES = ['view', 'request', 'approve'] as const;
export type ApiRole = (typeof API_ROLES)[number];

/** The config's `api` section. `file` reads a path and makes it absolute. */
// eslint-disable-next-line @typescript-eslint/explicit-function-return-type -- the schema is the type's definition
export function apiSchemaFor(file: z.ZodType<string>) {
  const token = keys({ name, tokenFile: file, roles: z.array(z.enum(API_ROLES)).min(1, 'expected at least one role') });
  const tokens = z
    .array(token)
    .refine((all) => new Set(all.map((one) => one.name)).size === all.length, 'two tokens have the same name');
  return section(keys({ tokens: section(tokens, []) }));
}

export type ApiConfig = z.output<ReturnType<typeof apiSchemaFor>>;
export type ApiToken = ApiConfig['tokens'][number];
