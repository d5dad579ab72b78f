import { ActivityFailure, CancellationScope, condition, patched } from '@temporalio/workflow';
import type { ReconcileReport } from '../../activities/index.js';
import { unapprovedDamage } from '../../model/gates.js';
import { isPaused } from '../../model/pause.js';
import type { Findings, Intent, RefusedWrite } from '../../model/report.js';
import { GATES } from '../../model/request.js';
import { isStopping } from '../../model/summary.js';
import { notePassedOn, notePendingWrites, pauseIfDue, takeReport } from '../../model/transitions.js';
import { type Reconcile, write } from './activities.js';
import { now } from './clock.js';
import { HookCaller } from './hook-caller.js';
import { send } from './orders.js';
import type { RunStore } from './run-store.js';
import { isUnsignedTask } from './signing.js';

/** Ends the steps, so that the rollback can begin. */
export class Stopped extends Error {}

/** Reconcile, record, ask, write, and again until the reconcile finds its step done. */
export class ReconcileLoop {
  /** From then on nothing stops it. */
  rollingBack = false;
  private reconciling?: CancellationScope;
  private writing = false;
  private readonly hooks: HookCaller;

  constructor(private readonly store: RunStore) {
    this.hooks = new HookCaller(store, () => this.interrupt());
  }

  async untilDone(reconcile: Reconcile): Promise<Findings> {
    const { store } = this;
    const { summary, ledger } = store;
    for (let refused: RefusedWrite[] = [], quiet = false; ;) {
      if (store.isFull && this.hooks.isQuiet) await store.continueAsNew();
      await this.sitOutPause();
      this.stopIfAsked();
      this.hooks.update();
      const before = store.published;
      const resting: boolean = (quiet || (summary.idle && summary.gate !== null)) && patched('rest');
      const report = await this.interruptible(() => reconcile({ summary, refused }, resting));
      quiet = false;
      if (!report) continue;
      const findings = takeReport(summary, ledger, report, { rollingBack: this.rollingBack, now: now() });
      store.publish();
      if (!findings) continue;
      quiet = store.published === before && findings.intents.length + (findings.orders?.length ?? 0) === 0;

      this.stopIfAsked();
      // Writes are decided again after a pause. Orders are already on record as given.
      const held = findings.intents.length > 0 && this.mustPause();
      refused = held ? [] : await this.write(findings.intents);
      await Promise.all((findings.orders ?? []).map((order) => send(order, summary)));
      const approved = GATES.every((gate) => unapprovedDamage(summary, ledger, gate).length === 0);
      if (findings.done && (approved || this.rollingBack)) return findings;
    }
  }

  stopIfAsked(): void {
    if (isStopping(this.store.summary) && !this.rollingBack) throw new Stopped();
  }

  /** Says whether there was a pause. A supervisor first tells its teardowns. */
  async sitOutPause(): Promise<boolean> {
    const { summary, ledger } = this.store;
    for (let paused = false; ; paused = true) {
      while (summary.toPassOn) {
        const order = summary.toPassOn;
        const open = ledger.items('items').filter(({ runId, ended }) => !runId && !ended);
        await Promise.all(open.map(({ id }) => send({ id, ...order }, summary)));
        if (summary.toPassOn === order) notePassedOn(summary);
        this.store.publish();
      }
      if (!this.mustPause()) return paused;
      await condition(() => !isPaused(summary) || summary.toPassOn !== undefined);
    }
  }

  /** Call once a signal or a cancel request has been folded into the summary. */
  heedSignal(): void {
    if (this.writing) notePendingWrites(this.store.summary, true);
    this.store.publish();
    this.interrupt();
  }

  /** A reconcile may wait for long, so news cuts it short. */
  interrupt(): void {
    this.reconciling?.cancel();
  }

  private async interruptible(reconcile: () => Promise<ReconcileReport>): Promise<ReconcileReport | undefined> {
    const scope = (this.reconciling = new CancellationScope());
    try {
      const report = await scope.run(reconcile);
      if (!scope.consideredCancelled || !report.findings || !patched('stale-findings')) return report;
      // It knew nothing of what interrupted it. What it saw stands, and what it concluded is decided again.
      return { ...report, findings: { ...report.findings, intents: [], idle: false, done: false } };
    } catch (error) {
      if (scope.consideredCancelled || isUnsignedTask(error)) return undefined;
      throw error;
    } finally {
      this.reconciling = undefined;
    }
  }

  /** Planning only reads, so it goes on. */
  private mustPause(): boolean {
    const { summary } = this.store;
    if (pauseIfDue(summary, now())) this.store.publish();
    return isPaused(summary) && !summary.steps.some(({ name, state }) => name === 'plan' && state === 'running');
  }

  private async write(intents: Intent[]): Promise<RefusedWrite[]> {
    const { summary } = this.store;
    if (intents.length === 0) return [];
    this.writing = true;
    try {
      return await write(summary, intents);
    } catch (error) {
      // The next reconcile sees which of the writes took effect.
      if (error instanceof ActivityFailure) return [];
      throw error;
    } finally {
      this.writing = false;
      if (summary.pause?.pending) {
        notePendingWrites(summary, false);
        this.store.publish();
      }
    }
  }
}
