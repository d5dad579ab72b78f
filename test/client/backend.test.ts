import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { Backend } from '../../client/backend.js';

test('a history of more than 4 MB can be read', async () => {
  const stateDir = await mkdtemp(path.join(tmpdir(), 'unmoor-test-'));
  const backend = await Backend.open(stateDir, () => undefined);
  try {
    const handle = await backend.client.workflow.start('large', { workflowId: 'large', taskQueue: 'nobody' });
    for (let count = 0; count < 5; count++) await handle.signal('page', 'x'.repeat(1_000_000));
    const { events } = await handle.fetchHistory();
    expect(events.filter((event) => event.workflowExecutionSignaledEventAttributes)).toHaveLength(5);
  } finally {
    await backend.close();
    await rm(stateDir, { recursive: true, force: true });
  }
});
