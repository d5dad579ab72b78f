import { MOST_MIB, readBounded } from '../../io/bounded.js';
import type { Log } from '../../io/log.js';
import { USER_AGENT } from '../../io/user-agent.js';
import type { Reason } from '../../model/reasons.js';
import { messageOf, Refusal } from '../../model/refusal.js';
import { type Wording, WORDING_HEADER } from '../../model/wording.js';
import { isLoopback } from '../../worker/ports.js';
import { problemSchema } from '../api/schemas/responses.js';

export interface Call {
  query?: Record<string, string | number | boolean | undefined>;
  body?: object;
  signal?: AbortSignal;
}

/** After these, something may have changed, so they are no refusals. */
const FAILURES = ['Failed', 'TemporalLost'];
const BROKE_OFF = /^(UND_ERR_(SOCKET|HEADERS_TIMEOUT|BODY_TIMEOUT)|ECONNRESET|EPIPE)$/;
const passing = new WeakSet<Error>();

/** Whether the same request may succeed later. */
export function mayPass(error: unknown): boolean {
  return passing.has(error as Error);
}
function markedPassing(error: Error): Error {
  passing.add(error);
  return error;
}

async function jsonOf({ body }: Response, mebibytes: number): Promise<unknown> {
  return JSON.parse(body ? String(await readBounded(body, "The server's answer", mebibytes)) : '');
}

/** A path with each value as one segment. */
export function route(parts: TemplateStringsArray, ...values: string[]): string {
  // Encoding is not enough: a URL resolves dots.
  const bad = values.find((value) => /^\.{0,2}$/.test(value));
  if (bad !== undefined) throw new Refusal('BadUsage', `"${bad}" is not an id or a name.`);
  return String.raw(parts, ...values.map(encodeURIComponent));
}

/** Requests to one unmoor server. Its problem documents become the errors that the library throws. */
export class ApiConnection {
  readonly url: string;
  private readonly headers: Record<string, string>;

  constructor(
    server: string,
    givenToken: string | undefined,
    readonly log: Log,
    wording: Wording = 'library',
  ) {
    // Neither is quoted, as either may hold a secret.
    const url = URL.canParse(server) ? new URL(server) : undefined;
    if (!url || !/^https?:$/.test(url.protocol) || url.username || url.password || url.search || url.hash) {
      const expected = 'an http or https URL without credentials, such as https://unmoor.example.com';
      throw new Refusal('BadUsage', `Bad server: expected ${expected}.`);
    }
    const token = givenToken?.trim();
    if (token && !/^[!-~]+$/.test(token))
      throw new Refusal('BadUsage', 'Bad token: expected one line of ASCII without spaces.');
    if (token && url.protocol === 'http:' && !isLoopback(url.hostname))
      log(`Warning: ${url.origin} is plain HTTP, so the token travels unencrypted.`);
    this.url = url.origin + url.pathname.replace(/\/+$/, '');
    this.headers = {
      'user-agent': USER_AGENT,
      [WORDING_HEADER]: wording,
      ...(token && { authorization: `Bearer ${token}` }),
    };
  }

  async json<T>(method: string, path: string, call: Call = {}): Promise<T> {
    const response = await this.send(method, path, 'application/json', call);
    const { notes = [], ...result } = (await jsonOf(response, MOST_MIB.reply)) as { notes?: string[] };
    for (const note of notes) this.log(note);
    return result as T;
  }

  /** Resolves only to a success of the type that is accepted. */
  async send(method: string, path: string, accept: string, { query = {}, body, signal }: Call): Promise<Response> {
    const url = new URL(this.url + path);
    for (const [name, value] of Object.entries(query)) if (value !== undefined) url.searchParams.set(name, `${value}`);
    const response = await fetch(url, {
      method,
      headers: { ...this.headers, accept, ...(body && { 'content-type': 'application/json' }) },
      body: body && JSON.stringify(body),
      // A redirect would turn a POST into a GET, which then passes for a success.
      redirect: 'manual',
      signal,
    }).catch((error: unknown) => {
      throw this.errorOfNetwork(error, signal);
    });
    if (response.ok && response.headers.get('content-type')?.startsWith(accept)) return response;
    const error = await this.errorOf(response);
    throw [429, 502, 503, 504].includes(response.status) ? markedPassing(error) : error;
  }

  private errorOfNetwork(error: unknown, signal?: AbortSignal): Error {
    const cause = ((error as Error).cause ?? error) as NodeJS.ErrnoException;
    const why = messageOf(cause).trim() || cause.code;
    return markedPassing(
      signal?.aborted || BROKE_OFF.test(cause.code ?? '')
        ? new Error(`${this.url} did not answer (${why}). The request may have taken effect, and is safe to repeat.`)
        : new Refusal('ServerUnreachable', `Cannot reach ${this.url}: ${why}.`),
    );
  }

  private async errorOf(response: Response): Promise<Error> {
    const { status } = response;
    const problem = problemSchema.safeParse(await jsonOf(response, MOST_MIB.errorReply).catch(() => undefined)).data;
    if (!problem) {
      const message = `${this.url} answered HTTP ${status}, and not as unmoor's API does.`;
      return status < 500 ? new Refusal('NotUnmoor', message) : new Error(message);
    }
    if (FAILURES.includes(problem.code)) return new Error(problem.detail);
    return new Refusal(
      problem.code as Reason,
      problem.detail + (status === 401 ? ' Put a valid one in UNMOOR_TOKEN.' : ''),
    );
  }
}
