// No condition turns False when a member dies, and its bindings stay Available.
import { configuredMember } from '../../../config/configured-clusters.js';
import type { TargetFacts } from '../../../model/evidence/facts.js';
import type { MemberPass } from '../../../reconcile/adapter/contract.js';
import { answerOf, OtherMembers } from '../../../reconcile/evidence/other-members.js';
import { SignsOfLife, sinceUnpause } from '../../../reconcile/evidence/signs-of-life.js';
import type { Cluster } from '../api/cluster.js';
import type { Copy, HubSnapshot } from '../api/snapshot.js';

const FIRST_REPEAT_MS = 2000;
const LONGEST_LIST_MS = 15_000;

/** Whether there should be a way into the member. The hub has none. */
export async function hasWayInto(pass: MemberPass, cluster: string): Promise<boolean> {
  if (cluster === pass.target.name) return pass.facts.memberVisible === true && !pass.health.unseen;
  return configuredMember(await pass.session.source(), cluster) !== undefined;
}

export async function lifeOf(
  pass: MemberPass,
  snapshot: HubSnapshot,
  copy: Copy,
): Promise<Pick<TargetFacts, 'life' | 'whyNotAlive'>> {
  const cluster = snapshot.cluster(copy.cluster);
  if (!cluster || cluster.downtime)
    return { life: 'down', whyNotAlive: `not ready: ${cluster?.downtime?.why ?? 'it has left'}` };
  if (copy.cluster !== snapshot.name && !snapshot.isHost(copy.cluster))
    return { life: 'down', whyNotAlive: 'leaving too' };
  const answer = await ask(pass, cluster);
  if (answer) return answer === true ? { life: 'alive' } : { life: 'silent', whyNotAlive: answer };

  const periodMs = cluster.spec.heartbeatPeriodSeconds * 1000;
  const watch = (uid: string, sign = ''): TargetFacts['life'] =>
    pass.session.cache(SignsOfLife).lifeOf(pass, uid, sign, periodMs);
  const byHeartbeat = watch(cluster.metadata.uid, cluster.heartbeat);
  const byWorks = copy.works.map(({ metadata, sign }) => watch(metadata.uid, sign));
  if (isAlive(pass, copy, [byHeartbeat, ...byWorks].includes('alive'))) return { life: 'alive' };
  return { life: byHeartbeat, whyNotAlive: byHeartbeat === 'silent' ? 'its heartbeat has not advanced' : undefined };
}

interface Sign {
  seenAt: number;
  repeatedAt?: number;
}
class LastSigns extends Map<string, Sign> {}

/** A pass that decides to write is repeated on a fresh list, which on a large hub takes longer than a sign of life lasts. */
function isAlive({ session, summary, now, fresh }: MemberPass, { binding }: Copy, showsSign: boolean): boolean {
  const known = session.cache(LastSigns);
  const key = sinceUnpause(summary, binding?.metadata.uid);
  const last = known.get(key);
  if (!fresh) {
    known.set(key, { seenAt: showsSign ? now : -Infinity });
    return showsSign;
  }
  const isRepeat = last !== undefined && (last.repeatedAt ??= now) === now && now - last.seenAt <= LONGEST_LIST_MS;
  return showsSign || isRepeat;
}

/** True if it answers, and why not if it used to. */
async function ask(pass: MemberPass, cluster: Cluster): Promise<true | string | undefined> {
  if (!(await hasWayInto(pass, cluster.metadata.name))) return undefined;
  if (cluster.metadata.name === pass.target.name)
    return answerOf(pass.member().then((member) => member?.api.identity().then(() => true as const)));
  const entry = await pass.session.cache(OtherMembers).enter(pass, cluster);
  return entry.api ? true : entry.answeredBefore ? entry.why : undefined;
}

/** The last prompt to a member, and how things stood before it. */
interface Prompt {
  generation?: number;
  heartbeat?: string;
  at: number;
  restMs: number;
}
class Prompts extends Map<string, Prompt> {}

/**
 * Spares the wait for the next heartbeat, which is a minute by default. An agent sends one whenever the spec of its
 * InternalMemberCluster changes, and the hub puts that spec back by itself. Where the write is refused, it is waited for.
 */
export function promptHeartbeat(pass: MemberPass, { internal, spec, heartbeat }: Cluster): void {
  if (internal?.spec.heartbeatPeriodSeconds !== spec.heartbeatPeriodSeconds) return;
  const { uid, generation, resourceVersion } = internal.metadata;
  const known = pass.session.cache(Prompts);
  const last = known.get(uid);
  const restMs = last && last.heartbeat === heartbeat ? 2 * last.restMs : FIRST_REPEAT_MS;
  const isResting = last && pass.now - last.at < Math.min(last.restMs, restMs);
  const prompt = isResting ? last : { generation, heartbeat, at: pass.now, restMs };
  known.set(uid, prompt);
  if (prompt.generation !== generation || pass.session.waitTracker.refusalOf(uid, resourceVersion)) return;
  const period = spec.heartbeatPeriodSeconds;
  pass.patch(internal, { spec: { heartbeatPeriodSeconds: period > 1 ? period - 1 : 2 } });
}
