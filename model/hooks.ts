import { z } from 'zod';
import { durationOf } from './duration.js';
import { describe, referenceSchema } from './reference.js';

export const hookPointSchema = z.enum(['before-release', 'stopped', 'drained', 'restored', 'after-unjoin']);
export type HookPoint = z.infer<typeof hookPointSchema>;

/** What a hook's `for` may name. The teardowns of a roll or a replace count as that. */
export const hookRunSchema = z.enum(['unjoin', 'drain', 'uncordon', 'roll', 'replace']);
export type HookRun = z.infer<typeof hookRunSchema>;
export const POINTS_OF: Record<HookRun, HookPoint[]> = {
  unjoin: ['before-release', 'stopped', 'after-unjoin'],
  drain: ['before-release', 'stopped', 'drained'],
  uncordon: ['restored'],
  roll: ['before-release', 'stopped', 'drained', 'restored'],
  replace: ['before-release', 'stopped', 'restored', 'after-unjoin'],
};

/** The risks that need an answer only once the replacements run. Any other is asked about before a hook could run. */
export const coverableSchema = z.enum(['ServesTraffic', 'ServiceProvider']);
export const HOOK_FAILED = 'HookFailed';

/** What the history has of a hook. Its command and URL stay with the worker. */
export const plannedHookSchema = z.object({
  name: z.string(),
  at: hookPointSchema,
  cluster: z.string(),
  covers: z.array(z.string()).optional(),
  timeoutMs: z.number(),
  /** Its place in the config. */
  order: z.number(),
});
export type PlannedHook = z.infer<typeof plannedHookSchema>;

export const shownCallSchema = plannedHookSchema.pick({ name: true, at: true, cluster: true }).extend({
  result: z.enum(['running', 'done', 'failed', 'passed', 'skipped', 'interrupted']),
  key: z.string(),
  undo: z.literal(true).optional(),
  /** For `stopped`: the workload. */
  object: referenceSchema.optional(),
  since: z.string(),
  /** The end of what it last said, or why it was skipped. */
  output: z.string().optional(),
});
export type ShownCall = z.infer<typeof shownCallSchema>;

/** The workflow calls each of its own that is `running`, so a call is in the history before it is made. */
export const hookCallSchema = shownCallSchema.extend({
  ...plannedHookSchema.pick({ covers: true, timeoutMs: true }).shape,
  teardown: z.string(),
  objects: z.array(referenceSchema),
  /** For each of `objects`, the addresses of the hub's objects without which it does not serve. */
  needs: z.array(z.array(z.string())).optional(),
  /** The workload has run again since, so its next stop gets calls of its own. */
  outdated: z.literal(true).optional(),
  /** Its place among the teardown's calls. */
  order: z.number(),
  attempt: z.number(),
  /** It was told of the damage up to this round, and can answer no other. */
  round: z.number(),
  /** How often the command had been repeated when it failed. */
  amendments: z.number().optional(),
});
export type HookCall = z.infer<typeof hookCallSchema>;

export const hookAnswerSchema = z.object({
  key: z.string(),
  attempt: z.number(),
  outcome: z.enum(['done', 'not-yet', 'failed']),
  output: z.string(),
});
export type HookAnswer = z.infer<typeof hookAnswerSchema>;

/** After this long of "not yet", an attempt reports back, so that the workflow can continue as new. */
export const POLL_FOR_MS = 600_000;

export function answerTo({ key, attempt }: HookCall, answers: HookAnswer[] = []): HookAnswer | undefined {
  return answers.find((answer) => answer.key === key && answer.attempt === attempt);
}

export function inTheirOrder(hooks: PlannedHook[]): PlannedHook[] {
  const point = ({ at }: PlannedHook): number => hookPointSchema.options.indexOf(at);
  return hooks.toSorted(
    (a, b) => Number(a.cluster > b.cluster) - Number(a.cluster < b.cluster) || point(a) - point(b) || a.order - b.order,
  );
}

export function shownCalls(calls: HookCall[], hasEnded: boolean): ShownCall[] {
  const inOrder = (a: HookCall, b: HookCall): number => Date.parse(a.since) - Date.parse(b.since) || a.order - b.order;
  return calls
    .toSorted(inOrder)
    .map((call) =>
      shownCallSchema.parse(hasEnded && call.result === 'running' ? { ...call, result: 'interrupted' } : call),
    );
}

const WHEN: Record<HookPoint, string> = {
  'before-release': 'once the replacements are ready, before an old copy goes',
  stopped: 'for each workload that is stopped first',
  drained: 'once it is drained',
  restored: 'once its workloads are back',
  'after-unjoin': 'once it has left, if it is safe to destroy',
};

export function describeHook({ at, covers, timeoutMs }: PlannedHook): string {
  return `it runs ${WHEN[at]}, for at most ${durationOf(timeoutMs)}${covers ? `, and answers ${covers.join(', ')}` : ''}`;
}

export function describeCall({ name, at, cluster, object, undo, result, output }: ShownCall): string {
  return `${undo ? 'undo of ' : ''}${name}, ${at} of ${object ? describe(object) : cluster}: ${result}${output ? ` (${output})` : ''}`;
}
