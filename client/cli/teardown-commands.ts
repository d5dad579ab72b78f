import { hasStopped } from '../pausing.js';
import { VERBS } from '../verbs/index.js';
import { conclude, exitCode, followToExit } from './conclude.js';
import { EXIT } from './exit-codes.js';
import { FOLLOW_OPTIONS, WORKER_OPTIONS } from './flags.js';
import { statusWithSignals } from './hand-signals.js';
import type { Handler, Invocation, Subcommand } from './invocation.js';
import { renderAs } from './markdown.js';
import { renderHistory, renderList } from './render.js';
import { inputOf, optionsOf, optionsOfField } from './verb-flags.js';

const status: Handler = async ({ unmoor, terminal, flags: { full = false, output } }, id) => {
  const { teardown, document, lines: signals } = await statusWithSignals(unmoor, id, { full });
  // Markdown is for pasting into a ticket.
  terminal.result(document, [...renderAs(output, teardown, full), ...(output === 'markdown' ? [] : signals)]);
  return EXIT.ok;
};

const list: Handler = async ({ unmoor, terminal, flags }) => {
  const items = await unmoor.list({ full: flags.full });
  terminal.result({ items }, renderList(items));
  return EXIT.ok;
};

const history: Handler = async ({ unmoor, terminal }, id) => {
  const events = await unmoor.history(id);
  terminal.result({ id, events }, renderHistory(events));
  return EXIT.ok;
};

const resume: Handler = async (invocation, id) => {
  await invocation.unmoor.resume(id, inputOf(VERBS.resume, invocation.flags));
  return followToExit(invocation, id);
};

const approve: Handler = async (invocation, id) => {
  const { unmoor, flags } = invocation;
  const { waive } = inputOf(VERBS.resume, flags);
  if (waive) await unmoor.resume(id, { waive });
  await unmoor.approve(id, inputOf(VERBS.approve, flags));
  return followToExit(invocation, id);
};

const leave: Handler = async (invocation, id) => {
  const { unmoor, flags, args } = invocation;
  await unmoor.leave(id, { ...inputOf(VERBS.leave, flags), object: args[1] ?? '' });
  return followToExit(invocation, id);
};

const skip: Handler = async (invocation, id) => {
  const { unmoor, flags, args } = invocation;
  await unmoor.skip(id, { ...inputOf(VERBS.skip, flags), cluster: args[1] ?? '' });
  return followToExit(invocation, id);
};

const override: Handler = async (invocation, id) => {
  await invocation.unmoor.override(id, { reason: '', ...inputOf(VERBS.override, invocation.flags) });
  return followToExit(invocation, id);
};

async function followRollback(invocation: Invocation, id: string): Promise<number> {
  const teardown = await conclude(invocation, id);
  return teardown.state === 'cancelled' ? EXIT.ok : exitCode(teardown, invocation.flags);
}

const reject: Handler = async (invocation, id) => {
  await invocation.unmoor.reject(id, inputOf(VERBS.reject, invocation.flags));
  return followRollback(invocation, id);
};

const cancel: Handler = async (invocation, id) => {
  await invocation.unmoor.cancel(id, inputOf(VERBS.cancel, invocation.flags));
  return followRollback(invocation, id);
};

const pause: Handler = async ({ unmoor, terminal, flags }, id) => {
  const teardown = await unmoor.pause(id, inputOf(VERBS.pause, flags));
  terminal.result(teardown, renderAs(flags.output, teardown, flags.full ?? false));
  if (hasStopped(teardown)) return EXIT.ok;
  terminal.note(
    'The pause is on record, but no worker has confirmed it. Writes that were under way may still be made.',
  );
  return EXIT.open;
};

const unpause: Handler = async (invocation, id) => {
  await invocation.unmoor.unpause(id, inputOf(VERBS.unpause, invocation.flags));
  return followToExit(invocation, id);
};

export const commands = {
  list: { run: list },
  status: { run: status },
  history: { run: history },
  resume: { run: resume, options: [...optionsOf(VERBS.resume), ...FOLLOW_OPTIONS] },
  approve: {
    run: approve,
    options: [...optionsOf(VERBS.approve), ...optionsOfField(VERBS.resume.body.shape.waive), ...FOLLOW_OPTIONS],
  },
  leave: { run: leave, options: [...optionsOf(VERBS.leave), ...FOLLOW_OPTIONS] },
  skip: { run: skip, options: [...optionsOf(VERBS.skip), ...FOLLOW_OPTIONS] },
  override: { run: override, options: [...optionsOf(VERBS.override), ...FOLLOW_OPTIONS] },
  reject: { run: reject, options: [...optionsOf(VERBS.reject), ...FOLLOW_OPTIONS] },
  cancel: { run: cancel, options: [...optionsOf(VERBS.cancel), ...FOLLOW_OPTIONS] },
  pause: { run: pause, options: [...optionsOf(VERBS.pause), ...WORKER_OPTIONS] },
  unpause: { run: unpause, options: [...optionsOf(VERBS.unpause), ...FOLLOW_OPTIONS] },
} satisfies Record<string, Subcommand>;
