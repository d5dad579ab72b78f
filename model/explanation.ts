import type { Blocker } from './lists.js';
import type { Reference } from './reference.js';
import type { Remedy } from './remedy.js';

/** A link in the chain that holds a deletion up. */
export interface Cause extends Blocker, Remedy {
  /** How many links lie between it and the target. */
  depth: number;
}

export interface Explanation {
  target: Reference;
  /** `unknown` if the target itself cannot be read. */
  state: 'present' | 'terminating' | 'gone' | 'unknown';
  /** Each is followed by what it waits for, so the root cause comes last. */
  blockers: Cause[];
}

/** A cascade deletes its target last, so that has no deletion timestamp yet. */
export function isInCascade({ blockers }: Explanation): boolean {
  return blockers.some(({ depth, reason }) => depth === 0 && ['WaitingForDependents', 'HeldByUnmoor'].includes(reason));
}
