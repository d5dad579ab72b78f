import { lifeOf } from '../../hubs/kubefleet/eviction/life.js';

interface Look {
  now: number;
  heartbeat: string;
  fresh?: boolean;
  unpausedAt?: string;
}

/** What the last of these passes makes of a target that there is no way into. */
async function lifeAfter(looks: Look[]) {
  const caches = new Map();
  const cache = (Cache) => caches.get(Cache) ?? caches.set(Cache, new Cache()).get(Cache);
  const session = { cache, source: async () => ({}) };
  const copy = { cluster: 'member2', binding: { metadata: { uid: 'binding' } }, works: [] };
  let life;
  for (const { now, heartbeat, fresh = false, unpausedAt } of looks) {
    const cluster = { metadata: { name: 'member2', uid: 'two' }, spec: { heartbeatPeriodSeconds: 60 }, heartbeat };
    const snapshot = { name: 'member1', cluster: () => cluster, isHost: () => true };
    const summary = { unpaused: unpausedAt && { at: unpausedAt } };
    const pass = { session, summary, now, fresh, target: { name: 'member1' } };
    ({ life } = await lifeOf(pass as any, snapshot as any, copy as any));
  }
  return life;
}

const SEEN_ALIVE = [
  { now: 1000, heartbeat: 'a' },
  { now: 2000, heartbeat: 'b' },
];
const repeat = (now: number, unpausedAt?: string) => ({ now, heartbeat: 'b', fresh: true, unpausedAt });

test.each([
  ['counts in the repeat of its pass on a slow list', [repeat(10_000)], 'alive'],
  ['does not count in a second repeat', [repeat(10_000), repeat(11_000)], 'awaited'],
  ['does not count after a list that took too long', [repeat(18_000)], 'awaited'],
  ['does not count after an unpause', [repeat(3000, '2026-01-01T00:00:00Z')], 'awaited'],
])('a heartbeat %s', async (_, later, expected) => {
  expect(await lifeAfter([...SEEN_ALIVE, ...later])).toBe(expected);
});
