import { lostBy } from '../../activities/unjoin/policies.js';
import { parseOverrides } from '../../hubs/karmada/api/policies.js';
import { manifestSchema } from '../../reconcile/adapter/manifest.js';
import { namingIn } from '../../reconcile/adapter/naming.js';
import { withNeeds } from '../../reconcile/eviction/left.js';
import * as make from '../../sandbox/manifests.js';
import { claim, database, loadBalancer } from '../support/infrastructure.js';

const object = (apiVersion: string, kind: string, name: string, rest = {}, namespace = 'shop') => ({
  apiVersion,
  kind,
  metadata: { namespace, name },
  ...rest,
});
const rbac = (kind: string, rest: object) => ({
  apiVersion: 'rbac.authorization.k8s.io/v1',
  kind,
  metadata: { name: 'operator' },
  ...rest,
});
const manifests = [
  make.deployment('shop', 'web', { configMap: 'common' }),
  make.deployment('shop', 'api', { configMap: 'common' }),
  make.configMap('shop', 'common'),
  loadBalancer('shop', 'web'),
  object('v1', 'Service', 'api', { spec: { selector: { app: 'api' } } }),
  object('networking.k8s.io/v1', 'Ingress', 'api', { spec: { defaultBackend: { service: { name: 'api' } } } }),
  object('autoscaling/v2', 'HorizontalPodAutoscaler', 'web', {
    spec: { scaleTargetRef: { apiVersion: 'apps/v1', kind: 'Deployment', name: 'web' } },
  }),
  object('policy/v1', 'PodDisruptionBudget', 'web', { spec: { selector: { matchLabels: { app: 'web' } } } }),
  database('data', 'pg'),
  claim('data', 'data-pg-0'),
  object('example.com/v1', 'Widget', 'one'),
  object('example.com/v1', 'Widget', 'two'),
  make.deployment('system', 'operator', { podSpec: { serviceAccountName: 'operator' } }),
  rbac('ClusterRole', { rules: [{ apiGroups: ['example.com'], verbs: ['*'] }] }),
  rbac('ClusterRoleBinding', {
    roleRef: { kind: 'ClusterRole', name: 'operator' },
    subjects: [{ kind: 'ServiceAccount', namespace: 'system', name: 'operator' }],
  }),
].map((it) => manifestSchema.parse(it));

test.each([
  [
    'Deployment/web',
    ['ConfigMap/common shared', 'HorizontalPodAutoscaler/web', 'PodDisruptionBudget/web', 'Service/web'],
  ],
  ['Deployment/api', ['ConfigMap/common shared', 'Ingress/api', 'Service/api']],
  ['Ingress/api', ['ConfigMap/common shared', 'Deployment/api', 'Service/api']],
  ['StatefulSet/pg', ['PersistentVolumeClaim/data-pg-0']],
  ['Widget/one', ['ClusterRole/operator shared', 'ClusterRoleBinding/operator shared', 'Deployment/operator shared']],
])('%s is left with all that it needs', (name, expected) => {
  const chosen = manifests.find(({ object }) => `${object.kind}/${object.name}` === name).object;
  const [, ...needed] = withNeeds([{ ...chosen, reason: '', chosen: true }], manifests, () => []);
  expect(needed.map(({ kind, name, shared }) => `${kind}/${name}${shared ? ' shared' : ''}`).sort()).toEqual(expected);
});

const on = (...clusterNames: string[]) => ({ clusterNames });

test.each([
  ['among others', { clusterAffinity: on('m2', 'm1') }, ['/spec/clusterAffinity/clusterNames/1']],
  ['alone, as no names would mean every cluster', { clusterAffinity: on('m1') }, undefined],
  ['as the only one excluded', { clusterAffinity: { exclude: ['m1'] } }, ['/spec/clusterAffinity/exclude/0']],
  [
    'in two rules of three',
    { rules: [{ to: on('m1') }, { to: on('m2') }, { to: on('m1', 'm3') }] },
    ['/spec/rules/2/to/clusterNames/0', '/spec/rules/0'],
  ],
  ['in its only rule', { rules: [{ to: on('m1') }] }, undefined],
])('the patch for a policy that names the cluster %s', (_, spec, removed) => {
  const [{ patch }] = namingIn(manifests[0].object, spec, 'm1');
  expect(patch?.filter(({ op }) => op === 'remove').map(({ path }) => path)).toEqual(removed);
});

test('a policy that names other clusters, or has the name in a value, is not listed', () => {
  expect(namingIn(manifests[0].object, { a: on('m10'), b: ['m1'], overriders: { value: on('m1') } }, 'm1')).toEqual([]);
});

test.each([
  ['no rule for the target', [[on('m1'), '/a']], true],
  [
    'a rule for another field there',
    [
      [on('m1'), '/a'],
      [on('m2'), '/b'],
    ],
    true,
  ],
  [
    'a setting of its own there',
    [
      [on('m1'), '/a'],
      [on('m2'), '/a'],
    ],
    false,
  ],
  ['one rule for all', [[undefined, '/a']], false],
  ['a rule for the target alone', [[on('m2'), '/a']], false],
])('an override with %s', (_, rules: any[], isLost) => {
  const clusters: any[] = ['m1', 'm2'].map((name) => ({ metadata: { name, labels: {} } }));
  const overrideRules = rules.map(([targetCluster, path]) => ({
    targetCluster,
    overriders: { plaintext: [{ path }] },
  }));
  const policy: any = object('policy.karmada.io/v1alpha1', 'OverridePolicy', 'mirror', { spec: { overrideRules } });
  const risks = lostBy({ ...manifests[0].object, to: [{ cluster: 'm2' }] }, parseOverrides(policy, clusters), 'm1');
  expect(risks.map(({ message }) => message)).toEqual(
    isLost ? ['OverridePolicy shop/mirror sets /a in m1, and nothing does in m2'] : [],
  );
});
