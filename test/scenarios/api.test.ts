import { writeFile } from 'node:fs/promises';
import path from 'node:path';
import { Validator } from '@seriousme/openapi-schema-validator';
import { Client, Connection } from '@temporalio/client';
import { EventSourceParserStream } from 'eventsource-parser/stream';
import { teardownSchema } from '../../client/api/schemas/responses.js';
import type { RemoteUnmoor as Remote, Teardown } from '../../client/index.js';
import { SERVICE_ACCOUNT } from '../../kube/objects.js';
import { Relay } from '../../sandbox/control-plane/relay.js';
import { configMap } from '../../sandbox/manifests.js';
import { layoutOf } from '../../worker/embedded/layout.js';
import { freePorts } from '../../worker/ports.js';
import { holdsOn } from '../support/cascade.js';
import { runWarmCli, startCli } from '../support/cli.js';
import { isOpen, RemoteUnmoor } from '../support/library.js';
import { deadCluster } from '../support/orphans.js';
import { eventually, names, Scenario } from '../support/scenario.js';
import { sharedWorker } from '../support/workers.js';

let server: ReturnType<typeof startCli>;
let relay: Relay;
let [base, temporalEnv] = ['', {}];
// Registered first, so that it runs before the scenario takes the state folder away.
afterAll(async () => {
  server?.child.kill();
  await server?.ended;
  relay?.close();
});
const s = new Scenario();

const ROLES = { viewer: ['view'], ci: ['request'], lead: ['approve'], admin: ['request', 'approve'] };
const tokenOf = (name: string) => (name in ROLES ? `secret-of-${name}` : name);
const as = (name: string): Remote => new RemoteUnmoor({ server: base, token: tokenOf(name) });
const cli = (name: string, ...args: string[]) =>
  runWarmCli([...args, '--server', base], { UNMOOR_TOKEN: tokenOf(name) });
const refusal = (work: Promise<unknown>) => work.then(String, ({ code }) => code);
const signatures = ({ receipt }: Teardown) => receipt.approvals.map((it) => [it.gate, it.by, it.authenticatedBy]);

async function write(name: string, content: unknown) {
  const file = path.join(s.stateDir, name);
  await writeFile(file, typeof content === 'string' ? content : JSON.stringify(content));
  return file;
}
/** `alias` is the same cluster as `prod`, and `plain` is no hub at all. */
function configure(twoPerson: boolean) {
  const { kubeconfig } = s.hub;
  return write('unmoor.yaml', {
    hubs: {
      prod: { kubeconfig, members: { member1: s.member1.kubeconfig }, approvals: { twoPerson } },
      alias: { kubeconfig },
      plain: { kubeconfig: s.member2.kubeconfig },
    },
    api: {
      tokens: Object.entries(ROLES).map(([name, roles]) => ({ name, roles, tokenFile: `${name}.token` })),
      tokenReview: {
        kubeconfig,
        audience: 'unmoor',
        subjects: [{ group: 'system:serviceaccounts', roles: ['approve'] }],
      },
    },
  });
}
async function serve(...more: string[]) {
  const flags = ['--config', await configure(true), '--state-dir', s.stateDir, '--listen', new URL(base).host];
  server = startCli(['serve', ...flags, ...more], temporalEnv);
  await eventually('the server', () => server.output.stdout.includes('Serving'));
}

function send(name: string, route: string, body?: object, headers = {}) {
  return fetch(base + route, {
    method: body ? 'POST' : 'GET',
    headers: { authorization: `Bearer ${tokenOf(name)}`, 'content-type': 'application/json', ...headers },
    body: JSON.stringify(body),
  });
}
async function call(...args: Parameters<typeof send>): Promise<[number, any]> {
  const response = await send(...args);
  return [response.status, await response.json()];
}
const outcome = (...args: Parameters<typeof send>) => call(...args).then(([status, { code }]) => `${status} ${code}`);

/** Reads a teardown's events until one of its states passes the check, or else until the server ends the stream. */
async function events(id: string, lastEventId = '', until: (teardown: Teardown) => unknown = () => false) {
  const { body } = await send('viewer', `/v1/teardowns/${id}/events`, undefined, { 'last-event-id': lastEventId });
  const seen = [];
  for await (const message of body.pipeThrough(new TextDecoderStream()).pipeThrough(new EventSourceParserStream())) {
    seen.push({ ...message, data: JSON.parse(message.data) });
    if (message.event === 'teardown' && until(seen.at(-1).data)) break;
  }
  return seen;
}
async function when(id: string, check: (teardown: Teardown) => unknown): Promise<Teardown> {
  return (await events(id, '', check)).at(-1).data;
}
const atGate = (id: string) => when(id, ({ gate }) => gate);
const ended = (id: string) => when(id, (teardown) => !isOpen(teardown));

async function serviceAccountToken(audiences: string[]) {
  const account = { ...SERVICE_ACCOUNT, namespace: s.ns, name: audiences[0] };
  await s.create({ ...SERVICE_ACCOUNT, metadata: { namespace: s.ns, name: account.name } });
  const request = { method: 'POST', path: `${await s.hub.api.pathOf(account)}/token`, body: { spec: { audiences } } };
  return ((await s.hub.api.transport.json(request as any)) as any).status.token;
}

/** Approves at the external server's own port, as anybody can who reaches it. */
async function approveBehindTheApi(id: string, answer: object) {
  const { address, namespace } = await s.unmoor.location();
  const connection = await Connection.connect({ address });
  s.afterTest(() => connection.close());
  await new Client({ connection, namespace }).workflow.getHandle(id).signal('approve', answer);
  return when(id, (it) => it.ignoredSignals.length + it.receipt.approvals.length > 0);
}

beforeAll(async () => {
  const [{ address, namespace }, [port, relayPort]] = [await s.unmoor.location(), await freePorts(2)];
  relay = new Relay(relayPort, Number(address.split(':')[1]));
  await relay.open();
  base = `http://127.0.0.1:${port}`;
  temporalEnv = {
    TEMPORAL_ADDRESS: `127.0.0.1:${relayPort}`,
    TEMPORAL_NAMESPACE: namespace,
    UNMOOR_KEY_FILE: layoutOf(s.stateDir).keyFile,
  };
  for (const name of Object.keys(ROLES)) await write(`${name}.token`, `${tokenOf(name)}\n`);
  await serve('--no-worker');
});

test('a whole unjoin over HTTP alone: only a second caller approves, not even a signal to Temporal, and events follow it', async () => {
  await s.propagate([s.app('web'), s.app('api')]);
  const request = { kind: 'unjoin', hub: 'prod', cluster: 'member1', reason: 'retired' };
  const start = (name: string, more = {}) => outcome(name, '/v1/teardowns', { ...request, ...more });
  expect([await start('nobody'), await start('viewer'), await start('lead')]).toEqual([
    '401 BadToken',
    '403 MissingRole',
    '403 MissingRole',
  ]);
  expect(await start('ci', { waive: ['UnmanagedVolume'] })).toBe('403 MissingRole');
  const [file, url] = [s.hub.kubeconfig, `${base}/metrics`];
  const theServersOwn = { by: 'lead', authenticatedBy: 'x', kubeconfig: file, config: file, memberKubeconfig: file };
  for (const [key, value] of Object.entries({ ...theServersOwn, metricsUrls: [url], prometheusUrl: url }))
    expect(await start('ci', { [key]: value })).toBe('400 BadUsage');
  for (const more of [{ files: [file] }, { object: 'cm/a', rules: [file] }])
    expect(await outcome('ci', '/v1/teardowns', { kind: 'delete', hub: 'prod', ...more })).toBe('400 BadUsage');
  expect([
    await start('ci', { approve: ['plan'] }),
    await start('admin', { approve: ['plan'] }),
    await start('admin', { approve: ['plan'], hub: 'alias' }),
    await start('ci', { hub: 'other' }),
    await start('ci', { cluster: 'other' }),
  ]).toEqual(['403 MissingRole', '403 TwoPerson', '403 TwoPerson', '404 UnknownHub', '404 UnknownTarget']);
  expect(await call('ci', '/v1/teardowns', { ...request, dryRun: true, wave: 3 })).toMatchObject([
    200,
    { state: 'planned', options: { wave: '3' } },
  ]);
  expect(await s.unmoor.list()).toEqual([]);
  expect(await call('ci', '/v1/server')).toMatchObject([
    200,
    { hubs: ['prod', 'alias', 'plain'], caller: { name: 'ci', roles: ['request'] } },
  ]);

  const twice = await Promise.all([1, 2].map(() => call('admin', '/v1/teardowns', request)));
  expect(twice.map(([status]) => status).sort()).toEqual([200, 202]);
  const { id } = twice[0][1];
  const route = `/v1/teardowns/${id}`;
  const before = await events(id, '', ({ gate }) => gate);
  const answer = { gate: 'plan', digest: before.at(-1).data.gate.digest };
  expect([
    await outcome('ci', `${route}/approve`, answer),
    await outcome('ci', `${route}/resume`, { approve: ['plan'] }),
    await outcome('admin', `${route}/approve`, answer),
    await outcome('admin', `${route}/reject`, answer),
    await outcome('admin', `${route}/resume`, { approve: ['plan'] }),
    await start('admin', { approve: ['plan'] }),
    await outcome('lead', `${route}/approve`, { ...answer, by: 'ci' }),
    await outcome('lead', `${route}/approve`, { ...answer, digest: 'stale' }),
    await outcome('lead', `${route}/approve`, { ...answer, gate: 'final' }),
    await outcome('lead', `${route}/cancel`, { ...answer, digest: 'stale' }),
  ]).toEqual([
    ...Array(2).fill('403 MissingRole'),
    ...Array(4).fill('403 TwoPerson'),
    '400 BadUsage',
    ...Array(3).fill('409 GateMismatch'),
  ]);
  const signalled = await approveBehindTheApi(id, { ...answer, by: 'lead' });
  expect([signatures(signalled), await s.marksOfUnmoor()]).toEqual([[], []]);
  expect((await call('lead', `${route}/approve`, { ...answer, reason: 'ticket 7' }))[0]).toBe(200);

  const after = await events(id, before.at(-1).id);
  const [, done] = await call('viewer', route);
  expect(after.at(-1).data).toEqual({ ...done, awaitsAnswer: false });
  expect(done).toMatchObject({ state: 'completed', requestedBy: 'admin', authenticatedBy: 'API token' });
  expect([signatures(done), done.receipt.verification]).toEqual([[['plan', 'lead', 'API token']], 'verified']);
  expect([await s.cluster(), await s.pods(s.member1)]).toEqual([undefined, []]);
  expect(teardownSchema.safeParse(done).error).toBeUndefined();
  const told = [...before, ...after].filter(({ event }) => event === 'history').map(({ data }) => data);
  expect(told).toEqual(await as('viewer').history(id));
  const again = await send('viewer', `${route}/events`, undefined, { 'last-event-id': after.at(-1).id });
  expect([again.status, await outcome('ci', `${route}/cancel`, {})]).toEqual([204, '409 TooLate']);
  expect(await call('ci', '/v1/teardowns', request)).toEqual([200, done]);

  const first = await as('viewer').longList<any>(id, 'receipt.moved', { limit: 1 });
  const second = await as('viewer').longList<any>(id, 'receipt.moved', { cursor: first.next });
  expect([first.total, second.next, names([...first.items, ...second.items])]).toEqual([
    2,
    null,
    ['Deployment/api', 'Deployment/web'],
  ]);
  expect([
    await outcome('viewer', `${route}/lists/constructor`),
    await outcome('viewer', '/v1/teardowns/other/events'),
  ]).toEqual(['404 UnknownList', '404 UnknownTeardown']);
  const verified = await ended((await as('ci').verify(id)).id);
  expect(verified).toMatchObject({ kind: 'verify', state: 'completed', requestedBy: 'ci' });
});

test('a drain is paused, goes on and is undone over HTTP, and taking over is judged as a request', async () => {
  await s.propagate([s.app('web')]);
  const where = { hub: 'prod', cluster: 'member1' };
  const planned = await as('ci').planDrain({ ...where, stopFirst: 'app=none' });
  expect([planned.state, planned.options.stopFirst]).toEqual(['planned', 'app=none']);
  const { id } = await as('ci').drain(where);
  await atGate(id);
  expect([
    await refusal(as('viewer').pause(id)),
    await refusal(as('lead').resume('unjoin-lost', { hub: 'prod', takeOver: true })),
    await refusal(as('admin').resume('unjoin-lost', { hub: 'prod', takeOver: true, approve: ['plan'] })),
    await refusal(as('ci').cancel('unjoin-lost', { hub: 'prod', takeOver: true })),
  ]).toEqual(['MissingRole', 'MissingRole', 'TwoPerson', 'UnknownTeardown']);

  expect((await as('ci').pause(id, { reason: 'peak' })).paused).toMatchObject({ by: 'ci', reason: 'peak' });
  await as('lead').approve(id);
  await when(id, ({ steps }) => steps[1].state === 'running');
  expect(await s.marksOfUnmoor()).toEqual([]);
  await as('ci').unpause(id, { wave: '3' });
  expect(await ended(id)).toMatchObject({ state: 'completed', options: { wave: '3' } });
  expect(await s.pods(s.member1)).toEqual([]);

  const back = await as('ci').uncordon({ ...where, restore: true });
  await atGate(back.id);
  await as('lead').approve(back.id);
  const done = await ended(back.id);
  expect([names(done.receipt.moved), teardownSchema.safeParse(done).error]).toEqual([['Deployment/web'], undefined]);
  expect([(await s.pods(s.member1)).length, await s.marksOfUnmoor()]).toEqual([1, []]);
});

test('a batch gives nobody an answer to their own teardown, and a cluster can vouch for an approver', async () => {
  const [a, b] = ['a', 'b'].map((name) => `${s.ns}-${name}`);
  await s.create(deadCluster(a), deadCluster(b));
  const own = await as('admin').unjoin({ hub: 'alias', cluster: a });
  const { id } = await as('ci').unjoin({ hub: 'prod', clusters: [a, b] });
  await atGate(id);
  expect([
    await refusal(as('admin').approve(id)),
    await refusal(as('admin').approve(own.id)),
    await refusal(as('lead').resume(id, { approve: ['plan'] })),
    await refusal(as('admin').guard({ hub: 'prod', type: 'cm' })),
    await refusal(as('admin').schedules.create({ hub: 'prod', name: 'a', delete: true, approve: ['plan'] })),
  ]).toEqual(Array(5).fill('TwoPerson'));

  const open = await eventually('the listing', async () => {
    const { items } = await as('viewer').listPage({ state: 'open' });
    return items.length === 3 && items.map((it) => it.id);
  });
  const first = await as('viewer').listPage({ state: 'open', limit: 2 });
  const second = await as('viewer').listPage({ state: 'open', limit: 2, cursor: first.next });
  expect([[...first.items, ...second.items].map((it) => it.id), second.next]).toEqual([open, null]);
  for (const filter of [{ hub: 'alias' }, { target: a }, { requestedBy: 'admin', state: 'open' } as const])
    expect((await as('viewer').listPage(filter)).items.map((it) => it.id)).toEqual([own.id]);

  const [good, forAnother] = [await serviceAccountToken(['unmoor']), await serviceAccountToken(['another'])];
  expect(await refusal(as(forAnother).status(id))).toBe('BadToken');
  expect(await refusal(as(good).unjoin({ hub: 'prod', cluster: a }))).toBe('MissingRole');
  await as(good).reject(id, { reason: 'not today' });
  await as('ci').cancel(own.id);
  expect([(await ended(id)).cancel, (await ended(own.id)).cancel]).toMatchObject([
    { by: `system:serviceaccount:${s.ns}:unmoor`, authenticatedBy: 'Kubernetes TokenReview', reason: 'not today' },
    { by: 'ci', authenticatedBy: 'API token' },
  ]);
  for (const secret of [good, forAnother, 'secret-of-']) expect(server.output.stderr).not.toContain(secret);
  expect(server.output.stderr).toContain(`route="/v1/teardowns/:id/cancel" id="${own.id}" status=200 caller="ci"`);
});

test('the CLI works through the server, with files read on its own side, and across outages', async () => {
  await configure(false);
  await eventually('the namespace', () => s.has(s.member2, { apiVersion: 'v1', kind: 'Namespace', name: s.ns }));
  const [parent, child] = [configMap(s.ns, 'parent'), configMap(s.ns, 'child')];
  await s.member2.api.create(parent);
  await s.member2.api.create({ ...child, metadata: { ...child.metadata, labels: { of: 'parent' } } });
  const rules = [{ kind: 'ConfigMap', ownedBy: [{ kind: 'ConfigMap', label: 'of' }] }];
  const files = ['-f', await write('parent.json', parent), '--rules', await write('rules.yaml', { rules })];
  const where = { hub: 'plain', namespace: s.ns };

  const guard = await as('admin').guard({ ...where, type: 'cm/parent', rules });
  expect(holdsOn(await s.read(s.member2, parent))).toHaveLength(1);
  await eventually('the guard to be listed', async () => (await as('viewer').guards()).length > 0);
  expect(await as('viewer').guards()).toMatchObject([
    { id: guard.id, requestedBy: 'admin', authenticatedBy: 'API token' },
  ]);
  for (const method of ['guard', 'unguard'] as const)
    expect(await refusal(as('ci')[method]({ ...where, type: 'cm' }))).toBe('MissingRole');
  expect(await refusal(as('ci').cancel(guard.id))).toBe('MissingRole');
  expect((await as('lead').unguard({ ...where, type: 'cm' })).guards).toEqual([guard.id]);
  expect((await as('viewer').status(guard.id)).cancel).toMatchObject({ by: 'lead', authenticatedBy: 'API token' });
  expect((await as('viewer').why({ ...where, object: 'cm/parent' })).state).toBe('present');

  const [ci, admin] = [as('ci').schedules, as('admin').schedules];
  const schedule = { hub: 'prod', name: 'rare', cron: '0 0 29 2 *', delete: true, approve: ['plan' as const] };
  expect(await refusal(ci.create(schedule))).toBe('MissingRole');
  expect(await admin.create(schedule)).toMatchObject({ createdBy: 'admin', approve: ['plan'] });
  expect((await ci.pause('rare', { reason: 'freeze' })).note).toBe('paused by ci: freeze');
  expect([await refusal(ci.resume('rare')), (await admin.resume('rare')).paused]).toEqual(['MissingRole', false]);
  await ci.delete('rare');
  expect(await refusal(ci.get('rare'))).toBe('UnknownSchedule');
  expect((await as('viewer').findOrphans({ hub: 'prod' })).orphans).toEqual([]);
  const swept = await ended((await as('ci').sweep({ hub: 'prod' })).id);
  expect(swept).toMatchObject({ kind: 'sweep', state: 'completed', requestedBy: 'ci', authenticatedBy: 'API token' });

  const [left, misplaced] = await Promise.all([
    cli('ci', 'delete', '--hub', 'plain', ...files, '-o', 'json'),
    cli('ci', 'delete', '--kubeconfig', s.hub.kubeconfig, ...files, '-o', 'json'),
  ]);
  const { id, gate, plan } = left.json;
  expect([left.code, names(plan.delete)]).toEqual([3, ['ConfigMap/child', 'ConfigMap/parent']]);
  expect(left.stderr).toContain(`unmoor approve ${id} --digest ${gate.digest} --server ${base}\n`);
  expect([misplaced.code, misplaced.json.error.message]).toEqual([2, expect.stringContaining('--kubeconfig')]);
  expect(await as('viewer').status(id)).toEqual(JSON.parse(JSON.stringify(await s.unmoor.status(id))));
  const notes = [];
  const joiner = new RemoteUnmoor({ server: base, token: tokenOf('ci'), log: (line) => notes.push(line) });
  await joiner.delete({ ...where, object: 'cm/parent', includeUsers: true });
  expect(notes).toEqual([`Warning: ${id} is already open, so \`includeUsers\` is ignored.`]);

  const updates = joiner.watch(id);
  await updates.next();
  const following = (async () => {
    for await (const { teardown } of updates) if (!isOpen(teardown)) return teardown.state;
  })();
  const stream = await send('viewer', `/v1/teardowns/${id}/events`);
  server.child.kill('SIGTERM');
  // A stream that was cut, not ended, would reject.
  expect([(await server.ended).code, await stream.text()]).toEqual([0, expect.stringContaining('event: teardown')]);
  expect(await refusal(as('viewer').list())).toBe('ServerUnreachable');
  // From here on only the server's own worker is there, which must get over the outages too.
  await sharedWorker.stop();
  s.afterTest(() => sharedWorker.start(s.stateDir));
  relay.close();
  await serve();
  const statuses = () =>
    Promise.all(['/healthz', '/readyz', `/v1/teardowns/${id}`].map(async (it) => (await send('ci', it)).status));
  // Temporal is down at the server's start, and then goes down under it.
  for (let outage = 0; outage < 2; outage++) {
    relay.close();
    expect(await statuses()).toEqual([200, 503, 503]);
    for (const route of ['/v1/server', '/metrics']) expect((await send('ci', route)).status).toBe(200);
    await relay.open();
    await eventually('the server to recover', async () => (await statuses()).every((status) => status === 200));
  }

  const approved = await cli('lead', 'approve', id, '-o', 'json');
  expect([approved.code, signatures(approved.json), await following]).toEqual([
    0,
    [['plan', 'lead', 'API token']],
    'completed',
  ]);
  expect([await s.has(s.member2, parent), await s.has(s.member2, child)]).toEqual([false, false]);

  const document: any = await (await fetch(`${base}/openapi.json`)).json();
  const validator = new Validator();
  expect(await validator.validate(document)).toEqual({ valid: true });
  expect(Object.keys(document.paths['/v1/teardowns'])).toEqual(['post', 'get']);
  expect(JSON.stringify(document.paths['/v1/teardowns'].post.requestBody)).toContain('keepWorkloads');
});
