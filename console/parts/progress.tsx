import type { ReactNode } from 'react';

interface Props {
  label: string;
  done: number;
  total: number;
  unit?: string;
}

export function Progress({ label, done, total, unit }: Props): ReactNode {
  return (
    <span className="progress">
      <progress aria-label={label} value={done} max={total} />
      <span>
        {done.toLocaleString()} of {total.toLocaleString()} {unit}
      </span>
    </span>
  );
}
