import { ExternalLink, Pause, Play } from 'lucide-react';
import type { ReactNode } from 'react';
import { path, post } from '../../api/request.js';
import type { RunView } from '../../api/types.js';
import { ConfirmButton } from '../../parts/confirm.js';
import { ReasonField } from '../../parts/fields.js';

/** By `run`, so that it never reaches a later teardown with the same id. */
export const tell = ({ run }: RunView, verb: string, body?: object): Promise<unknown> =>
  post(path`/v1/teardowns/${run}/${verb}`, body);

export function Controls({ run }: { run: RunView }): ReactNode {
  const { may, paused, pausable, cancellable, onCancel, temporalUrl } = run;
  return (
    <>
      {may.steer && pausable && !paused && (
        <ConfirmButton
          label={
            <>
              <Pause aria-hidden size={15} />
              Pause
            </>
          }
          title="Pause this run?"
          verb="Pause"
          send={(values) => tell(run, 'pause', values)}
        >
          <p>Nothing more is evicted or deleted. The cordon and the holds stay.</p>
          <ReasonField />
        </ConfirmButton>
      )}
      {may.steer && paused && (
        <ConfirmButton
          label={
            <>
              <Play aria-hidden size={15} />
              Go on
            </>
          }
          look="primary"
          title="Go on with this run?"
          verb="Go on"
          send={(values) => tell(run, 'unpause', values)}
        >
          <ReasonField />
        </ConfirmButton>
      )}
      {may.steer && cancellable && (
        <ConfirmButton
          label="Cancel…"
          title="Cancel this run?"
          verb="Cancel the run"
          danger
          send={(values) => tell(run, 'cancel', values)}
        >
          <p>{onCancel}</p>
          <ReasonField />
        </ConfirmButton>
      )}
      {temporalUrl && (
        <a className="button quiet" href={temporalUrl} target="_blank" rel="noreferrer">
          <ExternalLink aria-hidden size={15} />
          In the Temporal UI
        </a>
      )}
    </>
  );
}
