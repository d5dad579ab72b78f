import { freePorts } from '../worker/ports.js';
import { openCluster, type SandboxCluster } from './clients.js';
import { startApiServer } from './control-plane/api-server.js';
import { startControllerManager } from './control-plane/controller-manager.js';
import { startEtcd } from './control-plane/etcd.js';
import type { Processes } from './control-plane/processes.js';
import { HUB, kubeconfigFile } from './layout.js';
import { readReadyDelay } from './ready-delay.js';
import { startKarmada } from './stand-ins/karmada/index.js';
import { installKarmada } from './stand-ins/karmada/install.js';
import { hasJoined, join } from './stand-ins/karmada/join.js';
import { startKubelet } from './stand-ins/kubelet.js';
import { until } from './until.js';

export interface BootPlan {
  directory: string;
  members: string[];
  readyDelaySeconds: number;
  upstreamCrds: string | false;
  programs: { etcd: string; apiServer: string; controllerManager: string };
}

/** Starts the control planes and the stand-ins, joins the members, and returns the metrics URL. */
export async function boot(plan: BootPlan, processes: Processes, log: (line: string) => void): Promise<string> {
  const { directory, programs } = plan;
  const [client = 0, peer = 0, metricsPort = 0, hubPort = 0, ...memberPorts] = await freePorts(4 + plan.members.length);
  log(`Starting API servers for the hub and ${plan.members.join(', ')}`);
  const etcdUrl = startEtcd(processes, programs.etcd, directory, { client, peer });

  async function startCluster(name: string, port: number): Promise<SandboxCluster> {
    const server = await startApiServer(processes, programs.apiServer, { directory, name, port, etcdUrl });
    const cluster = openCluster(name, kubeconfigFile(directory, name, 'stand-ins'));
    await until(`the API server of ${name}`, async () =>
      (await cluster.api.transport.open({ method: 'GET', path: '/readyz' })).resume(),
    );
    // Before the controllers: a garbage collector looks for new kinds only every 30 s.
    if (name === HUB) await installKarmada(cluster.api, plan.upstreamCrds);
    else await startKubelet(cluster.api, () => readReadyDelay(directory, name) ?? plan.readyDelaySeconds);
    startControllerManager(processes, programs.controllerManager, directory, server);
    return cluster;
  }
  const [hub, ...members] = await Promise.all([
    startCluster(HUB, hubPort),
    ...plan.members.map((name, index) => startCluster(name, memberPorts[index] ?? 0)),
  ]);

  log('Starting the stand-ins for Karmada, and joining the members');
  await startKarmada(hub.api, new Map(members.map(({ name, kubeconfig }) => [name, kubeconfig])), metricsPort);
  await Promise.all(
    members.map(async ({ name, api }) => {
      await join(hub.api, name, api);
      await until(`${name} to join`, () => hasJoined(hub.api, name));
    }),
  );
  return `http://127.0.0.1:${metricsPort}/metrics`;
}
