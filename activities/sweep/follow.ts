import type { TeardownRecord } from '../../history/read.js';
import { durationOf } from '../../model/duration.js';
import type { Item } from '../../model/lists.js';
import type { Amendment } from '../../model/request.js';
import type { Orphan } from '../../model/sweep-orphans.js';
import { MARKS_RELEASED, verificationWith } from '../../model/sweep.js';
import {
  approvalFor,
  cancelOrders,
  changeOrders,
  gather,
  isOwn,
  overrideOrders,
  readChildren,
  RECEIPT_LISTS,
  signatureOf,
} from '../supervisor.js';
import { abandonJob, type Job, jobsOf, noteRepaired } from './jobs.js';
import type { SweepPass } from './pass.js';

/** Returns those whose start was decided, but did not happen. */
export async function follow(pass: SweepPass, jobs: Job[]): Promise<Job[]> {
  const begun = jobs.filter(({ orphans }) => orphans[0].state);
  const records = await readChildren(pass.session, begun);
  return begun.filter((job, index) => {
    const record = records[index];
    if (!record || !isOwn(pass.summary, record)) {
      if (!record || record.summary.ended) return true;
      abandonJob(pass, job, `its teardown ${job.id} is open`);
    } else if (record.summary.ended) settle(pass, job, record);
    else attend(pass, job, record);
    return false;
  });
}

/** Takes an ended teardown's receipt into the sweep's. It is not read again. */
function settle(pass: SweepPass, { id, target, orphans }: Job, record: TeardownRecord): void {
  const { summary, runId } = record;
  const { ended, calledOff, failure } = summary;
  gather(pass.ledger, record, RECEIPT_LISTS);
  // A later teardown may take the id, so an ended one is remembered by its run.
  const item: Item = { id, target, runId, ended: calledOff ? 'calledOff' : ended?.as, why: failure?.message };
  pass.ledger.put('items', item);
  for (const orphan of orphans) {
    if (calledOff?.code === MARKS_RELEASED) noteRepaired(pass, orphan);
    else if (ended?.as === 'completed') pass.update(orphan, { state: 'removed' });
    else pass.leave(orphan, calledOff?.message ?? `its teardown ${id} ${failure ? 'failed' : 'was cancelled'}`);
  }
  pass.facts.verification = verificationWith(pass.facts.verification, ended?.as, summary.facts.verification);
}

/** Passes approvals on to an open teardown, and its gate and blockers up to the sweep. */
function attend(pass: SweepPass, job: Job, record: TeardownRecord): void {
  const { summary, ledger, hasUnseenRequest } = record;
  const { id, target } = job;
  const ordersBefore = pass.orders.length;
  const grant = grantFor(pass, job.orphans[0]);
  const lacksGrant = !grant.approve.every((gate) => summary.approvedInAdvance.some((given) => given.gate === gate));
  if (lacksGrant && !hasUnseenRequest) pass.orders.push({ id, signal: 'amend', payload: grant });

  const approval = !lacksGrant && approvalFor(pass.damage, record);
  // A standing approval is for the waits that it was given under.
  if (!grant.standing) pass.orders.push(...changeOrders(pass.summary, record));
  pass.orders.push(...overrideOrders(pass.summary.override, record));
  if (approval) pass.orders.push(approval);
  for (const blocker of ledger.items('blockers')) pass.wait({ ...blocker, atOnce: true });
  if (!summary.idle || hasUnseenRequest || pass.orders.length > ordersBefore)
    pass.busyWith(target, `${id} is under way`, id);
}

/** What a teardown has approved in advance, and in whose name. */
function grantFor(
  { summary }: SweepPass,
  { standing }: Orphan,
): Pick<Amendment, 'by' | 'authenticatedBy' | 'reason' | 'approve' | 'standing'> {
  if (standing) {
    const reason = `standing approval for ${standing.selector}, dead for ${durationOf(standing.deadForMs)}`;
    return {
      by: standing.owner,
      authenticatedBy: 'approvals.standing in the config',
      reason,
      approve: ['plan', 'abandon'],
      standing: true,
    };
  }
  const signature = signatureOf(summary, 'plan');
  return {
    by: signature?.by ?? summary.request.by,
    reason: signature?.reason ?? undefined,
    approve: signature ? ['plan'] : [],
  };
}

/** Cancels the teardowns that it started, and waits for those that can still be rolled back. */
export async function rollBackSweep(pass: SweepPass): Promise<boolean> {
  let stopping = 0;
  for (const job of jobsOf(pass, pass.unfinished).filter(({ orphans }) => orphans[0].state)) {
    const [record] = await readChildren(pass.session, [job]);
    if (!record || !isOwn(pass.summary, record)) abandonJob(pass, job, 'the sweep was stopped');
    else if (record.summary.ended) settle(pass, job, record);
    else if (record.summary.pastPointOfNoReturn) {
      const message = `${job.id} is past its point of no return, and goes on by itself`;
      pass.ledger.put('receipt.warnings', { object: job.target, reason: 'TooLate', message });
    } else {
      pass.orders.push(...cancelOrders(record));
      for (const blocker of record.ledger.items('blockers')) pass.wait({ ...blocker, atOnce: true });
      if (!record.summary.idle || !record.summary.cancel)
        pass.busyWith(job.target, `${job.id} is being rolled back`, job.id);
      stopping += 1;
    }
  }
  return stopping === 0;
}
