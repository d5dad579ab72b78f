import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import type { IncomingMessage } from 'node:http';
import { createServer } from 'node:https';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';
import type { KubeClient } from '../../../kube/client.js';
import { LOOPBACK } from '../../../worker/ports.js';
import { type AdmissionRequest, denial, isAllowed } from './guard-rail-verdict.js';
import { FLEET_RESOURCE } from './marks.js';
import { SYSTEM_NAMESPACE } from './names.js';

/** Upstream's is 1 s, after which it fails open: on a busy machine that would let denied writes through. */
const TIMEOUT_SECONDS = 20;

/** Administrators and the members' agents make most of the requests, and all of theirs are admitted. */
const WORTH_ASKING = `!request.userInfo.groups.exists(it, it in ["system:masters", "system:serviceaccounts:${SYSTEM_NAMESPACE}"])`;

const rule = (operations: string[], group: string, resources: string[], scope: string): object => ({
  operations,
  apiGroups: [group],
  apiVersions: ['*'],
  resources,
  scope,
});
const writesTo = (group: string, ...resources: string[]): object[] => [
  rule(['CREATE', 'UPDATE', 'DELETE'], group, resources, 'Cluster'),
];
const NAMESPACED_RULES = [
  rule(['DELETE'], '*', ['*/*'], 'Namespaced'),
  ...Object.entries({
    '': ['configmaps', 'secrets', 'serviceaccounts', 'serviceaccounts/token', 'services', 'pods'],
    apps: ['deployments', 'daemonsets', 'statefulsets', 'replicasets'],
    'rbac.authorization.k8s.io': ['roles', 'rolebindings'],
    'cluster.kubernetes-fleet.io': ['internalmemberclusters', 'internalmemberclusters/status'],
    'placement.kubernetes-fleet.io': ['works', 'works/status'],
  }).map(([group, resources]) => rule(['CREATE', 'UPDATE'], group, resources, 'Namespaced')),
];
const inNamespaces = (key: string, ...values: string[]): object => ({
  rules: NAMESPACED_RULES,
  namespaceSelector: { matchExpressions: [{ key, operator: 'In', values }] },
});

const WEBHOOKS = {
  customresourcedefinition: { rules: writesTo('apiextensions.k8s.io', 'customresourcedefinitions') },
  membercluster: { rules: writesTo('cluster.kubernetes-fleet.io', 'memberclusters', 'memberclusters/status') },
  fleetmembernamespacedresources: inNamespaces(FLEET_RESOURCE, 'true'),
  fleetsystemnamespacedresources: inNamespaces('kubernetes.io/metadata.name', SYSTEM_NAMESPACE),
  kubenamespacedresources: inNamespaces('kubernetes.io/metadata.name', 'kube-system', 'kube-public', 'kube-node-lease'),
  namespace: { rules: writesTo('', 'namespaces') },
};

/** Stands in for the guard rail, as an admission webhook that the hub's API server really calls. */
export async function startGuardRail(
  hub: KubeClient,
  tls: { certificateFile: string; keyFile: string },
): Promise<void> {
  async function review(message: IncomingMessage): Promise<object> {
    const { request, ...type } = (await json(message)) as { request: AdmissionRequest };
    const allowed = await isAllowed(hub, request);
    const status = allowed ? undefined : { code: 403, reason: 'Forbidden', message: denial(request) };
    return { ...type, response: { uid: request.uid, allowed, status } };
  }
  const cert = readFileSync(tls.certificateFile);
  const server = createServer({ cert, key: readFileSync(tls.keyFile) }, (message, reply) => {
    review(message).then(
      (body) => reply.setHeader('content-type', 'application/json').end(JSON.stringify(body)),
      () => reply.writeHead(500).end(),
    );
  });
  // Closing an idle connection just as the API server reuses it would fail open.
  server.keepAliveTimeout = 0;
  await once(server.listen(0, LOOPBACK), 'listening');

  const url = `https://${LOOPBACK}:${(server.address() as AddressInfo).port}/validate-fleetresourcehandler`;
  await hub.create({
    apiVersion: 'admissionregistration.k8s.io/v1',
    kind: 'ValidatingWebhookConfiguration',
    metadata: { name: 'fleet-guard-rail-webhook-configuration' },
    webhooks: Object.entries(WEBHOOKS).map(([name, match]) => ({
      name: `fleet.${name}.guardrail.validating`,
      clientConfig: { url, caBundle: cert.toString('base64') },
      failurePolicy: 'Ignore',
      sideEffects: 'None',
      admissionReviewVersions: ['v1'],
      timeoutSeconds: TIMEOUT_SECONDS,
      matchConditions: [{ name: 'worth-asking', expression: WORTH_ASKING }],
      ...match,
    })),
  });
}
