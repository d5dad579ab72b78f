import { isContainer } from '../model/roles.js';
import { awaitWorkFinalization } from './await-work-finalization.js';
import { CREDENTIALS_FINALIZER } from './claim.js';
import type { MemberCluster } from './hubs/hub.js';
import { referenceTo } from './kube/objects.js';
import { expectRevoked, revoke } from './member/revoke.js';
import { protectionsOf } from './preflight.js';
import type { Look } from './survey/look.js';
import { findTarget, livingTarget } from './target.js';
import { verify } from './verify-member-cleanup.js';

const [OWNED, EXTRA] = ['registration', 'registration-extra'];

/**
 * The hub needs its credentials for the member until its last Work is gone, and they vanish with the cluster's object.
 * So a finalizer holds that object while the member is checked once more and the credentials are revoked there.
 */
export async function deleteCluster(look: Look): Promise<boolean> {
  const cluster = await findTarget(look);
  const held = cluster?.metadata.finalizers.includes(CREDENTIALS_FINALIZER);
  if (!look.facts.memberClean && !(held && cluster?.metadata.deletionTimestamp)) return startDeletion(look);

  if (!(await look.hub.forget(look))) return false;
  if (!look.facts.memberClean) return checkMemberOnceMore(look);
  if (!(await revoke(look))) return false;
  if (cluster && held) {
    const finalizers = cluster.metadata.finalizers.filter((finalizer) => finalizer !== CREDENTIALS_FINALIZER);
    look.patch(cluster, { metadata: { finalizers } });
    return false;
  }
  return awaitRegistrationGone(look);
}

async function startDeletion(look: Look): Promise<false> {
  const cluster = await livingTarget(look);
  const finalized = await awaitWorkFinalization(look);
  look.progress = undefined;
  if (!finalized || !(await isUnprotected(look, cluster))) return false;

  const { finalizers } = cluster.metadata;
  const { owned, extra, kept } = await look.hub.registration();
  for (const object of [cluster, ...owned]) look.expect(OWNED, referenceTo(object));
  for (const object of extra) look.expect(EXTRA, referenceTo(object));
  for (const entry of kept) look.ledger.put('receipt.kept', entry);

  if (!finalizers.includes(CREDENTIALS_FINALIZER)) {
    look.patch(cluster, { metadata: { finalizers: [...finalizers, CREDENTIALS_FINALIZER] } });
  } else if ((await look.hub.withdraw(look)) && look.isFresh()) look.delete(cluster);
  return false;
}

async function isUnprotected(look: Look, cluster: MemberCluster): Promise<boolean> {
  const protections = await protectionsOf(look, cluster);
  for (const risk of protections) look.wait({ ...risk, remedy: 'Remove the protection.', atOnce: true });
  return protections.length === 0;
}

async function checkMemberOnceMore(look: Look): Promise<false> {
  if (!(await verify(look, { withContainers: true }))) return false;
  const { ledger, facts } = look;
  expectRevoked(look, await look.hub.grant(await look.member()));
  const stillRuns = ledger.items('inventory').some((placed) => placed.keep && !isContainer(placed));
  // Whether a volume's storage was released is not checked, so any volume rules it out.
  const hadVolumes = ledger.items('damage.outage').some(({ reason }) => reason === 'DataLoss');
  facts.safeToDestroy = facts.verification === 'verified' && !stillRuns && !hadVolumes;
  facts.memberClean = true;
  return false;
}

async function awaitRegistrationGone(look: Look): Promise<boolean> {
  for (const outcome of look.expected(OWNED, EXTRA)) {
    const object = await look.hub.api.get(outcome.object);
    const successor = outcome.stage === EXTRA && (await look.hub.cluster());
    if (!object) look.settle(outcome);
    else if (successor && successor.metadata.uid !== look.target.uid) {
      look.forget(outcome);
      look.ledger.put('receipt.kept', { ...outcome.object, reason: 'a new cluster of that name uses it' });
    } else if (outcome.stage === EXTRA && !object.metadata.deletionTimestamp) look.delete(object);
    else look.waitUntilGone(object);
  }
  return look.expected(OWNED, EXTRA).length === 0;
}
