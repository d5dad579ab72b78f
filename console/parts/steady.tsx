import { type ReactNode, useState } from 'react';
import { Button } from './button.js';

export interface Place<T> {
  key: string;
  item: T;
  /** It has left the list, and keeps its place only while the pointer is there. */
  isGone: boolean;
}

interface Props<T> {
  items: T[];
  keyOf: (item: T) => string;
  /** When this changes, the person has asked for other rows, and gets them at once. */
  asked?: unknown;
  children: (places: Place<T>[]) => ReactNode;
}

/** While the pointer is over a list, its rows stay where they are. What they say is still kept current. */
export function Steady<T>({ items, keyOf, asked, children }: Props<T>): ReactNode {
  const [hold, setHold] = useState<{ items: T[]; asked: unknown }>();
  const held = hold?.asked === asked && hold?.items.length ? hold.items : undefined;
  const current = new Map(items.map((item) => [keyOf(item), item]));
  const places = (held ?? items).map((item) => {
    const key = keyOf(item);
    return { key, item: current.get(key) ?? item, isGone: !current.has(key) };
  });
  const waiting = items.length - places.filter(({ isGone }) => !isGone).length;
  return (
    <div
      className="steady stack"
      onPointerMove={() => held ?? setHold({ items, asked })}
      onPointerLeave={() => setHold(undefined)}
    >
      {children(places)}
      {waiting > 0 && (
        <div className="new-rows" role="status">
          <Button look="primary" small onPress={() => setHold({ items, asked })}>
            Show {waiting} new
          </Button>
        </div>
      )}
    </div>
  );
}
