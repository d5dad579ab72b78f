import { listLimit, type Snapshot } from '../history/records.js';
import type { Log } from '../io/log.js';
import type { KubeconfigSource } from '../kube/kubeconfig.js';
import type { Explanation } from '../model/explanation.js';
import { kindOf, looksInMember } from '../model/kinds.js';
import { Refusal } from '../model/refusal.js';
import { isOpen, type Teardown } from '../model/teardown.js';
import type { TeardownEvent } from '../model/timeline.js';
import { sentenceFor, type Wording } from '../model/wording.js';
import { Backend } from './backend.js';
import { planClusters, planUncordon, takeOver } from './clusters.js';
import type { Context } from './context.js';
import { planDeletion, startDeletion } from './delete.js';
import { liftGuards, startGuard, type Unguarded } from './guards.js';
import { type HubLocation, locateHub, locateMember, namesHub, type ReachedHub, reachHub } from './hub-access.js';
import { amendmentOf, withWaiversOf } from './inputs.js';
import { type ReadOptions, TeardownReader, type Update } from './reader.js';
import { locally, located, locatedIn, readableConfig } from './remedies.js';
import { planReplace, startReplace } from './replace.js';
import { planRoll, startRoll } from './roll.js';
import { Schedules } from './schedules.js';
import { type ClusterVerb, select } from './selection.js';
import { type HandSignals, Signals } from './signals.js';
import { join, startOrJoin } from './start.js';
import { type OrphanReport, planSweep, rememberHub, reportOrphans, startSweep } from './sweep.js';
import type * as verbs from './verbs/index.js';
import { startVerification } from './verify.js';
import { explainDeletion } from './why.js';
import { worded } from './worded.js';

export interface UnmoorOptions {
  /** Default: UNMOOR_STATE_DIR, else under the XDG state home. */
  stateDir?: string;
  /** Whether to run a worker while following a teardown. Default: only with the embedded server. */
  worker?: boolean;
  /** A config file in whose `receipts.folder` to look for what Temporal no longer has. Default: UNMOOR_CONFIG. */
  config?: string;
  /** Receives warnings and notes. */
  log?: (line: string) => void;
  /** In place of `log`, for a logger that has levels. */
  logWithLevel?: Log;
  /** Adds this machine's kubeconfigs and state folder to the commands in remedies, so that they run as they are. */
  locateCommands?: boolean;
  /** Whose terms messages and remedies use. Default: `cli` with `locateCommands`, else `library`. */
  wording?: Wording;
}

export interface Location {
  embedded: boolean;
  stateDir: string;
  address: string;
  namespace: string;
  /** The Temporal UI's list of teardowns. */
  uiUrl?: string;
  /** The config's `api.publicUrl`. */
  consoleUrl?: string;
}

/** Starts, follows and answers teardowns. It connects on first use; close it when done. */
export class Unmoor {
  /** Recurring sweeps. */
  readonly schedules: Schedules;
  private opening?: Promise<Backend>;
  private readonly context: Context;
  private readonly reader: TeardownReader;
  private readonly signals: Signals;

  constructor(private readonly options: UnmoorOptions = {}) {
    const audience = { wording: options.wording ?? (options.locateCommands ? 'cli' : 'library') };
    // `console.error` would print a second argument.
    const print: Log = options.logWithLevel ?? ((line) => options.log?.(line));
    const log: Log = (line, level) => print(sentenceFor(audience, line), level);
    const { stateDir, config } = options;
    this.context = { files: { stateDir, config }, backend: () => this.backend(), log };
    this.schedules = worded(new Schedules(this.context), audience);
    this.reader = new TeardownReader(() => this.backend(), options, log);
    this.signals = new Signals(() => this.backend(), this.reader);
    return worded(this, audience);
  }

  /** The plan alone. It writes nothing, and needs no Temporal. */
  planUnjoin(input: verbs.UnjoinInput, { full }: ReadOptions = {}): Promise<Teardown> {
    return planClusters(this.context, 'unjoin', input, listLimit(full));
  }

  /** Starts the teardown of a cluster or a batch, or joins the one that it has. */
  unjoin(input: verbs.UnjoinInput, options?: ReadOptions): Promise<Teardown> {
    return this.startOn('unjoin', input, options);
  }

  planDrain(input: verbs.DrainInput, { full }: ReadOptions = {}): Promise<Teardown> {
    return planClusters(this.context, 'drain', input, listLimit(full));
  }

  /** Empties clusters, and leaves them joined and cordoned. */
  drain(input: verbs.DrainInput, options?: ReadOptions): Promise<Teardown> {
    return this.startOn('drain', input, options);
  }

  planRoll(input: verbs.RollInput, { full }: ReadOptions = {}): Promise<Teardown> {
    return planRoll(this.context, input, listLimit(full));
  }

  /** Takes clusters through their maintenance in turn: drain, the `drained` hooks or a gate, restore, soak. */
  async roll(input: verbs.RollInput, options?: ReadOptions): Promise<Teardown> {
    const started = await startRoll(this.context, input);
    return typeof started === 'string' ? this.status(started, options) : started;
  }

  planReplace(input: verbs.ReplaceInput, { full }: ReadOptions = {}): Promise<Teardown> {
    return planReplace(this.context, input, listLimit(full));
  }

  /** Gives a cluster's place to another that has joined, and then unjoins it. */
  async replace(input: verbs.ReplaceInput, options?: ReadOptions): Promise<Teardown> {
    return this.status(await startReplace(this.context, input), options);
  }

  /** With `restore` it needs Temporal, which has the drain's record. */
  planUncordon(input: verbs.UncordonInput, { full }: ReadOptions = {}): Promise<Teardown> {
    return planUncordon(this.context, input, listLimit(full));
  }

  /** Lifts unmoor's cordon, and nobody else's. */
  uncordon(input: verbs.UncordonInput, options?: ReadOptions): Promise<Teardown> {
    return this.startOn('uncordon', input, options);
  }

  /** Looks in a member for what a finished unjoin abandoned. The result is a teardown of its own. */
  async verify(id: string, input: verbs.VerifyInput): Promise<Teardown> {
    const unjoin = await this.reader.read(id);
    const hub = await this.hubOf(unjoin, input);
    return this.status(await startVerification(await this.backend(), unjoin, hub, input, this.context.log));
  }

  /** A cascade's plan alone. It writes nothing, and needs no Temporal. */
  async planDelete(input: verbs.DeleteInput, { full }: ReadOptions = {}): Promise<Teardown> {
    const planned = await planDeletion(this.context, input, listLimit(full));
    if (!this.options.locateCommands) return planned;
    const hub = locateHub(input);
    return locatedIn(planned, locally({ ...this.options, hub, member: locateMember(input, hub.source) }));
  }

  /** Starts the cascade of one or several objects, or joins the one that they have. */
  async delete(input: verbs.DeleteInput, options?: ReadOptions): Promise<Teardown> {
    return this.status(await startDeletion(this.context, input), options);
  }

  /** What holds an object's deletion up. It changes nothing, and asks Temporal only about a hold of unmoor's. */
  async why(input: verbs.WhyInput): Promise<Explanation> {
    const { explanation, ...access } = await explainDeletion(this.context, input);
    if (!this.options.locateCommands) return explanation;
    return { ...explanation, blockers: located(explanation.blockers, locally({ ...this.options, ...access })) };
  }

  /** Resolves when every covered object is held, a hold is refused, or the signal aborts. */
  async guard(input: verbs.GuardInput, { signal }: { signal?: AbortSignal } = {}): Promise<Teardown> {
    const id = await startGuard(this.context, input);
    for await (const { teardown } of this.watch(id, { signal })) {
      if (teardown.steps[0]?.state === 'done' || teardown.state === 'waiting') break;
    }
    return this.status(id);
  }

  async guards(): Promise<Teardown[]> {
    return Promise.all((await (await this.backend()).records.openGuards()).map(({ id }) => this.status(id)));
  }

  unguard(input: verbs.GuardScope, { signal }: { signal?: AbortSignal } = {}): Promise<Unguarded> {
    const lift = async (id: string): Promise<void> => {
      let guard = await this.cancel(id, { by: input.by, authenticatedBy: input.authenticatedBy });
      for await (const { teardown } of this.watch(id, { signal })) if ((guard = teardown).state === 'waiting') break;
      const why = guard.blockers[0]?.message ?? 'no worker has got to it yet';
      if (isOpen(guard)) throw new Error(`${id} is cancelled, but has not removed its holds: ${why}.`);
    };
    return liftGuards(this.context, input, lift);
  }

  /** Lists a hub's orphans. It writes nothing, and needs Temporal only if it finds marks of unmoor's. */
  findOrphans(input: verbs.SweepInput = {}): Promise<OrphanReport> {
    return reportOrphans(this.context, input);
  }

  /** The same, as the plan that `sweep` would have. */
  planSweep(input: verbs.SweepInput = {}, { full }: ReadOptions = {}): Promise<Teardown> {
    return planSweep(this.context, input, listLimit(full));
  }

  /** Starts a sweep that tears the orphans down, or joins the open one. */
  async sweep(input: verbs.SweepInput = {}, options?: ReadOptions): Promise<Teardown> {
    return this.status(await startSweep(this.context, input), options);
  }

  /** Has an open teardown look again, with any approvals and kubeconfigs given here. */
  async resume(id: string, input: verbs.ResumeInput = {}): Promise<void> {
    if (await this.tookOver(id, input, { undoes: false })) return;
    const snapshot = await this.reader.read(id);
    if (!isOpen(snapshot.teardown)) return;
    const { memberKubeconfig } = amendmentOf(input);
    if (memberKubeconfig && kindOf(snapshot.summary).supervises && !looksInMember(snapshot.summary))
      throw new Refusal(
        'BadUsage',
        `${id} runs several teardowns. Pass --member-kubeconfig when you resume the one for that member.`,
      );
    const needsHub = memberKubeconfig || namesHub(input);
    await join(await this.backend(), snapshot.summary, needsHub ? await this.hubOf(snapshot, input) : undefined, input);
  }

  /** From Temporal's history, or from the exported receipt once that is gone. */
  status(id: string, options?: ReadOptions): Promise<Teardown> {
    return this.reader.status(id, options);
  }

  /** Every teardown, the latest to start first. One whose id a later one has is found again by its `run`. */
  list(options?: ReadOptions): Promise<Teardown[]> {
    return this.reader.list(options);
  }

  history(id: string): Promise<TeardownEvent[]> {
    return this.reader.history(id);
  }

  approve(id: string, input: verbs.ApproveInput = {}): Promise<Teardown> {
    return this.signals.answer('approve', id, input, (snapshot) => this.sourceOf(snapshot, input));
  }

  /** Leaves one workload of an open drain in its member. An unjoin keeps it, as with `keep`. */
  leave(id: string, input: verbs.LeaveInput): Promise<Teardown> {
    return this.signals.leave(id, input, (snapshot) => this.sourceOf(snapshot, input));
  }

  /** Has an open roll pass over one of its clusters. One that it has drained stays so. */
  skip(id: string, input: verbs.SkipInput): Promise<Teardown> {
    return this.signals.skip(id, input);
  }

  /** Lets this one teardown go on, whatever the config's `proceed` says. */
  override(id: string, input: verbs.OverrideInput): Promise<Teardown> {
    return this.signals.override(id, input);
  }

  /** Rolls the teardown back, as a cancel does. */
  reject(id: string, input: verbs.AnswerInput = {}): Promise<Teardown> {
    return this.signals.answer('reject', id, input, (snapshot) => this.sourceOf(snapshot, {}));
  }

  /** The data of the signals that can be sent straight to Temporal now. Whoever has a `code` can use it. */
  async handSignals(id: string): Promise<HandSignals> {
    return this.signals.byHand((await this.reader.read(id)).summary);
  }

  /** `status` and `handSignals` from one read, so that a code is for the gate that is shown. */
  async statusWithSignals(id: string, options?: ReadOptions): Promise<{ teardown: Teardown; signals: HandSignals }> {
    const { teardown, summary } = await this.reader.statusAndSummary(id, options);
    return { teardown, signals: summary && isOpen(teardown) ? await this.signals.byHand(summary) : {} };
  }

  /** Resolves once the writes that were under way have been made. Without a worker, the pause is only recorded. */
  pause(id: string, input: verbs.PauseInput = {}): Promise<Teardown> {
    return this.signals.pause(id, input);
  }

  unpause(id: string, input: verbs.UnpauseInput = {}): Promise<Teardown> {
    return this.signals.unpause(id, input);
  }

  async cancel(id: string, input: verbs.CancelInput = {}): Promise<Teardown> {
    if (await this.tookOver(id, input, { undoes: true })) return this.status(id);
    return this.signals.cancel(id, input);
  }

  /** Yields the teardown whenever it changes, until it ends or the signal aborts. A batch has its `items` once it has ended. */
  watch(id: string, options: ReadOptions & { signal?: AbortSignal } = {}): AsyncGenerator<Update> {
    return this.reader.watch(id, options);
  }

  /** Works on every hub that the state folder knows, and on the one given, until this client is closed. */
  async work(hub?: HubLocation): Promise<{ stopped: Promise<void> }> {
    const reached = hub && (await reachHub(this.context.files, hub));
    const backend = await this.backend();
    if (reached) await rememberHub(backend, reached);
    return { stopped: (await backend.work()).stopped };
  }

  async location(): Promise<Location> {
    const { stateDir, server } = await this.backend();
    const { embedded, address, namespace } = server;
    const uiUrl = server.uiUrl && `${server.uiUrl}/namespaces/${encodeURIComponent(namespace)}/workflows`;
    const consoleUrl = readableConfig(this.options.config)?.api.publicUrl;
    return { embedded, stateDir, address, namespace, uiUrl, consoleUrl };
  }

  async close(): Promise<void> {
    const backend = await this.opening?.catch(() => undefined);
    this.opening = undefined;
    await backend?.close();
  }

  private backend(): Promise<Backend> {
    return (this.opening ??= Backend.open(this.options.stateDir, this.context.log).catch((error: unknown) => {
      // The next call tries again.
      this.opening = undefined;
      throw error;
    }));
  }

  private async startOn(kind: ClusterVerb, input: verbs.UnjoinInput, options?: ReadOptions): Promise<Teardown> {
    const selection = await select(this.context.files, kind, input);
    const started = await startOrJoin(await this.backend(), selection, input, this.context.log);
    return typeof started === 'string' ? withWaiversOf(input, await this.status(started, options)) : started;
  }

  private async tookOver(id: string, input: verbs.ResumeInput, { undoes }: { undoes: boolean }): Promise<boolean> {
    if (!input.takeOver) return false;
    const backend = await this.backend();
    if ((await backend.records.describe(id))?.status.name === 'RUNNING') return false;
    await takeOver(this.context, id, input, undoes);
    return true;
  }

  private async sourceOf(snapshot: Snapshot, input: HubLocation): Promise<KubeconfigSource> {
    return (await this.hubOf(snapshot, input)).source;
  }

  /** The teardown's hub: where the input says, checked to be the same, or else where the state folder has it. */
  private async hubOf({ summary }: Snapshot, input: HubLocation): Promise<Pick<ReachedHub, 'source'>> {
    const { hub } = summary.request;
    const known = !namesHub(input) && (await (await this.backend()).known.find('hubs', hub.id));
    if (known) return { source: known };
    const reached = await reachHub(this.context.files, input);
    if (reached.id !== hub.id)
      throw new Refusal('WrongHub', `${summary.id} belongs to the hub ${hub.name}; ${reached.name} is another.`);
    return reached;
  }
}
