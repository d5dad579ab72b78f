import { approve, reviewGates } from '../../model/approvals.js';
import { dropTakenAnswers, dueCalls, takeHookAnswer } from '../../model/hook-transitions.js';
import { Ledger } from '../../model/ledger.js';
import { amendmentSchema, requestSchema } from '../../model/request.js';
import { present } from '../../model/teardown.js';
import { amend, cancel, newSummary } from '../../model/transitions.js';
import { callHooks, callOffHooks, MOST_OBJECTS, undoHooks } from '../../reconcile/hooks/calls.js';
import { acceptsSkippedHooks, outdateCalls, stopOf } from '../../reconcile/hooks/stopped.js';
import { Pass } from '../../reconcile/pass.js';

const NOW = '2026-01-01T00:00:00Z';
const OCCASION = { at: 'before-release', cluster: 'm' } as const;
const service = (name: string) => ({ apiVersion: 'v1', kind: 'Service', name, cluster: 'm' });
const traffic = (name: string) => ({ object: service(name), reason: 'ServesTraffic', message: '' }) as const;

/** A teardown with the hooks dns, which covers traffic, and cache. */
function start(inAdvance: string[] = []) {
  const request = {
    by: 'ann',
    approve: inAdvance,
    hub: { id: 'h', name: 'hub' },
    target: { ...service('m'), uid: 'm' },
  };
  const [summary, ledger] = [newSummary('id', 'drain', requestSchema.parse(request), NOW), new Ledger()];
  ledger.put('plan.hooks', { ...OCCASION, name: 'cache', order: 1, timeoutMs: 1000 });
  ledger.put('plan.hooks', { ...OCCASION, name: 'dns', order: 0, timeoutMs: 1000, covers: ['ServesTraffic'] });
  ledger.put('plan.hooks', { at: 'stopped', cluster: 'm', name: 'copy', order: 2, timeoutMs: 60_000 });
  function pass(step = (it: Pass) => callHooks(it, OCCASION, [service('a')])) {
    const it = new Pass(summary, ledger, true);
    const done = step(it);
    it.damage.dropBygone();
    Object.assign(summary, { round: summary.round + 1, idle: !it.isBusy });
    dropTakenAnswers(summary, ledger);
    reviewGates(summary, ledger, NOW);
    return done;
  }
  return {
    summary,
    pass,
    due: () => dueCalls(summary, ledger),
    view: () => present(summary, ledger, 1000),
    calls: () =>
      ledger.items('receipt.hooks').map(({ name, undo, result }) => `${undo ? 'undo ' : ''}${name} ${result}`),
    answer(outcome: 'done' | 'not-yet' | 'failed') {
      const [call] = dueCalls(summary, ledger);
      takeHookAnswer(summary, ledger, call, { ...call, outcome, output: 'said so' }, NOW);
    },
    approve: () => approve(summary, ledger, { gate: 'outage', digest: summary.gate.digest, by: 'bob' }, NOW),
    repeat: () => amend(summary, amendmentSchema.parse({ by: 'ann' }), NOW),
  };
}

test("hooks run in the config's order, each under one key however often it is asked", () => {
  const run = start();
  expect([run.pass((it) => callHooks(it, OCCASION, [], () => false)), run.calls()]).toEqual([false, []]);
  run.pass();
  const [{ key }] = run.due();
  run.answer('not-yet');
  expect(run.due()).toEqual([]);
  run.pass();
  run.answer('failed');
  expect([run.pass(), run.pass(), run.due()]).toEqual([false, false, []]);
  run.repeat();
  run.pass();
  expect([run.due(), run.summary.gate]).toMatchObject([[{ key, name: 'dns', attempt: 3 }], null]);
  run.answer('done');
  run.pass();
  run.answer('done');
  expect([run.pass(), run.calls(), run.summary.hookAnswers]).toEqual([true, ['dns done', 'cache done'], undefined]);
});

test.each([
  [[], 'dns failed'],
  [['outage'], 'dns failed'],
  [['outage:HookFailed'], 'dns passed'],
])('with %j approved in advance, a failure leaves %s', (inAdvance, expected) => {
  const run = start(inAdvance);
  run.pass();
  run.answer('failed');
  // Later damage gives the answer in advance a record that reaches past the failure.
  run.pass();
  run.pass((it) => [callHooks(it, OCCASION, []), it.isApproved('outage', traffic('b'))][0]);
  run.pass();
  expect(run.calls()[0]).toBe(expected);
});

test('passing one failure passes no other', () => {
  const run = start();
  run.pass();
  run.answer('failed');
  run.pass();
  expect(run.view().gate.objects).toMatchObject([{ name: 'dns', message: 'the before-release hook dns said so' }]);
  run.approve();
  run.pass();
  run.answer('failed');
  expect([run.pass(), run.calls()]).toEqual([false, ['dns passed', 'cache failed']]);
});

test.each([
  ['what it was told', 1, {}, 'done', ['a']],
  ['nothing if it has failed', 1, {}, 'failed', []],
  ['nothing if it could not be told all', MOST_OBJECTS + 1, {}, 'done', []],
  ['nothing of a protected cluster', 1, { inPerson: ['outage'] }, 'done', []],
] as const)('a hook answers %s', (_, count, facts, outcome, expected) => {
  const run = start();
  Object.assign(run.summary.facts, facts);
  const asking =
    (...names: string[]) =>
    (it: Pass) => {
      callHooks(it, OCCASION, Array(count).fill(service('a')));
      return names.map((name) => it.isApproved('outage', traffic(name))).every(Boolean);
    };
  run.pass(asking('a'));
  run.pass(asking('a', 'late'));
  run.answer(outcome);
  const answered = run
    .view()
    .receipt.approvals.flatMap(({ by, objects }) => objects.map(({ name }) => `${name} by ${by}`));
  expect(answered).toEqual(expected.map((name) => `${name} by the hook dns`));
});

test('a cancel stops the call under way, and undoes it and those before it, the last first', () => {
  const run = start();
  run.pass();
  run.answer('done');
  run.pass();
  cancel(run.summary, NOW);
  expect(run.due()).toEqual([]);
  const undo = (it: Pass) => undoHooks(it, 'm', () => false);
  for (const name of ['cache', 'dns']) {
    expect([run.pass(undo), run.due()]).toMatchObject([false, [{ name, undo: true, objects: [] }]]);
    run.answer('done');
  }
  expect([run.pass(undo), run.calls()]).toEqual([
    true,
    ['dns done', 'cache interrupted', 'undo cache done', 'undo dns done'],
  ]);
});

const db = { apiVersion: 'apps/v1', kind: 'StatefulSet', name: 'db' };
const copying = (isDue: boolean) => (it: Pass) => callHooks(it, stopOf(it, db), [db], () => isDue);

test('a "not yet" is asked again only while the call is due, and not after it is called off', () => {
  const run = start();
  run.pass(copying(true));
  run.answer('not-yet');
  expect([run.pass(copying(false)), run.due(), run.calls()]).toEqual([false, [], ['copy running']]);
  run.pass(copying(true));
  expect(run.due()).toMatchObject([{ attempt: 2 }]);
  run.pass((it) => (callOffHooks(it, stopOf(it, db), 'it is harmful'), true));
  expect([run.due(), run.view().receipt.warnings]).toMatchObject([[], [{ reason: 'HookSkipped' }]]);
});

test('a workload that has run again is copied again, under a new key', () => {
  const run = start();
  run.pass(copying(true));
  const [first] = run.due();
  run.answer('done');
  expect(run.pass(copying(true))).toBe(true);
  run.pass((it) => (outdateCalls(it, [db]), true));
  expect([run.pass(copying(true)), run.calls()]).toEqual([false, ['copy done', 'copy running']]);
  expect(run.due()[0].key).not.toBe(first.key);
});

test('a stop that cannot be seen asks before its hook is skipped', () => {
  const run = start();
  expect(run.pass((it) => acceptsSkippedHooks(it, [db]))).toBe(false);
  expect(run.view().gate.objects).toMatchObject([{ name: 'db', reason: 'HookSkipped' }]);
});

test('an undo is told only of the addresses whose backends all stand', () => {
  const run = start();
  run.pass((it) => callHooks(it, { ...OCCASION, needs: [['web'], ['db']] }, [service('a'), service('b')]));
  cancel(run.summary, NOW);
  run.pass((it) => undoHooks(it, 'm', (needs) => needs.includes('web')));
  expect(run.due()).toMatchObject([{ undo: true, objects: [{ name: 'a' }] }]);
});
