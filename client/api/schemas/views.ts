// What the console shows. Each view is small whatever the size of the fleet or the run: a long list is a count, its
// first rows, and a route for the rest.
import { z } from 'zod';
import { kindSchema } from '../../../model/kinds.js';
import { referenceSchema } from '../../../model/reference.js';
import { gateNameSchema } from '../../../model/request.js';
import { shownClusterSchema } from '../../../model/roll/clusters.js';
import { summarySchema } from '../../../model/summary.js';
import { explanationSchema, next, teardownSchema, time } from './responses.js';

export const signInSchema = z.object({ oidc: z.boolean(), token: z.boolean(), link: z.boolean() });
export const signedInSchema = z.object({
  proof: z.string().optional().describe("For a link's session: the value of `Unmoor-Console` in every request."),
});

const rowSchema = z.object({
  object: referenceSchema.optional(),
  text: z.string(),
  cost: z.string().optional().describe('What is lost, in numbers.'),
  leavable: z.boolean().optional().describe('At a gate: it can be left in the member.'),
  round: z.int().optional().describe('At a gate: when it was found. Compare it with `through`.'),
});
const listingSchema = z.object({
  name: z.string().describe('By which its other rows are asked for.'),
  title: z.string(),
  count: z.int(),
  rows: z.array(rowSchema),
});
export const rowPageSchema = z.object({ items: z.array(rowSchema), total: z.int(), next });

const lossSchema = listingSchema.extend({
  reason: z.string(),
  cost: z.string().optional().describe('Of all its objects together.'),
  meaning: z.string().optional(),
  advice: z.string().optional(),
  permanent: z.boolean(),
  fate: z
    .enum(['asked', 'answered', 'hook', 'caution'])
    .optional()
    .describe(
      'For one that a plan foresees: a later gate asks, an answer in advance or a hook covers it, or none asks.',
    ),
});

const gateSchema = z.object({
  name: gateNameSchema,
  digest: z.string(),
  accepts: z.array(z.string()).describe('Earlier digests that still cover all that it shows.'),
  through: z.int(),
  openedAt: time.optional(),
  expiresAt: time.optional(),
  question: z.string(),
  losses: z.array(lossSchema).describe('What an approval accepts, the worst first.'),
  foreseen: z.array(lossSchema).describe('At the plan gate: what may come later.'),
  rest: z.array(listingSchema),
  newest: z.array(rowSchema).describe('Its objects that were found last.'),
  rounds: z.record(z.string(), z.int()).describe('How many of its objects each round found.'),
  parted: z.boolean().describe('It can be approved in part.'),
  irreversible: z.boolean().describe('Whatever is approved, something may follow that cannot be undone.'),
  consequences: z.array(z.string()).describe('What else follows from an approval.'),
  implied: z.string().describe('A digest of the losses that an approval accepts though `digest` does not cover them.'),
  nameToType: z.string(),
});

const stepsSchema = summarySchema.shape.steps;
export const briefSchema = teardownSchema
  .pick({ id: true, run: true, target: true, hub: true, state: true, requestedBy: true, reason: true })
  .extend({
    kind: kindSchema,
    title: z.string(),
    startedAt: time,
    endedAt: time.nullable(),
    step: stepsSchema.element.optional().describe('The one that is running.'),
    gateName: gateNameSchema.optional(),
    expiresAt: time.optional(),
    blockerCount: z.int(),
    paused: z.boolean(),
    parent: z.string().optional().describe('The id of the run that started it, and answers for it.'),
    headline: z
      .string()
      .optional()
      .describe("Its gate's worst losses or its first blocker, if the server has read them."),
    mayAnswer: z.boolean(),
  });
export const briefPageSchema = z.object({ items: z.array(briefSchema), next });

const commandShape = { advice: z.string(), line: z.string().optional().describe('A command for a POSIX shell.') };
const nodeSchema = z.object({
  depth: z.int(),
  object: referenceSchema.optional(),
  text: z.string().optional(),
  state: z.enum(['planned', 'deleted', 'kept', 'waiting', 'cause']).optional(),
  ...z.object(commandShape).partial().shape,
});
export const whyViewSchema = explanationSchema.omit({ blockers: true }).extend({ tree: z.array(nodeSchema) });

const flowSchema = z.object({
  from: z.string(),
  planned: z.int(),
  moved: z.int(),
  staying: z.int(),
  removed: z.int().describe('The workloads that are taken out, and not replaced.'),
  ready: z.int().describe('How many more moves have a ready replacement, while their old copy has to stay.'),
  to: z.array(z.object({ cluster: z.string(), planned: z.int(), moved: z.int() })),
});
const planSchema = z.object({
  summary: z.array(z.string()),
  certain: z.array(lossSchema).describe('What is lost by the plan itself.'),
  foreseen: z.array(lossSchema),
  listings: z.array(listingSchema),
  flow: flowSchema.optional(),
  tree: z.array(nodeSchema).optional(),
  clusters: z.array(shownClusterSchema).optional(),
});
export const previewSchema = z.object({
  title: z.string(),
  target: referenceSchema,
  plan: planSchema,
  line: z.string().describe('The command that starts the same.'),
  open: z.string().optional().describe('The id of the open run that a start would join, with its own plan.'),
  nameToType: z.string().optional().describe('Set if a start may remove something for good, with no gate.'),
  notes: z.array(z.string()).optional(),
});

const maySchema = z.object({
  steer: z.boolean().describe('Pause, go on and cancel.'),
  objection: z.string().optional().describe('Why the caller may not answer.'),
  approvers: z.array(z.string()).describe('Who may.'),
  leave: z.boolean(),
  reject: z.boolean(),
});
export const runViewSchema = briefSchema.extend({
  steps: stepsSchema,
  failedStep: z.string().optional(),
  remarks: z.array(z.string()),
  pastPointOfNoReturn: z.boolean(),
  pausable: z.boolean(),
  cancellable: z.boolean(),
  onCancel: z.string().describe('What a cancel or a rejection would do.'),
  gate: gateSchema.optional(),
  plan: planSchema,
  blockers: z.array(
    z.object({
      reason: z.string(),
      message: z.string(),
      ...commandShape,
      since: time,
      count: z.int(),
      objects: z.array(referenceSchema),
    }),
  ),
  itemCount: z.int().describe('How many runs it has started.'),
  receipt: z.object({
    verdicts: z.array(z.object({ good: z.boolean(), text: z.string() })),
    listings: z.array(listingSchema),
  }),
  temporalUrl: z.string().optional(),
  may: maySchema,
});

export const clusterSchema = z.object({
  name: z.string(),
  uid: z.string(),
  labels: z.record(z.string(), z.string()),
  health: z.enum(['ready', 'down', 'dead']).describe('`dead` is down for as long as `deadAfterMs` is by default.'),
  why: z.string().optional(),
  since: z.string().optional(),
  cordoned: z.boolean(),
  drained: z.object({ by: z.string(), since: z.string() }).partial().optional(),
  protectedBy: z.string().optional(),
  run: briefSchema.pick({ id: true, title: true, gateName: true }).optional(),
  claimedBy: z.string().optional().describe('The id of a teardown that has claimed it, and is not open here.'),
});
export const clustersSchema = z.object({
  items: z.array(clusterSchema),
  total: z.int().describe('How many match.'),
  counts: z
    .array(z.object({ filter: z.string(), count: z.int() }))
    .describe('Of the whole hub, for each value of `show`.'),
});
export const placedPageSchema = z.object({
  items: z.array(referenceSchema.extend({ replicas: z.number().optional(), leaving: z.boolean() })),
  next,
});

export type SignIn = z.infer<typeof signInSchema>;
export type SignedIn = z.infer<typeof signedInSchema>;
export type Row = z.infer<typeof rowSchema>;
export type RowPage = z.infer<typeof rowPageSchema>;
export type Listing = z.infer<typeof listingSchema>;
export type Loss = z.infer<typeof lossSchema>;
export type GateView = z.infer<typeof gateSchema>;
export type Brief = z.infer<typeof briefSchema>;
export type BriefPage = z.infer<typeof briefPageSchema>;
export type TreeNode = z.infer<typeof nodeSchema>;
export type WhyView = z.infer<typeof whyViewSchema>;
export type Flow = z.infer<typeof flowSchema>;
export type PlanView = z.infer<typeof planSchema>;
export type Preview = z.infer<typeof previewSchema>;
export type RunView = z.infer<typeof runViewSchema>;
export type ClusterView = z.infer<typeof clusterSchema>;
export type Clusters = z.infer<typeof clustersSchema>;
export type PlacedPage = z.infer<typeof placedPageSchema>;
