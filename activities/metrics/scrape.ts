import type { LookupAddress } from 'node:dns';
import { lookup } from 'node:dns/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '../../model/refusal.js';
import { podsOf, readDeployment, urlOfPod, withHost } from './controller.js';
import { type Page, parsePage } from './exposition.js';
import { get, type GetOptions } from './http.js';
import { credentialsFor, type MetricsSources } from './sources.js';

/** One replica's page, or why there is none. */
export type Scrape = { source: string; isPod: boolean } & ({ page: Page } | { page?: undefined; error: string });

export interface ScrapeOptions {
  /** Default: 3. */
  attempts?: number;
  signal?: AbortSignal;
  /** For each page. */
  timeoutMs?: number;
  /** Default: the system's resolver. */
  resolve?: (hostname: string) => Promise<LookupAddress[]>;
}

const ACCEPT = 'text/plain;version=0.0.4,application/openmetrics-text;version=1.0.0;q=0.5,*/*;q=0.1';
const RETRY_MS = 500;

/** Every replica, since a standby looks clean: each address behind each URL, and each of the controller's Pods. */
export async function scrapeAll(sources: MetricsSources, options: ScrapeOptions = {}): Promise<Scrape[]> {
  const byUrl = sources.options.metricsUrls.map((url) => scrapeAddresses(url, sources, options));
  const scrapes = (await Promise.all([...byUrl, scrapePods(sources, options)])).flat();
  options.signal?.throwIfAborted();
  return scrapes;
}

export async function scrapePage(url: string, options: Omit<GetOptions, 'accept'> = {}): Promise<Page> {
  const { text, contentType } = await get(new URL(url), { ...options, accept: ACCEPT });
  return parsePage(text, contentType);
}

export async function retrying<T>({ attempts = 3, signal }: ScrapeOptions, work: () => Promise<T>): Promise<T> {
  for (let attempt = 1; ; attempt++) {
    try {
      return await work();
    } catch (error) {
      if (attempt >= attempts) throw error;
      await sleep(RETRY_MS, undefined, { signal });
    }
  }
}

function attempt(source: string, isPod: boolean, options: ScrapeOptions, read: () => Promise<Page>): Promise<Scrape> {
  return retrying(options, read).then(
    (page) => ({ source, isPod, page }),
    (error: unknown) => ({ source, isPod, error: messageOf(error) }),
  );
}

async function scrapeAddresses(url: string, { config }: MetricsSources, options: ScrapeOptions): Promise<Scrape[]> {
  const { signal, timeoutMs, resolve = (hostname) => lookup(hostname, { all: true }) } = options;
  let addresses: LookupAddress[];
  try {
    const found = await retrying(options, () => resolve(new URL(url).hostname.replace(/^\[|\]$/g, '')));
    addresses = [...new Map(found.map((it) => [it.address, it])).values()];
  } catch (error) {
    return [{ source: url, isPod: false, error: messageOf(error) }];
  }
  const credentials = credentialsFor(url, config?.urls ?? [], config);
  const all = await Promise.all(
    addresses.map(async (address) => ({
      address,
      scrape: await attempt(url, false, options, () => scrapePage(url, { address, credentials, signal, timeoutMs })),
    })),
  );
  // A name such as localhost has an address in an IP family on which nothing listens. That is no replica that is down.
  const families = new Set(all.filter(({ scrape }) => scrape.page).map(({ address }) => address.family));
  const replicas = all.filter(({ address }) => families.size === 0 || families.has(address.family));
  return replicas
    .map(({ address, scrape }) => (replicas.length > 1 ? { ...scrape, source: `${url} (${address.address})` } : scrape))
    .sort((a, b) => a.source.localeCompare(b.source));
}

async function scrapePods(sources: MetricsSources, options: ScrapeOptions): Promise<Scrape[]> {
  const { controller } = sources.options;
  if (!controller?.port) return [];
  const { namespace, deployment } = controller;
  try {
    const pods = await retrying(options, () =>
      withHost(sources, async (host) => podsOf(host, await readDeployment(host, controller))),
    );
    const running = pods.filter(({ status }) => status.phase !== 'Pending');
    if (running.length === 0) throw new Error('none of its Pods runs');
    const access = { credentials: sources.config, signal: options.signal, timeoutMs: options.timeoutMs };
    return await Promise.all(
      running.map((pod) =>
        attempt(`Pod ${namespace}/${pod.metadata.name}`, true, options, () =>
          scrapePage(urlOfPod(pod, controller), access),
        ),
      ),
    );
  } catch (error) {
    return [{ source: `Deployment ${namespace}/${deployment}`, isPod: true, error: messageOf(error) }];
  }
}
