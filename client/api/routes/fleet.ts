import { z } from 'zod';
import { hasEnded } from '../../../model/roll/clusters.js';
import type { Api } from '../app.js';
import { isFound } from '../paging.js';
import { CLUSTER_FILTERS, clustersQuery } from '../schemas/requests.js';
import { clustersSchema, type ClusterView, placedPageSchema } from '../schemas/views.js';
import type { Service } from '../service.js';
import type { RunCache } from '../views/run-cache.js';
import { briefOf } from '../views/run.js';

const FILTERS: Record<(typeof CLUSTER_FILTERS)[number], (cluster: ClusterView) => unknown> = {
  all: () => true,
  ready: ({ health }) => health === 'ready',
  'down-or-dead': ({ health }) => health !== 'ready',
  cordoned: ({ cordoned }) => cordoned,
  drained: ({ drained }) => drained,
  protected: ({ protectedBy }) => protectedBy,
  'in-a-run': ({ run }) => run,
};
const hubParams = z.object({ hub: z.string() });
const config = { access: 'view', hubIn: 'path', polled: true } as const;

export function addFleetRoutes(app: Api, { hubs, temporal, fleet }: Service, cache: RunCache): void {
  app.get(
    '/v1/hubs/:hub/clusters',
    {
      config,
      preHandler: temporal.demand,
      schema: {
        operationId: 'listClusters',
        summary: "A hub's clusters: their health, their marks, and the open run that each is in",
        params: hubParams,
        querystring: clustersQuery,
        response: { 200: clustersSchema },
      },
    },
    async ({ params, query: { name, show = 'all', search, limit } }) => {
      const [{ hubId, clusters }, listed] = await Promise.all([
        fleet.clusters(hubs.find(params.hub).location),
        temporal.records.openRuns(),
      ]);
      const open = listed.map(({ summary }) => summary).filter((it) => !it.ended && it.request.hub.id === hubId);
      const runs = new Map<string, ClusterView['run']>();
      // The latest to start comes first, and a run starts before those that it answers for, so it has the last word.
      for (const summary of open) {
        const { id, title, gateName } = briefOf(summary);
        const { items = [], view } = cache.peek(summary) ?? {};
        const own = [...items, ...(view?.plan.clusters?.filter((it) => !hasEnded(it)) ?? [])].map((it) => it.target);
        for (const target of [summary.request.target, summary.request.successor, ...own])
          if (target) runs.set(target.uid, { id, title, gateName });
      }
      const all = clusters.map(({ claimedBy, ...cluster }) => ({
        ...cluster,
        run: runs.get(cluster.uid),
        claimedBy: runs.has(cluster.uid) ? undefined : claimedBy,
      }));
      const found = all
        .filter((it) => it.name === (name ?? it.name) && FILTERS[show](it))
        .filter((it) => isFound(search, [it.name, ...Object.entries(it.labels).map((pair) => pair.join('='))]));
      const counts = CLUSTER_FILTERS.map((filter) => ({ filter, count: all.filter(FILTERS[filter]).length }));
      return { items: found.slice(0, limit), total: found.length, counts };
    },
  );

  app.get(
    '/v1/hubs/:hub/clusters/:name/placed',
    {
      config,
      schema: {
        operationId: 'listPlaced',
        summary: 'A page of what the hub places in a cluster',
        params: hubParams.extend({ name: z.string() }),
        querystring: z.strictObject({ cursor: z.string().max(4000).optional() }),
        response: { 200: placedPageSchema },
      },
    },
    ({ params: { hub, name }, query }) => fleet.placed(hubs.find(hub).location, name, query.cursor),
  );
}
