import * as make from '../../sandbox/manifests.js';
import { MISSING_IMAGE } from '../../sandbox/stand-ins/kubelet.js';
import { claim } from '../support/infrastructure.js';
import { causes, drain, proofs, readyPods } from '../support/moves.js';
import { customKind, own, say, watchArrivals } from '../support/operators.js';
import { Scenario } from '../support/scenario.js';

const s = new Scenario();
const READY = { conditions: [{ type: 'Ready', status: 'True' }] };
const propagate = (objects: make.NewObject[]) => Promise.all(objects.map((it) => s.propagateMovable(it)));

test('what holds data, may have run or cannot be counted is asked about before anything starts elsewhere', async () => {
  const [gadget, importJob] = await Promise.all([
    customKind(s, 'Gadget', 'example.com'),
    customKind(s, 'ImportJob', 'k8s.io'),
  ]);
  const asked = ['owner', 'mounter', 'vague', 'ended'].map(gadget);
  const [owner, mounter, vague, ended] = asked;
  const [settings, finished] = [gadget('settings'), importJob('finished')];
  await propagate([...asked, settings, finished]);
  const volumes = [{ name: 'data', persistentVolumeClaim: { claimName: 'mounted' } }];
  await s.member1.api.create(claim(s.ns, 'mounted'));
  await Promise.all([
    own(s, s.member1, owner, make.configMap(s.ns, 'shard'), claim(s.ns, 'owned')),
    own(s, s.member1, mounter, s.app('server', { replicas: 1, podSpec: { volumes } })),
    readyPods(s, s.member1, 'server', 1),
    say(s, s.member1, owner, READY),
    say(s, s.member1, mounter, READY),
    say(s, s.member1, vague, { state: 'Running' }),
    say(s, s.member1, ended, { phase: 'Succeeded' }),
    say(s, s.member1, finished, { conditions: [{ type: 'Complete', status: 'True' }] }),
  ]);
  const [gadgets, importJobs] = await Promise.all([settings, finished].map((it) => watchArrivals(s, s.member2, it)));

  const { gate, receipt } = await s.when(
    await drain(s),
    'the two that cost nothing to go',
    ({ gate, receipt }) => gate && receipt.moved.length + receipt.deleted.length >= 2,
  );

  expect([gate.name, causes(gate.objects)]).toEqual([
    'outage',
    ['ended MayHaveRun', 'mounter DataLoss', 'owner DataLoss', 'vague ReadinessUnknown'],
  ]);
  const messageOn = (name: string) => gate.objects.find((it) => it.name === name).message;
  expect([messageOn('owner'), messageOn('mounter')]).toEqual([
    expect.stringMatching(/: owned$/),
    expect.stringMatching(/: mounted$/),
  ]);
  expect([proofs(receipt.moved), proofs(receipt.deleted)]).toEqual([{ settings: 'Applied' }, { finished: 'Finished' }]);
  expect([gadgets(), importJobs()]).toEqual([['settings'], []]);
  expect((await s.binding(finished)).spec.suspension).toEqual({ scheduling: true });
  for (const object of [...asked, claim(s.ns, 'owned')])
    expect((await s.read(s.member1, object)).metadata.deletionTimestamp).toBeUndefined();
});

test('it goes by its Pods, or else its counts, or else its conditions, and never by what the hub calls it', async () => {
  const gadget = await customKind(s, 'Gadget', 'example.com');
  const all = ['by-pods', 'by-counts', 'by-condition'].map(gadget);
  const [byPods, byCounts, byCondition] = all;
  await propagate(all);
  await Promise.all([
    own(s, s.member1, byPods, s.app('server')),
    readyPods(s, s.member1, 'server', 2),
    say(s, s.member1, byPods, READY),
    say(s, s.member1, byCounts, { instances: 4, readyInstances: 4 }),
    say(s, s.member1, byCondition, READY),
  ]);

  const id = await drain(s);
  await Promise.all([
    own(s, s.member2, byPods, s.app('server', { image: MISSING_IMAGE })),
    say(s, s.member2, byPods, READY),
    say(s, s.member2, byCounts, { instances: 4, readyInstances: 3 }),
    say(s, s.member2, byCondition, { conditions: [{ type: 'Ready', status: 'False' }] }),
  ]);
  const expected = [
    'on member2: 0 of 2 Pods are ready',
    'on member2: 3 of 4 replicas are ready',
    'on member2: it is not Ready',
  ];
  const waiting = await s.when(id, 'all three to be blockers', ({ blockers }) =>
    expected.every((message) => blockers.some((it) => it.message === message)),
  );

  expect([waiting.gate, waiting.receipt.moved]).toEqual([null, []]);
  for (const object of all) {
    const reports = (await s.binding(object)).status.aggregatedStatus;
    expect([reports.map(({ health }) => health), await s.has(s.member1, object)]).toEqual([
      ['Healthy', 'Healthy'],
      true,
    ]);
  }

  await s.patch(s.member2, s.app('server'), { spec: s.app('server').spec });
  await s.patch(s.member2, byCounts, { status: { readyInstances: 4 } }, 'status');
  await s.patch(s.member2, byCondition, { status: READY }, 'status');
  const { receipt } = await s.when(id, 'all three to move', ({ receipt }) => receipt.moved.length === 3);
  expect(proofs(receipt.moved)).toEqual({
    'by-pods': 'ReadyPods',
    'by-counts': 'ReadyReplicas',
    'by-condition': 'ReadyCondition',
  });
});
