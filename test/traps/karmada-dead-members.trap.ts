// What Karmada does with a dead member. These run without unmoor.
import { NAMESPACE } from '../../kube/objects.js';
import * as make from '../../sandbox/manifests.js';
import { CLUSTER, WORK } from '../../sandbox/stand-ins/karmada/kinds.js';
import { until } from '../../sandbox/until.js';
import { type Fleet, openFleet } from '../support/fleet.js';

let fleet: Fleet;

beforeAll(async () => {
  fleet = await openFleet();
});
afterAll(() => fleet?.stop());
beforeEach(() => fleet.reset());

const readCluster = (name: string): Promise<any> => fleet.hub.api.get({ ...CLUSTER, name });
const turns = (name: string, status: string) =>
  until(`${name} to be Ready=${status}`, async () =>
    (await readCluster(name)).status.conditions.some((it) => it.type === 'Ready' && it.status === status),
  );
async function remove(name: string) {
  await fleet.hub.api.delete({ ...CLUSTER, name }, { uid: (await readCluster(name)).metadata.uid });
  await until(`${name} to go`, async () => !(await readCluster(name)));
}

test.each([
  ['Push', 'False'],
  ['Pull', 'Unknown'],
] as const)('a dead %s member can be deleted, and keeps what ran in it', async (mode, status) => {
  const { hub, member1 } = fleet;
  if (mode === 'Pull') await fleet.join(member1, { mode });
  const synced = { ...NAMESPACE, name: `t-${Math.random().toString(36).slice(2, 10)}` };
  await hub.api.create(make.namespace(synced.name));
  await until('the namespace to arrive', () => member1.api.get(synced));

  await fleet.kill(member1);
  await expect(member1.api.identity()).rejects.toMatchObject({ code: 0 });
  await turns('member1', status);
  await remove('member1');
  await fleet.revive(member1);

  expect(await hub.api.list(WORK, { namespace: 'karmada-es-member1' })).toEqual([]);
  expect(await member1.api.get(synced)).toMatchObject({ status: { phase: 'Active' } });
});

test('a Cluster without a Secret is not Ready, and reset removes it', async () => {
  const secretRef = { namespace: 'karmada-cluster', name: 't-absent' };
  const spec = { id: 't-extra', syncMode: 'Push', apiEndpoint: fleet.member1.api.transport.server, secretRef };
  await fleet.hub.api.create({ ...CLUSTER, metadata: { name: 't-extra' }, spec });
  await turns('t-extra', 'False');

  await fleet.reset();

  expect(await readCluster('t-extra')).toBeUndefined();
  expect(await fleet.hub.api.get({ ...NAMESPACE, name: 'karmada-es-t-extra' })).toBeUndefined();
});
