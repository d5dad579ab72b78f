import { setTimeout as sleep } from 'node:timers/promises';
import { isGrpcServiceError, type WorkflowExecutionDescription } from '@temporalio/client';
import { Follower } from '../history/read.js';
import type { ReceiptFile } from '../history/receipt-files.js';
import { listLimit, type Snapshot } from '../history/records.js';
import type { Log } from '../io/log.js';
import { Refusal } from '../model/refusal.js';
import { didYouMean } from '../model/suggest.js';
import type { Summary } from '../model/summary.js';
import { isOpen, shortenLists, type Teardown } from '../model/teardown.js';
import type { TeardownEvent } from '../model/timeline.js';
import type { Backend } from './backend.js';
import { exportedReceipt } from './receipts.js';
import { hasCommands, locally, locatedIn } from './remedies.js';

export interface ReadOptions {
  /** Lists in full, instead of their first 1,000 items. */
  full?: boolean;
}

export interface Update {
  teardown: Teardown;
  /** A gate is open, and nothing more will happen until it is answered or its cause is fixed. */
  awaitsAnswer: boolean;
}

export const POLL_MS = 200;

/** Reads and follows teardowns by their ids. */
export class TeardownReader {
  constructor(
    private readonly backend: () => Promise<Backend>,
    private readonly options: { worker?: boolean; config?: string; stateDir?: string; locateCommands?: boolean },
    private readonly log: Log,
  ) {}

  async status(id: string, options?: ReadOptions): Promise<Teardown> {
    return (await this.statusAndSummary(id, options)).teardown;
  }

  /** An exported receipt has no summary. */
  async statusAndSummary(id: string, options?: ReadOptions): Promise<{ teardown: Teardown; summary?: Summary }> {
    try {
      const snapshot = await this.read(id, { ...options, withItems: true });
      return { teardown: await this.shown(snapshot), summary: snapshot.summary };
    } catch (error) {
      const { format: _format, events: _events, ...teardown } = await this.receiptInstead(id, error);
      return { teardown: shortenLists(teardown, listLimit(options?.full)) };
    }
  }

  async list(options?: ReadOptions): Promise<Teardown[]> {
    const { records } = await this.backend();
    const teardowns: Teardown[] = [];
    for (const { id, runId } of await records.runs()) {
      const description = await records.describe(id, runId);
      if (description)
        teardowns.push(await this.shown(await records.read(description, { ...options, withItems: true })));
    }
    return teardowns;
  }

  async history(id: string): Promise<TeardownEvent[]> {
    try {
      return await (await this.backend()).records.events(await this.describe(id));
    } catch (error) {
      return (await this.receiptInstead(id, error)).events;
    }
  }

  async *watch(id: string, { signal, full }: ReadOptions & { signal?: AbortSignal } = {}): AsyncGenerator<Update> {
    const { records, epilogues } = await this.backend();
    const follower = new Follower();
    const watchedSince = Date.now();
    for (let seen = '', unreachable = false; !signal?.aborted;) {
      const began = Date.now();
      try {
        const description = await this.describe(id);
        const version = `${description.runId} ${description.historyLength}`;
        if (version !== seen) {
          const snapshot = await records.read(description, { full, follower });
          const { teardown, awaitsAnswer } = snapshot;
          epilogues.note(snapshot);
          const first = seen === '';
          [seen, unreachable] = [version, false];
          if (first && isOpen(teardown)) await this.ensureWorker(description.taskQueue);
          yield { teardown: await this.shown(snapshot), awaitsAnswer };
          if (!isOpen(teardown)) return;
        }
      } catch (error) {
        if (!isGrpcServiceError(error) && !isGrpcServiceError((error as Error).cause)) throw error;
        if (!unreachable) this.log('Temporal does not answer. Still trying.');
        unreachable = true;
      }
      // A long history takes long to read, so it is read less often. Nor does a long wait need each moment.
      const usualMs = Math.max(POLL_MS, Math.min(1000, (began - watchedSince) / 100));
      await sleep(Math.min(3000, Math.max(usualMs, 4 * (Date.now() - began))), undefined, { signal }).catch(
        () => undefined,
      );
    }
  }

  private async shown({ teardown, summary: { request } }: Snapshot): Promise<Teardown> {
    if (!this.options.locateCommands || !hasCommands(teardown)) return teardown;
    const { known } = await this.backend();
    // The teardown's own blockers tell of a record that cannot be read.
    const find: typeof known.find = (role, uid) => known.find(role, uid).catch(() => undefined);
    const source = await find('hubs', request.hub.id);
    const member = request.memberKubeconfig ? await find('members', request.target.uid) : undefined;
    return locatedIn(teardown, locally({ ...this.options, hub: { name: request.hub.name, source }, member }));
  }

  private async describe(id: string): Promise<WorkflowExecutionDescription> {
    const { records } = await this.backend();
    const description = await records.describe(id);
    if (description) return description;
    throw new Refusal('UnknownTeardown', `There is no teardown "${id}".${didYouMean(id, await records.ids())}`);
  }

  private async receiptInstead(id: string, error: unknown): Promise<ReceiptFile> {
    const isGone = error instanceof Refusal && error.code === 'UnknownTeardown';
    const receipt = isGone && (await exportedReceipt(id, (await this.backend()).known, this.options.config));
    if (!receipt) throw error;
    return receipt;
  }

  async read(id: string, options?: ReadOptions & { withItems?: boolean; follower?: Follower }): Promise<Snapshot> {
    const { records, epilogues } = await this.backend();
    const snapshot = await records.read(await this.describe(id), options);
    epilogues.note(snapshot);
    return snapshot;
  }

  /** Whether this process, or another, is there to move teardowns on. */
  async ensureWorker(taskQueue: string): Promise<boolean> {
    const backend = await this.backend();
    const { embedded, namespace } = backend.server;
    if (this.options.worker ?? embedded) return backend.work().then(() => true);
    const { pollers } = await backend.client.workflowService.describeTaskQueue({
      namespace,
      taskQueue: { name: taskQueue },
    });
    if (pollers.length === 0) this.log('No worker is polling for this hub. Run `unmoor worker`, or use --worker.');
    return pollers.length > 0;
  }
}
