import { STATUS_CODES } from 'node:http';
import { isGrpcServiceError } from '@temporalio/client';
import type { FastifyError, FastifyReply } from 'fastify';
import type { Reason } from '../../model/reasons.js';
import { messageOf, Refusal } from '../../model/refusal.js';
import { sentenceFor } from '../../model/wording.js';
import { audienceOf } from './audience.js';

/** An error that a caller is meant to read. Any other is logged, and answered with a bare 500. */
export class Problem extends Error {
  override readonly name = 'Problem';

  constructor(
    readonly status: number,
    readonly code: Reason,
    detail: string,
    readonly retryAfterSeconds = status === 503 ? 5 : undefined,
  ) {
    super(detail);
  }
}

export function temporalDown(): Problem {
  return new Problem(503, 'TemporalUnreachable', 'Temporal does not answer.');
}

/** Any other refusal is a 422. */
const REFUSALS: [status: number, codes: RegExp][] = [
  [400, /^(BadUsage|BadRules|UnknownType|AmbiguousType)$/],
  [404, /^Unknown/],
  [409, /^(GateMismatch|GateOpen|TooLate|Already\w+|Claimed|GuardedByAnother|NotVerifiable)$/],
  [502, /^(Hub|Member)Unreachable$/],
];
/** Their messages are about the server's own files. */
const OWN_FAULTS = /^(BadConfig|BadKubeconfig|BadSetting|BadFile|BadReceipt|StateFolder\w+)$/;
/** DEADLINE_EXCEEDED, RESOURCE_EXHAUSTED and UNAVAILABLE. */
const TEMPORAL_OUTAGES: number[] = [4, 8, 14];

/** What the caller is told of an error. Undefined if only the log may have it. */
export function problemFor(error: unknown): Problem | undefined {
  if (error instanceof Problem) return error;
  if (error instanceof Refusal) {
    // Its message has the server's address and settings.
    if (error.code.startsWith('Temporal')) return temporalDown();
    const [status = 422] = REFUSALS.find(([, codes]) => codes.test(error.code)) ?? [];
    return OWN_FAULTS.test(error.code) ? undefined : new Problem(status, error.code, error.message);
  }
  const { statusCode = 500, cause } = error as FastifyError;
  if (TEMPORAL_OUTAGES.includes([error, cause].find(isGrpcServiceError)?.code ?? 0)) {
    const detail = 'Temporal stopped answering, so the request may have taken effect. It is safe to repeat.';
    return new Problem(503, 'TemporalLost', detail);
  }
  return statusCode < 500 ? new Problem(statusCode, 'BadRequest', messageOf(error)) : undefined;
}

/** An RFC 9457 problem document. */
export function documentOf({ status, code, message }: Problem): string {
  return JSON.stringify({ type: 'about:blank', title: STATUS_CODES[status], status, detail: message, code });
}

export const PROBLEM_TYPE = 'application/problem+json';

export function sendProblem(reply: FastifyReply, problem: Problem): FastifyReply {
  if (problem.status === 401) reply.header('www-authenticate', 'Bearer realm="unmoor"');
  if (problem.retryAfterSeconds) reply.header('retry-after', problem.retryAfterSeconds);
  const message = sentenceFor(audienceOf(reply.request), problem.message);
  return reply
    .code(problem.status)
    .type(PROBLEM_TYPE)
    .send(documentOf({ ...problem, message }));
}
