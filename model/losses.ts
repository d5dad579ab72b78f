// A loss in the few words that somebody on call reads first. reasons.ts has the whole sentence.
import { showAmount } from './amounts.js';
import type { Risk } from './lists.js';
import type { Reason } from './reasons.js';

const TITLES: Partial<Record<Reason, string>> = {
  AuditedObject: 'Deleted, and nothing replaces it',
  CapacityShort: 'Not enough room elsewhere',
  Checkpoint: 'A look before the roll goes on',
  ClusterDead: 'A dead cluster is unjoined',
  Collateral: 'Deleted along with something else',
  DataLoss: 'Data is lost or left behind',
  DataUnknown: 'Data may be left behind',
  Deleted: 'Deleted for good',
  DeletedKeepingWorkloads: 'Deleted for good, while the workloads stay',
  DeletionProtected: 'Protected from deletion',
  Denied: 'Its deletion is refused',
  DisruptionBudget: 'A disruption budget forbids it',
  Drained: 'Cordoned and emptied',
  Edited: 'Edited',
  FewerCopies: 'One copy fewer, as it runs everywhere',
  FewerReady: 'Fewer replicas run',
  Finalizer: "Another controller's clean-up is skipped",
  Hook: 'A hook is called',
  HookFailed: 'A hook has failed',
  JobRunning: 'Unfinished work is stopped',
  LeftOut: 'Kept from the other clusters',
  LosesDependency: 'A workload loses what it needs',
  LosesServer: 'An API or webhook loses its server',
  Maintenance: 'Drained, and waiting for its maintenance',
  MayBeShared: 'Another hub may need it',
  MayHaveRejoined: 'A later membership may need it',
  MayHaveRun: 'Finished work may run again',
  MemberDown: 'A member that is down is given up',
  NoPlacement: 'Nowhere to run',
  NoPolicy: 'No policy moves it',
  NotNamed: 'A workload that nobody named is deleted',
  OneCopyFewer: 'One copy fewer',
  OthersMayShrink: 'Other clusters may lose replicas',
  OverrideLost: 'An override does not follow it',
  PointOfNoReturn: 'The point of no return',
  PolicyEdit: 'An edit may drop a copy',
  Protected: 'Protected',
  QuotaShort: 'A quota leaves no room',
  ReadinessUnknown: 'No way to see it ready elsewhere',
  RunsAgain: 'Finished work runs again',
  RunsTwice: 'It runs twice at once',
  SchedulingSuspended: 'The scheduler ignores it',
  ServesTraffic: 'Traffic is cut off',
  ServiceProvider: 'A service may lose its providers',
  StaleData: 'It comes back to stale data',
  StartsAtOnce: 'It starts elsewhere at once',
  StillNeeded: 'Another workload may need it',
  StopFirst: 'Down while it moves',
  StopUnseen: 'It may run twice at once',
  Takeover: "Somebody else's object is overwritten",
  TakeoverUnknown: "Somebody else's object may be overwritten",
  UnmanagedContent: "The member's own objects are deleted",
  UsesUnseen: 'Its users are not all known',
};

/** For the others it is their code, in words. */
export function titleOfLoss(reason: Reason): string {
  return TITLES[reason] ?? reason.replace(/(?<=[a-z])[A-Z](?=[a-z])/g, (letter) => ` ${letter.toLowerCase()}`);
}

type Cost = Pick<Risk, 'ready' | 'readyAfter' | 'bytes'>;

const sum = (numbers: (number | undefined)[]): number => numbers.reduce((total: number, it = 0) => total + it, 0);

/** What these lose together, as far as it has been counted. A sum never hides a workload that is left with nothing. */
export function costOf(losses: Cost[]): string | undefined {
  const pods = losses.filter(({ readyAfter }) => readyAfter !== undefined);
  const data = losses.filter(({ bytes }) => bytes);
  const [before, after] = [sum(pods.map(({ ready }) => ready)), sum(pods.map(({ readyAfter }) => readyAfter))];
  const down = pods.filter(({ ready, readyAfter }) => ready && readyAfter === 0).length;
  const size = showAmount('storage', 1000 * sum(data.map(({ bytes }) => bytes))).replace(/(?=[A-Z])/, ' ');
  const uncounted = losses.filter((it) => it.readyAfter === undefined && !it.bytes).length;
  const parts = [
    data.length > 0 && `${/i$/.test(size) ? size : `${size} bytes`} does not move`,
    pods.length > 0 && `${before} ready ${before === 1 ? 'Pod becomes' : 'Pods become'} ${after}`,
    down > 0 && after > 0 && `${down} ${down === 1 ? 'workload is' : 'workloads are'} left with none`,
  ].filter(Boolean);
  if (parts.length === 0) return undefined;
  return [...parts, ...(uncounted > 0 ? [`not counting ${uncounted} more`] : [])].join('; ');
}
