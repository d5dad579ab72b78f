import { z } from 'zod';
import { kindSchema } from '../../../model/kinds.js';
import { text, toggle } from '../../verbs/fields.js';
import { VERBS } from '../../verbs/index.js';

const dryRun = toggle.describe('Gives the plan, and writes nothing.');

/** Each verb's body, and what tells the route which of the library's methods to call. */
export const startSchema = z.discriminatedUnion(
  'kind',
  [
    VERBS.unjoin.body
      .extend({ kind: z.literal('unjoin'), dryRun })
      .describe('Name one `cluster`, several `clusters`, or a label `selector`. The last two give a batch.'),
    VERBS.drain.body.extend({ kind: z.literal('drain'), dryRun }).describe('Its clusters are named as for an unjoin.'),
    VERBS.roll.body.extend({ kind: z.literal('roll'), dryRun }).describe('Its clusters are named as for an unjoin.'),
    VERBS.replace.body.extend({ kind: z.literal('replace'), dryRun }),
    VERBS.uncordon.body.extend({ kind: z.literal('uncordon'), dryRun }),
    VERBS.delete.body
      .extend({ kind: z.literal('delete'), dryRun })
      .describe('Name one `object`, or several `objects`, which give a batch.'),
    VERBS.verify.body.extend({
      kind: z.literal('verify'),
      id: text.describe("A completed unjoin. The server's config must have a kubeconfig for its member."),
    }),
    VERBS.sweep.body.extend({
      kind: z.literal('sweep'),
      dryRun,
      delete: toggle.describe('Without it, the answer lists the orphans, and nothing starts.'),
    }),
    VERBS.guard.body
      .extend({ kind: z.literal('guard') })
      .describe("Needs `approve` too, as a guard answers its cascades' plan gates in advance."),
  ],
  { error: 'expected an object whose kind is unjoin, drain, roll, replace, uncordon, delete, verify, sweep or guard' },
);
export type StartRequest = z.output<typeof startSchema>;

const [unjoin, drain, roll, replace, uncordon, deletion, , sweep] = startSchema.options;
/** Without what no command line can say. */
export const previewRequestSchema = z.discriminatedUnion(
  'kind',
  [
    unjoin.omit({ dryRun: true }),
    drain.omit({ dryRun: true }),
    roll.omit({ dryRun: true }),
    replace.omit({ dryRun: true }),
    uncordon.omit({ dryRun: true }),
    deletion.omit({ dryRun: true, rules: true, objects: true }),
    sweep.omit({ dryRun: true }),
  ],
  { error: 'expected an object whose kind is unjoin, drain, roll, replace, uncordon, delete or sweep' },
);
export type PreviewRequest = z.output<typeof previewRequestSchema>;

const { gate, digest } = VERBS.reject.body.shape;
const shownGate = { gate: gate.unwrap(), digest: digest.unwrap().describe("The gate's digest, as it was shown.") };
/** Over HTTP an answer always says what it answers. */
export const ANSWER_SCHEMAS = {
  approve: VERBS.approve.body.extend(shownGate),
  reject: VERBS.reject.body.extend(shownGate),
};
export const cancelSchema = VERBS.cancel.body
  .extend(z.object(shownGate).partial().shape)
  .describe('A gate or digest, if given, must be the open one.');
export const newScheduleSchema = VERBS.schedule.body.describe('Give `everyMs` or `cron`.');

export const STATES = ['running', 'waiting', 'completed', 'cancelled', 'failed'] as const;
const yesOrNo = z.enum(['true', 'false']).transform((given) => given === 'true');
const full = yesOrNo.optional().describe('Lists in full, instead of their first 1,000 items.');
const paging = (usual: number, most: number): { limit: z.ZodType<number>; cursor: z.ZodOptional<z.ZodString> } => ({
  limit: z.coerce.number().int().min(1).max(most).default(usual),
  cursor: text.optional().describe('The `next` of the page before.'),
});

export const idParams = z.object({ id: z.string() });
export const nameParams = z.object({ name: z.string() });
export const readQuery = z.strictObject({ full });
export const eventsQuery = z.strictObject({
  full,
  history: yesOrNo.optional().describe('`false` leaves out the `history` events.'),
});
export const longListQuery = z.strictObject(paging(1000, 10_000));
export const listQuery = z.strictObject({
  full,
  ...paging(50, 200),
  hub: text.optional(),
  kind: kindSchema.exclude(['guard']).optional(),
  state: z
    .enum([...STATES, 'open'])
    .optional()
    .describe('`open` is running or waiting.'),
  requestedBy: text.optional(),
  target: text.optional().describe("The target's name."),
});
export type ListQuery = z.output<typeof listQuery>;
const search = text.optional().describe('Words that must all be there, in any case.');
export const briefsQuery = listQuery.omit({ full: true }).extend({ search });
export const rowsQuery = z.strictObject({ ...paging(100, 1_000_000), search });
export const itemsQuery = z.strictObject(paging(25, 500));
export const CLUSTER_FILTERS = [
  'all',
  'ready',
  'down-or-dead',
  'cordoned',
  'drained',
  'protected',
  'in-a-run',
] as const;
export const clustersQuery = z.strictObject({
  name: text.optional().describe('Only this cluster.'),
  show: z.enum(CLUSTER_FILTERS).optional(),
  search,
  limit: paging(30, 100_000).limit,
});
