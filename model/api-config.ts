import { z } from 'zod';
import { keys, name, section, text, wait, webhookUrlSchema } from './config-parts.js';

export const API_ROLES = ['view', 'request', 'approve'] as const;
export type ApiRole = (typeof API_ROLES)[number];

const limitsSchema = keys({
  bodyBytes: z.int().min(1024).default(1_048_576),
  /** For each caller, as is the next. */
  requestsPerMinute: z.int().positive().default(1200),
  eventStreams: z.int().positive().default(100),
});
export type ApiLimits = z.output<typeof limitsSchema>;
export const DEFAULT_LIMITS: ApiLimits = limitsSchema.parse({});

export const DEFAULT_SESSION_MS = 8 * 3_600_000;

/** Without a slash at its end. */
const origin = webhookUrlSchema
  .refine((url) => new URL(url).href === `${new URL(url).origin}/`, 'expected no path, as the console is served at /')
  .transform((url) => new URL(url).origin);
const issuer = webhookUrlSchema.refine(
  (url) => url.startsWith('https:') || /^(localhost|127(\.\d+){3}|\[::1\])$/.test(new URL(url).hostname),
  'expected an https URL',
);

/** The config's `api` section. `file` reads a path and makes it absolute. */
// eslint-disable-next-line @typescript-eslint/explicit-function-return-type -- the schema is the type's definition
export function apiSchemaFor(file: z.ZodType<string>) {
  const roles = z.array(z.enum(API_ROLES)).min(1, 'expected at least one role');
  const hubs = z.array(name).min(1, 'expected at least one hub; leave it out for all').optional();
  const token = keys({ name, tokenFile: file, roles, hubs });
  const tokens = z
    .array(token)
    .refine((all) => new Set(all.map((one) => one.name)).size === all.length, 'two tokens have the same name');
  const subject = keys({ user: name.optional(), group: name.optional(), roles, hubs }).refine(
    ({ user, group }) => (user === undefined) !== (group === undefined),
    'expected either user or group',
  );
  const subjects = z.array(subject).min(1, 'expected at least one user or group');
  const tokenReview = keys({
    kubeconfig: file.optional(),
    context: name.optional(),
    audience: text.optional(),
    subjects,
  }).refine(({ kubeconfig, context }) => kubeconfig !== undefined || context === undefined, {
    path: ['context'],
    error: 'a context needs a kubeconfig; leave out both to use the in-cluster account',
  });
  const oidc = keys({
    issuer,
    clientId: name,
    clientSecretFile: file.optional(),
    scopes: z.array(text).default(['email', 'profile', 'groups']),
    nameClaim: text.default('email'),
    groupsClaim: text.default('groups'),
    subjects,
  });
  return section(
    keys({
      publicUrl: origin.optional(),
      tokens: section(tokens, []),
      tokenReview: tokenReview.optional(),
      oidc: oidc.optional(),
      /** In milliseconds. */
      sessionLifetime: wait.optional(),
      // Not a `section`: lines lost by mistake must not turn TLS off.
      tls: keys({ certFile: file, keyFile: file }).optional(),
      limits: section(limitsSchema),
    }).refine(({ oidc, publicUrl }) => !oidc || publicUrl, {
      path: ['oidc'],
      error: 'it needs api.publicUrl, to which the provider sends people back',
    }),
  );
}

export type ApiConfig = z.output<ReturnType<typeof apiSchemaFor>>;
export type ApiToken = ApiConfig['tokens'][number];
export type TokenReviewConfig = NonNullable<ApiConfig['tokenReview']>;
export type OidcConfig = NonNullable<ApiConfig['oidc']>;
export type Subject = OidcConfig['subjects'][number];
export type TlsConfig = NonNullable<ApiConfig['tls']>;
