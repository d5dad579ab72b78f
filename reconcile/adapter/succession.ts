import type { KubeObject } from '../../kube/objects.js';
import type { Risk } from '../../model/lists.js';
import type { Kind, Reference } from '../../model/reference.js';
import type { NameLists } from '../../model/succession/sites.js';
import type { Pass } from '../pass.js';

/** How some of the users' policies, and the successor's labels, would be after a replace's next edits. */
export interface Revision {
  policies: KubeObject[];
  labels: Record<string, string>;
}

/** What a hub knows of handing one member's place to another. The pass is about the old one. */
export interface Succession<P extends Pass> {
  /** The kinds that may name a cluster. An edit of an override starts and drops nothing. */
  readonly kinds: { overrides: Kind[]; others: Kind[] };
  readonly lists: NameLists;
  /** Whether a taint keeps the scheduler from the successor, and yet lets a move go there. */
  readonly reserves: boolean;
  /** What the edits would start or drop by themselves, at a cost. Each needs the outage gate. */
  risksOf(pass: P, revision: Revision): Promise<Risk[]>;
  /** Done when the edits can be made at no other cost. */
  prepare(pass: P, revision: Revision): Promise<boolean>;
  /** Done when the hub goes by these policies, none of which awaits an edit. */
  settle(pass: P, policies: KubeObject[]): Promise<boolean>;
  /** Whether undoing its edit is what moves its copy back, on a hub that cannot restore. */
  movesByEdit?(pass: P, policy: KubeObject): Promise<boolean>;
  /** What runs in the successor and not in the old cluster, other than by such a policy. */
  onlyInSuccessor(pass: P): Promise<Reference[]>;
}

/** The key of that taint. Its value is the old cluster's name. */
export const RESERVATION_KEY = 'unmoor.io/replacing';
