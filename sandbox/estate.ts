// A small fleet's worth of what makes a drain ask: data, a pinned workload, a load balancer.
import { DEPLOYMENT, STATEFUL_SET } from '../kube/objects.js';
import type { Sandbox } from './index.js';
import * as make from './manifests.js';
import { BINDING, type Binding, CLUSTER } from './stand-ins/karmada/kinds.js';
import { until } from './until.js';

const REGIONS = ['eu-west', 'us-east', 'ap-south'];

function service(namespace: string, name: string, type: string): make.NewObject {
  const spec = { type, selector: { app: name }, ports: [{ port: 80 }] };
  return { apiVersion: 'v1', kind: 'Service', metadata: { namespace, name }, spec };
}

export function database(namespace: string, name: string, storage: string): make.NewObject {
  const { metadata, spec } = make.deployment(namespace, name, { replicas: 1 });
  const claim = {
    metadata: { name: 'data' },
    spec: { accessModes: ['ReadWriteOnce'], resources: { requests: { storage } } },
  };
  return { ...STATEFUL_SET, metadata, spec: { ...(spec as object), serviceName: name, volumeClaimTemplates: [claim] } };
}

/** Fills a Karmada sandbox, and resolves when its workloads are ready. */
export async function plantEstate({ hub: { api }, members }: Sandbox): Promise<void> {
  const names = members.map(({ name }) => name);
  for (const [index, name] of names.entries()) {
    const labels = {
      env: 'prod',
      region: REGIONS[index % REGIONS.length],
      tier: name === names.at(-1) ? 'core' : null,
    };
    await api.patch({ ...CLUSTER, name }, { metadata: { labels } });
  }
  const app = (name: string, replicas: number): make.NewObject =>
    make.deployment('shop', name, { replicas, configMap: 'settings' });
  const inOrder = { clusterAffinities: names.map((name) => ({ affinityName: name, clusterNames: [name] })) };
  const spread = ['api', 'cart', 'checkout', 'mail', 'search'].map((name) => app(name, 3));
  const groups: [objects: [make.NewObject, ...make.NewObject[]], placement: ReturnType<typeof make.divided>][] = [
    [[app('web', 6), service('shop', 'web', 'LoadBalancer'), ...spread], make.divided(...names)],
    [[app('payments', 3)], make.divided(...names.slice(0, 1))],
    [[app('reports', 2)], { ...make.divided(), ...inOrder }],
    [[database('data', 'postgres', '10Gi'), service('data', 'postgres', 'ClusterIP')], inOrder],
    [[make.deployment('monitoring', 'agent', { replicas: 1 })], make.duplicated(...names)],
  ];
  for (const name of ['shop', 'data', 'monitoring', 'legacy']) await api.create(make.namespace(name));
  await api.create(make.configMap('shop', 'settings'));
  for (const [objects, placement] of groups) {
    const { namespace = '', name } = objects[0].metadata;
    for (const object of [
      ...objects,
      make.propagationPolicy(namespace, name, objects, { placement, propagateDeps: true }),
    ])
      await api.create(object);
  }

  // A cluster that the hub has never reached, and a namespace that a finalizer holds.
  await api.create({
    ...CLUSTER,
    metadata: { name: 'edge-7', labels: { env: 'dev' } },
    spec: { syncMode: 'Push', id: 'edge-7' },
  });
  const held = make.configMap('legacy', 'licence');
  await api.create({ ...held, metadata: { ...held.metadata, finalizers: ['example.com/return-licence'] } });
  const legacy = { apiVersion: 'v1', kind: 'Namespace', name: 'legacy' };
  await api.delete(legacy, { uid: (await api.get(legacy))?.metadata.uid ?? '' });

  const workloads = groups
    .flatMap(([objects]) => objects)
    .filter(({ kind }) => [DEPLOYMENT.kind, STATEFUL_SET.kind].includes(kind));
  const isReady = ({ spec: { clusters = [], replicas }, status }: Binding): boolean =>
    !!replicas &&
    clusters.length > 0 &&
    status?.aggregatedStatus?.filter(({ health }) => health === 'Healthy').length === clusters.length;
  await until(
    'the workloads to be ready',
    async () => ((await api.list(BINDING)) as unknown as Binding[]).filter(isReady).length === workloads.length,
    { timeoutSeconds: 180 },
  );
}
