import type { ReactNode } from 'react';
import { Link } from 'wouter';
import { withQuery } from '../../api/request.js';
import { useRole } from '../../api/session.js';
import type { PreviewRequest } from '../../api/types.js';
import { Button } from '../../parts/button.js';
import { Check, Field, Form, ReasonField, type Values } from '../../parts/fields.js';
import { useHub, useParam } from '../../parts/hub.js';
import { counted } from '../../parts/names.js';
import { Page } from '../../parts/page.js';
import { PreviewAndStart, usePreview } from '../../parts/preview.js';
import { stepName } from '../../parts/run-row.js';
import { Empty } from '../../parts/states.js';

const PURPOSES = {
  drain: 'Move its workloads away. It stays joined and cordoned.',
  uncordon: 'Put it back in service.',
  unjoin: 'Move its workloads away, and take it out of the hub for good.',
  roll: 'Drain, maintain and restore the clusters in turn.',
  replace: 'Give its place to a cluster that has joined, and then unjoin it.',
};
type Kind = keyof typeof PURPOSES;

const count = { type: 'text', inputMode: 'numeric', pattern: '[0-9]{1,6}' } as const;
const soak = <Field key="soak" name="soak" label="Soak, in minutes" help="How long it must stay ready." {...count} />;
const stopFirst = (
  <Field
    key="stopFirst"
    name="stopFirst"
    label="Stop first"
    help="A selector of workloads that must never run twice."
  />
);
const leave = <Field key="leave" name="leave" label="Leave in the cluster" help="A selector, such as tier=cache." />;
const movableOnly = (
  <Check key="movableOnly" name="movableOnly">
    Leave whatever could not move without an outage
  </Check>
);
const askAtTheEnd = (
  <Check key="final" name="final">
    Ask again before the point of no return
  </Check>
);
const OPTIONS: Record<Kind, ReactNode[]> = {
  drain: [leave, stopFirst, movableOnly],
  uncordon: [
    <Check key="restore" name="restore">
      Move back what the drain moved
    </Check>,
  ],
  unjoin: [
    stopFirst,
    askAtTheEnd,
    <Check key="keep" name="keepWorkloads">
      Leave its workloads running there
    </Check>,
  ],
  roll: [
    <Field key="most" name="maxUnavailable" label="Clusters out at once" placeholder="1" {...count} />,
    soak,
    leave,
    stopFirst,
    movableOnly,
  ],
  replace: [
    <Field key="successor" name="successor" label="New cluster" help="It has joined the hub already." isRequired />,
    soak,
    stopFirst,
    askAtTheEnd,
    <Check key="keepOld" name="keepOld">
      Leave the old cluster joined and drained
    </Check>,
  ],
};

function requestOf(kind: Kind, hub: string, clusters: string[], values: Values): PreviewRequest {
  const { soak, maxUnavailable, final, movableOnly, restore, keepWorkloads, keepOld, ...texts } = values;
  const switches = Object.entries({ movableOnly, restore, keepWorkloads, keepOld }).filter(([, on]) => on);
  return {
    kind,
    hub,
    ...(clusters.length === 1 ? { cluster: clusters[0] } : { clusters }),
    ...texts,
    ...Object.fromEntries(switches.map(([name]) => [name, true])),
    ...(soak && { soakMs: Number(soak) * 60_000 }),
    ...(maxUnavailable && { maxUnavailable: Number(maxUnavailable) }),
    ...(final && { requireApproval: ['final'] }),
  } as PreviewRequest;
}

export function Start(): ReactNode {
  const [hub, [kind], [names]] = [useHub(), useParam('kind'), useParam('clusters')];
  const [mayRequest, clusters] = [useRole(hub, 'request'), names.split(',').filter(Boolean)];
  const fleet = <Link href={withQuery('/fleet', { hub })}>Go to the fleet</Link>;
  if (!Object.hasOwn(PURPOSES, kind) || clusters.length === 0)
    return (
      <Page title="Start a run">
        <Empty title="Choose a cluster first">{fleet}</Empty>
      </Page>
    );
  const what = clusters.length > 3 ? counted(clusters.length, 'cluster') : clusters.join(', ');
  return (
    <Page title={`${stepName(kind)} ${what} on ${hub}`} lead={PURPOSES[kind as Kind]}>
      {mayRequest ? (
        <Request key={`${hub} ${kind} ${names}`} {...{ hub, clusters }} kind={kind as Kind} />
      ) : (
        <Empty title={`You lack the role request on ${hub}`}>
          Send this page's link to someone who has it. {fleet}.
        </Empty>
      )}
    </Page>
  );
}

function Request({ kind, hub, clusters }: { kind: Kind; hub: string; clusters: string[] }): ReactNode {
  const previewing = usePreview();
  return (
    <>
      <Form
        className="card stack"
        onChange={previewing.reset}
        onSubmit={(values) => previewing.run(requestOf(kind, hub, clusters, values))}
      >
        <ReasonField isRequired />
        <div className="options">{OPTIONS[kind]}</div>
        <div className="actions">
          <Button type="submit" look={previewing.data ? undefined : 'primary'} isPending={previewing.isPending}>
            Preview
          </Button>
        </div>
      </Form>
      <PreviewAndStart previewing={previewing} />
    </>
  );
}
