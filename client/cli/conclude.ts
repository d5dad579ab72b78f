import { Refusal } from '../../model/refusal.js';
import { isOpen, type Teardown } from '../../model/teardown.js';
import { withWaiversOf } from '../inputs.js';
import { VERBS } from '../verbs/index.js';
import { EXIT } from './exit-codes.js';
import type { Flags } from './flags.js';
import { follow } from './follow.js';
import type { Invocation } from './invocation.js';
import { renderAs } from './markdown.js';
import { exitCodeOf, leftoverWarnings, linksTo, nextSteps } from './outcome.js';
import { inputOf } from './verb-flags.js';

/** Follows the teardown unless told not to, and prints where it stands. */
export async function conclude({ unmoor, terminal, flags, signal }: Invocation, id: string): Promise<Teardown> {
  const { full = false, detach, reason } = flags;
  terminal.note(...linksTo(id, await unmoor.location()));
  const latest = detach ? unmoor.status(id, { full }) : follow(unmoor, terminal, id, { full, signal, reason });
  const recorded = await latest.catch((error: unknown) => {
    // Exit code 2 would say that nothing has changed.
    throw error instanceof Refusal ? new Error(`${error.message} ${id} may still be open.`) : error;
  });
  const teardown = withWaiversOf(inputOf(VERBS.resume, flags), recorded);
  terminal.result(teardown, renderAs(flags.output, teardown, full));
  if (teardown !== recorded) terminal.note(`${id} had ended, so its stored receipt does not have this waiver.`);
  terminal.note(
    ...(isOpen(teardown) ? nextSteps(teardown, await unmoor.location(), flags) : leftoverWarnings(teardown)),
  );
  return teardown;
}

export function exitCode(teardown: Teardown, flags: Flags): number {
  return flags.detach && isOpen(teardown) ? EXIT.ok : exitCodeOf(teardown, flags);
}

export async function followToExit(invocation: Invocation, id: string): Promise<number> {
  return exitCode(await conclude(invocation, id), invocation.flags);
}

/** Undefined, with the answer printed, if --ignore-not-found excuses the target's absence. */
export function unlessNotFound({ terminal, flags }: Invocation, request: Promise<Teardown>): Promise<Teardown | void> {
  return request.catch((error: unknown) => {
    if (!(flags.ignoreNotFound && error instanceof Refusal && error.code === 'UnknownTarget')) throw error;
    terminal.result({ items: [] }, [error.message]);
  });
}
