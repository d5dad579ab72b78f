import { distance } from 'fastest-levenshtein';

/** " Did you mean a or b?", or nothing if no name is near. */
export function didYouMean(typed: string, names: string[]): string {
  const near = names
    .map((name) => ({ name, edits: name.includes(typed) ? 1 : distance(typed.toLowerCase(), name.toLowerCase()) }))
    .filter(({ edits }) => edits <= Math.max(2, typed.length / 4))
    .sort((a, b) => a.edits - b.edits || a.name.localeCompare(b.name))
    .slice(0, 3);
  return near.length > 0 ? ` Did you mean ${near.map(({ name }) => name).join(' or ')}?` : '';
}
