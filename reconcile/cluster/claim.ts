import { z } from 'zod';
import { Refusal } from '../../model/refusal.js';
import { unjoinOptionsSchema } from '../../model/request.js';
import type { MemberPass } from '../adapter/contract.js';
import type { MemberCluster } from '../adapter/facts.js';

export const CLAIM = 'unmoor.io/claim';
/** The key of the cordon's taint. Its effect is the hub's to say. */
export const CORDON_KEY = 'unmoor.io/leaving';
/** Keeps the hub's credentials for the member until they have been revoked there. */
export const CREDENTIALS_FINALIZER = 'unmoor.io/member-credentials';
/** Keeps a hub from making a Work again while its workloads are stopped. */
export const STOP_FINALIZER = 'unmoor.io/stop-first';

/** The options that decide a workload's fate. Whoever takes over must not lose them. */
const termsSchema = unjoinOptionsSchema
  .pick({
    wave: true,
    onlyDead: true,
    keepWorkloads: true,
    keep: true,
    leave: true,
    movableOnly: true,
    stopFirst: true,
    requireApproval: true,
    restore: true,
  })
  .partial();

const claimSchema = z.object({
  teardown: z.string(),
  server: z.string().optional(),
  by: z.string(),
  since: z.string(),
  kind: z.enum(['unjoin', 'drain', 'uncordon']).catch('unjoin'),
  terms: termsSchema.optional().catch(undefined),
});
export type Claim = z.infer<typeof claimSchema>;

export function ownClaim({ summary, session, options }: MemberPass): Claim {
  return claimSchema.parse({
    teardown: summary.id,
    server: session.deps.serverId,
    by: summary.request.by,
    since: summary.startedAt,
    kind: summary.kind,
    terms: options,
  });
}

export function readClaim(text: string | undefined): Claim | undefined {
  try {
    return claimSchema.parse(JSON.parse(text ?? ''));
  } catch {
    return undefined;
  }
}

export function hasOwnClaim(pass: MemberPass, cluster: MemberCluster): boolean {
  return CLAIM in cluster.metadata.annotations && !rivalClaim(pass, cluster);
}

/** An unjoin of it has passed its point of no return, or someone else has deleted it. */
export function isBeingRemoved({ metadata }: MemberCluster): boolean {
  return metadata.deletionTimestamp !== undefined || metadata.finalizers.includes(CREDENTIALS_FINALIZER);
}

export function isCordoned({ taints }: MemberCluster): boolean {
  return taints.some(({ key }) => key === CORDON_KEY);
}

/** The part of a patch that puts the cordon on, or lifts it. */
export function cordonPatch({ hub }: MemberPass, { taints }: MemberCluster, cordoned: boolean): { spec: object } {
  return { spec: { taints: [...taints.filter(({ key }) => key !== CORDON_KEY), ...(cordoned ? [hub.cordon] : [])] } };
}

/** Says who else holds the cluster, if anyone does. */
export function rivalClaim({ summary, session }: MemberPass, { metadata }: MemberCluster): Refusal | undefined {
  const text = metadata.annotations[CLAIM];
  if (text === undefined) return undefined;
  // An unreadable claim is still somebody's.
  const claim = readClaim(text);
  const isHere = claim !== undefined && claim.server === session.deps.serverId;
  if (isHere && claim.teardown === summary.id) return undefined;
  const owner = claim ? `${claim.teardown}, which ${claim.by} started at ${claim.since}` : `the annotation ${CLAIM}`;
  const remedy = isHere
    ? 'Let that end, or cancel it.'
    : 'It belongs to another state folder or Temporal server: go on there, or pass --take-over if that is lost.';
  return new Refusal('Claimed', `${metadata.name} is claimed by ${owner}. ${remedy}`);
}

/** Whether a rival's claim may be replaced. This server knows which of its own have ended; of another's, only the user can say. */
export async function mayAdopt({ session, options }: MemberPass, { metadata }: MemberCluster): Promise<boolean> {
  const { serverId, teardowns } = session.deps;
  const claim = readClaim(metadata.annotations[CLAIM]);
  if (!claim || claim.server !== serverId) return options.takeOver;
  return teardowns !== undefined && !(await teardowns.isOpen(claim.teardown));
}

/** True once the claim is this teardown's. Having had it and lost it, a teardown does not take it back. */
export async function takeClaim(pass: MemberPass, cluster: MemberCluster): Promise<boolean | Refusal> {
  if (hasOwnClaim(pass, cluster)) return (pass.facts.claimed = true);
  const rival = rivalClaim(pass, cluster);
  if (rival && (pass.facts.claimed || !(await mayAdopt(pass, cluster)))) return pass.isFresh() && rival;
  pass.patch(cluster, { metadata: { annotations: { [CLAIM]: JSON.stringify(ownClaim(pass)) } } });
  return false;
}
