import { Check, Circle, LoaderCircle, Minus, Pause, Undo2, X } from 'lucide-react';
import type { ReactNode } from 'react';
import { Link } from 'wouter';
import { EVERY, itemsOf, usePages } from '../../api/queries.js';
import { path } from '../../api/request.js';
import type { Brief, RunView } from '../../api/types.js';
import { ConfirmButton } from '../../parts/confirm.js';
import { ReasonField } from '../../parts/fields.js';
import { FlowPicture } from '../../parts/flow.js';
import { More } from '../../parts/more.js';
import { Notice } from '../../parts/notice.js';
import { Section } from '../../parts/page.js';
import { Progress } from '../../parts/progress.js';
import { type RollCluster, Timeline } from '../../parts/roll.js';
import { pageOf, RunRows, stepName } from '../../parts/run-row.js';
import { Loaded } from '../../parts/states.js';
import { Steady } from '../../parts/steady.js';
import { Tree } from '../../parts/tree.js';
import { Blockers } from './blockers.js';
import { tell } from './controls.js';
import { Verdicts } from './receipt.js';

const ICONS = {
  pending: Circle,
  running: LoaderCircle,
  held: Pause,
  done: Check,
  skipped: Minus,
  undone: Undo2,
  failed: X,
  stopped: Minus,
};

export function Overview({ run }: { run: RunView }): ReactNode {
  const { gate, plan, headline, mayAnswer } = run;
  return (
    <>
      {gate && (
        <Notice tone="warn" title={`The ${gate.name} gate is open${headline ? `: ${headline}` : ''}`}>
          <Link className="button primary" href={pageOf(run.run, 'gate')}>
            {mayAnswer ? 'Review and answer' : 'See what it asks'}
          </Link>
        </Notice>
      )}
      <Verdicts run={run} />
      <div className="columns">
        <Section title="Steps">
          <Steps run={run} />
        </Section>
        <div className="stack">
          {plan.flow && (
            <Section title="What moves">
              <FlowPicture flow={plan.flow} phase={run.endedAt ? 'ended' : 'open'} />
            </Section>
          )}
          {plan.clusters && (
            <Section title="Clusters" count={plan.clusters.length}>
              <Timeline clusters={plan.clusters} actionFor={(cluster) => <Skip run={run} cluster={cluster} />} />
            </Section>
          )}
          {run.blockers.length > 0 && <Blockers run={run} />}
          {plan.tree && plan.tree.length > 0 && (
            <Section title="What goes, children first">
              <Tree nodes={plan.tree} />
            </Section>
          )}
          {run.itemCount > 0 && <Items run={run} />}
        </div>
      </div>
    </>
  );
}

function Steps({ run }: { run: RunView }): ReactNode {
  const ofRunning =
    ({ running: 'running', waiting: 'held', failed: 'failed' } as const)[run.state as string] ?? 'stopped';
  return (
    <div className="card">
      <ol className="steps">
        {run.steps.map(({ name, state: stored, progress }) => {
          const state = name === run.failedStep ? 'failed' : stored === 'running' ? ofRunning : stored;
          const Icon = ICONS[state];
          return (
            <li key={name} className={state} aria-current={name === run.step?.name ? 'step' : undefined}>
              <span className="mark" role="img" aria-label={state}>
                <Icon aria-hidden size={13} strokeWidth={3} className={state === 'running' ? 'spin' : undefined} />
              </span>
              <div>
                {stepName(name)}
                {progress?.total ? <Progress label={stepName(name)} {...progress} /> : null}
              </div>
            </li>
          );
        })}
      </ol>
      {run.pastPointOfNoReturn && !run.endedAt && <p className="muted">It is past the point of no return.</p>}
    </div>
  );
}

function Skip({ run, cluster: { target, phase } }: { run: RunView; cluster: RollCluster }): ReactNode {
  if (run.may.objection || run.endedAt || ['done', 'skipped', 'cancelled'].includes(phase)) return null;
  return (
    <ConfirmButton
      small
      label="Skip"
      aria-label={`Skip ${target.name}`}
      title={`Pass over ${target.name}?`}
      verb="Skip"
      send={(values) => tell(run, 'skip', { ...values, cluster: target.name })}
    >
      <p>If it has been drained, it stays so, and still counts as unavailable.</p>
      <ReasonField />
    </ConfirmButton>
  );
}

function Items({ run }: { run: RunView }): ReactNode {
  const pages = usePages<Brief>(path`/v1/views/runs/${run.run}/items`, {}, { everyMs: EVERY.list });
  return (
    <Section title="Its runs" count={run.itemCount}>
      <Loaded query={pages} what="its runs">
        {(data) => (
          <>
            <Steady items={itemsOf(data)} keyOf={(it) => it.run} asked={data.pages.length}>
              {(places) => <RunRows places={places} />}
            </Steady>
            <More pages={pages} />
          </>
        )}
      </Loaded>
    </Section>
  );
}
