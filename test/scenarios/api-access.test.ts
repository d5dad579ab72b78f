import { mkdir, readFile, stat, writeFile } from 'node:fs/promises';
import path from 'node:path';
import fc from 'fast-check';
import { SERVICE_ACCOUNT } from '../../kube/objects.js';
import { configMap, namespace } from '../../sandbox/manifests.js';
import { runCli, startCli } from '../support/cli.js';
import { eventually, Scenario } from '../support/scenario.js';
import { copyEmptyDatabaseInto } from '../support/state-folder.js';
import { sharedWorker } from '../support/workers.js';

const s = new Scenario({ detached: true });
const stateDir = () => path.join(s.stateDir, s.ns);

async function configure(api: object) {
  const file = path.join(s.stateDir, 'unmoor.yaml');
  const hubs = { prod: { kubeconfig: s.hub.kubeconfig }, dev: { kubeconfig: s.member2.kubeconfig } };
  await writeFile(file, JSON.stringify({ hubs, api }));
  return ['--config', file, '--state-dir', stateDir(), '--listen', '127.0.0.1:0', '-o', 'json'];
}
async function serve(api: object) {
  const server = startCli(['serve', ...(await configure(api)), '--no-worker']);
  s.afterTest(() => (server.child.kill(), server.ended));
  const { url, tokenFile } = await eventually('the server', () => JSON.parse(server.output.stdout));
  const send = (token: string, method: string, route: string, body?: string) =>
    fetch(url + route, {
      method,
      body,
      headers: { authorization: `Bearer ${token}`, ...(body && { 'content-type': 'application/json' }) },
    });
  const call = async (token: string, route: string, body?: object): Promise<any> => {
    const response = await send(token, body ? 'POST' : 'GET', route, JSON.stringify(body));
    return { ...((await response.json()) as object), status: response.status };
  };
  return { send, call, tokenFile, output: server.output };
}
async function token(name: string, roles: string[], hubs?: string[]) {
  await writeFile(path.join(s.stateDir, `${name}.token`), name);
  return { name, tokenFile: `${name}.token`, roles, hubs };
}

test("a token's roles hold on its hubs alone, on every route", async () => {
  const account = { ...SERVICE_ACCOUNT, namespace: s.ns, name: 'team' };
  await s.create(
    { ...SERVICE_ACCOUNT, metadata: { namespace: s.ns, name: 'team' } },
    configMap(s.ns, 'a'),
    configMap(s.ns, 'b'),
  );
  const inDev = { hub: 'dev', namespace: `${s.ns}-dev` };
  await s.member2.api.create(namespace(inDev.namespace));
  await s.member2.api.create(configMap(inDev.namespace, 'a'));
  const issue = { method: 'POST', path: `${await s.hub.api.pathOf(account)}/token`, body: { spec: {} } };
  const team = ((await s.hub.api.transport.json(issue as any)) as any).status.token;
  const all = ['request', 'approve'];
  const subjects = [
    { group: 'system:serviceaccounts', roles: ['view'] },
    { user: `system:serviceaccount:${s.ns}:team`, roles: all, hubs: ['dev'] },
  ];
  const misspelt = await runCli(['serve', ...(await configure({ tokens: [await token('ci', all, ['dve'])] }))]);
  expect([misspelt.code, misspelt.json.error.message]).toEqual([2, expect.stringContaining('"dve"')]);
  const tokens = [await token('admin', all), await token('ci', all, ['dev'])];
  await mkdir(stateDir(), { mode: 0o700, recursive: true });
  await copyEmptyDatabaseInto(stateDir());
  const { call, send } = await serve({ tokens, tokenReview: { kubeconfig: s.hub.kubeconfig, subjects } });
  await sharedWorker.start(stateDir());
  s.afterTest(() => sharedWorker.stop());
  const inProd = { hub: 'prod', namespace: s.ns };
  const prod = await call('admin', '/v1/teardowns', { kind: 'delete', ...inProd, object: 'cm/a' });
  const guard = await call('admin', '/v1/teardowns', { kind: 'guard', ...inProd, type: 'cm/b' });
  await call('admin', '/v1/schedules', { hub: 'prod', name: 'nightly', cron: '0 0 29 2 *' });
  const dev = await call('ci', '/v1/teardowns', { kind: 'delete', ...inDev, object: 'cm/a' });
  const gateOf = (id: string) => eventually('the gate', async () => (await call('admin', `/v1/teardowns/${id}`)).gate);
  const answerTo = async (id: string) => ({ gate: 'plan', digest: (await gateOf(id)).digest });
  const lists = async (caller: string) =>
    Promise.all(
      ['teardowns', 'guards', 'schedules'].map(async (list) =>
        (await call(caller, `/v1/${list}`)).items.map((it) => it.hub).sort(),
      ),
    );
  await eventually('all to be listed', async () => (await lists('admin')).join() === 'dev,prod,prod,prod');

  const at = `/v1/teardowns/${prod.id}`;
  const reads = [
    at,
    `${at}/history`,
    `${at}/events`,
    `${at}/lists/plan.delete`,
    `/v1/teardowns/${guard.id}`,
    '/v1/schedules/nightly',
    '/v1/hubs/prod/metrics',
  ];
  const changes: [string, object][] = [
    ['/v1/teardowns', { kind: 'delete', ...inProd, object: 'cm/a', dryRun: true }],
    ['/v1/teardowns', { kind: 'verify', hub: 'dev', id: prod.id }],
    ...['approve', 'reject'].map((verb): any => [`${at}/${verb}`, { gate: 'plan', digest: 'any' }]),
    ...['pause', 'unpause', 'cancel', 'resume'].map((verb): any => [`${at}/${verb}`, {}]),
    [`${at}/skip`, { cluster: 'member1' }],
    [`${at}/override`, { reason: 'why' }],
    ['/v1/teardowns', { kind: 'roll', hub: 'prod', clusters: ['member1'] }],
    ['/v1/teardowns', { kind: 'replace', hub: 'prod', cluster: 'member1', successor: 'member2' }],
    [`${at}/resume`, { hub: 'dev', approve: ['plan'] }],
    [`${at}/cancel`, { hub: 'dev', takeOver: true }],
    ['/v1/teardowns/lost/resume', { hub: 'prod', takeOver: true }],
    ['/v1/unguard', { ...inProd, type: 'cm/b' }],
    ['/v1/schedules', { hub: 'prod', name: 'own', everyMs: 60_000 }],
    ...['pause', 'resume'].map((verb): any => [`/v1/schedules/nightly/${verb}`, {}]),
  ];
  const questions: [string, object][] = [
    ['/v1/why', { ...inProd, object: 'cm/a' }],
    ['/v1/orphans', { hub: 'prod' }],
  ];
  for (const [caller, route, body] of [
    ...[...reads.map((it) => [it]), ...changes, ...questions].map((it) => ['ci', ...it]),
    ...changes.map((it) => [team, ...it]),
  ] as [string, string, object?][])
    expect([route, body, (await call(caller, route, body)).code]).toEqual([route, body, 'MissingRole']);
  expect((await send('ci', 'DELETE', '/v1/schedules/nightly')).status).toBe(403);
  expect([await lists('ci'), (await call('ci', '/v1/server')).hubs]).toEqual([[['dev'], [], []], ['dev']]);
  expect(await lists(team)).toEqual(await lists('admin'));
  const nearMisses = [
    await call('ci', at.slice(0, -1)),
    await call('ci', '/v1/schedules/nightl'),
    await call('ci', '/v1/hubs/pro/metrics'),
  ];
  expect(nearMisses).toMatchObject(
    Array(3).fill({ status: 404, detail: expect.not.stringMatching(/delete-|nightly|prod/) }),
  );
  expect(JSON.stringify(await gateOf(prod.id))).not.toContain('"code"');
  expect((await call(team, `/v1/teardowns/${dev.id}/approve`, await answerTo(dev.id))).status).toBe(200);
});

test('with no tokens in the config it makes a private one, with which no odd body, path or query gives a 500', async () => {
  const { call, send, tokenFile, output } = await serve({ limits: { requestsPerMinute: 1_000_000 } });
  const own = (await readFile(tokenFile, 'utf8')).trim();
  expect([(await call('', '/v1/teardowns')).status, (await call('guess', '/v1/server')).status]).toEqual([401, 401]);
  expect((await call(own, '/v1/server')).caller.roles).toEqual(['view', 'request', 'approve']);
  expect([path.dirname(tokenFile), (await stat(tokenFile)).mode & 0o077]).toEqual([stateDir(), 0]);

  await s.create(configMap(s.ns, 'a'));
  const named = { hub: 'prod', namespace: s.ns, object: 'cm/a' };
  const { id } = await call(own, '/v1/teardowns', { kind: 'delete', ...named });
  const reference = { apiVersion: 'v1', kind: 'ConfigMap', namespace: s.ns, name: 'a' };
  const cluster = {
    hub: 'prod',
    cluster: 'member1',
    uid: 'x',
    reason: 'why',
    wave: 1,
    notAfter: '2999-01-01T00:00:00Z',
  };
  const scope = { hub: 'prod', type: 'cm/a', namespace: s.ns, selector: 'a=b' };
  const sweeping = { hub: 'prod', selector: 'a=b', minAgeMs: 1e9 };
  const answer = { gate: 'plan', digest: 'x', reason: 'why' };
  const bodies: Record<string, object[]> = {
    startTeardown: [
      ...['unjoin', 'drain', 'uncordon'].map((kind) => ({ kind, ...cluster })),
      { kind: 'unjoin', hub: 'prod', clusters: ['x', 'y'], keep: 'a=b', stopFirst: 'a=b', dryRun: true },
      { kind: 'drain', hub: 'prod', selector: 'a=b' },
      { kind: 'roll', hub: 'prod', clusters: ['x', 'y'], maxUnavailable: 1, soakMs: 1000, dryRun: true },
      { kind: 'replace', hub: 'prod', cluster: 'x', successor: 'y', soakMs: 1000, keepOld: true, dryRun: true },
      { kind: 'delete', ...named, object: 'cm/missing', uid: 'x' },
      { kind: 'delete', hub: 'prod', objects: [{ ...reference, name: 'missing' }], rules: [] },
      { kind: 'verify', hub: 'prod', id },
      { kind: 'sweep', ...sweeping },
      { kind: 'guard', ...scope, type: 'cm/missing' },
    ],
    why: [named, { hub: 'prod', object: reference }],
    findOrphans: [sweeping],
    unguard: [scope],
    createSchedule: [
      { name: 'odd', cron: '0 0 29 2 *', timeZone: 'UTC', paused: true, ...sweeping },
      { hub: 'prod', name: 'odder', everyMs: 1e9, paused: true },
    ],
    approve: [answer],
    reject: [answer],
    skip: [{ cluster: 'x', reason: 'why' }],
    cancel: [{ ...answer, hub: 'prod', takeOver: true }],
    resume: [{ hub: 'prod', reason: 'why', takeOver: true }],
    unpause: [{ reason: 'why', wave: 1, notAfter: cluster.notAfter }],
  };
  const texts = [
    '\ud800',
    'cm/\udc00',
    'a\0b',
    'cm/a\0',
    '',
    ' ',
    '.',
    '..',
    'cm/..',
    '/',
    '%',
    'a/b/c',
    'a?b#c',
    "' OR '",
    '\n',
    '__proto__',
    'constructor',
    'é😀',
    'x'.repeat(300),
    '😀'.repeat(100),
  ];
  const values = [null, true, -1, 0, 0.5, 2 ** 53 - 1, 1e300, [], {}, [[]], ['\ud800'], { '\ud800': 1 }];
  const odd = fc.oneof(
    { weight: 5, arbitrary: fc.constantFrom(...texts) },
    fc.constantFrom<unknown>(...values),
    fc.string({ unit: 'binary' }),
  );
  const placesIn = (value: unknown): string[][] =>
    typeof value === 'object'
      ? Object.entries(value).flatMap(([key, it]) => [[key], ...placesIn(it).map((rest) => [key, ...rest])])
      : [];
  const put = (value: any, [key, ...rest]: string[], it: unknown) =>
    key === undefined ? it : Object.assign(structuredClone(value), { [key]: put(value[key], rest, it) });
  const inUrl = (it: unknown) => (String(it).isWellFormed() ? encodeURIComponent(String(it)) : '%ED%A0%80');

  const { paths } = await call('', '/openapi.json');
  const failures = [];
  let sent = 0;
  for (const [template, methods] of Object.entries<any>(paths)) {
    for (const [method, { operationId, requestBody, parameters = [] }] of Object.entries<any>(methods)) {
      const route = (part = template.includes('{id}') ? id : 'odd') =>
        template.replace(/\{\w+\}/, part).replace('{name}', 'blockers');
      const samples = (numRuns: number) => fc.sample(odd, { seed: 1 + sent, numRuns });
      const shapes = requestBody ? (bodies[operationId] ?? [{ reason: 'why' }]) : [];
      const requests: [string, unknown][] = [
        ...shapes.flatMap((shape) =>
          [[], ...placesIn(shape)].flatMap((place, index) =>
            ['\ud800', ...samples(4 * (index + 1)).slice(-4)].map((it): any => [route(), put(shape, place, it)]),
          ),
        ),
        ...(template.includes('{') ? texts.map((it): any => [route(inUrl(it)), shapes[0]]) : []),
        ...parameters
          .filter((it) => it.in === 'query' && operationId !== 'followTeardown')
          .flatMap(({ name }) => samples(6).map((it) => [`${route()}?${name}=${inUrl(it)}`, shapes[0]])),
      ];
      for (const [url, body] of requests) {
        const response = await send(own, method.toUpperCase(), url, JSON.stringify(body));
        await response.body?.cancel();
        if (response.status === 500) failures.push(`${method} ${url} ${JSON.stringify(body)}`.slice(0, 300));
        sent += 1;
      }
    }
  }

  expect([failures, output.stderr.match(/failed: .*/g)]).toEqual([[], null]);
  expect(sent).toBeGreaterThan(700);
  expect(output.stdout + output.stderr).not.toContain(own);
});
