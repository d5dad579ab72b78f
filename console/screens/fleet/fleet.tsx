import { type ReactNode, useState } from 'react';
import { ToggleButton, ToggleButtonGroup } from 'react-aria-components';
import { Link } from 'wouter';
import { EVERY, usePolled } from '../../api/queries.js';
import { path, withQuery } from '../../api/request.js';
import { useRole } from '../../api/session.js';
import type { Clusters, ClusterView } from '../../api/types.js';
import { Button } from '../../parts/button.js';
import { Search } from '../../parts/fields.js';
import { HubPage, useParam } from '../../parts/hub.js';
import { counted } from '../../parts/names.js';
import { stepName } from '../../parts/run-row.js';
import { Empty, Loaded } from '../../parts/states.js';
import { Steady } from '../../parts/steady.js';
import { labelsOf, Marks, RunOf, startPage } from './marks.js';

const AT_ONCE = 30;
const FILTERS: [string, (cluster: ClusterView) => unknown][] = [
  ['all', () => true],
  ['ready', ({ health }) => health === 'ready'],
  ['down-or-dead', ({ health }) => health !== 'ready'],
  ['cordoned', ({ cordoned }) => cordoned],
  ['drained', ({ drained }) => drained],
  ['protected', ({ protectedBy }) => protectedBy],
  ['in-a-run', ({ run }) => run],
];

export function Fleet(): ReactNode {
  return (
    <HubPage title="Fleet" lead="Open a cluster to see what is placed on it, or select several to take them together.">
      {(hub) => <OfHub hub={hub} />}
    </HubPage>
  );
}

function OfHub({ hub }: { hub: string }): ReactNode {
  const clusters = usePolled<Clusters>(path`/v1/hubs/${hub}/clusters`, EVERY.hub);
  return (
    <Loaded query={clusters} what={`the clusters of ${hub}`}>
      {({ items }) =>
        items.length > 0 ? (
          <ClusterList hub={hub} all={items} />
        ) : (
          <Empty title={`${hub} has no clusters`}>Join one with the hub's own tools, and it will show here.</Empty>
        )
      }
    </Loaded>
  );
}

function ClusterList({ hub, all }: { hub: string; all: ClusterView[] }): ReactNode {
  const [[search, setSearch], [show, setShow]] = [useParam('search'), useParam('show')];
  const [limit, setLimit] = useState(AT_ONCE);
  const [picked, setPicked] = useState<string[]>([]);
  const mayRequest = useRole(hub, 'request');
  const [filter = 'all', isWanted = (): boolean => true] = FILTERS.find(([name]) => name === show) ?? [];
  const isFound = (it: ClusterView): boolean =>
    [it.name, ...labelsOf(it)].join(' ').toLowerCase().includes(search.trim().toLowerCase());
  const found = all.filter((it) => isWanted(it) && isFound(it));
  const toggle = (name: string): void =>
    setPicked(picked.includes(name) ? picked.filter((it) => it !== name) : [...picked, name]);
  return (
    <>
      <ToggleButtonGroup
        className="tiles"
        aria-label="Show"
        disallowEmptySelection
        selectedKeys={[filter]}
        onSelectionChange={([name]) => setShow(String(name))}
      >
        {FILTERS.map(([name, isOne]) => (
          <ToggleButton key={name} id={name}>
            <strong>{all.filter(isOne).length}</strong> {stepName(name)}
          </ToggleButton>
        ))}
      </ToggleButtonGroup>
      <Search label="Search by name or label" value={search} onChange={setSearch} />
      {found.length === 0 && <Empty title="No cluster matches">Change the search, or show all.</Empty>}
      <Steady items={found.slice(0, limit)} keyOf={({ uid }) => uid} asked={`${filter} ${search} ${limit}`}>
        {(places) => (
          <ul className="card flush clusters" aria-label={`Clusters of ${hub}`} hidden={places.length === 0}>
            {places.map(({ key, item: cluster, isGone }) => (
              <li key={key} className={isGone ? 'gone' : undefined} inert={isGone}>
                {mayRequest && (
                  <input
                    type="checkbox"
                    aria-label={`Select ${cluster.name}`}
                    checked={picked.includes(cluster.name)}
                    onChange={() => toggle(cluster.name)}
                  />
                )}
                <div className="name">
                  <Link href={withQuery(path`/fleet/clusters/${cluster.name}`, { hub })}>{cluster.name}</Link>
                  <p className="muted">{labelsOf(cluster).join(', ') || 'No labels'}</p>
                </div>
                <Marks cluster={cluster} />
                <p className="in-run">
                  <RunOf cluster={cluster} />
                </p>
              </li>
            ))}
          </ul>
        )}
      </Steady>
      {found.length > limit && (
        <div className="more">
          <Button small onPress={() => setLimit(limit + 100)}>
            Show more of the {found.length}
          </Button>
        </div>
      )}
      {picked.length > 0 && (
        <div className="bar">
          <p className="strong">{counted(picked.length, 'cluster')} selected</p>
          {['drain', 'roll', 'unjoin'].map((kind) => (
            <Link key={kind} className="button" href={startPage(hub, kind, picked)}>
              {stepName(kind)}…
            </Link>
          ))}
        </div>
      )}
    </>
  );
}
