import type { KnownClusters, MetricsPreview } from '../../activities/preview/metrics.js';
import { ADAPTERS } from '../../hubs/registry.js';
import type { Log } from '../../io/log.js';
import type { KubeClient } from '../../kube/client.js';
import { connect } from '../../kube/connect.js';
import type { Kind } from '../../model/reference.js';
import { messageOf } from '../../model/refusal.js';
import type { ReachedHub } from '../hub-access.js';
import { within } from './deadline.js';
import { Problem } from './problem.js';

/** How the last request for a hub's page went. */
export interface LastScrape {
  up: number;
  down: number;
  filtered: boolean;
}

const LONGEST_HUB_READ_MS = 3000;
const TEXT_FORMAT = 'text/plain; version=0.0.4; charset=utf-8';

/** A hub's controller's metrics, less the series of clusters that are gone. */
export class HubMetrics {
  last?: LastScrape;
  private readonly api: KubeClient;
  private known?: { id: string; clusterKind: Kind; labels: readonly string[] };
  private trouble = '';

  constructor(
    private readonly hub: Omit<ReachedHub, 'id'>,
    private readonly metrics: MetricsPreview,
    private readonly log: Log,
  ) {
    this.api = connect(hub.source);
  }

  /** Answers within the scraper's time-out if it can: a replica or a hub that hangs must not cost the whole page. */
  async page(timeoutMs: number): Promise<{ text: string; contentType: string; filtered: boolean }> {
    const began = Date.now();
    const { up, problems, contentType, merged } = await this.metrics.scrape(timeoutMs / 2);
    const down = problems.length;
    if (up + down === 0)
      throw new Problem(404, 'NoMetrics', `The hub ${this.hub.name} has no metrics.urls or metrics.controller.port.`);

    // Read after the pages, so that a cluster that has just joined is known by then.
    const leftMs = Math.min(LONGEST_HUB_READ_MS, Math.round(0.7 * (timeoutMs - (Date.now() - began))));
    const clusters = await within(leftMs, this.clusters()).catch((error: unknown) => {
      return void problems.push(`nothing is dropped, as the hub cannot be read: ${messageOf(error)}`);
    });
    this.last = { up, down, filtered: clusters !== undefined };
    this.note(problems.join('; '));
    if (up === 0) throw new Problem(502, 'MetricsUnreachable', `No replica answered. ${problems[0]}`);

    const type = /^application\/openmetrics-text/i.test(contentType) ? contentType : TEXT_FORMAT;
    return { text: merged(clusters), contentType: type, filtered: clusters !== undefined };
  }

  close(): void {
    this.api.close();
  }

  private async clusters(): Promise<KnownClusters> {
    const id = await this.api.identity();
    const { clusterKind, labels, id: expected } = (this.known ??= await this.detect(id));
    // On another hub, every cluster would look gone.
    if (id !== expected) throw new Error(`its kubeconfig now reaches another cluster: ${id}, not ${expected}`);
    const clusters = await this.api.list(clusterKind, { metadataOnly: true });
    return { labels, names: new Set(clusters.map(({ metadata }) => metadata.name)) };
  }

  private async detect(id: string): Promise<NonNullable<HubMetrics['known']>> {
    const hub = await ADAPTERS.open(this.api);
    hub.close();
    return { id, clusterKind: hub.clusterKind, labels: hub.layout.seriesLabels };
  }

  /** Once for each change, not for each scrape. */
  private note(trouble: string): void {
    if (trouble === this.trouble) return;
    this.trouble = trouble;
    const subject = `the metrics of ${this.hub.name}`;
    if (trouble) this.log(`Warning: ${subject}: ${trouble}`, 'warn');
    else this.log(`All is well again with ${subject}.`);
  }
}
