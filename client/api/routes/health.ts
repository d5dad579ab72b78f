import type { Api } from '../app.js';
import { healthSchema } from '../schemas/responses.js';
import type { TemporalLink } from '../temporal-link.js';

/** A hub that is down makes neither fail: the other hubs, and its own metrics, are still served. */
export function addHealthRoutes(app: Api, temporal: TemporalLink): void {
  const [config, response] = [{ access: 'public', probe: true } as const, { 200: healthSchema }];
  const ok = (): { status: string } => ({ status: 'ok' });
  app.get('/healthz', { config, schema: { operationId: 'getHealth', summary: 'The server runs', response } }, ok);
  app.get(
    '/readyz',
    {
      config,
      preHandler: temporal.demand,
      schema: { operationId: 'getReadiness', summary: 'Temporal answers too', response },
    },
    ok,
  );
}
