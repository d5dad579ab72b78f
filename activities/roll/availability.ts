// Whether the fleet can do without one more cluster.
import type { Left, Risk } from '../../model/lists.js';
import { addressOnHub, describe } from '../../model/reference.js';
import { isActive, type RollCluster } from '../../model/roll/clusters.js';
import { isSerious } from '../../model/severity.js';
import { shortened } from '../../model/text.js';
import { isCordoned } from '../../reconcile/cluster/claim.js';
import { waitOnError } from '../../reconcile/loop.js';
import { Recent } from '../../reconcile/memo.js';
import type { Wait } from '../../reconcile/pass.js';
import { REHEARSAL_AGE_MS } from '../rehearsal.js';
import type { RollPass } from './pass.js';
import { rehearse } from './rehearsal.js';
import { isForeseen, serves, stayingIn } from './staying.js';

const OUT_AT_ONCE = 'OutAtOnce';
const overlaps = new Recent<{ with: string; loss?: string }>();

export function limitOf({ target, options: { maxUnavailable = 1 } }: RollPass): Risk | undefined {
  const message = `up to ${maxUnavailable} clusters are out at once`;
  return maxUnavailable > 1
    ? { object: { ...target, uid: `${maxUnavailable}` }, reason: OUT_AT_ONCE, message }
    : undefined;
}

/** --max-unavailable can be changed in an open roll. Raising it takes the plan's approval again. */
export function isLimitApproved(pass: RollPass): boolean {
  const limit = limitOf(pass);
  const covers = pass.ledger
    .items('damage.plan')
    .some(
      (it) =>
        it.reason === OUT_AT_ONCE && Number(it.uid) > Number(limit?.object.uid) && pass.damage.signerOf('plan', it),
    );
  return !limit || covers || pass.isApproved('plan', limit);
}

/** Of a selector's roll only its own clusters count, as the hub's others may be another fleet altogether. */
export async function tooManyOut(pass: RollPass, next: RollCluster): Promise<Risk | undefined> {
  const { clusters, summary, options } = pass;
  const own = new Set(clusters.map(({ target }) => target.name));
  const down = (await pass.members())
    .filter((it) => (own.has(it.metadata.name) || !summary.request.bySelector) && (!it.ready || isCordoned(it)))
    .map(({ metadata }) => metadata.name);
  const out = new Set([...down, ...clusters.filter(isActive).map(({ target }) => target.name)]);
  out.delete(next.target.name);
  const { maxUnavailable = 1 } = options;
  if (out.size < maxUnavailable) return undefined;
  const names = shortened([...out].sort().join(', '), 300);
  const message = `it waits while ${names} ${out.size > 1 ? 'are' : 'is'} down or drained, as at most ${maxUnavailable} may be out`;
  return { object: next.target, reason: 'TooManyOut', message };
}

export async function whyNotNow(pass: RollPass, next: RollCluster): Promise<Wait | undefined> {
  const crowded = await tooManyOut(pass, next);
  if (crowded) return { ...crowded, remedy: 'Bring one back, or repeat the command with a higher --max-unavailable.' };
  return whyNotBeside(pass, next).catch((error: unknown) => waitOnError(pass, error));
}

/** For a cluster that is in service again after a failure. */
export async function mayDrainAgain(pass: RollPass, cluster: RollCluster): Promise<boolean> {
  const moving = pass.clusters.find(({ phase }) => phase === 'draining' || phase === 'restoring');
  const obstacle = moving ? awaiting(cluster, `it waits for ${moving.target.name}`) : await whyNotNow(pass, cluster);
  if (obstacle) pass.wait({ ...obstacle, atOnce: true });
  return !obstacle && isLimitApproved(pass);
}

const awaiting = ({ target }: RollCluster, message: string): Wait => ({
  object: target,
  reason: 'AwaitsOthers',
  message,
  remedy: 'Wait.',
});

/** Two clusters may be the only places of one workload, or may together be more than the rest can carry. */
async function whyNotBeside(pass: RollPass, next: RollCluster): Promise<Wait | undefined> {
  const active = pass.clusters.filter(isActive);
  if (active.length === 0) return undefined;
  const names = [...active, next].map(({ target }) => target.name).join();
  const read = async (): Promise<{ with: string; loss?: string }> => ({
    with: names,
    loss: await lossBeside(pass, next, active),
  });
  const recent = await overlaps.read(pass, REHEARSAL_AGE_MS, read);
  // Only a cause to wait may be old.
  const { loss } = recent.with === names && recent.loss ? recent : await overlaps.read(pass, 1, read);
  return loss
    ? awaiting(next, `it waits for ${active.map(({ target }) => target.name).join(', ')}: ${loss}`)
    : undefined;
}

/** What draining it now would cost, beyond what the plan foresaw with this cluster alone. */
async function lossBeside(pass: RollPass, next: RollCluster, active: RollCluster[]): Promise<string | undefined> {
  const { risks, lists } = await rehearse(pass, next);
  const risk = risks.find((it) => {
    const planned = pass.ledger.find('plan.risks', it);
    return isSerious(it) && (!planned || (it.readyAfter ?? 0) < (planned.readyAfter ?? 0));
  });
  if (risk) return `${describe(risk.object)}: ${risk.message}`;
  // What is left has no risk of its own.
  const downAlready = new Set(active.flatMap((it) => stayingIn(pass, it)).map(addressOnHub));
  const isLost = (it: Left): boolean => serves(it) && (!isForeseen(pass, it) || downAlready.has(addressOnHub(it)));
  const left = lists.items('left').find(isLost);
  return left && `${describe(left)} would stay, and go down with it`;
}
