import type { KubeClient } from '../../kube/client.js';
import { isAccessError } from '../../kube/errors.js';
import type { PartialObject } from '../../kube/objects.js';
import type { Permission } from '../../kube/permissions.js';
import { approvalOf } from '../../model/gates.js';
import type { Ledger } from '../../model/ledger.js';
import type { Entry, Kept, Placed, Risk } from '../../model/lists.js';
import { isAmong, names } from '../../model/parts.js';
import { isCovered } from '../../model/plan-summary.js';
import type { Reason } from '../../model/reasons.js';
import { groupKind, type Kind, type Reference, toReference } from '../../model/reference.js';
import { splitAdvance } from '../../model/request.js';
import { isContainer } from '../../model/roles.js';
import { isStopping } from '../../model/summary.js';
import { TIMINGS } from '../../model/timings.js';
import type { MemberView } from '../member/view.js';
import { Pass } from '../pass.js';
import type { SessionState } from '../session-state.js';
import type {
  Arrival,
  Companions,
  Downtime,
  Grant,
  Marks,
  MemberCluster,
  Naming,
  Outlook,
  Override,
  Registration,
} from './facts.js';
import type { HubLayout } from './links.js';
import type { Manifest } from './manifest.js';
import type { Signs } from './signs.js';
import type { Succession } from './succession.js';
import type { Taint } from './taints.js';

/** One member leaving one hub. A method that takes a pass notes its findings there, and says whether it is done. */
export interface MemberOperations {
  readonly api: KubeClient;
  readonly layout: HubLayout;
  readonly marks: Marks;
  readonly sharing: Sharing;
  readonly succession: Succession<MemberPass>;
  /** Where the hub keeps the member's Works. */
  readonly namespace: string;
  /** The taint that keeps new placements away, and leaves those that are there. */
  readonly cordon: Taint;
  /** The hub's own finalizers on the cluster's object. They wait for something else, so they are never forced. */
  readonly clusterFinalizers: readonly string[];
  /** Whether a Namespace or CRD can be withdrawn without being deleted. */
  readonly sparesContainers: boolean;

  refresh(): Promise<void>;
  close(): void;

  /** Whichever cluster has the target's name now. */
  cluster(): Promise<MemberCluster | undefined>;
  clusters(): Promise<MemberCluster[]>;
  downtime(pass: MemberPass): Promise<Downtime | undefined>;
  permissions(): Promise<Permission[]>;
  /** What joining granted the member's agent on the hub. An unjoin deletes it if it may, and else lists it as kept. */
  agentRights?(): Promise<Reference[]>;
  /** What unmoor needs in the member, besides the kinds that the hub placed. */
  memberPermissions(): Promise<Permission[]>;
  registration(pass: MemberPass): Promise<Registration>;
  grant(member: MemberView | undefined): Promise<Grant>;
  works(pass: MemberPass): Promise<(PartialObject & { manifests: Manifest[] })[]>;
  /** What the hub places in the member at this moment. */
  placed(pass: MemberPass): Promise<Placed[]>;
  /** Why an object that has the hub's marks, but of which it has no record, may not be this hub's. */
  doubtAbout(pass: MemberPass, stray: PartialObject): Promise<string | undefined>;

  /** What --keep and --stop-first ask for and cannot have. `unseen`: the member lives, but there is no way into it. */
  conflicts(pass: MemberPass, unseen: boolean): Promise<Risk[]>;
  /** Whether a way into the member at this address ends when the hub's own objects leave it. */
  isCutByUnjoin?(server: string): boolean;
  /** What the leaving of its workloads does to the hub's other objects. Each needs the outage gate before any copy goes. */
  sideEffects?(pass: MemberPass, maxAgeMs: number): Promise<Risk[]>;
  /** What has to stay with an object that a drain leaves, beyond what its manifest shows. */
  companions(pass: MemberPass): Promise<Companions>;
  /** The kinds that a risk may be about in place of what they place. */
  readonly placementKinds?: Kind[];
  /** The other living members to which the hub has scheduled an object by now. */
  hostsOf(pass: MemberPass, object: Reference): Promise<MemberCluster[]>;
  overrides(): Promise<Override[]>;
  /** The users' policies that name the member. */
  namedIn(pass: MemberPass): Promise<Naming[]>;

  plan(pass: MemberPass, member: MemberView | undefined): Promise<void>;
  /** For what `plan` has listed as moving. */
  outlook(pass: MemberPass): Promise<Outlook>;
  evict(pass: MemberPass): Promise<boolean>;
  finalizeWorks(pass: MemberPass): Promise<boolean>;
  /** Removes what the hub places in every member, or for one that is abandoned empties it, so that deleting the cluster takes nothing with it. */
  withdraw(pass: MemberPass): Promise<boolean>;
  /** Once the cluster is being deleted: done when the hub needs the member no more, and nothing names it. */
  forget(pass: MemberPass): Promise<boolean>;
  rollBack(pass: MemberPass): Promise<boolean>;
  /** What the hub would put into the member once that and the cordon are undone. */
  arrivals(pass: MemberPass): Promise<Arrival[]>;

  /** What a drain leaves in the member, as it goes only with the cluster. */
  fixtures?(pass: MemberPass): Promise<Placed[]>;
  /** Moves back the `formerPlaces` that its drains record, if the hub lets a placement be set. */
  readonly restoring?: { plan(pass: MemberPass): Promise<void>; advance(pass: MemberPass): Promise<boolean> };
}

/** With `unsure`, the claim could only not be ruled out. */
export type Claimed = Kept & { unsure?: boolean };

/** What a hub knows of who else has a stake in a member. */
export interface Sharing {
  /** The API groups of the hub's own kinds. */
  readonly groups: RegExp;
  /** What the hub places in any member, or could. */
  templates(pass: MemberPass): Promise<Reference[]>;
  /** Whether the hub has joined itself, so that what it places there are its own originals. */
  isHubItself(pass: MemberPass, member: MemberView | undefined): Promise<boolean>;
  /** The member's other memberships, of this hub or of another. */
  otherMemberships(pass: MemberPass, member: MemberView): Promise<Risk[]>;
  /** The reasons of those whose Works `claimedByOthers` does not read. */
  readonly unreadMemberships: Reason[];
  /** What such a membership has a claim to: of what joining made, and of `present`, which is what the hub placed. */
  claimedByOthers(pass: MemberPass, member: MemberView | undefined, present: PartialObject[]): Promise<Claimed[]>;
  /** For a verification: what looks abandoned, though a later membership that cannot be seen may be using it. */
  mayBeTended?(pass: MemberPass, member: MemberView): Promise<Risk[]>;
  /** Whether the hub places it for its own purposes, so that no workload is meant to use it. */
  isMachinery(object: Kind & { metadata: { name: string } }): boolean;
  /** Whether joining put it into the member's namespace on the hub. */
  isFromJoining(pass: MemberPass, object: PartialObject): Promise<boolean>;
  /** What other members need of that namespace. */
  neededInNamespace(pass: MemberPass): Promise<Entry[]>;
  /** Done when deleting the cluster's object takes along nothing that another needs. */
  handOver(pass: MemberPass): Promise<boolean>;
  /** What that takes on the hub, beyond the usual. */
  handOverPermissions?(pass: MemberPass): Promise<Permission[]>;
}

/** Looks at the world once, notes what should happen, and says whether the step is done. It writes nothing. */
export type Reconciler<L extends Pass = MemberPass> = (pass: L) => Promise<boolean>;

/** How things stand with a member that the hub cannot work in, or that cannot be looked into. */
export interface MemberHealth {
  /** The hub cannot finish its Works there. */
  down: boolean;
  unseen: boolean;
  /** It has been so for --dead-after. */
  dead: boolean;
  /** All that giving it up takes has been approved. */
  abandoned: boolean;
}

/** What a pass over a member may ask of its session. */
export interface MemberConnection extends SessionState {
  /** Undefined if there is no way into the member. */
  member(fresh: boolean): Promise<MemberView | undefined>;
  /** Lists the hub again. */
  refresh(): Promise<void>;
  /** How each kind of hub shows in a member. */
  readonly signs: Signs[];
}

/** One pass over a member that is leaving its hub. */
export class MemberPass extends Pass {
  readonly health: MemberHealth = { down: false, unseen: false, dead: false, abandoned: false };
  /** Replacements may start, but no old copy may be stopped or let go. */
  holdsReleases = false;
  /** If traffic alone is why: what that traffic reaches. */
  served?: Reference[];
  /** A rollback goes on, but nothing that has left the member may come back to it. */
  holdsReturns = false;
  /** A before-release hook is still to come, so every old copy stays, and one that could go takes no place in the wave. */
  awaitsHook = false;
  /** The risks that are asked about only once that hook has had its turn, each with what its traffic reaches. */
  readonly afterHook: { risk: Risk; served: Reference[] }[] = [];
  /** What is replaced only after its stop, and so not before that hook. */
  readonly toStop: Reference[] = [];
  /** A move has been kept from beginning. */
  hasQueue = false;
  private memberView?: Promise<MemberView | undefined>;

  constructor(
    readonly session: MemberConnection,
    readonly hub: MemberOperations,
    ledger: Ledger,
    fresh: boolean,
  ) {
    super(session.summary, ledger, fresh);
  }

  /** Undefined if there is no way into the member. Throws if there should be one and it fails. */
  member(): Promise<MemberView | undefined> {
    return (this.memberView ??= this.session.member(this.fresh).then((view) => {
      if (view) this.facts.memberId = view.id;
      return view;
    }));
  }

  /** For a member that has failed to answer. Any other error is thrown again. */
  waitForAccess(error: unknown): void {
    if (!isAccessError(error)) throw error;
    const remedy = 'Restore access to it, or repeat the command with --member-kubeconfig.';
    this.wait({ object: this.target, reason: 'MemberUnreachable', message: error.message, remedy });
  }

  /** Whatever still runs there is out of everyone's reach. */
  get isMemberLost(): boolean {
    return this.health.down && this.health.unseen;
  }

  /** A lost member's copy serves nobody, so once it is abandoned, a replacement that is stuck holds nothing up. */
  givesUpWaiting(waitedMs: number): boolean {
    const stuck = waitedMs >= TIMINGS.blockerAfterMs && !this.session.waitTracker.isAdvancing;
    return this.isMemberLost && this.health.abandoned && stuck;
  }

  /** Whether another move may begin, given whether the wave has a place for it. */
  mayBegin(hasSlot: boolean): boolean {
    const may = hasSlot && this.mayProceed();
    this.hasQueue ||= !may;
    return may;
  }

  inMember(object: Reference): Reference {
    return toReference({ ...object, cluster: this.target.name });
  }

  isLeft(object: Reference): boolean {
    return (
      this.ledger.size('left') > 0 && this.ledger.find('left', { ...this.inMember(object), reason: '' }) !== undefined
    );
  }

  /** Under --movable-only, leaves what a risk is about, or else `served`, in place of asking. False if it does not. */
  leavesInstead(risk: Risk, served: Reference[] = []): boolean {
    const { ledger, options, summary } = this;
    if (!options.movableOnly || isStopping(summary) || this.isExcused(risk)) return false;
    const isLeavable = (object: Reference): boolean =>
      (!!ledger.find('inventory', this.inMember(object)) || this.isPlacement(object)) &&
      !isContainer(object) &&
      !ledger.find('left', { ...this.inMember(object), reason: '' })?.chosen;
    const objects = [risk.object, ...served].filter(isLeavable);
    const reason = `left, as it cannot move without an outage (${risk.reason}): ${risk.message}`;
    for (const object of objects)
      ledger.put('left', { ...this.inMember({ ...object, uid: undefined }), reason, chosen: true });
    return objects.length > 0;
  }

  isPlacement(object: Reference): boolean {
    return !!this.hub.placementKinds?.some((it) => groupKind(it) === groupKind(object));
  }

  /** An approval of the whole gate does not undo --movable-only, but for traffic, which is moved outside unmoor. */
  private isExcused({ object, ...risk }: Risk): boolean {
    if (isCovered(this.ledger, risk)) return true;
    const { request, approvedInAdvance } = this.summary;
    const signer = this.damage.signerOf('outage', { ...object, ...risk });
    const advances = [...approvedInAdvance, ...(request.batch?.approve ?? []).map(splitAdvance)].filter(
      ({ gate }) => gate === 'outage',
    );
    return [...advances, ...(signer ? [signer] : [])].some(({ only }) =>
      only ? isAmong(only, { ...object, ...risk }) : risk.reason === 'ServesTraffic',
    );
  }

  /** As `holdsReleases`, but traffic does not hold back what it does not reach, once a person has let that go by itself. */
  holds(...objects: Reference[]): boolean {
    const { served, summary } = this;
    if (!this.holdsReleases || !served) return this.holdsReleases;
    const isOwn = (other: Reference): boolean => objects.some((object) => names(object, other));
    if (served.some(isOwn)) return true;
    return !this.ledger.items('damage.outage').some((damage) => {
      const approval = isOwn(damage) ? approvalOf(summary, 'outage', damage) : undefined;
      return approval?.only !== undefined && !approval.inAdvance && damage.reason !== 'ServesTraffic';
    });
  }

  override mayForce(finalizer: string): boolean {
    return !this.hub.clusterFinalizers.includes(finalizer);
  }

  override remedyFor(refusal: string): string | undefined {
    return this.hub.layout.remedyFor?.(refusal);
  }

  /** What went down with the member is abandoned with it. */
  override acceptsOutage(risks: Risk[], remedy: string): boolean {
    if (risks.filter((risk) => this.leavesInstead(risk)).length > 0) {
      this.wait({
        object: this.target,
        reason: 'NotDrained',
        message: 'what cannot move is being put back',
        remedy: 'Wait.',
        imminent: true,
      });
      return false;
    }
    if (!this.isMemberLost) return super.acceptsOutage(risks, remedy);
    return risks.map((risk) => this.health.dead && this.isApproved('abandon', risk)).every(Boolean);
  }
}
