import type { KubeClient } from '../../kube/client.js';
import { Informer } from '../../kube/informer.js';
import { kindOf } from '../../model/kinds.js';
import { addressOf, type Reference } from '../../model/reference.js';
import type { MemberOperations, MemberPass } from '../../reconcile/adapter/contract.js';
import type { Adapter, Hub } from '../../reconcile/adapter/hub.js';
import { Listeners, SnapshotCache } from '../../reconcile/adapter/watches.js';
import { staysDrained } from '../../reconcile/cluster/drained.js';
import { hasOwnWorks, leavingAmong } from '../../reconcile/cluster/target.js';
import { wishesOf } from '../../reconcile/eviction/choice.js';
import { asLabelled, asWidened } from '../../reconcile/succession/foresight.js';
import { type Binding, includes, parseBinding, targetsOf } from './api/binding.js';
import { type Cluster, parseCluster, usualCluster } from './api/cluster.js';
import { marksFor } from './api/marks.js';
import {
  CLUSTER,
  CLUSTER_FINALIZER,
  CLUSTER_RESOURCE_BINDING,
  CORDON,
  executionNamespaceOf,
  RESOURCE_BINDING,
  WORK,
} from './api/names.js';
import { NAME_LISTS, policiesNaming, readOverrides } from './api/policies.js';
import { unsupportedIn } from './api/schema.js';
import { hasLeft, HubSnapshot } from './api/snapshot.js';
import { parseWork } from './api/work.js';
import { fixturesOf, noteFormerPlaces, viewOf, withoutFixtures } from './eviction/drain.js';
import { evict } from './eviction/evict.js';
import { conflictsIn } from './eviction/keep.js';
import { companionsIn, settleLeft, withoutLeft } from './eviction/left.js';
import { FEDERATED_QUOTA, outlookOf } from './eviction/outlook.js';
import { plan } from './eviction/plan.js';
import { providerRisks } from './eviction/providers.js';
import { sightCopies } from './eviction/sight.js';
import { hubLinks } from './links/index.js';
import { downtime, forget } from './membership/forget.js';
import { memberPermissions, readGrant } from './membership/grant.js';
import { agentRightsOf, hubPermissions, readRegistration } from './membership/registration.js';
import { sharingOf } from './membership/sharing.js';
import { signs } from './membership/signs.js';
import { doubtAbout } from './membership/strays.js';
import { finalizeWorks, placedBy, withdraw } from './membership/works.js';
import { orphanRules } from './orphans/index.js';
import { arrivalsIn } from './restore/arrivals.js';
import { planRestore, restore, settleReturns } from './restore/restore.js';
import { turnAllBack } from './restore/returning.js';
import { rollBack } from './restore/roll-back.js';
import { successionOf } from './succession/index.js';

interface Shared {
  api: KubeClient;
  listeners: Listeners;
  clusters: Informer<Cluster>;
  bindings: Informer<Binding>[];
}

export const karmada: Adapter = {
  signs,
  links: hubLinks,
  open(api: KubeClient): Hub {
    const listeners = new Listeners();
    const clusters = new Informer(api, CLUSTER, { parse: parseCluster });
    const bindings = [RESOURCE_BINDING, CLUSTER_RESOURCE_BINDING].map(
      (kind) => new Informer(api, kind, { parse: parseBinding, onChange: listeners.notify }),
    );
    return {
      clusterKind: CLUSTER,
      clusters: async (labelSelector) => (await api.snapshot(CLUSTER, { labelSelector }, parseCluster)).items,
      watchedClusters: () => clusters.items(),
      namespaceOf: executionNamespaceOf,
      layout: hubLinks,
      orphans: orphanRules,
      chartValues: {
        granting: ({ kind, namespace }) =>
          namespace && kind !== WORK.kind ? 'rbac.karmada.secretNamespaces' : undefined,
        agents: 'rbac.karmada.pullMembers',
      },
      quotaKind: FEDERATED_QUOTA,
      operationsFor: (target, onChange) => operationsFor({ api, listeners, clusters, bindings }, target, onChange),
      close: () => [clusters, ...bindings].forEach((informer) => informer.close()),
    };
  },
};

function operationsFor(
  { api, listeners, clusters, bindings }: Shared,
  { name, uid }: Reference,
  onChange: () => void,
): MemberOperations {
  const namespace = executionNamespaceOf(name);
  const works = new Informer(api, WORK, { namespace, parse: parseWork, onChange });
  listeners.add(onChange);

  const cluster = async (): Promise<Cluster | undefined> =>
    (await clusters.items()).find(({ metadata }) => metadata.name === name);
  let lastKnown = usualCluster(name);
  const own = async (): Promise<Cluster> =>
    (lastKnown = (await clusters.items()).find(({ metadata }) => metadata.uid === uid) ?? lastKnown);

  // Works before bindings: a Work that is listed then has its binding listed too, or is truly an orphan.
  const snapshots = new SnapshotCache([works, ...bindings, clusters], async (pass) => {
    const placed = (await hasOwnWorks(pass)) ? await works.items() : [];
    const bound = asWidened(pass, (await Promise.all(bindings.map((informer) => informer.items()))).flat(), NAME_LISTS);
    const all = asLabelled(pass, await clusters.items());
    return new HubSnapshot(
      name,
      all,
      bound,
      placed,
      wishesOf(pass),
      leavingAmong(pass, all),
      pass.ledger.items('inventory'),
    );
  });

  const moving = async (pass: MemberPass): Promise<HubSnapshot> =>
    kindOf(pass.summary).drainsMember
      ? withoutLeft(pass, withoutFixtures(await snapshots.of(pass)))
      : snapshots.of(pass);

  const sighted = async (pass: MemberPass): Promise<HubSnapshot> => {
    const snapshot = await moving(pass);
    await sightCopies(
      pass,
      snapshot,
      snapshot.copies.filter((copy) => !hasLeft(copy)),
    );
    return snapshot;
  };

  return {
    api,
    layout: hubLinks,
    namespace,
    cordon: CORDON,
    marks: marksFor(name),
    sharing: sharingOf((pass) => snapshots.of(pass)),
    succession: successionOf((pass) => snapshots.of(pass)),
    clusterFinalizers: [CLUSTER_FINALIZER],
    sparesContainers: true,
    refresh: () => snapshots.refresh(),
    close() {
      listeners.delete(onChange);
      works.close();
    },
    cluster,
    clusters: () => clusters.items(),
    downtime: async (pass) => downtime(pass, await snapshots.of(pass)),
    permissions: async () => hubPermissions(await own()),
    agentRights: async () => agentRightsOf(await own()),
    memberPermissions: async () => memberPermissions(await own()),
    registration: async (pass) => readRegistration(pass, await own(), await clusters.items()),
    grant: async (member) => readGrant(await own(), member),
    works: async (pass) => (await snapshots.of(pass)).works,
    placed: async (pass) => placedBy(await snapshots.of(pass)),
    doubtAbout: async (pass, stray) => doubtAbout(api, await snapshots.of(pass), stray),
    async conflicts(pass) {
      const snapshot = await sighted(pass);
      return [...conflictsIn(snapshot), ...(await unsupportedIn(pass, snapshot))];
    },
    isCutByUnjoin: (server) => /\/apis\/cluster\.karmada\.io\/[^/]+\/clusters\/[^/]+\/proxy(\/|$)/.test(server),
    sideEffects: async (pass, maxAgeMs) => providerRisks(pass, await moving(pass), maxAgeMs),
    companions: async (pass) => companionsIn(await snapshots.of(pass)),
    async hostsOf(pass, object) {
      const snapshot = await snapshots.of(pass);
      const copy = snapshot.copies.find(({ template }) => addressOf(template) === addressOf(object));
      return snapshot.hosts.filter(({ metadata }) => copy && includes(targetsOf(copy.binding), metadata.name));
    },
    overrides: async () => readOverrides(api, await clusters.items()),
    namedIn: () => policiesNaming(api, name),
    outlook: async (pass) => outlookOf(pass, await moving(pass)),
    plan: async (pass, member) => plan(pass, await sighted(pass), member),
    async evict(pass) {
      const snapshot = await sighted(pass);
      // A terminated uncordon may have left some.
      if (!(await turnAllBack(pass, snapshot))) return false;
      if (kindOf(pass.summary).drainsMember) noteFormerPlaces(pass, snapshot);
      const settled = await settleLeft(pass, await snapshots.of(pass));
      return (await evict(pass, snapshot)) && settled;
    },
    finalizeWorks: async (pass) => finalizeWorks(pass, await moving(pass)),
    withdraw: async (pass) => withdraw(pass, await snapshots.of(pass)),
    forget: async (pass) => forget(pass, await snapshots.of(pass)),
    async rollBack(pass) {
      const snapshot = await snapshots.of(pass);
      settleReturns(pass, snapshot);
      if (!(await turnAllBack(pass, snapshot))) return false;
      // Only its hold keeps away a workload that tolerates the cordon.
      const lasting = pass.holdsReturns || staysDrained(pass, snapshot.cluster(name));
      return rollBack(
        pass,
        lasting ? viewOf(snapshot, { copies: snapshot.copies.filter((copy) => !hasLeft(copy)) }) : snapshot,
      );
    },
    arrivals: async (pass) => arrivalsIn(await snapshots.of(pass)),
    fixtures: async (pass) => fixturesOf(await snapshots.of(pass)),
    restoring: {
      plan: async (pass) => planRestore(pass, await snapshots.of(pass)),
      advance: async (pass) => restore(pass, await snapshots.of(pass)),
    },
  };
}
