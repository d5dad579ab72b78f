import { openCluster, type SandboxCluster } from './clients.js';
import { order } from './control.js';
import { launch, type SandboxOptions, shutDown } from './launch.js';
import { HUB, kubeconfigFile } from './layout.js';
import { writeReadyDelay } from './ready-delay.js';

export type { SandboxCluster, SandboxOptions };

export interface Sandbox {
  /** Kubeconfigs, audit logs and the programs' logs. Removed when the sandbox stops. */
  directory: string;
  hub: SandboxCluster;
  members: SandboxCluster[];
  /** Empty for KubeFleet. */
  metricsUrl: string;
  /** Infinity is never; undefined restores the default. Pods that are already waiting follow the new delay. */
  setReadyDelay(member: string, seconds: number | undefined): Promise<void>;
  /** Closes the member's port and stops its agent. Its data stays. */
  kill(member: string): Promise<void>;
  revive(member: string): Promise<void>;
  stop(): Promise<void>;
}

/** A throw-away hub with its members joined, for Karmada in Push mode. */
export async function startSandbox(options: SandboxOptions = {}): Promise<Sandbox> {
  const address = await launch(options);
  const { directory, metricsUrl } = address;
  const open = (name: string): SandboxCluster => openCluster(name, kubeconfigFile(directory, name));
  const hub = open(HUB);
  const members = address.members.map(open);
  return {
    directory,
    hub,
    members,
    metricsUrl,
    setReadyDelay: (member, seconds) => writeReadyDelay(directory, member, seconds),
    kill: (member) => order(directory, 'kill', member),
    revive: (member) => order(directory, 'revive', member),
    async stop() {
      for (const { api } of [hub, ...members]) api.close();
      await shutDown(address);
    },
  };
}
