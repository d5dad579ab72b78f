import { readFile } from 'node:fs/promises';
import path from 'node:path';
import { runCli, startCli } from '../support/cli.js';
import { Unmoor } from '../support/library.js';
import { deadCluster, writeConfig } from '../support/orphans.js';
import { eventually, Scenario } from '../support/scenario.js';

const s = new Scenario({ detached: true });

test('a schedule outlives its worker and its Temporal server, and can be paused, resumed and deleted', async () => {
  const env = { UNMOOR_STATE_DIR: s.stateDir };
  const schedule = (...args: string[]) => runCli(['schedule', ...args, '-o', 'json'], env);
  const startWorker = () => {
    const worker = startCli(['worker'], env);
    s.afterTest(() => worker.child.kill() && worker.ended);
    return worker;
  };
  const isRemovedUnwatched = async (name: string) => {
    const cluster = deadCluster(`${s.ns}-${name}`, { 't-env': 'dev' });
    await s.create(cluster);
    await eventually(`${name} to be removed`, async () => !(await s.has(s.hub, cluster)));
  };
  const config = await writeConfig(s, {
    approvals: { standing: [{ selector: 't-env=dev', deadFor: '0', owner: 'ops' }] },
  });
  const worker = startWorker();
  const flags = ['--config', config, '--every', '5s', '--delete', '--min-age', '0s', '--dead-after', '0s'];
  const created = await schedule('create', 'dev', ...flags);
  expect([created.code, created.json]).toMatchObject([0, { name: 'dev', hub: 'lab', everyMs: 5000, paused: false }]);
  await isRemovedUnwatched('before');

  const server = Number.parseInt(await readFile(path.join(s.stateDir, 'temporal', 'server.pid'), 'utf8'));
  worker.child.kill('SIGKILL');
  process.kill(server, 'SIGKILL');
  await worker.ended;
  startWorker();

  await isRemovedUnwatched('after');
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
