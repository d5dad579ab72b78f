import { Ledger } from '../model/ledger.js';
import { Refusal } from '../model/refusal.js';
import type { Handover } from '../model/succession/record.js';
import type { Summary } from '../model/summary.js';
import type { MemberPass } from '../reconcile/adapter/contract.js';
import { TeardownFailure } from '../reconcile/endings.js';
import { runPass } from '../reconcile/loop.js';
import { MemberSession } from '../reconcile/member-session.js';
import type { Session } from '../reconcile/session.js';
import { plan } from './unjoin/plan.js';

/** Each takes a list of the whole hub. */
export const REHEARSAL_AGE_MS = 30_000;

/** Plans a supervisor's teardown as a dry run does. `read` gets the pass that made the plan. */
export async function rehearsePlan<T>(
  session: Session,
  draft: Summary,
  read: (pass: MemberPass) => Promise<T>,
  foreseen?: Handover,
): Promise<T> {
  // The supervisor asks `proceed` itself.
  draft.override = { by: draft.request.by, reason: 'a rehearsal', at: draft.startedAt };
  const own = new MemberSession(session.hubs, { ...session.deps, serverId: undefined, foreseen }, draft);
  try {
    return await read((await runPass(own, plan, new Ledger(), true)).pass);
  } catch (error) {
    // What would end that teardown need not end its supervisor.
    throw error instanceof TeardownFailure ? new Refusal(error.code, error.message) : error;
  } finally {
    own.close();
  }
}
