import { SignsOfLife } from '../../reconcile/evidence/signs-of-life.js';

/** Each pass is its time, the sign that it sees, and the time of the unpause that it knows of. */
test.each<[string, [number, string, number?][], string]>([
  [
    'a sign that was seen to change',
    [
      [1000, 'a'],
      [2000, 'b'],
      [3000, 'b'],
    ],
    'alive',
  ],
  [
    'one that changed before an unpause',
    [
      [1000, 'a'],
      [2000, 'b'],
      [4000, 'b', 3000],
    ],
    'awaited',
  ],
  [
    'the same, with a last pass of the pause after it',
    [
      [1000, 'a'],
      [2000, 'b'],
      [3500, 'b'],
      [4000, 'b', 3000],
    ],
    'awaited',
  ],
  [
    'one that changes after an unpause',
    [
      [1000, 'a'],
      [4000, 'a', 3000],
      [4500, 'b', 3000],
    ],
    'alive',
  ],
  [
    'one that changed before an unpause from a clock that is ahead',
    [
      [1000, 'a'],
      [2000, 'b'],
      [3000, 'b', 9000],
    ],
    'awaited',
  ],
  [
    'one under an unpause from a clock that is ahead',
    [
      [1000, 'a', 9000],
      [2000, 'b', 9000],
    ],
    'alive',
  ],
])('%s', (_, passes, expected) => {
  const signs = new SignsOfLife();
  const lives = passes.map(([now, sign, unpausedAt]) => {
    const summary = { unpaused: unpausedAt && { at: new Date(unpausedAt).toISOString() } };
    return signs.lifeOf({ now, summary } as any, 'member', sign, 60_000);
  });
  expect(lives.at(-1)).toBe(expected);
});
