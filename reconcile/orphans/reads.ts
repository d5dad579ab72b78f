import type { KubeClient } from '../../kube/client.js';
import type { Catalogue, Resource } from '../../kube/discovery.js';
import { hasCode, KubeError } from '../../kube/errors.js';
import type { PartialObject, KubeObject } from '../../kube/objects.js';
import { groupKind, groupOf, type Kind } from '../../model/reference.js';

/** A kind, and what a sweep keeps of its objects. */
export interface Source<T extends PartialObject = PartialObject> {
  kind: Kind;
  /** Without it, only metadata is read. */
  parse?: (object: KubeObject) => T;
}

export interface Address {
  namespace?: string;
  name: string;
}

/** Answers about one API server. A read that fails throws; undefined always means absent. */
export interface Reads {
  get<T extends PartialObject>(source: Source<T>, address: Address): Promise<T | undefined>;
  labelled<T extends PartialObject>(source: Source<T>, label: string, value: string): Promise<T[]>;
  list<T extends PartialObject>(source: Source<T>, namespace?: string): Promise<T[]>;
}

const LONGEST_ANNOTATION = 512;
const keyOf = ({ namespace, name }: Address): string => `${namespace ?? ''}/${name}`;

/** Without what makes metadata large, such as the last applied manifest. */
function slim({ apiVersion, kind, metadata }: PartialObject): PartialObject {
  const annotations = Object.entries(metadata.annotations).filter(
    ([key, value]) => value.length <= LONGEST_ANNOTATION || key.startsWith('unmoor.io/'),
  );
  const lean = { ...metadata, managedFields: undefined, annotations: Object.fromEntries(annotations) };
  return { apiVersion, kind, metadata: lean };
}

function reduce<T extends PartialObject>({ parse }: Source<T>, object: KubeObject): T {
  const lean = slim(object);
  return parse ? parse({ ...object, ...lean }) : (lean as T);
}

/** Asks nothing twice, so it shows each object at one moment. Make a new one to look again. */
abstract class RememberedReads implements Reads {
  private readonly answers = new Map<string, Promise<unknown>>();

  constructor(protected readonly api: KubeClient) {}

  async get<T extends PartialObject>(source: Source<T>, { namespace, name }: Address): Promise<T | undefined> {
    const resource = await this.served(source.kind);
    if (!resource) return undefined;
    if (resource.namespaced && !namespace)
      throw new KubeError(0, 'BadName', `${resource.kind} ${name} has no namespace`);
    return this.find(source, resource, { namespace: resource.namespaced ? namespace : undefined, name });
  }

  abstract labelled<T extends PartialObject>(source: Source<T>, label: string, value: string): Promise<T[]>;
  abstract list<T extends PartialObject>(source: Source<T>, namespace?: string): Promise<T[]>;
  protected abstract find<T extends PartialObject>(
    source: Source<T>,
    kind: Kind,
    address: Address,
  ): Promise<T | undefined>;

  protected once<T>({ kind, parse }: Source<PartialObject>, question: string, ask: () => Promise<T>): Promise<T> {
    const key = `${groupKind(kind)} ${parse?.name} ${question}`;
    if (!this.answers.has(key)) this.answers.set(key, ask());
    return this.answers.get(key) as Promise<T>;
  }

  protected select<T extends PartialObject>(
    source: Source<T>,
    namespace?: string,
    labelSelector?: string,
  ): Promise<T[]> {
    return this.once(source, `list ${namespace} ${labelSelector}`, async () => {
      const kind = await this.served(source.kind);
      const options = { namespace, labelSelector, metadataOnly: !source.parse };
      return kind ? (await this.api.snapshot(kind, options, (object) => reduce(source, object))).items : [];
    });
  }

  /** Only a whole catalogue shows that no version serves the kind, and so that it has no objects. */
  private served(kind: Kind): Promise<Resource | undefined> {
    return this.once({ kind }, 'served', () =>
      this.api.discovery.resourceOf(kind).catch(async (error: unknown) => {
        if (!hasCode(error, 404)) throw error;
        const { resources, undiscoverable }: Catalogue = await this.api.discovery.catalogue();
        const other = resources.find((resource) => groupKind(resource) === groupKind(kind));
        if (!other && undiscoverable.some((version) => groupOf(version) === groupOf(kind))) throw error;
        return other;
      }),
    );
  }
}

/** One paged list per kind, however many objects are asked about. */
export class ListedReads extends RememberedReads {
  async labelled<T extends PartialObject>(source: Source<T>, label: string, value: string): Promise<T[]> {
    return (await this.index(source, `label ${label}`, ({ metadata }) => metadata.labels[label])).get(value) ?? [];
  }

  async list<T extends PartialObject>(source: Source<T>, namespace?: string): Promise<T[]> {
    if (namespace === undefined) return this.select(source);
    return (await this.index(source, 'namespace', ({ metadata }) => metadata.namespace)).get(namespace) ?? [];
  }

  protected async find<T extends PartialObject>(
    source: Source<T>,
    _kind: Kind,
    address: Address,
  ): Promise<T | undefined> {
    return (await this.index(source, 'address', ({ metadata }) => keyOf(metadata))).get(keyOf(address))?.[0];
  }

  private index<T extends PartialObject>(
    source: Source<T>,
    name: string,
    keyFor: (object: T) => string | undefined,
  ): Promise<Map<string | undefined, T[]>> {
    return this.once(source, `index ${name}`, async () => {
      const index = new Map<string | undefined, T[]>();
      for (const object of await this.select(source)) {
        const key = keyFor(object);
        if (!index.get(key)?.push(object)) index.set(key, [object]);
      }
      return index;
    });
  }
}

/** A request per question, for looking at a few objects again. */
export class DirectReads extends RememberedReads {
  labelled<T extends PartialObject>(source: Source<T>, label: string, value: string): Promise<T[]> {
    return this.select(source, undefined, `${label}=${value}`);
  }

  list<T extends PartialObject>(source: Source<T>, namespace?: string): Promise<T[]> {
    return this.select(source, namespace);
  }

  protected find<T extends PartialObject>(source: Source<T>, kind: Kind, address: Address): Promise<T | undefined> {
    return this.once(source, `get ${keyOf(address)}`, async () => {
      const object = await this.api.get({ apiVersion: kind.apiVersion, kind: kind.kind, ...address });
      return object && reduce(source, object);
    });
  }
}
