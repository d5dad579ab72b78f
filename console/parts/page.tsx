import { type ReactNode, useEffect, useId, useRef } from 'react';

interface Props {
  title: string;
  lead?: ReactNode;
  actions?: ReactNode;
  children?: ReactNode;
}

export function Page({ title, lead, actions, children }: Props): ReactNode {
  const heading = useRef<HTMLHeadingElement>(null);
  // No page is loaded, so nothing else tells a screen reader that the screen has changed.
  useEffect(() => {
    scrollTo(0, 0);
    heading.current?.focus({ preventScroll: true });
  }, []);
  return (
    <>
      <title>{`${title} · unmoor`}</title>
      <div className="heading">
        <div>
          <h1 ref={heading} tabIndex={-1}>
            {title}
          </h1>
          {lead && <div className="lead">{lead}</div>}
        </div>
        {actions && <div className="actions">{actions}</div>}
      </div>
      {children}
    </>
  );
}

export function Section({ title, count, children }: { title: string; count?: number; children: ReactNode }): ReactNode {
  const id = useId();
  return (
    <section aria-labelledby={id} className="section">
      <h2 id={id}>
        {title} {count !== undefined && <span className="count">{count.toLocaleString()}</span>}
      </h2>
      {children}
    </section>
  );
}
