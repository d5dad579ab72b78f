import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { parseListenAddress } from '../../../client/api/address.js';
import { createApp } from '../../../client/api/app.js';
import { Authenticator } from '../../../client/api/auth.js';
import type { ApiRole, ApiToken } from '../../../model/config.js';

const folder = mkdtempSync(path.join(tmpdir(), 'unmoor-api-'));
afterAll(() => rmSync(folder, { recursive: true }));

function token(name: string, content: string, role: ApiRole = 'view'): ApiToken {
  writeFileSync(path.join(folder, name), content);
  return { name, tokenFile: path.join(folder, name), roles: [role] };
}
function appWith(tokens: ApiToken[], logged: string[] = []) {
  const app = createApp(new Authenticator(tokens), (line) => logged.push(line));
  for (const access of ['public', 'view', 'request', 'approve'] as const)
    app.get(`/${access}`, { config: { access } }, ({ caller }) => caller?.name ?? 'anyone');
  app.get('/broken/:id', { config: { access: 'public' } }, () => Promise.reject(new Error('/secret/path')));
  return app;
}

test('each role includes view, and no other', async () => {
  const app = appWith([token('ci', 'one\r\n', 'request'), token('lead', 'two', 'approve')]);
  const statuses = (authorization = '') =>
    Promise.all(
      ['/public', '/view', '/request', '/approve'].map(
        async (url) => (await app.inject({ url, headers: { authorization } })).statusCode,
      ),
    );
  expect(await statuses('Bearer one')).toEqual([200, 200, 200, 403]);
  expect(await statuses('bearer two')).toEqual([200, 200, 403, 200]);
  for (const bad of ['', 'Bearer ', 'Bearer on', 'Bearer onee', 'Basic one', 'one'])
    expect(await statuses(bad)).toEqual([200, 401, 401, 401]);

  token('ci', 'three');
  expect([(await statuses('Bearer one'))[1], (await statuses('Bearer three'))[1]]).toEqual([401, 200]);
});

test('refuses token files that are empty, missing or the same', () => {
  expect(() => appWith([token('a', '\n')])).toThrow('expected one line');
  expect(() => appWith([{ ...token('a', 'x'), tokenFile: path.join(folder, 'gone') }])).toThrow('Cannot read');
  expect(() => appWith([token('a', 'x'), token('b', 'x\n')])).toThrow('"a" and "b" are the same');
});

test('without tokens it answers only under a loopback name', async () => {
  const status = async (host: string) => (await appWith([]).inject({ url: '/view', headers: { host } })).statusCode;
  expect(await Promise.all(['localhost:1', '127.0.0.1:1', '[::1]:1', 'a.test:1'].map(status))).toEqual([
    200, 200, 200, 403,
  ]);
});

test.each([
  ['/view', 401, 'NoToken'],
  ['/nowhere', 404, 'NoSuchRoute'],
  ['/broken/%zz', 400, 'BadRequest'],
  ['/broken/1', 500, 'Failed'],
])('%s is a problem document', async (url, status, code) => {
  const logged = [];
  const response = await appWith([token('a', 'x')], logged).inject(url);
  expect(response.headers['content-type']).toMatch(/^application\/problem\+json/);
  expect([response.statusCode, response.json()]).toEqual([
    status,
    { type: 'about:blank', title: expect.any(String), status, code, detail: expect.not.stringContaining('secret') },
  ]);
  expect([logged.length, 'www-authenticate' in response.headers]).toEqual([Number(status === 500), status === 401]);
});

test('a route cannot be added without saying who may call it', () => {
  expect(() => appWith([]).get('/open', () => '')).toThrow('who may call it');
});

test('takes any address but loopback only with tokens', () => {
  for (const local of ['127.0.0.1:80', '127.1.2.3:80', 'localhost:80', '[::1]:80'])
    expect(parseListenAddress(local, false).port).toBe(80);
  for (const exposed of [':80', '0.0.0.0:80', '[::]:80', '192.0.2.1:80', '127.0.0.1.a.test:80', '0:80']) {
    expect(() => parseListenAddress(exposed, false)).toThrow('needs api.tokens');
    expect(parseListenAddress(exposed, true).port).toBe(80);
  }
  for (const bad of ['80', 'localhost', '::1:80', 'a:65536', 'http://a:80'])
    expect(() => parseListenAddress(bad, true)).toThrow('expected HOST:PORT');
});
