import type { Entry, Placed } from '../../model/lists.js';
import type { Reference } from '../../model/reference.js';
import type { KubeClient } from '../kube/client.js';
import type { Header } from '../kube/objects.js';
import type { Permission } from '../kube/permissions.js';
import type { MemberView } from '../member/view.js';
import type { Look } from '../survey/look.js';

/** The hub's object for a member. */
export interface MemberCluster extends Header {
  /** The UID of the member's kube-system namespace. */
  memberId?: string;
  ready: boolean;
  /** An agent in the member does the hub's work there, so the hub may have no way in. */
  hasAgent: boolean;
  taints: { key: string; value?: string; effect: string }[];
}

export interface Hub {
  clusters(): Promise<MemberCluster[]>;
  /** `onChange` is called when something changes that the departure depends on. */
  depart(target: Reference, onChange: () => void): Departure;
}

/** How to tell the hub's objects in a member. */
export interface Marks {
  /** Whether the object is the one that the hub placed. */
  prove(object: Header, placed: Placed): boolean;
  /** For an object of which there is no record: whether it is marked as the hub's, and any cause to doubt that. */
  claim(object: Header): { doubt?: string } | undefined;
  isMark(labelOrAnnotation: string): boolean;
  /** The mark that forbids deleting the object, if it has one. */
  protectionOf(object: Header): string | undefined;
}

/** What joining made on the hub. */
export interface Registration {
  /** Goes with the cluster's object. */
  owned: Header[];
  /** Has to be deleted afterwards. */
  extra: Header[];
  kept: Entry[];
}

/** What joining made in the member. */
export interface Grant {
  /** The hub's own credentials do not depend on these. */
  independent: Header[];
  /** They depend on these. Deleting the first ends them, and it can own the rest. */
  chain: Header[];
  kept: Entry[];
}

/** One member leaving one hub. A method that takes a look notes its findings there, and says whether it is done. */
export interface Departure {
  readonly api: KubeClient;
  readonly marks: Marks;
  /** The labels under which the hub's metrics name a cluster. */
  readonly seriesLabels: readonly string[];

  refresh(): Promise<void>;
  close(): void;

  /** Whichever cluster has the target's name now. */
  cluster(): Promise<MemberCluster | undefined>;
  permissions(cluster: MemberCluster): Permission[];
  /** What unmoor needs in the member to remove the grant. */
  memberPermissions(cluster: MemberCluster): Permission[];
  /** A client with the credentials that the hub holds for the member, if it holds any. */
  connectToMember(): Promise<{ api: KubeClient; fingerprint: string } | undefined>;
  registration(): Promise<Registration>;
  grant(member: MemberView | undefined): Promise<Grant>;
  /** What the hub places in the member at this moment. */
  placed(look: Look): Promise<Placed[]>;

  /** Why an object that has the hub's marks, but of which it has no record, may not be this hub's. */
  doubtAbout(look: Look, stray: Header): Promise<string | undefined>;

  plan(look: Look, member: MemberView | undefined): Promise<void>;
  evict(look: Look): Promise<boolean>;
  finalizeWorks(look: Look): Promise<boolean>;
  /** Removes what the hub places in every member, so that deleting the cluster takes nothing with it. */
  withdraw(look: Look): Promise<boolean>;
  /** Once the cluster is being deleted: done when the hub needs the member no more, and nothing names it. */
  forget(look: Look): Promise<boolean>;
  rollBack(look: Look): Promise<boolean>;
}
