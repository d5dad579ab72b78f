import { Option } from 'commander';
import { Refusal } from '../../model/refusal.js';
import { isOpen } from '../../model/teardown.js';
import { memberFiles } from '../verbs/fields.js';
import { VERBS } from '../verbs/index.js';
import { followToExit, unlessNotFound } from './conclude.js';
import { EXIT } from './exit-codes.js';
import { DRY_RUN, FOLLOW_OPTIONS, parseDuration, WORKER_OPTIONS } from './flags.js';
import type { Handler, Subcommand } from './invocation.js';
import { renderExplanation, renderGuards } from './render-tree.js';
import { renderBlockers, renderPlan } from './render.js';
import { inputOf, optionsOf, optionsOfField } from './verb-flags.js';

/** kubectl also takes one TYPE, followed by names. */
function objectsIn([first, ...rest]: string[]): string[] {
  if (first === undefined) return [];
  return first.includes('/') || rest.length === 0 ? [first, ...rest] : rest.map((name) => `${first}/${name}`);
}

const remove: Handler = async (invocation) => {
  const { unmoor, terminal, flags, args } = invocation;
  const { full = false } = flags;
  const input = { ...inputOf(VERBS.delete, flags), objects: objectsIn(args) };
  const teardown = await unlessNotFound(invocation, unmoor[flags.dryRun ? 'planDelete' : 'delete'](input, { full }));
  if (!teardown) return EXIT.ok;
  if (!flags.dryRun) return followToExit(invocation, teardown.id);
  terminal.result(teardown, [
    ...renderPlan(teardown, full),
    ...renderBlockers(teardown, full),
    'Dry run: nothing was changed.',
  ]);
  return EXIT.ok;
};

const why: Handler = async ({ unmoor, terminal, flags, args }) => {
  const [object = '', ...others] = objectsIn(args);
  if (others.length > 0) throw new Refusal('BadUsage', 'Name one object.');
  const explanation = await unmoor.why({ ...inputOf(VERBS.why, flags), object });
  terminal.result(explanation, renderExplanation(explanation));
  return EXIT.ok;
};

const guard: Handler = async ({ unmoor, terminal, flags, args, signal }, type) => {
  if (args.length === 0) {
    const items = await unmoor.guards();
    terminal.result({ items }, renderGuards(items));
    return EXIT.ok;
  }
  const placed = await unmoor.guard({ ...inputOf(VERBS.guard, flags), type }, { signal });
  terminal.result(placed, [...renderGuards([placed]), ...renderBlockers(placed, false)]);
  if ((await unmoor.location()).embedded)
    terminal.note(
      'New objects are guarded, and deletions carried out, while an unmoor process runs on this state folder, such as unmoor worker.',
    );
  if (!isOpen(placed)) return EXIT.failed;
  return placed.steps[0]?.state === 'done' ? EXIT.ok : EXIT.open;
};

const unguard: Handler = async ({ unmoor, terminal, flags, signal }, type) => {
  const result = await unmoor.unguard({ ...inputOf(VERBS.unguard, flags), type }, { signal });
  terminal.result(result, [
    `Guards lifted: ${result.guards.join(', ') || 'none'}. Objects released: ${result.released.length}.`,
  ]);
  return EXIT.ok;
};

const exec: Handler = async ({ flags, args, signal }) => (await import('./exec.js')).execInMember(flags, args, signal);

const awaitingHolds = [
  new Option('--timeout <duration>', 'how long to wait for the holds').argParser(parseDuration),
  ...WORKER_OPTIONS,
];

export const commands = {
  delete: { run: remove, options: [...optionsOf(VERBS.delete), DRY_RUN, ...FOLLOW_OPTIONS] },
  why: { run: why, options: optionsOf(VERBS.why) },
  exec: { run: exec, options: Object.values(memberFiles).flatMap(optionsOfField) },
  guard: { run: guard, options: [...optionsOf(VERBS.guard), ...awaitingHolds] },
  unguard: { run: unguard, options: [...optionsOf(VERBS.unguard), ...awaitingHolds] },
} satisfies Record<string, Subcommand>;
