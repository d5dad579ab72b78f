import type { KubeClient } from '../../kube/client.js';
import { Informer } from '../../kube/informer.js';
import { type KubeObject, referenceTo } from '../../kube/objects.js';
import { addressOf, type Kind, type Reference } from '../../model/reference.js';
import type { MemberOperations } from '../../reconcile/adapter/contract.js';
import type { Adapter, Hub } from '../../reconcile/adapter/hub.js';
import { namingIn } from '../../reconcile/adapter/naming.js';
import { Listeners, SnapshotCache } from '../../reconcile/adapter/watches.js';
import { hasOwnWorks, leavingAmong } from '../../reconcile/cluster/target.js';
import { wishesOf } from '../../reconcile/eviction/choice.js';
import { asLabelled, asWidened } from '../../reconcile/succession/foresight.js';
import { marks } from './api/applied-works.js';
import { type Cluster, Heartbeats, parseRecord } from './api/cluster.js';
import * as names from './api/names.js';
import { parseBinding, parseEviction, parsePlacement, parseWork } from './api/objects.js';
import { OtherWorks } from './api/other-works.js';
import { readOverrides } from './api/overrides.js';
import { HubSnapshot } from './api/snapshot.js';
import { placesOf } from './eviction/destinations.js';
import { evict } from './eviction/evict.js';
import { conflictsIn } from './eviction/keep.js';
import { companionsIn } from './eviction/left.js';
import { outlookOf } from './eviction/outlook.js';
import { plan } from './eviction/plan.js';
import { labelConflicts } from './eviction/removal.js';
import { hubLinks } from './links/index.js';
import { deletionConflicts, hubPermissions, readRegistration } from './membership/access.js';
import { downtime, forget, rollBack } from './membership/leave.js';
import { sharingOf } from './membership/sharing.js';
import { signs } from './membership/signs.js';
import { finalizeWorks, placedIn } from './membership/works.js';
import { orphanRules } from './orphans/index.js';
import { arrivalsIn } from './restore/arrivals.js';
import { successionOf } from './succession/index.js';

const { MEMBER_CLUSTER, INTERNAL_MEMBER_CLUSTER, memberNamespaceOf } = names;

export const kubefleet: Adapter = { signs, links: hubLinks, open };

function open(api: KubeClient): Hub {
  const listeners = new Listeners();
  const heartbeats = new Heartbeats();
  const watch = <T>(kind: Kind, parse: (object: KubeObject) => T): Informer<T> =>
    new Informer(api, kind, { parse, onChange: listeners.notify });
  // Heartbeats change these all the time, so they wake nobody.
  const members = new Informer(api, MEMBER_CLUSTER, { parse: parseRecord });
  const internals = new Informer(api, INTERNAL_MEMBER_CLUSTER, { parse: parseRecord });
  const bindings = names.BINDINGS.map((kind) => watch(kind, parseBinding));
  const placements = names.PLACEMENTS.map((kind) => watch(kind, parsePlacement));
  const evictions = watch(names.EVICTION, parseEviction);
  const budgets = watch(names.BUDGET, ({ metadata }) => metadata.name);
  const shared = [...bindings, ...placements, evictions, budgets, members, internals];
  const all = async <T>(informers: Informer<T>[]): Promise<T[]> =>
    (await Promise.all(informers.map((informer) => informer.items()))).flat();
  const clusters = async (): Promise<Cluster[]> =>
    heartbeats.clustersOf(await members.items(), await internals.items());

  function operationsFor({ name }: Reference, onChange: () => void): MemberOperations {
    const namespace = memberNamespaceOf(name);
    const works = new Informer(api, names.WORK, { namespace, parse: parseWork, onChange });
    const otherWorks = new OtherWorks(api, onChange);
    listeners.add(onChange);
    // Works before bindings: a Work that is listed then has its binding listed too, or is truly an orphan.
    const snapshots = new SnapshotCache([works, ...shared], async (pass) => {
      const own = await hasOwnWorks(pass);
      const contents = {
        works: own ? await works.items() : [],
        bindings: await all(bindings),
        placements: asWidened(pass, await all(placements), names.NAME_LISTS),
        evictions: await evictions.items(),
        budgets: await budgets.items(),
        clusters: asLabelled(pass, await clusters()),
        internal: (await internals.items()).find(({ metadata }) => own && metadata.namespace === namespace),
        worksIn: otherWorks.readerFor(pass),
      };
      return new HubSnapshot(name, contents, leavingAmong(pass, contents.clusters), wishesOf(pass));
    });

    return {
      api,
      layout: hubLinks,
      namespace,
      cordon: names.CORDON,
      marks,
      sharing: sharingOf(clusters),
      succession: successionOf((pass) => snapshots.of(pass)),
      clusterFinalizers: [names.CLUSTER_FINALIZER, names.PROFILE_FINALIZER],
      sparesContainers: false,
      refresh: () => snapshots.refresh(),
      close() {
        listeners.delete(onChange);
        works.close();
        otherWorks.close();
      },
      cluster: async () => (await clusters()).find(({ metadata }) => metadata.name === name),
      clusters,
      downtime: async (pass) => downtime(pass, await snapshots.of(pass), heartbeats),
      permissions: () => Promise.resolve(hubPermissions(name)),
      memberPermissions: () => Promise.resolve([{ ...names.APPLIED_WORK, verbs: ['list', 'delete'] }]),
      // The agent dials the hub, which has no credentials for the member and has made nothing there.
      grant: () => Promise.resolve({ independent: [], chain: [], kept: [] }),
      registration: async (pass) => readRegistration(pass, await clusters()),
      works: async (pass) => (await snapshots.of(pass)).contents.works,
      placed: async (pass) => placedIn(await snapshots.of(pass)),
      doubtAbout: () => Promise.resolve(undefined),
      async conflicts(pass, unseen) {
        const snapshot = await snapshots.of(pass);
        return [
          ...conflictsIn(snapshot, unseen),
          ...labelConflicts(snapshot, pass.now),
          ...(await deletionConflicts(pass)),
        ];
      },
      companions: async (pass) => companionsIn(await snapshots.of(pass)),
      placementKinds: names.PLACEMENTS,
      async hostsOf(pass, object) {
        const snapshot = await snapshots.of(pass);
        const move = snapshot.moves.find(({ manifests }) =>
          manifests.some((it) => addressOf(it.object) === addressOf(object)),
        );
        return placesOf(snapshot, move?.placement).flatMap(({ cluster }) => snapshot.cluster(cluster) ?? []);
      },
      overrides: async () => readOverrides(api, await clusters()),
      namedIn: async (pass) =>
        (await snapshots.of(pass)).contents.placements.flatMap((it) => namingIn(referenceTo(it), it.spec, name)),
      plan: async (pass, member) => plan(pass, await snapshots.of(pass), member),
      outlook: async (pass) => outlookOf(pass, await snapshots.of(pass)),
      evict: async (pass) => evict(pass, await snapshots.of(pass)),
      finalizeWorks: async (pass) => finalizeWorks(pass, await snapshots.of(pass)),
      // Every Work comes from a binding, so none is left by now.
      withdraw: () => Promise.resolve(true),
      forget: async (pass) => forget(pass, await snapshots.of(pass)),
      rollBack: async (pass) => rollBack(pass, await snapshots.of(pass)),
      arrivals: async (pass) => arrivalsIn(await snapshots.of(pass)),
    };
  }

  return {
    clusterKind: MEMBER_CLUSTER,
    async clusters(labelSelector) {
      const read = async (kind: Kind, options = {}): Promise<ReturnType<typeof parseRecord>[]> =>
        (await api.snapshot(kind, options, parseRecord)).items;
      return heartbeats.clustersOf(await read(MEMBER_CLUSTER, { labelSelector }), await read(INTERNAL_MEMBER_CLUSTER));
    },
    watchedClusters: clusters,
    namespaceOf: memberNamespaceOf,
    layout: hubLinks,
    orphans: orphanRules,
    operationsFor,
    close: () => shared.forEach((informer) => informer.close()),
  };
}
