import type { StaleSeries } from '../../model/lists.js';
import { messageOf } from '../../model/refusal.js';
import { countSeries } from './exposition.js';
import { type LiveSeries, PrometheusReader } from './prometheus.js';
import { retrying, scrapeAll, type ScrapeOptions } from './scrape.js';
import type { MetricsSources } from './sources.js';

export interface GoneSeries {
  /** By the name of a cluster that is gone. */
  series: Map<string, StaleSeries[]>;
  /** One for each source that could not be checked. */
  warnings: string[];
  /** Whether the controller may hold some of them. Those in Prometheus, or in an agent, outlast its restart. */
  restartWouldHelp: boolean;
}

export interface GoneQuery extends ScrapeOptions {
  /** The labels under which the hub's metrics name a cluster, today's first. */
  labels: readonly string[];
  /** The names of the hub's clusters. It is called after scraping, so that one that has just joined is among them. */
  existing: () => Promise<Iterable<string>>;
  /** Look for these clusters only. */
  among?: readonly string[];
  /** For series that may have gone just now: how long to wait for Prometheus's next scrape. */
  settleMs?: number;
}

/** The series of clusters that the hub no longer has. It throws only if `existing` does, or the signal aborts. */
export async function findGoneSeries(sources: MetricsSources, query: GoneQuery): Promise<GoneSeries> {
  const { labels, among, signal } = query;
  const { prometheusUrl, prometheusLabels } = sources.options;
  const warnings: string[] = [];
  const warn = (source: string, why: string): void =>
    void warnings.push(`${source} was not checked for stale series: ${why}`);
  const [scrapes, live] = await Promise.all([
    scrapeAll(sources, query),
    askPrometheus(sources, query).catch((error: unknown) => void warn(prometheusUrl ?? '', messageOf(error))),
  ]);
  signal?.throwIfAborted();
  const existing = new Set(await query.existing());
  const isGone = (name: string): boolean => !existing.has(name) && (among?.includes(name) ?? true);

  const series = new Map<string, StaleSeries[]>();
  const add = (name: string, stale: StaleSeries): void =>
    void series.set(name, sum([...(series.get(name) ?? []), stale]));
  const holders = scrapes.filter((scrape) => {
    if (!scrape.page) warn(scrape.source, scrape.error);
    const counts = scrape.page ? countSeries(scrape.page, labels) : [];
    const gone = counts.filter((it) => isGone(it.cluster));
    for (const { cluster: name, metric, count } of gone) add(name, { source: scrape.source, metric, count });
    return gone.length > 0;
  });
  for (const { cluster: name, label, metric, count } of live ?? []) {
    // In a Prometheus that holds more than this hub, a label such as `cluster` is no proof of a member.
    const isMember = among ?? prometheusLabels ?? (label === labels[0] || series.has(name));
    if (isMember && isGone(name)) add(name, { source: prometheusUrl ?? '', metric, count });
  }

  const pods = scrapes.filter(({ isPod }) => isPod);
  const podsAreClean = pods.length > 0 && pods.every((pod) => pod.page && !holders.includes(pod));
  return { series, warnings, restartWouldHelp: holders.length > 0 && !podsAreClean };
}

async function askPrometheus(sources: MetricsSources, query: GoneQuery): Promise<LiveSeries[]> {
  const { labels, among, signal, settleMs = 0 } = query;
  const url = sources.options.prometheusUrl;
  if (url === undefined) return [];
  const prometheus = new PrometheusReader(url, sources, labels, among?.length === 1 ? among[0] : undefined, signal);
  // A server that cannot say this may still say what is live.
  await prometheus.awaitNextScrape(settleMs).catch(() => undefined);
  return retrying(query, () => prometheus.live());
}

/** One entry for each source and metric. */
export function sum(series: StaleSeries[]): StaleSeries[] {
  const sums = new Map<string, StaleSeries>();
  for (const { source, metric, count } of series) {
    const key = `${source} ${metric}`;
    sums.set(key, { source, metric, count: count + (sums.get(key)?.count ?? 0) });
  }
  return [...sums.values()];
}
