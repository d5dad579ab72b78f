import type { ReactNode } from 'react';
import { Link } from 'wouter';
import { withQuery } from '../../api/request.js';
import type { ClusterView } from '../../api/types.js';
import { Badge } from '../../parts/notice.js';
import { pageOf, stepName } from '../../parts/run-row.js';

export function startPage(hub: string, kind: string, clusters: string[]): string {
  return withQuery('/fleet/start', { hub, kind, clusters: clusters.join(',') });
}

export function Marks({ cluster: { health, cordoned, drained, protectedBy } }: { cluster: ClusterView }): ReactNode {
  return (
    <span className="tags">
      <Badge tone={({ ready: 'good', down: 'warn', dead: 'bad' } as const)[health]}>{stepName(health)}</Badge>
      {cordoned && <Badge tone="warn">Cordoned</Badge>}
      {drained && <Badge tone="info">Drained</Badge>}
      {protectedBy && <Badge>Protected</Badge>}
    </span>
  );
}

export function RunOf({ cluster: { run, claimedBy } }: { cluster: ClusterView }): ReactNode {
  if (run) return <Link href={pageOf(run.id, run.gateName && 'gate')}>{run.title}</Link>;
  return claimedBy && <span className="muted">Claimed by {claimedBy}, which is not open here</span>;
}

export const labelsOf = ({ labels }: ClusterView): string[] => Object.entries(labels).map((pair) => pair.join('='));
