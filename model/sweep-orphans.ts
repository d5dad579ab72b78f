import { z } from 'zod';
import { teardownId } from './digest.js';
import { addressOf, referenceSchema } from './reference.js';

const ORPHAN_REASONS = [
  'BindingGone',
  'TemplateGone',
  'DependencyUnused',
  'ClusterGone',
  'WorkGone',
  'NamespaceWithoutCluster',
  'ClusterDead',
  'StaleSeries',
  'StaleMark',
  'ForeignMark',
  'InvalidOwner',
] as const;

/** Which of the config's standing approvals. */
const standingSchema = z.object({
  selector: z.string(),
  deadForMs: z.number(),
  owner: z.string(),
  maxPerDay: z.number().optional(),
});
export type Standing = z.infer<typeof standingSchema>;

export const orphanSchema = z.object({
  object: referenceSchema.extend({ uid: z.string() }),
  reason: z.enum(ORPHAN_REASONS),
  message: z.string(),
  /**
   * What `--delete` does. `delete` and `unjoin` start that teardown, `roll-back` undoes a lost unjoin,
   * `repair` is one write, `restart` restarts the hub's controller, and `none` only reports.
   */
  action: z.enum(['delete', 'unjoin', 'roll-back', 'repair', 'restart', 'none']),
  /** The cluster to unjoin or roll back. Several orphans may share it. */
  target: referenceSchema.extend({ uid: z.string() }).optional(),
  /** What goes with it in members. */
  takes: z.array(referenceSchema).optional(),
  /** The holds that nothing is behind. */
  finalizers: z.array(z.string()).optional(),
  /** Why the action is `none`. */
  keptBecause: z.string().optional(),
  /** The standing approval under which a dead cluster goes. */
  standing: standingSchema.optional(),
  /** Unset until a sweep acts on it. `left`: it is no orphan any more, or its teardown did not complete. */
  state: z.enum(['begun', 'removed', 'left']).optional(),
});
export type Orphan = z.infer<typeof orphanSchema>;

/** A binding may carry the marks of several clusters' teardowns, each an orphan of its own. */
export function orphanKey({ object, reason, target }: Orphan): string {
  return `${addressOf(object)}#${object.uid}#${reason}#${target?.name ?? ''}`;
}

export function kept(orphan: Orphan, keptBecause: string): Orphan {
  return { ...orphan, action: 'none', keptBecause, standing: undefined };
}

/** The teardown that removes it, if it takes one. Rolling back is the lost unjoin's own business, so it has that id. */
export function teardownFor(
  { action, object, target = object }: Orphan,
  hubId: string,
): { id: string; kind: 'delete' | 'unjoin'; target: Orphan['object'] } | undefined {
  const kind = action === 'delete' ? 'delete' : action === 'unjoin' || action === 'roll-back' ? 'unjoin' : undefined;
  return kind && { id: teardownId(kind, hubId, target), kind, target };
}

export const censusSchema = z.object({
  clusters: z.number(),
  /** Those that the hub cannot reach at this moment, however briefly. */
  down: z.number(),
  brake: z.string().optional(),
});

export type Census = z.infer<typeof censusSchema>;
