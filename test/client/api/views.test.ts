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

function viewOf(kind: any, lists: Record<string, object[]>, request: object = {}) {
  const target = { apiVersion: 'v1', kind: 'Cluster', name: 'member1', uid: 'u' };
  const summary = newSummary(
    'id',
    kind,
    requestSchema.parse({ by: 'ann', hub: { id: 'h', name: 'prod' }, target, ...request }),
    NOW,
  );
  const ledger = new Ledger();
  for (const [list, items] of Object.entries(lists)) for (const item of items) ledger.put(list as any, item);
  summary.idle = true;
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
])("a %s's %s gate with %j cannot be undone: %s", (kind, gate, request, irreversible) => {
  const lists = { [`damage.${gate}`]: [found('web', 'Drained')], 'plan.risks': [risk('pg', 'DataLoss')] };
  expect(viewOf(kind, lists, request).gate).toMatchObject({ name: gate, irreversible });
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
    left: [app('pg', { cluster: 'member1', reason: '' })],
  });
  expect(plan.flow).toMatchObject({ planned: 2, moved: 1, staying: 1 });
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
