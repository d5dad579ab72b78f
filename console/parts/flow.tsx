import type { ReactNode } from 'react';
import type { Flow } from '../api/types.js';
import { counted } from './names.js';
import { Progress } from './progress.js';

interface Props {
  flow: Flow;
  phase: 'planned' | 'open' | 'ended';
}

/** What moves from where to where. A line is as wide as its share, and fills as that share moves. */
export function FlowPicture({ flow: { from, planned, moved, ready, removed, staying, to }, phase }: Props): ReactNode {
  const isPlan = phase === 'planned';
  const due = isPlan ? planned : planned - moved;
  const most = Math.max(...to.map((it) => it.planned));
  const height = 100 * Math.max(1, to.length);
  const lines = (part: 'planned' | 'moved'): ReactNode =>
    to.map((own, index) => {
      const [y, width] = [100 * index + 50, ((2 + (11 * own.planned) / most) * own[part]) / own.planned];
      return <path key={own.cluster} d={`M0 ${height / 2}C50 ${height / 2} 50 ${y} 100 ${y}`} strokeWidth={width} />;
    });
  return (
    <figure className="card flow">
      <div className="source">
        <strong>{from}</strong>
        <span>
          {due > 0
            ? `${due.toLocaleString()} ${phase === 'ended' ? 'not moved' : 'to move'}`
            : removed > 0
              ? `${moved.toLocaleString()} moved`
              : 'All moved'}
        </span>
        {staying > 0 && (
          <span>
            {staying.toLocaleString()} {phase === 'ended' ? 'stayed' : 'to stay'}
          </span>
        )}
      </div>
      <div className="lines">
        <svg viewBox={`0 0 100 ${height}`} preserveAspectRatio="none" aria-hidden>
          {lines('planned')}
          {phase !== 'planned' && <g className="done">{lines('moved')}</g>}
        </svg>
      </div>
      <ul aria-label="Where it goes">
        {to.map(({ cluster, ...own }) => (
          <li key={cluster}>
            <strong>{cluster}</strong>
            {isPlan ? (
              <span className="muted">{counted(own.planned, 'object')}</span>
            ) : (
              <Progress label={`Moved to ${cluster}`} done={own.moved} total={own.planned} unit="moved" />
            )}
          </li>
        ))}
      </ul>
      <figcaption>
        <p hidden={isPlan || planned === 0}>
          <strong>
            {moved.toLocaleString()} of {planned.toLocaleString()} have moved.
          </strong>{' '}
          {ready > 0 && `${counted(ready, 'replacement is', 'replacements are')} ready, while the old copy waits.`}
        </p>
        {removed > 0 && (
          <p className="cost">
            {counted(removed, 'workload')} {phase === 'ended' ? 'taken out' : 'to be taken out'}, and not replaced.
          </p>
        )}
        <p className="muted">An object counts for each cluster that it then runs in.</p>
      </figcaption>
    </figure>
  );
}
