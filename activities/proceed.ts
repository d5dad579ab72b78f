import { closureAt } from '../model/calendar.js';
import type { HubSettings } from '../model/config.js';
import type { Risk } from '../model/lists.js';
import type { Reference } from '../model/reference.js';
import { shellLine, unmoor } from '../model/remedy.js';
import type { Reconciler } from '../reconcile/adapter/contract.js';
import { Recent } from '../reconcile/memo.js';
import type { Pass } from '../reconcile/pass.js';
import type { SessionState } from '../reconcile/session-state.js';
import { whyUnhealthy } from './metrics/health.js';

type SessionPass = Pass & { session: SessionState };

const READING_AGE_MS = 3000;
const readings = new Recent<Risk[]>();

/** What the config's `proceed` has against beginning anything now. */
export async function risksOfProceeding(
  { proceed, metrics }: Pick<HubSettings, 'proceed' | 'metrics'>,
  object: Reference,
  now: number,
): Promise<Risk[]> {
  if (!proceed) return [];
  const { freeze, opensAt } = closureAt(proceed, now) ?? {};
  const until = `it goes on at ${opensAt?.toFormat('ccc yyyy-MM-dd HH:mm z', { locale: 'en' })}`;
  const closed: Risk = freeze
    ? { object, reason: 'Frozen', message: `changes are frozen from ${freeze.from} to ${freeze.to}; ${until}` }
    : { object, reason: 'WindowClosed', message: `no window is open; ${until}` };
  const causes = await Promise.all(
    proceed.health.map(async (check) => {
      const why = await whyUnhealthy(check, metrics.prometheus, now);
      return why ? [`the health query ${check.name}: ${why}`] : [];
    }),
  );
  const message = causes.flat().join('; ');
  return [...(opensAt ? [closed] : []), ...(message ? [{ object, reason: 'Unhealthy', message } as const] : [])];
}

/** Sets what `pass.mayProceed` goes by. A rollback never calls it, so nothing holds a cancel up. */
export async function readObstacles(pass: SessionPass): Promise<void> {
  const { summary, session, target, now } = pass;
  const { settings } = await session.source();
  if (!settings?.proceed || summary.override) return;
  const risks = await readings.read(pass, READING_AGE_MS, () => risksOfProceeding(settings, target, now));
  const command = unmoor('override', summary.request.batch?.id ?? summary.id, '--reason', 'WHY');
  const remedy = `Wait, or cancel. In an emergency, an approver may run ${shellLine(command)}`;
  pass.obstacles = risks.map((risk) => ({ ...risk, remedy, command, atOnce: true }));
}

export async function mayProceed(pass: SessionPass): Promise<boolean> {
  await readObstacles(pass);
  return pass.mayProceed();
}

/** A batch cordons all of its clusters at the start, and one with nothing to move would have no wave to wait before. */
export async function mayTakeTurn(pass: SessionPass): Promise<boolean> {
  const { summary, facts } = pass;
  await readObstacles(pass);
  const isBeginning = summary.steps.some(({ name, state }) => name === 'evict-bindings' && state === 'running');
  if (!summary.request.batch || !isBeginning || facts.proceeded) return true;
  return pass.mayProceed() && (facts.proceeded = true);
}

export async function planObstacles(pass: SessionPass): Promise<void> {
  await readObstacles(pass);
  for (const { object, reason, message } of pass.obstacles) pass.ledger.put('plan.risks', { object, reason, message });
}

/** For a cascade. Under a guard, somebody has deleted the object already, and it would only stay Terminating. */
export function onceAllowed<P extends SessionPass>(step: Reconciler<P>): Reconciler<P> {
  return async (pass) => (pass.summary.request.cascade?.byGuard === true || (await mayProceed(pass))) && step(pass);
}
