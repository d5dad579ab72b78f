import { type ReactNode, useState } from 'react';
import { ToggleButton, ToggleButtonGroup } from 'react-aria-components';
import { Link } from 'wouter';
import { EVERY, usePolled } from '../../api/queries.js';
import { path, withQuery } from '../../api/request.js';
import { useRole } from '../../api/session.js';
import type { Clusters, ClusterView } from '../../api/types.js';
import { Search } from '../../parts/fields.js';
import { HubPage, useParam } from '../../parts/hub.js';
import { MoreButton } from '../../parts/more.js';
import { counted } from '../../parts/names.js';
import { stepName } from '../../parts/run-row.js';
import { Empty, Loaded } from '../../parts/states.js';
import { Steady } from '../../parts/steady.js';
import { labelsOf, Marks, RunOf, startPage } from './marks.js';

const [AT_FIRST, AT_A_TIME] = [30, 100];

export function Fleet(): ReactNode {
  return (
    <HubPage title="Fleet" lead="Open a cluster to see what is placed on it, or select several to take them together.">
      {(hub) => <OfHub hub={hub} />}
    </HubPage>
  );
}

function OfHub({ hub }: { hub: string }): ReactNode {
  const [[search, setSearch], [show, setShow]] = [useParam('search'), useParam('show')];
  const [limit, setLimit] = useState(AT_FIRST);
  const [picked, setPicked] = useState<string[]>([]);
  const to = withQuery(path`/v1/hubs/${hub}/clusters`, { search, show, limit });
  const clusters = usePolled<Clusters>(to, EVERY.hub, { keepsLast: true });
  const toggle = (name: string): void =>
    setPicked(picked.includes(name) ? picked.filter((it) => it !== name) : [...picked, name]);
  return (
    <>
      <Search label="Search by name or label" value={search} onChange={setSearch} />
      <Loaded query={clusters} what={`the clusters of ${hub}`}>
        {({ items, total, counts }) => (
          <>
            <ToggleButtonGroup
              className="tiles"
              aria-label="Show"
              disallowEmptySelection
              selectedKeys={[show || 'all']}
              onSelectionChange={([name]) => setShow(String(name))}
            >
              {counts.map(({ filter, count }) => (
                <ToggleButton key={filter} id={filter}>
                  <strong>{count}</strong> {stepName(filter)}
                </ToggleButton>
              ))}
            </ToggleButtonGroup>
            {total > 0 && <ClusterList {...{ hub, items, picked, toggle }} asked={clusters.isPlaceholderData || to} />}
            {total === 0 &&
              (counts[0]?.count ? (
                <Empty title="No cluster matches">Change the search, or show all.</Empty>
              ) : (
                <Empty title={`${hub} has no clusters`}>
                  Join one with the hub's own tools, and it will show here.
                </Empty>
              ))}
            {total > items.length && (
              <MoreButton onPress={() => setLimit(limit + AT_A_TIME)}>Show more of the {total}</MoreButton>
            )}
          </>
        )}
      </Loaded>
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

interface ListProps {
  hub: string;
  items: ClusterView[];
  picked: string[];
  toggle: (name: string) => void;
  asked: unknown;
}

function ClusterList({ hub, items, picked, toggle, asked }: ListProps): ReactNode {
  const mayRequest = useRole(hub, 'request');
  return (
    <Steady items={items} keyOf={({ uid }) => uid} asked={asked}>
      {(places) => (
        <ul className="card flush clusters" aria-label={`Clusters of ${hub}`}>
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
  );
}
