import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, lstatSync, readFileSync, rmSync, statSync, symlinkSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import path from 'node:path';
import { text } from 'node:stream/consumers';
import { jest } from '@jest/globals';
import { execCredential } from '../../kube/exec-plugin.js';
import { readCredentials } from '../../kube/kubeconfig.js';
import { setLoginTerminal } from '../../kube/login-terminal.js';
import { logIn } from '../../kube/login.js';
import { proxyFor } from '../../kube/proxy.js';
import { shellWord } from '../../model/shell.js';
import { until } from '../../sandbox/until.js';
import { scratchFolders, writeScript } from '../worker/support.js';

const newFolder = scratchFolders();
const cluster = { server: 'https://127.0.0.1:1' };
const notes: string[] = [];
setLoginTerminal({ log: (line) => notes.push(line), lend: (use) => use() });

test.each<[string, string, boolean]>([
  ['hub.example', '', true],
  ['hub.example', '*', false],
  ['hub.example', 'other.example, HUB.example', false],
  ['a.hub.example', 'hub.example', false],
  ['myhub.example', 'hub.example', true],
  ['hub.example', '.hub.example', true],
  ['a.hub.example', '*.hub.example', false],
  ['hub.example', 'hub.example:443', false],
  ['hub.example:6443', 'hub.example:443', true],
  ['192.0.2.7:6443', '192.0.2.0/24', false],
  ['192.0.2.7', '192.0.2.8/29,2.7,192.0.2.0/99,::/0', true],
  ['192.0.2.7', '192.0.2.7', false],
  ['[2001:db8::1]', '2001:db8::/32', false],
  ['[2001:db8::1]', '2001:db8:0::1', false],
  ['[2001:db8::1]:6443', '[2001:db8::1]:6443', false],
  ['localhost', '', false],
  ['127.0.0.2', '', false],
  ['[::1]', '', false],
])('%s with NO_PROXY="%s" goes through the proxy: %s', (host, NO_PROXY, isProxied) => {
  const proxy = proxyFor(new URL(`https://${host}`), { HTTPS_PROXY: 'proxy.example:3128', NO_PROXY });
  expect(proxy).toBe(isProxied ? 'http://proxy.example:3128' : undefined);
});

test('each scheme has its variable, and capitals win', () => {
  const env = { HTTPS_PROXY: 'http://a', https_proxy: 'http://b', http_proxy: 'socks5://c' };
  const proxies = ['https', 'http'].map((scheme) => proxyFor(new URL(`${scheme}://hub.example`), env));
  expect(proxies).toEqual(['http://a', 'socks5://c']);
});

describe('an exec plugin', () => {
  const plugin = (script: string, rest = {}) => ({ command: writeScript(newFolder(), 'plugin', script), ...rest });
  /** Its token is the number of its runs. */
  const counting = (expiry: string) =>
    plugin(`echo >> "$0.runs"; printf '{"status":{"token":"%d"${expiry}}}' $(wc -l < "$0.runs")`);

  test.each([
    ['no expiry', '', '1'],
    ['a later expiry', ',"expirationTimestamp":"2999-01-01T00:00:00Z"', '1'],
    ['a past expiry', ',"expirationTimestamp":"2001-01-01T00:00:00Z"', '2'],
  ])('with %s runs again only if its credential has expired', async (_, expiry, runs) => {
    const credentials = { context: 'it', cluster, user: { exec: counting(expiry) } };
    await Promise.all([1, 2, 3].map(() => logIn(cluster.server, credentials)));
    const { headers } = await logIn(cluster.server, credentials);
    expect(headers).toMatchObject({ authorization: `Bearer ${runs}` });
  });

  test('is killed at its time limit, though a child of its own keeps the pipes', async () => {
    const exec = plugin('echo $$ > "$0.pid"; sh -c \'while kill -0 $PPID 2>/dev/null; do sleep 1; done\'; exit 0');
    // On a busy machine, a real second may be over before the plugin's first line.
    const limit = new AbortController();
    const timeout = jest.spyOn(AbortSignal, 'timeout').mockReturnValueOnce(limit.signal);
    const credential = execCredential(exec, cluster, 1);
    const pid = await until('its pid', () => readFileSync(`${exec.command}.pid`, 'utf8').trim() || undefined);
    expect(timeout).toHaveBeenCalledWith(1000);
    timeout.mockRestore();
    limit.abort();
    await expect(credential).rejects.toThrow('did not finish within 1 s');
    await until('it to be gone', () => !existsSync(`/proc/${pid}`));
  });

  test('without a terminal has its messages shown, and is refused if it must have one', async () => {
    const script = `echo "Visit the page" >&2; until [ -e "$0.go" ]; do sleep 0.05; done; echo '{"status":{"token":"a"}}'`;
    const exec = plugin(script, { interactiveMode: 'Never' });
    const credential = execCredential(exec, cluster);
    await until('its message', () => notes.includes('Visit the page'));
    writeFileSync(`${exec.command}.go`, '');
    expect(await credential).toMatchObject({ token: 'a' });

    const code = `await (await import('./dist/kube/exec-plugin.js'))
      .execCredential({ command: 'true', interactiveMode: 'Always' }, {})`;
    const { stderr } = spawn(process.execPath, ['--input-type=module', '-e', code]);
    expect(await text(stderr)).toContain('standard input is not a terminal');
  });

  test('that prints without end is stopped', () =>
    expect(execCredential({ command: 'yes' }, cluster)).rejects.toThrow('larger than the limit of 4 MiB'));

  test('takes the keyboard from an open question, which is then asked again', async () => {
    const exec = plugin(`printf 'Password: ' >&2; read word; printf '{"status":{"token":"%s"}}' "$word"`);
    const program = path.join(newFolder(), 'program.mjs');
    const from = (file: string) => JSON.stringify(path.resolve('dist', file));
    writeFileSync(
      program,
      `import { Terminal } from ${from('client/cli/terminal.js')};
      import { setLoginTerminal } from ${from('kube/login-terminal.js')};
      import { execCredential } from ${from('kube/exec-plugin.js')};
      const terminal = new Terminal(false);
      setLoginTerminal(terminal);
      const answer = terminal.prompt('Go on?', new AbortController().signal, (it) => it === 'yes' || undefined);
      const { token } = await execCredential(${JSON.stringify(exec)}, {});
      console.log('Got', token, String(await answer));`,
    );
    const child = spawn('script', ['-qec', [process.execPath, program].map(shellWord).join(' '), '/dev/null']);
    let screen = '';
    child.stdout.on('data', (data) => (screen += data));
    await until('the prompt', () => screen.includes('Password: '));
    child.stdin.write('no\n');
    await until('the question again', () => /Password: [^]*Go on\?/.test(screen));
    child.stdin.write('yes\n');
    await once(child, 'close');
    expect(screen).toContain('Got no true');
  });
});

describe('an OIDC token', () => {
  const jwt = (seconds: number, serial = 0) =>
    `e30.${Buffer.from(JSON.stringify({ exp: Date.now() / 1000 + seconds, serial })).toString('base64url')}.x`;

  /** An issuer whose refresh tokens work once, and which takes the client's secret only in the form. */
  async function logInWith(lifeSeconds: number, run: (fixture: any) => Promise<void>) {
    const issued: string[] = [];
    const issuer = createServer(async (request, reply) => {
      if (request.method === 'GET') return void reply.end(JSON.stringify({ token_endpoint: `${url}/token` }));
      const form = new URLSearchParams(await text(request));
      if (form.get('client_secret') !== 's3cret' || form.get('refresh_token') !== `refresh-${issued.length}`)
        return void reply.writeHead(400).end('{"error":"invalid_grant"}');
      const serial = issued.push(jwt(lifeSeconds, issued.length));
      reply.end(JSON.stringify({ id_token: issued.at(-1), refresh_token: `refresh-${serial}` }));
    });
    await once(issuer.listen(0, '127.0.0.1'), 'listening');
    const url = `http://127.0.0.1:${(issuer.address() as any).port}/${path.basename(newFolder())}`;
    const content = (idToken: string, refreshToken: string) => `# Mine
current-context: it
contexts:
  - { name: it, context: { cluster: it, user: it } }
clusters:
  - { name: it, cluster: { server: '${cluster.server}' } }
users:
  - name: it
    user:
      auth-provider:
        name: oidc
        config:
          idp-issuer-url: ${url}
          client-id: kubectl
          client-secret: s3cret
          id-token: ${idToken}
          refresh-token: ${refreshToken}
`;
    const [real, file] = ['real', 'config'].map((name) => path.join(newFolder(), name));
    writeFileSync(real, content(jwt(-1), 'refresh-0'), { mode: 0o600 });
    symlinkSync(real, file);
    const bearer = async () =>
      (await logIn(cluster.server, readCredentials({ files: [file] }))).headers.authorization.slice(7);
    await run({ issued, file, content, bearer }).finally(() => issuer.close());
  }

  test('is refreshed once, and written back with nothing else changed', () =>
    logInWith(3600, async ({ issued, file, content, bearer }) => {
      const tokens = [...(await Promise.all([bearer(), bearer()])), await bearer()];
      expect(tokens).toEqual([...issued, ...issued, ...issued]);
      expect(readFileSync(file, 'utf8')).toBe(content(issued[0], 'refresh-1'));
      expect([lstatSync(file).isSymbolicLink(), statSync(file).mode & 0o777]).toEqual([true, 0o600]);
      expect(existsSync(`${file}.lock`)).toBe(false);
    }));

  test('that could not be written back is remembered, and written with the next', () =>
    logInWith(0, async ({ issued, file, content, bearer }) => {
      writeFileSync(`${file}.lock`, '');
      expect(await bearer()).toBe(issued[0]);
      expect(notes.at(-1)).toContain('lasts only for this process');
      rmSync(`${file}.lock`);
      expect(await bearer()).toBe(issued[1]);
      expect(readFileSync(file, 'utf8')).toBe(content(issued[1], 'refresh-2'));
    }));

  test('that the issuer will not refresh is explained without a secret', () =>
    logInWith(3600, async ({ file, content, bearer }) => {
      writeFileSync(file, content('', 'refresh-spent'));
      await expect(bearer()).rejects.toThrow(/^the OIDC token was not refreshed: POST \S+: 400\. Log in again$/);
    }));
});
