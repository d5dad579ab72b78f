// What Numaplane and Numaflow do when left to themselves. These run without unmoor, and hold for the stand-ins and for upstream alike.
import * as numa from '../../sandbox/manifests-numa.js';
import { CONTROLLER, PIPELINE } from '../../sandbox/stand-ins/numa/kinds.js';
import { NumaScenario } from '../support/numa-scenario.js';
import { eventually } from '../support/scenario.js';

const s = new NumaScenario({ detached: true });
const inPhase = (name: string, phase: string) => s.journal.when(name, ({ status }) => status?.phase === phase);
const gone = (name: string) => eventually(`${name} to go`, () => s.journal.of(name).gone);

test('a service waits for its Pipelines, their cleanup Job for nobody, and a living rollout makes a new child', async () => {
  const [controller, service] = [numa.controllerRollout(s.ns), numa.serviceRollout(s.ns, 'default')];
  const orders = numa.pipelineRollout(s.ns, 'orders');
  await s.run(controller, service, orders);
  expect(s.journal.of('Pipeline/orders-0').object).toMatchObject({
    metadata: {
      finalizers: ['numaflow.numaproj.io/pipeline-controller'],
      labels: {
        'numaplane.numaproj.io/parent-rollout-name': 'orders',
        'numaplane.numaproj.io/isbsvc-name': 'default',
        'numaplane.numaproj.io/isbsvc-child-name': 'default-0',
      },
    },
    spec: { interStepBufferServiceName: 'default-0' },
  });

  await s.remove(s.hub, { ...PIPELINE, name: 'orders-0' });
  expect((await s.cleanupJob('orders-0')).object.metadata).toMatchObject({
    ownerReferences: [],
    labels: { 'app.kubernetes.io/component': 'job', 'numaflow.numaproj.io/pipeline-name': 'orders-0' },
  });
  // Upstream may skip a number.
  const successor = await eventually('another Pipeline', () => s.journal.of(/^Pipeline\/orders-[1-9]/).name);
  await inPhase(successor, 'Running');

  await s.remove(s.hub, controller);
  const { uid } = (await s.read(s.hub, CONTROLLER, 'numaflow-controller')).metadata;
  await s.remove(s.hub, { ...CONTROLLER, name: 'numaflow-controller' });
  await eventually(
    'the Terminating rollout to make another controller',
    async () => (await s.read(s.hub, CONTROLLER, 'numaflow-controller')).metadata.uid !== uid,
  );

  await s.remove(s.hub, service);
  await inPhase('InterStepBufferService/default-0', 'Deleting');
  await s.remove(s.hub, orders);
  const order = [];
  for (const name of [
    successor,
    'InterStepBufferService/default-0',
    'ISBServiceRollout/default',
    'NumaflowControllerRollout/numaflow-controller',
  ])
    order.push(await gone(name));
  expect(order).toEqual(order.toSorted((a, b) => a - b));
});

test('Paused does not mean drained, and a Terminating namespace refuses the Job that a Pipeline’s finalizer needs', async () => {
  const lifecycle = { pauseGracePeriodSeconds: 3600 };
  const drains = numa.pipelineRollout(s.ns, 'drains', { lifecycle });
  const hasty = numa.pipeline(s.ns, 'hasty', { service: 'default-0', lifecycle: { pauseGracePeriodSeconds: 1 } });
  await s.run(numa.controllerRollout(s.ns), numa.serviceRollout(s.ns, 'default'), drains, hasty);
  const pause = { spec: { lifecycle: { desiredPhase: 'Paused' } } };
  s.fleet.switches.neverDrain = true;

  await s.patch(s.hub, hasty, pause);
  await s.patch(s.hub, drains, { spec: { pipeline: pause } });
  await Promise.all([inPhase('Pipeline/hasty', 'Paused'), inPhase('Pipeline/drains-0', 'Pausing')]);
  s.fleet.switches.neverDrain = false;
  await inPhase('Pipeline/drains-0', 'Paused');

  const drained = ['Pipeline/hasty', 'Pipeline/drains-0'].map((it) => !!s.journal.of(it).object.status.drainedOnPause);
  expect(drained).toEqual([false, true]);

  await s.remove(s.hub, s.journal.of(`Namespace/${s.ns}`).object);
  await s.journal.when(`Namespace/${s.ns}`, ({ status }) =>
    status.conditions?.some(({ message }) => /pipeline-controller in 2 /.test(message)),
  );
  await inPhase('InterStepBufferService/default-0', 'Deleting');
  expect(s.journal.all().filter(({ name }) => /^Job.*-cln-/.test(name))).toEqual([]);
  expect(s.journal.of('Pipeline/hasty').gone).toBeUndefined();
});
