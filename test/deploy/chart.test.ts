import { spawnSync } from 'node:child_process';
import { cpSync, readFileSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { parse, parseAllDocuments } from 'yaml';
import { readConfig } from '../../config/config-file.js';
import { namespace } from '../../sandbox/manifests.js';
import { findProgram } from '../../worker/programs/index.js';
import { openFleet } from '../support/fleet.js';
import { openShell } from '../support/recipes.js';
import { CHART, renderChart } from '../support/shipped-rbac.js';
import { scratchFolders } from '../worker/support.js';

const newFolder = scratchFolders();
const KARMADA_HUB = { workloads: false, rbac: { hub: 'karmada' } };
const EVERY_OPTION = {
  image: { repository: 'registry.example/unmoor', tag: '1', pullSecrets: ['pull'] },
  temporal: {
    uiUrl: 'https://temporal.example',
    apiKeySecret: 'key',
    tls: { clientSecret: 'client', caSecret: 'client', serverName: 'temporal.example' },
  },
  keySecret: 'my-key',
  config: { hubs: { prod: { kubeconfig: 'prod.kubeconfig', members: 'member-{cluster}.kubeconfig' } } },
  env: [{ name: 'UNMOOR_DEBUG', value: '1' }],
  podAnnotations: { note: 'a: b' },
  nodeSelector: { pool: 'system' },
  tolerations: [{ key: 'system', operator: 'Exists' }],
  rbac: {
    hub: 'kubefleet',
    kubefleet: { anyNamespace: true },
    readAll: true,
    guardPolicy: true,
    sweep: true,
    replace: true,
    delete: [{ apiGroups: ['apps'], resources: ['*'] }],
    controller: { namespace: 'default', deployment: 'hub', restart: true },
    tokenReview: true,
  },
};
const rulesOf = (objects: any[]) => objects.flatMap(({ rules = [] }) => rules);
const changedBy = (objects: any[]) =>
  rulesOf(objects)
    .filter(({ verbs }) => verbs.some((verb) => !['get', 'list', 'watch'].includes(verb)))
    .flatMap(({ resources }) => resources);

test('helm lint finds nothing', async () => {
  const { status, stdout } = spawnSync(await findProgram('helm'), ['lint', '--strict', CHART], { encoding: 'utf8' });
  expect([status, stdout]).toEqual([0, expect.stringContaining('0 chart(s) failed')]);
});

test('an API server accepts each rendering under the restricted Pod standard, and unmoor its config', async () => {
  const fleet = await openFleet();
  const space = namespace(`t-chart-${Date.now()}`);
  space.metadata.labels = { 'pod-security.kubernetes.io/warn': 'restricted' };
  await fleet.member1.api.create(space).finally(() => fleet.stop());
  const kubectl = await findProgram('kubectl');
  const flags = ['--dry-run=server', '--validate=strict', '--warnings-as-errors', '-o', 'name', '-f', '-'];
  const dryRun = (items: object[]) =>
    spawnSync(kubectl, ['create', '--kubeconfig', fleet.member1.kubeconfig, '--cache-dir', newFolder(), ...flags], {
      input: JSON.stringify({ apiVersion: 'v1', kind: 'List', items }),
      encoding: 'utf8',
    });

  const karmada = { secretNamespaces: ['default'], pullMembers: ['edge-1'], tokenSecret: true };
  const renderings = [{}, { ...KARMADA_HUB, rbac: { hub: 'karmada', karmada } }, EVERY_OPTION];
  const all = await Promise.all(
    renderings.map((values, index) => renderChart(values, `r${index}`, space.metadata.name)),
  );
  const { status, stdout, stderr } = dryRun(all.flat());
  expect([status, stderr, stdout.trim().split('\n').length]).toEqual([0, '', all.flat().length]);

  const privileged = structuredClone(all[0].find(({ kind }) => kind === 'Deployment'));
  delete privileged.spec.template.spec.securityContext;
  expect(dryRun([privileged])).toMatchObject({ status: 1, stderr: expect.stringContaining('runAsNonRoot') });

  const hubs = all
    .flat()
    .filter(({ kind }) => kind === 'ConfigMap')
    .map(({ data }) => {
      const file = path.join(newFolder(), 'unmoor.yaml');
      writeFileSync(file, data['unmoor.yaml']);
      return Object.keys(readConfig(file).hubs);
    });
  expect(hubs).toEqual([['hub'], ['prod']]);
});

test('kubefleet-rbac.yaml is what the chart grants by default', async () => {
  const shipped = parseAllDocuments(readFileSync(path.join(CHART, '..', 'kubefleet-rbac.yaml'), 'utf8'));
  expect(await renderChart({ workloads: false, rbac: { hub: 'kubefleet' } })).toEqual(
    shipped.map((document) => document.toJS()).filter(({ kind }) => kind !== 'Namespace'),
  );
});

test('rights follow the options, and by default none changes a workload', async () => {
  expect(rulesOf(await renderChart({}))).toEqual([]);
  const rendered = await renderChart(KARMADA_HUB);
  const inCredentials = ({ metadata }) => metadata.namespace === 'karmada-cluster';
  expect(changedBy(rendered.filter(inCredentials))).toContain('secrets');
  const byDefault = changedBy(rendered.filter((object) => !inCredentials(object)));
  expect(byDefault.filter((resource) => !/^(clusters|works)$|resourcebindings/.test(resource))).toEqual([]);
  expect(JSON.stringify(rendered.filter((object) => !inCredentials(object)))).not.toMatch(/\*|secret/i);

  expect(rulesOf(await renderChart(EVERY_OPTION))).toContainEqual({
    apiGroups: ['apps'],
    resources: ['*'],
    verbs: ['watch', 'patch', 'delete'],
  });
});

test('old workers stop before new ones start, also in a release that was installed with rolling updates', async () => {
  const [fleet, folder, into] = [await openFleet(), newFolder(), `t-chart-${Date.now()}`];
  const shell = await openShell(folder, fleet.member1.kubeconfig);
  await fleet.stop();
  cpSync(CHART, path.join(folder, 'rolling'), { recursive: true });
  const pod = path.join(folder, 'rolling', 'templates', '_pod.tpl');
  writeFileSync(pod, readFileSync(pod, 'utf8').replace(/^ +strategy: .*\n/m, ''));
  const strategy = () => shell.run(`kubectl -n ${into} get deployment unmoor-worker -o jsonpath={.spec.strategy.type}`);

  await shell.run(`helm -n ${into} install unmoor ./rolling --create-namespace`);
  expect(await strategy()).toBe('RollingUpdate');
  const upgrade = `helm -n ${into} upgrade unmoor deploy/chart`;
  const [remedy] = /kubectl .*/.exec(await shell.run(upgrade).catch(({ stderr }) => stderr));
  await shell.run([remedy, upgrade, upgrade].join('\n'));
  expect(await strategy()).toBe('Recreate');
});

test.each([
  [{}, 'unmoor-key', ['unmoor-key']],
  [{ keySecret: 'mine' }, 'mine', []],
])('with %j, every Pod finds the key of the Secret %s', async (values, name, made) => {
  const objects = await renderChart(values);
  const pods = objects.filter(({ kind }) => kind === 'Deployment').map(({ spec }) => spec.template.spec);
  const found = pods.map(({ containers: [{ env, volumeMounts }], volumes }) => {
    const file = env.find((it) => it.name === 'UNMOOR_KEY_FILE').value;
    const isKey = (item) => item.key === 'key' && path.join(volumeMounts[0].mountPath, item.path) === file;
    return volumes[0].projected.sources.find(({ secret }) => secret?.items?.some(isKey)).secret.name;
  });
  expect(found).toEqual([name, name]);
  expect(objects.filter(({ kind }) => kind === 'Secret').map(({ metadata }) => metadata.name)).toEqual(made);
});

test.each([
  [{ tls: { certFile: 'tls.crt', keyFile: 'tls.key' } }, ['admin.token']],
  [{ tokenReview: { subjects: [] } }, undefined],
])('with the API config %j, the tokens are %j', async (api, files) => {
  const { data } = (await renderChart({ config: { api } })).find(({ kind }) => kind === 'ConfigMap');
  const rendered = parse(data['unmoor.yaml']).api;
  expect(rendered).toMatchObject(api);
  expect(rendered.tokens?.map(({ tokenFile }) => tokenFile)).toEqual(files);
});

test.each([
  [{ rbac: { hub: 'karmada' } }, 'runs no Pods'],
  [{ rbac: { hub: 'kubefleet' } }, 'Install into fleet-unmoor'],
  [{ rbac: { hub: 'ocm' } }, 'rbac/hub'],
  [{ rbac: { swep: false } }, 'swep'],
  [{ config: { receipts: { folder: 'here' } } }, 'receiptsClaim'],
])('refuses %j', (values, text) => expect(renderChart(values)).rejects.toThrow(text));
