import type { FastifyRequest } from 'fastify';
import { z } from 'zod';
import { Problem } from '../problem.js';
import { identitySchema } from './oidc.js';

/** Every write with a session cookie has it. Another site's page cannot send it without a leave that it never gets. */
export const CONSOLE_HEADER = 'unmoor-console';

/** It holds no role: each request takes those from the config, so a withdrawn token ends its sessions. */
export const sessionSchema = z.union([
  z.object({ token: z.string() }),
  z.object({ identity: identitySchema }),
  z.object({ link: z.string() }),
]);
export type Session = z.infer<typeof sessionSchema>;

/** Throws a 403 for a write that a page of another origin may have caused. */
export function refuseForgery({ method, headers }: FastifyRequest): void {
  if (method === 'GET' || method === 'HEAD') return;
  if (headers[CONSOLE_HEADER] && (headers['sec-fetch-site'] ?? 'same-origin') === 'same-origin') return;
  throw new Problem(403, 'CrossSite', "With a session, a write must come from the console's own page.");
}
