import { evict } from '../../hubs/kubefleet/eviction/evict.js';
import { plan } from '../../hubs/kubefleet/eviction/plan.js';
import { undoEdits } from '../../hubs/kubefleet/restore/restore.js';
import { pickAll, pickFixed, pickN } from '../../sandbox/manifests-kubefleet.js';
import { configMap, deployment } from '../../sandbox/manifests.js';
import { passOver, passOverCache, type Situation } from './kubefleet.js';

const web = deployment('shop', 'web');
const idle = deployment('shop', 'web', { replicas: 0 });
const notes = configMap('shop', 'notes');
const custom = (spec: object) => ({
  apiVersion: 'example.com/v1',
  kind: 'Setting',
  metadata: { namespace: 'shop', name: 'it' },
  spec,
});
const setting = custom({ colour: 'blue' });
const operated = { ...custom({ replicas: 2 }), status: { replicas: 2, readyReplicas: 2 } };
const daemonSet = (podSpec: object) => {
  const { spec, ...rest }: any = deployment('shop', 'agent', { podSpec });
  return { ...rest, kind: 'DaemonSet', spec: { selector: spec.selector, template: spec.template } };
};

const LONG_AGO = '2020-01-01T00:00:00Z';
const alone = (...manifests): Situation => ({ policy: pickN(1), copies: { member1: manifests } });
const everywhere = (here, there): Situation => ({
  policy: pickAll(),
  copies: { member1: [here], member2: [there], member3: [there] },
});
/** The count was raised longer ago than --stuck-after, and member3 has the new copy. */
const surged = (here: any[], there = here, surge: object = { had: ['member1'] }): Situation => ({
  policy: pickN(2),
  edits: { base: 1, surges: { member1: { since: LONG_AGO, ...surge } } },
  copies: { member1: here, member3: there },
});

const asked = ({ ledger }) =>
  ledger
    .items('damage.outage')
    .map(({ name, reason }) => `${name}: ${reason}`)
    .sort();
const writes = ({ intents }) =>
  intents.map(({ object, patch, create }) => {
    const score = patch?.spec?.clusterDecision?.clusterScore.priorityScore;
    if (score !== undefined) return `${score < 0 ? 'demote' : 'favour'} ${object.name}`;
    return patch ? `count ${patch.spec.policy.numberOfClusters}` : `${create ? 'create' : 'delete'} ${object.kind}`;
  });
const outcomes = (pass) =>
  pass.expected('release').map(({ list, entry }) => `${list} ${entry.name} ${entry.proof?.code ?? entry.reason}`);

test.each([
  ['a Deployment that is ready elsewhere', surged([web]), ['receipt.moved web ReadyReplicas']],
  ['one that is scaled to zero', surged([idle]), ['receipt.moved web NothingRan']],
  ['a custom resource that runs nothing', { ...surged([setting]), sighted: setting }, ['receipt.moved it Applied']],
  [
    'a ConfigMap that an override keeps from the other clusters',
    surged([web, notes], [web]),
    ['receipt.deleted notes it runs nowhere else', 'receipt.moved web ReadyReplicas'],
  ],
])('%s goes unasked', async (_name, situation, expected) => {
  const pass = await passOver(situation, evict);
  expect([asked(pass), writes(pass), outcomes(pass).sort()]).toEqual([[], ['demote member1'], expected]);
});

test.each([
  [
    'a Deployment that an override keeps from its replacement',
    surged([notes, web], [notes]),
    ['web: LeftOut'],
    ['favour member1'],
  ],
  [
    'a custom resource whose replicas cannot be counted elsewhere',
    { ...alone(operated), sighted: operated },
    ['it: ReadinessUnknown'],
    [],
  ],
  ['one that cannot be seen in the member', alone(setting), ['it: DataUnknown', 'it: ReadinessUnknown'], []],
  [
    'a DaemonSet that may match no node elsewhere',
    everywhere(daemonSet({}), daemonSet({ nodeSelector: { standby: 'never' } })),
    ['agent: ReadinessUnknown'],
    [],
  ],
  [
    'a placement that allows no surge',
    { ...alone(web), strategy: { rollingUpdate: { maxSurge: 0 } } },
    ['shop: TakeoverUnknown', 'web: StopFirst'],
    [],
  ],
  [
    'a placement that only reports differences, and may own what it audits',
    { policy: pickFixed('member1'), strategy: { applyStrategy: { type: 'ReportDiff' } }, copies: { member1: [web] } },
    ['web: AuditedObject'],
    [],
  ],
  [
    'a placement whose other clusters all leave too',
    { ...alone(web), leaving: ['member2', 'member3'] },
    ['shop: NoPlacement'],
    [],
  ],
])('%s stays, and is asked about', async (_name, situation, expected, written) => {
  const pass = await passOver(situation, evict);
  expect([asked(pass), writes(pass), outcomes(pass)]).toEqual([expected, written, []]);
});

test('standbys that an override scales to zero are no replacement: the plan says so, and the gate gives the cost', async () => {
  const situation = everywhere(web, idle);
  const { ledger } = await passOver(situation, plan);
  expect(ledger.items('plan.risks').map(({ object, reason }) => `${object.name}: ${reason}`)).toContain(
    'web: FewerReady',
  );

  const waiting = await passOver(situation, evict);
  expect([asked(waiting), writes(waiting), waiting.waits.map(({ reason }) => reason)]).toEqual([
    [],
    [],
    ['FewerReady'],
  ]);

  const stuck = await passOver(situation, (pass, snapshot) => {
    pass.session.waitTracker.ageOf = () => pass.options.stuckAfterMs;
    return evict(pass, snapshot);
  });
  expect([stuck.ledger.items('damage.outage'), writes(stuck)]).toMatchObject([
    [{ name: 'web', reason: 'FewerReady', ready: 2, readyAfter: 0 }],
    [],
  ]);
});

test.each([
  ['as it is recorded now', { had: ['member1'] }],
  ['in the form that 0.1.0 left', { need: 1 }],
])('a surge %s ends by a lower count, as a deleted binding would bring a third copy', async (_name, surge) => {
  const situation = surged([web], [web], surge);
  const steps = [situation, { ...situation, demoted: ['member1'] }].map((it) => passOver(it, evict).then(writes));
  expect(await Promise.all(steps)).toEqual([['demote member1'], ['count 1']]);
});

test('a cache that has missed the surge does not take the favour from the copy that serves', async () => {
  const favoured = ['member1'];
  const pass = await passOverCache({ ...alone(web), favoured }, { ...surged([web]), favoured }, undoEdits);
  expect(pass.intents.filter(({ object }) => object.name === 'member1')).toEqual([]);
});

describe('the proof on which an old copy went', () => {
  const proofs = (pass) =>
    [...pass.expected('release').map(({ entry }) => entry), ...pass.ledger.items('receipt.moved')].map(
      (it) => it.proof,
    );
  const READY = [{ code: 'ReadyReplicas', ran: 2, readyAfter: 2 }];
  const surging = () => surged([web], [web], { had: ['member1'], since: new Date().toISOString() });
  const gone = { policy: pickN(1), copies: { member3: [web] }, emptied: true };
  const evicted = { ...everywhere(web, web), emptied: true };

  test.each([
    ['a cache still shows its binding', surging(), surging(), gone],
    ['its eviction takes effect between the reads of hub and member', everywhere(web, web), evicted, evicted],
  ])('stands when it is gone from the member, and %s', async (_name, before, cached, actual) => {
    const { ledger } = await passOver(before, evict);
    expect(proofs(await passOverCache(cached, actual, evict, ledger))).toEqual(READY);
  });

  test('is the last one, if the copy was lost while its binding was still held', async () => {
    const { ledger } = await passOver(surging(), evict);
    const lost = { ...surging(), demoted: ['member1'], emptied: true };
    expect(proofs(await passOverCache(lost, lost, evict, ledger))).toEqual([{ code: 'Applied' }]);
  });
});
