// How a roll starts and follows the drain or the uncordon of one cluster.
import type { TeardownRecord } from '../../history/read.js';
import { groupKind, type Reference } from '../../model/reference.js';
import { remedyOf, unmoor } from '../../model/remedy.js';
import type { Order } from '../../model/report.js';
import type { GateName, TeardownRequest } from '../../model/request.js';
import type { RollCluster } from '../../model/roll/clusters.js';
import { idOf, requestFor, type RollStep, turnOf } from '../../model/roll/items.js';
import { isPassing } from '../../model/severity.js';
import { isStopping, type Signer } from '../../model/summary.js';
import type { GateObject } from '../../model/teardown.js';
import {
  approvalFor,
  type Approvals,
  cancelOrders,
  changeOrders,
  gather,
  hasPersonsAnswer,
  overrideOrders,
  readChildren,
  RECEIPT_LISTS,
  signatureOf,
} from '../supervisor.js';
import type { RollPass } from './pass.js';

const POLL_MS = 300;
const RETURNS = ['Restored', 'Uncordoned'];

/** The same object of the hub's may be at risk in each cluster. */
export function inMemberOf<T extends Reference>({ target }: RollCluster, object: T): T {
  return groupKind(object) === groupKind(target) ? object : { ...object, cluster: object.cluster ?? target.name };
}

export function shownInRoll(cluster: RollCluster, teardown: string, damage: GateObject): GateObject {
  return { ...inMemberOf(cluster, damage), teardown };
}

/** Returns it once it has ended, with its receipt taken in. With `calledOff`, one that has not begun never does. */
export async function runChild(
  pass: RollPass,
  kind: RollStep,
  cluster: RollCluster,
  calledOff: boolean,
): Promise<TeardownRecord | 'open' | 'never'> {
  const { summary, ledger, orders } = pass;
  const item = { id: idOf(summary, kind, cluster), target: cluster.target };
  const [child] = await readChildren(pass.session, [item]);
  const { id, turn } = child?.summary.request.batch ?? {};
  pass.pauseMs = POLL_MS;

  if (child && id === summary.id && turn === turnOf(summary, cluster)) {
    if (!child.summary.ended) {
      orders.push(...attend(pass, kind, cluster, child, calledOff));
      return 'open';
    }
    // A later teardown may take the id, so an ended one is remembered by its run.
    ledger.put('items', { ...item, runId: child.runId });
    gather(ledger, child, RECEIPT_LISTS);
    return child;
  }
  if (calledOff) return 'never';
  if (child && !child.summary.ended) {
    const remedy = remedyOf('Let it end, or cancel it. To follow it', unmoor('resume', item.id));
    pass.wait({ object: item.target, reason: 'Claimed', message: `${item.id} is open`, ...remedy, atOnce: true });
    return 'open';
  }
  for (const earlier of ledger.items('items'))
    if (earlier.target.uid === item.target.uid) ledger.drop('items', earlier);
  ledger.put('items', item);
  const isRetry = child && kind === 'drain' && id === summary.id && turn?.startsWith(summary.startedAt);
  const request = { ...requestFor(summary, kind, cluster), ...(isRetry && handedOnBy(child)) };
  orders.push({ id: item.id, signal: 'start', payload: { kind, request } });
  pass.isBusy = true;
  return 'open';
}

/** What a drain that did not complete has moved stays moved, and has to be restored with the rest. */
function handedOnBy({ summary, runId }: TeardownRecord): Pick<TeardownRequest, 'interrupted' | 'left'> {
  const { request, left, ended } = summary;
  return { left, ...(ended?.as !== 'completed' && { interrupted: [...(request.interrupted ?? []), runId] }) };
}

/** Passes answers on to an open teardown, and its gate and blockers up to the roll. */
function attend(
  pass: RollPass,
  kind: RollStep,
  cluster: RollCluster,
  child: TeardownRecord,
  calledOff: boolean,
): Order[] {
  const { summary, facts } = pass;
  const { id, idle, facts: its, pause } = child.summary;
  const { by, protect } = summary.request;
  const isRepeated = summary.amendments > (summary.facts.amendmentsPassedOn ?? 0);
  // Nothing holds up the uncordon by which a cancel puts the cluster back.
  const putsBack = isStopping(summary) && !calledOff;
  const orders: Order[] = [
    ...(calledOff ? cancelOrders(child) : []),
    ...changeOrders(summary, child),
    ...overrideOrders(
      summary.override ?? (putsBack ? { by: 'unmoor', reason: 'its roll is cancelled' } : undefined),
      child,
    ),
    ...(putsBack && pause && !child.hasUnseenRequest
      ? [{ id, signal: 'unpause', payload: { by: 'unmoor' } } as const]
      : []),
    ...(isRepeated ? [{ id, signal: 'amend', payload: { by, protect } } as const] : []),
    ...answerOf(pass, kind, cluster, child),
  ];
  facts.inPerson ??= its.inPerson;
  for (const blocker of child.ledger.items('blockers')) pass.wait({ ...blocker, atOnce: true });
  if (!idle || child.hasUnseenRequest || orders.length > 0) pass.isBusy = true;
  else pass.stuck.add(cluster.target.name);
  return orders;
}

function answerOf(pass: RollPass, kind: RollStep, cluster: RollCluster, child: TeardownRecord): Order[] {
  const { id, gate } = child.summary;
  if (!gate) return [];
  const approvals = approvalsFor(pass, kind, cluster, id);
  const order = approvalFor(approvals, child);
  return hasPersonsAnswer(approvals, pass.summary, child, gate.name) && order ? [order] : [];
}

function approvalsFor(
  { damage: tracker, summary }: RollPass,
  kind: RollStep,
  cluster: RollCluster,
  id: string,
): Approvals {
  const planned = (damage: GateObject): GateObject => shownInRoll(cluster, idOf(summary, 'drain', cluster), damage);
  // The cluster may have been back in service since an earlier try was answered.
  const shown = (gate: GateName, damage: GateObject): GateObject =>
    gate === 'plan'
      ? planned(damage)
      : shownInRoll(cluster, cluster.turn > 1 ? `${id}, try ${cluster.turn}` : id, damage);
  const byPlan = (gate: GateName, damage: GateObject): Signer | undefined => {
    // Putting the cluster back is what the roll's plan was approved for.
    if (gate === 'plan') return RETURNS.includes(damage.reason) ? signatureOf(summary, 'plan') : undefined;
    // A person who approves the plan approves the passing losses that it shows. An answer in advance has not seen them.
    const signer =
      kind === 'drain' && gate === 'outage' && isPassing(damage)
        ? tracker.signerOf('plan', planned(damage))
        : undefined;
    return signer && 'inAdvance' in signer && !signer.inAdvance ? signer : undefined;
  };
  // A rollback opens no other gate.
  const askedAt = (gate: GateName, damage: GateObject): GateName =>
    gate === 'plan' && isStopping(summary) && !tracker.signerOf(gate, planned(damage)) ? 'outage' : gate;
  return {
    isApproved: (gate, damage) =>
      !!byPlan(gate, damage) || tracker.isApproved(askedAt(gate, damage), shown(gate, damage)),
    signerOf: (gate, damage) => byPlan(gate, damage) ?? tracker.signerOf(askedAt(gate, damage), shown(gate, damage)),
  };
}
