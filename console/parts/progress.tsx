import type { ReactNode } from 'react';

export function Progress({
  label,
  done,
  total,
  unit,
}: {
  label: string;
  done: number;
  total: number;
  unit?: string;
}): ReactNode {
  return (
    <span className="progress">
      <progress aria-label={label} value={done} max={total} />
      <span>
        {done.toLocaleString()} of {total.toLocaleString()} {unit}
      </span>
    </span>
  );
}
