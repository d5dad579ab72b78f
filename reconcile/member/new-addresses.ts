import { z } from 'zod';
import type { KubeClient } from '../../kube/client.js';
import { conditionOf, conditionSchema, listOf, POD, referenceTo } from '../../kube/objects.js';
import { addressOf, type Reference } from '../../model/reference.js';
import type { MemberPass } from '../adapter/contract.js';
import type { MemberCluster } from '../adapter/facts.js';
import { answerOf, OtherMembers } from '../evidence/other-members.js';
import { Memo, Recent } from '../memo.js';
import { type Entrance, readEntrances } from './entrances.js';

/** A message has room for few clusters, and each entrance costs a list of Pods in each. */
const [CLUSTERS_SHOWN, ENTRANCES_READ] = [3, 50];
/** Somebody may be about to move traffic by what the gate says. */
const [ASKED_AGE_MS, APPROVED_AGE_MS] = [3000, 60_000];

const podSchema = z.object({ status: z.object({ conditions: listOf(conditionSchema) }).prefault({}) });
const readings = new Recent<Map<string, string>>();
const entrancesIn = new Memo<Promise<Entrance[]>>();

/** Gives, for each of the hub's entrances, a sentence on where else it serves and whether that is ready. */
export async function newAddressesOf(
  pass: MemberPass,
  entrances: Reference[],
): Promise<(entrance: Reference) => string> {
  const isAsked = pass.ledger.items('blockers').some(({ reason }) => reason === 'ServesTraffic');
  const sentences = await readings.read(pass, isAsked ? ASKED_AGE_MS : APPROVED_AGE_MS, async () => {
    const read = new Map<string, string>();
    for (const entrance of entrances.slice(0, ENTRANCES_READ))
      read.set(addressOf(entrance), await sentenceOn(pass, entrance));
    return read;
  });
  return (entrance) => sentences.get(addressOf(entrance)) ?? 'Its new address has not been looked up';
}

async function sentenceOn(pass: MemberPass, entrance: Reference): Promise<string> {
  const hosts = await pass.hub.hostsOf(pass, entrance);
  if (hosts.length === 0) return 'It is in no other cluster yet';
  const places = await Promise.all(hosts.slice(0, CLUSTERS_SHOWN).map((host) => placeIn(pass, host, entrance)));
  const more = hosts.length > CLUSTERS_SHOWN ? `; and in ${hosts.length - CLUSTERS_SHOWN} more clusters` : '';
  return `New: ${places.join('; ')}${more}`;
}

async function placeIn(pass: MemberPass, host: MemberCluster, wanted: Reference): Promise<string> {
  const { name } = host.metadata;
  const entry = await pass.session.cache(OtherMembers).enter(pass, host);
  if (!entry.api) return `${name}, which was not seen (${entry.why})`;
  const { api } = entry;
  const all = await answerOf(entrancesIn.get(pass, name, () => readEntrances(api)));
  if (typeof all === 'string') return `${name}, which was not seen (${all})`;
  const entrance = all.find((it) => addressOf(referenceTo(it)) === addressOf(wanted));
  if (!entrance) return `${name}, where it is not seen yet`;
  const ready = await answerOf(readyBehind(api, entrance));
  const behind = typeof ready === 'string' ? `its Pods were not seen (${ready})` : describeReadiness(ready);
  return `${entrance.addresses.join(', ').slice(0, 200) || 'no address yet'} in ${name}, ${behind}`;
}

function describeReadiness(counts: number[]): string {
  const total = counts.reduce((sum, count) => sum + count, 0);
  const unserved = counts.filter((count) => count === 0).length;
  if (total === 0) return 'NOT READY: no ready Pod is seen behind it';
  return unserved > 0
    ? `NOT READY: ${unserved} of its Services have no ready Pod`
    : `ready with ${total} Pod${total === 1 ? '' : 's'}`;
}

/** For each of its Services. One that is missing, or has no selector, counts as having none. */
function readyBehind(api: KubeClient, { metadata: { namespace }, backends }: Entrance): Promise<number[]> {
  const selectors = new Map(
    backends.map(({ name, selector }) => [
      name,
      Object.entries(selector)
        .map((it) => it.join('='))
        .join(),
    ]),
  );
  return Promise.all(
    [...selectors.values()].map(async (labelSelector) => {
      if (!labelSelector) return 0;
      const { items } = await api.snapshot(POD, { namespace, labelSelector }, (pod) => {
        return (
          !pod.metadata.deletionTimestamp &&
          conditionOf(podSchema.parse(pod).status.conditions, 'Ready')?.status === 'True'
        );
      });
      return items.filter(Boolean).length;
    }),
  );
}
