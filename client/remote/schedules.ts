import { newScheduleSchema, noteSchema } from '../api/schemas/requests.js';
import type { Schedule, ScheduleInput, Schedules } from '../schedules.js';
import { bodyOf } from './bodies.js';
import { type ApiConnection, route } from './connection.js';

export type SchedulesClient = Pick<Schedules, 'create' | 'get' | 'list' | 'pause' | 'resume' | 'delete'>;
type Note = Pick<ScheduleInput, 'reason'>;

export class RemoteSchedules implements SchedulesClient {
  constructor(private readonly api: ApiConnection) {}

  async create(input: ScheduleInput): Promise<Schedule> {
    return this.api.json('POST', '/v1/schedules', { body: bodyOf(newScheduleSchema, input) });
  }

  async get(name: string): Promise<Schedule> {
    return this.api.json('GET', route`/v1/schedules/${name}`);
  }

  async list(): Promise<Schedule[]> {
    return (await this.api.json<{ items: Schedule[] }>('GET', '/v1/schedules')).items;
  }

  async pause(name: string, input: Note = {}): Promise<Schedule> {
    return this.api.json('POST', route`/v1/schedules/${name}/pause`, { body: bodyOf(noteSchema, input) });
  }

  async resume(name: string, input: Note = {}): Promise<Schedule> {
    return this.api.json('POST', route`/v1/schedules/${name}/resume`, { body: bodyOf(noteSchema, input) });
  }

  async delete(name: string): Promise<Schedule> {
    return this.api.json('DELETE', route`/v1/schedules/${name}`);
  }
}
