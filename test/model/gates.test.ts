import { approve, reviewGates } from '../../model/approvals.js';
import { objectionTo } from '../../model/gates.js';
import { Ledger } from '../../model/ledger.js';
import { type GateName, requestSchema } from '../../model/request.js';
import { present } from '../../model/teardown.js';
import { amend, newSummary } from '../../model/transitions.js';

const NOW = '2026-01-01T00:00:00Z';
const object = (name: string) => ({ apiVersion: 'apps/v1', kind: 'Deployment', name, uid: name });
const namesOf = (objects: { name: string }[] = []) => objects.map(({ name }) => name);

function start(inAdvance: GateName[] = []) {
  const request = { by: 'ann', approve: inAdvance, hub: { id: 'h', name: 'hub' }, target: object('member1') };
  const summary = newSummary('id', 'unjoin', requestSchema.parse(request), NOW);
  const ledger = new Ledger();
  const damage = (name: string) => ({ ...object(name), reason: 'NoPlacement', message: '', round: summary.round });
  const view = (limit = 1000) => present(summary, ledger, limit);
  return {
    summary,
    ledger,
    view,
    /** One reconcile. Returns the digest that the gate then shows. */
    reconcile(added: string[], { gone = [] as string[], gate = 'outage' as GateName, idle = true, fields = {} } = {}) {
      summary.round += 1;
      summary.idle = idle;
      for (const name of gone) ledger.drop(`damage.${gate}`, damage(name));
      for (const name of added) ledger.put(`damage.${gate}`, { ...damage(name), ...fields });
      reviewGates(summary, ledger, NOW);
      return summary.gate?.digest ?? '';
    },
    objection: (digest: string, gate: GateName = 'outage') => objectionTo(summary, { gate, digest }),
    approve: (digest: string) => approve(summary, ledger, { gate: 'outage', digest, by: 'bob' }, NOW),
    approvals: () => view().receipt.approvals.map((it) => [it.gate, it.by, it.inAdvance, namesOf(it.objects)]),
  };
}

test('a gate opens once nothing else moves, and then stays open', () => {
  const run = start();
  run.reconcile(['a'], { idle: false });
  expect(run.view()).toMatchObject({ state: 'running', gate: null });
  run.reconcile([]);
  run.reconcile([], { idle: false });
  expect(run.view()).toMatchObject({ state: 'waiting', gate: { name: 'outage', objects: [{ name: 'a' }] } });
});

test('an answer needs the open gate and its digest', () => {
  const run = start();
  expect(run.objection('')).toMatch(/no gate is open/);
  const digest = run.reconcile(['a']);
  expect(run.objection(digest)).toBeUndefined();
  expect(run.objection(digest, 'abandon')).toMatch(/open gate is outage/);
  expect(run.objection('')).toContain(digest);
});

test.each([
  ['another object', ['b'], {}],
  ['another object in place of the first', ['b'], { gone: ['a'] }],
  ['the same name with a new UID', ['a'], { gone: ['a'], fields: { uid: 'new' } }],
  ['another harm to the same object', ['a'], { fields: { reason: 'DataLoss' } }],
])('%s makes the shown digest stale', (_, added, options) => {
  const run = start();
  const shown = run.reconcile(['a']);
  const current = run.reconcile(added, options);
  expect(run.objection(shown)).toContain(current);
  expect(run.objection(current)).toBeUndefined();
});

test('shrunk damage accepts the shown digest, and what then comes back asks again', () => {
  const run = start();
  const shown = run.reconcile(['a', 'b']);
  run.reconcile([], { gone: ['b'] });
  expect(run.objection(shown)).toBeUndefined();
  run.approve(shown);
  run.reconcile(['b']);
  expect(namesOf(run.view().gate?.objects)).toEqual(['b']);
  expect(run.approvals()).toEqual([['outage', 'bob', false, ['a']]]);
});

test('the shown digest is accepted however often the damage shrinks', () => {
  const run = start();
  const names = Array.from({ length: 30 }, (_, index) => `w${index}`);
  const shown = run.reconcile(names);
  for (const name of names.slice(1)) run.reconcile([], { gone: [name] });
  expect(run.objection(shown)).toBeUndefined();
});

test('damage that goes away closes the gate', () => {
  const run = start();
  run.reconcile(['a']);
  run.reconcile([], { gone: ['a'] });
  expect(run.view()).toMatchObject({ gate: null, receipt: { approvals: [] } });
});

test('more damage after an approval asks again, for the new objects alone', () => {
  const run = start();
  const first = run.reconcile(['a']);
  run.approve(first);
  expect(run.reconcile([])).toBe('');
  const second = run.reconcile(['b']);
  expect(run.objection(first)).toContain(second);
  run.approve(second);
  expect(run.approvals()).toEqual([
    ['outage', 'bob', false, ['a']],
    ['outage', 'bob', false, ['b']],
  ]);
});

test('an advance approval covers every opening of its own gate, and is recorded with the objects', () => {
  const run = start(['outage', 'final']);
  expect([run.reconcile(['a']), run.reconcile(['b'], { idle: false })]).toEqual(['', '']);
  run.reconcile(['c'], { gate: 'abandon' });
  expect(run.view().gate?.name).toBe('abandon');
  expect(run.approvals()).toEqual([['outage', 'ann', true, ['a', 'b']]]);
});

test('an advance approval that joins later closes the open gate, and claims nothing approved before', () => {
  const run = start();
  run.approve(run.reconcile(['a']));
  run.reconcile(['b']);
  amend(run.summary, { by: 'cy', approve: ['outage'], memberKubeconfig: false });
  expect(run.reconcile([])).toBe('');
  expect(run.approvals()).toEqual([
    ['outage', 'bob', false, ['a']],
    ['outage', 'cy', true, ['b']],
  ]);
});

describe('present', () => {
  test('cuts every list, sorted, and counts it in full', () => {
    const run = start();
    run.approve(run.reconcile(['c', 'b', 'a']));
    run.reconcile(['g', 'f', 'e', 'd']);
    for (const name of 'zyxwv') run.ledger.put('plan.move', object(name));
    const { plan, gate, receipt, counts } = run.view(2);
    expect([plan.move, gate?.objects, receipt.approvals[0]?.objects].map(namesOf).join(' ')).toBe('v,w d,e a,b');
    expect(counts).toMatchObject({
      'plan.move': 5,
      'gate.objects': 4,
      'receipt.approvals.0.objects': 3,
      'receipt.moved': 0,
    });
  });

  test.each([
    [undefined, false],
    ['cancelled', false],
    ['failed', false],
    ['completed', true],
  ] as const)('a clean member whose teardown ended as %s is safe to destroy: %s', (as, safe) => {
    const run = start();
    Object.assign(run.summary, { ended: as && { as, at: NOW }, facts: { safeToDestroy: true } });
    expect(run.view()).toMatchObject({ state: as ?? 'running', receipt: { safeToDestroy: safe } });
  });
});
