import type { ReactNode } from 'react';
import { useSearchParams } from 'wouter';
import { useReading } from '../../api/queries.js';
import { useRole } from '../../api/session.js';
import type { OrphanReport, Row } from '../../api/types.js';
import { Button } from '../../parts/button.js';
import { Field, Form } from '../../parts/fields.js';
import { HubPage } from '../../parts/hub.js';
import { Notice } from '../../parts/notice.js';
import { Section } from '../../parts/page.js';
import { ReasonAndPreview } from '../../parts/preview.js';
import { Reading } from '../../parts/reading.js';
import { FoldedLists } from '../../parts/rows.js';
import { Empty } from '../../parts/states.js';

interface Scope {
  hub: string;
  selector?: string;
  minAgeMs: number;
}

export function Orphans(): ReactNode {
  return (
    <HubPage title="Orphans" lead="What the hub still holds for something that is gone. Looking changes nothing.">
      {(hub) => <Question hub={hub} />}
    </HubPage>
  );
}

function Question({ hub }: { hub: string }): ReactNode {
  const [params, setParams] = useSearchParams();
  const [age, selector] = ['age', 'selector'].map((name) => params.get(name) ?? undefined);
  return (
    <>
      <Form key={params.toString()} className="card fields" onSubmit={(values) => setParams({ hub, ...values })}>
        <Field
          name="age"
          label="Older than, in minutes"
          defaultValue={age ?? '10'}
          inputMode="numeric"
          pattern="[0-9]{1,6}"
          help="Anything younger is ignored."
          isRequired
        />
        <Field
          name="selector"
          label="Dead clusters"
          defaultValue={selector}
          placeholder="env=dev"
          help="A selector of those to unjoin."
        />
        <Button type="submit" look="primary">
          Look for orphans
        </Button>
      </Form>
      {age === undefined ? (
        <Empty title="Nothing has been searched yet">
          A search reads the whole hub and its members, so it starts only when you ask.
        </Empty>
      ) : (
        <Report key={params.toString()} hub={hub} selector={selector} minAgeMs={Number(age) * 60_000} />
      )}
    </>
  );
}

function Report(scope: Scope): ReactNode {
  const report = useReading<OrphanReport>('/v1/orphans', scope);
  const mayRequest = useRole(scope.hub, 'request');
  return (
    <Reading query={report} what="the orphans">
      {({ orphans, spared, unchecked, brake }) => {
        const removable = orphans.filter(({ action }) => action !== 'none');
        const rowOf = ({ object, message, reason, keptBecause }: OrphanReport['orphans'][number]): Row => ({
          object,
          text: `${message}${keptBecause ? `; it stays, as ${keptBecause}` : ''} [${reason}]`,
        });
        const lists: [string, Row[]][] = [
          ['A sweep would tear these down', removable.map(rowOf)],
          ['Only reported', orphans.filter(({ action }) => action === 'none').map(rowOf)],
          ['Could not be checked', unchecked.map(({ object, message }) => ({ object, text: message }))],
          ['Spared', spared.map((object) => ({ object, text: object.reason ?? '' }))],
        ];
        const listings = lists
          .filter(([, rows]) => rows.length > 0)
          .map(([title, rows]) => ({ name: title, title, rows, count: rows.length }));
        return (
          <>
            {brake && <Notice tone="warn" title={brake} />}
            <Section title="Orphans found" count={orphans.length}>
              {listings.length > 0 ? (
                <FoldedLists listings={listings} isOpen />
              ) : (
                <Empty title="No orphans">There is nothing to do. A schedule can keep it so.</Empty>
              )}
            </Section>
            {mayRequest && removable.length > 0 && (
              <ReasonAndPreview title="Tear them down" request={{ kind: 'sweep', ...scope, delete: true }} />
            )}
          </>
        );
      }}
    </Reading>
  );
}
