import { z } from 'zod';
import { referenceSchema } from '../reference.js';

const ACTIVE = ['draining', 'maintenance', 'returning', 'restoring', 'soaking'] as const;
const ENDED = ['done', 'skipped', 'cancelled'] as const;
/** In their order. `returning` waits for the member to be ready again. */
export const phaseSchema = z.enum(['pending', ...ACTIVE, 'failed', ...ENDED]);
export type Phase = z.infer<typeof phaseSchema>;

export const shownClusterSchema = z.object({
  target: referenceSchema.extend({ uid: z.string() }),
  /** Its value of the --order-by label. */
  stage: z.string().optional(),
  phase: phaseSchema,
  since: z.string().optional(),
  /** Why it has failed, or ended as it did. */
  why: z.string().optional(),
  /** What the plan foresees. `fits` is unset if the room in the other clusters is not known. */
  forecast: z
    .object({ move: z.number(), stay: z.number(), needAnswer: z.number(), fits: z.boolean().optional() })
    .optional(),
  /** It was cordoned when its turn came, and stays so. */
  wasCordoned: z.boolean().optional(),
  /** How many objects its restore did not move back. The receipt lists them as kept. */
  notRestored: z.number().optional(),
  /** The `run` of each of its drains and uncordons that has ended. */
  runs: z.array(z.string()).default([]),
});
export type ShownCluster = z.infer<typeof shownClusterSchema>;

export const rollClusterSchema = shownClusterSchema.extend({
  order: z.number(),
  memberKubeconfig: z.boolean(),
  /** Whether the hub can move copies back. */
  restores: z.boolean().optional(),
  /** Counts the times that it is tried, so that each try has teardowns and hook calls of its own. */
  turn: z.number(),
  /** The roll has drained it, and has not put it back. */
  drained: z.boolean().optional(),
  /** The phase that a retry begins with, and how often the command had been repeated when it failed. */
  retry: z.object({ phase: phaseSchema, amendments: z.number() }).optional(),
  /** How many workloads did not turn ready in it. */
  unready: z.number().optional(),
  /** Its place among those that have ended, from 1. */
  ended: z.number().optional(),
});
export type RollCluster = z.infer<typeof rollClusterSchema>;

export const isActive = ({ phase }: Pick<ShownCluster, 'phase'>): boolean => ACTIVE.some((it) => it === phase);
export const hasEnded = ({ phase }: Pick<ShownCluster, 'phase'>): boolean => ENDED.some((it) => it === phase);

function outlookOf({ forecast }: ShownCluster): string[] {
  if (!forecast) return [];
  const { move, stay, needAnswer, fits } = forecast;
  const room =
    fits === undefined
      ? 'the room in the rest of the fleet is not known'
      : `the rest of the fleet ${fits ? 'can' : 'CANNOT'} carry it`;
  return [`${move} to move, ${stay} to stay, ${needAnswer} with a loss; ${room}`];
}

/** One line for each, with the forecast of those that have yet to begin. */
export function describeClusters(clusters: ShownCluster[]): string[] {
  return clusters.map((cluster, index) => {
    const { target, stage, phase, why } = cluster;
    const [state = phase] = phase === 'pending' ? outlookOf(cluster) : [];
    return `${index + 1}. ${target.name}${stage ? ` (${stage})` : ''}: ${state}${why ? `: ${why}` : ''}`;
  });
}

/** What the webhook is told of the clusters that have ended since the first `told` did. */
export function endingsAfter(told: number, clusters: RollCluster[]): string[] {
  const ended = clusters.filter((it) => it.ended).sort((a, b) => Number(a.ended) - Number(b.ended));
  return ended.slice(told).map(({ target, phase, stage, ended: place = 0 }) => {
    const endsStage =
      stage !== undefined && clusters.every((it) => it.stage !== stage || (it.ended ?? Infinity) <= place);
    return `${target.name} is ${phase} (${place} of ${clusters.length})${endsStage ? `, which ends the stage ${stage}` : ''}`;
  });
}
