import { z } from 'zod';
import { durationOf } from './duration.js';
import type { Ledger } from './ledger.js';
import { addressOnHub } from './reference.js';
import { isCustom, roleOf } from './roles.js';
import { needsAnswer } from './severity.js';
import { waveSize } from './waves.js';

/** What an estimate allows for a replacement to turn ready, and for the other steps together. */
const [WAVE_SECONDS, OTHER_STEPS_SECONDS] = [30, 30];
const CLUSTERS_SHOWN = 5;

export const planSummarySchema = z.object({
  move: z.number(),
  /** How many of those will run in each cluster. */
  to: z.record(z.string(), z.number()),
  /** How many of them go where the hub chooses. */
  unforeseen: z.number(),
  delete: z.number(),
  keep: z.number(),
  /** The objects with a risk that the outage or abandon gate asks about. */
  needAnswer: z.number(),
  estimateSeconds: z.number(),
});
export type PlanSummary = z.infer<typeof planSummarySchema>;

/** A hook of the plan will answer it. */
export function isCovered(ledger: Ledger, { reason }: { reason: string }): boolean {
  return ledger.items('plan.hooks').some(({ covers }) => covers?.includes(reason));
}

/** Of the whole plan, however long its lists are. */
export function summarisePlan(ledger: Ledger, wave: string): PlanSummary {
  const moves = ledger.items('plan.move');
  const to = new Map<string, number>();
  for (const { cluster } of moves.flatMap((move) => move.to ?? [])) to.set(cluster, (to.get(cluster) ?? 0) + 1);
  const asked = ledger.items('plan.risks').filter((risk) => needsAnswer(risk) && !isCovered(ledger, risk));
  const workloads = moves.filter((move) => roleOf(move) === 'workload' || isCustom(move)).length;
  return {
    move: moves.length,
    to: Object.fromEntries([...to].sort(([a, x], [b, y]) => y - x || (a < b ? -1 : 1))),
    unforeseen: moves.filter(({ candidates }) => candidates).length,
    delete: ledger.size('plan.delete'),
    keep: ledger.size('plan.keep'),
    needAnswer: new Set(asked.map(({ object }) => addressOnHub(object))).size,
    estimateSeconds: OTHER_STEPS_SECONDS + WAVE_SECONDS * Math.ceil(workloads / waveSize(wave, moves.length)),
  };
}

export function describePlan(plan: PlanSummary): string[] {
  const clusters = Object.entries(plan.to).map(([cluster, count]) => `${count} will run in ${cluster}`);
  const where = [
    ...clusters.slice(0, CLUSTERS_SHOWN),
    ...(clusters.length > CLUSTERS_SHOWN ? [`others in ${clusters.length - CLUSTERS_SHOWN} more clusters`] : []),
    ...(plan.unforeseen > 0 ? [`${plan.unforeseen} where the hub chooses`] : []),
  ];
  const time = durationOf(plan.estimateSeconds * 1000);
  return [
    `To move: ${plan.move}${where.length > 0 ? ` (${where.join(', ')})` : ''}`,
    `To delete: ${plan.delete}. To stay: ${plan.keep}. Needing an answer: ${plan.needAnswer}`,
    `Time: about ${time}${plan.move > 0 ? `, if a replacement is ready in ${WAVE_SECONDS}s` : ''}`,
  ];
}
