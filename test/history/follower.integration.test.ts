import { randomUUID } from 'node:crypto';
import { Client, Connection } from '@temporalio/client';
import { Follower, readRun } from '../../history/read.js';
import type { TemporalServer } from '../../worker/server.js';
import { openTemporal } from '../../worker/temporal.js';
import { copyEmptyDatabaseInto } from '../support/state-folder.js';
import { scratchFolders } from '../worker/support.js';

let [server, client]: [TemporalServer?, Client?] = [];
// Registered first, so that the server stops before its folder is removed.
afterAll(async () => {
  await client.connection.close();
  await server.release();
});
const newFolder = scratchFolders();

beforeAll(async () => {
  const stateDir = newFolder();
  await copyEmptyDatabaseInto(stateDir);
  server = await openTemporal({ stateDir, env: process.env });
  client = new Client({
    connection: await Connection.connect({ address: server.address }),
    namespace: server.namespace,
  });
});

test.each([0, 1, 2])('a follower sees a request that comes after %i failed workflow tasks', async (failures) => {
  const [id, { namespace }, follower] = [randomUUID(), server, new Follower()];
  const handle = await client.workflow.start('unserved', { workflowId: id, taskQueue: id });
  const follow = async () => {
    const { runId, historyLength } = await handle.describe();
    // A follower that asks for more than there is waits for the next event.
    return client.withDeadline(Date.now() + 15_000, () => follower.readRun(client, id, runId, historyLength));
  };
  for (let failed = 0; failed < failures; failed += 1) {
    const { taskToken } = await client.withDeadline(Date.now() + 60_000, () =>
      client.workflowService.pollWorkflowTaskQueue({ namespace, taskQueue: { name: id } }),
    );
    await client.workflowService.respondWorkflowTaskFailed({ namespace, taskToken });
  }
  expect((await follow()).hasUnseenRequest).toBe(false);
  expect((await follow()).hasUnseenRequest).toBe(false);

  await handle.signal('pause');

  expect(await follow()).toMatchObject({ hasUnseenRequest: true, hasUnseenStop: true });
  expect(await follow()).toEqual(await readRun(client, id));
});
