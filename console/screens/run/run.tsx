import type { ReactNode } from 'react';
import { Link } from 'wouter';
import { EVERY, usePolled } from '../../api/queries.js';
import { path } from '../../api/request.js';
import type { RunView } from '../../api/types.js';
import { Notice } from '../../parts/notice.js';
import { Page } from '../../parts/page.js';
import { Plan } from '../../parts/plan.js';
import { RunOfRows } from '../../parts/rows.js';
import { pageOf, StateBadge } from '../../parts/run-row.js';
import { Empty, Loaded } from '../../parts/states.js';
import { Ago } from '../../parts/time.js';
import { GateTab } from '../gate/gate.js';
import { Controls } from './controls.js';
import { Events } from './events.js';
import { Overview } from './overview.js';
import { Receipt } from './receipt.js';

function PlanTab({ run }: { run: RunView }): ReactNode {
  const isUnmade = run.step?.name === 'plan' && !run.gate;
  return isUnmade ? <Empty title="The plan is being made">It will show here.</Empty> : <Plan plan={run.plan} />;
}

const TABS = [
  [undefined, 'Progress', Overview],
  ['gate', 'Gate', GateTab],
  ['plan', 'Plan', PlanTab],
  ['events', 'Events', Events],
  ['receipt', 'Receipt', Receipt],
] as const;

export function Run({ id, tab }: { id: string; tab?: string }): ReactNode {
  const query = usePolled<RunView>(path`/v1/views/runs/${id}`, (run) => !run?.endedAt && EVERY.run);
  const [current, , Tab] = TABS.find(([name]) => name === tab) ?? TABS[0];
  const { notes = [] } = (history.state ?? {}) as { notes?: string[] };
  return (
    <Loaded query={query} what="the run" isFinal={!!query.data?.endedAt}>
      {(run) => (
        <RunOfRows key={run.run} value={run.run}>
          <Page title={run.title} lead={<Request run={run} />} actions={current !== 'gate' && <Controls run={run} />}>
            <nav className="tabs" aria-label="This run">
              {TABS.map(([name, label]) => (
                <Link key={label} href={pageOf(id, name)} aria-current={name === current ? 'page' : undefined}>
                  {label}
                  {name === 'gate' && run.gate && <span className="dot" role="img" aria-label="is open" />}
                </Link>
              ))}
            </nav>
            {notes.map((note) => (
              <Notice key={note} tone="info" title={note} />
            ))}
            {run.remarks.map((remark) => (
              <Notice key={remark} tone={run.state === 'failed' ? 'bad' : 'info'} title={<bdi>{remark}</bdi>} />
            ))}
            <Tab run={run} />
          </Page>
        </RunOfRows>
      )}
    </Loaded>
  );
}

function Request({ run }: { run: RunView }): ReactNode {
  const { requestedBy, startedAt, reason, parent } = run;
  return (
    <>
      <p className="tags">
        <span role="status">
          <StateBadge run={run} />
        </span>
        <span>
          Asked by <bdi>{requestedBy}</bdi>, <Ago at={startedAt} />
        </span>
        {parent && <Link href={pageOf(parent)}>Part of {parent}</Link>}
      </p>
      {reason && (
        <p className="reason">
          <bdi>{reason}</bdi>
        </p>
      )}
    </>
  );
}
