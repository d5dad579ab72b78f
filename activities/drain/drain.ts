import { Context } from '@temporalio/activity';
import type { Placed } from '../../model/lists.js';
import { toReference } from '../../model/reference.js';
import { roleOf } from '../../model/roles.js';
import { asksAtTheEnd } from '../../model/summary.js';
import type { MemberPass } from '../../reconcile/adapter/contract.js';
import type { MemberCluster } from '../../reconcile/adapter/facts.js';
import { CLAIM, cordonPatch, hasOwnClaim, isCordoned } from '../../reconcile/cluster/claim.js';
import { DRAINED, type Drained, readDrained } from '../../reconcile/cluster/drained.js';
import { recordOfRuns } from '../../reconcile/cluster/reruns.js';
import { findTarget, isIntact } from '../../reconcile/cluster/target.js';
import { TeardownFailure } from '../../reconcile/endings.js';
import { assessSafety } from '../../reconcile/member/safety.js';
import { thenDrained } from '../hooks/points.js';
import { awaitWorkFinalization } from '../unjoin/await-work-finalization.js';
import { verify } from '../unjoin/verify-member-cleanup.js';
import { noteLeft } from './left.js';

/** More drains than this, with no uncordon between them, and the earliest are no longer restored. */
const RUNS_KEPT = 20;

/** Lists what no eviction takes out of a member that stays joined. Returns those that run. */
export async function noteFixtures(pass: MemberPass, where: 'plan' | 'receipt'): Promise<Placed[]> {
  const fixtures = (await pass.hub.fixtures?.(pass)) ?? [];
  for (const placed of fixtures) {
    const reason = 'the hub keeps it there for as long as the cluster is joined';
    pass.ledger.put(where === 'plan' ? 'plan.keep' : 'receipt.kept', { ...toReference(placed), reason });
  }
  const running = fixtures.filter((placed) => roleOf(placed) === 'workload');
  for (const placed of running) {
    const message = 'its Work has no binding that could move it, so it goes on running there';
    const risk = { object: toReference(placed), reason: 'NotDrained', message } as const;
    pass.ledger.put(where === 'plan' ? 'plan.risks' : 'receipt.warnings', risk);
  }
  return running;
}

/** The `drained` hooks come after the final gate, if there is one. */
export function verifyDrain(pass: MemberPass): Promise<boolean> {
  return asksAtTheEnd(pass.summary) && pass.ledger.items('receipt.hooks').every(({ at }) => at !== 'drained')
    ? isEmpty(pass)
    : thenDrained(pass, isEmpty);
}

async function isEmpty(pass: MemberPass): Promise<boolean> {
  const finalized = await awaitWorkFinalization(pass);
  pass.progress = undefined;
  pass.facts.safeToDestroy = false;
  if (!finalized) return false;
  if (!isIntact(await findTarget(pass))) {
    const message = `${pass.target.name} is being removed by someone else. Run unmoor unjoin to finish that.`;
    throw new TeardownFailure('TargetGone', message);
  }
  if (!pass.skipped && !(await verify(pass, { withContainers: true }))) return false;
  if (!(await assessSafety(pass))) return false;
  for (const workload of [...(await noteLeft(pass, 'receipt')), ...(await noteFixtures(pass, 'receipt'))]) {
    pass.ledger.put('receipt.held', { ...toReference(workload), cause: 'NotDrained', reason: 'it is still there' });
    pass.facts.safeToDestroy = false;
  }
  return true;
}

export async function confirmDrain(pass: MemberPass): Promise<boolean> {
  const isConfirmed = (): boolean =>
    pass.mayPassPointOfNoReturn('it stays cordoned from here on, until it is uncordoned');
  const isReady = async (): Promise<boolean> => {
    if (!(await isEmpty(pass))) return false;
    pass.pauseMs = 20_000;
    return isConfirmed();
  };
  return (await thenDrained(pass, isReady)) && isConfirmed();
}

/** Swaps the claim for the mark of a finished drain. Once the claim is gone, the cluster is the next teardown's. */
export async function markDrained(pass: MemberPass): Promise<boolean> {
  const cluster = await findTarget(pass);
  if (!cluster || !hasOwnClaim(pass, cluster)) return true;
  pass.patch(cluster, {
    metadata: { annotations: { [CLAIM]: null, [DRAINED]: JSON.stringify(markOf(pass, cluster)) } },
    ...(!isCordoned(cluster) && cordonPatch(pass, cluster, true)),
  });
  return false;
}

function markOf(pass: MemberPass, cluster: MemberCluster): Drained {
  const { summary, session, ledger, facts } = pass;
  const { serverId: server } = session.deps;
  const earlier = readDrained(cluster);
  const runs = [
    ...(earlier?.server === server ? (earlier?.runs ?? []) : []),
    ...(summary.request.interrupted ?? []),
    ...(ledger.size('formerPlaces') > 0 ? [Context.current().info.workflowExecution?.runId ?? ''] : []),
  ];
  const { id: teardown, startedAt: since, request } = summary;
  const memberId = facts.memberId ?? earlier?.memberId;
  const ran = recordOfRuns(pass, cluster);
  return { teardown, server, by: request.by, since, runs: runs.slice(-RUNS_KEPT), memberId, ran };
}
