import { spawnSync } from 'node:child_process';
import { cpSync, existsSync, readdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Client, Connection } from '@temporalio/client';
import sqlite from 'node-sqlite3-wasm';
import { CLI } from '../../io/package-root.js';
import { layoutOf, sqliteFileIn } from '../../worker/embedded/layout.js';
import { serverVersionOf } from '../../worker/embedded/server-version.js';
import { findPinnedProgram, findProgram } from '../../worker/programs/index.js';
import { openTemporal } from '../../worker/temporal.js';
import { refusal, scratchFolders, until, writeScript } from './support.js';

const newFolder = scratchFolders();
/** A Temporal CLI with a server newer than the pinned one. */
const NEWER = process.env.UNMOOR_TEST_NEWER_TEMPORAL;
let [temporal, minor] = ['', 0];
let used: Awaited<ReturnType<typeof makeUsedFolder>>;
beforeAll(async () => {
  temporal = await findPinnedProgram('temporal', () => {}, process.env);
  minor = Number((await serverVersionOf(temporal, process.env)).split('.')[1]);
  used = await makeUsedFolder();
});

/** The pinned program on PATH, under another version. */
function onPath(ahead: number) {
  const folder = newFolder();
  writeScript(
    folder,
    'temporal',
    `[ "$1" = --version ] && echo 'Server 1.${minor + ahead}.0' && exit\nexec '${temporal}' "$@"`,
  );
  return { PATH: `${folder}:${process.env.PATH}`, UNMOOR_TEMPORAL_BIN: '' };
}

async function using<T>(stateDir: string, env: object, work: (client: Client) => Promise<T>) {
  const server = await openTemporal({ stateDir, env: { ...process.env, TEMPORAL_ADDRESS: '', ...env } });
  const connection = await Connection.connect(server.connectionOptions);
  try {
    return await work(new Client({ connection, namespace: server.namespace }));
  } finally {
    await connection.close();
    await server.release();
  }
}

async function contents(client: Client) {
  const listed = [];
  for await (const { workflowId, status } of client.workflow.list()) listed.push(`${workflowId} ${status.name}`);
  const { namespaceInfo } = await client.workflowService.describeNamespace({ namespace: 'unmoor' });
  const { events } = await client.workflow.getHandle('closed').fetchHistory();
  const { spec } = await client.schedule.getHandle('nightly').describe();
  return { listed: listed.sort(), namespace: namespaceInfo.id, events: JSON.stringify(events), spec };
}

async function makeUsedFolder() {
  const stateDir = newFolder();
  const before = await using(stateDir, { UNMOOR_TEMPORAL_BIN: temporal }, async (client) => {
    await client.workflow.start('any', { workflowId: 'open', taskQueue: 'test' });
    await (await client.workflow.start('any', { workflowId: 'closed', taskQueue: 'test' })).terminate();
    const action = { type: 'startWorkflow' as const, workflowType: 'any', taskQueue: 'test' };
    await client.schedule.create({ scheduleId: 'nightly', spec: { cronExpressions: ['0 0 29 2 *'] }, action });
    await until(async () => (await contents(client)).listed.join() === 'closed TERMINATED,open RUNNING');
    return contents(client);
  });
  return { database: layoutOf(stateDir).database, before };
}

function usedFolder(alterSchema?: string) {
  const stateDir = newFolder();
  const layout = layoutOf(stateDir);
  cpSync(used.database, layout.database, { recursive: true });
  if (alterSchema) {
    const db = new sqlite.Database(sqliteFileIn(layout.database));
    db.exec(`PRAGMA locking_mode = EXCLUSIVE; ${alterSchema}`);
    db.close();
  }
  const version = () => JSON.parse(readFileSync(join(layout.database, 'created-by.json'), 'utf8')).serverVersion;
  const backups = () => readdirSync(layout.folder).filter((name) => name.startsWith('database-'));
  return { stateDir, layout, before: used.before, version, backups, original: version() };
}

test.each([
  ['what is only in the write-ahead log', undefined],
  [
    'a schema that lacks a table and a column',
    `DROP TABLE timer_info_maps;
    CREATE TABLE fewer AS SELECT shard_id, namespace_id, workflow_id, run_id, create_request_id, state, status,
      start_time, last_write_version, data, data_encoding FROM current_executions;
    DROP TABLE current_executions; CREATE TABLE current_executions AS SELECT * FROM fewer; DROP TABLE fewer`,
  ],
])('the next server on PATH takes over a database with %s', async (_, alterSchema) => {
  const { stateDir, before, version, backups, original } = usedFolder(alterSchema);

  await using(stateDir, NEWER ? { UNMOOR_TEMPORAL_BIN: NEWER } : onPath(1), async (client) => {
    expect(await contents(client)).toEqual(before);
    await client.workflow.getHandle('open').terminate();
    await until(async () => (await contents(client)).listed.includes('open TERMINATED'));
  });

  expect([version() === original, backups()]).toEqual([false, [expect.stringContaining(original)]]);
});

test('with a server on PATH that is older, far newer, or has no place for some data, the pinned one is used', async () => {
  const unknownTable = "CREATE TABLE later (value); INSERT INTO later VALUES ('kept')";
  const { stateDir, layout, before, version, backups, original } = usedFolder(unknownTable);

  for (const ahead of [-1, 5, 1]) expect(await using(stateDir, onPath(ahead), contents)).toEqual(before);
  const insisted = { UNMOOR_TEMPORAL_BIN: await findProgram('temporal', () => {}, onPath(1)) };
  await expect(using(stateDir, insisted, contents)).rejects.toMatchObject(
    refusal('TemporalVersionMismatch', 'later.value'),
  );

  expect([version(), backups(), existsSync(layout.unfinishedDatabase)]).toEqual([original, [], false]);
});

test('a migration that was killed between its two renames is finished, and never taken for an empty folder', async () => {
  const { stateDir, layout, before } = usedFolder();
  renameSync(layout.database, layout.unfinishedDatabase);

  expect(await using(stateDir, { UNMOOR_TEMPORAL_BIN: temporal }, contents)).toEqual(before);
});

(process.platform === 'linux' ? test : test.skip).each([
  ['before', 0],
  ['after', 0],
  // Room for unmoor's own files, so that it is the server which fails, and cannot log why.
  ['before', 64],
])('a disk that fills up %s the first use, with %d KiB left, is named as the cause', (when, kib) => {
  const folder = newFolder();
  const list = `'${process.execPath}' '${CLI}' list --state-dir '${folder}/state' -o json`;
  const script = join(newFolder(), 'script');
  const firstUse = when === 'after' ? `${list} >/dev/null || exit 9` : '';
  const fill = `cat /dev/zero > '${folder}/filler'; truncate -s -${kib}K '${folder}/filler'`;
  writeFileSync(script, `mount -t tmpfs -o size=16m none '${folder}' || exit 9\n${firstUse}\n${fill}\n${list}`);

  const env = { ...process.env, TEMPORAL_ADDRESS: '', UNMOOR_TEMPORAL_BIN: temporal };
  const { status, stdout } = spawnSync('unshare', ['--map-root-user', '--mount', 'sh', script], {
    env,
    encoding: 'utf8',
  });

  expect([status, JSON.parse(stdout).error]).toEqual([
    2,
    { code: 'DiskFull', message: expect.stringContaining('is full') },
  ]);
});
