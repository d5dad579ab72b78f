import { z } from 'zod';
import { hookAnswerSchema } from './hooks.js';
import { kindOf, kindSchema } from './kinds.js';
import { restartSchema } from './metrics-options.js';
import { partsSchema } from './parts.js';
import { policySchema } from './policy.js';
import { changeableSchema, gateNameSchema, leftSchema, overrideSchema, requestSchema, skipSchema } from './request.js';
import { waiverSchema } from './safety.js';
import { successionSchema } from './succession/record.js';

/** The memo field that holds the summary. */
export const SUMMARY_MEMO = 'unmoor';

const progressSchema = z.object({
  done: z.number(),
  total: z.number(),
  /** How many of the others have a ready replacement, and wait for something else. */
  ready: z.number().optional(),
});
export type Progress = z.infer<typeof progressSchema>;

const stepSchema = z.object({
  name: z.string(),
  state: z.enum(['pending', 'running', 'done', 'skipped', 'undone']),
  progress: progressSchema.optional(),
});
export type Step = z.infer<typeof stepSchema>;

const signatureSchema = z.object({
  gate: gateNameSchema,
  by: z.string(),
  authenticatedBy: z.string().optional(),
  reason: z.string().nullable(),
  /** It was given under one of the config's standing approvals. */
  standing: z.literal(true).optional(),
  /** It answers only these parts of the gate. */
  only: partsSchema.optional(),
});
export type Signer = z.infer<typeof signatureSchema>;
const approvalSchema = signatureSchema.extend({
  at: z.string(),
  digest: z.string(),
  inAdvance: z.boolean(),
  /** It covers the gate's damage found after this round, up to and including `through`. */
  after: z.number(),
  through: z.number(),
});
export type Approval = z.infer<typeof approvalSchema>;

const valueSchema = z.union([z.string(), z.number()]);
const changeSchema = z.object({
  option: changeableSchema.keyof(),
  from: valueSchema,
  to: valueSchema,
  by: z.string(),
  authenticatedBy: z.string().optional(),
  at: z.string(),
});
export type OptionChange = z.infer<typeof changeSchema>;

/** What activities have established, and later ones rely on. */
const factsSchema = z.object({
  /** Whether the member could be looked into when the plan was made. */
  memberVisible: z.boolean().optional(),
  /** The UIDs of the member's kube-system namespace, and of the hub's namespace for it. */
  memberId: z.string().optional(),
  hubNamespaceUid: z.string().optional(),
  /** The cluster has been seen with this teardown's claim. */
  claimed: z.boolean().optional(),
  /** The plan found the marks of this teardown's terminated or reset run, so there is something to undo from the start. */
  inheritsMarks: z.boolean().optional(),
  /** In a batch: `proceed` has let its turn begin. */
  proceeded: z.boolean().optional(),
  /** Since when the member has been out of reach. */
  downSince: z.string().optional(),
  /** For a batch: how many of its amendments its teardowns have been told of. */
  amendmentsPassedOn: z.number().optional(),
  verification: z.enum(['verified', 'attested', 'unverified']).optional(),
  /** The member was seen clean for the last time, so the hub's access to it may go. */
  memberClean: z.boolean().optional(),
  /** For a cascade: its last pass found nothing left. */
  treeEmpty: z.boolean().optional(),
  /** The write that ends the hub's access has been decided, so a 401 now means revoked. */
  revoking: z.boolean().optional(),
  safeToDestroy: z.boolean().optional(),
  /** The gates that take no answer in advance, as a cluster is protected. */
  inPerson: z.array(gateNameSchema).optional(),
  restart: restartSchema.optional(),
  succession: successionSchema.optional(),
});
export type Facts = z.infer<typeof factsSchema>;

export const failureSchema = z.object({ code: z.string(), message: z.string() });
export type Failure = z.infer<typeof failureSchema>;

/** All of a teardown's state that does not grow with the fleet. */
export const summarySchema = z.object({
  format: z.literal(1),
  id: z.string(),
  kind: kindSchema,
  request: requestSchema,
  startedAt: z.string(),
  ended: z.object({ as: z.enum(['completed', 'cancelled', 'failed']), at: z.string() }).optional(),
  failure: failureSchema.optional(),
  /** Why it was rolled back though nobody cancelled it. */
  calledOff: failureSchema.optional(),
  /** False while its batch holds it after the cordon. */
  hasTurn: z.boolean(),
  amendments: z.number(),
  steps: z.array(stepSchema),
  /** Nothing is moving: what is left waits on a blocker or a gate. */
  idle: z.boolean(),
  planDigest: z.string(),
  gate: z
    .object({
      name: gateNameSchema,
      digest: z.string(),
      through: z.number(),
      /** Digests shown since the damage last grew. Each of them covers all that is left. */
      accepts: z.array(z.string()),
      openedAt: z.string().optional(),
    })
    .nullable(),
  approvedInAdvance: z.array(signatureSchema),
  approvals: z.array(approvalSchema),
  waivers: z.array(waiverSchema).optional(),
  /** The workloads that people have asked to leave in the member. */
  left: leftSchema,
  /** What hooks have answered, until the lists have it. */
  hookAnswers: z.array(hookAnswerSchema).optional(),
  /** Who let it go on whatever the config's `proceed` says. */
  override: overrideSchema.extend({ at: z.string() }).optional(),
  /** The clusters that people have asked a roll to pass over. */
  skipped: z.array(skipSchema.extend({ at: z.string() })).optional(),
  /** The latest changes of its options. The teardown's events have them all. */
  changes: z.array(changeSchema).optional(),
  ignoredSignals: z.array(z.object({ signal: z.string(), at: z.string(), why: z.string() })),
  /** How many ignored signals had a valid code. The history shows those to anyone, so each changes the codes. */
  spentCodes: z.number().optional(),
  cancel: z
    .object({
      at: z.string(),
      tooLate: z.boolean(),
      expired: z.boolean().optional(),
      rejection: signatureSchema.optional(),
    })
    .optional(),
  /** Who rejected a gate on a cancelled replace's way back. What has moved then stays where it is. */
  wayBackRejectedBy: z.string().optional(),
  pause: z
    .object({
      at: z.string(),
      by: z.string(),
      authenticatedBy: z.string().optional(),
      reason: z.string().nullable(),
      /** Writes that were decided before it are still being made. */
      pending: z.boolean().optional(),
    })
    .optional(),
  unpaused: z.object({ at: z.string(), by: z.string(), reason: z.string().nullable() }).optional(),
  /** What a batch or sweep has yet to tell its teardowns. */
  toPassOn: z.object({ signal: z.enum(['pause', 'unpause']), payload: z.looseObject({}) }).optional(),
  pastPointOfNoReturn: z.boolean(),
  /** The config's `protect` covers something of it, so it has a final gate that nobody answers in advance. */
  protected: z.boolean().optional(),
  /** As the last reconcile's worker had it. */
  policy: policySchema.optional(),
  /** What the webhook has been told of the present state. */
  announced: z
    .object({
      gate: z.object({ openedAt: z.string().optional(), digest: z.string(), at: z.string() }).optional(),
      blockedSince: z.string().optional(),
      blocked: z.boolean().optional(),
      /** How many of a roll's clusters it has heard the end of. */
      ended: z.number().optional(),
    })
    .optional(),
  facts: factsSchema,
  counts: z.record(z.string(), z.number()),
  /** How many pages of changes the lists have had, and the name of the last. */
  round: z.number(),
  revision: z.string(),
  /** The earlier run whose history holds the lists, until this run has copied them. */
  listsIn: z.string().optional(),
});
export type Summary = z.infer<typeof summarySchema>;

/** It is to be rolled back, not finished. */
export function isStopping({ failure, calledOff, cancel }: Summary): boolean {
  return (failure ?? calledOff) !== undefined || (cancel !== undefined && !cancel.tooLate);
}

/** A batch or sweep asks for its teardowns, so the gate that is announced, and that expires, is its own. */
export function speaksForItself({ request }: Summary): boolean {
  return !request.batch && !request.swept;
}

/** The marks of a lost teardown have been found, and this one only undoes them. */
export function onlyUndoes({ request: { undoes, swept } }: Summary): boolean {
  return undoes === true || swept?.orphan.action === 'roll-back';
}

/** The summary in a workflow's memo, if it holds one. */
export function summaryIn(memo: Record<string, unknown> | undefined): Summary | undefined {
  return summarySchema.safeParse(memo?.[SUMMARY_MEMO]).data;
}

/** The id of the batch, roll or sweep that started it. */
export function supervisorOf({ request }: Pick<Summary, 'request'>): string | undefined {
  return request.batch?.id ?? request.swept?.by;
}

export function requiresFinal({ request }: Summary): boolean {
  return request.options.requireApproval.includes('final');
}

/** Whether it is an open drain or unjoin that would not ask at the end, and is to if its batch or roll requires that. */
export function lacksGateOf(supervisor: Summary, summary: Summary): boolean {
  const { removesMember, drainsMember } = kindOf(summary);
  return (
    kindOf(supervisor).scope === 'roster' &&
    (removesMember || drainsMember) &&
    !summary.ended &&
    !requiresFinal(summary)
  );
}

export function asksAtTheEnd(summary: Summary): boolean {
  return summary.protected === true || requiresFinal(summary);
}
