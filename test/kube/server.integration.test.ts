import { execFileSync, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { chmodSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createServer, type IncomingHttpHeaders } from 'node:http';
import { createServer as createTlsServer } from 'node:https';
import { type AddressInfo, connect as dial, createServer as createTcpServer, type Server } from 'node:net';
import { tmpdir } from 'node:os';
import path from 'node:path';
import type { Duplex } from 'node:stream';
import { inspect } from 'node:util';
import { jest } from '@jest/globals';
import pLimit from 'p-limit';
import { findAgents } from '../../hubs/karmada/membership/agent.js';
import { USER_AGENT } from '../../io/user-agent.js';
import type { KubeClient } from '../../kube/client.js';
import { connect } from '../../kube/connect.js';
import { Informer } from '../../kube/informer.js';
import { type Credentials, readCredentials } from '../../kube/kubeconfig.js';
import * as kinds from '../../kube/objects.js';
import { missingPermissions } from '../../kube/permissions.js';
import { Store } from '../../sandbox/stand-ins/runtime/store.js';
import { until } from '../../sandbox/until.js';
import { type Fleet, openFleet } from '../support/fleet.js';

const { CLUSTER_ROLE, DEPLOYMENT, NAMESPACE, referenceTo, ROLE, ROLE_BINDING, SECRET, SERVICE_ACCOUNT } = kinds;
const CONFIG_MAP = { apiVersion: 'v1', kind: 'ConfigMap' };
const CRD = { apiVersion: 'apiextensions.k8s.io/v1', kind: 'CustomResourceDefinition' };
const GROUP = 't-kube.test.unmoor.io';
const namespace = `t-kube-${Date.now().toString(36)}`;
const folder = mkdtempSync(path.join(tmpdir(), 'unmoor-kube-'));
const cleanups: (() => unknown)[] = [];

let fleet: Fleet;
let api: KubeClient;
let cluster: Credentials['cluster'];
/** Of an account that may only read the ConfigMaps of its namespace. */
let token: string;

const create = (kind: { apiVersion: string; kind: string }, name: string, rest = {}) =>
  api.create({ ...kind, metadata: { namespace, name }, ...rest });
const missing = { ...CONFIG_MAP, namespace, name: 't-missing' };

function write(name: string, content: string | Buffer): string {
  writeFileSync(path.join(folder, name), content);
  return path.join(folder, name);
}

function clientFor(user: object, clusterFields: object = {}, options = {}): KubeClient {
  const config = {
    'current-context': 'it',
    clusters: [{ name: 'it', cluster: { ...cluster, ...clusterFields } }],
    users: [{ name: 'it', user }],
    contexts: [{ name: 'it', context: { cluster: 'it', user: 'it' } }],
  };
  const client = connect({ files: [write(`config-${cleanups.length}`, JSON.stringify(config))] }, options);
  cleanups.push(() => client.close());
  return client;
}

async function defineKind(kind: string) {
  const plural = `t-${kind.toLowerCase()}s`;
  const schema = { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } };
  const versions = [{ name: 'v1', served: true, storage: true, schema }];
  const definition = await api.create({
    ...CRD,
    metadata: { name: `${plural}.${GROUP}` },
    spec: { group: GROUP, scope: 'Namespaced', names: { plural, kind }, versions },
  });
  const served = { apiVersion: `${GROUP}/v1`, kind };
  await until(`${kind} to be served`, () => api.list(served));
  return { served, remove: () => api.delete(referenceTo(definition), { uid: definition.metadata.uid }) };
}

async function listen(server: Server): Promise<string> {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  cleanups.push(() => server.close());
  return `127.0.0.1:${(server.address() as AddressInfo).port}`;
}

/** A CONNECT proxy that leads to the hub and nowhere else. */
async function startProxy() {
  const sockets: Duplex[] = [];
  const seen: { target?: string; headers: IncomingHttpHeaders }[] = [];
  const state = { mode: 'open' as 'open' | 'refusing' | 'silent' };
  const server = createServer().on('connect', ({ url, headers }, socket: Duplex) => {
    seen.push({ target: url, headers });
    sockets.push(socket.on('error', () => undefined));
    if (state.mode === 'refusing') socket.end('HTTP/1.1 502 Bad Gateway\r\n\r\n');
    if (state.mode !== 'open') return;
    const { port, hostname } = new URL(cluster.server);
    const upstream = dial(Number(port), hostname).on('error', () => socket.destroy());
    sockets.push(upstream);
    socket.write('HTTP/1.1 200 OK\r\n\r\n');
    socket.pipe(upstream).pipe(socket);
  });
  const cut = () => sockets.forEach((socket) => socket.destroy());
  cleanups.push(cut);
  return { host: await listen(server), server, seen, state, cut };
}

beforeAll(async () => {
  fleet = await openFleet();
  await fleet.reset();
  api = fleet.hub.api;
  cluster = readCredentials({ files: [fleet.hub.kubeconfig] }).cluster;
  await api.create({ ...NAMESPACE, metadata: { name: namespace } });
  const account = await create(SERVICE_ACCOUNT, 't-reader');
  const rules = [{ apiGroups: [''], resources: ['configmaps'], verbs: ['get', 'list', 'watch'] }];
  await create(ROLE, 't-reader', { rules });
  await create(ROLE_BINDING, 't-reader', {
    roleRef: { kind: 'Role', name: 't-reader' },
    subjects: [{ kind: 'ServiceAccount', namespace, name: 't-reader' }],
  });
  const request = { path: `${await api.pathOf(referenceTo(account))}/token`, body: { spec: {} } };
  token = ((await api.transport.json({ method: 'POST', ...request })) as any).status.token;
  const reader = clientFor({ token });
  await until('the role to apply', () => reader.list(CONFIG_MAP, { namespace }));
});

afterAll(async () => {
  for (const cleanup of cleanups) await cleanup();
  rmSync(folder, { recursive: true });
  await fleet.stop();
});

test("a stand-in's Store knows that it took off the last finalizer, before its watch says so", async () => {
  const metadata = { namespace, name: 't-finalized', finalizers: ['test.unmoor.io/hold'] };
  const object = await api.create({ ...CONFIG_MAP, metadata });
  await api.delete(referenceTo(object), { uid: object.metadata.uid });
  const store = new Store(api, CONFIG_MAP, namespace);
  await store.filled;
  store.stop();
  const cached = () => store.get(`${namespace}/t-finalized`);

  await store.update(cached(), (draft) => (draft.metadata.finalizers = []));

  expect(cached().metadata.finalizers).toEqual([]);
});

test('an Informer whose watch has missed a change takes the list, and watches from there', async () => {
  const client = clientFor({ token });
  const watch = jest.spyOn(client, 'watch').mockImplementationOnce(async function* () {
    yield await new Promise<never>(() => undefined);
  });
  const parse = ({ metadata, data }: kinds.KubeObject) => `${metadata.name}=${(data as any)?.a}`;
  const informer = new Informer(client, CONFIG_MAP, { namespace, parse });
  cleanups.push(() => informer.close());
  const object = await create(CONFIG_MAP, 't-missed', { data: { a: '1' } });
  expect(await informer.items()).toContain('t-missed=1');

  await api.patch(referenceTo(object), { data: { a: '2' } });
  await informer.refresh();
  expect(await informer.items()).toContain('t-missed=2');
  expect(watch).toHaveBeenCalledTimes(2);
});

describe('reading', () => {
  test('a list of custom resources goes past its first page, whole and as metadata', async () => {
    const { served } = await defineKind('Page');
    const names = Array.from({ length: 510 }, (_, index) => `t-${1000 + index}`);
    await pLimit(16).map(names, (name) => create(served, name, { spec: { size: 1 } }));
    for (const metadataOnly of [false, true]) {
      const items = await api.list(served, { namespace, metadataOnly });
      expect(items.map(({ metadata }) => metadata.name)).toEqual(names);
      expect(items.at(-1)).toMatchObject(served);
      expect(items.at(-1)?.spec).toEqual(metadataOnly ? undefined : { size: 1 });
    }
  });

  test('an object is absent if the server says so, or if another has its name', async () => {
    const present = referenceTo(await create(CONFIG_MAP, 't-present'));
    expect(await api.get(present)).toMatchObject({ metadata: { uid: present.uid } });
    expect(await api.get({ ...present, uid: 'another' })).toBeUndefined();
    expect(await api.get(missing)).toBeUndefined();
    await expect(api.delete(missing, { uid: 'any' })).resolves.toBeUndefined();
  });

  async function expectUnknown(client: KubeClient, object: typeof missing, code: number) {
    const error = { name: 'KubeError', code, objectAbsent: false };
    await expect(client.get(object)).rejects.toMatchObject(error);
    await expect(client.list(object, { namespace })).rejects.toMatchObject(error);
    await expect(client.delete(object, { uid: 'any' })).rejects.toMatchObject(error);
  }

  test.each([
    ['an unknown group', { apiVersion: 't-none.test.unmoor.io/v1', kind: 'Thing' }, 404],
    ['an unknown kind', { apiVersion: 'v1', kind: 'Thing' }, 404],
    ['a forbidden kind', SECRET, 403],
  ])('%s is an error, never absent', (_, kind, code) =>
    expectUnknown(clientFor({ token }), { ...missing, ...kind }, code),
  );

  test('a kind that was served a moment ago is an error, never absent', async () => {
    const { served, remove } = await defineKind('Passing');
    await remove();
    const isGone = () => api.list(served).then(undefined, (error) => error.code === 404);
    await until('the kind to go', async () => (await isGone()) === true);
    await expectUnknown(api, { ...missing, ...served }, 404);
  });

  test('a reference without its namespace is an error, never absent', async () => {
    await expect(api.get({ ...missing, namespace: undefined })).rejects.toMatchObject({ objectAbsent: false });
  });

  test('the catalogue takes three requests, and says what each group version says of itself', async () => {
    const open = jest.spyOn(api.transport, 'open');
    const { resources, undiscoverable } = await api.discovery.catalogue();
    expect(open).toHaveBeenCalledTimes(3 + undiscoverable.length);
    open.mockRestore();
    const asked = clientFor({ token }).discovery;
    const plain = (it) => ({ ...it, verbs: [...it.verbs].sort() });
    expect(resources.length).toBeGreaterThan(50);
    for (const resource of resources) expect(plain(resource)).toEqual(plain(await asked.resourceOf(resource)));
  });

  test('a catalogue that has not changed is not sent again, and one that has is seen', async () => {
    const { discovery, transport } = clientFor({ token });
    const open = jest.spyOn(transport, 'open');
    const lists = async (kind) => (await discovery.catalogue()).resources.some((it) => it.kind === kind);
    const isListed = () => lists('Fleeting');
    // A group that comes or goes is noticed without the summaries, so this one has to stay.
    await defineKind('Lasting');
    await until('its group to be listed', () => lists('Lasting'));
    expect(await isListed()).toBe(false);

    const { remove } = await defineKind('Fleeting');
    await until('the kind to be listed', isListed);
    await until('both summaries to be confirmed', async () => {
      open.mockClear();
      const listed = await isListed();
      const responses = await Promise.all(open.mock.results.map(({ value }) => value));
      return listed && responses.filter(({ statusCode }) => statusCode === 304).length === 2;
    });

    await remove();
    await until('the kind to be listed no more', async () => !(await isListed()));
  });

  test('many requests share a signal without a warning', () => {
    const script = `
      const { connect } = await import('./dist/kube/connect.js');
      const [api, { signal }] = [connect({ files: [process.argv[1]] }), new AbortController()];
      await Promise.all(Array.from({ length: 20 }, () => api.transport.json({ method: 'GET', path: '/version', signal })));
      api.close();`;
    const args = ['--input-type=module', '-e', script, fleet.hub.kubeconfig];
    expect(spawnSync(process.execPath, args, { encoding: 'utf8' })).toMatchObject({ status: 0, stderr: '' });
  });

  test('missingPermissions names exactly what is lacking', async () => {
    const lacking = await missingPermissions(clientFor({ token }), [
      { ...CONFIG_MAP, namespace, verbs: ['get', 'delete'] },
      { ...CONFIG_MAP, verbs: ['list'] },
      { ...DEPLOYMENT, namespace, name: 'web', verbs: ['patch'] },
    ]);
    expect(lacking).toEqual([
      `delete configmaps in ${namespace}`,
      'list configmaps',
      `patch deployments.apps/web in ${namespace}`,
    ]);
  });
});

describe('writing', () => {
  test.each(['uid', 'resourceVersion'] as const)('a stale %s changes nothing', async (field) => {
    const name = `t-stale-${field.toLowerCase()}`;
    const old = await create(CONFIG_MAP, name);
    await api.delete(referenceTo(old), { uid: old.metadata.uid });
    const current = await create(CONFIG_MAP, name, { data: { a: 'kept' } });
    const { uid, resourceVersion } = current.metadata;
    const stale = { uid, resourceVersion, [field]: old.metadata[field] };
    const object = referenceTo(current);

    await expect(api.delete(object, stale)).rejects.toMatchObject({ code: 409 });
    await expect(api.patch(object, { metadata: stale, data: { a: 'lost' } })).rejects.toThrow(/: (409|422) /);
    expect(await api.get(object)).toEqual(current);

    await api.delete(object, { uid, resourceVersion });
    expect(await api.get(object)).toBeUndefined();
  });

  test.each(['t-a:b', 't-a b', 't-a?dryRun=All', 't-a#b', 't-a\\b', 't-ü+&'])('%s is one name', async (name) => {
    const object = referenceTo(await api.create({ ...CLUSTER_ROLE, metadata: { name } }));
    const patched = await api.patch(object, { metadata: { labels: { seen: 'yes' } } });
    expect(patched.metadata).toMatchObject({ name, labels: { seen: 'yes' } });
    await api.delete(object, { uid: patched.metadata.uid });
    expect((await api.list(CLUSTER_ROLE)).map(({ metadata }) => metadata.name)).not.toContain(name);
  });

  test.each(['', '.', '..', 't-reader/token', '../serviceaccounts/t-reader'])(
    'the name "%s" reaches no other object',
    async (name) => {
      await expect(api.get({ ...SERVICE_ACCOUNT, namespace, name })).rejects.toMatchObject({ reason: 'BadName' });
    },
  );

  test.each(['.', '..', 'default/secrets/..'])('the namespace "%s" reaches no other', async (odd) => {
    await expect(api.list(CONFIG_MAP, { namespace: odd })).rejects.toMatchObject({ reason: 'BadName' });
  });
});

test('an Informer follows changes, fails while it cannot list, and catches up', async () => {
  const proxy = await startProxy();
  const client = clientFor({ token }, { 'proxy-url': `http://${proxy.host}` });
  let changes = 0;
  const parse = ({ metadata, data }: kinds.KubeObject) => `${metadata.name}=${(data as any)?.a}`;
  const informer = new Informer(client, CONFIG_MAP, { namespace, parse, onChange: () => changes++ });
  cleanups.push(() => informer.close());
  const seen = async () => (await informer.items()).filter((item) => item.startsWith('t-mirror')).join();
  const shows = (text: string) => until(`"${text}"`, async () => (await seen()) === text);

  expect(await seen()).toBe('');
  const object = await create(CONFIG_MAP, 't-mirror', { data: { a: '1' } });
  await shows('t-mirror=1');
  await api.patch(referenceTo(object), { data: { a: '2' } });
  await shows('t-mirror=2');
  await api.delete(referenceTo(object), { uid: object.metadata.uid });
  await shows('');
  expect(changes).toBeGreaterThanOrEqual(3);

  const watch = jest.spyOn(client, 'watch');
  await informer.refresh();
  expect(watch).not.toHaveBeenCalled();

  const before = changes;
  proxy.state.mode = 'refusing';
  proxy.cut();
  await until('word of the broken watch', () => changes > before);
  await expect(informer.items()).rejects.toMatchObject({ reason: 'Unreachable' });
  await expect(informer.items()).rejects.toMatchObject({ reason: 'Unreachable' });

  await create(CONFIG_MAP, 't-mirror', { data: { a: '3' } });
  proxy.state.mode = 'open';
  expect(await seen()).toBe('t-mirror=3');
});

describe('kubeconfigs', () => {
  const READER = `system:serviceaccount:${namespace}:t-reader`;
  const whoAmI = async (client: KubeClient, signal?: AbortSignal) => {
    const request = { path: '/apis/authentication.k8s.io/v1/selfsubjectreviews', body: {}, signal };
    return ((await client.transport.json({ method: 'POST', ...request })) as any).status.userInfo.username;
  };
  const plugin = (script: string) => {
    chmodSync(write('plugin', `#!/bin/sh\n${script}\n`), 0o755);
    // A plugin's credential is kept for its settings, so they differ with the script.
    const env = [
      { name: 'LOGIN', value: token },
      { name: 'SCRIPT', value: `${cleanups.length}` },
    ];
    return { exec: { apiVersion: 'client.authentication.k8s.io/v1', command: './plugin', args: ['token'], env } };
  };

  test('an exec plugin beside the file gets its arguments, variables and KUBERNETES_EXEC_INFO', async () => {
    const script = `echo "$KUBERNETES_EXEC_INFO" > "$0.info"; printf '{"status":{"%s":"%s"}}' "$1" "$LOGIN"`;
    expect(await whoAmI(clientFor(plugin(script)))).toBe(READER);
    expect(JSON.parse(readFileSync(path.join(folder, 'plugin.info'), 'utf8'))).toEqual({
      apiVersion: 'client.authentication.k8s.io/v1',
      kind: 'ExecCredential',
      spec: { interactive: false },
    });
  });

  test('an exec plugin runs once for all clients, and again when its token is turned down', async () => {
    const user = plugin(
      `echo >> "$0.runs"; [ $(wc -l < "$0.runs") = 1 ] && LOGIN=revoked; printf '{"status":{"token":"%s"}}' "$LOGIN"`,
    );
    for (let count = 0; count < 3; count++) expect(await whoAmI(clientFor(user))).toBe(READER);
    expect(readFileSync(path.join(folder, 'plugin.runs'), 'utf8')).toBe('\n\n');
  });

  test('HTTPS_PROXY leads to a server that only the proxy can find', async () => {
    const proxy = await startProxy();
    const client = clientFor({ token }, { server: 'https://hub.invalid:6443', 'insecure-skip-tls-verify': true });
    const env = jest.replaceProperty(process, 'env', { HTTPS_PROXY: proxy.host, NO_PROXY: '.example' });
    expect(await whoAmI(client).finally(() => env.restore())).toBe(READER);
    expect(proxy.seen).toMatchObject([{ target: 'hub.invalid:6443' }]);
  });

  test('a tokenFile is read again once its token is turned down', async () => {
    write('token', 'expired\n');
    const client = clientFor({ tokenFile: 'token' });
    await expect(whoAmI(client)).rejects.toMatchObject({ code: 401 });
    write('token', `${token}\r\n`);
    expect(await whoAmI(client)).toBe(READER);
  });

  test('a relative CA path is used, and without a CA the server is not trusted', async () => {
    const { 'certificate-authority-data': data, 'certificate-authority': file } = cluster;
    write('ca.crt', file ? readFileSync(file) : Buffer.from(data as string, 'base64'));
    const withCa = (ca?: string) => ({ 'certificate-authority-data': undefined, 'certificate-authority': ca });
    expect(await whoAmI(clientFor({ token }, withCa('ca.crt')))).toBe(READER);
    await expect(whoAmI(clientFor({ token }, withCa()))).rejects.toThrow(/certificate/);
  });

  test('proxy-url gives one tunnel for many requests, with its login and headers but not the token', async () => {
    const proxy = await startProxy();
    const options = { proxyHeaders: { 'x-tenant': 'a' } };
    const client = clientFor({ token }, { 'proxy-url': `http://me:p%40ss@${proxy.host}` }, options);
    for (let count = 0; count < 3; count++) expect(await whoAmI(client)).toBe(READER);
    const headers = { 'proxy-authorization': `Basic ${btoa('me:p@ss')}`, 'x-tenant': 'a' };
    expect(proxy.seen).toMatchObject([{ target: new URL(cluster.server).host, headers }]);
    expect(JSON.stringify(proxy.seen)).not.toContain(token);
  });

  test('a SOCKS proxy resolves the name, and the certificate is checked against tls-server-name', async () => {
    const { port, hostname } = new URL(cluster.server);
    const asked: string[] = [];
    const socks = createTcpServer(async (socket) => {
      cleanups.push(() => socket.destroy());
      await once(socket, 'data');
      socket.on('error', () => undefined).write(Buffer.from([5, 0]));
      asked.push(String((await once(socket, 'data'))[0].subarray(5, -2)));
      socket.write(Buffer.from([5, 0, 0, 1, 0, 0, 0, 0, 0, 0]));
      socket.pipe(dial(Number(port), hostname).on('error', () => socket.destroy())).pipe(socket);
    });
    const way = { server: 'https://hub.invalid:6443', 'proxy-url': `socks5://${await listen(socks)}` };
    await expect(whoAmI(clientFor({ token }, way))).rejects.toThrow(/altnames/);
    expect(await whoAmI(clientFor({ token }, { ...way, 'tls-server-name': 'kubernetes.default' }))).toBe(READER);
    expect(asked).toEqual(['hub.invalid', 'hub.invalid']);
  });

  test('as and as-groups impersonate', async () => {
    const { user } = readCredentials({ files: [fleet.hub.kubeconfig] });
    const { transport } = clientFor({ ...user, as: 't-someone', 'as-groups': ['t-a', 't-b'] });
    const path = '/apis/authentication.k8s.io/v1/selfsubjectreviews';
    expect(await transport.json({ method: 'POST', path, body: {} })).toMatchObject({
      status: { userInfo: { username: 't-someone', groups: ['t-a', 't-b', 'system:authenticated'] } },
    });
  });

  test('a client certificate is shown, from files or from data, and so is a password', async () => {
    const [cert, key] = ['client.crt', 'client.key'].map((name) => path.join(folder, name));
    const request = 'req -x509 -newkey rsa:2048 -nodes -subj /CN=t-client -addext subjectAltName=IP:127.0.0.1';
    execFileSync('openssl', [...request.split(' '), '-out', cert, '-keyout', key], { stdio: 'ignore' });
    const pem = { cert: readFileSync(cert), key: readFileSync(key) };
    const tls = { ...pem, ca: pem.cert, requestCert: true, rejectUnauthorized: false };
    const echo = createTlsServer(tls, ({ socket, headers }: any, reply) => {
      const username = socket.authorized ? socket.getPeerCertificate().subject.CN : headers.authorization;
      reply.end(JSON.stringify({ status: { userInfo: { username } } }));
    });
    const server = { server: `https://${await listen(echo)}`, 'certificate-authority': cert };
    const asData = { 'client-certificate-data': btoa(`${pem.cert}`), 'client-key-data': btoa(`${pem.key}`) };
    expect(await whoAmI(clientFor({ 'client-certificate': cert, 'client-key': key }, server))).toBe('t-client');
    expect(await whoAmI(clientFor(asData, server))).toBe('t-client');
    expect(await whoAmI(clientFor({ username: 'me', password: 1234 }, server))).toBe(`Basic ${btoa('me:1234')}`);
  });

  test('a proxy that never answers holds up neither an abort nor the time-out', async () => {
    const proxy = await startProxy();
    proxy.state.mode = 'silent';
    const client = clientFor({ token }, { 'proxy-url': `http://${proxy.host}` });
    const abort = new AbortController();
    proxy.server.once('connect', () => abort.abort());
    await expect(whoAmI(client, abort.signal)).rejects.toMatchObject({ name: 'AbortError' });
    await expect(whoAmI(client)).rejects.toThrow(/timed out/);
  });

  test('the User-Agent that the server records starts with unmoor/', async () => {
    const client = connect({ files: [fleet.hub.kubeconfig] });
    cleanups.push(() => client.close());
    const object = await client.create({ ...CONFIG_MAP, metadata: { namespace, name: 't-agent' }, data: { a: '' } });
    // The server names a field's manager after the User-Agent, up to its first slash.
    const stored: any = await api.transport.json({ method: 'GET', path: await api.pathOf(referenceTo(object)) });
    expect(stored.metadata.managedFields).toMatchObject([{ manager: 'unmoor' }]);
    expect(USER_AGENT).toMatch(/^unmoor\/\d/);
  });

  test.each<[string, () => KubeClient | Promise<KubeClient>, RegExp]>([
    ['a wrong token', () => clientFor({ token: `${token}x` }), /401/],
    ['a token broken over two lines', () => clientFor({ token: `${token}\n${token}` }), /Invalid character/],
    ['a plugin that prints a bare token', () => clientFor(plugin('echo "$LOGIN"')), /plugin printed no JSON/],
    [
      'a plugin that prints other JSON',
      () => clientFor(plugin(`printf '{"token":"%s"}' "$LOGIN"`)),
      /plugin printed no ExecCredential/,
    ],
    ['a plugin that fails silently', () => clientFor(plugin('echo "$LOGIN"; exit 1')), /plugin failed/],
    [
      'a plugin that is not installed',
      () => clientFor({ exec: { command: './absent', installHint: 'Get it' } }),
      /absent was not found. Get it/,
    ],
    [
      'an auth provider that kubectl has dropped',
      () => clientFor({ 'auth-provider': { name: 'gcp', config: { 'access-token': token } } }),
      /gcp is gone from kubectl/,
    ],
    ['a malformed proxy-url', () => clientFor({ token }, { 'proxy-url': `http://me:${token}@` }), /Invalid URL/],
    [
      'a gateway that echoes the request',
      async () => {
        const echo = createServer(({ headers }, reply) => reply.writeHead(502).end(JSON.stringify(headers)));
        return clientFor({ token }, { server: `http://me:${token}@${await listen(echo)}` });
      },
      /502/,
    ],
  ])('%s is explained without the token', async (_, open, message) => {
    const error = await whoAmI(await open()).catch((thrown) => thrown);
    expect(error).toMatchObject({ name: 'KubeError', message: expect.stringMatching(message) });
    expect(inspect(error)).not.toContain(token.slice(0, 10));
  });
});

// Here because it reads Deployments from a server.
describe("karmada-agent's flags", () => {
  let made = 0;
  async function agentOf(container: object) {
    const name = `t-agent-${made++}`;
    const volumeMounts = [{ name: 'hub', mountPath: '/etc/hub/' }];
    const spec = {
      containers: [{ name: 'main', image: 'example.invalid/karmada-agent:v1', volumeMounts, ...container }],
      volumes: ['other', 'hub'].map((volume) => ({ name: volume, secret: { secretName: `${volume}-secret` } })),
    };
    const template = { metadata: { labels: { name } }, spec };
    await create(DEPLOYMENT, name, { spec: { replicas: 0, selector: { matchLabels: { name } }, template } });
    const agent = (await findAgents(api)).find(({ metadata }) => metadata.name === name);
    return agent && [agent.clusterName, agent.secret];
  }

  test.each([
    [{ args: ['--cluster-name=edge', '--karmada-kubeconfig=/etc/hub/config'] }, ['edge', 'hub-secret']],
    [{ image: 'mirror', command: ['/bin/karmada-agent', '--cluster-name'], args: ['edge'] }, ['edge', undefined]],
    [{ args: ['--cluster-name=$(NAME)', '--karmada-kubeconfig', '/elsewhere/config'] }, [undefined, undefined]],
    [{ image: 'example.invalid/karmada-agent-exporter:v1', args: ['--cluster-name=edge'] }, undefined],
  ])('%j gives %j', async (container, expected) => {
    expect(await agentOf(container)).toEqual(expected);
  });

  test('of a repeated flag the last counts, as it does for the agent', async () => {
    expect(await agentOf({ args: ['--cluster-name=base', '--cluster-name=edge'] })).toEqual(['edge', undefined]);
  });
});
