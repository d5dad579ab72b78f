import type { FastifyInstance } from 'fastify';
import type { Backend } from '../../backend.js';
import { within } from '../deadline.js';
import { Problem } from '../problem.js';

const TEMPORAL_MS = 3000;

/** A hub that is down makes neither fail: the other hubs, and its own metrics, are still served. */
export function addHealthRoutes(app: FastifyInstance, backend: Backend): void {
  const open = { config: { access: 'public' } } as const;
  app.get('/healthz', open, () => ({ status: 'ok' }));
  app.get('/readyz', open, async () => {
    await within(TEMPORAL_MS, backend.serverId()).catch(() => {
      throw new Problem(503, 'TemporalUnreachable', 'Temporal does not answer.');
    });
    return { status: 'ok' };
  });
}
