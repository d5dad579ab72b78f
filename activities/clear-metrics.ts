import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '../model/refusal.js';
import { countSeries } from './metrics/scrape.js';
import type { Look } from './survey/look.js';
import { findSuccessor } from './target.js';

const ATTEMPTS = 3;

/** Reports the series that still name the cluster. An endpoint that is down is a warning, and holds nothing up. */
export async function clearMetrics(look: Look): Promise<boolean> {
  if (!look.isFresh()) return false;
  // Its series are the new cluster's now.
  if (await findSuccessor(look)) return look.skip();
  const { ledger, target } = look;
  const match = { labels: look.hub.seriesLabels, value: target.name };

  async function scrape(source: string, attempt = 1): Promise<void> {
    try {
      for (const series of await countSeries(source, match)) ledger.put('receipt.staleSeries', { source, ...series });
    } catch (error) {
      if (attempt < ATTEMPTS) return sleep(500).then(() => scrape(source, attempt + 1));
      const message = `${source} was not checked for stale series: ${messageOf(error)}`;
      ledger.put('receipt.warnings', { object: target, reason: 'MetricsUnreachable', message });
    }
  }
  await Promise.all(look.options.metricsUrls.map((source) => scrape(source)));
  return true;
}
