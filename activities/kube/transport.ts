import http from 'node:http';
import https from 'node:https';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '../../model/refusal.js';
import { KubeError } from './errors.js';
import type { Credentials } from './kubeconfig.js';

export interface Request {
  method: 'GET' | 'POST' | 'PUT' | 'PATCH' | 'DELETE';
  path: string;
  body?: unknown;
  headers?: Record<string, string>;
  signal?: AbortSignal;
  /** How long the connection may stay silent. */
  idleMs?: number;
}

export interface TransportOptions {
  userAgent: string;
  requestsPerSecond: number;
  /** Sent to the proxy with CONNECT. */
  proxyHeaders?: Record<string, string>;
}

const IDLE_MS = 20_000;
const CONNECT_MS = 5_000;
const CREDENTIALS_MS = 60_000;
const LONGEST_RETRY_AFTER_SECONDS = 60;

/** Authenticated, rate-limited HTTP to one API server, over connections that are kept alive. */
export class Transport {
  private session?: { options: Promise<https.RequestOptions>; expires: number };
  private agent?: { instance: http.Agent; key: string };
  private nextSlot = 0;
  private heldUntil = 0;

  constructor(
    readonly server: string,
    /** Called again now and then, so that rotated credentials are picked up. */
    private readonly credentials: () => Credentials,
    private readonly options: TransportOptions,
  ) {}

  /** Resolves to a successful response, still unread. */
  async open(request: Request): Promise<http.IncomingMessage> {
    for (let attempt = 1; ; attempt++) {
      await this.awaitTurn(request.signal);
      const response = await this.send(request).catch((error: unknown) => {
        // A kept-alive connection may have been closed just as it was reused.
        const reset = (error as NodeJS.ErrnoException).code === 'ECONNRESET';
        if (!(reset && attempt === 1 && request.method === 'GET')) throw this.failure(request, error);
      });
      if (!response) continue;
      const code = response.statusCode ?? 0;
      if (code >= 200 && code < 300) return response;

      const body = await text(response).catch(() => '');
      if (code === 401) this.session = undefined;
      const retryAfter = Math.min(Number(response.headers['retry-after']), LONGEST_RETRY_AFTER_SECONDS);
      if (retryAfter > 0) this.heldUntil = Date.now() + retryAfter * 1000;
      const worthRepeating = (code === 401 && attempt === 1) || (code === 429 && retryAfter > 0 && attempt < 3);
      if (!worthRepeating) throw KubeError.fromReply(this.label(request), code, body);
    }
  }

  async json(request: Request): Promise<unknown> {
    const body = await text(await this.open(request)).catch((error: unknown) => {
      throw this.failure(request, error);
    });
    try {
      return JSON.parse(body);
    } catch {
      throw new KubeError(0, 'BadReply', `${this.label(request)}: the answer is not JSON`);
    }
  }

  close(): void {
    this.agent?.instance.destroy();
  }

  private label({ method, path }: Request): string {
    return `${method} ${new URL(this.server).origin}${path.split('?')[0]}`;
  }

  private failure(request: Request, error: unknown): unknown {
    if (error instanceof KubeError || request.signal?.aborted) return error;
    const cause = messageOf(error) || ((error as NodeJS.ErrnoException).code ?? 'no answer');
    return new KubeError(0, 'Unreachable', `${this.label(request)}: ${cause}`);
  }

  /** A token bucket that holds one second's worth of requests. */
  private async awaitTurn(signal?: AbortSignal): Promise<void> {
    const now = Date.now();
    this.nextSlot = Math.max(this.nextSlot, now - 1000, this.heldUntil) + 1000 / this.options.requestsPerSecond;
    if (this.nextSlot > now) await sleep(this.nextSlot - now, undefined, { signal });
  }

  private async send({ method, path, body, headers, signal, idleMs }: Request): Promise<http.IncomingMessage> {
    const session = await this.authenticate();
    const payload = body === undefined ? undefined : Buffer.from(JSON.stringify(body));
    const allHeaders = {
      ...(session.headers as http.OutgoingHttpHeaders),
      'user-agent': this.options.userAgent,
      accept: 'application/json',
      // Node frames no body on a DELETE unless it is told the length.
      ...(payload && { 'content-type': 'application/json', 'content-length': payload.length }),
      ...headers,
    };
    const protocol = this.server.startsWith('http:') ? http : https;
    return new Promise((resolve, reject) => {
      const outgoing = protocol.request(this.server + path, { ...session, method, signal, headers: allHeaders });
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

  private authenticate(): Promise<https.RequestOptions> {
    if (!this.session || this.session.expires < Date.now()) {
      const options = this.logIn().catch((error: unknown) => {
        this.session = undefined;
        throw new KubeError(0, 'NoCredentials', `Cannot load credentials: ${whyLogInFailed(error)}`);
      });
      this.session = { options, expires: Date.now() + CREDENTIALS_MS };
    }
    return this.session.options;
  }

  private async logIn(): Promise<https.RequestOptions> {
    // Loaded late: it is slow, and many commands never reach a cluster.
    const { KubeConfig } = await import('@kubernetes/client-node/dist/config.js');
    const { cluster, user } = this.credentials();
    const plainHttp = this.server.startsWith('http:') && { 'insecure-skip-tls-verify': true };
    const config = new KubeConfig();
    config.loadFromString(
      JSON.stringify({
        clusters: [{ name: 'it', cluster: { ...cluster, ...plainHttp } }],
        users: [{ name: 'it', user: { ...user, exec: user.exec && withExecInfo(user.exec, cluster) } }],
        contexts: [{ name: 'it', context: { cluster: 'it', user: 'it' } }],
        'current-context': 'it',
      }),
    );
    const options: https.RequestOptions = {};
    await config.applyToHTTPSOptions(options);
    const groups = user['as-groups']?.length ? { 'impersonate-group': user['as-groups'] } : {};
    const headers = { ...(options.headers as http.OutgoingHttpHeaders), ...groups };
    return { ...options, headers, agent: this.keptAlive(options) };
  }

  /** The library makes a new agent, without keep-alive, on every call. */
  private keptAlive({ agent, ca, cert }: https.RequestOptions): http.Agent {
    const key = JSON.stringify([ca, cert]);
    if (this.agent?.key !== key) {
      const instance = Object.assign(agent as http.Agent, {
        keepAlive: true,
        proxyRequestOptions: { headers: this.options.proxyHeaders },
      });
      this.agent = { instance, key };
    }
    return this.agent.instance;
  }
}

/** The library passes on what an exec plugin gave it, and does not say that it came from one. */
function whyLogInFailed(error: unknown): string {
  const message = messageOf(error).trim();
  // A JSON error quotes the plugin's output, which may hold a token.
  if ((error as Error).name === 'SyntaxError') return 'the exec plugin printed no JSON';
  if (message.includes("reading 'clientCertificateData'")) return 'the exec plugin printed no ExecCredential';
  return message.slice(0, 300) || 'the exec plugin failed without a message';
}

/** Exec plugins expect this variable from kubectl, and the library leaves it out. */
function withExecInfo(exec: Record<string, unknown>, cluster: Credentials['cluster']): object {
  const spec = { interactive: false, ...(exec.provideClusterInfo === true && { cluster }) };
  const value = JSON.stringify({ apiVersion: exec.apiVersion, kind: 'ExecCredential', spec });
  return { ...exec, env: [{ name: 'KUBERNETES_EXEC_INFO', value }, ...((exec.env ?? []) as unknown[])] };
}
