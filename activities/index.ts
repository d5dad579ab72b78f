import type { Intent, RefusedWrite, Report, SurveyInput } from '../model/report.js';
import type { Summary } from '../model/summary.js';
import { attemptGuard, heartbeating } from './attempt.js';
import { awaitWorkFinalization } from './await-work-finalization.js';
import { clearMetrics } from './clear-metrics.js';
import { cordon } from './cordon.js';
import { deleteCluster } from './delete-cluster.js';
import { evictBindings } from './evict-bindings.js';
import { plan } from './plan.js';
import { rollBack } from './roll-back.js';
import type { StepLook } from './survey/look.js';
import { Session, type Surroundings } from './survey/session.js';
import { type CopyInput, Surveyor } from './survey/surveyor.js';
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
} satisfies Record<string, StepLook>;

export type Readers = Record<keyof typeof LOOKS, (input: SurveyInput) => Promise<Report>> & {
  copyLists(input: CopyInput): Promise<Report & { last: boolean }>;
};
export interface Writers {
  write(input: { summary: Summary; intents: Intent[] }): Promise<RefusedWrite[]>;
}

const UNUSED_SESSION_MS = 30_000;

export function createActivities(surroundings: Surroundings): { activities: Readers & Writers; close(): void } {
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

  const surveys = Object.entries(LOOKS).map(([name, step]) => [
    name,
    (input: SurveyInput) => using(input.summary, (surveyor, signal) => surveyor.survey(step, input, signal)),
  ]);
  return {
    activities: {
      ...(Object.fromEntries(surveys) as Omit<Readers, 'copyLists'>),
      copyLists: (input) => using(input.summary, (surveyor) => surveyor.copyLists(input)),
      write: ({ summary, intents }) => using(summary, ({ session }) => write(session, intents, attemptGuard())),
    },
    close: () => [...open.keys()].forEach(end),
  };
}
