import { z } from 'zod';
import { type ItemOf, LIST_NAMES, type ListName, LISTS } from './lists.js';

export const changeSchema = z.object({
  list: z.enum(LIST_NAMES),
  put: z.array(z.unknown()),
  drop: z.array(z.string()),
});
export type Change = z.infer<typeof changeSchema>;

const PAGE_ITEMS = 1000;
/** With the intents that may travel beside it, a page stays under Temporal's 512 KiB warning. */
export const PAGE_BYTES = 240_000;

/** A teardown's lists. They are stored as pages of changes, in the results of its activities. */
export class Ledger {
  private readonly lists = new Map<ListName, Map<string, unknown>>();
  /** Lists that a copy has too, so they are copied before their first change. */
  private readonly shared = new Set<ListName>();
  private readonly deferred = new Map<ListName, Change[]>();

  items<L extends ListName>(list: L): ItemOf<L>[] {
    return [...this.mapOf(list).values()] as ItemOf<L>[];
  }

  /** In a fixed order, so that an unchanged cluster gives unchanged output. */
  sorted<L extends ListName>(list: L): ItemOf<L>[] {
    const items = this.mapOf(list);
    return [...items.keys()].sort().map((key) => items.get(key)) as ItemOf<L>[];
  }

  /** The stored item that has the same key as this one. */
  find<L extends ListName>(list: L, like: ItemOf<L>): ItemOf<L> | undefined {
    return this.mapOf(list).get(LISTS[list].keyOf(like)) as ItemOf<L> | undefined;
  }

  size(list: ListName): number {
    return this.mapOf(list).size;
  }

  put<L extends ListName>(list: L, item: ItemOf<L>): void {
    const key = LISTS[list].keyOf(item);
    if (!isSame(item, this.mapOf(list).get(key))) this.ownMapOf(list).set(key, item);
  }

  drop<L extends ListName>(list: L, item: ItemOf<L>): void {
    this.ownMapOf(list).delete(LISTS[list].keyOf(item));
  }

  clear(list: ListName): void {
    this.lists.delete(list);
    this.deferred.delete(list);
  }

  copy(): Ledger {
    const copy = new Ledger();
    for (const list of LIST_NAMES) {
      copy.lists.set(list, this.mapOf(list));
      for (const { shared } of [this, copy]) shared.add(list);
    }
    return copy;
  }

  apply(changes: readonly Change[]): void {
    for (const { list, put, drop } of changes) {
      for (const key of drop) this.ownMapOf(list).delete(key);
      for (const item of put) this.put(list, LISTS[list].schema.parse(item));
    }
  }

  /** As `apply`, but only once the list is used. Most readers never use the longest. */
  defer(changes: readonly Change[]): void {
    for (const change of changes) {
      if (!this.deferred.has(change.list)) this.deferred.set(change.list, []);
      this.deferred.get(change.list)?.push(change);
    }
  }

  /** The pages that turn `earlier` into this ledger. */
  pagesSince(earlier: Ledger): Change[][] {
    const pages = new Pages();
    for (const list of LIST_NAMES) {
      const [before, after] = [earlier.mapOf(list), this.mapOf(list)];
      if (before === after) continue;
      for (const key of before.keys()) if (!after.has(key)) pages.roomFor(list, key).drop.push(key);
      for (const [key, item] of after) {
        if (!isSame(item, before.get(key))) pages.roomFor(list, item).put.push(item);
      }
    }
    return pages.all;
  }

  private mapOf(list: ListName): Map<string, unknown> {
    const due = this.deferred.get(list);
    if (due) {
      this.deferred.delete(list);
      this.apply(due);
    }
    let items = this.lists.get(list);
    if (!items) this.lists.set(list, (items = new Map<string, unknown>()));
    return items;
  }

  private ownMapOf(list: ListName): Map<string, unknown> {
    const items = this.mapOf(list);
    if (this.shared.delete(list)) this.lists.set(list, new Map(items));
    return this.mapOf(list);
  }
}

export function bytesOf(payload: unknown): number {
  return new TextEncoder().encode(JSON.stringify(payload)).length;
}

/** As JSON compares: whatever the order of keys, and with undefined fields left out. */
function isSame(a: unknown, b: unknown): boolean {
  if (a === b) return true;
  if (typeof a !== 'object' || typeof b !== 'object' || !a || !b) return false;
  const [left, right] = [a as Record<string, unknown>, b as Record<string, unknown>];
  for (const key in left) if (!isSame(left[key], right[key])) return false;
  for (const key in right) if (left[key] === undefined && right[key] !== undefined) return false;
  return true;
}

class Pages {
  readonly all: Change[][] = [];
  private page: Change[] = [];
  private items = PAGE_ITEMS;
  private bytes = 0;

  roomFor(list: ListName, item: unknown): Change {
    const bytes = bytesOf(item);
    if (this.items >= PAGE_ITEMS || this.bytes + bytes > PAGE_BYTES) {
      this.all.push((this.page = []));
      this.items = this.bytes = 0;
    }
    this.items += 1;
    this.bytes += bytes;
    let change = this.page.at(-1);
    if (change?.list !== list) this.page.push((change = { list, put: [], drop: [] }));
    return change;
  }
}
