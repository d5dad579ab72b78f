import { stringify } from 'yaml';
import { CLUSTER_ROLE, SECRET, SERVICE_ACCOUNT } from '../../kube/objects.js';
import { namespace } from '../../sandbox/manifests.js';
import { claimIn, Deleter, ownedBy, reasons } from '../support/cascade.js';
import { startEndpoint } from '../support/endpoint.js';
import { apiService, policy, webhook } from '../support/remedies.js';
import { eventually, HOLD, names, NEVER_MS, Scenario } from '../support/scenario.js';

const s = new Scenario();
const d = new Deleter(s, 'member2');
const SERVICE = { apiVersion: 'v1', kind: 'Service' };
const held = { finalizers: [HOLD] };
const named = (kind: object, name: string, fields: object = {}) => ({
  ...kind,
  metadata: { namespace: s.ns, name },
  ...fields,
});
const service = (name: string) => named(SERVICE, name, { spec: { selector: { app: 'none' }, ports: [{ port: 443 }] } });
const idle = (name: string, options: object = {}) => s.app(name, { replicas: 0, ...options });
const writesTo = (group: string, ...operations: string[]) => ({ apiGroups: [group], resources: ['*'], operations });
const manifestOf = ({ apiVersion, kind, metadata: { namespace, name } }: any) => ({
  apiVersion,
  kind,
  metadata: { namespace, name },
});
const fileOf = (manifests: object[]) => d.file('install.yaml', manifests.map((it) => stringify(it)).join('---\n'));

/** As `delete -f --yes` with a file of these. */
async function deleteAll(objects: any[], input: object = {}) {
  return d.start(undefined, { files: [await fileOf(objects.map(manifestOf))], namespace: undefined, ...input });
}

/** The abandon gate opens only once all else has come to rest. */
const restsOn = (id: string, name: string) =>
  s.when(id, `a rest on ${name}`, ({ gate }) => gate?.name === 'abandon' && names(gate.objects).join() === name);

test('an install goes as one batch, with its dead webhook and API service, and its operator outlives every finalizer', async () => {
  const widget = await d.kind('Widget');
  const elsewhere = await widget('elsewhere', held);
  const home = await d.create(namespace(`${s.ns}-own`));
  const inHome = { namespace: home.metadata.name };
  const operator = [
    await d.create(idle('operator'), inHome),
    await d.create(named(SERVICE_ACCOUNT, 'operator'), inHome),
  ];
  const settings = await d.map('settings', inHome);
  const exposed = await d.create(service('exposed'), { ...inHome, ...held });
  const adapter = await d.create(service('adapter'), inHome);
  const hook = await d.create(
    webhook(s.ns, { service: { ...inHome, name: 'gone' } }, writesTo(widget.crd.spec.group, 'UPDATE', 'DELETE')),
  );
  const api = await d.create(apiService(`${s.ns}-api.example.com`, { ...inHome, name: 'adapter' }));
  s.afterTest(async () => (await d.has(api)) && s.remove(d.cluster, api));
  await eventually('the group', async () => (await d.cluster.api.discovery.catalogue()).undiscoverable.length > 0);
  const list = { apiVersion: 'v1', kind: 'List', items: [widget.crd] };
  const file = await fileOf([...[home, settings, hook, api].map(manifestOf), list]);
  const repeat = () => d.start(undefined, { files: [file], namespace: undefined, approve: [] });

  const { code, json } = await d.cli(
    'delete',
    '-f',
    file,
    '--stuck-after',
    '0',
    '--require-approval',
    'final',
    '-o',
    'json',
  );
  expect([code, json.kind, json.gate.name]).toEqual([3, 'batch', 'plan']);
  const { id } = json;
  await s.unmoor.approve(id);
  await s.atGate(id, 'final');
  expect(await d.areStanding(hook, api)).toEqual([true, true]);
  await s.unmoor.approve(id);

  await restsOn(id, 'Widget/elsewhere');
  expect(await d.areStanding(...operator, settings, exposed, widget.crd, home)).not.toContain(false);
  expect([await d.has(hook), await repeat()]).toEqual([false, id]);
  await s.free(d.cluster, elsewhere);
  await restsOn(id, 'Service/exposed');
  expect(await d.areStanding(...operator)).toEqual([true, true]);
  await s.free(d.cluster, exposed);

  await d.expectDeletedWhole(id, [home, ...operator, exposed, adapter, api, widget.crd], ['plan', 'final']);
  const { items } = await s.unmoor.status(id);
  expect(
    items.map(({ target, receipt }) => [target.kind, names(receipt.deleted).includes('Widget/elsewhere')]),
  ).toEqual([...[home, settings, hook, api].map(({ kind }) => [kind, false]), ['CustomResourceDefinition', true]]);
  expect(await repeat()).toBe(id);
});

test("a finalizer keeps its own volume and its sibling's Secret; by approval it gets its way, or is removed if it is dead", async () => {
  const widget = await d.kind('Widget');
  const parent = await widget('parent');
  const part = (name: string) => widget(name, { ...ownedBy(parent), ...held });
  const [store, waiting, dead] = [await part('store'), await part('waiting'), await part('dead')];
  const children = [
    await d.create(named(SECRET, 'key'), ownedBy(store)),
    await d.create(claimIn(s.ns, 'data'), ownedBy(waiting)),
    await d.map('child', ownedBy(dead)),
  ];
  await s.hurry({ lastChanceMs: NEVER_MS });

  const id = await deleteAll([parent], { approve: ['plan', 'outage'], stuckAfterMs: 0 });
  await restsOn(id, 'Widget/dead,Widget/store,Widget/waiting');
  await s.free(d.cluster, store);
  const { gate } = await restsOn(id, 'Widget/dead,Widget/waiting');
  expect(gate.objects[0].message).toMatch(/^its children .* are deleted, .* and then the finalizer/);
  expect(await d.areStanding(...children)).toEqual([true, true, true]);

  await s.unmoor.approve(id);
  await eventually('the volume to go', async () => !(await d.has(children[1])));
  await s.free(d.cluster, waiting);
  // A pass that is under way may still have read it with its finalizer.
  await s.when(id, 'it to go', ({ receipt }) => names(receipt.deleted).includes('Widget/waiting'));
  await s.hurry({ lastChanceMs: 0 });
  const { state, receipt } = await s.ended(id);
  expect([state, names(receipt.abandoned)]).toEqual(['completed', ['Widget/dead']]);
  expect(receipt.approvals.map(({ gate }) => gate)).toEqual(['plan', 'outage', 'abandon']);
  for (const object of [parent, dead, ...children]) expect(await d.has(object)).toBe(false);
});

test('a webhook that does not answer and a policy that denies go first, once the gates are passed, but one that keeps what nobody named only by approval', async () => {
  const widget = await d.kind('Widget');
  const { group } = widget.crd.spec;
  const [one, kept] = [await widget('one', held), await widget('kept', held)];
  const endpoint = await startEndpoint((_, response) => void response.end());
  s.afterTest(endpoint.stop);
  const url = endpoint.url.replace('http:', 'https:');
  const hook = await d.create(webhook(s.ns, { url }, writesTo(group, 'UPDATE', 'DELETE')));
  const keeping = (name: string) =>
    policy(`${s.ns}-${name}`, writesTo(group, 'DELETE'), `oldObject.metadata.name != '${name}'`, s.ns);
  const admitters = [hook, ...keeping('one'), ...keeping('kept')];
  for (const object of admitters.slice(1)) await d.create(object);
  for (const instance of [one, kept]) await d.untilDenied(instance);

  const id = await deleteAll([widget.crd, one, ...admitters], { requireApproval: ['final'] });

  await s.atGate(id, 'final');
  expect(await d.areStanding(...admitters)).not.toContain(false);
  await s.unmoor.approve(id);
  await d.untilAsked(one);
  await s.free(d.cluster, one);
  const { gate } = await s.when(id, 'the gate', (it) => it.gate && names(it.receipt.deleted).includes('Widget/one'));
  expect([gate.name, reasons(gate.objects)]).toEqual(['outage', ['Widget/kept Denied']]);
  expect(await d.areStanding(kept, ...keeping('kept'))).toEqual([true, true, true]);
  await s.unmoor.approve(id);
  await d.untilAsked(kept);
  await s.free(d.cluster, kept);
  await d.expectDeletedWhole(id, [widget.crd, ...admitters], ['plan', 'final', 'outage']);
});

test('what runs and goes though nobody named it is asked about, and so is what stays but needs what goes', async () => {
  const widget = await d.kind('Widget');
  const home = await d.create(namespace(`${s.ns}-own`));
  const running = async (name: string, where: object = {}) => {
    const instance = await widget(name, where);
    await d.create(idle(name), { ...where, ...ownedBy(instance) });
    return instance;
  };
  const [theirs, ours] = [await running('theirs'), await running('ours')];
  await running('at-home', { namespace: home.metadata.name });
  await widget('replicated', {}, { replicas: 3 });
  await widget('inert');
  const tenant = await d.create({ ...CLUSTER_ROLE, metadata: { name: s.ns } });
  const { metadata } = await d.create(namespace(`${s.ns}-tenant`), ownedBy(tenant));
  await d.create(idle('inside'), { namespace: metadata.name });
  const maps = [await d.map('settings'), await d.map('unused'), await d.map('goes-too')];
  await d.create(idle('web', { configMap: 'settings' }));
  const user = await d.create(idle('goes-too', { configMap: 'goes-too' }));
  const hooks = await d.create(service('hooks'));
  await d.create(
    webhook(s.ns, { service: { namespace: s.ns, name: 'hooks' } }, writesTo('nothing.example.com', 'DELETE')),
  );

  const id = await deleteAll([home, widget.crd, ours, tenant, ...maps, user, hooks]);

  const { gate, plan, pastPointOfNoReturn } = await s.atGate(id, 'outage');
  const asked = [
    'Deployment/inside NotNamed',
    'Deployment/web LosesDependency',
    `ValidatingWebhookConfiguration/${s.ns} LosesServer`,
    'Widget/replicated NotNamed',
    'Widget/theirs NotNamed',
  ];
  expect([reasons(gate.objects), pastPointOfNoReturn]).toEqual([asked, false]);
  expect(reasons(plan.risks.map(({ object, reason }) => ({ ...object, reason })))).toEqual(
    [
      ...asked,
      ...[widget.crd, { kind: 'Namespace', metadata }].map((it) => `${it.kind}/${it.metadata.name} TakesUnnamed`),
    ].sort(),
  );
  expect(plan.risks.find(({ object }) => object.kind === widget.crd.kind).message).toContain('/inert');
  await s.unmoor.reject(id);
  await s.ended(id);
  expect(await d.areStanding(theirs)).toEqual([true]);
});
