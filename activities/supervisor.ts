import { Context } from '@temporalio/activity';
import pLimit from 'p-limit';
import { ifMissing, readTeardown, type TeardownRecord } from '../history/read.js';
import { unapprovedDamage } from '../model/gates.js';
import { kindOf } from '../model/kinds.js';
import type { Ledger } from '../model/ledger.js';
import type { Item, ListName } from '../model/lists.js';
import type { Order } from '../model/report.js';
import type { GateName } from '../model/request.js';
import type { Summary } from '../model/summary.js';
import type { ApprovalTracker } from '../reconcile/approval-tracker.js';
import type { SessionState } from '../reconcile/session-state.js';

// How a batch or sweep follows its teardowns. Which ones it starts, and when, is its own business.

/** What a supervisor's receipt takes from a child's. */
export const RECEIPT_LISTS: ListName[] = [
  'receipt.moved',
  'receipt.deleted',
  'receipt.kept',
  'receipt.abandoned',
  'receipt.warnings',
];

class Children extends Map<string, TeardownRecord> {}

/** Reads each only when its history has grown. Undefined for one that Temporal does not have. */
export function readChildren(
  session: SessionState,
  items: Pick<Item, 'id' | 'runId'>[],
): Promise<(TeardownRecord | undefined)[]> {
  const [{ client }, children] = [Context.current(), session.cache(Children)];
  // A batch merges all of its children in every pass. A sweep takes an ended one in once, and may have thousands.
  const keepsEnded = kindOf(session.summary).scope === 'roster';
  async function read(id: string, runId?: string): Promise<TeardownRecord> {
    const cached = children.get(id);
    if (cached?.summary.ended) return cached;
    const description = await client.workflow.getHandle(id, runId).describe();
    const unchanged = cached?.runId === description.runId && cached.events === description.historyLength;
    const record = unchanged ? cached : await readTeardown(client, description);
    if (record.summary.ended && !keepsEnded) children.delete(id);
    else children.set(id, record);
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

/** The last answer that the supervisor's gate has had. */
export function signatureOf(
  { approvedInAdvance, approvals }: Summary,
  gate: GateName,
): Summary['approvedInAdvance'][number] | undefined {
  return [...approvedInAdvance, ...approvals].findLast((given) => given.gate === gate);
}

/** Shows a child's open gate at the supervisor's own, and answers it once all that it shows is approved there. */
export function approvalFor(supervisor: Summary, tracker: ApprovalTracker, child: TeardownRecord): Order | undefined {
  const { summary, ledger, hasUnseenRequest } = child;
  if (!summary.gate) return undefined;
  const { name: gate, digest, through } = summary.gate;
  const shown = unapprovedDamage(summary, ledger, gate).filter(({ round }) => round <= through);
  // Asking is what shows it, so all of it is asked about.
  const approved = shown.map(({ round: _round, ...damage }) => tracker.isApproved(gate, damage)).every(Boolean);
  const signature = signatureOf(supervisor, gate);
  if (!approved || !signature || hasUnseenRequest) return undefined;
  return { id: summary.id, signal: 'approve', payload: { gate, digest, by: signature.by, reason: signature.reason } };
}

/** None for a child that is past stopping, or may have been told already. */
export function cancelOrders({ summary, hasUnseenRequest }: TeardownRecord): Order[] {
  return summary.cancel || summary.pastPointOfNoReturn || hasUnseenRequest
    ? []
    : [{ id: summary.id, signal: 'cancel' }];
}
