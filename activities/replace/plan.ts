import { type KubeObject, type PartialObject, referenceTo } from '../../kube/objects.js';
import type { Ledger } from '../../model/ledger.js';
import type { JsonPatch, Risk } from '../../model/lists.js';
import { DELETION_PROTECTED } from '../../model/protection.js';
import { describe } from '../../model/reference.js';
import { Refusal } from '../../model/refusal.js';
import { type Selector, selects } from '../../model/selector.js';
import { handoverOf, selectorsIn, wide, withSites } from '../../model/succession/sites.js';
import { newSummary } from '../../model/transitions.js';
import type { MemberCluster } from '../../reconcile/adapter/facts.js';
import { RESERVATION_KEY } from '../../reconcile/adapter/succession.js';
import { isCordoned } from '../../reconcile/cluster/claim.js';
import { findTarget, isIntact } from '../../reconcile/cluster/target.js';
import { planHooks } from '../../reconcile/hooks/plan.js';
import { Recent } from '../../reconcile/memo.js';
import type { Pass } from '../../reconcile/pass.js';
import { patchOf } from '../../reconcile/succession/edit.js';
import { managerOf } from '../../reconcile/writers/managers.js';
import { planEdit } from '../../reconcile/writers/planned-edits.js';
import { planObstacles } from '../proceed.js';
import { REHEARSAL_AGE_MS, rehearsePlan } from '../rehearsal.js';
import { areHooksApproved, refusing, startPlan } from '../unjoin/plan.js';
import { demand, refuseIfClaimed } from '../unjoin/preflight.js';
import { itemOf, requestFor } from './children.js';
import { labelPatch, narrowings, reservationOf, revisionOf, widenings } from './edits.js';
import { checkFitness, unfit } from './fitness.js';
import { type ReplacePass, whyUnready } from './pass.js';

/** Once policies name both clusters, these would leave a move hanging, or running the wrong thing. */
const ASKED_FIRST = ['CapacityShort', 'QuotaShort', 'OverrideClash'];
const COPIED = ['plan.move', 'plan.delete', 'plan.keep', 'plan.risks', 'plan.edits', 'plan.hooks'] as const;
const rehearsals = new Recent<Pick<Pass, 'ledger' | 'facts'>>();

export async function planReplace(pass: ReplacePass): Promise<boolean> {
  if (!pass.isFresh()) return false;
  const { ledger, hub } = pass;
  const { old, successor, lists } = await refusing(pass, prepare(pass));
  startPlan(pass);
  for (const list of COPIED) for (const item of lists.items(list)) ledger.put(list, item);
  if (hub.restoring && !isCordoned(old)) await planHooks(pass, 'replace', ['restored'], old);
  const edited = await refusing(pass, planEdits(pass, old, successor));
  for (const risk of await notInherited(pass, old, successor)) ledger.put('plan.risks', risk);
  await planObstacles(pass);

  const askedFirst = ledger.items('plan.risks').filter(({ reason }) => ASKED_FIRST.includes(reason));
  return [
    ...lists.items('damage.plan').map(({ round: _round, ...damage }) => pass.damage.isApproved('plan', damage)),
    pass.isApproved('plan', {
      object: pass.target,
      reason: 'Drained',
      message: `${pass.successor.name} takes its place`,
    }),
    areEditsApproved(pass, edited),
    areHooksApproved(pass),
    ...askedFirst.map((risk) => pass.isApproved('outage', risk)),
  ].every(Boolean);
}

/** An object that comes to name the old cluster later opens the plan gate again. */
export function areEditsApproved(pass: ReplacePass, objects: PartialObject[]): boolean {
  const message = `it is edited, so that ${pass.successor.name} takes the place of ${pass.target.name}`;
  return objects
    .map((it) => pass.isApproved('plan', { object: referenceTo(it), reason: 'Edited', message }))
    .every(Boolean);
}

async function prepare(pass: ReplacePass): Promise<{ old: MemberCluster; successor: MemberCluster; lists: Ledger }> {
  const { hub, summary, session, options, target } = pass;
  const [old, successor] = [await findTarget(pass), await pass.findSuccessor()];
  if (!old || !isIntact(old))
    throw new Refusal('TargetGone', `${target.name} is being removed, or has been. Run unmoor unjoin to finish that.`);
  const rival = [...old.taints, ...(successor?.taints ?? [])].find(
    ({ key, value }) => key === RESERVATION_KEY && value !== target.name,
  );
  const why =
    whyUnready(successor) ??
    (rival && `one of the two has the taint ${RESERVATION_KEY}, from a replace of ${rival.value}`);
  if (why || !successor) throw unfit(pass.successor.name, why ?? '');
  await refuseIfClaimed(pass);

  const others = (await hub.clusters()).filter(
    ({ metadata }) => ![target.uid, pass.successor.uid].includes(metadata.uid),
  );
  const selectors = (await pass.policies()).flatMap((policy) => selectorsIn(policy, hub.succession.lists));
  const handover = handoverOf(
    old.metadata,
    successor.metadata,
    others.map(({ metadata }) => metadata),
    selectors,
  );
  pass.facts.succession = {
    ...handover,
    wasCordoned: isCordoned(old),
    wasReserved: old.taints.some(({ key }) => key === RESERVATION_KEY),
  };

  // An unjoin does all that a drain does.
  const kind = options.keepOld ? 'drain' : 'unjoin';
  const draft = newSummary(itemOf(summary, kind).id, kind, requestFor(summary, kind), summary.startedAt);
  const { ledger: lists, facts } = await rehearsals.read(pass, REHEARSAL_AGE_MS, () =>
    rehearsePlan(
      session,
      draft,
      async (rehearsal) => {
        for (const risk of await checkFitness(rehearsal, successor)) rehearsal.ledger.put('plan.risks', risk);
        return { ledger: rehearsal.ledger, facts: rehearsal.facts };
      },
      handover,
    ),
  );
  Object.assign(pass.facts, { memberId: facts.memberId, memberVisible: facts.memberVisible });
  // A dry run shows it. What the mark of a workload protects is no part of the unjoin.
  const protection = lists
    .items('plan.risks')
    .find((it) => it.reason === DELETION_PROTECTED && lists.find('plan.delete', it.object));
  if (protection && session.deps.serverId !== undefined)
    throw new Refusal('Protected', `${describe(protection.object)}: ${protection.message}.`);
  return { old, successor, lists };
}

/** Returns the objects that it edits. */
async function planEdits(pass: ReplacePass, old: MemberCluster, successor: MemberCluster): Promise<PartialObject[]> {
  const { ledger, hub, record, target } = pass;
  const edited = new Map<string, PartialObject>();
  const show = (object: PartialObject, patch: JsonPatch, reason: string): void => {
    const manager = managerOf(object);
    const message = `${manager?.name} manages it, so the replace waits for you to commit each edit, when it asks for that`;
    if (manager) ledger.put('plan.risks', { object: referenceTo(object), reason: 'AwaitsCommit', message });
    ledger.put('plan.edits', { object: referenceTo(object), patch, reason });
    edited.set(object.metadata.uid, object);
  };

  const policies = await pass.policies();
  const first = widenings(pass, policies);
  for (const { policy, sites } of first) show(policy, patchOf(policy, sites), `first it names ${record.successor} too`);
  const widened = new Map(first.map(({ policy, sites }) => [policy, sites]));
  for (const { policy, sites } of narrowings(pass, policies)) {
    const patch = patchOf(withSites(policy, widened.get(policy) ?? []), sites);
    show(policy, patch, `in the end it names ${record.successor} in place of ${target.name}`);
  }
  const labels = Object.entries(record.labels).map((label) => label.join('='));
  if (labels.length > 0)
    show(successor, labelPatch(successor, record.labels), `it gets the labels ${labels.join(', ')}`);
  for (const cluster of hub.succession.reserves ? [old, successor] : []) {
    const taints = [...cluster.taints.filter(({ key }) => key !== RESERVATION_KEY), reservationOf(pass)];
    planEdit(pass, cluster, { spec: { taints } }, 'for a while, a taint lets only the replace place anything there');
  }

  const own = [...edited.values()].filter((it) => !managerOf(it));
  const kinds = new Map(own.map(({ apiVersion, kind }) => [kind, { apiVersion, kind, verbs: ['patch'] }]));
  await demand(hub.api, 'the hub', [...kinds.values()]);
  for (const risk of await hub.succession.risksOf(pass, revisionOf(first, successor, record.labels)))
    ledger.put('plan.risks', risk);
  for (const risk of await leftContainers(pass)) ledger.put('plan.risks', risk);
  return [...edited.values()];
}

/** Under --keep-old, the last edits have the hub delete the CRDs and Namespaces that the drain has left. */
export async function leftContainers(pass: ReplacePass): Promise<Risk[]> {
  if (!pass.options.keepOld) return [];
  const revision = revisionOf(narrowings(pass, await pass.policies()), await pass.findSuccessor(), {});
  const risks = await pass.hub.succession.risksOf(pass, revision);
  return risks.filter(({ reason, object }) => reason === 'Collateral' && object.cluster === pass.target.name);
}

async function notInherited(pass: ReplacePass, old: MemberCluster, successor: MemberCluster): Promise<Risk[]> {
  const { record, hub } = pass;
  const labels = { ...successor.metadata.labels, ...record.labels };
  const passesOver = (selector: Selector): boolean =>
    selects(selector, old.metadata.labels) && !selects(wide(selector, record) as Selector, labels);
  const isMissed = (policy: KubeObject): boolean => selectorsIn(policy, hub.succession.lists).some(passesOver);
  const message = `it selects ${record.old} by its labels, and those of ${record.successor} differ`;
  const taints = successor.taints.filter(({ key }) => key !== RESERVATION_KEY);
  return [
    ...(await pass.policies())
      .filter(isMissed)
      .map((it): Risk => ({ object: referenceTo(it), reason: 'NotInherited', message })),
    ...taints.map(({ key }): Risk => ({
      object: pass.successor,
      reason: 'NotInherited',
      message: `its taint ${key} may keep workloads away`,
    })),
  ];
}
