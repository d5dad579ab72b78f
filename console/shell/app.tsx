import type { ReactNode } from 'react';
import { Link, Route, Switch } from 'wouter';
import { usePolled } from '../api/queries.js';
import { ServerContext, useSessionEnded } from '../api/session.js';
import type { Server } from '../api/types.js';
import { Page } from '../parts/page.js';
import { Empty, Failure, Loading } from '../parts/states.js';
import { Cluster } from '../screens/fleet/cluster.js';
import { Fleet } from '../screens/fleet/fleet.js';
import { Start } from '../screens/fleet/start.js';
import { Inbox } from '../screens/inbox.js';
import { Guards } from '../screens/records/guards.js';
import { Orphans } from '../screens/records/orphans.js';
import { Runs } from '../screens/records/runs.js';
import { Schedules } from '../screens/records/schedules.js';
import { Run } from '../screens/run/run.js';
import { Why } from '../screens/why.js';
import { Boundary } from './boundary.js';
import { Layout } from './layout.js';
import { SignIn } from './sign-in.js';

export function App({ failure }: { failure?: string }): ReactNode {
  return useSessionEnded() ? <SignIn failure={failure} /> : <SignedIn />;
}

function SignedIn(): ReactNode {
  const { data: server, error } = usePolled<Server>('/v1/server', 60_000);
  if (!server)
    return <main className="alone">{error ? <Failure error={error} retries /> : <Loading what="the console" />}</main>;
  return (
    <ServerContext value={server}>
      <Layout>
        <Boundary>
          <Switch>
            <Route path="/" component={Inbox} />
            <Route path="/fleet" component={Fleet} />
            <Route path="/fleet/start" component={Start} />
            <Route path="/fleet/clusters/:name">{({ name }) => <Cluster key={name} name={name} />}</Route>
            <Route path="/runs" component={Runs} />
            <Route path="/runs/:id/:tab?">{({ id, tab }) => <Run key={id} id={id} tab={tab} />}</Route>
            <Route path="/why" component={Why} />
            <Route path="/orphans" component={Orphans} />
            <Route path="/guards" component={Guards} />
            <Route path="/schedules" component={Schedules} />
            <Route>
              <Page title="No such page">
                <Empty title="The console has nothing at this address">
                  <Link href="/">See what needs you</Link>
                </Empty>
              </Page>
            </Route>
          </Switch>
        </Boundary>
      </Layout>
    </ServerContext>
  );
}
