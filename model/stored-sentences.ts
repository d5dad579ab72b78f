import type { KeptCode } from './kept.js';
import type { Summary } from './summary.js';

// Earlier releases stored these only in words. Nothing else decides by a sentence of unmoor's own.

const KEPT: [opening: string, KeptCode][] = [
  ['--keep-workloads', 'KeepWorkloads'],
  ['--keep ', 'KeepSelector'],
  ['protected by ', 'Protected'],
  ['another hub has joined this cluster under the same name, and uses it too', 'Namesake'],
  ['a new cluster of that name, which may be this member, has it placed', 'Successor'],
];
const REVERTED: [opening: string, edit: string][] = [
  ['the cordon', 'Cordon'],
  ['the raised numberOfClusters', 'Surge'],
  ['the exclusion of the cluster', 'Avoidance'],
];

function codeOf<Code>(openings: [string, Code][], sentence = ''): Code | undefined {
  return openings.find(([opening]) => sentence.startsWith(opening))?.[1];
}

/** Of a line of a list, or of an object in the inventory. */
export function keptCodeOf(stored: { code?: KeptCode; reason?: string; keep?: string }): KeptCode | undefined {
  return stored.code ?? codeOf(KEPT, stored.reason ?? stored.keep);
}

/** Which edit a `Reverted` blocker is about. */
export function revertedEditOf(blocker: { code?: string; message: string }): string | undefined {
  return blocker.code ?? codeOf(REVERTED, blocker.message);
}

/** Marks the approvals that were given under a standing approval. */
export function withStandingMarked(summary: Summary): Summary {
  for (const approval of summary.approvals)
    if (approval.inAdvance && approval.authenticatedBy === 'approvals.standing in the config') approval.standing = true;
  return summary;
}
