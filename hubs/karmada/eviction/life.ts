import type { MoveFacts, TargetFacts } from '../../../model/evidence/facts.js';
// Karmada takes 35 to 40 s to notice a dead member, and its last reports stand until then.
import { z } from 'zod';
import { TIMINGS } from '../../../model/timings.js';
import type { MemberPass } from '../../../reconcile/adapter/contract.js';
import { answerOf, OtherMembers } from '../../../reconcile/evidence/other-members.js';
import { SignsOfLife } from '../../../reconcile/evidence/signs-of-life.js';
import { Memo } from '../../../reconcile/memo.js';
import type { Cluster } from '../api/cluster.js';
import { CLUSTER, CREDENTIALS_NAMESPACE, LEASE } from '../api/names.js';
import type { HubSnapshot } from '../api/snapshot.js';

type Sign = Pick<TargetFacts, 'life' | 'whyNotAlive'>;

const leaseSchema = z.object({ renewTime: z.string().optional(), leaseDurationSeconds: z.number().default(40) });
/** An agent renews its lease four times in its duration. */
const RENEWALS = 4;

const signs = new Memo<Promise<Sign>>();

/** The same move, with each target's life as it shows now. */
export async function confirmLife(pass: MemberPass, snapshot: HubSnapshot, move: MoveFacts): Promise<MoveFacts> {
  const confirm = async (target: TargetFacts): Promise<TargetFacts> =>
    target.life === 'down' ? target : { ...target, ...(await signOf(pass, snapshot, target.cluster)) };
  return { ...move, staying: await Promise.all(move.staying.map(confirm)) };
}

export function signOf(pass: MemberPass, snapshot: HubSnapshot, name: string): Promise<Sign> {
  const cluster = snapshot.cluster(name);
  return signs.get(pass, name, () => (cluster ? probe(pass, cluster) : Promise.resolve({ life: 'down' })));
}

/** It is asked itself, or through the hub's proxy. Only one that has never answered goes by its agent's lease. */
async function probe(pass: MemberPass, cluster: Cluster): Promise<Sign> {
  const { name } = cluster.metadata;
  const { api } = pass.hub;
  if (name === pass.target.name && typeof (await answerOf(pass.member())) === 'object') return { life: 'alive' };
  const entry = await pass.session.cache(OtherMembers).enter(pass, cluster);
  if (entry.api) return { life: 'alive' };
  const path = `${await api.pathOf({ ...CLUSTER, name })}/proxy/version`;
  if (typeof (await answerOf(api.transport.json({ method: 'GET', path }))) !== 'string') return { life: 'alive' };
  // One failed request must not be enough for an approval that was given in advance.
  const life = entry.failingMs < TIMINGS.settleMs ? 'awaited' : 'silent';
  if (!cluster.hasAgent || entry.answeredBefore) return { life, whyNotAlive: entry.why };

  const lease = await answerOf(api.get({ ...LEASE, namespace: CREDENTIALS_NAMESPACE, name }));
  if (typeof lease === 'string') return { life, whyNotAlive: `${entry.why}; and its lease is unread: ${lease}` };
  const { renewTime = '', leaseDurationSeconds } = leaseSchema.parse(lease?.spec ?? {});
  const byLease = pass.session
    .cache(SignsOfLife)
    .lifeOf(pass, name, renewTime, (leaseDurationSeconds * 1000) / RENEWALS);
  return { life: byLease, whyNotAlive: 'its agent has not been seen to renew its lease' };
}
