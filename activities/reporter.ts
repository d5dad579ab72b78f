import { randomUUID } from 'node:crypto';
import { Context } from '@temporalio/activity';
import { WorkflowNotFoundError } from '@temporalio/client';
import { readRun } from '../history/read.js';
import { type Change, Ledger } from '../model/ledger.js';
import type { Findings, Intent, Report, ReconcileInput } from '../model/report.js';
import type { Summary } from '../model/summary.js';
import { batchOf, type Observation } from '../reconcile/loop.js';
import type { Session } from '../reconcile/session.js';

export interface CopyInput {
  summary: Summary;
  runId: string;
  page: number;
}

interface Unreported {
  revision: string;
  name: string;
  pages: Change[][];
  findings: Findings;
  backlog: Intent[];
  at: number;
}

/** Writes decided earlier than this are decided again. */
const FINDINGS_KEEP_MS = 15_000;

/** Turns observations into reports of a page each, and knows the teardown's lists between them. */
export class Reporter {
  private known = { revision: '', ledger: new Ledger() };
  private unreported?: Unreported;
  private copying?: { runId: string; pages: Change[][] };

  constructor(readonly session: Session) {}

  async reconcile(
    name: string,
    { summary, refused }: ReconcileInput,
    reconcileUntilNews: (known: Ledger) => Promise<Observation>,
  ): Promise<Report> {
    this.session.waitTracker.noteRefused(refused);
    const known = await this.listsOf(summary);
    let rest = this.unreported;
    const isCurrent =
      rest?.revision === summary.revision && rest.name === name && Date.now() - rest.at <= FINDINGS_KEEP_MS;
    if (!rest || !isCurrent || (refused.length > 0 && rest.pages.length === 0)) {
      const { ledger, findings, backlog = [] } = await reconcileUntilNews(known);
      rest = { revision: summary.revision, name, pages: ledger.pagesSince(known), findings, backlog, at: Date.now() };
    }
    const [changes = [], ...pages] = rest.pages;
    const revision = changes.length > 0 ? randomUUID() : summary.revision;
    this.known = { revision, ledger: changes.length > 0 ? known.copy() : known };
    this.known.ledger.apply(changes);
    this.unreported = pages.length > 0 ? { ...rest, revision, pages } : this.nextBatch({ ...rest, revision, pages });
    if (pages.length === 0) this.session.waitTracker.noteTried(rest.findings.intents);
    return { revision, changes, findings: pages.length > 0 ? undefined : rest.findings };
  }

  /** Reading a large tree again for each batch of deletions would take longer than they do. */
  private nextBatch(reported: Unreported): Unreported | undefined {
    const intents = batchOf(reported.backlog);
    const findings = { ...reported.findings, intents, orders: undefined };
    return intents.length > 0 ? { ...reported, findings, backlog: reported.backlog.slice(intents.length) } : undefined;
  }

  /** One page of the lists of the run before this one. */
  async copyLists({ summary, runId, page }: CopyInput): Promise<Report & { last: boolean }> {
    if (this.copying?.runId !== runId) {
      const { ledger } = await readRun(Context.current().client, summary.id, runId).catch((error: unknown) => {
        if (error instanceof WorkflowNotFoundError) return { ledger: lostLists(summary) };
        throw error;
      });
      this.copying = { runId, pages: ledger.pagesSince(new Ledger()) };
    }
    const { pages } = this.copying;
    const last = page >= pages.length - 1;
    return { revision: randomUUID(), changes: pages[Math.min(page, pages.length - 1)] ?? [], last };
  }

  private async listsOf({ id, revision }: Summary): Promise<Ledger> {
    if (revision === this.known.revision) return this.known.ledger;
    const { client, info } = Context.current();
    return (await readRun(client, id, info.workflowExecution?.runId)).ledger;
  }
}

function lostLists({ request }: Summary): Ledger {
  const ledger = new Ledger();
  const message = "Temporal's retention deleted an earlier run while no worker ran, so the lists are incomplete.";
  ledger.put('receipt.warnings', { object: request.target, reason: 'HistoryExpired', message });
  return ledger;
}
