import { covers } from '../../kube/reader.js';
import { presentBatch } from '../../model/cascade/batch.js';
import type { Brief } from '../../model/cascade/records.js';
import { Ledger } from '../../model/ledger.js';
import type { Risk } from '../../model/lists.js';
import { riskOf } from '../../model/protection.js';
import type { Teardown } from '../../model/teardown.js';
import type { Adapters } from '../../reconcile/adapter/hub.js';
import { HubPool } from '../../reconcile/hub-pool.js';
import { WaitTracker } from '../../reconcile/wait-tracker.js';
import { gapsIn } from '../cascade/blind-spots.js';
import { type CascadePass, CascadeSession } from '../cascade/pass.js';
import { checkCascade, isPlanApproved, writePlan } from '../cascade/plan.js';
import { protectedAmong, protectedInTree } from '../cascade/protected.js';
import { lossesIn, protectionsIn } from '../cascade/risks.js';
import { pageOf } from '../cascade/rule-book.js';
import { trace } from '../cascade/trace.js';
import { selectorsOf } from '../protect.js';
import { checkTaking, type Draft, lookupOf, planned, previewing } from './draft.js';

export interface CascadeDraft extends Draft {
  brief: Brief;
}

/** Runs a read-only pass of a cascade's here, without Temporal. */
export async function rehearseCascade<T>(
  adapters: Adapters,
  draft: CascadeDraft,
  check: (pass: CascadePass) => Promise<T>,
  serverId?: string,
): Promise<T> {
  const session = new CascadeSession(new HubPool(adapters), { kubeconfigs: lookupOf(draft), serverId }, draft.summary);
  const ledger = new Ledger();
  ledger.apply(pageOf(draft.brief).changes);
  return previewing(session, async () => check(await session.beginPass(ledger)));
}

export async function dryRunCascade(adapters: Adapters, draft: CascadeDraft, limit: number): Promise<Teardown> {
  const ledger = await rehearseCascade(adapters, draft, async (pass) => {
    const cascade = await trace(pass);
    await checkCascade(pass, cascade);
    await writePlan(pass, cascade);
    for (const found of protectedAmong(cascade, await selectorsOf(pass))) pass.ledger.put('plan.risks', riskOf(found));
    isPlanApproved(pass, cascade);
    const { blockers } = new WaitTracker().blockersAmong([...pass.waits, ...gapsIn(cascade.scan)], pass.ledger);
    for (const blocker of blockers) pass.ledger.put('blockers', blocker);
    return pass.ledger;
  });
  return presentBatch(planned(draft.summary, ledger, limit), ledger, limit);
}

/** Refuses what the plan step would, so that a refused request leaves no record. */
export async function checkCascadeStart(adapters: Adapters, draft: CascadeDraft, serverId: string): Promise<void> {
  await rehearseCascade(adapters, draft, async (pass) => checkCascade(pass, await trace(pass)), serverId);
}

export async function checkProtectedInTree(adapters: Adapters, draft: CascadeDraft): Promise<void> {
  checkTaking(await rehearseCascade(adapters, draft, protectedInTree), draft.summary);
}

/** The UIDs of the roots that have gone but left something, or may have. */
export function rootsWithSurvivors(adapters: Adapters, draft: CascadeDraft): Promise<Set<string>> {
  return rehearseCascade(adapters, draft, async (pass) => {
    const { scan, roots } = await trace(pass);
    const workKind = scan.hubLinks?.workKind;
    const mayHide = workKind && scan.hub.gaps.some((gap) => covers(gap, { ...workKind, name: '' }));
    return new Set(
      roots.filter((root) => mayHide || scan.graph.below(root).length > 0).map(({ object }) => object.uid),
    );
  });
}

/** What is at stake if the garbage collector takes the tree, with no gate. */
export function risksOfRelease(adapters: Adapters, draft: CascadeDraft): Promise<Risk[]> {
  return rehearseCascade(adapters, draft, async (pass) => {
    const cascade = await trace(pass);
    const selected = protectedAmong(cascade, await selectorsOf(pass)).map(riskOf);
    return [...(await protectionsIn(cascade)), ...selected, ...(await lossesIn(cascade))];
  });
}
