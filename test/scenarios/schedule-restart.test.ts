import { readFile } from 'node:fs/promises';
import path from 'node:path';
import { layoutOf } from '../../worker/embedded/layout.js';
import { isServerRunning } from '../../worker/embedded/server-process.js';
import { runWarmCli, startCli } from '../support/cli.js';
import { Unmoor } from '../support/library.js';
import { deadCluster, writeConfig } from '../support/orphans.js';
import { eventually, Scenario } from '../support/scenario.js';
import { copyEmptyDatabaseInto } from '../support/state-folder.js';
import { sharedWorker } from '../support/workers.js';

const s = new Scenario({ detached: true });

test('a schedule outlives its worker and its Temporal server, and can be paused, resumed and deleted', async () => {
  const env = { UNMOOR_STATE_DIR: s.stateDir };
  const schedule = (...args: string[]) => runWarmCli(['schedule', ...args, '-o', 'json'], env);
  const dies = async (name: string) => {
    const cluster = deadCluster(`${s.ns}-${name}`, { 't-env': 'dev' });
    await s.create(cluster);
    return cluster;
  };
  const isRemovedUnwatched = (cluster: ReturnType<typeof deadCluster>) =>
    eventually(`${cluster.metadata.name} to be removed`, async () => !(await s.has(s.hub, cluster)));
  const config = await writeConfig(s, {
    approvals: { standing: [{ selector: 't-env=dev', deadFor: '0', owner: 'ops' }] },
  });
  await copyEmptyDatabaseInto(s.stateDir);
  const worker = startCli(['worker'], env);
  s.afterTest(() => worker.child.kill() && worker.ended);
  const before = await dies('before');
  await eventually('the worker to start', () => (worker.output.stdout + worker.output.stderr).includes('Working for'));
  const flags = ['--config', config, '--every', '5s', '--delete', '--min-age', '0s', '--dead-after', '0s'];
  const created = await schedule('create', 'dev', ...flags);
  expect([created.code, created.json]).toMatchObject([0, { name: 'dev', hub: 'lab', everyMs: 5000, paused: false }]);
  await isRemovedUnwatched(before);

  const server = Number.parseInt(await readFile(path.join(s.stateDir, 'temporal', 'server.pid'), 'utf8'));
  worker.child.kill('SIGKILL');
  process.kill(server, 'SIGKILL');
  await worker.ended;
  await eventually('the server to die', () => !isServerRunning(layoutOf(s.stateDir)));
  const after = await dies('after');
  await sharedWorker.start(s.stateDir);
  s.afterTest(() => sharedWorker.stop());

  await isRemovedUnwatched(after);
  const paused = await schedule('pause', 'dev', '--reason', 'freeze');
  expect(paused.json).toMatchObject({
    paused: true,
    nextRunAt: null,
    note: expect.stringMatching(/^paused by .*: freeze$/),
  });
  const unmoor = new Unmoor({ stateDir: s.stateDir, worker: false });
  s.afterTest(() => unmoor.close());
  const { schedules } = unmoor;
  await expect(schedules.create({ name: 'dev', config, everyMs: 5000 })).rejects.toMatchObject({
    code: 'AlreadyExists',
  });
  expect((await schedules.list()).map(({ name, paused }) => [name, paused])).toEqual([['dev', true]]);
  expect((await schedules.resume('dev')).paused).toBe(false);
  await schedules.delete('dev');
  await expect(schedules.pause('dev')).rejects.toMatchObject({ code: 'UnknownSchedule' });
});
