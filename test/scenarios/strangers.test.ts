import { execFile } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { readFile, stat } from 'node:fs/promises';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { Client } from '@temporalio/client';
import { defaultPayloadConverter } from '@temporalio/common';
import { RESTING } from '../../model/report.js';
import { configMap } from '../../sandbox/manifests.js';
import { layoutOf, sqliteFileIn } from '../../worker/embedded/layout.js';
import { findProgram } from '../../worker/programs/index.js';
import { runWarmCli, startCli } from '../support/cli.js';
import { eventually, Scenario } from '../support/scenario.js';

const s = new Scenario();
const DAY_MS = 86_400_000;
/** Longer than the minute after which a reconcile that is not resting returns. */
const WINDOW_MS = 70_000;
const namespace = 'unmoor';
/** It reaches the server, and reads every history, but not the state folder. */
const stranger = () => new Client({ connection: s.temporal.connection, namespace });
const eventsOf = async (id: string) => (await stranger().workflow.getHandle(id).fetchHistory()).events;
const startOf = async (id: string) => (await eventsOf(id))[0].workflowExecutionStartedEventAttributes;
const payloads = (value: unknown) => ({ payloads: [defaultPayloadConverter.toPayload(value)] });
const taints = async () => (await s.cluster()).spec.taints ?? [];
const target = () => ({ cluster: 'member1', kubeconfig: s.kubeconfig });

async function failureOf(id: string, runId?: string) {
  const handle = stranger().workflow.getHandle(id, runId);
  await eventually(`${id} to end`, async () => (await handle.describe()).closeTime);
  const { cause: failure } = await handle.result().catch((error) => error);
  const { type, message } = failure?.cause ?? failure ?? {};
  return `${type}: ${message}`;
}
async function startCopy(workflowId: string, start: any, changes = {}) {
  const { workflowType, taskQueue, input, header, memo } = start;
  const copy = { namespace, workflowId, workflowType, taskQueue, input, header, memo, requestId: randomUUID() };
  return (await stranger().workflowService.startWorkflowExecution({ ...copy, ...changes })).runId;
}
async function atDeleteGate(name: string) {
  const object = configMap(s.ns, name);
  await s.create(object);
  const { id } = await s.unmoor.delete({ object: `cm/${name}`, namespace: s.ns, kubeconfig: s.hub.kubeconfig });
  const { gate } = await s.atGate(id, 'plan');
  return { id, object, answer: { gate: gate.name, digest: gate.digest, by: 'stranger' } };
}
const ignored = async (id: string, count: number) =>
  (await s.when(id, `${count} ignored`, ({ ignoredSignals }) => ignoredSignals.length >= count)).ignoredSignals;
const resting = (id: string) =>
  eventually('a resting survey', async () => {
    const { pendingActivities } = (await stranger().workflow.getHandle(id).describe()).raw;
    const scheduled = (await eventsOf(id)).findLast((it) => it.activityTaskScheduledEventAttributes);
    const { activityId, heartbeatTimeout } = scheduled.activityTaskScheduledEventAttributes;
    const isResting = Number(heartbeatTimeout.seconds) * 1000 === RESTING.heartbeatTimeoutMs;
    return isResting && pendingActivities.find((it) => it.activityId === activityId && it.lastStartedTime);
  });

// It comes first, so that the server counts no other teardown's heartbeats.
test('a teardown at a gate costs under 5,750 heartbeats and 500 events a day, and an answer does not wait for a heartbeat', async () => {
  const { id } = await atDeleteGate('waits');
  const { metrics } = JSON.parse(await readFile(layoutOf(s.stateDir).portsFile, 'utf8'));
  const heartbeats = async () => {
    const page = await (await fetch(`http://127.0.0.1:${metrics}/metrics`)).text();
    const counts = page.matchAll(/^service_requests\{.*"RecordActivityTaskHeartbeat".*"frontend".*\} (\d+)$/gm);
    return [...counts].reduce((sum, [, count]) => sum + Number(count), 0);
  };
  await resting(id);
  // The server's counters lag by a second.
  await sleep(2000);
  const [began, before, { length }] = [Date.now(), await heartbeats(), await eventsOf(id)];
  await sleep(WINDOW_MS);

  const beats = (await heartbeats()) - before;
  expect(beats).toBeGreaterThan(0);
  expect((beats * DAY_MS) / (Date.now() - began)).toBeLessThanOrEqual(5750);
  expect(await eventsOf(id)).toHaveLength(length);
  await s.unmoor.approve(id);
  expect((await s.ended(id)).state).toBe('completed');
  const after = (await eventsOf(id)).slice(length);
  const answered = after.find((it) => it.workflowTaskCompletedEventAttributes).eventId;
  const next = after.find((it) => it.activityTaskScheduledEventAttributes);
  expect(next.activityTaskScheduledEventAttributes.workflowTaskCompletedEventId).toEqual(answered);
});

test('a signal counts only with the code that status shows, and that only for its own gate', async () => {
  const [{ id, object, answer }, other] = [await atDeleteGate('one'), await atDeleteGate('other')];
  const handle = stranger().workflow.getHandle(id);
  const { code } = (await s.unmoor.handSignals(other.id)).answer;
  await handle.signal('approve', answer);
  await handle.signal('approve', answer, true);
  await handle.signal('approve', { ...answer, code });
  await handle.signal('reject', answer);
  await handle.signal('amend', { by: 'stranger', approve: ['plan'] });
  await handle.signal('pause', { by: 'lead', authenticatedBy: 'API token' });
  await handle.signal('unpause');

  expect((await ignored(id, 6)).map(({ why }) => why)).toEqual(Array(6).fill(expect.stringMatching(/code|not signed/)));
  expect(await s.unmoor.status(id)).toMatchObject({
    cancel: null,
    paused: { authenticatedBy: 'Temporal signal' },
    receipt: { approvals: [] },
  });
  expect(await s.has(s.hub, object)).toBe(true);

  const shownInHistory = (await s.unmoor.handSignals(id)).answer;
  await handle.signal('reject', { ...shownInHistory, by: '' });
  await handle.signal('approve', shownInHistory);
  expect((await ignored(id, 8)).at(-1).why).toMatch(/code/);

  const { stdout } = await runWarmCli(['status', id, '--state-dir', s.stateDir]);
  const commands = stdout.split('\n').filter((line) => line.includes('temporal workflow signal'));
  const own = (await s.unmoor.handSignals(id)).answer.code;
  const readable = [
    await handle.query('status'),
    await handle.query('__temporal_workflow_metadata'),
    await s.cli('resume', id, '--detach'),
  ];
  expect(JSON.stringify(readable)).not.toContain(own);
  const env = { ...process.env, PATH: `${path.dirname(await findProgram('temporal'))}:${process.env.PATH}` };
  for (const command of commands) await promisify(execFile)('sh', ['-c', command], { env });

  const { state, receipt } = await s.ended(id);
  expect([commands.length, state, receipt.approvals[0].authenticatedBy]).toEqual([2, 'completed', 'Temporal signal']);
  const { keyFile } = layoutOf(s.stateDir);
  expect((await stat(keyFile)).mode & 0o077).toBe(0);
  const secret = (await readFile(keyFile, 'utf8')).trim().split(' ')[1];
  const database = sqliteFileIn(layoutOf(s.stateDir).database);
  const stored = Buffer.concat([await readFile(database), await readFile(`${database}-wal`)]);
  expect([stored.includes(own), stored.includes(secret)]).toEqual([true, false]);
});

test('no copy of a start or a signal, and no reset, drains a cluster again', async () => {
  const { id } = await s.unmoor.drain(target());
  await s.atGate(id, 'plan');
  await s.unmoor.resume(id, { approve: ['plan', 'outage'] });
  const { startedAt } = await s.ended(id);
  const [start, events] = [await startOf(id), await eventsOf(id)];
  const amend = events.find(
    (it) => it.workflowExecutionSignaledEventAttributes,
  ).workflowExecutionSignaledEventAttributes;
  const { runId } = await stranger().workflow.getHandle(id).describe();
  await s.ended((await s.unmoor.uncordon({ ...target(), approve: ['plan'] })).id);

  const request = { ...defaultPayloadConverter.fromPayload<object>(start.input.payloads[0]), approve: ['plan'] };
  const forged = await startCopy(id, start, { input: payloads(request), memo: undefined });
  expect(await failureOf(id, forged)).toMatch(/^NotSigned: It was not started with/);
  expect(await s.unmoor.status(id)).toMatchObject({ state: 'completed', startedAt });
  expect(await failureOf(id, await startCopy(id, start))).toMatch(/^NotSigned: It is a copy/);
  const reset = await stranger().workflowService.resetWorkflowExecution({
    namespace,
    workflowExecution: { workflowId: id, runId },
    workflowTaskFinishEventId: events.find((it) => it.workflowTaskCompletedEventAttributes).eventId,
    requestId: randomUUID(),
  });
  expect(await failureOf(id, reset.runId)).toMatch(/^NotSigned: It is a reset/);

  await s.atGate((await s.unmoor.drain(target())).id, 'plan');
  const { signalName, input, header } = amend;
  await stranger().workflowService.signalWorkflowExecution({
    namespace,
    workflowExecution: { workflowId: id },
    signalName,
    input,
    header,
  });
  await ignored(id, 1);
  expect([(await s.unmoor.status(id)).receipt.approvals, await taints()]).toEqual([[], []]);
});

test("a workflow that holds a teardown's id neither passes for it nor keeps it from starting", async () => {
  const { id } = await s.plan();
  const summary = (
    await stranger()
      .workflow.getHandle((await atDeleteGate('model')).id)
      .describe()
  ).memo.unmoor as object;
  const ended = { as: 'completed', at: new Date().toISOString() };
  const memo = { unmoor: { ...summary, id, kind: 'unjoin', ended } };
  await stranger().workflow.start('unjoinCluster', { workflowId: id, taskQueue: 'nobody', memo });

  expect(await s.unjoin({ approve: [] })).toBe(id);
  expect((await s.atGate(id, 'plan')).target.name).toBe('member1');
});

test('a worker runs no task, and a workflow takes no result, that somebody else put there', async () => {
  const { id, object } = await atDeleteGate('kept');
  const { metadata, apiVersion, kind } = await s.read(s.hub, object);
  const { name, uid, resourceVersion } = metadata;
  const intents = [{ object: { apiVersion, kind, namespace: s.ns, name, uid }, resourceVersion }];
  const { memo, taskQueue } = await stranger().workflow.getHandle(id).describe();
  const service = stranger().workflowService;

  const own = await stranger().workflow.start('own', { workflowId: s.ns, taskQueue: s.ns });
  const { taskToken } = await s.temporal.withDeadline(Date.now() + 60_000, () =>
    service.pollWorkflowTaskQueue({ namespace, taskQueue: { name: s.ns } }),
  );
  const task = {
    activityId: '1',
    activityType: { name: 'write' },
    taskQueue: { name: taskQueue },
    input: payloads({ summary: memo.unmoor, intents }),
    startToCloseTimeout: { seconds: 60 as any },
  };
  await service.respondWorkflowTaskCompleted({
    namespace,
    taskToken,
    commands: [{ commandType: 1, scheduleActivityTaskCommandAttributes: task }],
  });
  const outcome = await eventually('the task to end', async () =>
    (await eventsOf(s.ns)).find(
      (it) => it.activityTaskFailedEventAttributes ?? it.activityTaskCompletedEventAttributes,
    ),
  );
  await own.terminate();
  expect(outcome.activityTaskFailedEventAttributes?.failure.applicationFailureInfo.type).toBe('UnsignedTask');

  const { activityId } = await resting(id);
  const changes = [{ list: 'receipt.deleted', put: [intents[0].object], drop: [] }];
  const findings = { done: false, idle: true, intents, facts: {} };
  await stranger().activity.complete(
    { workflowId: id, activityId },
    { revision: (memo.unmoor as any).revision, changes, findings },
  );
  await eventually('another survey', async () => (await resting(id)).activityId !== activityId);
  await s.unmoor.reject(id);
  expect([(await s.ended(id)).receipt.deleted, await s.has(s.hub, object)]).toEqual([[], true]);
});

test('only the turns of a schedule that unmoor made, and that still exists, sweep', async () => {
  await s.unmoor.schedules.create({ name: 'rare', cron: '0 0 29 2 *', now: true, kubeconfig: s.hub.kubeconfig });
  const schedule = stranger().schedule.getHandle('unmoor-sweep-rare');
  const lastTurn = () =>
    eventually('a turn', async () => (await schedule.describe()).info.recentActions.at(-1)?.action.workflow);
  const { workflowId } = await lastTurn();
  expect((await s.ended(await stranger().workflow.getHandle(workflowId).result())).state).toBe('completed');
  const [start, { action }] = [await startOf(workflowId), await schedule.describe()];

  const [request] = action.args as any[];
  const deleting = { ...request, approve: ['plan'], sweep: { ...request.sweep, delete: true } };
  await startCopy('changed', start, { input: payloads(deleting) });
  expect(await failureOf('changed')).toMatch(/^NotSigned/);
  await s.unmoor.schedules.delete('rare');
  await startCopy('deleted', start);
  expect(await failureOf('deleted')).toMatch(/^NotSigned/);
  const own = {
    type: 'startWorkflow' as const,
    workflowType: 'scheduledSweep',
    taskQueue: action.taskQueue,
    args: [deleting],
  };
  await stranger().schedule.create({
    scheduleId: 'unmoor-sweep-rare',
    spec: {},
    action: own,
    state: { triggerImmediately: true },
  });
  s.afterTest(() => schedule.delete());
  expect(await failureOf((await lastTurn()).workflowId)).toMatch(/^NotSigned/);
});

test('a worker without the key leaves a signed teardown as it is, for one that has it', async () => {
  const { id, answer } = await atDeleteGate('signed');
  await s.withoutWorker(async () => {
    const env = { TEMPORAL_ADDRESS: (await s.unmoor.location()).address, TEMPORAL_NAMESPACE: namespace };
    const keyless = startCli(['worker', '--state-dir', s.stateDir], env);
    s.afterTest(() => keyless.child.kill('SIGKILL'));
    await stranger().workflow.getHandle(id).signal('approve', answer);
    const failures = async () =>
      (await eventsOf(id)).map((it) => it.workflowTaskFailedEventAttributes?.failure?.message);
    await eventually('it to give the task back', async () => (await failures()).some((it) => it?.includes('no key')));
    keyless.child.kill('SIGKILL');
    await keyless.ended;
  }, 'stop');

  await ignored(id, 1);
  await s.unmoor.approve(id, { by: 'owner' });
  expect(await s.ended(id)).toMatchObject({ state: 'completed', receipt: { approvals: [{ by: 'owner' }] } });
});
