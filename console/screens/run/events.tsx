import { type ReactNode, useState } from 'react';
import { EVERY, usePolled } from '../../api/queries.js';
import { path } from '../../api/request.js';
import type { History, RunView } from '../../api/types.js';
import { MoreButton } from '../../parts/more.js';
import { Loaded } from '../../parts/states.js';
import { utc } from '../../parts/time.js';

const AT_ONCE = 100;

export function Events({ run }: { run: RunView }): ReactNode {
  const history = usePolled<History>(path`/v1/views/runs/${run.run}/events`, EVERY.list);
  const [limit, setLimit] = useState(AT_ONCE);
  return (
    <Loaded query={history} what="its events">
      {({ events }) => (
        <div className="card flush">
          <ol className="events" aria-label="Events">
            {events.slice(0, limit).map(({ at, type, message }, index) => (
              <li key={index} className={type}>
                <time dateTime={at}>{utc(at)}</time>
                <bdi>{message}</bdi>
              </li>
            ))}
          </ol>
          {events.length > limit && (
            <MoreButton onPress={() => setLimit(Infinity)}>Show all {events.length}</MoreButton>
          )}
        </div>
      )}
    </Loaded>
  );
}
