import { mkdtemp, rename, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import path from 'node:path';
import type { Client } from '@temporalio/client';
import type { Teardown, UnjoinInput, Unmoor as Library } from '../../client/index.js';
import { workflowTypes } from '../../model/kinds.js';
import type { TIMINGS } from '../../model/timings.js';
import { watchCapacity } from '../../sandbox/capacity.js';
import * as make from '../../sandbox/manifests.js';
import { BINDING, CLUSTER, CLUSTER_BINDING, WORK } from '../../sandbox/stand-ins/karmada/kinds.js';
import { until } from '../../sandbox/until.js';
import { layoutOf } from '../../worker/embedded/layout.js';
import { runCli, runWarmCli, startCli, WORKING } from './cli.js';
import type { TestCluster } from './fleet-backend.js';
import { type Fleet, openFleet } from './fleet.js';
import type { KubeFleet } from './kubefleet.js';
import { Connection, ifMissing, isOpen, readKey, signingClient, Unmoor } from './library.js';
import { installAccount } from './shipped-rbac.js';
import { copyEmptyDatabaseInto } from './state-folder.js';
import { sharedWorker, type Worker } from './workers.js';

export const CONFIG_MAP = { apiVersion: 'v1', kind: 'ConfigMap' };
export const JOB = { apiVersion: 'batch/v1', kind: 'Job' };
export const HOLD = 'test.unmoor.io/hold';
export const NEVER_MS = 3_600_000;
export const eventually = <T>(what: string, check: () => T | false | undefined | Promise<T | false | undefined>) =>
  until(what, check, { timeoutSeconds: 120 });
export const names = (entries: { kind: string; name: string }[]) =>
  entries.map(({ kind, name }) => `${kind}/${name}`).sort();
export const stepOf = (teardown: Teardown) => teardown.steps.find(({ state }) => state === 'running')?.name;

/** A fleet with a fresh namespace for each test, and unmoor on a state folder of the file's own. */
export class Scenario<F extends Fleet | KubeFleet = Fleet> {
  fleet: F;
  unmoor: Library;
  temporal: Client;
  stateDir: string;
  ns: string;
  /** The hub, as the ServiceAccount that the chart makes by default. */
  kubeconfig: string;
  private worker?: Worker;
  private sweeper?: Promise<string>;
  private cleanups: (() => unknown)[] = [];

  /** With `detached`, nothing of the test's own holds the state folder or works on it. */
  constructor({ detached = false, worker = sharedWorker, open = openFleet as () => Promise<F> } = {}) {
    beforeAll(async () => {
      this.fleet = await open();
      this.stateDir = await mkdtemp(path.join(tmpdir(), 'unmoor-test-'));
      this.kubeconfig = await this.account('by-default');
      if (detached) return;
      await copyEmptyDatabaseInto(this.stateDir);
      this.unmoor = new Unmoor({ stateDir: this.stateDir, worker: false });
      const { address, namespace } = await this.unmoor.location();
      this.temporal = signingClient(await Connection.connect({ address }), {
        namespace,
        key: readKey(layoutOf(this.stateDir).keyFile),
      });
      await (this.worker = worker).start(this.stateDir);
    });
    beforeEach(async () => {
      await this.fleet.reset();
      this.ns = `t-${Math.random().toString(36).slice(2, 10)}`;
      await this.hub.api.create(make.namespace(this.ns));
    });
    afterEach(async () => {
      try {
        await this.terminateAll();
      } finally {
        for (const cleanup of this.cleanups.splice(0).reverse()) await cleanup();
      }
    });
    afterAll(async () => {
      await this.worker?.stop();
      await this.temporal?.connection.close();
      await this.unmoor?.close();
      await this.fleet?.stop();
      await rm(this.stateDir, { recursive: true, force: true });
    });
  }

  get hub() {
    return this.fleet.hub;
  }
  get member1() {
    return 'members' in this.fleet ? this.fleet.members[0] : this.fleet.member1;
  }
  get member2() {
    return 'members' in this.fleet ? this.fleet.members[1] : this.fleet.member2;
  }

  get workerLog() {
    return this.worker.log;
  }

  /** A crash costs a new process, so ask for `'stop'` where the worker only has to make way. */
  async withoutWorker<T>(work: () => Promise<T>, ending: 'kill' | 'stop' = 'kill') {
    await this.worker[ending]();
    return work().finally(() => this.worker.start(this.stateDir));
  }

  /**
   * Shortens unmoor's waits for the rest of the test. A wait that would have ended by itself may then be a blocker too,
   * so ask for the one that is held, not for the first. Real controllers get the real waits.
   */
  async hurry(timings: Partial<typeof TIMINGS>) {
    if (this.fleet.real) return;
    const file = path.join(this.stateDir, 'test-timings.json');
    await writeFile(`${file}.new`, JSON.stringify(timings));
    await rename(`${file}.new`, file);
    this.afterTest(() => rm(file, { force: true }));
  }

  afterTest(cleanup: () => unknown) {
    this.cleanups.push(cleanup);
  }

  /** Between the listing and its termination, a teardown may end by itself, or start another. */
  private async terminateAll() {
    const types = workflowTypes(({ standsGuard }) => !standsGuard).join("', '");
    const ids = new Set<string>();
    for await (const run of this.temporal?.workflow.list({ query: `WorkflowType IN ('${types}')` }) ?? [])
      ids.add(run.workflowId);
    let mayHaveStartedOthers = false;
    for (const id of ids) {
      // The listing's status may lag.
      const run = await this.temporal.workflow.getHandle(id).describe().catch(ifMissing);
      if (run?.status.name !== 'RUNNING') continue;
      mayHaveStartedOthers ||= workflowTypes(({ supervises }) => supervises).includes(run.type);
      await this.terminate(id).catch(ifMissing);
    }
    if (mayHaveStartedOthers) await this.terminateAll();
  }
  /** A kubeconfig for the chart's account, with these `rbac` values. */
  account(release: string, rbac: object = {}) {
    const hub = 'members' in this.fleet ? 'kubefleet' : 'karmada';
    return installAccount(this.hub, release, { hub, ...rbac }, path.join(this.stateDir, `${release}.kubeconfig`));
  }
  /** What the chart allows by default runs under its account. */
  private kubeconfigFor([command, id]: string[]) {
    const isAllowed =
      ['unjoin', 'drain', 'uncordon', 'verify'].includes(command) || /^(unjoin|drain|uncordon|batch)-/.test(id);
    return isAllowed ? this.kubeconfig : this.hub.kubeconfig;
  }

  /** Leaves a command's work to the scenario's worker, if there is one for its state folder. */
  workerFlags(args: string[]) {
    return this.worker && WORKING.includes(args[0]) && !args.includes('--state-dir') ? ['--no-worker'] : [];
  }

  start(...args: string[]) {
    return startCli([...args, '--kubeconfig', this.kubeconfigFor(args)], { UNMOOR_STATE_DIR: this.stateDir });
  }
  async cli(...args: string[]) {
    // Taking a stale hold off an object takes the opt-in for its kind.
    if (args[0] === 'sweep')
      this.sweeper ??= this.account('sweeper', {
        sweep: true,
        delete: [{ apiGroups: [''], resources: ['configmaps'] }],
      });
    const kubeconfig = args[0] === 'sweep' ? await this.sweeper : this.kubeconfigFor(args);
    return (this.worker ? runWarmCli : runCli)(
      ['--kubeconfig', kubeconfig, ...args, ...this.workerFlags(args), '-o', 'json'],
      {
        UNMOOR_STATE_DIR: this.stateDir,
      },
    );
  }

  plan(input: Partial<UnjoinInput> = {}) {
    return this.unmoor.planUnjoin({ cluster: 'member1', kubeconfig: this.kubeconfig, ...input });
  }
  async unjoin(input: Partial<UnjoinInput> = {}) {
    const request = { cluster: 'member1', kubeconfig: this.kubeconfig, approve: ['plan' as const], ...input };
    return (await this.unmoor.unjoin(request)).id;
  }
  /** Stops at the final gate, which saves deleting and rejoining the member. */
  empty(input: Partial<UnjoinInput> = {}) {
    return this.unjoin({ requireApproval: ['final'], ...input });
  }

  async when(id: string, what: string, check: (teardown: Teardown) => unknown): Promise<Teardown> {
    let last: Teardown;
    for await (const { teardown } of this.unmoor.watch(id, { signal: AbortSignal.timeout(120_000) })) {
      if (check((last = teardown))) return teardown;
    }
    const { state, steps, gate, blockers, failure } = last;
    throw new Error(
      `Never saw ${what}: ${JSON.stringify({ state, steps, gate, blockers, failure })} ${this.worker?.log ?? ''}`,
    );
  }
  atGate(id: string, name: string) {
    return this.when(id, `the ${name} gate`, ({ gate }) => gate?.name === name);
  }
  blockedOn(id: string, reason: string) {
    return this.when(id, `the blocker ${reason}`, ({ blockers }) => blockers.some((it) => it.reason === reason));
  }
  ended(id: string) {
    return this.when(id, 'the end', (teardown) => !isOpen(teardown));
  }

  /**
   * The command leaves at a gate only when all else is done or a blocker, which a slow replacement may be.
   * Checks that, and returns the teardown once those named have moved.
   */
  movedByGate(left: Teardown, expected: string[]) {
    const accountedFor = names([...left.receipt.moved, ...left.blockers.map(({ object }) => object)]);
    expect(accountedFor).toEqual(expect.arrayContaining(expected));
    return this.when(left.id, `${expected} to move`, ({ receipt }) => receipt.moved.length >= expected.length);
  }
  /** Stops a teardown without a rollback, so that the next one finds what it left. */
  terminate(id: string) {
    return this.temporal.workflow.getHandle(id).terminate();
  }

  async create(...objects: make.NewObject[]) {
    for (const object of objects) await this.hub.api.create(object);
  }
  /** Creates the objects with a policy of their own, and waits until member1 has reported on the first. */
  async propagate(objects: make.NewObject[], spec: object = {}) {
    const [first] = objects;
    const { name, namespace } = first.metadata;
    const policy = namespace
      ? make.propagationPolicy(namespace, `${name}-${first.kind.toLowerCase()}`, objects, spec)
      : make.clusterPropagationPolicy(`${this.ns}-${first.kind.toLowerCase()}`, objects, spec);
    await this.create(policy, ...objects);
    for (const object of objects) {
      await eventually(`member1 to report on ${object.metadata.name}`, async () =>
        (await this.binding(object))?.status?.aggregatedStatus?.some(
          (it) => it.clusterName === 'member1' && it.applied,
        ),
      );
    }
    return policy;
  }
  app(name: string, options?: make.DeploymentOptions) {
    return make.deployment(this.ns, name, options);
  }
  job(name: string): make.NewObject {
    const template = { spec: { restartPolicy: 'Never', containers: [{ name: 'job', image: 'job' }] } };
    return { ...JOB, metadata: { namespace: this.ns, name }, spec: { template } };
  }
  /** Places the object on member1 alone, and then lets it run anywhere. */
  async propagateMovable(object: make.NewObject, spec: object = {}) {
    const clusterAffinities = ['member1', 'member2'].map((name) => ({ affinityName: name, clusterNames: [name] }));
    return this.propagate([object], { placement: { ...make.divided(), clusterAffinities }, ...spec });
  }

  read(cluster: TestCluster, object: any, name = object.metadata?.name ?? object.name): Promise<any> {
    const namespace = object.metadata ? object.metadata.namespace : (object.namespace ?? this.ns);
    return cluster.api.get({ apiVersion: object.apiVersion, kind: object.kind, namespace, name });
  }
  async has(cluster: TestCluster, object: any, name?: string) {
    return (await this.read(cluster, object, name)) !== undefined;
  }
  patch(cluster: TestCluster, object: any, body: object, subresource?: 'status') {
    return cluster.api.patch({ ...object, ...object.metadata }, body, subresource);
  }
  async remove(cluster: TestCluster, object: any) {
    const { metadata } = await this.read(cluster, object);
    await cluster.api.delete({ ...object, ...metadata }, { uid: metadata.uid });
  }
  /** Puts a finalizer on the object. The function returned takes it off again. */
  async hold(cluster: TestCluster, object: any) {
    await this.editFinalizers(cluster, object, (finalizers) => [...finalizers, HOLD]);
    return () => this.free(cluster, object);
  }
  free(cluster: TestCluster, object: any) {
    return this.editFinalizers(cluster, object, (finalizers) => finalizers.filter((it) => it !== HOLD));
  }
  private editFinalizers(cluster: TestCluster, object: any, change: (finalizers: string[]) => string[]) {
    return eventually('the finalizers to change', async () => {
      const { finalizers, resourceVersion } = (await this.read(cluster, object)).metadata;
      return this.patch(cluster, object, { metadata: { resourceVersion, finalizers: change(finalizers) } }).catch(
        () => false,
      );
    });
  }

  cluster(): Promise<any> {
    return this.hub.api.get({ ...CLUSTER, name: 'member1' });
  }
  binding({ kind, metadata: { namespace, name } }: make.NewObject): Promise<any> {
    return this.hub.api.get({
      ...(namespace ? BINDING : CLUSTER_BINDING),
      namespace,
      name: `${name}-${kind.toLowerCase()}`,
    });
  }
  async bindings(): Promise<any[]> {
    const all = [...(await this.hub.api.list(BINDING)), ...(await this.hub.api.list(CLUSTER_BINDING))];
    return all.filter(({ metadata }) => (metadata.namespace ?? metadata.name).includes(this.ns));
  }
  async work({ kind, metadata }: make.NewObject): Promise<any> {
    const works: any[] = await this.hub.api.list(WORK, { namespace: 'karmada-es-member1' });
    const isFor = (it) =>
      it.kind === kind && it.metadata.name === metadata.name && it.metadata.namespace === metadata.namespace;
    return works.find(({ spec }) => spec.workload.manifests.some(isFor));
  }
  async pods(cluster: TestCluster): Promise<any[]> {
    return cluster.api.list({ apiVersion: 'v1', kind: 'Pod' }, { namespace: this.ns });
  }

  /** Resolves once the workloads are ready. The function returned lists those that have been short since. */
  async capacity(desired: Record<string, number>) {
    const members = 'members' in this.fleet ? this.fleet.members : [this.member1, this.member2];
    const watch = await watchCapacity(
      members.map(({ api }) => api),
      this.ns,
      desired,
    );
    let result;
    const stop = () => (result ??= watch.stop());
    this.afterTest(stop);
    return stop;
  }

  /** Everything on the hub that mentions unmoor, other than as a field manager or in a test's own mark. */
  async marksOfUnmoor() {
    const works = await this.hub.api.list(WORK, { namespace: 'karmada-es-member1' });
    const marked = (object) => {
      const { labels, annotations, finalizers } = object.metadata;
      return /(?<!test\.)unmoor/.test(JSON.stringify([labels, annotations, finalizers, object.spec]));
    };
    return [await this.cluster(), ...(await this.bindings()), ...works]
      .filter(marked)
      .map(({ metadata }) => metadata.name);
  }
}
