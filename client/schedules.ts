import {
  isGrpcServiceError,
  ScheduleAlreadyRunning,
  type ScheduleDescription,
  type ScheduleHandle,
  ScheduleNotFoundError,
  type ScheduleSpec,
} from '@temporalio/client';
import { z } from 'zod';
import { selectorsIn } from '../config/known-clusters.js';
import { withProtection } from '../model/protection.js';
import { messageOf, Refusal } from '../model/refusal.js';
import { type Advance, reasonSchema, requestSchema, taskQueueOf, WORKFLOW_TASK_TIMEOUT } from '../model/request.js';
import { didYouMean } from '../model/suggest.js';
import { SCHEDULE_PREFIX, scheduleNameSchema, type SweepOptions, sweepOptionsSchema } from '../model/sweep.js';
import type { Context } from './context.js';
import { localUser, parseInput } from './inputs.js';
import { prepare, rememberHub } from './sweep.js';
import { cadenceFields } from './verbs/fields.js';
import type { PauseInput, ScheduleInput } from './verbs/index.js';

const cadenceSchema = z.object(cadenceFields);
type Cadence = z.infer<typeof cadenceSchema>;

export interface Schedule extends Cadence {
  name: string;
  hub: string;
  /** The hub's identity. */
  hubId: string;
  createdBy: string;
  options: SweepOptions;
  /** The gates that its sweeps have answered in advance. */
  approve: Advance[];
  paused: boolean;
  /** Who paused or resumed it last, and why. */
  note: string | null;
  runs: number;
  lastRunAt: string | null;
  nextRunAt: string | null;
}

const CADENCE_MEMO = 'unmoorCadence';
const INVALID_ARGUMENT = 3;
const [MINUTE_MS, DAY_MS] = [60_000, 86_400_000];

/** Recurring sweeps, as Temporal Schedules. */
export class Schedules {
  constructor(private readonly context: Context) {}

  async create(input: ScheduleInput): Promise<Schedule> {
    const { name } = parseInput(z.object({ name: scheduleNameSchema }), input);
    const cadence = parseInput(cadenceSchema, input);
    const spec = specOf(cadence);
    if (!input.delete && input.approve?.length)
      throw new Refusal('BadUsage', 'Without --delete a schedule only reports, so there is nothing to approve.');
    const { reached, request } = await prepare(
      this.context.files,
      input,
      { delete: input.delete, schedule: name },
      (prepared) => prepared,
    );
    const backend = await this.context.backend();
    await rememberHub(backend, reached);
    await backend.client.schedule
      .create({
        scheduleId: SCHEDULE_PREFIX + name,
        spec,
        action: {
          type: 'startWorkflow',
          workflowType: 'scheduledSweep',
          workflowId: SCHEDULE_PREFIX + name,
          taskQueue: taskQueueOf(reached.id),
          args: [withProtection(request, selectorsIn(reached.source))],
          workflowTaskTimeout: WORKFLOW_TASK_TIMEOUT,
        },
        // However many turns a stopped server has missed, one sweep makes up for them.
        policies: { overlap: 'SKIP', catchupWindow: Math.max(MINUTE_MS, cadence.everyMs ?? DAY_MS) },
        state: { paused: input.paused, triggerImmediately: input.now },
        memo: { [CADENCE_MEMO]: cadence },
      })
      .catch((error: unknown) => {
        if (error instanceof ScheduleAlreadyRunning)
          throw new Refusal('AlreadyExists', `There is a schedule "${name}" already. Delete it first to replace it.`);
        const cause = [error, (error as Error).cause].find(isGrpcServiceError);
        const invalid = error instanceof TypeError || Number(cause?.code) === INVALID_ARGUMENT;
        throw invalid ? new Refusal('BadUsage', `Bad schedule: ${cause?.details ?? messageOf(error)}`) : error;
      });
    return this.get(name);
  }

  async get(name: string): Promise<Schedule> {
    return presentSchedule(name, await this.on(name, (handle) => handle.describe()));
  }

  /** By name. Temporal's listing lags, so one made within the last seconds may be missing. */
  async list(): Promise<Schedule[]> {
    const { client } = await this.context.backend();
    const schedules: Schedule[] = [];
    for (const name of await this.names()) {
      const description = await client.schedule
        .getHandle(SCHEDULE_PREFIX + name)
        .describe()
        .catch(ifDeleted);
      if (description) schedules.push(presentSchedule(name, description));
    }
    return schedules;
  }

  /** A sweep that has begun goes on. */
  async pause(name: string, input: PauseInput = {}): Promise<Schedule> {
    await this.on(name, (handle) => handle.pause(noteOf('paused', input)));
    return this.get(name);
  }

  async resume(name: string, input: PauseInput = {}): Promise<Schedule> {
    await this.on(name, (handle) => handle.unpause(noteOf('resumed', input)));
    return this.get(name);
  }

  /** Returns it as it was. Its sweeps and their receipts stay, open ones too. */
  async delete(name: string): Promise<Schedule> {
    const schedule = await this.get(name);
    await this.on(name, (handle) => handle.delete());
    return schedule;
  }

  private async names(): Promise<string[]> {
    const names: string[] = [];
    for await (const { scheduleId } of (await this.context.backend()).client.schedule.list()) {
      if (scheduleId.startsWith(SCHEDULE_PREFIX)) names.push(scheduleId.slice(SCHEDULE_PREFIX.length));
    }
    return names.sort();
  }

  private async on<T>(name: string, act: (handle: ScheduleHandle) => Promise<T>): Promise<T> {
    parseInput(z.object({ name: scheduleNameSchema }), { name });
    try {
      return await act((await this.context.backend()).client.schedule.getHandle(SCHEDULE_PREFIX + name));
    } catch (error) {
      if (!(error instanceof ScheduleNotFoundError)) throw error;
      const others = (await this.names()).filter((other) => other !== name);
      throw new Refusal('UnknownSchedule', `There is no schedule "${name}".${didYouMean(name, others)}`);
    }
  }
}

function ifDeleted(error: unknown): undefined {
  if (!(error instanceof ScheduleNotFoundError)) throw error;
}

function specOf({ everyMs, cron, timeZone }: Cadence): ScheduleSpec {
  if (cron !== undefined && everyMs === undefined) return { cronExpressions: [cron], timezone: timeZone };
  if (everyMs === undefined || cron !== undefined)
    throw new Refusal('BadUsage', `Give --every or --cron${cron === undefined ? '' : ', but not both'}.`);
  if (timeZone !== undefined) throw new Refusal('BadUsage', '--time-zone goes with --cron.');
  return { intervals: [{ every: everyMs }] };
}

function noteOf(verb: string, { by = localUser(), reason }: PauseInput): string {
  return `${verb} by ${by}${reason ? `: ${parseInput(reasonSchema, reason)}` : ''}`;
}

function presentSchedule(name: string, { action, state, info, memo }: ScheduleDescription): Schedule {
  const request = requestSchema.parse(action.args?.[0]);
  return {
    name,
    hub: request.hub.name,
    hubId: request.hub.id,
    createdBy: request.by,
    ...cadenceSchema.safeParse(memo?.[CADENCE_MEMO]).data,
    options: sweepOptionsSchema.parse(request.sweep),
    approve: request.approve,
    paused: state.paused,
    note: state.note || null,
    runs: info.numActionsTaken,
    lastRunAt: info.recentActions.at(-1)?.takenAt.toISOString() ?? null,
    nextRunAt: state.paused ? null : (info.nextActionTimes[0]?.toISOString() ?? null),
  };
}
