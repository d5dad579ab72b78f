import { coverableSchema } from '../../model/hooks.js';
import { kindOf } from '../../model/kinds.js';
import type { Risk } from '../../model/lists.js';
import { DELETION_PROTECTED, unmarking } from '../../model/protection.js';
import { type Reference, toReference } from '../../model/reference.js';
import { remedyOf } from '../../model/remedy.js';
import { isCustom, roleOf } from '../../model/roles.js';
import type { MemberPass } from '../../reconcile/adapter/contract.js';
import { JOINED_TWICE } from '../../reconcile/adapter/facts.js';
import { findTarget, isIntact } from '../../reconcile/cluster/target.js';
import { markedInMember } from '../../reconcile/member/marked.js';
import { otherStakes } from '../../reconcile/member/memberships.js';
import { MAY_BE_SHARED, mayBeShared } from '../../reconcile/member/other-hubs.js';
import {
  findShared,
  recordShared,
  type Shared,
  sharedEntries,
  unseenUses,
  USES_UNSEEN,
} from '../../reconcile/member/shared.js';
import { SERVES_TRAFFIC, SERVICE_PROVIDER, type Traffic, trafficRisks } from '../../reconcile/member/traffic.js';
import type { MemberView } from '../../reconcile/member/view.js';
import { Recent } from '../../reconcile/memo.js';
import { COLLATERAL, collateralOnHub, noteUnlistedOnHub } from './hub-namespace.js';

/** While copies leave, what others need is read again this often. While a gate waits on it, more often. */
const [USUAL_AGE_MS, GATED_AGE_MS] = [60_000, 5_000];
const REMEDIES: Record<string, string> = {
  [SERVES_TRAFFIC]: 'Send its traffic elsewhere and remove it',
  [SERVICE_PROVIDER]: 'Add the clusters that take its Pods to its providers',
  [DELETION_PROTECTED]: 'No gate overrides it. Cancel and unjoin with --keep, or remove the protection',
  [USES_UNSEEN]: "Let the member's kubeconfig list those kinds",
  [MAY_BE_SHARED]: 'Cancel, and unjoin with a --keep that matches what both hubs place',
  [COLLATERAL]: 'Move it, or give what needs it a copy of its own',
};

const inMember = new Recent<Shared[]>();
const hazards = new Recent<Risk[]>();
const onHub = new Recent<Risk[]>();

/** Adds to the plan what the member's leaving does to others, and what stays for their sake. */
export async function planSideEffects(pass: MemberPass, member?: MemberView): Promise<void> {
  const { ledger } = pass;
  const intact = isIntact(await findTarget(pass));
  const scan = await member?.scan();
  const shared = await inMember.read(pass, 0, () => findShared(pass, member, scan));
  const risks = [...(await collateralInMember(pass, shared)), ...(member ? await otherStakes(pass, member) : [])];
  if (intact)
    risks.push(
      ...(await trafficRisks(pass, 0, () => Promise.resolve(member))).map(({ risk }) => risk),
      ...(await hazards.read(pass, 0, () => hazardsIn(pass, member))),
      ...(await hubRisks(pass, USUAL_AGE_MS)),
      ...((await pass.hub.sideEffects?.(pass, 0)) ?? []),
    );
  for (const risk of risks) ledger.put('plan.risks', risk);
  await noteUnlistedOnHub(pass);
  for (const entry of sharedEntries(pass)) {
    ledger.drop('plan.delete', entry);
    ledger.put('plan.keep', entry);
  }
}

/** Holds every old copy until all that its going does to others is approved, and notes what must stay for them. */
export async function acceptsSideEffects(pass: MemberPass): Promise<boolean> {
  // A cluster that someone else is deleting loses its copies whatever holds them.
  if (!isIntact(await findTarget(pass))) return true;
  const gated = pass.ledger.items('blockers').some(({ reason }) => reason in REMEDIES);
  const maxAgeMs = gated ? GATED_AGE_MS : USUAL_AGE_MS;
  // The hub's namespace goes in a later step, which reads it again, and a reading takes a list of every kind.
  const isMoving = pass.summary.steps.some(({ name, state }) => name === 'evict-bindings' && state === 'running');
  const risks = await hubRisks(pass, isMoving && !gated ? Infinity : maxAgeMs);
  // A lost member serves nobody.
  const { inside = [], traffic = [] } = pass.isMemberLost ? {} : await memberRisks(pass, maxAgeMs);
  const ofHub = (await pass.hub.sideEffects?.(pass, maxAgeMs)) ?? [];
  const accepted = [...risks, ...inside, ...ofHub].map((risk) => accepts(pass, risk)).every(Boolean);
  const open = traffic.filter(({ risk, served }) => pass.leavesInstead(risk, served) || !accepts(pass, risk, served));
  if (accepted && !pass.holdsReleases) pass.served = reachedBy(pass, open);
  pass.holdsReleases ||= !accepted || open.length > 0;
  return accepted && open.length === 0;
}

/** Undefined if an address has no known workload behind it, as it may then lead to any. */
function reachedBy({ ledger }: MemberPass, traffic: Traffic[]): Reference[] | undefined {
  if (!traffic.every(({ served }) => served.some((object) => roleOf(object) === 'workload'))) return undefined;
  const namespaces = new Set(traffic.map(({ risk }) => risk.object.namespace));
  // No manifest shows which Pods are a custom resource's.
  const opaque = ledger.items('inventory').filter((object) => isCustom(object) && namespaces.has(object.namespace));
  return [...traffic.flatMap(({ risk, served }) => [risk.object, ...served]), ...opaque];
}

function accepts(pass: MemberPass, risk: Risk, served: Reference[] = []): boolean {
  if (pass.awaitsHook && coverableSchema.safeParse(risk.reason).success) {
    pass.afterHook.push({ risk, served });
    return true;
  }
  const remedy = REMEDIES[risk.reason] ?? 'Fix the cause';
  if (risk.reason !== DELETION_PROTECTED) return pass.acceptsOutage([risk], remedy);
  pass.wait({ ...risk, ...remedyOf(remedy, unmarking(risk.object)), atOnce: true });
  return false;
}

/** Only deleting the cluster deletes its namespace. */
async function hubRisks(pass: MemberPass, maxAgeMs: number): Promise<Risk[]> {
  return kindOf(pass.summary).removesMember ? onHub.read(pass, maxAgeMs, () => collateralOnHub(pass)) : [];
}

async function memberRisks(pass: MemberPass, maxAgeMs: number): Promise<{ inside?: Risk[]; traffic?: Traffic[] }> {
  // A replacement may land on the member's other name, and so on the very object that is about to go.
  const volatile =
    pass.summary.pastPointOfNoReturn || pass.ledger.items('plan.risks').some(({ reason }) => reason === JOINED_TWICE);
  try {
    const shared = await inMember.read(pass, volatile ? 0 : maxAgeMs, async () =>
      findShared(pass, await pass.member()),
    );
    const collateral = await collateralInMember(pass, shared);
    const others = await hazards.read(pass, maxAgeMs, async () => hazardsIn(pass, await pass.member()));
    return { inside: [...collateral, ...others], traffic: await trafficRisks(pass, maxAgeMs) };
  } catch (error) {
    pass.waitForAccess(error);
    pass.holdsReleases = true;
    return {};
  }
}

async function collateralInMember(pass: MemberPass, shared: Shared[]): Promise<Risk[]> {
  return (await recordShared(pass, shared)).map((entry) => ({
    object: toReference(entry),
    reason: COLLATERAL,
    message: `the hub deletes it with its placement, but ${entry.reason}`,
  }));
}

async function hazardsIn(pass: MemberPass, member?: MemberView): Promise<Risk[]> {
  return member
    ? [
        ...(await markedInMember(pass, member)),
        ...(await unseenUses(pass, member)),
        ...(await mayBeShared(pass, member)),
      ]
    : [];
}
