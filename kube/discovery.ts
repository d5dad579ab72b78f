import { z } from 'zod';
import type { Kind } from '../model/reference.js';
import { hasCode, KubeError } from './errors.js';
import { listOf } from './objects.js';
import type { Tagged, Transport } from './transport.js';

const resourceSchema = z.object({
  name: z.string(),
  kind: z.string(),
  namespaced: z.boolean(),
  verbs: listOf(z.string()),
  singularName: z.string().optional(),
  shortNames: z.array(z.string()).nullish(),
});
const resourceListSchema = z.object({ resources: listOf(resourceSchema) });
const groupListSchema = z.object({
  groups: listOf(z.object({ name: z.string(), versions: listOf(z.object({ groupVersion: z.string() })) })),
});

const aggregatedResourceSchema = z.object({
  resource: z.string(),
  responseKind: z.object({ kind: z.string() }).optional(),
  scope: z.string(),
  verbs: listOf(z.string()),
  singularResource: z.string().optional(),
  shortNames: z.array(z.string()).nullish(),
});
const aggregatedSchema = z.object({
  items: listOf(
    z.object({
      metadata: z.object({ name: z.string().optional() }),
      versions: listOf(
        z.object({
          version: z.string(),
          freshness: z.string().optional(),
          resources: listOf(aggregatedResourceSchema),
        }),
      ),
    }),
  ),
});
const AGGREGATED = { accept: 'application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList,application/json' };

export type Resource = z.infer<typeof resourceSchema> & Kind;

type Summary = [apiVersion: string, Resource[]][];

export interface Catalogue {
  /** Every kind once, at its most preferred version. */
  resources: Resource[];
  /** Group versions that are registered but do not answer. */
  undiscoverable: { apiVersion: string; message: string }[];
}

export function apiPath(apiVersion: string): string {
  return `${apiVersion === 'v1' ? '/api' : '/apis'}/${apiVersion.split('/').map(encodeURIComponent).join('/')}`;
}

/** Which kinds a server has, and under which paths. */
export class Discovery {
  private readonly known = new Map<string, Promise<Resource[]>>();
  private readonly summaries = new Map<string, Tagged<Summary>>();

  constructor(private readonly transport: Transport) {}

  async resourceOf({ apiVersion, kind }: Kind): Promise<Resource> {
    const pick = (resources?: Resource[]): Resource | undefined => resources?.find((entry) => entry.kind === kind);
    const known = this.known.get(apiVersion);
    const resource = (known && pick(await known)) ?? pick(await this.read(apiVersion));
    if (!resource) throw new KubeError(404, 'KindNotServed', `The server has no ${kind} in ${apiVersion}`);
    return resource;
  }

  async groups(): Promise<z.infer<typeof groupListSchema>['groups']> {
    return groupListSchema.parse(await this.transport.json({ method: 'GET', path: '/apis' })).groups;
  }

  /** Always read afresh. A registered version for which the server's summary does not vouch is asked itself. */
  async catalogue(): Promise<Catalogue> {
    const [named, ...summaries] = await Promise.all([this.groups(), this.summary('/api'), this.summary('/apis')]);
    const groups = [{ name: '', versions: [{ groupVersion: 'v1' }] }, ...named];
    const current = new Map(summaries.flat());
    for (const [apiVersion, resources] of current) this.known.set(apiVersion, Promise.resolve(resources));
    const undiscoverable: Catalogue['undiscoverable'] = [];
    const readOrNote = async (apiVersion: string): Promise<Resource[]> =>
      current.get(apiVersion) ??
      this.read(apiVersion).catch((error: unknown) => {
        if (!(error instanceof KubeError)) throw error;
        undiscoverable.push({ apiVersion, message: error.message });
        return [];
      });
    const byGroup = await Promise.all(
      groups.map(async ({ versions }) => {
        const all = (await Promise.all(versions.map(({ groupVersion }) => readOrNote(groupVersion)))).flat();
        return all.filter((resource, index) => all.findIndex(({ kind }) => kind === resource.kind) === index);
      }),
    );
    return { resources: byGroup.flat(), undiscoverable };
  }

  /** It is large and seldom changes, so the server is asked whether the last one still holds. */
  private async summary(path: string): Promise<Summary> {
    const request = { method: 'GET', path, headers: AGGREGATED } as const;
    const summary = await this.transport.revalidate(request, currentVersionsIn, this.summaries.get(path));
    this.summaries.set(path, summary);
    return summary.value;
  }

  private read(apiVersion: string): Promise<Resource[]> {
    const reading = this.transport.json({ method: 'GET', path: apiPath(apiVersion) }).then(
      (reply) =>
        resourceListSchema
          .parse(reply)
          .resources.filter(({ name }) => !name.includes('/'))
          .map((resource) => ({ ...resource, apiVersion })),
      (error: unknown) => {
        if (hasCode(error, 404)) return [];
        this.known.delete(apiVersion);
        throw error;
      },
    );
    this.known.set(apiVersion, reading);
    return reading;
  }
}

/** The versions that aggregated discovery calls current. A server before 1.30 lists none. */
function currentVersionsIn(reply: unknown): Summary {
  return aggregatedSchema.parse(reply).items.flatMap(({ metadata: { name: group }, versions }) =>
    versions
      .filter(({ freshness }) => freshness === 'Current')
      .map(({ version, resources }): Summary[number] => {
        const apiVersion = group ? `${group}/${version}` : version;
        return [apiVersion, resources.flatMap((resource) => resourceIn(apiVersion, resource))];
      }),
  );
}

/** An entry with no kind stands only for its subresources. */
function resourceIn(apiVersion: string, entry: z.infer<typeof aggregatedResourceSchema>): Resource[] {
  const { resource: name, responseKind, scope, singularResource: singularName, ...rest } = entry;
  const kind = responseKind?.kind;
  return kind ? [{ ...rest, apiVersion, kind, name, singularName, namespaced: scope === 'Namespaced' }] : [];
}
