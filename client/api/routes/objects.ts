import { VERBS } from '../../verbs/index.js';
import type { Api } from '../app.js';
import { canView } from '../hub-scope.js';
import { Problem } from '../problem.js';
import { explanationSchema, orphanReportSchema, teardownsSchema, unguardedSchema } from '../schemas/responses.js';
import { type Service, signatureOf } from '../service.js';

const UNGUARD_MS = 120_000;

/** The commands on a hub's objects that are not teardowns. */
export function addObjectRoutes(app: Api, { unmoor, hubs, temporal }: Service): void {
  app.post(
    '/v1/why',
    {
      config: { access: 'view', hubIn: 'body' },
      schema: {
        operationId: 'why',
        summary: "What blocks an object's deletion. It writes nothing",
        body: VERBS.why.body,
        response: { 200: explanationSchema },
      },
    },
    ({ body: { hub, ...input } }) => unmoor.why({ ...input, ...hubs.find(hub).location }),
  );

  app.post(
    '/v1/orphans',
    {
      config: { access: 'view', hubIn: 'body' },
      schema: {
        operationId: 'findOrphans',
        summary: "A hub's orphans. It writes nothing",
        body: VERBS.sweep.body,
        response: { 200: orphanReportSchema },
      },
    },
    ({ body: { hub, ...input } }) => unmoor.findOrphans({ ...input, ...hubs.find(hub).location }),
  );

  app.get(
    '/v1/guards',
    {
      config: { access: 'view', hubIn: 'list' },
      preHandler: temporal.demand,
      schema: { operationId: 'listGuards', summary: 'The guards in place', response: { 200: teardownsSchema } },
    },
    async ({ caller }) => {
      const visible = (await temporal.records.openGuards()).filter(({ request }) => canView(caller, request.hub, hubs));
      return { items: await Promise.all(visible.map(({ id }) => unmoor.status(id))) };
    },
  );

  app.post(
    '/v1/unguard',
    {
      // Without its hold, a deleted object goes past every gate.
      config: { access: 'approve', hubIn: 'body' },
      preHandler: temporal.demand,
      schema: {
        operationId: 'unguard',
        summary: 'Lift the guards on some objects, and remove their holds',
        body: VERBS.unguard.body,
        response: { 200: unguardedSchema },
      },
    },
    ({ body: { hub, ...scope }, caller }) => {
      const input = { ...scope, ...hubs.find(hub).location, ...signatureOf(caller) };
      return unmoor.unguard(input, { signal: AbortSignal.timeout(UNGUARD_MS) }).catch((error: Error) => {
        // The library's own account of holds that stay. Errors of the system or of gRPC have a code.
        throw error.name === 'Error' && !('code' in error) ? new Problem(502, 'Failed', error.message) : error;
      });
    },
  );
}
