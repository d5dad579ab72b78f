import { setTimeout as sleep } from 'node:timers/promises';
import type { Kind } from '../model/reference.js';
import type { KubeClient, ListOptions } from './client.js';
import type { KubeObject } from './objects.js';

export interface InformerOptions<T> extends Omit<ListOptions, 'signal'> {
  /** Reduces an object to what is kept of it. */
  parse: (object: KubeObject) => T;
  onChange?: () => void;
}

interface Entry<T> {
  version: string;
  item: T;
}

/** A disposable copy of a list, kept current by a watch. It may lag, so only `refresh` proves absence. */
export class Informer<T> {
  private byUid = new Map<string, Entry<T>>();
  private watching?: AbortController;
  private listing?: Promise<void>;
  private queued?: Promise<void>;
  private closed = false;

  constructor(
    private readonly api: KubeClient,
    private readonly kind: Kind,
    private readonly options: InformerOptions<T>,
  ) {}

  /** Lists again if the watch has broken, so a server that cannot be read is an error and not an old answer. */
  async items(): Promise<T[]> {
    if (!this.watching) await (this.listing ?? this.refresh());
    return Array.from(this.byUid.values(), ({ item }) => item);
  }

  /** A list that is already under way began too early to count as fresh, so all who ask meanwhile share the next. */
  refresh(): Promise<void> {
    const next = async (): Promise<void> => {
      await this.listing?.catch(() => undefined);
      this.queued = undefined;
      await (this.listing = this.list().finally(() => (this.listing = undefined)));
    };
    return (this.queued ??= next());
  }

  close(): void {
    this.closed = true;
    this.stopWatching();
  }

  private stopWatching(): void {
    this.watching?.abort();
    this.watching = undefined;
  }

  private async list(): Promise<void> {
    const { items, resourceVersion } = await this.api
      .snapshot(this.kind, this.options, (it) => this.entryOf(it))
      .catch((error: unknown) => {
        this.stopWatching();
        throw error;
      });
    // A watch that has missed nothing goes on.
    const isKnown = ([uid, { version }]: [string, Entry<T>]): boolean => this.byUid.get(uid)?.version === version;
    if (this.watching && items.length === this.byUid.size && items.every(isKnown)) return;
    this.stopWatching();
    this.byUid = new Map(items);
    if (this.closed) return;
    const watching = (this.watching = new AbortController());
    void this.follow(resourceVersion, watching.signal).catch(async () => {
      if (this.watching !== watching) return;
      this.watching = undefined;
      // Paces a reader that lists again on every change, against a watch that keeps failing.
      await sleep(500, undefined, { ref: false });
      this.options.onChange?.();
    });
  }

  /** What has not changed is kept, so that a new list does not double the memory. */
  private entryOf(object: KubeObject): [string, Entry<T>] {
    const { uid, resourceVersion: version } = object.metadata;
    const known = this.byUid.get(uid);
    return [uid, known?.version === version ? known : { version, item: this.options.parse(object) }];
  }

  private async follow(since: string, signal: AbortSignal): Promise<never> {
    const { onChange, ...scope } = this.options;
    for (;;) {
      for await (const event of this.api.watch(this.kind, since, { ...scope, signal })) {
        signal.throwIfAborted();
        since = event.resourceVersion;
        if (event.type === 'BOOKMARK') continue;
        if (event.type === 'DELETED') this.byUid.delete(event.object.metadata.uid);
        else this.byUid.set(...this.entryOf(event.object));
        onChange?.();
      }
      await sleep(100, undefined, { signal });
    }
  }
}
