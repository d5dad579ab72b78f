// The one judge of whether an old copy may go: `judgeRelease`. A move is unsafe until the facts show otherwise.
// capacity.ts counts what is ready. An adapter may hold a proven copy longer, as for a disruption budget.
import { showAmount } from '../amounts.js';
import { TIMINGS } from '../timings.js';
import { creditOf, measureOf, missingSign, readyIn, type Tally, tallyOf, unmetCondition } from './capacity.js';
import type { Cause, Clock, CopyFacts, Measure, MoveFacts, TargetFacts } from './facts.js';
import type { Proof } from './proof.js';

export type Verdict =
  | { answer: 'proven'; proof: Proof }
  /** `imminent`: it ends by itself, and soon. */
  | { answer: 'wait'; cause: Cause; imminent?: boolean }
  | { answer: 'ask'; cause: Cause };

export interface Start {
  /** `never-again`: the old copy goes, and the hub is kept from replacing it. */
  way: 'make-before-break' | 'stop-first' | 'never-again';
  /** What a person must approve before anything starts. */
  asks: Cause[];
}

const PROOFS = {
  pods: 'ReadyPods',
  replicas: 'ReadyReplicas',
  conditions: 'ReadyCondition',
  applied: 'Applied',
} as const satisfies Record<Measure, Proof['code']>;

const listed = (names: string[]): string => [...new Set(names)].sort().join(', ').slice(0, 200);

/** Before a replacement starts. It holds for as long as the old copy does, so it is asked again at every pass. */
export function judgeStart(move: MoveFacts): Start {
  const { going, neverTwice, nowhere, everywhere } = move;
  if (going.every(({ run }) => run === 'finished'))
    return { way: 'never-again', asks: dataAtStake(going, ({ ownedClaims }) => ownedClaims) };

  const work = workAtStake(going);
  // Where it runs everywhere already, nothing new starts.
  const doubles = everywhere ? undefined : neverTwice;
  const idle = isScaledToZero(move);
  const asks = [
    !idle && nowhere && { ...nowhere, ...costOfLosing(move) },
    ...dataAtStake(going, ({ claims = [], ownedClaims = [] }) => [...claims, ...ownedClaims]),
    work,
    !work && !nowhere && !measureOf(move) && UNCOUNTED,
    !idle && doubles && secondCopy(doubles, going[0].cluster),
  ];
  return { way: doubles?.stoppable ? 'stop-first' : 'make-before-break', asks: asks.filter((cause) => !!cause) };
}

/** What is ready now, and what would be with nothing in place of the copies that go. */
export function costOfLosing(move: MoveFacts): Pick<Cause, 'ready' | 'readyAfter'> {
  const measure = move.going[0].run ? undefined : measureOf(move);
  if (measure !== 'pods' && measure !== 'replicas') return {};
  const readyOf = (copies: CopyFacts[]): number => copies.reduce((sum, copy) => sum + readyIn(copy, measure), 0);
  const readyAfter = readyOf(
    move.staying.filter(({ life, formerShare }) => life !== 'down' && formerShare !== undefined),
  );
  return { ready: readyOf(move.going) + readyAfter, readyAfter };
}

function isScaledToZero({ going, rescaledTo }: MoveFacts): boolean {
  if (rescaledTo !== undefined) return rescaledTo === 0;
  return going.every((copy) => copy.isScaledToZero && !copy.formerShare);
}

function dataAtStake(going: CopyFacts[], claimsOf: (copy: CopyFacts) => string[] | undefined): Cause[] {
  const claims = going.flatMap((copy) => claimsOf(copy) ?? []);
  if (claims.length > 0) {
    const storage = going.reduce((sum, copy) => sum + (copy.storage ?? 0), 0);
    const size = storage > 0 ? `; ${showAmount('storage', storage)} stays behind` : '';
    const message = `the data in its volumes does not follow it: ${listed(claims)}${size}`;
    return [
      { reason: 'DataLoss', message, remedy: 'Copy its data first', ...(storage > 0 && { bytes: storage / 1000 }) },
    ];
  }
  const why = going.map(({ claimsUnknown }) => claimsUnknown).find(Boolean);
  const remedy = 'Repeat the command with --member-kubeconfig';
  return why ? [{ reason: 'DataUnknown', message: `it may own volume claims: ${why}`, remedy }] : [];
}

function workAtStake(going: CopyFacts[]): Cause | undefined {
  const remedy = 'Wait for it to finish';
  if (going.some(({ run }) => run === 'unclear' || run === 'finished')) {
    const message = 'it shows work that has ended, which a replacement may do again';
    return { reason: 'MayHaveRun', message, remedy: 'Delete it on the hub if it is done' };
  }
  if (going.some(({ run }) => run === 'running'))
    return { reason: 'JobRunning', message: 'it is running: it would be stopped, and run again elsewhere', remedy };
  return going.some(({ hasActiveJob }) => hasActiveJob)
    ? { reason: 'JobRunning', message: 'one of its Jobs is running, and would be stopped', remedy }
    : undefined;
}

const UNCOUNTED: Cause = {
  reason: 'ReadinessUnknown',
  message: 'it may run Pods, and nothing would show that as many are ready elsewhere',
  remedy: "Name the other members' kubeconfigs under the config's members, or move it by hand",
};

function secondCopy({ why, stoppable }: NonNullable<MoveFacts['neverTwice']>, cluster: string): Cause {
  if (!stoppable) {
    const message = `${why}, but it cannot be stopped first, so it would run twice`;
    return { reason: 'RunsTwice', message, remedy: 'Stop it by hand' };
  }
  const message = `${why}: it is stopped in ${cluster}, and is down until it is ready elsewhere`;
  return { reason: 'StopFirst', message, remedy: 'Wait for a time when it may be down' };
}

export function isStuck({ waitedMs, stuckAfterMs }: Clock): boolean {
  return waitedMs >= Math.max(stuckAfterMs, TIMINGS.settleMs);
}

/** Before the old copy goes, once all that `judgeStart` asks has been approved. */
export function judgeRelease(move: MoveFacts, clock: Clock): Verdict {
  const { going, staying, pending, nowhere } = move;
  if (going.every(({ run }) => run === 'finished')) return { answer: 'proven', proof: { code: 'Finished' } };

  // What runs to completion has no readiness to wait for, and what cannot be counted has been asked about.
  const measure = (going[0].run ? undefined : measureOf(move)) ?? 'applied';
  const tally = tallyOf(move, measure);
  const { ready, readyAfter, readyIfAlive } = tally;
  const counts = measure === 'pods' || measure === 'replicas' ? { ready, readyAfter } : {};
  const hold = (cause: Cause): Verdict => ({ answer: isStuck(clock) ? 'ask' : 'wait', cause: { ...cause, ...counts } });
  if (pending) return hold(pending);

  const need = clock.waitedMs < TIMINGS.settleMs ? tally.ample : tally.enough;
  // The loss has been approved, so only what has been placed elsewhere is waited for.
  const due = nowhere ? Math.min(need, placedIn(move, measure)) : need;
  if (readyAfter >= due) {
    const code = need === 0 ? 'NothingRan' : readyAfter < need ? 'Approved' : PROOFS[measure];
    return {
      answer: 'proven',
      proof: { code, ...(need > 0 && counts.ready !== undefined && { ran: need, readyAfter }) },
    };
  }
  if (readyIfAlive < due) return hold(shortfallOf(move, tally, due));

  const unconfirmed = staying.filter((it) => it.life !== 'alive' && it.life !== 'down' && creditOf(move, it, measure));
  const silent = unconfirmed.find(({ life }) => life === 'silent');
  const { cluster, whyNotAlive = 'its next one is awaited' } = silent ?? unconfirmed[0] ?? { cluster: '' };
  const cause = {
    reason: 'TargetUnconfirmed',
    message: `its replacement is on ${cluster}, which shows no fresh sign of life: ${whyNotAlive}`,
    remedy: `Bring ${cluster} back, or name its kubeconfig under the config's members`,
  } as const;
  return silent ? hold(cause) : { answer: 'wait', cause, imminent: true };
}

/** Where a rollback would leave a workload: its old copy as it is now, and the shares that it would be given. */
export interface Return {
  old: TargetFacts;
  shares: { name: string; replicas?: number }[];
}

/** Whether a move can be undone at no cost. What it has started since may go, as far as the old copies make up for it. */
export function isReturnProven(move: MoveFacts, { old, shares }: Return): boolean {
  const { going, staying, perNode } = move;
  const measure = (going[0].run ? undefined : measureOf(move)) ?? 'applied';
  const given = new Map(shares.map(({ name, replicas }) => [name, replicas]));
  const total = { now: 0, after: 0 };
  const count = (cluster: string, ready: number, cap = Infinity): void => {
    total.now += ready;
    total.after += given.has(cluster) ? Math.min(ready, cap) : 0;
  };
  for (const target of staying.filter(({ life }) => life !== 'down')) {
    const { cluster, share = 0 } = target;
    const back = given.get(cluster) ?? share;
    count(cluster, creditOf(move, target, measure), back < share ? back : Infinity);
  }
  for (const copy of going.slice(1)) count(copy.cluster, readyIn(copy, measure, perNode));
  if (total.after === total.now) return true;

  count(old.cluster, old.life === 'alive' ? readyIn(old, measure, perNode) : 0);
  return total.after >= Math.min(total.now, tallyOf({ ...move, everywhere: false }, measure).ample);
}

/** Why a copy that takes nothing from any other is not yet running what it was given, if it is not. */
export function whyNotRunning(target: TargetFacts): string | undefined {
  const conditions = Object.fromEntries(Object.keys(target.conditions ?? {}).map((type) => [type, true]));
  const move: MoveFacts = { going: [{ ...target, conditions }], staying: [target] };
  return problemOf(move, target, measureOf(move) ?? 'applied');
}

/** What the write will cost if all goes as the hub has planned, for a plan. */
export function foresee(move: MoveFacts): Cause | undefined {
  const verdict = judgeRelease(move, { waitedMs: Infinity, stuckAfterMs: 0 });
  if (verdict.answer !== 'ask') return undefined;
  // No replacement runs yet.
  const [ready = verdict.cause.ready] = move.everywhere ? [] : (move.baseline?.[measureOf(move) ?? 'applied'] ?? []);
  return verdict.cause.ready === undefined ? verdict.cause : { ...verdict.cause, ready };
}

/** What the living clusters have been given to run. */
function placedIn({ staying, everywhere, perNode }: MoveFacts, measure: Measure): number {
  const given = staying
    .filter(({ life }) => life !== 'down')
    .map(({ share = 1 }) => (measure === 'replicas' && !perNode ? share : 1));
  return everywhere ? Math.max(0, ...given) : given.reduce((total, number) => total + number, 0);
}

function shortfallOf(move: MoveFacts, { measure, readyIfAlive }: Tally, due: number): Cause {
  const down = move.staying.find(({ life }) => life === 'down');
  const late = move.staying
    .filter(({ life }) => life !== 'down')
    .map((target) => ({ target, problem: problemOf(move, target, measure) }))
    .find(({ problem }) => problem);
  if (late) {
    const { cluster, hindrance } = late.target;
    const usual = {
      reason: 'ReplacementNotReady',
      remedy: `Look at it and its Pods in ${cluster}`,
      lookIn: cluster,
    } as const;
    return { ...(hindrance ?? usual), message: `on ${cluster}: ${late.problem}` };
  }
  if (down) {
    const message = `its replacement is on ${down.cluster}, which is ${down.whyNotAlive ?? 'not ready'}`;
    return { reason: 'TargetNotReady', message, remedy: `Bring ${down.cluster} back, or take it out of the placement` };
  }
  const unit = measure === 'conditions' || measure === 'applied' || move.perNode ? 'copies' : 'ready Pods';
  return {
    reason: 'FewerReady',
    message: `${due} ${unit} would fall to ${readyIfAlive}, as the other clusters are set to run no more`,
    remedy: 'Scale it up elsewhere: an autoscaler or an override may have sized the old copy',
  };
}

/** Why a copy is short of what it has been given, if it is. */
function problemOf(move: MoveFacts, target: TargetFacts, measure: Measure): string | undefined {
  const [old] = move.going;
  if (target.lag ?? target.absent) return target.lag ?? 'not applied yet';
  if (target.isSuspended && !old.isSuspended) return 'it is suspended';
  if (measure === 'applied') return missingSign(old, target) && `it is not ${missingSign(old, target)}`;
  if (measure !== 'conditions') {
    const { available = 0, wanted = 0 } = target[measure] ?? {};
    const given = measure === 'pods' ? wanted || (old.pods?.ready ?? 0) : Math.max(wanted, target.share ?? 0);
    const due = given || (target[measure] ? 0 : (old.replicas?.ready ?? 0));
    if (available < due) return `${available} of ${due} ${measure === 'pods' ? 'Pods' : 'replicas'} are ready`;
  }
  const unmet =
    unmetCondition(old, target) ?? (measure === 'conditions' && !creditOf(move, target, measure) ? 'ready' : undefined);
  return unmet && `it is not ${unmet}`;
}
