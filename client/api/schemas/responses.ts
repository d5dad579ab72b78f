import { z } from 'zod';
import { API_ROLES } from '../../../model/api-config.js';
import { plannedHookSchema, shownCallSchema } from '../../../model/hooks.js';
import { kindSchema } from '../../../model/kinds.js';
import { blockerSchema, costShape, LISTS } from '../../../model/lists.js';
import { planSummarySchema } from '../../../model/plan-summary.js';
import { referenceSchema } from '../../../model/reference.js';
import { advanceSchema, gateNameSchema, unjoinOptionsSchema } from '../../../model/request.js';
import { phaseSchema, shownClusterSchema } from '../../../model/roll/clusters.js';
import { waiverSchema } from '../../../model/safety.js';
import { failureSchema, summarySchema } from '../../../model/summary.js';
import { orphanSchema } from '../../../model/sweep-orphans.js';
import { sweepOptionsSchema } from '../../../model/sweep.js';
import { STATES } from './requests.js';

// The compiler checks each route's result against its schema here.

const entrySchema = LISTS['plan.move'].schema;
const riskSchema = LISTS['plan.risks'].schema;
const [entries, risks] = [z.array(entrySchema), z.array(riskSchema)];
const gateObjects = z.array(
  referenceSchema.extend({
    finalizer: z.string().optional(),
    teardown: z.string().optional(),
    reason: z.string(),
    message: z.string(),
    ...costShape,
  }),
);
export const time = z.string().meta({ format: 'date-time' });
export const next = z.string().nullable().describe('The `cursor` of the next page. Null on the last.');

export const teardownSchema = z.object({
  id: z.string(),
  run: z.string().describe('Stands for this very teardown wherever an id does, also once a later one has its id.'),
  kind: kindSchema,
  target: referenceSchema,
  hub: z.string(),
  requestedBy: z.string(),
  authenticatedBy: z.string(),
  reason: z.string().nullable(),
  startedAt: time,
  endedAt: time.nullable(),
  state: z.enum(['planned', ...STATES]),
  options: unjoinOptionsSchema,
  changes: summarySchema.shape.changes,
  left: summarySchema.shape.left,
  override: summarySchema.shape.override,
  steps: summarySchema.shape.steps,
  pastPointOfNoReturn: z.boolean(),
  plan: z.object({
    digest: z.string(),
    summary: planSummarySchema.optional(),
    risks,
    move: entries,
    delete: entries,
    keep: entries,
    edits: z.array(LISTS['plan.edits'].schema),
    hooks: z.array(plannedHookSchema).optional(),
  }),
  gate: z
    .object({
      name: gateNameSchema,
      digest: z.string(),
      objects: gateObjects,
      parts: z
        .array(z.object({ reason: z.string(), digest: z.string(), count: z.int() }))
        .optional()
        .describe('Its reasons. Each digest stays good whatever happens to the others.'),
      expiresAt: time.optional(),
      inPerson: z.boolean().optional().describe('It takes no answer in advance.'),
    })
    .nullable(),
  protected: z.boolean().optional(),
  paused: summarySchema.shape.pause,
  successor: referenceSchema.optional(),
  each: z.literal('drain').optional(),
  blockers: z.array(blockerSchema),
  counts: z.record(z.string(), z.number()).describe("Every list's true length, by the list's name."),
  failure: failureSchema.nullable(),
  calledOff: failureSchema.nullable(),
  get items() {
    return z.array(teardownSchema).optional();
  },
  phase: phaseSchema.optional().describe("In a roll's items: that of the cluster."),
  clusters: z.array(shownClusterSchema).optional(),
  skipped: summarySchema.shape.skipped,
  sweep: sweepOptionsSchema.optional(),
  brake: z.string().nullish(),
  orphans: z.array(orphanSchema).optional(),
  cancel: z
    .object({
      at: time,
      tooLate: z.boolean(),
      by: z.string().optional(),
      authenticatedBy: z.string().optional(),
      reason: z.string().nullish(),
      rejectedGate: gateNameSchema.optional(),
      expired: z.boolean().optional(),
    })
    .nullable(),
  ignoredSignals: summarySchema.shape.ignoredSignals,
  exportedAt: time.optional(),
  receipt: z.object({
    moved: entries,
    deleted: entries,
    kept: entries,
    abandoned: entries,
    repaired: entries.optional(),
    recreated: entries,
    verification: z.enum(['verified', 'attested', 'unverified']),
    safeToDestroy: z.boolean(),
    held: entries.optional().describe('What keeps the member from being safe to destroy, if anything does.'),
    waived: z.array(waiverSchema.extend({ objects: entries })).optional(),
    staleSeries: z.array(LISTS['receipt.staleSeries'].schema),
    warnings: risks,
    hooks: z.array(shownCallSchema).optional(),
    approvals: z.array(
      summarySchema.shape.approvals.element
        .omit({ after: true, through: true, standing: true })
        .extend({ objects: gateObjects }),
    ),
  }),
  notes: z.array(z.string()).optional().describe('In the answer to a POST: what the CLI would print on stderr.'),
});

export const teardownsSchema = z.object({ items: z.array(teardownSchema) });
export const teardownPageSchema = teardownsSchema.extend({ next });
export const longListSchema = z.object({ items: z.array(z.unknown()), total: z.int(), next });
export const historySchema = z.object({
  id: z.string(),
  events: z.array(z.object({ at: time, type: z.string(), message: z.string() })),
});

export const explanationSchema = z.object({
  target: referenceSchema,
  state: z.enum(['present', 'terminating', 'gone', 'unknown']),
  blockers: z.array(z.intersection(blockerSchema, z.object({ depth: z.int() }))).describe('The root cause is last.'),
});
export const orphanReportSchema = z.object({
  orphans: z.array(orphanSchema),
  spared: entries,
  unchecked: risks,
  brake: z.string().nullable(),
});
export const unguardedSchema = z.object({ guards: z.array(z.string()), released: z.array(referenceSchema) });

export const scheduleSchema = z.object({
  name: z.string(),
  hub: z.string(),
  hubId: z.string(),
  createdBy: z.string(),
  everyMs: z.int().optional(),
  cron: z.string().optional(),
  timeZone: z.string().optional(),
  options: sweepOptionsSchema,
  approve: z.array(advanceSchema),
  paused: z.boolean(),
  note: z.string().nullable(),
  runs: z.int(),
  lastRunAt: time.nullable(),
  nextRunAt: time.nullable(),
});

export const serverSchema = z.object({
  version: z.string(),
  hubs: z.array(z.string()),
  uiUrl: z.string().optional().describe("The Temporal UI's list of teardowns, if UNMOOR_TEMPORAL_UI is set."),
  consoleUrl: z.string().optional().describe("The config's `api.publicUrl`."),
  rolesByHub: z.record(z.string(), z.array(z.enum(API_ROLES)).readonly()).describe("The caller's."),
  caller: z.object({
    name: z.string(),
    authenticatedBy: z.string(),
    roles: z.array(z.enum(API_ROLES)).readonly(),
    grants: z.array(z.object({ roles: z.array(z.enum(API_ROLES)), hubs: z.array(z.string()).optional() })),
  }),
});
export const healthSchema = z.object({ status: z.string() });
export const problemSchema = z.object({
  type: z.string(),
  title: z.string(),
  status: z.int(),
  detail: z.string(),
  code: z.string().describe("The same as the CLI's `error.code`."),
});

/** Those that the OpenAPI document gives a name. */
export const NAMED_SCHEMAS: Record<string, z.ZodType> = {
  Teardown: teardownSchema,
  Reference: referenceSchema,
  Entry: entrySchema,
  Risk: riskSchema,
  Blocker: blockerSchema,
  Orphan: orphanSchema,
  OrphanReport: orphanReportSchema,
  Explanation: explanationSchema,
  Schedule: scheduleSchema,
  Problem: problemSchema,
};
