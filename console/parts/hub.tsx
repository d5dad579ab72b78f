import type { ReactNode } from 'react';
import { useSearchParams } from 'wouter';
import { useServer } from '../api/session.js';
import { Choice } from './fields.js';
import { Page } from './page.js';
import { Empty } from './states.js';

/** A value in the URL's query, so that a link and a reload keep it. */
export function useParam(name: string): [string, (value: string) => void] {
  const [params, setParams] = useSearchParams();
  function set(value: string): void {
    const next = new URLSearchParams(location.search);
    if (value) next.set(name, value);
    else next.delete(name);
    setParams(next, { replace: true });
  }
  return [params.get(name) ?? '', set];
}

export function useHub(): string {
  const [[named], { hubs }] = [useParam('hub'), useServer()];
  return named || (hubs[0] ?? '');
}

/** A screen about one hub at a time. */
export function HubPage({
  title,
  lead,
  children,
}: {
  title: string;
  lead: string;
  children: (hub: string) => ReactNode;
}): ReactNode {
  const [{ hubs }, hub, [, setHub]] = [useServer(), useHub(), useParam('hub')];
  const choice = hubs.length > 1 && (
    <Choice
      label="Hub"
      value={hub}
      onChange={({ target }) => setHub(target.value)}
      options={hubs.map((it) => [it, it])}
    />
  );
  return (
    <Page title={title} lead={lead} actions={choice}>
      {hub ? (
        <div key={hub} className="stack">
          {children(hub)}
        </div>
      ) : (
        <Empty title="There is no hub here that you may see">
          Start the server with <code>--config</code> or <code>--kubeconfig</code>, or ask for a role on a hub.
        </Empty>
      )}
    </Page>
  );
}
