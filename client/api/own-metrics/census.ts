import type { Client } from '@temporalio/client';
import pLimit from 'p-limit';
import { LISTING_LAG_MS, RUNNING } from '../../../history/listing.js';
import { listRuns } from '../../../history/signed-runs.js';
import type { Log } from '../../../io/log.js';
import { kindOf, workflowTypes } from '../../../model/kinds.js';
import { messageOf } from '../../../model/refusal.js';
import type { Summary } from '../../../model/summary.js';
import { within } from '../deadline.js';
import { Tally } from './tally.js';
import { readTimings, standingOf, type Timings } from './timings.js';

export interface OpenTeardown {
  summary: Summary;
  timings: Timings;
}

export interface Count {
  open: OpenTeardown[];
  ended: Tally;
  /** Whether the durations of all that had ended before this process began are in. A sum that grew meanwhile would pass for new work. */
  hasDurations: boolean;
}

const OURS = `WorkflowType IN ('${workflowTypes().join("', '")}')`;
const PATIENCE_MS = 5000;
/** Most histories are read in this time, so that a new end and its durations show together. */
const DURATIONS_MS = 1000;

/** Counts the teardowns from their memos, so every process on one Temporal server, at any time, counts the same. */
export class Census {
  private readonly ended = new Tally();
  /** When each of the runs that the next listing will show again was closed. */
  private readonly counted = new Map<string, number>();
  private closedSince?: number;
  private open = new Map<string, OpenTeardown>();
  private readonly untimed: { hub: string; kind: string; id: string; runId: string }[] = [];
  private hasDurations = false;
  private counting?: Promise<void>;
  private timing?: Promise<void>;
  private trouble = '';
  private closed = false;

  constructor(
    private readonly client: Client,
    private readonly log: Log,
  ) {}

  /** Undefined if Temporal cannot be read just now. */
  async take(): Promise<Count | undefined> {
    try {
      await within(PATIENCE_MS, (this.counting ??= this.count().finally(() => (this.counting = undefined))));
    } catch (error) {
      this.note(error);
      return undefined;
    }
    this.timing ??= this.timeEnded().finally(() => (this.timing = undefined));
    await within(DURATIONS_MS, this.timing).catch(() => undefined);
    return { open: [...this.open.values()], ended: this.ended, hasDurations: this.hasDurations };
  }

  close(): void {
    this.closed = true;
  }

  /** The open first: one that ends meanwhile is then in both listings, and not in neither. */
  private async count(): Promise<void> {
    const running = new Map<string, { summary: Summary; runId: string }>();
    for await (const { summary, info } of this.list(RUNNING)) {
      // An id has one open run. The listing may still show the one before it, too.
      if (summary.startedAt > (running.get(summary.id)?.summary.startedAt ?? ''))
        running.set(summary.id, { summary, runId: info.runId });
    }

    const since =
      this.closedSince === undefined ? '' : ` AND CloseTime >= '${new Date(this.closedSince).toISOString()}'`;
    for await (const { summary, info } of this.list(`ExecutionStatus != 'Running'${since}`)) {
      if (info.status.name === 'CONTINUED_AS_NEW') continue;
      // An id comes again when a cancelled teardown is asked for anew. Until a run begins, its `startedAt` is its starter's.
      const listed = running.get(summary.id);
      if (listed?.runId === info.runId || listed?.summary.startedAt === summary.startedAt) running.delete(summary.id);
      if (this.counted.has(info.runId)) continue;
      this.counted.set(info.runId, info.closeTime?.getTime() ?? 0);
      this.ended.add(summary);
      // A schedule makes sweeps by the thousand, and each history takes a request.
      if (kindOf(summary).scope === 'orphans') continue;
      this.untimed.push({ hub: summary.request.hub.name, kind: summary.kind, id: info.workflowId, runId: info.runId });
    }
    // By the server's clock, which may differ from ours.
    const latest = [...this.counted.values()].reduce((a, b) => Math.max(a, b), 0);
    if (latest > 0) this.closedSince = latest - LISTING_LAG_MS;
    for (const [runId, at] of this.counted) if (at < latest - 2 * LISTING_LAG_MS) this.counted.delete(runId);

    const open = await pLimit(4).map(running, async ([key, { summary, runId }]): Promise<[string, OpenTeardown]> => {
      const known = this.open.get(key);
      const unchanged =
        known?.summary.startedAt === summary.startedAt && standingOf(known.summary) === standingOf(summary);
      return [key, { summary, timings: unchanged ? known.timings : await readTimings(this.client, summary.id, runId) }];
    });
    this.open = new Map(open);
    this.trouble = '';
  }

  private async timeEnded(): Promise<void> {
    try {
      for (let next; !this.closed && (next = this.untimed.at(-1));) {
        const { steps } = await readTimings(this.client, next.id, next.runId);
        this.untimed.splice(this.untimed.lastIndexOf(next), 1);
        for (const { name, seconds } of steps)
          this.ended.durations.observe({ hub: next.hub, kind: next.kind, step: name }, seconds);
      }
      this.hasDurations = true;
    } catch (error) {
      this.note(error);
    }
  }

  private list(condition: string): ReturnType<typeof listRuns> {
    return listRuns(this.client, `${OURS} AND ${condition}`);
  }

  private note(error: unknown): void {
    if (!this.closed && messageOf(error) !== this.trouble)
      this.log(`Warning: the teardowns cannot be counted: ${messageOf(error)}`, 'warn');
    this.trouble = messageOf(error);
  }
}
