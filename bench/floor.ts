// The floor: unmoor's evictions with no plan, record, verification or way back. It reacts to each watch event at once.
// node floor.js HUB_KUBECONFIG MEMBER MEMBER_KUBECONFIG NAMESPACE WAVE
import { CORDON } from '../hubs/karmada/api/names.js';
import { connect } from '../kube/connect.js';
import { CLUSTER_ROLE, CLUSTER_ROLE_BINDING, NAMESPACE, SECRET, SERVICE_ACCOUNT } from '../kube/objects.js';
import type { Reference } from '../model/reference.js';
import { waveSize } from '../model/waves.js';
import { BINDING, type Binding, CLUSTER, type Cluster } from '../sandbox/stand-ins/karmada/kinds.js';
import * as names from '../sandbox/stand-ins/karmada/names.js';
import { keyOf, now } from '../sandbox/stand-ins/runtime/objects.js';
import { Store } from '../sandbox/stand-ins/runtime/store.js';
import { WorkQueue } from '../sandbox/stand-ins/runtime/work-queue.js';
import { until } from '../sandbox/until.js';
import { isReadyOn } from './readiness.js';

const [hubKubeconfig = '', leaving = '', memberKubeconfig = '', namespace = '', wave = ''] = process.argv.slice(2);
const [hub, member] = [connect({ files: [hubKubeconfig] }), connect({ files: [memberKubeconfig] })];
const PATIENCE = { timeoutSeconds: 3600, intervalMs: 50 };

function evict({ spec }: Binding): void {
  const { replicas } = spec.clusters?.find(({ name }) => name === leaving) ?? {};
  const task = { fromCluster: leaving, replicas, producer: 'floor', reason: 'ClusterRemoval', suppressDeletion: true };
  spec.clusters = spec.clusters?.filter(({ name }) => name !== leaving);
  spec.gracefulEvictionTasks = [{ ...task, creationTimestamp: now() }];
}

function isReplaced(binding: Binding): boolean {
  const { metadata, spec, status } = binding;
  const shares = spec.clusters ?? [];
  return (
    status?.schedulerObservedGeneration === metadata.generation &&
    shares.reduce((sum, { replicas = 0 }) => sum + replicas, 0) === spec.replicas &&
    shares.every((share) => isReadyOn(binding, share))
  );
}

const isScheduledThere = ({ spec }: Binding): boolean => !!spec.clusters?.some(({ name }) => name === leaving);

async function moveAll(): Promise<void> {
  const bindings = new Store<Binding>(hub, BINDING);
  await bindings.filled;
  const waiting = bindings.all().filter(isScheduledThere);
  const inFlight = new Set<string>();
  const queue = new WorkQueue('floor', async (key) => {
    const binding = bindings.get(key);
    if (!binding || !inFlight.has(key)) return;
    if (isScheduledThere(binding)) return void (await bindings.update(binding, evict));
    if (!isReplaced(binding)) return;
    await bindings.update(binding, ({ spec }) => delete spec.gracefulEvictionTasks);
    inFlight.delete(key);
    admit();
  });
  function admit(): void {
    const next = waiting.pop();
    if (!next) return;
    inFlight.add(keyOf(next.metadata));
    queue.add(keyOf(next.metadata));
  }
  bindings.onChange(({ metadata }) => inFlight.has(keyOf(metadata)) && queue.add(keyOf(metadata)));
  for (let slots = waveSize(wave, waiting.length); slots > 0; slots--) admit();
  await until('every move', () => inFlight.size === 0, PATIENCE);
  bindings.stop();
}

async function revoke(): Promise<void> {
  const accounts = [names.joinAccount(leaving), names.IMPERSONATOR];
  const granted: Reference[] = [
    ...[CLUSTER_ROLE_BINDING, CLUSTER_ROLE].map((kind) => ({ ...kind, name: names.joinRole(leaving) })),
    ...accounts.flatMap((name) =>
      [SERVICE_ACCOUNT, SECRET].map((kind) => ({ ...kind, namespace: names.CREDENTIALS_NAMESPACE, name })),
    ),
  ];
  for (const object of granted) {
    const found = await member.get(object);
    if (found) await member.delete(object, { uid: found.metadata.uid });
  }
}

const target = { ...CLUSTER, name: leaving };
const cluster = (await hub.get(target)) as Cluster | undefined;
if (!cluster) throw new Error(`The hub has no ${leaving}.`);
await hub.patch(target, { spec: { taints: [...(cluster.spec.taints ?? []), CORDON] } });
await moveAll();
await hub.delete(target, { uid: cluster.metadata.uid });
const slowly = { ...PATIENCE, intervalMs: 250 };
await until('the Cluster to go', async () => !(await hub.get(target)), slowly);
await revoke();
await until('its namespace to go', async () => !(await member.get({ ...NAMESPACE, name: namespace })), slowly);
process.exit(0);
