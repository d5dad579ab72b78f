import type { Entry } from '../lists.js';
import { addressOf } from '../reference.js';
import { addTo } from './graph.js';

/** An entry with those that go with it, or the siblings of one kind that are not shown. */
export type Fork = { entry: Entry; below: Fork[] } | { kind: string; more: number };

/** A long run of one kind must not hide the others, so it stops at `most`. What leads to one that `matters` always shows. */
export function treeOf(entries: Entry[], most: number, matters: (entry: Entry) => boolean = () => false): Fork[] {
  const listed = new Set(entries.map(addressOf));
  const children = new Map<string, Entry[]>();
  for (const entry of entries) addTo(children, entry.under && listed.has(entry.under) ? entry.under : '', entry);

  const drawn = new Set<Entry>();
  const leadsThere = (fork: Fork): boolean => 'entry' in fork && (matters(fork.entry) || fork.below.some(leadsThere));
  function forksOf(siblings: Entry[]): Fork[] {
    const byKind = new Map<string, Fork[]>();
    for (const entry of siblings.filter((it) => !drawn.has(it) && drawn.add(it)))
      addTo(byKind, entry.kind, { entry, below: forksOf(children.get(addressOf(entry)) ?? []) });
    return [...byKind].flatMap(([kind, forks]) => {
      if (forks.length <= most) return forks;
      const shown = [...new Set([...forks.filter(leadsThere), ...forks])].slice(0, most);
      return [...shown, { kind, more: forks.length - most }];
    });
  }
  const tops = forksOf(children.get('') ?? []);
  // Objects that use one another hang on no top.
  for (const entry of entries) tops.push(...forksOf([entry]));
  return tops;
}
