import { STATUS_CODES } from 'node:http';
import type { FastifyReply } from 'fastify';

/** An error that a caller is meant to read. Any other is logged, and answered with a bare 500. */
export class Problem extends Error {
  override readonly name = 'Problem';

  constructor(
    readonly status: number,
    readonly code: string,
    detail: string,
  ) {
    super(detail);
  }
}

/** An RFC 9457 problem document. */
export function documentOf({ status, code, message }: Problem): string {
  return JSON.stringify({ type: 'about:blank', title: STATUS_CODES[status], status, detail: message, code });
}

export const PROBLEM_TYPE = 'application/problem+json';

export function sendProblem(reply: FastifyReply, problem: Problem): FastifyReply {
  if (problem.status === 401) reply.header('www-authenticate', 'Bearer realm="unmoor"');
  return reply.code(problem.status).type(PROBLEM_TYPE).send(documentOf(problem));
}
