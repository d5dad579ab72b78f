import type { ProblemDocument } from './types.js';

export const PROOF = 'unmoor-proof';

export class ApiError extends Error {
  /** `status` is 0 if no answer came. */
  constructor(
    readonly status: number,
    readonly code: string,
    detail: string,
  ) {
    super(detail);
  }

  /** The same request may well succeed later. */
  get isPassing(): boolean {
    return this.status === 0 || this.status === 429 || this.status >= 500;
  }
}

type Query = Record<string, string | number | undefined | null>;

/** A path whose every value is one segment, whatever it holds. */
export function path(parts: TemplateStringsArray, ...values: string[]): string {
  return String.raw(parts, ...values.map(encodeURIComponent));
}

export function withQuery(to: string, query: Query): string {
  const given = Object.entries(query).flatMap(([name, value]) => (value ? [[name, String(value)]] : []));
  return given.length > 0 ? `${to}?${new URLSearchParams(given).toString()}` : to;
}

export async function request<T>(method: string, to: string, body?: object, signal?: AbortSignal): Promise<T> {
  const headers = {
    'unmoor-console': localStorage.getItem(PROOF) ?? '1',
    'unmoor-wording': 'cli',
    ...(body && { 'content-type': 'application/json' }),
  };
  const silence = (): never => {
    const effect = method === 'GET' ? '' : ' The request may have taken effect, and is safe to repeat.';
    throw new ApiError(0, 'ServerUnreachable', `The server does not answer.${effect}`);
  };
  const response = await fetch(to, { method, headers, body: JSON.stringify(body), signal }).catch(silence);
  if (response.ok) return (await response.json().catch(silence)) as T;
  // A proxy's answer is no problem document.
  const problem = (await response.json().catch(() => ({}))) as Partial<ProblemDocument>;
  const { code = 'Failed', detail = `The server answered ${response.status}.` } = problem;
  throw new ApiError(response.status, code, detail);
}

export const post = <T>(to: string, body: object = {}): Promise<T> => request<T>('POST', to, body);
