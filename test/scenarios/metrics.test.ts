import { readFile, writeFile } from 'node:fs/promises';
import path from 'node:path';
import { findGoneSeries } from '../../activities/metrics/gone.js';
import { Backend } from '../../client/backend.js';
import { reachHub } from '../../client/hub-access.js';
import type { Unmoor as Library } from '../../client/index.js';
import { KnownClusters } from '../../config/known-clusters.js';
import { DEPLOYMENT, POD } from '../../kube/objects.js';
import * as make from '../../sandbox/manifests.js';
import { CLUSTER } from '../../sandbox/stand-ins/karmada/kinds.js';
import { withConfiguredMembers } from '../../worker/configured-members.js';
import { freePorts } from '../../worker/ports.js';
import { runWarmCli, startCli } from '../support/cli.js';
import { startEndpoint } from '../support/endpoint.js';
import { Unmoor } from '../support/library.js';
import { startPrometheus } from '../support/prometheus.js';
import { eventually, Scenario } from '../support/scenario.js';
import { copyEmptyDatabaseInto } from '../support/state-folder.js';
import { sharedWorker } from '../support/workers.js';

let unmoor: Library;
// Registered first, so that it runs before the scenario takes the state folder away.
afterAll(() => unmoor?.close());
const s = new Scenario({ detached: true });
const TOKEN = 'token-of-the-test';
const AS_DEAD = ['--approve', 'plan,abandon', '--dead-after', '0'];

async function write(name: string, content: unknown) {
  const file = path.join(s.stateDir, name);
  await writeFile(file, typeof content === 'string' ? content : JSON.stringify(content));
  return file;
}
const env = () => ({ UNMOOR_STATE_DIR: s.stateDir, UNMOOR_CONFIG: path.join(s.stateDir, 'unmoor.yaml') });
function start(...args: string[]) {
  const run = startCli([...args, '-o', 'json'], env());
  s.afterTest(() => (run.child.kill(), run.ended));
  return run;
}
const cli = (...args: string[]) => runWarmCli([...args, '--no-worker', '-o', 'json'], env());
async function startWorker() {
  await sharedWorker.start(s.stateDir);
  s.afterTest(() => sharedWorker.stop());
}
async function endpoint(...args: Parameters<typeof startEndpoint>) {
  const started = await startEndpoint(...args);
  s.afterTest(started.stop);
  return started;
}
/** A cluster that the hub has never reached, which is quick to remove. */
const neverReached = (name: string, labels = {}) => ({
  ...CLUSTER,
  metadata: { name, labels },
  spec: { syncMode: 'Push', id: name },
});

// Holds the Temporal server, which each command would otherwise start anew.
beforeAll(async () => {
  await copyEmptyDatabaseInto(s.stateDir);
  unmoor = new Unmoor({ stateDir: s.stateDir, worker: false });
  await unmoor.location();
});

test('a Prometheus that scrapes through unmoor loses the older gauges of a removed cluster, and nothing else', async () => {
  const [gone, alike] = [`${s.ns}-1`, `${s.ns}-10`];
  await s.create(neverReached(gone), neverReached(alike));
  const gauges = [gone, alike, 'member2'].map((name) => `cluster_node_number{cluster_name="${name}"} 3\n`);
  const page = `# TYPE cluster_node_number gauge\n${gauges.join('')}go_threads 9\n`;
  const [leader, standby] = [await endpoint(page), await endpoint('go_threads 2\n')];
  // Prometheus keeps a series that has timestamps live through a scrape that fails, as one may on a busy machine.
  const direct = await endpoint((_, response) => response.end(page.replace(/ \d$/gm, `$& ${Date.now()}`)));
  const [port, closedPort] = await freePorts(2);
  const cutOff = (await readFile(s.hub.kubeconfig, 'utf8')).replace(/127\.0\.0\.1:\d+/, `127.0.0.1:${closedPort}`);
  const tokenFile = await write('token', TOKEN);
  await write('unmoor.yaml', {
    hubs: {
      prod: { kubeconfig: s.hub.kubeconfig, metrics: { urls: [leader.url, standby.url], tokenFile } },
      away: { kubeconfig: await write('away.kubeconfig', cutOff), metrics: { urls: [leader.url] } },
    },
    api: { tokens: [{ name: 'prometheus', tokenFile, roles: ['view'] }] },
  });
  const base = `http://127.0.0.1:${port}`;
  const get = (route: string) => fetch(base + route, { headers: { authorization: `Bearer ${TOKEN}` } });
  const ownMetrics = (line: string) =>
    eventually(line, async () => {
      const text = await (await fetch(`${base}/metrics`)).text();
      return text.includes(`\n${line}\n`) && text;
    });
  const server = start('serve', '--listen', `127.0.0.1:${port}`);
  const prometheus = await startPrometheus([
    { name: 'through', url: `${base}/v1/hubs/prod/metrics`, tokenFile },
    { name: 'direct', url: direct.url },
  ]);
  s.afterTest(prometheus.stop);
  const live = async (job: string) =>
    (await prometheus.query(`{job="${job}",__name__=~"cluster_.*|go_.*"}`))
      .map(({ metric, value }) => `${metric.cluster_name ?? metric.__name__} ${value[1]}`)
      .sort();

  const { json: waiting } = await cli(
    'unjoin',
    gone,
    '--hub',
    'prod',
    '--dead-after',
    '0',
    '--prometheus',
    prometheus.url,
  );
  await ownMetrics('unmoor_open_gates{hub="prod",gate="plan"} 1');
  const others = ['go_threads 2', 'go_threads 9', 'member2 3', `${alike} 3`];
  await eventually(
    'both jobs',
    async () => (await live('through')).length === 5 && (await live('direct')).length === 4,
  );
  expect((await fetch(`${base}/v1/hubs/prod/metrics`)).status).toBe(401);
  expect([(await get('/v1/hubs/other/metrics')).status, (await get('/readyz')).status]).toEqual([404, 200]);

  const { code, json } = await cli('resume', waiting.id, ...AS_DEAD.slice(0, 2));

  // The first page for which the hub was read lacks them. Counting scrapes would depend on the machine's speed.
  const filtered = await eventually('a filtered page', async () => {
    const response = await get('/v1/hubs/prod/metrics');
    return response.headers.get('unmoor-filtered') === 'true' && response.text();
  });
  expect(filtered).not.toContain(`"${gone}"`);
  await eventually(
    'Prometheus to lose the gauge, and no other',
    async () => `${await live('through')}` === `${others}`,
  );
  expect(await prometheus.query(`cluster_node_number{job="through",cluster_name="${gone}"}[1h]`)).toHaveLength(1);
  const stale = Object.fromEntries(json.receipt.staleSeries.map(({ source, metric }) => [source, metric]));
  expect([code, stale]).toEqual([0, { [leader.url]: 'cluster_node_number', [prometheus.url]: 'cluster_node_number' }]);
  const away = await get('/v1/hubs/away/metrics');
  expect([await away.text(), away.headers.get('unmoor-filtered')]).toEqual([page, 'false']);

  // As a sweep asks: an older label proves a member only in series that are known to be the hub's.
  const inPrometheus = async (prometheusLabels?: Record<string, string>) => {
    const options = { metricsUrls: [], prometheusUrl: prometheus.url, prometheusLabels };
    const query = { labels: ['member_cluster', 'cluster_name'], existing: async () => [alike, 'member2'] };
    return Object.fromEntries((await findGoneSeries({ options }, query)).series);
  };
  await eventually(
    'the direct job to have it',
    async () => (await inPrometheus({ job: 'direct' }))[gone]?.[0].count === 1,
  );
  expect([await inPrometheus(), await inPrometheus({ job: 'other' })]).toEqual([{}, {}]);

  await ownMetrics('unmoor_open_gates{hub="prod",gate="plan"} 0');
  const { id } = await unmoor.sweep({ config: path.join(s.stateDir, 'unmoor.yaml'), hub: 'prod' });
  const sweep = await eventually("the server's worker to sweep", async () => {
    const teardown = await unmoor.status(id);
    return teardown.state !== 'running' && teardown;
  });
  expect(sweep.orphans).toContainEqual(expect.objectContaining({ reason: 'StaleSeries' }));
  await ownMetrics(`unmoor_orphans_found{hub="prod"} ${sweep.orphans.length}`);

  // SIGTERM lets a request that is under way finish.
  await prometheus.stop();
  let answer;
  leader.answer = (request, response) => {
    if (!request.headers.authorization) answer = () => response.end(page);
  };
  const underWay = fetch(`${base}/v1/hubs/away/metrics`, {
    headers: { authorization: `Bearer ${TOKEN}`, 'x-prometheus-scrape-timeout-seconds': '60' },
  });
  await eventually('the request to reach the controller', () => answer);
  server.child.kill('SIGTERM');
  await eventually('the server to take no more', () =>
    get('/readyz').then(
      ({ ok }) => !ok,
      () => true,
    ),
  );
  answer();
  expect([await (await underWay).text(), (await server.ended).code]).toEqual([page, 0]);

  start('serve', '--listen', `127.0.0.1:${port}`, '--no-worker');
  const own = await ownMetrics('unmoor_step_duration_seconds_count{hub="prod",kind="unjoin",step="delete-cluster"} 1');
  expect(own).toContain('unmoor_teardowns{hub="prod",kind="unjoin",state="completed"} 1\n');
  expect(own).toContain(`unmoor_orphans_found{hub="prod"} ${sweep.orphans.length}\n`);
  expect(own).not.toContain(s.ns);
});

test('a batch restarts the controller once, though killed in the rollout, and a successor is left alone', async () => {
  const host = s.member2;
  const [a, b, c] = ['a', 'b', 'c'].map((name) => `${s.ns}-${name}`);
  const labels = { 'test.unmoor.io/env': s.ns };
  await s.create(neverReached(a, labels), neverReached(b, labels), neverReached(c));
  await eventually('the namespace', () => s.has(host, make.namespace(s.ns)));
  const manager = s.app('manager');
  await host.api.create(manager);

  // Pods run nothing here, so each is given the address of a stand-in: first a standby, then the leader, then new ones.
  const [port, closedPort] = await freePorts(2);
  const counters = (...names: string[]) =>
    names.map((it) => `create_resource_to_cluster{member_cluster="${it}"} 1\n`).join('');
  await endpoint('go_threads 1\n', { host: '127.0.0.2', port });
  await endpoint(counters(a, b, 'member1'), { host: '127.0.0.3', port });
  const restarted = await endpoint(counters('member1'), { host: '127.0.0.4', port });
  const place = (pod, podIP: string) =>
    host.api.patch(
      { ...POD, ...pod.metadata },
      { status: { phase: 'Running', podIP, podIPs: [{ ip: podIP }] } },
      'status',
    );
  await eventually('the Pods', async () => (await s.read(host, manager)).status.availableReplicas === 2);
  for (const [index, pod] of (await s.pods(host)).entries()) await place(pod, `127.0.0.${2 + index}`);
  // With room for all new Pods at once, each has its address before any is let become ready.
  await s.patch(host, manager, { spec: { strategy: { rollingUpdate: { maxSurge: 2, maxUnavailable: 0 } } } });
  const { generation } = (await s.read(host, manager)).metadata;
  const restarts = async () => (await s.read(host, manager)).metadata.generation - generation;

  const controller = { kubeconfig: host.kubeconfig, namespace: s.ns, deployment: 'manager', port };
  const configure = (change = {}) =>
    write('unmoor.yaml', {
      hubs: { host: { kubeconfig: s.hub.kubeconfig, metrics: { controller: { ...controller, ...change } } } },
    });
  const down = `http://127.0.0.1:${closedPort}/metrics`;
  const command = ['unjoin', '-l', `test.unmoor.io/env=${s.ns}`, ...AS_DEAD, '--restart-controller'];
  await configure({ deployment: 'misspelt' });
  expect((await cli(...command)).json.error).toMatchObject({ code: 'NoController' });
  await configure();
  await s.fleet.setReadyDelay(host, Infinity);

  const first = start(...command, '--metrics-url', down);
  const newPods = async () => (await s.pods(host)).filter(({ status }) => !status.podIP);
  await eventually('the new Pods', async () => (await newPods()).length === 2);
  first.child.kill('SIGKILL');
  await first.ended;
  await startWorker();
  const second = start(...command, '--metrics-url', down, '--no-worker');
  await eventually('the batch to be followed again', () => second.output.stderr.includes('▸ clear-metrics'));
  for (const pod of await newPods()) await place(pod, '127.0.0.4');
  await s.fleet.setReadyDelay(host, 0);
  const { code, json, stdout } = await second.ended;

  const object = { ...DEPLOYMENT, namespace: s.ns, name: 'manager' };
  expect([code, json.receipt.staleSeries, await restarts()]).toEqual([0, [], 1]);
  expect(json.plan.risks).toContainEqual(expect.objectContaining({ object, reason: 'ControllerRestart' }));
  expect(json.receipt.warnings).toContainEqual(expect.objectContaining({ object, reason: 'ControllerRestarted' }));
  expect(json.receipt.warnings).toContainEqual(expect.objectContaining({ message: expect.stringContaining(down) }));
  expect(json.items.map(({ receipt }) => receipt.staleSeries.length)).toEqual([1, 1]);
  expect(restarted.requests.length).toBeGreaterThan(0);
  expect(stdout).not.toContain(host.kubeconfig);

  // The name is taken again while the old cluster's series are being read.
  let rejoined;
  restarted.answer = async (_, response) => {
    await (rejoined ??= s.create(neverReached(c)));
    response.end(counters(c));
  };
  const successor = await cli('unjoin', c, ...AS_DEAD, '--restart-controller');
  expect([successor.code, successor.json.receipt.staleSeries, await restarts()]).toEqual([0, [], 1]);

  // A rollout that never finishes holds nothing up.
  await s.fleet.setReadyDelay(host, Infinity);
  const { uid } = (await s.hub.api.get({ ...CLUSTER, name: c })).metadata;
  const { json: stuck } = await cli(
    'unjoin',
    c,
    '--uid',
    uid,
    ...AS_DEAD,
    '--restart-controller',
    '--stuck-after',
    '0',
  );
  expect([stuck.state, stuck.receipt.staleSeries.length, await restarts()]).toEqual(['completed', 2, 2]);
  expect(stuck.receipt.warnings).toContainEqual(expect.objectContaining({ object, reason: 'RestartFailed' }));
});

test("the config's kubeconfig for a member is used in a batch, and by a worker that has only the config", async () => {
  await write('member1.kubeconfig', await readFile(s.member2.kubeconfig, 'utf8'));
  const members = '{cluster}.kubeconfig';
  const config = await write('unmoor.yaml', { hubs: { prod: { kubeconfig: s.hub.kubeconfig, members } } });
  await expect(new Unmoor().planUnjoin({ clusters: ['member1', 'member2'], config })).rejects.toThrow(
    'kube-system UID',
  );

  await write('member1.kubeconfig', await readFile(s.member1.kubeconfig, 'utf8'));
  await startWorker();
  const { json: batch } = await cli('unjoin', 'member1', 'member2');
  const backend = await Backend.open(s.stateDir, () => undefined);
  s.afterTest(() => backend.close());
  const usesKubeconfig = async ({ id }) => (await backend.records.find(id)).summary.request.memberKubeconfig;
  expect([batch.gate.name, await Promise.all(batch.items.map(usesKubeconfig))]).toEqual(['plan', [true, false]]);

  const known = new KnownClusters(path.join(s.stateDir, 'elsewhere'));
  const { id, source } = await reachHub({ stateDir: s.stateDir }, { config });
  await known.remember('hubs', id, source);
  const find = async (name: string) =>
    withConfiguredMembers(known).find('members', (await s.hub.api.get({ ...CLUSTER, name })).metadata.uid);
  expect([await find('member1'), await find('member2')]).toEqual([
    { files: [path.join(s.stateDir, 'member1.kubeconfig')] },
    undefined,
  ]);
});
