import type { ReactNode } from 'react';
import type { Loss, Row } from '../api/types.js';
import { counted } from './names.js';
import { Badge } from './notice.js';
import { Rows } from './rows.js';

const ROWS_AT_FIRST = 3;
const FATES: Record<NonNullable<Loss['fate']>, string> = {
  asked: 'A gate asks before this happens',
  answered: 'Approved in advance: no gate may ask again',
  hook: 'A hook takes care of it',
  caution: 'No gate asks about it',
};

interface Props {
  loss: Loss;
  action?: ReactNode;
  actionsFor?: (row: Row) => ReactNode;
}

/** All that is lost for one reason: its figure first, then its objects. */
export function LossCard({ loss, action, actionsFor }: Props): ReactNode {
  const { title, cost, count, permanent, fate, meaning, advice, reason } = loss;
  const isAhead = fate !== undefined && fate !== 'answered';
  return (
    <article className={`card flush loss ${isAhead ? 'plain' : permanent ? 'bad' : 'warn'}`} aria-label={title}>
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
      <Rows listing={loss} first={ROWS_AT_FIRST} actionsFor={actionsFor} />
      <footer className="muted">
        <code>{reason}</code> {advice ?? meaning}
      </footer>
    </article>
  );
}
