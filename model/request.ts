import { z } from 'zod';
import { referenceSchema } from './reference.js';

export const GATES = ['plan', 'outage', 'abandon', 'final'] as const;
export const gateNameSchema = z.enum(GATES);
export type GateName = z.infer<typeof gateNameSchema>;

export const UNJOIN_STEPS = [
  'plan',
  'cordon',
  'evict-bindings',
  'await-work-finalization',
  'verify-member-cleanup',
  'delete-cluster',
  'clear-metrics',
] as const;

export const personSchema = z.string().trim().min(1).max(256);
export const reasonSchema = z.string().max(2000);

const SECRET_PARAMETER = /token|secret|passw|key|sig|auth/i;
function carriesCredentials({ username, password, searchParams }: URL): boolean {
  return username !== '' || password !== '' || [...searchParams.keys()].some((name) => SECRET_PARAMETER.test(name));
}
const metricsUrlSchema = z
  .url({ protocol: /^https?$/, error: 'expected an http or https URL', abort: true })
  .refine((url) => !carriesCredentials(new URL(url)), {
    error: 'it may not carry credentials, as it is stored in the workflow history',
  });

/** What a teardown is to do. Fixed when it starts. */
export const unjoinOptionsSchema = z.object({
  wave: z
    .string()
    .regex(/^([1-9]\d*|(100|[1-9]\d?)%)$/, 'expected a whole number from 1, or 1% to 100%')
    .default('100'),
  keepWorkloads: z.boolean().default(false),
  requireApproval: z.array(z.literal('final')).default([]),
  metricsUrls: z.array(metricsUrlSchema).max(50).default([]),
  takeOver: z.boolean().default(false),
});
export type UnjoinOptions = z.infer<typeof unjoinOptionsSchema>;

/** What a request brings, whether it starts a teardown or joins an open one. */
export const amendmentSchema = z.object({
  by: personSchema,
  reason: reasonSchema.optional(),
  approve: z.array(gateNameSchema).default([]),
  /** Whether the state folder holds a kubeconfig path for the member. */
  memberKubeconfig: z.boolean().default(false),
});
export type Amendment = z.infer<typeof amendmentSchema>;

export const unjoinRequestSchema = amendmentSchema.extend({
  hub: z.object({ id: z.string().min(1), name: z.string() }),
  target: referenceSchema.extend({ uid: z.string().min(1) }),
  options: unjoinOptionsSchema.prefault({}),
});
export type UnjoinRequest = z.infer<typeof unjoinRequestSchema>;

/** The payload of the signals `approve` and `reject`. */
export const answerSchema = z.object({
  gate: gateNameSchema,
  digest: z.string().max(128),
  by: personSchema,
  reason: reasonSchema.nullish(),
});
export type Answer = z.infer<typeof answerSchema>;

export function taskQueueOf(hubId: string): string {
  return `unmoor-${hubId}`;
}
