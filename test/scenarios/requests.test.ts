import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import path from 'node:path';
import { promisify } from 'node:util';
import { KnownClusters } from '../../config/known-clusters.js';
import { CLI } from '../../io/package-root.js';
import { shellWord } from '../../model/shell.js';
import * as make from '../../sandbox/manifests.js';
import { layoutOf } from '../../worker/embedded/layout.js';
import { findProgram } from '../../worker/programs/index.js';
import { runWarmCli } from '../support/cli.js';
import { reported } from '../support/moves.js';
import { eventually, names, Scenario } from '../support/scenario.js';

const s = new Scenario();
const pinned = { placement: make.divided('member1') };

/** Fills the history until the workflow continues as new, and deletes the old run. */
async function outgrowRun(id: string) {
  const handle = s.temporal.workflow.getHandle(id);
  const { runId, memo } = await handle.describe();
  const { amendments } = memo.unmoor as any;
  for (let sent = 50; sent < 2000 && (await handle.describe()).runId === runId; sent += 50) {
    await Promise.all(Array.from({ length: 50 }, () => handle.signal('amend', { by: 'filler' })));
    await eventually(
      'them to be handled',
      async () => ((await handle.describe()).memo.unmoor as any).amendments >= amendments + sent,
    );
  }
  await eventually('a new run to copy the lists', async () => {
    const { runId: current, memo } = await handle.describe();
    return current !== runId && !(memo.unmoor as any).listsIn;
  });
  await s.temporal.workflowService.deleteWorkflowExecution({
    namespace: 'unmoor',
    workflowExecution: { workflowId: id, runId },
  });
}

test('two simultaneous requests give one teardown, repeats add an approval and the final gate, and a long history keeps it all', async () => {
  await s.propagate([s.app('web')]);
  for (const member of [s.member1, s.member2]) await reported(s, member, s.app('web'), (it) => it.readyReplicas === 1);
  await s.fleet.setReadyDelay(s.member2, Infinity);
  // Two new processes, so that neither has a head start.
  const request = () => s.start('unjoin', 'member1', '--no-worker', '-o', 'json').ended;
  const [one, other] = await Promise.all([request(), request()]);
  const { id, startedAt } = one.json;

  expect([one.code, other.code, one.json.gate.name]).toEqual([3, 3, 'plan']);
  expect([other.json.id, other.json.startedAt]).toEqual([id, startedAt]);
  expect(one.json.plan.digest).toBe((await s.plan()).plan.digest);
  expect(await s.marksOfUnmoor()).toEqual([]);

  const third = await s.cli('unjoin', 'member1', '--yes', '--wave', '7', '--detach');
  expect([third.code, third.stderr]).toEqual([0, expect.stringContaining('now has --wave 7, in place of --wave 100')]);
  await eventually('the move to start', async () => (await s.pods(s.member2)).length === 2);
  await s.empty();
  // A repeat without the gate does not remove it.
  await s.unjoin();
  await s.fleet.setReadyDelay(s.member2, undefined);
  const last = await s.cli('unjoin', 'member1', '--yes');

  expect([last.code, last.json.startedAt, last.json.gate.name]).toEqual([3, startedAt, 'final']);
  const before = await s.atGate(id, 'final');
  expect(before.changes).toMatchObject([{ option: 'wave' }, { option: 'requireApproval', to: 'final' }]);
  const claim = JSON.parse((await s.cluster()).metadata.annotations['unmoor.io/claim']);
  expect(claim.terms.requireApproval).toEqual(['final']);

  await outgrowRun(id);
  const after = await s.atGate(id, 'final');
  expect([after.plan, after.gate, after.receipt]).toEqual([before.plan, before.gate, before.receipt]);
  await s.unmoor.cancel(id);
  expect(names((await s.ended(id)).receipt.moved)).toEqual(['Deployment/web']);
});

test("a batch's final gate reaches a teardown that was open before it, and its own while it is paused", async () => {
  const gates = async (id: string) => (await s.unmoor.status(id)).options.requireApproval;
  const batchOf = (...clusters: string[]) => ({ cluster: undefined, clusters, ignoreNotFound: true, approve: [] });
  const earlier = await s.unjoin({ approve: [] });
  const adopting = await s.empty(batchOf('member1', 'no-such'));
  await s.atGate(adopting, 'plan');
  await s.unmoor.approve(adopting);
  await s.atGate(adopting, 'final');
  expect(await gates(earlier)).toEqual(['final']);
  await s.unmoor.cancel(earlier);
  await s.ended(adopting);

  await s.propagate([s.app('web')]);
  await s.fleet.setReadyDelay(s.member2, Infinity);
  const id = await s.unjoin({ ...batchOf('member1', 'no-such'), approve: ['plan'] });
  await eventually('the move to start', async () => (await s.pods(s.member2)).length === 2);
  await s.unmoor.pause(id);
  await s.blockedOn(earlier, 'Paused');
  await s.empty(batchOf('member1', 'no-such'));
  await eventually('its teardown to have the gate', async () => (await gates(earlier)).length === 1);
  await s.fleet.setReadyDelay(s.member2, undefined);
  await s.unmoor.unpause(id);
  expect(names((await s.atGate(id, 'final')).gate.objects)).toEqual(['Cluster/member1']);
});

test('gates answer to signals: only the right digest counts, and more damage asks again', async () => {
  await s.propagate([s.app('first')], pinned);
  const id = await s.empty();
  const shown = (await s.atGate(id, 'outage')).gate;
  await s.propagate([s.app('second')], {
    placement: { ...pinned.placement, clusterTolerations: [{ operator: 'Exists' }] },
  });
  // The numbers change until the Pods are ready.
  const { gate } = await s.when(id, 'more damage', ({ gate }) => `${gate?.objects.map((it) => it.ready)}` === '2,2');

  const handle = s.temporal.workflow.getHandle(id);
  await handle.signal('approve', { gate: 'outage', digest: shown.digest, by: 'too-early' });
  await handle.signal('approve', { gate: 'final', digest: gate.digest, by: 'wrong-gate' });
  await handle.signal('approve', 'yes');
  await handle.signal('reject', { gate: 'outage' });
  const unmoved = await s.when(id, 'the signals to be recorded', ({ ignoredSignals }) => ignoredSignals.length === 4);
  expect([unmoved.gate.digest, unmoved.receipt.approvals.length]).toEqual([gate.digest, 1]);
  await expect(s.unmoor.approve(id, { digest: shown.digest })).rejects.toMatchObject({ code: 'GateMismatch' });
  expect(await handle.query('status')).toMatchObject({ id, state: 'waiting', gate });

  const { address, namespace } = await s.unmoor.location();
  const answer = JSON.stringify({ ...(await s.unmoor.handSignals(id)).answer, by: 'second-person', reason: 'unused' });
  const where = ['--address', address, '--namespace', namespace, '--workflow-id', id];
  await promisify(execFile)(await findProgram('temporal'), [
    'workflow',
    'signal',
    ...where,
    '--name',
    'approve',
    '--input',
    answer,
  ]);

  const { receipt } = await s.atGate(id, 'final');
  expect(receipt.approvals[1]).toMatchObject({
    gate: 'outage',
    by: 'second-person',
    reason: 'unused',
    inAdvance: false,
  });
  expect(names(receipt.deleted)).toEqual(['Deployment/first', 'Deployment/second']);

  const rejected = await s.cli('reject', id, '--reason', 'not tonight');
  expect([rejected.code, rejected.json.state, rejected.json.cancel.rejectedGate]).toEqual([0, 'cancelled', 'final']);
  expect(await s.marksOfUnmoor()).toEqual([]);
  expect((await s.cli('resume', id)).code).toBe(5);
});

test('another state folder is refused a claimed cluster, unless it takes over', async () => {
  await s.propagate([s.app('web')]);
  const shortfalls = await s.capacity({ web: 2 });
  await s.fleet.setReadyDelay(s.member2, Infinity);
  const id = await s.empty({ by: 'first-laptop' });
  await eventually('the move to start', async () => (await s.pods(s.member2)).length === 2);
  const elsewhere = [
    'unjoin',
    'member1',
    '--yes',
    '--require-approval',
    'final',
    '--state-dir',
    path.join(s.stateDir, 'other'),
  ];

  const refused = await s.cli(...elsewhere);
  expect([refused.code, refused.json.error]).toEqual([
    2,
    { code: 'Claimed', message: expect.stringContaining('first-laptop') },
  ]);

  const taking = s.cli(...elsewhere, '--take-over');
  expect((await s.ended(id)).failure.code).toBe('Claimed');
  expect(await s.marksOfUnmoor()).toEqual(['member1', 'web-deployment']);
  await s.fleet.setReadyDelay(s.member2, undefined);
  expect(names((await taking).json.receipt.moved)).toEqual(['Deployment/web']);
  expect(await shortfalls()).toEqual([]);
});

test('while the plan awaits approval, a kubeconfig that comes to reach another cluster is a blocker, never "gone", and a replaced cluster is not touched', async () => {
  const { kubeconfig } = s.hub;
  const id = await s.unjoin({ kubeconfig, approve: [] });
  await s.atGate(id, 'plan');
  const hubId = await s.hub.api.identity();
  await new KnownClusters(s.stateDir).remember('hubs', hubId, { files: [s.member2.kubeconfig] });
  await s.unmoor.resume(id);

  expect((await s.blockedOn(id, 'WrongHub')).state).toBe('waiting');
  await s.unmoor.resume(id, { kubeconfig });
  await s.when(id, 'the blocker to clear', ({ blockers, gate }) => blockers.length === 0 && gate);

  await s.fleet.join(s.member1);
  await s.unmoor.resume(id, { approve: ['plan'] });
  expect(await s.ended(id)).toMatchObject({ state: 'failed', failure: { code: 'TargetGone' } });
  expect(await s.marksOfUnmoor()).toEqual([]);
});

test('on a terminal it shows the plan and asks, shows progress, and detaches on Ctrl-C', async () => {
  await s.propagate([s.app('web')]);
  await s.fleet.setReadyDelay(s.member2, Infinity);
  const command = [
    process.execPath,
    CLI,
    'unjoin',
    'member1',
    '--kubeconfig',
    s.hub.kubeconfig,
    '--state-dir',
    s.stateDir,
  ];
  const args =
    process.platform === 'darwin'
      ? ['-q', '/dev/null', ...command]
      : ['-qefc', `exec ${command.map(shellWord).join(' ')}`, '/dev/null'];
  const terminal = spawn('script', args, { env: { ...process.env, TERM: 'xterm' } });
  s.afterTest(() => terminal.kill());
  let screen = '';
  terminal.stdout.on('data', (data) => (screen += data));

  await eventually('the prompt', () => screen.includes('Approve?'));
  expect(screen).toContain(`Deployment ${s.ns}/web`);
  expect(await s.marksOfUnmoor()).toEqual([]);
  terminal.stdin.write('y\r');
  await eventually('progress', () => screen.includes('evict-bindings 0/1'));
  terminal.stdin.write('\u0003');

  expect((await once(terminal, 'close'))[0]).toBe(3);
  const [{ id, state }] = await s.unmoor.list();
  expect(['running', 'waiting']).toContain(state);
  expect(screen).toContain(`unmoor resume ${id}`);
});

test('with TEMPORAL_ADDRESS, the CLI leaves the work to that server’s workers', async () => {
  const { address, namespace } = await s.unmoor.location();
  const env = {
    TEMPORAL_ADDRESS: address,
    TEMPORAL_NAMESPACE: namespace,
    UNMOOR_KEY_FILE: layoutOf(s.stateDir).keyFile,
    UNMOOR_STATE_DIR: path.join(s.stateDir, 'external'),
  };
  const command = ['unjoin', 'member1', '--kubeconfig', s.hub.kubeconfig, '-o', 'json'];
  const keyless = await runWarmCli(command, { ...env, UNMOOR_KEY_FILE: '' });
  expect([keyless.code, keyless.json.failure.message]).toEqual([1, expect.stringContaining('UNMOOR_KEY_FILE')]);
  const started = await runWarmCli([...command, '--detach'], env);
  expect(started.code).toBe(0);
  const { gate } = await s.atGate(started.json.id, 'plan');

  expect((await runWarmCli(['status', started.json.id, '-o', 'json'], env)).json.gate).toMatchObject(gate);
  const typo = await runWarmCli(['status', `${started.json.id}x`], env);
  expect([typo.code, typo.stderr]).toEqual([2, expect.stringContaining(`Did you mean ${started.json.id}`)]);
});
