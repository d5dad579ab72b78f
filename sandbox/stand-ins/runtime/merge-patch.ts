import { isDeepStrictEqual } from 'node:util';

type Fields = Record<string, unknown>;

const isMap = (value: unknown): value is Fields => typeof value === 'object' && value !== null && !Array.isArray(value);

/** The JSON merge patch that turns `before` into `after`, or undefined if they are the same as JSON. */
export function mergePatch(before: object, after: object): Fields | undefined {
  return difference(before as Fields, JSON.parse(JSON.stringify(after)) as Fields);
}

function difference(before: Fields, after: Fields): Fields | undefined {
  const patch: Fields = {};
  for (const key of new Set([...Object.keys(before), ...Object.keys(after)])) {
    const [old, wanted] = [before[key] ?? null, after[key] ?? null];
    if (isMap(old) && isMap(wanted)) {
      const nested = difference(old, wanted);
      if (nested) patch[key] = nested;
    } else if (!isDeepStrictEqual(old, wanted)) {
      patch[key] = wanted;
    }
  }
  return Object.keys(patch).length > 0 ? patch : undefined;
}
