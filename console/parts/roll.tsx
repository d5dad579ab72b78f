import { type ReactNode, useState } from 'react';
import { Link } from 'wouter';
import type { PlanView } from '../api/types.js';
import { MoreButton } from './more.js';
import { Badge, type Tone } from './notice.js';
import { pageOf, stepName } from './run-row.js';
import { Ago } from './time.js';

export type RollCluster = NonNullable<PlanView['clusters']>[number];

const AT_ONCE = 25;
const PHASES = ['draining', 'maintenance', 'returning', 'restoring', 'soaking'];
const TONES: Record<string, Tone> = {
  pending: 'plain',
  done: 'good',
  failed: 'bad',
  skipped: 'plain',
  cancelled: 'plain',
};

function outlookOf({ phase, forecast, why }: RollCluster): string | undefined {
  if (why || phase !== 'pending' || !forecast) return why;
  const { move, stay, needAnswer, fits } = forecast;
  return `${move} to move, ${stay} to stay, ${needAnswer} with a loss${fits === false ? '. The rest of the fleet cannot carry it' : ''}`;
}

/** A roll's clusters in their order, each with the phases that it has been through. */
export function Timeline({
  clusters,
  actionFor,
}: {
  clusters: RollCluster[];
  actionFor?: (it: RollCluster) => ReactNode;
}): ReactNode {
  const [isWhole, setWhole] = useState(false);
  // A long roll shows the part that it has got to.
  const [from] = useState(() =>
    Math.max(0, Math.min(clusters.findIndex((it) => it.phase !== 'done') - 2, clusters.length - AT_ONCE)),
  );
  const shown = isWhole ? clusters : clusters.slice(from, from + AT_ONCE);
  return (
    <div className="card flush">
      <ol className="timeline">
        {shown.map((cluster) => {
          const { target, stage, phase, since, runs } = cluster;
          const reached = phase === 'done' ? PHASES.length : PHASES.indexOf(phase);
          return (
            <li key={target.uid} className={TONES[phase] ?? 'info'}>
              <div>
                <p className="tags">
                  <strong>{target.name}</strong>
                  {stage && <span className="muted">stage {stage}</span>}
                  <Badge tone={TONES[phase] ?? 'info'}>{stepName(phase)}</Badge>
                  {since && (
                    <span className="muted">
                      <Ago at={since} />
                    </span>
                  )}
                  {runs.map((run) => (
                    <Link key={run} href={pageOf(run, 'receipt')}>
                      Its {run.split('-')[0]}
                    </Link>
                  ))}
                </p>
                <p className="muted">{outlookOf(cluster)}</p>
              </div>
              <div className="phases" aria-hidden>
                {PHASES.map((name, index) => (
                  <span key={name} className={index < reached ? 'done' : index === reached ? 'now' : undefined}>
                    {name}
                  </span>
                ))}
              </div>
              <div className="actions">{actionFor?.(cluster)}</div>
            </li>
          );
        })}
      </ol>
      {shown.length < clusters.length && (
        <MoreButton onPress={() => setWhole(true)}>Show all {clusters.length}</MoreButton>
      )}
    </div>
  );
}
