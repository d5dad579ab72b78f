// Moves that involve more than the one leaving copy: a batch's other members, a stop, and a rollback.
import { HubSnapshot } from '../../hubs/karmada/api/snapshot.js';
import { expectRelease, settleReleases } from '../../hubs/karmada/eviction/fate.js';
import { holdOn } from '../../hubs/karmada/eviction/hold.js';
import { moveOf } from '../../hubs/karmada/eviction/move.js';
import { evictFrom } from '../../hubs/karmada/eviction/start.js';
import { putBack } from '../../hubs/karmada/restore/put-back.js';
import { judgeRelease } from '../../model/evidence/judge.js';
import { Ledger } from '../../model/ledger.js';
import { Pass } from '../../reconcile/pass.js';
import { marksOfWeb } from '../reconcile/objects.js';
import { bindingOf, clusterOf, DIVIDED, WEB, workOf } from './karmada.js';

const POLICY = { 'propagationpolicy.karmada.io/permanent-id': 'policy' };
const on = (shares: object) => Object.entries(shares).map(([name, replicas]) => ({ name, replicas }));
const running = (ready: number) => ({ replicas: ready, readyReplicas: ready, availableReplicas: ready });
const TWO_CLUSTERS = { spreadConstraints: [{ spreadByField: 'cluster', minGroups: 2, maxGroups: 2 }] };

/** m1 and m2 are leaving. `reports` has each cluster's status, or its number of ready replicas. */
function snapshotOf(spec: any, reports: object, { name = 'm1', down = '', wishes = {} } = {}) {
  const aggregatedStatus = Object.entries(reports).map(([clusterName, it]) => ({
    clusterName,
    applied: true,
    status: typeof it === 'number' ? running(it) : it,
  }));
  const clusters = ['m1', 'm2', 'm3', 'm4'].map((it) => clusterOf(it, { ready: it === down ? 'False' : 'True' }));
  const work = workOf(marksOfWeb(name), { ...(spec.resource ?? WEB), metadata: { namespace: 'shop', name: 'web' } });
  return new HubSnapshot(
    name,
    clusters,
    [bindingOf(spec, { aggregatedStatus }, POLICY)],
    [work],
    wishes,
    new Set(['m1', 'm2']),
  );
}

function passOver(patches: any[]): any {
  const session = { cache: () => ({ read() {}, of: () => ({}), enter: () => ({ api: {} }) }) };
  const notes = {
    ledger: new Ledger(),
    expect() {},
    inMember: (object) => object,
    isLeft: () => false,
    wait() {},
    patch: (_object, body) => patches.push(JSON.parse(JSON.stringify(body))),
  };
  return {
    ...notes,
    session,
    now: Date.now(),
    summary: { id: 'id' },
    options: {},
    health: { unseen: true },
    target: {},
    hub: {},
    member: async () => undefined,
  };
}

function evicted(spec: object, reports: object, from = ['m1'], options = {}) {
  const [snapshot, patches] = [snapshotOf(spec, reports, { ...options, name: from[0] }), []];
  evictFrom(passOver(patches), snapshot, snapshot.copies[0], from);
  return { ...spec, ...patches[0].spec };
}

function verdict(spec: object, reports: object, name = 'm1') {
  const snapshot = snapshotOf(spec, reports, { name });
  return judgeRelease(moveOf(snapshot.copies[0], snapshot, Date.now()), { waitedMs: 20_000, stuckAfterMs: Infinity })
    .answer;
}

async function rolledBack(spec: object, reports: object, options = {}) {
  const [snapshot, patches] = [snapshotOf(spec, reports, options), []];
  await putBack(passOver(patches), snapshot, snapshot.copies[0], holdOn(snapshot.bindings[0], 'm1'));
  return patches[0];
}

describe('whole copies on two leaving members', () => {
  const first = {
    ...evicted({ placement: TWO_CLUSTERS, clusters: on({ m1: 2, m2: 2 }) }, { m1: 2, m2: 2 }),
    clusters: on({ m2: 2, m3: 2 }),
  };
  const both = { ...evicted(first, { m1: 2, m2: 2, m3: 0 }, ['m2']), clusters: on({ m3: 2, m4: 2 }) };

  test('the first goes once it is replaced, while the second still runs', () => {
    expect([0, 2].map((m3) => verdict(first, { m1: 2, m2: 2, m3 }))).toEqual(['wait', 'proven']);
  });

  test('one replacement frees only one of them', () => {
    const verdicts = (reports) => ['m1', 'm2'].map((name) => verdict(both, { m1: 2, m2: 2, ...reports }, name));
    expect([verdicts({ m3: 0, m4: 2 }), verdicts({ m3: 2, m4: 0 }), verdicts({ m3: 2, m4: 2 })]).toEqual([
      ['wait', 'proven'],
      ['wait', 'wait'],
      ['proven', 'proven'],
    ]);
  });

  test('the second is retained, should the scheduler drop it along with the first', () => {
    expect(first.requiredBy).toEqual([{ namespace: 'shop', name: 'web-deployment', clusters: on({ m2: 2 }) }]);
    expect(verdict({ ...first, clusters: on({ m3: 2, m4: 2 }) }, { m1: 2, m2: 2, m3: 2, m4: 1 })).toBe('wait');
  });
});

describe('a cancel of a batch', () => {
  const spec = { replicas: 4, placement: DIVIDED, clusters: on({ m1: 2, m2: 2 }) };
  const moved = { ...evicted(spec, { m1: 2, m2: 2 }, ['m1', 'm2']), clusters: on({ m3: 4 }) };

  test('takes back from the replacement just what the old copy runs', async () => {
    expect((await rolledBack(moved, { m1: 2, m2: 2, m3: 4 })).spec.clusters).toEqual(on({ m3: 2, m1: 2 }));
  });

  test.each([
    ['has died', { m1: 2 }, { down: 'm1' }],
    ['has failed', { m1: { replicas: 2 } }, {}],
  ])('gives nothing back to one that %s', async (_, report, options) => {
    const { spec } = await rolledBack(moved, { ...report, m2: 2, m3: 4 }, options);
    expect([spec.clusters, spec.gracefulEvictionTasks]).toMatchObject([undefined, [{ fromCluster: 'm2' }]]);
  });
});

test('a cancel hands a kept copy over, rather than undo the scale-up that runs elsewhere', async () => {
  const options = { wishes: { keepWorkloads: true } };
  const moved = evicted({ placement: DIVIDED, clusters: on({ m1: 2 }) }, { m1: 2 }, ['m1'], options);
  expect((await rolledBack({ ...moved, clusters: on({ m3: 2 }) }, { m1: 2, m3: 2 }, options)).spec.clusters).toEqual(
    on({ m1: 2 }),
  );
  const grown = { ...moved, replicas: 6, clusters: on({ m3: 6 }) };
  expect((await rolledBack(grown, { m1: 2, m3: 6 }, options)).spec).toEqual({ preserveResourcesOnDeletion: true });
});

test('a scale-up in mid-move has a cancel finish the move, but what is to be left is asked about first', async () => {
  const moved = evicted({ placement: DIVIDED, clusters: on({ m1: 2 }) }, { m1: 2 });
  const [grown, reports] = [
    { ...moved, replicas: 6, clusters: on({ m3: 6 }) },
    { m1: 2, m3: 6 },
  ];
  expect((await rolledBack(grown, reports)).spec).toMatchObject({ gracefulEvictionTasks: null });

  const [snapshot, patches, asked] = [snapshotOf(grown, reports), [], []];
  const acceptsOutage = (risks) => !asked.push(...risks.map(({ reason }) => reason));
  const pass = { ...passOver(patches), isLeft: () => true, acceptsOutage };
  await putBack(pass, snapshot, snapshot.copies[0], holdOn(snapshot.bindings[0], 'm1'));
  expect([asked, patches]).toEqual([['CannotPutBack'], []]);
});

test('a cancel leaves a finished Job suspended if its policy now excludes the member', async () => {
  const job = { resource: { ...WEB, apiVersion: 'batch/v1', kind: 'Job' }, replicas: 1, clusters: on({ m1: 1 }) };
  const reports = { m1: { conditions: [{ type: 'Complete', status: 'True' }] } };
  const frozen = evicted(job, reports);
  expect((await rolledBack(frozen, reports)).spec).toMatchObject({
    clusters: on({ m1: 1 }),
    suspension: { scheduling: null },
  });
  const excluded = { ...frozen, placement: { clusterAffinity: { exclude: ['m1'] } } };
  expect((await rolledBack(excluded, reports)).spec).toEqual({ gracefulEvictionTasks: null });
});

test('what was stopped first is replaced only by what it showed before the stop', () => {
  const stopped = (ran: object, spec: object) => ({
    ...spec,
    gracefulEvictionTasks: [
      {
        fromCluster: 'm1',
        producer: 'unmoor',
        message: JSON.stringify({ copies: 1, stopped: true, replicas: (spec as any).replicas, ran }),
      },
    ],
  });
  const widget = stopped(
    { conditions: [1, 1] },
    { resource: { ...WEB, apiVersion: 'example.com/v1', kind: 'Widget' }, replicas: 0, clusters: [{ name: 'm3' }] },
  );
  const larger = stopped({ replicas: [5, 5] }, { replicas: 2, clusters: on({ m3: 2 }) });
  const ready = { conditions: [{ type: 'Ready', status: 'True' }] };
  expect([verdict(widget, { m3: {} }), verdict(widget, { m3: ready })]).toEqual(['wait', 'proven']);
  expect([verdict(larger, { m3: 2 }), verdict(larger, { m3: 5 })]).toEqual(['wait', 'proven']);
});

describe('a release that is on record', () => {
  const READY = { code: 'ReadyReplicas', ran: 2, readyAfter: 2 } as const;
  const before = { placement: DIVIDED, replicas: 2, clusters: on({ m1: 2 }) };
  const held = () => snapshotOf({ ...evicted(before, { m1: 2 }), clusters: on({ m3: 2 }) }, { m1: 2, m3: 2 });
  function passAfterRelease(fresh: boolean): any {
    const passOn = (ledger: Ledger) => new Pass({ request: {} } as any, ledger, fresh);
    const [first, snapshot] = [passOn(new Ledger()), held()];
    expectRelease(first as any, snapshot.copies[0], snapshot, READY);
    return passOn(first.ledger);
  }

  test.each([
    [false, 1],
    [true, 0],
  ])('is dropped for a copy that is scheduled and not held only on a fresh read (%s)', (fresh, left) => {
    const pass = passAfterRelease(fresh);
    settleReleases(pass, snapshotOf(before, { m1: 2 }));
    expect([pass.expected('release').length, pass.wantsFreshRead]).toEqual([left, true]);
  });

  test.each([
    [READY, false],
    [{ code: 'Applied' } as const, true],
  ])('is made again with %j, which takes a fresh read: %s', (proof, expected) => {
    const [pass, snapshot] = [passAfterRelease(false), held()];
    expectRelease(pass, snapshot.copies[0], snapshot, proof);
    expect(pass.wantsFreshRead).toBe(expected);
  });

  test('keeps its proof once the copy has gone with its Work', () => {
    const [pass, { clusters, bindings }] = [passAfterRelease(true), held()];
    const snapshot = new HubSnapshot('m1', clusters, bindings, [], {});
    snapshot.noteSeen('m1', snapshot.copies[0].template, { sighting: { absent: true } });
    expectRelease(pass, snapshot.copies[0], snapshot, { code: 'Applied' });
    expect(pass.expected('release')[0].entry.proof).toEqual(READY);
  });
});
