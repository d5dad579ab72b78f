import { type PartialObject, referenceTo } from '../kube/objects.js';
import type { Ledger } from '../model/ledger.js';
import type { Blocker, Entry, JsonPatch, Outcome, Risk } from '../model/lists.js';
import type { Reference } from '../model/reference.js';
import type { Intent, Order } from '../model/report.js';
import type { GateName, UnjoinOptions } from '../model/request.js';
import type { Facts, Progress, Summary } from '../model/summary.js';
import { ApprovalTracker } from './approval-tracker.js';

/** Something a step waits for. It becomes a blocker after a while, or at once if waiting alone will not end it. */
export interface Wait extends Omit<Blocker, 'since'> {
  since?: string;
  code?: string;
  atOnce?: boolean;
  /** It ends by itself, and soon, so the teardown does not count as stuck. */
  imminent?: boolean;
}

/** What one pass has found, whatever it looked at. */
export class Pass {
  readonly intents: Intent[] = [];
  readonly orders: Order[] = [];
  readonly waits: Wait[] = [];
  readonly facts: Facts;
  readonly options: UnjoinOptions;
  readonly target: Reference;
  readonly now = Date.now();
  progress?: Progress;
  /** How long to leave between passes while nothing happens, if longer than usual. */
  pauseMs = 0;
  /** How long to leave between passes whatever happens. */
  restMs = 0;
  wantsFreshRead = false;
  skipped = false;
  /** Something is under way that needs nobody, whatever the blockers say. */
  isBusy = false;
  /** What the config's `proceed` has against anything new. Each is a wait only once something is kept from beginning. */
  obstacles: Wait[] = [];
  readonly damage: ApprovalTracker;

  constructor(
    readonly summary: Summary,
    /** A draft: how it differs from the teardown's lists is what gets reported. */
    readonly ledger: Ledger,
    /** Nothing that it reads comes from a cache. */
    readonly fresh: boolean,
  ) {
    this.damage = new ApprovalTracker(summary, ledger);
    this.facts = { ...summary.facts };
    this.options = summary.request.options;
    this.target = summary.request.target;
  }

  /** Whether this teardown removes the finalizer by itself, when the time has come. */
  isOwnHold(_finalizer: string): boolean {
    return false;
  }

  /** Whether an approval can remove it. Those that wait for something else cannot be. */
  mayForce(_finalizer: string): boolean {
    return true;
  }

  /** What to do about a refused write, if there is something particular. */
  remedyFor(_refusal: string): string | undefined {
    return undefined;
  }

  /** Reports progress as what is left of the most that the running step has had to do. */
  countDown(remaining: number): Progress {
    const total = Math.max(
      remaining,
      this.summary.steps.find(({ state }) => state === 'running')?.progress?.total ?? 0,
    );
    return (this.progress = { done: total - remaining, total });
  }

  /** Counts moves whose replacement is ready, while their old copy has to stay. */
  countReady(moves: number): void {
    if (this.progress && moves > 0) this.progress.ready = (this.progress.ready ?? 0) + moves;
  }

  /** Done, as the step does not apply. */
  skip(): true {
    return (this.skipped = true);
  }

  /** Whether the hub was listed anew for this pass. If not, it will be for another, at once. */
  isFresh(): boolean {
    this.wantsFreshRead = true;
    return this.fresh;
  }

  patch(object: PartialObject, patch: NonNullable<Intent['patch']> | JsonPatch, cluster?: string): void {
    this.intents.push({
      ...this.conditionsOf(object, cluster),
      ...(Array.isArray(patch) ? { jsonPatch: patch } : { patch }),
    });
  }

  delete(object: PartialObject, cluster?: string): void {
    this.intents.push(this.conditionsOf(object, cluster));
  }

  create(object: Reference, fields: object): void {
    this.intents.push({ object: { ...object, uid: object.name }, resourceVersion: '', create: fields });
  }

  wait(wait: Wait): void {
    this.waits.push(wait);
  }

  mayProceed(): boolean {
    for (const obstacle of this.obstacles) if (!this.waits.includes(obstacle)) this.wait(obstacle);
    return this.obstacles.length === 0;
  }

  /** Puts damage before a gate, and says whether it is approved. */
  isApproved(gate: GateName, { object, reason, message, ready, readyAfter, bytes }: Risk): boolean {
    const cost = { ...(readyAfter !== undefined && { ready, readyAfter }), ...(bytes && { bytes }) };
    return this.damage.isApproved(gate, { ...object, reason, message, ...cost });
  }

  /** Asks at the final gate. The message says what cannot be undone. */
  mayPassPointOfNoReturn(message: string): boolean {
    return this.isApproved('final', { object: this.target, reason: 'PointOfNoReturn', message });
  }

  /** As `isApproved`, and a blocker for as long as it is not. */
  acceptsOutage(risks: Risk[], remedy: string): boolean {
    const open = risks.filter((risk) => !this.isApproved('outage', risk));
    for (const risk of open) this.wait({ ...risk, remedy: `${remedy}, or approve the outage gate.`, atOnce: true });
    return open.length === 0;
  }

  /** Records what a write is for. It reaches the receipt only when a later pass settles it. */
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

  protected conditionsOf(object: PartialObject, cluster?: string): Intent {
    const { uid, resourceVersion } = object.metadata;
    return { object: { ...referenceTo(object, cluster), uid }, resourceVersion };
  }
}
