import { copyFileSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import * as make from '../../sandbox/manifests.js';
import { startCli, WORKING } from '../support/cli.js';
import { configWithHooks, forgetSettingsAfterTest } from '../support/hooks.js';
import { claim, database, loadBalancer } from '../support/infrastructure.js';
import { reported } from '../support/moves.js';
import { openShell, recipesIn } from '../support/recipes.js';
import { eventually, names, Scenario, stepOf } from '../support/scenario.js';
import { scratchFolders, writeScript } from '../worker/support.js';

const s = new Scenario();
const newFolder = scratchFolders();
const covered: string[] = [];

const isCordoned = async () => (await s.cluster()).spec.taints?.some(({ key }) => key === 'unmoor.io/leaving') ?? false;
const replicasOf = async (app: make.NewObject) =>
  Object.fromEntries((await s.binding(app)).spec.clusters.map(({ name, replicas }) => [name, replicas]));

/** A reader's shell. The page's `shop` is the test's namespace, and its `ID` the teardown that was last looked up.
 * Its commands run in the warm CLI, and leave the work to the scenario's worker. */
async function openReader(blocks: string[]) {
  const folder = newFolder();
  const shellIn = (where: string, warm: boolean) =>
    openShell(where, s.hub.kubeconfig, { UNMOOR_STATE_DIR: s.stateDir }, { warm });
  const warmShell = await shellIn(folder, true);
  copyFileSync(s.member1.kubeconfig, path.join(folder, 'member1.kubeconfig'));
  const unread = new Set(blocks);
  const working = new RegExp(`\\bunmoor (${WORKING.join('|')})\\b`, 'g');
  const env: Record<string, string> = {};
  const began = new Date().toISOString();

  return {
    folder,
    env,
    unread,
    /** Runs the first block that has `text`, and gives its stdout. `flags` are added to it.
     * With `hasOwnWorker`, it runs as it is written, in a process and a folder of its own. */
    async run(text: string, { exit = 0, flags = '', hasOwnWorker = false } = {}) {
      const block = blocks.find((it) => it.includes(text));
      if (!block) throw new Error(`No block has "${text}".`);
      unread.delete(block);
      const script = [
        ...Object.entries(env).map(([name, value]) => `${name}=${value}`),
        `${block
          .trim()
          .replace(working, hasOwnWorker ? '$&' : '$& --no-worker')
          .replace(/\bID\b/g, '$ID')
          .replace(/\bshop\b/g, s.ns)} ${flags}`,
      ].join('\n');
      const shell = hasOwnWorker ? await shellIn(newFolder(), false) : warmShell;
      const result = await shell.run(script).then(
        (stdout) => ({ code: 0, stdout, stderr: '' }),
        (error) => error,
      );
      if (result.code !== exit) throw new Error(`Exit ${result.code} of ${script}\n${result.stdout}${result.stderr}`);
      return result.stdout as string;
    },
    async latest(kind: string) {
      // Temporal's listing lags, and has the teardowns of the earlier pages.
      const { id } = await eventually(`the ${kind} to be listed`, async () =>
        (await s.unmoor.list()).find((it) => it.kind === kind && it.startedAt >= began),
      );
      return s.unmoor.status((env.ID = id));
    },
  };
}

/** Saves the page's config as unmoor.yaml, with the hub's kubeconfig beside it. */
async function saveConfig(page: string, folder: string, edit = (config: string) => config) {
  const [, config] = readFileSync(path.join('docs', page), 'utf8').match(/```yaml\n([^]*?)```/);
  writeFileSync(path.join(folder, 'unmoor.yaml'), edit(config));
  copyFileSync(s.hub.kubeconfig, path.join(folder, 'prod.kubeconfig'));
  await forgetSettingsAfterTest(s);
}

/** A test that has to run every `sh` block of its page. */
function testPage(page: string, story: (reader: Awaited<ReturnType<typeof openReader>>) => Promise<void>) {
  covered.push(page);
  test(
    page,
    async () => {
      const reader = await openReader(recipesIn(page));
      await story(reader);
      expect([...reader.unread]).toEqual([]);
    },
    600_000,
  );
}

test('every guide has a test', () => {
  expect(covered).toEqual(expect.arrayContaining(readdirSync('docs/guides').map((page) => `guides/${page}`)));
});

testPage('start/first-drain.md', async ({ run, latest }) => {
  const web = s.app('web');
  await s.propagate([web]);

  await run('doctor');
  expect(await run('--dry-run')).toContain(`Deployment ${s.ns}/web`);
  await run('--reason', { exit: 3, hasOwnWorker: true });
  expect([(await latest('drain')).gate.name, await isCordoned()]).toEqual(['plan', false]);
  await run('approve', { hasOwnWorker: true });
  expect([await replicasOf(web), await isCordoned()]).toEqual([{ member2: 2 }, true]);
  expect(await run('status')).toContain('CHG-1234');
  await run('uncordon');
  expect(await isCordoned()).toBe(false);
});

testPage('guides/patch-a-cluster.md', async ({ run, latest }) => {
  await s.hurry({ blockerAfterMs: 1000 });
  const [web, payments, search] = ['web', 'payments', 'search'].map((name) => s.app(name));
  await Promise.all([
    s.propagate([web, loadBalancer(s.ns, 'web-lb', 'web')]),
    s.propagate([payments, search, database(s.ns, 'pg')], { placement: make.divided('member1') }),
  ]);
  await s.capacity({ web: 2 });

  expect(await run('--dry-run')).toContain('Needing an answer: 4');
  await run('--not-after', { exit: 3 });
  await latest('drain');
  await run('unmoor pause');
  expect((await latest('drain')).paused).toBeDefined();
  await run('unpause', { exit: 3 });
  for (const answer of ['--only ServesTraffic', 'deployment/search', 'statefulset/pg']) await run(answer, { exit: 3 });
  expect(await run('deployment/payments')).toMatch(/Deleted \(1\)\n.*\/search/);
  expect([await replicasOf(web), await replicasOf(payments)]).toEqual([{ member2: 2 }, { member1: 2 }]);
  expect(await run('--movable-only')).toContain('payments in member1: left');
  await run('--restore');
  expect([await replicasOf(web), await isCordoned()]).toEqual([{ member1: 1, member2: 1 }, false]);
});

testPage('guides/roll-a-fleet.md', async ({ run, latest, folder, env }) => {
  const web = s.app('web');
  await s.propagate([web]);
  await s.capacity({ web: 2 });

  expect(await run('--dry-run')).toContain('2. member2: 1 to move');
  await run('member2 --yes', { exit: 3 });
  expect([(await latest('roll')).gate.name, await replicasOf(web)]).toEqual(['maintenance', { member2: 2 }]);
  await run('approve', { exit: 3 });
  expect(await replicasOf(web)).toEqual({ member1: 2 });
  await run('cancel');
  expect([await replicasOf(web), await s.marksOfUnmoor()]).toEqual([{ member1: 1, member2: 1 }, []]);

  // The rest is about the hook, so nothing has to move.
  await s.remove(s.hub, web);
  await eventually('web to go', async () => !(await s.binding(web)) && !(await s.work(web)));
  // The test may run in the page's window.
  await saveConfig(
    'guides/roll-a-fleet.md',
    folder,
    (it) => `${it}      freezes: [{ from: 2020-01-01, to: 2999-01-01, zone: UTC }]\n`,
  );
  writeScript(folder, 'upgrade.sh', `grep -q '"cluster":"member1"' && test -e fixed`);
  await run('--detach');
  await s.blockedOn(env.ID, 'Frozen');
  await run('override', { exit: 3 });
  writeFileSync(path.join(folder, 'fixed'), '');
  await run('resume', { exit: 3 });
  expect(await run('skip')).toContain('StaysDrained');
  expect((await s.unmoor.status(env.ID)).clusters).toMatchObject([{ phase: 'done' }, { phase: 'skipped' }]);
});

testPage('guides/move-traffic.md', async ({ run, latest, folder }) => {
  const web = s.app('web');
  await s.propagate([web, loadBalancer(s.ns, 'web-lb', 'web')]);
  await s.capacity({ web: 2 });
  await saveConfig('guides/move-traffic.md', folder);
  writeScript(folder, 'shift-dns.mjs', 'echo the zone is locked; exit 1');

  expect(await run('--dry-run')).toContain('Needing an answer: 0');
  expect(await run('unmoor.yaml --yes', { exit: 3 })).toContain('the zone is locked');
  await latest('drain');
  writeScript(folder, 'shift-dns.mjs', 'cat >> calls');
  expect(await run('resume')).toContain('the hook dns');
  await run('uncordon');
  expect(readFileSync(path.join(folder, 'calls'), 'utf8').match(/"at":"[\w-]+"/g)).toEqual([
    '"at":"before-release"',
    '"at":"restored"',
  ]);
});

testPage('guides/retire-a-cluster.md', async ({ run, latest }) => {
  await s.propagate([s.app('pos')]);

  expect(await run('member1 --dry-run')).toMatch(/Move \(1\)\n.*\/pos/);
  expect(await run('--keep')).toMatch(/Keep \(\d+\)[^]*\/pos/);
  expect(await run('member1 member2')).toContain('NoPlacement');

  await run('--require-approval', { exit: 3 });
  expect((await latest('unjoin')).gate.name).toBe('final');
  await run('cancel');
  expect(await s.marksOfUnmoor()).toEqual([]);

  await run('--require-approval', { exit: 3 });
  await latest('unjoin');
  expect(await run('approve')).toContain('Safe to destroy: yes');
  expect(await s.cluster()).toBeUndefined();
});

testPage('guides/replace-a-cluster.md', async ({ run, latest, env }) => {
  const web = s.app('web');
  await s.propagate([web, loadBalancer(s.ns, 'web-lb', 'web')], { placement: make.divided('member1') });
  const shortfalls = await s.capacity({ web: 2 });
  const kubeconfig = await s.account('replacer', { replace: true });
  const hooks = await configWithHooks(s, { 'before-release': { covers: ['ServesTraffic'] } }, { kubeconfig });
  const seen = [];
  hooks.handlers['before-release'] = async ({ undo, objects }) => {
    const copies = await Promise.all([s.member1, s.member2].map((member) => s.read(member, web)));
    seen.push([!!undo, names(objects), copies.map((copy) => copy?.status.readyReplicas)]);
  };

  expect(await run('--dry-run')).toContain('in the end it names member2 in place of member1');
  await run('--soak', { flags: `--config ${hooks.config}` });
  await latest('replace');
  await s.when(env.ID, 'the soak', (it) => stepOf(it) === 'soak');
  expect([await run('status'), await replicasOf(web)]).toEqual([expect.stringContaining('▸ soak'), { member2: 2 }]);

  // A cancel sends the traffic back once the old cluster runs all again, also what was scaled meanwhile.
  await s.patch(s.hub, web, { spec: { replicas: 3 } });
  await reported(s, s.member2, web, ({ readyReplicas }) => readyReplicas === 3);
  await run('cancel');
  const { state, receipt } = await s.ended(env.ID);
  expect([state, receipt.warnings, await shortfalls()]).toEqual(['cancelled', [], []]);
  expect([await replicasOf(web), await s.marksOfUnmoor()]).toEqual([{ member1: 3 }, []]);
  expect(seen).toEqual([
    [false, ['Service/web-lb'], [2, 2]],
    [true, ['Service/web-lb'], [3, 3]],
  ]);

  await run('--require-approval', { exit: 3 });
  expect(await run('unmoor approve')).toContain('Safe to destroy: yes');
  expect([await replicasOf(web), await s.cluster()]).toEqual([{ member2: 3 }, undefined]);
});

testPage('guides/remove-a-dead-cluster.md', async ({ run, latest }) => {
  const web = s.app('web');
  await s.propagate([web]);
  await s.fleet.kill(s.member1);

  await run('unjoin member1', { exit: 3, flags: '--dead-after 1s' });
  expect((await latest('unjoin')).gate.name).toBe('abandon');
  await run('approve ID');
  expect([(await latest('unjoin')).receipt.verification, await s.cluster()]).toEqual(['unverified', undefined]);

  await s.fleet.revive(s.member1);
  expect(await run('verify')).toContain(`Deployment ${s.ns}/web`);
  await run('--delete');
  expect(await s.has(s.member1, web)).toBe(false);
  await run('--only-dead');
});

testPage('guides/delete-a-tree.md', async ({ run, folder }) => {
  const [web, settings] = [s.app('web'), make.configMap(s.ns, 'settings')];
  await s.propagate([web]);
  await s.create(settings);
  mkdirSync(path.join(folder, 'manifests'));
  writeFileSync(path.join(folder, 'manifests', 'settings.json'), JSON.stringify(settings));
  const isGuarded = async () => /unmoor\.io\/guard/.test((await s.read(s.hub, web)).metadata.finalizers);

  await eventually('its Pod', async () => (await s.pods(s.member1)).length > 0);
  expect(await run('exec')).toContain('web-');
  await run('why');
  await run('unmoor guard');
  expect(await isGuarded()).toBe(true);
  await run('unguard');
  expect(await isGuarded()).toBe(false);
  await run('deployment/web');
  expect([await s.has(s.hub, web), await s.has(s.member1, web)]).toEqual([false, false]);
  await run('manifests/');
  expect(await s.has(s.hub, settings)).toBe(false);
});

testPage('guides/clean-up.md', async ({ run }) => {
  const orphan = make.namespace(`karmada-es-${s.ns}-gone`);
  await s.create(orphan);
  const flags = '--min-age 0s';

  expect(await run('sweep', { flags })).toContain(orphan.metadata.name);
  await run('--delete --yes', { flags });
  expect(await s.has(s.hub, orphan)).toBe(false);
  await run('env=dev');
  expect(await run('schedule create')).toContain('nightly');
  await run('schedule delete');
  expect(await s.unmoor.schedules.list()).toEqual([]);
});

testPage('guides/run-from-a-pipeline.md', async ({ run, latest, folder, env }) => {
  const inFolder = (name: string) => path.join(folder, name);
  await saveConfig('guides/run-from-a-pipeline.md', folder);
  for (const name of ['ci', 'on-call']) writeFileSync(inFolder(`${name}.token`), `${name}-${'x'.repeat(32)}`);
  const serve = ['serve', '--config', inFolder('unmoor.yaml'), '--listen', '127.0.0.1:0', '--no-worker'];
  const server = startCli(serve, { UNMOOR_STATE_DIR: s.stateDir });
  s.afterTest(() => (server.child.kill(), server.ended));
  await s.propagate([s.app('web')]);
  env.UNMOOR_URL = await eventually('the server', () => server.output.stdout.match(/http:\/\/[\d.]+:\d+/)?.[0]);

  await run('ci.token', { exit: 3 });
  await latest('drain');
  await run('on-call.token');
  expect(await latest('drain')).toMatchObject({ requestedBy: 'ci', receipt: { approvals: [{ by: 'on-call' }] } });

  await s.member1.api.create(claim(s.ns, 'by-hand'));
  writeScript(folder, 'terraform', 'echo destroyed');
  env.CLUSTER_UID = (await s.cluster()).metadata.uid;
  expect(await run('terraform destroy', { exit: 4 })).toBe('');
  const { receipt } = JSON.parse(readFileSync(inFolder('receipt.json'), 'utf8'));
  expect(names(receipt.held)).toEqual(['PersistentVolumeClaim/by-hand']);
  await run('--waive');
});
