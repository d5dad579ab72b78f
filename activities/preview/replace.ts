import { Ledger } from '../../model/ledger.js';
import { riskOf } from '../../model/protection.js';
import type { Adapters } from '../../reconcile/adapter/hub.js';
import { HubPool } from '../../reconcile/hub-pool.js';
import { runPass } from '../../reconcile/loop.js';
import { protectedCluster } from '../protect.js';
import { type ReplacePass, ReplaceSession } from '../replace/pass.js';
import { planReplace } from '../replace/plan.js';
import { checkTaking, type Draft, lookupOf, previewing } from './draft.js';
import type { OwnServer } from './members.js';

/** The lists of its plan. Given the server, it refuses all that a start would. */
export async function previewReplace(adapters: Adapters, draft: Draft, server?: OwnServer): Promise<Ledger> {
  const session = new ReplaceSession(new HubPool(adapters), { kubeconfigs: lookupOf(draft), ...server }, draft.summary);
  async function step(pass: ReplacePass): Promise<boolean> {
    const protections = await protectedCluster(pass);
    if (server) checkTaking(protections, draft.summary);
    await planReplace(pass);
    for (const protection of protections) pass.ledger.put('plan.risks', riskOf(protection));
    return false;
  }
  const { pass } = await previewing(session, () => runPass<ReplacePass>(session, step, new Ledger(), true));
  return pass.ledger;
}
