import { freePorts } from '../worker/ports.js';
import { openCluster, type SandboxCluster } from './clients.js';
import { startApiServer } from './control-plane/api-server.js';
import { startControllerManager } from './control-plane/controller-manager.js';
import { startEtcd } from './control-plane/etcd.js';
import type { Processes } from './control-plane/processes.js';
import { Relay } from './control-plane/relay.js';
import { takeOrders } from './control.js';
import type { BootPlan } from './flavour.js';
import { HUB, kubeconfigFile } from './layout.js';
import { readReadyDelay } from './ready-delay.js';
import { karmada } from './stand-ins/karmada/boot.js';
import { kubeFleet } from './stand-ins/kubefleet/boot.js';
import { startKubelet } from './stand-ins/kubelet.js';
import { until } from './until.js';

/** Starts the control planes and the stand-ins, joins the members, and returns the metrics URL. */
export async function boot(plan: BootPlan, processes: Processes, log: (line: string) => void): Promise<string> {
  const { directory, programs, apiServerFlags } = plan;
  const flavour = plan.hub === 'kubefleet' ? kubeFleet : karmada;
  const [client = 0, peer = 0] = await freePorts(2);
  log(`Starting API servers for the hub and ${plan.members.join(', ')}`);
  const etcdUrl = startEtcd(processes, programs.etcd, directory, { client, peer });
  const relays = new Map<string, Relay>();

  function relayOf(member: string): Relay {
    const relay = relays.get(member);
    if (!relay) throw new Error(`The sandbox has no member named ${member}.`);
    return relay;
  }

  async function startCluster(name: string): Promise<SandboxCluster> {
    const [port = 0, publicPort = port] = await freePorts(name === HUB ? 1 : 2);
    if (name !== HUB) await relays.set(name, new Relay(publicPort, port)).get(name)?.open();
    const serverPlan = { directory, name, port, publicPort, etcdUrl, flags: apiServerFlags };
    const server = await startApiServer(processes, programs.apiServer, serverPlan);
    const cluster = openCluster(name, kubeconfigFile(directory, name, 'stand-ins'));
    await untilReady(cluster);
    // Before the controllers: a garbage collector looks for new kinds only every 30 s.
    if (name === HUB) await flavour.install(cluster.api, plan);
    else await flavour.installInMember?.(cluster.api, plan);
    if (name !== HUB) await startKubelet(cluster.api, () => readReadyDelay(directory, name) ?? plan.readyDelaySeconds);
    startControllerManager(processes, programs.controllerManager, directory, server);
    return cluster;
  }
  const [hub, ...members] = await Promise.all([startCluster(HUB), ...plan.members.map(startCluster)]);

  const fleet = await flavour.start({ plan, processes, hub, members, log });
  await takeOrders(directory, {
    ...fleet.orders,
    async kill(member) {
      const relay = relayOf(member);
      await fleet.onKill(member);
      relay.close();
    },
    async restartHub() {
      const startControllers = await processes.interrupt(`${HUB}-controllers`);
      const startServer = await processes.interrupt(`${HUB}-apiserver`);
      startServer();
      await untilReady(hub);
      startControllers();
    },
    async revive(member) {
      await relayOf(member).open();
      await fleet.onRevive(member);
    },
  });
  return fleet.metricsUrl;
}

async function untilReady({ name, api }: SandboxCluster): Promise<void> {
  await until(`the API server of ${name}`, async () =>
    (await api.transport.open({ method: 'GET', path: '/readyz' })).resume(),
  );
}
