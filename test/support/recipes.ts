import { execFile } from 'node:child_process';
import { readFileSync, statSync, symlinkSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { promisify } from 'node:util';
import { parse } from 'yaml';
import { shellWord } from '../../model/shell.js';
import { findProgram } from '../../worker/programs/index.js';
import { writeScript } from '../worker/support.js';
import { CLI_ENV, cliScript, execLine } from './cli.js';

/** The shell blocks of a page of the docs, or only those under one of its headings. */
export function recipesIn(page: string, heading?: string): string[] {
  const text = readFileSync(path.join('docs', page), 'utf8');
  const section = heading ? text.split(`# ${heading}\n`)[1].split(/^##+ /m)[0] : text;
  return [...section.matchAll(/```sh\n([^]*?)```/g)].map(([, script]) => script);
}

/** A shell in `folder`, as in a checkout, that records the command lines of its tools. */
export async function openShell(
  folder: string,
  kubeconfig: string,
  env: NodeJS.ProcessEnv = {},
  { warm = false } = {},
) {
  symlinkSync(path.resolve('deploy'), path.join(folder, 'deploy'));
  const log = path.join(folder, 'command-lines');
  writeFileSync(log, '');
  const tools = {
    kubectl: execLine(await findProgram('kubectl')),
    helm: execLine(await findProgram('helm')),
    unmoor: await cliScript({ warm }),
  };
  for (const [name, script] of Object.entries(tools))
    writeScript(folder, name, `echo "$@" >> ${shellWord(log)}\n${script}`);
  const options = {
    cwd: folder,
    env: {
      ...process.env,
      PATH: `${folder}:${process.env.PATH}`,
      KUBECONFIG: kubeconfig,
      KUBECACHEDIR: folder,
      ...CLI_ENV,
      ...env,
    },
  };
  return {
    run: async (script: string) =>
      (await promisify(execFile)('bash', ['-eo', 'pipefail', '-c', `umask 022\n${script}`], options)).stdout.trim(),
    /** Checks that a kubeconfig is private, and has only a token that expires and was on no command line. */
    expectLeastPrivilege(name: string) {
      const file = path.join(folder, name);
      const { users } = parse(readFileSync(file, 'utf8'));
      expect(users).toEqual([{ name: 'unmoor', user: { token: expect.any(String) } }]);
      const claims = JSON.parse(Buffer.from(users[0].user.token.split('.')[1], 'base64url').toString());
      expect(claims).toMatchObject({ sub: 'system:serviceaccount:unmoor:unmoor', exp: expect.any(Number) });
      expect(statSync(file).mode & 0o777).toBe(0o600);
      expect(readFileSync(log, 'utf8')).not.toMatch(/eyJ|[\da-f]{64}/);
    },
  };
}

/** What an account that only drains and unjoins must not be able to do, as arguments of `kubectl auth can-i`. */
export const TOO_MUCH = [
  'get secrets -n kube-system',
  'list secrets -A',
  'delete namespaces',
  'patch namespaces',
  'delete clusterroles',
  'delete clusterrolebindings',
  'delete deployments -A',
];
