import { z } from 'zod';
import { boundedLines, MOST_MIB } from '../io/bounded.js';
import type { Kind, Reference } from '../model/reference.js';
import { apiPath, Discovery } from './discovery.js';
import { hasCode, KubeError } from './errors.js';
import { type KubeObject, listOf, NAMESPACE, objectSchema } from './objects.js';
import type { Transport } from './transport.js';

export interface ListOptions {
  namespace?: string;
  labelSelector?: string;
  metadataOnly?: boolean;
  signal?: AbortSignal;
}

export interface DeleteOptions {
  uid: string;
  resourceVersion?: string;
}

export type WatchEvent =
  | { type: 'ADDED' | 'MODIFIED' | 'DELETED'; object: KubeObject; resourceVersion: string }
  | { type: 'BOOKMARK'; resourceVersion: string };

const PAGE_SIZE = 500;
/** So many of the largest objects that etcd takes are within the limit of a reply. */
const SMALL_PAGE_SIZE = 50;
const WATCH_SECONDS = 300;
const accepting = (kind: string): Record<string, string> => ({
  accept: `application/json;as=${kind};g=meta.k8s.io;v=v1,application/json`,
});

const pageSchema = z.object({
  metadata: z.object({ resourceVersion: z.string().default(''), continue: z.string().optional() }),
  items: listOf(z.looseObject({})),
});
const eventSchema = z.object({
  type: z.enum(['ADDED', 'MODIFIED', 'DELETED', 'BOOKMARK', 'ERROR']),
  object: z.looseObject({
    code: z.number().optional().catch(undefined),
    metadata: z.looseObject({ resourceVersion: z.string().default('') }).prefault({}),
  }),
});

/** The one way to a Kubernetes API server. Reads are always fresh: none sends a resourceVersion. */
export class KubeClient {
  readonly discovery: Discovery;

  constructor(readonly transport: Transport) {
    this.discovery = new Discovery(transport);
  }

  /** The UID of kube-system, which tells one cluster from another. */
  async identity(): Promise<string> {
    const system = await this.get({ ...NAMESPACE, name: 'kube-system' });
    if (!system) throw new KubeError(404, 'NoIdentity', 'The server has no kube-system namespace');
    return system.metadata.uid;
  }

  /** Undefined only if the server says that the object is absent, or if it has another UID than the one asked for. */
  async get(object: Reference): Promise<KubeObject | undefined> {
    try {
      const found = objectSchema.parse(await this.transport.json({ method: 'GET', path: await this.pathOf(object) }));
      return object.uid && object.uid !== found.metadata.uid ? undefined : found;
    } catch (error) {
      if (error instanceof KubeError && error.objectAbsent) return undefined;
      throw error;
    }
  }

  async list(kind: Kind, options: ListOptions = {}): Promise<KubeObject[]> {
    return (await this.snapshot(kind, options, (object) => object)).items;
  }

  /** All pages of one consistent list. `reduce` runs page by page, so that whole objects need not fit in memory. */
  async snapshot<T>(
    kind: Kind,
    options: ListOptions,
    reduce: (object: KubeObject) => T,
  ): Promise<{ items: T[]; resourceVersion: string }> {
    const headers = options.metadataOnly ? accepting('PartialObjectMetadataList') : undefined;
    const items: T[] = [];
    for (let next = '', restarts = 0, pageSize = PAGE_SIZE; ;) {
      const path = await this.collectionPath(kind, options, { limit: String(pageSize), continue: next });
      try {
        const page = pageSchema.parse(
          await this.transport.json({ method: 'GET', path, headers, signal: options.signal }),
        );
        for (const item of page.items) items.push(reduce(typed(item, kind)));
        if (!page.metadata.continue) return { items, resourceVersion: page.metadata.resourceVersion };
        next = page.metadata.continue;
      } catch (error) {
        if (error instanceof KubeError && error.reason === 'ReplyTooLarge' && pageSize > SMALL_PAGE_SIZE) {
          pageSize = SMALL_PAGE_SIZE;
          continue;
        }
        // An expired page offers the rest of another snapshot, so start again.
        if (!hasCode(error, 410) || ++restarts > 2) throw error;
        items.length = 0;
        next = '';
      }
    }
  }

  /** One page, for showing. `next` is set unless it is the last, and expires after some minutes. */
  async page(
    kind: Kind,
    options: ListOptions,
    limit: number,
    from = '',
  ): Promise<{ items: KubeObject[]; next?: string }> {
    const path = await this.collectionPath(kind, options, { limit: String(limit), continue: from });
    const { items, metadata } = pageSchema.parse(await this.transport.json({ method: 'GET', path }));
    return { items: items.map((item) => typed(item, kind)), next: metadata.continue || undefined };
  }

  /** Changes after `since`, for some minutes. Throws code 410 once `since` is too old. */
  async *watch(kind: Kind, since: string, options: ListOptions = {}): AsyncGenerator<WatchEvent> {
    const query = { watch: '1', resourceVersion: since, allowWatchBookmarks: '1', timeoutSeconds: `${WATCH_SECONDS}` };
    const path = await this.collectionPath(kind, options, query);
    const idleMs = (WATCH_SECONDS + 10) * 1000;
    const headers = options.metadataOnly ? accepting('PartialObjectMetadata') : undefined;
    const input = await this.transport.open({ method: 'GET', path, headers, signal: options.signal, idleMs });
    // Outlives the reader, whose own listener goes when it ends.
    input.on('error', () => undefined);
    try {
      for await (const line of boundedLines(input, `A watch event of ${kind.kind}`, MOST_MIB.watchEvent)) {
        const { type, object } = eventSchema.parse(JSON.parse(line));
        if (type === 'ERROR')
          throw KubeError.fromReply(`Watch of ${kind.kind}`, object.code ?? 0, JSON.stringify(object));
        const { resourceVersion } = object.metadata;
        yield type === 'BOOKMARK' ? { type, resourceVersion } : { type, resourceVersion, object: typed(object, kind) };
      }
    } finally {
      input.destroy();
    }
  }

  async create<T extends Kind & { metadata: { namespace?: string; [field: string]: unknown } }>(
    body: T,
  ): Promise<KubeObject> {
    const path = await this.collectionPath(body, body.metadata, {});
    return objectSchema.parse(await this.transport.json({ method: 'POST', path, body }));
  }

  /** A merge patch, or as a list a JSON patch. Put `metadata.uid` and `metadata.resourceVersion` in it to make it conditional. */
  async patch(object: Reference, body: object, subresource?: 'status'): Promise<KubeObject> {
    const path = `${await this.pathOf(object)}${subresource ? `/${subresource}` : ''}`;
    const headers = { 'content-type': `application/${Array.isArray(body) ? 'json' : 'merge'}-patch+json` };
    return objectSchema.parse(await this.transport.json({ method: 'PATCH', path, body, headers }));
  }

  /** Asks for a background deletion of this very object. Only a later read proves that it is gone. */
  async delete(object: Reference, preconditions: DeleteOptions): Promise<void> {
    const body = { apiVersion: 'v1', kind: 'DeleteOptions', propagationPolicy: 'Background', preconditions };
    try {
      await this.transport.json({ method: 'DELETE', path: await this.pathOf(object), body });
    } catch (error) {
      if (!(error instanceof KubeError && error.objectAbsent)) throw error;
    }
  }

  /** Takes a deletion through admission, and deletes nothing. */
  async rehearseDelete(object: Reference, preconditions: DeleteOptions): Promise<void> {
    // The server reads the body alone. The query is for proxies and audit logs.
    const body = { apiVersion: 'v1', kind: 'DeleteOptions', dryRun: ['All'], preconditions };
    await this.transport.json({ method: 'DELETE', path: `${await this.pathOf(object)}?dryRun=All`, body });
  }

  close(): void {
    this.transport.close();
  }

  async pathOf(object: Reference): Promise<string> {
    return `${await this.collectionPath(object, object, {})}/${segmentOf(object.name)}`;
  }

  private async collectionPath(kind: Kind, scope: ListOptions, query: Record<string, string>): Promise<string> {
    const { name, namespaced } = await this.discovery.resourceOf(kind);
    const namespace = namespaced && scope.namespace ? `/namespaces/${segmentOf(scope.namespace)}` : '';
    const given = Object.entries({ ...query, labelSelector: scope.labelSelector ?? '' }).filter(([, value]) => value);
    const search = given.length > 0 ? `?${new URLSearchParams(given).toString()}` : '';
    return `${apiPath(kind.apiVersion)}${namespace}/${name}${search}`;
  }
}

/** Encoding is not enough: a URL resolves dots, and the server splits a path after decoding it. */
function segmentOf(name: string): string {
  if (/^\.{0,2}$|\//.test(name)) throw new KubeError(0, 'BadName', `"${name}" is not a name`);
  return encodeURIComponent(name);
}

/** Items of a list carry no kind, or that of the metadata wrapper. */
function typed(item: object, { apiVersion, kind }: Kind): KubeObject {
  return objectSchema.parse({ ...item, apiVersion, kind });
}
