import { once } from 'node:events';
import { writeFile } from 'node:fs/promises';
import { createServer } from 'node:http';
import path from 'node:path';
import type { Page } from 'playwright-core';
import { localUser } from '../../client/inputs.js';
import { KnownClusters } from '../../config/known-clusters.js';
import { configMap } from '../../sandbox/manifests.js';
import { layoutOf } from '../../worker/embedded/layout.js';
import { runWarmCli, startCli } from '../support/cli.js';
import {
  button,
  confirm,
  expectAccessible,
  Front,
  link,
  sees,
  type Server,
  signIn,
  tokenOf,
  tokensIn,
  Windows,
} from '../support/console.js';
import { startProvider } from '../support/openid-provider.js';
import { eventually, Scenario } from '../support/scenario.js';
import { scratchFolders } from '../worker/support.js';

let [server, replica]: Server[] = [];
let provider: Awaited<ReturnType<typeof startProvider>>;
let [base, replicaBase] = ['', ''];
afterAll(() => Promise.all([server?.stop(), replica?.stop(), provider?.stop()]));
const [windows, front, replicaFront] = [new Windows(), new Front(), new Front()];
const s = new Scenario();
const newFolder = scratchFolders();

const CLIENT_SECRET = 'secret-of.the:client+%';
const ACCOUNTS = {
  rita: {
    email: 'rita@example.com',
    groups: ['platform', 'on-call', ...Array.from({ length: 150 }, (_, index) => `some-other-group-${index}`)],
  },
  alex: { email: 'alex@example.com', groups: ['on-call'], byUserInfo: true },
  dev: { email: 'dev@example.com', groups: ['developers'] },
  guest: { email: 'guest@example.com', groups: ['guests'] },
  impostor: { email: 'alex@example.com', email_verified: false, groups: ['on-call'] },
};

async function byProvider(account: string, page = '/') {
  const window = await windows.open(base + page);
  await link(window, 'Sign in with your organisation').click();
  await window.getByLabel('Account').fill(account);
  await window.keyboard.press('Enter');
  await window.waitForURL(({ origin }) => origin === base);
  return window;
}
async function deletion(token: string) {
  await s.create(configMap(s.ns, 'old'));
  const flags = ['--hub', 'prod', '-n', s.ns, '--server', base, '-o', 'json'];
  return (await runWarmCli(['delete', 'configmap/old', ...flags], { UNMOOR_TOKEN: token })).json;
}
const cookieOf = async (page: Page) =>
  (await page.context().cookies()).find(({ name }) => name.startsWith('unmoor-session'));
const outcome = async (answer: Promise<Response>) =>
  answer.then(async (it) => `${it.status} ${((await it.json()) as any).code}`);

beforeAll(async () => {
  [base, replicaBase] = [front.url, replicaFront.url];
  const client = { client_id: 'unmoor', client_secret: CLIENT_SECRET, redirect_uris: [`${base}/v1/session/callback`] };
  provider = await startProvider(client, ACCOUNTS);
  const subjects = [
    { group: 'platform', roles: ['request'] },
    { group: 'on-call', roles: ['approve'], hubs: ['prod'] },
    { group: 'developers', roles: ['approve'], hubs: ['dev'] },
  ];
  const hubs = {
    prod: { kubeconfig: s.hub.kubeconfig, approvals: { twoPerson: true } },
    dev: { kubeconfig: s.member2.kubeconfig },
  };
  const { address, namespace } = await s.unmoor.location();
  const env = {
    TEMPORAL_ADDRESS: address,
    TEMPORAL_NAMESPACE: namespace,
    UNMOOR_KEY_FILE: layoutOf(s.stateDir).keyFile,
  };
  // The replicas share the key, and no file.
  async function start(stateDir: string, at: Front, more = {}) {
    await writeFile(path.join(stateDir, 'client.secret'), `${CLIENT_SECRET}\n`);
    const oidc = { issuer: provider.issuer, clientId: 'unmoor', clientSecretFile: 'client.secret', subjects };
    const api = { publicUrl: base, oidc, tokens: await tokensIn(stateDir, { ci: ['request'] }), ...more };
    return at.serve(stateDir, { hubs, api }, env);
  }
  [server, replica] = await Promise.all([
    start(s.stateDir, front),
    start(newFolder(), replicaFront, { sessionLifetime: '1s' }),
  ]);
});

test('a link survives the sign-in, and the two-person rule holds between the CLI and the console', async () => {
  const rita = await byProvider('rita');
  await sees(rita, 'rita@example.com');
  const { id, requestedBy, authenticatedBy } = await deletion(provider.idTokens.at(-1));
  expect([requestedBy, authenticatedBy]).toEqual(['rita@example.com', 'OpenID Connect']);
  const gate = `/runs/${id}/gate`;
  await rita.goto(replicaBase + gate);
  await sees(rita, `"rita@example.com" requested ${id}, and so answers none of its gates`);
  await sees(rita, "Send this page's link to the group on-call.");
  const { digest } = (await s.unmoor.status(id)).gate;
  const own = await rita.request.post(`${base}/v1/teardowns/${id}/approve`, {
    data: { gate: 'plan', digest },
    headers: { 'unmoor-console': '1' },
  });
  expect((await own.json()).code).toBe('TwoPerson');
  await rita.close();

  const dev = await byProvider('dev', gate);
  await sees(dev, '"dev@example.com" lacks the role view on that hub.');
  for (const route of ['views/open', 'views/runs'])
    expect((await (await dev.request.get(`${base}/v1/${route}`)).json()).items).toEqual([]);
  for (const route of [
    'hubs/prod/clusters',
    'hubs/prod/clusters/member1/placed',
    ...['events', 'items', 'lists/plan.delete'].map((it) => `views/runs/${id}/${it}`),
  ])
    expect([route, (await dev.request.get(`${base}/v1/${route}`)).status()]).toEqual([route, 403]);
  await dev.close();

  const alex = await byProvider('alex', `${gate}?from=chat`);
  expect(alex.url()).toBe(`${base}${gate}?from=chat`);
  await confirm(alex, 'Approve', 'Approve', { 'This cannot be undone': 'old' });
  expect((await s.ended(id)).receipt.approvals).toMatchObject([
    { by: 'alex@example.com', authenticatedBy: 'OpenID Connect' },
  ]);
  const { value, ...cookie } = await cookieOf(alex);
  expect(cookie).toMatchObject({ httpOnly: true, sameSite: 'Strict' });
  expect(Math.round((cookie.expires - Date.now() / 1000) / 3600)).toBe(8);
  for (const secret of [value, CLIENT_SECRET, ...provider.idTokens]) expect(server.output.stderr).not.toContain(secret);

  await button(alex, 'Sign out').click();
  await link(alex, 'Sign in with your organisation').waitFor();
  expect(await cookieOf(alex)).toBeUndefined();
});

test('nobody gets in without a role, a verified address, their own sign-in or a good token', async () => {
  const guest = await byProvider('guest');
  await sees(guest, 'Your account has no role here.');
  await expectAccessible(guest);
  const impostor = await byProvider('impostor');
  await sees(impostor, 'The sign-in did not succeed.');
  const stray = await windows.open(`${base}/v1/session/callback?code=theirs&state=theirs`);
  await sees(stray, 'The sign-in did not succeed.');
  await stray.getByLabel('Token').fill('a guess');
  await stray.keyboard.press('Enter');
  await sees(stray, 'The bearer token is not known.');
  expect(await Promise.all([guest, impostor, stray].map(cookieOf))).toEqual([undefined, undefined, undefined]);

  const [ofGuest, ofImpostor] = provider.idTokens.slice(-2);
  const [head, claims, signature] = ofGuest.split('.');
  const raised = Buffer.from(
    JSON.stringify({ ...JSON.parse(Buffer.from(claims, 'base64url').toString()), groups: ['on-call'] }),
  ).toString('base64url');
  const asBearer = (token: string) =>
    outcome(fetch(`${base}/v1/server`, { headers: { authorization: `Bearer ${token}` } }));
  expect(await Promise.all([ofGuest, ofImpostor, [head, raised, signature].join('.')].map(asBearer))).toEqual([
    '403 MissingRole',
    '403 SignInFailed',
    '401 BadToken',
  ]);
  expect(await outcome(fetch(`${base}/v1/session/provider?to=@elsewhere.example`))).toBe('400 BadUsage');
});

test('a page of another origin can neither write with the session nor frame the console', async () => {
  const { id } = await deletion(tokenOf('ci'));
  const page = await windows.signedIn(base, tokenOf('ci'));
  const cookie = `unmoor-session=${(await cookieOf(page)).value}`;
  const cancel = (headers: object) =>
    outcome(fetch(`${base}/v1/teardowns/${id}/cancel`, { method: 'POST', headers: { cookie, ...headers } }));
  expect([await cancel({}), await cancel({ 'unmoor-console': '1', 'sec-fetch-site': 'same-site' })]).toEqual([
    '403 CrossSite',
    '403 CrossSite',
  ]);

  // On another port of the same host, which SameSite does not keep apart.
  const neighbour = createServer((_, response) => response.setHeader('content-type', 'text/html').end('<p>')).listen(
    0,
    '127.0.0.1',
  );
  s.afterTest(() => (neighbour.closeAllConnections(), neighbour.close()));
  await once(neighbour, 'listening');
  const theirs = await page.context().newPage();
  await theirs.goto(`http://127.0.0.1:${(neighbour.address() as any).port}`);
  const withHeader = await theirs.evaluate(async (url) => {
    await fetch(url, { method: 'POST', credentials: 'include', mode: 'no-cors' }).catch(() => undefined);
    return fetch(url, { method: 'POST', credentials: 'include', headers: { 'unmoor-console': '1' } }).then(
      () => 'sent',
      () => 'blocked',
    );
  }, `${base}/v1/teardowns/${id}/cancel`);
  expect([withHeader, (await s.unmoor.status(id)).cancel]).toEqual(['blocked', null]);

  const { headers } = await fetch(base);
  const policy = headers.get('content-security-policy');
  expect([headers.get('cache-control'), headers.get('etag')]).toEqual(['no-store', null]);
  expect(policy.split('; ')).toEqual(
    expect.arrayContaining(["default-src 'none'", "script-src 'self'", "frame-ancestors 'none'"]),
  );
  expect(policy).not.toMatch(/unsafe/);
  for (const file of ['assets/..%2f..%2fpackage.json', 'assets/nothing.js', 'package.json'])
    expect((await fetch(`${base}/${file}`)).status).toBe(404);
});

test('a session that expires, or whose token is withdrawn, asks once and keeps its page', async () => {
  const url = `${base}/runs?search=nothing`;
  const page = await windows.signedIn(url, tokenOf('ci'));
  await sees(page, 'No run matches');
  // The replica's sessions last a second. Its cookie is kept here for longer, as a thief would.
  const headers = { 'content-type': 'application/json', 'unmoor-console': '1' };
  const brief = await fetch(`${replicaBase}/v1/session`, {
    method: 'POST',
    headers,
    body: JSON.stringify({ token: tokenOf('ci') }),
  });
  const [, value] = /^unmoor-session=([^;]+); Max-Age=1;/.exec(brief.headers.get('set-cookie'));
  await page.context().addCookies([{ ...(await cookieOf(page)), value }]);
  await sees(page, 'Your session has ended.');
  await signIn(page, tokenOf('ci'));
  await sees(page, 'No run matches');

  await writeFile(path.join(s.stateDir, 'ci.token'), 'a-new-one');
  s.afterTest(() => writeFile(path.join(s.stateDir, 'ci.token'), tokenOf('ci')));
  await sees(page, 'Your session has ended.');
  expect(await page.getByRole('heading').allInnerTexts()).toEqual(['Sign in']);
  await signIn(page, 'a-new-one');
  expect(page.url()).toBe(url);
});

test('unmoor ui signs its own user in once, on the hubs that the state folder knows, and nobody else', async () => {
  const { id } = await deletion(tokenOf('ci'));
  const known = new KnownClusters(s.stateDir);
  const hubId = await s.hub.api.identity();
  // As an earlier sweep, with another config, leaves it.
  await writeFile(
    path.join(s.stateDir, 'bare.yaml'),
    JSON.stringify({ hubs: { bare: { kubeconfig: s.hub.kubeconfig } } }),
  );
  await known.remember('configs', hubId, { files: [path.join(s.stateDir, 'bare.yaml')], context: 'bare' });
  const stored = await known.find('hubs', hubId);
  const ui = startCli(['ui'], { UNMOOR_STATE_DIR: s.stateDir });
  s.afterTest(() => (ui.child.kill(), ui.ended));
  const [url] = await eventually('the link', () => /^http\S+(?=\n)/.exec(ui.output.stdout));
  const { origin } = new URL(url);
  // As a chat program's preview would.
  await fetch(url);
  const own = await windows.open(url);
  await sees(own, localUser());
  expect(own.url()).toBe(`${origin}/`);
  expect(await link(own, 'Temporal UI').getAttribute('href')).toBe((await s.unmoor.location()).uiUrl);
  await own.goto(`${origin}/fleet?hub=${stored.context}`);
  await link(own, 'member1').waitFor();
  await own.goto(`${origin}/runs/${id}/gate`);
  await confirm(own, 'Reject', 'Reject');
  expect((await s.ended(id)).cancel).toMatchObject({ by: localUser(), authenticatedBy: 'local user' });

  expect([stored.settings.publicUrl, await known.find('hubs', hubId)]).toEqual([base, stored]);

  const other = await windows.open(url);
  await sees(other, 'This link has been used');
  // Any server on loopback is sent the cookie.
  const { name, value } = await cookieOf(own);
  const attempts = [
    { cookie: `${name}=${value}`, 'unmoor-console': '1' },
    { authorization: `Bearer ${tokenOf('ci')}` },
  ];
  expect(await Promise.all(attempts.map((headers) => outcome(fetch(`${origin}/v1/server`, { headers }))))).toEqual([
    '401 SessionEnded',
    '401 BadToken',
  ]);
});
