import { z } from 'zod';
import { apiSchemaFor } from './api-config.js';
import { duration, keys, name, section, selector, text, wait, webhookUrlSchema } from './config-parts.js';
import { hooksSchemaFor, storedHookSchema } from './hook-config.js';
import { controllerSchema, labelValuesSchema, metricsUrlSchema } from './metrics-options.js';
import { proceedSchema, storedProceedSchema } from './proceed-config.js';
import { personSchema } from './request.js';

/** Stands for a member's name in a path or context. */
export const CLUSTER_PLACEHOLDER = '{cluster}';
/** In `members`, the key for every member that has none of its own. */
export const OTHER_MEMBERS = '*';

/** As a `section`, but with nothing in its place. */
function optional<T extends z.ZodType>(schema: T): z.ZodOptional<z.ZodType<z.output<T> | undefined>> {
  return z.preprocess((given) => given ?? undefined, schema.optional()).optional();
}

/** `locate` makes a path of the config file's absolute. */
// eslint-disable-next-line @typescript-eslint/explicit-function-return-type -- the schema is the type's definition
function schemasFor(locate: (path: string) => string) {
  const file = text.transform(locate);
  const cluster = { kubeconfig: file.optional(), context: name.optional() };
  const contextNeedsFile = z.refine<{ kubeconfig?: string; context?: string }>(
    ({ kubeconfig, context }) => kubeconfig !== undefined || context === undefined,
    { path: ['context'], error: 'a context needs a kubeconfig; leave out both to use the in-cluster account' },
  );
  const credentials = {
    tokenFile: file.optional(),
    caFile: file.optional(),
    certFile: file.optional(),
    keyFile: file.optional(),
    serverName: text.optional(),
  };
  const certificateNeedsKey = z.refine<{ certFile?: string; keyFile?: string }>(
    ({ certFile, keyFile }) => (certFile === undefined) === (keyFile === undefined),
    'expected both certFile and keyFile, or neither',
  );

  const member = z.preprocess(
    (given) => (typeof given === 'string' ? { kubeconfig: given } : given),
    keys({ kubeconfig: file, context: name.optional() }),
  );
  const members = z
    .preprocess(
      (given) => (typeof given === 'string' ? { [OTHER_MEMBERS]: given } : (given ?? {})),
      z.record(z.string(), member),
    )
    .refine(
      ({ [OTHER_MEMBERS]: others }) => !others || `${others.kubeconfig}${others.context}`.includes(CLUSTER_PLACEHOLDER),
      `expected ${CLUSTER_PLACEHOLDER} in a pattern, as in members/${CLUSTER_PLACEHOLDER}.kubeconfig`,
    );

  const metrics = keys({
    urls: section(z.array(metricsUrlSchema).max(50), []),
    ...credentials,
    controller: keys({ ...cluster, ...controllerSchema.shape, restart: z.boolean().default(false) })
      .check(contextNeedsFile)
      .optional(),
    prometheus: z
      .preprocess(
        (given) => (typeof given === 'string' ? { url: given } : given),
        keys({ url: metricsUrlSchema, labels: labelValuesSchema.optional(), ...credentials }).check(
          certificateNeedsKey,
        ),
      )
      .optional(),
  }).check(certificateNeedsKey);

  const standing = keys({
    selector: text,
    /** In milliseconds. */
    deadFor: duration,
    maxPerDay: z.int().positive().optional(),
    owner: personSchema,
  });
  const receiver = { url: webhookUrlSchema.optional(), urlFile: file.optional(), secretFile: file.optional() };
  const webhook = keys({ ...receiver, blockedAfter: wait.prefault('15m') }).refine(
    ({ url, urlFile }) => (url === undefined) !== (urlFile === undefined),
    'expected either url or urlFile',
  );
  const receipts = keys({ folder: file });
  const hub = keys({
    ...cluster,
    members,
    metrics: section(metrics),
    protect: section(z.array(selector), []),
    webhook: optional(webhook),
    hooks: optional(hooksSchemaFor(locate)),
    proceed: optional(proceedSchema),
    approvals: section(
      keys({
        twoPerson: z.boolean().default(false),
        /** In milliseconds. */
        expireAfter: wait.optional(),
        standing: section(z.array(standing), []),
      }),
    ),
  }).check(contextNeedsFile);

  const hubName = z.string().regex(/^[a-z0-9][\w.-]{0,62}$/i, 'expected a name of letters, digits, ".", "_" and "-"');
  const config = keys({
    // An empty hub is not a `section`: lines lost by mistake must not turn it into the cluster that unmoor runs in.
    hubs: section(z.record(hubName, hub)),
    receipts: optional(receipts),
    api: apiSchemaFor(file),
  });
  const settings = z.object({
    members,
    metrics,
    /** Only in what earlier versions stored. */
    protect: z.array(z.string()).optional(),
    expireAfter: z.int().optional(),
    webhook: z.object({ ...receiver, blockedAfter: z.int() }).optional(),
    receipts: receipts.optional(),
    /** For links to the console. */
    publicUrl: z.string().optional(),
    hooks: z.array(storedHookSchema).optional(),
    proceed: storedProceedSchema.optional(),
  });
  return { config, settings };
}

type Schemas = ReturnType<typeof schemasFor>;

export function configSchemaFor(locate: (path: string) => string): Schemas['config'] {
  return schemasFor(locate).config;
}

/** The part of a hub's config that activities need. The state folder keeps it, beside the hub's kubeconfig path. */
export const hubSettingsSchema = schemasFor((path) => path).settings;
export type HubSettings = z.output<Schemas['settings']>;

export type ConfigContent = z.output<Schemas['config']>;
export type HubConfig = ConfigContent['hubs'][string];
export type MetricsConfig = HubConfig['metrics'];
export type WebhookConfig = NonNullable<HubSettings['webhook']>;
export type StandingApproval = HubConfig['approvals']['standing'][number];
