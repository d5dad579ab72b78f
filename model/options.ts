import { durationOf } from './duration.js';
import { shellWord } from './shell.js';
import type { OptionChange } from './summary.js';
import { FIELDS } from './wording.js';

export const flagOf = (option: string): string => Object.keys(FIELDS).find((flag) => FIELDS[flag] === option) ?? option;

function valueOf(option: string, value: unknown): string {
  if (typeof value === 'number') return option.endsWith('Ms') ? durationOf(value) : `${value}`;
  return shellWord(typeof value === 'string' ? value : Array.isArray(value) ? value.join(',') : JSON.stringify(value));
}

/** As it is typed: `--stuck-after 5m`, `--keep-workloads`. Undefined for one that is not set. */
export function describeOption(option: string, value: unknown): string | undefined {
  if (value === undefined || value === false || (Array.isArray(value) && value.length === 0)) return undefined;
  return value === true ? flagOf(option) : `${flagOf(option)} ${valueOf(option, value)}`;
}

export function describeChange({ by, option, from, to }: OptionChange): string {
  return `${by} changed ${flagOf(option)} from ${valueOf(option, from)} to ${valueOf(option, to)}`;
}
