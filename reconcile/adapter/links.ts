import type { KubeClient } from '../../kube/client.js';
import type { PartialObject } from '../../kube/objects.js';
import type { ClusterReader } from '../../kube/reader.js';
import type { Kind, Reference } from '../../model/reference.js';
import type { Marks, MemberCluster } from './facts.js';

/** A cluster that credentials for a member have reached. */
export interface Candidate {
  hub: KubeClient;
  member: KubeClient;
  name: string;
  /** What is to be deleted there, if not the member as a whole. Another hub's member of that name may look alike. */
  scope?: 'tree' | 'orphans';
}

/** Where a hub keeps its own objects, and how they lead into its members. */
export interface HubLayout {
  /** A cluster that serves this kind is such a hub. */
  readonly workKind: Kind;
  readonly clusterKind: Kind;
  /** The hub's own, besides those of its members. */
  readonly systemNamespaces: readonly string[];
  /** The labels under which the hub's metrics name a cluster. */
  readonly seriesLabels: readonly string[];
  /** Where the hub keeps a member's Works. */
  namespaceOf(cluster: string): string;
  marksFor(cluster: string): Marks;
  /** Bindings, Works and the like. */
  isBookkeeping(kind: Kind): boolean;
  /** Whether a finalizer on an object of this kind would be copied to the members, where nobody removes it. */
  copiesFinalizersOf(kind: Kind): boolean;
  /** What to do about a refused write, if the hub's own guard refused it. */
  remedyFor?(refusal: string): string | undefined;
  /** Whether an object in a member says that this one of the hub's placed it, where the two differ in name. */
  wasPlacedBy?(placement: Reference, object: PartialObject): boolean;

  members(hub: ClusterReader): Promise<MemberCluster[]>;
  /** Where the hub records no id: whether a cluster shows traces of being that member. Undefined if none are due. */
  recognises(candidate: Candidate): Promise<boolean | undefined>;
}
