import { z } from 'zod';
import { hasEnded } from '../../../model/roll/clusters.js';
import { readFleet, readPlaced } from '../../fleet.js';
import type { Api } from '../app.js';
import { clustersSchema, type ClusterView, placedPageSchema } from '../schemas/views.js';
import type { Service } from '../service.js';
import type { RunCache } from '../views/run-cache.js';
import { briefOf } from '../views/run.js';

const hubParams = z.object({ hub: z.string() });
const config = { access: 'view', hubIn: 'path', polled: true } as const;

export function addFleetRoutes(app: Api, { hubs, temporal, files }: Service, cache: RunCache): void {
  app.get(
    '/v1/hubs/:hub/clusters',
    {
      config,
      preHandler: temporal.demand,
      schema: {
        operationId: 'listClusters',
        summary: "A hub's clusters: their health, their marks, and the open run that each is in",
        params: hubParams,
        querystring: z.strictObject({ name: z.string().optional().describe('Only this one.') }),
        response: { 200: clustersSchema },
      },
    },
    async ({ params, query: { name } }) => {
      const [{ hubId, clusters }, listed] = await Promise.all([
        readFleet(files, hubs.find(params.hub).location),
        temporal.records.runs('', { open: true }),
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
      const items = clusters
        .filter((it) => it.name === (name ?? it.name))
        .map(({ claimedBy, ...cluster }) => ({
          ...cluster,
          run: runs.get(cluster.uid),
          claimedBy: runs.has(cluster.uid) ? undefined : claimedBy,
        }));
      return { items };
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
    ({ params: { hub, name }, query }) => readPlaced(files, hubs.find(hub).location, name, query.cursor),
  );
}
