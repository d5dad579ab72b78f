import { referenceTo } from '../../kube/objects.js';
import { kindOf } from '../../model/kinds.js';
import type { Reason } from '../../model/reasons.js';
import { toReference } from '../../model/reference.js';
import { Refusal } from '../../model/refusal.js';
import { isContainer } from '../../model/roles.js';
import type { MemberPass } from '../../reconcile/adapter/contract.js';
import type { Downtime } from '../../reconcile/adapter/facts.js';
import { cordonPatch, hasOwnClaim, isCordoned } from '../../reconcile/cluster/claim.js';
import { findNamesake, findTarget, isIntact } from '../../reconcile/cluster/target.js';
import { TeardownFailure } from '../../reconcile/endings.js';
import { planFit } from '../../reconcile/fit/plan.js';
import { hookRisks } from '../../reconcile/hooks/plan.js';
import { takeInventory } from '../../reconcile/member/evidence.js';
import { forecastMember } from '../../reconcile/member/forecast.js';
import { sparingMarked } from '../../reconcile/member/revoke.js';
import type { MemberView } from '../../reconcile/member/view.js';
import type { Pass } from '../../reconcile/pass.js';
import { managerRisks } from '../../reconcile/writers/managers.js';
import { planEdit } from '../../reconcile/writers/planned-edits.js';
import { noteFixtures } from '../drain/drain.js';
import { chooseLeft, leaveRisky, noteLeft } from '../drain/left.js';
import { planOwnHooks } from '../hooks/points.js';
import { referenceToController } from '../metrics/controller.js';
import { checkRestart } from '../metrics/restart.js';
import { metricsSourcesOf } from '../metrics/sources.js';
import { planObstacles } from '../proceed.js';
import { awaitHeartbeat, gatherEvidence } from './dead-member.js';
import { planPolicies } from './policies.js';
import { preflight, protectionsOf, type Sight } from './preflight.js';
import { planSideEffects } from './side-effects.js';

/** Read-only: what will move, be deleted and be kept, and the risks. It is made again while it awaits approval. */
export async function plan(pass: MemberPass): Promise<boolean> {
  if (!pass.isFresh()) return false;
  const sight = await refusing(pass, preflight(pass));
  const { downtime } = await gatherEvidence(pass);
  if (downtime?.unsure && pass.options.onlyDead && pass.session.deps.serverId) return awaitHeartbeat(pass, downtime);
  pass.facts.memberVisible = sight.member !== undefined || sight.memberError !== undefined;
  const cluster = await findTarget(pass);
  pass.facts.memberId ??= cluster?.memberId;
  if (cluster && isIntact(cluster) && hasOwnClaim(pass, cluster)) pass.facts.inheritsMarks = true;

  await takeInventory(pass);
  pass.ledger.clear('left');
  // Leaving one workload changes what the others risk.
  do await draft(pass, sight, downtime);
  while (await leaveRisky(pass, sight.member));
  await planPolicies(pass);
  await planObstacles(pass);
  if (sight.member) await forecastMember(pass, sight.member);
  return isPlanApproved(pass);
}

async function draft(pass: MemberPass, sight: Sight, downtime?: Downtime): Promise<void> {
  startPlan(pass);
  await planOwnHooks(pass);
  await chooseLeft(pass);
  await pass.hub.plan(pass, sight.member);
  await planOutlook(pass);
  if (kindOf(pass.summary).drainsMember) {
    await noteLeft(pass, 'plan');
    await noteFixtures(pass, 'plan');
  }
  if (kindOf(pass.summary).removesMember) {
    await planRegistration(pass);
    await planGrant(pass, sight.member);
  }
  await planStanding(pass, sight, downtime);
  await planRestart(pass);
  await planSideEffects(pass, sight.member);
}

/** Once a plan has been shown, a refusal is something to fix while the gate waits. Before that, it ends the teardown. */
export function refusing<T>(pass: Pass, check: Promise<T>): Promise<T> {
  return check.catch((error: unknown) => {
    throw error instanceof Refusal && !pass.summary.planDigest ? new TeardownFailure(error.code, error.message) : error;
  });
}

export function startPlan(pass: Pass): void {
  pass.pauseMs = 20_000;
  for (const list of ['plan.move', 'plan.delete', 'plan.keep', 'plan.risks', 'plan.edits', 'plan.hooks'] as const)
    pass.ledger.clear(list);
}

/** Moves and emptied containers are harmless, so only the other deletions bind an approval. */
export function isPlanApproved(pass: MemberPass): boolean {
  const { ledger, options, target, summary } = pass;
  const damage = ledger
    .items('plan.delete')
    .filter((entry) => kindOf(summary).followsRemoval || !(entry.cluster && isContainer(entry)));
  const reason = options.keepWorkloads ? 'DeletedKeepingWorkloads' : 'Deleted';
  const approvals = damage.map((entry) =>
    pass.isApproved('plan', {
      object: toReference(entry),
      reason,
      message: entry.reason ?? `it goes with ${target.name}`,
    }),
  );
  if (kindOf(summary).drainsMember)
    approvals.push(
      pass.isApproved('plan', {
        object: target,
        reason: 'Drained',
        message: `it is cordoned and emptied${ledger.size('left') > 0 ? ', but for what is left' : ''}`,
      }),
    );
  return [...approvals, areHooksApproved(pass)].every(Boolean);
}

export function areHooksApproved(pass: Pass): boolean {
  return hookRisks(pass.ledger.items('plan.hooks'))
    .map((risk) => pass.isApproved('plan', risk))
    .every(Boolean);
}

async function planOutlook(pass: MemberPass): Promise<void> {
  const [cluster, outlook] = [await findTarget(pass), await pass.hub.outlook(pass)];
  if (!cluster || !isIntact(cluster)) return;
  for (const risk of [cluster, ...outlook.edited].flatMap((object) => managerRisks(object, 'edited')))
    pass.ledger.put('plan.risks', risk);
  if (!isCordoned(cluster)) planEdit(pass, cluster, cordonPatch(pass, cluster, true), 'it gets the cordon');
  await planFit(pass, outlook);
}

async function planRegistration(pass: MemberPass): Promise<void> {
  const [cluster, { owned, extra, kept }] = [await findTarget(pass), await pass.hub.registration(pass)];
  for (const object of [...(cluster ? [cluster] : []), ...owned, ...extra]) {
    pass.ledger.put('plan.delete', referenceTo(object));
    for (const risk of managerRisks(object, 'deleted')) pass.ledger.put('plan.risks', risk);
  }
  for (const entry of kept) pass.ledger.put('plan.keep', entry);
  for (const risk of await protectionsOf(pass)) pass.ledger.put('plan.risks', risk);
}

export async function planGrant(pass: MemberPass, member?: MemberView): Promise<void> {
  const { ledger, hub, target } = pass;
  const { independent, chain, kept } = sparingMarked(pass, await hub.grant(member));
  for (const object of [...independent, ...chain]) {
    if (ledger.find('shared', referenceTo(object, target.name))) continue;
    ledger.put('plan.delete', { ...referenceTo(object, target.name), reason: 'joining left it there' });
    for (const risk of managerRisks(object, 'deleted', target.name)) ledger.put('plan.risks', risk);
  }
  for (const entry of kept) ledger.put('plan.keep', entry);
}

async function planRestart({ ledger, options, session: { deps }, summary }: MemberPass): Promise<void> {
  const { controller, restartController } = options;
  if (!controller || !restartController) return;
  // A dry run refuses what a start would.
  if (deps.serverId === undefined)
    await checkRestart(await metricsSourcesOf(deps.kubeconfigs, summary.request.hub.id, options));
  const message = 'if it has stale series at the end, it is restarted once, by rollout, which resets its counters';
  ledger.put('plan.risks', { object: referenceToController(controller), reason: 'ControllerRestart', message });
}

async function planStanding(pass: MemberPass, { member, memberError }: Sight, downtime?: Downtime): Promise<void> {
  const { ledger, target } = pass;
  const risk = (reason: Reason, message: string): void => ledger.put('plan.risks', { object: target, reason, message });
  if (await findNamesake(pass))
    risk('HalfRemoved', 'only what an earlier cluster of this name left is removed; the new one is not touched');
  else if (!isIntact(await findTarget(pass)))
    risk('HalfRemoved', 'someone has begun to remove it, so its workloads cannot be moved first');
  if (downtime) risk('MemberDown', `${downtime.why}; after --dead-after, the abandon gate opens`);
  if (member) return;

  if (memberError) risk('MemberUnreachable', memberError);
  else if (!downtime)
    risk(
      'MemberNotVisible',
      "there is no way into it, so its cleanup rests on its agent's word; pass --member-kubeconfig",
    );
  for (const placed of ledger.items('inventory')) {
    if (!pass.hub.sparesContainers || !isContainer(placed) || placed.keep) continue;
    ledger.put('plan.keep', { ...toReference(placed), reason: 'it cannot be seen to be empty' });
  }
}
