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
import { runPass } from '../../reconcile/loop.js';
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
  /** Those whose bindings it has ranked first. */
  favoured?: string[];
  leaving?: string[];
  /** member1 no longer has any of its objects. */
  emptied?: boolean;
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

function snapshotOf(situation: Situation, heartbeat: string) {
  const { policy, strategy, edits, copies, demoted = [], favoured = [], leaving = [] } = situation;
  const placement = parsePlacement({
    apiVersion,
    kind: 'ClusterResourcePlacement',
    metadata: { name: 'shop', uid: 'shop', annotations: edits && { 'unmoor.io/edits': JSON.stringify(edits) } },
    spec: { policy, strategy },
  } as any);
  const bindings = Object.keys(copies).map((name) => {
    const clusterScore = {
      priorityScore: demoted.includes(name) ? -1_000_000 : favoured.includes(name) ? 1_000_000 : 0,
    };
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
    works: copies.member1 ? worksOf('member1') : [],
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

type Step = (pass: MemberPass, snapshot: HubSnapshot) => unknown;

function sessionFor({ sighted, emptied }: Situation) {
  const request = requestSchema.parse({
    by: 'test',
    hub: { id: 'hub', name: 'hub' },
    target: { apiVersion: 'cluster.kubernetes-fleet.io/v1', kind: 'MemberCluster', name: 'member1', uid: 'member1' },
  });
  const summary = newSummary('id', 'drain', request, new Date(0).toISOString());
  const state = new SessionState({ kubeconfigs: { find: async () => ({ files: [] }) } }, summary);
  state.cache(Sightings).of = (cluster, { name }) => {
    if (cluster !== 'member1') return {};
    if (emptied) return { sighting: { absent: true } };
    return name === sighted?.metadata.name ? { sighting: sightingOf(sighted) } : {};
  };
  return Object.assign(state, { member: async () => undefined }) as any;
}

function passIn(session: any, snapshot: HubSnapshot, ledger: Ledger, fresh: boolean) {
  return new MemberPass(session, { cluster: async () => snapshot.cluster('member1') } as any, ledger, fresh);
}

/** The second of two passes of a drain, between which every member has sent a heartbeat. */
export async function passOver(situation: Situation, step: Step) {
  const session = sessionFor(situation);
  let pass: MemberPass;
  for (const heartbeat of ['first', 'second']) {
    const snapshot = snapshotOf(situation, heartbeat);
    await step((pass = passIn(session, snapshot, new Ledger(), true)), snapshot);
  }
  return pass;
}

/** As `passOver`, but as a reconcile runs it: on caches that show `cached`, and on `actual` if it asks for a fresh read. */
export async function passOverCache(cached: Situation, actual: Situation, step: Step, known = new Ledger()) {
  const session = sessionFor(actual);
  let [snapshot, pass]: [HubSnapshot?, MemberPass?] = [];
  for (const heartbeat of ['first', 'second']) {
    session.beginPass = async (ledger: Ledger, fresh: boolean) =>
      passIn(session, (snapshot = snapshotOf(fresh ? actual : cached, heartbeat)), ledger, fresh);
    ({ pass } = await runPass<MemberPass>(session, async (it) => !!(await step(it, snapshot)), known, false));
  }
  return pass;
}
