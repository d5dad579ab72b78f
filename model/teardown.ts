import { damageApprovedBy, expiryOf, type GatePart, partsOf, shownDamage } from './gates.js';
import { inTheirOrder, type PlannedHook, type ShownCall, shownCalls } from './hooks.js';
import { kindOf, movesWorkloads, type TeardownKind } from './kinds.js';
import type { Ledger } from './ledger.js';
import type { Blocker, Damage, Entry, ItemOf, ListName, PlannedEdit, Risk, StaleSeries } from './lists.js';
import { isParted } from './parts.js';
import { isPaused, pauseBlockers } from './pause.js';
import { NOT_RECORDED } from './person.js';
import { type PlanSummary, summarisePlan } from './plan-summary.js';
import { isInPerson } from './protection.js';
import type { Reference } from './reference.js';
import type { GateName, UnjoinOptions } from './request.js';
import { type Phase, type ShownCluster, shownClusterSchema } from './roll/clusters.js';
import { runOf } from './runs.js';
import { applyWaivers, type Waivable, type Waiver } from './safety.js';
import { worstFirst } from './severity.js';
import type { Approval, Failure, Step, Summary } from './summary.js';
import type { Orphan } from './sweep-orphans.js';
import { brakeOf, type SweepOptions } from './sweep.js';

export type TeardownState = 'planned' | 'running' | 'waiting' | 'completed' | 'cancelled' | 'failed';
export type GateObject = Omit<Damage, 'round'>;

/** A teardown as users see it: the JSON of the CLI and of the `status` query. */
export interface Teardown {
  id: string;
  /** Stands for this very teardown wherever an id does, also once a later one has its id. */
  run: string;
  kind: TeardownKind;
  target: Reference;
  /** For a replace and its teardowns: the cluster that takes the target's place. */
  successor?: Reference;
  hub: string;
  requestedBy: string;
  /** How the requester was authenticated. */
  authenticatedBy: string;
  reason: string | null;
  startedAt: string;
  endedAt: string | null;
  state: TeardownState;
  options: UnjoinOptions;
  /** The latest changes of those, and the workloads that people asked to leave. */
  changes?: Summary['changes'];
  left?: Summary['left'];
  /** Who let it go on whatever the config's `proceed` says. */
  override?: Summary['override'];
  steps: Step[];
  pastPointOfNoReturn: boolean;
  plan: {
    digest: string;
    /** For one that empties a member, or fills it again. */
    summary?: PlanSummary;
    /** The worst first. */
    risks: Risk[];
    move: Entry[];
    delete: Entry[];
    keep: Entry[];
    edits: PlannedEdit[];
    hooks?: PlannedHook[];
  };
  /** With `inPerson`, it takes no answer in advance. */
  gate: {
    name: GateName;
    digest: string;
    objects: GateObject[];
    parts?: GatePart[];
    expiresAt?: string;
    inPerson?: boolean;
  } | null;
  /** The config's `protect` covers something of it. */
  protected?: boolean;
  /** Set while it is paused. `pending` is set until the writes that were under way have been made. */
  paused?: Summary['pause'];
  /** For a batch that drains its clusters. */
  each?: 'drain';
  blockers: Blocker[];
  /** Every list's true length. */
  counts: Record<string, number>;
  failure: Failure | null;
  /** Why it is `cancelled` though nobody cancelled it, such as a living member under --only-dead. */
  calledOff: Failure | null;
  /** A batch's, replace's or sweep's teardowns. A roll has one for each cluster, with that cluster's `phase`. */
  items?: Teardown[];
  phase?: Phase;
  /** For a roll: its clusters in their order, and who asked to pass over which. */
  clusters?: ShownCluster[];
  skipped?: Summary['skipped'];
  /** For a sweep: its own options, why a person must approve its plan, and what it found. */
  sweep?: SweepOptions;
  brake?: string | null;
  orphans?: Orphan[];
  cancel: {
    at: string;
    tooLate: boolean;
    by?: string;
    authenticatedBy?: string;
    reason?: string | null;
    rejectedGate?: GateName;
    /** The gate was rejected because nobody answered it in time. */
    expired?: boolean;
  } | null;
  ignoredSignals: Summary['ignoredSignals'];
  /** Set if it was read from an exported receipt. */
  exportedAt?: string;
  receipt: {
    moved: Entry[];
    deleted: Entry[];
    kept: Entry[];
    abandoned: Entry[];
    /** For a sweep: the objects that lost a stale mark, or the name of a cluster that is gone. */
    repaired?: Entry[];
    /** New objects under a deleted target's name. They are not touched. */
    recreated: Entry[];
    verification: 'verified' | 'attested' | 'unverified';
    safeToDestroy: boolean;
    /** What keeps the member from being safe to destroy, if anything does. */
    held?: Entry[];
    /** The causes that do not count against it, who said so, and what they cover. */
    waived?: (Waiver & { objects: Entry[] })[];
    staleSeries: StaleSeries[];
    warnings: Risk[];
    hooks?: ShownCall[];
    approvals: (Omit<Approval, 'after' | 'through' | 'standing'> & { objects: GateObject[] })[];
  };
}

export function stateOf(summary: Summary): TeardownState {
  const { ended, gate, idle, counts } = summary;
  return ended?.as ?? (gate || (idle && counts.blockers) || isPaused(summary) ? 'waiting' : 'running');
}

export function isOpen({ state }: Pick<Teardown, 'state'>): boolean {
  return state === 'running' || state === 'waiting';
}

/** Of one object, or of several as a batch. */
export function isDeletion({ kind, target }: Pick<Teardown, 'kind' | 'target'>): boolean {
  const { scope, standsGuard } = kindOf({ kind });
  return (scope === 'tree' && !standsGuard) || (scope === 'roster' && target.kind === 'List');
}

/** A teardown that has its lists in full, as it is presented with that limit. */
export function shortenLists(teardown: Teardown, limit: number): Teardown {
  const cut = <T extends object>(part: T): T =>
    Object.fromEntries(
      Object.entries(part).map(([key, value]) => [key, Array.isArray(value) ? value.slice(0, limit) : value]),
    ) as T;
  const { plan, receipt, blockers, orphans, items } = teardown;
  return {
    ...teardown,
    plan: cut(plan),
    blockers: blockers.slice(0, limit),
    ...(orphans && { orphans: orphans.slice(0, limit) }),
    ...(items && { items: items.map((item) => shortenLists(item, limit)) }),
    receipt: {
      ...cut(receipt),
      approvals: receipt.approvals.map(cut),
      ...(receipt.waived && { waived: receipt.waived.map(cut) }),
    },
  };
}

export function isSafeToDestroy({ facts, waivers }: Summary, ledger: Ledger): boolean {
  const causes = ledger.items('receipt.held');
  const isAllWaived = causes.length > 0 && applyWaivers(causes, waivers).held.length === 0;
  return facts.safeToDestroy === true || (facts.safeToDestroy === false && isAllWaived);
}

function withoutCode<T extends { code?: string }>({ code: _code, ...shown }: T): Omit<T, 'code'> {
  return shown;
}

/** Each list stops at `limit` items. */
export function present(summary: Summary, ledger: Ledger, limit: number): Teardown {
  const { request, gate, cancel, facts } = summary;
  const expiresAt = expiryOf(summary);
  const findsOrphans = kindOf(summary).scope === 'orphans';
  const counts: Record<string, number> = { 'gate.objects': 0, 'receipt.approvals': summary.approvals.length };
  const cut = <T>(name: string, items: T[]): T[] => {
    counts[name] = items.length;
    return items.slice(0, limit);
  };
  const list = <L extends ListName>(name: L): ItemOf<L>[] => cut(name, ledger.sorted(name));
  const damage = (name: string, items: Damage[]): GateObject[] =>
    cut(name, items).map(({ round: _round, ...object }) => object);
  // Only a roll's grow with the fleet.
  const approvals = kindOf(summary).takesTurns ? summary.approvals.slice(0, limit) : summary.approvals;
  const shown = shownDamage(summary, ledger);
  const { held, waived } = applyWaivers(ledger.sorted('receipt.held'), summary.waivers);

  return {
    id: summary.id,
    run: runOf(summary),
    kind: summary.kind,
    target: request.target,
    ...(request.successor && { successor: request.successor }),
    hub: request.hub.name,
    requestedBy: request.by,
    authenticatedBy: request.authenticatedBy ?? NOT_RECORDED,
    reason: request.reason ?? null,
    startedAt: summary.startedAt,
    endedAt: summary.ended?.at ?? null,
    state: stateOf(summary),
    options: request.options,
    ...(summary.changes && { changes: summary.changes }),
    ...(summary.left && { left: summary.left }),
    ...(summary.override && { override: summary.override }),
    steps: summary.steps,
    pastPointOfNoReturn: summary.pastPointOfNoReturn,
    plan: {
      digest: summary.planDigest,
      ...(movesWorkloads(summary) && { summary: summarisePlan(ledger, request.options.wave) }),
      risks: cut('plan.risks', worstFirst(ledger.sorted('plan.risks'))),
      move: list('plan.move'),
      delete: list('plan.delete'),
      keep: list('plan.keep').map(withoutCode),
      edits: list('plan.edits'),
      hooks: cut('plan.hooks', inTheirOrder(ledger.items('plan.hooks'))),
    },
    gate: gate && {
      name: gate.name,
      digest: gate.digest,
      objects: damage('gate.objects', shown),
      ...(isParted(gate.name) && { parts: partsOf(gate.name, shown) }),
      ...(expiresAt && { expiresAt }),
      ...(isInPerson(summary, gate.name) && { inPerson: true }),
    },
    ...(summary.protected && { protected: true }),
    ...(isPaused(summary) && { paused: summary.pause }),
    ...(request.each && { each: request.each }),
    blockers: cut('blockers', [...pauseBlockers(summary), ...ledger.sorted('blockers').map(withoutCode)]),
    counts,
    failure: summary.failure ?? null,
    calledOff: summary.calledOff ?? null,
    cancel: cancel
      ? {
          at: cancel.at,
          tooLate: cancel.tooLate,
          by: cancel.rejection?.by,
          authenticatedBy: cancel.rejection?.authenticatedBy,
          reason: cancel.rejection?.reason,
          rejectedGate: cancel.rejection?.gate,
          expired: cancel.expired,
        }
      : null,
    ignoredSignals: summary.ignoredSignals,
    ...(kindOf(summary).takesTurns && {
      clusters: ledger.sorted('roll').map((cluster) => shownClusterSchema.parse(cluster)),
      skipped: summary.skipped ?? [],
    }),
    ...(findsOrphans && { sweep: request.sweep, brake: brakeOf(ledger) ?? null, orphans: list('orphans') }),
    receipt: {
      moved: list('receipt.moved'),
      deleted: list('receipt.deleted'),
      kept: list('receipt.kept').map(withoutCode),
      abandoned: list('receipt.abandoned'),
      ...(findsOrphans && { repaired: list('receipt.repaired') }),
      recreated: list('receipt.recreated'),
      verification: facts.verification ?? 'unverified',
      safeToDestroy: summary.ended?.as === 'completed' && isSafeToDestroy(summary, ledger),
      ...(held.length > 0 && { held: cut('receipt.held', held) }),
      ...(waived.length > 0 && {
        waived: waived.map((it, index) => ({ ...it, objects: cut(`receipt.waived.${index}.objects`, it.objects) })),
      }),
      staleSeries: list('receipt.staleSeries'),
      warnings: list('receipt.warnings'),
      hooks: cut('receipt.hooks', shownCalls(ledger.items('receipt.hooks'), summary.ended !== undefined)),
      approvals: approvals.map((stored, index) => {
        const { after: _after, through: _through, standing: _standing, ...approval } = stored;
        return {
          ...approval,
          authenticatedBy: approval.authenticatedBy ?? NOT_RECORDED,
          objects: damage(`receipt.approvals.${index}.objects`, damageApprovedBy(summary, ledger, stored)),
        };
      }),
    },
  };
}

/** A completed unjoin cannot be run again, and its record does not change. This is how it reads with more waived. */
export function withLateWaivers(teardown: Teardown, reasons: Waivable[] = [], who: Omit<Waiver, 'reason'>): Teardown {
  const { state, receipt, counts, items } = teardown;
  const causes = receipt.held ?? [];
  const waivers = reasons
    .filter((it) => causes.some(({ cause }) => cause === it))
    .map((reason) => ({ reason, ...who }));
  if (state !== 'completed' || items || waivers.length === 0 || causes.length !== counts['receipt.held'])
    return teardown;
  const { held, waived } = applyWaivers(causes, waivers);
  return {
    ...teardown,
    counts: { ...counts, 'receipt.held': held.length },
    receipt: {
      ...receipt,
      safeToDestroy: held.length === 0,
      held: held.length > 0 ? held : undefined,
      waived: [...(receipt.waived ?? []), ...waived],
    },
  };
}
