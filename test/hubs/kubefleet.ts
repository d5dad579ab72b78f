// A KubeFleet hub as data, and passes over it. member1 leaves, and no member can be asked.
import { parseBinding, parsePlacement, parseWork } from '../../hubs/kubefleet/api/objects.js';
import { byBinding, HubSnapshot } from '../../hubs/kubefleet/api/snapshot.js';
import { readStatus } from '../../model/evidence/status.js';
import { traitsOf } from '../../model/evidence/traits.js';
import { Ledger } from '../../model/ledger.js';
import { requestSchema } from '../../model/request.js';
import { newSummary } from '../../model/transitions.js';
import { MemberPass } from '../../reconcile/adapter/contract.js';
import { Sightings } from '../../reconcile/evidence/sightings.js';
import { SessionState } from '../../reconcile/session-state.js';

const apiVersion = 'placement.kubernetes-fleet.io/v1beta1';
const MEMBERS = ['member1', 'member2', 'member3'];
const holds = (type: string) => ({ type, status: 'True', observedGeneration: 1 });

export interface Situation {
  policy: object;
  strategy?: object;
  /** What unmoor has recorded on the placement. */
  edits?: object;
  /** What each member has been given, all of it applied and available. */
  copies: Record<string, any[]>;
  /** The members whose bindings unmoor has ranked last. */
  demoted?: string[];
  leaving?: string[];
  /** An object as it was read in member1, where it owns nothing. */
  sighted?: any;
}

function workOf(member: string, manifests: any[], applyStrategy?: object) {
  const manifestConditions = manifests.map(({ apiVersion, kind, metadata }) => {
    const [version, group] = apiVersion.split('/').reverse();
    return { identifier: { group, version, kind, ...metadata }, conditions: [holds('Applied'), holds('Available')] };
  });
  const labels = { 'kubernetes-fleet.io/parent-resource-binding': member };
  return parseWork({
    apiVersion,
    kind: 'Work',
    metadata: { name: 'shop-work', uid: `work-${member}`, generation: 1, labels },
    spec: { workload: { manifests }, applyStrategy },
    status: { conditions: [holds('Applied')], manifestConditions },
  } as any);
}

function snapshotOf({ policy, strategy, edits, copies, demoted = [], leaving = [] }: Situation, heartbeat: string) {
  const placement = parsePlacement({
    apiVersion,
    kind: 'ClusterResourcePlacement',
    metadata: { name: 'shop', uid: 'shop', annotations: edits && { 'unmoor.io/edits': JSON.stringify(edits) } },
    spec: { policy, strategy },
  } as any);
  const bindings = Object.keys(copies).map((name) => {
    const clusterScore = { priorityScore: demoted.includes(name) ? -1_000_000 : 0 };
    return parseBinding({
      apiVersion,
      kind: 'ClusterResourceBinding',
      metadata: { name, uid: `binding-${name}`, generation: 1, labels: { 'kubernetes-fleet.io/parent-CRP': 'shop' } },
      spec: { state: 'Bound', targetCluster: name, clusterDecision: { clusterScore } },
      status: { conditions: [holds('WorkSynchronized'), holds('Available')] },
    } as any);
  });
  const clusters = MEMBERS.map((name) => ({
    metadata: { name, uid: name, labels: { 'kubernetes-fleet.io/member-name': name }, annotations: {} },
    spec: { heartbeatPeriodSeconds: 60 },
    ready: true,
    taints: [],
    heartbeat,
  }));
  const worksOf = (name: string) => [workOf(name, copies[name], placement.spec.strategy.applyStrategy)];
  const contents: any = {
    clusters,
    placements: [placement],
    bindings,
    works: worksOf('member1'),
    evictions: [],
    budgets: [],
    worksIn: async (name: string) => byBinding(worksOf(name)),
  };
  return new HubSnapshot('member1', contents, new Set(['member1', ...leaving]), {});
}

function sightingOf(object) {
  const pods = { ready: 0, available: 0, wanted: 0 };
  const dependents = { pods, running: 0, ended: 0, mountedClaims: [], ownedClaims: [] };
  const traits = traitsOf({ ...object, ...object.metadata }, object);
  return { status: readStatus(object, object.status), traits, dependents };
}

/** The second of two passes of a drain, between which every member has sent a heartbeat. */
export async function passOver(situation: Situation, step: (pass: MemberPass, snapshot: HubSnapshot) => unknown) {
  const request = requestSchema.parse({
    by: 'test',
    hub: { id: 'hub', name: 'hub' },
    target: { apiVersion: 'cluster.kubernetes-fleet.io/v1', kind: 'MemberCluster', name: 'member1', uid: 'member1' },
  });
  const summary = newSummary('id', 'drain', request, new Date(0).toISOString());
  const state = new SessionState({ kubeconfigs: { find: async () => ({ files: [] }) } }, summary);
  const session: any = Object.assign(state, { member: async () => undefined });
  const { sighted } = situation;
  state.cache(Sightings).of = (cluster, { name }) =>
    cluster === 'member1' && name === sighted?.metadata.name ? { sighting: sightingOf(sighted) } : {};
  let pass: MemberPass;
  for (const heartbeat of ['first', 'second']) {
    const snapshot = snapshotOf(situation, heartbeat);
    const hub: any = { cluster: async () => snapshot.cluster('member1') };
    pass = new MemberPass(session, hub, new Ledger(), true);
    await step(pass, snapshot);
  }
  return pass;
}
