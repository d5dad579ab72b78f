import { z } from 'zod';
import type { Summary } from './summary.js';

/** What a workflow has to know of its worker's settings. It reaches the history, so it holds no path, URL or secret. */
export const policySchema = z.object({
  /** The server has unmoor's search attributes. */
  searchable: z.boolean().optional(),
  exportsReceipt: z.boolean().optional(),
  expireAfterMs: z.number().optional(),
  /** Set if there is a webhook. */
  webhook: z.object({ blockedAfterMs: z.number() }).optional(),
});
export type Policy = z.infer<typeof policySchema>;

export const SEARCH_ATTRIBUTES = ['UnmoorHub', 'UnmoorTarget', 'UnmoorStep', 'UnmoorGate'] as const;
export type SearchAttribute = (typeof SEARCH_ATTRIBUTES)[number];

/** One run of a teardown. */
export interface RunAddress {
  hubId: string;
  id: string;
  runId: string;
}

/** The workflow that stores a run's receipt and announces its end. */
export function epilogueIdOf({ id, runId }: Omit<RunAddress, 'hubId'>): string {
  return `epilogue-${id}-${runId}`;
}

/** A batch or sweep asks for its teardowns, so the gate that is announced, and that expires, is its own. */
export function speaksForItself({ request }: Summary): boolean {
  return !request.batch && !request.swept;
}

/** Past the point of no return, or after a cancel, there is no rollback to start, so a gate waits for as long as it takes. */
export function expiryOf(summary: Summary): string | undefined {
  const [openedAt, after] = [summary.gate?.openedAt, summary.policy?.expireAfterMs];
  if (!openedAt || after === undefined || summary.pastPointOfNoReturn || !speaksForItself(summary)) return undefined;
  if (summary.cancel) return undefined;
  return new Date(Date.parse(openedAt) + after).toISOString();
}

/** Rejects the open gate if its time is up. */
export function expireIfDue(summary: Summary, now: string): boolean {
  const [{ gate }, expiry] = [summary, expiryOf(summary)];
  if (!gate || !expiry || Date.parse(now) < Date.parse(expiry)) return false;
  const reason = `nobody answered by ${expiry}`;
  const rejection = { gate: gate.name, by: 'unmoor', authenticatedBy: 'approvals.expireAfter in the config', reason };
  summary.cancel ??= { at: now, tooLate: false, expired: true, rejection };
  summary.gate = null;
  return true;
}
