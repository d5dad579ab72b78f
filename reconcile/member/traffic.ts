import { referenceTo } from '../../kube/objects.js';
import type { Risk } from '../../model/lists.js';
import { addressOf, describe, groupKind, type Reference } from '../../model/reference.js';
import { selects } from '../../model/selector.js';
import type { MemberPass } from '../adapter/contract.js';
import type { Manifest } from '../adapter/manifest.js';
import { Recent } from '../memo.js';
import { type Entrance, INGRESS, readEntrances, SERVICE, whereItServes } from './entrances.js';
import { unlessForbidden } from './uses.js';
import type { MemberView } from './view.js';

export const SERVES_TRAFFIC = 'ServesTraffic';
export const SERVICE_PROVIDER = 'ServiceProvider';
const ENTRANCE_KINDS = [groupKind(INGRESS), 'gateway.networking.k8s.io/Gateway'];
const entrances = new Recent<Entrance[] | undefined>();

/** What the hub has yet to take out of the member. */
export async function departingManifests(pass: MemberPass): Promise<Manifest[]> {
  const kept = new Set((await pass.hub.placed(pass)).filter(({ keep }) => keep).map(addressOf));
  const stays = (object: Reference): boolean => kept.has(addressOf(object)) || !!pass.ledger.find('shared', object);
  return (await pass.hub.works(pass))
    .filter(({ metadata }) => !metadata.deletionTimestamp)
    .flatMap(({ manifests }) => manifests)
    .filter(({ object }) => !stays(pass.inMember(object)));
}

/** The ways into the member that stop serving as the hub's objects go. No address follows a workload to another cluster. */
export async function trafficRisks(
  pass: MemberPass,
  maxAgeMs: number,
  enter = (): Promise<MemberView | undefined> => pass.member(),
): Promise<Risk[]> {
  const works = await pass.hub.works(pass);
  if (works.length === 0) return [];
  // A member that may not show them is judged by what the hub has placed there, and by what the plan saw.
  const seen = await entrances.read(pass, maxAgeMs, async () => {
    const member = await enter();
    return member && readEntrances(member.api).catch(unlessForbidden);
  });
  if (seen?.length === 0 && !works.some(({ manifests }) => manifests.some(isEntrance))) return [];
  const departing = await departingManifests(pass);
  if (departing.length === 0) return [];
  const risk = (object: Reference, message: string): Risk => ({
    object: pass.inMember({ ...object, uid: undefined }),
    reason: SERVES_TRAFFIC,
    message,
  });
  const own = departing
    .filter(isEntrance)
    .map(({ object }) => risk(object, 'it serves from here, and its address does not follow it'));
  const earlier = seen ? [] : pass.ledger.items('plan.risks').filter(({ reason }) => reason === SERVES_TRAFFIC);
  const risks = new Map([...earlier, ...own].map((it) => [addressOf(it.object), it]));

  for (const entrance of (seen ?? []).filter(({ metadata }) => !metadata.deletionTimestamp)) {
    const object = referenceTo(entrance, pass.target.name);
    const served = risks.has(addressOf(object)) ? undefined : departing.find((it) => dependsOn(entrance, it));
    if (!served && !risks.has(addressOf(object))) continue;
    const loss = served ? `${describe(served.object)} leaves it` : 'its address does not follow it';
    risks.set(addressOf(object), risk(object, `it serves from here${whereItServes(entrance)}, and ${loss}`));
  }
  return [...risks.values()];
}

function isEntrance({ object, balancesLoad }: Manifest): boolean {
  return balancesLoad === true || ENTRANCE_KINDS.includes(groupKind(object));
}

function dependsOn({ metadata, backends }: Entrance, { object, podLabels }: Manifest): boolean {
  if (object.namespace && object.namespace !== metadata.namespace) return false;
  const isBackend = ({ name, selector }: Entrance['backends'][number]): boolean =>
    (groupKind(object) === groupKind(SERVICE) && name === object.name) ||
    (podLabels !== undefined && Object.keys(selector).length > 0 && selects({ matchLabels: selector }, podLabels));
  return (
    backends.some(isBackend) ||
    metadata.ownerReferences.some((owner) => groupKind(owner) === groupKind(object) && owner.name === object.name)
  );
}
