import { RUNNING } from '../../history/listing.js';
import { readTeardown } from '../../history/read.js';
import { isSignedRun } from '../../history/signed-runs.js';
import { KubeError } from '../../kube/errors.js';
import { approvedThrough } from '../../model/gates.js';
import { KINDS } from '../../model/kinds.js';
import type { Ledger } from '../../model/ledger.js';
import type { Damage, Risk } from '../../model/lists.js';
import { toReference } from '../../model/reference.js';
import { Refusal } from '../../model/refusal.js';
import { isStopping, type Summary } from '../../model/summary.js';
import { kept, type Orphan, orphanKey, teardownFor } from '../../model/sweep-orphans.js';
import { brakeFor, brakeOf } from '../../model/sweep.js';
import { TeardownFailure } from '../../reconcile/endings.js';
import { onHub } from '../../reconcile/orphans/own-server.js';
import { referenceToController } from '../metrics/controller.js';
import { metricsSourcesOf } from '../metrics/sources.js';
import { checkAgain, type Search } from './find.js';
import type { SweepPass } from './pass.js';
import { drawPlan, fateOf, search } from './search.js';
import { optInOf } from './start.js';
import { advance } from './tear-down.js';

/** A plan that waits at its gate loses what has ceased to be an orphan, and ends once nothing is left. */
const CHECK_EVERY_MS = 300_000;

/** Finds the orphans once, and has them approved. */
export async function planSweep(pass: SweepPass): Promise<boolean> {
  const { ledger, summary, sweep, session } = pass;
  if (ledger.size('census') === 0) {
    await makePlan(pass).catch((error: unknown) => {
      // The next sweep tries again. Waiting instead would leave one more of them open at every turn.
      const unreadable = error instanceof KubeError || error instanceof Refusal;
      throw sweep.schedule && unreadable ? new TeardownFailure('HubUnreadable', error.message) : error;
    });
    session.checkedAt = Date.now();
  } else if (summary.gate?.name === 'plan' && Date.now() - session.checkedAt > CHECK_EVERY_MS) {
    await dropBygoneOrphans(pass);
    session.checkedAt = Date.now();
  }
  if (!sweep.delete) return true;

  const brake = brakeOf(ledger);
  const asked = damageOf(pass).map((damage) => {
    const inAdvance = pass.damage.isApproved('plan', damage);
    const { round = Infinity } = ledger.find('damage.plan', { ...damage, round: 0 }) ?? {};
    return brake ? round <= approvedThrough(summary, 'plan') : inAdvance;
  });
  if (asked.every(Boolean)) return true;
  // What needs nobody does not wait for what does.
  const early = (orphan: Orphan): boolean => !brake && !!sweep.schedule && orphan.standing !== undefined;
  await advance(pass, early);
  pass.progress = undefined;
  pass.pauseMs = pass.waits.length > 0 ? 0 : 5000;
  return false;
}

function damageOf({ unfinished, ledger, options }: SweepPass): Omit<Damage, 'round'>[] {
  const asked = unfinished.filter(({ standing }) => !standing || brakeOf(ledger));
  const restarts = asked.some(({ action }) => action === 'restart' || action === 'unjoin');
  const restart = restarts ? restartRisk(options) : undefined;
  return [
    ...asked.map((orphan) => ({ ...toReference(orphan.object), reason: orphan.reason, message: fateOf(orphan) })),
    ...(restart ? [{ ...restart.object, reason: restart.reason, message: restart.message }] : []),
  ];
}

export const RESTART = 'ControllerRestart';

export function restartRisk({ restartController, controller }: SweepPass['options']): Risk | undefined {
  const message = 'it is restarted by rollout if it has series of clusters that are gone, which resets its counters';
  return restartController && controller
    ? { object: referenceToController(controller), reason: RESTART, message }
    : undefined;
}

async function makePlan(pass: SweepPass): Promise<void> {
  const { ledger, session, hubId, sweep, options, target } = pass;
  for (const list of ['orphans', 'passedOver', 'plan.risks', 'receipt.warnings', 'receipt.kept'] as const)
    ledger.clear(list);
  const sources = await metricsSourcesOf(session.deps.kubeconfigs, hubId, options);
  const found = await search(await session.context(), sources, await optInOf(pass));
  const { orphans, braked } = await leaveToOthers(pass, found.orphans);
  const acts = sweep.delete && orphans.some(({ action }) => action !== 'none');
  const brake = acts ? brakeFor([...orphans, ...braked], found.census, sweep.maxDeletes) : undefined;
  recordPlan(ledger, { ...found, orphans, census: { ...found.census, brake } }, { target, options });
  for (const risk of found.unchecked) ledger.put('receipt.warnings', risk);
  for (const entry of ledger.items('plan.keep')) ledger.put('receipt.kept', entry);
}

export function recordPlan(
  ledger: Ledger,
  found: Search,
  { target, options }: Pick<SweepPass, 'target' | 'options'>,
): void {
  const { orphans, spared, unchecked, census } = found;
  for (const orphan of orphans) ledger.put('orphans', orphan);
  for (const entry of spared) ledger.put('passedOver', entry);
  const restarts = orphans.some(({ action }) => action === 'restart' || action === 'unjoin');
  const restart = restarts ? restartRisk(options) : undefined;
  for (const risk of [...unchecked, ...(restart ? [restart] : [])]) ledger.put('plan.risks', risk);
  if (census.brake) {
    const message = `${census.brake}. A person must approve this plan, whatever was approved in advance`;
    ledger.put('plan.risks', { object: target, reason: 'Brake', message });
  }
  ledger.put('census', census);
  drawPlan(ledger);
}

/**
 * What an open teardown is removing stays with it. So does what another sweep has put before a person, unless a person
 * asks for this one. What a brake holds back still counts, so that one slip is not deleted in parts.
 */
async function leaveToOthers(pass: SweepPass, found: Orphan[]): Promise<{ orphans: Orphan[]; braked: Orphan[] }> {
  const { client, hubId, summary, sweep } = pass;
  const { server } = await pass.session.context();
  const [wanted, open] = [new Set(found.map((orphan) => teardownFor(orphan, hubId)?.id)), new Set<string>()];
  const held = new Map<string, { by: string; braked: boolean }>();
  const running = client.workflow.list({ query: `${onHub(hubId)} AND ${RUNNING}` });
  for await (const run of found.some(({ action }) => action !== 'none') ? running : []) {
    const { workflowId: id, type } = run;
    // Whoever started it, the id is taken.
    if (wanted.has(id) && (await server.isOpen(id))) open.add(id);
    if (type !== KINDS.sweep.workflowType || id === summary.id || !sweep.schedule) continue;
    if (!(await isSignedRun(client, run))) continue;
    const other = await readTeardown(client, await client.workflow.getHandle(id).describe());
    if (!awaitsApproval(other.summary)) continue;
    for (const orphan of other.ledger.items('orphans').filter(({ action, state }) => action !== 'none' && !state))
      held.set(orphanKey(orphan), { by: id, braked: brakeOf(other.ledger) !== undefined });
  }
  const orphans = found.map((orphan) => {
    const [id = '', holder] = [teardownFor(orphan, hubId)?.id, held.get(orphanKey(orphan))];
    if (open.has(id)) return kept(orphan, `its teardown ${id} is open`);
    return holder && orphan.action !== 'none'
      ? kept(orphan, `${holder.by} is waiting for approval to remove it`)
      : orphan;
  });
  return { orphans, braked: found.filter((orphan) => held.get(orphanKey(orphan))?.braked) };
}

function awaitsApproval(summary: Summary): boolean {
  return !summary.ended && !isStopping(summary) && summary.steps[0]?.state === 'running';
}

async function dropBygoneOrphans(pass: SweepPass): Promise<void> {
  const waiting = pass.unfinished.filter(({ state, action }) => !state && action !== 'restart');
  const { standing, failed } = await checkAgain(await pass.session.context(), waiting);
  for (const orphan of waiting) {
    if (!isAmong(standing, orphan) && !isAmong(failed, orphan)) pass.leave(orphan, 'it is no orphan any more');
  }
  drawPlan(pass.ledger);
}

const isAmong = (map: Map<string, unknown>, orphan: Orphan): boolean => map.has(orphanKey(orphan));
