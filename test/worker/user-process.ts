import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, mkdirSync, readdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { transformFileSync } from '@swc/core';
import { bundleWorkflowCode, DefaultLogger } from '@temporalio/worker';
import { until } from './support.js';

const FIXTURES = 'test/worker/fixtures';

/** Compiles what fixtures/user.mjs needs into `folder`, as Node 20 runs no TypeScript, and returns its path. */
export async function buildUserProgram(folder: string) {
  const inside = (source: string) => readdirSync(source).map((file) => join(source, file));
  const sources = ['model/refusal.ts', 'worker/temporal.ts', 'worker/ports.ts'];
  for (const source of [
    ...sources,
    ...['embedded', 'external', 'programs'].flatMap((name) => inside(`worker/${name}`)),
  ]) {
    const target = join(folder, source.replace(/ts$/, 'js'));
    mkdirSync(dirname(target), { recursive: true });
    writeFileSync(target, transformFileSync(source, { jsc: { target: 'es2022' } }).code);
  }
  cpSync(FIXTURES, join(folder, FIXTURES), { recursive: true });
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
