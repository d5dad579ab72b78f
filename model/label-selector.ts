import { type Requirement, selects } from './selector.js';

const NAME = String.raw`[a-zA-Z0-9](?:[\w.-]{0,61}[a-zA-Z0-9])?`;
const KEY = String.raw`(?:[a-z0-9](?:[a-z0-9.-]*[a-z0-9])?/)?${NAME}`;
const PRESENCE = new RegExp(String.raw`^(!?)\s*(${KEY})$`);
const EQUALITY = new RegExp(String.raw`^(${KEY})\s*(==?|!=)\s*(${NAME})?$`);
const SET = new RegExp(String.raw`^(${KEY})\s+(in|notin)\s*\(\s*(${NAME}(?:\s*,\s*${NAME})*)\s*\)$`);

function requirementOf(term: string): Requirement | undefined {
  const [, not, present] = PRESENCE.exec(term) ?? [];
  if (present) return { key: present, operator: not ? 'DoesNotExist' : 'Exists' };
  const [, key, operator, values = ''] = EQUALITY.exec(term) ?? SET.exec(term) ?? [];
  if (!key) return undefined;
  return { key, operator: operator === '!=' || operator === 'notin' ? 'NotIn' : 'In', values: values.split(/\s*,\s*/) };
}

/** A label selector as kubectl takes it, without `<` and `>`. Undefined for anything else. */
export function parseSelector(text: string): Requirement[] | undefined {
  const requirements = text.split(/,(?![^(]*\))/).map((term) => requirementOf(term.trim()));
  return requirements.every((requirement) => requirement !== undefined) ? requirements : undefined;
}

/** Gives the first of the selectors that some labels match. */
export function matcherOf(selectors: readonly string[]): (labels: Record<string, string>) => string | undefined {
  const parsed = selectors.map((text) => ({ text, matchExpressions: parseSelector(text) }));
  return (labels) => parsed.find((selector) => selects(selector, labels))?.text;
}
