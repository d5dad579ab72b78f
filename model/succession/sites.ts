/*
 * Where a policy names a cluster, and what a replace makes of that:
 *
 *   [old] → wide: [old, successor] → narrow: [successor]
 */
import { isRecord } from '../evidence/traits.js';
import { type Requirement, type Selector, selectorSchema, selects } from '../selector.js';
import type { Handover } from './record.js';

/** A hub's ways to name a cluster, other than by a label. Each is matched against a path. */
export interface NameLists {
  /** Lists of names, or of objects with a `name` or `clusterName`. */
  all: RegExp;
  /** Those that must not have both clusters at once. */
  exclusive?: RegExp;
}

export interface Site {
  path: string;
  value: unknown;
}

const SELECTOR = /\/labelSelector$/;
/** These are about what is placed, not about where. */
const ELSEWHERE = /\/(overriders|jsonPatchOverrides|(clusterR|r)esourceSelectors)$/;

/** The keys on the way are those of a Kubernetes type, so none needs escaping. */
export function sitesIn(value: unknown, lists: NameLists, path = '/spec'): Site[] {
  if (!isRecord(value) || ELSEWHERE.test(path)) return [];
  if (lists.all.test(path) || SELECTOR.test(path)) return [{ path, value }];
  return Object.entries(value).flatMap(([key, inner]) => sitesIn(inner, lists, `${path}/${key}`));
}

export function valueAt(object: unknown, path: string): unknown {
  return path
    .split('/')
    .slice(1)
    .reduce((value, key) => (isRecord(value) ? value[key] : undefined), object);
}

export function withSites<T>(object: T, sites: Site[]): T {
  if (sites.length === 0) return object;
  const copy = structuredClone(object);
  for (const { path, value } of sites) {
    const slash = path.lastIndexOf('/');
    Object.assign(valueAt(copy, path.slice(0, slash)) as object, { [path.slice(slash + 1)]: value });
  }
  return copy;
}

const keyIn = (item: object): string => ('clusterName' in item ? 'clusterName' : 'name');
const nameOf = (item: unknown): unknown => (isRecord(item) ? item[keyIn(item)] : item);

function inList(items: unknown[], old: string, name: string, keepsOld: boolean): unknown[] {
  const hasBoth = items.some((item) => nameOf(item) === name);
  return items.flatMap((item) => {
    if (nameOf(item) !== old) return [item];
    const renamed = isRecord(item) ? { ...item, [keyIn(item)]: name } : name;
    return [...(keepsOld ? [item] : []), ...(hasBoth ? [] : [renamed])];
  });
}

/** A drain may exclude its cluster by a requirement of its own, which has such a value too. */
const isOwnMark = (value: unknown): boolean => String(value).startsWith('unmoor-nowhere-');

function inSelector(selector: Selector, { old, aliases }: Handover, keepsOld: boolean): Selector {
  const aliasOf = (key: string, values: unknown[]): string | undefined =>
    values.includes(old) && Object.hasOwn(aliases, key) && !values.some(isOwnMark) ? aliases[key] : undefined;
  const labels = Object.entries(selector.matchLabels ?? {});
  const expressions = selector.matchExpressions ?? [];
  const named = labels.filter(([key, value]) => aliasOf(key, [value]) !== undefined);
  if (named.length === 0 && !expressions.some(({ key, values }) => aliasOf(key, values ?? []))) return selector;

  const added = keepsOld ? named.map(([key]): Requirement => ({ key, operator: 'In', values: [old] })) : [];
  const matchExpressions = [...expressions, ...added].map((it) => {
    const alias = aliasOf(it.key, it.values ?? []);
    return alias === undefined ? it : { ...it, values: inList(it.values ?? [], old, alias, keepsOld) as string[] };
  });
  const matchLabels = labels
    .filter((label) => !keepsOld || !named.includes(label))
    .map(([key, value]): [string, string] => [key, aliasOf(key, [value]) ?? value]);
  return {
    ...(matchLabels.length > 0 && { matchLabels: Object.fromEntries(matchLabels) }),
    ...(matchExpressions.length > 0 && { matchExpressions }),
  };
}

function rewritten(value: unknown, handover: Handover, keepsOld: boolean): unknown {
  if (Array.isArray(value)) return inList(value, handover.old, handover.successor, keepsOld);
  return selectorSchema.safeParse(value).success ? inSelector(value as Selector, handover, keepsOld) : value;
}

export const wide = (value: unknown, handover: Handover): unknown => rewritten(value, handover, true);
export const narrow = (value: unknown, handover: Handover): unknown => rewritten(value, handover, false);

/** The same for a site's first, wide and narrow form. */
export function essenceOf(value: unknown, handover: Handover): unknown {
  const narrowed = narrow(value, handover);
  const selector = Array.isArray(narrowed) ? undefined : selectorSchema.safeParse(narrowed).data;
  if (!selector) return narrowed;
  const labels = Object.entries(selector.matchLabels ?? {}).map(([key, it]) => ({ key, operator: 'In', values: [it] }));
  return [...labels, ...(selector.matchExpressions ?? [])].map(canonical).sort();
}

export const isSame = (a: unknown, b: unknown): boolean => canonical(a) === canonical(b);

function canonical(value: unknown): string | undefined {
  const byKey = ([a]: [string, unknown], [b]: [string, unknown]): number => (a < b ? -1 : 1);
  return JSON.stringify(value, (_, it: unknown) =>
    isRecord(it) && !Array.isArray(it) ? Object.fromEntries(Object.entries(it).sort(byKey)) : it,
  );
}

/** The sites that `change` gives another value. */
export function changesIn(object: object, lists: NameLists, change: (site: Site) => unknown): Site[] {
  return sitesIn(valueAt(object, '/spec'), lists).flatMap((site) => {
    const value = change(site);
    return isSame(value, site.value) ? [] : [{ path: site.path, value }];
  });
}

export function widening(object: object, lists: NameLists, handover: Handover): Site[] {
  return changesIn(object, lists, ({ path, value }) => (lists.exclusive?.test(path) ? value : wide(value, handover)));
}

type Labels = Record<string, string>;

export function selectorsIn(object: object, lists: NameLists): Selector[] {
  return sitesIn(valueAt(object, '/spec'), lists)
    .filter(({ path }) => SELECTOR.test(path))
    .flatMap(({ value }) => selectorSchema.safeParse(value).data ?? []);
}

interface Labelled {
  name: string;
  labels: Labels;
}

/** A label that the successor has is never changed: it may be true of it, as a region is. */
export function handoverOf(old: Labelled, successor: Labelled, others: Labelled[], selectors: Selector[]): Handover {
  const isName = ([key, value]: [string, string]): boolean =>
    value === old.name && [successor, ...others].every(({ labels }) => labels[key] !== value);
  const names = Object.entries(old.labels).filter(isName);
  const aliases = Object.fromEntries(names.map(([key]) => [key, successor.labels[key] ?? successor.name]));
  const handover = { old: old.name, successor: successor.name, aliases, labels: {} };
  const inherited = { ...old.labels, ...aliases };

  const lackedFor = (given: Selector): [string, string][] => {
    const selector = wide(given, handover) as Selector;
    const keys = [...Object.keys(selector.matchLabels ?? {}), ...(selector.matchExpressions ?? []).map((it) => it.key)];
    const lacked = Object.entries(inherited).filter(([key]) => keys.includes(key) && !(key in successor.labels));
    const helps = selects(selector, { ...successor.labels, ...Object.fromEntries(lacked) });
    // An exclusion by name goes by the alias too.
    return selects(given, old.labels) ? (helps ? lacked : []) : lacked.filter(([key]) => key in aliases);
  };
  return { ...handover, labels: Object.fromEntries(selectors.flatMap(lackedFor)) };
}
