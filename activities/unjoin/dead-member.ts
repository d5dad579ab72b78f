import { isAccessError } from '../../kube/errors.js';
import { NAMESPACE } from '../../kube/objects.js';
import { kindOf } from '../../model/kinds.js';
import type { Entry } from '../../model/lists.js';
import { toReference } from '../../model/reference.js';
import { messageOf } from '../../model/refusal.js';
import type { MemberPass } from '../../reconcile/adapter/contract.js';
import type { Downtime } from '../../reconcile/adapter/facts.js';
import { findNamesake, findTarget, isIntact } from '../../reconcile/cluster/target.js';
import { CallOff } from '../../reconcile/endings.js';
import { unrevoked } from '../../reconcile/member/revoke.js';
import { finalizerEntries, mayAbandon } from '../../reconcile/stuck.js';

/** A gate that would open this soon is waited for, so that one approval can cover many clusters. */
const IMMINENT_MS = 30_000;
const ALWAYS = new Date(0).toISOString();

export interface Evidence {
  /** The hub's. */
  downtime?: Downtime;
  /** Our own probe's: whether the member can be looked into, and the error if it should be and is not. */
  visible: boolean;
  probeError?: string;
}

/** Probes the member, unless the hub is sure of it. With --only-dead, one that turns out to be alive is left alone. */
export async function gatherEvidence(pass: MemberPass): Promise<Evidence> {
  const downtime = await pass.hub.downtime(pass);
  const intact = isIntact(await findTarget(pass));
  const healthy = !downtime && intact;
  const evidence = healthy ? { visible: false } : { downtime, ...(await probe(pass)) };
  if (pass.options.onlyDead && (intact || !pass.summary.pastPointOfNoReturn) && (healthy || evidence.visible)) {
    throw new CallOff('MemberAlive', `${pass.target.name} is alive, so --only-dead leaves it alone.`);
  }
  return evidence;
}

async function probe(pass: MemberPass): Promise<Omit<Evidence, 'downtime'>> {
  try {
    return { visible: (await pass.member()) !== undefined };
  } catch (error) {
    // Another cluster at its address is as good as none.
    if (isAccessError(error)) return { visible: false, probeError: messageOf(error) };
    throw error;
  }
}

/**
 * Decides whether the hub has to be forced, or the member given up on unseen, and sets `pass.health`.
 * True if neither is needed, or all that it takes has been approved.
 */
export async function weighAbandonment(pass: MemberPass): Promise<boolean> {
  const { facts, options, health, target } = pass;
  const { downtime, visible, probeError } = await gatherEvidence(pass);
  const attested = facts.verification === 'attested' && !probeError;
  if (!downtime && (visible || attested || isIntact(await findTarget(pass)))) {
    delete facts.downSince;
    return true;
  }
  Object.assign(health, { down: downtime !== undefined, unseen: !visible });
  if (downtime?.unsure) return awaitHeartbeat(pass, downtime);

  // Time that the hub has seen it down counts. Where there is nothing to probe, there is nothing to wait for.
  const now = new Date(pass.now).toISOString();
  // While the hub still follows it, its word counts: the member may have been back while no worker ran.
  const hubsWord = isIntact(await findTarget(pass)) ? downtime?.since : undefined;
  const since = hubsWord ?? facts.downSince ?? downtime?.since ?? (downtime || probeError ? now : ALWAYS);
  const limitMs = downtime?.stuck ? Math.min(options.deadAfterMs, options.stuckAfterMs) : options.deadAfterMs;
  const left = Date.parse(since) + limitMs - pass.now;
  facts.downSince = since;
  const ours = visible ? 'its API server still answers' : probeError;
  const replaced = (await findNamesake(pass)) !== undefined;
  const unseen = replaced
    ? "a new cluster has its name, and what is in the member may be that one's"
    : 'there is no way into it';
  const why = [downtime?.why, ours].filter(Boolean).join('; ') || unseen;
  health.dead = left <= 0;

  // A drain forces nothing: the cluster stays, and its Works finish if it comes back.
  const removes = kindOf(pass.summary).removesMember;
  const finalizers =
    downtime && removes ? (await pass.hub.works(pass)).flatMap((work) => finalizerEntries(pass, work)) : [];
  const lost = [...finalizers, ...(visible ? [] : await unseenObjects(pass))];
  const itself = downtime
    ? [{ ...target, reason: `it is ${removes ? 'removed' : 'drained'} without its help: ${why}` }]
    : [];
  health.abandoned = health.dead && mayAbandon(pass, [...itself, ...lost]);
  if (health.abandoned) facts.verification = 'unverified';
  else {
    const gate = health.dead
      ? 'approve the abandon gate'
      : `wait until ${new Date(pass.now + left).toISOString()} for the abandon gate`;
    const remedy = replaced
      ? `To finish without touching the member, ${gate}.`
      : `Bring it back${visible ? '' : ', pass --member-kubeconfig'}, or ${gate}.`;
    pass.wait({
      object: target,
      reason: 'MemberDown',
      message: why,
      remedy,
      since: since === ALWAYS ? undefined : since,
      atOnce: true,
      imminent: left > 0 && left < IMMINENT_MS,
    });
  }
  return health.abandoned;
}

export function awaitHeartbeat(pass: MemberPass, { why: message }: Downtime): false {
  const remedy = 'Wait: its next heartbeat decides.';
  pass.wait({ object: pass.target, reason: 'HeartbeatLate', message, remedy, imminent: true });
  return false;
}

/** What may still be in a member that cannot be looked into, the hub's credentials there included. */
export async function unseenObjects(pass: MemberPass): Promise<Entry[]> {
  const asCredentials = (object: Entry): Entry => ({
    ...toReference(object),
    reason: 'it may still give the hub access to the member',
  });
  if (pass.facts.memberClean) return unrevoked(pass).map(({ object }) => asCredentials(object));
  const kept = kindOf(pass.summary).removesMember ? (await pass.hub.grant(undefined)).kept : [];
  return [
    ...pass.ledger
      .items('inventory')
      .map((placed) => ({ ...toReference({ ...placed, uid: undefined }), reason: 'it may still be in the member' })),
    ...kept.filter(({ kind }) => kind !== NAMESPACE.kind).map(asCredentials),
  ];
}
