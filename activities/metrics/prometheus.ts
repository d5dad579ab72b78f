import { z } from 'zod';
import { get } from './http.js';
import { credentialsFor, type MetricsSources } from './sources.js';

/** How many series of one metric name one cluster, under which label. */
export interface LiveSeries {
  cluster: string;
  label: string;
  metric: string;
  count: number;
}

const answerSchema = z.object({
  status: z.literal('success'),
  data: z.object({
    result: z.array(z.object({ metric: z.record(z.string(), z.string()), value: z.tuple([z.number(), z.string()]) })),
  }),
});

/** What an instant query still returns, for one cluster or for all. It only reads: history is never deleted. */
export async function liveSeries(
  prometheusUrl: string,
  { options, config }: MetricsSources,
  labels: readonly string[],
  { cluster, signal }: { cluster?: string; signal?: AbortSignal },
): Promise<LiveSeries[]> {
  const credentials = credentialsFor(
    prometheusUrl,
    config?.prometheus ? [config.prometheus.url] : [],
    config?.prometheus,
  );
  const scope = options.prometheusLabels ?? {};
  // A label that tells the hub apart, as `cluster` often does, is the scraper's and names no member.
  const naming = labels.filter((label) => !Object.hasOwn(scope, label));
  // A query for each label: `or` would drop a series that differs from another only in its name.
  const answers = naming.map(async (label, index) => {
    const matchers = [
      cluster === undefined ? `${label}!=""` : equals(label, cluster),
      ...naming.slice(0, index).map((newer) => equals(newer, '')),
      ...Object.entries(scope).map(([name, value]) => equals(name, value)),
    ];
    const url = new URL(prometheusUrl);
    url.pathname = `${url.pathname.replace(/\/+$/, '')}/api/v1/query`;
    url.searchParams.set('query', `count by (__name__, ${label}) ({${matchers.join(',')}})`);
    const { text } = await get(url, { accept: 'application/json', credentials, signal });
    return parseAnswer(text).data.result.map(({ metric, value: [, count] }) => ({
      cluster: metric[label] ?? '',
      label,
      metric: metric.__name__ ?? '',
      count: Number(count),
    }));
  });
  return (await Promise.all(answers)).flat();
}

/** A JSON string is a PromQL string too. */
const equals = (label: string, value: string): string => `${label}=${JSON.stringify(value)}`;

function parseAnswer(text: string): z.infer<typeof answerSchema> {
  try {
    return answerSchema.parse(JSON.parse(text));
  } catch {
    throw new Error("it did not answer as Prometheus's query API does");
  }
}
