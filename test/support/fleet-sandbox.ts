import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { openCluster } from '../../sandbox/clients.js';
import { order } from '../../sandbox/control.js';
import { launch, type SandboxAddress, type SandboxOptions, shutDown } from '../../sandbox/launch.js';
import { HUB, kubeconfigFile } from '../../sandbox/layout.js';
import { join } from '../../sandbox/stand-ins/karmada/join.js';
import type { Backend } from './fleet-backend.js';

/** No test has objects of these, and every scan, reset and deletion of a namespace would list them. */
const UNSERVED = [
  ...['resource.k8s.io/v1', 'certificates.k8s.io/v1', 'flowcontrol.apiserver.k8s.io/v1'],
  ...['csidrivers', 'csinodes', 'csistoragecapacities', 'volumeattachments'].map((it) => `storage.k8s.io/v1/${it}`),
];

/** Seldom written. Each kind's watch cache has timers of its own, which are most of what an idle API server costs. */
const UNCACHED = [
  'limitranges',
  'nodes',
  'persistentvolumeclaims',
  'persistentvolumes',
  'replicationcontrollers',
  'resourcequotas',
  'mutatingwebhookconfigurations.admissionregistration.k8s.io',
  'validatingwebhookconfigurations.admissionregistration.k8s.io',
  'validatingadmissionpolicies.admissionregistration.k8s.io',
  'validatingadmissionpolicybindings.admissionregistration.k8s.io',
  'apiservices.apiregistration.k8s.io',
  'controllerrevisions.apps',
  'daemonsets.apps',
  'horizontalpodautoscalers.autoscaling',
  'cronjobs.batch',
  'leases.coordination.k8s.io',
  'ingressclasses.networking.k8s.io',
  'ingresses.networking.k8s.io',
  'ipaddresses.networking.k8s.io',
  'networkpolicies.networking.k8s.io',
  'servicecidrs.networking.k8s.io',
  'runtimeclasses.node.k8s.io',
  'clusterrolebindings.rbac.authorization.k8s.io',
  'clusterroles.rbac.authorization.k8s.io',
  'rolebindings.rbac.authorization.k8s.io',
  'roles.rbac.authorization.k8s.io',
  'priorityclasses.scheduling.k8s.io',
  'storageclasses.storage.k8s.io',
];

const apiServerFlags = {
  'runtime-config': UNSERVED.map((api) => `${api}=false`).join(),
  'watch-cache-sizes': UNCACHED.map((resource) => `${resource}#0`).join(),
};

/** Jest loads modules afresh for each test file, so a file remembers which sandbox is this process's. */
export async function sandboxOfThisWorker(options: SandboxOptions = {}): Promise<SandboxAddress> {
  const registry = process.env.UNMOOR_TEST_SANDBOXES;
  if (!registry) throw new Error('openFleet needs the globalSetup of jest.config.js.');
  const file = path.join(registry, `${process.pid}.json`);
  const shape = JSON.stringify(options);
  const known = existsSync(file) ? JSON.parse(readFileSync(file, 'utf8')) : undefined;
  if (known?.shape === shape && existsSync(known.directory)) return known;
  // Even an idle sandbox costs a good part of a core.
  if (known) await shutDown(known);
  const upstreamCrds = process.env.UNMOOR_TEST_OWN_CRDS ? false : undefined;
  const address = await launch({ upstreamCrds, apiServerFlags, ...options });
  writeFileSync(file, JSON.stringify({ ...address, shape }));
  return address;
}

export async function openSandboxBackend(options?: SandboxOptions): Promise<Backend> {
  const { directory, metricsUrl } = await sandboxOfThisWorker(options);
  const open = (name: string) => openCluster(name, kubeconfigFile(directory, name));
  const hub = open(HUB);
  return {
    real: false,
    hub,
    member1: open('member1'),
    member2: open('member2'),
    metricsUrl,
    readyDelayDirectory: directory,
    register: (member, options) => join(hub.api, member.name, member.api, options),
    // A stand-in agent ends with its Cluster.
    stopAgent: async () => {},
    kill: ({ name }) => order(directory, 'kill', name),
    revive: ({ name }) => order(directory, 'revive', name),
  };
}
