import { exec, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { installAndBuild } from './set-up.mjs';

const UPSTREAM_SETTINGS = ['HUB_KUBECONFIG', 'MEMBER1_KUBECONFIG', 'MEMBER2_KUBECONFIG', 'KARMADACTL'];
const OWN_FLAGS = ['--upstream', '--crash', '--traps', '--lint'];
const given = process.argv.slice(2).filter((argument) => !OWN_FLAGS.includes(argument));
const crash = process.argv.includes('--crash');
const upstream = process.argv.includes('--upstream');
const traps = process.argv.includes('--traps');

const KUBEFLEET_SETTING = 'UNMOOR_TEST_KUBEFLEET_HUB_AGENT';
const NUMA_SETTING = 'UNMOOR_TEST_NUMAPLANE';
const upstreamTests = [];
if (upstream) {
  const missing = UPSTREAM_SETTINGS.map((name) => `UNMOOR_TEST_${name}`).filter((name) => !process.env[name]);
  if (missing.length === 0) upstreamTests.push('test/scenarios/[^/]*$', 'test/traps/karmada');
  if (process.env[KUBEFLEET_SETTING]) upstreamTests.push('kubefleet');
  if (process.env[NUMA_SETTING]) upstreamTests.push('test/traps/numa', 'delete-numaplane');
  if (upstreamTests.length === 0 || (missing.length > 0 && process.env.UNMOOR_TEST_HUB_KUBECONFIG)) {
    console.error(
      `Set ${missing.join(', ')} to a throw-away Karmada fleet, or ${KUBEFLEET_SETTING}, or ${NUMA_SETTING}. See docs/contributing/testing.md.`,
    );
    process.exit(2);
  }
} else {
  // The tests remove members, so they reach a real hub only when asked to.
  delete process.env.UNMOOR_TEST_HUB_KUBECONFIG;
}

installAndBuild();
// Beside the tests, as it uses one core.
const lint = process.argv.includes('--lint') ? exec('npm run --silent lint') : undefined;
for (const output of lint ? [lint.stdout, lint.stderr] : []) output.pipe(process.stderr, { end: false });
const linted = lint ? once(lint, 'close') : [0];
const { findProgram } = await import('../dist/worker/programs/index.js');
for (const program of [
  'temporal',
  'etcd',
  'kube-apiserver',
  'kube-controller-manager',
  'kubectl',
  'prometheus',
  'promtool',
  'helm',
  'docker-compose',
]) {
  await findProgram(program, console.error);
}

const folder = mkdtempSync(path.join(tmpdir(), 'unmoor-results-'));
if (process.platform === 'linux' && !process.env.UNMOOR_TEST_TIMINGS) {
  const { hastenTemporal } = await import('./temporal-wrapper.mjs');
  hastenTemporal(await findProgram('temporal'), folder);
}
const results = path.join(folder, 'results.json');
const points = path.join(folder, 'points.jsonl');
if (crash) process.env.UNMOOR_TEST_POINTS = points;
if (upstream || traps) process.env.UNMOOR_TEST_TRAPS = '1';
const selection = given.length > 0 || crash ? given : traps ? ['test/traps/'] : upstreamTests;
// Scenarios wait half of the time, so four fill two cores. A real fleet takes one test at a time.
const workers = upstream ? '--runInBand' : `--maxWorkers=${crash ? 3 : 4}`;
const options = [workers, '--json', `--outputFile=${results}`];
const jest = spawn('npm', ['run', '--silent', 'jest', '--', ...options, ...selection], { stdio: 'inherit' });
const [[status], [lintStatus]] = await Promise.all([once(jest, 'close'), linted]);

const totals = JSON.parse(readFileSync(results, 'utf8'));
if (existsSync(points)) showPoints(readFileSync(points, 'utf8').trim().split('\n').map(JSON.parse));
rmSync(folder, { recursive: true });
if (lintStatus !== 0) console.error('`npm run lint` failed, which counts as one test.');
const failed = totals.numFailedTests + totals.numRuntimeErrorTestSuites + Number(lintStatus !== 0);
console.log(`${totals.numPassedTests} passed, ${failed} failed`);
process.exitCode = status === 0 && failed === 0 ? 0 : 1;

function showPoints(tallies) {
  const sum = (column) => [column, tallies.reduce((total, tally) => total + tally[column], 0)];
  const rows = tallies.map(({ case: name, family, ...counts }) => [`${name}: ${family}`, counts]).sort();
  console.table(Object.fromEntries([...rows, ['all', Object.fromEntries(['planned', 'struck', 'passed'].map(sum))]]));
}
