import { PrometheusReader } from '../../activities/metrics/prometheus.js';
import { checkRestart } from '../../activities/metrics/restart.js';
import { scrapeAll } from '../../activities/metrics/scrape.js';
import type { MetricsSources } from '../../activities/metrics/sources.js';
import { messageOf } from '../../model/refusal.js';
import { attempt, type Check, checked } from './check.js';

/** Reads each endpoint as `clear-metrics` would, with the same credentials. */
export async function checkMetrics(sources: MetricsSources): Promise<Check[]> {
  const checks = (await scrapeAll(sources, { attempts: 1 })).map((scrape) =>
    scrape.page
      ? checked('metrics', 'ok', `${scrape.source} serves metrics`)
      : checked('metrics', 'fail', `${scrape.source}: ${scrape.error}`),
  );
  const { prometheusUrl: url } = sources.options;
  if (url) {
    const query = new PrometheusReader(url, sources, ['member_cluster'], 'unmoor-doctor').live();
    checks.push(
      await query.then(
        () => checked('metrics', 'ok', `${url} answers queries`),
        (error: unknown) => checked('metrics', 'fail', `${url}: ${messageOf(error)}`),
      ),
    );
  }
  return [...checks, ...(await attempt('metrics', () => checkRestart(sources).then(() => [])))];
}
