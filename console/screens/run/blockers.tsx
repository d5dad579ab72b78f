import type { ReactNode } from 'react';
import type { RunView } from '../../api/types.js';
import { Command } from '../../parts/command.js';
import { ConfirmButton } from '../../parts/confirm.js';
import { ReasonField } from '../../parts/fields.js';
import { ObjectName } from '../../parts/names.js';
import { Section } from '../../parts/page.js';
import { Steady } from '../../parts/steady.js';
import { Ago } from '../../parts/time.js';
import { tell } from './controls.js';

/** The config's `proceed` raises these. */
const OVERRIDABLE = ['Frozen', 'Unhealthy', 'WindowClosed'];

export function Blockers({ run }: { run: RunView }): ReactNode {
  const { blockers, blockerCount, may } = run;
  const listed = blockers.reduce((sum, { count }) => sum + count, 0);
  return (
    <Section title="Blockers" count={Math.max(listed, blockerCount)}>
      <Steady items={blockers} keyOf={({ message, advice, line }) => `${message} ${advice} ${line}`}>
        {(places) => (
          <ul className="card flush blockers">
            {places.map(({ key, item: { reason, message, advice, line, since, count, objects }, isGone }) => (
              <li key={key} className={isGone ? 'gone' : undefined}>
                <p className="tags">
                  {objects.map((object, index) => (
                    <ObjectName key={index} object={object} />
                  ))}
                  {count > objects.length && <span>and {(count - objects.length).toLocaleString()} more</span>}
                </p>
                <p className="muted">
                  <bdi>{message}</bdi> · <code>{reason}</code> · <Ago at={since} />
                </p>
                <p>{advice}</p>
                {line && <Command line={line} />}
              </li>
            ))}
          </ul>
        )}
      </Steady>
      {blockerCount > listed && <p className="muted">The others show as these clear.</p>}
      <div className="actions">
        {may.steer && !run.paused && (
          <ConfirmButton
            small
            label="Try again"
            title="Have it look again?"
            verb="Try again"
            send={() => tell(run, 'resume')}
          >
            <p>Most blockers clear by themselves. A hook or a cluster that has failed is tried once more.</p>
          </ConfirmButton>
        )}
        {!may.objection && blockers.some(({ reason }) => OVERRIDABLE.includes(reason)) && (
          <ConfirmButton
            small
            danger
            label="Override…"
            title="Go on regardless?"
            verb="Override"
            send={(values) => tell(run, 'override', values)}
          >
            <p>This run will heed no health check, window or freeze any more.</p>
            <ReasonField isRequired />
          </ConfirmButton>
        )}
      </div>
    </Section>
  );
}
