import type { Teardown } from '../../client/index.js';
import * as numa from '../../sandbox/manifests-numa.js';
import { BUFFER_SERVICE } from '../../sandbox/stand-ins/numa/kinds.js';
import { NUMAPLANE_FINALIZER } from '../../sandbox/stand-ins/numa/marks.js';
import { Deleter, kubectl, reasons } from '../support/cascade.js';
import { NumaScenario } from '../support/numa-scenario.js';
import { eventually, names, NEVER_MS } from '../support/scenario.js';

const s = new NumaScenario();
const d = new Deleter(s, 'hub');
const ROLLOUT = 'ISBServiceRollout/default';
const SERVICE = 'InterStepBufferService/default-0';
const SERVERS = 'StatefulSet/isbsvc-default-0-js';
const PATIENT = { lifecycle: { pauseGracePeriodSeconds: NEVER_MS / 1000 } };

const life = (name: string | RegExp) => s.journal.of(name);
const inPhase = (name: string, phase: string) => s.journal.when(name, ({ status }) => status?.phase === phase);
const drained = (name: string) => s.journal.when(name, ({ status }) => status?.drainedOnPause);
const gone = (name: string | RegExp) => eventually(`${name} to go`, () => life(name).gone);
const asked = (name: string | RegExp) => eventually(`${name} to be deleted`, () => life(name).asked);
const isUnmoors = (finalizer: string) => finalizer.startsWith('unmoor.io/');
const isStanding = async (name: string) => !(await s.read(s.hub, life(name).object)).metadata.deletionTimestamp;
const users = ({ blockers }: Teardown) => names(blockers.flatMap((it) => (it.reason === 'InUse' ? [it.object] : [])));

/** Each moment lies before the next. */
function expectInOrder(moments: Record<string, number>) {
  const byTime = Object.entries(moments).sort(([, a], [, b]) => a - b);
  expect(byTime.map(([what, at]) => at && what)).toEqual(Object.keys(moments));
}

async function cleanedUp(pipeline: string) {
  await s.finishCleanup(pipeline);
  return s.journal.when(new RegExp(`^Job/${pipeline}-cln-`), ({ status }) => status.succeeded);
}

async function expectCompleted(id: string, root: string) {
  const { state, receipt } = await s.ended(id);
  expect([state, receipt.verification, receipt.abandoned]).toEqual(['completed', 'verified', []]);
  expect(await s.journal.survivorsOf(root)).toEqual([]);
  return receipt;
}

/** Resolves when Numaplane has let go of the rollout, and only unmoor keeps it visible. */
async function expectHeldForItsService() {
  await s.journal.when(
    ROLLOUT,
    ({ metadata }) => metadata.deletionTimestamp && !metadata.finalizers.includes(NUMAPLANE_FINALIZER),
  );
  expect((await s.read(s.hub, life(ROLLOUT).object)).metadata.finalizers.some(isUnmoors)).toBe(true);
  expect((await s.read(s.hub, life(SERVICE).object)).metadata.deletionTimestamp).toBeDefined();
}

describe('an ISBServiceRollout whose finalizer goes early', () => {
  beforeEach(async () => {
    s.fleet.switches.releaseEarly = true;
    await s.run(numa.controllerRollout(s.ns), numa.serviceRollout(s.ns, 'default'));
  });

  test('vanishes without unmoor, while its service lives on', async () => {
    await s.run(numa.pipeline(s.ns, 'reader', { service: 'default-0' }));

    await kubectl(s.hub, 'delete', ROLLOUT, '-n', s.ns, '--wait=false');

    await gone(ROLLOUT);
    await inPhase(SERVICE, 'Deleting');
    expect([await s.has(s.hub, BUFFER_SERVICE, 'default-0'), await isStanding(SERVERS)]).toEqual([true, true]);
  });

  test('outlives every descendant by a plain delete under a guard, and its Events name the Pipeline', async () => {
    await s.run(numa.pipeline(s.ns, 'reader', { service: 'default-0' }));
    const scope = { type: 'isbservicerollouts', ...d.where };
    await s.unmoor.guard(scope);

    await kubectl(s.hub, 'delete', ROLLOUT, '-n', s.ns, '--wait=false');

    await expectHeldForItsService();
    const event = await eventually('an Event', async () => {
      const events: any[] = await s.hub.api.list({ apiVersion: 'v1', kind: 'Event' }, { namespace: s.ns });
      return events.find(({ reason }) => reason === 'InUse');
    });
    expect([names([event.involvedObject]), event.message]).toEqual([[ROLLOUT], expect.stringContaining('/reader')]);
    expect([await isStanding('Pipeline/reader'), await isStanding(SERVERS)]).toEqual([true, true]);
    const id = await d.cascadeOf(life(ROLLOUT).object);
    await s.remove(s.hub, life('Pipeline/reader').object);
    await expectCompleted(id, ROLLOUT);
    await s.unmoor.unguard(scope);
  });
});

test('Pipelines block their service; --include-users drains and deletes them first; a cancel resumes them; the rollout outlives every descendant', async () => {
  s.fleet.switches.releaseEarly = true;
  const pipelines = ['Pipeline/bare', 'Pipeline/orders-0'];
  await s.run(numa.controllerRollout(s.ns), numa.serviceRollout(s.ns, 'default'), numa.serviceRollout(s.ns, 'other'));
  await Promise.all([
    s.run(numa.pipelineRollout(s.ns, 'orders', PATIENT)),
    s.run(numa.pipeline(s.ns, 'bare', { service: 'default-0', ...PATIENT })),
    s.run(numa.pipelineRollout(s.ns, 'unrelated', { service: 'other' })),
  ]);
  const specs = () =>
    Promise.all(
      ['PipelineRollout/orders', ...pipelines].map(async (name) => (await s.read(s.hub, life(name).object)).spec),
    );
  const before = await specs();
  async function cancel(id: string) {
    await s.unmoor.cancel(id);
    expect((await s.ended(id)).state).toBe('cancelled');
    const objects = await Promise.all(s.journal.all().map(({ object }) => s.read(s.hub, object)));
    expect(objects.flatMap((it) => it?.metadata.finalizers ?? []).filter(isUnmoors)).toEqual([]);
    for (const name of [ROLLOUT, SERVICE, ...pipelines]) expect(await isStanding(name)).toBe(true);
  }

  const blocked = await d.start(ROLLOUT);
  const waiting = await s.when(blocked, 'the blockers', (it) => it.state === 'waiting' && users(it).length > 0);
  expect([waiting.gate, users(waiting)]).toEqual([null, [...pipelines, 'PipelineRollout/orders']]);
  expect(await specs()).toEqual(before);
  await cancel(blocked);

  s.fleet.switches.neverDrain = true;
  const pausing = await d.start(ROLLOUT, { includeUsers: true });
  for (const name of pipelines) await inPhase(name, 'Pausing');
  await cancel(pausing);
  for (const name of pipelines)
    await eventually(`${name} to resume`, () => life(name).object.status.phase === 'Running');
  expect(await specs()).toEqual(before);

  s.fleet.switches.neverDrain = false;
  const free = await s.hold(s.hub, life(SERVICE).object);
  const id = await d.start(ROLLOUT, { includeUsers: true });
  await Promise.all(['bare', 'orders-0'].map((name) => s.cleanupJob(name)));
  await s.when(id, 'the Jobs to be found', ({ receipt }) => names(receipt.deleted).includes('Deployment/bare-daemon'));
  const cleaned = [await cleanedUp('bare'), await cleanedUp('orders-0')];
  await expectHeldForItsService();
  await free();
  const receipt = await expectCompleted(id, ROLLOUT);

  for (const [index, name] of pipelines.entries()) {
    expectInOrder({
      drained: await drained(name),
      'its deletion is asked for': await asked(name),
      'its buffers are cleaned up': cleaned[index],
      'the cleanup Job is asked to go': await asked(new RegExp(`^Job/${name.split('/')[1]}-cln-`)),
      'it is gone': await gone(name),
      'the service’s deletion is asked for': await asked(ROLLOUT),
    });
  }
  expect(await s.journal.survivorsOf('PipelineRollout/orders')).toEqual([]);
  const descendants = s.journal.descendantsOf(life(ROLLOUT)).map(({ name }) => name);
  expect(descendants).toEqual(expect.arrayContaining([SERVICE, SERVERS, 'Pod/isbsvc-default-0-js-0']));
  expect(names(receipt.deleted)).toEqual(expect.arrayContaining([ROLLOUT, ...descendants]));
  expect(await isStanding('NumaflowControllerRollout/numaflow-controller')).toBe(true);
  expect(receipt.approvals.map(({ gate }) => gate)).toEqual(['plan']);
  expect(s.journal.all().filter(({ name, asked }) => asked && /other|unrelated|numaflow/.test(name))).toEqual([]);
});

test('a namespace goes in the safe order, once the loss of a volume and of undrained buffers is approved', async () => {
  await s.run(numa.controllerRollout(s.ns), numa.serviceRollout(s.ns, 'default', { volumes: true }));
  await Promise.all([
    s.run(numa.pipelineRollout(s.ns, 'orders', PATIENT)),
    s.run(numa.pipelineRollout(s.ns, 'hasty', { lifecycle: { pauseGracePeriodSeconds: 1 } })),
    s.run(numa.monoVertexRollout(s.ns, 'single')),
    s.run(numa.servingPipeline(s.ns, 'web', { service: 'default-0', ...PATIENT })),
  ]);
  const [controller, namespace] = ['NumaflowControllerRollout/numaflow-controller', `Namespace/${s.ns}`];
  const claim = life(/^PersistentVolumeClaim\//).name;
  await eventually('the claim to have its owner', () => life(claim).owners.size > 0);
  s.fleet.switches.neverDrain = true;

  const id = await d.start(namespace);

  expect(reasons((await s.atGate(id, 'outage')).gate.objects)).toEqual([`${claim} DataLoss`]);
  await s.unmoor.approve(id);
  await inPhase('Pipeline/hasty-0', 'Paused');
  s.fleet.switches.neverDrain = false;
  const { gate } = await s.when(id, 'the next gate', (it) => it.gate?.objects.some(({ kind }) => kind === 'Pipeline'));
  expect(gate).toMatchObject({
    name: 'outage',
    objects: [{ name: 'hasty-0', reason: 'DataLoss', message: expect.stringContaining('without draining') }],
  });
  for (const name of ['Pipeline/hasty-0', ROLLOUT, claim]) expect(await isStanding(name)).toBe(true);
  await s.unmoor.approve(id);

  const [cleaned] = await Promise.all(['orders-0', 'hasty-0', 's-web'].map(cleanedUp));
  await Promise.all([gone('Pipeline/s-web'), gone('PipelineRollout/orders')]);
  const servingCleaned = await cleanedUp('web');
  expect(names((await expectCompleted(id, controller)).deleted)).toContain(claim);
  const lastGone = async (root: string) => (await s.journal.survivorsOf(root)).length === 0 && life(root).gone;
  expectInOrder({
    'the Pipeline is drained': await drained('Pipeline/orders-0'),
    'its rollout is asked to go': await asked('PipelineRollout/orders'),
    'its buffers are cleaned up': cleaned,
    'the rollout and all below it are gone': await lastGone('PipelineRollout/orders'),
    'the service is asked to go': await asked(ROLLOUT),
    'it and all below it are gone': await lastGone(ROLLOUT),
    'the controller is asked to go': await asked(controller),
    'the controller is gone': await lastGone(controller),
    'the namespace is asked to go': await asked(namespace),
  });
  expectInOrder({
    'the MonoVertex is paused': await inPhase('MonoVertex/single-0', 'Paused'),
    'its rollout is asked to go': await asked('MonoVertexRollout/single'),
    'the MonoVertex and all below it are gone': await lastGone('MonoVertex/single-0'),
    'the controller is asked to go': await asked(controller),
  });
  expectInOrder({
    'its Pipeline is drained': await drained('Pipeline/s-web'),
    'the ServingPipeline is asked to go': await asked('ServingPipeline/web'),
    'its store is cleaned up': servingCleaned,
    'it and all below it are gone': await lastGone('ServingPipeline/web'),
    'the service is asked to go': await asked(ROLLOUT),
  });
  await gone(namespace);
  expect(s.journal.all().filter(({ gone }) => !(gone <= life(namespace).gone))).toEqual([]);
});
