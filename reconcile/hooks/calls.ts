import { digestOf } from '../../model/digest.js';
import { durationOf } from '../../model/duration.js';
import {
  answerTo,
  HOOK_FAILED,
  type HookCall,
  type HookPoint,
  inTheirOrder,
  type PlannedHook,
} from '../../model/hooks.js';
import { addressOf, type Reference, toReference } from '../../model/reference.js';
import { shellLine, unmoor } from '../../model/remedy.js';
import type { Pass } from '../pass.js';
import { referenceToHook } from './plan.js';

/** A call is one item of a page. */
export const MOST_OBJECTS = 500;
const SETTLED: HookCall['result'][] = ['done', 'passed', 'skipped'];

/** One coming to a hook point. */
export interface Occasion {
  at: HookPoint;
  cluster: string;
  /** For `stopped`, which comes once for each workload. */
  object?: Reference;
  /** A roll may drain a cluster more than once, and a workload may have to be stopped again. */
  turn?: number;
  needs?: HookCall['needs'];
}
type Wanted = Omit<HookCall, 'order' | 'attempt' | 'round' | 'since' | 'result'>;

export function hooksAt({ ledger }: Pass, { at, cluster }: Occasion): PlannedHook[] {
  return inTheirOrder(ledger.items('plan.hooks').filter((hook) => hook.at === at && hook.cluster === cluster));
}

function wantedAt(pass: Pass, occasion: Occasion, objects: Reference[] = []): Wanted[] {
  const { id, startedAt } = pass.summary;
  const { object, turn } = occasion;
  return hooksAt(pass, occasion).map(({ order: _order, ...hook }) => ({
    ...hook,
    teardown: id,
    key: digestOf([
      JSON.stringify([id, startedAt, hook.name, hook.at, hook.cluster, object && addressOf(object), turn]),
    ]),
    object,
    objects: objects.slice(0, MOST_OBJECTS).map(toReference),
    needs: occasion.needs?.slice(0, MOST_OBJECTS),
    // It cannot answer for what it was not told.
    covers: objects.length > MOST_OBJECTS ? undefined : hook.covers,
  }));
}

const recordOf = ({ ledger }: Pass, wanted: Wanted): HookCall | undefined =>
  ledger.find('receipt.hooks', wanted as HookCall);

export function callsAt(pass: Pass, occasion: Occasion): HookCall[] {
  return wantedAt(pass, occasion).flatMap((wanted) => recordOf(pass, wanted) ?? []);
}

export function awaitsHooks(pass: Pass, occasion: Occasion): boolean {
  return (
    callsAt(pass, occasion).filter(({ result }) => SETTLED.includes(result)).length < hooksAt(pass, occasion).length
  );
}

/** Has the hooks called, one after the other. None begins, or is tried again, unless `isDue`. True once all have ended well. */
export function callHooks(pass: Pass, occasion: Occasion, objects: Reference[], isDue = (): boolean => true): boolean {
  return wantedAt(pass, occasion, objects).every((wanted) => follow(pass, wanted, isDue));
}

/** Puts on the receipt that those which have not begun never will, and why. */
export function skipHooks(pass: Pass, occasion: Occasion, why: string): void {
  for (const wanted of wantedAt(pass, occasion).filter((it) => !recordOf(pass, it)))
    skip(pass, begun(pass, wanted), `it was not called, as ${why}`);
}

/** As `skipHooks`, where going on could do harm, so that those which have begun are stopped too. */
export function callOffHooks(pass: Pass, occasion: Occasion, why: string): void {
  for (const call of callsAt(pass, occasion).filter((it) => !SETTLED.includes(withAnswer(pass, it).result)))
    skip(pass, call, `it was called, and given up as ${why}`);
  skipHooks(pass, occasion, why);
}

function skip({ ledger }: Pass, call: HookCall, message: string): void {
  ledger.put('receipt.hooks', { ...call, result: 'skipped', output: message });
  ledger.put('receipt.warnings', { object: referenceToHook(call), reason: 'HookSkipped', message });
}

/** Whether the worker is in one of its calls, or polls it. */
export function isCalling(pass: Pass, occasion: Occasion): boolean {
  return callsAt(pass, occasion).some((call) => call.result === 'running' && !answerTo(call, pass.summary.hookAnswers));
}

/** The workflow stops a call that is no longer `running`. Returns all that were made for the cluster, the last first. */
export function interruptHooks(pass: Pass, cluster: string): HookCall[] {
  const made = pass.ledger
    .items('receipt.hooks')
    .filter(
      (call) =>
        call.teardown === pass.summary.id && call.cluster === cluster && !call.undo && call.result !== 'skipped',
    )
    .map((call) => withAnswer(pass, call));
  for (const call of made)
    pass.ledger.put('receipt.hooks', call.result === 'running' ? { ...call, result: 'interrupted' } : call);
  return made.sort((a, b) => b.order - a.order);
}

/** One that failed or was interrupted may have done part of its work, so it is undone too. */
export function undoHooks(pass: Pass, cluster: string, serves: (needs?: string[]) => boolean = () => true): boolean {
  return interruptHooks(pass, cluster).every((call) => undoCall(pass, call, serves, () => true));
}

export function undoCall(
  pass: Pass,
  call: HookCall,
  serves: (needs?: string[]) => boolean,
  isDue: () => boolean,
): boolean {
  const { name, at, cluster, key, object, objects, needs, timeoutMs } = call;
  const undo = {
    name,
    at,
    cluster,
    teardown: pass.summary.id,
    object,
    timeoutMs,
    key: `${key}-undo`,
    undo: true,
  } as const;
  const told = objects.filter((_, index) => at !== 'before-release' || serves(needs?.[index]));
  return follow(pass, { ...undo, objects: told }, isDue);
}

function begun({ summary, ledger, now }: Pass, wanted: Wanted, earlier?: HookCall): HookCall {
  return {
    ...wanted,
    order: earlier?.order ?? ledger.size('receipt.hooks'),
    attempt: (earlier?.attempt ?? 0) + 1,
    round: summary.round + 1,
    since: new Date(now).toISOString(),
    result: 'running',
  };
}

/** After a "not yet" it is asked again only while what its point promises still holds. */
function withAnswer({ summary, now }: Pass, call: HookCall, isDue = (): boolean => false): HookCall {
  const answer = call.result === 'running' ? answerTo(call, summary.hookAnswers) : undefined;
  if (!answer) return call;
  const [output, { amendments }] = [answer.output || call.output, summary];
  if (answer.outcome !== 'not-yet')
    return { ...call, output: answer.output || undefined, result: answer.outcome, amendments };
  if (isDue()) return { ...call, output, attempt: call.attempt + 1 };
  const isLate = now > Date.parse(call.since) + call.timeoutMs;
  return isLate
    ? { ...call, output: `timed out after ${durationOf(call.timeoutMs)}`, result: 'failed', amendments }
    : call;
}

/** Takes one call a step on. True once it has ended well. */
function follow(pass: Pass, wanted: Wanted, isDue: () => boolean): boolean {
  const known = recordOf(pass, wanted);
  let call = known && withAnswer(pass, known, isDue);
  if ((!call || isToRetry(pass, call)) && isDue()) call = begun(pass, wanted, known);
  if (!call) return false;
  if (call.result === 'failed' && isPassed(pass, call)) call = { ...call, result: 'passed' };
  if (call.result === 'running') awaitAnswer(pass, call);
  pass.ledger.put('receipt.hooks', call);
  return SETTLED.includes(call.result);
}

const titleOf = ({ name, at, undo }: HookCall): string => `the ${at} hook ${name}${undo ? ', called to undo,' : ''}`;
/** Each failure is a question of its own. */
const objectOf = (call: HookCall): Reference => ({
  ...(call.object ?? referenceToHook(call)),
  uid: `${call.key}/${call.attempt}`,
});

/** Whoever repeats the command may have fixed something. */
function isToRetry({ summary, damage }: Pass, call: HookCall): boolean {
  if (call.result !== 'failed' || summary.amendments <= (call.amendments ?? 0)) return false;
  return !damage.signerOf('outage', { ...objectOf(call), reason: HOOK_FAILED, message: '' });
}

function isPassed(pass: Pass, call: HookCall): boolean {
  const risk = { object: objectOf(call), reason: HOOK_FAILED, message: `${titleOf(call)} ${call.output}` } as const;
  if (pass.isApproved('outage', risk)) return true;
  const command = unmoor('resume', pass.summary.id);
  const remedy = `Run ${shellLine(command)} to have it tried again, or approve the outage gate to go on without it.`;
  pass.wait({ ...risk, remedy, command, atOnce: true });
  return false;
}

function awaitAnswer(pass: Pass, call: HookCall): void {
  // It is about to answer what the gate would show. Any other may take hours, and must not keep a gate shut for so long.
  pass.isBusy ||= call.at === 'before-release' && !answerTo(call, pass.summary.hookAnswers);
  const message = `${titleOf(call)} has not finished${call.output ? `: ${call.output}` : ''}`;
  pass.wait({ object: objectOf(call), reason: 'HookRunning', message, remedy: 'Wait, or cancel.', since: call.since });
}
