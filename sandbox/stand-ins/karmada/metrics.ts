import { once } from 'node:events';
import { createServer } from 'node:http';
import type { Kind } from '../../../model/reference.js';
import { isTrue } from '../runtime/objects.js';
import type { Hub } from './hub.js';

const COUNTERS = ['create_resource_to_cluster', 'update_resource_to_cluster', 'delete_resource_from_cluster'] as const;
export type Counter = (typeof COUNTERS)[number];

/** Stands in for the controller manager's /metrics. The gauge goes with its cluster; the counters never do. */
export class Metrics {
  private readonly counts = new Map<string, number>();

  constructor(private readonly hub: Hub) {}

  count(counter: Counter, cluster: string, { apiVersion, kind }: Kind, result: 'success' | 'error'): void {
    const series = `${counter}{apiversion="${apiVersion}",kind="${kind}",member_cluster="${cluster}",result="${result}"}`;
    this.counts.set(series, (this.counts.get(series) ?? 0) + 1);
  }

  async serve(port: number): Promise<void> {
    const server = createServer((request, response) => {
      if (request.url !== '/metrics') response.writeHead(404).end();
      else response.writeHead(200, { 'content-type': 'text/plain; version=0.0.4' }).end(this.render());
    });
    await once(server.listen(port, '127.0.0.1'), 'listening');
  }

  private render(): string {
    const pushed = this.hub.clusters.all().filter(({ spec }) => spec.syncMode === 'Push');
    return [
      '# TYPE cluster_ready_state gauge',
      ...pushed.map((it) => `cluster_ready_state{member_cluster="${it.metadata.name}"} ${Number(isTrue(it, 'Ready'))}`),
      ...COUNTERS.flatMap((counter) => [
        `# TYPE ${counter} counter`,
        ...[...this.counts].filter(([series]) => series.startsWith(`${counter}{`)).map((entry) => entry.join(' ')),
      ]),
      '',
    ].join('\n');
  }
}
