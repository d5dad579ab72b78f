import type { ReactNode } from 'react';
import type { Flow } from '../api/types.js';
import { counted } from './names.js';
import { Progress } from './progress.js';

/** What moves from where to where. A line is as wide as its share, and fills as that share moves. */
export function FlowPicture({
  flow: { from, planned, moved, ready, staying, to },
  isPlan,
}: {
  flow: Flow;
  isPlan?: boolean;
}): ReactNode {
  const most = Math.max(...to.map((it) => it.planned));
  const height = 100 * to.length;
  return (
    <figure className="card flow">
      <div className="source">
        <strong>{from}</strong>
        <span>{(isPlan ? planned : planned - moved).toLocaleString()} to move</span>
        {staying > 0 && <span>{staying.toLocaleString()} to stay</span>}
      </div>
      <div className="lines">
        <svg viewBox={`0 0 100 ${height}`} preserveAspectRatio="none" aria-hidden>
          {to.map(({ cluster, ...own }, index) => {
            const [y, width] = [100 * index + 50, 3 + (15 * own.planned) / most];
            const d = `M0 ${height / 2}C50 ${height / 2} 50 ${y} 100 ${y}`;
            return (
              <g key={cluster}>
                <path d={d} strokeWidth={width} />
                {!isPlan && <path d={d} strokeWidth={(width * own.moved) / own.planned} className="done" />}
              </g>
            );
          })}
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
        <p hidden={isPlan}>
          <strong>
            {moved.toLocaleString()} of {planned.toLocaleString()} have moved.
          </strong>{' '}
          {ready > 0 && `${counted(ready, 'more is', 'more are')} ready in the new place, while the old copy waits.`}
        </p>
        <p className="muted">An object counts for each cluster that it then runs in.</p>
      </figcaption>
    </figure>
  );
}
