import * as make from '../../sandbox/manifests.js';
import { MULTI_CLUSTER_SERVICE } from '../../sandbox/stand-ins/karmada/kinds.js';
import { causes, drain, proofs, reported, requestFor, sharesOf } from '../support/moves.js';
import { eventually, Scenario } from '../support/scenario.js';
import { podsOf, slowToStop, watchPlaces } from '../support/singleton.js';

const s = new Scenario();

test('a policy that purges directly is asked about, and then never has Pods in two members', async () => {
  const ledger = s.app('ledger', { replicas: 1 });
  const application = { purgeMode: 'Directly', decisionConditions: { tolerationSeconds: 3600 } };
  await s.propagateMovable(ledger, { failover: { application } });
  await reported(s, s.member1, ledger, ({ readyReplicas }) => readyReplicas === 1);
  const places = await watchPlaces(s, 'ledger');
  const free = await slowToStop(s, 'ledger');

  const id = await drain(s);
  const { gate } = await s.atGate(id, 'outage');
  expect([causes(gate.objects), await sharesOf(s, ledger)]).toEqual([['ledger StopFirst'], { member1: 1 }]);

  await s.unmoor.approve(id);
  await eventually('it to be told to stop', async () => {
    const [pod] = await podsOf(s, s.member1, 'ledger');
    return !!pod.metadata.deletionTimestamp;
  });
  // Karmada's own purge would start the replacement now, as the Work has gone.
  await s.when(id, 'the wait for its Pod', ({ blockers }) => blockers.length > 0);
  expect(await s.has(s.member2, ledger)).toBe(false);
  await free();

  const { state, receipt } = await s.ended(id);
  expect([state, places]).toEqual(['completed', ['member1', 'nowhere', 'member2']]);
  expect(receipt.moved).toMatchObject([{ name: 'ledger', proof: { approved: ['StopFirst'] } }]);
});

test('an affinity group moves as a whole, though the wave has room for one', async () => {
  const names = ['api', 'cache', 'queue'];
  const group = names.map((name) => {
    const app = s.app(name, { replicas: 1 });
    return { ...app, metadata: { ...app.metadata, labels: { suite: 'shop' } } };
  });
  const clusterAffinities = ['member1', 'member2'].map((name) => ({ affinityName: name, clusterNames: [name] }));
  const workloadAffinity = { affinity: { groupByLabelKey: 'suite' } };
  await s.propagate(group, { placement: { ...make.divided(), clusterAffinities, workloadAffinity } });
  const shortfalls = await s.capacity({ api: 1, cache: 1, queue: 1 });

  const id = await drain(s, { wave: '1' });
  const { state, gate, plan, receipt } = await s.when(id, 'the end', (it) => it.gate || it.state === 'completed');

  expect([state, causes(gate?.objects)]).toEqual(['completed', []]);
  expect(causes(plan.risks)).toEqual(names.map((name) => `${name} AffinityGroup`));
  expect(Object.keys(proofs(receipt.moved)).sort()).toEqual(names);
  for (const app of group) expect(await sharesOf(s, app)).toEqual({ member2: 1 });
  // The Cluster keeps a drain's cordon.
  expect([await shortfalls(), await s.marksOfUnmoor()]).toEqual([[], ['member1']]);
});

test("a Divided Job, and a service whose providers leave out its Pods' next cluster, are named and asked about", async () => {
  const job = s.job('render');
  await s.propagate([{ ...job, spec: { ...(job.spec as object), parallelism: 2, completions: 6 } }]);
  const ports = [{ port: 80 }];
  for (const [name, providers] of Object.entries({ narrow: ['member1'], wide: ['member1', 'member2'] })) {
    const metadata = { namespace: s.ns, name };
    const service = { apiVersion: 'v1', kind: 'Service', metadata, spec: { selector: { app: name }, ports } };
    await Promise.all([s.propagateMovable(s.app(name)), s.propagate([service], { placement: make.duplicated() })]);
    const spec = { types: ['CrossCluster'], ports, providerClusters: providers.map((name) => ({ name })) };
    await s.create({ ...MULTI_CLUSTER_SERVICE, metadata, spec });
  }
  const shortfalls = await s.capacity({ narrow: 2, render: 2 });
  const expected = ['narrow ServiceProvider', 'render DividedJob', 'render JobRunning'];

  expect(causes((await s.unmoor.planDrain(requestFor(s))).plan.risks)).toEqual(expected);
  const { gate } = await s.atGate(await drain(s), 'outage');

  expect(causes(gate.objects)).toEqual(expected);
  expect([await sharesOf(s, job), await s.has(s.member1, s.app('narrow'))]).toEqual([{ member1: 1, member2: 1 }, true]);
  expect(await shortfalls()).toEqual([]);
});
