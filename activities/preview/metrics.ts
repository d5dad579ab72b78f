import type { HubConfig, MetricsConfig } from '../../model/config.js';
import type { MetricsOptions } from '../../model/metrics-options.js';
import type { HealthCheck } from '../../model/proceed-config.js';
import { messageOf } from '../../model/refusal.js';
import { whyUnhealthy } from '../metrics/health.js';
import { mergePages, withoutGoneClusters } from '../metrics/merge.js';
import { PrometheusReader } from '../metrics/prometheus.js';
import { checkRestart } from '../metrics/restart.js';
import { scrapeAll } from '../metrics/scrape.js';
import type { MetricsSources } from '../metrics/sources.js';

/** The clusters that a hub has, and the labels under which its series name one. */
export interface KnownClusters {
  labels: readonly string[];
  names: Set<string>;
}

interface Replicas {
  up: number;
  /** Why each of the others did not answer. */
  problems: string[];
  contentType: string;
  /** Their pages as one, less the series of any other cluster than these. */
  merged: (clusters?: KnownClusters) => string;
}

/** Reads a hub's metrics as `clear-metrics` would, with the same credentials. */
export class MetricsPreview {
  private readonly sources: MetricsSources;

  constructor(options: MetricsOptions, config?: MetricsConfig) {
    this.sources = { options, config };
  }

  /** Refuses a restart of the controller that is sure to fail. */
  checkRestart(): Promise<void> {
    return checkRestart(this.sources);
  }

  /** How each endpoint, and the Prometheus, answers. */
  async probe(): Promise<{ ok: boolean; message: string }[]> {
    const answers = (await scrapeAll(this.sources, { attempts: 1 })).map((scrape) => ({
      ok: !!scrape.page,
      message: scrape.page ? `${scrape.source} serves metrics` : `${scrape.source}: ${scrape.error}`,
    }));
    const { prometheusUrl: url } = this.sources.options;
    if (!url) return answers;
    const query = new PrometheusReader(url, this.sources, ['unmoor_doctor'], 'none').live().then(
      () => ({ ok: true, message: `${url} answers queries` }),
      (error: unknown) => ({ ok: false, message: `${url}: ${messageOf(error)}` }),
    );
    return [...answers, await query];
  }

  async scrape(timeoutMs: number): Promise<Replicas> {
    const scrapes = await scrapeAll(this.sources, { attempts: 1, timeoutMs });
    const pages = scrapes.flatMap(({ source, page }) => (page ? [{ source, page }] : []));
    return {
      up: pages.length,
      problems: scrapes.flatMap((scrape) => (scrape.page ? [] : [`${scrape.source}: ${scrape.error}`])),
      contentType: pages[0]?.page.contentType ?? '',
      merged: (clusters) =>
        mergePages(
          pages.map(({ source, page }) => ({
            source,
            page: clusters ? withoutGoneClusters(page, clusters.labels, clusters.names) : page,
          })),
        ),
    };
  }
}

/** For each health query of the config, why it is not true now, if it is not. */
export function probeHealth({ proceed, metrics }: HubConfig): Promise<{ name: string; why?: string }[]> {
  const ask = async (check: HealthCheck): Promise<{ name: string; why?: string }> => ({
    name: check.name,
    why: await whyUnhealthy(check, metrics.prometheus, Date.now()),
  });
  return Promise.all((proceed?.health ?? []).map(ask));
}
