import { partsFor } from '../../activities/supervisor.js';
import { approve, reviewGates } from '../../model/approvals.js';
import { durationOf, millisecondsOf } from '../../model/duration.js';
import { objectionToApproval } from '../../model/gates.js';
import { Ledger } from '../../model/ledger.js';
import { amendmentSchema, requestSchema } from '../../model/request.js';
import { asksAtTheEnd, summarySchema } from '../../model/summary.js';
import { present } from '../../model/teardown.js';
import { eventsBetween } from '../../model/timeline.js';
import { amend, newSummary, reject } from '../../model/transitions.js';
import { ApprovalTracker } from '../../reconcile/approval-tracker.js';

const NOW = '2026-01-01T00:00:00Z';
const object = (name: string) => ({ apiVersion: 'apps/v1', kind: 'Deployment', namespace: 'shop', name });
/** From "NAME REASON", or "NAME REASON READY-AFTER". */
function damageOf(text: string): any {
  const [name, reason, left] = text.split(' ');
  return { ...object(name), reason, message: '', ...(left && { ready: 9, readyAfter: Number(left) }) };
}
const shown = (objects: any[] = []) => objects.map(({ name, reason }) => `${name} ${reason}`);
const ESTATE = ['web ServesTraffic', 'pg DataLoss', 'pg NoPlacement', 'payments NoPlacement'];

function start(inAdvance: string[] = []) {
  const request = {
    by: 'ann',
    approve: inAdvance,
    hub: { id: 'h', name: 'hub' },
    target: { ...object('m'), uid: 'm' },
  };
  const [summary, ledger] = [newSummary('id', 'drain', requestSchema.parse(request), NOW), new Ledger()];
  const view = () => present(summary, ledger, 1000);
  return {
    summary,
    view,
    /** One pass that finds all of these. Returns those that may go on. */
    find(...found: string[]) {
      const tracker = new ApprovalTracker(summary, ledger);
      const allowed = found.filter((it) => tracker.isApproved('outage', damageOf(it)));
      tracker.dropBygone();
      Object.assign(summary, { round: summary.round + 1, idle: true });
      reviewGates(summary, ledger, NOW);
      return allowed;
    },
    approve(only?: any[], digest = summary.gate.digest, by = 'bob') {
      const answer = { gate: 'outage' as const, digest, by, only };
      return objectionToApproval(summary, ledger, answer) ?? approve(summary, ledger, answer, NOW);
    },
    amend: (amendment: object) => amend(summary, amendmentSchema.parse(amendment), NOW),
    approvals: () => view().receipt.approvals.map(({ by, objects }) => [by, ...shown(objects)]),
  };
}

test('a gate shows the worst first', () => {
  const run = start();
  run.find(...ESTATE);
  expect(shown(run.view().gate.objects)).toEqual([
    'pg DataLoss',
    'payments NoPlacement',
    'pg NoPlacement',
    'web ServesTraffic',
  ]);
});

test.each([
  ['a reason', [{ reason: 'NoPlacement' }], ['pg NoPlacement', 'payments NoPlacement']],
  ['an object', [{ object: object('pg') }], ['pg DataLoss', 'pg NoPlacement']],
  ['one reason of an object', [{ reason: 'DataLoss', object: object('pg') }], ['pg DataLoss']],
  [
    'two parts',
    [{ reason: 'ServesTraffic' }, { object: object('payments') }],
    ['web ServesTraffic', 'payments NoPlacement'],
  ],
])('%s goes on, and the rest stays open', (_, only, allowed) => {
  const run = start();
  run.find(...ESTATE);
  expect(run.approve(only)).toBeUndefined();
  expect(shown(run.view().gate.objects).sort()).toEqual(ESTATE.filter((it) => !allowed.includes(it)).sort());
  expect(run.find(...ESTATE)).toEqual(allowed);
});

test.each([
  ['another object of that reason', [{ reason: 'FewerReady' }], 'api FewerReady 2'],
  ['another reason of that object', [{ object: object('web') }], 'web DataLoss'],
  ['fewer Pods of that object', [{ object: object('web') }], 'web FewerReady 1'],
])('%s is asked about after a partial answer', (_, only, later) => {
  const run = start();
  run.find('web FewerReady 2', 'pg NoPlacement');
  run.approve(only);
  expect(run.find('pg NoPlacement', later)).toEqual([]);
  expect(run.view().gate.objects).toHaveLength(2);
});

test("a part's own digest outlasts more damage of another reason, but not of its own", () => {
  const run = start();
  run.find(...ESTATE);
  const { digest, parts } = run.view().gate;
  const own = (reason: string) => parts.find((it) => it.reason === reason).digest;
  run.find(...ESTATE, 'search NoPlacement');
  expect(run.approve([{ reason: 'ServesTraffic' }], digest)).toMatch(/digest is now/);
  expect(run.approve([{ reason: 'NoPlacement' }], own('NoPlacement'))).toMatch(/digest is now/);
  expect(run.approve([{ reason: 'DataLoss' }], own('ServesTraffic'))).toMatch(/digest is now/);
  expect(run.approve(undefined, own('ServesTraffic'))).toMatch(/digest is now/);
  expect(run.approve([{ reason: 'ServesTraffic' }], own('ServesTraffic'))).toBeUndefined();
  expect(run.view().receipt.approvals).toMatchObject([
    { digest: own('ServesTraffic'), only: [{ reason: 'ServesTraffic' }] },
  ]);
});

test('a part that the gate does not show is refused with the others of its answer, and no part is rejected', () => {
  const run = start();
  run.find(...ESTATE);
  expect(run.approve([{ reason: 'DataLoss' }, { object: { ...object('pg'), namespace: 'other' } }])).toMatch(
    /does not show Deployment other\/pg/,
  );
  const answer = {
    gate: 'outage' as const,
    digest: run.summary.gate.digest,
    by: 'bob',
    only: [{ reason: 'DataLoss' }],
  };
  expect(reject(run.summary, answer, NOW)).toMatch(/as a whole/);
  expect([run.approvals(), run.summary.cancel]).toEqual([[], undefined]);
});

test('the receipt gives each object to the one who approved it', () => {
  const run = start(['outage:ServesTraffic']);
  expect(run.find(...ESTATE)).toEqual(['web ServesTraffic']);
  run.approve([{ object: object('payments') }]);
  run.approve(undefined, undefined, 'cat');
  expect(run.find(...ESTATE, 'api ServesTraffic', 'api DataLoss')).toEqual([...ESTATE, 'api ServesTraffic']);
  expect(run.approvals()).toEqual([
    ['ann', 'web ServesTraffic'],
    ['bob', 'payments NoPlacement'],
    ['cat', 'pg DataLoss', 'pg NoPlacement'],
    ['ann', 'api ServesTraffic'],
  ]);
});

test.each([
  ['someone else shortens a wait', 'bob', { stuckAfterMs: 1000 }, []],
  ['someone else lengthens a wait', 'bob', { stuckAfterMs: 600_000 }, ['web FewerReady']],
  ['someone else changes the wave', 'bob', { wave: '1' }, ['web FewerReady']],
  ['its giver shortens a wait', 'ann', { deadAfterMs: 0 }, ['web FewerReady']],
])('an answer in advance, when %s', (_, by, change, allowed) => {
  const run = start(['plan', 'outage']);
  run.amend({ by, change });
  expect(run.summary.request.options).toMatchObject(change);
  expect(run.find('web FewerReady')).toEqual(allowed);
});

test('a change is on the record in the units of its flag, and a repeat of it is none', () => {
  const run = start();
  const before = structuredClone(run.summary);
  for (const by of ['bob', 'cat']) run.amend({ by, change: { stuckAfterMs: 90_000 } });
  expect(eventsBetween(before, run.summary, NOW)).toMatchObject([
    { message: 'bob changed --stuck-after from 5m to 1m30s' },
  ]);
  for (const ms of [0, 1, 61_000, 90_061_001]) expect(millisecondsOf(durationOf(ms))).toBe(ms);
});

test('the final gate is added once, is never removed, and is not answered by what was approved before', () => {
  const run = start(['plan', 'final']);
  const before = structuredClone(run.summary);
  for (const requireApproval of [['final'], ['final'], [], undefined])
    run.amend({ by: 'bob', change: { requireApproval } });
  expect([asksAtTheEnd(run.summary), run.summary.approvedInAdvance.map(({ gate }) => gate)]).toEqual([true, ['plan']]);
  expect(eventsBetween(before, summarySchema.parse(run.summary), NOW).map(({ message }) => message)).toEqual([
    'bob changed --require-approval from none to final',
    'ignored the signal amend: bob added the final gate, so ann has to approve it again',
  ]);
});

test('past the point of no return, a request for the final gate is on record as ignored', () => {
  const run = start();
  run.summary.pastPointOfNoReturn = true;
  run.amend({ by: 'bob', change: { requireApproval: ['final'] } });
  expect([asksAtTheEnd(run.summary), run.summary.ignoredSignals.length]).toEqual([false, 1]);
});

test('a batch passes on no part that would cover more than it has approved', () => {
  const all = [...ESTATE, 'web FewerReady 2', 'web FewerReady 1'].map(damageOf);
  expect(partsFor([all[0], all[2], all[4]], all)).toEqual([
    { reason: 'ServesTraffic' },
    { reason: 'NoPlacement', object: object('pg') },
  ]);
});
