import { execFileSync } from 'node:child_process';
import { readFile, writeFile } from 'node:fs/promises';
import { fileURLToPath } from 'node:url';
import { parse, parseAllDocuments } from 'yaml';
import { connect } from '../../kube/connect.js';
import { SERVICE_ACCOUNT } from '../../kube/objects.js';
import { missingPermissions } from '../../kube/permissions.js';
import { namespace } from '../../sandbox/manifests.js';
import { until } from '../../sandbox/until.js';
import { findProgram } from '../../worker/programs/index.js';
import type { TestCluster } from './fleet-backend.js';

export const CHART = fileURLToPath(new URL('../../deploy/chart', import.meta.url));
const RELEASE_NAMESPACE = 'unmoor';

export async function renderChart(values: object, release = 'unmoor', into = RELEASE_NAMESPACE): Promise<any[]> {
  const command = ['template', release, CHART, '--namespace', into, '--values', '-'];
  const text = execFileSync(await findProgram('helm'), command, { input: JSON.stringify(values), stdio: 'pipe' });
  return parseAllDocuments(String(text)).map((document) => document.toJS());
}

/** Installs the chart's account with these `rbac` values, and writes the cluster's kubeconfig with its token to `file`. */
export async function installAccount(cluster: TestCluster, release: string, rbac: object, file: string) {
  const { api } = cluster;
  const home = namespace(RELEASE_NAMESPACE);
  // Otherwise Karmada places it in every member.
  home.metadata.labels = { 'namespace.karmada.io/skip-auto-propagation': 'true' };
  const objects = await renderChart({ workloads: false, rbac }, release);
  for (const object of [home, ...objects]) {
    const path = `${await api.pathOf({ ...object, ...object.metadata })}?fieldManager=test&force=true`;
    const headers = { 'content-type': 'application/apply-patch+yaml' };
    await api.transport.json({ method: 'PATCH', path, body: object, headers });
  }

  return kubeconfigOfAccount(cluster, RELEASE_NAMESPACE, release, file);
}

/** Resolves once the account's role applies. */
export async function kubeconfigOfAccount(cluster: TestCluster, namespace: string, name: string, file: string) {
  const { api } = cluster;
  const account = await api.pathOf({ ...SERVICE_ACCOUNT, namespace, name });
  const body = { spec: { expirationSeconds: 86_400 } };
  const { status }: any = await api.transport.json({ method: 'POST', path: `${account}/token`, body });
  const config = parse(await readFile(cluster.kubeconfig, 'utf8'));
  for (const entry of config.users) entry.user = { token: status.token };
  await writeFile(file, JSON.stringify(config));

  const own = connect({ files: [file] });
  const identity = [{ apiVersion: 'v1', kind: 'Namespace', verbs: ['get'] }];
  await until('the role to apply', async () => (await missingPermissions(own, identity)).length === 0);
  own.close();
  return file;
}
