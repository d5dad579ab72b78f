import { randomBytes } from 'node:crypto';
import { readdir, readFile, writeFile } from 'node:fs/promises';
import path from 'node:path';
import { parse } from 'yaml';
import { SECRET } from '../../kube/objects.js';
import { runCli, runWarmCli } from '../support/cli.js';
import { startEndpoint } from '../support/endpoint.js';
import { eventually, names, Scenario } from '../support/scenario.js';
import { filesIn, findSecrets, historiesOn } from '../support/secrets.js';
import { CliWorker } from '../support/workers.js';

const s = new Scenario({ worker: new CliWorker() });
const decoded = (data: string) => Buffer.from(data, 'base64').toString();

/** Its token, or a line of its key. */
async function credentialOf(kubeconfig: string): Promise<string> {
  const { user } = parse(await readFile(kubeconfig, 'utf8')).users[0];
  if (user.token) return user.token;
  const key = user['client-key-data'] ? decoded(user['client-key-data']) : await readFile(user['client-key'], 'utf8');
  return key.split('\n')[2];
}

test('no secret reaches a history, a log, a notice, a receipt or the state folder, and the scan finds one that does', async () => {
  const secrets: Record<string, string> = {};
  const plant = (what: string) => (secrets[what] = randomBytes(12).toString('hex'));
  const secret = (name: string) => ({
    ...SECRET,
    metadata: {
      namespace: s.ns,
      name,
      annotations: {
        'kubectl.kubernetes.io/last-applied-configuration': JSON.stringify({
          stringData: { key: plant(`${name}, last applied`) },
        }),
      },
    },
    stringData: { key: plant(name) },
  });
  const file = async (name: string, content: string) => {
    await writeFile(path.join(s.stateDir, name), content);
    return path.join(s.stateDir, name);
  };
  const containers = [{ name: 'app', image: 'app', env: [{ name: 'KEY', value: plant('an environment variable') }] }];
  await s.propagate([s.app('web', { podSpec: { containers } }), secret('moved'), secret('deleted')]);
  await s.member1.api.create(secret('members-own'));
  const { data } = await s.read(s.hub, { ...SECRET, ...(await s.cluster()).spec.secretRef });
  secrets["the hub's token for the member"] = decoded(data.token);
  secrets["the hub's kubeconfig"] = await credentialOf(s.hub.kubeconfig);
  secrets["the account's kubeconfig"] = await credentialOf(s.kubeconfig);
  secrets["the member's kubeconfig"] = await credentialOf(s.member1.kubeconfig);

  let notices = '';
  // As a careless proxy does, it quotes a request that it turns down.
  const endpoint = await startEndpoint(async (request, response) => {
    if (request.method === 'POST') notices += Buffer.concat(await request.toArray()).toString();
    response.writeHead(request.method === 'POST' ? 200 : 403).end(JSON.stringify([request.url, request.headers]));
  });
  s.afterTest(endpoint.stop);
  const hub = {
    kubeconfig: s.hub.kubeconfig,
    members: { member1: s.member1.kubeconfig },
    metrics: { urls: [`${endpoint.url}/metrics`], tokenFile: await file('metrics.token', plant('a metrics token')) },
    webhook: {
      urlFile: await file('hook.url', `${endpoint.url}/${plant("a webhook's URL")}`),
      secretFile: await file('hook.secret', plant("a webhook's key")),
    },
  };
  const config = await file('unmoor.yaml', JSON.stringify({ hubs: { lab: hub }, receipts: { folder: 'receipts' } }));
  let output = '';
  const cli = async (...args: string[]) => {
    const start = args.includes('--no-worker') ? runWarmCli : runCli;
    const run = await start([...args, '-o', 'json', '--full'], { UNMOOR_STATE_DIR: s.stateDir, UNMOOR_CONFIG: config });
    output += run.stdout + run.stderr;
    return run;
  };

  const withPassword = `${endpoint.url.replace('//', `//user:${plant("a URL's password")}@`)}/metrics`;
  const withToken = `${endpoint.url}/metrics?token=${plant("a URL's token")}`;
  const unjoin = ['unjoin', 'member1', '--yes', '--no-worker'];
  const refused = await cli(...unjoin, '--metrics-url', withPassword, '--prometheus', withToken);
  // This one has a worker of its own, which logs to the command's output.
  const deleted = await cli('delete', 'secret/deleted', '-n', s.ns, '--yes');
  const unjoined = await cli(...unjoin, '--reason', plant('the reason'));

  expect([refused.code, deleted.code, unjoined.code]).toEqual([2, 0, 0]);
  expect(names(unjoined.json.receipt.moved)).toEqual(['Deployment/web', 'Secret/moved']);
  expect(unjoined.json.receipt.warnings).toContainEqual(expect.objectContaining({ reason: 'MetricsUnreachable' }));
  const folder = path.join(s.stateDir, 'receipts');
  await eventually(
    'the receipts',
    async () => (await readdir(folder)).filter((it) => it.endsWith('.json')).length === 2,
  );
  await eventually('the notice', () => notices.includes(unjoined.json.id));
  const joined = (texts: object) => Object.values(texts).join('\n');
  const log = s.workerLog;
  expect(log).toContain('Sent a write');
  const texts = {
    output,
    log,
    notices,
    histories: joined(await historiesOn(s.temporal)),
    receipts: joined(await filesIn(folder)),
    database: joined(await filesIn(path.join(s.stateDir, 'temporal'))),
    'known clusters': joined(await filesIn(path.join(s.stateDir, 'clusters'))),
  };

  // A reason is recorded on purpose, which shows that the scan sees into these places.
  const places = ['output', 'notices', 'histories', 'receipts', 'database'];
  expect(findSecrets(secrets, texts)).toEqual(places.map((place) => `the reason in ${place}`));
  const work = JSON.stringify(await s.read(s.member2, SECRET, 'moved').then(({ data }) => data));
  expect(findSecrets(secrets, { 'its data': work })).toEqual(['moved in its data']);
}, 400_000);
