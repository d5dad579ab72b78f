// Where in a member's teardown each hook point lies. `stopped` is in reconcile/eviction/stop-first.ts.
import { type HookPoint, hookRunSchema, POINTS_OF } from '../../model/hooks.js';
import { kindOf } from '../../model/kinds.js';
import { addressOf, addressOnHub } from '../../model/reference.js';
import { isSafeToDestroy } from '../../model/teardown.js';
import type { MemberPass, Reconciler } from '../../reconcile/adapter/contract.js';
import { isDrained } from '../../reconcile/cluster/drained.js';
import { findNamesake, findTarget } from '../../reconcile/cluster/target.js';
import {
  awaitsHooks,
  callHooks,
  callOffHooks,
  callsAt,
  type Occasion,
  skipHooks,
  undoHooks,
} from '../../reconcile/hooks/calls.js';
import { planHooks } from '../../reconcile/hooks/plan.js';
import { standingAddresses } from '../../reconcile/hooks/shifts.js';
import { SERVES_TRAFFIC } from '../../reconcile/member/traffic.js';

/** Of all addresses together, as they go into one item of a page. Past that, none counts as still serving. */
const MOST_BACKENDS = 3000;

const occasionOf = ({ target }: MemberPass, at: HookPoint): Occasion => ({ at, cluster: target.name });

export async function planOwnHooks(pass: MemberPass): Promise<void> {
  const { summary, options } = pass;
  const [cluster, kind] = [await findTarget(pass), hookRunSchema.safeParse(summary.kind).data];
  if (!cluster || !kind) return;
  const { batch, successor } = summary.request;
  const supervisor = batch?.turn === undefined ? undefined : successor ? 'replace' : 'roll';
  const passedOver: Partial<Record<HookPoint, boolean>> = {
    // No old copy goes, and on some hubs none is replaced. In a replace, its drain has called them.
    'before-release': options.keepWorkloads || (!!successor && isDrained(cluster) && kindOf(summary).removesMember),
    // A roll calls these itself, once the drain has ended. A replace may yet need the cluster.
    drained: supervisor !== undefined,
    restored: !options.restore,
  };
  await planHooks(
    pass,
    supervisor ?? kind,
    POINTS_OF[kind].filter((at) => !passedOver[at]),
    cluster,
  );
}

/** Keeps every old copy while `evict` brings up the replacements, and calls the hooks once it has nothing else to wait for. */
export async function beforeRelease(pass: MemberPass, evict: () => Promise<boolean>): Promise<boolean> {
  const occasion = occasionOf(pass, 'before-release');
  if (!awaitsHooks(pass, occasion)) return evict();
  pass.awaitsHook = pass.holdsReleases = true;
  await evict();

  if (pass.skipped) callOffHooks(pass, occasion, 'someone else is removing the cluster, or has done so');

  const { intents, waits, damage, afterHook, ledger } = pass;
  const toStop = new Set(pass.toStop.map(addressOnHub));
  for (const { risk } of afterHook.filter(({ served }) => served.some((it) => toStop.has(addressOnHub(it))))) {
    const message = `${risk.message}. What it reaches is stopped first, so the hook runs before that is ready elsewhere`;
    pass.acceptsOutage([{ ...risk, message }], 'Cancel');
  }
  const isReady = intents.length + waits.length === 0 && !damage.awaitsApproval && !pass.hasQueue;
  // A lost member shows no address any more.
  const all = pass.isMemberLost ? ledger.items('plan.risks').map((risk) => ({ risk, served: [] })) : afterHook;
  const traffic = all.filter(({ risk }) => risk.reason === SERVES_TRAFFIC);
  const needs = traffic.map(({ risk, served }) =>
    [risk.object, ...served].flatMap((it) => ledger.find('inventory', pass.inMember(it)) ?? []).map(addressOf),
  );
  const addresses = traffic.map(({ risk }) => risk.object);
  callHooks(
    pass,
    { ...occasion, needs: needs.flat().length > MOST_BACKENDS ? undefined : needs },
    addresses,
    () => isReady && pass.isFresh(),
  );
  // A hook can answer only what is before the gate.
  if (callsAt(pass, occasion).length > 0) for (const { risk } of afterHook) pass.isApproved('outage', risk);
  return false;
}

/** A hook may take the member down, so what was seen there is recorded first, and it is not looked at again. */
export async function thenDrained(pass: MemberPass, verify: Reconciler): Promise<boolean> {
  const occasion = occasionOf(pass, 'drained');
  const calls = callsAt(pass, occasion);
  if (calls.length === 0 && !(await verify(pass))) return false;
  if (calls.length === 0 && pass.facts.verification === 'unverified')
    skipHooks(pass, occasion, 'the member was not seen to be empty');
  const isOnRecord = (): boolean => JSON.stringify(pass.facts) === JSON.stringify(pass.summary.facts) && pass.isFresh();
  const fixtures = pass.ledger.items('receipt.warnings').filter(({ reason }) => reason === 'NotDrained');
  const staying = [...pass.ledger.items('left'), ...fixtures.map(({ object }) => object)];
  const isAccepted = (): boolean => pass.acceptsOutage(fixtures, 'A drained hook may take the member down. Cancel');
  return callHooks(pass, occasion, staying, () => calls.length > 0 || (isAccepted() && isOnRecord()));
}

export function thenRestored(pass: MemberPass): boolean {
  const occasion = occasionOf(pass, 'restored');
  if (pass.ledger.items('receipt.warnings').some(({ reason }) => reason === 'ReplacementNotReady'))
    skipHooks(pass, occasion, 'not every workload is ready');
  return callHooks(pass, occasion, pass.ledger.items('receipt.moved'), () => pass.isFresh());
}

export function afterUnjoin(step: Reconciler): Reconciler {
  return async (pass) => {
    const occasion = occasionOf(pass, 'after-unjoin');
    if (!kindOf(pass.summary).removesMember || !awaitsHooks(pass, occasion)) return step(pass);
    const isRejoined = (await findNamesake(pass)) !== undefined;
    if (isRejoined) callOffHooks(pass, occasion, 'a new cluster has its name');
    if (!isSafeToDestroy(pass.summary, pass.ledger)) skipHooks(pass, occasion, 'it is not safe to destroy');
    return callHooks(pass, occasion, [], () => pass.isFresh()) && step(pass);
  };
}

/** Traffic must not be sent back to a member that is down, nor to an address that has gone or has lost a backend. */
export async function undoOwnHooks(pass: MemberPass): Promise<boolean> {
  if (pass.ledger.size('receipt.hooks') === 0) return true;
  const serves = (await findTarget(pass))?.ready ? await standingAddresses(pass) : (): boolean => false;
  return undoHooks(pass, pass.target.name, serves);
}
