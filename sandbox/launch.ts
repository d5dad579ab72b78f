import { spawn } from 'node:child_process';
import { closeSync, existsSync, mkdtempSync, openSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { inDist, packageRoot } from '../io/package-root.js';
import { findProgram } from '../worker/programs/index.js';
import type { HostMessage, HostPlan } from './host.js';
import { until } from './until.js';

export interface SandboxOptions {
  /** Default karmada. */
  hub?: HostPlan['hub'];
  /** KubeFleet's own programs, to run in place of the stand-ins. They need all of its CRDs in `upstreamCrds`. */
  kubeFleetAgents?: HostPlan['kubeFleetAgents'];
  /** How many, named member1 and so on. Default 2. */
  members?: number;
  /** How long a Pod takes to turn Ready. Default 0.3. */
  readyDelaySeconds?: number;
  /** A folder of upstream's CRDs, used if it exists; false for the sandbox's own. */
  upstreamCrds?: string | false;
  /** Karmada only: in place of its controllers for workloads, one that is cheap enough for 10,000 bindings. */
  lean?: boolean;
  /** Further flags of every API server. */
  apiServerFlags?: Record<string, string>;
  log?: (line: string) => void;
}

/** Plain data, enough to use or stop a running sandbox. */
export interface SandboxAddress {
  pid: number;
  directory: string;
  members: string[];
  metricsUrl: string;
}

const HOST = inDist('sandbox', 'host.js');

/** Starts a sandbox in a process group of its own. It ends with this process, and does not keep it alive. */
export async function launch(options: SandboxOptions = {}): Promise<SandboxAddress> {
  const { hub = 'karmada', kubeFleetAgents, members: count = 2, readyDelaySeconds = 0.3, log = () => {} } = options;
  const { upstreamCrds = join(packageRoot, '..', 'shared', 'crds', hub) } = options;
  if (!Number.isInteger(count) || count < 1) throw new Error(`A sandbox cannot have ${count} members.`);
  if (!existsSync(HOST)) throw new Error(`${HOST} is missing. Run: npm run build`);
  const programs = {
    etcd: await findProgram('etcd', log),
    apiServer: await findProgram('kube-apiserver', log),
    controllerManager: await findProgram('kube-controller-manager', log),
  };
  const directory = mkdtempSync(join(tmpdir(), 'unmoor-sandbox-'));
  const members = Array.from({ length: count }, (_, index) => `member${index + 1}`);
  const plan: HostPlan = {
    hub,
    kubeFleetAgents,
    directory,
    members,
    // JSON has no Infinity.
    readyDelaySeconds: Math.min(readyDelaySeconds, Number.MAX_SAFE_INTEGER),
    upstreamCrds,
    lean: options.lean,
    apiServerFlags: options.apiServerFlags,
    programs,
    parent: process.pid,
  };

  const output = openSync(join(directory, 'stand-ins.log'), 'a');
  const host = spawn(process.execPath, [HOST, JSON.stringify(plan)], {
    detached: true,
    stdio: ['ignore', output, output, 'ipc'],
  });
  closeSync(output);
  return new Promise((resolve, reject) => {
    let failure: string | undefined;
    host.on('message', (message: HostMessage) => {
      if ('log' in message) return log(message.log);
      if ('failure' in message) return void (failure = message.failure);
      host.disconnect();
      host.unref();
      resolve({ pid: host.pid as number, directory, members, metricsUrl: message.metricsUrl });
    });
    host.once('error', reject);
    host.once('exit', (code, signal) => {
      // A host that was killed has left its programs behind.
      if (host.pid && existsSync(directory)) signalIfAlive(-host.pid, 'SIGKILL');
      rmSync(directory, { recursive: true, force: true, maxRetries: 3 });
      reject(new Error(`The sandbox did not start: ${failure ?? `its process ended (${signal ?? code})`}`));
    });
  });
}

/** Resolves when its programs have ended and its files are gone. */
export async function shutDown({ pid, directory }: SandboxAddress): Promise<void> {
  // The folder goes last, so without it the pid may already be someone else's.
  if (!existsSync(directory)) return;
  signalIfAlive(pid, 'SIGTERM');
  await until('the sandbox to stop', () => !existsSync(directory), { timeoutSeconds: 30, intervalMs: 25 });
}

function signalIfAlive(pid: number, signal: NodeJS.Signals): void {
  try {
    process.kill(pid, signal);
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== 'ESRCH') throw error;
  }
}
