import type { ReactNode } from 'react';
import { Link, useLocation } from 'wouter';
import { type Action, useAction } from '../api/queries.js';
import { post } from '../api/request.js';
import type { Preview, PreviewRequest, Teardown } from '../api/types.js';
import { Button } from './button.js';
import { Command } from './command.js';
import { ConfirmButton } from './confirm.js';
import { Form, ReasonField } from './fields.js';
import { Notice } from './notice.js';
import { Section } from './page.js';
import { Plan } from './plan.js';
import { pageOf } from './run-row.js';
import { Failure, Loading } from './states.js';

const STANDING = 'A dead cluster under a standing approval is unjoined for good, and no gate asks about it.';

export type Previewing = Action<PreviewRequest, Preview>;

export const usePreview = (): Previewing =>
  useAction((body: PreviewRequest) => post<Preview>('/v1/views/preview', body));

/** The only way to start a run: it sends the very request whose plan is on screen. */
export function PreviewAndStart({
  previewing: { data, input, error, isPending },
}: {
  previewing: Previewing;
}): ReactNode {
  if (isPending) return <Loading what="the plan from the hub, which writes nothing" />;
  if (error) return <Failure error={error} />;
  return data && input ? <Previewed preview={data} request={input} /> : null;
}

/** For a request that lacks only its reason. */
export function ReasonAndPreview({ title, request }: { title: string; request: PreviewRequest }): ReactNode {
  const previewing = usePreview();
  return (
    <>
      <Section title={title}>
        <Form
          className="card fields"
          onChange={previewing.reset}
          onSubmit={({ reason }) => previewing.run({ ...request, reason })}
        >
          <ReasonField isRequired />
          <Button type="submit">Preview</Button>
        </Form>
      </Section>
      <PreviewAndStart previewing={previewing} />
    </>
  );
}

function Previewed({ preview, request }: { preview: Preview; request: PreviewRequest }): ReactNode {
  const [, navigate] = useLocation();
  const { title, target, plan, line, open, nameToType, notes = [] } = preview;
  // Something else may have the name by the time of the press.
  const isOne = request.kind === 'delete' || ('cluster' in request && request.cluster && request.kind !== 'roll');
  async function send(): Promise<void> {
    const { id, notes } = await post<Teardown>('/v1/teardowns', { ...request, ...(isOne && { uid: target.uid }) });
    navigate(pageOf(id, 'gate'), { state: { notes } });
  }
  const start = useAction(send);
  const label = `Start the ${request.kind}`;
  if (open)
    return (
      <Notice tone="warn" title={`${title} is open already`} live>
        <p>It goes on with its own plan and options. To start anew, cancel it first.</p>
        <Link className="button" href={pageOf(open)}>
          See that run
        </Link>
      </Notice>
    );
  return (
    <>
      <Notice tone="info" title={`Preview: ${title}`} live>
        <p>Nothing has changed yet.</p>
        {notes.map((note) => (
          <p key={note}>{note}</p>
        ))}
      </Notice>
      <Plan plan={plan} />
      <Section title="The same from a terminal">
        <Command line={line} />
      </Section>
      {start.error && <Failure error={start.error} />}
      <div className="bar">
        <p className="muted">{nameToType ? STANDING : 'It waits at the plan gate before its first change.'}</p>
        {nameToType ? (
          <ConfirmButton look="danger" danger title={`${label}?`} verb="Start it" {...{ label, nameToType, send }}>
            <p>{STANDING}</p>
          </ConfirmButton>
        ) : (
          <Button look="primary" isPending={start.isPending} onPress={() => start.run(undefined)}>
            {label}
          </Button>
        )}
      </div>
    </>
  );
}
