import { setMaxListeners } from 'node:events';
import http from 'node:http';
import https from 'node:https';
import { setTimeout as sleep } from 'node:timers/promises';
import { MOST_MIB, OverLimit, readBounded } from '../io/bounded.js';
import { USER_AGENT } from '../io/user-agent.js';
import { messageOf } from '../model/refusal.js';
import { KubeError } from './errors.js';

export interface Request {
  method: 'GET' | 'POST' | 'PUT' | 'PATCH' | 'DELETE';
  path: string;
  /** Sent as JSON, or as a form if it is URLSearchParams. */
  body?: unknown;
  headers?: Record<string, string>;
  /** Of the copy that the caller has. */
  etag?: string;
  signal?: AbortSignal;
  /** How long the connection may stay silent. */
  idleMs?: number;
}

/** A document as it was parsed, with the ETag that the server gave it, if any. */
export interface Tagged<T> {
  etag?: string;
  value: T;
}

export interface TransportOptions {
  userAgent: string;
  requestsPerSecond: number;
  /** Sent to the proxy with CONNECT. */
  proxyHeaders?: Record<string, string>;
}

/** How to reach a server, and as whom. */
export interface Login {
  auth?: string;
  headers: http.OutgoingHttpHeaders;
  /** While this stays the same, connections can be kept. */
  route: string;
  newAgent: (proxyHeaders?: Record<string, string>) => Promise<http.Agent>;
  /** The host of the proxy that the environment names for this server. */
  proxyFromEnv?: string;
  expires?: number;
  /** Called when the server turns these credentials down. */
  refused?: () => void;
}

type Session = Login & { agent: http.Agent };

const DEFAULTS: TransportOptions = { userAgent: USER_AGENT, requestsPerSecond: 500 };
const IDLE_MS = 20_000;
const CONNECT_MS = 5_000;
const CREDENTIALS_MS = 60_000;
const LONGEST_RETRY_AFTER_SECONDS = 60;
const NOT_MODIFIED = 304;

/** Authenticated, rate-limited HTTP to one API server, over connections that are kept alive. */
export class Transport {
  private session?: { login: Promise<Session>; expires: number };
  private readonly options: TransportOptions;
  private agent?: { instance: http.Agent; route: string };
  private nextSlot = 0;
  private heldUntil = 0;

  constructor(
    readonly server: string,
    /** Called again now and then, so that rotated credentials are picked up. */
    private readonly logIn: () => Login | Promise<Login>,
    options: Partial<TransportOptions> = {},
  ) {
    this.options = { ...DEFAULTS, ...options };
  }

  /** Resolves to a successful response, still unread. */
  async open(request: Request): Promise<http.IncomingMessage> {
    // Many requests share one signal, and Node would warn of a leak.
    if (request.signal) setMaxListeners(0, request.signal);
    for (let attempt = 1; ; attempt++) {
      await this.awaitTurn(request.signal);
      const login = await unlessAborted(this.authenticate(), request.signal);
      const response = await this.send(request, login).catch((error: unknown) => {
        // A kept-alive connection may have been closed just as it was reused.
        const reset = (error as NodeJS.ErrnoException).code === 'ECONNRESET';
        if (!(reset && attempt === 1 && request.method === 'GET'))
          throw this.failure(request, error, login.proxyFromEnv);
      });
      if (!response) continue;
      const code = response.statusCode ?? 0;
      if ((code >= 200 && code < 300) || (code === NOT_MODIFIED && request.etag)) return response;

      const body = await readBounded(response, 'the answer', MOST_MIB.errorReply).then(String, () => '');
      if (code === 401) {
        login.refused?.();
        this.session = undefined;
      }
      const retryAfter = Math.min(Number(response.headers['retry-after']), LONGEST_RETRY_AFTER_SECONDS);
      if (retryAfter > 0) this.heldUntil = Date.now() + retryAfter * 1000;
      const worthRepeating = (code === 401 && attempt === 1) || (code === 429 && retryAfter > 0 && attempt < 3);
      if (!worthRepeating) throw KubeError.fromReply(this.label(request), code, body);
    }
  }

  async json(request: Request): Promise<unknown> {
    return this.readJson(request, await this.open(request));
  }

  /** Always asks the server, but reads the document only if `last` is no longer current. */
  async revalidate<T>(request: Request, parse: (json: unknown) => T, last?: Tagged<T>): Promise<Tagged<T>> {
    const response = await this.open({ ...request, etag: last?.etag });
    if (last && response.statusCode === NOT_MODIFIED) {
      response.resume();
      return last;
    }
    return { etag: response.headers.etag, value: parse(await this.readJson(request, response)) };
  }

  close(): void {
    this.agent?.instance.destroy();
  }

  private async readJson(request: Request, response: http.IncomingMessage): Promise<unknown> {
    const body = await readBounded(response, 'the answer', MOST_MIB.reply).catch((error: unknown) => {
      throw this.failure(request, error);
    });
    try {
      return JSON.parse(body.toString());
    } catch {
      throw new KubeError(0, 'BadReply', `${this.label(request)}: the answer is not JSON`);
    }
  }

  private label({ method, path }: Request): string {
    return `${method} ${new URL(this.server).origin}${path.split('?')[0]}`;
  }

  private failure(request: Request, error: unknown, proxy?: string): unknown {
    if (error instanceof KubeError || request.signal?.aborted) return error;
    const cause = messageOf(error) || ((error as NodeJS.ErrnoException).code ?? 'no answer');
    const via = proxy ? ` (through the proxy ${proxy}; NO_PROXY exempts a server)` : '';
    const reason = error instanceof OverLimit ? 'ReplyTooLarge' : 'Unreachable';
    return new KubeError(0, reason, `${this.label(request)}: ${cause}${via}`);
  }

  /** A token bucket that holds one second's worth of requests. */
  private async awaitTurn(signal?: AbortSignal): Promise<void> {
    const now = Date.now();
    this.nextSlot = Math.max(this.nextSlot, now - 1000, this.heldUntil) + 1000 / this.options.requestsPerSecond;
    if (this.nextSlot > now) await sleep(this.nextSlot - now, undefined, { signal });
  }

  private send(
    { method, path, body, headers, etag, signal, idleMs }: Request,
    { auth, agent, headers: credentials }: Session,
  ): Promise<http.IncomingMessage> {
    const isForm = body instanceof URLSearchParams;
    const payload = body === undefined ? undefined : Buffer.from(isForm ? body.toString() : JSON.stringify(body));
    const type = isForm ? 'application/x-www-form-urlencoded' : 'application/json';
    const allHeaders = {
      ...credentials,
      'user-agent': this.options.userAgent,
      accept: 'application/json',
      // Node frames no body on a DELETE unless it is told the length.
      ...(payload && { 'content-type': type, 'content-length': payload.length }),
      ...(etag && { 'if-none-match': etag }),
      ...headers,
    };
    const protocol = this.server.startsWith('http:') ? http : https;
    return new Promise((resolve, reject) => {
      const outgoing = protocol.request(this.server + path, { auth, agent, method, signal, headers: allHeaders });
      // A request that still waits for a proxy's tunnel has no socket, and emits nothing when it is destroyed.
      const fail = (error: Error): void => {
        outgoing.destroy(error);
        reject(error);
      };
      const giveUp = (): void => fail(new Error('timed out'));
      const abort = (): void => fail(signal?.reason as Error);
      const connecting = setTimeout(() => outgoing.socket?.connecting !== false && giveUp(), CONNECT_MS).unref();
      signal?.addEventListener('abort', abort);
      outgoing.on('socket', () => signal?.removeEventListener('abort', abort));
      outgoing.on('close', () => {
        clearTimeout(connecting);
        signal?.removeEventListener('abort', abort);
      });
      outgoing.setTimeout(idleMs ?? IDLE_MS, giveUp);
      outgoing.on('response', resolve).on('error', reject).end(payload);
    });
  }

  private authenticate(): Promise<Session> {
    if (this.session && this.session.expires > Date.now()) return this.session.login;
    const session: NonNullable<Transport['session']> = {
      expires: Infinity,
      login: Promise.resolve()
        .then(this.logIn)
        .then(async (login) => {
          const { route, newAgent } = login;
          if (this.agent?.route !== route) this.agent = { instance: await newAgent(this.options.proxyHeaders), route };
          session.expires = Math.min(login.expires ?? Infinity, Date.now() + CREDENTIALS_MS);
          return { ...login, agent: this.agent.instance };
        })
        .catch((error: unknown) => {
          session.expires = 0;
          throw new KubeError(0, 'NoCredentials', `Cannot load credentials: ${messageOf(error).trim().slice(0, 600)}`);
        }),
    };
    return (this.session = session).login;
  }
}

/** A login may wait for a person, and others may wait for it too, so it is left running. */
function unlessAborted<T>(work: Promise<T>, signal?: AbortSignal): Promise<T> {
  return new Promise((resolve, reject) => {
    const abort = (): void => reject(signal?.reason as Error);
    if (signal?.aborted) abort();
    signal?.addEventListener('abort', abort);
    void work.then(resolve, reject).finally(() => signal?.removeEventListener('abort', abort));
  });
}
