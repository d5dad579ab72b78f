import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, constants, openSync, truncateSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import path from 'node:path';
import { pipeline, Readable } from 'node:stream';
import { readManifests } from '../../client/manifests.js';
import { ApiConnection } from '../../client/remote/connection.js';
import { readConfig } from '../../config/config-file.js';
import { readRules } from '../../config/rule-file.js';
import { CLI } from '../../io/package-root.js';
import { readTextFile } from '../../io/text-file.js';
import { connect } from '../../kube/connect.js';
import { readCredentials } from '../../kube/kubeconfig.js';
import { until } from '../../sandbox/until.js';
import { readSettings } from '../../worker/external/settings.js';
import { startCli } from '../support/cli.js';
import { refusal, scratchFolders } from '../worker/support.js';

const newFolder = scratchFolders();
const MIB = 2 ** 20;
const HEAD = 'apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\n';

function write(content: string, { size = 0, folder = newFolder(), name = 'file.yaml' } = {}) {
  const file = path.join(folder, name);
  writeFileSync(file, content);
  if (size) truncateSync(file, size);
  return file;
}
const times = (count: number, text: (index: number) => string) =>
  Array.from({ length: count }, (_, index) => text(index));
const SPACES = Buffer.alloc(MIB, ' ');
const endless = () =>
  new Readable({
    read() {
      this.push(SPACES);
    },
  });

describe.each<[string, number, (file: string) => unknown]>([
  ['a manifest', 64, (file) => readManifests([file])],
  ['a kubeconfig', 32, (file) => readCredentials({ files: [file] })],
  ['the config', 4, readConfig],
  ['a file of rules', 4, readRules],
  ['a token', 4, readTextFile],
  ["Temporal's certificate", 4, (file) => readSettings({ TEMPORAL_TLS_SERVER_CA_CERT_PATH: file })],
])('%s', (_, limit, read) => {
  test.each([
    ['a byte too large', () => write(HEAD, { size: limit * MIB + 1 })],
    ['without end', () => '/dev/zero'],
  ])('is refused if it is %s', (_, file) =>
    expect((async () => read(file()))()).rejects.toMatchObject({
      name: 'Refusal',
      message: expect.stringContaining(`larger than the limit of ${limit} MiB`),
    }),
  );
});

test('the files of a folder count together', async () => {
  const folder = newFolder();
  for (const name of ['a.yaml', 'b.yaml']) write(HEAD, { size: 40 * MIB, folder, name });
  await expect(readManifests([folder])).rejects.toMatchObject(refusal('BadManifest', 'the limit of 64 MiB'));
});

test('endless standard input is refused', async () => {
  const env = { ...process.env, UNMOOR_STATE_DIR: newFolder() };
  const child = spawn(process.execPath, [CLI, 'delete', '-f', '-'], { env, stdio: ['pipe', 'ignore', 'pipe'] });
  pipeline(endless(), child.stdin, () => undefined);
  const [said, [code]] = await Promise.all([child.stderr.toArray(), once(child, 'exit')]);
  expect([code, said.join('')]).toEqual([2, expect.stringContaining('stdin: it is larger than the limit of 64 MiB')]);
});

test.each(['SIGTERM', 'SIGINT'] as const)('%s ends a delete that is still reading its manifests', async (signal) => {
  const pipe = path.join(newFolder(), 'pipe');
  execFileSync('mkfifo', [pipe]);
  const { child, ended } = startCli(['delete', '--yes', '-f', pipe], { UNMOOR_STATE_DIR: newFolder() });
  const writer = await until('it to open the pipe', () => openSync(pipe, constants.O_WRONLY | constants.O_NONBLOCK));
  child.kill(signal);
  // If it had let the signal pass, it would now go on, and be refused for want of objects.
  closeSync(writer);
  await ended;
  expect(child.signalCode).toBe(signal);
});

test.each([
  ['an anchor used 119 times', `a: &a {b: c}\nuses: [${times(119, () => '*a')}]`],
  ['an anchor merged 20,000 times', `a: &a {b: c, d: e}\nuses: [${times(20_000, () => '{<<: *a}')}]`],
  ['a mapping of 200,000 keys', times(200_000, (index) => `key${index}: a`).join('\n')],
  ['dates, tags and a bare equals sign', 'a: 2024-01-01\nb: !Ref x\nc: !!binary aGk=\nd: [=]\ne: !Map {f: !List [g]}'],
])('a manifest with %s is taken', async (_, rest) => {
  expect(await readManifests([write(HEAD + rest)])).toEqual([{ apiVersion: 'v1', kind: 'ConfigMap', name: 'a' }]);
});

test.each([
  ['doubling lists', `a0: &a0 [x]\n${times(60, (n) => `a${n + 1}: &a${n + 1} [*a${n}, *a${n}]`).join('\n')}`],
  ['a long text, often', `a: &a ${'x'.repeat(100_000)}\nb: [${times(1000, () => '*a')}]`],
  ['merges', `a: &a {${times(3000, (n) => `k${n}: v`)}}\nb: [${times(1000, () => '{<<: *a}')}]`],
  ['a list that holds itself', 'a: &a [*a, *a]'],
])('a bomb of %s is called one', (_, rest) =>
  expect(readManifests([write(HEAD + rest)])).rejects.toMatchObject(refusal('BadManifest', 'is an alias bomb')),
);

test.each([
  ['YAML', `${HEAD}a: ${'['.repeat(100_000)}`],
  ['JSON', `${'{"kind":"List","items":['.repeat(10_000)}${']}'.repeat(10_000)}`],
])('%s that is nested too deeply is refused', (_, content) =>
  expect(readManifests([write(content)])).rejects.toMatchObject(refusal('BadManifest', 'the limit of 500 levels')),
);

test('a file of millions of tiny values is refused', () =>
  expect(readManifests([write(`{"a": [${'1,'.repeat(5_000_000)}1]}`)])).rejects.toThrow('limit of 5,000,000 keys'));

test("a server's endless answer is cut off", async () => {
  const discovery = { resources: [{ name: 'pods', kind: 'Pod', namespaced: true }] };
  const server = createServer(({ url }, reply) => {
    reply.writeHead(url === '/error' ? 500 : 200, { 'content-type': 'application/json' });
    if (url === '/api/v1') reply.end(JSON.stringify(discovery));
    else if (url.includes('limit=50&') || url.endsWith('limit=50')) reply.end('{"metadata": {}, "items": []}');
    else pipeline(endless(), reply, () => undefined);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const url = `http://127.0.0.1:${(server.address() as any).port}`;
  const api = connect({ context: 'test', cluster: { server: url }, user: {} });
  const pod = { apiVersion: 'v1', kind: 'Pod' };
  try {
    await expect(api.get({ ...pod, name: 'a' })).rejects.toThrow('larger than the limit of 256 MiB');
    await expect(api.transport.json({ method: 'GET', path: '/error' })).rejects.toMatchObject({ code: 500 });
    await expect(api.watch(pod, '1').next()).rejects.toThrow('larger than the limit of 16 MiB');
    expect(await api.list(pod)).toEqual([]);
    await expect(new ApiConnection(url, '', () => {}).json('GET', '/v1')).rejects.toThrow('the limit of 256 MiB');
  } finally {
    api.close();
    server.close().closeAllConnections();
  }
});
