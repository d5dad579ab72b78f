import { setTimeout as sleep } from 'node:timers/promises';
import { z } from 'zod';
import { get, type HttpCredentials } from './http.js';
import { credentialsFor, type MetricsSources } from './sources.js';

/** How many series of one metric name one cluster, under which label. */
export interface LiveSeries {
  cluster: string;
  label: string;
  metric: string;
  count: number;
}

const samplesSchema = z.array(
  z.object({ metric: z.record(z.string(), z.string()), value: z.tuple([z.number(), z.string()]) }),
);
type Sample = z.infer<typeof samplesSchema>[number];

const POLL_MS = 500;

/** A JSON string is a PromQL string too. */
const equals = (label: string, value: string): string => `${label}=${JSON.stringify(value)}`;

/** Asks a Prometheus about the series of one cluster, or of all. It only reads: history is never deleted. */
export class PrometheusReader {
  private readonly selectors: { label: string; selector: string }[];

  constructor(
    readonly url: string,
    private readonly sources: MetricsSources,
    labels: readonly string[],
    cluster?: string,
    private readonly signal?: AbortSignal,
  ) {
    const scope = sources.options.prometheusLabels ?? {};
    // A label that tells the hub apart, as `cluster` often does, is the scraper's and names no member.
    const naming = labels.filter((label) => !Object.hasOwn(scope, label));
    // One for each label: `or` would drop a series that differs from another only in its name.
    this.selectors = naming.map((label, index) => {
      const matchers = [
        cluster === undefined ? `${label}!=""` : equals(label, cluster),
        ...naming.slice(0, index).map((newer) => equals(newer, '')),
        ...Object.entries(scope).map(([name, value]) => equals(name, value)),
      ];
      return { label, selector: `{${matchers.join(',')}}` };
    });
  }

  /** What an instant query still returns. */
  async live(): Promise<LiveSeries[]> {
    const answers = this.selectors.map(async ({ label, selector }) =>
      (await this.query(`count by (__name__, ${label}) (${selector})`)).map(({ metric, value: [, count] }) => ({
        cluster: metric[label] ?? '',
        label,
        metric: metric.__name__ ?? '',
        count: Number(count),
      })),
    );
    return (await Promise.all(answers)).flat();
  }

  /** A series that has just gone stays live until its next scrape. This waits until each has ended or been seen again. */
  async awaitNextScrape(limitMs: number): Promise<void> {
    const began = Date.now();
    const hasUnseen = async ({ selector }: { selector: string }): Promise<boolean> => {
      const seen = `count(last_over_time(${selector}[${Math.max(1, Date.now() - began)}ms])) or vector(0)`;
      return (await this.query(`count(${selector}) > (${seen})`)).length > 0;
    };
    while (Date.now() - began < limitMs && (await Promise.all(this.selectors.map(hasUnseen))).includes(true))
      await sleep(POLL_MS, undefined, { signal: this.signal });
  }

  private query(query: string): Promise<Sample[]> {
    const configured = this.sources.config?.prometheus;
    const credentials = credentialsFor(this.url, configured ? [configured.url] : [], configured);
    return askPrometheus(this.url, credentials, 'query', { query }, samplesSchema, this.signal);
  }
}

export async function askPrometheus<Result>(
  server: string,
  credentials: HttpCredentials,
  endpoint: 'query' | 'query_range',
  parameters: Record<string, string>,
  result: z.ZodType<Result>,
  signal?: AbortSignal,
): Promise<Result> {
  const url = new URL(server);
  url.pathname = `${url.pathname.replace(/\/+$/, '')}/api/v1/${endpoint}`;
  for (const [name, value] of Object.entries(parameters)) url.searchParams.set(name, value);
  const { text } = await get(url, { accept: 'application/json', credentials, signal });
  try {
    return z.object({ status: z.literal('success'), data: z.object({ result }) }).parse(JSON.parse(text)).data.result;
  } catch {
    throw new Error("it did not answer as Prometheus's query API does");
  }
}
