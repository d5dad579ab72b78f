import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { isGrpcServiceError, type WorkflowExecutionDescription } from '@temporalio/client';
import type { ReceiptFile } from '../activities/audit/receipt-files.js';
import type { Explanation } from '../activities/cascade/why.js';
import { objectionTo } from '../model/gates.js';
import { identityOf } from '../model/person.js';
import { riskOf } from '../model/protection.js';
import { Refusal } from '../model/refusal.js';
import { answerSchema, type GateName, reasonSchema, taskQueueOf } from '../model/request.js';
import { didYouMean } from '../model/suggest.js';
import { isOpen, shortenLists, type Teardown } from '../model/teardown.js';
import type { TeardownEvent } from '../model/timeline.js';
import { Backend, type Log } from './backend.js';
import type { DeleteInput } from './cascade-draft.js';
import { explainDeletion, planDeletion, startDeletion, type WhyInput } from './delete.js';
import { type GuardInput, type GuardScope, liftGuards, startGuard, type Unguarded } from './guards.js';
import { type HubLocation, namesHub, type ReachedHub, reachHub } from './hub-access.js';
import { amendmentOf, type JoinInput, parseInput, personOf, type UnjoinInput, type VerifyInput } from './inputs.js';
import { exportedReceipt } from './receipts.js';
import { listLimit, type Snapshot } from './records.js';
import { dryRun } from './rehearse.js';
import { Schedules } from './schedules.js';
import { select } from './selection.js';
import { join, startOrJoin } from './start.js';
import { type OrphanReport, planSweep, rememberHub, reportOrphans, startSweep, type SweepInput } from './sweep.js';
import { startVerification } from './verify.js';

export interface UnmoorOptions {
  /** Default: UNMOOR_STATE_DIR, else under the XDG state home. */
  stateDir?: string;
  /** Whether to run a worker while following a teardown. Default: only with the embedded server. */
  worker?: boolean;
  /** A config file in whose `receipts.folder` to look for what Temporal no longer has. Default: UNMOOR_CONFIG. */
  config?: string;
  /** Receives warnings and notes. */
  log?: Log;
}

export interface ReadOptions {
  /** Lists in full, instead of their first 1,000 items. */
  full?: boolean;
}

export interface AnswerInput {
  /** Default: whichever gate is open, with whatever it shows now. */
  gate?: GateName;
  digest?: string;
  reason?: string;
  by?: string;
  /** How that person was authenticated, for the receipt. Default: as the local user. */
  authenticatedBy?: string;
}

export interface Update {
  teardown: Teardown;
  /** A gate is open, and nothing more will happen until it is answered or its cause is fixed. */
  awaitsAnswer: boolean;
}

export interface Location {
  embedded: boolean;
  stateDir: string;
  address: string;
  namespace: string;
  /** The Temporal UI's list of teardowns. */
  uiUrl?: string;
}

const POLL_MS = 200;
const SEEN_WITHIN_MS = 15_000;

/** Starts, follows and answers teardowns. It connects on first use; close it when done. */
export class Unmoor {
  /** Recurring sweeps. */
  readonly schedules = new Schedules(() => this.backend());
  private opening?: Promise<Backend>;
  private readonly log: Log;

  constructor(private readonly options: UnmoorOptions = {}) {
    this.log = options.log ?? (() => undefined);
  }

  /** The plan alone. It writes nothing, and needs no Temporal. */
  async planUnjoin(input: UnjoinInput, { full }: ReadOptions = {}): Promise<Teardown> {
    const { drafts, missing, batch, protections } = await select(input);
    if (missing[0] && !(batch && input.ignoreNotFound)) throw missing[0].refusal;
    const teardown = await dryRun(drafts, batch, listLimit(full));
    const risks = protections.filter(({ named }) => named).map(riskOf);
    teardown.plan.risks.unshift(...risks);
    teardown.counts['plan.risks'] = (teardown.counts['plan.risks'] ?? 0) + risks.length;
    return risks.length > 0 ? { ...teardown, protected: true } : teardown;
  }

  /** Starts the teardown of a cluster or a batch, or joins the one that it has. */
  async unjoin(input: UnjoinInput, options?: ReadOptions): Promise<Teardown> {
    const selection = await select(input);
    const started = await startOrJoin(await this.backend(), selection, input, this.log);
    return typeof started === 'string' ? this.status(started, options) : started;
  }

  /** Looks in a member for what a finished unjoin abandoned. The result is a teardown of its own. */
  async verify(id: string, input: VerifyInput): Promise<Teardown> {
    const unjoin = await this.read(id);
    return this.status(await startVerification(await this.backend(), unjoin, await this.hubOf(unjoin, input), input));
  }

  /** A cascade's plan alone. It writes nothing, and needs no Temporal. */
  planDelete(input: DeleteInput, { full }: ReadOptions = {}): Promise<Teardown> {
    return planDeletion(input, listLimit(full));
  }

  /** Starts the cascade of one or several objects, or joins the one that they have. */
  async delete(input: DeleteInput, options?: ReadOptions): Promise<Teardown> {
    return this.status(await startDeletion(() => this.backend(), input, this.log), options);
  }

  /** What holds an object's deletion up. It writes nothing, and needs no Temporal. */
  why(input: WhyInput): Promise<Explanation> {
    return explainDeletion(input);
  }

  /** Resolves when every covered object is held, a hold is refused, or the signal aborts. */
  async guard(input: GuardInput, { signal }: { signal?: AbortSignal } = {}): Promise<Teardown> {
    const id = await startGuard(() => this.backend(), input, this.log);
    for await (const { teardown } of this.watch(id, { signal })) {
      if (teardown.steps[0]?.state === 'done' || teardown.state === 'waiting') break;
    }
    return this.status(id);
  }

  async guards(): Promise<Teardown[]> {
    return Promise.all((await (await this.backend()).records.openGuards()).map(({ id }) => this.status(id)));
  }

  unguard(
    input: GuardScope & Pick<AnswerInput, 'by' | 'authenticatedBy'>,
    { signal }: { signal?: AbortSignal } = {},
  ): Promise<Unguarded> {
    const lift = async (id: string): Promise<void> => {
      let guard = await this.cancel(id, { by: input.by, authenticatedBy: input.authenticatedBy });
      for await (const { teardown } of this.watch(id, { signal })) if ((guard = teardown).state === 'waiting') break;
      const why = guard.blockers[0]?.message ?? 'no worker has got to it yet';
      if (isOpen(guard)) throw new Error(`${id} is cancelled, but has not removed its holds: ${why}.`);
    };
    return liftGuards(() => this.backend(), input, lift);
  }

  /** Lists a hub's orphans. It writes nothing, and needs Temporal only if it finds marks of unmoor's. */
  findOrphans(input: SweepInput = {}): Promise<OrphanReport> {
    return reportOrphans(input, () => this.backend());
  }

  /** The same, as the plan that `sweep` would have. */
  planSweep(input: SweepInput = {}, { full }: ReadOptions = {}): Promise<Teardown> {
    return planSweep(input, () => this.backend(), listLimit(full));
  }

  /** Starts a sweep that tears the orphans down, or joins the open one. */
  async sweep(input: SweepInput = {}, options?: ReadOptions): Promise<Teardown> {
    return this.status(await startSweep(input, () => this.backend(), this.log), options);
  }

  /** Has an open teardown look again, with any approvals and kubeconfigs given here. */
  async resume(id: string, input: JoinInput = {}): Promise<void> {
    const snapshot = await this.read(id);
    if (!isOpen(snapshot.teardown)) return;
    const { memberKubeconfig } = amendmentOf(input);
    if (memberKubeconfig && ['batch', 'sweep'].includes(snapshot.summary.kind))
      throw new Refusal('BadUsage', 'Give a member kubeconfig to one of its items.');
    const needsHub = memberKubeconfig || namesHub(input);
    await join(await this.backend(), snapshot.summary, needsHub ? await this.hubOf(snapshot, input) : undefined, input);
  }

  /** From Temporal's history, or from the exported receipt once that is gone. */
  async status(id: string, options?: ReadOptions): Promise<Teardown> {
    try {
      return (await this.read(id, { ...options, withItems: true })).teardown;
    } catch (error) {
      const { format: _format, events: _events, ...teardown } = await this.receiptInstead(id, error);
      return shortenLists(teardown, listLimit(options?.full));
    }
  }

  /** The latest to start first. */
  async list(options?: ReadOptions): Promise<Teardown[]> {
    const { records } = await this.backend();
    const teardowns: Teardown[] = [];
    for (const id of await records.ids()) {
      const description = await records.describe(id);
      if (description) teardowns.push((await records.read(description, { ...options, withItems: true })).teardown);
    }
    return teardowns;
  }

  async history(id: string): Promise<TeardownEvent[]> {
    try {
      return await (await this.backend()).records.events(await this.describe(id));
    } catch (error) {
      return (await this.receiptInstead(id, error)).events;
    }
  }

  approve(id: string, input: AnswerInput = {}): Promise<Teardown> {
    return this.answer('approve', id, input);
  }

  /** Rolls the teardown back, as a cancel does. */
  reject(id: string, input: AnswerInput = {}): Promise<Teardown> {
    return this.answer('reject', id, input);
  }

  async cancel(id: string, { reason, ...person }: Omit<AnswerInput, 'gate' | 'digest'> = {}): Promise<Teardown> {
    const { client, server } = await this.backend();
    const { teardown } = await this.read(id);
    const tooLate = new Refusal(
      'TooLate',
      `${id} is past the point of no return: ${teardown.target.name} is being deleted, or has been.`,
    );
    if (teardown.pastPointOfNoReturn) throw tooLate;
    if (!isOpen(teardown)) return teardown;
    await client.workflowService.requestCancelWorkflowExecution({
      namespace: server.namespace,
      workflowExecution: { workflowId: id },
      requestId: randomUUID(),
      identity: identityOf(personOf(person)),
      reason: parseInput(reasonSchema.optional(), reason),
    });
    const after = (await this.untilSeen(id)).teardown;
    if (after.pastPointOfNoReturn) throw tooLate;
    return after;
  }

  /** Yields the teardown whenever it changes, until it ends or the signal aborts. A batch has its `items` once it has ended. */
  async *watch(id: string, { signal, full }: ReadOptions & { signal?: AbortSignal } = {}): AsyncGenerator<Update> {
    const { records, epilogues } = await this.backend();
    for (let seen = '', unreachable = false; !signal?.aborted;) {
      const began = Date.now();
      try {
        const description = await this.describe(id);
        const version = `${description.runId} ${description.historyLength}`;
        if (version !== seen) {
          const snapshot = await records.read(description, { full });
          const { teardown, awaitsAnswer } = snapshot;
          epilogues.note(snapshot);
          const first = seen === '';
          [seen, unreachable] = [version, false];
          if (first && isOpen(teardown)) await this.ensureWorker(description.taskQueue);
          yield { teardown, awaitsAnswer };
          if (!isOpen(teardown)) return;
        }
      } catch (error) {
        if (!isGrpcServiceError(error) && !isGrpcServiceError((error as Error).cause)) throw error;
        if (!unreachable) this.log('Temporal does not answer. Still trying.');
        unreachable = true;
      }
      // A long history takes long to read, so it is read less often.
      await sleep(Math.min(3000, Math.max(POLL_MS, 4 * (Date.now() - began))), undefined, { signal }).catch(
        () => undefined,
      );
    }
  }

  /** Works on every hub that the state folder knows, and on the one given, until this client is closed. */
  async work(hub?: HubLocation): Promise<{ stopped: Promise<void> }> {
    const reached = hub && (await reachHub(hub));
    const backend = await this.backend();
    if (reached) await rememberHub(backend, reached, hub);
    return { stopped: (await backend.work()).stopped };
  }

  async location(): Promise<Location> {
    const { stateDir, server } = await this.backend();
    const { embedded, address, namespace } = server;
    const uiUrl = server.uiUrl && `${server.uiUrl}/namespaces/${encodeURIComponent(namespace)}/workflows`;
    return { embedded, stateDir, address, namespace, uiUrl };
  }

  async close(): Promise<void> {
    const backend = await this.opening?.catch(() => undefined);
    this.opening = undefined;
    await backend?.close();
  }

  private backend(): Promise<Backend> {
    return (this.opening ??= Backend.open(this.options.stateDir, this.log).catch((error: unknown) => {
      // The next call tries again.
      this.opening = undefined;
      throw error;
    }));
  }

  /** The teardown's hub: where the input says, checked to be the same, or else where the state folder has it. */
  private async hubOf({ summary }: Snapshot, input: HubLocation): Promise<Pick<ReachedHub, 'source'>> {
    const { hub } = summary.request;
    const known = !namesHub(input) && (await (await this.backend()).known.find('hubs', hub.id));
    if (known) return { source: known };
    const reached = await reachHub(input);
    if (reached.id !== hub.id)
      throw new Refusal('WrongHub', `${summary.id} belongs to the hub ${hub.name}; ${reached.name} is another.`);
    return reached;
  }

  private async describe(id: string): Promise<WorkflowExecutionDescription> {
    const { records } = await this.backend();
    const description = id.length > 0 && id.length < 256 ? await records.describe(id) : undefined;
    if (description) return description;
    throw new Refusal('UnknownTeardown', `There is no teardown "${id}".${didYouMean(id, await records.ids())}`);
  }

  private async receiptInstead(id: string, error: unknown): Promise<ReceiptFile> {
    const isGone = error instanceof Refusal && error.code === 'UnknownTeardown';
    const receipt = isGone && (await exportedReceipt(id, (await this.backend()).known, this.options.config));
    if (!receipt) throw error;
    return receipt;
  }

  private async read(id: string, options?: ReadOptions & { withItems?: boolean }): Promise<Snapshot> {
    const { records, epilogues } = await this.backend();
    const snapshot = await records.read(await this.describe(id), options);
    epilogues.note(snapshot);
    return snapshot;
  }

  /** Whether this process, or another, is there to move teardowns on. */
  private async ensureWorker(taskQueue: string): Promise<boolean> {
    const backend = await this.backend();
    const { embedded, namespace } = backend.server;
    if (this.options.worker ?? embedded) return backend.work().then(() => true);
    const { pollers } = await backend.client.workflowService.describeTaskQueue({
      namespace,
      taskQueue: { name: taskQueue },
    });
    if (pollers.length === 0) this.log('No worker is polling for this hub. Run `unmoor worker`, or pass --worker.');
    return pollers.length > 0;
  }

  private async answer(signal: 'approve' | 'reject', id: string, input: AnswerInput): Promise<Teardown> {
    const { teardown, summary } = await this.read(id);
    const { gate = summary.gate?.name, digest = summary.gate?.digest, reason } = input;
    const refuse = (why: string): Refusal => new Refusal('GateMismatch', `Cannot ${signal} ${id}: ${why}.`);
    if (!summary.gate)
      throw refuse(`it is ${teardown.state}, and ${objectionTo(summary, { gate: 'plan', digest: '' })}`);
    const answer = parseInput(answerSchema, { gate, digest, reason, ...personOf(input) });
    const objection = objectionTo(summary, answer);
    if (objection) throw refuse(objection);

    await (await this.backend()).client.workflow.getHandle(id).signal(signal, answer);
    const after = await this.untilSeen(id);
    const ignored = after.summary.ignoredSignals.at(-1);
    const taken =
      signal === 'approve'
        ? after.summary.approvals.length > summary.approvals.length
        : after.summary.cancel?.rejection;
    if (!taken && ignored && ignored.at !== summary.ignoredSignals.at(-1)?.at) throw refuse(ignored.why);
    return after.teardown;
  }

  /** A request is safe in the history at once, but shows only when a worker has taken it in. */
  private async untilSeen(id: string): Promise<Snapshot> {
    let snapshot = await this.read(id);
    const served = await this.ensureWorker(taskQueueOf(snapshot.summary.request.hub.id));
    const deadline = Date.now() + (served ? SEEN_WITHIN_MS : 0);
    while (snapshot.hasUnseenRequest && isOpen(snapshot.teardown) && Date.now() < deadline) {
      await sleep(POLL_MS);
      snapshot = await this.read(id);
    }
    return snapshot;
  }
}
