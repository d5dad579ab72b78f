import { Context } from '@temporalio/activity';
import pLimit from 'p-limit';
import { Follower, ifMissing, readTeardown, type TeardownRecord } from '../history/read.js';
import { advanceFor, shownDamage } from '../model/gates.js';
import { kindOf } from '../model/kinds.js';
import type { Ledger } from '../model/ledger.js';
import type { Item, ListName } from '../model/lists.js';
import { isAmong, isParted, MOST_PARTS, type Part } from '../model/parts.js';
import { PROTECTED } from '../model/protection.js';
import { toReference } from '../model/reference.js';
import type { Order } from '../model/report.js';
import type { GateName, Override } from '../model/request.js';
import { lacksGateOf, requiresFinal, type Summary } from '../model/summary.js';
import type { GateObject } from '../model/teardown.js';
import type { ApprovalTracker } from '../reconcile/approval-tracker.js';
import type { SessionState } from '../reconcile/session-state.js';

// How a batch, roll, replace or sweep follows its teardowns. Which ones it starts, and when, is its own business.

/** What a supervisor's receipt takes from a child's. */
export const RECEIPT_LISTS: ListName[] = [
  'receipt.moved',
  'receipt.deleted',
  'receipt.kept',
  'receipt.abandoned',
  'receipt.warnings',
  'receipt.hooks',
];

export type Approvals = Pick<ApprovalTracker, 'isApproved' | 'signerOf'>;

class Children extends Map<string, { record: TeardownRecord; follower?: Follower }> {}

/** Reads only what each history has grown by. Undefined for one that Temporal does not have. */
export function readChildren(
  session: SessionState,
  items: Pick<Item, 'id' | 'runId'>[],
): Promise<(TeardownRecord | undefined)[]> {
  const [{ client }, children] = [Context.current(), session.cache(Children)];
  // A batch merges all of its children in every pass. A sweep or roll takes an ended one in once.
  const keepsEnded = kindOf(session.summary).scope === 'roster' && !kindOf(session.summary).takesTurns;
  async function read(id: string, runId?: string): Promise<TeardownRecord> {
    const { record: cached, follower = new Follower() } = children.get(id) ?? {};
    if (cached?.summary.ended) return cached;
    // A follower serves one read at a time, and an attempt that has timed out may still be reading.
    children.delete(id);
    const description = await client.workflow.getHandle(id, runId).describe();
    const unchanged = cached?.runId === description.runId && cached.events === description.historyLength;
    const record = unchanged ? cached : await readTeardown(client, description, follower);
    if (!record.summary.ended) children.set(id, { record, follower });
    else if (keepsEnded) children.set(id, { record });
    return record;
  }
  return pLimit(4).map(items, ({ id, runId }) => read(id, runId).catch(ifMissing));
}

/** A teardown that was already open under that id is not the supervisor's to call off or to hold back. */
export function isOwn({ id, startedAt }: Summary, { summary: { request } }: TeardownRecord): boolean {
  return request.batch?.id === id || (request.swept?.by === id && request.swept.startedAt === startedAt);
}

export function gather(ledger: Ledger, child: TeardownRecord, lists: ListName[]): void {
  for (const list of lists) for (const item of child.ledger.items(list)) ledger.put(list, item);
}

/** The last answer that the supervisor's gate has had as a whole. */
export function signatureOf(
  { approvedInAdvance, approvals }: Summary,
  gate: GateName,
): Summary['approvedInAdvance'][number] | undefined {
  return [...approvedInAdvance, ...approvals].findLast((given) => given.gate === gate && !given.only);
}

/** Shows a child's open gate at the supervisor's own, and answers as much of it as one person has approved there. */
export function approvalFor(
  tracker: Approvals,
  { summary, ledger, hasUnseenRequest }: TeardownRecord,
): Order | undefined {
  if (!summary.gate) return undefined;
  const { name: gate, digest } = summary.gate;
  const shown = shownDamage(summary, ledger).map(({ round: _round, ...damage }) => damage);
  // An answer in advance closes the gate only with the child's next pass.
  if (shown.every((damage) => advanceFor(summary, gate, damage))) return undefined;
  // Asking is what shows it, so all of it is asked about.
  const approved = shown.filter((damage) => tracker.isApproved(gate, damage));
  const signers = approved.map((damage) => tracker.signerOf(gate, damage));
  const signer = signers.at(-1);
  if (!signer || hasUnseenRequest) return undefined;
  const order = { id: summary.id, signal: 'approve' } as const;
  const payload = { gate, digest, by: signer.by, reason: signer.reason };
  if (approved.length === shown.length && !signers.some((it) => it?.only)) return { ...order, payload };
  const own = approved.filter((_, index) => signers[index] === signer);
  const only = isParted(gate) ? partsFor(own, shown) : [];
  return only.length > 0 ? { ...order, payload: { ...payload, only } } : undefined;
}

/** What the supervisor approved in advance, before it knew that this cluster is protected, does not count for it. */
export function hasPersonsAnswer(
  tracker: Approvals,
  { approvals }: Summary,
  { summary }: TeardownRecord,
  gate: GateName,
): boolean {
  const wasInAdvance = approvals.some((given) => given.gate === gate && given.inAdvance);
  if (!wasInAdvance || !summary.facts.inPerson?.includes(gate)) return true;
  return tracker.isApproved(gate, { ...summary.request.target, reason: PROTECTED, message: 'it is protected' });
}

/** The fewest parts that name these and nothing else of what is shown. What does not fit goes in the next answer. */
export function partsFor(own: GateObject[], shown: GateObject[]): Part[] {
  const count = (all: GateObject[], reason: string): number => all.filter((it) => it.reason === reason).length;
  const parts = [...new Set(own.map(({ reason }) => reason))].flatMap((reason): Part[] => {
    if (count(own, reason) === count(shown, reason)) return [{ reason }];
    const others = shown.filter((it) => !own.includes(it));
    return own
      .filter((it) => it.reason === reason)
      .map((it) => ({ reason, object: toReference({ ...it, uid: undefined }) }))
      .filter((part) => !others.some((other) => isAmong([part], other)));
  });
  return parts.slice(0, MOST_PARTS);
}

/** Has a child take the options that have been changed in its supervisor. */
export function changeOrders({ changes = [] }: Summary, { summary, hasUnseenRequest }: TeardownRecord): Order[] {
  const latest = [...new Map(changes.map((change) => [change.option, change])).values()];
  return latest
    .filter(
      ({ option, to }) => option !== 'requireApproval' && summary.request.options[option] !== to && !hasUnseenRequest,
    )
    .map(({ option, to, by, authenticatedBy }) => ({
      id: summary.id,
      signal: 'amend',
      payload: { by, authenticatedBy, change: { [option]: to } },
    }));
}

/** A batch's or roll's final gate is that of each of its drains and unjoins. A replace has one of its own. */
export function gateOrders(supervisor: Summary, { summary, hasUnseenRequest }: TeardownRecord): Order[] {
  if (!requiresFinal(supervisor) || !lacksGateOf(supervisor, summary)) return [];
  if (summary.pastPointOfNoReturn || hasUnseenRequest) return [];
  const { by, authenticatedBy } =
    supervisor.changes?.find(({ option }) => option === 'requireApproval') ?? supervisor.request;
  return [
    { id: summary.id, signal: 'amend', payload: { by, authenticatedBy, change: { requireApproval: ['final'] } } },
  ];
}

export function overrideOrders(override: Override | undefined, { summary, hasUnseenRequest }: TeardownRecord): Order[] {
  if (!override || summary.override || hasUnseenRequest) return [];
  const { by, authenticatedBy, reason } = override;
  return [{ id: summary.id, signal: 'override', payload: { by, authenticatedBy, reason } }];
}

/** None for a child that is past stopping, or may have been told already. */
export function cancelOrders({ summary, hasUnseenRequest }: TeardownRecord): Order[] {
  return summary.cancel || summary.pastPointOfNoReturn || hasUnseenRequest
    ? []
    : [{ id: summary.id, signal: 'cancel' }];
}
