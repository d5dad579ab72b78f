import { z } from 'zod';
import type { GateName, TeardownRequest } from './request.js';

export const kindSchema = z.enum([
  'unjoin',
  'drain',
  'uncordon',
  'batch',
  'roll',
  'replace',
  'verify',
  'sweep',
  'delete',
  'guard',
]);
export type TeardownKind = z.infer<typeof kindSchema>;

/** All that shared code may know of a kind of run. */
export interface KindDescriptor {
  /** Histories hold this name, and those of the steps. */
  workflowType: string;
  steps(request: TeardownRequest): readonly string[];
  /** What it works on: one member, the members on its roster, objects with their dependents, or a hub's orphans. */
  scope: 'member' | 'roster' | 'tree' | 'orphans';
  /** It ends the membership: the hub's record of the cluster and its access go. */
  removesMember: boolean;
  /** It empties a member that stays joined, so nothing is forced, and what moved can be put back. */
  drainsMember: boolean;
  /** Workloads move to its member, not away from it. */
  returnsMember: boolean;
  /** Its member has left the hub already, and may have joined again. */
  followsRemoval: boolean;
  /** Its work is done by teardowns that it starts, follows and answers for. */
  supervises: boolean;
  /** It takes the members of its roster out and back in turn, each by a drain and an uncordon. */
  takesTurns: boolean;
  /** It gives its member's place to a successor, by edits of the users' policies, a drain and an unjoin. */
  handsOver: boolean;
  /** It moves nothing, and lasts until it is cancelled. */
  standsGuard: boolean;
  /** The gates that take no answer in advance if its member is protected. */
  gatesInPerson: readonly GateName[];
}

const EMPTYING = ['plan', 'cordon', 'evict-bindings', 'await-work-finalization', 'verify-member-cleanup'] as const;

/** Each kind states only where it differs. */
const PLAIN = {
  removesMember: false,
  drainsMember: false,
  returnsMember: false,
  followsRemoval: false,
  supervises: false,
  takesTurns: false,
  handsOver: false,
  standsGuard: false,
  gatesInPerson: [],
};

export const KINDS = {
  unjoin: {
    ...PLAIN,
    workflowType: 'unjoinCluster',
    steps: () => [...EMPTYING, 'delete-cluster', 'clear-metrics'] as const,
    scope: 'member',
    removesMember: true,
    gatesInPerson: ['plan', 'outage', 'abandon', 'final'],
  },
  drain: {
    ...PLAIN,
    workflowType: 'drainCluster',
    steps: () => [...EMPTYING] as const,
    scope: 'member',
    drainsMember: true,
    // It can be undone as long as it loses nothing, so its plan needs nobody.
    gatesInPerson: ['outage', 'abandon', 'final'],
  },
  uncordon: {
    ...PLAIN,
    workflowType: 'uncordonCluster',
    steps: () => ['plan', 'uncordon', 'restore'] as const,
    scope: 'member',
    returnsMember: true,
  },
  verify: {
    ...PLAIN,
    workflowType: 'verifyMember',
    steps: () => ['plan', 'verify-member-cleanup'] as const,
    scope: 'member',
    followsRemoval: true,
  },
  batch: {
    ...PLAIN,
    workflowType: 'unjoinBatch',
    steps: ({ each, options }) =>
      ['plan', 'cordon', each ?? 'unjoin', ...(options.restartController ? (['clear-metrics'] as const) : [])] as const,
    scope: 'roster',
    supervises: true,
  },
  roll: {
    ...PLAIN,
    workflowType: 'rollClusters',
    steps: () => ['plan', 'roll'] as const,
    scope: 'roster',
    supervises: true,
    takesTurns: true,
  },
  replace: {
    ...PLAIN,
    workflowType: 'replaceCluster',
    steps: ({ options }) =>
      ['plan', 'widen', 'drain', 'soak', ...(options.keepOld ? [] : (['unjoin'] as const)), 'narrow'] as const,
    scope: 'member',
    supervises: true,
    handsOver: true,
    gatesInPerson: ['plan', 'outage', 'abandon', 'final'],
  },
  sweep: {
    ...PLAIN,
    workflowType: 'sweep',
    steps: () => ['plan', 'tear-down', 'clear-metrics'] as const,
    scope: 'orphans',
    supervises: true,
  },
  delete: {
    ...PLAIN,
    workflowType: 'cascadeDelete',
    steps: () => ['plan', 'hold', 'delete-dependents', 'await-finalization', 'verify', 'release'] as const,
    scope: 'tree',
  },
  guard: {
    ...PLAIN,
    workflowType: 'guardObjects',
    steps: () => ['hold', 'watch'] as const,
    scope: 'tree',
    standsGuard: true,
  },
} satisfies Record<TeardownKind, KindDescriptor>;

export type StepOf<K extends TeardownKind> = ReturnType<(typeof KINDS)[K]['steps']>[number];

export function kindOf({ kind }: { kind: TeardownKind }): KindDescriptor {
  return KINDS[kind];
}

/** It looks in one member for what is left there. */
export function looksInMember(run: { kind: TeardownKind }): boolean {
  const { removesMember, drainsMember, followsRemoval, handsOver } = kindOf(run);
  return removesMember || drainsMember || followsRemoval || handsOver;
}

export function movesWorkloads(run: { kind: TeardownKind }): boolean {
  const { removesMember, drainsMember, returnsMember, handsOver, scope, takesTurns } = kindOf(run);
  return removesMember || drainsMember || returnsMember || handsOver || (scope === 'roster' && !takesTurns);
}

export function workflowTypes(wanted: (kind: KindDescriptor) => boolean = () => true): string[] {
  return Object.values(KINDS)
    .filter(wanted)
    .map(({ workflowType }) => workflowType);
}

/** What it was asked to do. A batch of unjoins stores no `each`. */
export function verbOf({ kind, each }: { kind: TeardownKind; each?: 'drain' }): TeardownKind {
  const { scope, takesTurns } = kindOf({ kind });
  return scope === 'roster' && !takesTurns ? (each ?? 'unjoin') : kind;
}
