import { KubeError } from '../../kube/errors.js';
import { referenceTo } from '../../kube/objects.js';
import { unmarking } from '../../model/protection.js';
import { remedyOf } from '../../model/remedy.js';
import type { MemberPass } from '../../reconcile/adapter/contract.js';
import type { MemberCluster } from '../../reconcile/adapter/facts.js';
import { CREDENTIALS_FINALIZER } from '../../reconcile/cluster/claim.js';
import { findNamesake, findTarget, isIntact } from '../../reconcile/cluster/target.js';
import { IN_MEMBER } from '../../reconcile/member/clean.js';
import { takeInventory } from '../../reconcile/member/evidence.js';
import { expectRevoked, revoke, unrevoked } from '../../reconcile/member/revoke.js';
import { assessSafety } from '../../reconcile/member/safety.js';
import { awaitGone, finalizerEntries } from '../../reconcile/stuck.js';
import { awaitWorkFinalization } from './await-work-finalization.js';
import { unseenObjects, weighAbandonment } from './dead-member.js';
import { protectionsOf } from './preflight.js';
import { verify } from './verify-member-cleanup.js';

const [OWNED, EXTRA] = ['registration', 'registration-extra'];

/**
 * The hub needs its credentials for the member until its last Work is gone, and they vanish with the cluster's object.
 * So a finalizer holds that object while the member is checked once more and the credentials are revoked there.
 */
export async function deleteCluster(pass: MemberPass): Promise<boolean> {
  const cluster = await findTarget(pass);
  if (cluster && isIntact(cluster)) return startDeletion(pass, cluster);

  if (!pass.facts.memberClean) {
    await takeInventory(pass);
    if (!(await weighAbandonment(pass))) return false;
    // It is read again by the fresh pass that ends this wait.
    if (pass.fresh || pass.health.abandoned || pass.expected(OWNED).length === 0) await recordDeletions(pass, cluster);
    return (await pass.hub.forget(pass)) && closeMember(pass);
  }
  if (!(await pass.hub.forget(pass)) || !(await revokeOrAbandon(pass))) return false;
  if (cluster?.metadata.finalizers.includes(CREDENTIALS_FINALIZER)) {
    const finalizers = cluster.metadata.finalizers.filter((finalizer) => finalizer !== CREDENTIALS_FINALIZER);
    pass.patch(cluster, { metadata: { finalizers } });
    return false;
  }
  return awaitRegistrationGone(pass);
}

async function startDeletion(pass: MemberPass, cluster: MemberCluster): Promise<false> {
  const finalized = await awaitWorkFinalization(pass);
  pass.progress = undefined;
  if (!finalized || !(await isUnprotected(pass))) return false;

  const { finalizers } = cluster.metadata;
  if (!finalizers.includes(CREDENTIALS_FINALIZER)) {
    pass.patch(cluster, { metadata: { finalizers: [...finalizers, CREDENTIALS_FINALIZER] } });
    return false;
  }
  const withdrawn = await pass.hub.withdraw(pass);
  if (withdrawn && pass.isFresh() && (await pass.hub.sharing.handOver(pass))) {
    await recordDeletions(pass, cluster);
    pass.delete(cluster);
  }
  return false;
}

async function isUnprotected(pass: MemberPass): Promise<boolean> {
  const protections = await protectionsOf(pass);
  for (const risk of protections) {
    const remedy = remedyOf('Remove the protection', unmarking(risk.object, pass.hub.marks.protectingLabels));
    pass.wait({ ...risk, ...remedy, atOnce: true });
  }
  return protections.length === 0;
}

async function recordDeletions(pass: MemberPass, cluster?: MemberCluster): Promise<void> {
  const { owned, extra, kept } = await pass.hub.registration(pass);
  for (const object of cluster ? [cluster, ...owned] : owned) pass.expect(OWNED, referenceTo(object));
  for (const object of extra) pass.expect(EXTRA, referenceTo(object));
  for (const entry of kept) pass.ledger.put('receipt.kept', entry);
  if (!pass.health.abandoned || !pass.health.down) return;
  // The hub's own way of forcing releases these, whether or not unmoor has to.
  for (const work of await pass.hub.works(pass)) {
    for (const entry of finalizerEntries(pass, work)) pass.ledger.put('receipt.abandoned', entry);
  }
}

/** The last word on the member: it is checked once more, or what may be in it is abandoned. */
async function closeMember(pass: MemberPass): Promise<false> {
  if (pass.health.unseen) await abandonUnseen(pass);
  else if ((await verify(pass, { withContainers: true })) && (await assessSafety(pass)))
    expectRevoked(pass, await pass.hub.grant(await pass.member()));
  else return false;
  pass.facts.memberClean = true;
  return false;
}

async function abandonUnseen(pass: MemberPass): Promise<void> {
  for (const entry of await unseenObjects(pass)) {
    pass.ledger.put('receipt.abandoned', entry);
    // It was let go of, but not seen to go.
    pass.ledger.drop('receipt.deleted', entry);
  }
  for (const outcome of [...pass.expected(IN_MEMBER), ...unrevoked(pass)]) pass.forget(outcome);
  pass.facts.verification = 'unverified';
  await assessSafety(pass);
}

/** The member may die even now. */
async function revokeOrAbandon(pass: MemberPass): Promise<boolean> {
  try {
    return await revoke(pass);
  } catch (error) {
    if (!(error instanceof KubeError)) throw error;
    if (!(await weighAbandonment(pass))) return false;
    if (!pass.health.unseen) throw error;
    await abandonUnseen(pass);
    return true;
  }
}

async function awaitRegistrationGone(pass: MemberPass): Promise<boolean> {
  for (const outcome of pass.expected(OWNED, EXTRA)) {
    const object = await pass.hub.api.get(outcome.object);
    if (!object) pass.settle(outcome);
    else if (outcome.stage === EXTRA && (await findNamesake(pass))) {
      pass.forget(outcome);
      pass.ledger.put('receipt.kept', { ...outcome.object, reason: 'a new cluster of that name uses it' });
    } else if (outcome.stage === EXTRA && !object.metadata.deletionTimestamp) pass.delete(object);
    else awaitGone(pass, object);
  }
  return pass.expected(OWNED, EXTRA).length === 0;
}
