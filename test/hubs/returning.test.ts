import { HubSnapshot } from '../../hubs/karmada/api/snapshot.js';
import { turnBack } from '../../hubs/karmada/restore/returning.js';
import { bindingOf, clusterOf } from './karmada.js';

const SETTINGS = { apiVersion: 'v1', kind: 'ConfigMap', namespace: 'shop', name: 'settings' };
const on = (...clusters: string[]) => clusters.map((name) => ({ name }));
const MARK = { cluster: 'member1', since: '', from: on('member2'), to: on('member1'), scheduler: 'default-scheduler' };

/** No member can be looked into, and each that the hub sees ready answers a probe. */
async function turnedBack(workloadOn: string, { member2Ready = 'True', spec = {}, mark = {} } = {}) {
  const surging = { clusters: on('member1', 'member2'), schedulerName: 'unmoor' };
  const settings = bindingOf({ resource: SETTINGS, replicas: 0, ...surging, ...spec });
  const clusters = [clusterOf('member1'), clusterOf('member2', { ready: member2Ready }), clusterOf('member3')];
  const snapshot = new HubSnapshot(
    'member1',
    clusters,
    [settings, bindingOf({ clusters: on(workloadOn) })],
    [],
    {},
    new Set(),
  );
  const patches = [];
  const session = { cache: () => ({ read() {}, of: () => ({}), enter: () => ({ api: {} }) }) };
  const pass = {
    summary: { request: {} },
    target: {},
    hub: {},
    session,
    patch: (_binding, body) => patches.push(body.spec),
  };
  await turnBack(pass as any, snapshot, settings, { ...MARK, ...mark });
  return { ...patches[0], clusters: patches[0].clusters.map(({ name }) => name).sort() };
}

test("what is turned back returns to where it came from, and is its scheduler's again", async () => {
  expect(await turnedBack('member2')).toEqual({
    clusters: ['member2'],
    schedulerName: 'default-scheduler',
    gracefulEvictionTasks: null,
  });
});

test('it also stays where a workload that may need it has arrived', async () => {
  expect((await turnedBack('member1')).clusters).toEqual(['member1', 'member2']);
});

test('it does not return to a cluster that has died', async () => {
  expect((await turnedBack('member2', { member2Ready: 'False' })).clusters).toEqual(['member1']);
});

test("it stays where the scheduler has put it after its owner's edit", async () => {
  const spec = { clusters: on('member3'), schedulerName: 'default-scheduler' };
  expect((await turnedBack('member2', { spec })).clusters).toEqual(['member3']);
});

test('a mark of format 1 has its suspension lifted', async () => {
  const spec = { schedulerName: 'default-scheduler', suspension: { scheduling: true } };
  expect(await turnedBack('member2', { spec, mark: { scheduler: undefined } })).toEqual({
    clusters: ['member2'],
    suspension: null,
    gracefulEvictionTasks: null,
  });
});
