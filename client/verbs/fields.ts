import { z } from 'zod';
import { ruleSchema } from '../../model/cascade/rules.js';
import { MOST_PARTS } from '../../model/parts.js';
import { referenceSchema } from '../../model/reference.js';
import { advanceSchema, GATES, reasonSchema, unjoinOptionsSchema } from '../../model/request.js';
import { waivableSchema } from '../../model/safety.js';
import { sweepOptionsSchema } from '../../model/sweep.js';

/** A flag's syntax, as commander takes it, and its help. Without help it is one of the CLI's global flags. */
export type Flag = [syntax: string, help?: string];

/** The flags that set a field. */
export const FLAGS = new WeakMap<z.core.$ZodType, Flag[]>();

/** A field that the CLI has flags for. Unless it has a description, the API gives it the first flag's help. */
export function flagged<T extends z.ZodType>(schema: T, ...flags: [Flag, ...Flag[]]): T {
  const [[, help = '']] = flags;
  const field = schema.describe(schema.description ?? `${help.charAt(0).toUpperCase()}${help.slice(1)}.`);
  FLAGS.set(field, flags);
  return field;
}

/** What a teardown stores of its request. */
export const stored = { ...unjoinOptionsSchema.shape, ...sweepOptionsSchema.shape };

export const text = z.string().min(1, 'it is empty').max(1000);
export const toggle = z.boolean().optional();
const optionalString = z.string().optional();

export const hubName = flagged(text.optional().describe("The hub's name. Default: the server's only hub."), [
  '--hub <name>',
]);

/** A hub of the config file, or else a kubeconfig, found as kubectl would find it. */
export const hubFiles = {
  kubeconfig: flagged(optionalString, ['--kubeconfig <file>']),
  context: flagged(optionalString, ['--context <name>']),
  /** The config file. Default: UNMOOR_CONFIG, which names no hub if `kubeconfig` or `context` is given. */
  config: flagged(optionalString, ['--config <file>']),
};

export const memberFiles = {
  memberKubeconfig: flagged(optionalString, [
    '--member-kubeconfig <file>',
    'access to the member, if the hub has no credentials for it',
  ]),
  memberContext: flagged(optionalString, ['--member-context <name>', "the member's context"]),
};

export const person = {
  /** Default: the local user and host. */
  by: optionalString,
  /** How that person was authenticated, for the receipt. Default: as the local user. */
  authenticatedBy: optionalString,
};

export const metricsSources = {
  metricsUrls: flagged(stored.metricsUrls, [
    '--metrics-url <url>',
    "where a removed cluster's series may linger (repeatable)",
  ]),
  prometheusUrl: flagged(stored.prometheusUrl, [
    '--prometheus <url>',
    'a Prometheus to ask which of them are still live',
  ]),
  prometheusLabels: stored.prometheusLabels,
  controller: stored.controller,
};
export const restartController = flagged(
  stored.restartController,
  ['--restart-controller', "restart the config's metrics.controller, if it has stale series"],
  ['--no-restart-controller', 'do not, whatever the config says'],
);

export const reasonFor = (record: string): z.ZodOptional<z.ZodString> =>
  flagged(reasonSchema.optional(), ['--reason <text>', `why, for the ${record}`]);
export const reason = reasonFor('receipt');
export const approveWith = (yes: string): z.ZodOptional<z.ZodArray<typeof advanceSchema>> =>
  flagged(
    z
      .array(advanceSchema)
      .max(50)
      .optional()
      .describe('Gates answered in advance, or as `outage:REASON` one reason of a gate. Needs `approve`.'),
    ['--approve <gates>', `answer gates in advance: ${GATES.join(', ')}, or one reason as outage:REASON`],
    ['-y, --yes', yes],
  );
export const waive = flagged(
  z.array(waivableSchema).max(20).optional().describe('Causes that are not to count against `safeToDestroy`.'),
  ['--waive <reasons>', 'do not count these causes against "safe to destroy", such as UnmanagedVolume'],
);
export const requireApproval = flagged(
  stored.requireApproval.describe('`final` asks again before the point of no return.'),
  ['--require-approval <gate>', 'final: ask again before the point of no return'],
);
export const takeOver = flagged(stored.takeOver, [
  '--take-over',
  'adopt a teardown that another Temporal server has claimed',
]);

/** It has no default here, so that a teardown which is taken over keeps its own. */
export const wave = flagged(
  z
    .union([stored.wave.unwrap(), z.int().positive().transform(String)], {
      error: 'expected a whole number from 1, or 1% to 100%',
    })
    .optional(),
  ['--wave <size>', 'bindings in flight at once: N or N% (default: 100)'],
);
export const notAfter = flagged(stored.notAfter.describe('When it pauses by itself.'), [
  '--not-after <time>',
  'pause then: 06:00 (local), 4h, or an RFC 3339 time',
]);

/** Nor have these two, so that a repeated request changes only what it names. */
export const stuckAfter = (help: string): z.ZodOptional<z.ZodInt> =>
  flagged(stored.stuckAfterMs.unwrap().optional(), ['--stuck-after <duration>', `${help} (default: 5m)`]);
export const stuckAfterMs = stuckAfter('how long a move or a deletion may hang before a gate opens');
export const deadAfter = (help: string): z.ZodOptional<z.ZodInt> =>
  flagged(stored.deadAfterMs.unwrap().optional(), ['--dead-after <duration>', `${help} (default: 5m)`]);
export const selectorOf = (help: string): typeof stored.selector =>
  flagged(stored.selector, ['-l, --selector <selector>', help]);
export const uidOf = (what: string): z.ZodOptional<z.ZodString> =>
  flagged(text.optional(), ['--uid <uid>', `only the ${what} with this UID`]);
export const ignoreMissing = (what: string): typeof toggle =>
  flagged(toggle.describe(`In a batch, leave out any ${what} that is not there.`), [
    '--ignore-not-found',
    `exit 0 if there is no such ${what}`,
  ]);

export const objectName = z.union([text.describe('TYPE/NAME, as in kubectl.'), z.strictObject(referenceSchema.shape)], {
  error: 'expected TYPE/NAME, or a reference with apiVersion, kind and name',
});
export const only = flagged(
  z
    .array(
      z.union([z.strictObject({ reason: text }), z.strictObject({ object: objectName, reason: text.optional() })], {
        error: 'expected {reason}, {object}, or both',
      }),
    )
    .min(1)
    .max(MOST_PARTS)
    .optional()
    .describe('Approves only these parts of an outage or abandon gate. The rest stays open.'),
  ['--only <part>', 'approve only a reason, or TYPE/NAME; the rest stays open (repeatable)'],
);
export const namespaceOfNamed = flagged(text.optional().describe('Needed only where the name alone fits several.'), [
  '-n, --namespace <name>',
  'needed only where the name alone fits several',
]);
export const namespace = flagged(text.optional().describe("Default: that of the server's context for the hub."), [
  '-n, --namespace <name>',
  "default: the context's",
]);
export const rules = flagged(z.array(ruleSchema).max(200).optional().describe('What a rule file has under `rules`.'), [
  '--rules <file>',
  'more dependency rules (repeatable)',
]);

export const cadenceFields = {
  everyMs: flagged(z.int().min(1000, 'expected at least 1s').multipleOf(1000, 'expected whole seconds').optional(), [
    '--every <duration>',
    'how often to sweep',
  ]),
  cron: flagged(z.string().trim().min(1, 'it is empty').max(200).optional(), [
    '--cron <expression>',
    'when to sweep, as five cron fields',
  ]),
  timeZone: flagged(z.string().min(1).max(100).optional().describe('For `cron`. Default: UTC.'), [
    '--time-zone <name>',
    'for --cron (default: UTC)',
  ]),
};
