import { z } from 'zod';
import type { MetricsConfig } from '../../model/config.js';
import { durationOf } from '../../model/duration.js';
import type { HealthCheck } from '../../model/proceed-config.js';
import { messageOf } from '../../model/refusal.js';
import { askPrometheus } from './prometheus.js';

const MOST_STEPS = 300;
const rangeSchema = z.array(z.object({ values: z.array(z.tuple([z.number(), z.string()])) }));

/** Why a query does not count as having been true for long enough, if it does not. It gives no value, which would keep changing. */
export async function whyUnhealthy(
  { query, for: forMs }: HealthCheck,
  prometheus: MetricsConfig['prometheus'],
  now: number,
): Promise<string | undefined> {
  if (!prometheus) return 'the config has no metrics.prometheus to ask';
  const step = Math.max(1, Math.ceil(forMs / 1000 / MOST_STEPS));
  const steps = Math.ceil(forMs / 1000 / step);
  const end = Math.floor(now / 1000);
  const range = { query, start: `${end - steps * step}`, end: `${end}`, step: `${step}` };
  try {
    const series = await askPrometheus(prometheus.url, prometheus, 'query_range', range, rangeSchema);
    const samples = series.flatMap(({ values }) => values);
    const within = forMs > 0 ? ` at some time in the last ${durationOf(forMs)}` : '';
    if (samples.some(([, value]) => value === 'NaN')) return `it gave NaN${within}`;
    if (samples.some(([, value]) => Number(value) === 0)) return `it was false${within}`;
    return new Set(samples.map(([time]) => time)).size > steps ? undefined : `it gave no data${within}`;
  } catch (error) {
    const why = messageOf(error);
    return `Prometheus cannot be asked: ${why}${/HTTP 4(00|22)/.test(why) ? ', as it does to a query that is not valid' : ''}`;
  }
}
