import type { Reason } from './reasons.js';

/** What cannot be had back. */
const PERMANENT: Reason[] = [
  'DataLoss',
  'StaleData',
  'DataUnknown',
  'Collateral',
  'UnmanagedContent',
  'AuditedObject',
  'Takeover',
  'NotNamed',
  'RunsTwice',
  'StartsAtOnce',
  'StopUnseen',
  'RunsAgain',
  'MayHaveRun',
  'JobRunning',
];
/** What the outage or abandon gate asks about if it stays as the plan foresees it, the worst first. */
const ASKED: Reason[] = [
  ...PERMANENT,
  // An outage.
  'MemberDown',
  'NoPlacement',
  'NoPolicy',
  'SchedulingSuspended',
  'LeftOut',
  'LosesServer',
  'LosesDependency',
  'Denied',
  'StopFirst',
  'ServesTraffic',
  'ServiceProvider',
  'StillNeeded',
  // Less than ran before, or no way to tell.
  'FewerReady',
  'OneCopyFewer',
  'OthersMayShrink',
  'PolicyEdit',
  'OverrideClash',
  'ReadinessUnknown',
  'TakeoverUnknown',
  'MayBeShared',
  'MayHaveRejoined',
  'UsesUnseen',
];
/** No gate overrides these. */
const BLOCKING: Reason[] = ['DeletionProtected', 'DisruptionBudget', 'EvictionBlocked'];
/** The other reasons that are likely to stop a move, or to change what it runs. */
const LIKELY: Reason[] = [
  'CapacityShort',
  'QuotaShort',
  'DispatchSuspended',
  'TargetUnconfirmed',
  'OverrideLost',
  'NotInherited',
];

const RANKS = new Map<string, number>(['Protected', ...ASKED, ...BLOCKING, ...LIKELY].map((it, rank) => [it, rank]));

export function needsAnswer({ reason }: { reason: Reason }): boolean {
  return ASKED.includes(reason);
}

export function isPermanent({ reason }: { reason: Reason }): boolean {
  return PERMANENT.includes(reason);
}

/** A loss that lasts only while the cluster is out, and whose approval does not say that something has been done by hand. */
const PASSING: Reason[] = ['NoPlacement', 'LeftOut', 'StopFirst', 'FewerReady', 'OneCopyFewer', 'OthersMayShrink'];

export function isPassing({ reason }: { reason: Reason }): boolean {
  return PASSING.includes(reason);
}

/** It asks, blocks, or is likely to stop a move. */
export function isSerious({ reason }: { reason: Reason }): boolean {
  return RANKS.has(reason);
}

/** Those of one reason stay together, and keep their order. */
export function worstFirst<T extends { reason: string }>(risks: T[]): T[] {
  const rank = ({ reason }: T): number => RANKS.get(reason) ?? RANKS.size;
  return risks.toSorted((a, b) => rank(a) - rank(b) || Number(a.reason > b.reason) - Number(a.reason < b.reason));
}
