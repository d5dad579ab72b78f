import { teardownId } from '../../model/digest.js';
import type { Reason } from '../../model/reasons.js';
import { Refusal } from '../../model/refusal.js';
import type { MemberPass } from '../../reconcile/adapter/contract.js';
import type { MemberCluster } from '../../reconcile/adapter/facts.js';
import { RESERVATION_KEY } from '../../reconcile/adapter/succession.js';
import {
  CLAIM,
  CORDON_KEY,
  cordonPatch,
  hasOwnClaim,
  isBeingRemoved,
  isCordoned,
  takeClaim,
} from '../../reconcile/cluster/claim.js';
import { DRAINED, isDrained, readDrained } from '../../reconcile/cluster/drained.js';
import { acceptsReruns, rerunsIn } from '../../reconcile/cluster/reruns.js';
import { findTarget, isIntact } from '../../reconcile/cluster/target.js';
import { TeardownFailure } from '../../reconcile/endings.js';
import { planEdit } from '../../reconcile/writers/planned-edits.js';
import { planOwnHooks, thenRestored } from '../hooks/points.js';
import { mayProceed, planObstacles, readObstacles } from '../proceed.js';
import { areHooksApproved, refusing, startPlan } from '../unjoin/plan.js';
import { demand, refuseIfClaimed } from '../unjoin/preflight.js';

/** A replace's drain that was cancelled has lifted its cordon, and what it had moved is still to go back. */
const isMarked = ({ summary, options }: MemberPass, cluster: MemberCluster): boolean =>
  (!!summary.request.successor && !!options.restore) ||
  isCordoned(cluster) ||
  isDrained(cluster) ||
  CLAIM in cluster.metadata.annotations;

async function standingTarget(pass: MemberPass): Promise<MemberCluster> {
  const cluster = await findTarget(pass);
  if (cluster && isIntact(cluster)) return cluster;
  throw new TeardownFailure('TargetGone', `${pass.target.name} is being removed, or has been. Join it again instead.`);
}

/** Refuses an uncordon that could not finish, and reads the drain's record into the lists. */
export async function preflightUncordon(pass: MemberPass): Promise<void> {
  const cluster = await standingTarget(pass);
  if (pass.options.restore && !pass.hub.restoring)
    throw new Refusal('BadUsage', '--restore does not work on this hub, which decides by itself what runs where.');
  await demand(pass.hub.api, 'the hub', await pass.hub.permissions());
  await refuseIfClaimed(pass);
  if (isBeingRemoved(cluster))
    throw new Refusal('TooLate', `${pass.target.name} is half removed. Run unmoor unjoin to finish that.`);
  if (pass.options.restore && pass.ledger.size('formerPlaces') === 0) await readFormerPlaces(pass, cluster);
}

async function readFormerPlaces({ session, ledger, summary }: MemberPass, cluster: MemberCluster): Promise<void> {
  const { serverId, teardowns } = session.deps;
  const { hub, target, interrupted: runs, by } = summary.request;
  const drained =
    readDrained(cluster) ?? (runs && { teardown: teardownId('drain', hub.id, target), server: serverId, by, runs });
  const refuse = (why: string): Refusal =>
    new Refusal('NoRecord', `--restore needs the record of ${drained?.teardown}, ${why}. Uncordon without it.`);
  if (!drained) return;
  if (drained.server !== serverId) throw refuse(`which ${drained.by} ran on another state folder or Temporal server`);
  for (const runId of drained.runs) {
    const lists = await teardowns?.listsOf(drained.teardown, runId);
    if (!lists) throw refuse("which Temporal's retention has deleted");
    for (const place of lists.items('formerPlaces')) ledger.put('formerPlaces', place);
    // It is this uncordon that sends the traffic back, if a replace is cancelled.
    for (const call of summary.request.successor ? lists.items('receipt.hooks') : []) ledger.put('receipt.hooks', call);
  }
}

export async function planUncordon(pass: MemberPass): Promise<boolean> {
  if (!pass.isFresh()) return false;
  await refusing(pass, preflightUncordon(pass));
  const { ledger, target, options } = pass;
  const cluster = await standingTarget(pass);
  const warn = (reason: Reason, message: string): void => {
    for (const list of ['plan.risks', 'receipt.warnings'] as const)
      ledger.put(list, { object: target, reason, message });
  };

  startPlan(pass);
  ledger.clear('receipt.warnings');
  for (const { key, effect } of cluster.taints.filter((taint) => ![CORDON_KEY, RESERVATION_KEY].includes(taint.key)))
    warn('ForeignCordon', `the taint ${key}:${effect} is not unmoor's, and stays`);
  if (!pass.summary.request.successor && cluster.taints.some(({ key }) => key === RESERVATION_KEY))
    warn('EditsKept', `it keeps the taint ${RESERVATION_KEY} of a replace, and so takes nothing new`);
  if (!isMarked(pass, cluster)) {
    warn('NotCordoned', 'unmoor has not cordoned it, so there is nothing to lift');
    return true;
  }
  if (!cluster.ready) warn('MemberDown', 'the hub does not see it ready');
  if (options.restore && !isDrained(cluster) && !pass.summary.request.successor)
    warn('NoRecord', 'no finished drain says what to move back');
  for (const risk of await rerunsIn(pass, cluster)) ledger.put('plan.risks', risk);
  if (isCordoned(cluster)) planEdit(pass, cluster, cordonPatch(pass, cluster, false), 'it loses the cordon');
  if (options.restore) await pass.hub.restoring?.plan(pass);
  await planOwnHooks(pass);
  await planObstacles(pass);
  const [reason, message]: [Reason, string] = options.restore
    ? ['Restored', 'it takes workloads again, and what the drain moved goes back']
    : ['Uncordoned', 'it takes workloads again'];
  return [pass.isApproved('plan', { object: target, reason, message }), areHooksApproved(pass)].every(Boolean);
}

/** Claims the cluster, and then removes all that keeps workloads away from it. */
export async function uncordon(pass: MemberPass): Promise<boolean> {
  const cluster = await standingTarget(pass);
  // A cordon that came after the plan was made has not been approved.
  if (!pass.facts.claimed && (!isMarked(pass, cluster) || pass.ledger.size('damage.plan') === 0)) return pass.skip();
  if (!hasOwnClaim(pass, cluster) && !(await mayProceed(pass))) return false;
  if (!(await acceptsReruns(pass, cluster))) return false;
  if (!(await holdsClaim(pass, cluster)) || !(await pass.hub.rollBack(pass))) return false;
  if (!isCordoned(cluster)) return true;
  pass.patch(cluster, cordonPatch(pass, cluster, false));
  return false;
}

export async function restore(pass: MemberPass): Promise<boolean> {
  if (!pass.options.restore || !pass.facts.claimed || !pass.hub.restoring) return pass.skip();
  if (!(await holdsClaim(pass, await standingTarget(pass)))) return false;
  await readObstacles(pass);
  return (await pass.hub.restoring.advance(pass)) && thenRestored(pass);
}

export async function dropClaim(pass: MemberPass): Promise<boolean> {
  const cluster = await findTarget(pass);
  if (!cluster || !hasOwnClaim(pass, cluster)) return true;
  pass.patch(cluster, { metadata: { annotations: { [CLAIM]: null, [DRAINED]: null } } });
  return false;
}

async function holdsClaim(pass: MemberPass, cluster: MemberCluster): Promise<boolean> {
  const claimed = await takeClaim(pass, cluster);
  if (claimed instanceof Refusal) throw new TeardownFailure(claimed.code, claimed.message);
  return claimed;
}
