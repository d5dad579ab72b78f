import { execFile } from 'node:child_process';
import { readFile, writeFile } from 'node:fs/promises';
import path from 'node:path';
import { promisify } from 'node:util';
import { parse } from 'yaml';
import type { DeleteInput } from '../../client/index.js';
import { CLUSTER_ROLE, CLUSTER_ROLE_BINDING } from '../../kube/objects.js';
import { configMap } from '../../sandbox/manifests.js';
import { findProgram } from '../../worker/programs/index.js';
import { runWarmCli } from './cli.js';
import type { TestCluster } from './fleet-backend.js';
import { eventually, type Scenario } from './scenario.js';

export const ownedBy = (...owners) => ({
  ownerReferences: owners.map(({ apiVersion, kind, metadata: { name, uid } }) => ({ apiVersion, kind, name, uid })),
});
export const holdsOn = (object) => object.metadata.finalizers.filter((it) => it.startsWith('unmoor.io/'));
export const reasons = (entries) => entries.map(({ kind, name, reason }) => `${kind}/${name} ${reason}`).sort();

/** The administrator's kubeconfig, acting as a user who has these rights. Resolves once they apply. */
export async function actingAs(s: Scenario<any>, { api, kubeconfig }: TestCluster, rules: any[], user = s.ns) {
  const metadata = { name: s.ns };
  const roleRef = { kind: CLUSTER_ROLE.kind, name: s.ns };
  await api.create({ ...CLUSTER_ROLE, metadata, rules });
  await api.create({ ...CLUSTER_ROLE_BINDING, metadata, roleRef, subjects: [{ kind: 'User', name: user }] });
  const [{ apiGroups, resources, verbs }] = rules;
  const spec = { user, resourceAttributes: { group: apiGroups[0], resource: resources[0], verb: verbs[0] } };
  const review = {
    method: 'POST',
    path: '/apis/authorization.k8s.io/v1/subjectaccessreviews',
    body: { spec },
  } as const;
  await eventually('the role to apply', async () => ((await api.transport.json(review)) as any).status.allowed);

  const config = parse(await readFile(kubeconfig, 'utf8'));
  config.users[0].user.as = user;
  // The space is for the commands that are printed with it.
  const file = path.join(s.stateDir, `acting as ${s.ns}.kubeconfig`);
  await writeFile(file, JSON.stringify(config));
  return file;
}

export async function kubectl({ kubeconfig }: TestCluster, ...args: string[]) {
  const program = await findProgram('kubectl');
  const cache = path.join(path.dirname(kubeconfig), 'kubectl-cache');
  return (await promisify(execFile)(program, ['--kubeconfig', kubeconfig, '--cache-dir', cache, ...args])).stdout;
}

/** Deletes in the test's namespace on one cluster: the hub, or a member taken as a plain cluster. */
export class Deleter {
  constructor(
    private readonly s: Scenario<any>,
    private readonly which: 'hub' | 'member2',
  ) {
    beforeEach(() =>
      eventually('the namespace', () => s.has(this.cluster, { apiVersion: 'v1', kind: 'Namespace', name: s.ns })),
    );
  }

  get cluster(): TestCluster {
    return this.s[this.which];
  }
  get where() {
    return { kubeconfig: this.cluster.kubeconfig, namespace: this.s.ns };
  }

  create(object, metadata: object = {}): Promise<any> {
    return this.cluster.api.create({ ...object, metadata: { ...object.metadata, ...metadata } });
  }
  map(name: string, metadata: object = {}) {
    return this.create(configMap(this.s.ns, name), metadata);
  }
  read(object) {
    return this.s.read(this.cluster, object);
  }
  has(object) {
    return this.s.has(this.cluster, object);
  }
  areStanding(...objects) {
    const isStanding = (found) => found !== undefined && !found.metadata.deletionTimestamp;
    return Promise.all(objects.map((object) => this.read(object).then(isStanding)));
  }
  untilAsked(object) {
    return eventually(`${object.metadata.name} to be deleted`, async () => !(await this.areStanding(object))[0]);
  }
  /** The API server takes a moment to hear of a new policy. */
  untilDenied(object) {
    const rehearse = () =>
      this.cluster.api.rehearseDelete({ ...object, ...object.metadata }, { uid: object.metadata.uid });
    return eventually('its deletion to be denied', () =>
      rehearse().then(
        () => false,
        ({ message }) => message.includes('denied request'),
      ),
    );
  }
  async expectDeletedWhole(id: string, objects: any[], gates = ['plan']) {
    const { state, receipt } = await this.s.ended(id);
    expect([state, receipt.verification, receipt.approvals.map(({ gate }) => gate)]).toEqual([
      'completed',
      'verified',
      gates,
    ]);
    // The kind of an instance is not served once its CRD has gone.
    for (const object of objects) expect(await this.has(object).catch(({ code }) => code !== 404)).toBe(false);
  }
  async file(name: string, content: string | Buffer) {
    const file = path.join(this.s.stateDir, name);
    await writeFile(file, content);
    return file;
  }

  async start(object: string, input: Partial<DeleteInput> = {}) {
    return (await this.s.unmoor.delete({ object, ...this.where, approve: ['plan'], ...input })).id;
  }
  plan(object: string, input: Partial<DeleteInput> = {}) {
    return this.s.unmoor.planDelete({ object, ...this.where, ...input });
  }
  why(object: string, input: object = {}) {
    return this.s.unmoor.why({ object, ...this.where, ...input });
  }
  cli(...args: string[]) {
    const flags = ['--kubeconfig', this.cluster.kubeconfig, ...this.s.workerFlags(args)];
    return runWarmCli([...args, ...flags], { UNMOOR_STATE_DIR: this.s.stateDir });
  }
  /** The cascade that a guard has started for the object. */
  async cascadeOf({ metadata }) {
    const find = async () => (await this.s.unmoor.list()).find(({ target }) => target.uid === metadata.uid);
    return (await eventually('the guard to start a cascade', find)).id;
  }

  /** A namespaced kind of the test's own, on this cluster alone. */
  async kind(kind: string) {
    const [group, plural] = [`${this.s.ns}.example.com`, `${this.s.ns}-${kind.toLowerCase()}s`];
    const schema = { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } };
    const versions = [{ name: 'v1', served: true, storage: true, schema, subresources: { status: {} } }];
    const crd = await this.create({
      apiVersion: 'apiextensions.k8s.io/v1',
      kind: 'CustomResourceDefinition',
      metadata: { name: `${plural}.${group}` },
      spec: { group, names: { kind, plural }, scope: 'Namespaced', versions },
    });
    const type = { apiVersion: `${group}/v1`, kind };
    await eventually('the kind to be served', () => this.cluster.api.list(type));
    const make = (name: string, metadata: object = {}, spec: object = {}) =>
      this.create({ ...type, metadata: { namespace: this.s.ns, name }, spec }, metadata);
    return Object.assign(make, { crd, type, qualified: `${kind}.${group}` });
  }

  /** Watches these kinds. `asked` and `gone` give the revision at which "Kind/name" began to terminate, and went. */
  async watch(...kinds: { apiVersion: string; kind: string }[]) {
    const stop = new AbortController();
    const [asked, gone] = [new Map<string, number>(), new Map<string, number>()];
    for (const kind of kinds) {
      const scope = { namespace: this.s.ns, signal: stop.signal };
      let { resourceVersion: since } = await this.cluster.api.snapshot(kind, scope, () => 0);
      void (async () => {
        for (;;) {
          for await (const event of this.cluster.api.watch(kind, since, scope)) {
            since = event.resourceVersion;
            if (event.type === 'BOOKMARK') continue;
            const name = `${kind.kind}/${event.object.metadata.name}`;
            const going = event.type === 'DELETED' || event.object.metadata.deletionTimestamp;
            if (going && !asked.has(name)) asked.set(name, Number(since));
            if (event.type === 'DELETED') gone.set(name, Number(since));
          }
        }
      })().catch(() => undefined);
    }
    this.s.afterTest(() => stop.abort());
    const at = (moments: Map<string, number>) => (name: string) =>
      eventually(`an event of ${name}`, () => moments.get(name));
    return { asked: at(asked), gone: at(gone), seen: gone };
  }
}

export const claimIn = (namespace: string, name: string) => ({
  apiVersion: 'v1',
  kind: 'PersistentVolumeClaim',
  metadata: { namespace, name },
  spec: { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } },
});
