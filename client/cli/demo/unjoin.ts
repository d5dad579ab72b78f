import { once } from 'node:events';
import { readFile } from 'node:fs/promises';
import path from 'node:path';
import type { Teardown } from '../../../model/teardown.js';
import { until } from '../../../sandbox/until.js';
import { EXIT } from '../exit-codes.js';
import { type Demo, resultOf, run } from './run.js';

/** The command is killed midway, with its Temporal server, and run again. */
export async function unjoinOne(demo: Demo, member: string): Promise<Teardown> {
  const { terminal, sandbox, stateDir } = demo;
  const command = ['unjoin', member, '--yes', '--wave', '2'];
  const where = ['--kubeconfig', sandbox.hub.kubeconfig, '--metrics-url', sandbox.metricsUrl];

  let midway = false;
  const first = run(demo, command, where, (line) => (midway ||= /evict-bindings [1-9]/.test(line)));
  await until('the first workloads to move', () => midway || first.exitCode !== null);
  if (first.exitCode !== null) throw new Error(`The first run ended early, with exit code ${first.exitCode}.`);
  const server = Number.parseInt(await readFile(path.join(stateDir, 'temporal', 'server.pid'), 'utf8'));
  first.kill('SIGKILL');
  process.kill(server, 'SIGKILL');
  await once(first, 'close');
  terminal.note(
    '',
    `Killed the worker (pid ${first.pid}) and its Temporal server (pid ${server}) with SIGKILL. The same command again:`,
  );
  return resultOf(run(demo, command, where), EXIT.ok);
}
