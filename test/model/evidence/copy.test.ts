import { factsOf } from '../../../model/evidence/copy.js';
import { foresee, judgeStart } from '../../../model/evidence/judge.js';
import { readStatus } from '../../../model/evidence/status.js';
import { traitsOf } from '../../../model/evidence/traits.js';

const is = (...types: string[]) => ({ conditions: types.map((type) => ({ type, status: 'True' })) });
const pod = (rest = {}) => ({ template: { spec: { containers: [{ name: 'app' }], ...rest } } });
const pods = (wanted: number) => ({ pods: { ready: wanted, available: wanted, wanted } });
const AT = '2030-01-01T00:00:00Z';

/** How a copy moves, and what is asked first. With `owns: null`, its member cannot be seen. */
function start(type: string, { spec = {}, status = {}, owns = {} } = {}) {
  const [, apiVersion, kind] = /^(.*)\/(.*)$/.exec(type);
  const object = { apiVersion, kind, namespace: 'shop', name: 'it' };
  const [traits, reported] = [traitsOf(object, { spec }), readStatus(object, status)];
  const dependents = { ...pods(0), running: 0, ended: 0, mountedClaims: [], ownedClaims: [], ...owns };
  const sighting = owns ? { traits, status: reported, dependents } : undefined;
  const going = [factsOf(object, 'member1', { traits, reported, sighting })] as [any];
  const { way, asks } = judgeStart({ going, staying: [{ cluster: 'member2', life: 'alive', absent: true }] });
  return [...(way === 'never-again' ? [way] : []), ...asks.map(({ reason }) => reason)].join(' ');
}

test.each<[string, object]>([
  ['batch/v1/Job', { status: is('Complete') }],
  ['batch/v1/Job', { status: is('Failed'), spec: pod({ volumes: [{ persistentVolumeClaim: { claimName: 'a' } }] }) }],
  ['v1/Pod', { status: { phase: 'Succeeded' } }],
  ['argoproj.io/v1alpha1/Workflow', { status: { phase: 'Error', nodes: { a: { phase: 'Running' } } } }],
  ['sparkoperator.k8s.io/v1beta2/SparkApplication', { status: { applicationState: { state: 'COMPLETED' } } }],
  ['batch.volcano.sh/v1alpha1/Job', { status: { state: { phase: 'Completed' } } }],
  ['kubeflow.org/v1/PyTorchJob', { status: is('Created', 'Succeeded') }],
  ['ray.io/v1/RayJob', { status: { jobStatus: 'SUCCEEDED', jobDeploymentStatus: 'Complete' }, owns: pods(1) }],
  [
    'tekton.dev/v1/PipelineRun',
    { status: { conditions: [{ type: 'Succeeded', status: 'False' }], completionTime: AT } },
  ],
  ['example.com/v1/Import', { status: { phase: 'Done', finishedAt: AT } }],
])('a finished %s is never started again', (type, copy) => expect(start(type, copy)).toBe('never-again'));

test.each<[string, string, object]>([
  ['JobRunning', 'batch/v1/Job', { status: { active: 1 } }],
  ['JobRunning', 'v1/Pod', { spec: { restartPolicy: 'Never' }, status: { phase: 'Running', ...is('Ready') } }],
  ['JobRunning', 'batch/v1/CronJob', { status: { active: [{}] } }],
  ['JobRunning', 'argoproj.io/v1alpha1/CronWorkflow', { status: { active: [{}] } }],
  ['JobRunning', 'batch.volcano.sh/v1alpha1/Job', { status: { state: { phase: 'Pending' } } }],
  ['JobRunning', 'example.com/v1/Import', { status: is('Ready'), owns: { running: 1 } }],
  ['JobRunning', 'example.com/v1/Import', { spec: pod({ restartPolicy: 'OnFailure' }), status: { startTime: AT } }],
  ['MayHaveRun', 'example.com/v1/Import', { status: { phase: 'Succeeded' } }],
  [
    'MayHaveRun',
    'flink.apache.org/v1beta1/FlinkDeployment',
    { status: { jobStatus: { state: 'FINISHED' } }, owns: pods(1) },
  ],
  [
    'JobRunning',
    'sparkoperator.k8s.io/v1beta2/SparkApplication',
    { status: { applicationState: { state: 'PENDING_RERUN' }, terminationTime: AT } },
  ],
  ['DataUnknown', 'example.com/v1/Database', { spec: { storage: '1Gi' }, owns: null }],
  ['MayHaveRun', 'example.com/v1/Import', { status: { rows: 3 }, owns: { ended: 1 } }],
  [
    'never-again DataLoss',
    'argoproj.io/v1alpha1/Workflow',
    { status: { phase: 'Succeeded' }, owns: { ownedClaims: ['a'] } },
  ],
  ['DataLoss', 'v1/PersistentVolumeClaim', {}],
  ['DataLoss', 'snapshot.storage.k8s.io/v1/VolumeSnapshot', {}],
  ['DataLoss', 'apps/v1/StatefulSet', { spec: { replicas: 0, volumeClaimTemplates: [{ metadata: { name: 'a' } }] } }],
  ['DataLoss', 'apps/v1/Deployment', { owns: { mountedClaims: ['injected'] } }],
  [
    'DataLoss',
    'example.com/v1/Search',
    { spec: { nodeSets: [{ volumeClaimTemplates: [{ spec: {} }] }] }, status: is('Ready') },
  ],
  ['DataLoss', 'example.com/v1/Database', { status: is('Ready'), owns: { ownedClaims: ['a'] } }],
  ['DataUnknown', 'example.com/v1/Database', { status: is('Ready'), owns: null }],
  ['DataUnknown ReadinessUnknown', 'example.com/v1/Pool', { spec: { replicas: 2 }, owns: null }],
  ['ReadinessUnknown', 'example.com/v1/Stream', { status: { jobStatus: { state: 'RUNNING' } } }],
  ['ReadinessUnknown', 'example.com/v1/Pool', { spec: { replicas: 2 }, status: { version: 'v1' } }],
])('%s is asked about a %s', (reasons, type, copy) => expect(start(type, copy)).toBe(reasons));

test.each<[string, object]>([
  ['apps/v1/Deployment', { spec: pod() }],
  ['v1/ConfigMap', {}],
  ['v1/Pod', { status: { phase: 'Running', ...is('Ready') } }],
  ['batch/v1/CronJob', { spec: { schedule: '@daily', jobTemplate: { spec: pod({ restartPolicy: 'Never' }) } } }],
  ['monitoring.coreos.com/v1/ServiceMonitor', { owns: null }],
  ['gateway.networking.k8s.io/v1/HTTPRoute', { status: { parents: [] } }],
  ['argoproj.io/v1alpha1/WorkflowTemplate', { spec: pod({ restartPolicy: 'Never' }) }],
  ['argoproj.io/v1alpha1/Rollout', { spec: pod(), status: { readyReplicas: 2, ...is('Completed', 'Available') } }],
  ['example.com/v1/Cache', { status: { phase: 'Succeeded' }, owns: { ...pods(2), ended: 1 } }],
  ['example.com/v1/Route', { status: is('Ready') }],
  [
    'apps.kruise.io/v1alpha1/AdvancedCronJob',
    { spec: { schedule: '@daily', ...pod() }, status: { lastScheduleTime: AT } },
  ],
])('nothing is asked about a stateless %s', (type, copy) => expect(start(type, copy)).toBe(''));

test('a service that has failed is not taken for work that has finished', () => {
  expect(start('example.com/v1/Cache', { spec: pod(), status: { phase: 'Failed' } })).toBe('MayHaveRun');
  const broken = { phase: 'Failed', conditions: [{ type: 'Ready', status: 'False' }] };
  expect(start('example.com/v1/Cache', { spec: pod(), status: broken })).toBe('');
});

test('ready Pods that a status denies are asked about where the target cannot be looked into', () => {
  const old = {
    cluster: 'member1',
    pods: { ready: 2, available: 2, wanted: 3 },
    conditions: { Ready: false },
    runsPods: true,
  };
  const { asks } = judgeStart({ going: [old], staying: [{ cluster: 'member2', life: 'alive' }] });
  expect(asks).toMatchObject([{ reason: 'ReadinessUnknown' }]);
});

test.each([
  [false, false, undefined],
  [false, true, 'on member2: it is suspended'],
  [true, true, undefined],
])('a CronJob with suspend %s, whose standby has %s, costs: %s', (here, there, cost) => {
  const object = { apiVersion: 'batch/v1', kind: 'CronJob', namespace: 'shop', name: 'it' };
  const copy = (cluster, suspend) => factsOf(object, cluster, { traits: traitsOf(object, { spec: { suspend } }) });
  const staying = [{ ...copy('member2', there), life: 'alive' as const }];
  expect(foresee({ going: [copy('member1', here)], staying, everywhere: true })?.message).toBe(cost);
});
