import { groupKind, type Reference } from '../reference.js';
import { isCustom, roleOf } from '../roles.js';
import type { CopyFacts, Count, Run } from './facts.js';
import { isPerNode, isReplicated, type Status } from './status.js';
import type { Traits } from './traits.js';

/** What a copy owns in its member, at any depth. */
export interface Dependents {
  /** Those that are meant to keep running. */
  pods: Count;
  /** Pods that run to completion. */
  running: number;
  ended: number;
  mountedClaims: string[];
  ownedClaims: string[];
}

/** A copy as it was read in its member. */
export type Sighting =
  | { absent: true }
  | {
      absent?: false;
      status: Status;
      traits: Traits;
      dependents?: Dependents;
      generation?: number;
      isBeingDeleted?: boolean;
    };

export interface Sources {
  /** Of the manifest that the hub sent there, or else of one that it sent elsewhere. */
  traits?: Traits;
  /** As the hub has it, if the hub has it. */
  reported?: Status;
  sighting?: Sighting;
  /** Why there is no sighting, or none of its dependents. */
  whyUnseen?: string;
}

export const OLDER_GENERATION = 'its status is of an older generation';

/** Kinds that run to completion by their very name. */
const ONE_OFF_KIND = /(Job|JobSet|Workflow|Run|SparkApplication)$/;

/** Puts together what the hub and the member say of one copy. The member's word comes first. */
export function factsOf(object: Reference, cluster: string, { sighting, ...sources }: Sources): CopyFacts {
  if (sighting?.absent) return { cluster, absent: true };
  const traits = sighting?.traits ?? sources.traits ?? { claims: [] };
  const status = sighting?.status ?? sources.reported;
  const dependents = sighting?.dependents;
  const custom = isCustom(object);
  const recurs = traits.recurs === true || groupKind(object) === 'batch/CronJob';
  const replicas = replicasOf(object, traits, status, sighting !== undefined);
  const run = runOf(object, traits, status, dependents);
  // With no status, no controller has taken it up. That is known only if the status is.
  const isInert =
    status?.isEmpty === true && (dependents !== undefined || !(traits.declaresPods ?? traits.hintsAtPods));
  // Between two runs it has nothing ready, and a new copy may have no status until its first.
  const isTimer = recurs && traits.replicas === undefined;
  const unseen = sources.whyUnseen ?? `there is no way into ${cluster}`;
  return {
    cluster,
    pods: custom ? dependents?.pods : undefined,
    replicas,
    isScaledToZero: traits.replicas === 0 && !replicas?.ready && !dependents?.pods.wanted,
    isSuspended: traits.suspended,
    conditions: status?.conditions,
    signs: isTimer ? undefined : status?.signs,
    runsPods: custom
      ? !!dependents?.pods.wanted ||
        (!isInert && !isTimer && (!status || !!traits.declaresPods || status.progress === 'active'))
      : roleOf(object) === 'workload' && !recurs,
    claims: [...traits.claims, ...(dependents?.mountedClaims ?? [])],
    ownedClaims: dependents?.ownedClaims,
    storage: traits.storage && traits.storage * (traits.replicas ?? 1),
    claimsUnknown: custom && !dependents && !isInert ? unseen : undefined,
    run,
    hasActiveJob: !run && ((recurs && !!status?.activeJobs) || !!dependents?.running),
  };
}

/** Why what a copy shows in its member does not count yet, if it does not. */
export function lagOf(sighting?: Sighting): string | undefined {
  if (!sighting || sighting.absent) return undefined;
  const { status, generation = 0, isBeingDeleted } = sighting;
  if (isBeingDeleted) return 'it is being deleted';
  return (status.observedGeneration ?? generation) < generation ? OLDER_GENERATION : undefined;
}

function replicasOf(object: Reference, traits: Traits, status: Status | undefined, seen: boolean): Count | undefined {
  const counted = status?.replicas;
  if (!isReplicated(object)) return counted ?? (isPerNode(object) && !isCustom(object) ? assumed(1) : undefined);
  if (!counted) return assumed(traits.replicas ?? 1);
  if (!seen) return counted;
  // A rollout's surge is not capacity to be replaced.
  const wanted = traits.replicas ?? 1;
  return { ready: Math.min(counted.ready, wanted), available: Math.min(counted.available, wanted), wanted };
}

/** A copy that has not reported may be running all that it was given, and proves none of it. */
const assumed = (wanted: number): Count => ({ ready: wanted, available: 0, wanted });

function runOf(object: Reference, traits: Traits, status?: Status, dependents?: Dependents): Run | undefined {
  const ended = status?.progress === 'succeeded' || status?.progress === 'failed';
  if (groupKind(object) === '/Pod') return ended ? 'finished' : traits.hasOneOffPods ? 'running' : undefined;
  if (groupKind(object) === 'batch/Job') return ended ? 'finished' : 'running';
  if (!isCustom(object) || traits.recurs) return undefined;

  const serves = !!dependents?.pods.wanted || !!status?.replicas?.ready;
  const saysReady = Object.values(status?.conditions ?? {}).includes(true);
  // Tekton's runs fail with Succeeded=False, and so show only the time.
  const timedEnd = status?.timed === true && status.progress !== 'active';
  if (ONE_OFF_KIND.test(object.kind)) return ended || (timedEnd && !status.progress) ? 'finished' : 'running';
  // A head Pod may outlive the work.
  if (serves) return status?.saysFinished ? 'unclear' : undefined;
  if (timedEnd && ended && !saysReady && !dependents?.running) return 'finished';
  if (dependents?.running) return 'running';
  if (timedEnd || (status?.progress === 'succeeded' && !(saysReady && !dependents?.ended))) return 'unclear';
  if (saysReady) return undefined;
  // With nothing that says ready or not, a failure may as well be the end of its work.
  if (dependents?.ended || (ended && !status.conditions && !status.replicas)) return 'unclear';
  if (!traits.hasOneOffPods || status?.isEmpty) return undefined;
  return ended ? 'unclear' : 'running';
}
