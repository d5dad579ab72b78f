import type { Ledger } from '../../model/ledger.js';
import type { Risk } from '../../model/lists.js';
import { riskOf } from '../../model/protection.js';
import type { RollCluster } from '../../model/roll/clusters.js';
import { idOf, requestFor } from '../../model/roll/items.js';
import { newSummary } from '../../model/transitions.js';
import { protectedCluster } from '../protect.js';
import { rehearsePlan } from '../rehearsal.js';
import { inMemberOf } from './children.js';
import type { RollPass } from './pass.js';

export interface Rehearsal {
  cluster: RollCluster;
  /** The lists that its drain would have once it is planned. */
  lists: Ledger;
  /** Its risks, as the roll's plan lists them. */
  risks: Risk[];
  restores: boolean;
}

/** Plans a cluster's drain against the fleet as it is now. */
export function rehearse({ session, summary }: RollPass, cluster: RollCluster): Promise<Rehearsal> {
  const request = requestFor(summary, 'drain', cluster);
  const draft = newSummary(idOf(summary, 'drain', cluster), 'drain', request, summary.startedAt);
  return rehearsePlan(session, draft, async (pass) => {
    const risks = [...pass.ledger.items('plan.risks'), ...(await protectedCluster(pass)).map(riskOf)];
    return {
      cluster,
      lists: pass.ledger,
      risks: risks.map((risk) => ({ ...risk, object: inMemberOf(cluster, risk.object) })),
      restores: pass.hub.restoring !== undefined,
    };
  });
}
