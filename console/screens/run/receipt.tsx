import { Download, Printer } from 'lucide-react';
import { type ReactNode, useState } from 'react';
import { flushSync } from 'react-dom';
import { useAction } from '../../api/queries.js';
import { path, request } from '../../api/request.js';
import type { Listing, RowPage, RunView, Teardown } from '../../api/types.js';
import { Button } from '../../parts/button.js';
import { Notice } from '../../parts/notice.js';
import { Section } from '../../parts/page.js';
import { FoldedLists, RowList } from '../../parts/rows.js';
import { Empty, Failure } from '../../parts/states.js';
import { utc } from '../../parts/time.js';

export function Verdicts({ run }: { run: RunView }): ReactNode {
  return run.receipt.verdicts.map(({ good, text }) => <Notice key={text} tone={good ? 'good' : 'warn'} title={text} />);
}

async function download({ run }: RunView): Promise<void> {
  const teardown = await request<Teardown>('GET', path`/v1/teardowns/${run}?full=true`);
  const href = URL.createObjectURL(new Blob([JSON.stringify(teardown, undefined, 2)], { type: 'application/json' }));
  Object.assign(document.createElement('a'), { href, download: `${run}.json` }).click();
  URL.revokeObjectURL(href);
}

/** Paper has no "show more". */
function inFull({ run, receipt }: RunView): Promise<Listing[]> {
  return Promise.all(
    receipt.listings.map(async (listing) => {
      const { items, total } = await request<RowPage>(
        'GET',
        path`/v1/views/runs/${run}/lists/${listing.name}?limit=1000000`,
      );
      return { ...listing, rows: items, count: total };
    }),
  );
}

export function Receipt({ run }: { run: RunView }): ReactNode {
  const { listings } = run.receipt;
  const [forPaper, setForPaper] = useState<Listing[]>();
  const downloading = useAction(download);
  const printing = useAction(inFull, (whole) => {
    flushSync(() => setForPaper(whole));
    addEventListener('afterprint', () => setForPaper(undefined), { once: true });
    print();
  });
  const error = downloading.error ?? printing.error;
  return (
    <>
      {!run.endedAt && <Notice tone="info" title="The run is open. This is what has happened so far." />}
      <Verdicts run={run} />
      <dl className="card facts">
        {Object.entries({
          Run: run.run,
          Hub: run.hub,
          Started: utc(run.startedAt),
          Ended: run.endedAt ? utc(run.endedAt) : 'Not yet',
        }).map(([term, value]) => (
          <div key={term}>
            <dt>{term}</dt>
            <dd>{value}</dd>
          </div>
        ))}
      </dl>
      <div className="actions">
        <Button isPending={printing.isPending} onPress={() => printing.run(run)}>
          <Printer aria-hidden size={15} />
          Print
        </Button>
        <Button isPending={downloading.isPending} onPress={() => downloading.run(run)}>
          <Download aria-hidden size={15} />
          Download JSON
        </Button>
      </div>
      {error && <Failure error={error} />}
      {listings.length === 0 && (
        <Empty title="It has changed nothing">What it moves, deletes or keeps is listed here.</Empty>
      )}
      <div className={forPaper && 'screen-only'} hidden={listings.length === 0}>
        <Section title="The record">
          <FoldedLists listings={listings} isOpen />
        </Section>
      </div>
      <div className="paper-only">
        {forPaper?.map(({ name, title, count, rows }) => (
          <Section key={name} title={title} count={count}>
            <RowList rows={rows} />
          </Section>
        ))}
      </div>
    </>
  );
}
