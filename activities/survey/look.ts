import { approvedThrough } from '../../model/gates.js';
import type { Ledger } from '../../model/ledger.js';
import { type Blocker, type Entry, LISTS, type Outcome, type Risk } from '../../model/lists.js';
import { type Reference, toReference } from '../../model/reference.js';
import type { Intent } from '../../model/report.js';
import { type GateName, GATES, type UnjoinOptions } from '../../model/request.js';
import type { Facts, Progress, Summary } from '../../model/summary.js';
import type { Departure } from '../hubs/hub.js';
import { type Header, referenceTo } from '../kube/objects.js';
import type { MemberView } from '../member/view.js';
import type { Session } from './session.js';

/** Something a step waits for. It becomes a blocker after a while, or at once if waiting alone will not end it. */
export interface Wait extends Omit<Blocker, 'since'> {
  since?: string;
  atOnce?: boolean;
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
  private readonly damageSeen = new Set<string>();
  private memberView?: Promise<MemberView | undefined>;

  constructor(
    readonly session: Session,
    readonly hub: Departure,
    readonly summary: Summary,
    /** A draft: how it differs from the teardown's lists is what gets reported. */
    readonly ledger: Ledger,
    private readonly fresh: boolean,
  ) {
    this.facts = { ...summary.facts };
    this.options = summary.request.options;
    this.target = summary.request.target;
  }

  /** Undefined if there is no way into the member. Throws if there should be one and it fails. */
  member(): Promise<MemberView | undefined> {
    return (this.memberView ??= this.session.member());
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

  wait(wait: Wait): void {
    this.waits.push(wait);
  }

  waitUntilGone(object: Header, cluster?: string): void {
    const { finalizers, deletionTimestamp } = object.metadata;
    const held = deletionTimestamp !== undefined && finalizers.length > 0;
    this.wait({
      object: referenceTo(object, cluster),
      reason: held ? 'FinalizerPending' : 'StillPresent',
      message: held ? `held by the finalizer ${finalizers.join(', ')}` : 'it has not gone yet',
      remedy: held
        ? 'Check the controller that owns the finalizer.'
        : 'Describe it: its conditions and events say what holds it. For a Pod, check its node.',
      since: deletionTimestamp,
    });
  }

  /** Puts damage before a gate, and says whether it is approved. */
  isApproved(gate: GateName, { object, reason, message }: Risk): boolean {
    const list = `damage.${gate}` as const;
    const found = { ...object, reason, message, round: this.summary.round + 1 };
    const known = this.ledger.find(list, found);
    this.damageSeen.add(gate + LISTS[list].keyOf(found));
    if (known && known.round <= approvedThrough(this.summary, gate)) return true;
    this.ledger.put(list, { ...found, round: known?.round ?? found.round });
    return this.summary.approvedInAdvance.some((approval) => approval.gate === gate);
  }

  /** As `isApproved`, and a blocker for as long as it is not. */
  acceptsOutage(risks: Risk[], remedy: string): boolean {
    const open = risks.filter((risk) => !this.isApproved('outage', risk));
    for (const risk of open) this.wait({ ...risk, remedy: `${remedy}, or approve the outage gate.`, atOnce: true });
    return open.length === 0;
  }

  /** Damage that nobody approved, and that this look did not find again, no longer needs asking about. */
  dropBygoneDamage(): void {
    for (const gate of GATES) {
      const list = `damage.${gate}` as const;
      for (const damage of this.ledger.items(list)) {
        const bygone = !this.damageSeen.has(gate + LISTS[list].keyOf(damage));
        if (bygone && damage.round > approvedThrough(this.summary, gate)) this.ledger.drop(list, damage);
      }
    }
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
