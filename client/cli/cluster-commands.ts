import { Option } from 'commander';
import { isOpen, type Teardown } from '../../model/teardown.js';
import { VERBS } from '../verbs/index.js';
import { followToExit, unlessNotFound } from './conclude.js';
import { EXIT } from './exit-codes.js';
import { DRY_RUN, FOLLOW_OPTIONS } from './flags.js';
import type { Handler, Invocation, Subcommand } from './invocation.js';
import { renderPlan } from './render.js';
import { inputOf, optionsOf } from './verb-flags.js';

async function report(invocation: Invocation, request: Promise<Teardown>): Promise<number> {
  const { terminal, flags } = invocation;
  const teardown = await unlessNotFound(invocation, request);
  if (!teardown) return EXIT.ok;
  if (flags.dryRun)
    terminal.result(teardown, [...renderPlan(teardown, flags.full ?? false), 'Dry run: nothing was changed.']);
  else if (!isOpen(teardown) && teardown.items?.length === 0 && !teardown.successor)
    terminal.result(teardown, ['No cluster matches, so there is nothing to do.']);
  else return followToExit(invocation, teardown.id);
  return EXIT.ok;
}

const unjoin: Handler = (invocation) => {
  const { unmoor, flags, args: clusters } = invocation;
  const input = { ...inputOf(VERBS.unjoin, flags), clusters };
  return report(invocation, unmoor[flags.dryRun ? 'planUnjoin' : 'unjoin'](input, { full: flags.full }));
};

const drain: Handler = (invocation) => {
  const { unmoor, flags, args: clusters } = invocation;
  const input = { ...inputOf(VERBS.drain, flags), clusters };
  return report(invocation, unmoor[flags.dryRun ? 'planDrain' : 'drain'](input, { full: flags.full }));
};

const roll: Handler = (invocation) => {
  const { unmoor, flags, args: clusters } = invocation;
  const input = { ...inputOf(VERBS.roll, flags), clusters };
  return report(invocation, unmoor[flags.dryRun ? 'planRoll' : 'roll'](input, { full: flags.full }));
};

const replace: Handler = (invocation) => {
  const { unmoor, flags, args } = invocation;
  const [cluster = '', successor = ''] = args;
  const input = { ...inputOf(VERBS.replace, flags), cluster, successor };
  return report(invocation, unmoor[flags.dryRun ? 'planReplace' : 'replace'](input, { full: flags.full }));
};

const uncordon: Handler = (invocation, cluster) => {
  const { unmoor, flags } = invocation;
  const input = { ...inputOf(VERBS.uncordon, flags), cluster };
  return report(invocation, unmoor[flags.dryRun ? 'planUncordon' : 'uncordon'](input, { full: flags.full }));
};

const verify: Handler = async (invocation, id) => {
  const started = await invocation.unmoor.verify(id, inputOf(VERBS.verify, invocation.flags));
  return followToExit(invocation, started.id);
};

const ignoreNotFound = new Option('--ignore-not-found', 'exit 0 if there is no such cluster');

export const commands = {
  unjoin: { run: unjoin, options: [...optionsOf(VERBS.unjoin), DRY_RUN, ...FOLLOW_OPTIONS] },
  drain: { run: drain, options: [...optionsOf(VERBS.drain), DRY_RUN, ...FOLLOW_OPTIONS] },
  roll: { run: roll, options: [...optionsOf(VERBS.roll), DRY_RUN, ...FOLLOW_OPTIONS] },
  replace: { run: replace, options: [...optionsOf(VERBS.replace), DRY_RUN, ...FOLLOW_OPTIONS] },
  uncordon: { run: uncordon, options: [...optionsOf(VERBS.uncordon), ignoreNotFound, DRY_RUN, ...FOLLOW_OPTIONS] },
  verify: { run: verify, options: [...optionsOf(VERBS.verify), ...FOLLOW_OPTIONS] },
} satisfies Record<string, Subcommand>;
