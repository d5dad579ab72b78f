import { selectorsIn } from '../config/known-clusters.js';
import { kindOf } from '../model/kinds.js';
import { matcherOf } from '../model/label-selector.js';
import {
  deletionMarkOf,
  objectionToTaking,
  PASSED_OVER,
  PROTECTED,
  type Protected,
  riskOf,
} from '../model/protection.js';
import { describe } from '../model/reference.js';
import type { GateName } from '../model/request.js';
import type { MemberPass, Reconciler } from '../reconcile/adapter/contract.js';
import { findTarget, isIntact } from '../reconcile/cluster/target.js';
import { CallOff } from '../reconcile/endings.js';
import type { Pass } from '../reconcile/pass.js';
import type { Session } from '../reconcile/session.js';

/** A tree's Pods may all match, and the plan need not list each. */
const RISKS_SHOWN = 20;
const BEFORE_IT_IS_EMPTY = ['plan', 'cordon', 'evict-bindings'];

/** Those that came with the request, and this worker's own. Neither can take from the other. */
export async function selectorsOf({ session }: { session: Pick<Session, 'source' | 'summary'> }): Promise<string[]> {
  return selectorsIn(await session.source(), session.summary.request);
}

export async function protectedCluster(pass: MemberPass): Promise<Protected[]> {
  const cluster = await findTarget(pass);
  if (!cluster) return [];
  const mark = isIntact(cluster) && deletionMarkOf(cluster.metadata);
  if (mark) heedMark(pass, mark);
  const selector = matcherOf(await selectorsOf(pass))(cluster.metadata.labels);
  return selector ? [{ object: pass.target, selector, named: true }] : [];
}

/** A drain leaves the cluster's object, so it may go on. While an unjoin plans, its preflight is what refuses it. */
function heedMark(pass: MemberPass, mark: string): void {
  const { request, steps } = pass.summary;
  const { drainsMember, gatesInPerson } = kindOf(pass.summary);
  if (drainsMember || request.options.keepOld) takeInPerson(pass, gatesInPerson);
  else if (steps[0]?.state === 'done')
    throw new CallOff(
      request.swept || request.bySelector ? PASSED_OVER : PROTECTED,
      `${describe(pass.target)}: it is protected from deletion by ${mark}.`,
    );
}

function takeInPerson({ facts }: Pass, gates: readonly GateName[]): void {
  if (gates.length > 0) facts.inPerson ??= [...gates];
}

/** Checks `protect` in every pass of a step: labels change, and a workflow can be started without unmoor's client. */
export function protecting<L extends Pass>(
  find: (pass: L) => Promise<Protected[]>,
  step: Reconciler<L>,
): Reconciler<L> {
  return async (pass) => {
    const { summary } = pass;
    const found = await find(pass);
    const objection = objectionToTaking(found, summary.request);
    if (objection) throw new CallOff(objection.code, objection.message);
    const note = (): void => found.slice(0, RISKS_SHOWN).forEach((it) => pass.ledger.put('plan.risks', riskOf(it)));
    note();
    if (found.length > 0) takeInPerson(pass, kindOf(summary).gatesInPerson);
    // The step must not rely on an answer that the workflow is about to withdraw.
    if (pass.facts.inPerson && !summary.facts.inPerson) return false;

    const running = summary.steps.find(({ state }) => state === 'running')?.name ?? '';
    const mayMove = !BEFORE_IT_IS_EMPTY.includes(running) || hasPersonsLeave(pass);
    if (!mayMove && running !== 'plan') return false;
    const done = await step(pass);
    // Planning begins by clearing the risks.
    note();
    return done && mayMove;
  };
}

/** As damage of its own, it opens the plan gate again for a cluster that became protected after its plan was approved. */
function hasPersonsLeave(pass: Pass): boolean {
  if (!pass.facts.inPerson?.includes('plan')) return true;
  return pass.isApproved('plan', {
    object: pass.target,
    reason: PROTECTED,
    message: 'it is protected, and is emptied',
  });
}
