import pLimit from 'p-limit';
import { z } from 'zod';
import { asClosed } from '../../../history/read.js';
import { describe } from '../../../model/reference.js';
import { Refusal } from '../../../model/refusal.js';
import { type Summary, summaryIn } from '../../../model/summary.js';
import { subjectOf, titleOf } from '../../../model/title.js';
import type { Api } from '../app.js';
import type { Caller } from '../caller.js';
import { canView } from '../hub-scope.js';
import { cursorAt, isFound, matches, pageOf, positionOf } from '../paging.js';
import { briefsQuery, idParams, itemsQuery, nameParams, rowsQuery } from '../schemas/requests.js';
import { historySchema } from '../schemas/responses.js';
import { type Brief, briefPageSchema, briefSchema, rowPageSchema, runViewSchema } from '../schemas/views.js';
import type { Service } from '../service.js';
import { Commands } from '../views/commands.js';
import { objectionTo, rightsOf } from '../views/rights.js';
import { type CachedRun, type RunCache, topmost } from '../views/run-cache.js';
import { briefOf, sharedViewOf } from '../views/run.js';
import { temporalUiOf } from './server.js';

const NO_WORKER =
  'No worker has polled for this hub of late, so nothing advances, and no answer is taken in. Run unmoor worker.';

export function addRunViewRoutes(app: Api, service: Service, cache: RunCache): void {
  const { unmoor, hubs, temporal } = service;
  const ofMany = { config: { access: 'view', hubIn: 'list', polled: true }, preHandler: temporal.demand } as const;
  const ofOne = { ...ofMany, config: { ...ofMany.config, hubIn: 'teardown' } } as const;

  function briefFor(caller: Caller, summary: Summary): Brief {
    const { id, request } = summary;
    const cached = cache.peek(summary);
    const run = cached ?? { hub: request.hub, requests: [{ id, requestedBy: request.by }] };
    const headline = summary.ended ? undefined : cached?.view.headline;
    return { ...briefOf(summary), headline, mayAnswer: !!summary.gate && !objectionTo(caller, run, service) };
  }

  async function read(id: string): Promise<CachedRun> {
    const cached = await cache.read(id);
    if (cached) return cached;
    const exported = sharedViewOf(await unmoor.status(id, { full: true }));
    return { ...exported, events: await unmoor.history(id), requests: [] };
  }

  app.get(
    '/v1/views/open',
    {
      ...ofMany,
      schema: {
        operationId: 'listOpenRuns',
        summary: 'Every open run in brief, but for those that another answers for',
        response: { 200: z.object({ items: z.array(briefSchema) }) },
      },
    },
    async ({ caller }) => ({
      items: topmost(await temporal.records.openRuns())
        .filter(({ summary }) => !summary.ended && canView(caller, summary.request.hub, hubs))
        .map(({ summary }) => briefFor(caller, summary)),
    }),
  );

  app.get(
    '/v1/views/runs',
    {
      ...ofMany,
      schema: {
        operationId: 'listRuns',
        summary: 'Runs in brief, the latest to start first',
        querystring: briefsQuery,
        response: { 200: briefPageSchema },
      },
    },
    async ({ caller, query: { limit, cursor, search, hub, ...filter } }) => {
      const [lastId, lastStart] = cursor === undefined ? [] : positionOf(cursor);
      const runs = (await temporal.records.index.all()).map(({ summary }) => summary);
      const found = runs
        .slice(runs.findIndex(({ id, startedAt }) => id === lastId && startedAt === lastStart) + 1)
        .filter((it) => it.startedAt <= (lastStart ?? it.startedAt) && canView(caller, it.request.hub, hubs))
        .filter((it) => matches(it, filter) && (hub === undefined || hubs.nameOf(it.request.hub) === hub))
        .filter((it) => isFound(search, [it.id, titleOf(subjectOf(it)), it.request.by, it.request.reason]));
      const last = found.length > limit ? found[limit - 1] : undefined;
      return { items: found.slice(0, limit).map((it) => briefFor(caller, it)), next: last ? cursorAt(last) : null };
    },
  );

  app.get(
    '/v1/views/runs/:id',
    {
      ...ofOne,
      schema: {
        operationId: 'getRunView',
        summary: 'A run with its gate, blockers and receipt, and what the caller may do',
        params: idParams,
        response: { 200: runViewSchema },
      },
    },
    async (request) => {
      const run = await read(request.params.id);
      const [may, uiUrl] = [rightsOf(request.caller, run, service), await temporalUiOf(service)];
      const isStranded = !run.view.endedAt && !(await temporal.hasWorker(run.hub.id));
      const commands = new Commands(service, request, hubs.nameOf(run.hub));
      return {
        ...run.view,
        remarks: [...run.view.remarks, ...(isStranded ? [NO_WORKER] : [])],
        blockers: run.blockers.map(({ first, ...group }) => {
          const { reason, message, since } = first;
          return { reason, message, since, ...commands.split(first), ...group };
        }),
        temporalUrl: uiUrl && `${uiUrl}/${encodeURIComponent(run.view.id)}`,
        mayAnswer: !!run.view.gate && !may.objection,
        may,
      };
    },
  );

  app.get(
    '/v1/views/runs/:id/lists/:name',
    {
      ...ofOne,
      schema: {
        operationId: 'getRows',
        summary: "A page of the rows of one of that view's lists",
        params: idParams.extend(nameParams.shape),
        querystring: rowsQuery,
        response: { 200: rowPageSchema },
      },
    },
    async ({ params: { id, name }, query }) => {
      const rows = (await read(id)).listings.rowsOf(name);
      if (!rows) throw new Refusal('UnknownList', `${id} has no such list.`);
      const { search } = query;
      return pageOf(
        search ? rows.filter((it) => isFound(search, [it.object && describe(it.object), it.text])) : rows,
        query,
      );
    },
  );

  app.get(
    '/v1/views/runs/:id/events',
    {
      ...ofOne,
      schema: {
        operationId: 'getRunEvents',
        summary: "The same as a teardown's history, from what the server has read already",
        params: idParams,
        response: { 200: historySchema },
      },
    },
    async ({ params: { id } }) => ({ id, events: (await read(id)).events }),
  );

  app.get(
    '/v1/views/runs/:id/items',
    {
      ...ofOne,
      schema: {
        operationId: 'listItems',
        summary: 'The runs that it has started, in brief',
        params: idParams,
        querystring: itemsQuery,
        response: { 200: briefPageSchema },
      },
    },
    async ({ params: { id }, query, caller }) => {
      const { items, next } = pageOf((await read(id)).items, query);
      const briefs = await pLimit(8).map(items, async (item) => {
        const description = await temporal.records.describe(item.id, item.runId);
        const summary = summaryIn(description?.memo);
        return description && summary ? [briefFor(caller, asClosed(summary, description))] : [];
      });
      return { items: briefs.flat(), next };
    },
  );
}
