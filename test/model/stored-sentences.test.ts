import { Ledger } from '../../model/ledger.js';
import { requestSchema } from '../../model/request.js';
import { keptCodeOf, revertedEditOf } from '../../model/stored-sentences.js';
import { present } from '../../model/teardown.js';
import { newSummary } from '../../model/transitions.js';

test.each([
  ['--keep-workloads', 'KeepWorkloads'],
  ['--keep app=db matches it', 'KeepSelector'],
  ['--keep keeps Deployment shop/db, which needs it', 'KeepSelector'],
  ['protected by the label unmoor.io/protected', 'Protected'],
  ['another hub has joined this cluster under the same name, and uses it too', 'Namesake'],
  ['a new cluster of that name, which may be this member, has it placed', 'Successor'],
  ['the hub does not manage it', undefined],
  ['Deployment shop/db stays, and uses it', undefined],
  [undefined, undefined],
])('the stored reason %p has the cause %s', (stored, code) => {
  expect([keptCodeOf({ reason: stored }), keptCodeOf({ keep: stored })]).toEqual([code, code]);
});

test.each([
  ['the cordon was reverted by the field manager flux', 'Cordon'],
  ['the raised numberOfClusters was reverted by the field manager flux', 'Surge'],
  ['the exclusion of the cluster was reverted by the field manager flux', 'Avoidance'],
])('the stored blocker %p is about the edit %s', (message, edit) => expect(revertedEditOf({ message })).toBe(edit));

test('a new record keeps its code whatever its sentence, and users see only the sentence', () => {
  const target = { apiVersion: 'v1', kind: 'Cluster', name: 'edge', uid: 'uid' };
  const kept = { ...target, reason: '--keep it' };
  const blocker = { object: target, reason: 'Reverted', message: 'the cordon', remedy: '', since: '' };
  const ledger = new Ledger();
  ledger.apply([
    ...['plan.keep', 'receipt.kept', 'shared', 'inventory'].map((list) => ({
      list,
      put: [{ ...kept, code: 'Namesake' }],
      drop: [],
    })),
    { list: 'blockers', put: [{ ...blocker, code: 'Surge' }], drop: [] },
  ]);
  for (const list of ['plan.keep', 'receipt.kept', 'shared', 'inventory'])
    expect(ledger.items(list).map(keptCodeOf)).toEqual(['Namesake']);
  expect(ledger.items('blockers').map(revertedEditOf)).toEqual(['Surge']);

  const request = requestSchema.parse({ by: 'a', hub: { id: 'h', name: 'h' }, target });
  const { plan, receipt, blockers } = present(newSummary('id', 'unjoin', request, '2026-01-01T00:00:00Z'), ledger, 9);
  expect([plan.keep, receipt.kept, blockers]).toEqual([[kept], [kept], [blocker]]);
});
