import { randomUUID } from 'node:crypto';
import type { TeardownRecord } from '../history/read.js';
import { itemsCancelled, itemsFailed } from '../model/item-endings.js';
import type { Ledger } from '../model/ledger.js';
import type { Item, ListName, Roster } from '../model/lists.js';
import type { Findings, Order, Page } from '../model/report.js';
import { type GateName, GATES } from '../model/request.js';
import { isStopping, type Summary } from '../model/summary.js';
import { ApprovalTracker } from '../reconcile/approval-tracker.js';
import type { Observation } from '../reconcile/loop.js';
import type { SessionState } from '../reconcile/session-state.js';
import { sum } from './metrics/gone.js';
import {
  approvalFor,
  cancelOrders,
  changeOrders,
  gateOrders,
  gather,
  hasPersonsAnswer,
  isOwn,
  overrideOrders,
  readChildren,
  RECEIPT_LISTS,
} from './supervisor.js';

export type BatchStage = 'plan' | 'cordon' | 'unjoin' | 'rollBack';
type Child = TeardownRecord & { item: Item };

const MERGED: ListName[] = [
  'plan.move',
  'plan.delete',
  'plan.keep',
  'plan.risks',
  'plan.edits',
  'plan.hooks',
  'blockers',
  'receipt.held',
  ...RECEIPT_LISTS,
];
const POLL_MS = 300;

const hasPassed = ({ summary }: Child, step: string): boolean =>
  !!summary.ended || summary.steps.some(({ name, state }) => name === step && ['done', 'skipped'].includes(state));
const awaitsTurn = ({ summary }: Child): boolean => !summary.hasTurn && !isStopping(summary);
const isBusy = (child: Child): boolean =>
  !child.summary.ended &&
  (child.hasUnseenRequest || !(child.summary.idle || (awaitsTurn(child) && hasPassed(child, 'cordon'))));

/** Its workloads may be down meanwhile, so it keeps its place, however long that takes. */
const isInHook = ({ ledger }: Child): boolean =>
  ledger.items('receipt.hooks').some(({ result }) => result === 'running');

/** Puts the roster into the batch's lists. */
export function enlist({ items, passedOver, roll = [] }: Roster): Page {
  return {
    revision: randomUUID(),
    changes: [
      { list: 'items', put: items, drop: [] },
      { list: 'passedOver', put: passedOver, drop: [] },
      { list: 'roll', put: roll, drop: [] },
    ],
  };
}

/** One pass over a batch's teardowns: gathers their lists and gates into one, and tells each when it may go on. */
export async function observeBatch(session: SessionState, stage: BatchStage, known: Ledger): Promise<Observation> {
  const items = known.sorted('items');
  const records = await readChildren(session, items);
  const children = items.map((item, index): Child => {
    const record = records[index];
    if (!record) throw new Error(`Temporal has no teardown ${item.id}.`);
    return { ...record, item };
  });
  return { ...decide(stage, session.summary, known, children), pauseMs: POLL_MS };
}

function decide(stage: BatchStage, summary: Summary, known: Ledger, children: Child[]): Observation {
  const ledger = merge(known, children);
  const open = children.filter((child) => !child.summary.ended && (stage !== 'rollBack' || isOwn(summary, child)));
  const asking = stage === 'rollBack' ? open.filter((child) => isStopping(child.summary) && child.summary.gate) : [];
  const orders =
    stage === 'rollBack'
      ? [...open.flatMap(cancelOrders), ...(asking.length > 0 ? answerGates(summary, ledger, asking) : [])]
      : [
          ...answerGates(summary, ledger, open),
          ...(stage === 'unjoin'
            ? giveTurns(
                summary,
                open.filter((child) => isOwn(summary, child)),
              )
            : []),
        ];
  orders.unshift(
    // Also to those that were open before it, since it approves their plans.
    ...open.flatMap((child) => gateOrders(summary, child)),
    ...open
      .filter((child) => isOwn(summary, child))
      .flatMap((child) => [...changeOrders(summary, child), ...overrideOrders(summary.override, child)]),
  );
  // Whoever repeats the command may have fixed something for any of them.
  const facts = { ...summary.facts, amendmentsPassedOn: summary.amendments, inPerson: inPersonAmong(children) };
  const { by, protect } = summary.request;
  if (summary.amendments > (summary.facts.amendmentsPassedOn ?? 0)) {
    // Before any answer, after which a teardown may end.
    orders.unshift(...open.flatMap((child) => waiverOrders(summary, child)));
    orders.push(...open.map(({ item }): Order => ({ id: item.id, signal: 'amend', payload: { by, protect } })));
  }

  const waiting = stage === 'plan' || stage === 'cordon' ? open.filter((child) => !hasPassed(child, stage)) : open;
  const done = waiting.length === 0;
  const progress = { done: children.length - waiting.length, total: children.length };
  const findings: Findings = {
    done,
    idle: !done && orders.length === 0 && !open.some(isBusy),
    intents: [],
    ...(orders.length > 0 && { orders }),
    facts,
    progress,
    asks: asking.length > 0 || undefined,
  };
  return { ledger, findings: { ...findings, ...(done && stage === 'unjoin' && endingOf(children)) } };
}

function merge(known: Ledger, children: Child[]): Ledger {
  const ledger = known.copy();
  for (const list of MERGED) ledger.clear(list);
  for (const child of children) gather(ledger, child, MERGED);
  ledger.clear('receipt.staleSeries');
  for (const stale of sum(children.flatMap((child) => child.ledger.items('receipt.staleSeries'))))
    ledger.put('receipt.staleSeries', stale);
  for (const { item, summary, runId } of children) {
    // A later teardown may take the id, so an ended one is remembered by its run.
    if (summary.ended) ledger.put('items', { ...item, runId });
    if (summary.calledOff) ledger.put('receipt.kept', { ...item.target, reason: summary.calledOff.message });
  }
  for (const entry of known.items('passedOver'))
    for (const list of ['plan.keep', 'receipt.kept'] as const) ledger.put(list, entry);
  return ledger;
}

/** A teardown's gate is answered once the batch's own gate has approved all that it shows. */
function answerGates(summary: Summary, ledger: Ledger, open: Child[]): Order[] {
  const tracker = new ApprovalTracker(summary, ledger);
  let slots = summary.request.options.concurrency - open.filter((it) => isBusy(it) || isInHook(it)).length;
  const orders = open.flatMap((child): Order[] => {
    // An approval for the dead must not pass to a teardown that would remove the living too.
    if (!child.summary.gate || (summary.request.options.onlyDead && !child.summary.request.options.onlyDead)) return [];
    const gate = child.summary.gate.name;
    const order = approvalFor(tracker, child);
    if (!hasPersonsAnswer(tracker, summary, child, gate) || !order) return [];
    // An approved outage sets evictions off, so it waits for a place as they do.
    return gate === 'outage' && slots-- <= 0 ? [] : [order];
  });
  tracker.dropBygone();
  return orders;
}

function waiverOrders({ waivers = [] }: Summary, { item, summary }: Child): Order[] {
  return waivers
    .filter(({ reason }) => !summary.waivers?.some((waiver) => waiver.reason === reason))
    .map(({ reason, by, authenticatedBy }) => ({
      id: item.id,
      signal: 'amend',
      payload: { by, authenticatedBy, waive: [reason] },
    }));
}

/** The batch has one gate for all, so it takes no answer in advance that one of them would not. */
function inPersonAmong(children: Child[]): GateName[] | undefined {
  const gates = GATES.filter((gate) => children.some(({ summary }) => summary.facts.inPerson?.includes(gate)));
  return gates.length > 0 ? gates : undefined;
}

/** One that waits at a gate or on a blocker takes no place, so it stops none of the others. */
function giveTurns({ request }: Summary, open: Child[]): Order[] {
  const slots = Math.max(0, request.options.concurrency - open.filter(isBusy).length);
  const next = open.filter((child) => awaitsTurn(child) && !child.hasUnseenRequest).slice(0, slots);
  return next.map(({ item }) => ({ id: item.id, signal: 'amend', payload: { by: request.by, proceed: true } }));
}

function endingOf(children: Child[]): Pick<Findings, 'failure' | 'calledOff'> {
  const endedAs = (state: string): Child[] =>
    children.filter(({ summary }) => summary.ended?.as === state && !summary.calledOff);
  const causes = endedAs('failed').map(({ item, summary }) => `${item.target.name}: ${summary.failure?.message}`);
  if (causes.length > 0) return { failure: itemsFailed(causes) };
  const cancelled = endedAs('cancelled').map(({ item }) => item.target.name);
  return cancelled.length > 0 ? { calledOff: itemsCancelled(cancelled) } : {};
}
