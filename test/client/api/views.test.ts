import { Command } from 'commander';
import { previewRequestSchema } from '../../../client/api/schemas/requests.js';
import { commandFor } from '../../../client/api/views/commands.js';
import { sharedViewOf } from '../../../client/api/views/run.js';
import { inputOf, optionsOf } from '../../../client/cli/verb-flags.js';
import { VERBS } from '../../../client/verbs/index.js';
import { reviewGates } from '../../../model/approvals.js';
import { Ledger } from '../../../model/ledger.js';
import { costOf, titleOfLoss } from '../../../model/losses.js';
import { addressOf } from '../../../model/reference.js';
import { requestSchema } from '../../../model/request.js';
import { present } from '../../../model/teardown.js';
import { newSummary } from '../../../model/transitions.js';

const NOW = '2026-01-01T00:00:00Z';
const GI = 1024 ** 3;
const app = (name: string, more = {}) => ({
  apiVersion: 'apps/v1',
  kind: 'Deployment',
  namespace: 'shop',
  name,
  ...more,
});
const found = (name: string, reason: string, more = {}) => ({
  ...app(name),
  reason,
  message: 'why',
  round: 1,
  ...more,
});
const risk = (name: string, reason: string) => ({ object: app(name), reason, message: 'why' });

function viewOf(kind: any, lists: Record<string, object[]>, request: object = {}, more: object = {}) {
  const target = { apiVersion: 'v1', kind: 'Cluster', name: 'member1', uid: 'u' };
  const summary = newSummary(
    'id',
    kind,
    requestSchema.parse({ by: 'ann', hub: { id: 'h', name: 'prod' }, target, ...request }),
    NOW,
  );
  const ledger = new Ledger();
  for (const [list, items] of Object.entries(lists)) for (const item of items) ledger.put(list as any, item);
  Object.assign(summary, { idle: true, ...more });
  reviewGates(summary, ledger, NOW);
  const shared = sharedViewOf(present(summary, ledger, Infinity), { summary, ledger });
  return { ...shared.view, rowsOf: (name: string) => shared.listings.rowsOf(name) };
}

test.each([
  [[{ ready: 3, readyAfter: 0 }], '3 ready Pods become 0'],
  [[{ ready: 1, readyAfter: 0 }], '1 ready Pod becomes 0'],
  [
    [
      { ready: 2, readyAfter: 0 },
      { ready: 3, readyAfter: 2 },
    ],
    '5 ready Pods become 2; 1 workload is left with none',
  ],
  [[{ bytes: 10 * GI }, { bytes: GI / 2 }], '10.5 Gi does not move'],
  [[{ bytes: 500 }], '500 bytes does not move'],
  [[{ bytes: GI }, {}, {}], '1 Gi does not move; not counting 2 more'],
  [[{}], undefined],
])('%j costs %s', (losses, words) => expect(costOf(losses)).toBe(words));

test('a reason with no title of its own is put in words', () => expect(titleOfLoss('OutAtOnce')).toBe('Out at once'));

const FINAL = { options: { requireApproval: ['final'] } };
test.each([
  ['drain', 'plan', {}, false],
  ['drain', 'outage', {}, false],
  ['drain', 'abandon', {}, true],
  ['drain', 'final', FINAL, false],
  ['drain', 'plan', { approve: ['outage'] }, true],
  ['drain', 'plan', { approve: ['outage:NoPlacement'] }, false],
  ['roll', 'maintenance', {}, false],
  ['batch', 'plan', { each: 'drain' }, false],
  ['batch', 'plan', {}, true],
  ['unjoin', 'plan', {}, true],
  ['unjoin', 'outage', {}, true],
  ['unjoin', 'plan', FINAL, false],
  ['unjoin', 'plan', { ...FINAL, approve: ['final'] }, true],
  ['unjoin', 'final', FINAL, true],
  ['replace', 'plan', {}, true],
  ['replace', 'plan', { options: { keepOld: true } }, false],
  ['delete', 'plan', {}, true],
  ['sweep', 'plan', {}, true],
  ['drain', 'outage', { successor: { ...app('new'), uid: 'n' }, ...FINAL }, true],
  ['uncordon', 'outage', { successor: { ...app('new'), uid: 'n' } }, false],
  ['drain', 'plan', { approve: ['outage:DataLoss'] }, true],
])("a %s's %s gate with %j cannot be undone: %s", (kind, gate, request, irreversible) => {
  const lists = { [`damage.${gate}`]: [found('web', 'Drained')] };
  expect(viewOf(kind, lists, request).gate).toMatchObject({ name: gate, irreversible });
});

test("an unjoin's point of no return is marked as permanent, and a drain's is not", () => {
  const lossOf = (kind: string) =>
    viewOf(kind, { 'damage.final': [found('m', 'PointOfNoReturn')] }, FINAL).gate.losses[0];
  expect([lossOf('unjoin').permanent, lossOf('drain').permanent]).toEqual([true, false]);
});

test('one protected cluster does not make sure that a batch asks about the others', () => {
  const gateOf = (kind: string) =>
    viewOf(kind, { 'damage.outage': [found('web', 'NoPlacement')] }, {}, { protected: true }).gate;
  expect([gateOf('unjoin').irreversible, gateOf('batch').irreversible]).toEqual([false, true]);
});

test.each([
  ['roll', [], ['pinned']],
  ['drain', [{ name: 'reboot', at: 'drained', cluster: 'member1', timeoutMs: 1 }], ['pinned']],
  ['drain', [], []],
])('a %s with the hooks %j takes %j down with the maintenance', (kind, hooks, names) => {
  const staying = [
    app('pinned', { cluster: 'member1' }),
    { apiVersion: 'v1', kind: 'Namespace', name: 'shop', cluster: 'member1' },
  ];
  const { gate } = viewOf(kind, {
    'damage.plan': [found('member1', 'Drained')],
    'plan.keep': staying,
    'plan.hooks': hooks,
  });
  expect(gate.losses.flatMap(({ rows }) => rows.map(({ object }) => object.name))).toEqual(names);
});

test('a loss that an answer in advance would cover changes what a plan gate implies, though not its digest', () => {
  const gateOf = (approve: string[], ...risks: object[]) =>
    viewOf('drain', { 'damage.plan': [found('member1', 'Drained')], 'plan.risks': risks }, { approve }).gate;
  const [before, after] = [gateOf(['outage']), gateOf(['outage'], risk('pg', 'DataLoss'))];
  expect([after.digest === before.digest, after.implied === before.implied]).toEqual([true, false]);
  expect(before.consequences).toEqual([expect.stringContaining('ann has approved the outage gate in advance')]);
  expect(gateOf([], risk('pg', 'DataLoss')).implied).toBe(gateOf([]).implied);
});

test("a plan's own losses are what it deletes for good, and the clusters that go under a standing approval", () => {
  const shown = ({ plan }) => plan.certain.map(({ reason, fate, count }) => [reason, fate, count]);
  const lists = { 'plan.delete': [app('web')] };
  expect([shown(viewOf('delete', lists)), shown(viewOf('drain', lists))]).toEqual([[['Deleted', undefined, 1]], []]);
  const dead = (name: string, standing?: object) => ({
    object: app(name, { uid: name }),
    reason: 'ClusterDead',
    message: 'dead',
    action: 'unjoin',
    standing,
  });
  expect(shown(viewOf('sweep', { orphans: [dead('a', { owner: 'ops' }), dead('b')] }))).toEqual([
    ['ClusterDead', 'answered', 1],
  ]);
});

test.each([
  ['drain', 'asked'],
  ['uncordon', 'caution'],
])('a member that is down is, for a %s, %s', (kind, fate) => {
  expect(viewOf(kind, { 'plan.risks': [risk('member1', 'MemberDown')] }).plan.foreseen).toMatchObject([{ fate }]);
});

test.each([
  ['drain', {}, 'stays moved'],
  ['roll', {}, 'put back in service'],
  ['replace', {}, 'goes back'],
  ['replace', { cancel: { at: NOW, tooLate: false } }, 'stays in the new cluster'],
])('a cancel of a %s with %j says that it %s', (kind, more, words) => {
  expect(viewOf(kind, {}, {}, more).onCancel).toContain(words);
});

test('a gate counts every loss, however few it shows, and puts the worst first', () => {
  const many = Array.from({ length: 2000 }, (_, index) =>
    found(`app-${index}`, 'NoPlacement', { ready: 2, readyAfter: 1 }),
  );
  const late = found('zebra', 'NoPlacement', { ready: 4, readyAfter: 0, round: 7 });
  const { gate, rowsOf } = viewOf('drain', {
    'damage.outage': [...many, late, found('pg', 'DataLoss'), found('x', 'Retired')],
  });
  expect(gate.losses.map(({ reason, count, cost, permanent }) => [reason, count, cost, permanent])).toEqual([
    ['DataLoss', 1, undefined, true],
    ['NoPlacement', 2001, '4004 ready Pods become 2000; 1 workload is left with none', false],
    ['Retired', 1, undefined, false],
  ]);
  const { rows, name } = gate.losses[1];
  expect([rows.length, rows[0].object.name, rowsOf(name).length]).toEqual([20, 'zebra', 2001]);
  expect([gate.newest[0].object.name, gate.rounds]).toEqual(['zebra', { 1: 2002, 7: 1 }]);
});

test("a drain's plan says what a later gate asks about, and hides no other deletion", () => {
  const copy = (name: string) => found(name, 'Deleted', { cluster: 'member1' });
  const lists = {
    'damage.plan': [found('member1', 'Drained'), copy('pinned'), copy('stray')],
    'plan.risks': [risk('pinned', 'NoPlacement'), risk('lb', 'ServesTraffic'), risk('big', 'QuotaShort')],
  };
  const { gate } = viewOf('drain', lists, { approve: ['outage:ServesTraffic'] });
  expect(gate.losses.map(({ rows, permanent }) => [rows.map(({ object }) => object.name), permanent])).toEqual([
    [['stray'], false],
  ]);
  expect(gate.foreseen.map(({ reason, fate }) => `${reason} ${fate}`)).toEqual([
    'NoPlacement asked',
    'ServesTraffic answered',
    'QuotaShort caution',
  ]);
});

test('what was left is not waited for in the picture, and what moved counts where it was seen', () => {
  const to = (cluster: string) => ({ to: [{ cluster }] });
  const { plan } = viewOf('drain', {
    'plan.move': ['a', 'b', 'pg'].map((name) => app(name, to('two'))),
    'receipt.moved': [app('a', to('three'))],
    'receipt.deleted': [app('pinned', { cluster: 'member1' })],
    left: [app('pg', { cluster: 'member1', reason: '' })],
  });
  expect(plan.flow).toMatchObject({ planned: 2, moved: 1, staying: 1, removed: 1 });
  expect(plan.flow.to).toEqual([
    { cluster: 'three', planned: 1, moved: 1 },
    { cluster: 'two', planned: 1, moved: 0 },
  ]);
});

test("a cascade's root cause shows, though it is the last of many siblings", () => {
  const children = Array.from({ length: 50 }, (_, index) =>
    app(`child-${index + 10}`, { under: addressOf(app('root')) }),
  );
  const { plan } = viewOf('delete', {
    'plan.delete': [app('root'), ...children],
    blockers: [{ ...risk('child-59', 'FinalizerPending'), remedy: '', since: NOW }],
  });
  const lines = plan.tree.map(
    ({ depth, object, state, text }) => `${depth} ${object ? `${object.name} ${state}` : text}`,
  );
  expect([lines[0], lines[1], lines.at(-1)]).toEqual([
    '0 root waiting',
    '1 child-59 cause',
    '1 and 42 more of kind Deployment',
  ]);
});

test.each([
  [{ kind: 'drain', cluster: 'a', reason: '--yes', leave: 'tier in (a,b)', movableOnly: true, wave: '10%' }, ['a']],
  [
    {
      kind: 'unjoin',
      clusters: ['a', 'b'],
      requireApproval: ['final'],
      keepWorkloads: false,
      restartController: false,
    },
    ['a', 'b'],
  ],
  [
    { kind: 'roll', selector: 'env=prod', soakMs: 5_400_000, maxUnavailable: 2, approve: ['plan', 'outage:DataLoss'] },
    [],
  ],
  [{ kind: 'replace', cluster: 'old', successor: 'new', keepOld: true }, ['old', 'new']],
  [{ kind: 'delete', object: 'cm/a', namespace: 'shop', includeUsers: true }, ['cm/a']],
  [{ kind: 'sweep', delete: true, minAgeMs: 0, selector: 'env=dev' }, []],
])('the CLI reads the command for %j as that request', (given, args) => {
  const request = previewRequestSchema.parse(given);
  const [, kind, ...words] = commandFor(request).argv;
  const verb = VERBS[kind];
  const program = new Command().exitOverride().argument('[names...]').option('--delete');
  for (const option of optionsOf(verb)) program.addOption(option);
  program.parse(words, { from: 'user' });
  const { cluster, clusters, successor, object } = given as any;
  const read = {
    kind,
    ...JSON.parse(JSON.stringify({ cluster, clusters, successor, object })),
    ...inputOf(verb, program.opts()),
  };
  expect([
    program.args,
    previewRequestSchema.parse({ ...read, ...(program.opts().delete && { delete: true }) }),
  ]).toEqual([args, request]);
});
