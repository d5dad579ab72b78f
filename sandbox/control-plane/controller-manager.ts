import { HUB, kubeconfigFile } from '../layout.js';
import type { ApiServer } from './api-server.js';
import type { Processes } from './processes.js';

/** A hub only stores templates: it must not run the controllers that would turn them into Pods. */
const HUB_CONTROLLERS = ['garbagecollector', 'namespace', 'serviceaccount-token'];

const MEMBER_CONTROLLERS = [
  ...HUB_CONTROLLERS,
  'serviceaccount',
  'root-ca-cert-publisher',
  'resourcequota',
  'deployment',
  'replicaset',
  'statefulset',
  'daemonset',
  'job',
  'cronjob',
  'disruption',
  'endpoint',
  'endpointslice',
  'pvc-protection',
  'pv-protection',
];

export function startControllerManager(
  processes: Processes,
  program: string,
  directory: string,
  server: ApiServer,
  requestsPerSecond = 500,
): void {
  processes.start(`${server.name}-controllers`, program, {
    kubeconfig: kubeconfigFile(directory, server.name, 'kube-controller-manager'),
    controllers: (server.name === HUB ? HUB_CONTROLLERS : MEMBER_CONTROLLERS).join(','),
    'secure-port': 0,
    'leader-elect': false,
    'root-ca-file': server.certificateFile,
    'service-account-private-key-file': server.signingKeyFile,
    'kube-api-qps': requestsPerSecond,
    'kube-api-burst': 2 * requestsPerSecond,
  });
}
