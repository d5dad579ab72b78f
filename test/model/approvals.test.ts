import { approvalFor } from '../../activities/supervisor.js';
import { reviewGates } from '../../model/approvals.js';
import { currentDetailsOf, staticSummaryOf } from '../../model/details.js';
import { expiryOf } from '../../model/gates.js';
import { matcherOf, parseSelector } from '../../model/label-selector.js';
import { Ledger } from '../../model/ledger.js';
import { identityOf, personIn } from '../../model/person.js';
import { objectionToTaking } from '../../model/protection.js';
import { requestSchema } from '../../model/request.js';
import { present, shortenLists } from '../../model/teardown.js';
import { literal } from '../../model/text.js';
import { expireIfDue, newSummary } from '../../model/transitions.js';

const at = (minute: number) => new Date(Date.UTC(2026, 0, 1, 0, minute)).toISOString();
const object = (name: string) => ({ apiVersion: 'v1', kind: 'ConfigMap', name, uid: name });

function atGate(request: object = {}) {
  const given = { by: 'ann', hub: { id: 'h', name: 'hub' }, target: object('a'), ...request };
  const summary = newSummary('id', 'delete', requestSchema.parse(given), at(0));
  const ledger = new Ledger();
  Object.assign(summary, { idle: true, policy: { expireAfterMs: 600_000 } });
  const damage = (name: string, minute: number) => {
    ledger.put('damage.abandon', { ...object(name), reason: 'Stuck', message: '', round: ++summary.round });
    reviewGates(summary, ledger, at(minute));
  };
  damage('a', 1);
  return { summary, ledger, damage };
}

test.each([
  ['env=prod', true],
  ['env == prod, tier', true],
  ['env=prod,tier=silver', false],
  ['env!=dev', true],
  ['zone!=a', true],
  ['env in (dev, prod),!example.com/test', true],
  ['env notin (dev,prod)', false],
  ['constructor', false],
  ['empty=', true],
])('the selector %s matches: %s', (selector, matches) => {
  expect(parseSelector(selector)).toBeDefined();
  expect(matcherOf([selector])({ env: 'prod', tier: 'gold', empty: '' })).toBe(matches ? selector : undefined);
});

test.each(['', 'env=prod,', 'env: prod', 'env=a b', 'env in prod', 'env in ()', 'size>1', 'env=prod*'])(
  'refuses the selector "%s"',
  (selector) => expect(parseSelector(selector)).toBeUndefined(),
);

test.each([
  [{ reason: 'CHG-1' }, undefined],
  [{ reason: ' ' }, 'Protected'],
  [{ reason: 'CHG-1', bySelector: true }, 'PassedOver'],
  [{ reason: 'CHG-1', swept: {} }, 'PassedOver'],
])('a request with %j for something protected gets the objection %s', (fields, code) => {
  const request = { ...atGate().summary.request, ...fields } as any;
  expect(objectionToTaking([{ object: object('a'), selector: 'env', named: true }], request)?.code).toBe(code);
});

test('a gate expires from its opening, however its damage grows', () => {
  const { summary, damage } = atGate();
  damage('b', 9);
  expect([expireIfDue(summary, at(10)), summary.cancel]).toEqual([false, undefined]);
  expect(expireIfDue(summary, at(11))).toBe(true);
  expect(summary).toMatchObject({ gate: null, approvals: [], cancel: { expired: true, tooLate: false } });
});

test("a gate does not expire past the point of no return, nor in a batch's teardown", () => {
  const [late, item] = [atGate().summary, atGate({ batch: { id: 'b', leaving: [] } }).summary];
  late.pastPointOfNoReturn = true;
  for (const summary of [late, item])
    expect([expiryOf(summary), expireIfDue(summary, at(99)), summary.gate.name]).toEqual([undefined, false, 'abandon']);
});

test('nor does the maintenance gate', () => {
  const { summary } = atGate();
  summary.gate.name = 'maintenance';
  expect(expiryOf(summary)).toBeUndefined();
});

test("a supervisor does not show a gate that its teardown's answer in advance is about to close", () => {
  const { summary, ledger } = atGate();
  const shown = [];
  const tracker = { isApproved: (_, { name }) => (shown.push(name), false), signerOf: () => undefined };
  approvalFor(tracker, { summary, ledger } as any);
  summary.approvedInAdvance.push({ gate: 'abandon', by: 'ann', reason: null });
  approvalFor(tracker, { summary, ledger } as any);
  expect(shown).toEqual(['a']);
});

test('text stays text in Markdown', () => {
  expect(literal('[a](b) <i>')).toBe('`[a](b) <i>`');
  expect(literal('`` a\n\n# b`')).toBe('``` `` a\\u000a\\u000a# b` ```');
});

test("the UI's texts stay small for any teardown", () => {
  const { summary, ledger, damage } = atGate({ target: object('名'.repeat(253)) });
  for (let index = 0; index < 100; index++) damage(`${index}`.padEnd(1000, 'x'), 2);
  const details = currentDetailsOf(summary, ledger, { namespace: 'unmoor', needsCode: false });
  expect(details).toContain('and 93 more');
  expect(details.length).toBeLessThan(6000);
  expect(Buffer.byteLength(staticSummaryOf(summary))).toBeLessThanOrEqual(400);
});

test('an exported receipt is shortened as a live one is', () => {
  const { summary, ledger } = atGate({ approve: ['abandon'] });
  for (const name of 'bcd') ledger.put('damage.abandon', { ...object(name), reason: 'Stuck', message: '', round: 1 });
  for (const name of 'abc')
    for (const list of ['plan.delete', 'receipt.deleted'] as const) ledger.put(list, object(name));
  expect(shortenLists(present(summary, ledger, Infinity), 2)).toEqual(present(summary, ledger, 2));
});

test("a name cannot pass for a cancel's authentication", () => {
  const person = { by: identityOf({ by: 'ann', authenticatedBy: 'TokenReview' }), authenticatedBy: 'local user' };
  expect(personIn(identityOf(person))).toEqual(person);
  expect(personIn('ann@host')).toEqual({ by: 'ann@host', authenticatedBy: 'Temporal client' });
});
