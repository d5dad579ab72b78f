import { KubeError } from '../../kube/errors.js';
import { kindOf } from '../../model/kinds.js';
import type { Entry, Risk } from '../../model/lists.js';
import { addressOf, describe, toReference } from '../../model/reference.js';
import { kubectl, shellLine } from '../../model/remedy.js';
import type { MemberPass } from '../../reconcile/adapter/contract.js';
import type { Naming, Override } from '../../reconcile/adapter/facts.js';

/** Adds to the plan what the users' policies will do, or go on doing, once the member has gone. It opens no gate. */
export async function planPolicies(pass: MemberPass): Promise<void> {
  const { ledger, hub, target, summary } = pass;
  const successor = summary.request.successor?.name;
  try {
    const overrides = ledger.size('plan.move') > 0 ? await hub.overrides() : [];
    for (const risk of await lostOverrides(pass, overrides)) ledger.put('plan.risks', risk);
    const namings = kindOf(summary).removesMember && !successor ? await hub.namedIn(pass) : [];
    for (const naming of namings) ledger.put('plan.risks', stillNaming(naming, target.name));
  } catch (error) {
    if (!(error instanceof KubeError) || error.code !== 403) throw error;
    ledger.put('plan.risks', {
      object: target,
      reason: 'OverridesUnknown',
      message: `the hub's policies were not checked: ${error.message}`,
    });
  }
}

async function lostOverrides(pass: MemberPass, overrides: Override[]): Promise<Risk[]> {
  if (!overrides.some((it) => it.appliesIn(pass.target.name))) return [];
  const manifests = (await pass.hub.works(pass)).flatMap((work) => work.manifests);
  const labels = new Map(manifests.map(({ object, marks }) => [addressOf(object), marks]));
  // Nothing new starts for what already runs everywhere.
  const startsAnew = (object: Entry): boolean =>
    !pass.ledger.find('plan.risks', { object, reason: 'FewerCopies', message: '' });
  return pass.ledger
    .items('plan.move')
    .filter(startsAnew)
    .flatMap((move) => {
      const own = overrides.filter((it) => it.selects(move, labels.get(addressOf(move)) ?? {}));
      return lostBy(move, own, pass.target.name, pass.summary.request.successor?.name);
    });
}

/** A cluster that has a setting of its own for the same field loses nothing. A replace sees to its successor itself. */
export function lostBy(move: Entry, overrides: Override[], leaving: string, successor?: string): Risk[] {
  const targets = [...(move.to ?? []).map(({ cluster }) => cluster), ...(move.candidates ?? [])];
  if (successor && targets.includes(successor)) return [];
  const losses = overrides
    .filter((it) => it.appliesIn(leaving))
    .flatMap(({ policy, fields }) =>
      fields.flatMap((field) => {
        const lacking = targets.filter(
          (name) => !overrides.some((it) => it.fields.includes(field) && it.appliesIn(name)),
        );
        return lacking.length > 0
          ? [`${describe(policy)} sets ${field} in ${leaving}, and nothing does in ${lacking.slice(0, 5).join(', ')}`]
          : [];
      }),
    );
  const more = losses.length > 3 ? `; and ${losses.length - 3} more` : '';
  return losses.length > 0
    ? [{ object: toReference(move), reason: 'OverrideLost', message: losses.slice(0, 3).join('; ') + more }]
    : [];
}

function stillNaming({ policy: object, patch }: Naming, cluster: string): Risk {
  const mending = patch
    ? `Afterwards, mend it with ${shellLine(kubectl('patch', object, '--type=json', '-p', JSON.stringify(patch)))}`
    : 'It names no other, so afterwards name one in its place, or delete it';
  return { object, reason: 'NamesRemovedCluster', message: `it will still name ${cluster}. ${mending}`, patch };
}
