import { approveInAdvance, reviewGates } from './approvals.js';
import { digestOfDamage, expiryOf, objectionTo } from './gates.js';
import { dropTakenAnswers } from './hook-transitions.js';
import { kindOf, type StepOf, type TeardownKind } from './kinds.js';
import type { Ledger } from './ledger.js';
import { LIST_NAMES } from './lists.js';
import { isParted } from './parts.js';
import { objectionToPause, type PauseRequest, type UnpauseRequest, windowEndOf } from './pause.js';
import type { Policy } from './policy.js';
import { isInPerson, objectionToAdvance, showsProtection, withProtection } from './protection.js';
import { addressOf } from './reference.js';
import type { Findings, Report } from './report.js';
import {
  type Amendment,
  type Answer,
  CHANGEABLE,
  type LeaveRequest,
  type Override,
  type Skip,
  type TeardownRequest,
} from './request.js';
import { endingsAfter, hasEnded } from './roll/clusters.js';
import { isStopping, onlyUndoes, type OptionChange, requiresFinal, type Step, type Summary } from './summary.js';
import { brakeOf, MARKS_RELEASED } from './sweep.js';
import { stateOf } from './teardown.js';
import { shortened } from './text.js';

// Every change to a run's summary is one of these functions, or of approvals.ts. Each change upserts the memo, and is compared as JSON, so
// stored histories depend on when a field is set, and on the order in which fields are first set.

export function newSummary(id: string, kind: TeardownKind, request: TeardownRequest, now: string): Summary {
  const summary: Summary = {
    format: 1,
    id,
    kind,
    hasTurn: request.batch === undefined,
    amendments: 0,
    request,
    startedAt: now,
    steps: kindOf({ kind })
      .steps(request)
      .map((name) => ({ name, state: 'pending' })),
    idle: false,
    planDigest: '',
    gate: null,
    approvedInAdvance: [],
    approvals: [],
    ...(request.left && { left: request.left }),
    ignoredSignals: [],
    pastPointOfNoReturn: false,
    facts: request.verifies?.memberId ? { memberId: request.verifies.memberId } : {},
    counts: {},
    round: 0,
    revision: '',
  };
  amend(summary, request, now);
  summary.amendments = 0;
  return summary;
}

export function amend(summary: Summary, amendment: Amendment, now: string): void {
  const { by, authenticatedBy, memberKubeconfig, proceed, protect, waive = [] } = amendment;
  // Whoever repeats a request may have fixed something, so nothing counts as stuck until the next reconcile.
  summary.idle = false;
  summary.amendments += 1;
  summary.hasTurn ||= proceed === true;
  summary.request.memberKubeconfig ||= memberKubeconfig;
  Object.assign(summary.request, withProtection(summary.request, protect));
  for (const cause of waive) {
    if (!summary.waivers?.some((waiver) => waiver.reason === cause))
      (summary.waivers ??= []).push({ reason: cause, by, authenticatedBy, at: now });
  }
  changeOptions(summary, amendment, now);
  approveInAdvance(summary, amendment);
}

const CHANGES_KEPT = 20;

function changeOptions(summary: Summary, { change = {}, by, authenticatedBy }: Amendment, at: string): void {
  const { options } = summary.request;
  for (const option of CHANGEABLE) {
    const [from, to] = [options[option], change[option]];
    if (to === undefined || from === undefined || to === from) continue;
    Object.assign(options, { [option]: to });
    noteChange(summary, { option, from, to, by, authenticatedBy, at });
    if (option.endsWith('Ms') && Number(to) < Number(from)) withdrawOthersAdvances(summary, by, at);
  }
  if (change.requireApproval?.includes('final') && !requiresFinal(summary))
    addFinalGate(summary, { by, authenticatedBy, at });
}

function noteChange(summary: Summary, change: OptionChange): void {
  summary.changes = [...(summary.changes ?? []), change].slice(-CHANGES_KEPT);
}

function addFinalGate(summary: Summary, asked: Pick<OptionChange, 'by' | 'authenticatedBy' | 'at'>): void {
  const { by, at } = asked;
  if (summary.pastPointOfNoReturn)
    return ignore(summary, 'amend', `${by} asked for the final gate past the point of no return`, at);
  summary.request.options.requireApproval = ['final'];
  noteChange(summary, { option: 'requireApproval', from: 'none', to: 'final', ...asked });
  // An answer that was given while there was no such gate would keep it from ever opening.
  const earlier = summary.approvedInAdvance.find(({ gate }) => gate === 'final');
  summary.approvedInAdvance = summary.approvedInAdvance.filter((advance) => advance !== earlier);
  if (earlier && earlier.by !== by)
    ignore(summary, 'amend', `${by} added the final gate, so ${earlier.by} has to approve it again`, at);
}

/** They were given for a gate that opened later, and so for less. */
function withdrawOthersAdvances(summary: Summary, changedBy: string, at: string): void {
  const others = summary.approvedInAdvance.filter(({ gate, by }) => isParted(gate) && by !== changedBy);
  summary.approvedInAdvance = summary.approvedInAdvance.filter((advance) => !others.includes(advance));
  for (const { gate, by } of others)
    ignore(
      summary,
      'amend',
      `${changedBy} shortened --dead-after or --stuck-after, so ${by} has to approve the ${gate} gate again`,
      at,
    );
}

/** Each is kept in the summary. */
const MOST_LEFT = 100;

/** Why no workload can be left now, if none can. */
export function objectionToLeaving(summary: Summary): string | undefined {
  const { removesMember, drainsMember } = kindOf(summary);
  if (!removesMember && !drainsMember) return 'only a drain or an unjoin moves workloads';
  if (summary.ended) return `it is ${summary.ended.as}`;
  if (isStopping(summary)) return 'it is being rolled back';
  if (summary.pastPointOfNoReturn) return 'it is past the point of no return';
  return (summary.left?.length ?? 0) < MOST_LEFT ? undefined : `at most ${MOST_LEFT} workloads are left by name`;
}

export function leave(summary: Summary, request: LeaveRequest, at: string): string | void {
  if (summary.left?.some(({ object }) => addressOf(object) === addressOf(request.object))) return;
  const objection = objectionToLeaving(summary);
  if (objection) return objection;
  (summary.left ??= []).push({ ...request, at });
  summary.idle = false;
}

/** Why a roll cannot pass over that cluster, if it cannot. */
export function objectionToSkipping(summary: Summary, ledger: Ledger, name: string): string | undefined {
  if (!kindOf(summary).takesTurns) return 'only a roll has clusters to skip';
  if (summary.ended) return `it is ${summary.ended.as}`;
  const clusters = ledger.items('roll');
  const cluster = clusters.find(({ target }) => target.name === name);
  // A run that has just begun has yet to get its lists.
  if (!cluster) return clusters.length > 0 && !summary.listsIn ? 'it has no such cluster' : undefined;
  return hasEnded(cluster) && cluster.phase !== 'skipped' ? `that cluster is ${cluster.phase}` : undefined;
}

export function skip(summary: Summary, ledger: Ledger, request: Skip, at: string): string | void {
  const objection = objectionToSkipping(summary, ledger, request.cluster);
  if (objection || summary.skipped?.some(({ cluster }) => cluster === request.cluster)) return objection;
  (summary.skipped ??= []).push({ ...request, reason: request.reason && shortened(request.reason, 200), at });
  summary.idle = false;
}

export function override(summary: Summary, request: Override, at: string): void {
  summary.override ??= { ...request, at };
  summary.idle = false;
}

/** What a reconcile has reported, and all that follows from it. Returns its findings, if they are to be acted on. */
export function takeReport(
  summary: Summary,
  ledger: Ledger,
  report: Report & { policy?: Policy },
  { rollingBack, now }: { rollingBack: boolean; now: string },
): Findings | undefined {
  absorb(summary, ledger, report);
  dropTakenAnswers(summary, ledger);
  adoptPolicy(summary, report.policy);
  // They were made in ignorance of the protection, so the reconcile is repeated.
  const findings = becomesProtected(summary, ledger, now) ? undefined : report.findings;
  expireIfDue(summary, now);
  if (brakeOf(ledger)) summary.approvedInAdvance = summary.approvedInAdvance.filter(({ gate }) => gate !== 'plan');
  if (findings && (findings.asks || !isStopping(summary))) reviewGates(summary, ledger, now);
  else if (findings && rollingBack) summary.gate = null;
  return findings;
}

export function adoptPolicy(summary: Summary, policy: Policy | undefined): void {
  summary.policy = policy ?? summary.policy;
}

/** A page of the lists of the run before this one. */
export function takeCopiedPage(summary: Summary, ledger: Ledger, { last, ...page }: Report & { last: boolean }): void {
  absorb(summary, ledger, page);
  if (last) summary.listsIn = undefined;
}

export function absorb(summary: Summary, ledger: Ledger, { revision, changes, findings }: Report): void {
  if (changes.length > 0) {
    ledger.apply(changes);
    summary.round += 1;
    summary.revision = revision;
    summary.counts = Object.fromEntries(LIST_NAMES.map((list) => [list, ledger.size(list)]));
  }
  if (changes.some(({ list }) => list === 'damage.plan')) {
    summary.planDigest = digestOfDamage('plan', ledger.items('damage.plan'));
  }
  if (!findings) return;
  summary.idle = findings.idle;
  summary.failure ??= findings.failure;
  summary.calledOff ??= findings.calledOff;
  summary.facts = findings.facts;
  const running = summary.steps.find(({ state }) => state === 'running');
  if (running && findings.progress) running.progress = findings.progress;
}

export function reject(summary: Summary, answer: Answer, now: string): string | void {
  const { gate, by, authenticatedBy, reason } = answer;
  if (answer.only) return 'a gate is rejected as a whole';
  const objection = summary.pastPointOfNoReturn ? 'past the point of no return' : objectionTo(summary, answer);
  if (!objection && isStopping(summary) && kindOf(summary).handsOver)
    return void Object.assign(summary, { wayBackRejectedBy: by, gate: null, idle: false });
  if (!objection && summary.cancel) return 'it is being rolled back already';
  return objection ?? cancel(summary, now, { gate, by, authenticatedBy, reason: reason ?? null });
}

export function cancel(summary: Summary, now: string, rejection?: NonNullable<Summary['cancel']>['rejection']): void {
  summary.cancel ??= { at: now, tooLate: summary.pastPointOfNoReturn, rejection };
  if (!summary.pastPointOfNoReturn) summary.gate = null;
}

/** Rejects the open gate if its time is up. */
export function expireIfDue(summary: Summary, now: string): boolean {
  const [{ gate }, expiry] = [summary, expiryOf(summary)];
  if (!gate || !expiry || Date.parse(now) < Date.parse(expiry)) return false;
  const reason = `nobody answered by ${expiry}`;
  const rejection = { gate: gate.name, by: 'unmoor', authenticatedBy: 'approvals.expireAfter in the config', reason };
  summary.cancel ??= { at: now, tooLate: false, expired: true, rejection };
  summary.gate = null;
  return true;
}

/**
 * Once the plan has shown something protected, the teardown stays so, and loses the answers in advance that it may not
 * have. True when either happens.
 */
function becomesProtected(summary: Summary, ledger: Ledger, now: string): boolean {
  const isNew = !summary.protected && showsProtection(ledger);
  if (isNew) summary.protected = true;
  const given = summary.approvedInAdvance.map(({ gate }) => gate);
  const objection = objectionToAdvance(summary, given);
  if (!isNew && !objection) return false;
  summary.idle = false;
  if (objection) ignore(summary, 'amend', objection, now);
  summary.approvedInAdvance = summary.approvedInAdvance.filter(({ gate }) => !isInPerson(summary, gate));
  // What was let through in advance, but has not begun, is asked about after all. A batch's earlier clusters have gone.
  if (kindOf(summary).scope !== 'roster')
    summary.approvals = summary.approvals.filter(({ gate, inAdvance }) => gate !== 'final' || !inAdvance);
  return true;
}

export function pause(summary: Summary, { by, authenticatedBy, reason }: PauseRequest, now: string): string | void {
  const objection = objectionToPause(summary);
  if (objection) return objection;
  summary.pause ??= { at: now, by, authenticatedBy, reason: reason ?? null };
  passOn(summary, 'pause', { by, authenticatedBy, reason });
}

export function unpause(summary: Summary, request: UnpauseRequest, now: string): string | void {
  const { by, reason, wave, notAfter } = request;
  const { options } = summary.request;
  const isOver = (time?: string): boolean => time !== undefined && Date.parse(time) <= Date.parse(now);
  if (isOver(notAfter)) return `${notAfter} has passed`;
  // A window that has closed would pause it again at once. One that is still open stands.
  options.notAfter = notAfter ?? (isOver(options.notAfter) ? undefined : options.notAfter);
  options.wave = wave ?? options.wave;
  Object.assign(summary, { pause: undefined, idle: false, unpaused: { at: now, by, reason: reason ?? null } });
  passOn(summary, 'unpause', request);
}

function passOn(summary: Summary, signal: 'pause' | 'unpause', payload: PauseRequest): void {
  if (kindOf(summary).supervises) summary.toPassOn = { signal, payload };
}

export function notePassedOn(summary: Summary): void {
  summary.toPassOn = undefined;
}

/** Whether writes that were decided before the pause are still being made. */
export function notePendingWrites(summary: Summary, pending: boolean): void {
  if (summary.pause) summary.pause.pending = pending || undefined;
}

/** True at the moment at which the window closes. A batch's teardowns have the same window, so nothing is passed on. */
export function pauseIfDue(summary: Summary, now: string): boolean {
  const end = windowEndOf(summary);
  if (!end || Date.parse(now) < Date.parse(end)) return false;
  summary.pause = { at: now, by: 'unmoor', authenticatedBy: '--not-after', reason: `its window closed at ${end}` };
  return true;
}

const IGNORED_SIGNALS_KEPT = 10;

/** The summary keeps the latest. The teardown's events have them all. */
export function ignore(summary: Summary, signal: string, why: string, at: string): void {
  summary.ignoredSignals = [...summary.ignoredSignals, { signal, at, why }].slice(-IGNORED_SIGNALS_KEPT);
}

/** An ignored signal has shown a valid code to anyone who reads the history. */
export function spendCodes(summary: Summary): void {
  summary.spentCodes = (summary.spentCodes ?? 0) + 1;
}

export function beginStep(summary: Summary, step: Step): void {
  step.state = 'running';
  summary.idle = false;
}

export function endStep(step: Step, { skipped }: Findings): void {
  step.state = skipped ? 'skipped' : 'done';
}

export function passPointOfNoReturn(summary: Summary): void {
  summary.pastPointOfNoReturn = true;
}

/** For a reason to stop that no reconcile has reported. */
export function stop(summary: Summary, why: Pick<Summary, 'failure' | 'calledOff'>): void {
  Object.assign(summary, why);
}

/** One that only undoes the marks of a lost teardown is called off from the start. */
export function callOffIfOnlyUndoing(summary: Summary): void {
  const message = summary.request.undoes
    ? 'It was taken over from a lost state folder or Temporal server, and rolled back.'
    : 'A sweep found marks with no teardown behind them, and rolled them back.';
  if (onlyUndoes(summary)) summary.calledOff ??= { code: MARKS_RELEASED, message };
}

export function beginRollBack(summary: Summary): void {
  summary.gate = null;
  summary.idle = false;
  // They were given for the way there. Going back loses what has been written since.
  if (kindOf(summary).handsOver)
    summary.approvedInAdvance = summary.approvedInAdvance.filter(({ gate }) => !isParted(gate));
}

/** The steps that a rollback undoes even once they are done. */
const MARKING_STEPS: string[] = ['cordon', 'uncordon', 'hold'] satisfies StepOf<TeardownKind>[];

/** One that `ranToEnd` keeps its steps. */
export function endRollBack(summary: Summary, ranToEnd: boolean): void {
  const [first, ...later] = summary.steps;
  if (first && first.state !== 'done') first.state = summary.planDigest ? 'done' : 'skipped';
  for (const step of later) {
    if (step.state === 'pending') step.state = 'skipped';
    else if (ranToEnd) step.state = 'done';
    else if (step.state === 'running' || MARKING_STEPS.includes(step.name) || kindOf(summary).handsOver)
      step.state = 'undone';
  }
}

export function end(summary: Summary, completed: boolean, now: string): void {
  summary.ended = { as: completed ? 'completed' : summary.failure ? 'failed' : 'cancelled', at: now };
}

/** A gate that stays open is announced again when it shows more than it did, but no more often than this. */
const REPEAT_AFTER_MS = 300_000;

/** True if the webhook is to hear of the open gate now. */
export function announceGate(summary: Summary, now: string): boolean {
  const { gate } = summary;
  const announced = (summary.announced ??= {});
  const last = announced.gate;
  if (!gate) {
    delete announced.gate;
    return false;
  }
  const sameOpening = last !== undefined && last.openedAt === gate.openedAt;
  if (sameOpening && (gate.accepts.includes(last.digest) || Date.parse(now) - Date.parse(last.at) < REPEAT_AFTER_MS))
    return false;
  announced.gate = { openedAt: gate.openedAt, digest: gate.digest, at: now };
  return true;
}

/**
 * When the webhook is to hear of the blockers, if it has yet to. From that time on it counts as told.
 * That is once for each spell, and an open gate has been announced already.
 */
export function announceBlockers(summary: Summary, afterMs: number, now: string): number | undefined {
  const announced = (summary.announced ??= {});
  if (summary.gate || !summary.counts.blockers)
    Object.assign(announced, { blockedSince: undefined, blocked: undefined });
  else if (stateOf(summary) === 'waiting') announced.blockedSince ??= now;
  if (!announced.blockedSince || announced.blocked) return undefined;
  const due = Date.parse(announced.blockedSince) + afterMs;
  if (Date.parse(now) >= due) announced.blocked = true;
  return due;
}

/** A line for each of a roll's clusters whose end the webhook is to hear of now. */
export function announceEndings(summary: Summary, ledger: Ledger): string[] {
  const told = summary.announced?.ended ?? 0;
  const lines = endingsAfter(told, ledger.items('roll'));
  if (lines.length > 0) (summary.announced ??= {}).ended = told + lines.length;
  return lines;
}
