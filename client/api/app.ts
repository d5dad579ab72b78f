import type { Duplex } from 'node:stream';
import { fastifyCookie } from '@fastify/cookie';
import {
  fastify,
  type FastifyBaseLogger,
  type FastifyError,
  type FastifyInstance,
  type FastifyReply,
  type RawReplyDefaultExpression,
  type RawRequestDefaultExpression,
  type RawServerDefault,
} from 'fastify';
import type { ZodTypeProvider } from 'fastify-type-provider-zod';
import type { z } from 'zod';
import type { Log } from '../../io/log.js';
import { type ApiLimits, type ApiRole, DEFAULT_LIMITS } from '../../model/api-config.js';
import { messageOf } from '../../model/refusal.js';
import { resultFor } from '../../model/wording.js';
import { logEvent } from '../../worker/log.js';
import { audienceOf } from './audience.js';
import type { Authenticator } from './auth.js';
import { type Caller, demandRole } from './caller.js';
import { checkInput } from './check-input.js';
import { documentOf, Problem, PROBLEM_TYPE, problemFor, sendProblem } from './problem.js';
import { RateLimit } from './rate-limit.js';
import type { Certificate } from './tls.js';

declare module 'fastify' {
  interface FastifyContextConfig {
    /** Who may call the route: whoever has any of these roles. Every route must say. */
    access?: ApiRole | ApiRole[] | 'public';
    /** Where the route finds its hub. A `list` filters by itself. */
    hubIn?: 'body' | 'path' | 'teardown' | 'schedule' | 'list';
    /** It is outside the rate limit. */
    probe?: boolean;
    /** An open console asks again every few seconds, which would drown the log. */
    polled?: boolean;
  }
  interface FastifyRequest {
    /** Unset on a public route. */
    caller: Caller;
  }
}

export type Api = FastifyInstance<
  RawServerDefault,
  RawRequestDefaultExpression,
  RawReplyDefaultExpression,
  FastifyBaseLogger,
  ZodTypeProvider
>;

export interface AppOptions {
  limits?: ApiLimits;
  certificate?: Certificate;
}

/** What all routes share: authentication, limits, problem documents, and draining. Each file in routes/ adds its own. */
export function createApp(authenticator: Authenticator, log: Log, options: AppOptions = {}): Api {
  const { limits = DEFAULT_LIMITS, certificate } = options;
  const rate = new RateLimit(limits.requestsPerMinute);
  let draining = false;
  const refusedBodies: Record<string, Problem> = {
    FST_ERR_CTP_BODY_TOO_LARGE: new Problem(413, 'BodyTooLarge', `A body takes at most ${limits.bodyBytes} bytes.`),
    FST_ERR_CTP_INVALID_MEDIA_TYPE: new Problem(415, 'NotJson', 'Send the body as application/json.'),
  };
  const fail = (error: unknown, reply: FastifyReply): void => {
    const problem = refusedBodies[(error as FastifyError).code] ?? problemFor(error);
    // Closing on a caller who is still sending would cost it the answer. The rest is dropped, until the time-out.
    if (problem?.status === 413) reply.removeHeader('connection');
    if (!problem)
      log(`Error: ${reply.request.method} ${reply.request.routeOptions.url} failed: ${messageOf(error)}`, 'error');
    sendProblem(reply, problem ?? new Problem(500, 'Failed', "The request failed. The server's log says why."));
  };
  const app = fastify({
    ...(certificate && ({ https: certificate.current } as object)),
    bodyLimit: limits.bodyBytes,
    requestTimeout: 30_000,
    return503OnClosing: false,
    // A hub that is named after its context may bear a cloud's long resource name.
    routerOptions: { maxParamLength: 512 },
    frameworkErrors: (error, _, reply) => fail(error, reply),
    clientErrorHandler: (_, socket) => refuseMalformed(socket),
  }).withTypeProvider<ZodTypeProvider>();

  takeOnlyJson(app);
  void app.register(fastifyCookie);
  app.decorateRequest('caller');
  app.setErrorHandler((error, _, reply) => fail(error, reply));
  app.setNotFoundHandler((_, reply) => sendProblem(reply, new Problem(404, 'NoSuchRoute', 'There is no such route.')));
  app.addHook('onRoute', ({ url, config }) => {
    if (!config?.access) throw new Error(`The route ${url} does not say who may call it.`);
  });
  app.addHook('onRequest', async (request) => {
    const { access = 'public', probe } = request.routeOptions.config;
    if (draining) throw stopping();
    if (probe) return;
    const known = access === 'public' ? undefined : await authenticator.recognize(request);
    // Strangers count by address, so that they use up neither a caller's share nor the cluster that reviews tokens.
    await rate.admit(known ? `caller ${known.name}` : `${access === 'public' ? 'public' : 'stranger'} ${request.ip}`);
    if (access === 'public') return;
    request.caller = known ?? (await authenticator.demand(request));
    demandRole(request.caller, [access].flat());
  });
  app.addHook('preSerialization', (request, _, result, next) => next(null, resultFor(audienceOf(request), result)));
  app.addHook('onResponse', ({ method, routeOptions: { url: route, config }, params, caller, ip }, reply, next) => {
    // Neither the path nor the query: someone may have put a token there. Probes and scrapes would drown the rest.
    const { statusCode: status, elapsedTime } = reply;
    const id = status < 400 ? (params as { id?: string }).id : undefined;
    if (status >= 400 || (config.access !== 'public' && !config.polled && !route?.endsWith('/metrics'))) {
      const fields = { method, route, id, status, caller: caller?.name, address: ip, ms: Math.round(elapsedTime) };
      logEvent(status < 500 ? 'info' : 'warn', 'request', fields);
    }
    next();
  });
  app.addHook('preClose', (next) => {
    draining = true;
    next();
  });
  app.addHook('onSend', (_, reply, payload, next) => {
    // A connection that was kept alive would hold the server open.
    if (draining) reply.header('connection', 'close');
    next(null, payload);
  });
  return app;
}

export function stopping(): Problem {
  return new Problem(503, 'Stopping', 'The server is stopping.');
}

/** A web page can send any other type without the server's leave. No body counts as `{}`. */
function takeOnlyJson(app: Api): void {
  const parse = app.getDefaultJsonParser('error', 'error');
  app.removeAllContentTypeParsers();
  app.addContentTypeParser<string>('application/json', { parseAs: 'string' }, (request, body, done) =>
    body === '' ? done(null, {}) : void parse(request, body, done),
  );
  app.setValidatorCompiler<z.ZodType>(({ schema }) => (given: unknown) => {
    return { value: checkInput(schema, given ?? {}) };
  });
  app.setSerializerCompiler(() => (result) => JSON.stringify(result));
}

function refuseMalformed(socket: Duplex): void {
  const body = documentOf(
    new Problem(400, 'BadRequest', 'The request is not valid HTTP, is too large, or is too slow.'),
  );
  const head = `HTTP/1.1 400 Bad Request\r\nContent-Type: ${PROBLEM_TYPE}\r\nContent-Length: ${body.length}`;
  if (socket.writable) socket.write(`${head}\r\nConnection: close\r\n\r\n${body}`);
  socket.destroy();
}
