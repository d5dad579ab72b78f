import { z } from 'zod';
import { MOST_ROOTS } from '../../model/cascade/records.js';
import type { ruleSchema } from '../../model/cascade/rules.js';
import { type Changeable, gateNameSchema, overrideSchema } from '../../model/request.js';
import { scheduleNameSchema } from '../../model/sweep.js';
import * as field from './fields.js';
import { flagged, stored, text, toggle } from './fields.js';

/** What a verb takes. The library's input type, the route's body, the OpenAPI document and the CLI's flags come from it. */
export interface Verb<Body extends z.ZodRawShape = z.ZodRawShape, Local extends z.ZodRawShape = z.ZodRawShape> {
  /** What every caller may give. It is strict, which keeps the rest from reaching the library over HTTP. */
  body: z.ZodObject<Body, z.core.$strict>;
  /** Files, URLs and who asks: only for a caller in the same process. */
  local: Local;
}

function verb<Body extends z.ZodRawShape, Local extends z.ZodRawShape>(body: Body, local: Local): Verb<Body, Local> {
  return { body: z.strictObject(body), local };
}

const { hubName: hub, reason, waive, wave, notAfter, takeOver, stuckAfterMs, namespace, rules, person } = field;
const joining = { hub, reason, approve: field.approveWith('approve the plan, and no other gate') };
const onHub = { ...field.hubFiles, ...person };
const inMember = { ...onHub, ...field.memberFiles };

const moving = { ...joining, uid: field.uidOf('cluster'), wave, notAfter, stuckAfterMs, takeOver };
const evicting = {
  cluster: text.optional(),
  clusters: z.array(text).max(1000).optional(),
  selector: field.selectorOf('the clusters with these labels'),
  ...moving,
  ignoreNotFound: field.ignoreMissing('cluster'),
  requireApproval: field.requireApproval,
  waive,
  deadAfterMs: field.deadAfter('how long a member must be down before the abandon gate opens'),
  concurrency: flagged(stored.concurrency, [
    '--concurrency <n>',
    "how many of a batch's clusters move at once (default: 10)",
  ]),
  stopFirst: flagged(stored.stopFirst, [
    '--stop-first <selector>',
    'workloads that must never run twice: stopped, then started elsewhere',
  ]),
};

const draining = {
  ...evicting,
  leave: flagged(stored.leave, [
    '--leave <selector>',
    'leave the workloads with these labels in the member, still managed by the hub',
  ]),
  movableOnly: flagged(stored.movableOnly, ['--movable-only', 'leave whatever could not move without an outage']),
};
const { concurrency: _concurrency, waive: _waive, ...rolling } = draining;

const cascading = {
  rules,
  stuckAfterMs,
  deadAfterMs: field.deadAfter('how long a member may be out of reach before the abandon gate opens'),
};
const guardScope = {
  hub,
  type: text.describe('TYPE or TYPE/NAME.'),
  namespace,
  allNamespaces: flagged(toggle, ['-A, --all-namespaces', 'in every namespace']),
  selector: field.selectorOf('the objects with these labels'),
};

const sweeping = {
  ...joining,
  approve: field.approveWith('approve the plan, unless the brake is on, and no other gate'),
  selector: field.selectorOf('also unjoin the dead clusters with these labels'),
  minAgeMs: flagged(stored.minAgeMs, ['--min-age <duration>', 'ignore anything younger (default: 10m)']),
  maxDeletes: flagged(stored.maxDeletes, [
    '--max-deletes <n>',
    'above this many orphans, a person must approve (default: 50)',
  ]),
  deadAfterMs: field.deadAfter('how long a cluster must be down to be dead'),
  stuckAfterMs: field.stuckAfter('how long a deletion may hang before it is stuck'),
  concurrency: flagged(stored.concurrency, ['--concurrency <n>', 'how many teardowns move at once (default: 10)']),
  restartController: field.restartController,
};

const answering = {
  /** Default: whichever gate is open, with whatever it shows now. */
  gate: gateNameSchema.optional(),
  digest: flagged(z.string().max(128).optional(), ['--digest <digest>', 'only if the gate still shows this digest']),
  reason,
};

export const VERBS = {
  unjoin: verb(
    {
      ...evicting,
      onlyDead: flagged(stored.onlyDead, ['--only-dead', 'skip any member that is alive or comes back']),
      keepWorkloads: flagged(stored.keepWorkloads, [
        '--keep-workloads',
        "leave everything running in the member, free of the hub's marks",
      ]),
      keep: flagged(
        stored.keep.describe('The workloads with these labels stay running in the member. The rest moves.'),
        ['--keep <selector>', 'the same for the workloads with these labels; the rest moves'],
      ),
      restartController: field.restartController,
    },
    { ...inMember, ...field.metricsSources },
  ),
  drain: verb(draining, inMember),
  roll: verb(
    {
      ...rolling,
      maxUnavailable: flagged(stored.maxUnavailable, [
        '--max-unavailable <n>',
        'how many clusters may be out at once, for any cause (default: 1)',
      ]),
      orderBy: flagged(stored.orderBy, ['--order-by <label>', 'LABEL or LABEL=V1,V2: each value is a stage']),
      soakMs: flagged(stored.soakMs, ['--soak <duration>', 'how long each cluster must stay ready before the next']),
      approveAfter: flagged(
        z
          .union([stored.approveAfter.unwrap(), z.int().positive().transform(String)], {
            error: 'expected a whole number from 1, or stage',
          })
          .optional(),
        ['--approve-after <when>', 'ask before going on: after the first N clusters, or after each stage'],
      ),
    },
    inMember,
  ),
  replace: verb(
    {
      cluster: text.describe('The old cluster.'),
      successor: text.describe('The cluster that takes its place. It has joined the hub.'),
      ...moving,
      requireApproval: field.requireApproval,
      waive,
      deadAfterMs: evicting.deadAfterMs,
      stopFirst: evicting.stopFirst,
      soakMs: flagged(stored.soakMs, [
        '--soak <duration>',
        'how long the new cluster must stay ready before the old one goes',
      ]),
      keepOld: flagged(stored.keepOld, ['--keep-old', 'leave the old cluster joined and drained']),
      restartController: field.restartController,
    },
    { ...inMember, ...field.metricsSources },
  ),
  uncordon: verb(
    {
      cluster: text,
      ...moving,
      restore: flagged(stored.restore, ['--restore', 'move back what the drain moved, if the hub can']),
    },
    inMember,
  ),
  verify: verb(
    { ...joining, delete: flagged(toggle, ['--delete', 'remove what is found']), waive, stuckAfterMs },
    inMember,
  ),

  delete: verb(
    {
      object: field.objectName.optional(),
      objects: z.array(field.objectName).max(MOST_ROOTS).optional(),
      ...joining,
      namespace,
      uid: field.uidOf('object'),
      ignoreNotFound: field.ignoreMissing('object'),
      includeUsers: flagged(toggle, ['--include-users', 'delete also what uses them, first']),
      ...cascading,
      requireApproval: field.requireApproval,
      notAfter,
      takeOver: flagged(stored.takeOver, ['--take-over', "release other teardowns' holds along with this one's"]),
    },
    {
      /** Files and folders; `-` is stdin. */
      files: flagged(z.array(text).optional(), [
        '-f, --filename <path>',
        'the objects in a manifest, a folder, or - for stdin (repeatable)',
      ]),
      recursive: flagged(toggle, ['-R, --recursive', "with -f, a folder's subfolders too"]),
      ...inMember,
    },
  ),
  why: verb({ hub, object: field.objectName, namespace, rules }, { ...field.hubFiles, ...field.memberFiles }),
  guard: verb({ ...guardScope, ...cascading, reason: field.reasonFor('record') }, onHub),
  unguard: verb(guardScope, onHub),

  sweep: verb(sweeping, { ...onHub, ...field.metricsSources }),
  schedule: verb(
    {
      name: scheduleNameSchema,
      ...sweeping,
      reason: field.reasonFor('receipts'),
      delete: flagged(toggle.describe('Without it, its sweeps only report.'), ['--delete', 'tear the orphans down']),
      ...field.cadenceFields,
      now: flagged(toggle, ['--now', 'also sweep once at once']),
      paused: flagged(toggle, ['--paused', 'create it paused']),
    },
    { ...onHub, ...field.metricsSources },
  ),

  resume: verb({ ...joining, waive, takeOver }, inMember),
  approve: verb({ ...answering, only: field.only, namespace: field.namespaceOfNamed }, onHub),
  reject: verb(answering, person),
  leave: verb({ object: field.objectName, namespace: field.namespaceOfNamed, reason }, onHub),
  override: verb(
    { reason: flagged(overrideSchema.shape.reason, ['--reason <text>', 'why it cannot wait, for the receipt']) },
    person,
  ),
  skip: verb({ cluster: text, reason }, person),
  cancel: verb({ hub, reason, takeOver }, onHub),
  /** Also for pausing and resuming a schedule. */
  pause: verb({ reason: field.reasonFor('history') }, person),
  unpause: verb({ reason, wave, notAfter }, person),
};

/** The path of a rule file, or one rule as such a file has it. */
export type RuleSource = string | z.input<typeof ruleSchema>;

export type Fields<Shape extends z.ZodRawShape> = z.input<z.ZodObject<Shape>>;
/** A caller may name a rule file, which is read on its own machine. */
type WithRuleFiles<Input> = { [Key in keyof Input]: Key extends 'rules' ? RuleSource[] : Input[Key] };
export type InputOf<V extends Verb> = WithRuleFiles<z.input<V['body']> & Fields<V['local']>>;

/** Name one `cluster`, several `clusters`, or a label `selector`. The last two give a batch. */
export type UnjoinInput = InputOf<typeof VERBS.unjoin>;
export type DrainInput = InputOf<typeof VERBS.drain>;
export type RollInput = InputOf<typeof VERBS.roll>;
export type ReplaceInput = InputOf<typeof VERBS.replace>;
export type SkipInput = InputOf<typeof VERBS.skip>;
export type UncordonInput = InputOf<typeof VERBS.uncordon>;
export type VerifyInput = InputOf<typeof VERBS.verify>;
/** Name one `object`, several `objects`, or manifests in `files`. Several give a batch. */
export type DeleteInput = InputOf<typeof VERBS.delete>;
export type WhyInput = InputOf<typeof VERBS.why>;
export type GuardInput = InputOf<typeof VERBS.guard>;
export type GuardScope = InputOf<typeof VERBS.unguard>;
export type SweepInput = InputOf<typeof VERBS.sweep>;
/** Give `everyMs` or `cron`. */
export type ScheduleInput = InputOf<typeof VERBS.schedule>;
export type ResumeInput = InputOf<typeof VERBS.resume>;
export type AnswerInput = InputOf<typeof VERBS.reject>;
export type ApproveInput = InputOf<typeof VERBS.approve>;
export type LeaveInput = InputOf<typeof VERBS.leave>;
export type OverrideInput = InputOf<typeof VERBS.override>;
export type CancelInput = InputOf<typeof VERBS.cancel>;
export type PauseInput = InputOf<typeof VERBS.pause>;
export type UnpauseInput = InputOf<typeof VERBS.unpause>;
/** What a request brings, whether it starts a teardown or joins one. */
export type JoinInput = Omit<ResumeInput, 'takeOver'> & Pick<RollInput, keyof Changeable>;
