import { createRequire } from 'node:module';
import type * as Yaml from 'yaml';

/** The line of the key or item at that path, or of the last one on the way that the text has. */
export function lineOf(text: string, path: PropertyKey[]): number | undefined {
  // Only a mistake needs this second parser, so no other command waits for it to load.
  const { isMap, isNode, isScalar, isSeq, LineCounter, parseAllDocuments } = createRequire(import.meta.url)(
    'yaml',
  ) as typeof Yaml;
  const lineCounter = new LineCounter();
  let node: unknown = parseAllDocuments(text, { lineCounter }).find(({ contents }) => isMap(contents))?.contents;
  let place = node;
  for (const step of path) {
    const pair = isMap(node) ? node.items.find(({ key }) => isScalar(key) && String(key.value) === step) : undefined;
    node = isSeq(node) ? node.get(step, true) : pair?.value;
    place = pair?.key ?? node ?? place;
  }
  return isNode(place) && place.range ? lineCounter.linePos(place.range[0]).line : undefined;
}
