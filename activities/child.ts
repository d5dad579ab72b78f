// How a roll or a replace starts one teardown, and follows it to its end.
import type { TeardownRecord } from '../history/read.js';
import { kindOf, type TeardownKind } from '../model/kinds.js';
import type { Item } from '../model/lists.js';
import { remedyOf, unmoor } from '../model/remedy.js';
import type { Order } from '../model/report.js';
import type { GateName, TeardownRequest } from '../model/request.js';
import { isStopping } from '../model/summary.js';
import type { GateObject } from '../model/teardown.js';
import type { Pass } from '../reconcile/pass.js';
import type { SessionState } from '../reconcile/session-state.js';
import {
  approvalFor,
  type Approvals,
  cancelOrders,
  changeOrders,
  gateOrders,
  gather,
  hasPersonsAnswer,
  overrideOrders,
  readChildren,
  RECEIPT_LISTS,
} from './supervisor.js';

const POLL_MS = 300;

export interface Child {
  item: Item;
  kind: TeardownKind;
  /** Its request's `batch.turn`, which tells it from every other teardown that has had the id. */
  turn: string;
  approvals: Approvals;
  /** Called just before it starts, with the teardown that had the id last. */
  begin(earlier?: TeardownRecord): TeardownRequest;
  /** Called while it cannot go on without a person. */
  onStuck?(): void;
}

type Supervising = Pass & { session: SessionState };

/** Returns it once it has ended, with its receipt taken in. With `calledOff`, one that has not begun never does. */
export async function followChild(
  pass: Supervising,
  wanted: Child,
  calledOff: boolean,
): Promise<TeardownRecord | 'open' | 'never'> {
  const { summary, ledger, orders } = pass;
  const { item, kind } = wanted;
  const [child] = await readChildren(pass.session, [item]);
  const { id, turn } = child?.summary.request.batch ?? {};
  pass.pauseMs = POLL_MS;

  if (child && id === summary.id && turn === wanted.turn) {
    if (!child.summary.ended) {
      orders.push(...attend(pass, wanted, child, calledOff));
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
  orders.push({ id: item.id, signal: 'start', payload: { kind, request: wanted.begin(child) } });
  ledger.put('items', item);
  pass.isBusy = true;
  return 'open';
}

/** Why it has not completed, if it has not. */
export function endOf({ summary: { id, failure, calledOff, ended } }: TeardownRecord): string | undefined {
  return ended?.as === 'completed' ? undefined : ((failure ?? calledOff)?.message ?? `${id} was cancelled`);
}

/** Passes answers on to an open teardown, and its gate and blockers up. */
function attend(pass: Supervising, wanted: Child, child: TeardownRecord, calledOff: boolean): Order[] {
  const { summary, facts } = pass;
  const { id, idle, facts: its, pause, gate } = child.summary;
  const { by, protect, memberKubeconfig } = summary.request;
  const isRepeated = summary.amendments > (summary.facts.amendmentsPassedOn ?? 0);
  const amendment = { by, protect, ...(kindOf(summary).scope === 'member' && { memberKubeconfig }) };
  // Nothing holds up the uncordon by which a cancel puts the cluster back.
  const putsBack = isStopping(summary) && !calledOff;
  const answer = approvalFor(wanted.approvals, child);
  const orders: Order[] = [
    ...(calledOff ? cancelOrders(child) : []),
    ...gateOrders(summary, child),
    ...changeOrders(summary, child),
    ...overrideOrders(
      summary.override ?? (putsBack ? { by: 'unmoor', reason: `its ${summary.kind} is cancelled` } : undefined),
      child,
    ),
    ...(putsBack && pause && !child.hasUnseenRequest
      ? [{ id, signal: 'unpause', payload: { by: 'unmoor' } } as const]
      : []),
    ...(isRepeated ? [{ id, signal: 'amend', payload: amendment } as const] : []),
    ...(gate && hasPersonsAnswer(wanted.approvals, summary, child, gate.name) && answer ? [answer] : []),
  ];
  facts.inPerson ??= its.inPerson;
  for (const blocker of child.ledger.items('blockers')) pass.wait({ ...blocker, atOnce: true });
  if (!idle || child.hasUnseenRequest || orders.length > 0) pass.isBusy = true;
  else wanted.onStuck?.();
  return orders;
}

export interface Answering {
  /** Who has approved it by approving something else, such as the plan, if anyone has. */
  implied(gate: GateName, damage: GateObject): ReturnType<Approvals['signerOf']>;
  /** How the supervisor's own gate shows it. */
  shown(gate: GateName, damage: GateObject): GateObject;
}

export function approvalsBy({ damage: tracker, summary }: Pass, answering: Answering): Approvals {
  const asked = (gate: GateName, damage: GateObject): [GateName, GateObject] => {
    const shown = answering.shown(gate, damage);
    // A rollback opens no other gate.
    return [gate === 'plan' && isStopping(summary) && !tracker.signerOf(gate, shown) ? 'outage' : gate, shown];
  };
  return {
    isApproved: (gate, damage) => !!answering.implied(gate, damage) || tracker.isApproved(...asked(gate, damage)),
    signerOf: (gate, damage) => answering.implied(gate, damage) ?? tracker.signerOf(...asked(gate, damage)),
  };
}
