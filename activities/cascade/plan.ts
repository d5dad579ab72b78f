import type { Permission } from '../../kube/permissions.js';
import type { Node } from '../../model/cascade/graph.js';
import { hasVanished } from '../../model/cascade/records.js';
import { groupKindOf } from '../../model/cascade/rules.js';
import { parseHold } from '../../model/holds.js';
import type { Entry } from '../../model/lists.js';
import type { Reason } from '../../model/reasons.js';
import { addressOf, describe, groupKind, toReference } from '../../model/reference.js';
import { Refusal } from '../../model/refusal.js';
import { refuseIfTooLarge } from '../../model/size.js';
import { TeardownFailure } from '../../reconcile/endings.js';
import { managerRisks } from '../../reconcile/writers/managers.js';
import { refusing, startPlan } from '../unjoin/plan.js';
import { demand } from '../unjoin/preflight.js';
import { gapsIn, seesEnough, waitOnMember } from './blind-spots.js';
import { announce } from './events.js';
import { needsNoDeletion } from './giving-up.js';
import { toBeHeld } from './holds.js';
import { noteInvalidOwners } from './invalid-owners.js';
import type { CascadePass } from './pass.js';
import { preparationOf } from './prepare.js';
import { edgeAbove, entryOf, record } from './record.js';
import { comesWithNamespace, lossesIn, protectionsIn, usersOf } from './risks.js';
import { unnamedIn } from './side-effects.js';
import { type Cascade, trace } from './trace.js';

const MOST_NAMED = 10;

/** Read-only: what will be deleted and kept, and the risks. It is made again while it awaits approval. */
export async function planCascade(pass: CascadePass): Promise<boolean> {
  const cascade = await trace(pass);
  // Under a guard the deletion has begun, so what would be refused has to be waited out instead.
  if (!pass.summary.request.cascade?.byGuard) await refusing(pass, checkCascade(pass, cascade));
  confirmRoots(cascade);
  await writePlan(pass, cascade);
  const sighted = seesEnough(pass, cascade);
  announce(pass);
  if (!sighted) pass.pauseMs = 2000;
  return sighted && isPlanApproved(pass, cascade);
}

/** Refuses a cascade that could not finish, or must not. */
export async function checkCascade(pass: CascadePass, cascade: Cascade): Promise<void> {
  const { scan, roots } = cascade;
  refuseIfTooLarge('tree', describe(pass.target), cascade.nodes.length);
  const protections = (await protectionsIn(cascade)).map(({ object, message }) => `${describe(object)}: ${message}.`);
  const more = protections.length > MOST_NAMED ? [`${protections.length - MOST_NAMED} more are protected.`] : [];
  if (protections.length > 0) throw new Refusal('Protected', [...protections.slice(0, MOST_NAMED), ...more].join(' '));
  for (const root of roots.filter(({ state }) => state === 'standing' && pass.session.deps.serverId)) {
    const rival = scan
      .partialOf(root)
      ?.metadata.finalizers.find((it) => parseHold(it)?.by === 'hold' && !pass.isOwnHold(it));
    const remedy = 'Go on with that one, or pass --take-over if it is lost.';
    if (rival)
      throw new Refusal(
        'Claimed',
        `${describe(root.object)} is claimed by another teardown, through ${rival}. ${remedy}`,
      );
  }
  const sights = [...scan.sights.values()];
  if (pass.summary.request.memberKubeconfig && sights.length > 0 && !sights.some((it) => it.reader && it.byRequest)) {
    const names = [...scan.sights.keys()].sort().join(' or ');
    throw new Refusal(
      'WrongMember',
      `The member kubeconfig does not answer, or reaches a cluster that is not ${names}.`,
    );
  }
  await demand(pass.api, 'the cluster', permissionsFor(pass, cascade));
}

function permissionsFor(pass: CascadePass, cascade: Cascade): Permission[] {
  const held = new Set(toBeHeld(cascade));
  const permissions = new Map<string, Permission>();
  for (const node of cascade.nodes.filter((it) => it.state === 'standing' && !it.object.cluster)) {
    // The hub removes what it has placed, and Kubernetes what it puts into every namespace.
    const link = edgeAbove(cascade, node)?.link;
    const isSpared = link === 'contains' && needsNoDeletion(pass, cascade, node) && !held.has(node);
    if ((link === 'places' || isSpared) && !cascade.roots.includes(node)) continue;
    const { apiVersion, kind, namespace } = node.object;
    const name = cascade.roots.length === 1 && cascade.roots.includes(node) ? node.object.name : undefined;
    for (const verb of held.has(node) ? ['delete', 'patch'] : ['delete']) {
      const permission = { apiVersion, kind, namespace, name, verbs: [verb] };
      permissions.set(`${verb} ${groupKind(permission)} ${namespace} ${name}`, permission);
    }
  }
  return [...permissions.values()];
}

function confirmRoots({ roots, nodes, scan }: Cascade): void {
  const [root] = roots;
  const isReplaced = roots.every(({ object }) => scan.at(object)) && nodes.every(({ state }) => state === 'gone');
  if (!root || !isReplaced) return;
  throw new TeardownFailure(
    'TargetGone',
    `${describe(root.object)} was replaced by another object of that name, which is not touched.`,
  );
}

export async function writePlan(pass: CascadePass, cascade: Cascade): Promise<void> {
  const { ledger } = pass;
  startPlan(pass);
  record(pass, cascade);
  const lineOf = (node: Node, reason?: string): Entry => {
    const parent = edgeAbove(cascade, node)?.parent ?? cascade.included.get(node);
    return { ...entryOf(node), reason, under: parent && addressOf(parent.object) };
  };
  for (const node of cascade.nodes) {
    const used = cascade.included.get(node);
    const note = node.state === 'gone' ? 'it has gone already' : used && `it uses ${describe(used.object)}`;
    const leadsOn = cascade.scan.graph.below(node).some(({ child }) => cascade.depths.has(child));
    if (node.state !== 'gone' || leadsOn) ledger.put('plan.delete', lineOf(node, note));
  }
  for (const [node, reason] of cascade.kept) ledger.put('plan.keep', lineOf(node, reason));

  const users = usersOf(cascade, 'Point it elsewhere, or delete with --include-users, or delete it');
  for (const wait of users) pass.wait(wait);
  const harms = [...(await protectionsIn(cascade)), ...(await lossesIn(cascade)), ...unnamedIn(cascade)];
  const risks = [...users, ...harms, ...gapsIn(cascade.scan)];
  for (const { object, reason, message } of risks) ledger.put('plan.risks', { object, reason, message });
  for (const node of cascade.nodes) noteRisksOf(pass, cascade, node);
  noteIdleRules(pass, cascade);
  await noteInvalidOwners(pass, cascade, 'plan');
}

/** A misspelt kind would otherwise protect nothing, unnoticed. */
function noteIdleRules({ ledger, target }: CascadePass, { scan }: Cascade): void {
  const named = ledger.items('rules').flatMap((rule) => [rule, ...rule.uses, ...rule.ownedBy].map(({ kind }) => kind));
  const unknown = [...new Set(named)].filter((kind) => !scan.hub.served(groupKindOf(kind)));
  const message = `rules name kinds that the cluster does not serve, and so do nothing: ${unknown.join(', ').slice(0, 1000)}`;
  if (unknown.length > 0) ledger.put('plan.risks', { object: toReference(target), reason: 'UnknownKind', message });
}

function noteRisksOf(pass: CascadePass, cascade: Cascade, node: Node): void {
  const { scan, depths, roots } = cascade;
  const risk = (reason: Reason, message: string, object = entryOf(node)): void =>
    pass.ledger.put('plan.risks', { object, reason, message });
  const isRoot = depths.get(node) === 0 && roots.includes(node);
  if (isRoot && node.state === 'terminating' && !scan.partialOf(node)?.metadata.finalizers.some((it) => parseHold(it)))
    risk(
      'AlreadyTerminating',
      'it is Terminating, so it cannot be held and may go before its descendants; they are followed to their end',
    );
  if (isRoot && hasVanished(node.object))
    risk('AlreadyGone', 'it has gone; what it has left behind is followed to its end');
  const owner = isRoot && scan.graph.above(node).find(({ parent, link }) => link === 'owns' && !depths.has(parent));
  if (owner && node.state === 'standing')
    risk('MayBeRecreated', `${describe(owner.parent.object)} owns it, and may make it again`);
  if (cascade.silent.includes(node))
    risk('APIUnavailable', 'it does not answer, so whatever its server stores goes out of reach with it, unseen');
  if (isRoot && scan.unholdable.has(node))
    risk('CannotBeHeld', 'the hub would copy a finalizer to its members, so it may go before its descendants');
  // A copy in a member has the marks of the hub's object, which is the one that is managed.
  const partial = node.state === 'standing' && !node.object.cluster ? scan.partialOf(node) : undefined;
  for (const { reason, message } of partial && !comesWithNamespace(partial) ? managerRisks(partial, 'deleted') : [])
    risk(reason, message);
  const placement = scan.selectedBy.get(node);
  if (placement && !depths.has(placement))
    risk(
      'CopiesNotFollowed',
      `${describe(placement.object)} selects it; the hub removes its copies, and unmoor does not see them go`,
    );

  const patch = preparationOf(cascade, node)?.patch;
  if (patch && node.state === 'standing') risk('PatchedFirst', `a rule patches it first: ${JSON.stringify(patch)}`);
  else if (patch) risk('NotPrepared', "it is Terminating, so it is too late for its rule's patch");

  const unseen = node.state === 'unseen' ? waitOnMember(cascade, node) : undefined;
  const sight = scan.sights.get(node.object.cluster ?? '');
  if (unseen && sight && !sight.reader && sight.attests)
    risk(
      'MemberNotVisible',
      "there is no way into it, so its cleanup rests on its agent's word; pass --member-kubeconfig",
      unseen.object,
    );
  else if (unseen) risk(unseen.reason, unseen.message, unseen.object);
}

/** What an approved object owns comes and goes all the time, so only the objects that nothing in the tree owns bind an approval. */
export function isPlanApproved(pass: CascadePass, cascade: Cascade): boolean {
  const { scan, nodes, roots, included } = cascade;
  const given = new Set([...roots, ...included.keys()]);
  const isLoose = (node: Node): boolean =>
    node.state === 'standing' &&
    !node.object.cluster &&
    edgeAbove(cascade, node)?.link === 'contains' &&
    !comesWithNamespace(scan.partialOf(node));
  const approvals = nodes
    .filter((node) => given.has(node) || isLoose(node))
    .map((node) =>
      pass.isApproved('plan', {
        object: entryOf(node),
        reason: 'Deleted',
        message: 'it is deleted, with all that it owns',
      }),
    );
  return approvals.every(Boolean);
}
