import { CircleCheck, Info, OctagonAlert, TriangleAlert } from 'lucide-react';
import type { ReactNode } from 'react';

const ICONS = { good: CircleCheck, info: Info, warn: TriangleAlert, bad: OctagonAlert };
export type Tone = keyof typeof ICONS | 'plain';

interface Props {
  tone: keyof typeof ICONS;
  title: ReactNode;
  /** A screen reader says it when it appears. */
  live?: boolean;
  children?: ReactNode;
}

export function Notice({ tone, title, live, children }: Props): ReactNode {
  const Icon = ICONS[tone];
  return (
    <div className={`notice ${tone}`} role={live ? 'alert' : undefined}>
      <Icon aria-hidden size={18} />
      <div>
        <p className="strong">{title}</p>
        {children}
      </div>
    </div>
  );
}

export function Badge({ tone = 'plain', children }: { tone?: Tone; children: ReactNode }): ReactNode {
  return <span className={`badge ${tone}`}>{children}</span>;
}
