import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, symlinkSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { bundleWorkflowCode, DefaultLogger } from '@temporalio/worker';
import { until } from './support.js';

const FIXTURES = 'test/worker/fixtures';

/** Lays fixtures/user.mjs out in `folder` beside the built worker, as Node 20 runs no TypeScript, and returns its path. */
export async function buildUserProgram(folder: string) {
  cpSync(FIXTURES, join(folder, FIXTURES), { recursive: true });
  symlinkSync(resolve('dist/worker'), join(folder, 'worker'));
  symlinkSync(resolve('node_modules'), join(folder, 'node_modules'));
  writeFileSync(join(folder, 'package.json'), '{"type":"module"}');
  const workflowsPath = resolve(FIXTURES, 'workflows.js');
  const { code } = await bundleWorkflowCode({ workflowsPath, logger: new DefaultLogger('ERROR') });
  writeFileSync(join(folder, FIXTURES, 'bundle.js'), code);
  return join(folder, FIXTURES, 'user.mjs');
}

/** In a process group of its own, like a job in a terminal. */
export function startUser(program: string, args: string[], env: NodeJS.ProcessEnv) {
  const child = spawn(process.execPath, [program, ...args], { env, detached: true });
  const exited = once(child, 'close');
  const isAlive = () => child.exitCode === null && child.signalCode === null;
  let output = '';
  for (const stream of [child.stdout, child.stderr]) stream.on('data', (chunk) => (output += chunk));
  return {
    async says(text: string) {
      await until(() => output.includes(text) || !isAlive());
      expect(output).toContain(text);
    },
    async kill(signal: NodeJS.Signals = 'SIGKILL') {
      if (isAlive()) process.kill(-child.pid!, signal);
      await exited;
    },
    async leave() {
      child.stdin.end();
      await exited;
      return child.exitCode;
    },
  };
}
