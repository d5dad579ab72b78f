import { Context } from '@temporalio/activity';
import type { Ledger } from '../model/ledger.js';
import type { Roster } from '../model/lists.js';
import type { Intent, Page, RefusedWrite, Report, SurveyInput } from '../model/report.js';
import type { Summary } from '../model/summary.js';
import { attemptGuard, heartbeating } from './attempt.js';
import { awaitWorkFinalization } from './await-work-finalization.js';
import { enlist } from './batch.js';
import { clearMetrics } from './clear-metrics.js';
import { cordon } from './cordon.js';
import { deleteCluster } from './delete-cluster.js';
import { evictBindings } from './evict-bindings.js';
import { plan } from './plan.js';
import { rollBack } from './roll-back.js';
import { HubPool } from './survey/hub-pool.js';
import type { StepLook } from './survey/look.js';
import { type Observation, observe } from './survey/observe.js';
import { Session, type Surroundings } from './survey/session.js';
import { type CopyInput, Surveyor } from './survey/surveyor.js';
import { planVerification, verifyAbandoned } from './verify-abandoned.js';
import { confirmFinal, verifyMemberCleanup } from './verify-member-cleanup.js';
import { write } from './write.js';

const LOOKS = {
  plan,
  cordon,
  evictBindings,
  awaitWorkFinalization,
  verifyMemberCleanup,
  confirmFinal,
  deleteCluster,
  clearMetrics,
  rollBack,
  planVerification,
  verifyAbandoned,
} satisfies Record<string, StepLook>;
const BATCH_STAGES = {
  planBatch: 'plan',
  cordonBatch: 'cordon',
  unjoinBatch: 'unjoin',
  rollBackBatch: 'rollBack',
} as const;

type Surveys = Record<keyof typeof LOOKS | keyof typeof BATCH_STAGES, (input: SurveyInput) => Promise<Report>>;
export type Readers = Surveys & {
  enlist(roster: Roster): Promise<Page>;
  copyLists(input: CopyInput): Promise<Report & { last: boolean }>;
};
export interface Writers {
  write(input: { summary: Summary; intents: Intent[] }): Promise<RefusedWrite[]>;
}

const UNUSED_SESSION_MS = 30_000;

export function createActivities(given: Omit<Surroundings, 'hubs'>): { activities: Readers & Writers; close(): void } {
  const surroundings = { ...given, hubs: new HubPool() };
  const open = new Map<string, { surveyor: Surveyor; users: number; expiry?: NodeJS.Timeout }>();
  const end = (key: string): void => {
    open.get(key)?.surveyor.session.close();
    open.delete(key);
  };

  async function using<T>(summary: Summary, work: (surveyor: Surveyor, signal: AbortSignal) => Promise<T>): Promise<T> {
    const key = `${summary.id} ${summary.startedAt}`;
    const entry = open.get(key) ?? { surveyor: new Surveyor(new Session(surroundings, summary)), users: 0 };
    open.set(key, entry);
    clearTimeout(entry.expiry);
    entry.users += 1;
    entry.surveyor.session.summary = summary;
    try {
      return await heartbeating((signal) => work(entry.surveyor, signal));
    } finally {
      if (--entry.users === 0) entry.expiry = setTimeout(end, UNUSED_SESSION_MS, key).unref();
    }
  }

  const survey = (
    name: string,
    watch: (surveyor: Surveyor, known: Ledger, signal: AbortSignal) => Promise<Observation>,
  ): unknown[] => [
    name,
    (input: SurveyInput) =>
      using(input.summary, (surveyor, signal) =>
        surveyor.survey(name, input, (known) => watch(surveyor, known, signal)),
      ),
  ];
  const surveys = [
    ...Object.entries(LOOKS).map(([name, step]) =>
      survey(name, ({ session }, known, signal) => observe(session, step, known, signal)),
    ),
    ...Object.entries(BATCH_STAGES).map(([name, stage]) =>
      survey(name, ({ batch, session }, known, signal) =>
        batch.observe(Context.current().client, stage, session.summary, known, signal),
      ),
    ),
  ];
  return {
    activities: {
      ...(Object.fromEntries(surveys) as Surveys),
      enlist: (roster) => Promise.resolve(enlist(roster)),
      copyLists: (input) => using(input.summary, (surveyor) => surveyor.copyLists(input)),
      write: ({ summary, intents }) => using(summary, ({ session }) => write(session, intents, attemptGuard())),
    },
    close: () => [...open.keys()].forEach(end),
  };
}
