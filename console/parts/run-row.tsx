import type { ReactNode } from 'react';
import { Link } from 'wouter';
import { path } from '../api/request.js';
import type { Brief } from '../api/types.js';
import { Badge } from './notice.js';
import { Progress } from './progress.js';
import type { Place } from './steady.js';
import { Ago } from './time.js';

export const pageOf = (run: string, tab?: string): string => path`/runs/${run}` + (tab ? `/${tab}` : '');
export const stepName = (name: string): string => name.replace(/^./, (it) => it.toUpperCase()).replaceAll('-', ' ');

export function StateBadge({ run: { state, gateName, paused, blockerCount } }: { run: Brief }): ReactNode {
  if (gateName) return <Badge tone="warn">At the {gateName} gate</Badge>;
  if (paused) return <Badge tone="warn">Paused</Badge>;
  if (state === 'waiting' || blockerCount > 0) return <Badge tone="warn">Blocked</Badge>;
  const tones = { planned: 'plain', running: 'info', completed: 'good', cancelled: 'plain', failed: 'bad' } as const;
  return <Badge tone={tones[state]}>{stepName(state)}</Badge>;
}

function Standing({ run: { headline, step, gateName, blockerCount } }: { run: Brief }): ReactNode {
  if (headline) return <bdi className="strong">{headline}</bdi>;
  if (gateName) return 'Open it to see what it asks.';
  if (blockerCount > 0) return 'Open it to see what it waits for.';
  return (
    <>
      {stepName(step?.name ?? 'starting')}
      {step?.progress?.total ? <Progress label="Progress" {...step.progress} /> : null}
    </>
  );
}

/** With `standing`, each row has one more line, which says where its run stands. */
export function RunRows({ places, standing }: { places: Place<Brief>[]; standing?: boolean }): ReactNode {
  return (
    <ul className="card flush runs">
      {places.map(({ key, item: run, isGone }) => (
        <li key={key} className={isGone ? 'gone' : undefined}>
          <Link href={pageOf(run.run, run.gateName && 'gate')}>{run.title}</Link>
          {isGone ? <Badge>Has moved on</Badge> : <StateBadge run={run} />}
          {standing && (
            <p className="standing">
              <Standing run={run} />
            </p>
          )}
          <p className="muted">
            <bdi>{run.requestedBy}</bdi> · <Ago at={run.startedAt} />
            {run.expiresAt && (
              <>
                {' · expires '}
                <Ago at={run.expiresAt} />
              </>
            )}
            {run.reason && (
              <>
                {' · '}
                <bdi>{run.reason}</bdi>
              </>
            )}
          </p>
        </li>
      ))}
    </ul>
  );
}
