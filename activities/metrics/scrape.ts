import { messageOf } from '../../model/refusal.js';
import { USER_AGENT } from '../user-agent.js';
import { type Series, seriesIn } from './exposition.js';

export interface LabelMatch {
  labels: readonly string[];
  value: string;
}

export interface SeriesCount {
  metric: string;
  count: number;
}

const TIMEOUT_SECONDS = 5;
const MAX_MEBIBYTES = 64;
const ACCEPT = 'text/plain;version=0.0.4,application/openmetrics-text;version=1.0.0;q=0.5,*/*;q=0.1';

/** Per metric, how many series at `url` have one of the labels set to exactly the value. */
export async function countSeries(url: string, match: LabelMatch, signal?: AbortSignal): Promise<SeriesCount[]> {
  const target = URL.canParse(url) ? new URL(url) : undefined;
  if (!target || !/^https?:$/.test(target.protocol)) {
    throw new Error('A metrics URL must be a valid http:// or https:// URL.');
  }
  const timeout = AbortSignal.timeout(TIMEOUT_SECONDS * 1000);
  try {
    const response = await request(target, signal ? AbortSignal.any([signal, timeout]) : timeout);
    return countMatching(seriesIn(await readPage(response), response.headers.get('content-type') ?? ''), match);
  } catch (cause) {
    signal?.throwIfAborted();
    const reason = timeout.aborted ? `no complete answer within ${TIMEOUT_SECONDS} s` : rootMessage(cause);
    // Without the URL's user and query, which may hold secrets.
    throw new Error(`Cannot scrape ${target.origin}${target.pathname}: ${reason}`, { cause });
  }
}

function request(target: URL, signal: AbortSignal): Promise<Response> {
  const headers = new Headers({ 'User-Agent': USER_AGENT, Accept: ACCEPT });
  const url = new URL(target);
  if (url.username || url.password) {
    // fetch refuses a URL with credentials, quoting them.
    const credentials = Buffer.from(decodeURIComponent(`${url.username}:${url.password}`));
    headers.set('Authorization', `Basic ${credentials.toString('base64')}`);
    url.username = url.password = '';
  }
  return fetch(url, { headers, signal });
}

async function readPage(response: Response): Promise<string> {
  if (response.status !== 200) {
    await response.body?.cancel();
    throw new Error(`it answered HTTP ${response.status}`);
  }
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of (response.body ?? []) as AsyncIterable<Uint8Array>) {
    size += chunk.length;
    if (size > MAX_MEBIBYTES * 2 ** 20) throw new Error(`the page is larger than ${MAX_MEBIBYTES} MiB`);
    chunks.push(chunk);
  }
  return new TextDecoder().decode(Buffer.concat(chunks));
}

function countMatching(allSeries: Iterable<Series>, match: LabelMatch): SeriesCount[] {
  // Sets, because OpenMetrics may list one series at several timestamps.
  const matching = new Map<string, Set<string>>();
  for (const { metric, labels } of allSeries) {
    if (!labels.some(([name, value]) => value === match.value && match.labels.includes(name))) continue;
    matching.set(metric, (matching.get(metric) ?? new Set<string>()).add(JSON.stringify(labels.sort())));
  }
  return [...matching]
    .map(([metric, series]) => ({ metric, count: series.size }))
    .sort((a, b) => (a.metric < b.metric ? -1 : 1));
}

/** fetch says only "fetch failed", and keeps the reason in its cause. */
function rootMessage(error: unknown): string {
  const { cause, code } = error as NodeJS.ErrnoException;
  return cause ? rootMessage(cause) : messageOf(error) || String(code);
}
