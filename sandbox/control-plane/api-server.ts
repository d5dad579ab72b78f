import { generateKeyPairSync, randomBytes } from 'node:crypto';
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { auditLogFile, HUB, kubeconfigFile, PERSON, servingFiles, USERS } from '../layout.js';
import { until } from '../until.js';
import type { Processes } from './processes.js';

export interface ApiServer {
  name: string;
  url: string;
  certificateFile: string;
  signingKeyFile: string;
}

interface ApiServerPlan {
  directory: string;
  name: string;
  port: number;
  /** Where everyone but its own controller manager reaches it. */
  publicPort: number;
  etcdUrl: string;
  flags?: Record<string, string>;
}

const AUDIT_POLICY = {
  apiVersion: 'audit.k8s.io/v1',
  kind: 'Policy',
  omitStages: ['RequestReceived'],
  rules: [
    { level: 'None', users: ['system:apiserver'] },
    {
      level: 'None',
      resources: [
        { group: '', resources: ['events'] },
        ...['events', 'coordination', 'authentication', 'authorization'].map((name) => ({ group: `${name}.k8s.io` })),
      ],
    },
    { level: 'Metadata', verbs: ['create', 'update', 'patch', 'delete', 'deletecollection'] },
  ],
};

/** Resolves once the server's kubeconfigs are written, which is before it answers. */
export async function startApiServer(
  processes: Processes,
  program: string,
  { directory, name, port, publicPort, etcdUrl, flags }: ApiServerPlan,
): Promise<ApiServer> {
  const home = join(directory, name);
  mkdirSync(home);
  const write = (file: string, content: string | Buffer): string => {
    writeFileSync(join(home, file), content);
    return join(home, file);
  };
  const keys = generateKeyPairSync('ec', { namedCurve: 'P-256' });
  const signingKeyFile = write('service-accounts.key', keys.privateKey.export({ type: 'sec1', format: 'pem' }));
  const logins = USERS.map((user) => ({ user, token: randomBytes(16).toString('hex') }));

  processes.start(`${name}-apiserver`, program, {
    'bind-address': '127.0.0.1',
    'advertise-address': '127.0.0.1',
    'secure-port': port,
    'cert-dir': home,
    'etcd-servers': etcdUrl,
    'etcd-prefix': `/${name}`,
    'endpoint-reconciler-type': 'none',
    'service-cluster-ip-range': '10.96.0.0/16',
    'authorization-mode': 'RBAC',
    'token-auth-file': write(
      'tokens.csv',
      logins
        .map((it) => `${it.token},${it.user},${it.user},${it.user === PERSON ? 'people' : 'system:masters'}\n`)
        .join(''),
    ),
    'service-account-issuer': `https://${name}.invalid`,
    'service-account-key-file': signingKeyFile,
    'service-account-signing-key-file': signingKeyFile,
    // A hub runs no controller that would lift the finalizer that protects volumes in use.
    'disable-admission-plugins': `ServiceAccount,TaintNodesByCondition${name === HUB ? ',StorageObjectInUseProtection' : ''}`,
    'enable-priority-and-fairness': false,
    profiling: false,
    'audit-policy-file': write('audit-policy.json', JSON.stringify(AUDIT_POLICY)),
    'audit-log-path': auditLogFile(directory, name),
    ...flags,
  });

  // The server signs its own certificate, and writes the key once that file is complete.
  const { certificateFile, keyFile } = servingFiles(directory, name);
  await until(`the certificate of ${name}`, () => existsSync(keyFile), { intervalMs: 25 });
  const server = {
    name,
    url: `https://127.0.0.1:${publicPort}`,
    certificateFile,
    signingKeyFile,
  };
  for (const { user, token } of logins) {
    const url = user === 'kube-controller-manager' ? `https://127.0.0.1:${port}` : server.url;
    writeFileSync(kubeconfigFile(directory, name, user), kubeconfig({ ...server, url }, token));
  }
  return server;
}

function kubeconfig({ name, url, certificateFile }: ApiServer, token: string): string {
  const cluster = { server: url, 'certificate-authority-data': readFileSync(certificateFile, 'base64') };
  return JSON.stringify({
    apiVersion: 'v1',
    kind: 'Config',
    'current-context': name,
    clusters: [{ name, cluster }],
    users: [{ name, user: { token } }],
    contexts: [{ name, context: { cluster: name, user: name } }],
  });
}
