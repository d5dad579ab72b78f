import type { Log } from '../../io/log.js';
import type { Explanation } from '../../model/explanation.js';
import { Refusal } from '../../model/refusal.js';
import type { Teardown } from '../../model/teardown.js';
import type { TeardownEvent } from '../../model/timeline.js';
import { noGateOpen } from '../api/no-gate.js';
import type { Page } from '../api/paging.js';
import type { ListQuery } from '../api/schemas/requests.js';
import type { Unguarded } from '../guards.js';
import type { ReadOptions, Update } from '../reader.js';
import { located, locatedIn, remotely } from '../remedies.js';
import type { OrphanReport } from '../sweep.js';
import type { Location, Unmoor } from '../unmoor.js';
import type * as verbs from '../verbs/index.js';
import { worded } from '../worded.js';
import { bodyOf, withFilesRead, withRulesRead } from './bodies.js';
import { ApiConnection, route } from './connection.js';
import { RemoteSchedules, type SchedulesClient } from './schedules.js';
import { watchRemotely } from './watch.js';

/** What `Unmoor` and `RemoteUnmoor` have in common, for code that takes either. */
export type UnmoorClient = Omit<Unmoor, 'schedules' | 'handSignals' | 'statusWithSignals'> & {
  readonly schedules: SchedulesClient;
};

export interface RemoteOptions {
  /** The URL of `unmoor serve`. */
  server: string;
  /** Default: UNMOOR_TOKEN. */
  token?: string;
  /** Receives warnings and notes. */
  log?: Log;
  /** Has remedies give the CLI's commands, with `--server` and `--hub`. */
  locateCommands?: boolean;
}

export type TeardownFilter = Partial<ListQuery>;
type Abortable = { signal?: AbortSignal };

const LINK_WITHIN_MS = 5000;

/** `Unmoor`'s methods over the HTTP API. Hubs are named by `hub`, and the caller by the token. */
export class RemoteUnmoor implements UnmoorClient {
  readonly schedules: SchedulesClient;
  private readonly api: ApiConnection;
  private readonly server?: string;
  private described?: Promise<Partial<Location>>;

  constructor({ server, token = process.env.UNMOOR_TOKEN, log = () => undefined, locateCommands }: RemoteOptions) {
    this.server = locateCommands ? server : undefined;
    const wording = locateCommands ? 'cli' : 'library';
    this.api = new ApiConnection(server, token, log, wording);
    this.schedules = worded(new RemoteSchedules(this.api), { wording });
    // For what is refused before it is sent.
    return worded(this, { wording });
  }

  planUnjoin(input: verbs.UnjoinInput, options?: ReadOptions): Promise<Teardown> {
    return this.start({ ...input, kind: 'unjoin', dryRun: true }, options);
  }

  unjoin(input: verbs.UnjoinInput, options?: ReadOptions): Promise<Teardown> {
    return this.start({ ...input, kind: 'unjoin' }, options);
  }

  planDrain(input: verbs.DrainInput, options?: ReadOptions): Promise<Teardown> {
    return this.start({ ...input, kind: 'drain', dryRun: true }, options);
  }

  drain(input: verbs.DrainInput, options?: ReadOptions): Promise<Teardown> {
    return this.start({ ...input, kind: 'drain' }, options);
  }

  planRoll(input: verbs.RollInput, options?: ReadOptions): Promise<Teardown> {
    return this.start({ ...input, kind: 'roll', dryRun: true }, options);
  }

  roll(input: verbs.RollInput, options?: ReadOptions): Promise<Teardown> {
    return this.start({ ...input, kind: 'roll' }, options);
  }

  planReplace(input: verbs.ReplaceInput, options?: ReadOptions): Promise<Teardown> {
    return this.start({ ...input, kind: 'replace', dryRun: true }, options);
  }

  replace(input: verbs.ReplaceInput, options?: ReadOptions): Promise<Teardown> {
    return this.start({ ...input, kind: 'replace' }, options);
  }

  planUncordon(input: verbs.UncordonInput, options?: ReadOptions): Promise<Teardown> {
    return this.start({ ...input, kind: 'uncordon', dryRun: true }, options);
  }

  uncordon(input: verbs.UncordonInput, options?: ReadOptions): Promise<Teardown> {
    return this.start({ ...input, kind: 'uncordon' }, options);
  }

  verify(id: string, input: verbs.VerifyInput = {}): Promise<Teardown> {
    return this.start({ ...input, kind: 'verify', id });
  }

  async planDelete(input: verbs.DeleteInput, options?: ReadOptions): Promise<Teardown> {
    const read = await withFilesRead(input);
    return this.start({ ...read, kind: 'delete', dryRun: true }, options);
  }

  async delete(input: verbs.DeleteInput, options?: ReadOptions): Promise<Teardown> {
    return this.start({ ...(await withFilesRead(input)), kind: 'delete' }, options);
  }

  async why(input: verbs.WhyInput): Promise<Explanation> {
    const body = bodyOf(withRulesRead(input));
    const explanation = await this.api.json<Explanation>('POST', '/v1/why', { body });
    const { blockers } = explanation;
    return this.server
      ? { ...explanation, blockers: located(blockers, remotely(this.server, input.hub)) }
      : explanation;
  }

  /** Resolves when every covered object is held, a hold is refused, or the signal aborts. */
  async guard(input: verbs.GuardInput, { signal }: Abortable = {}): Promise<Teardown> {
    let guard = await this.start({ ...withRulesRead(input), kind: 'guard' });
    for await (const { teardown } of this.watch(guard.id, { signal })) {
      guard = teardown;
      if (guard.steps[0]?.state === 'done' || guard.state === 'waiting') break;
    }
    return guard;
  }

  async guards(): Promise<Teardown[]> {
    return (await this.api.json<{ items: Teardown[] }>('GET', '/v1/guards')).items;
  }

  async unguard(input: verbs.GuardScope, { signal }: Abortable = {}): Promise<Unguarded> {
    return this.api.json('POST', '/v1/unguard', { body: bodyOf(input), signal });
  }

  async findOrphans(input: verbs.SweepInput = {}): Promise<OrphanReport> {
    return this.api.json('POST', '/v1/orphans', { body: bodyOf(input) });
  }

  planSweep(input: verbs.SweepInput = {}, options?: ReadOptions): Promise<Teardown> {
    return this.start({ ...input, kind: 'sweep', delete: true, dryRun: true }, options);
  }

  sweep(input: verbs.SweepInput = {}, options?: ReadOptions): Promise<Teardown> {
    return this.start({ ...input, kind: 'sweep', delete: true }, options);
  }

  async resume(id: string, input: verbs.ResumeInput = {}): Promise<void> {
    await this.api.json('POST', route`/v1/teardowns/${id}/resume`, { body: bodyOf(input) });
  }

  async status(id: string, { full }: ReadOptions = {}): Promise<Teardown> {
    return this.located(await this.api.json('GET', route`/v1/teardowns/${id}`, { query: { full } }));
  }

  /** The latest to start first. */
  async list({ full }: ReadOptions = {}): Promise<Teardown[]> {
    const teardowns: Teardown[] = [];
    for (let cursor: string | null | undefined; cursor !== null;) {
      const { items, next }: Page<Teardown> = await this.listPage({ full, cursor, limit: 200 });
      teardowns.push(...items);
      cursor = next;
    }
    return teardowns;
  }

  /** Pass its `next` as the `cursor` of the following call. */
  listPage(filter: TeardownFilter = {}): Promise<Page<Teardown>> {
    return this.api.json('GET', '/v1/teardowns', { query: filter });
  }

  /** A page of a list that the teardown's `counts` names, such as `receipt.moved`. */
  async longList<T = unknown>(
    id: string,
    name: string,
    paging: Pick<TeardownFilter, 'limit' | 'cursor'> = {},
  ): Promise<Page<T> & { total: number }> {
    return this.api.json('GET', route`/v1/teardowns/${id}/lists/${name}`, { query: paging });
  }

  async history(id: string): Promise<TeardownEvent[]> {
    return (await this.api.json<{ events: TeardownEvent[] }>('GET', route`/v1/teardowns/${id}/history`)).events;
  }

  approve(id: string, input: verbs.ApproveInput = {}): Promise<Teardown> {
    return this.answer('approve', id, input);
  }

  reject(id: string, input: verbs.AnswerInput = {}): Promise<Teardown> {
    return this.answer('reject', id, input);
  }

  async leave(id: string, input: verbs.LeaveInput): Promise<Teardown> {
    return this.located(await this.api.json('POST', route`/v1/teardowns/${id}/leave`, { body: bodyOf(input) }));
  }

  async skip(id: string, input: verbs.SkipInput): Promise<Teardown> {
    return this.located(await this.api.json('POST', route`/v1/teardowns/${id}/skip`, { body: bodyOf(input) }));
  }

  async override(id: string, input: verbs.OverrideInput): Promise<Teardown> {
    return this.located(await this.api.json('POST', route`/v1/teardowns/${id}/override`, { body: bodyOf(input) }));
  }

  async pause(id: string, input: verbs.PauseInput = {}): Promise<Teardown> {
    return this.api.json('POST', route`/v1/teardowns/${id}/pause`, { body: bodyOf(input) });
  }

  async unpause(id: string, input: verbs.UnpauseInput = {}): Promise<Teardown> {
    return this.api.json('POST', route`/v1/teardowns/${id}/unpause`, { body: bodyOf(input) });
  }

  async cancel(id: string, input: verbs.AnswerInput & verbs.CancelInput = {}): Promise<Teardown> {
    return this.api.json('POST', route`/v1/teardowns/${id}/cancel`, { body: bodyOf(input) });
  }

  /** Yields the teardown whenever it changes, until it ends or the signal aborts. */
  async *watch(id: string, options: ReadOptions & Abortable = {}): AsyncGenerator<Update> {
    for await (const update of watchRemotely(this.api, id, options))
      yield { ...update, teardown: this.located(update.teardown) };
  }

  work(): Promise<never> {
    return Promise.reject(new Refusal('BadUsage', 'A worker needs Temporal itself, not the HTTP API.'));
  }

  /** `address` is the server's URL. Its state folder and Temporal are its own business. */
  async location(): Promise<Location> {
    // A link is not worth a failure.
    const signal = AbortSignal.timeout(LINK_WITHIN_MS);
    this.described ??= this.api.json<Partial<Location>>('GET', '/v1/server', { signal }).catch(() => ({}));
    const { uiUrl, consoleUrl = this.api.url } = await this.described;
    return { embedded: false, stateDir: '', address: this.api.url, namespace: '', uiUrl, consoleUrl };
  }

  close(): Promise<void> {
    return Promise.resolve();
  }

  private async start(input: object, { full }: ReadOptions = {}): Promise<Teardown> {
    return this.located(await this.api.json('POST', '/v1/teardowns', { body: bodyOf(input), query: { full } }));
  }

  private located(teardown: Teardown): Teardown {
    return this.server ? locatedIn(teardown, remotely(this.server, teardown.hub)) : teardown;
  }

  private async answer(verb: 'approve' | 'reject', id: string, input: verbs.ApproveInput): Promise<Teardown> {
    // An empty list would not be sent, and the whole gate approved.
    if (input.only?.length === 0) throw new Refusal('BadUsage', 'Bad only: it is empty.');
    let { gate, digest } = input;
    if (gate === undefined || digest === undefined) {
      const teardown = await this.status(id);
      if (!teardown.gate) throw noGateOpen(verb, teardown);
      [gate, digest] = [gate ?? teardown.gate.name, digest ?? teardown.gate.digest];
    }
    const body = bodyOf({ ...input, gate, digest });
    return this.api.json('POST', route`/v1/teardowns/${id}/${verb}`, { body });
  }
}
