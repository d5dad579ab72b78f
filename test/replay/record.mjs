import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { mkdir, mkdtemp, rm, writeFile } from 'node:fs/promises';
import { createServer } from 'node:http';
import { homedir, hostname, tmpdir, userInfo } from 'node:os';
import path from 'node:path';
import { pathToFileURL } from 'node:url';
import { parseArgs } from 'node:util';
import { Client, Connection } from '@temporalio/client';
import { fold, pack } from './recording.mjs';
import { STORIES } from './stories.mjs';

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { build: { type: 'string', default: '.' } },
});
const [label = '', ...chosen] = positionals;
if (!/^\w[\w.-]*$/.test(label) || chosen.some((name) => !Object.hasOwn(STORIES, name))) {
  console.error(`Usage: npm run record -- LABEL [--build CHECKOUT] [${Object.keys(STORIES).join('] [')}]`);
  process.exit(2);
}

const build = path.resolve(values.build);
const load = (file) => import(pathToFileURL(path.join(build, 'dist', file)).href);
const { Unmoor } = await load('client/index.js');
const { Records } = await load('history/records.js');
const { startSandbox } = await load('sandbox/index.js');
const { until } = await load('sandbox/until.js');
const make = await load('sandbox/manifests.js');
const folder = path.join('test', 'replay', 'histories', label);

delete process.env.TEMPORAL_ADDRESS;
const stateDir = await mkdtemp(path.join(tmpdir(), 'unmoor-record-'));
const receiver = createServer((_request, response) => response.end()).listen(0, '127.0.0.1');
await once(receiver, 'listening');
const unmoor = new Unmoor({ stateDir, worker: false });
const worker = new Unmoor({ stateDir });
let sandbox, temporal;
const eventually = (what, check) => until(what, check, { timeoutSeconds: 180, intervalMs: 1000 });

async function save(name, id, runId) {
  const file = path.join(folder, `${name}.json`);
  if (existsSync(file)) return console.error(`${file} is kept as it is`);
  const handle = temporal.workflow.getHandle(id, runId);
  const head = { id, type: (await handle.describe()).type };
  const events = pack(await handle.fetchHistory());
  const isTeardown = JSON.stringify(events[0]).includes('"unmoor":');
  const teardown = isTeardown ? await fold(Records, { ...head, events }) : undefined;
  const lines = events.map((event) => JSON.stringify(event)).join(',\n');
  const text = `${JSON.stringify({ ...head, teardown }).slice(0, -1)},"events":[\n${lines}\n]}\n`;
  const local = [`@${hostname()}`, `${userInfo().username}@`, `${homedir()}/`, `${tmpdir()}/`, `${build}/`];
  const found = local.find((word) => text.includes(word));
  if (found) throw new Error(`${name} would name this machine: ${found}`);
  await writeFile(file, text);
  console.error(`${file}: ${events.length} events`);
}

try {
  await mkdir(folder, { recursive: true });
  sandbox = await startSandbox();
  const { kubeconfig } = sandbox.hub;
  // With it a workflow also has timers, notices and an epilogue.
  const config = path.join(stateDir, 'unmoor.yaml');
  const webhook = { url: `http://127.0.0.1:${receiver.address().port}/` };
  const hubs = { lab: { kubeconfig, webhook, approvals: { expireAfter: '1h' } } };
  const configure = (hooks) =>
    writeFile(config, JSON.stringify({ hubs: { lab: { ...hubs.lab, hooks } }, receipts: { folder: 'receipts' } }));
  await configure();
  const { address, namespace } = await unmoor.location();
  temporal = new Client({ connection: await Connection.connect({ address }), namespace });
  await worker.work();

  const who = { by: 'recorder', authenticatedBy: 'the recording' };
  const when = (id, check) =>
    eventually(id, async () => {
      const teardown = await unmoor.status(id);
      const { state, steps, gate, blockers, failure } = teardown;
      if (!check(teardown)) throw new Error(JSON.stringify({ state, steps, gate: gate?.name, blockers, failure }));
      return teardown;
    });
  const stage = {
    ...{ unmoor, temporal, sandbox, make, eventually, save, when, who, config },
    async withoutWorker(work) {
      await worker.close();
      return work().finally(() => worker.work());
    },
    async withHooks(hooks, work) {
      await configure(hooks).then(work);
      await configure();
      // The state folder would give them to a request that names only the kubeconfig.
      await worker.work({ config });
    },
    rejoin: async ({ name, api }) => (await load('sandbox/stand-ins/karmada/join.js')).join(sandbox.hub.api, name, api),
    request: { kubeconfig, ...who },
    atGate: (id, name) => when(id, ({ gate }) => gate?.name === name),
    ended: (id) => when(id, ({ endedAt }) => endedAt),
  };
  for (const [name, story] of Object.entries(STORIES))
    if (chosen.length === 0 || chosen.includes(name)) await story(stage);
} finally {
  await temporal?.connection.close();
  await worker.close();
  await unmoor.close();
  await sandbox?.stop();
  receiver.close().closeAllConnections();
  await rm(stateDir, { recursive: true, force: true });
}
