import { z } from 'zod';
import { parseSelector } from './label-selector.js';
import { metricsOptionsSchema } from './metrics-options.js';
import { type Part, PARTED_GATES, partsSchema } from './parts.js';
import { authenticationSchema } from './person.js';
import { referenceSchema } from './reference.js';
import { ORDER_BY } from './roll/order.js';
import { waivableSchema } from './safety.js';
import { sweepOptionsSchema, sweptSchema } from './sweep.js';

export const GATES = ['plan', 'outage', 'abandon', 'final', 'maintenance'] as const;
export const gateNameSchema = z.enum(GATES);
export type GateName = z.infer<typeof gateNameSchema>;

/** An answer in advance: to a gate, or as `GATE:REASON` to its risks of one reason. */
export const advanceSchema = z.union(
  [gateNameSchema, z.templateLiteral([z.enum(PARTED_GATES), ':', z.string().max(100)])],
  {
    error: `expected ${GATES.join(', ')}, outage:REASON or abandon:REASON`,
  },
);
export type Advance = z.infer<typeof advanceSchema>;

export function splitAdvance(advance: Advance): { gate: GateName; only?: Part[] } {
  const colon = advance.indexOf(':');
  if (colon < 0) return { gate: advance as GateName };
  return { gate: advance.slice(0, colon) as GateName, only: [{ reason: advance.slice(colon + 1) }] };
}

/** Short, so that a task that died with its worker is soon given to another. */
export const WORKFLOW_TASK_TIMEOUT = '5s';

export const personSchema = z.string().trim().min(1).max(256);
export const reasonSchema = z.string().max(2000);

const workloadSelectorSchema = z
  .string()
  .max(1000)
  .refine((text) => parseSelector(text) !== undefined, 'expected a label selector, such as app=db or tier in (a,b)');

/** What a teardown is to do. Fixed when it starts, but for what `changeableSchema` has, and `notAfter`. */
export const unjoinOptionsSchema = z.object({
  wave: z
    .string()
    .regex(/^([1-9]\d*|(100|[1-9]\d?)%)$/, 'expected a whole number from 1, or 1% to 100%')
    .default('100'),
  keepWorkloads: z.boolean().default(false),
  /** The workloads that stay running in the member. */
  keep: workloadSelectorSchema.optional(),
  /** The workloads that a drain leaves in the member, still managed by the hub. */
  leave: workloadSelectorSchema.optional(),
  /** A drain also leaves whatever could not move without an outage. */
  movableOnly: z.boolean().optional(),
  /** The workloads that must never run twice. */
  stopFirst: workloadSelectorSchema.optional(),
  requireApproval: z.array(z.literal('final')).default([]),
  ...metricsOptionsSchema.shape,
  takeOver: z.boolean().default(false),
  /** When it pauses by itself. */
  notAfter: z.iso.datetime({ offset: true, error: 'expected a time such as 2030-01-31T06:00:00Z' }).optional(),
  /** For an uncordon: move back what the drain moved. */
  restore: z.boolean().optional(),
  deadAfterMs: z.int().nonnegative().default(300_000),
  stuckAfterMs: z.int().nonnegative().default(300_000),
  onlyDead: z.boolean().default(false),
  /** How many of a batch's clusters may be moving at once. */
  concurrency: z.int().positive().default(10),
  maxUnavailable: z.int().positive().optional(),
  orderBy: z.string().max(1000).regex(ORDER_BY, 'expected LABEL, or LABEL=V1,V2').optional(),
  soakMs: z.int().nonnegative().optional(),
  /** A replace leaves the old cluster joined and drained. */
  keepOld: z.boolean().optional(),
  approveAfter: z
    .string()
    .regex(/^([1-9]\d{0,3}|stage)$/, 'expected a whole number from 1, or stage')
    .optional(),
});
export type UnjoinOptions = z.infer<typeof unjoinOptionsSchema>;
export const ROLL_OPTIONS = { maxUnavailable: true, orderBy: true, soakMs: true, approveAfter: true } as const;

const { wave, deadAfterMs, stuckAfterMs, maxUnavailable, requireApproval } = unjoinOptionsSchema.shape;
/** The options that a repeated request changes in an open teardown. */
export const changeableSchema = z
  .object({
    wave: wave.unwrap(),
    deadAfterMs: deadAfterMs.unwrap(),
    stuckAfterMs: stuckAfterMs.unwrap(),
    maxUnavailable,
    requireApproval: requireApproval.unwrap(),
  })
  .partial();
export type Changeable = z.infer<typeof changeableSchema>;
/** Those that take the new value. A gate is only ever added. */
export const CHANGEABLE = changeableSchema.omit({ requireApproval: true }).keyof().options;

/** What a request brings, whether it starts a teardown or joins an open one. */
export const amendmentSchema = z.object({
  by: personSchema,
  authenticatedBy: authenticationSchema.optional(),
  reason: reasonSchema.optional(),
  approve: z.array(advanceSchema).default([]),
  /** Whether the state folder holds a kubeconfig path for the member. */
  memberKubeconfig: z.boolean().default(false),
  /** Causes that are not to count against `safeToDestroy`. */
  waive: z.array(waivableSchema).optional(),
  /** The hub's `protect` selectors as the requester has them. A worker adds its own, and drops none. */
  protect: z.array(z.string()).optional(),
  /** What it approves, it approves under one of the config's standing approvals. */
  standing: z.literal(true).optional(),
  /** Lets one of a batch's teardowns go on from its cordon. */
  proceed: z.boolean().optional(),
  change: changeableSchema.optional(),
});
export type Amendment = z.infer<typeof amendmentSchema>;

/** The payload of the signal `leave`. */
export const leaveSchema = z.object({
  by: personSchema,
  authenticatedBy: authenticationSchema.optional(),
  reason: reasonSchema.nullish(),
  object: referenceSchema.omit({ uid: true, cluster: true }),
});
export type LeaveRequest = z.infer<typeof leaveSchema>;
export const leftSchema = z.array(leaveSchema.extend({ at: z.string() })).optional();

/** The payload of the signal `override`. */
export const overrideSchema = z.object({
  by: personSchema,
  authenticatedBy: authenticationSchema.optional(),
  reason: reasonSchema.trim().min(1, 'an override needs one'),
});
export type Override = z.infer<typeof overrideSchema>;

/** The payload of the signal `skip`. */
export const skipSchema = z.object({
  by: personSchema,
  authenticatedBy: authenticationSchema.optional(),
  reason: reasonSchema.nullish(),
  cluster: z.string(),
});
export type Skip = z.infer<typeof skipSchema>;

export const requestSchema = amendmentSchema.omit({ change: true }).extend({
  hub: z.object({ id: z.string().min(1), name: z.string() }),
  target: referenceSchema.extend({ uid: z.string().min(1) }),
  options: unjoinOptionsSchema.prefault({}),
  /** The batch that started it, and the names of the clusters that leave with it. */
  batch: z
    .object({
      id: z.string(),
      leaving: z.array(z.string()),
      /** What the batch approves in advance, which --movable-only then does not leave. */
      approve: z.array(advanceSchema).optional(),
      /** Set if the batch is a roll or a replace. */
      turn: z.string().optional(),
    })
    .optional(),
  /** For a replace and its teardowns: the cluster that takes the target's place. */
  successor: referenceSchema.extend({ uid: z.string().min(1) }).optional(),
  /** For a roll, and for a batch that drains its clusters. */
  each: z.literal('drain').optional(),
  /** For a drain: the runs of the terminated drains that it goes on from. For a replace's uncordon: its drain's. */
  interrupted: z.array(z.string()).optional(),
  /** What people asked the terminated teardown that it follows to leave. */
  left: leftSchema,
  /** It takes over a lost teardown only to roll it back. */
  undoes: z.boolean().optional(),
  /** A label selector chose its targets, so none was named. */
  bySelector: z.boolean().optional(),
  /** For a sweep, and the teardowns that it starts. */
  sweep: sweepOptionsSchema.optional(),
  swept: sweptSchema.optional(),
  /** For a verification: of which teardown, the member's identity if known, and whether to remove what is found. */
  verifies: z
    .object({ id: z.string(), runId: z.string(), memberId: z.string().optional(), delete: z.boolean() })
    .optional(),
  /** For a delete: whether its users go too, and whether someone has deleted the target under a guard. */
  cascade: z.object({ includeUsers: z.boolean().default(false), byGuard: z.boolean().default(false) }).optional(),
  /** For a guard: which objects of the target's kind and namespace it covers, if not all. */
  guard: z.object({ name: z.string().optional(), selector: z.string().optional() }).optional(),
});
export type TeardownRequest = z.infer<typeof requestSchema>;

/** The payload of the signals `approve` and `reject`. */
export const answerSchema = z.object({
  gate: gateNameSchema,
  digest: z.string().max(128),
  by: personSchema,
  authenticatedBy: authenticationSchema.optional(),
  reason: reasonSchema.nullish(),
  /** Approves these parts, and leaves the rest open. */
  only: partsSchema.optional(),
});
export type Answer = z.infer<typeof answerSchema>;

export function taskQueueOf(hubId: string): string {
  return `unmoor-${hubId}`;
}
