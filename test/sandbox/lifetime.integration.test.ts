import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { pathToFileURL } from 'node:url';
import { packageRoot } from '../../io/package-root.js';
import { until } from '../../sandbox/until.js';

let scratch: string;
let home: string;

beforeEach(() => {
  scratch = mkdtempSync(join(tmpdir(), 'unmoor-lifetime-'));
  home = join(scratch, 'sandboxes');
  mkdirSync(home);
});
afterEach(() => rmSync(scratch, { recursive: true, force: true }));

/** Every process of a sandbox has its folder on the command line. */
const processes = () =>
  execFileSync('ps', ['-A', '-ww', '-o', 'args='], { encoding: 'utf8' })
    .split('\n')
    .filter((line) => line.includes(home));

function startOwner(env: object = {}) {
  const script = `
    const { startSandbox } = await import('${pathToFileURL(join(packageRoot, 'dist/sandbox/index.js'))}');
    await startSandbox({ members: 1, upstreamCrds: false });
    console.log('started');
    process.stdin.resume();`;
  return spawn(process.execPath, ['--input-type=module', '--eval', script], {
    env: { ...process.env, TMPDIR: home, ...env },
  });
}

test('a sandbox on its own CRDs starts, and does not outlive an owner that is killed', async () => {
  const owner = startOwner();
  try {
    const [output] = await Promise.race([once(owner.stdout, 'data'), text(owner.stderr).then((error) => [error])]);
    expect(String(output)).toBe('started\n');
    // The host, etcd, and an API server and a controller manager for each cluster.
    expect(processes()).toHaveLength(6);
  } finally {
    owner.kill('SIGKILL');
  }
  await until('the sandbox to end', () => processes().length === 0);
  expect(readdirSync(home)).toEqual([]);
});

test('a failed start quotes the program that failed, and leaves nothing behind', async () => {
  const broken = join(scratch, 'kube-apiserver');
  writeFileSync(broken, '#!/bin/sh\necho "no such flag" >&2\nexit 3\n', { mode: 0o755 });

  const owner = startOwner({ UNMOOR_KUBE_APISERVER_BIN: broken });
  owner.stdin.end();
  const error = await text(owner.stderr);

  expect(error).toMatch(/The sandbox did not start: \w+-apiserver ended \(exit code 3\):\nno such flag/);
  expect(processes()).toEqual([]);
  expect(readdirSync(home)).toEqual([]);
});
