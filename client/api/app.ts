import type { Duplex } from 'node:stream';
import { fastify, type FastifyError, type FastifyInstance, type FastifyReply } from 'fastify';
import type { ApiRole } from '../../model/config.js';
import { messageOf } from '../../model/refusal.js';
import type { Log } from '../backend.js';
import type { Authenticator, Caller } from './auth.js';
import { documentOf, Problem, PROBLEM_TYPE, sendProblem } from './problem.js';

declare module 'fastify' {
  interface FastifyContextConfig {
    /** Who may call the route. Every route must say. */
    access?: ApiRole | 'public';
  }
  interface FastifyRequest {
    /** Unset on a public route. */
    caller?: Caller;
  }
}

/** What all routes share: authentication, problem documents, and draining. Each file in routes/ adds its own. */
export function createApp(authenticator: Authenticator, log: Log): FastifyInstance {
  let draining = false;
  const fail = (error: unknown, reply: FastifyReply): void => {
    const { statusCode = 500 } = error as FastifyError;
    if (error instanceof Problem) return void sendProblem(reply, error);
    if (statusCode < 500) return void sendProblem(reply, new Problem(statusCode, 'BadRequest', messageOf(error)));
    log(`${reply.request.method} ${reply.request.routeOptions.url} failed: ${messageOf(error)}`);
    sendProblem(reply, new Problem(500, 'Failed', "The request failed. The server's log says why."));
  };
  const app = fastify({
    requestTimeout: 30_000,
    return503OnClosing: false,
    // A hub that is named after its context may bear a cloud's long resource name.
    routerOptions: { maxParamLength: 512 },
    frameworkErrors: (error, _, reply) => fail(error, reply),
    clientErrorHandler: (_, socket) => refuseMalformed(socket),
  });

  app.decorateRequest('caller');
  app.setErrorHandler((error, _, reply) => fail(error, reply));
  app.setNotFoundHandler((_, reply) => sendProblem(reply, new Problem(404, 'NoSuchRoute', 'There is no such route.')));
  app.addHook('onRoute', ({ url, config }) => {
    if (!config?.access) throw new Error(`The route ${url} does not say who may call it.`);
  });
  app.addHook('onRequest', (request, _, next) => {
    const { access = 'public' } = request.routeOptions.config;
    if (draining) throw new Problem(503, 'Stopping', 'The server is stopping.');
    if (access !== 'public') request.caller = authenticator.demand(request, access);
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

function refuseMalformed(socket: Duplex): void {
  const body = documentOf(
    new Problem(400, 'BadRequest', 'The request is not valid HTTP, is too large, or is too slow.'),
  );
  const head = `HTTP/1.1 400 Bad Request\r\nContent-Type: ${PROBLEM_TYPE}\r\nContent-Length: ${body.length}`;
  if (socket.writable) socket.write(`${head}\r\nConnection: close\r\n\r\n${body}`);
  socket.destroy();
}
