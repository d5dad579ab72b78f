import { Context } from '@temporalio/activity';
import { teardownsOn } from '../history/teardowns.js';
import type { ActivityName } from '../model/activity-names.js';
import type { Brief } from '../model/cascade/records.js';
import type { HookAnswer } from '../model/hooks.js';
import { kindOf } from '../model/kinds.js';
import type { Ledger } from '../model/ledger.js';
import type { Roster } from '../model/lists.js';
import type { Policy } from '../model/policy.js';
import {
  type Intent,
  type Page,
  type ReconcileInput,
  type RefusedWrite,
  type Report,
  RESTING,
} from '../model/report.js';
import type { Summary } from '../model/summary.js';
import type { Reconciler } from '../reconcile/adapter/contract.js';
import type { Adapters } from '../reconcile/adapter/hub.js';
import { HubPool } from '../reconcile/hub-pool.js';
import { type Observation, reconcileOnce, reconcileUntilNews } from '../reconcile/loop.js';
import { MemberSession } from '../reconcile/member-session.js';
import type { Pass } from '../reconcile/pass.js';
import type { Dependencies } from '../reconcile/session-state.js';
import type { Session } from '../reconcile/session.js';
import { attemptGuard, heartbeating, isResting } from './attempt.js';
import { type AuditActivities, createAuditActivities } from './audit/index.js';
import { enlist, observeBatch } from './batch.js';
import { keepGuard, liftGuard, placeGuard } from './cascade/guard.js';
import { type CascadePass, CascadeSession } from './cascade/pass.js';
import { planCascade } from './cascade/plan.js';
import { askingIfProtected, protectedInTree } from './cascade/protected.js';
import { removeMarks } from './cascade/roll-back.js';
import { pageOf } from './cascade/rule-book.js';
import { awaitFinalization, deleteDependents, hold, prepareDeletion, release, verifyCascade } from './cascade/steps.js';
import { confirmDrain, markDrained, verifyDrain } from './drain/drain.js';
import { dropClaim, planUncordon, restore, uncordon } from './drain/uncordon.js';
import { callHook, type HookInput } from './hooks/call.js';
import { afterUnjoin } from './hooks/points.js';
import { onceAllowed } from './proceed.js';
import { protectedCluster, protecting } from './protect.js';
import { type ReplacePass, ReplaceSession } from './replace/pass.js';
import { planReplace } from './replace/plan.js';
import { rollBackReplace } from './replace/roll-back.js';
import { confirmReplace, drainOld, narrow, soak, unjoinOld, widen } from './replace/steps.js';
import { type CopyInput, Reporter } from './reporter.js';
import { Rests } from './rests.js';
import { type RollPass, RollSession } from './roll/pass.js';
import { planRoll } from './roll/plan.js';
import { roll, rollBackRoll } from './roll/turns.js';
import { checkSchedule } from './sweep/check-schedule.js';
import { awaitRest, SWEEP_STEPS } from './sweep/index.js';
import { checkingOrphan } from './sweep/last-check.js';
import { SweepSession } from './sweep/pass.js';
import { awaitWorkFinalization } from './unjoin/await-work-finalization.js';
import { clearMetrics } from './unjoin/clear-metrics.js';
import { cordon } from './unjoin/cordon.js';
import { deleteCluster } from './unjoin/delete-cluster.js';
import { evictBindings } from './unjoin/evict-bindings.js';
import { plan } from './unjoin/plan.js';
import { notingRecreated } from './unjoin/recreated.js';
import { rollBack } from './unjoin/roll-back.js';
import { planVerification, verifyAbandoned } from './unjoin/verify-abandoned.js';
import { confirmFinal, verifyMemberCleanup } from './unjoin/verify-member-cleanup.js';
import { write } from './write.js';

const CLUSTER_STEPS = {
  plan: protecting(protectedCluster, plan),
  cordon: protecting(protectedCluster, cordon),
  evictBindings: protecting(protectedCluster, evictBindings),
  awaitWorkFinalization: protecting(protectedCluster, awaitWorkFinalization),
  verifyMemberCleanup: protecting(protectedCluster, verifyMemberCleanup),
  confirmFinal: protecting(protectedCluster, confirmFinal),
  deleteCluster,
  clearMetrics: afterUnjoin(notingRecreated(clearMetrics)),
  verifyDrain: protecting(protectedCluster, verifyDrain),
  confirmDrain: protecting(protectedCluster, confirmDrain),
  markDrained,
  planUncordon,
  uncordon,
  restore,
  dropClaim,
  rollBack,
  planVerification,
  verifyAbandoned,
} satisfies Record<string, Reconciler>;
const CASCADE_STEPS = {
  planCascade: protecting(protectedInTree, checkingOrphan(planCascade, { onDone: true })),
  hold: onceAllowed(hold),
  prepareDeletion: protecting(
    protectedInTree,
    checkingOrphan(askingIfProtected(onceAllowed(prepareDeletion)), { onDone: true }),
  ),
  deleteDependents: checkingOrphan(deleteDependents),
  awaitFinalization,
  verifyCascade,
  release,
  rollBackCascade: removeMarks,
  placeGuard,
  keepGuard,
  liftGuard,
} satisfies Record<string, Reconciler<CascadePass>>;
const ROLL_STEPS = { planRoll, roll, rollBackRoll } satisfies Record<string, Reconciler<RollPass>>;
const REPLACE_STEPS = {
  planReplace: protecting<ReplacePass>(protectedCluster, planReplace),
  widen,
  drainOld,
  soak: protecting<ReplacePass>(protectedCluster, soak),
  confirmReplace: protecting<ReplacePass>(protectedCluster, confirmReplace),
  unjoinOld,
  narrow,
  rollBackReplace,
} satisfies Record<string, Reconciler<ReplacePass>>;
const BATCH_STAGES = {
  planBatch: 'plan',
  cordonBatch: 'cordon',
  unjoinBatch: 'unjoin',
  rollBackBatch: 'rollBack',
} as const;

/** A reconcile brings the worker's policy along when the workflow's differs, which saves an activity for it. */
export type ReconcileReport = Report & { policy?: Policy };
type Reconciles = Record<
  | keyof typeof CLUSTER_STEPS
  | keyof typeof CASCADE_STEPS
  | keyof typeof SWEEP_STEPS
  | keyof typeof ROLL_STEPS
  | keyof typeof REPLACE_STEPS
  | keyof typeof BATCH_STAGES,
  (input: ReconcileInput) => Promise<ReconcileReport>
>;
type Readers = Reconciles & {
  enlist(roster: Roster): Promise<Page>;
  checkSchedule: typeof checkSchedule;
  awaitRest(sweepId: string): Promise<void>;
  takeBrief(brief: Brief): Promise<Page>;
  copyLists(input: CopyInput): Promise<Report & { last: boolean }>;
};
interface Writers {
  write(input: { summary: Summary; intents: Intent[] }): Promise<RefusedWrite[]>;
  callHook(input: HookInput): Promise<HookAnswer>;
}
/** It does not compile unless every name in the table has its function. */
export type Activities = Pick<Readers & Writers & AuditActivities, ActivityName>;

const QUIET_MS = 60_000;
const UNUSED_SESSION_MS = 30_000;

function sessionFor(hubs: HubPool, deps: Dependencies, summary: Summary): Session {
  const sessions = { member: MemberSession, roster: MemberSession, tree: CascadeSession, orphans: SweepSession };
  const { scope, takesTurns, handsOver } = kindOf(summary);
  return new (takesTurns ? RollSession : handsOver ? ReplaceSession : sessions[scope])(hubs, deps, summary);
}

export function createActivities(
  adapters: Adapters,
  given: Dependencies,
): {
  activities: Activities;
  close(): void;
} {
  const hubs = new HubPool(adapters);
  const deps = { ...given, teardowns: teardownsOn(() => Context.current().client) };
  const audit = createAuditActivities(given.kubeconfigs);
  const open = new Map<string, { reporter: Reporter; users: number; expiry?: NodeJS.Timeout; rests: Rests }>();
  const end = (key: string): void => {
    open.get(key)?.reporter.session.close();
    open.delete(key);
  };

  async function using<T>(summary: Summary, work: (reporter: Reporter, signal: AbortSignal) => Promise<T>): Promise<T> {
    const key = `${summary.id} ${summary.startedAt}`;
    const entry = open.get(key) ?? {
      reporter: new Reporter(sessionFor(hubs, deps, summary)),
      users: 0,
      rests: new Rests(),
    };
    open.set(key, entry);
    clearTimeout(entry.expiry);
    entry.users += 1;
    const begin = (signal: AbortSignal): Promise<T> => {
      entry.reporter.session.summary = summary;
      return work(entry.reporter, signal);
    };
    try {
      return await heartbeating((signal) => entry.rests.after(begin, signal));
    } finally {
      if (--entry.users === 0) entry.expiry = setTimeout(end, UNUSED_SESSION_MS, key).unref();
    }
  }

  const reconcile = (
    name: string,
    observe: (session: Session, known: Ledger, fresh: boolean) => Promise<Observation>,
  ): unknown[] => [
    name,
    (input: ReconcileInput) =>
      using(input.summary, async (reporter, signal): Promise<ReconcileReport> => {
        // The reconcile itself reports a state folder that cannot be read.
        const policy = await audit.readPolicy(input.summary.request.hub.id).catch(() => undefined);
        const isKnown = JSON.stringify(policy) === JSON.stringify(input.summary.policy);
        const quietMs = isKnown && isResting() ? RESTING.quietMs : QUIET_MS;
        const { session } = reporter;
        const report = await reporter.reconcile(name, input, (known) =>
          reconcileUntilNews(session, (fresh) => observe(session, known, fresh), known, { signal, quietMs }),
        );
        return isKnown ? report : { ...report, policy };
      }),
  ];
  const reconciles = [
    // A kind of teardown runs only the passes that go with its kind of session.
    ...Object.entries({ ...CLUSTER_STEPS, ...CASCADE_STEPS, ...SWEEP_STEPS, ...ROLL_STEPS, ...REPLACE_STEPS }).map(
      ([name, step]) =>
        reconcile(name, (session, known, fresh) => reconcileOnce(session, step as Reconciler<Pass>, known, fresh)),
    ),
    ...Object.entries(BATCH_STAGES).map(([name, stage]) =>
      reconcile(name, (session, known) => observeBatch(session, stage, known)),
    ),
  ];
  return {
    activities: {
      ...(Object.fromEntries(reconciles) as Reconciles),
      ...audit,
      enlist: (roster) => Promise.resolve(enlist(roster)),
      checkSchedule,
      awaitRest,
      takeBrief: (brief) => Promise.resolve(pageOf(brief)),
      copyLists: (input) => using(input.summary, (reporter) => reporter.copyLists(input)),
      write: ({ summary, intents }) => using(summary, ({ session }) => write(session, intents, attemptGuard())),
      callHook: (input) =>
        heartbeating((signal) => callHook(given.kubeconfigs, input, signal, Context.current().info.attempt > 1)),
    },
    close: () => [...open.keys()].forEach(end),
  };
}
