import { z } from 'zod';
import { asClosed } from '../../history/read.js';
import type { Records } from '../../history/records.js';
import { kindOf } from '../../model/kinds.js';
import { Refusal } from '../../model/refusal.js';
import { type Summary, summaryIn } from '../../model/summary.js';
import { isOpen, stateOf, type Teardown } from '../../model/teardown.js';
import type { ListQuery } from './schemas/requests.js';

export interface Page<T> {
  items: T[];
  /** The cursor of the next page. Null on the last. */
  next: string | null;
}

/** So that a filter which matches little cannot make one request last for minutes. */
const MOST_EXAMINED = 1000;
const positionSchema = z.tuple([z.string(), z.string()]);
const badCursor = (): Refusal => new Refusal('BadUsage', 'Bad cursor: expected the "next" of the page before.');

export const cursorAt = ({ id, startedAt }: Summary): string =>
  Buffer.from(JSON.stringify([id, startedAt])).toString('base64url');

export function positionOf(cursor: string): [id: string, startedAt: string] {
  try {
    return positionSchema.parse(JSON.parse(Buffer.from(cursor, 'base64url').toString()));
  } catch {
    throw badCursor();
  }
}

/** The latest to start first. Filters read the memo, so that only the histories of a page's own teardowns are read. */
export async function pageOfTeardowns(
  records: Records,
  query: ListQuery,
  canView: (hub: Summary['request']['hub']) => boolean,
): Promise<Page<Teardown>> {
  const [lastId, lastStart] = query.cursor === undefined ? [] : positionOf(query.cursor);
  const runs = await records.runs();
  const items: Teardown[] = [];
  let [examined, last]: [number, Summary | undefined] = [0, undefined];
  // If the cursor's own teardown has expired, its time says where the page before ended.
  const position = runs.findIndex(({ id, startedAt }) => id === lastId && startedAt === lastStart);
  for (const { id, runId } of runs.slice(position + 1)) {
    if (last && (items.length === query.limit || examined === MOST_EXAMINED)) return { items, next: cursorAt(last) };
    const description = await records.describe(id, runId);
    const summary = summaryIn(description?.memo);
    if (!description || !summary || (lastStart && summary.startedAt > lastStart)) continue;
    // A cursor names a teardown, so it never rests on one that the caller may not see.
    if (!canView(summary.request.hub)) continue;
    [examined, last] = [examined + 1, summary];
    if (!matches(asClosed(summary, description), query)) continue;
    items.push((await records.read(description, { full: query.full, withItems: true })).teardown);
  }
  return { items, next: null };
}

export function matches(summary: Summary, filter: Omit<ListQuery, 'limit'>): boolean {
  const { hub, kind, state, requestedBy, target } = filter;
  const [{ request }, actual] = [summary, stateOf(summary)];
  return [
    [hub, request.hub.name],
    [kind, kindOf(summary).scope === 'tree' && request.target.kind === 'List' ? 'batch' : summary.kind],
    [state, state === 'open' && isOpen({ state: actual }) ? 'open' : actual],
    [requestedBy, request.by],
    [target, request.target.name],
  ].every(([wanted, found]) => wanted === undefined || wanted === found);
}

/** One of the lists that `counts` names, from a teardown that has them in full. */
export function pageOfList(
  teardown: Teardown,
  name: string,
  query: { limit: number; cursor?: string },
): Page<unknown> & { total: number } {
  const names = [...Object.keys(teardown.counts), ...(teardown.items ? ['items'] : [])];
  if (!names.includes(name))
    throw new Refusal('UnknownList', `${teardown.id} has no such list. Its lists: ${names.join(', ')}.`);
  const found = name.split('.').reduce<unknown>((part, key) => (part as Record<string, unknown>)?.[key], teardown);
  return pageOf<unknown>(Array.isArray(found) ? found : [], query);
}

export function pageOf<T>(
  all: T[],
  { limit, cursor = '0' }: { limit: number; cursor?: string },
): Page<T> & { total: number } {
  if (!/^\d{1,9}$/.test(cursor)) throw badCursor();
  const [from, to] = [Number(cursor), Number(cursor) + limit];
  return { items: all.slice(from, to), total: all.length, next: to < all.length ? String(to) : null };
}

/** Whether each word of a search is in one of the texts. */
export function isFound(search = '', texts: (string | undefined)[]): boolean {
  const all = texts.join('\n').toLowerCase();
  return search
    .toLowerCase()
    .split(/\s+/)
    .every((word) => all.includes(word));
}
