import type { ReactNode } from 'react';
import { Link } from 'wouter';
import { EVERY, usePolled } from '../api/queries.js';
import type { Brief } from '../api/types.js';
import { Page, Section } from '../parts/page.js';
import { RunRows } from '../parts/run-row.js';
import { Empty, Loaded } from '../parts/states.js';
import { Steady } from '../parts/steady.js';

const [MINE, BLOCKED, OTHERS, RUNNING] = ['Waiting for your answer', 'Blocked', 'Waiting for someone else', 'Running'];

function sectionOf({ gateName, mayAnswer, blockerCount, state }: Brief): string {
  if (gateName) return mayAnswer ? MINE : OTHERS;
  return blockerCount > 0 || state === 'waiting' ? BLOCKED : RUNNING;
}

export function Inbox(): ReactNode {
  const open = usePolled<{ items: Brief[] }>('/v1/views/open', EVERY.list);
  return (
    <Page title="What needs me">
      <Loaded query={open} what="the open runs">
        {({ items }) => (
          // The oldest first, so that a new one moves no other in its section.
          <Steady items={items.toReversed()} keyOf={(run) => `${sectionOf(run)} ${run.run}`}>
            {(places) =>
              [MINE, BLOCKED, OTHERS, RUNNING].map((title) => {
                const own = places.filter(({ item }) => sectionOf(item) === title);
                if (own.length > 0)
                  return (
                    <Section key={title} title={title} count={own.length}>
                      <RunRows places={own} standing />
                    </Section>
                  );
                return (
                  title === MINE && (
                    <Empty key={title} title="No gate is waiting for you">
                      One will show here as it opens. <Link href="/fleet">See the fleet</Link>, or{' '}
                      <Link href="/runs">earlier runs</Link>.
                    </Empty>
                  )
                );
              })
            }
          </Steady>
        )}
      </Loaded>
    </Page>
  );
}
