import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { freePorts } from '../../worker/ports.js';
import { findProgram } from '../../worker/programs/index.js';

export interface Job {
  name: string;
  url: string;
  tokenFile?: string;
}

/** A real Prometheus on loopback that scrapes each job once a second. */
export async function startPrometheus(jobs: Job[]) {
  const folder = await mkdtemp(path.join(tmpdir(), 'unmoor-prometheus-'));
  const scrape_configs = jobs.map(({ name, url, tokenFile }) => ({
    job_name: name,
    metrics_path: new URL(url).pathname,
    static_configs: [{ targets: [new URL(url).host] }],
    ...(tokenFile && { authorization: { credentials_file: tokenFile } }),
  }));
  await writeFile(path.join(folder, 'config'), JSON.stringify({ global: { scrape_interval: '1s' }, scrape_configs }));
  const address = `127.0.0.1:${(await freePorts(1))[0]}`;
  const flags = ['--config.file=config', '--storage.tsdb.path=data', `--web.listen-address=${address}`];
  const child = spawn(await findProgram('prometheus'), flags, { cwd: folder, stdio: 'ignore' });
  const ended = once(child, 'close');
  const url = `http://${address}`;

  async function query(expression: string): Promise<{ metric: any; value?: any; values?: any[] }[]> {
    const response = await fetch(`${url}/api/v1/query?${new URLSearchParams({ query: expression })}`);
    return ((await response.json()) as any).data.result;
  }
  async function stop() {
    child.kill('SIGKILL');
    await ended;
    await rm(folder, { recursive: true, force: true });
  }
  return { url, query, stop };
}
