import { Ledger } from '../../model/ledger.js';
import type { Risk } from '../../model/lists.js';
import { riskOf } from '../../model/protection.js';
import { Refusal } from '../../model/refusal.js';
import type { RollCluster } from '../../model/roll/clusters.js';
import { idOf, requestFor } from '../../model/roll/items.js';
import { newSummary } from '../../model/transitions.js';
import { TeardownFailure } from '../../reconcile/endings.js';
import { runPass } from '../../reconcile/loop.js';
import { MemberSession } from '../../reconcile/member-session.js';
import { protectedCluster } from '../protect.js';
import { plan } from '../unjoin/plan.js';
import { inMemberOf } from './children.js';
import type { RollPass } from './pass.js';

/** Each takes a list of the whole hub. */
export const REHEARSAL_AGE_MS = 30_000;

export interface Rehearsal {
  cluster: RollCluster;
  /** The lists that its drain would have once it is planned. */
  lists: Ledger;
  /** Its risks, as the roll's plan lists them. */
  risks: Risk[];
  restores: boolean;
}

/** Plans a cluster's drain as a dry run does, against the fleet as it is now. */
export async function rehearse({ session, summary }: RollPass, cluster: RollCluster): Promise<Rehearsal> {
  const draft = newSummary(
    idOf(summary, 'drain', cluster),
    'drain',
    requestFor(summary, 'drain', cluster),
    summary.startedAt,
  );
  // The roll asks `proceed` once for all.
  draft.override = { by: summary.request.by, reason: 'a rehearsal', at: summary.startedAt };
  const own = new MemberSession(session.hubs, { ...session.deps, serverId: undefined }, draft);
  try {
    const { pass } = await runPass(own, plan, new Ledger(), true);
    const risks = [...pass.ledger.items('plan.risks'), ...(await protectedCluster(pass)).map(riskOf)];
    return {
      cluster,
      lists: pass.ledger,
      risks: risks.map((risk) => ({ ...risk, object: inMemberOf(cluster, risk.object) })),
      restores: pass.hub.restoring !== undefined,
    };
  } catch (error) {
    // What would end that drain need not end the roll.
    throw error instanceof TeardownFailure ? new Refusal(error.code, error.message) : error;
  } finally {
    own.close();
  }
}
