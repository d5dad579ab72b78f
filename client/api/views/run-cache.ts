import { setTimeout as sleep } from 'node:timers/promises';
import type { WorkflowExecutionDescription } from '@temporalio/client';
import pLimit from 'p-limit';
import { Follower } from '../../../history/read.js';
import type { Listed } from '../../../history/listing.js';
import type { Records } from '../../../history/records.js';
import { runOf } from '../../../model/runs.js';
import { type Summary, summaryIn, supervisorOf } from '../../../model/summary.js';
import type { Teardown } from '../../../model/teardown.js';
import type { TeardownEvent } from '../../../model/timeline.js';
import type { TemporalLink } from '../temporal-link.js';
import { type SharedView, sharedViewOf } from './run.js';

const [WARM_EVERY_MS, KEPT_FOR_MS, MOST_KEPT, LONGEST_REST_MS] = [5000, 600_000, 40, 3000];

export interface CachedRun extends SharedView {
  events: TeardownEvent[];
  /** Who asked for each of the runs that it answers for. */
  requests: Pick<Teardown, 'id' | 'requestedBy'>[];
}

interface Slot {
  follower: Follower;
  usedAt: number;
  /** A follower takes one reader at a time. */
  inTurn: ReturnType<typeof pLimit>;
  requesters: Map<string, string>;
  latest?: { version: string; run: CachedRun; restsUntil: number };
}

/** The open runs that no other open run answers for. */
export function topmost(open: Listed[]): Listed[] {
  const ids = new Set(open.map(({ id }) => id));
  return open.filter(({ summary }) => !ids.has(supervisorOf(summary) ?? ''));
}

/**
 * A large history takes seconds to fold, so the server follows the open runs, and folds only what is new.
 * Every answer is checked against the run's memo first. Only the progress of a run that is moving may be seconds old.
 */
export class RunCache {
  private readonly slots = new Map<string, Slot>();

  constructor(private readonly temporal: TemporalLink) {}

  /** Undefined if Temporal has no such run. */
  async read(id: string, runId?: string): Promise<CachedRun | undefined> {
    const { records } = this.temporal;
    const description = await records.describe(id, runId);
    const summary = summaryIn(description?.memo);
    if (!description || !summary) return undefined;
    const slot = this.slotOf(summary);
    const version = JSON.stringify([description.runId, description.status.name, summary]);
    const { latest } = slot;
    if (latest?.version === version) return latest.run;
    const isMoving = !summary.gate && !summary.pause && !summary.cancel && !description.closeTime;
    if (latest && isMoving && !latest.run.view.gate && Date.now() < latest.restsUntil) return latest.run;
    return slot.inTurn(async () => {
      if (slot.latest?.version === version) return slot.latest.run;
      const began = Date.now();
      const run = await fold(records, description, slot);
      // However many watch a large run, it takes only a share of the server's time.
      slot.latest = { version, run, restsUntil: Date.now() + Math.min(LONGEST_REST_MS, 10 * (Date.now() - began)) };
      return run;
    });
  }

  /** What was last read of it, if that was at the same gate and with the same lists. */
  peek(summary: Summary): CachedRun | undefined {
    const run = this.slots.get(runOf(summary))?.latest?.run;
    return run?.view.gate?.digest === summary.gate?.digest ? run : undefined;
  }

  async keepWarm(signal: AbortSignal): Promise<void> {
    while (await sleep(WARM_EVERY_MS, true, { signal }).catch(() => false)) {
      for (const [run, { usedAt }] of this.slots) if (usedAt < Date.now() - KEPT_FOR_MS) this.slots.delete(run);
      // A request that meets the same trouble reports it.
      await this.warm(signal).catch(() => undefined);
    }
  }

  private async warm(signal: AbortSignal): Promise<void> {
    const open = topmost(await this.temporal.records.openRuns());
    for (const { id } of open.slice(0, MOST_KEPT / 2)) if (!signal.aborted) await this.read(id);
  }

  private slotOf(summary: Summary): Slot {
    const run = runOf(summary);
    const slot = this.slots.get(run) ?? { follower: new Follower(), inTurn: pLimit(1), requesters: new Map() };
    // A map keeps the order of insertion, so the first is the one that has gone unused for longest.
    this.slots.delete(run);
    for (const oldest of [...this.slots.keys()].slice(0, -MOST_KEPT)) this.slots.delete(oldest);
    const used = Object.assign(slot, { usedAt: Date.now() });
    this.slots.set(run, used);
    return used;
  }
}

async function fold(records: Records, description: WorkflowExecutionDescription, slot: Slot): Promise<CachedRun> {
  const { follower, requesters } = slot;
  const snapshot = await records.read(description, { full: true, withItems: false, follower });
  const shared = sharedViewOf(snapshot.teardown, snapshot);
  const requests = await pLimit(8).map(shared.view.gate ? shared.items : [], async ({ id, runId }) => {
    const key = `${id} ${runId}`;
    const memo = requesters.has(key) ? undefined : (await records.describe(id, runId))?.memo;
    const by = summaryIn(memo)?.request.by;
    if (by) requesters.set(key, by);
    return { id, requestedBy: requesters.get(key) ?? '' };
  });
  const events = await records.events(description, follower);
  // The fold of a run that has ended is of no more use.
  if (description.closeTime) slot.follower = new Follower();
  return { ...shared, events, requests: [shared.teardown, ...requests] };
}
