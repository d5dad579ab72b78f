import type { KubeconfigLookup } from '../../config/known-clusters.js';
import { Ledger } from '../../model/ledger.js';
import type { Roster } from '../../model/lists.js';
import { itemsOfRoll } from '../../model/roll/items.js';
import type { Summary } from '../../model/summary.js';
import type { Teardown } from '../../model/teardown.js';
import type { Adapters } from '../../reconcile/adapter/hub.js';
import { HubPool } from '../../reconcile/hub-pool.js';
import { runPass } from '../../reconcile/loop.js';
import { enlist } from '../batch.js';
import { RollSession } from '../roll/pass.js';
import { planRoll } from '../roll/plan.js';
import { type Draft, planned, previewing } from './draft.js';

export async function dryRunRoll(
  adapters: Adapters,
  hub: Draft['hub'],
  drafts: Draft[],
  { summary, roster }: { summary: Summary; roster: Roster },
  limit: number,
): Promise<Teardown> {
  const kubeconfigs: KubeconfigLookup = {
    find: (role, uid) =>
      Promise.resolve(role === 'hubs' ? hub : drafts.find((it) => it.summary.request.target.uid === uid)?.member),
  };
  const [session, lists] = [new RollSession(new HubPool(adapters), { kubeconfigs }, summary), new Ledger()];
  lists.apply(enlist(roster).changes);
  const { ledger } = (await previewing(session, () => runPass(session, planRoll, lists, true))).pass;
  return { ...planned(summary, ledger, limit), items: itemsOfRoll(summary, ledger, [], limit) };
}
