import { requiresFinal } from '../../model/summary.js';
import type { MemberPass } from '../../reconcile/adapter/contract.js';
import type { MemberCluster } from '../../reconcile/adapter/facts.js';
import {
  CLAIM,
  cordonPatch,
  isCordoned,
  mayAdopt,
  ownClaim,
  readClaim,
  rivalClaim,
} from '../../reconcile/cluster/claim.js';
import { confirmTarget, findTarget } from '../../reconcile/cluster/target.js';
import { TeardownFailure } from '../../reconcile/endings.js';
import { type Edit, hasHeld, isContested, makeEdit } from '../../reconcile/writers/reverts.js';
import { mayProceed } from '../proceed.js';

const THE_CORDON: Edit = { code: 'Cordon', name: 'the cordon', field: 'taints' };

/** Claims the cluster and taints it, in one write. Every later step checks that both still stand. */
export async function cordon(pass: MemberPass): Promise<boolean> {
  await confirmTarget(pass);
  const cluster = await findTarget(pass);
  if (!cluster) return pass.skip();
  const rival = rivalClaim(pass, cluster);
  const cordoning = pass.summary.steps.some(({ name, state }) => name === 'cordon' && state === 'running');
  if (rival && !(cordoning && (await mayAdopt(pass, cluster)))) {
    if (!pass.isFresh()) return false;
    throw new TeardownFailure(rival.code, rival.message);
  }
  // No scheduler picks a cluster that is being deleted.
  const closed = !!cluster.metadata.deletionTimestamp || isCordoned(cluster);
  if (closed && !rival && CLAIM in cluster.metadata.annotations)
    return !!cluster.metadata.deletionTimestamp || (hasHeld(pass, cluster, THE_CORDON) && claimsGate(pass, cluster));
  if (isContested(pass, cluster, THE_CORDON) || (cordoning && !(await mayProceed(pass)))) return false;

  makeEdit(pass, cluster, THE_CORDON, {
    metadata: { annotations: { [CLAIM]: JSON.stringify(ownClaim(pass)) } },
    ...(!closed && cordonPatch(pass, cluster, true)),
  });
  return false;
}

/** Whoever takes over goes by the claim, so a gate that was added later is written there too. */
function claimsGate(pass: MemberPass, cluster: MemberCluster): boolean {
  const { terms } = readClaim(cluster.metadata.annotations[CLAIM]) ?? {};
  if (!terms || terms.requireApproval?.includes('final') || !requiresFinal(pass.summary)) return true;
  pass.patch(cluster, { metadata: { annotations: { [CLAIM]: JSON.stringify(ownClaim(pass)) } } });
  return false;
}
