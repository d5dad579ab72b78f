import { AGAINST_DESTROYING, approvalsOf, changesOf, type EntryList } from '../../../model/account.js';
import { remarksOn } from '../../../model/evidence/proof.js';
import { describeCall, describeHook } from '../../../model/hooks.js';
import type { Entry } from '../../../model/lists.js';
import { toReference } from '../../../model/reference.js';
import type { Teardown } from '../../../model/teardown.js';
import type { Listing, Row } from '../schemas/views.js';

/** Cuts a teardown's lists to their first rows, and keeps the way to the others. */
export class Listings {
  private readonly whole = new Map<string, () => Row[]>();

  constructor(private readonly firstRows = 20) {}

  /** Nothing for an empty list. */
  add<T>(name: string, title: string, items: T[], rowOf: (item: T) => Row): Listing[] {
    this.whole.set(name, () => items.map(rowOf));
    return items.length > 0
      ? [{ name, title, count: items.length, rows: items.slice(0, this.firstRows).map(rowOf) }]
      : [];
  }

  rowsOf(name: string): Row[] | undefined {
    return this.whole.get(name)?.();
  }
}

const textRow = (text: string): Row => ({ text });
const entryRow = (entry: Entry): Row => ({
  object: toReference(entry),
  text: [remarksOn(entry), entry.cause && `[${entry.cause}]`].filter(Boolean).join(' '),
});

export function planListings({ plan }: Teardown, listings: Listings): Listing[] {
  return [
    ...listings.add('plan.move', 'To move', plan.move, entryRow),
    ...listings.add('plan.delete', 'To delete', plan.delete, entryRow),
    ...listings.add('plan.keep', 'To stay', plan.keep, entryRow),
    ...listings.add('plan.edits', 'To edit', plan.edits, ({ object, reason, patch }) => ({
      object,
      text: `${reason}: ${JSON.stringify(patch)}`,
    })),
    ...listings.add('plan.hooks', 'Hooks to call', plan.hooks ?? [], (hook) =>
      textRow(`${hook.name}, for ${hook.cluster}: ${describeHook(hook)}`),
    ),
  ];
}

/** What needs attention comes first. */
export function receiptListings(teardown: Teardown, listings: Listings): Listing[] {
  const { receipt } = teardown;
  const entries = (name: EntryList, title: string): Listing[] =>
    listings.add(`receipt.${name}`, title, receipt[name] ?? [], entryRow);
  return [
    ...entries('abandoned', 'Abandoned'),
    ...entries('held', AGAINST_DESTROYING),
    ...(receipt.waived ?? []).flatMap(({ reason, by, objects }, index) =>
      listings.add(`receipt.waived.${index}`, `Waived by ${by}: ${reason}`, objects, entryRow),
    ),
    ...entries('recreated', 'Recreated'),
    ...listings.add('receipt.warnings', 'Warnings', receipt.warnings, ({ object, message }) => ({
      object,
      text: message,
    })),
    ...listings.add('receipt.approvals', 'Approvals', approvalsOf(teardown), textRow),
    ...listings.add('receipt.changes', 'Changes', changesOf(teardown), textRow),
    ...entries('moved', 'Moved'),
    ...entries('deleted', 'Deleted'),
    ...entries('repaired', 'Repaired'),
    ...entries('kept', 'Kept'),
    ...listings.add('receipt.hooks', 'Hooks', receipt.hooks ?? [], (call) => textRow(describeCall(call))),
    ...listings.add('receipt.staleSeries', 'Stale series', receipt.staleSeries, ({ source, metric, count }) =>
      textRow(`${metric}: ${count} at ${source}`),
    ),
  ];
}
