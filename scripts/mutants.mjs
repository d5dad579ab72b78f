// Takes one safeguard at a time out of a temporary copy, and expects a test to notice.
import { execFileSync, spawnSync } from 'node:child_process';
import { cpSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { installAndBuild } from './set-up.mjs';

/** A rule of the judge, which a property of generated estates must miss. */
const rule = (file, change, title) => ({
  file,
  change,
  test: ['test/hubs/estate.test.ts', title],
  failure: /Property failed after/,
});
const [NEVER_LOWERS, AT_STAKE] = ['never lowers the ready count', 'no replacement starts unasked'];

const MUTANTS = {
  uid: {
    file: 'kube/client.ts',
    change: ["'Background', preconditions }", "'Background', preconditions: { ...preconditions, uid: undefined } }"],
    test: ['test/kube/server.integration.test.ts', 'a stale uid changes nothing'],
    failure: /promise resolved instead of rejected/,
  },
  preconditions: {
    file: 'kube/client.ts',
    change: ["'Background', preconditions }", "'Background' }"],
    test: ['test/crash/rivals.crash.ts', 'a root that is made anew at its deletion'],
    failure: /Received: undefined/,
  },
  readiness: {
    file: 'model/evidence/judge.ts',
    change: ['if (readyAfter >= due) {', 'if (true) {'],
    test: ['test/crash/karmada.crash.ts', 'karmada drain: crashes'],
    failure: /short: web/,
  },
  hold: {
    file: 'activities/cascade/holds.ts',
    change: ['!scan.unholdable.has(node) &&', '!given.has(node) &&'],
    test: ['test/scenarios/delete.test.ts', 'each owner is asked first and goes last'],
    failure: /toBeLessThan/,
  },
  count: rule(
    'model/evidence/capacity.ts',
    [
      'const need = everywhere ? own : own + Math.max(total - ownBefore, others);',
      'const need = sum(staying.map(({ share = 1 }) => share));',
    ],
    NEVER_LOWERS,
  ),
  data: rule('model/evidence/judge.ts', ['[...claims, ...ownedClaims]', 'claims'], AT_STAKE),
  once: rule(
    'model/evidence/copy.ts',
    ['if (!isCustom(object) || traits.recurs) return undefined;', 'return undefined;'],
    AT_STAKE,
  ),
  twice: rule('hubs/karmada/eviction/move.ts', ["['Directly', 'Immediately']", '[]'], AT_STAKE),
  bystanders: rule(
    'hubs/karmada/eviction/start.ts',
    ['{ freeze, division, retain, baselineOf }', '{ freeze, baselineOf }'],
    NEVER_LOWERS,
  ),
  life: rule(
    'model/evidence/capacity.ts',
    ["credit(living.filter(({ life }) => life === 'alive'))", 'credit(living)'],
    NEVER_LOWERS,
  ),
  rollback: rule(
    'model/evidence/judge.ts',
    ['if (total.after === total.now) return true;', 'return true;'],
    'a rollback that is proven',
  ),
  gate: rule('model/evidence/judge.ts', ["isStuck(clock) ? 'ask' : 'wait'", "'wait'"], NEVER_LOWERS),
};

const chosen = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(MUTANTS);
if (!chosen.every((name) => Object.hasOwn(MUTANTS, name))) {
  console.error(`The mutants are: ${Object.keys(MUTANTS).join(', ')}.`);
  process.exit(2);
}
installAndBuild();
const { transformSync } = await import('@swc/core');

for (const name of chosen) {
  const copy = mkdtempSync(path.join(tmpdir(), 'unmoor-mutant-'));
  try {
    cpSync('.', copy, { recursive: true, filter: (file) => !['node_modules', '.git'].includes(file) });
    symlinkSync(path.resolve('node_modules'), path.join(copy, 'node_modules'));
    mutate(copy, MUTANTS[name]);
    const { caught, output } = runTest(copy, MUTANTS[name]);
    if (!caught) console.error(output);
    console.log(`${name}: ${caught ? 'caught' : 'NOT CAUGHT'} by "${MUTANTS[name].test[1]}"`);
    if (!caught) process.exitCode = 1;
  } finally {
    rmSync(copy, { recursive: true });
  }
}

/** Tests import the source, and run workers from the build. */
function mutate(copy, { file, change: [from, to] }) {
  const parts = readFileSync(file, 'utf8').split(from);
  if (parts.length !== 2) throw new Error(`${file} should have "${from}" once, and has it ${parts.length - 1} times.`);
  const source = parts.join(to);
  const { code } = transformSync(source, { jsc: { parser: { syntax: 'typescript' }, target: 'es2022' } });
  writeFileSync(path.join(copy, file), source);
  writeFileSync(path.join(copy, 'dist', file.replace(/\.ts$/, '.js')), code);
  execFileSync(process.execPath, ['scripts/bundle-cli.mjs'], { cwd: copy });
}

/** A test that fails for another reason, such as a sandbox that did not start, has caught nothing. */
function runTest(copy, { test: [file, title], failure }) {
  const env = { ...process.env, FORCE_COLOR: '0' };
  delete env.UNMOOR_TEST_HUB_KUBECONFIG;
  if (file.endsWith('.crash.ts')) env.UNMOOR_TEST_POINTS = path.join(copy, 'points.jsonl');
  const command = ['run', '--silent', 'jest', '--', '--runInBand', file, '-t', title];
  const { status, stderr } = spawnSync('npm', command, { cwd: copy, env, encoding: 'utf8' });
  return { caught: status === 1 && failure.test(stderr), output: stderr };
}
