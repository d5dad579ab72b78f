import { hasCode } from '../../../kube/errors.js';

const WORKERS = 8;
const FIRST_RETRY_MS = 20;
const LONGEST_RETRY_MS = 1000;

interface Options {
  /** How long an added key waits, so that a burst of changes is reconciled once. */
  delayMs?: number;
}

/** Reconciles each key that is added, never twice at once, and again after a failure. */
export class WorkQueue {
  private readonly waiting = new Set<string>();
  private readonly running = new Set<string>();
  private readonly failures = new Map<string, number>();
  private readonly timers = new Map<string, NodeJS.Timeout>();

  constructor(
    private readonly name: string,
    private readonly reconcile: (key: string) => Promise<void>,
    private readonly options: Options = {},
  ) {}

  add(key: string): void {
    const { delayMs } = this.options;
    if (!delayMs) this.enqueue(key);
    else if (!this.timers.has(key) && !this.waiting.has(key)) this.addAfter(key, delayMs);
  }

  addAfter(key: string, ms: number): void {
    clearTimeout(this.timers.get(key));
    const due = (): void => {
      this.timers.delete(key);
      this.enqueue(key);
    };
    this.timers.set(key, setTimeout(due, ms));
  }

  private enqueue(key: string): void {
    this.waiting.add(key);
    queueMicrotask(() => this.drain());
  }

  private drain(): void {
    for (const key of this.waiting) {
      if (this.running.size >= WORKERS) return;
      if (!this.running.has(key)) void this.run(key);
    }
  }

  private async run(key: string): Promise<void> {
    this.waiting.delete(key);
    clearTimeout(this.timers.get(key));
    this.timers.delete(key);
    this.running.add(key);
    try {
      await this.reconcile(key);
      this.failures.delete(key);
    } catch (error) {
      const failures = (this.failures.get(key) ?? 0) + 1;
      this.failures.set(key, failures);
      // Conflicts are routine, and a key that is stuck on purpose must not fill the log.
      const worthLogging = Number.isInteger(Math.log10(failures)) && (failures > 1 || !hasCode(error, 409));
      if (worthLogging) console.error(`${new Date().toISOString()} ${this.name} ${key}: ${String(error)}`);
      this.addAfter(key, Math.min(FIRST_RETRY_MS * 2 ** (failures - 1), LONGEST_RETRY_MS));
    }
    this.running.delete(key);
    this.drain();
  }
}
