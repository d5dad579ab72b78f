import type { Ledger } from './ledger.js';
import type { Risk } from './lists.js';
import { describe, type Reference } from './reference.js';
import { Refusal } from './refusal.js';
import { type Command, kubectl } from './remedy.js';
import { type GateName, GATES, type TeardownRequest } from './request.js';
import type { Summary } from './summary.js';

/** The reason of a plan's risk, and the code of a refusal. */
export const PROTECTED = 'Protected';
/** The code of `calledOff` where a selector or a sweep came upon something protected. */
export const PASSED_OVER = 'PassedOver';
/** The reason of a risk that no approval overrides. */
export const DELETION_PROTECTED = 'DeletionProtected';
export const DELETION_MARK = 'unmoor.io/protected';

/** An object that a teardown would remove, and the selector under the config's `protect` that matches it. */
export interface Protected {
  object: Reference;
  selector: string;
  /** It was named, or belongs to something that was. */
  named: boolean;
}

export function onlyByName(selector: string): string {
  return `it is protected by ${selector}, and is taken only by name`;
}

export function riskOf({ object, selector }: Protected): Risk {
  const message = `it is protected by ${selector}, so it needs --reason, and an approval at the final gate`;
  return { object, reason: PROTECTED, message };
}

/** Why this request may not remove these objects, if it may not. */
export function objectionToTaking(found: Protected[], request: TeardownRequest): Refusal | undefined {
  const chosen = request.swept !== undefined || request.bySelector === true;
  const unnamed = found.find(({ named }) => chosen || !named);
  if (unnamed)
    return new Refusal(
      chosen ? PASSED_OVER : PROTECTED,
      `${describe(unnamed.object)}: ${onlyByName(unnamed.selector)}.`,
    );
  const [first] = found;
  if (!first || request.reason?.trim()) return undefined;
  return new Refusal(PROTECTED, `${describe(first.object)} is protected by ${first.selector}: say why, with --reason.`);
}

export function showsProtection(ledger: Ledger): boolean {
  return ledger.items('plan.risks').some(({ reason }) => reason === PROTECTED);
}

/** The mark that forbids deleting an object, whatever is approved. */
export function deletionMarkOf(metadata: Record<'labels' | 'annotations', Record<string, string>>): string | undefined {
  const marked = [metadata.labels, metadata.annotations].some((marks) => marks[DELETION_MARK] === 'true');
  return marked ? `${DELETION_MARK}=true` : undefined;
}

/** Takes that mark off an object, and any of these labels. */
export function unmarking(object: Reference, labels: string[] = []): Command {
  const without = (keys: string[]): object => Object.fromEntries(keys.map((key) => [key, null]));
  const metadata = { labels: without([DELETION_MARK, ...labels]), annotations: without([DELETION_MARK]) };
  return kubectl('patch', object, '--type=merge', '-p', JSON.stringify({ metadata }));
}

export function withProtection<T extends { protect?: string[] }>(request: T, selectors: string[] = []): T {
  if (selectors.length === 0) return request;
  return { ...request, protect: [...new Set([...(request.protect ?? []), ...selectors])] };
}

export function isInPerson(summary: Summary, gate: GateName): boolean {
  return (gate === 'final' && summary.protected === true) || summary.facts.inPerson?.includes(gate) === true;
}

/** Why some of these answers in advance do not count, if they do not. */
export function objectionToAdvance(summary: Summary, gates: GateName[]): string | undefined {
  const refused = GATES.filter((gate) => gates.includes(gate) && isInPerson(summary, gate));
  if (refused.length === 0) return undefined;
  return `it is protected, so its ${refused.join(', ')} gate${refused.length > 1 ? 's' : ''} cannot be approved in advance`;
}
