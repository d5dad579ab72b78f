import { execFileSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import path from 'node:path';
import { json } from 'node:stream/consumers';
import { NAMESPACE, POD } from '../../kube/objects.js';
import type { Request } from '../../kube/transport.js';
import { configMap, namespace } from '../../sandbox/manifests.js';
import { actingAs, claimIn, Deleter, ownedBy } from '../support/cascade.js';
import { startEndpoint } from '../support/endpoint.js';
import { apiService, chain, explained, policy, runRemedy, webhook } from '../support/remedies.js';
import { eventually, HOLD, Scenario } from '../support/scenario.js';

// Each way in which Kubernetes' own namespace controller leaves a namespace Terminating.
const s = new Scenario();
const d = new Deleter(s, 'member2');
const ABSENT = { service: { namespace: 'default', name: 'absent' } };

const causeOf = (name: string, cause: Parameters<typeof explained>[1]) =>
  explained(s, cause, { object: `ns/${name}`, kubeconfig: d.cluster.kubeconfig });
const untilGone = (name: string) => eventually(`${name} to go`, async () => !(await d.has(namespace(name))));
const hasFailed = async (name: string) =>
  (await d.read(namespace(name))).status.conditions.some(({ status }) => status === 'True');

async function temporary(...objects) {
  for (const object of objects) {
    await d.create(object);
    s.afterTest(async () => (await d.has(object)) && s.remove(d.cluster, object));
  }
}

/** Admission takes a moment to hear of a new rule, so this waits until it refuses the controller's request. */
async function refusing(request: Request, ...rules) {
  await temporary(...rules);
  const headers = { 'impersonate-user': 'controller', 'impersonate-group': 'system:masters' };
  const rehearsal = () => d.cluster.api.transport.json({ ...request, path: `${request.path}?dryRun=All`, headers });
  await eventually('the refusal', () =>
    rehearsal().then(
      () => false,
      ({ message }) => /webhook|Policy/.test(message),
    ),
  );
}

/** Each trap has a kind of its own, as the API server names only the first that refuses. */
async function refusingDeletion(home: string, kind: string, rulesFor: (rule: object) => object[]) {
  const resource = `${kind.toLowerCase()}s`;
  for (const name of ['one', 'other']) await d.create({ apiVersion: 'v1', kind, metadata: { namespace: home, name } });
  const rules = rulesFor({ resources: [resource], operations: ['DELETE'] });
  await refusing({ method: 'DELETE', path: `/api/v1/namespaces/${home}/${resource}/one` }, ...rules);
}

function refusingFinalization(home: string, ...rules) {
  return refusing({ method: 'PUT', path: `/api/v1/namespaces/${home}/finalize`, body: namespace(home) }, ...rules);
}

async function secureEndpoint(answer: (body: any, url: string) => object) {
  const [keyFile, certFile] = ['key', 'cert'].map((name) => path.join(s.stateDir, name));
  const request =
    'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1';
  execFileSync('openssl', [...request.split(' '), '-keyout', keyFile, '-out', certFile], { stdio: 'ignore' });
  const tls = { key: readFileSync(keyFile), cert: readFileSync(certFile) };
  const endpoint = await startEndpoint(
    async (incoming, response) => {
      const reply = answer(await json(incoming).catch(() => undefined), incoming.url);
      response.writeHead(reply ? 200 : 404, { 'content-type': 'application/json' }).end(JSON.stringify(reply));
    },
    { tls },
  );
  s.afterTest(endpoint.stop);
  return { port: endpoint.port, clientConfig: { url: endpoint.url, caBundle: tls.cert.toString('base64') } };
}

/** Follows `why` and runs its last command, until it has ended in each of the causes and the namespace has gone. */
async function expectToResolve(home: string, causes: string[]) {
  for (const left = [...causes]; left.length > 0;) {
    const { blockers } = await causeOf(home, (links) => left.includes(links.at(-1)));
    left.splice(left.indexOf(chain({ blockers }).at(-1)), 1);
    expect(await d.has(namespace(home))).toBe(true);
    await runRemedy(s, blockers.at(-1));
  }
  await untilGone(home);
}

test('why ends in each object, node and finalizer that holds a namespace up, and its commands end the wait', async () => {
  const home = `${s.ns}-own`;
  const whole = await d.create(namespace(home), { finalizers: [HOLD] });
  const body = { ...whole, spec: { finalizers: ['kubernetes', 'example.com/spec'] } };
  await d.cluster.api.transport.json({ method: 'PUT', path: `/api/v1/namespaces/${home}/finalize`, body });
  const name = `it's "$(odd)" \`a\`;\nb, c`;
  const held = { namespace: home, finalizers: [HOLD] };
  await d.create({ apiVersion: 'rbac.authorization.k8s.io/v1', kind: 'Role', metadata: { name } }, held);
  const involvedObject = { ...POD, namespace: home, name: 'pod' };
  await d.create({ apiVersion: 'v1', kind: 'Event', metadata: { name: 'note' }, involvedObject }, held);
  await temporary({ apiVersion: 'v1', kind: 'Node', metadata: { name: home } });
  await d.create(claimIn(home, 'data'));
  const volumes = [{ name: 'it', persistentVolumeClaim: { claimName: 'data' } }];
  const spec = {
    containers: [{ name: 'app', image: 'app' }],
    nodeName: home,
    terminationGracePeriodSeconds: 1,
    volumes,
  };
  await eventually('its account', () => d.create({ ...POD, metadata: { namespace: home, name: 'pod' }, spec }));
  await s.remove(d.cluster, namespace(home));

  await expectToResolve(home, [
    `Node/${home} NodeNotReady`,
    `Role/${name} FinalizerPending`,
    'Event/note FinalizerPending',
    `Namespace/${home} FinalizerPending`,
    `Namespace/${home} FinalizerPending`,
  ]);
});

test('why ends in each webhook and policy that holds a namespace up, and its commands end the wait', async () => {
  const home = `${s.ns}-own`;
  await d.create(namespace(home));
  const denying = await secureEndpoint(({ request, ...review }) => ({
    ...review,
    response: { uid: request.uid, allowed: false, status: { message: 'not today' } },
  }));
  const lost = await secureEndpoint(() => undefined);
  const hook = (name: string, clientConfig: object) => (rule: object) => [
    webhook(`${s.ns}-${name}`, clientConfig, rule, home),
  ];
  const deny = (name: string, expression: string) => (rule: object) =>
    policy(`${s.ns}-${name}`, rule, expression, home);
  const updates = (resource: string) => ({ resources: [resource], operations: ['UPDATE'] });
  await d.create(configMap(home, 'map'), { finalizers: [HOLD] });
  await temporary(...deny('finalizers', 'has(object.metadata.finalizers)')(updates('configmaps')));
  await Promise.all([
    refusingDeletion(home, 'Secret', hook('no-service', ABSENT)),
    refusingDeletion(home, 'LimitRange', hook('bad-url', lost.clientConfig)),
    refusingDeletion(home, 'ResourceQuota', hook('denied', denying.clientConfig)),
    // No dry run of the caller's shows this one. Only the namespace's condition does.
    refusingDeletion(home, 'ServiceAccount', deny('controller', "request.userInfo.username == 'admin'")),
    refusingFinalization(home, ...deny('finalize', 'false')(updates('namespaces/finalize'))),
  ]);
  await s.remove(d.cluster, namespace(home));
  await eventually('the controller to fail', () => hasFailed(home));

  await expectToResolve(home, [
    ...['no-service', 'bad-url'].map((name) => `ValidatingWebhookConfiguration/${s.ns}-${name} WebhookUnavailable`),
    `ValidatingWebhookConfiguration/${s.ns}-denied AdmissionDenied`,
    ...['controller', 'finalizers', 'finalize'].map(
      (name) => `ValidatingAdmissionPolicyBinding/${s.ns}-${name} AdmissionDenied`,
    ),
    'ConfigMap/map FinalizerPending',
  ]);
});

test('a conversion webhook that is down is the cause, for the namespace and for the object that cannot be read', async () => {
  const [home, widget] = [`${s.ns}-own`, await d.kind('Widget')];
  await d.create(namespace(home));
  await widget('one', { namespace: home });
  const [v1] = widget.crd.spec.versions;
  const conversion = { strategy: 'Webhook', webhook: { conversionReviewVersions: ['v1'], clientConfig: ABSENT } };
  await s.patch(d.cluster, widget.crd, {
    spec: {
      versions: [
        { ...v1, storage: false },
        { ...v1, name: 'v2' },
      ],
      conversion,
    },
  });
  s.afterTest(() => s.patch(d.cluster, widget.crd, { spec: { conversion: { strategy: 'None', webhook: null } } }));
  // Until then the object is read at the version in which it is stored, which needs no conversion.
  await eventually('the new version to be preferred', async () =>
    (await d.cluster.api.discovery.catalogue()).resources.some((it) => it.apiVersion === `${widget.crd.spec.group}/v2`),
  );
  const cause = `CustomResourceDefinition/${widget.crd.metadata.name} ConversionUnavailable`;
  const unread = await explained(s, cause, { object: `${widget.qualified}/one`, ...d.where, namespace: home });
  expect(unread.state).toBe('unknown');

  await s.remove(d.cluster, namespace(home));
  await expectToResolve(home, [cause]);
});

test('an API service that is down holds up even an empty namespace, and is named to one who may only read', async () => {
  const [home, group] = [`${s.ns}-own`, `${s.ns}.example.com`];
  await d.create(namespace(home));
  await temporary(apiService(group, ABSENT.service));
  await eventually('the group', async () => (await d.cluster.api.discovery.catalogue()).undiscoverable.length > 0);
  await s.remove(d.cluster, namespace(home));
  await eventually('the controller to fail', () => hasFailed(home));

  const kubeconfig = await actingAs(s, d.cluster, [{ apiGroups: ['*'], resources: ['*'], verbs: ['get', 'list'] }]);
  const cause = `APIService/v1.${group} APIUnavailable`;
  const expected = [`Namespace/${home} WaitingForDependents`, cause];
  expect(chain(await explained(s, cause, { object: `ns/${home}`, kubeconfig }))).toEqual(expected);

  await expectToResolve(home, [cause]);
});

test('a controller that does not finish is named, and so is the server behind a group version that it cannot parse', async () => {
  const [home, group] = [`${s.ns}-own`, `${s.ns}.example.com`];
  await d.create(namespace(home));
  const rule = { resources: ['namespaces/status', 'namespaces/finalize'], operations: ['UPDATE'] };
  await refusingFinalization(home, ...policy(home, rule, "request.userInfo.username == 'admin'"));
  await s.remove(d.cluster, namespace(home));
  await runRemedy(s, (await causeOf(home, `Namespace/${home} NamespaceNotFinalized`)).blockers.at(-1));

  // Only a controller from before aggregated discovery sees what the server calls itself, so its words are put here.
  const { port } = await secureEndpoint((_body, url) =>
    url.startsWith(`/apis/${group}/v1`) ? { kind: 'APIResourceList', groupVersion: 'a/b/c', resources: [] } : undefined,
  );
  const service = { namespace: s.ns, name: 'extension' };
  await temporary(
    { apiVersion: 'v1', kind: 'Service', metadata: service, spec: { type: 'ExternalName', externalName: 'localhost' } },
    apiService(group, { ...service, port }),
  );
  await eventually('the group', () => d.cluster.api.transport.json({ method: 'GET', path: `/apis/${group}/v1` }));
  const message = 'unexpected GroupVersion string: a/b/c';
  const conditions = [{ type: 'NamespaceDeletionGroupVersionParsingFailure', status: 'True', message }];
  await s.patch(d.cluster, namespace(home), { status: { conditions } }, 'status');
  expect((await causeOf(home, `APIService/v1.${group} APIUnavailable`)).blockers.at(-1).message).toContain(message);
});

test('the command follows a namespace down to a finalizer, and once it is forced, what it has left cannot be changed until it is back', async () => {
  const home = `${s.ns}-own`;
  await d.create(namespace(home));
  const map = await d.create(configMap(home, 'map'), { finalizers: [HOLD] });
  await s.remove(d.cluster, map);
  await s.remove(d.cluster, namespace(home));
  const stateDir = path.join(s.stateDir, 'never-made');
  await causeOf(
    home,
    (links) => links.join() === `Namespace/${home} WaitingForDependents,ConfigMap/map FinalizerPending`,
  );
  const { code, stdout } = await d.cli('why', `ns/${home}`, '--state-dir', stateDir);
  expect([code, existsSync(stateDir)]).toEqual([0, false]);
  expect(stdout).toMatch(/^Namespace .*\n└─ ConfigMap \S+map: blocked by the finalizer test.unmoor.io\/hold\n +Next: /);

  const body = { ...NAMESPACE, metadata: { name: home }, spec: { finalizers: [] } };
  await d.cluster.api.transport.json({ method: 'PUT', path: `/api/v1/namespaces/${home}/finalize`, body });

  await runRemedy(s, (await causeOf(home, `Namespace/${home} NamespaceGone`)).blockers.at(-1));
  const where = { object: 'cm/map', ...d.where, namespace: home };
  await runRemedy(s, (await explained(s, 'ConfigMap/map FinalizerPending', where)).blockers.at(-1));
  expect(await d.has(map)).toBe(false);
});

test("why names what would refuse an object's deletion or the hold on it, and the removal of a finalizer", async () => {
  const root = await d.map('root');
  const child = await d.create(claimIn(s.ns, 'child'), ownedBy(root));
  await s.remove(d.cluster, await d.map('stuck', { finalizers: [HOLD] }));
  await temporary(
    webhook(s.ns, ABSENT, { resources: ['configmaps'], operations: ['UPDATE'] }),
    ...policy(s.ns, { resources: ['persistentvolumeclaims'], operations: ['DELETE'] }, 'false'),
  );
  await d.untilDenied(child);

  const down = `ValidatingWebhookConfiguration/${s.ns} WebhookUnavailable`;
  expect(chain(await d.why('cm/root'))).toEqual([`ValidatingAdmissionPolicyBinding/${s.ns} AdmissionDenied`, down]);
  expect(chain(await d.why('cm/stuck'))).toEqual(['ConfigMap/stuck FinalizerPending', down]);
  expect((await d.read(root)).metadata).toEqual(root.metadata);
});
