import { setTimeout as sleep } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import { isAccessError, KubeError } from '../kube/errors.js';
import { bytesOf, type Ledger, PAGE_BYTES } from '../model/ledger.js';
import { messageOf, Refusal } from '../model/refusal.js';
import type { Findings, Intent } from '../model/report.js';
import { isStopping } from '../model/summary.js';
import type { Reconciler } from './adapter/contract.js';
import { CallOff, TeardownFailure } from './endings.js';
import type { Pass, Wait } from './pass.js';
import type { Session } from './session.js';

export interface Observation extends Partial<Pick<Pass, 'pauseMs' | 'restMs'>> {
  ledger: Ledger;
  findings: Findings;
  /** Deletions that did not fit into the findings. */
  backlog?: Intent[];
}

export interface Watch {
  signal: AbortSignal;
  /** It returns after this long even with no news. */
  quietMs: number;
}

/** In case a watch has missed an event. */
const FRESH_READ_MS = 60_000;
const LONGEST_REST_MS = 500;
const INTENTS_PER_BATCH = 500;

/** Runs one pass after another until there is something to report. */
export async function reconcileUntilNews(
  session: Session,
  observe: (fresh: boolean) => Promise<Observation>,
  known: Ledger,
  { signal, quietMs }: Watch,
): Promise<Observation> {
  const began = Date.now();
  if (session.restsUntil > began) await sleep(session.restsUntil - began, undefined, { signal });
  for (let fresh = false, readAt = began; ;) {
    const [passBegan, changes] = [Date.now(), session.changes];
    const { pauseMs = 0, restMs = 0, ...observation } = await observe(fresh);
    const waited = Date.now() - began;
    if (fresh) readAt = passBegan;
    if ((fresh && waited > quietMs) || isNews(session, known, observation)) {
      // Without a rest, a large fleet would be looked over again for every few replacements that turn ready.
      if (!observation.findings.done)
        session.restsUntil = Date.now() + Math.max(restMs, Math.min(LONGEST_REST_MS, Date.now() - passBegan));
      return observation;
    }
    // Resting for longer than a pass takes keeps a large fleet from using up the worker.
    await sleep(Math.max(150, pauseMs, restMs, Math.min(5000, 2 * (Date.now() - passBegan))), undefined, { signal });
    const pollAt = Date.now() + Math.min(3000, waited / 4);
    while (session.changes === changes && Date.now() < pollAt) await sleep(50, undefined, { signal });
    fresh = Date.now() - readAt > FRESH_READ_MS;
  }
}

function isNews({ summary }: Session, known: Ledger, { ledger, findings }: Observation): boolean {
  const { done, failure, calledOff, intents, orders, idle, facts, progress } = findings;
  const shown = summary.steps.find(({ state }) => state === 'running')?.progress;
  return (
    done ||
    (failure ?? calledOff) !== undefined ||
    intents.length > 0 ||
    orders !== undefined ||
    idle !== summary.idle ||
    JSON.stringify(facts) !== JSON.stringify(summary.facts) ||
    (progress !== undefined && shown !== undefined && !isDeepStrictEqual(progress, shown)) ||
    ledger.pagesSince(known).length > 0
  );
}

/** A watch cache never proves absence, so a pass that concludes something is repeated on a fresh read. */
export async function runPass<L extends Pass>(
  session: Session<L>,
  step: Reconciler<L>,
  known: Ledger,
  fresh: boolean,
): Promise<{ pass: L; done: boolean }> {
  const pass = await session.beginPass(known.copy(), fresh);
  const finished = await step(pass);
  // A gate opens only in a step that is not done.
  const done = finished && pass.intents.length === 0 && (!pass.damage.awaitsApproval || isStopping(session.summary));
  const lagging = pass.intents.some((intent) => session.waitTracker.standingOf(intent) === 'overdue');
  // Caches that disagree can show damage that there is not, and an approval given in advance would accept it.
  const concludes = done || pass.wantsFreshRead || pass.damage.hasGrown;
  if (!pass.fresh && (concludes || lagging)) return runPass(session, step, known, true);
  if (pass.damage.hasOutage || !isStopping(session.summary)) pass.damage.dropBygone();
  return { pass, done };
}

export async function reconcileOnce<L extends Pass>(
  session: Session<L>,
  step: Reconciler<L>,
  known: Ledger,
  fresh: boolean,
): Promise<Observation> {
  const { waitTracker, summary } = session;
  const record = (ledger: Ledger, waits: Wait[]): boolean => {
    const { blockers, allBlocked } = waitTracker.blockersAmong(waits, known);
    ledger.clear('blockers');
    for (const blocker of blockers) ledger.put('blockers', blocker);
    return allBlocked;
  };

  try {
    const { pass, done } = await runPass(session, step, known, fresh);
    const refused = pass.intents.flatMap((intent) => waitOnRefusal(session, pass, intent));
    waitTracker.noteProgress(pass.progress?.done);
    const allBlocked = record(pass.ledger, done ? [] : [...pass.waits, ...refused]);
    const due = pass.intents.filter((intent) => waitTracker.standingOf(intent) !== 'recent');
    const intents = batchOf(due);
    const backlog = due.slice(intents.length).filter(({ essence, patch }) => essence && !patch);
    const idle = !done && allBlocked && !pass.isBusy && refused.length === pass.intents.length;
    const { facts, progress, skipped, orders } = pass;
    const asks = (isStopping(summary) && pass.damage.hasOutage) || undefined;
    const findings = { done, idle, intents, facts, progress, skipped, asks, ...(orders.length > 0 && { orders }) };
    return { ledger: pass.ledger, findings, backlog, pauseMs: pass.pauseMs, restMs: pass.restMs };
  } catch (error) {
    const ending = error instanceof Refusal ? { code: error.code, message: error.message } : undefined;
    const failure = error instanceof TeardownFailure ? ending : undefined;
    const calledOff = error instanceof CallOff ? ending : undefined;
    const ledger = known.copy();
    record(ledger, (failure ?? calledOff) ? [] : [waitOnError(session, error)]);
    return {
      ledger,
      findings: { done: false, idle: true, intents: [], facts: summary.facts, failure, calledOff },
      pauseMs: 1000,
    };
  }
}

function waitOnRefusal(session: Session, pass: Pass, { object, resourceVersion }: Intent): Wait[] {
  const refusal = session.waitTracker.refusalOf(object.uid, resourceVersion);
  if (!refusal) return [];
  const remedy =
    pass.remedyFor(refusal.message) ??
    'Grant the permission, or fix what refuses the write. It is tried again every few seconds.';
  return [{ object, reason: 'WriteRefused', message: refusal.message, remedy, atOnce: true }];
}

export function waitOnError({ summary }: Pick<Session, 'summary'>, error: unknown): Wait {
  const wait = { object: summary.request.target, atOnce: true };
  if (isAccessError(error)) {
    const remedy =
      'Restore access, or repeat the command with credentials that work: --kubeconfig, or --member-kubeconfig.';
    const reason = error instanceof KubeError ? error.reason : error.code;
    return { ...wait, reason, message: error.message.slice(0, 1000), remedy };
  }
  const name = error instanceof Error ? error.name : 'Error';
  return {
    ...wait,
    reason: 'UnexpectedError',
    message: `unmoor did not expect this ${name}: ${messageOf(error).slice(0, 1000)}`,
    remedy: 'Report it as a fault in unmoor. Nothing is written while it lasts, and the step is tried again.',
  };
}

export function batchOf(intents: Intent[]): Intent[] {
  let bytes = 0;
  const fits = (intent: Intent, index: number): boolean => (bytes += bytesOf(intent)) <= PAGE_BYTES || index === 0;
  return intents.slice(0, INTENTS_PER_BATCH).filter(fits);
}
