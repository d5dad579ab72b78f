import { ChevronRight } from 'lucide-react';
import { createContext, type ReactNode, use, useState } from 'react';
import { Button as AriaButton, Disclosure, DisclosurePanel } from 'react-aria-components';
import { EVERY, itemsOf, usePages } from '../api/queries.js';
import { path } from '../api/request.js';
import type { Listing, Row } from '../api/types.js';
import { Search } from './fields.js';
import { More, MoreButton } from './more.js';
import { ObjectName } from './names.js';
import { Failure, Loading } from './states.js';
import { Steady } from './steady.js';

/** The run whose lists these are. A preview has none, and so only the rows that came with it. */
export const RunOfRows = createContext<string | undefined>(undefined);

interface Props {
  listing: Listing;
  first?: number;
  actionsFor?: (row: Row) => ReactNode;
}

export function RowList({
  rows,
  actionsFor,
  asked,
}: { rows: Row[]; asked?: unknown } & Pick<Props, 'actionsFor'>): ReactNode {
  return (
    <Steady items={rows} keyOf={({ object, text }) => JSON.stringify([object, text])} asked={asked}>
      {(places) => (
        <ul className="rows">
          {places.map(({ key, item: row, isGone }, index) => (
            <li key={`${index} ${key}`} className={isGone ? 'gone' : undefined} inert={isGone}>
              <div>
                {row.object && <ObjectName object={row.object} />}
                {row.cost && <span className="cost">{row.cost}</span>}
                {row.text && (
                  <p className={row.object ? 'muted' : undefined}>
                    <bdi>{row.text}</bdi>
                  </p>
                )}
              </div>
              {actionsFor && <div className="actions">{actionsFor(row)}</div>}
            </li>
          ))}
        </ul>
      )}
    </Steady>
  );
}

/** A list's first rows, and on request the others. */
export function Rows({ listing: { name, title, count, rows }, first = rows.length, actionsFor }: Props): ReactNode {
  const run = use(RunOfRows);
  const [isWhole, setWhole] = useState(false);
  const [search, setSearch] = useState('');
  const isPaged = isWhole && run !== undefined && count > rows.length;
  const to = path`/v1/views/runs/${run ?? ''}/lists/${name}`;
  const pages = usePages<Row>(to, { search }, { enabled: isPaged, everyMs: EVERY.hub });
  const shown = isPaged ? (pages.data ? itemsOf(pages.data) : []) : rows.slice(0, isWhole ? undefined : first);
  return (
    <>
      {isPaged && <Search label={`Search in ${title}`} value={search} onChange={setSearch} />}
      <RowList rows={shown} actionsFor={actionsFor} asked={`${isWhole} ${search} ${pages.data?.pages.length}`} />
      {isPaged && pages.error && <Failure error={pages.error} retries />}
      {isPaged && pages.isPending && <Loading what="the rows" />}
      {isPaged && pages.data && shown.length === 0 && <p className="more muted">No row has these words.</p>}
      {isPaged && <More pages={pages} />}
      {!isWhole && count > shown.length && (
        <MoreButton onPress={() => setWhole(true)}>Show all {count.toLocaleString()}</MoreButton>
      )}
      {isWhole && !isPaged && count > shown.length && (
        <p className="more muted">
          And {(count - shown.length).toLocaleString()} more. Once it has started, its plan gate lists them all.
        </p>
      )}
    </>
  );
}

export function Folded({ listing, isOpen = false }: { listing: Listing; isOpen?: boolean }): ReactNode {
  return (
    <Disclosure className="folded" defaultExpanded={isOpen}>
      {({ isExpanded }) => (
        <>
          <h3>
            <AriaButton slot="trigger">
              <ChevronRight aria-hidden size={16} />
              {listing.title} <span className="count">{listing.count.toLocaleString()}</span>
            </AriaButton>
          </h3>
          <DisclosurePanel>{isExpanded && <Rows listing={listing} />}</DisclosurePanel>
        </>
      )}
    </Disclosure>
  );
}

export function FoldedLists({ listings, isOpen }: { listings: Listing[]; isOpen?: boolean }): ReactNode {
  return (
    <div className="card flush">
      {listings.map((listing) => (
        <Folded key={listing.name} listing={listing} isOpen={isOpen} />
      ))}
    </div>
  );
}
