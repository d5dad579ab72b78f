import { setTimeout as sleep } from 'node:timers/promises';
import type { Records } from '../../history/records.js';
import type { Log } from '../../io/log.js';
import { Refusal } from '../../model/refusal.js';
import { Backend } from '../backend.js';
import { workersOf } from '../doctor/temporal.js';
import type { Unmoor } from '../unmoor.js';
import { Census, type Count } from './own-metrics/census.js';
import { temporalDown } from './problem.js';
import { TemporalProbe } from './temporal-probe.js';

const [RETRY_MS, WORKERS_KNOWN_MS] = [2000, 5000];

export interface LinkOptions {
  stateDir?: string;
  worker: boolean;
  log: Log;
}

export interface Linked {
  backend: Backend;
  /** Rejects if the worker fails. */
  working: Promise<unknown>;
}

/** The server's connections to Temporal, and its worker. If Temporal is down at the start, they are made when it is back. */
export class TemporalLink {
  private parts?: { backend: Backend; census: Census; probe: TemporalProbe };
  private readonly served = new Map<string, Promise<boolean>>();
  private opening?: Promise<unknown>;
  private readonly closing = new AbortController();

  constructor(
    private readonly unmoor: Unmoor,
    private readonly options: LinkOptions,
  ) {}

  get isOpen(): boolean {
    return this.parts !== undefined;
  }

  get records(): Records {
    if (!this.parts) throw temporalDown();
    return this.parts.backend.records;
  }

  /** Throws a 503 unless Temporal answers. */
  readonly demand = (): Promise<void> => this.parts?.probe.demand() ?? Promise.reject(temporalDown());

  /** Whether anybody moves the hub's teardowns on. Asked at most every few seconds. */
  hasWorker(hubId: string): Promise<boolean> {
    const { parts, options, served } = this;
    if (options.worker || !parts) return Promise.resolve(true);
    const known = served.get(hubId);
    if (known) return known;
    // Only a warning depends on it.
    const answer = workersOf(parts.backend, hubId).then(
      ({ length }) => length > 0,
      () => true,
    );
    served.set(hubId, answer);
    setTimeout(() => served.delete(hubId), WORKERS_KNOWN_MS).unref();
    return answer;
  }

  async count(): Promise<Count | undefined> {
    return this.parts?.census.take();
  }

  /** Resolves after the first attempt. A mistake in the settings is thrown at once, as waiting would not mend it. */
  async open(): Promise<{ linked: Promise<Linked> }> {
    const first = await this.connect().catch((error: unknown) => {
      if (error instanceof Refusal && error.code === 'TemporalUnreachable') return error;
      throw error;
    });
    const linked = first instanceof Refusal ? this.keepTrying(first) : Promise.resolve(first);
    this.opening = linked.catch(() => undefined);
    return { linked };
  }

  async close(): Promise<void> {
    this.closing.abort();
    await this.opening;
    this.parts?.census.close();
    await Promise.all([this.parts?.probe.close(), this.unmoor.close()]);
    await this.parts?.backend.close();
  }

  private async keepTrying(refusal: Refusal): Promise<Linked> {
    const { log } = this.options;
    for (let told = ''; ;) {
      if (told !== refusal.code) log(`Warning: ${refusal.message} Still trying.`, 'warn');
      told = refusal.code;
      await sleep(RETRY_MS, undefined, { signal: this.closing.signal });
      try {
        const linked = await this.connect();
        log('Temporal answers now.');
        return linked;
      } catch (error) {
        // A server that is coming up may not have its namespace yet.
        if (!(error instanceof Refusal && error.code.startsWith('Temporal'))) throw error;
        refusal = error;
      }
    }
  }

  /** Runs outside any request, whose caller would otherwise get all the library's later notes. */
  private async connect(): Promise<Linked> {
    const { unmoor } = this;
    const { stateDir, worker, log } = this.options;
    // The library keeps a failure to connect until it is closed.
    await unmoor.close();
    await unmoor.location();
    const { stopped: working = new Promise(() => undefined) } = worker ? await unmoor.work() : {};
    // The library has opened the same server, and logged what there is to say of it.
    const backend = await Backend.open(stateDir, () => undefined);
    this.parts = { backend, census: new Census(backend.client, log), probe: new TemporalProbe(backend.server) };
    return { backend, working };
  }
}
