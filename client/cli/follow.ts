import { kindOf } from '../../model/kinds.js';
import { Refusal } from '../../model/refusal.js';
import { isOpen, type Teardown } from '../../model/teardown.js';
import type { UnmoorClient } from '../remote/unmoor.js';
import { choiceOf, promptOf } from './gate-prompt.js';
import { ProgressView } from './progress.js';
import { renderGate } from './render.js';
import type { Terminal } from './terminal.js';

export interface FollowOptions {
  full: boolean;
  /** Aborts on Ctrl-C and at the time-out. */
  signal: AbortSignal;
  reason?: string;
}

/** Follows a teardown until it ends, needs an answer that nobody is here to give, or the signal aborts. */
export async function follow(
  unmoor: UnmoorClient,
  terminal: Terminal,
  id: string,
  options: FollowOptions,
): Promise<Teardown> {
  const { full, signal } = options;
  const view = new ProgressView(terminal, full);
  for (;;) {
    let latest: Teardown | undefined;
    for await (const { teardown, awaitsAnswer } of unmoor.watch(id, { signal, full })) {
      if (latest || isOpen(teardown)) view.show(teardown);
      latest = teardown;
      if (awaitsAnswer) break;
    }
    if (!latest || (kindOf(latest).supervises && !latest.items)) latest = await unmoor.status(id, { full });
    if (!latest.gate || signal.aborted || !terminal.interactive) return latest;
    if (!(await ask(unmoor, terminal, latest, options))) return unmoor.status(id, { full });
  }
}

/** False if the user left without answering, or may not answer. */
async function ask(
  unmoor: UnmoorClient,
  terminal: Terminal,
  teardown: Teardown,
  { full, signal, reason }: FollowOptions,
): Promise<boolean> {
  const { id, gate } = teardown;
  terminal.showLive([]);
  terminal.note(...renderGate(teardown, full));

  // Someone else may answer, or the cause may be fixed, while the prompt is up.
  const [outdated, asked] = [new AbortController(), new AbortController()];
  const watching = (async () => {
    for await (const update of unmoor.watch(id, { signal: asked.signal })) {
      if (update.teardown.gate?.digest !== gate?.digest) return outdated.abort();
    }
    // The answer will meet the same trouble, and say so.
  })().catch(() => undefined);
  const lines = promptOf(teardown);
  terminal.note(...lines.slice(0, -1));
  const choice = await terminal.prompt(lines.at(-1) ?? '', AbortSignal.any([signal, outdated.signal]), choiceOf);
  asked.abort();
  await watching;
  if (!choice) {
    terminal.note(outdated.signal.aborted ? 'The gate has changed.' : '');
    return outdated.signal.aborted;
  }

  try {
    if (choice.verb === 'leave') await unmoor.leave(id, { object: choice.object, namespace: choice.namespace, reason });
    else {
      const { verb, ...part } = choice;
      await unmoor[verb](id, { ...part, gate: gate?.name, digest: gate?.digest, reason });
    }
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    terminal.note(error.message);
    // Asking again is of no use to someone who may not answer.
    return !['MissingRole', 'TwoPerson', 'BadToken'].includes(error.code);
  }
  return true;
}
