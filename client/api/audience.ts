import type { FastifyRequest } from 'fastify';
import { type Audience, WORDING_HEADER, WORDINGS } from '../../model/wording.js';

export function audienceOf({ headers }: FastifyRequest): Audience {
  return { wording: WORDINGS.find((it) => it === headers[WORDING_HEADER]) ?? 'http', remote: true };
}
