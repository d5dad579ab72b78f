import { readdirSync, readFileSync } from 'node:fs';
import { DefaultLogger, Runtime, Worker } from '@temporalio/worker';
import { createActivities } from '../../activities/index.js';
import { Records } from '../../history/records.js';
import { ADAPTERS } from '../../hubs/registry.js';
import { ACTIVITIES } from '../../model/activity-names.js';
import { worstFirst } from '../../model/severity.js';
import * as workflows from '../../workflows/index.js';
import { fold, unpack } from './recording.mjs';

const read = (file: string) => readFileSync(new URL(file, import.meta.url), 'utf8');
const recordings = readdirSync(new URL('histories', import.meta.url), { recursive: true, encoding: 'utf8' })
  .filter((name) => name.endsWith('.json'))
  .sort()
  .map((name) => ({ name, ...JSON.parse(read(`histories/${name}`)) }));
const bundle = read('../../dist/workflows/bundle.js');

/** Those that do not replay, with the reason. */
async function replay(code: string, chosen: typeof recordings) {
  const failures: string[] = [];
  const histories = chosen.map(({ id, events }) => ({ workflowId: id, history: unpack(events) }));
  let replayed = 0;
  for await (const { error } of Worker.runReplayHistories({ workflowBundle: { code } }, histories)) {
    const { name } = chosen[replayed++];
    if (error) failures.push(`${name}: ${error.name}: ${error.message}`);
  }
  expect(replayed).toBe(chosen.length);
  return failures;
}

beforeAll(() => void Runtime.install({ logger: new DefaultLogger('ERROR'), shutdownSignals: [] }));

test('every workflow type has a recording', () => {
  expect([...new Set(recordings.map(({ type }) => type))].sort()).toEqual(Object.keys(workflows).sort());
});

// The recordings pin the released names: one that is renamed or dropped is still in them.
test('the activities of the table, of a worker and of the recordings have the same names', () => {
  const { activities } = createActivities(ADAPTERS, { kubeconfigs: { find: async () => undefined } });
  const completed = recordings.flatMap(({ events }) =>
    events.flatMap(({ activityTaskCompletedEventAttributes: end }) => {
      const start = end && events.find(({ eventId }) => eventId === end.scheduledEventId);
      return start?.activityTaskScheduledEventAttributes.activityType.name ?? [];
    }),
  );

  expect(new Set(Object.keys(activities))).toEqual(new Set(completed));
  expect(new Set(Object.keys(ACTIVITIES))).toEqual(new Set(completed));
});

test("every recording replays on today's workflows", async () => {
  expect(await replay(bundle, recordings)).toEqual([]);
});

test('a workflow that calls another activity than it did fails the replay', async () => {
  const changed = bundle.replaceAll(/\.reconcilers\.cordon\b/g, '.reconcilers.evictBindings');
  const chosen = recordings.filter(({ name }) => /^0\.1\.0.unjoin-(at-plan-gate|mid-eviction)/.test(name));

  expect(await replay(changed, chosen)).toEqual([
    expect.stringMatching(/unjoin-mid-eviction.json: DeterminismViolationError: .*cordon/),
  ]);
});

test.each(recordings.filter(({ teardown }) => teardown))(
  "today's client reads $name as the build that recorded it did",
  async (recording) => {
    // Only the order of the risks is today's.
    const { plan } = recording.teardown;
    const expected = { ...recording.teardown, plan: { ...plan, risks: worstFirst(plan.risks) } };
    expect(await fold(Records, recording)).toMatchObject(expected);
  },
);
