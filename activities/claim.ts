import { z } from 'zod';
import { Refusal } from '../model/refusal.js';
import type { MemberCluster } from './hubs/hub.js';
import type { Look } from './survey/look.js';

export const CLAIM = 'unmoor.io/claim';
export const CORDON = { key: 'unmoor.io/leaving', effect: 'NoSchedule' };
/** Keeps the hub's credentials for the member until they have been revoked there. */
export const CREDENTIALS_FINALIZER = 'unmoor.io/member-credentials';

const claimSchema = z.object({
  teardown: z.string(),
  server: z.string().optional(),
  by: z.string(),
  since: z.string(),
});
type Claim = z.infer<typeof claimSchema>;

export function ownClaim({ summary, session }: Look): Claim {
  return {
    teardown: summary.id,
    server: session.surroundings.serverId,
    by: summary.request.by,
    since: summary.startedAt,
  };
}

export function readClaim(text: string): Claim | undefined {
  try {
    return claimSchema.parse(JSON.parse(text));
  } catch {
    return undefined;
  }
}

/** Says who else holds the cluster, if anyone does. */
export function rivalClaim(look: Look, { metadata }: MemberCluster): Refusal | undefined {
  const text = metadata.annotations[CLAIM];
  if (text === undefined) return undefined;
  // An unreadable claim is still somebody's.
  const claim = readClaim(text);
  const own = ownClaim(look);
  if (claim?.teardown === own.teardown && claim.server === own.server) return undefined;
  const owner = claim ? `${claim.teardown}, which ${claim.by} started at ${claim.since}` : `the annotation ${CLAIM}`;
  const remedy =
    'It belongs to another state folder or Temporal server: go on there, or pass --take-over if that is lost.';
  return new Refusal('Claimed', `${metadata.name} is claimed by ${owner}. ${remedy}`);
}
