import { endingsAfter } from '../../model/roll/clusters.js';
import { checkpointBefore, inStages, letsNextBegin } from '../../model/roll/order.js';

/** From "PHASE", "PHASE STAGE" or "PHASE STAGE ENDED". */
const clustersOf = (...texts: string[]): any[] =>
  texts.map((text, order) => {
    const [phase, stage, ended] = text.split(' ');
    return { target: { name: `m${order + 1}` }, order, phase, stage, ended: ended && Number(ended) };
  });
const nextOf = (clusters: any[]) => clusters.find(({ phase }) => phase === 'pending');

test.each([
  [undefined, 'a b c d e'],
  ['ring', 'd:2 b:10 a:canary e:canary c:no label'],
  ['ring=canary,10', 'a:canary e:canary b:10 d:2 c:no label'],
])('--order-by %s', (orderBy, expected) => {
  const rings = { a: 'canary', b: '10', c: undefined, d: '2', e: 'canary' };
  const ordered = inStages(Object.keys(rings), (name) => (rings[name] ? { ring: rings[name] } : {}), orderBy);
  expect(ordered.map((pair) => pair.filter(Boolean).join(':')).join(' ')).toBe(expected);
});

test.each([
  [['done', 'skipped', 'pending'], undefined, true],
  [['maintenance', 'returning', 'pending'], undefined, true],
  [['draining', 'pending'], undefined, false],
  [['restoring', 'pending'], undefined, false],
  [['soaking', 'pending'], undefined, false],
  [['failed', 'pending'], undefined, false],
  [['maintenance canary', 'pending prod'], undefined, false],
  [['maintenance', 'pending'], '1', false],
  [['done', 'maintenance', 'pending'], '1', true],
])('after %j, with --approve-after %s, the next may begin: %s', (texts, approveAfter, expected) => {
  const clusters = clustersOf(...texts);
  expect(letsNextBegin(clusters, nextOf(clusters), approveAfter)).toBe(expected);
});

test.each([
  [['done', 'pending'], undefined, undefined],
  [['done', 'pending'], '2', undefined],
  [['done', 'skipped', 'pending'], '2', 'the first 2 clusters'],
  [['done a', 'pending a'], 'stage', undefined],
  [['done a', 'done b', 'pending c'], 'stage', 'the stage b'],
])('after %j, --approve-after %s asks about %s', (texts, approveAfter, expected) => {
  const clusters = clustersOf(...texts);
  expect(checkpointBefore(clusters, nextOf(clusters), approveAfter)).toBe(expected);
});

test('a stage ends with the last of its clusters to end', () => {
  expect(endingsAfter(1, clustersOf('done a 3', 'skipped a 1', 'done a 2', 'pending b'))).toEqual([
    'm3 is done (2 of 4)',
    'm1 is done (3 of 4), which ends the stage a',
  ]);
});
