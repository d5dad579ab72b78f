import { referenceTo } from '../../kube/objects.js';
import type { MemberView } from '../../member/view.js';
import type { Look } from '../../survey/look.js';
import { findTarget, isIntact } from '../../target.js';
import { findUnreplaced } from './applied-works.js';
import { isLive } from './objects.js';
import { entriesOf } from './releases.js';
import { cautionsOf, outagesOf } from './risks.js';
import type { Site } from './site.js';
import { ORPHAN_REASON, orphansOf, outagesOfOrphan, placedIn } from './works.js';

/** Forecasts with the same decisions that the eviction makes. */
export async function plan(look: Look, site: Site, member?: MemberView): Promise<void> {
  const { ledger, now } = look;
  const intact = isIntact(await findTarget(look));
  const risks = member ? await findUnreplaced(look, member, site, !intact) : [];
  for (const { placedBy: _work, keep, ...object } of placedIn(look, site))
    if (keep) ledger.put('plan.keep', { ...object, reason: keep });

  if (intact && !look.options.keepWorkloads) {
    for (const move of site.moves.filter(({ binding }) => isLive(binding))) {
      const { moves, entries } = entriesOf(move, site);
      for (const entry of entries) ledger.put(moves ? 'plan.move' : 'plan.delete', entry);
      risks.push(...cautionsOf(site, move, now), ...(await outagesOf(look, member, site, move)));
    }
    for (const work of orphansOf(site)) {
      const objects = [referenceTo(work), ...work.manifests.map(({ object }) => look.inMember(object))];
      for (const object of objects) ledger.put('plan.delete', { ...object, reason: ORPHAN_REASON });
      risks.push(...(await outagesOfOrphan(look, member, work)));
    }
  }
  for (const risk of risks) ledger.put('plan.risks', risk);
}
