import { type ReactNode, useEffect, useRef } from 'react';
import type { GateView, Row } from '../../api/types.js';
import { Button } from '../../parts/button.js';
import { counted } from '../../parts/names.js';
import { Notice } from '../../parts/notice.js';
import { RowList } from '../../parts/rows.js';

/** What an approval accepts though the gate does not list it. */
function impliedBy({ losses, foreseen }: GateView): (Row & { reason: string })[] {
  return [...losses, ...foreseen.filter(({ fate }) => fate === 'answered')].flatMap(({ reason, title, rows }) =>
    rows.filter(({ round }) => round === undefined).map((row) => ({ ...row, reason, text: `${title}: ${row.text}` })),
  );
}

const keyOf = ({ object, reason }: Row & { reason: string }): string => JSON.stringify([object, reason]);

/** What the gate has gained since the person first saw it. No answer can be given until they have looked at it. */
export function Growth({ gate, seen, onSeen }: { gate: GateView; seen: GateView; onSeen: () => void }): ReactNode {
  const box = useRef<HTMLDivElement>(null);
  useEffect(() => box.current?.focus(), []);
  const isNew = (round: unknown): boolean => Number(round) > seen.through;
  const known = new Set(impliedBy(seen).map(keyOf));
  const implied = impliedBy(gate).filter((row) => !known.has(keyOf(row)));
  const rows = [...gate.newest.filter(({ round }) => isNew(round)), ...implied];
  const count = Object.entries(gate.rounds).reduce(
    (sum, [round, found]) => sum + (isNew(round) ? found : 0),
    implied.length,
  );
  return (
    <div ref={box} tabIndex={-1}>
      <Notice
        tone="bad"
        title={count > 0 ? 'More would be lost than when you opened this' : 'The gate has changed since you opened it'}
        live
      >
        <p>
          {count > 0
            ? `${counted(count, 'loss is', 'losses are')} new. No answer covers that yet.`
            : 'Read it again before you answer.'}
        </p>
        {rows.length > 0 && (
          <div className="card flush">
            {/* Under the pointer too, the newest must show at once. */}
            <RowList rows={rows} asked={gate.digest + gate.implied} />
          </div>
        )}
        {count > rows.length && <p>The others are among the losses below.</p>}
        <Button onPress={onSeen}>I have read what is new</Button>
      </Notice>
    </div>
  );
}
