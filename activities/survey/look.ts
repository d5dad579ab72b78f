import type { Ledger } from '../../model/ledger.js';
import { type Blocker, type Entry, type Outcome, type Risk } from '../../model/lists.js';
import { type Reference, toReference } from '../../model/reference.js';
import type { Intent } from '../../model/report.js';
import { type GateName, type UnjoinOptions } from '../../model/request.js';
import type { Facts, Progress, Summary } from '../../model/summary.js';
import type { Departure } from '../hubs/hub.js';
import { type Header, referenceTo } from '../kube/objects.js';
import type { MemberView } from '../member/view.js';
import { DamageBook } from './damage-book.js';
import { BLOCKER_AFTER_MS } from './patience.js';
import type { Session } from './session.js';

/** Something a step waits for. It becomes a blocker after a while, or at once if waiting alone will not end it. */
export interface Wait extends Omit<Blocker, 'since'> {
  since?: string;
  atOnce?: boolean;
  /** It ends by itself, and soon, so the teardown does not count as stuck. */
  imminent?: boolean;
}

/** How things stand with a member that the hub cannot work in, or that cannot be looked into. */
export interface Standing {
  /** The hub cannot finish its Works there. */
  down: boolean;
  unseen: boolean;
  /** It has been so for --dead-after. */
  dead: boolean;
  /** All that giving it up takes has been approved. */
  abandoned: boolean;
}

/** Looks at the world once, notes what should happen, and says whether the step is done. It writes nothing. */
export type StepLook = (look: Look) => Promise<boolean>;

/** What one look has found. */
export class Look {
  readonly intents: Intent[] = [];
  readonly waits: Wait[] = [];
  readonly facts: Facts;
  readonly options: UnjoinOptions;
  readonly target: Reference;
  readonly now = Date.now();
  progress?: Progress;
  /** How long to leave between looks while nothing happens, if longer than usual. */
  pauseMs = 0;
  wantsFreshRead = false;
  skipped = false;
  readonly standing: Standing = { down: false, unseen: false, dead: false, abandoned: false };
  readonly damage: DamageBook;
  private memberView?: Promise<MemberView | undefined>;

  constructor(
    readonly session: Session,
    readonly hub: Departure,
    readonly summary: Summary,
    /** A draft: how it differs from the teardown's lists is what gets reported. */
    readonly ledger: Ledger,
    private readonly fresh: boolean,
  ) {
    this.damage = new DamageBook(summary, ledger);
    this.facts = { ...summary.facts };
    this.options = summary.request.options;
    this.target = summary.request.target;
  }

  /** Undefined if there is no way into the member. Throws if there should be one and it fails. */
  member(): Promise<MemberView | undefined> {
    return (this.memberView ??= this.session.member().then((view) => {
      if (view) this.facts.memberId = view.id;
      return view;
    }));
  }

  /** Whatever still runs there is out of everyone's reach. */
  get isMemberLost(): boolean {
    return this.standing.down && this.standing.unseen;
  }

  /** A lost member's copy serves nobody, so once it is abandoned, a replacement that is stuck holds nothing up. */
  givesUpWaiting(waitedMs: number): boolean {
    const stuck = waitedMs >= BLOCKER_AFTER_MS && !this.session.patience.isAdvancing;
    return this.isMemberLost && this.standing.abandoned && stuck;
  }

  /** Reports progress as what is left of the most that the running step has had to do. */
  countDown(remaining: number): Progress {
    const total = Math.max(
      remaining,
      this.summary.steps.find(({ state }) => state === 'running')?.progress?.total ?? 0,
    );
    return (this.progress = { done: total - remaining, total });
  }

  /** Done, as the step does not apply. */
  skip(): true {
    return (this.skipped = true);
  }

  /** Whether the hub was listed anew for this look. If not, it will be for another, at once. */
  isFresh(): boolean {
    this.wantsFreshRead = true;
    return this.fresh;
  }

  inMember(object: Reference): Reference {
    return toReference({ ...object, cluster: this.target.name });
  }

  patch(object: Header, patch: NonNullable<Intent['patch']>, cluster?: string): void {
    this.intents.push({ ...conditionsOf(object, cluster), patch });
  }

  delete(object: Header, cluster?: string): void {
    this.intents.push(conditionsOf(object, cluster));
  }

  create(object: Reference, spec: object): void {
    this.intents.push({ object: { ...object, uid: object.name }, resourceVersion: '', create: spec });
  }

  wait(wait: Wait): void {
    this.waits.push(wait);
  }

  /** Puts damage before a gate, and says whether it is approved. */
  isApproved(gate: GateName, { object, reason, message }: Risk): boolean {
    return this.damage.isApproved(gate, { ...object, reason, message });
  }

  /** As `isApproved`, and a blocker for as long as it is not. What went down with the member is abandoned with it. */
  acceptsOutage(risks: Risk[], remedy: string): boolean {
    if (this.isMemberLost)
      return risks.map((risk) => this.standing.dead && this.isApproved('abandon', risk)).every(Boolean);
    const open = risks.filter((risk) => !this.isApproved('outage', risk));
    for (const risk of open) this.wait({ ...risk, remedy: `${remedy}, or approve the outage gate.`, atOnce: true });
    return open.length === 0;
  }

  /** Records what a write is for. It reaches the receipt only when a later look settles it. */
  expect(stage: string, object: Reference, entry?: Entry, list: Outcome['list'] = 'receipt.deleted'): void {
    this.ledger.put('outcomes', { stage, object, list, entry });
  }

  expected(...stages: string[]): Outcome[] {
    return this.ledger.items('outcomes').filter(({ stage }) => stages.includes(stage));
  }

  settle(outcome: Outcome): void {
    this.ledger.put(outcome.list, outcome.entry ?? outcome.object);
    this.forget(outcome);
  }

  forget(outcome: Outcome): void {
    this.ledger.drop('outcomes', outcome);
  }
}

function conditionsOf(object: Header, cluster?: string): Intent {
  const { uid, resourceVersion } = object.metadata;
  return { object: { ...referenceTo(object, cluster), uid }, resourceVersion };
}
