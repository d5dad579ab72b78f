import {
  type Client,
  isGrpcServiceError,
  type WorkflowHandle,
  type WorkflowExecutionDescription,
  WorkflowNotFoundError,
} from '@temporalio/client';
import { type Payload, tsToDate } from '@temporalio/common';
import { type Claims, isSignable, NOT_SIGNED, SIGNATURE } from '../model/key.js';
import { Ledger } from '../model/ledger.js';
import { type Page, pageSchema } from '../model/report.js';
import { withStandingMarked } from '../model/stored-sentences.js';
import { type Summary, SUMMARY_MEMO, summarySchema } from '../model/summary.js';
import { keyOf } from './keys.js';

/** One run of a teardown, folded from its history. It needs no worker, and none of the code that wrote it. */
export interface RunRecord {
  /** Every state it has been in, oldest first. */
  summaries: { at: string; summary: Summary }[];
  /** The lists as of the last summary. */
  ledger: Ledger;
  previousRunId?: string;
  /** A signal or cancel request has come that the workflow has yet to see. */
  hasUnseenRequest: boolean;
  /** It is a pause, a rejection or a cancel. */
  hasUnseenStop?: boolean;
  /** A workflow task is running, and Temporal keeps what comes meanwhile out of the history until it ends. */
  mayHideRequest?: boolean;
  cancelRequest?: { by?: string; reason?: string };
  /** The last reset that led to this run. */
  reset?: { baseRunId: string; at: number };
  /** Why a worker refused the run, if it lacked a signature. */
  notSigned?: string;
}

/** A run without its lists. */
export type RunOutline = Pick<RunRecord, 'summaries' | 'previousRunId' | 'cancelRequest'>;

type HistoryEvent = NonNullable<Awaited<ReturnType<WorkflowHandle['fetchHistory']>>['events']>[number];

/** Bounds what is in memory at once, as an event may be half a megabyte. */
const EVENTS_PER_REQUEST = 200;
const GRPC_NOT_FOUND = 5;
const utf8 = new TextDecoder();

/** Temporal's own converter decodes UTF-8 in JavaScript, which is most of the time that a large history takes. */
export function decode(payload?: Payload | null): unknown {
  if (!payload?.data) return undefined;
  const isJson = utf8.decode(payload.metadata?.encoding) === 'json/plain';
  try {
    return isJson ? JSON.parse(utf8.decode(payload.data)) : undefined;
  } catch {
    // unmoor sends only JSON, so this is somebody else's.
    return undefined;
  }
}

/** Folds one run's history, and goes on from where it has got to when the run has grown. */
class RunReader {
  private readonly record: RunRecord = { summaries: [], ledger: new Ledger(), hasUnseenRequest: false };
  /** By revision. A reconcile that was cut short may still deliver a page, which the workflow never takes. */
  private readonly unconfirmed = new Map<string, Page>();
  private originalRun?: string;
  private nextPageToken?: Uint8Array;
  private lastEventId = 0;

  constructor(
    /** Each activity has its own, and a worker's connection may be replaced. */
    public client: Client,
    private readonly id: string,
    readonly runId?: string,
  ) {}

  /** Reads all there is. One that `follows` can be called again, and must be told the length of a run that is open. */
  async read(follows?: { openLength?: number }): Promise<RunRecord> {
    const { client, id, runId } = this;
    const request = {
      namespace: client.options.namespace,
      execution: { workflowId: id, runId },
      waitNewEvent: !!follows,
    };
    while (this.nextPageToken?.length !== 0 && this.lastEventId < (follows?.openLength ?? Infinity)) {
      const { history, nextPageToken } = await client.workflowService
        .getWorkflowExecutionHistory({
          ...request,
          maximumPageSize: EVENTS_PER_REQUEST,
          nextPageToken: this.nextPageToken,
        })
        .catch((error: unknown) => {
          throw isMissing(error) ? new WorkflowNotFoundError(error.details, id, runId) : error;
        });
      for (const event of history?.events ?? []) this.fold(event);
      this.nextPageToken = nextPageToken;
    }
    return this.record;
  }

  private fold(event: HistoryEvent): void {
    const { record } = this;
    // The retry of a failed task is shown before it is stored, and a request may yet take its event ids.
    const task = event.workflowTaskScheduledEventAttributes ?? event.workflowTaskStartedEventAttributes;
    if (!task || Number(event.taskId) > 0) this.lastEventId = Number(event.eventId);
    const started = event.workflowExecutionStartedEventAttributes;
    record.previousRunId ??= started?.continuedExecutionRunId || undefined;
    this.originalRun ??= started?.originalExecutionRunId ?? undefined;
    if (!event.eventTime) return;
    const at = tsToDate(event.eventTime);
    const baseRunId = event.workflowTaskFailedEventAttributes?.baseRunId;
    if (baseRunId) record.reset = { baseRunId, at: Number(at) };
    const failure = event.workflowExecutionFailedEventAttributes?.failure;
    const refusal = [failure, failure?.cause].find((it) => it?.applicationFailureInfo?.type === NOT_SIGNED);
    if (refusal) record.notSigned = refusal.message ?? undefined;
    const cancel = event.workflowExecutionCancelRequestedEventAttributes;
    if (cancel) record.cancelRequest = { by: cancel.identity || undefined, reason: cancel.cause || undefined };
    if (cancel ?? event.workflowExecutionSignaledEventAttributes) record.hasUnseenRequest = true;
    const signal = event.workflowExecutionSignaledEventAttributes?.signalName;
    if (cancel || signal === 'pause' || signal === 'reject' || signal === 'leave') record.hasUnseenStop = true;
    if (event.workflowTaskCompletedEventAttributes) record.hasUnseenRequest = record.hasUnseenStop = false;
    record.mayHideRequest = !!event.workflowTaskStartedEventAttributes;

    const result = decode(event.activityTaskCompletedEventAttributes?.result?.payloads?.[0]);
    const page = result ? pageSchema.safeParse(result).data : undefined;
    if (page?.changes.length && this.isSignedResult(result, at)) this.unconfirmed.set(page.revision, page);

    const memo = started?.memo ?? event.workflowPropertiesModifiedEventAttributes?.upsertedMemo;
    const published = decode(memo?.fields?.[SUMMARY_MEMO]);
    const places = started ? [{}, { previousRun: record.previousRunId }] : [{ run: this.originalRun }];
    if (published === undefined || !this.isSignedSummary(published, decode(memo?.fields?.[SIGNATURE]), places, at))
      return;
    const summary = withStandingMarked(summarySchema.parse(published));
    record.summaries.push({ at: at.toISOString(), summary });
    // A page counts once the workflow has taken it in.
    const confirmed = this.unconfirmed.get(summary.revision);
    if (!confirmed) return;
    record.ledger.defer(confirmed.changes);
    this.unconfirmed.clear();
  }

  private isSignedResult(given: unknown, at: Date): boolean {
    const key = keyOf(this.client);
    if (!key || key.isNewerThan(at)) return true;
    const { [SIGNATURE]: signature, ...result } = isSignable(given) ? given : {};
    return !!key.verify(signature, 'result', { id: this.id, originalRun: this.originalRun }, result);
  }

  private isSignedSummary(
    summary: unknown,
    signature: unknown,
    places: Partial<Claims['summary']>[],
    at: Date,
  ): boolean {
    const key = keyOf(this.client);
    if (!key || key.isNewerThan(at)) return true;
    const nowhere = { id: this.id, run: undefined, previousRun: undefined };
    return places.some((place) => key.verify(signature, 'summary', { ...nowhere, ...place }, summary));
  }
}

export function readRun(client: Client, id: string, runId?: string): Promise<RunRecord> {
  return new RunReader(client, id, runId).read();
}

/** For one caller that reads a teardown again and again, so that each event is read once. */
export class Follower {
  private current?: RunReader;
  private previous?: RunReader;
  private readonly outlines = new Map<string, RunOutline | undefined>();

  /** To its end, unless it is open. */
  readRun(client: Client, id: string, runId: string, openLength?: number): Promise<RunRecord> {
    let reader = [this.current, this.previous].find((it) => it?.runId === runId);
    if (!reader) [this.previous, this.current] = [this.current, (reader = new RunReader(client, id, runId))];
    reader.client = client;
    return reader.read({ openLength });
  }

  /** Of a run that has ended. Undefined if retention has deleted it. */
  async outlineOf(client: Client, id: string, runId: string): Promise<RunOutline | undefined> {
    if (!this.outlines.has(runId)) {
      const run = await readRun(client, id, runId).catch(ifMissing);
      const { summaries = [], previousRunId, cancelRequest } = run ?? {};
      this.outlines.set(runId, run && { summaries, previousRunId, cancelRequest });
    }
    return this.outlines.get(runId);
  }
}

/** A teardown as one of its runs has it. */
export interface TeardownRecord extends RunRecord {
  summary: Summary;
  runId: string;
  /** The run's length when it was described. */
  events: number;
}

export async function readTeardown(
  client: Client,
  description: WorkflowExecutionDescription,
  follower?: Follower,
): Promise<TeardownRecord> {
  const { workflowId, runId, closeTime, historyLength } = description;
  const read = (run: string, openLength?: number): Promise<RunRecord> =>
    follower?.readRun(client, workflowId, run, openLength) ?? readRun(client, workflowId, run);
  const run = await read(runId, closeTime ? undefined : historyLength);
  const summary = run.summaries.at(-1)?.summary;
  if (!summary) throw new Error(`The workflow ${workflowId} has recorded no state. See it in the Temporal UI.`);
  Object.assign(summary, asClosed(summary, description, run.notSigned));
  const holder = summary.listsIn ? await read(summary.listsIn).catch(ifMissing) : undefined;
  return { ...run, ledger: (holder ?? run).ledger, summary, runId, events: historyLength };
}

/** A workflow that was terminated never said that it ended. */
export function asClosed(
  summary: Summary,
  { closeTime, status }: Pick<WorkflowExecutionDescription, 'closeTime' | 'status'>,
  notSigned?: string,
): Summary {
  if (summary.ended || !closeTime || status.name === 'CONTINUED_AS_NEW') return summary;
  const message = `The workflow ended as ${status.name} without a rollback. Repeat the command to adopt what it left.`;
  const failure = notSigned ? { code: NOT_SIGNED, message: notSigned } : { code: 'Interrupted', message };
  return { ...summary, ended: { as: 'failed', at: closeTime.toISOString() }, failure, gate: null };
}

export function isMissing(error: unknown): error is Error & { details: string } {
  return isGrpcServiceError(error) && Number(error.code) === GRPC_NOT_FOUND;
}

export function ifMissing(error: unknown): undefined {
  if (error instanceof WorkflowNotFoundError) return undefined;
  throw error;
}
