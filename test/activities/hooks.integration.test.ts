import { spawn } from 'node:child_process';
import { createHmac } from 'node:crypto';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { text } from 'node:stream/consumers';
import { callHook, endOf } from '../../activities/hooks/call.js';
import { startEndpoint } from '../support/endpoint.js';
import { scratchFolders, until, writeScript } from '../worker/support.js';

const newFolder = scratchFolders();
const DB = { apiVersion: 'apps/v1', kind: 'StatefulSet', namespace: 'data', name: 'pg' };
const PAYLOAD = {
  key: 'k',
  at: 'stopped',
  hub: 'prod',
  cluster: 'm1',
  teardown: 'drain-m1',
  objects: [DB],
  undo: false,
};
let folder: string;
const read = (name: string) => readFileSync(path.join(folder, name), 'utf8');

/** Jest gives a test a copy of the environment, which is the one that the code under test reads. */
const environment = { ...process.env };
beforeEach(() => void Object.assign(process.env, { PATH: `${(folder = newFolder())}:${environment.PATH}` }));
afterEach(() => void (process.env = { ...environment }));

function call(hook: object, given: object = {}, signal = new AbortController().signal) {
  const made: any = {
    ...PAYLOAD,
    name: 'h',
    attempt: 1,
    since: new Date().toISOString(),
    timeoutMs: 600_000,
    ...given,
  };
  const known: any = { find: async () => ({ settings: { hooks: [{ name: 'h', at: made.at, folder, ...hook }] } }) };
  return callHook(known, { hub: { id: 'id', name: 'prod' }, call: made }, signal);
}
const script = (body: string, ...words: string[]) => ({ run: [writeScript(folder, 'hook', body), ...words] });
/** A killed process that nobody has waited for yet has an empty command line. */
const isAlive = (pid: string) => {
  try {
    return readFileSync(`/proc/${pid.trim()}/cmdline`, 'utf8') !== '';
  } catch {
    return false;
  }
};
const LINGERING = 'sleep 600 & echo $! > pid.new; mv pid.new pid';
const started = () => until(() => existsSync(path.join(folder, 'pid')));

describe('a command', () => {
  test("gets the call on its input, its words as they are, the config's folder, and nothing of unmoor's", async () => {
    Object.assign(process.env, { UNMOOR_TOKEN: 'a', TEMPORAL_API_KEY: 'b', KUBECONFIG: 'c', AWS_PROFILE: 'ops' });
    const answer = await call(script('cat > input; env > env; echo "$1"', '$(id) *'));
    expect([answer, JSON.parse(read('input'))]).toEqual([
      { key: 'k', attempt: 1, outcome: 'done', output: '$(id) *' },
      PAYLOAD,
    ]);
    expect(read('env').match(/^(UNMOOR|TEMPORAL|KUBECONFIG|AWS_PROFILE).*/gm)).toEqual(['AWS_PROFILE=ops']);
  });

  test.each([
    ['echo no route >&2; exit 1', 'failed', 'exited with 1: no route'],
    ['kill -9 $$', 'failed', 'was ended by SIGKILL'],
    ['test -e asked && exit; touch asked; exit 75', 'done', ''],
  ])('%s has %s', async (body, outcome, output) => expect(await call(script(body))).toMatchObject({ outcome, output }));

  test('that has gone, or that this worker does not know, has failed', async () => {
    expect([await call({ run: [path.join(folder, 'gone')] }), await call({ name: 'other' })]).toMatchObject([
      { outcome: 'failed', output: 'could not be started (ENOENT)' },
      { outcome: 'failed', output: "is not in this worker's config" },
    ]);
  });

  test('times out, whether it hangs or keeps saying "not yet", and even if it then exits with 0', async () => {
    expect([
      await call(script('trap "exit 0" TERM; sleep 600 & wait'), { timeoutMs: 1000 }),
      await call(script('echo later; exit 75'), { since: '2020-01-01T00:00:00Z' }),
    ]).toMatchObject([
      { outcome: 'failed', output: 'timed out after 1s' },
      { outcome: 'failed', output: 'timed out after 10m: later' },
    ]);
  });

  test('leaves no process behind when it ends', async () => {
    expect((await call(script(LINGERING))).outcome).toBe('done');
    await until(() => !isAlive(read('pid')));
  });

  test('nor when its attempt is cancelled', async () => {
    const attempt = new AbortController();
    const answer = call(script(`${LINGERING}; wait`), {}, attempt.signal);
    await started();
    await until(() => isAlive(read('pid')));
    attempt.abort(new Error('cancelled'));
    await expect(answer).rejects.toThrow('cancelled');
    await until(() => !isAlive(read('pid')));
  });

  test('nor when its worker is killed', async () => {
    const words = JSON.stringify([script(`${LINGERING}; wait`).run, folder, {}]);
    const code = `import('./dist/activities/hooks/command.js').then((it) => it.runCommand(...${words}, new AbortController().signal))`;
    const worker = spawn(process.execPath, ['-e', code], { stdio: 'inherit' });
    await started();
    await until(() => isAlive(read('pid')));
    worker.kill('SIGKILL');
    await until(() => !isAlive(read('pid')));
  });
});

test('of its output, the end is kept as one line of text with no secret', () => {
  process.env.CLOUD_SECRET = 'from-the-environment';
  const said =
    '\u001b[31mred\u001b[0m\r\nfrom-the-environment\nAuthorization: Bearer abcdef123\ndb_password="hunter2"\u0007';
  expect(endOf(said)).toBe('red | [hidden] | Authorization: Bearer [hidden] | db_password="[hidden]"\\u0007');
  expect(endOf(`${'x'.repeat(5000)}end`)).toBe(`…${'x'.repeat(997)}end`);
});

test.each([
  [[202, 200], 'done', 'said [hidden]'],
  [[500], 'failed', 'answered 500: said [hidden]'],
  [[302], 'failed', 'answered 302: said [hidden]'],
])('a URL that answers %j to its signed calls has %s', async (statuses, outcome, output) => {
  const bodies: object[] = [];
  const endpoint = await startEndpoint(async (request, response) => {
    const body = await text(request);
    const signature = `sha256=${createHmac('sha256', 's3cret').update(body).digest('hex')}`;
    const status =
      request.headers['x-unmoor-signature'] === signature ? statuses[bodies.push(JSON.parse(body)) - 1] : 401;
    response.writeHead(status, { 'retry-after': '0', location: '/elsewhere' }).end('said s3cret');
  });
  writeFileSync(path.join(folder, 'secret'), 's3cret\r\n');
  const answer = await call({ url: endpoint.url, secretFile: path.join(folder, 'secret') }).finally(endpoint.stop);
  expect([answer, bodies]).toMatchObject([{ outcome, output }, statuses.map(() => PAYLOAD)]);
});

describe('the example', () => {
  const example = (name: string, ...words: string[]) => ({
    run: [path.resolve('examples/hooks', `${name}.mjs`), ...words],
  });
  /** Stands in for a tool, and notes how it is called. */
  const standIn = (tool: string, body = '') => writeScript(folder, tool, `echo "$@" >> calls\n${body}`);

  test.each([
    ['before-release', false, [DB], 1, 0],
    ['before-release', true, [DB], 1, 50],
    ['before-release', true, [], 1, undefined],
    ['before-release', false, [DB], 0, undefined],
    ['restored', false, [], 1, 50],
    ['restored', true, [], 1, 0],
  ])(
    'shift-dns at %s, undo %s, with %j and %s for the others, sets the weight %s',
    async (at, undo, objects, others, weight) => {
      const record = (SetIdentifier: string, Weight: number) => ({
        Name: 'shop.example.com.',
        SetIdentifier,
        Weight,
        TTL: 0,
      });
      writeFileSync(
        path.join(folder, 'list-resource-record-sets'),
        JSON.stringify({ ResourceRecordSets: [record('m1', 7), record('m2', others)] }),
      );
      writeFileSync(path.join(folder, 'change-resource-record-sets'), '{"ChangeInfo": {"Id": "/change/1"}}');
      writeFileSync(path.join(folder, 'calls'), '');
      standIn('aws', 'test "$2" = wait || cat "$2"');
      const { outcome } = await call(example('shift-dns', 'Z1', 'shop.example.com', '50'), { at, undo, objects });
      const changed = /"SetIdentifier":"m1","Weight":(\d+)[^]*wait resource-record-sets-changed --id \/change\/1/.exec(
        read('calls'),
      );
      expect([outcome, changed ? Number(changed[1]) : undefined]).toEqual([others ? 'done' : 'failed', weight]);
    },
  );

  test('copy-volume copies once, and fails with rsync', async () => {
    const hook = example('copy-volume', '{cluster}:/{namespace}/{name}/', 'backup:/{name}/');
    standIn('rsync', 'exit 23');
    expect([await call(hook), await call(hook, { undo: true })]).toMatchObject([
      { outcome: 'failed' },
      { outcome: 'done' },
    ]);
    expect(read('calls')).toBe('--archive -- m1:/data/pg/ backup:/pg/\n');
  });

  test('destroy runs only after an unjoin', async () => {
    standIn('terraform');
    const hook = example('destroy', 'clusters');
    expect([await call(hook), await call(hook, { at: 'after-unjoin' })]).toMatchObject([
      { outcome: 'failed' },
      { outcome: 'done' },
    ]);
    expect(read('calls')).toMatch(/^-chdir=clusters\/m1 init .*\n-chdir=clusters\/m1 destroy -auto-approve .*\n$/);
  });
});
