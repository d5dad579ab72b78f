import { spawnSync } from 'node:child_process';
import { join } from 'node:path';
import type { Processes } from './processes.js';

/** Starts the one etcd that all API servers share, each under its own prefix, and returns its URL. */
export function startEtcd(
  processes: Processes,
  program: string,
  directory: string,
  ports: { client: number; peer: number },
): string {
  const client = `http://127.0.0.1:${ports.client}`;
  const peer = `http://127.0.0.1:${ports.peer}`;
  // Some releases have the flag without listing it in their help.
  const canSkipFsync = spawnSync(program, ['--unsafe-no-fsync', '--version']).status === 0;
  processes.start('etcd', program, {
    'data-dir': join(directory, 'etcd'),
    'listen-client-urls': client,
    'advertise-client-urls': client,
    'listen-peer-urls': peer,
    'initial-advertise-peer-urls': peer,
    'initial-cluster': `default=${peer}`,
    ...(canSkipFsync && { 'unsafe-no-fsync': true }),
  });
  return client;
}
