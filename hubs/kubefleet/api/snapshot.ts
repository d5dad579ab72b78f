import { NAMESPACE } from '../../../kube/objects.js';
import { isContainer, roleOf } from '../../../model/roles.js';
import { selects } from '../../../model/selector.js';
import type { Manifest } from '../../../reconcile/adapter/manifest.js';
import { tolerates } from '../../../reconcile/adapter/taints.js';
import { Choice, type Wishes } from '../../../reconcile/eviction/choice.js';
import type { Cluster, MemberRecord } from './cluster.js';
import { CORDON } from './names.js';
import {
  type Binding,
  currentCondition,
  type Eviction,
  isLive,
  keyOf,
  type Placement,
  placementKeyOf,
  termsOf,
  type Work,
} from './objects.js';

/** A binding on the leaving cluster, and what it has put there. */
export interface Move {
  binding: Binding;
  placement?: Placement;
  works: Work[];
  manifests: Manifest[];
}

/** What one binding has put into one cluster. */
export interface Copy {
  cluster: string;
  /** Unset for Works that have outlived it. */
  binding?: Binding;
  works: Work[];
}

export interface Contents {
  clusters: Cluster[];
  placements: Placement[];
  bindings: Binding[];
  works: Work[];
  evictions: Eviction[];
  /** The names of the placements that have a disruption budget. */
  budgets: string[];
  internal?: MemberRecord;
  /** The Works of another member, by the keys of their bindings. */
  worksIn: (cluster: string) => Promise<Map<string, Work[]>>;
}

/** The hub at one moment, as it bears on one leaving cluster. */
export class HubSnapshot {
  /** Every binding that names the cluster, in any state. */
  readonly moves: Move[];
  readonly choice: Choice;
  readonly successor?: string;
  private readonly staying: Set<string>;
  private readonly clustersByName: Map<string, Cluster>;
  private readonly worksByBinding: Map<string, Work[]>;
  private readonly bindingsByPlacement = new Map<string, Binding[]>();

  constructor(
    readonly name: string,
    readonly contents: Contents,
    /** This cluster, and the others that are leaving. */
    private readonly leaving: ReadonlySet<string>,
    wishes: Wishes,
  ) {
    const { clusters, placements, bindings, works } = contents;
    this.successor = wishes.successor;
    this.clustersByName = new Map(clusters.map((cluster) => [cluster.metadata.name, cluster]));
    for (const binding of bindings) {
      const siblings = this.bindingsByPlacement.get(placementKeyOf(binding)) ?? [];
      this.bindingsByPlacement.set(placementKeyOf(binding), siblings);
      siblings.push(binding);
    }
    const placementsByKey = new Map(placements.map((placement) => [keyOf(placement.metadata), placement]));
    this.worksByBinding = byBinding(works);
    this.moves = bindings
      .filter(({ spec }) => spec.targetCluster === name)
      .map((binding): Move => {
        const own = this.worksByBinding.get(keyOf(binding.metadata)) ?? [];
        const placement = placementsByKey.get(placementKeyOf(binding));
        return { binding, placement, works: own, manifests: own.flatMap(({ manifests }) => manifests) };
      })
      .sort((a, b) => (keyOf(a.binding.metadata) < keyOf(b.binding.metadata) ? -1 : 1));
    // What is being deleted can no longer be chosen.
    const standing = works.filter(({ metadata }) => !metadata.deletionTimestamp);
    this.choice = new Choice(
      wishes,
      standing.flatMap(({ manifests }) => manifests),
    );
    this.staying = findStaying(this);
  }

  /** Whether it is left in place until the leave, which deletes nothing. */
  stays(it: Move | Work): boolean {
    return this.staying.has('binding' in it ? keyOf(it.binding.metadata) : it.bindingKey);
  }

  cluster(name: string): Cluster | undefined {
    return this.clustersByName.get(name);
  }

  /** Whether a copy there counts as a replacement. A dead member's bindings stay Available. */
  isHost(name: string): boolean {
    const cluster = this.cluster(name);
    return cluster?.ready === true && !cluster.metadata.deletionTimestamp && !this.leaving.has(name);
  }

  bindingsOf(placement: Placement): Binding[] {
    return this.bindingsByPlacement.get(keyOf(placement.metadata)) ?? [];
  }

  elsewhere(placement: Placement): Binding[] {
    return this.bindingsOf(placement).filter((binding) => isLive(binding) && this.isHost(binding.spec.targetCluster));
  }

  bindingIn(placement: Placement, cluster?: string): Binding | undefined {
    return this.bindingsOf(placement).find((binding) => isLive(binding) && binding.spec.targetCluster === cluster);
  }

  /** The successor, if the placement has it in the leaving cluster's place without any choice by the scheduler. */
  successorIn(placement: Placement): string | undefined {
    const { successor = '' } = this;
    return this.isHost(successor) && picks(placement, this.cluster(successor)) ? successor : undefined;
  }

  /** Those that the scheduler counts toward the placement. */
  counted(placement: Placement): Binding[] {
    return this.bindingsOf(placement).filter((binding) => {
      const cluster = this.cluster(binding.spec.targetCluster);
      return isLive(binding) && cluster !== undefined && !cluster.metadata.deletionTimestamp;
    });
  }

  async copyOf(binding: Binding): Promise<Copy> {
    const cluster = binding.spec.targetCluster;
    const works = cluster === this.name ? this.worksByBinding : await this.contents.worksIn(cluster);
    return { cluster, binding, works: works.get(keyOf(binding.metadata)) ?? [] };
  }

  /** A copy stays when its cluster stops fitting, but only until the policy changes. */
  wouldDropOthers(placement: Placement): boolean {
    const others = this.bindingsOf(placement).filter(
      (binding) => isLive(binding) && !this.leaving.has(binding.spec.targetCluster),
    );
    const unforeseeable = termsOf(placement).some((term) => 'propertySelector' in term);
    return others.some(({ spec }) => {
      const cluster = this.cluster(spec.targetCluster);
      return unforeseeable || !cluster?.ready || !admits(placement, cluster);
    });
  }

  /** The clusters that the scheduler could add. A forecast: it knows nothing of property selectors or spread. */
  candidatesFor(placement: Placement): Cluster[] {
    const { placementType } = placement.spec.policy;
    const taken = new Set(
      this.bindingsOf(placement)
        .filter(isLive)
        .map(({ spec }) => spec.targetCluster),
    );
    const fits = (cluster: Cluster): boolean =>
      this.isHost(cluster.metadata.name) && !taken.has(cluster.metadata.name) && admits(placement, cluster);
    return placementType === 'PickFixed' ? [] : this.contents.clusters.filter(fits);
  }
}

export function admits(placement: Placement, { metadata, taints }: Cluster): boolean {
  const terms = termsOf(placement);
  return (
    taints.every((taint) => tolerates(placement.spec.policy.tolerations, taint)) &&
    (terms.length === 0 || terms.some(({ labelSelector }) => selects(labelSelector ?? {}, metadata.labels)))
  );
}

/** Whether it is sure to have a copy there. A PickN never is. */
export function picks(placement: Placement, cluster?: Cluster): boolean {
  const { placementType, clusterNames } = placement.spec.policy;
  if (!cluster || placementType === 'PickN') return false;
  return placementType === 'PickFixed' ? clusterNames.includes(cluster.metadata.name) : admits(placement, cluster);
}

export function byBinding(works: Work[]): Map<string, Work[]> {
  const grouped = new Map<string, Work[]>();
  for (const work of works) grouped.set(work.bindingKey, [...(grouped.get(work.bindingKey) ?? []), work]);
  return grouped;
}

/** As a disruption budget counts it. It is no evidence that anything runs. */
export function isAvailable(binding: Binding): boolean {
  return binding.spec.state === 'Bound' && currentCondition(binding, 'Available')?.status === 'True';
}

/** An evicted binding would come straight back. */
export function ignoresCordon({ spec: { policy } }: Placement): boolean {
  return policy.placementType === 'PickFixed' || tolerates(policy.tolerations, CORDON);
}

/** It applies nothing. Its Works may be ahead of the placement or behind it. */
export function onlyCompares({ placement, works }: Move): boolean {
  return placement?.spec.strategy.applyStrategy?.type === 'ReportDiff' || works.some((work) => work.onlyCompares);
}

/** Only a staged update run binds its bindings, or notices a change to one. */
export function isExternal({ spec }: Placement): boolean {
  return spec.strategy.type === 'External';
}

/** Its owner allows no copy beyond its count. */
export function forbidsSurge({ spec: { policy, strategy } }: Placement): boolean {
  return policy.placementType === 'PickN' && Number.parseInt(String(strategy.rollingUpdate.maxSurge)) === 0;
}

/*
 * Removing a binding deletes all that it placed, and a leave deletes nothing. So a binding that carries a kept object
 * stays until the leave, after which unmoor itself deletes the rest of its objects in the member.
 */

/** Whether the objects of these Works, other than those kept, may need the ones that a binding has placed. */
export function isNeededBy(works: Work[], snapshot: HubSnapshot, { binding, manifests }: Move): boolean {
  const own = manifests.map(({ object }) => object);
  const namespaces = new Set(own.filter(({ kind }) => kind === NAMESPACE.kind).map(({ name }) => name));
  const runs = (object: (typeof own)[number]): boolean => ['workload', 'custom'].includes(roleOf(object));
  const others = works
    .filter((work) => work.bindingKey !== keyOf(binding.metadata))
    .map((work) => going(snapshot, work.manifests).map(({ object }) => object));
  return others.some((objects) => {
    // Two that both carry containers would wait for each other.
    const plain = !objects.some(isContainer);
    if (plain && objects.some(({ namespace }) => namespace && namespaces.has(namespace))) return true;
    if (namespaces.size > 0 || own.some(runs)) return false;
    const scope = binding.metadata.namespace;
    return objects.some((object) => runs(object) && (scope ? object.namespace === scope && plain : true));
  });
}

/** Those that do not stay in the member. */
export function going(snapshot: HubSnapshot, manifests: Manifest[]): Manifest[] {
  return manifests.filter(({ object }) => !snapshot.choice.reasonToKeep(object));
}

/** The keys of the bindings whose Works stay until the leave: for a kept object, or for what the others there need. */
function findStaying(snapshot: HubSnapshot): Set<string> {
  const works = snapshot.contents.works.filter(({ metadata }) => !metadata.deletionTimestamp);
  const keeping = works.filter(({ manifests }) => going(snapshot, manifests).length < manifests.length);
  const keys = new Set(keeping.map(({ bindingKey }) => bindingKey));
  for (let known = 0; known < keys.size && !snapshot.choice.wishes.keepWorkloads;) {
    known = keys.size;
    const staying = works.filter(({ bindingKey }) => keys.has(bindingKey));
    for (const move of snapshot.moves) {
      const key = keyOf(move.binding.metadata);
      if (!keys.has(key) && isNeededBy(staying, snapshot, move)) keys.add(key);
    }
  }
  return keys;
}
