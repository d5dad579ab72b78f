import type { KubeClient } from '../kube/client.js';
import type { SandboxCluster } from './clients.js';
import type { Processes } from './control-plane/processes.js';
import type { Orders } from './control.js';

/** Paths of KubeFleet's own programs. */
export interface KubeFleetPrograms {
  hubAgent: string;
  memberAgent: string;
}

export interface BootPlan {
  hub: 'karmada' | 'kubefleet';
  kubeFleetAgents?: KubeFleetPrograms;
  directory: string;
  members: string[];
  readyDelaySeconds: number;
  upstreamCrds: string | false;
  lean?: boolean;
  apiServerFlags?: Record<string, string>;
  programs: { etcd: string; apiServer: string; controllerManager: string };
}

export interface Site {
  plan: BootPlan;
  processes: Processes;
  hub: SandboxCluster;
  members: SandboxCluster[];
  log: (line: string) => void;
}

/** What makes bare API servers a fleet of one kind. */
export interface Flavour {
  install(api: KubeClient, plan: BootPlan): Promise<void>;
  installInMember?(api: KubeClient, plan: BootPlan): Promise<void>;
  /** Resolves when the members have joined. */
  start(site: Site): Promise<{
    metricsUrl: string;
    orders?: Partial<Orders>;
    onKill(member: string): Promise<void> | void;
    onRevive(member: string): Promise<void> | void;
  }>;
}
