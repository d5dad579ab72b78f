import { readFile } from 'node:fs/promises';
import path from 'node:path';
import { parseAllDocuments } from 'yaml';
import { POD } from '../../kube/objects.js';
import * as place from '../../sandbox/manifests-kubefleet.js';
import * as make from '../../sandbox/manifests.js';
import * as kinds from '../../sandbox/stand-ins/kubefleet/kinds.js';
import { Store } from '../../sandbox/stand-ins/runtime/store.js';
import type { TestCluster } from './fleet-backend.js';
import { amendMember, type KubeFleet, openKubeFleet } from './kubefleet.js';
import { eventually, Scenario } from './scenario.js';
import { kubeconfigOfAccount } from './shipped-rbac.js';
import type { Worker } from './workers.js';

export const MEMBER1 = { ...kinds.MEMBER_CLUSTER, name: 'member1' };
export const MEMBER1_SPACE = { apiVersion: 'v1', kind: 'Namespace', name: 'fleet-member-member1' };

/** At a heartbeat a second, with times that are cut to the second. */
const MISSED_AFTER_MS = 6500;

export class KubeFleetScenario extends Scenario<KubeFleet> {
  constructor(options: { detached?: boolean; worker?: Worker } = {}) {
    super({ ...options, open: openKubeFleet });
  }

  /** At a heartbeat a second, a busy machine makes a living member look dead. These will not, until the next reset. */
  async keepAlive(names = this.fleet.members.map(({ name }) => name)) {
    await Promise.all(names.map((name) => amendMember(this.hub, name, { heartbeatPeriodSeconds: 200 })));
  }

  /** Waits until unmoor takes the member, whose agent has been stopped, for down. A plan is too dear to poll with. */
  async untilMissed(name: string) {
    await eventually(`${name} to fall silent`, async () => {
      const { status } = await this.read(this.hub, { ...kinds.MEMBER_CLUSTER, metadata: { name } });
      return Date.now() - Date.parse(status.agentStatus[0].lastReceivedHeartbeat) > MISSED_AFTER_MS;
    });
    await eventually('its heartbeats to be missed', async () =>
      (await this.plan({ cluster: name })).plan.risks.some(({ reason }) => reason === 'MemberDown'),
    );
  }

  get member3() {
    return this.fleet.members[2];
  }
  /** The input that lets a teardown look into member1. */
  get seen() {
    return { memberKubeconfig: this.member1.kubeconfig };
  }
  async drain(input: object = {}) {
    const request = { cluster: 'member1', kubeconfig: this.kubeconfig, ...this.seen };
    return (await this.unmoor.drain({ ...request, approve: ['plan'], ...input })).id;
  }

  /** A further namespace, for one of several situations that a teardown meets side by side. */
  space(name: string) {
    return `${this.ns}-${name}`;
  }
  webIn(name: string, options?: make.DeploymentOptions) {
    return make.deployment(this.space(name), 'web', options);
  }
  jobIn(space: string, name: string) {
    const [job, labels]: any[] = [this.job(name), { job: name }];
    job.metadata.namespace = space;
    // The hub's copy of a Job is given a selector, which a member would refuse without this.
    Object.assign(job.spec, { manualSelector: true, selector: { matchLabels: labels } });
    job.spec.template.metadata = { labels };
    return job;
  }
  /** Creates that namespace in the cluster, with these objects. */
  async fill(cluster: TestCluster, name: string, ...objects: make.NewObject[]) {
    for (const object of [make.namespace(this.space(name)), ...objects]) await cluster.api.create(object);
  }
  placementOf(name: string, policy = place.pickN(1), strategy?: kinds.Strategy) {
    return place.clusterPlacement(this.space(name), [place.selectNamespace(this.space(name))], policy, strategy);
  }
  /** Names an object without the test's namespace: `plain/web`, or `plain Namespace`. */
  short({ namespace, name, kind }: any) {
    const bare = (it: string) => it.replace(`${this.ns}-`, '').replace(this.ns, 'main');
    return namespace ? `${bare(namespace)}/${name}` : `${bare(name)} ${kind}`;
  }
  asked(gate) {
    return (gate?.objects ?? []).map((it) => `${this.short(it)}: ${it.reason}`).sort();
  }

  async readyIn(member: TestCluster, object) {
    return (await this.read(member, object))?.status?.readyReplicas ?? 0;
  }
  podsIn(member: TestCluster, name: string): Promise<any[]> {
    return member.api.list(POD, { namespace: this.space(name) });
  }
  /** All that unmoor may change of a placement and its bindings. */
  async asWritten(placement) {
    const { spec, metadata } = await this.read(this.hub, placement);
    const scores = (await this.bindingsOf(placement)).map((it) => it.spec.clusterDecision.clusterScore?.priorityScore);
    return { spec, edits: metadata.annotations['unmoor.io/edits'], shifted: scores.filter(Boolean) };
  }

  /** Places the test's namespace, with a Deployment `web`. A PickN lands on member1 alone, and could go anywhere. */
  async placeWeb(policy, copies: number) {
    const placement = place.clusterPlacement(this.ns, [place.selectNamespace(this.ns)], policy);
    await this.create(this.app('web'));
    await this.steered(policy?.placementType === 'PickN', placement, copies);
    return placement;
  }

  /** Creates a placement and waits for its copies, with the other members closed meanwhile if `toMember1`. */
  async steered(toMember1: boolean, placement, copies: number) {
    const taint = async (taints) => {
      await Promise.all((toMember1 ? ['member2', 'member3'] : []).map((it) => amendMember(this.hub, it, { taints })));
    };
    await taint([{ key: 'test.unmoor.io/steer', effect: 'NoSchedule' }]);
    await this.create(placement);
    await eventually('its copies to be available', async () => {
      const available = ({ status }) =>
        status?.conditions?.some((it) => it.type === 'Available' && it.status === 'True');
      return (await this.bindingsOf(placement)).filter(available).length === copies;
    });
    await taint(null);
  }

  /** Creates placements while the `closed` members are tainted, and waits until each has reported from every copy. */
  async onMember1(placements, closed = ['member2', 'member3'], rollOut?: () => Promise<void>) {
    const taint = (taints) => Promise.all(closed.map((name) => amendMember(this.hub, name, { taints })));
    const hasReported = ({ status }) =>
      status?.conditions?.some((it) => ['Available', 'DiffReported'].includes(it.type) && it.status === 'True');
    await taint([{ key: 'test.unmoor.io/steer', effect: 'NoSchedule' }]);
    await this.create(...placements);
    await rollOut?.();
    for (const placement of placements) {
      await eventually(`${placement.metadata.name} to be placed`, async () => {
        const bindings = await this.bindingsOf(placement);
        const { numberOfClusters, clusterNames } = placement.spec.policy;
        return bindings.length >= (numberOfClusters ?? clusterNames?.length ?? 1) && bindings.every(hasReported);
      });
    }
    await taint(null);
  }

  /** The function returned lists every member that has had a binding of the placement since, however briefly. */
  async followBindings({ metadata: { name } }) {
    const [bindings, hosts] = [new Store<kinds.Binding>(this.hub.api, kinds.CLUSTER_BINDING), new Set<string>()];
    bindings.onChange(({ metadata, spec }) => {
      if (metadata.labels['kubernetes-fleet.io/parent-CRP'] === name) hosts.add(spec.targetCluster);
    });
    this.afterTest(() => bindings.stop());
    await bindings.filled;
    return () => [...hosts].sort();
  }

  async bindingsOf({ metadata: { namespace, name } }): Promise<any[]> {
    return this.hub.api.list(namespace ? kinds.BINDING : kinds.CLUSTER_BINDING, {
      namespace,
      labelSelector: `kubernetes-fleet.io/parent-CRP=${name}`,
    });
  }
  async targetsOf(placement) {
    return (await this.bindingsOf(placement)).map(({ spec }) => spec.targetCluster).sort();
  }
  works(): Promise<any[]> {
    return this.hub.api.list(kinds.WORK, { namespace: MEMBER1_SPACE.name });
  }

  /** Applies the shipped manifest, and returns a kubeconfig for its ServiceAccount. */
  async shippedKubeconfig() {
    const manifest = await readFile(new URL('../../deploy/kubefleet-rbac.yaml', import.meta.url), 'utf8');
    for (const object of parseAllDocuments(manifest).map((document) => document.toJS())) {
      if (!(await this.has(this.hub, object))) await this.create(object);
    }
    return kubeconfigOfAccount(this.hub, 'unmoor', 'unmoor', path.join(this.stateDir, 'shipped.kubeconfig'));
  }
}
