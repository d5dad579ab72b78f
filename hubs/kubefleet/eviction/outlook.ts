import { referenceTo } from '../../../kube/objects.js';
import { type Amounts, sumOf } from '../../../model/amounts.js';
import type { Demand } from '../../../model/fit.js';
import type { MemberPass } from '../../../reconcile/adapter/contract.js';
import type { Outlook } from '../../../reconcile/adapter/facts.js';
import type { Load } from '../../../reconcile/fit/requests.js';
import { isLive, keyOf, type Placement } from '../api/objects.js';
import { type HubSnapshot, ignoresCordon } from '../api/snapshot.js';
import { surgeOf } from './surge.js';
import { isHandedOver } from './ways.js';

/** Only a PickN placement gets a new copy, or one that a successor takes, and all of it lands on one cluster. */
export function outlookOf(pass: MemberPass, snapshot: HubSnapshot): Outlook {
  const { ledger, options } = pass;
  const loads = new Map<string, Load[]>();
  for (const work of snapshot.contents.works)
    loads.set(work.bindingKey, [...(loads.get(work.bindingKey) ?? []), ...work.loads]);
  const edited: Placement[] = [];
  const demands: Demand[] = [];
  for (const { binding, placement } of options.keepWorkloads ? [] : snapshot.moves) {
    if (!placement || !isLive(binding) || pass.isLeft(referenceTo(placement))) continue;
    const successor = snapshot.successorIn(placement);
    const picked = placement.spec.policy.placementType === 'PickN' ? snapshot.candidatesFor(placement) : [];
    if (picked.length > 0 || (ignoresCordon(placement) && !isHandedOver(snapshot, placement))) edited.push(placement);
    const eligible =
      successor && !snapshot.bindingIn(placement, successor)
        ? [successor]
        : picked.map(({ metadata }) => metadata.name);
    const moving = (loads.get(keyOf(binding.metadata)) ?? []).filter(({ object }) => ledger.find('plan.move', object));
    if (eligible.length === 0 || moving.length === 0 || surgeOf(placement, snapshot)) continue;

    const requests = new Map<string, Amounts>();
    for (const load of moving) {
      const { namespace = '' } = load.object;
      requests.set(namespace, sumOf([requests.get(namespace) ?? {}, load.requests]));
    }
    demands.push({ object: referenceTo(placement), units: 1, requests: Object.fromEntries(requests), eligible });
  }
  return { edited, clusters: snapshot.contents.clusters, demands, quotas: [] };
}
