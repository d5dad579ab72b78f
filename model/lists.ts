import { z } from 'zod';
import { keyOf } from './cascade/graph.js';
import { branchSchema, identifiedSchema, touchedSchema } from './cascade/records.js';
import { ruleSchema } from './cascade/rules.js';
import { digestOf } from './digest.js';
import { proofSchema } from './evidence/proof.js';
import { formerPlaceSchema } from './former-place.js';
import { hookCallSchema, plannedHookSchema } from './hooks.js';
import { keptCodeSchema } from './kept.js';
import type { Reason } from './reasons.js';
import { addressOf, referenceSchema } from './reference.js';
import { commandSchema } from './remedy.js';
import { rollClusterSchema } from './roll/clusters.js';
import { siteSchema } from './succession/record.js';
import { censusSchema, orphanKey, orphanSchema } from './sweep-orphans.js';

const destinationSchema = z.object({ cluster: z.string(), replicas: z.number().optional() });
const entrySchema = referenceSchema.extend({
  reason: z.string().optional(),
  finalizer: z.string().optional(),
  /** In `receipt.held`: its name for `--waive`. */
  cause: z.string().optional(),
  /** In a cascade's plan: the address of the entry that it hangs on. */
  under: z.string().optional(),
  /** In a receipt: why its old copy could go. */
  proof: proofSchema.optional(),
  /** Where it runs once it has moved: a forecast in a plan, and what was seen in a receipt. */
  to: z.array(destinationSchema).optional(),
  /** In a plan, where the hub's choice cannot be foreseen: the clusters that it may pick besides those in `to`. */
  candidates: z.array(z.string()).optional(),
});
/** RFC 6902. */
const jsonPatchSchema = z.array(
  z.object({ op: z.enum(['test', 'add', 'remove']), path: z.string(), value: z.unknown().optional() }),
);
const editSchema = z.object({ object: referenceSchema, patch: jsonPatchSchema, reason: z.string() });
const leftSchema = referenceSchema.extend({
  reason: z.string(),
  /** It was chosen itself, and stays so for the rest of the run. The others are there for the sake of one that was. */
  chosen: z.boolean().optional(),
  /** What moves may need it too. */
  shared: z.boolean().optional(),
});
const keptSchema = entrySchema.extend({ code: keptCodeSchema.optional() });
export const costShape = {
  /** For what costs replicas: how many are ready over all clusters, and how many would be. */
  ready: z.number().optional(),
  readyAfter: z.number().optional(),
  /** For what costs data: the size of its claims, as far as its own spec says. */
  bytes: z.number().optional(),
};
/** A stored list may have a code that has since been retired, so only the type is narrow. */
const reasonSchema = z.string() as z.ZodType<string> as z.ZodType<Reason>;
const riskSchema = z.object({
  object: referenceSchema,
  reason: reasonSchema,
  message: z.string(),
  ...costShape,
  /** What mends the object. */
  patch: jsonPatchSchema.optional(),
});
export const blockerSchema = riskSchema.extend({
  remedy: z.string(),
  command: commandSchema.optional(),
  since: z.string(),
});
const damageSchema = entrySchema.extend({
  reason: reasonSchema,
  message: z.string(),
  ...costShape,
  round: z.number(),
  /** In a roll or replace: the teardown that it is about, so that an approval for one covers no other. */
  teardown: z.string().optional(),
});
const seriesSchema = z.object({ source: z.string(), metric: z.string(), count: z.number() });
const placedSchema = referenceSchema.extend({
  /** The id of the hub's object that placed it. */
  placedBy: z.string().optional(),
  /** Why it stays, if it does. */
  keep: z.string().optional(),
  code: keptCodeSchema.optional(),
  /** The hub's own record in the member. It owns other objects, so it goes last. */
  bookkeeping: z.boolean().optional(),
});
const itemSchema = z.object({
  id: z.string(),
  target: referenceSchema.extend({ uid: z.string() }),
  runId: z.string().optional(),
  /** For a sweep's teardown. */
  ended: z.enum(['completed', 'cancelled', 'failed', 'calledOff']).optional(),
  why: z.string().optional(),
});
export const LARGEST_BATCH = 500;
export const rosterSchema = z.object({
  items: z.array(itemSchema).max(LARGEST_BATCH),
  passedOver: z.array(entrySchema),
  /** A roll has these in place of items, which it starts in their turn. */
  roll: z.array(rollClusterSchema).max(LARGEST_BATCH).optional(),
});
const outcomeSchema = z.object({
  /** Who looks for the outcome. */
  stage: z.string(),
  object: referenceSchema,
  /** What the receipt gains once the outcome is seen: `entry`, or else `object`. */
  list: z.enum(['receipt.moved', 'receipt.deleted']),
  entry: entrySchema.optional(),
});

/** A line of a plan or receipt. */
export type Entry = z.infer<typeof entrySchema>;
/** A line for what stays. Its `code` is stored, and not shown. */
export type Kept = z.infer<typeof keptSchema>;
export type Destination = z.infer<typeof destinationSchema>;
export type JsonPatch = z.infer<typeof jsonPatchSchema>;
/** What unmoor will change in an object of the user's. */
export type PlannedEdit = z.infer<typeof editSchema>;
/** An object that a drain leaves in the member, still managed by the hub. */
export type Left = z.infer<typeof leftSchema>;
export type Risk = z.infer<typeof riskSchema>;
export type Blocker = z.infer<typeof blockerSchema>;
/** Something that needs approval, and the round in which it was found. */
export type Damage = z.infer<typeof damageSchema>;
export type StaleSeries = z.infer<typeof seriesSchema>;
/** An object that the hub put into the member. */
export type Placed = z.infer<typeof placedSchema>;
/** What a write is meant to bring about, recorded before the write. */
export type Outcome = z.infer<typeof outcomeSchema>;

/** One of a batch's teardowns. */
export type Item = z.infer<typeof itemSchema>;
/** A batch's teardowns, and the clusters that matched but are left alone. */
export type Roster = z.infer<typeof rosterSchema>;

interface ListDefinition<T> {
  schema: z.ZodType<T>;
  keyOf: (item: T) => string;
}
const list = <T>(schema: z.ZodType<T>, keyOf: (item: T) => string): ListDefinition<T> => ({ schema, keyOf });
const causeKey = ({ object, reason }: Risk): string => `${addressOf(object)}#${reason}`;
const entryKey = (entry: Entry): string => addressOf(entry) + (entry.finalizer ? `#${entry.finalizer}` : '');
const entries = list(entrySchema, entryKey);
const kept = list(keptSchema, entryKey);
/** An approval of these is for the loss of the whole copy, whatever the others run meanwhile. */
const WHOLE_COPY = ['NoPlacement', 'NoPolicy', 'SchedulingSuspended'];
const damages = list(damageSchema, (damage) => {
  const cost = damage.readyAfter === undefined || WHOLE_COPY.includes(damage.reason) ? '' : `#${damage.readyAfter}`;
  return `${entryKey(damage)}#${damage.uid ?? ''}#${damage.reason}${cost}${damage.teardown ? `#${damage.teardown}` : ''}`;
});

const definitions = {
  'plan.move': entries,
  'plan.delete': entries,
  'plan.keep': kept,
  'plan.risks': list(riskSchema, causeKey),
  'plan.edits': list(editSchema, ({ object, reason }) => `${addressOf(object)}#${reason}`),
  'plan.hooks': list(plannedHookSchema, ({ cluster, at, name }) => `${cluster} ${at} ${name}`),
  'receipt.hooks': list(hookCallSchema, ({ key }) => key),
  'receipt.moved': entries,
  'receipt.deleted': entries,
  'receipt.kept': kept,
  'receipt.abandoned': entries,
  'receipt.recreated': entries,
  'receipt.held': list(entrySchema, (entry) => `${entryKey(entry)}#${entry.cluster ? '' : entry.reason}`),
  'receipt.staleSeries': list(seriesSchema, ({ source, metric }) => `${source} ${metric}`),
  'receipt.warnings': list(riskSchema, (warning) => `${causeKey(warning)}#${warning.message}`),
  /** `code` tells apart what shares an object and a reason. It is not shown. */
  blockers: list(blockerSchema.extend({ code: z.string().optional() }), causeKey),
  'damage.plan': damages,
  'damage.outage': damages,
  'damage.abandon': damages,
  'damage.final': damages,
  'damage.maintenance': damages,
  roll: list(rollClusterSchema, ({ order }) => `${order}`.padStart(4, '0')),
  items: list(itemSchema, ({ id }) => id),
  passedOver: entries,
  roots: list(identifiedSchema, keyOf),
  rules: list(ruleSchema, (rule) => digestOf([JSON.stringify(rule)])),
  tree: list(branchSchema, keyOf),
  touched: list(touchedSchema, keyOf),
  /** The identity under which a cascade has seen each member. */
  members: list(z.object({ name: z.string(), id: z.string() }), ({ name }) => name),
  inventory: list(placedSchema, addressOf),
  /** What of the inventory stays, as someone else needs it. If it is `theirs`, so are the marks on it. */
  shared: list(keptSchema.extend({ theirs: z.boolean().optional(), unsure: z.boolean().optional() }), addressOf),
  left: list(leftSchema, addressOf),
  /** The workloads behind an address that is being taken down. They go once it has, and are not put back without it. */
  backends: list(
    z.object({ workload: referenceSchema, entrance: referenceSchema }),
    ({ workload, entrance }) => `${addressOf(workload)}#${addressOf(entrance)}`,
  ),
  /** The hub's claims, volumes and StatefulSets in the member, also once they have gone. */
  volumeSources: entries,
  sites: list(siteSchema, ({ object, path }) => `${object.uid} ${path}`),
  formerPlaces: list(formerPlaceSchema, ({ binding }) => addressOf(binding)),
  outcomes: list(outcomeSchema, ({ object }) => `${addressOf(object)}#${object.uid ?? ''}`),
  'receipt.repaired': list(entrySchema, (entry) => `${entryKey(entry)}#${entry.reason}`),
  orphans: list(orphanSchema, orphanKey),
  // Pages keep this order, so a sweep that has its census has its whole plan.
  census: list(censusSchema, () => ''),
};

export type ListName = keyof typeof definitions;
export type ItemOf<L extends ListName> = z.infer<(typeof definitions)[L]['schema']>;

/** Every list of a teardown that grows with the fleet. */
export const LISTS: { [L in ListName]: ListDefinition<ItemOf<L>> } = definitions;
export const LIST_NAMES = Object.keys(LISTS) as ListName[];
