import type { ReactNode } from 'react';
import { Link } from 'wouter';
import { EVERY, itemsOf, usePages } from '../../api/queries.js';
import { useServer } from '../../api/session.js';
import type { Brief } from '../../api/types.js';
import { Choice, Search } from '../../parts/fields.js';
import { useParam } from '../../parts/hub.js';
import { More } from '../../parts/more.js';
import { Page } from '../../parts/page.js';
import { RunRows, stepName } from '../../parts/run-row.js';
import { Empty, Loaded } from '../../parts/states.js';
import { Steady } from '../../parts/steady.js';

const KINDS: Brief['kind'][] = ['drain', 'uncordon', 'unjoin', 'roll', 'replace', 'batch', 'delete', 'sweep', 'verify'];
const STATES = ['open', 'running', 'waiting', 'completed', 'cancelled', 'failed'];

function Filter({
  name,
  values,
  labelOf = stepName,
}: {
  name: string;
  values: string[];
  labelOf?: (value: string) => string;
}): ReactNode {
  const [value, setValue] = useParam(name);
  const options = [['', 'Any'] as const, ...values.map((it) => [it, labelOf(it)] as const)];
  return (
    <Choice label={stepName(name)} value={value} options={options} onChange={({ target }) => setValue(target.value)} />
  );
}

export function Runs(): ReactNode {
  const { hubs } = useServer();
  const [search, setSearch] = useParam('search');
  const filter = { search, hub: useParam('hub')[0], kind: useParam('kind')[0], state: useParam('state')[0] };
  const pages = usePages<Brief>('/v1/views/runs', filter, { everyMs: EVERY.hub });
  return (
    <Page title="Runs" lead="Every run, the latest first.">
      <div className="toolbar">
        <Search label="Search by name, person or reason" value={search} onChange={setSearch} />
        <Filter name="kind" values={KINDS} />
        <Filter name="state" values={STATES} />
        {hubs.length > 1 && <Filter name="hub" values={hubs} labelOf={String} />}
      </div>
      <Loaded query={pages} what="the runs">
        {(data) => {
          if (itemsOf(data).length === 0)
            return Object.values(filter).some(Boolean) ? (
              <Empty title="No run matches">Change the search, or the filters.</Empty>
            ) : (
              <Empty title="Nothing has run yet">
                <Link href="/fleet">Start from the fleet</Link>.
              </Empty>
            );
          return (
            <>
              <Steady
                items={itemsOf(data)}
                keyOf={({ run }) => run}
                asked={JSON.stringify([filter, data.pages.length])}
              >
                {(places) => <RunRows places={places} />}
              </Steady>
              <More pages={pages} />
            </>
          );
        }}
      </Loaded>
    </Page>
  );
}
