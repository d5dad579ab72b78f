import type { MemberPass } from '../../reconcile/adapter/contract.js';
import { takeInventory } from '../../reconcile/member/evidence.js';
import { chooseLeft } from '../drain/left.js';
import { beforeRelease } from '../hooks/points.js';
import { mayTakeTurn } from '../proceed.js';
import { cordon } from './cordon.js';
import { weighAbandonment } from './dead-member.js';
import { acceptsSideEffects } from './side-effects.js';

/** Moves everything off the cluster, make before break. Later steps repeat it, and so catch what arrives late. */
export async function evictBindings(pass: MemberPass): Promise<boolean> {
  if (!(await cordon(pass))) return false;
  await takeInventory(pass);
  await chooseLeft(pass);
  if (!(await mayTakeTurn(pass))) return false;
  return beforeRelease(pass, async () => {
    const settled = await weighAbandonment(pass);
    const accepted = await acceptsSideEffects(pass);
    // Workloads move whether or not the member has been given up on.
    return (await pass.hub.evict(pass)) && settled && accepted;
  });
}
