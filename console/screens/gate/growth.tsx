import { type ReactNode, useEffect, useRef } from 'react';
import type { GateView } from '../../api/types.js';
import { Button } from '../../parts/button.js';
import { counted } from '../../parts/names.js';
import { Notice } from '../../parts/notice.js';
import { RowList } from '../../parts/rows.js';

/** What the gate has gained since the person first saw it. No answer can be given until they have looked at it. */
export function Growth({ gate, since, onSeen }: { gate: GateView; since: number; onSeen: () => void }): ReactNode {
  const box = useRef<HTMLDivElement>(null);
  useEffect(() => box.current?.focus(), []);
  const rows = gate.newest.filter(({ round = 0 }) => round > since);
  const count = Object.entries(gate.rounds).reduce(
    (sum, [round, found]) => sum + (Number(round) > since ? found : 0),
    0,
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
            <RowList rows={rows} asked={gate.digest} />
          </div>
        )}
        {count > rows.length && <p>The others are among the losses below.</p>}
        <Button onPress={onSeen}>I have read what is new</Button>
      </Notice>
    </div>
  );
}
