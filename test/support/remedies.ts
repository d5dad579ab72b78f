import { execFile } from 'node:child_process';
import { mkdir, writeFile } from 'node:fs/promises';
import path from 'node:path';
import { promisify } from 'node:util';
import { type Remedy, shellLine } from '../../model/remedy.js';
import { until } from '../../sandbox/until.js';
import { findProgram } from '../../worker/programs/index.js';
import { CLI_ENV, cliScript } from './cli.js';
import { Unmoor } from './library.js';
import type { Scenario } from './scenario.js';

export const chain = ({ blockers }): string[] =>
  blockers.map(
    ({ object: { kind, name, cluster }, reason }) => `${kind}/${name}${cluster ? `@${cluster}` : ''} ${reason}`,
  );

/** Runs a remedy's command as it is printed, in a shell that knows of no cluster and no state folder. */
export async function runRemedy({ stateDir }: Scenario<any>, { remedy, command }: Remedy, more = '') {
  const line = shellLine(command);
  expect(remedy).toContain(line);
  const home = path.join(stateDir, 'shell');
  await mkdir(home, { recursive: true });
  const script = `#!/bin/sh\n${await cliScript({ warm: true })}\n`;
  await writeFile(path.join(home, 'unmoor'), script, { mode: 0o700, flag: 'wx' }).catch(() => undefined);
  const PATH = [home, path.dirname(await findProgram('kubectl')), process.env.PATH].join(path.delimiter);
  const env = { ...process.env, PATH, KUBECACHEDIR: home, KUBECONFIG: path.join(home, 'none'), ...CLI_ENV };
  return (await promisify(execFile)('sh', ['-c', line + more], { env, cwd: home })).stdout;
}

/** Asks as the CLI does, for commands that run as they are printed. */
export async function asCli<T>({ stateDir }: Scenario<any>, ask: (unmoor: any) => Promise<T>, config?: string) {
  const unmoor = new Unmoor({ stateDir, config, worker: false, locateCommands: true });
  return ask(unmoor).finally(() => unmoor.close());
}

/** Waits until `why` ends in that cause, or gives a chain that passes the check. Each try lists every kind. */
export async function explained(
  s: Scenario<any>,
  cause: string | ((chain: string[]) => boolean),
  input: { object: string } & Record<string, string>,
) {
  let last: string[];
  const ask = async (unmoor: any) => {
    const explanation = await unmoor.why(input);
    last = chain(explanation);
    return (typeof cause === 'string' ? last.at(-1) === cause : cause(last)) && explanation;
  };
  return asCli(s, (unmoor) => until(String(cause), () => ask(unmoor), { intervalMs: 2000 }), input.config).catch(
    (error) => {
      throw new Error(`${error.message} The last answer: ${JSON.stringify(last)}`);
    },
  );
}

/** A fail-closed webhook on one namespace. */
export function webhook(name: string, clientConfig: object, rule: object, namespace = name) {
  return {
    apiVersion: 'admissionregistration.k8s.io/v1',
    kind: 'ValidatingWebhookConfiguration',
    metadata: { name },
    webhooks: [
      {
        name: `${name}.example.com`,
        admissionReviewVersions: ['v1'],
        sideEffects: 'None',
        clientConfig,
        namespaceSelector: { matchLabels: { 'kubernetes.io/metadata.name': namespace } },
        rules: [{ apiGroups: [''], apiVersions: ['v1'], ...rule }],
      },
    ],
  };
}

/** An admission policy on one namespace, and its binding. */
export function policy(name: string, rule: object, expression: string, namespace = name) {
  const kind = { apiVersion: 'admissionregistration.k8s.io/v1', metadata: { name } };
  const matchConstraints = {
    namespaceSelector: { matchLabels: { 'kubernetes.io/metadata.name': namespace } },
    resourceRules: [{ apiGroups: [''], apiVersions: ['v1'], ...rule }],
  };
  return [
    { ...kind, kind: 'ValidatingAdmissionPolicy', spec: { matchConstraints, validations: [{ expression }] } },
    { ...kind, kind: 'ValidatingAdmissionPolicyBinding', spec: { policyName: name, validationActions: ['Deny'] } },
  ];
}

export function apiService(group: string, service: object) {
  const spec = {
    group,
    version: 'v1',
    groupPriorityMinimum: 1,
    versionPriority: 1,
    insecureSkipTLSVerify: true,
    service,
  };
  return { apiVersion: 'apiregistration.k8s.io/v1', kind: 'APIService', metadata: { name: `v1.${group}` }, spec };
}
