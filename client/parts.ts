import type { ApproveInput } from './verbs/index.js';

export type NamedPart = NonNullable<ApproveInput['only']>[number];

/** As `--only` and the prompt take it. No reason has a slash. */
export function partOf(text: string): NamedPart {
  return text.includes('/') ? { object: text } : { reason: text };
}
