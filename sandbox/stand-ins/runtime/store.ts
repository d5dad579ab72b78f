import { setTimeout as sleep } from 'node:timers/promises';
import type { KubeClient } from '../../../kube/client.js';
import { hasCode } from '../../../kube/errors.js';
import { type PartialObject, referenceTo } from '../../../kube/objects.js';
import type { Kind } from '../../../model/reference.js';
import { mergePatch } from './merge-patch.js';
import { generationChanged, isDeleting, keyOf } from './objects.js';

/** `object` is the last state known if it is `gone`. */
export type Listener<T> = (object: T, change: { previous?: T; gone: boolean }) => void;

const [RELIST_MS, LONGEST_RELIST_MS] = [500, 5000];
const AMEND_ATTEMPTS = 10;
const versionOf = (object: PartialObject): number => Number(object.metadata.resourceVersion);

/**
 * Every object of one kind, kept current by a watch. Unlike a Informer it says which object changed and how, and it
 * sees its own writes at once. It relies on resource versions being etcd's revisions, which holds in the sandbox.
 */
export class Store<T extends PartialObject> {
  private readonly objects = new Map<string, T>();
  private readonly listeners: Listener<T>[] = [];
  private readonly amending = new Map<string, Promise<T>>();
  private readonly stopped = new AbortController();
  private watchedUpTo = 0;
  /** Resolves after the first list. */
  readonly filled: Promise<void>;

  constructor(
    readonly api: KubeClient,
    readonly kind: Kind,
    private readonly namespace?: string,
  ) {
    this.filled = new Promise((resolve) => void this.follow(resolve));
  }

  get(key: string): T | undefined {
    return this.objects.get(key);
  }

  all(): T[] {
    return [...this.objects.values()];
  }

  /** The listener first hears of every object there already is. */
  onChange(listener: Listener<T>): void {
    this.listeners.push(listener);
    for (const object of this.all()) listener(object, { gone: false });
  }

  /** Writes what `edit` changes, if anything. Fails with a conflict if `object` is stale. */
  async update(object: T, edit: (draft: T) => void, subresource?: 'status'): Promise<T> {
    const draft = structuredClone(object);
    edit(draft);
    const patch = mergePatch(object, draft);
    if (!patch) return object;
    const metadata = { ...(patch.metadata as object), resourceVersion: object.metadata.resourceVersion };
    return this.written(await this.api.patch(referenceTo(object), { ...patch, metadata }, subresource));
  }

  /**
   * Like `update`, but on top of any write that left the spec alone, such as one of status. Amendments to one object
   * take turns, or a controller that writes often would starve the others with conflicts.
   */
  amend(object: T, edit: (draft: T) => void, subresource?: 'status'): Promise<T> {
    const { uid } = object.metadata;
    const run = (): Promise<T> => this.amendNow(object, edit, subresource);
    const turn = (this.amending.get(uid)?.then(run, run) ?? run()).finally(() => {
      if (this.amending.get(uid) === turn) this.amending.delete(uid);
    });
    this.amending.set(uid, turn);
    return turn;
  }

  private async amendNow(object: T, edit: (draft: T) => void, subresource?: 'status'): Promise<T> {
    const cached = this.get(keyOf(object.metadata));
    const start =
      cached && !generationChanged(cached, object) && versionOf(cached) > versionOf(object) ? cached : object;
    for (let current = start, attempt = 1; ; attempt++) {
      try {
        return await this.update(current, edit, subresource);
      } catch (error) {
        if (!hasCode(error, 409) || attempt === AMEND_ATTEMPTS) throw error;
        const fresh = (await this.api.get(referenceTo(object))) as T | undefined;
        if (!fresh || generationChanged(fresh, object)) throw error;
        current = fresh;
      }
    }
  }

  /** Like `update`, starting from a blank object if there is none of that name. */
  async upsert(identity: { namespace?: string; name: string }, edit: (draft: T) => void): Promise<T> {
    const existing = this.get(keyOf(identity));
    if (existing) return this.update(existing, edit);
    const metadata = { ...identity, labels: {}, annotations: {}, finalizers: [], ownerReferences: [] };
    const draft = { ...this.kind, metadata, spec: {} };
    edit(draft as unknown as T);
    return this.written(await this.api.create(draft));
  }

  async delete(object: T): Promise<void> {
    if (!isDeleting(object)) await this.api.delete(referenceTo(object), { uid: object.metadata.uid });
  }

  stop(): void {
    this.stopped.abort();
  }

  private written(reply: PartialObject): T {
    const key = keyOf(reply.metadata);
    // The write that takes off the last finalizer is answered under the old version.
    if (this.get(key)?.metadata.resourceVersion === reply.metadata.resourceVersion) this.objects.set(key, reply as T);
    // Once the watch has passed this version, the object may be gone again.
    else if (versionOf(reply) > this.watchedUpTo) this.put(reply as T);
    return reply as T;
  }

  private put(object: T): void {
    const previous = this.get(keyOf(object.metadata));
    if (previous && versionOf(previous) >= versionOf(object)) return;
    const replaced = previous && previous.metadata.uid !== object.metadata.uid;
    if (replaced) this.remove(previous);
    this.objects.set(keyOf(object.metadata), object);
    for (const listener of this.listeners) listener(object, { previous: replaced ? undefined : previous, gone: false });
  }

  private remove(object: T): void {
    const previous = this.get(keyOf(object.metadata));
    if (previous?.metadata.uid !== object.metadata.uid) return;
    this.objects.delete(keyOf(object.metadata));
    for (const listener of this.listeners) listener(object, { previous, gone: true });
  }

  private async follow(onFilled: () => void): Promise<void> {
    const options = { namespace: this.namespace, signal: this.stopped.signal };
    for (let unserved = 0; !options.signal.aborted;) {
      try {
        const { items, resourceVersion } = await this.api.snapshot(
          this.kind,
          options,
          (object) => object as PartialObject as T,
        );
        this.watchedUpTo = Number(resourceVersion);
        const listed = new Set(items.map((object) => object.metadata.uid));
        for (const object of this.all()) {
          if (!listed.has(object.metadata.uid) && versionOf(object) <= this.watchedUpTo) this.remove(object);
        }
        for (const object of items) this.put(object);
        unserved = 0;
        onFilled();
        for (;;) {
          for await (const event of this.api.watch(this.kind, String(this.watchedUpTo), options)) {
            this.watchedUpTo = Number(event.resourceVersion);
            if (event.type === 'DELETED') this.remove(event.object as PartialObject as T);
            else if (event.type !== 'BOOKMARK') this.put(event.object as PartialObject as T);
          }
          await sleep(50, undefined, options);
        }
      } catch (error) {
        // A kind that is not served yet, a member that is down and a watch that expired all mend the same way.
        unserved = hasCode(error, 404) ? unserved + 1 : 0;
        // A kind that has long been missing has most likely gone for good.
        await sleep(unserved < 40 ? RELIST_MS : LONGEST_RELIST_MS);
      }
    }
  }
}
