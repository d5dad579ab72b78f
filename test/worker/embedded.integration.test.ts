import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { Client, Connection } from '@temporalio/client';
import { layoutOf, sqliteFileIn } from '../../worker/embedded/layout.js';
import { isServerRunning, stopServer } from '../../worker/embedded/server-process.js';
import { isPortFree } from '../../worker/ports.js';
import { findProgram } from '../../worker/programs/index.js';
import type { TemporalServer } from '../../worker/server.js';
import { openTemporal } from '../../worker/temporal.js';
import { copyEmptyDatabaseInto } from '../support/state-folder.js';
import { refusal, scratchFolders, until, writeScript } from './support.js';
import { buildUserProgram, startUser } from './user-process.js';

const newFolder = scratchFolders();
const env: NodeJS.ProcessEnv = { ...process.env, TEMPORAL_ADDRESS: '' };
const cleanUps: (() => unknown)[] = [];
let userProgram: string;

beforeAll(async () => {
  // Started as for a user, and not by the script that `npm test` puts on PATH.
  env.UNMOOR_TEMPORAL_BIN = process.env.UNMOOR_TEST_PLAIN_TEMPORAL ?? (await findProgram('temporal'));
  userProgram = await buildUserProgram(newFolder());
});
afterEach(async () => {
  for (const cleanUp of cleanUps.splice(0).reverse()) await cleanUp();
});

function stateFolder(prefix?: string) {
  const stateDir = newFolder(prefix);
  const layout = layoutOf(stateDir);
  const frozenFile = join(newFolder(), 'frozen');
  function pid() {
    try {
      return Number(readFileSync(layout.pidFile, 'utf8'));
    } catch {
      // A restart may remove it at any moment.
      return 0;
    }
  }
  cleanUps.push(() => existsSync(layout.folder) && stopServer(layout));
  return {
    stateDir,
    layout,
    pid,
    async open(options: Partial<Parameters<typeof openTemporal>[0]> = {}) {
      const server = await openTemporal({ stateDir, env, ...options });
      cleanUps.push(server.release);
      return server;
    },
    user(...args: string[]) {
      const user = startUser(userProgram, [stateDir, ...args], env);
      cleanUps.push(user.kill);
      return user;
    },
    /** A user that is frozen, with the lock held, as it starts the first or the second server. */
    frozenUser(atSecond: boolean) {
      const due = atSecond ? `[ -e '${layout.logFile}.1' ]` : 'true';
      const freeze = `kill -STOP $PPID && touch '${frozenFile}'`;
      const script = `case "$*" in *start-dev*) ${due} && ${freeze};; esac\nexec '${env.UNMOOR_TEMPORAL_BIN}' "$@"`;
      const wrapper = writeScript(newFolder(), 'temporal', script);
      const user = startUser(userProgram, [stateDir], { ...env, UNMOOR_TEMPORAL_BIN: wrapper });
      cleanUps.push(user.kill);
      return user;
    },
    isFrozen: () => existsSync(frozenFile),
    killServer: () => process.kill(pid(), 'SIGKILL'),
  };
}

async function folderWithDatabase() {
  const folder = stateFolder();
  await copyEmptyDatabaseInto(folder.stateDir);
  return folder;
}

async function clientOf(server: TemporalServer) {
  const connection = await Connection.connect(server.connectionOptions);
  cleanUps.push(() => connection.close());
  return new Client({ connection, namespace: server.namespace });
}

const startWorkflow = (client: Client, workflowId = 'one') =>
  client.workflow.start('heartbeating', { workflowId, taskQueue: 'test', workflowTaskTimeout: '2s' });
const statusOf = async (client: Client, id = 'one') => (await client.workflow.getHandle(id).describe()).status.name;
const portOf = ({ address }: TemporalServer) => Number(address.split(':')[1]);

async function occupy(port: number) {
  const squatter = createServer((socket) => socket.destroy()).listen(port, '127.0.0.1');
  await once(squatter, 'listening');
  cleanUps.push(() => squatter.close());
  return squatter;
}

test('a new folder, even one with an awkward name, gets a usable namespace with long retention and a UI', async () => {
  const folder = stateFolder(`it's 100% "odd"? #$x `);
  const server = await folder.open();
  const client = await clientOf(server);
  await startWorkflow(client);

  const { config } = await client.workflowService.describeNamespace({ namespace: 'unmoor' });
  expect(Number(config!.workflowExecutionRetentionTtl!.seconds)).toBeGreaterThanOrEqual(3650 * 86_400);
  expect(server).toMatchObject({ embedded: true, namespace: 'unmoor' });
  await until(async () => (await (await fetch(`${server.uiUrl}/api/v1/namespaces`)).text()).includes('"unmoor"'));
  expect(existsSync(sqliteFileIn(folder.layout.database))).toBe(true);

  await server.release();
  await until(() => isPortFree(portOf(server)));
  expect(await statusOf(await clientOf(await folder.open()))).toBe('RUNNING');
});

(process.platform === 'linux' ? test : test.skip)('every port is on loopback', async () => {
  const folder = await folderWithDatabase();
  await folder.open();
  // ls exits 1 if a connection closes while it lists.
  const openFiles = spawnSync('ls', ['-l', `/proc/${folder.pid()}/fd`], { encoding: 'utf8' }).stdout;
  const listeningOn = ['/proc/net/tcp', '/proc/net/tcp6']
    .filter((table) => existsSync(table))
    .flatMap((table) => readFileSync(table, 'utf8').split('\n'))
    .map((row) => row.trim().split(/\s+/))
    .filter((row) => row[3] === '0A' && openFiles.includes(`socket:[${row[9]}]`))
    .map((row) => parseInt(row[1].split(':')[0].slice(6), 16));
  expect(new Set(listeningOn)).toEqual(new Set([127]));
});

test('processes that start at once share one server, which the last to leave stops', async () => {
  const folder = stateFolder();
  const users = [folder.user(), folder.user(), folder.user()];
  const server = await folder.open();
  for (const user of users) await user.says(`attached ${server.address}`);
  const pid = folder.pid();

  await server.release();
  expect(await Promise.all([users[0].leave(), users[1].leave()])).toEqual([0, 0]);
  expect([isServerRunning(folder.layout), folder.pid()]).toEqual([true, pid]);
  expect(await users[2].leave()).toBe(0);
  expect(isServerRunning(folder.layout)).toBe(false);
});

test('a user that arrives as the last one leaves gets a working server, also through a symlink', async () => {
  const folder = await folderWithDatabase();
  const stateDir = join(newFolder(), 'link');
  symlinkSync(folder.stateDir, stateDir);
  let server = await folder.open();
  for (const id of ['a', 'b', 'c']) {
    [, server] = await Promise.all([server.release(), folder.open({ stateDir })]);
    const client = await clientOf(server);
    await startWorkflow(client, id);
    expect(await statusOf(client, 'a')).toBe('RUNNING');
  }
});

test('Ctrl-C spares the server, and the next user adopts and stops it', async () => {
  const folder = await folderWithDatabase();
  const user = folder.user();
  await user.says('attached');
  const pid = folder.pid();
  await user.kill('SIGINT');

  const server = await folder.open();
  expect(folder.pid()).toBe(pid);
  await server.release();
  expect(isServerRunning(folder.layout)).toBe(false);
});

test('a workflow resumes after kill -9 of its worker and the server', async () => {
  const folder = await folderWithDatabase();
  const server = await folder.open();
  await startWorkflow(await clientOf(server));
  const first = folder.user('work');
  await first.says('attempt');
  await server.release();
  await first.kill();
  folder.killServer();

  await folder.user('finish').says('attempt');
  const client = await clientOf(await folder.open());
  expect(await client.workflow.getHandle('one').result()).toBeGreaterThan(1);
});

test('an attached user brings a killed server back, and open clients and workers carry on', async () => {
  const folder = await folderWithDatabase();
  const client = await clientOf(await folder.open());
  const worker = folder.user('work');
  await worker.says('attached');
  await startWorkflow(client, 'before');
  await worker.says('attempt');
  const pid = folder.pid();
  folder.killServer();

  await until(() => folder.pid() && folder.pid() !== pid);
  await until(() => statusOf(client, 'before').catch(() => false));
  const after = await startWorkflow(client, 'after');
  await until(async () => (await after.describe()).raw.pendingActivities?.[0]?.lastStartedTime);
  expect(await statusOf(client, 'before')).toBe('RUNNING');
});

describe.each([
  ['unmoor alone', false],
  ['unmoor and the server', true],
])('after kill -9 of %s while it holds the lock', (_, serverToo) => {
  test.each([
    ['the schema is half made', false, (layout) => existsSync(sqliteFileIn(layout.unfinishedDatabase))],
    ['the real server is starting', true, (layout) => existsSync(`${layout.logFile}.1`)],
  ])('and %s, the next start works', async (_, atSecond, reached) => {
    const folder = stateFolder();
    const user = folder.frozenUser(atSecond);
    await until(() => reached(folder.layout) && folder.isFrozen());
    await user.kill();
    if (serverToo) await stopServer(folder.layout);

    const client = await clientOf(await folder.open());
    await startWorkflow(client);
    expect(await statusOf(client)).toBe('RUNNING');
    expect(existsSync(folder.layout.unfinishedDatabase)).toBe(false);
  });
});

test('a process that has the old pid is left alone, and a taken port is replaced', async () => {
  const folder = await folderWithDatabase();
  const first = await folder.open();
  await first.release();
  const bystander = spawn('sleep', ['600'], { detached: true, stdio: 'ignore' });
  cleanUps.push(() => bystander.kill());
  writeFileSync(folder.layout.pidFile, `${bystander.pid}\n`);
  await until(() => isPortFree(portOf(first)));
  await occupy(portOf(first));

  const second = await folder.open();
  await second.release();
  expect(second.address).not.toBe(first.address);
  expect([bystander.exitCode, bystander.signalCode]).toEqual([null, null]);
});

test('a restart that fails is reported and tried again', async () => {
  const folder = await folderWithDatabase();
  const scripts = newFolder();
  const broken = join(scripts, 'broken');
  const wrapper = writeScript(scripts, 'temporal', `[ -e '${broken}' ] && exit 1\n'${env.UNMOOR_TEMPORAL_BIN}' "$@"`);
  const lines: string[] = [];
  const server = await folder.open({ env: { ...env, UNMOOR_TEMPORAL_BIN: wrapper }, log: (line) => lines.push(line) });
  writeFileSync(broken, '');
  process.kill(-folder.pid(), 'SIGKILL');

  await until(() => lines.some((line) => line.includes('still trying')));
  rmSync(broken);
  await until(() => lines.some((line) => line.includes('running again')));
  await server.release();
  expect(isServerRunning(folder.layout)).toBe(false);
});

describe('refuses', () => {
  const fakeTemporal = (body: string) => ({
    env: { ...env, UNMOOR_TEMPORAL_BIN: writeScript(newFolder(), 'x', body) },
  });

  test('a database that has lost its file', async () => {
    const folder = stateFolder();
    await (await folder.open()).release();
    rmSync(sqliteFileIn(folder.layout.database));
    await expect(folder.open()).rejects.toMatchObject(refusal('StateFolderDamaged', 'temporal.db'));
  });

  test('to make a key while a release without one is attached', async () => {
    const folder = stateFolder();
    await folder.open();
    rmSync(folder.layout.keyFile);
    await expect(folder.open()).rejects.toMatchObject(refusal('EarlierReleaseRunning'));
    expect(existsSync(folder.layout.keyFile)).toBe(false);
  });

  test('a database without its record', async () => {
    const folder = stateFolder();
    mkdirSync(folder.layout.database, { recursive: true });
    await expect(folder.open()).rejects.toMatchObject(refusal('StateFolderDamaged', 'created-by.json'));
  });

  test('a program that is not Temporal', async () => {
    await expect(stateFolder().open(fakeTemporal('echo hello'))).rejects.toMatchObject(refusal('NotTemporal'));
  });

  test('a server that ends at once, quoting its log', async () => {
    const failing = fakeTemporal('[ "$1" = --version ] && echo "Server 1.31.0" || echo "disk on fire" >&2');
    await expect(stateFolder().open(failing)).rejects.toMatchObject(refusal('TemporalStartFailed', 'disk on fire'));
  });
});
