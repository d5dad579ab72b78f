import { isDeepStrictEqual } from 'node:util';
import pLimit from 'p-limit';
import { unapprovedDamage } from '../../model/gates.js';
import type { Item, Risk } from '../../model/lists.js';
import type { Amendment, TeardownRequest } from '../../model/request.js';
import type { Summary } from '../../model/summary.js';
import { brakeOf, MARKS_RELEASED, STANDING_REASON, verificationWith } from '../../model/sweep.js';
import { type Orphan, orphanKey, teardownFor } from '../../model/sweep-orphans.js';
import { ifMissing, readTeardown, type TeardownRecord } from '../history.js';
import { checkAgain } from './find.js';
import type { SweepLook } from './look.js';
import { optInOf } from './plan.js';
import { optIn } from './standing.js';

type Teardown = NonNullable<ReturnType<typeof teardownFor>>;
/** A teardown, and the orphans that it removes. */
interface Job extends Teardown {
  orphans: [Orphan, ...Orphan[]];
}

const RECEIPT = ['receipt.moved', 'receipt.deleted', 'receipt.kept', 'receipt.abandoned', 'receipt.warnings'] as const;
const REPAIRS_PER_LOOK = 500;
const NO_LONGER = 'it is no orphan any more';

export async function tearDown(look: SweepLook): Promise<boolean> {
  if (!look.sweep.delete) return look.skip();
  await advance(look, () => true);
  const done = look.unfinished.every(({ action }) => action === 'restart');
  if (done) look.facts.verification ??= 'verified';
  return done;
}

/** Follows the teardowns that are open, and begins with more of those orphans that `mayBegin`. */
export async function advance(look: SweepLook, mayBegin: (orphan: Orphan) => boolean): Promise<void> {
  const { unfinished, options } = look;
  const jobs = jobsOf(look, unfinished);
  const unstarted = await follow(look, jobs);
  const busy = look.waits.filter(({ imminent }) => imminent).length;
  const fresh = jobs.filter(({ orphans }) => !orphans[0].state && orphans.every(mayBegin));
  await start(look, [...unstarted, ...fresh].slice(0, Math.max(0, options.concurrency - busy)));
  await repair(
    look,
    unfinished.filter((orphan) => orphan.action === 'repair' && mayBegin(orphan)).slice(0, REPAIRS_PER_LOOK),
  );
  look.countDown(look.unfinished.length);
}

function jobsOf({ hubId }: SweepLook, orphans: Orphan[]): Job[] {
  const jobs = new Map<string, Job>();
  for (const orphan of orphans) {
    const teardown = teardownFor(orphan, hubId);
    const job = teardown && jobs.get(teardown.id);
    // The dead cluster itself comes first: it decides for what goes with it.
    if (job) job.orphans[orphan.reason === 'ClusterDead' ? 'unshift' : 'push'](orphan);
    else if (teardown) jobs.set(teardown.id, { ...teardown, orphans: [orphan] });
  }
  return [...jobs.values()];
}

function isOwn({ summary }: SweepLook, { request }: Summary): boolean {
  return request.swept?.by === summary.id && request.swept.startedAt === summary.startedAt;
}

async function read({ client, vantage: { records } }: SweepLook, id: string): Promise<TeardownRecord | undefined> {
  const description = await client.workflow.getHandle(id).describe().catch(ifMissing);
  if (!description) return undefined;
  const cached = records.get(id);
  const unchanged = cached?.runId === description.runId && cached.events === description.historyLength;
  const record = unchanged ? cached : await readTeardown(client, description);
  if (record.summary.ended) records.delete(id);
  else records.set(id, record);
  return record;
}

/** Returns those whose start was decided, but did not happen. */
async function follow(look: SweepLook, jobs: Job[]): Promise<Job[]> {
  const begun = jobs.filter(({ orphans }) => orphans[0].state);
  const records = await pLimit(4).map(begun, ({ id }) => read(look, id));
  return begun.filter((job, index) => {
    const record = records[index];
    if (!record || !isOwn(look, record.summary)) {
      if (!record || record.summary.ended) return true;
      abandonJob(look, job, `its teardown ${job.id} is open`);
    } else if (record.summary.ended) settle(look, job, record);
    else attend(look, job, record);
    return false;
  });
}

function abandonJob(look: SweepLook, { id, target, orphans }: Job, why: string): void {
  look.ledger.drop('items', { id, target });
  for (const orphan of orphans) look.leave(orphan, why);
}

/** Takes an ended teardown's receipt into the sweep's. It is not read again. */
function settle(look: SweepLook, { id, target, orphans }: Job, { summary, ledger, runId }: TeardownRecord): void {
  const { ended, calledOff, failure } = summary;
  for (const list of RECEIPT) for (const item of ledger.items(list)) look.ledger.put(list, item);
  // A later teardown may take the id, so an ended one is remembered by its run.
  const item: Item = { id, target, runId, ended: calledOff ? 'calledOff' : ended?.as };
  look.ledger.put('items', item);
  for (const orphan of orphans) {
    if (calledOff?.code === MARKS_RELEASED) noteRepaired(look, orphan);
    else if (ended?.as === 'completed') look.update(orphan, { state: 'removed' });
    else look.leave(orphan, (calledOff ?? failure)?.message ?? `its teardown ${id} was cancelled`);
  }
  look.facts.verification = verificationWith(look.facts.verification, ended?.as, summary.facts.verification);
}

function noteRepaired(look: SweepLook, orphan: Orphan): void {
  look.update(orphan, { state: 'removed' });
  look.ledger.put('receipt.repaired', { ...orphan.object, reason: orphan.message });
}

/** Passes approvals on to an open teardown, and its gate and blockers up to the sweep. */
function attend(look: SweepLook, job: Job, { summary, ledger, hasUnseenRequest }: TeardownRecord): void {
  const { id, target } = job;
  const ordersBefore = look.orders.length;
  const grant = grantFor(look, job.orphans[0]);
  const lacksGrant = !grant.approve.every((gate) => summary.approvedInAdvance.some((given) => given.gate === gate));
  if (lacksGrant && !hasUnseenRequest) look.orders.push({ id, signal: 'amend', payload: grant });

  if (summary.gate && !lacksGrant) {
    const { name: gate, digest, through } = summary.gate;
    const shown = unapprovedDamage(summary, ledger, gate).filter(({ round }) => round <= through);
    const approved = shown.map(({ round: _round, ...damage }) => look.damage.isApproved(gate, damage)).every(Boolean);
    const { by, reason } = signatureOf(look.summary, gate) ?? {};
    if (approved && by && !hasUnseenRequest)
      look.orders.push({ id, signal: 'approve', payload: { gate, digest, by, reason } });
  }
  for (const blocker of ledger.items('blockers')) look.wait({ ...blocker, atOnce: true });
  if (!summary.idle || hasUnseenRequest || look.orders.length > ordersBefore)
    look.busyWith(target, `${id} is under way`);
}

function signatureOf(
  { approvedInAdvance, approvals }: Summary,
  gate: string,
): Summary['approvedInAdvance'][number] | undefined {
  return [...approvedInAdvance, ...approvals].findLast((given) => given.gate === gate);
}

/** What a teardown has approved in advance, and in whose name. */
function grantFor(
  { summary }: SweepLook,
  { standing }: Orphan,
): Pick<Amendment, 'by' | 'authenticatedBy' | 'reason' | 'approve'> {
  if (standing) {
    const reason = `${STANDING_REASON} for ${standing.selector}, dead for ${standing.deadForMs / 1000}s`;
    return {
      by: standing.owner,
      authenticatedBy: 'approvals.standing in the config',
      reason,
      approve: ['plan', 'abandon'],
    };
  }
  const signature = signatureOf(summary, 'plan');
  return {
    by: signature?.by ?? summary.request.by,
    reason: signature?.reason ?? undefined,
    approve: signature ? ['plan'] : [],
  };
}

async function start(look: SweepLook, jobs: Job[]): Promise<void> {
  if (jobs.length === 0) return;
  const ground = await look.vantage.ground();
  // A cascade checks its root itself, just before it deletes.
  const leads = jobs.flatMap(({ kind, orphans }) => (kind === 'unjoin' ? [orphans] : []));
  const { standing, failed } = await checkAgain(
    ground,
    leads.flatMap((all) => (all[0].reason === 'ClusterDead' ? [all[0]] : all)),
  );
  const dead = leads.flatMap(([lead]) =>
    lead.reason === 'ClusterDead' ? (standing.get(orphanKey(lead))?.orphan ?? []) : [],
  );
  const decided = dead.length > 0 ? await optIn(ground, dead, await optInNow(look)) : [];

  for (const job of jobs) {
    const { id, kind, target, orphans } = job;
    const unread = orphans.map((orphan) => failed.get(orphanKey(orphan))).find(Boolean);
    const current =
      orphans[0].reason === 'ClusterDead'
        ? decided.find(({ object }) => object.uid === target.uid)
        : kind === 'delete'
          ? orphans[0]
          : orphans.map((it) => standing.get(orphanKey(it))?.orphan).find((it) => it?.action === orphans[0].action);
    const why = whyNot(look, orphans[0], current);
    if (unread) waitToRead(look, unread);
    else if (why || !current) abandonJob(look, job, why ?? NO_LONGER);
    else {
      for (const orphan of orphans) look.update(orphan, { state: 'begun', standing: current.standing });
      look.ledger.put('items', { id, target });
      look.orders.push({ id, signal: 'start', payload: { kind, request: await requestFor(look, job, current) } });
    }
    if (!unread) look.busyWith(target, `${id} is under way`);
  }
}

/** The listing of teardowns lags, so the sweep's own are counted from its lists. */
async function optInNow(look: SweepLook): ReturnType<typeof optInOf> {
  const choice = await optInOf(look);
  const going = look.ledger.items('orphans').filter(({ state }) => state === 'begun' || state === 'removed');
  return {
    ...choice,
    usedToday: async (standing) => {
      const own = going.filter((orphan) => isDeepStrictEqual(orphan.standing, standing));
      return new Set([
        ...(await choice.usedToday(standing)),
        ...own.flatMap((it) => teardownFor(it, look.hubId)?.id ?? []),
      ]);
    },
  };
}

function whyNot({ ledger }: SweepLook, planned: Orphan, current?: Orphan): string | undefined {
  if (current?.action === 'none') return current.keptBecause;
  const unapproved = planned.standing && current && !current.standing && !brakeOf(ledger);
  return unapproved ? 'the standing approval no longer covers it' : undefined;
}

function waitToRead(look: SweepLook, risk: Risk): void {
  look.wait({ ...risk, remedy: 'Restore access. It is checked again before anything is done to it.', atOnce: true });
}

async function requestFor(look: SweepLook, { kind, target }: Job, orphan: Orphan): Promise<TeardownRequest> {
  const { id, startedAt, request } = look.summary;
  const onlyDead = orphan.reason === 'ClusterDead';
  const deadAfterMs = Math.max(request.options.deadAfterMs, orphan.standing?.deadForMs ?? 0);
  return {
    ...request,
    target,
    approve: [],
    memberKubeconfig: kind === 'unjoin' && (await hasKubeconfig(look, target.uid)),
    // The sweep restarts the controller once, at its end.
    options: { ...request.options, onlyDead, deadAfterMs, restartController: undefined },
    swept: { by: id, startedAt, orphan },
  };
}

/** If so, the unjoin looks it up by the cluster's UID, and leaves alone a dead cluster that answers there. */
async function hasKubeconfig({ vantage }: SweepLook, uid: string): Promise<boolean> {
  const ground = await vantage.ground();
  const cluster = (await ground.hub.clusters()).find(({ metadata }) => metadata.uid === uid);
  return cluster !== undefined && (await ground.kubeconfigOf(cluster)) !== undefined;
}

/** Each write holds only for the version that was judged just now. */
async function repair(look: SweepLook, orphans: Orphan[]): Promise<void> {
  if (orphans.length === 0) return;
  const { standing, failed } = await checkAgain(await look.vantage.ground(), orphans);
  for (const orphan of orphans) {
    const [finding, unread] = [standing.get(orphanKey(orphan)), failed.get(orphanKey(orphan))];
    if (unread) waitToRead(look, unread);
    else if (finding?.intent && finding.orphan.action === 'repair') {
      look.update(orphan, { state: 'begun' });
      look.intents.push(finding.intent);
    } else if (orphan.state && !finding) noteRepaired(look, orphan);
    else look.leave(orphan, finding ? 'it has changed since the plan was made' : NO_LONGER);
  }
  // These are done, and the next look may have more.
  if (look.intents.length + failed.size === 0) look.busyWith(look.target, 'repairs are under way');
}

/** Cancels the teardowns that it started, and waits for those that can still be rolled back. */
export async function rollBackSweep(look: SweepLook): Promise<boolean> {
  let stopping = 0;
  for (const job of jobsOf(look, look.unfinished).filter(({ orphans }) => orphans[0].state)) {
    const record = await read(look, job.id);
    if (!record || !isOwn(look, record.summary)) abandonJob(look, job, 'the sweep was stopped');
    else if (record.summary.ended) settle(look, job, record);
    else if (record.summary.pastPointOfNoReturn) {
      const message = `${job.id} is past its point of no return, and goes on by itself`;
      look.ledger.put('receipt.warnings', { object: job.target, reason: 'TooLate', message });
    } else {
      if (!record.summary.cancel && !record.hasUnseenRequest) look.orders.push({ id: job.id, signal: 'cancel' });
      for (const blocker of record.ledger.items('blockers')) look.wait({ ...blocker, atOnce: true });
      if (!record.summary.idle || !record.summary.cancel) look.busyWith(job.target, `${job.id} is being rolled back`);
      stopping += 1;
    }
  }
  return stopping === 0;
}
