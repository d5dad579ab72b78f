/*
 * An address must never answer with nothing behind it, so it does not wait for its workloads to go, as all else does:
 *
 *   all its backends are proven elsewhere → it is let go → it is seen gone → they are let go
 */
import { addressOf, type Reference, toReference } from '../../../model/reference.js';
import type { MemberPass } from '../../../reconcile/adapter/contract.js';
import { backendsOf, isEntrance } from '../../../reconcile/eviction/backends.js';
import type { MemberView } from '../../../reconcile/member/view.js';
import { awaitGone } from '../../../reconcile/stuck.js';
import { type Copy, hasLeft, type HubSnapshot } from '../api/snapshot.js';

const isStanding = (copy: Copy): boolean =>
  !hasLeft(copy) && !copy.keep && !!copy.work && !copy.work.metadata.deletionTimestamp;

/** The load balancers and Ingresses that are still to go, with the workloads behind each. One with none known is left out. */
export function entrancesIn(pass: MemberPass, snapshot: HubSnapshot): Map<Copy, Copy[]> {
  const fronts = snapshot.copies.filter(
    (copy) => copy.work?.manifests.some(isEntrance) && isStanding(copy) && !copy.required,
  );
  if (fronts.length === 0 || pass.health.down) return new Map();
  const manifests = snapshot.works.flatMap((work) => work.manifests);
  const copies = new Map(snapshot.copies.filter(isStanding).map((copy) => [copy.work?.manifests[0], copy]));
  const entries = fronts.map((front): [Copy, Copy[]] => {
    const backends = (front.work?.manifests ?? []).flatMap((manifest) => backendsOf(manifest, manifests));
    return [front, backends.flatMap((manifest) => copies.get(manifest) ?? [])];
  });
  // An operator goes only after its custom resources, which may wait for the other backends.
  return new Map(
    entries.filter(([, backends]) => backends.length > 0 && backends.every(({ role }) => role === 'workload')),
  );
}

export function noteTakenDown({ ledger }: MemberPass, entrance: Copy, backends: Copy[]): void {
  for (const { template } of backends)
    ledger.put('backends', { workload: template, entrance: toReference({ ...entrance.template, uid: undefined }) });
}

/** The addresses of the workloads whose entrance has been let go, and has not gone yet. */
export async function awaitTakenDown(
  pass: MemberPass,
  snapshot: HubSnapshot,
  member?: MemberView,
): Promise<Set<string>> {
  const waiting = new Set<string>();
  if (pass.ledger.size('backends') === 0) return waiting;
  const present = new Set(snapshot.works.flatMap(({ manifests }) => manifests.map(({ object }) => addressOf(object))));
  const lingers = async (entrance: Reference): Promise<boolean> => {
    if (present.has(addressOf(entrance))) return true;
    // One that is not being deleted stays for somebody else.
    const object = await member?.find(entrance);
    return !!object?.metadata.deletionTimestamp && awaitGone(pass, object, { cluster: snapshot.name });
  };
  const answers = new Map<string, boolean>();
  for (const entry of pass.ledger.items('backends')) {
    const [workload, entrance] = [addressOf(entry.workload), addressOf(entry.entrance)];
    if (!present.has(workload)) {
      pass.ledger.drop('backends', entry);
      continue;
    }
    if (!answers.has(entrance)) answers.set(entrance, await lingers(entry.entrance));
    if (answers.get(entrance)) waiting.add(workload);
  }
  return waiting;
}

/** Put back, it would run where no address leads to it. */
export function hasLostEntrance({ ledger }: MemberPass, snapshot: HubSnapshot, { template }: Copy): boolean {
  const stands = (entrance: Reference): boolean =>
    snapshot.copies.some((copy) => addressOf(copy.template) === addressOf(entrance) && isStanding(copy));
  return ledger
    .items('backends')
    .some(({ workload, entrance }) => addressOf(workload) === addressOf(template) && !stands(entrance));
}
