// What each answer asks before it is sent.
import type { Approval, GateView, Loss, Reference, Row, RunView } from '../../api/types.js';
import type { Question } from '../../parts/confirm.js';
import { ReasonField } from '../../parts/fields.js';
import { counted, describe } from '../../parts/names.js';
import { tell } from '../run/controls.js';

const lineOf = ({ title, cost, count }: Loss): string => `${title}: ${cost ?? counted(count, 'object')}`;

/** The whole gate, one of its reasons, or one object for that reason. */
export function approving(run: RunView, gate: GateView, loss?: Loss, row?: Row & { object: Reference }): Question {
  const accepted = loss ? [loss] : [...gate.losses, ...gate.foreseen.filter(({ fate }) => fate === 'answered')];
  const lines = row ? [`${describe(row.object)}: ${row.cost ?? row.text}`] : accepted.map(lineOf);
  const only: Approval['only'] = loss && [row ? { reason: loss.reason, object: row.object } : { reason: loss.reason }];
  const isForGood = gate.irreversible || accepted.some(({ permanent }) => permanent);
  return {
    title: loss ? 'Approve this part?' : `Approve the ${gate.name} gate?`,
    verb: 'Approve',
    danger: isForGood,
    nameToType: isForGood ? gate.nameToType : undefined,
    send: ({ reason }) =>
      tell(run, 'approve', { gate: gate.name, digest: gate.digest, only, reason } satisfies Approval),
    children: (
      <>
        <p className="strong">{run.title}</p>
        {lines.length > 0 && (
          <ul className="bullets">
            {lines.map((line) => (
              <li key={line}>{line}</li>
            ))}
          </ul>
        )}
        {loss && <p className="muted">The rest of the gate stays open.</p>}
        {gate.consequences.map((text) => (
          <p key={text}>{text}</p>
        ))}
        <ReasonField />
      </>
    ),
  };
}

export function rejecting(run: RunView, { name, digest }: GateView): Question {
  return {
    title: `Reject the ${name} gate?`,
    verb: 'Reject',
    send: ({ reason }) => tell(run, 'reject', { gate: name, digest, reason }),
    children: (
      <>
        <p>{run.onCancel}</p>
        <ReasonField />
      </>
    ),
  };
}

export function leaving(run: RunView, object: Reference): Question {
  return {
    title: `Leave ${describe(object)} where it is?`,
    verb: 'Leave it',
    send: ({ reason }) => tell(run, 'leave', { object: { ...object, uid: undefined }, reason }),
    children: (
      <>
        <p>
          It goes on running there, with what it needs. A drain leaves it to the hub. After an unjoin, nothing manages
          it.
        </p>
        <ReasonField />
      </>
    ),
  };
}
