import { readFile } from 'node:fs/promises';
import path from 'node:path';
import { runWarmCli } from '../support/cli.js';
import { Unmoor } from '../support/library.js';
import { refuseCordon, slowMetrics } from '../support/obstacles.js';
import { eventually, names, Scenario } from '../support/scenario.js';
import { copyEmptyDatabaseInto } from '../support/state-folder.js';

const s = new Scenario({ detached: true });
const warm = async (...args: string[]) => (await runWarmCli(args, { UNMOOR_STATE_DIR: s.stateDir })).json;

test('killed with its Temporal server in every step, the same command finishes the same teardown', async () => {
  await copyEmptyDatabaseInto(s.stateDir);
  const web = s.app('web');
  await s.propagate([web]);
  const shortfalls = await s.capacity({ web: 2 });
  const metrics = await slowMetrics(s, 'up{cluster="member1"} 1\n');
  await s.fleet.setReadyDelay(s.member2, Infinity);
  // Each step is held until after its kill, so that the kill is sure to land in it.
  const release = {
    plan: () => command.push('--yes'),
    // Karmada's aggregated API server applies none of the hub's admission policies, so there it is not held.
    cordon: s.fleet.real ? () => undefined : await refuseCordon(s),
    'evict-bindings': () => s.fleet.setReadyDelay(s.member2, undefined),
    'await-work-finalization': await s.hold(s.hub, await s.work(web)),
    'verify-member-cleanup': await s.hold(s.member1, web),
    'delete-cluster': await s.hold(s.hub, await s.cluster()),
    'clear-metrics': metrics.open,
  };
  const command = ['unjoin', 'member1', '--metrics-url', metrics.url, '-o', 'json'];
  const reached = {
    'evict-bindings': async () => (await s.pods(s.member2)).length === 2,
    // Just as the hub's credentials stop working.
    'delete-cluster': async () =>
      !(await s.has(
        s.member1,
        { apiVersion: 'rbac.authorization.k8s.io/v1', kind: 'ClusterRoleBinding' },
        'karmada-controller-manager:karmada-member1',
      )),
    'clear-metrics': () => metrics.scrapes > 0,
  };

  const seconds = {};
  for (const [step, letGo] of Object.entries(release)) {
    const began = Date.now();
    // At a gate the command exits, so a worker stands by to be killed there.
    const run = step === 'plan' ? s.start('worker') : s.start(...command);
    s.afterTest(() => run.child.kill());
    if (step === 'plan') {
      // Otherwise the command may be the last user of the server, and stop it.
      await eventually('the worker to start', () => (run.output.stdout + run.output.stderr).includes('Working for'));
      expect((await warm(...command, '--kubeconfig', s.kubeconfig, '--no-worker')).gate.name).toBe('plan');
    } else await eventually(`${step} to begin`, () => new RegExp(`[▸✓] ${step}`).test(run.output.stderr));
    seconds[step] = (Date.now() - began) / 1000;
    await eventually(`${step} to be under way`, reached[step] ?? (() => true));
    const server = Number.parseInt(await readFile(path.join(s.stateDir, 'temporal', 'server.pid'), 'utf8'));
    run.child.kill('SIGKILL');
    process.kill(server, 'SIGKILL');
    await run.ended;
    await letGo();
  }
  if (process.env.UNMOOR_TEST_TIMINGS) console.log('Seconds from each restart to the next step:', seconds);

  const { code, json } = await s.cli(...command);

  expect([code, json.state, json.receipt.verification]).toEqual([0, 'completed', 'verified']);
  expect(names(json.receipt.moved)).toEqual(['Deployment/web']);
  expect(names(json.receipt.deleted)).toEqual(
    expect.arrayContaining(['Cluster/member1', 'ServiceAccount/karmada-member1']),
  );
  expect(json.receipt.staleSeries).toHaveLength(1);
  expect(await shortfalls()).toEqual([]);
  expect(await s.cluster()).toBeUndefined();
  // Keeps the server up for both commands.
  const unmoor = new Unmoor({ stateDir: s.stateDir, worker: false });
  s.afterTest(() => unmoor.close());
  await unmoor.location();
  const { events } = await warm('history', json.id, '-o', 'json');
  expect(events.filter(({ type }) => ['started', 'approved', 'ended'].includes(type))).toHaveLength(3);
  expect((await warm('list', '-o', 'json')).items.map(({ id }) => id)).toEqual([json.id]);
}, 400_000);
