import type { Ledger } from '../model/ledger.js';
import { type Blocker, LISTS } from '../model/lists.js';
import type { Intent, RefusedWrite } from '../model/report.js';
import { TIMINGS } from '../model/timings.js';
import type { Wait } from './pass.js';

/** Time for a write to show in the watch cache, and between tries of one that is refused. */
const RETRY_AFTER_MS = 3_000;
const ADVANCING_MS = 5_000;

/** How an edit has fared against other writers. */
export interface Contest {
  /** If the edit is missing at this generation or a later one, it has been reverted. */
  revertedFrom: number;
  reverts: number;
  message: string;
  retryAt: number;
  /** How often the command had been repeated by the last revert. */
  amendments?: number;
  standsSince?: number;
}

/** Remembers how long things have been waited on, and which writes were just tried. */
export class WaitTracker {
  readonly contests = new Map<string, Contest>();
  private waitingSince = new Map<string, string>();
  private readonly progress: { done?: number; at: number } = { at: 0 };
  private readonly firstAsked = new Map<string, number>();
  private readonly tried = new Map<string, { resourceVersion: string; at: number }>();
  private readonly refusals = new Map<string, RefusedWrite>();

  /** Sorts out the waits that have lasted long enough to be blockers. */
  blockersAmong(waits: Wait[], known: Ledger): { blockers: Blocker[]; allBlocked: boolean } {
    const now = new Date();
    const earlier = this.waitingSince;
    this.waitingSince = new Map();
    const blockers = waits.flatMap(({ atOnce, imminent: _imminent, since: given, ...wait }) => {
      const blocker = { ...wait, since: now.toISOString() };
      const key = LISTS.blockers.keyOf(blocker);
      const shown = known.find('blockers', blocker);
      // The cluster's clock may be ahead of ours.
      const past = given && Date.parse(given) < now.getTime() ? given : undefined;
      blocker.since = shown?.since ?? earlier.get(key) ?? past ?? blocker.since;
      this.waitingSince.set(key, blocker.since);
      return shown || atOnce || now.getTime() - Date.parse(blocker.since) >= TIMINGS.blockerAfterMs ? [blocker] : [];
    });
    return {
      blockers,
      allBlocked:
        blockers.length === waits.length &&
        !waits.some(({ imminent, atOnce }) => imminent ?? (!atOnce && this.isAdvancing)),
    };
  }

  noteProgress(done = 0): void {
    if (done > (this.progress.done ?? done)) this.progress.at = Date.now();
    this.progress.done = done;
  }

  /** Replacements that are slow, but keep arriving, are not stuck. */
  get isAdvancing(): boolean {
    return Date.now() - this.progress.at < ADVANCING_MS;
  }

  /** For how long this worker has been asking about it. */
  ageOf(key: string): number {
    const first = this.firstAsked.get(key) ?? Date.now();
    this.firstAsked.set(key, first);
    return Date.now() - first;
  }

  noteTried(intents: Intent[]): void {
    for (const { object, resourceVersion } of intents) this.tried.set(object.uid, { resourceVersion, at: Date.now() });
  }

  wasTried(uid: string): boolean {
    return this.tried.has(uid);
  }

  noteRefused(refused: RefusedWrite[]): void {
    for (const refusal of refused) this.refusals.set(refusal.uid, refusal);
  }

  /** Why this write was turned down, unless the object has changed since. */
  refusalOf(uid: string, resourceVersion: string): RefusedWrite | undefined {
    const tried = this.tried.get(uid);
    if (tried && tried.resourceVersion !== resourceVersion) this.refusals.delete(uid);
    return this.refusals.get(uid);
  }

  /** `overdue`: it was tried a while ago, was not refused, and yet the object looks the same. */
  standingOf({ object, resourceVersion }: Intent): 'due' | 'recent' | 'overdue' {
    const tried = this.tried.get(object.uid);
    if (tried?.resourceVersion !== resourceVersion) return 'due';
    if (Date.now() - tried.at < RETRY_AFTER_MS) return 'recent';
    return this.refusals.has(object.uid) ? 'due' : 'overdue';
  }
}
