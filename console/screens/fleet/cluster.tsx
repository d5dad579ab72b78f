import type { ReactNode } from 'react';
import { Link } from 'wouter';
import { EVERY, itemsOf, usePages, usePolled } from '../../api/queries.js';
import { path, withQuery } from '../../api/request.js';
import { useRole } from '../../api/session.js';
import type { Clusters, ClusterView, PlacedPage } from '../../api/types.js';
import { useHub } from '../../parts/hub.js';
import { More } from '../../parts/more.js';
import { counted } from '../../parts/names.js';
import { Page, Section } from '../../parts/page.js';
import { RowList } from '../../parts/rows.js';
import { stepName } from '../../parts/run-row.js';
import { Empty, Loaded } from '../../parts/states.js';
import { Ago } from '../../parts/time.js';
import { labelsOf, Marks, RunOf, startPage } from './marks.js';

export function Cluster({ name }: { name: string }): ReactNode {
  const hub = useHub();
  const clusters = usePolled<Clusters>(withQuery(path`/v1/hubs/${hub}/clusters`, { name }), EVERY.hub);
  const placed = usePages<PlacedPage['items'][number]>(
    path`/v1/hubs/${hub}/clusters/${name}/placed`,
    {},
    { everyMs: EVERY.hub },
  );
  const cluster = clusters.data?.items[0];
  const kinds = [...(cluster?.cordoned ? ['uncordon'] : []), 'drain', 'roll', 'replace', 'unjoin'];
  const actions =
    useRole(hub, 'request') &&
    cluster &&
    kinds.map((kind) => (
      <Link key={kind} className="button" href={startPage(hub, kind, [name])}>
        {stepName(kind)}…
      </Link>
    ));
  return (
    <Page title={name} lead={<Link href={withQuery('/fleet', { hub })}>The fleet of {hub}</Link>} actions={actions}>
      <Loaded query={clusters} what={name}>
        {() =>
          cluster ? (
            <>
              <Facts cluster={cluster} />
              <Section title="Placed here">
                <Loaded query={placed} what="what is placed here">
                  {(data) => {
                    const rows = itemsOf(data).map(({ replicas, leaving, ...object }) => ({
                      object,
                      text: [replicas !== undefined && counted(replicas, 'replica'), leaving && 'being removed']
                        .filter(Boolean)
                        .join(', '),
                    }));
                    if (rows.length === 0 && !placed.hasNextPage)
                      return (
                        <Empty title="The hub places nothing here">What a policy sends to it will show here.</Empty>
                      );
                    return (
                      <div className="card flush placed">
                        <RowList rows={rows} asked={data.pages.length} />
                        <More pages={placed} />
                      </div>
                    );
                  }}
                </Loaded>
              </Section>
            </>
          ) : (
            <Empty title={`${hub} has no cluster of that name`}>
              It may have been unjoined. <Link href={withQuery('/runs', { search: name })}>Look for its runs</Link>.
            </Empty>
          )
        }
      </Loaded>
    </Page>
  );
}

function Facts({ cluster }: { cluster: ClusterView }): ReactNode {
  const { why, since, drained, protectedBy, run, claimedBy } = cluster;
  const facts: [string, ReactNode][] = [
    ['State', <Marks cluster={cluster} />],
    [
      'Down',
      why && (
        <>
          {why} {since && <Ago at={since} />}
        </>
      ),
    ],
    [
      'Drained',
      drained?.since && (
        <>
          by <bdi>{drained.by}</bdi>, <Ago at={drained.since} />
        </>
      ),
    ],
    ['Protected by', protectedBy],
    ['Run', (run ?? claimedBy) && <RunOf cluster={cluster} />],
    ['Labels', labelsOf(cluster).join(', ')],
  ];
  return (
    <dl className="card facts">
      {facts
        .filter(([, value]) => !!value)
        .map(([term, value]) => (
          <div key={term}>
            <dt>{term}</dt>
            <dd>{value}</dd>
          </div>
        ))}
    </dl>
  );
}
