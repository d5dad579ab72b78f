// What a hub's adapter tells the judge. Unset means unknown, never none.
import { z } from 'zod';
import type { Reason } from '../reasons.js';

export interface Count {
  /** Pods that are ready, and of those the ones that have been so for minReadySeconds. */
  ready: number;
  available: number;
  /** How many it is trying to run. */
  wanted: number;
}

/** `unclear`: it says that it has ended, but so do some kinds that go on running. */
export type Run = 'running' | 'finished' | 'unclear';

/** What one object's copy in one cluster shows. */
export interface CopyFacts {
  cluster: string;
  /** The Pods that it owns at any depth, as seen in the member. */
  pods?: Count;
  /** The counts in its own status. */
  replicas?: Count;
  /** Its own word on being ready, by condition type. A hub's `Healthy` or `Available` is none. */
  conditions?: Record<string, boolean>;
  /** Whatever else its status says, which a replacement has to say too where nothing better shows it ready. */
  signs?: string[];
  /** The member was read, and it is not there. */
  absent?: boolean;
  isScaledToZero?: boolean;
  isSuspended?: boolean;
  /** It runs Pods, or may. */
  runsPods?: boolean;
  /** The claims that it mounts or owns, and those of them that are deleted with it. */
  claims?: string[];
  ownedClaims?: string[];
  /** What the claims that it is, or has templates for, ask for. As in `Amounts`. */
  storage?: number;
  /** Why it may own claims that cannot be seen. */
  claimsUnknown?: string;
  /** Set for what runs to completion. */
  run?: Run;
  /** It starts Jobs, and one of them is running. */
  hasActiveJob?: boolean;
  /** The replicas that the hub gave this cluster before the move, if that is on record. */
  formerShare?: number;
}

/**
 * `alive`: it has just shown a sign of life. `awaited`: one is due shortly; an adapter says so for a bounded time only.
 * `silent`: none came. `down`: the hub says so, or the cluster is leaving too.
 */
export type Life = 'alive' | 'awaited' | 'silent' | 'down';

export interface Cause {
  reason: Reason;
  message: string;
  remedy: string;
  /** The cluster whose copy is to be looked at. */
  lookIn?: string;
  /** For a cause that costs replicas: how many are ready over all clusters, and how many would be. */
  ready?: number;
  readyAfter?: number;
  bytes?: number;
}

/** A copy that is left after the write. */
export interface TargetFacts extends CopyFacts {
  life: Life;
  /** Why it is `silent` or `down`. */
  whyNotAlive?: string;
  /** The replicas that the hub gives it now. */
  share?: number;
  /** Why what it shows does not count yet: it is not applied, or its status is of an older generation. */
  lag?: string;
  /** Takes the place of the usual reason and remedy while it is short. */
  hindrance?: Pick<Cause, 'reason' | 'remedy'>;
}

/** In the order of their strength as evidence. `applied` is for what runs nothing, such as a ConfigMap. */
export const MEASURES = ['pods', 'replicas', 'conditions', 'applied'] as const;
export type Measure = (typeof MEASURES)[number];

/** What was ready when the move began: over all living clusters, and in the old copy alone. */
export const baselineSchema = z.partialRecord(z.enum(MEASURES), z.tuple([z.number(), z.number()]));
export type Baseline = z.infer<typeof baselineSchema>;

/** One object, and a write that removes some of its copies. */
export interface MoveFacts {
  /** The old copy, and after it every other that the write removes. */
  going: [CopyFacts, ...CopyFacts[]];
  staying: TargetFacts[];
  baseline?: Baseline;
  /** Its replicas are shared out among its clusters. Otherwise each has a whole copy. */
  divided?: boolean;
  /** It has a whole copy wherever its placement allows, so none takes the old one's place. */
  everywhere?: boolean;
  /** It runs one Pod on each node. */
  perNode?: boolean;
  /** The replicas that its owner has set since the move began: in all if they are divided, or else for each copy. */
  rescaledTo?: number;
  /** Two copies must never run at once. `stoppable` if the old one can be stopped first. */
  neverTwice?: { why: string; stoppable: boolean };
  /** Why no replacement will come, if none will. */
  nowhere?: Cause;
  /** What the hub has yet to do before `staying` is final. */
  pending?: Cause;
}

export interface Clock {
  waitedMs: number;
  stuckAfterMs: number;
}
