import { CLAIM, CORDON, ownClaim, rivalClaim } from './claim.js';
import type { Look } from './survey/look.js';
import { TeardownFailure } from './survey/observe.js';
import { livingTarget } from './target.js';

/** Claims the cluster and taints it, in one write. Every later step checks that both still stand. */
export async function cordon(look: Look): Promise<boolean> {
  const cluster = await livingTarget(look);
  const rival = rivalClaim(look, cluster);
  const cordoning = look.summary.steps.some(({ name, state }) => name === 'cordon' && state === 'running');
  if (rival && !(look.options.takeOver && cordoning)) {
    if (!look.isFresh()) return false;
    throw new TeardownFailure(rival.code, rival.message);
  }
  const tainted = cluster.taints.some(({ key, effect }) => key === CORDON.key && effect === CORDON.effect);
  if (tainted && !rival && CLAIM in cluster.metadata.annotations) return true;

  look.patch(cluster, {
    metadata: { annotations: { [CLAIM]: JSON.stringify(ownClaim(look)) } },
    spec: { taints: tainted ? cluster.taints : [...cluster.taints, CORDON] },
  });
  return false;
}
