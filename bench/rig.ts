import { execFile } from 'node:child_process';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { openCluster, type SandboxCluster } from '../sandbox/clients.js';
import { type ApiServer, startApiServer } from '../sandbox/control-plane/api-server.js';
import { startEtcd } from '../sandbox/control-plane/etcd.js';
import { Processes } from '../sandbox/control-plane/processes.js';
import { kubeconfigFile } from '../sandbox/layout.js';
import { until } from '../sandbox/until.js';
import { freePorts } from '../worker/ports.js';
import { findProgram } from '../worker/programs/index.js';

export interface Rig {
  processes: Processes;
  directory: string;
}

/** Runs a benchmark, which returns the targets that it missed, and removes all that it started. */
export async function runBenchmark(benchmark: (rig: Rig) => Promise<string[]>): Promise<void> {
  const directory = await mkdtemp(path.join(tmpdir(), 'unmoor-bench-'));
  const processes = new Processes(directory, (error) => console.error(error.message));
  try {
    const misses = await benchmark({ processes, directory });
    for (const miss of misses) console.error(`Missed: ${miss}`);
    process.exitCode = misses.length > 0 ? 1 : 0;
  } finally {
    await processes.killAll();
    await rm(directory, { recursive: true, force: true });
  }
}

/** Real API servers with no controllers, so that nothing else makes requests or takes the processor. */
export async function startServers(
  { processes, directory }: Rig,
  names: string[],
): Promise<(SandboxCluster & { server: ApiServer })[]> {
  const [client = 0, peer = 0, ...ports] = await freePorts(2 + names.length);
  const etcdUrl = startEtcd(processes, await findProgram('etcd', console.error), directory, { client, peer });
  const program = await findProgram('kube-apiserver', console.error);
  return Promise.all(
    names.map(async (name, index) => {
      const port = ports[index] ?? 0;
      const server = await startApiServer(processes, program, { directory, name, port, publicPort: port, etcdUrl });
      const cluster = openCluster(name, kubeconfigFile(directory, name));
      await until(`the API server of ${name}`, () => cluster.api.identity());
      return { ...cluster, server };
    }),
  );
}

/** Runs the module again with these arguments, so that its memory is measured alone, and returns the JSON that it prints. */
export async function inOwnProcess<T>(moduleUrl: string, ...args: string[]): Promise<T> {
  const env = { ...process.env, TEMPORAL_ADDRESS: '' };
  const { stdout } = await promisify(execFile)(process.execPath, [fileURLToPath(moduleUrl), ...args], { env });
  return JSON.parse(stdout) as T;
}
