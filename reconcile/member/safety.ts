import { hasCode, KubeError } from '../../kube/errors.js';
import { type PartialObject, referenceTo } from '../../kube/objects.js';
import type { KeptCode } from '../../model/kept.js';
import { kindOf } from '../../model/kinds.js';
import type { Ledger } from '../../model/ledger.js';
import type { Entry, Risk } from '../../model/lists.js';
import { groupKind, type Reference, toReference } from '../../model/reference.js';
import { isContainer, isVolume } from '../../model/roles.js';
import { UNVERIFIED, type Waivable } from '../../model/safety.js';
import { keptCodeOf } from '../../model/stored-sentences.js';
import type { MemberPass } from '../adapter/contract.js';
import { JOINED_TWICE, MEMBER_IS_HUB } from '../adapter/facts.js';
import { abandonedEarlier } from './abandoned-earlier.js';
import { type Entrance, INGRESS, readEntrances, SERVICE, whereItServes } from './entrances.js';
import { otherStakes } from './memberships.js';
import type { MemberView } from './view.js';
import { readVolumes, type Volume } from './volumes.js';

const ON_PURPOSE = new Set<KeptCode | undefined>(['KeepWorkloads', 'KeepSelector', 'Protected']);
/** How long a provisioner gets to delete a volume whose claim has gone. */
const RELEASE_WITHIN_MS = 60_000;

const ABANDONED = 'AbandonedFinalizer';

type Held = Entry & { cause: string };

interface Findings {
  held: Held[];
  warnings: Risk[];
  volumes: Volume[];
}

/**
 * Decides `safeToDestroy`, and lists what is held. Call it in the pass in which the member has been verified or given
 * up on. False while a volume is still being released.
 */
export async function assessSafety(pass: MemberPass): Promise<boolean> {
  const { ledger, facts, health, target } = pass;
  const member = health.unseen ? undefined : await pass.member();
  const { held, warnings, volumes }: Findings = member
    ? await inspect(pass, member)
    : { held: [], warnings: [], volumes: [] };
  if (volumes.filter((volume) => awaitsRelease(pass, volume)).length > 0) return false;

  for (const { object, held: reason } of volumes) {
    const entry = { ...referenceTo(object, target.name), reason };
    if (!reason) continue;
    held.push({ ...entry, cause: 'HeldVolume' });
    if (!object.metadata.deletionTimestamp && !ledger.find('receipt.kept', entry)) ledger.put('receipt.kept', entry);
  }
  const abandoned = ledger.items('receipt.abandoned');
  for (const entry of abandoned.filter(holdsInfrastructure)) {
    held.push({
      ...toReference(entry),
      cause: entry.finalizer ? ABANDONED : UNVERIFIED,
      reason: 'it was abandoned, so what it had outside the cluster may still exist',
    });
  }
  if (!member || facts.verification !== 'verified' || abandoned.length > 0) {
    const reason = member ? 'something of it was abandoned' : 'it was not seen, so nothing is known to be released';
    held.push({ ...target, cause: member && facts.verification === 'verified' ? ABANDONED : UNVERIFIED, reason });
  }
  for (const entry of member ? await abandonedEarlier(pass, member.id) : []) held.push({ ...entry, cause: ABANDONED });
  // A member that dies after it was seen still holds what it held then.
  if (member) ledger.clear('receipt.held');
  for (const entry of held) ledger.put('receipt.held', entry);
  for (const warning of warnings) ledger.put('receipt.warnings', warning);
  facts.safeToDestroy = held.length === 0;
  return true;
}

function holdsInfrastructure(object: Reference): boolean {
  return isVolume(object) || [SERVICE, INGRESS].map(groupKind).includes(groupKind(object));
}

export function keptOnPurpose(ledger: Ledger): Entry[] {
  return ledger.items('receipt.kept').filter((kept) => ON_PURPOSE.has(keptCodeOf(kept)));
}

async function inspect(pass: MemberPass, member: MemberView): Promise<Findings> {
  const { ledger, target } = pass;
  const kept = [...ledger.items('inventory').filter(({ keep }) => keep), ...keptOnPurpose(ledger)].filter(
    (it) => !isContainer(it),
  );
  const isLater = kindOf(pass.summary).followsRemoval;
  const held: Held[] = (isLater ? await stillIn(member, kept) : kept).map((object) => ({
    ...toReference(object),
    cause: 'Kept',
    reason: 'it is kept, and would be destroyed with the cluster',
  }));
  // What has been handed over bears no mark any more.
  const { keep, keepWorkloads, takeOver } = pass.options;
  if (kept.length === 0 && (keep ?? (keepWorkloads && takeOver)))
    held.push({
      ...target,
      cause: 'Kept',
      reason: 'workloads were to be kept, and an earlier teardown may have handed some over',
    });
  const unreadable = (error: unknown): never[] => {
    // No answer at all says nothing about these kinds in particular.
    if (!(error instanceof KubeError) || hasCode(error, 0, 401, 429)) throw error;
    held.push({
      ...target,
      cause: UNVERIFIED,
      reason: `its load balancers and volumes were not all seen: ${error.message}`,
    });
    return [];
  };
  const entrances = await readEntrances(member.api).catch(unreadable);
  const volumes = await readVolumes(pass, member).catch(unreadable);

  const warnings: Risk[] = [];
  for (const stake of await otherStakes(pass, member)) {
    held.push({ ...target, cause: stake.reason, reason: stake.message });
    if (stake.reason !== MEMBER_IS_HUB && stake.reason !== JOINED_TWICE) warnings.push(stake);
  }
  const holdUnmanaged = (object: PartialObject, reason: Waivable, what: string): void => {
    const message = `the hub never managed it, and destroying the cluster may ${what}`;
    held.push({ ...referenceTo(object, member.name), cause: reason, reason: message });
    warnings.push({ object: referenceTo(object, member.name), reason, message });
  };
  for (const entrance of entrances) {
    const where = whereItServes(entrance);
    if (isHubs(pass, entrance))
      held.push({
        ...referenceTo(entrance, member.name),
        cause: 'HeldLoadBalancer',
        reason: `it is the hub's, and still serves${where}`,
      });
    else holdUnmanaged(entrance, 'UnmanagedLoadBalancer', `leave its load balancer behind${where}`);
  }
  for (const volume of volumes.filter((it) => !it.held))
    holdUnmanaged(volume.object, 'UnmanagedVolume', 'lose its data or leave its storage behind');
  return { held, warnings, volumes };
}

/** What an unjoin kept may have been dealt with since. A kind that cannot be read still counts. */
export async function stillIn<T extends Reference>(member: MemberView, objects: T[]): Promise<T[]> {
  const { kinds } = await member.scan();
  const found = await Promise.all(objects.map(async (it) => !kinds.has(groupKind(it)) || !!(await member.find(it))));
  return objects.filter((_, index) => found[index]);
}

/** The member has been seen clean, so one of the hub's is there only if it, or its owner, was left on purpose. */
function isHubs({ ledger, hub, target }: MemberPass, entrance: Entrance): boolean {
  const reference = referenceTo(entrance, target.name);
  const owners = entrance.metadata.ownerReferences.map(({ apiVersion, kind, name }) => ({
    ...reference,
    apiVersion,
    kind,
    name,
  }));
  const isKept = (object: Reference): boolean =>
    ledger.find('inventory', object)?.keep !== undefined || ledger.find('shared', object) !== undefined;
  return [reference, ...owners].some(isKept) || hub.marks.claim(entrance) !== undefined;
}

function awaitsRelease(pass: MemberPass, { object, held = '', releasing }: Volume): boolean {
  const limitMs = Math.min(RELEASE_WITHIN_MS, pass.options.stuckAfterMs);
  if (!releasing || pass.session.waitTracker.ageOf(`release ${object.metadata.uid}`) >= limitMs) return false;
  pass.wait({
    object: referenceTo(object, pass.target.name),
    reason: 'VolumeNotReleased',
    message: held,
    remedy: `Check its provisioner. After ${Math.round(limitMs / 1000)} s it counts against destroying the cluster.`,
    imminent: true,
  });
  return true;
}
