import type { ReactNode } from 'react';
import type { Loss, Row } from '../api/types.js';
import { counted } from './names.js';
import { Badge } from './notice.js';
import { Rows } from './rows.js';

const [ROWS_AT_FIRST, NAMES_AT_A_GLANCE] = [3, 2];
const FATES: Record<NonNullable<Loss['fate']>, string> = {
  asked: 'A gate asks before this happens',
  answered: 'Approved in advance, so nobody is asked',
  hook: 'A hook takes care of it',
  caution: 'No gate asks about it',
};

interface Props {
  loss: Loss;
  action?: ReactNode;
  actionsFor?: (row: Row) => ReactNode;
}

/** A line for each, so that no loss is below the fold while the button that approves them all is above it. */
export function AtAGlance({ losses }: { losses: Loss[] }): ReactNode {
  return (
    <ul className="card glance" aria-label="The losses at a glance">
      {losses.map(({ name, title, cost, permanent, rows, count }) => (
        <li key={name} className={permanent ? 'bad' : 'warn'}>
          <strong>{cost ?? title}</strong>{' '}
          <span className="muted">
            {rows
              .slice(0, NAMES_AT_A_GLANCE)
              .map(({ object }) => object?.name)
              .join(', ')}
            {count > NAMES_AT_A_GLANCE && ` and ${(count - NAMES_AT_A_GLANCE).toLocaleString()} more`}
          </span>
        </li>
      ))}
    </ul>
  );
}

/** All that is lost for one reason: its figure first, then its objects. */
export function LossCard({ loss, action, actionsFor }: Props): ReactNode {
  const { title, cost, count, permanent, fate, meaning, advice, reason } = loss;
  const isAhead = fate !== undefined && fate !== 'answered';
  return (
    <article className={`card flush loss ${permanent ? 'bad' : 'warn'} ${isAhead ? 'ahead' : ''}`} aria-label={title}>
      <header>
        <div>
          <h3>{cost ?? title}</h3>
          <p className="tags">
            <span>
              {cost && `${title} · `}
              {counted(count, 'object')}
            </span>
            {permanent && <Badge tone="bad">Cannot be undone</Badge>}
            {fate && <Badge tone={isAhead ? 'plain' : 'bad'}>{FATES[fate]}</Badge>}
          </p>
        </div>
        {action}
      </header>
      {/* The figure of a single object is the heading already. */}
      <Rows
        listing={count > 1 ? loss : { ...loss, rows: loss.rows.map((row) => ({ ...row, cost: undefined })) }}
        first={ROWS_AT_FIRST}
        actionsFor={actionsFor}
      />
      <footer className="muted">
        <code>{reason}</code> {advice ?? meaning}
      </footer>
    </article>
  );
}
