import { createInterface } from 'node:readline/promises';
import { setImmediate } from 'node:timers/promises';
import type { Log } from '../../io/log.js';
import { printable } from '../../model/text.js';

/** Results go to stdout, and all else to stderr, below which a few lines can be kept live. */
export class Terminal {
  readonly interactive = Boolean(process.stdin.isTTY && process.stderr.isTTY);
  readonly canRedraw = Boolean(process.stderr.isTTY) && process.env.TERM !== 'dumb';
  private live: string[] = [];
  /** Settles when the program that has the terminal gives it back. */
  private lent?: Promise<unknown>;
  private question?: AbortController;

  constructor(public json: boolean) {}

  readonly log: Log = (line) => this.note(line);

  result(document: unknown, lines: string[]): void {
    this.showLive([]);
    const json = (): string[] => JSON.stringify(document, null, 2).split('\n');
    process.stdout.write(text(this.json ? json() : lines));
  }

  note(...lines: string[]): void {
    const { live } = this;
    this.showLive([]);
    process.stderr.write(text(lines));
    this.showLive(live);
  }

  /** Replaces the live lines. They are cut to the window, as a wrapped or scrolled line could not be erased. */
  showLive(lines: string[]): void {
    if (!this.canRedraw || this.lent) return;
    const [columns, rows] = [process.stderr.columns || 80, process.stderr.rows || 24];
    const erase = this.live.length > 0 ? `\u001b[${this.live.length}A\u001b[0J` : '';
    this.live = lines.slice(0, rows - 1).map((line) => printable(line).slice(0, columns - 1));
    process.stderr.write(erase + text(this.live));
  }

  /** Lets another program prompt: nothing is drawn over it, and an open question is asked again afterwards. */
  async lend<T>(use: () => Promise<T>): Promise<T> {
    this.showLive([]);
    this.question?.abort();
    // A turn later, when the question has let go of the keyboard.
    const using = setImmediate().then(use);
    this.lent = using.catch(() => undefined).then(() => (this.lent = undefined));
    await this.lent;
    return using;
  }

  /** Asks until `parse` takes the answer. Undefined if the input ends, Ctrl-C is pressed or the signal aborts. */
  async prompt<T>(
    question: string,
    signal: AbortSignal,
    parse: (answer: string) => T | undefined,
  ): Promise<T | undefined> {
    for (;;) {
      while (this.lent) await this.lent;
      this.showLive([]);
      this.question = new AbortController();
      const answer = await ask(question, AbortSignal.any([signal, this.question.signal]), parse);
      if (answer !== undefined || signal.aborted || !this.question.signal.aborted) return answer;
    }
  }
}

async function ask<T>(
  question: string,
  signal: AbortSignal,
  parse: (answer: string) => T | undefined,
): Promise<T | undefined> {
  const prompt = createInterface({ input: process.stdin, output: process.stderr });
  const closed = new AbortController();
  prompt.once('close', () => closed.abort());
  try {
    for (;;) {
      const answer = await prompt.question(`${printable(question)} `, {
        signal: AbortSignal.any([signal, closed.signal]),
      });
      const parsed = parse(answer.trim());
      if (parsed !== undefined) return parsed;
    }
  } catch {
    return undefined;
  } finally {
    prompt.close();
  }
}

function text(lines: string[]): string {
  return lines.map((line) => `${printable(line)}\n`).join('');
}
