import {
  CalendarClock,
  ExternalLink,
  Ghost,
  Inbox,
  ListChecks,
  LogOut,
  SearchCode,
  Server,
  ShieldCheck,
} from 'lucide-react';
import type { ReactNode } from 'react';
import { Link, useLocation } from 'wouter';
import { useAction } from '../api/queries.js';
import { signOut, useServer } from '../api/session.js';
import icon from '../icon.svg';
import { Button } from '../parts/button.js';
import { Failure } from '../parts/states.js';

const SCREENS = [
  ['/', 'Needs me', Inbox],
  ['/fleet', 'Fleet', Server],
  ['/runs', 'Runs', ListChecks],
  ['/why', 'Why', SearchCode],
  ['/orphans', 'Orphans', Ghost],
  ['/guards', 'Guards', ShieldCheck],
  ['/schedules', 'Schedules', CalendarClock],
] as const;

export function Brand(): ReactNode {
  return (
    <span className="brand">
      <img src={icon} alt="" width={24} height={24} />
      unmoor
    </span>
  );
}

export function Layout({ children }: { children: ReactNode }): ReactNode {
  const { caller, uiUrl } = useServer();
  const [here] = useLocation();
  const leaving = useAction(signOut);
  return (
    <div className="layout">
      <a className="skip" href="#main">
        Skip to the content
      </a>
      <header className="side">
        <Brand />
        <nav aria-label="Screens">
          {SCREENS.map(([href, name, Icon]) => (
            <Link key={href} href={href} aria-current={`/${here.split('/')[1]}` === href ? 'page' : undefined}>
              <Icon aria-hidden size={17} />
              {name}
            </Link>
          ))}
          {uiUrl && (
            <a href={uiUrl} target="_blank" rel="noreferrer">
              <ExternalLink aria-hidden size={17} />
              Temporal UI
            </a>
          )}
        </nav>
        <div className="who">
          <p>
            <bdi>{caller.name}</bdi>
            <span>{[...new Set(caller.roles)].join(', ')}</span>
          </p>
          <Button
            look="quiet"
            aria-label="Sign out"
            isPending={leaving.isPending}
            onPress={() => leaving.run(undefined)}
          >
            <LogOut aria-hidden size={17} />
          </Button>
        </div>
      </header>
      <main id="main" tabIndex={-1}>
        {leaving.error && <Failure error={leaving.error} />}
        {children}
      </main>
    </div>
  );
}
