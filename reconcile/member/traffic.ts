import { referenceTo } from '../../kube/objects.js';
import type { Risk } from '../../model/lists.js';
import { addressOf, describe, groupKind, type Reference } from '../../model/reference.js';
import { selects } from '../../model/selector.js';
import type { MemberPass } from '../adapter/contract.js';
import type { Manifest } from '../adapter/manifest.js';
import { backendsOf, isEntrance } from '../eviction/backends.js';
import { Recent } from '../memo.js';
import { type Entrance, readEntrances, SERVICE, whereItServes } from './entrances.js';
import { newAddressesOf } from './new-addresses.js';
import { unlessForbidden } from './uses.js';
import type { MemberView } from './view.js';

export const SERVES_TRAFFIC = 'ServesTraffic';
export const SERVICE_PROVIDER = 'ServiceProvider';
const entrances = new Recent<Entrance[] | undefined>();

export interface Traffic {
  risk: Risk;
  /** The hub's objects that it reaches, and that leave. */
  served: Reference[];
}

/** What the hub places in the member, and has not begun to take away. */
export async function standingManifests(pass: MemberPass): Promise<Manifest[]> {
  const works = await pass.hub.works(pass);
  return works.filter(({ metadata }) => !metadata.deletionTimestamp).flatMap(({ manifests }) => manifests);
}

/** What the hub has yet to take out of the member. */
export async function departingManifests(pass: MemberPass): Promise<Manifest[]> {
  const kept = new Set((await pass.hub.placed(pass)).filter(({ keep }) => keep).map(addressOf));
  const stays = (object: Reference): boolean =>
    kept.has(addressOf(object)) || pass.isLeft(object) || !!pass.ledger.find('shared', object);
  return (await standingManifests(pass)).filter(({ object }) => !stays(pass.inMember(object)));
}

/** The ways into the member that stop serving as the hub's objects go. No address follows a workload to another cluster. */
export async function trafficRisks(
  pass: MemberPass,
  maxAgeMs: number,
  enter = (): Promise<MemberView | undefined> => pass.member(),
): Promise<Traffic[]> {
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
  const found = new Map<string, Traffic>();
  const note = (entrance: Reference, message: string, served: Manifest[]): void => {
    const object = pass.inMember({ ...entrance, uid: undefined });
    found.set(addressOf(object), {
      risk: { object, reason: SERVES_TRAFFIC, message },
      served: served.map((it) => it.object),
    });
  };
  for (const { object, reason, message } of seen ? [] : pass.ledger.items('plan.risks'))
    if (reason === SERVES_TRAFFIC && !pass.isLeft(object)) note(object, message, []);
  const own = departing.filter(isEntrance);
  const addresses = await newAddressesOf(
    pass,
    own.map(({ object }) => object),
  );
  const losses = new Map(
    own.map(({ object }) => [addressOf(object), `its address does not follow it. ${addresses(object)}`]),
  );
  for (const manifest of own)
    note(
      manifest.object,
      `it serves from here, and ${losses.get(addressOf(manifest.object))}`,
      backendsOf(manifest, departing),
    );
  const all = works.flatMap(({ manifests }) => manifests);
  for (const left of all.filter((manifest) => isEntrance(manifest) && pass.isLeft(manifest.object))) {
    const served = backendsOf(left, all).filter(({ object }) => !pass.isLeft(object));
    if (served[0]) note(left.object, `it serves from here, and ${describe(served[0].object)} leaves it`, served);
  }
  for (const entrance of (seen ?? []).filter(({ metadata }) => !metadata.deletionTimestamp)) {
    const object = referenceTo(entrance);
    const served = departing.filter((it) => dependsOn(entrance, it));
    const loss = losses.get(addressOf(object)) ?? (served[0] && `${describe(served[0].object)} leaves it`);
    if (loss) note(object, `it serves from here${whereItServes(entrance)}, and ${loss}`, served);
  }
  return [...found.values()];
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
