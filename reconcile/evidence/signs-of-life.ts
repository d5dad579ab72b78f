import type { Life } from '../../model/evidence/facts.js';
import type { Summary } from '../../model/summary.js';
import type { MemberPass } from '../adapter/contract.js';

/** For how long a sign of life counts, and the longest gap between two passes that still dates one. */
const [FRESH_MS, LONGEST_GAP_MS] = [5000, 15_000];

interface Watched {
  sign: string;
  seenAt: number;
  /** When it was last seen to change, and when this watch began. */
  changedAt?: number;
  watchedSince: number;
}

/** The key to remember a sign by. A pause is when agents get stopped, so none from before an unpause counts after it. */
export const sinceUnpause = ({ unpaused }: Summary, name?: string): string => `${name} ${unpaused?.at}`;

/** For a member that cannot be asked. Its agent goes by its own clock, so only a change that is seen happening is fresh. */
export class SignsOfLife {
  private readonly watched = new Map<string, Watched>();

  /** `sign` is anything that only the living agent changes, at least once in `periodMs`. Call it in every pass. */
  lifeOf({ now, summary }: MemberPass, cluster: string, sign: string, periodMs: number): Life {
    const key = sinceUnpause(summary, cluster);
    const last = this.watched.get(key);
    const unbroken = last && now - last.seenAt <= LONGEST_GAP_MS;
    const watched: Watched = unbroken
      ? { ...last, sign, seenAt: now, changedAt: last.sign === sign ? last.changedAt : now }
      : { sign, seenAt: now, watchedSince: now };
    this.watched.set(key, watched);
    const { changedAt, watchedSince } = watched;
    if (changedAt !== undefined && now - changedAt <= FRESH_MS) return 'alive';
    return now - (changedAt ?? watchedSince) <= 1.5 * periodMs + FRESH_MS ? 'awaited' : 'silent';
  }
}
