import type { Entry } from '../model/lists.js';
import { groupKind, toReference } from '../model/reference.js';
import { Refusal } from '../model/refusal.js';
import { isContainer } from '../model/roles.js';
import type { MemberCluster } from './hubs/hub.js';
import { type Header, referenceTo } from './kube/objects.js';
import { reasonToKeep } from './member/containers.js';
import { dependentsOf } from './member/dependents.js';
import { findLeftovers, takeInventory } from './member/evidence.js';
import type { MemberView } from './member/view.js';
import { preflight, protectionsOf } from './preflight.js';
import type { Look } from './survey/look.js';
import { TeardownFailure } from './survey/observe.js';
import { livingTarget } from './target.js';

/** Read-only: what will move, be deleted and be kept, and the risks. It is made again while it awaits approval. */
export async function plan(look: Look): Promise<boolean> {
  const { ledger, hub, target } = look;
  look.pauseMs = 20_000;
  if (!look.isFresh()) return false;
  const cluster = await livingTarget(look);
  const { member, memberError } = await preflight(look, cluster).catch((error: unknown) => {
    // Once a plan has been shown, a refusal is something to fix while the gate waits.
    throw error instanceof Refusal && !look.summary.planDigest ? new TeardownFailure(error.code, error.message) : error;
  });
  look.facts.memberVisible = member !== undefined || memberError !== undefined;

  for (const list of ['plan.move', 'plan.delete', 'plan.keep', 'plan.risks', 'inventory'] as const) ledger.clear(list);
  await takeInventory(look);
  await hub.plan(look, member);
  await planRegistration(look, cluster, member);
  await (member ? planMember(look, member) : planUnseenMember(look, memberError));

  // Moves and emptied containers are harmless, so only the other deletions bind an approval.
  const damage = ledger.items('plan.delete').filter((entry) => !(entry.cluster && isContainer(entry)));
  const reason = look.options.keepWorkloads ? 'DeletedKeepingWorkloads' : 'Deleted';
  const approvals = damage.map((entry) =>
    look.isApproved('plan', {
      object: toReference(entry),
      reason,
      message: entry.reason ?? `it goes with ${target.name}`,
    }),
  );
  return approvals.every(Boolean);
}

async function planRegistration(look: Look, cluster: MemberCluster, member?: MemberView): Promise<void> {
  const { ledger, hub } = look;
  const [{ owned, extra, kept }, grant] = [await hub.registration(), await hub.grant(member)];
  for (const object of [cluster, ...owned, ...extra]) ledger.put('plan.delete', referenceTo(object));
  for (const object of [...grant.independent, ...grant.chain]) {
    ledger.put('plan.delete', { ...referenceTo(object, look.target.name), reason: 'joining left it there' });
  }
  for (const entry of [...kept, ...grant.kept]) ledger.put('plan.keep', entry);
  for (const risk of await protectionsOf(look, cluster)) ledger.put('plan.risks', risk);
}

async function planMember(look: Look, member: MemberView): Promise<void> {
  const { ledger, hub } = look;
  const scan = await member.scan();
  const { doomed, containers, handedOver, spared } = await findLeftovers(look, scan);
  const entryOf = (object: Header, reason: string): Entry => ({ ...referenceTo(object, member.name), reason });
  for (const object of doomed) ledger.put('plan.delete', entryOf(object, "it has the hub's marks, but no Work"));
  for (const { object, reason } of handedOver) ledger.put('plan.keep', entryOf(object, reason));
  for (const entry of spared) ledger.put('plan.keep', entry);

  const leaving = [...doomed];
  for (const placed of ledger.items('inventory').filter(({ keep }) => !keep)) {
    const object = scan.kinds.has(groupKind(placed)) ? await member.find(placed) : undefined;
    if (!object) continue;
    if (hub.marks.prove(object, placed)) (isContainer(object) ? containers : leaving).push(object);
    else {
      ledger.drop('plan.delete', placed);
      ledger.put('plan.keep', entryOf(object, 'the hub does not manage it'));
    }
  }
  const endpoints = scan.objects.filter(
    ({ kind, metadata }) => kind === 'Endpoints' && Object.keys(metadata.labels).some((key) => hub.marks.isMark(key)),
  );
  const going = new Set(
    [...leaving, ...endpoints, ...dependentsOf(scan, leaving, [])].map(({ metadata }) => metadata.uid),
  );
  for (const container of containers) {
    const protection = hub.marks.protectionOf(container);
    const reason = protection ? `protected by ${protection}` : await reasonToKeep(container, member, scan, going);
    ledger.put(reason ? 'plan.keep' : 'plan.delete', entryOf(container, reason ?? "it holds nothing but the hub's"));
  }
  const [gap] = scan.gaps;
  if (gap) ledger.put('plan.risks', { object: look.target, reason: 'MemberUnreadable', message: gap.message });
}

function planUnseenMember({ ledger, target }: Look, error?: string): void {
  for (const placed of ledger.items('inventory').filter((object) => isContainer(object) && !object.keep)) {
    ledger.put('plan.keep', { ...toReference(placed), reason: 'it cannot be seen to be empty' });
  }
  const unverifiable = 'there is no way into it, so its cleanup rests on its agent’s word; pass --member-kubeconfig';
  const reason = error ? 'MemberUnreachable' : 'MemberNotVisible';
  ledger.put('plan.risks', { object: target, reason, message: error ?? unverifiable });
}
