import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { hubsAt, locateHub } from '../../client/hub-access.js';
import { metricsOptionsFor } from '../../client/inputs.js';
import { findConfig, readConfig } from '../../config/config-file.js';
import { configuredMember } from '../../config/configured-clusters.js';
import { KnownClusters } from '../../config/known-clusters.js';
import { parseYaml } from '../../io/yaml.js';
import { inClusterCredentials } from '../../kube/kubeconfig.js';

const folder = mkdtempSync(path.join(tmpdir(), 'unmoor-config-'));
afterAll(() => rmSync(folder, { recursive: true }));
const at = (name: string) => path.join(folder, name);
function write(content: string | Buffer, name = 'unmoor.yaml'): string {
  mkdirSync(path.dirname(at(name)), { recursive: true });
  writeFileSync(at(name), content);
  return at(name);
}

const KUBECONFIG = `current-context: a
clusters: [{name: c, cluster: {server: "https://127.0.0.1:1"}}]
contexts: [{name: a, context: {cluster: c}}, {name: b, context: {cluster: c}}]
`;
const kubeconfig = write(KUBECONFIG, 'prod.kubeconfig');
write(KUBECONFIG, 'members/edge-2.kubeconfig');
const CONFIG = `hubs:
  prod:
    kubeconfig: prod.kubeconfig
    context: b
    members:
      edge-1: { kubeconfig: edge-1.kubeconfig }
      "*": members/{cluster}.kubeconfig
    metrics:
      urls: ["http://127.0.0.1:1/metrics"]
      tokenFile: scrape.token
      controller: { kubeconfig: host.kubeconfig, namespace: karmada-system, deployment: manager, restart: true }
    approvals:
      standing:
        - { selector: env=dev, deadFor: 1h30m, maxPerDay: 50, owner: platform-team }
api:
  tokens:
    - { name: ci, tokenFile: ../ci.token, roles: [request] }
`;
const hub = (lines: string) => `hubs: {prod: {kubeconfig: prod.kubeconfig, ${lines}}}`;

test.each([
  ['plain YAML', CONFIG],
  ['UTF-16 with CRLF', Buffer.from(`\ufeff${CONFIG.replaceAll('\n', '\r\n')}`, 'utf16le')],
  ['a byte-order mark and empty documents', `\ufeff---\n# nothing\n---\n${CONFIG}---\n`],
])('reads %s, with paths relative to the file', (_, content) => {
  const { hubs, api } = readConfig(write(content));
  expect(hubs.prod).toMatchObject({
    kubeconfig,
    metrics: { tokenFile: at('scrape.token') },
    approvals: { standing: [{ selector: 'env=dev', deadFor: 5_400_000, maxPerDay: 50, owner: 'platform-team' }] },
  });
  expect(api.tokens).toEqual([{ name: 'ci', tokenFile: at('../ci.token'), roles: ['request'] }]);
});

test.each([
  ['hub: {}', 'at the top: unknown key "hub"; expected one of hubs,'],
  ['hubs: [prod]', 'hubs: expected keys and values'],
  ['hubs: {prod: }', 'hubs.prod: expected keys and values, but it is empty'],
  ['hubs: {"a/b": {}}', 'hubs.a/b: expected a name of letters'],
  ['hubs: {prod: {context: a}}', 'hubs.prod.context: a context needs a kubeconfig'],
  ['hubs: {prod: {kubeconfig: }}', 'hubs.prod.kubeconfig: expected text, but it is empty'],
  [hub('members: one.kubeconfig'), 'hubs.prod.members: expected {cluster} in a pattern'],
  [hub('metrics: {urls: ["http://me:s3cret@a/"]}'), 'hubs.prod.metrics.urls[0]: it may not carry credentials'],
  [hub('metrics: {certFile: a}'), 'hubs.prod.metrics: expected both certFile and keyFile'],
  [hub('approvals: {standing: [{selector: a, deadFor: 60, owner: me}]}'), 'standing[0].deadFor: expected a duration'],
  [hub('approvals: {standing: [{selector: " ", deadFor: 1h, owner: me}]}'), 'selector: expected some text'],
  [hub('approvals: {standing: [{selector: a, deadFor: 1h}]}'), 'standing[0].owner: expected text, but it is missing'],
  [hub('protect: ["env: prod"]'), 'hubs.prod.protect[0]: expected a label selector'],
  [hub('protect: env=prod'), 'hubs.prod.protect: expected a list'],
  [hub('approvals: {expireAfter: 0s}'), 'approvals.expireAfter: expected at least 1s'],
  [hub('webhook: {secretFile: a}'), 'hubs.prod.webhook: expected either url or urlFile'],
  [hub('webhook: {url: s3cret}'), 'webhook.url: expected an http or https URL'],
  [hub('webhook: {url: "http://me:s3cret@127.0.0.1/"}'), 'webhook.url: it may not carry credentials'],
  [hub('approvals: {twoPerson: yes}'), 'approvals.twoPerson: expected true or false'],
  [hub('hooks: [{name: a, at: before, run: [sh]}]'), 'hooks[0].at: expected one of before-release, stopped,'],
  [hub('hooks: [{name: a, at: drained}]'), 'hooks[0].run: expected either run or url'],
  [hub('hooks: [{name: a, at: drained, run: sh -c true}]'), 'hooks[0].run: expected a list'],
  [hub('hooks: [{name: a, at: drained, run: [./prod.kubeconfig]}]'), 'hooks[0].run: its command is missing'],
  [hub('hooks: [{name: a, at: drained, run: [sh -c s3cret]}]'), 'hooks[0].run: its command is missing'],
  [hub('hooks: [{name: a, at: drained, url: "http://127.0.0.1/"}]'), 'a url needs a secretFile'],
  [hub('hooks: [{name: a, at: drained, for: [unjoin], run: [sh]}]'), 'so the hook would never run'],
  [hub('hooks: [{name: a, at: stopped, covers: [ServesTraffic], run: [sh]}]'), 'only a before-release hook'],
  [hub('hooks: [{name: a, at: before-release, covers: [DataLoss], run: [sh]}]'), 'expected one of ServesTraffic,'],
  [hub('hooks: [{name: a, at: drained, run: [sh]}, {name: a, at: drained, run: [sh]}]'), 'hooks[1].name: another'],
  [hub('proceed: {windows: [{days: [], from: "1:00", to: "2:00", zone: UTC}]}'), 'days: it has no day'],
  [hub('proceed: {windows: [{from: "1:00", to: "01:00", zone: UTC}]}'), 'so the window never opens'],
  [hub('proceed: {windows: [{from: "1:00", to: "2:00", zone: Berlin}]}'), 'zone: expected the name of a time zone'],
  [hub('proceed: {freezes: [{from: 2027-02-30, to: 2027-03-01, zone: UTC}]}'), 'from: expected a date'],
  [hub('proceed: {freezes: [{from: 2027-03-02, to: 2027-03-01, zone: UTC}]}'), 'to: it lies before from'],
  [
    '# ours\n---\nhubs:\n  a:\n    hooks:\n      - name: a\n        run: [sh]\n        at: x',
    'line 8, hubs.a.hooks[0].at',
  ],
  ['hubs:\r\n  a:\r\n    hooks:\r\n      - name: a\r\n        run: [sh]', 'line 4, hubs.a.hooks[0].at'],
  ['hubs:\n  a:\n    protect: []\n    hook: []', 'line 4, hubs.a: unknown key "hook"'],
  ['receipts: {}', 'receipts.folder: expected text, but it is missing'],
  ['api: {tokens: [{name: a, tokenFile: f, roles: [admin]}]}', 'roles[0]: expected one of view, request, approve'],
  ['api: {tokens: [{name: a, token: s3cret, roles: [view]}]}', 'api.tokens[0]: unknown key "token"'],
  ['hubs:\n  a: {}\n  a: {}', 'a key is given twice at line 3'],
  ['# nothing', 'holds 0 documents'],
  ['api: {}\n---\nhubs: {}', 'holds 2 documents'],
])('refuses %s', (content, message) => {
  const read = () => readConfig(write(content));
  expect(read).toThrow(message);
  expect(read).toThrow(at('unmoor.yaml'));
  expect(read).toThrow(expect.objectContaining({ code: 'BadConfig', message: expect.not.stringContaining('s3cret') }));
});

test('chooses a hub only when the choice is plain', () => {
  const one = write(CONFIG);
  const two = write('hubs: {a: {kubeconfig: prod.kubeconfig}, b: {kubeconfig: prod.kubeconfig}}', 'two.yaml');
  expect(locateHub({ config: one })).toMatchObject({ name: 'prod', source: { files: [kubeconfig], context: 'b' } });
  expect(locateHub({ config: two, hub: 'b' })).toMatchObject({ name: 'b', source: { context: 'a' } });
  expect(() => locateHub({ config: two })).toThrow(/Choose one.*a, b/);
  expect(() => locateHub({ config: two, hub: 'constructor' })).toThrow('no hub "constructor"');
  expect(() => locateHub({ config: one, kubeconfig })).toThrow('not both');
  expect(() => locateHub({ hub: 'a' })).toThrow('needs a config file');
  const none = write('hubs:', 'none.yaml');
  expect(() => locateHub({ config: none })).toThrow('Its hubs: none');
  expect(locateHub({ config: none, kubeconfig }).name).toBe('a');
  expect(hubsAt({ config: two }).map((where) => where.hub)).toEqual(['a', 'b']);
  expect(findConfig(undefined, { UNMOOR_CONFIG: two })?.file).toBe(two);
  expect(findConfig(one, { UNMOOR_CONFIG: two })?.file).toBe(one);
});

test("finds a member's kubeconfig by name, else by a pattern whose file exists", () => {
  const { source } = locateHub({ config: write(CONFIG) });
  expect(configuredMember(source, 'edge-1')?.files).toEqual([at('edge-1.kubeconfig')]);
  expect(configuredMember(source, 'edge-2')?.files).toEqual([at('members/edge-2.kubeconfig')]);
  for (const name of ['edge-3', '../prod', '*', 'constructor']) expect(configuredMember(source, name)).toBeUndefined();

  const shared = locateHub({
    config: write(hub('members: {"*": {kubeconfig: prod.kubeconfig, context: "{cluster}"}}')),
  });
  expect(configuredMember(shared.source, 'b')).toEqual({ files: [kubeconfig], context: 'b' });
  expect(configuredMember(shared.source, 'c')).toBeUndefined();
});

test('keeps paths in the state folder, and out of the options that reach the history', async () => {
  const located = locateHub({ config: write(CONFIG) });
  const options = metricsOptionsFor(located, { metricsUrls: ['http://127.0.0.1:2/'] });
  expect(options).toEqual({
    metricsUrls: ['http://127.0.0.1:1/metrics', 'http://127.0.0.1:2/'],
    controller: { namespace: 'karmada-system', deployment: 'manager', scheme: 'http', path: '/metrics' },
    restartController: true,
  });
  expect(metricsOptionsFor(located, { restartController: false }).restartController).toBeUndefined();
  expect(() => metricsOptionsFor({}, { restartController: true })).toThrow('metrics.controller');

  const known = new KnownClusters(folder);
  await known.remember('hubs', 'id', located.source);
  await known.remember('hubs', 'id', { files: ['/other'] });
  expect(await known.find('hubs', 'id')).toEqual({ files: ['/other'], settings: located.source.settings });
});

test("uses a Pod's service account where there is no kubeconfig", () => {
  write('t0ken\n', 'account/token');
  const env = { KUBERNETES_SERVICE_HOST: '::1', KUBERNETES_SERVICE_PORT: '443' };
  expect(inClusterCredentials(env, at('account'))).toMatchObject({
    cluster: { server: 'https://[::1]:443', 'certificate-authority': at('account/ca.crt') },
    user: { token: 't0ken' },
  });
  expect(() => inClusterCredentials({}, at('account'))).toThrow('does not run in a Pod');
});

test('reads every document of a stream, and names the line of a mistake', () => {
  expect(parseYaml('a: 1\n---\n---\nb: 2\n', 'stdin')).toEqual([{ a: 1 }, { b: 2 }]);
  expect(() => parseYaml('a: 1\n---\nb:\n\tc: 2', 'stdin')).toThrow(/^stdin .*tab.*line 4/);
});

test('the state folder gives hooks and proceed back as the config has them', async () => {
  const hooks =
    'hooks: [{name: a, at: drained, run: [sh, ./a, 8080]}, {name: b, at: drained, url: "http://127.0.0.1/", secretFile: s}]';
  const proceed = 'proceed: {health: [{name: up, query: up, for: 5m}], windows: [{from: 22:00, to: 02:00, zone: UTC}]}';
  const { source } = locateHub({ config: write(hub(`${hooks}, ${proceed}`)) });
  expect(source.settings).toMatchObject({
    hooks: [{ run: ['sh', './a', '8080'], folder, timeout: 43_200_000 }, { secretFile: at('s') }],
    proceed: { health: [{ for: 300_000 }], windows: [{ from: '22:00' }] },
  });
  await new KnownClusters(folder).remember('hubs', 'hooked', source);
  expect((await new KnownClusters(folder).find('hubs', 'hooked')).settings).toEqual(source.settings);
});
