import type { KubeClient } from '../../kube/client.js';
import type { Credentials } from '../../kube/kubeconfig.js';
import type { PartialObject } from '../../kube/objects.js';
import type { Traits } from '../../model/evidence/traits.js';
import type { Capacity, Demand, Quota } from '../../model/fit.js';
import type { Entry, JsonPatch, Placed } from '../../model/lists.js';
import type { Kind, Reference } from '../../model/reference.js';
import type { Taint } from './taints.js';

/** The hub's object for a member. */
export interface MemberCluster extends PartialObject {
  /** The UID of the member's kube-system namespace, if the hub records it. */
  memberId?: string;
  ready: boolean;
  /** An agent in the member does the hub's work there, so the hub may have no way in. */
  hasAgent: boolean;
  taints: Taint[];
  /** Unset if the hub reports none. */
  capacity?: Capacity;
  /** A client with the credentials that the hub holds for it, if it holds any. The caller closes it. */
  connect?(hub: KubeClient): Promise<MemberCredentials | undefined>;
}

/** How to tell the hub's objects in a member. */
export interface Marks {
  /** Whether the object is the one that the hub placed. */
  prove(object: PartialObject, placed: Placed): boolean;
  /** For an object of which there is no record: whether it is marked as the hub's, and any cause to doubt that. */
  claim(object: PartialObject): { doubt?: string } | undefined;
  isMark(labelOrAnnotation: string): boolean;
  /** Whether an owner of this kind is the hub's way of holding an object. */
  isOwner(owner: Kind): boolean;
  /** The mark that forbids deleting the object, if it has one. */
  protectionOf(object: PartialObject): string | undefined;
  /** The labels that can be such a mark. */
  readonly protectingLabels?: string[];
}

/** What joining made on the hub. */
export interface Registration {
  /** Goes with the cluster's object. */
  owned: PartialObject[];
  /** Has to be deleted afterwards. */
  extra: PartialObject[];
  kept: Entry[];
}

/** What joining made in the member. */
export interface Grant {
  /** The hub's own credentials do not depend on these. */
  independent: PartialObject[];
  /** They depend on these. Deleting the first ends them, and it can own the rest. */
  chain: PartialObject[];
  kept: Entry[];
}

/** What emptying a member will ask of the rest of the fleet. */
export interface Outlook {
  /** The hub's objects that will be edited, besides the cluster's own. */
  edited: PartialObject[];
  clusters: MemberCluster[];
  demands: Demand[];
  /** Those that the hub knows of, and why some could not be read. */
  quotas: Quota[];
  quotasUnread?: string;
}

/** What the hub cannot take away while it leaves this object. */
export type Companions = (object: Reference) => Reference[];

/** One rule by which the hub changes what it places in some clusters. */
export interface Override {
  policy: Reference;
  selects(object: Reference, labels: Record<string, string>): boolean;
  appliesIn(cluster: string): boolean;
  /** What it sets, in words. Two rules that set the same have the same words. */
  fields: string[];
}

/** A policy that names a member. It has no `patch` if taking the name out would leave it naming none, and so all. */
export interface Naming {
  policy: Reference;
  patch?: JsonPatch;
}

/** The hub's evidence that it cannot finish its work in the member. */
export interface Downtime {
  why: string;
  since?: string;
  /** The evidence may yet turn out to be a wrong clock. */
  unsure?: boolean;
  /** Its Works hang for another cause than a member that may come back. */
  stuck?: boolean;
}

/** What the hub would put into the member once nothing of unmoor's keeps it away. */
export interface Arrival {
  object: Reference;
  traits?: Traits;
  /** It ignores the cordon, so it may have been there since the last drain. */
  ignoresCordon?: boolean;
  /** It holds objects that cannot be read. */
  isOpaque?: boolean;
}

/** Reasons of the risks that say who else a member serves. The first two are this hub's own stake. */
export const [MEMBER_IS_HUB, JOINED_TWICE, OTHER_HUB] = ['MemberIsHub', 'JoinedTwice', 'OtherHub'] as const;

/** What is asked of a hub without regard to one member. */
export interface Fleet {
  readonly clusterKind: Kind;
  /** Read afresh. */
  clusters(labelSelector?: string): Promise<MemberCluster[]>;
  /** Where the hub keeps a member's Works. */
  namespaceOf(cluster: string): string;
}

export interface MemberCredentials {
  api: KubeClient;
  fingerprint: string;
  /** Set for those that the hub holds. */
  credentials?: Credentials;
}
