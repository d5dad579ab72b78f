import { z } from 'zod';
import { type ItemOf, LIST_NAMES, type ListName, LISTS } from './lists.js';

export const changeSchema = z.object({
  list: z.enum(LIST_NAMES),
  put: z.array(z.unknown()),
  drop: z.array(z.string()),
});
export type Change = z.infer<typeof changeSchema>;

export const PAGE_ITEMS = 1000;
/** With the intents that may travel beside it, a page stays under Temporal's 512 KiB warning. */
export const PAGE_BYTES = 240_000;

/** A teardown's lists. They are stored as pages of changes, in the results of its activities. */
export class Ledger {
  private readonly lists = new Map<ListName, Map<string, unknown>>();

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
    this.mapOf(list).set(LISTS[list].keyOf(item), item);
  }

  drop<L extends ListName>(list: L, item: ItemOf<L>): void {
    this.mapOf(list).delete(LISTS[list].keyOf(item));
  }

  clear(list: ListName): void {
    this.lists.delete(list);
  }

  copy(): Ledger {
    const copy = new Ledger();
    for (const [list, items] of this.lists) copy.lists.set(list, new Map(items));
    return copy;
  }

  apply(changes: readonly Change[]): void {
    for (const { list, put, drop } of changes) {
      for (const key of drop) this.mapOf(list).delete(key);
      for (const item of put) this.put(list, LISTS[list].schema.parse(item));
    }
  }

  /** The pages that turn `earlier` into this ledger. */
  pagesSince(earlier: Ledger): Change[][] {
    const pages = new Pages();
    for (const list of LIST_NAMES) {
      const [before, after] = [earlier.mapOf(list), this.mapOf(list)];
      for (const key of before.keys()) if (!after.has(key)) pages.roomFor(list, key).drop.push(key);
      for (const [key, item] of after) {
        if (!isSame(item, before.get(key))) pages.roomFor(list, item).put.push(item);
      }
    }
    return pages.all;
  }

  private mapOf(list: ListName): Map<string, unknown> {
    const items = this.lists.get(list) ?? new Map<string, unknown>();
    this.lists.set(list, items);
    return items;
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
  return Object.keys({ ...left, ...right }).every((key) => isSame(left[key], right[key]));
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
