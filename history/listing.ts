import type { Client } from '@temporalio/client';
import pLimit from 'p-limit';
import { kindOf, workflowTypes } from '../model/kinds.js';
import { runOf } from '../model/runs.js';
import type { Summary } from '../model/summary.js';
import { asClosed } from './read.js';
import { listRuns } from './signed-runs.js';

/** Temporal lists a workflow's end a little after the fact. */
export const LISTING_LAG_MS = 600_000;
export const RUNNING = `ExecutionStatus = 'Running'`;
const WHOLE_EVERY_MS = 600_000;

/** A teardown as Temporal's listing has it, which may be a second behind. */
export interface Listed {
  id: string;
  startedAt: string;
  /** Set for one whose id a later one has. */
  runId?: string;
  summary: Summary;
}

interface Found extends Required<Listed> {
  since: Date;
  closeTime?: Date;
}

/** The schedule, if this is a sweep of its that ended with nothing to do. */
export function idleTurnOf({ kind, request, ended, counts }: Summary): string | undefined {
  const acted = request.sweep?.delete && (counts['plan.delete'] || counts['damage.plan']);
  return kindOf({ kind }).scope === 'orphans' && ended && !acted ? request.sweep?.schedule : undefined;
}

/** The latest to start first. Of a schedule's sweeps that had nothing to do, only the last. */
export async function listTeardowns(client: Client, ...conditions: string[]): Promise<Listed[]> {
  return shown(await find(client, conditions));
}

/** For one that asks again and again: a run that has closed is listed once, until all are listed anew after some minutes. */
export class Index {
  private closed: Found[] = [];
  private wholeAt = 0;
  private readonly inTurn = pLimit(1);

  constructor(private readonly client: Client) {}

  all(): Promise<Listed[]> {
    return this.inTurn(async () => {
      // Retention deletes runs, and no listing says which.
      if (Date.now() - this.wholeAt > WHOLE_EVERY_MS) [this.closed, this.wholeAt] = [[], Date.now()];
      // By the server's clock, which may differ from ours.
      const latest = this.closed.reduce((most, { closeTime }) => Math.max(most, Number(closeTime)), 0);
      const recent = `(${RUNNING} OR CloseTime >= '${new Date(latest - LISTING_LAG_MS).toISOString()}')`;
      const found = await find(this.client, latest > 0 ? [recent] : [], this.closed);
      this.closed = found.filter(({ closeTime }) => closeTime);
      return shown(found);
    });
  }
}

const isFirst = (seen: Set<string>, key: string): boolean => !seen.has(key) && !!seen.add(key);

async function find(client: Client, conditions: string[], known: Found[] = []): Promise<Found[]> {
  const types = workflowTypes(({ standsGuard }) => !standsGuard).join("', '");
  const found = new Map(known.map((run) => [runOf(run), run]));
  for await (const { info, summary } of listRuns(
    client,
    [`WorkflowType IN ('${types}')`, ...conditions].join(' AND '),
  )) {
    const { workflowId: id, runId, startTime: since, closeTime } = info;
    const run = { id, startedAt: summary.startedAt, runId, since, closeTime, summary: asClosed(summary, info) };
    // A teardown that continued as new, or was reset, has several Temporal runs.
    if (since >= (found.get(runOf(run))?.since ?? since)) found.set(runOf(run), run);
  }
  const schedules = new Set<string>();
  return [...found.values()]
    .sort((a, b) => b.startedAt.localeCompare(a.startedAt))
    .filter(({ summary }) => !idleTurnOf(summary) || isFirst(schedules, idleTurnOf(summary) ?? ''));
}

function shown(found: Found[]): Listed[] {
  const ids = new Set<string>();
  return found.map(({ id, startedAt, runId, summary }) => ({
    id,
    startedAt,
    summary,
    runId: isFirst(ids, id) ? undefined : runId,
  }));
}
