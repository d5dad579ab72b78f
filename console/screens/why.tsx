import type { ReactNode } from 'react';
import { useSearchParams } from 'wouter';
import { useReading } from '../api/queries.js';
import { useRole } from '../api/session.js';
import type { WhyView } from '../api/types.js';
import { Button } from '../parts/button.js';
import { Field, Form } from '../parts/fields.js';
import { HubPage } from '../parts/hub.js';
import { describe } from '../parts/names.js';
import { Notice } from '../parts/notice.js';
import { ReasonAndPreview } from '../parts/preview.js';
import { Reading } from '../parts/reading.js';
import { Empty } from '../parts/states.js';
import { Tree } from '../parts/tree.js';

const STATES: Record<WhyView['state'], string> = {
  terminating: 'is being deleted',
  present: 'is not being deleted',
  gone: 'has gone',
  unknown: 'cannot be read',
};

export function Why(): ReactNode {
  return (
    <HubPage title="Why is it still there?" lead="Follow a stuck deletion to its cause. Looking changes nothing.">
      {(hub) => <Question hub={hub} />}
    </HubPage>
  );
}

function Question({ hub }: { hub: string }): ReactNode {
  const [params, setParams] = useSearchParams();
  const [object, namespace] = ['object', 'namespace'].map((name) => params.get(name) ?? undefined);
  return (
    <>
      <Form key={params.toString()} className="card fields" onSubmit={(values) => setParams({ hub, ...values })}>
        <Field
          name="object"
          label="Object"
          defaultValue={object}
          placeholder="namespace/shop"
          help="TYPE/NAME, as in kubectl."
          isRequired
        />
        <Field name="namespace" label="Namespace" defaultValue={namespace} help="If its type has one." />
        <Button type="submit" look="primary">
          Explain
        </Button>
      </Form>
      {object ? (
        <Answer key={params.toString()} hub={hub} object={object} namespace={namespace} />
      ) : (
        <Empty title="Name an object on the hub">unmoor shows what it waits for, down to the root cause.</Empty>
      )}
    </>
  );
}

function Answer(named: { hub: string; object: string; namespace?: string }): ReactNode {
  const explanation = useReading<WhyView>('/v1/views/why', named);
  const mayRequest = useRole(named.hub, 'request');
  return (
    <Reading query={explanation} what="the chain">
      {({ target, state, tree }) => (
        <>
          <Notice tone={state === 'terminating' ? 'warn' : 'info'} title={`${describe(target)} ${STATES[state]}.`}>
            {state === 'present' && tree.length > 0 && <p>These would hold its deletion up.</p>}
          </Notice>
          {tree.length > 0 && <Tree nodes={tree} />}
          {mayRequest && state !== 'gone' && (
            <ReasonAndPreview title="Delete it, children first" request={{ kind: 'delete', ...named }} />
          )}
        </>
      )}
    </Reading>
  );
}
