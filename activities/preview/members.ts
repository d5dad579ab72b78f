import pLimit from 'p-limit';
import { KubeError } from '../../kube/errors.js';
import { kindOf } from '../../model/kinds.js';
import { Ledger } from '../../model/ledger.js';
import { LIST_NAMES, type Placed, type Roster } from '../../model/lists.js';
import type { Reference } from '../../model/reference.js';
import { Refusal } from '../../model/refusal.js';
import { isContainer } from '../../model/roles.js';
import type { Summary } from '../../model/summary.js';
import type { Teardown } from '../../model/teardown.js';
import type { MemberPass } from '../../reconcile/adapter/contract.js';
import type { Adapters } from '../../reconcile/adapter/hub.js';
import { CallOff } from '../../reconcile/endings.js';
import { refuseConflicts } from '../../reconcile/eviction/choice.js';
import { HubPool } from '../../reconcile/hub-pool.js';
import { runPass } from '../../reconcile/loop.js';
import { MemberSession } from '../../reconcile/member-session.js';
import { standingManifests } from '../../reconcile/member/traffic.js';
import type { Dependencies } from '../../reconcile/session-state.js';
import { planUncordon, preflightUncordon } from '../drain/uncordon.js';
import { protectedCluster } from '../protect.js';
import { plan } from '../unjoin/plan.js';
import { preflight, refuseIfClaimed, sightMember } from '../unjoin/preflight.js';
import { requireMember } from '../unjoin/verify-abandoned.js';
import { checkTaking, type Draft, lookupOf, planned, refusalFor } from './draft.js';

export type OwnServer = Pick<Dependencies, 'serverId' | 'teardowns'>;

/** Runs a read-only pass of the workflow's here, without Temporal, for each draft. */
async function rehearse(
  adapters: Adapters,
  drafts: Draft[],
  check: (pass: MemberPass) => Promise<unknown>,
  server: OwnServer = {},
): Promise<Ledger[]> {
  const hubs = new HubPool(adapters);
  const sessions = drafts.map(
    (draft) => new MemberSession(hubs, { kubeconfigs: lookupOf(draft), ...server }, draft.summary),
  );
  // It is never "done", which would have it looked at a second time.
  const step = (pass: MemberPass): Promise<boolean> => check(pass).then(() => false);
  const limit = pLimit(16);
  const results = await Promise.allSettled(
    sessions.map((session) => limit(() => runPass(session, step, new Ledger(), false))),
  );
  for (const session of sessions) session.close();
  return results.map((result) => {
    if (result.status === 'rejected') throw refusalFor(result.reason);
    return result.value.pass.ledger;
  });
}

/** It needs the server, which has the drain's record. */
export async function dryRunUncordon(
  adapters: Adapters,
  draft: Draft,
  server: OwnServer,
  limit: number,
): Promise<Teardown> {
  const [ledger = new Ledger()] = await rehearse(adapters, [draft], planUncordon, server);
  return planned(draft.summary, ledger, limit);
}

export async function dryRun(
  adapters: Adapters,
  drafts: Draft[],
  batch: { summary: Summary; roster: Roster } | undefined,
  limit: number,
): Promise<Teardown> {
  const ledgers = await rehearse(adapters, drafts, (pass) =>
    plan(pass).catch((error: unknown) => {
      if (!(error instanceof CallOff)) throw error;
      pass.ledger.put('plan.keep', { ...pass.target, reason: error.message });
    }),
  );
  const items = drafts.map(({ summary }, index) => planned(summary, ledgers[index] ?? new Ledger(), limit));
  if (!batch && items[0]) return items[0];
  if (!batch) throw new Error('There is nothing to plan.');

  const merged = new Ledger();
  for (const list of LIST_NAMES)
    for (const item of ledgers.flatMap((ledger) => ledger.items(list))) merged.put(list, item);
  for (const entry of batch.roster.passedOver) merged.put('plan.keep', entry);
  return { ...planned(batch.summary, merged, limit), items };
}

/** Refuses what the plan step would, so that a refused request leaves no record. */
export async function checkStart(adapters: Adapters, drafts: Draft[], server: OwnServer): Promise<void> {
  async function check(pass: MemberPass): Promise<unknown> {
    const { summary } = pass;
    if (summary.request.undoes) return refuseIfClaimed(pass);
    if (kindOf(summary).returnsMember) return preflightUncordon(pass);
    checkTaking(await protectedCluster(pass), summary);
    return preflight(pass);
  }
  await rehearse(adapters, drafts, check, server);
}

/** Refuses a member kubeconfig that reaches another cluster. */
export async function checkMemberKubeconfig(adapters: Adapters, draft: Draft): Promise<void> {
  await rehearse(adapters, [draft], sightMember);
}

export async function checkVerification(adapters: Adapters, draft: Draft): Promise<void> {
  await rehearse(adapters, [draft], (pass) =>
    requireMember(pass).catch((error: unknown) => {
      throw error instanceof KubeError
        ? new Refusal('MemberUnreachable', `Cannot look into the member: ${error.message}`)
        : error;
    }),
  );
}

/** What the hub places in the member, and has not begun to take away. */
export async function placedInMember(adapters: Adapters, draft: Draft): Promise<Placed[]> {
  const placed: Placed[] = [];
  await rehearse(adapters, [draft], async (pass) => {
    for (const { object } of await standingManifests(pass)) placed.push(pass.inMember(object));
  });
  return placed;
}

/** A workload of that placement, if the hub's drains leave placements as a whole. */
export async function placedByPlacement(
  adapters: Adapters,
  draft: Draft,
  placement: Reference,
): Promise<Reference | undefined> {
  let placed: Reference | undefined;
  await rehearse(adapters, [draft], async (pass) => {
    if (!pass.isPlacement(placement) || !kindOf(pass.summary).drainsMember) return;
    placed = (await pass.hub.companions(pass))(placement).find((it) => !pass.isPlacement(it) && !isContainer(it));
  });
  return placed;
}

/** Refuses to keep a workload where `--keep` would have been refused. */
export async function checkLeaving(adapters: Adapters, draft: Draft): Promise<void> {
  if (!kindOf(draft.summary).removesMember) return;
  await rehearse(adapters, [draft], async (pass) => {
    const isUnseen = !(await sightMember(pass)).member && !(await pass.hub.downtime(pass));
    refuseConflicts(pass, await pass.hub.conflicts(pass, isUnseen));
  });
}
