import { readFile, writeFile } from 'node:fs/promises';
import path from 'node:path';
import { parse } from 'yaml';
import type { UnjoinInput } from '../../client/index.js';
import * as kinds from '../../kube/objects.js';
import * as make from '../../sandbox/manifests.js';
import { actingAs } from '../support/cascade.js';
import { finishJob, widgetKind } from '../support/obstacles.js';
import { requesting } from '../support/reverter.js';
import { eventually, names, Scenario } from '../support/scenario.js';

const s = new Scenario();
const PROTECTED = { 'resourcetemplate.karmada.io/deletion-protected': 'Always' };
const risksOf = ({ plan }, ...reasons: string[]) =>
  plan.risks
    .filter(({ reason }) => reasons.includes(reason))
    .map(({ object, reason, message }) => [object.name, reason, message]);

test('a dry run names each risk, and writes nothing', async () => {
  const { widget } = await widgetKind(s);
  const everywhere = { placement: make.duplicated() };
  const guarded = s.app('guarded');
  guarded.metadata.labels = { ...PROTECTED };
  const claim = {
    apiVersion: 'v1',
    kind: 'PersistentVolumeClaim',
    metadata: { namespace: s.ns, name: 'data' },
    spec: { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } },
  };
  const budget = {
    ...kinds.DISRUPTION_BUDGET,
    metadata: { namespace: s.ns, name: 'quorum' },
    spec: { minAvailable: 3, selector: { matchLabels: { app: 'quorum' } } },
  };
  await s.create(claim, budget);
  const [paused, abandoned] = await Promise.all([
    s.propagate([s.app('paused')]),
    s.propagate([s.app('abandoned')]),
    s.propagate([s.app('plain'), s.app('suspended'), guarded]),
    s.propagate([s.app('pinned')], { placement: make.divided('member1') }),
    s.propagate([s.app('excluded')], { placement: { ...make.divided(), clusterAffinity: { exclude: ['member2'] } } }),
    s.propagate([s.app('tolerant')], {
      placement: { ...make.divided(), clusterTolerations: [{ operator: 'Exists' }] },
    }),
    s.propagate(
      [s.app('db', { podSpec: { volumes: [{ name: 'data', persistentVolumeClaim: { claimName: 'data' } }] } })],
      { propagateDeps: true },
    ),
    s.propagate([s.app('quorum'), widget('settings')], everywhere),
    s.propagateMovable(s.job('running')),
    s.propagateMovable(s.job('finished')),
  ]);
  await finishJob(s, 'finished');
  await s.patch(s.hub, paused, { spec: { suspension: { dispatchingOnClusters: { clusterNames: ['member2'] } } } });
  await s.patch(s.hub, await s.binding(s.app('suspended')), { spec: { suspension: { scheduling: true } } });
  await s.remove(s.hub, abandoned);
  await eventually('the bindings to follow', async () => {
    const [one, other, quorum] = await Promise.all(
      ['paused', 'abandoned', 'quorum'].map((name) => s.binding(s.app(name))),
    );
    const ready = quorum.status.aggregatedStatus.every(({ status }) => status?.readyReplicas === 2);
    return (
      ready &&
      one.spec.suspension &&
      !JSON.stringify(other.metadata.labels).includes('policy') &&
      s.has(s.member1, claim)
    );
  });

  const { code, json } = await s.cli('unjoin', 'member1', '--dry-run');

  expect([code, json.state, json.gate]).toEqual([0, 'planned', null]);
  expect(json.plan.risks.map(({ object, reason }) => `${object.name} ${reason}`).sort()).toEqual([
    'abandoned NoPolicy',
    'data DataLoss',
    'db DataLoss',
    'excluded NoPlacement',
    'finished JobNotRerun',
    'finished-job NamesRemovedCluster',
    'guarded DeletionProtected',
    'paused DispatchSuspended',
    'pinned NoPlacement',
    'pinned-deployment NamesRemovedCluster',
    'quorum DisruptionBudget',
    'quorum FewerCopies',
    'running JobRunning',
    'running-job NamesRemovedCluster',
    'suspended SchedulingSuspended',
    'tolerant ToleratesCordon',
  ]);
  expect(json.plan.risks.find(({ object }) => object.name === 'pinned').message).toBe('it is pinned to member1');
  expect(names(json.plan.move)).toContain('Deployment/plain');
  expect(names(json.plan.delete)).toEqual(
    expect.arrayContaining(['Cluster/member1', 'Deployment/pinned', 'Job/finished']),
  );
  // The API server records each writer by its User-Agent.
  const bindings = `/apis/work.karmada.io/v1alpha2/namespaces/${s.ns}/resourcebindings`;
  const { items }: any = await s.hub.api.transport.json({ method: 'GET', path: bindings });
  const writers = items.flatMap(({ metadata }) => metadata.managedFields.map(({ manager }) => manager));
  expect(writers.length).toBeGreaterThan(0);
  expect(writers).not.toContain('unmoor');
  expect(await s.marksOfUnmoor()).toEqual([]);
  expect(await s.unmoor.list()).toEqual([]);
});

test('the plan names what will find no room, by capacity, by a quota in a member and by a federated one', async () => {
  const [other, federated] = [`${s.ns}-b`, `${s.ns}-c`];
  await s.create(make.namespace(other), make.namespace(federated));
  await Promise.all([
    s.propagateMovable(s.app('huge', requesting('1M'))),
    s.propagateMovable(s.app('small', requesting('100m'))),
    s.propagateMovable(make.deployment(other, 'capped', { replicas: 3, ...requesting('500m') })),
    s.propagateMovable(make.deployment(federated, 'over', requesting('1'))),
  ]);
  await eventually('the namespace', () => s.has(s.member2, make.namespace(other)));
  const hard = { 'requests.cpu': '1200m' };
  await s.member2.api.create({
    apiVersion: 'v1',
    kind: 'ResourceQuota',
    metadata: { namespace: other, name: 'cap' },
    spec: { hard },
  });
  const metadata = { namespace: federated, name: 'all' };
  const quota = { apiVersion: 'policy.karmada.io/v1alpha1', kind: 'FederatedResourceQuota', metadata };
  await s.create({ ...quota, spec: { overall: { cpu: '1' } } });

  const risks = await eventually('the federated quota to count', async () => {
    await s.patch(s.hub, quota, { status: { overallUsed: { cpu: '2' } } }, 'status');
    const found = risksOf(await s.plan(), 'CapacityShort', 'QuotaShort', 'CapacityUnknown', 'QuotaUnknown');
    return found.some(([name]) => name === 'over') && found;
  });

  expect(risks).toEqual([
    [
      'huge',
      'CapacityShort',
      expect.stringMatching(/^no room for 2 of 2 replicas that move: cpu 2000000 is wanted, member2 has [\d.]+ left$/),
    ],
    [
      'capped',
      'QuotaShort',
      `no room for 1 of 3 replicas that move: cpu 0.5 is wanted, ResourceQuota ${other}/cap in member2 allows 0.2 more`,
    ],
    [
      'over',
      'QuotaShort',
      `no room for 1 of 2 replicas that move: cpu 1 is wanted, FederatedResourceQuota ${federated}/all allows 0 more`,
    ],
  ]);
});

test("a delete's plan names the manager of the hub's object, and not of its copies", async () => {
  const web = s.app('web');
  const annotations = { 'argocd.argoproj.io/tracking-id': `shop:apps/Deployment:${s.ns}/web` };
  Object.assign(web.metadata, { annotations });
  await s.propagate([web]);

  const planned = await s.unmoor.planDelete({ object: 'deploy/web', namespace: s.ns, kubeconfig: s.hub.kubeconfig });

  expect(planned.plan.delete).toContainEqual(expect.objectContaining({ name: 'web', cluster: 'member1' }));
  expect(risksOf(planned, 'OtherWriter')).toEqual([
    ['web', 'OtherWriter', expect.stringMatching(/^Argo CD application shop manages it.*out of its source/)],
  ]);
});

describe('refused before any change', () => {
  afterEach(async () => {
    expect(await s.unmoor.list()).toEqual([]);
    expect((await s.cluster()).spec.taints ?? []).toEqual([]);
  });

  async function kubeconfigWith(change: (config: any) => void) {
    const config = parse(await readFile(s.hub.kubeconfig, 'utf8'));
    change(config);
    const file = path.join(s.stateDir, `${s.ns}.kubeconfig`);
    await writeFile(file, JSON.stringify(config));
    return file;
  }

  test('a typo, with the near names, or bad usage', async () => {
    const { code, json } = await s.cli('unjoin', 'membre1', '--yes');
    expect([code, json]).toEqual([
      2,
      { error: { code: 'UnknownTarget', message: expect.stringContaining('Did you mean member1?') } },
    ]);
    await expect(s.unjoin({ uid: 'of-an-earlier-member1' })).rejects.toMatchObject({ code: 'UnknownTarget' });
    for (const [input, message] of [
      [{ clusters: ['member1', 'membr2'] }, 'Did you mean member2'],
      [{ selector: 'env in (' }, 'unable to parse'],
    ] as [Partial<UnjoinInput>, string][]) {
      const refusal = { name: 'Refusal', message: expect.stringContaining(message) };
      await expect(s.unjoin({ cluster: undefined, ...input })).rejects.toMatchObject(refusal);
    }
    const misused = await s.cli('unjoin', 'member1', '--timeout', '5');
    expect([misused.code, misused.json.error.code]).toEqual([2, 'BadUsage']);
  });

  test('missing permissions, all named at once', async () => {
    const rules = [{ apiGroups: ['*'], resources: ['*'], verbs: ['get', 'list', 'watch'] }];
    const kubeconfig = await actingAs(s, s.hub, rules);
    const refusal = await s.unjoin({ kubeconfig }).catch((error) => error);
    expect(refusal.code).toBe('MissingPermission');
    for (const missing of ['delete clusters.cluster.karmada.io/member1', 'patch resourcebindings', 'delete works']) {
      expect(refusal.message).toContain(missing);
    }
  });

  test('credentials that reach another cluster than they should, or are not accepted', async () => {
    await expect(s.unjoin({ memberKubeconfig: s.member2.kubeconfig })).rejects.toMatchObject({ code: 'WrongMember' });

    // The hub's own credentials for the member.
    const cluster = await s.cluster();
    const { spec }: any = await s.read(s.hub, cluster, 'member2');
    const point = ({ apiEndpoint, secretRef }) => s.patch(s.hub, cluster, { spec: { apiEndpoint, secretRef } });
    await point(spec);
    const refusal = await s.unjoin().catch((error) => error);
    await point(cluster.spec);
    expect(refusal.code).toBe('WrongMember');

    await expect(s.unjoin({ kubeconfig: s.member1.kubeconfig })).rejects.toMatchObject({ code: 'NotAHub' });
    const kubeconfig = await kubeconfigWith((config) => (config.users[0].user = { token: 'expired' }));
    await expect(s.unjoin({ kubeconfig })).rejects.toMatchObject({ code: 'HubUnreachable' });
  });

  test('a protected Cluster, which Karmada itself would delete', async () => {
    const label = (labels) => s.cluster().then((cluster) => s.patch(s.hub, cluster, { metadata: { labels } }));
    await label(PROTECTED);
    s.afterTest(() => label({ [Object.keys(PROTECTED)[0]]: null }));
    expect((await s.plan()).plan.risks).toMatchObject([{ object: { name: 'member1' }, reason: 'DeletionProtected' }]);
    await expect(s.unjoin()).rejects.toMatchObject({ code: 'Protected' });
  });
});
