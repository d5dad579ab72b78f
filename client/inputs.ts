import type { z } from 'zod';
import { Refusal } from '../model/refusal.js';
import { type Amendment, amendmentSchema, type GateName, type unjoinOptionsSchema } from '../model/request.js';
import { type HubLocation, localUser, type MemberLocation } from './hub-access.js';

/** What a request brings, whether it starts a teardown or joins one. */
export interface JoinInput extends HubLocation, MemberLocation {
  /** Gates answered in advance. */
  approve?: GateName[];
  reason?: string;
  /** Default: the local user and host. */
  by?: string;
}

/** Name one `cluster`, several `clusters`, or a label `selector`. The last two give a batch. */
export interface UnjoinInput extends JoinInput, z.input<typeof unjoinOptionsSchema> {
  cluster?: string;
  clusters?: string[];
  selector?: string;
  /** Only this very object. */
  uid?: string;
  /** In a batch, leave out the names that the hub does not have. */
  ignoreNotFound?: boolean;
}

export interface VerifyInput extends JoinInput {
  /** Remove what is found. */
  delete?: boolean;
  stuckAfterMs?: number;
}

export function parseInput<T>(schema: z.ZodType<T>, input: unknown): T {
  const { data, error } = schema.safeParse(input);
  const [issue] = error?.issues ?? [];
  if (issue) throw new Refusal('BadUsage', `Bad ${String(issue.path[0] ?? 'input')}: ${issue.message}.`);
  return data as T;
}

export function amendmentOf({
  by = localUser(),
  reason,
  approve,
  memberKubeconfig,
  memberContext,
}: JoinInput): Amendment {
  return parseInput(amendmentSchema, {
    by,
    reason,
    approve,
    memberKubeconfig: (memberKubeconfig ?? memberContext) !== undefined,
  });
}
